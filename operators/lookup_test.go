package operators

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

func rowsOf(moments []moment) (rows []row) {
	for _, m := range moments {
		rows = append(rows, m.rows...)
	}
	return rows
}

func TestJoinEqualsTheReference(t *testing.T) {
	eachSeed(t, 30, func(t *testing.T, rng *rand.Rand) {
		keys := oneOf(rng, []int{colName}, []int{colInt}, []int{colName, colInt})
		op := &plan.Lookup{Row: streamSchema, Keys: keys, TableKeys: keys, Inner: rng.IntN(2) == 0}
		changes, in := rowsOf(randomStream(rng, true, true, 0))[:rng.IntN(60)], rowsOf(randomStream(rng, true, false, 0))
		table := NewLookupTable(op.Row, keys)
		table.Add(batchOf(t, op.Row, changes...))
		var live [][]string
		for _, r := range changes {
			switch i := slices.IndexFunc(live, func(o []string) bool { return slices.Equal(o, r.cells) }); {
			case slices.Contains(cellsAt(r.cells, keys), "null"):
			case r.change.Retracts():
				live = slices.Delete(live, i, i+1)
			default:
				live = append(live, r.cells)
			}
		}
		var want, got reference
		for _, r := range in {
			before := len(want.results)
			for _, match := range live {
				if slices.Equal(cellsAt(match, keys), cellsAt(r.cells, keys)) {
					want.emit(record.Insert, r.time, append(r.cells, "+I["+strings.Join(match, ", ")+"]")...)
				}
			}
			if len(want.results) == before && !op.Inner {
				want.emit(record.Insert, r.time, append(r.cells, "null")...)
			}
		}
		b, join := batchOf(t, streamSchema, in...), NewJoin(op, streamSchema, func() *LookupTable { return table })
		for from := 0; from < b.Len; {
			out, next, err := join.Apply(b, from, nil)
			if from = next; err != nil {
				t.Fatal(err)
			}
			for i := range out.Len {
				got.emit(out.Change(i), out.Times[i], cellsOf(out, i)...)
			}
		}
		sameResults(t, "the rows", got.results, want.results)
		if rows, _ := table.Size(); rows != int64(len(live)) {
			t.Errorf("%d rows, want %d", rows, len(live))
		}
	})
}
