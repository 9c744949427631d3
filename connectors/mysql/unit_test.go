package mysql

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Whatever a value holds, it is one literal with no backslash, and its dead letter has it unchanged.
func FuzzValuesStayData(f *testing.F) {
	for _, seed := range []string{"", "'", `\'`, "a,b)", "x'41'", "\x00", "é'); --", "\xff"} {
		for size := range 40 { // The unit's buffer then grows at each place in a row.
			f.Add(seed + string(bytes.Repeat([]byte("w"), size)))
		}
	}
	table := &plan.Table{Columns: []plan.Column{
		{Name: "text", Type: record.Of(record.String)},
		{Name: "data", Type: record.Of(record.Bytes)},
	}}
	w := newWriter(&settings{declared: table, schema: table.Schema()})
	w.columns, w.largestRow = []*column{{family: texts}, {family: binaries}}, 1<<30
	f.Fuzz(func(t *testing.T, value string) {
		b := record.NewBatch(w.schema)
		b.Columns[0].AppendText(value)
		b.Columns[1].AppendText(value)
		b.Len = 1
		unit, _, err := w.encode(&plan.Worker{}, b, causeOnly)
		if (err == nil) != utf8.ValidString(value) {
			t.Fatalf("got the error %v", err)
		} else if err != nil {
			return
		}
		_, rows := cutPiece(unit)
		tuple, _ := cutPiece(rows)
		var got struct {
			Text string
			Data []byte
		}
		err = json.Unmarshal(tupleJSON([]layoutColumn{{Name: "text"}, {Name: "data"}}, tuple), &got)
		if err != nil || tuple[0] != '(' || bytes.ContainsAny(tuple, "\\\x00") || got.Text != value || string(got.Data) != value {
			t.Errorf("the tuple %q reads as %q, %v", tuple, got, err)
		}
	})
}
