package sql_test

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
	"github.com/weirstream/weir/sql/syntax"
)

// FuzzScript wants a plan or a mistake with a place, and has each expression of the plan run on awkward rows.
func FuzzScript(f *testing.F) {
	tables := read(f, "testdata/flink/tables.sql")
	f.Add(strings.ReplaceAll(tables, "CREATE TABLE ", "CREATE TABLE other_"))
	for _, c := range flinkCases(f) {
		f.Add(c.script)
	}
	for _, m := range mistakes(f) {
		f.Add(strings.ReplaceAll(m.script, "‸", ""))
	}
	f.Fuzz(func(t *testing.T, script string) { planAndApply(t, tables+script) })
}

// TestSplicedScripts moves whole tokens between the cases, which gets past the parser more often than changing bytes.
func TestSplicedScripts(t *testing.T) {
	tables, token := read(t, "testdata/flink/tables.sql"), regexp.MustCompile("'[^']*'|[\\w`]+|\\S")
	var scripts [][]string
	for _, c := range flinkCases(t) {
		scripts = append(scripts, token.FindAllString(c.script, -1))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		n := random.IntN(len(scripts))
		script, donor := scripts[n], scripts[min(n+random.IntN(3), len(scripts)-1)]
		at, from := random.IntN(len(script)), random.IntN(len(donor))
		// The splice starts and ends at the same token in both, if it can.
		from += max(0, slices.Index(donor[from:], script[at]))
		to := min(from+1+random.IntN(8), len(donor))
		end := at + 1 + max(0, slices.Index(script[at:], donor[to-1]))
		planAndApply(t, tables+strings.Join(slices.Concat(script[:at], donor[from:to], script[end:]), " "))
	}
}

func planAndApply(t *testing.T, script string) {
	defer func() {
		if p := recover(); p != nil || t.Failed() {
			t.Fatalf("%s\n%v\n%s", script, p, debug.Stack())
		}
	}()
	job, err := planOf(script)
	if err != nil {
		if placed, ok := errors.AsType[*syntax.Error](err); !ok || placed.Line < 1 || placed.Column < 1 {
			t.Fatalf("an error with no place: %v", err)
		}
		return
	}
	for _, source := range job.Sources {
		for step := range source.All() {
			for _, next := range step.Next {
				if m, ok := next.Op.(*plan.Map); ok {
					apply(t, m, awkwardRows(step.Schema))
				}
			}
		}
	}
}

func apply(t *testing.T, m *plan.Map, in *record.Batch) {
	function := m.New(&plan.Worker{})
	for range 2 { // the second batch meets the buffers of the first
		out, _, err := function.Apply(in, 0, func(int, error) error { return nil })
		if err != nil {
			t.Fatal(err)
		}
		for i, column := range out.Columns {
			if column.Len() != out.Len || column.Type.Kind != m.Output[i].Type.Kind {
				t.Fatalf("column %d has %d values of type %s, in %d rows of %s", i, column.Len(), column.Type, out.Len, m.Output)
			}
			for row := range out.Len {
				if column.Print(nil, row); column.IsNull(row) && !m.Output[i].Type.Nullable {
					t.Fatalf("a NULL in column %d of %s", i, m.Output)
				}
			}
		}
	}
}

var awkwardTexts = []string{"0", "-1", "127", "-9223372036854775808", "1e308", "é%_\\(", "true", "9999-12-31 23:59:59.999", "0001-01-01", "23:59:59"}

func awkwardRows(schema record.Schema) *record.Batch {
	b := record.NewBatch(schema)
	b.Len = len(awkwardTexts) + 1
	b.Origins = record.Sequence(nil, 0, b.Len)
	for i, column := range b.Columns {
		for row := range b.Len {
			switch at := (row + i) % b.Len; {
			case at == len(awkwardTexts) && column.Type.Nullable:
				column.AppendNull()
			case at == len(awkwardTexts) || column.AppendParsed([]byte(awkwardTexts[at]), nil) != nil:
				column.AppendZero()
			}
		}
	}
	return b
}
