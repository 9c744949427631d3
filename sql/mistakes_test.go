package sql_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/sql/syntax"
)

type mistake struct{ script, message string }

func mistakes(t testing.TB) []mistake {
	t.Helper()
	var all []mistake
	for _, paragraph := range strings.Split(strings.TrimSpace(read(t, "testdata/mistakes.txt")), "\n\n")[1:] {
		end := strings.LastIndex(paragraph, "\n")
		all = append(all, mistake{paragraph[:end], paragraph[end+1:]})
	}
	return all
}

func TestMistakesAreShownInPlace(t *testing.T) {
	all, tables := mistakes(t), read(t, "testdata/flink/tables.sql")
	t.Chdir("testdata/flink")
	for _, m := range all {
		before, after, _ := strings.Cut(tables+m.script, "‸")
		o := run(t, before+after, host.Config{})
		got, ok := errors.AsType[*syntax.Error](o.refusal)
		if !ok {
			t.Errorf("%s\nwas not refused at a place: %v", m.script, o.refusal)
			continue
		}
		line, column := 1+strings.Count(before, "\n"), 1+utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:])
		if got.Line != line || got.Column != column || !strings.Contains(got.Cause.Error(), m.message) {
			t.Errorf("%s\nwant %d:%d: %s\ngot  %v", m.script, line, column, m.message, got)
		}
	}
}

func TestAMistakeShowsItsLineAndNoSecret(t *testing.T) {
	_, err := planOf("-- totals\r\nCREATE TABLE t (a INT)\r\n\tWITH ('password' = 'hunter2' 'url' = 'jdbc:mysql://me:hunter3@db/x')")
	want := `job.sql:3:31: expected "," or ")", found a string
  	WITH ('password' = '*******' 'url' = 'jdbc:mysql://me:*******@db/x')
  	                             ^`
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}

func TestNoWayOfWritingASecretShowsIt(t *testing.T) {
	for _, script := range []string{
		"SET s3.secret-key=hunter2;",
		"set s3.secret-key = 'hunter2';",
		"SET s3.secret-key hunter2;",
		"SET s3.secret-key:hunter2;",
		"CREATE TABLE t (a INT) WITH (password = 'hunter2')",
		`CREATE TABLE t (a INT) WITH ('a' = 'b', password = "hunter2")`,
		"CREATE TABLE t (a INT) WITH (password' = 'hunter2')",
		"CREATE TABLE t (a IN) WITH ('basic-auth.user-info' = 'me:hunter2')",
		"CREATE TABLE t (a IN) WITH ('header.Authorization' = 'Bearer hunter2')",
	} {
		if _, err := planOf(script); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngot %v", script, err)
		}
	}
}

func TestLimits(t *testing.T) {
	const table = "CREATE TABLE v0 (a INT) WITH ('connector' = 'datagen');"
	views := func(n int, query string) string {
		var script strings.Builder
		for i := range n {
			fmt.Fprintf(&script, "CREATE VIEW v%d AS %s;", i+1, strings.ReplaceAll(query, "$", fmt.Sprint("v", i)))
		}
		return script.String()
	}
	many := func(text string) string { return strings.Repeat(text, 20_000) }
	for name, script := range map[string]string{
		"brackets":       "SELECT " + many("("),
		"sums":           "SELECT 1" + many("+1"),
		"signs":          "SELECT " + many("- ") + "a",
		"negations":      "SELECT " + many("NOT ") + "a",
		"fields":         "SELECT a" + many(".a"),
		"subqueries":     many("SELECT * FROM ("),
		"filters":        "SELECT " + many("COUNT(*) FILTER (WHERE "),
		"types":          "CREATE TABLE t (a " + many("ARRAY<"),
		"array suffixes": "CREATE TABLE t (a INT" + many(" ARRAY"),
		"size":           "SELECT 1" + strings.Repeat(" ", syntax.MaxScriptBytes),
		"betweens":       "SELECT " + strings.Repeat("(", 60) + "a > 0" + strings.Repeat(") BETWEEN FALSE AND TRUE", 60) + " FROM v0",
		"columns":        views(60, "SELECT *, * FROM $"),
		"rows":           views(60, "SELECT ROW(a, a) AS a FROM $"),
		"steps":          views(2000, "SELECT a FROM $ WHERE a > 0"),
	} {
		if _, err := planOf(table + script); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%s: got %.200v, want a message that states the limit", name, err)
		}
	}
	// Written out, this expression would have 2^200 parts.
	if _, err := planOf(table + views(200, "SELECT a + a AS a FROM $") + "SELECT * FROM v200"); err != nil {
		t.Error(err)
	}
}
