package operators

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

var thoroughness = flag.Int("thoroughness", 1, "multiplies the number of seeds of each property")

// The columns of random streams.
const (
	colName = iota
	colGroup
	colInt
	colFloat
	colText
	colDecimal
)

var streamSchema = record.Schema{
	{Name: "name", Type: nullable(record.String)},
	{Name: "group", Type: record.Of(record.Int32)},
	{Name: "n", Type: nullable(record.Int64)},
	{Name: "f", Type: record.Of(record.Float64)},
	{Name: "text", Type: nullable(record.String)},
	{Name: "d", Type: &record.Type{Kind: record.Decimal, Precision: 10, Scale: 2, Nullable: true}},
}

// poison is the value of n on which the tests' functions fail.
const poison = "13"

// randomStream has short, long, empty and NULL strings, times on both sides of zero, and records of no or two rows.
// If it has retractions, strays is the share of them that match no row.
func randomStream(rng *rand.Rand, eventTime, retractions bool, strays float64) (moments []moment) {
	words := []string{"a", "b", "", "null", "fifteen letters", "sixteen letters!", strings.Repeat("long ", 9), "é"}
	names := oneOf(rng, 1, 3, len(words), 40)
	disorder, delay, pace := oneOf[int64](rng, 1, 10, 80), oneOf[int64](rng, 0, 5, 30, 1e6), oneOf[int64](rng, 2, 6, 25)
	var live []row
	at, now, watermark := int64(-100), int64(1000), record.StartOfTime
	for range 150 {
		if rng.IntN(25) == 0 {
			now += rng.Int64N(40)
		}
		m := moment{now: now}
		for range oneOf(rng, 0, 1, 1, 1, 1, 2) {
			at += rng.Int64N(pace)
			name := rng.IntN(names)
			r := row{time: at - rng.Int64N(disorder), cells: []string{
				words[name%len(words)] + strings.Repeat("+", name/len(words)), oneOf(rng, "0", "0", "-300"),
				oneOf(rng, "null", "-70000", "0", poison, "256", fmt.Sprint(rng.IntN(9)), fmt.Sprint(rng.IntN(9))),
				oneOf(rng, "0.1", "-0.7", "1.0E15", "3.0"), oneOf(rng, words...), oneOf(rng, "null", "0.05", "-1.25", "99.99"),
			}}
			if !eventTime {
				r.time = now
			}
			switch {
			case !retractions || rng.IntN(5) > 1 || len(live) == 0:
				live = append(live, r)
			case rng.Float64() < strays:
				r.change = record.Delete
			default:
				i := max(len(live)-1-rng.IntN(12), 0)
				r = live[i]
				r.change, live = oneOf(rng, record.Delete, record.UpdateBefore), slices.Delete(live, i, i+1)
			}
			m.rows, watermark = append(m.rows, r), max(watermark, r.time-delay-1)
		}
		if m.watermark = watermark; !eventTime {
			m.watermark = now - 1
		}
		moments = append(moments, m)
	}
	return append(moments, moment{now: now, watermark: record.EndOfTime})
}

// trail is a fold whose accumulator spells out all that was done to it, in order.
type trail struct{ column int }

var trailSchema = record.Schema{{Name: "rows", Type: record.Of(record.Int64)}, {Name: "trail", Type: record.Of(record.String)}}

func trailFold(column int) *plan.Fold {
	return &plan.Fold{Accumulator: trailSchema, New: func(*plan.Worker) plan.Folder { return trail{column} }}
}

func appendTrail(b *record.Batch, rows int64, text string) {
	b.Columns[0].Ints = append(b.Columns[0].Ints, rows)
	b.Columns[1].AppendText(text)
	b.Len++
}

func (f trail) Fold(w *plan.Folding, fail plan.Fail) (*record.Batch, error) {
	counts, texts := slices.Clone(w.Accumulators.Columns[0].Ints), make([]string, w.Accumulators.Len)
	for slot := range texts {
		texts[slot] = w.Accumulators.Columns[1].Text(slot)
	}
	for i, slot := range w.Slots {
		if n := string(w.In.Columns[f.column].Print(nil, int(w.Rows[i]))); n != poison {
			counts[slot], texts[slot], w.Started[slot] = counts[slot]+1, texts[slot]+n+";", true
		} else if err := fail(int(w.Rows[i]), errors.New("poison")); err != nil {
			return nil, err
		}
		if w.Trace != nil {
			appendTrail(w.Trace, counts[slot], texts[slot])
		}
	}
	out := record.NewBatch(trailSchema)
	for slot := range texts {
		appendTrail(out, counts[slot], texts[slot])
	}
	return out, nil
}

func (trail) Merge(earlier, later *record.Batch) (*record.Batch, error) {
	out := record.NewBatch(trailSchema)
	for i := range earlier.Len {
		appendTrail(out, earlier.Columns[0].Ints[i]+later.Columns[0].Ints[i], "("+earlier.Columns[1].Text(i)+"|"+later.Columns[1].Text(i)+")")
	}
	return out, nil
}

func cellsAt(cells []string, columns []int) (picked []string) {
	for _, c := range columns {
		picked = append(picked, cells[c])
	}
	return picked
}
