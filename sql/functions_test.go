package sql_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/weirstream/weir/sql/expr"
)

// TestCallsOfEveryShape finds what mutating text seldom does: a function that breaks on some mix of types.
func TestCallsOfEveryShape(t *testing.T) {
	const table = `CREATE TABLE t (s STRING, k STRING NOT NULL, i INT, b BIGINT, y TINYINT NOT NULL, f FLOAT, m DECIMAL(38, 37), p BOOLEAN,
		d DATE, c TIME, ts TIMESTAMP(3), z TIMESTAMP_LTZ(6), x BYTES, a ARRAY<INT>, r ROW<n INT NOT NULL>, h MAP<STRING, INT>);`
	operands := strings.Split("s;k;i;b;y;f;m;p;d;c;ts;z;x;a;r;h;r.n;NULL;CAST(NULL AS INT);CAST(NULL AS STRING);'';'%';'3';0;-2;3;1.5;1e300;TRUE;"+
		"INTERVAL '1' DAY;INTERVAL '1' MONTH;DATE '2020-01-31'", ";")
	forms := strings.Split("? + ?;? - ?;? * ?;? / ?;? % ?;? || ?;- ?;? = ?;? < ?;? AND ?;NOT ?;? IS NULL;? IS TRUE;? IS DISTINCT FROM ?;"+
		"? BETWEEN ? AND ?;? IN (?, ?);? LIKE ? ESCAPE ?;CASE WHEN ? THEN ? ELSE ? END;(?)[?];ARRAY[?, ?];MAP[?, ?];EXTRACT(WEEK FROM ?);"+
		"FLOOR(? TO MONTH);CEIL(? TO HOUR);TIMESTAMPADD(YEAR, ?, ?);TIMESTAMPDIFF(MONTH, ?, ?);CAST(? AS CHAR(2));CAST(? AS DECIMAL(2, 1));"+
		"CAST(? AS DATE);TRY_CAST(? AS TINYINT);TRY_CAST(? AS ARRAY<STRING>);CAST(? AS ROW<n STRING NOT NULL>);COUNT(?) FILTER (WHERE ?);MIN(?)", ";")
	for _, name := range expr.Names() {
		if unicode.IsLetter(rune(name[0])) && !strings.Contains(name, " ") {
			forms = append(forms, name+"(?)", name+"(?, ?)", name+"(?, ?, ?)")
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	var expression func(depth int) string
	expression = func(depth int) string {
		text := forms[random.IntN(len(forms)>>random.IntN(4))]
		for range strings.Count(text, "?") {
			operand := operands[random.IntN(len(operands))]
			if depth > 0 && random.IntN(4) == 0 {
				operand = "(" + expression(depth-1) + ")"
			}
			text = strings.Replace(text, "?", operand, 1)
		}
		return text
	}
	rounds := 20_000
	if testing.Short() {
		rounds = 2000
	}
	for range rounds {
		planAndApply(t, table+"SELECT "+expression(1)+" FROM t")
	}
}

func TestTheManualListsEveryFunction(t *testing.T) {
	manual := read(t, "../docs/sql.md")
	for _, name := range expr.Names() {
		if regexp.MustCompile(`^\w+$`).MatchString(name) && !regexp.MustCompile("`(\\[NOT] )?"+name+`\b`).MatchString(manual) {
			t.Errorf("docs/sql.md lacks %s", name)
		}
	}
}
