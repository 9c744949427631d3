package datagen_test

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/datagen"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// generate returns the values of a column x from a row on, as they print. Settings are NAME=VALUE, with . for fields.x.
func generate(t *testing.T, typ *record.Type, settings string, from int64) ([]string, error) {
	values := map[string]string{}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		values[regexp.MustCompile(`^\.`).ReplaceAllString(name, "fields.x.")] = value
	}
	opts := options.New(values)
	source, err := datagen.Connector.NewSource(&plan.Table{Columns: []plan.Column{{Name: "x", Type: typ}}}, opts)
	if err = cmp.Or(err, opts.Done()); err != nil {
		return nil, err
	}
	_, err = source.Open(t.Context(), connectors.Env{Run: "run"}, []connectors.Position{{Offset: from}})
	var rows []string
	for worker := new(plan.Worker); err == nil; {
		var chunk connectors.Chunk
		if chunk, err = source.Read(t.Context()); chunk.Records == nil {
			continue
		}
		b, _, _ := chunk.Records.Decode(worker, nil)
		for i := range b.Len {
			rows = append(rows, string(b.Columns[0].Print(nil, i)))
		}
		if got := chunk.Progress[0].Offset; got != from+int64(len(rows)) {
			t.Errorf("after %d rows from %d the position is %d", len(rows), from, got)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return rows, err
}

var (
	integer = record.Of(record.Int32)
	text    = record.Of(record.String)
	money   = &record.Type{Kind: record.Decimal, Precision: 4, Scale: 2}
)

func TestValues(t *testing.T) {
	for _, c := range []struct {
		typ               *record.Type
		settings, pattern string
		distinct          int // at least
	}{
		{record.Of(record.Bool), "", "true|false", 2},
		{integer, ".min=-1 .max=2", "-1|0|1|2", 4},
		{record.Of(record.Int8), "", `-?(\d\d?|1[012]\d)`, 100},
		{record.Of(record.Int64), "", `-?\d+`, 300},
		{record.Of(record.Float64), ".min=1 .max=2", `1\.\d+`, 300},
		{record.Of(record.Float32), "", `\d\.\d+E3\d`, 290},
		{money, ".min=-0.01 .max=0.01", `-?0\.0[01]`, 3},
		{&record.Type{Kind: record.Decimal, Precision: 38}, "", `\d{30,38}`, 300},
		{text, "", "[0-9a-f]{100}", 300},
		{text.WithNullable(true), ".length=2 .var-len=true .null-rate=0.1", "[0-9a-f]{1,2}|null", 50},
		{text, ".kind=sequence .start=8 .end=11", "8|9|10|11", 4},
		{record.Of(record.Int64), ".kind=sequence .start=-9223372036854775808 .end=9223372036854775807", `-9223372036854775\d+`, 300},
		{record.Of(record.Date), "", "2000-01-01", 1},
		{&record.Type{Kind: record.Timestamp}, ".max-past=1min", `1999-12-31T23:59(:\d\d)?|2000-01-01T00:00`, 50},
		{record.ListOf(integer), ".length=2 .element.min=7 .element.max=7", `\[7, 7\]`, 1},
		{record.MapOf(integer, text), ".key.min=1 .key.max=1 .value.length=1", `\{1=.\}`, 16},
		{record.RowOf(record.Schema{{Name: "n", Type: integer}}), ".n.kind=sequence .n.start=1 .n.end=2", `\+I\[[12]\]`, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			rows, err := generate(t, c.typ, c.settings+" number-of-rows=300", 0)
			pattern := regexp.MustCompile("^(" + c.pattern + ")$")
			if i := slices.IndexFunc(rows, func(s string) bool { return !pattern.MatchString(s) }); i >= 0 {
				t.Errorf("%v with %s gave %s", c.typ, c.settings, rows[i])
			}
			if n := len(slices.Compact(slices.Sorted(slices.Values(rows)))); err != nil || n < c.distinct {
				t.Errorf("%v with %s gave %d different values, %v", c.typ, c.settings, n, err)
			}
		})
	}
}

func TestResumedJobMakesTheSameRows(t *testing.T) {
	all, _ := generate(t, text, "number-of-rows=9000 rows-per-second=1e12", 0)
	rest, err := generate(t, text, "number-of-rows=9000 rows-per-second=1e12", 1234)
	if err != nil || len(all) != 9000 || !slices.Equal(all[1234:], rest) {
		t.Errorf("got %d rows and then %d others, %v", len(all), len(rest), err)
	}
}

func TestRate(t *testing.T) {
	for settings, want := range map[string]time.Duration{
		"number-of-rows=4 rows-per-second=0.2": 15 * time.Second,
		"number-of-rows=7 rows-per-second=3":   2 * time.Second,
		"number-of-rows=20000":                 2 * time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			_, err := generate(t, integer, settings, 0)
			if took := time.Since(start); err != nil || (took-want).Abs() > 30*time.Millisecond {
				t.Errorf("%s took %v, %v", settings, took, err)
			}
		})
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct {
		typ            *record.Type
		settings, want string
	}{
		{integer, "rows-per-second=0", "above zero"},
		{integer, ".min=5 .max=4", `"fields.x.max": is below`},
		{integer, ".max=3000000000", `"fields.x.max"`},
		{money, ".kind=sequence .start=1 .end=100", `"fields.x.end"`},
		{integer, ".kind=sequence .start=1", `"fields.x.end": is required`},
		{record.Of(record.Date), ".kind=sequence .start=1 .end=2", "not for DATE"},
		{integer, ".null-rate=0.5", "NOT NULL"},
		{integer, "fields.y.min=1", `did you mean "fields.x.min"`},
		{record.ListOf(text), ".length=1000000", "over the limit"},
	} {
		if _, err := generate(t, c.typ, c.settings+" number-of-rows=1", 0); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", c.settings, err)
		}
	}
}
