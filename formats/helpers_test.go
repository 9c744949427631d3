package formats_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

var types = func() map[string]*record.Type {
	text, number := record.Of(record.String).WithNullable(true), record.Of(record.Int32).WithNullable(true)
	point := record.RowOf(record.Schema{{Name: "x", Type: record.Of(record.Int32)}, {Name: "label", Type: text}})
	all := map[string]*record.Type{
		"decimal": {Kind: record.Decimal, Precision: 10, Scale: 3}, "time": {Kind: record.Time, Precision: 3},
		"point": point, "points": record.ListOf(point), "ints": record.ListOf(number), "strings": record.ListOf(text),
		"counts": record.MapOf(text, number), "labels": record.MapOf(text, text), "names": record.MapOf(number, text),
	}
	for name, kind := range map[string]record.Kind{
		"bool": record.Bool, "tiny": record.Int8, "small": record.Int16, "int": record.Int32, "long": record.Int64,
		"float": record.Float32, "double": record.Float64, "string": record.String, "bytes": record.Bytes,
		"date": record.Date, "timestamp": record.Timestamp, "instant": record.TimestampLTZ,
	} {
		all[name] = record.Of(kind)
	}
	return all
}()

// columnsOf reads columns such as "id string, vc int?, db string @database, note string unused".
func columnsOf(list string) []plan.Column {
	var columns []plan.Column
	for column := range strings.SplitSeq(list, ",") {
		words := strings.Fields(column)
		name, nullable := strings.CutSuffix(words[1], "?")
		c := plan.Column{Name: words[0], Type: types[name].WithNullable(nullable)}
		if len(words) > 2 {
			if c.Unused = words[2] == "unused"; !c.Unused {
				c.Metadata = words[2][1:]
			}
		}
		columns = append(columns, c)
	}
	return columns
}

// create sets up a format from words such as "csv module field-delimiter=;".
func create(description, columns string) (formats.Format, error) {
	words, values := strings.Split(description, " "), map[string]string{}
	for _, word := range words {
		if name, value, ok := strings.Cut(word, "="); ok {
			values[name] = value
		}
	}
	spec := formats.Spec{
		Columns: columnsOf(columns), Options: options.New(values),
		Module: slices.Contains(words, "module"), Writing: slices.Contains(words, "writing"),
	}
	f, err := formats.New(words[0], spec)
	if err == nil {
		err = spec.Options.Done()
	}
	return f, err
}

func mustCreate(t testing.TB, description, columns string) formats.Format {
	t.Helper()
	f, err := create(description, columns)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func stop(_ int, cause error) error { return cause }

func encode(e formats.Encoder, b *record.Batch) (string, error) {
	data, _, err := e.Encode(nil, nil, b, true, stop)
	return string(data), err
}

// decode returns a line for each row, as print spells it, and one that starts with "! " for each failed record.
// It decodes in place, which for data with no spare capacity is the same as Decode.
func decode(d formats.Decoder, data []byte, records []record.Span) string {
	byRecord, before := make([]string, len(records)), string(data)
	b, err := formats.DecodeInPlace(d, data, records, func(i int, cause error) error {
		byRecord[i] += "! " + cause.Error() + "\n"
		return nil
	})
	if string(data) != before {
		panic("the data has changed")
	} else if err != nil {
		return "stopped: " + err.Error() + "\n"
	}
	for _, v := range b.Columns {
		if v.Len() != b.Len {
			panic("a column's length differs from its batch's")
		}
	}
	printed, rows, _ := formats.NewPrinter(false, "").Encode(nil, nil, b, false, stop)
	for row, s := range rows {
		byRecord[b.Origins[row]] += string(printed[s.Start:s.Start+s.Len]) + "\n"
	}
	return strings.Join(byRecord, "")
}

// readFile reads as a source does, whose input arrives step bytes at a time.
func readFile(f formats.Format, file string, step int) string {
	data, arrived := []byte(file), 0
	var started formats.Format
	var at int
	for started == nil {
		arrived = min(arrived+step, len(data))
		var err error
		if started, at, err = f.Start(data[:arrived:arrived], arrived == len(data)); err != nil {
			return "refused: " + err.Error()
		} else if started == nil && arrived == len(data) {
			panic("Start wants more than the whole file")
		}
	}
	var out strings.Builder
	for d := started.NewDecoder(); at < len(data); arrived = min(arrived+step, len(data)) {
		chunk := data[at:arrived:arrived]
		if arrived < len(data) {
			chunk = chunk[:started.Cut(chunk)]
		}
		// Some chunks have room behind them, which is not blank.
		chunk = append(chunk[:len(chunk):len(chunk)], strings.Repeat(`"}`, len(chunk)%3*formats.Spare)...)[: len(chunk) : len(chunk)+len(chunk)%3*formats.Spare]
		out.WriteString(decode(d, chunk, d.Split(nil, chunk)))
		at += len(chunk)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// join lays messages end to end, as a broker's source does.
func join(messages ...string) (data []byte, records []record.Span) {
	for _, m := range messages {
		records = append(records, record.Span{Start: uint32(len(data)), Len: uint32(len(m))})
		data = append(data, m...)
	}
	return slices.Clip(data), records
}

func readMessages(f formats.Format, messages ...string) string {
	data, records := join(messages...)
	return strings.TrimSuffix(decode(f.NewDecoder(), data, records), "\n")
}

func mustDecode(t testing.TB, f formats.Format, messages ...string) *record.Batch {
	t.Helper()
	data, records := join(messages...)
	b, err := f.NewDecoder().Decode(data, records, stop)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func expect(t testing.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

type fileCase struct{ name, format, columns, file, want string }

// checkFiles reads each file whole, and in pieces of several sizes.
func checkFiles(t *testing.T, cases []fileCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			f := mustCreate(t, c.format, c.columns)
			for _, step := range []int{len(c.file), 1, 7} {
				if !t.Failed() {
					expect(t, readFile(f, c.file, step), c.want)
				}
			}
		})
	}
}
