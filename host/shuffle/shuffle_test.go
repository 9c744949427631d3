package shuffle

import (
	"encoding/hex"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/kafka"
	"github.com/weirstream/weir/operators"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

func nullable(k record.Kind) *record.Type { return record.Of(k).WithNullable(true) }

var everyKind = record.Schema{
	{Type: nullable(record.Int64)}, {Type: record.Of(record.String)}, {Type: nullable(record.Float64)}, {Type: nullable(record.Decimal)},
	{Type: record.ListOf(record.RowOf(record.Schema{{Type: nullable(record.Bytes)}, {Type: record.ListOf(nullable(record.Date))}}).WithNullable(true))},
	{Type: record.MapOf(record.Of(record.String), nullable(record.Bool)).WithNullable(true)},
}

func appendRandom(random *rand.Rand, v *record.Vector) {
	number := int64(random.Uint64()) >> random.IntN(64)
	switch kind := v.Type.Kind; {
	case v.Type.Nullable && random.IntN(9) == 0:
		v.AppendNull()
	case kind.InInts():
		v.Ints = append(v.Ints, number)
	case kind.IsFloat():
		v.Floats = append(v.Floats, random.NormFloat64())
	case kind == record.Decimal:
		v.Decimals = append(v.Decimals, record.Int128{Lo: random.Uint64(), Hi: number})
	case kind.InData():
		v.AppendText(strings.Repeat("é", random.IntN(100)))
	default:
		elements := 1
		if kind == record.Row {
			v.Rows++
		} else {
			elements = random.IntN(3)
			v.Spans = append(v.Spans, record.Span{Start: uint32(v.Children[0].Len()), Len: uint32(elements)})
		}
		for i := range elements * len(v.Children) {
			appendRandom(random, v.Children[i%len(v.Children)])
		}
	}
}

func randomCargo(random *rand.Rand, rows int, changes bool) *cargo {
	c, mark := newCargo(everyKind), record.StartOfTime
	for c.Len = 0; c.Len < rows; c.Len++ {
		for _, column := range c.Columns {
			appendRandom(random, column)
		}
		if random.IntN(4) == 0 {
			mark = max(mark, 0) + random.Int64N(500)
			c.originals[int32(c.Len)] = connectors.Original{Place: "here", Data: []byte{byte(c.Len)}, Derived: c.Len%2 == 0}
		}
		c.marks, c.Times, c.Origins = append(c.marks, mark), append(c.Times, random.Int64()), append(c.Origins, int32(c.Len/2))
		if changes {
			c.Changes = append(c.Changes, record.Change(random.IntN(4)))
		}
	}
	return c
}

func read(c *cargo, data []byte) error {
	p, err := parsePiece(kafka.Value{Data: data})
	if err != nil {
		return err
	}
	return c.add(p)
}

func TestPiecesKeepAllThatARowHas(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	got := newCargo(everyKind)
	for round := range 300 {
		if round%3 == 0 {
			got.reset()
		}
		sent, base := randomCargo(random, 40, random.IntN(2) == 0), got.Len
		rows := slices.DeleteFunc(record.Sequence(nil, 0, sent.Len), func(row int32) bool { return row > 0 && random.IntN(3) == 0 })
		if err := read(got, sent.appendPiece(nil, header{senders: 1}, rows)); err != nil || got.Len != base+len(rows) {
			t.Fatal(got.Len, err)
		}
		for i, row := range rows {
			at := base + i
			paired := at > 0 && got.Origins[at] == got.Origins[at-1]
			if !got.SameRow(at, sent.Batch, int(row)) || got.Change(at) != sent.Change(int(row)) || got.Times[at] != sent.Times[row] ||
				got.marks[at] != sent.marks[row] || !reflect.DeepEqual(got.originals[int32(at)], sent.originals[row]) || paired != sent.paired(rows, i) {
				t.Fatalf("round %d: row %d has changed", round, row)
			}
		}
	}
}

func TestPiecesThatAreCutOrOfAnotherVersion(t *testing.T) {
	whole := randomCargo(rand.New(rand.NewPCG(3, 4)), 6, true).appendPiece(nil, header{senders: 1}, record.Sequence(nil, 0, 6))
	for length := range whole {
		if read(newCargo(everyKind), whole[:length]) == nil {
			t.Fatalf("%d of %d bytes passed for a piece", length, len(whole))
		}
	}
	if whole[0]++; !strings.Contains(read(newCargo(everyKind), whole).Error(), "format version 2") {
		t.Error("the version is not named")
	}
}

func FuzzPiece(f *testing.F) {
	f.Add(randomCargo(rand.New(rand.NewPCG(5, 6)), 3, true).appendPiece(nil, header{senders: 1}, []int32{0, 1, 2}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if c := newCargo(everyKind); read(c, data) == nil {
			for row := range c.Len {
				if !c.SameRow(row, c.Batch, row) {
					t.Fatal("a row differs from itself")
				}
			}
		}
	})
}

// Pieces and the state of tasks outlive a process, so neither their bytes nor a key's partition may change.
func TestTheStoredFormat(t *testing.T) {
	schema := record.Schema{{Type: record.Of(record.String)}, {Type: nullable(record.Int64)}}
	c := newCargo(schema)
	for _, key := range []string{"a", "bc", "a key that is too long to be inline", "", "d", "e"} {
		c.Columns[0].AppendText(key)
	}
	c.Len, c.marks, c.Times, c.Columns[1].Ints = 6, []int64{10, 12}, []int64{20, 19}, []int64{-1}
	c.Columns[1].AppendNull()
	const want = "01" + "01" + "02" + "03" + "14" + "02" + "01000102" + "2801" + "00" + "000102616263" + "01020102"
	if got := hex.EncodeToString(c.appendPiece(nil, header{sender: 2, senders: 3}, []int32{0, 1})); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	partitions := make([]int, c.Len)
	for partition, part := range operators.NewRouter(&plan.Aggregate{Keys: []int{0}}, schema, 100).Spread(c.Batch) {
		for _, row := range part.Rows {
			partitions[row] = partition
		}
	}
	if want := []int{34, 33, 0, 85, 64, 99}; !slices.Equal(partitions, want) {
		t.Errorf("got the partitions %v, want %v", partitions, want)
	}
}

func TestAnIdleSenderLetsTimePassOnlyWhileItReports(t *testing.T) {
	var all senders
	all.grow(3)
	for i, step := range []struct {
		sender    int
		watermark int64
		flags     flags
		want      int64
	}{
		{0, 100, 0, 100},
		{1, 5, idle, 5}, // Sender 2 has not been heard.
		{1, 5, idle, 5},
		{2, 50, 0, 50},
		{1, 5, idle, 5}, // It may have made this report before the others came so far.
		{1, 5, idle, 50},
		{2, 200, 0, 200},
		{1, 5, idle, 50},
		{1, 7, 0, 50}, // It has woken, and its records meet no later watermark.
		{1, 7, idle, 50},
		{0, 100, idle, 100},
		{2, 200, ended, 200},
		{1, 7, idle, 100},
		{1, 7, idle, 200}, // With none active, time goes as far as any has seen.
		{2, 0, 0, 200},
	} {
		from := all[step.sender]
		if all.hear(from, header{watermark: step.watermark, flags: step.flags}); from.watermark != step.want {
			t.Fatalf("step %d: the watermark is %d, want %d", i, from.watermark, step.want)
		}
	}
	var restored senders
	for _, position := range slices.Backward(all.positions()) {
		if err := restored.restore(position); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(restored.positions(), all.positions()) || len(restored.live(true)) != 2 || restored.allEnded() {
		t.Errorf("restored %v from %v", restored.positions(), all.positions())
	}
}
