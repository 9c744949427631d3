package sql_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/plan"
)

// flinkCase is a script, and what real Flink answered to it. `make flink-answers` records the answers.
type flinkCase struct{ topic, title, script, answer string }

func flinkCases(t testing.TB) []flinkCase {
	t.Helper()
	paths, _ := filepath.Glob("testdata/flink/cases/*.sql")
	var cases []flinkCase
	for _, path := range paths {
		topic := strings.TrimSuffix(filepath.Base(path), ".sql")
		answers := map[string]string{}
		for _, text := range strings.Split(read(t, "testdata/flink/answers/"+topic+".txt"), "-- case: ")[1:] {
			title, answer, _ := strings.Cut(text, "\n")
			answers[title] = answer
		}
		for _, text := range strings.Split(read(t, path), "-- case: ")[1:] {
			title, script, _ := strings.Cut(text, "\n")
			if answers[title] == "" {
				t.Fatalf("%s: %q has no answer; run make flink-answers", path, title)
			}
			cases = append(cases, flinkCase{topic, title, script, strings.TrimSuffix(answers[title], "\n")})
		}
	}
	return cases
}

func TestSameAnswersAsFlink(t *testing.T) {
	cases, tables := flinkCases(t), read(t, "testdata/flink/tables.sql")
	if len(cases) < 60 {
		t.Fatalf("found only %d cases", len(cases))
	}
	t.Chdir("testdata/flink")
	for i, c := range cases {
		t.Run(c.topic+"/"+c.title, func(t *testing.T) {
			c.check(t, run(t, tables+c.script, host.Config{Parallelism: 1 + i%3}))
		})
	}
}

func (c flinkCase) check(t *testing.T, o outcome) {
	refused, failed := strings.HasPrefix(c.answer, "refused: "), strings.HasPrefix(c.answer, "failed: ")
	if refused != (o.refusal != nil) || failed != (o.failure != nil) {
		t.Fatalf("Flink answered:\n%s\nweir's refusal: %v\nweir's failure: %v\nweir printed:\n%s", c.answer, o.refusal, o.failure, o.printed)
	}
	if refused || failed {
		return
	}
	want := c.answer
	if columns, ok := strings.CutPrefix(want, "columns: "); ok {
		columns, want, _ = strings.Cut(columns, "\n")
		if got, want := plainTypes(printedColumns(o.plan)), plainTypes(columns); got != want {
			t.Errorf("the columns differ\nFlink: %s\nweir:  %s", want, got)
		}
	}
	got := o.printed
	if strings.HasSuffix(c.title, ", in any order") {
		got, want = sortedLines(got), sortedLines(want)
	}
	if got != want {
		t.Errorf("the rows differ\n%s\n%s", c.script, diff.Diff("Flink", []byte(want), "weir", []byte(got)))
	}
}

func printedColumns(job *plan.Job) string {
	var columns []string
	for step := range job.Sources[0].All() {
		if _, ok := step.Op.(*plan.Sink); ok {
			for _, f := range step.Schema {
				columns = append(columns, f.Name+" "+f.Type.String())
			}
		}
	}
	return strings.Join(columns, "; ")
}

var (
	decorations = regexp.MustCompile("`| NOT NULL| \\*ROWTIME\\*")
	textTypes   = regexp.MustCompile(`(VAR)?CHAR\(\d+\)`)
	bytesTypes  = regexp.MustCompile(`(VAR)?BINARY\(\d+\)`)
)

// plainTypes drops what has no effect on a value: lengths, which weir does not track, and what is known about NULLs.
func plainTypes(columns string) string {
	return bytesTypes.ReplaceAllString(textTypes.ReplaceAllString(decorations.ReplaceAllString(columns, ""), "STRING"), "BYTES")
}

func sortedLines(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }
