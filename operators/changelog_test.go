package operators

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// randomChangelog has few distinct rows, so that they come twice.
func randomChangelog(op plan.Op, rng *rand.Rand) job {
	j := job{op, streamSchema.Pick([]int{colName, colGroup, colText}), true, randomStream(rng, true, true, 0.3)}
	for _, m := range j.moments {
		for i := range m.rows {
			m.rows[i].cells = cellsAt(m.rows[i].cells, []int{colName, colGroup, colText})
		}
	}
	return j
}

func nothing() {}

func TestNormalizeEqualsTheReference(t *testing.T) {
	eachSeed(t, 40, func(t *testing.T, rng *rand.Rand) {
		op := &plan.Normalize{Keys: []int{colName}, TTL: oneOf(rng, 0, 30*time.Millisecond)}
		j := randomChangelog(op, rng)
		for _, m := range j.moments {
			// Whether -U and +U are seen as a pair is in the scenarios, as the rig may cut between them.
			if len(m.rows) == 2 && m.rows[0].change == record.UpdateBefore {
				m.rows[0].change = record.Delete
			}
		}
		r, rows, touched := &reference{}, map[string][]string{}, map[string]int64{}
		expire := func() {
			maps.DeleteFunc(rows, func(key string, _ []string) bool { return op.TTL > 0 && touched[key]+op.TTL.Milliseconds() <= r.now })
		}
		checkAgainst(t, j, rng, r.run(j, expire, func(one row) {
			key := one.cells[colName]
			was := rows[key]
			switch rows[key], touched[key] = one.cells, r.now; {
			case one.change.Retracts():
				if delete(rows, key); was != nil {
					r.emit(record.Delete, one.time, was...)
				}
			case was == nil:
				r.emit(record.Insert, one.time, one.cells...)
			case !slices.Equal(was, one.cells):
				r.emit(record.UpdateBefore, one.time, was...)
				r.emit(record.UpdateAfter, one.time, one.cells...)
			}
		}, nothing), nil)
	})
}

// liveRows keeps equal rows together, at the place of the first or of the last.
type liveRows struct {
	order  []string
	copies map[string]int
}

func (l *liveRows) apply(one row, moveToEnd bool) {
	text := strings.Join(one.cells, ", ")
	if l.copies == nil {
		l.copies = map[string]int{}
	}
	if one.change.Retracts() {
		l.copies[text] = max(l.copies[text]-1, 0)
	} else {
		l.copies[text]++
	}
	if l.copies[text] == 0 || moveToEnd && !one.change.Retracts() {
		l.order = slices.DeleteFunc(l.order, func(o string) bool { return o == text })
	}
	if l.copies[text] > 0 && !slices.Contains(l.order, text) {
		l.order = append(l.order, text)
	}
}

func TestSettleEqualsTheReference(t *testing.T) {
	eachSeed(t, 40, func(t *testing.T, rng *rand.Rand) {
		j := randomChangelog(&plan.Settle{Keys: []int{colName}}, rng)
		r, keys := &reference{}, map[string]liveRows{}
		checkAgainst(t, j, rng, r.run(j, nothing, func(one row) {
			live := keys[one.cells[colName]]
			before := slices.Clone(live.order)
			live.apply(one, true)
			switch keys[one.cells[colName]] = live; {
			case len(live.order) == 0:
				r.emit(record.Delete, one.time, one.cells...)
			case len(before) == 0:
				r.emit(record.Insert, one.time, one.cells...)
			case before[len(before)-1] != live.order[len(live.order)-1]:
				r.emit(record.UpdateAfter, one.time, live.order[len(live.order)-1])
			}
		}, nothing), nil)
	})
}

func TestFinalEqualsTheReference(t *testing.T) {
	eachSeed(t, 40, func(t *testing.T, rng *rand.Rand) {
		j := randomChangelog(&plan.Final{}, rng)
		r, live, newest := &reference{}, liveRows{}, record.StartOfTime
		checkAgainst(t, j, rng, r.run(j, nothing, func(one row) {
			if one.change.Retracts() && live.copies[strings.Join(one.cells, ", ")] == 0 {
				r.fail("it retracts")
			}
			live.apply(one, false)
			newest = max(newest, one.time)
		}, func() {
			for i := 0; i < len(live.order) && r.watermark == record.EndOfTime; i++ {
				for range live.copies[live.order[i]] {
					r.emit(record.Insert, newest, live.order[i])
				}
			}
		}), nil)
	})
}
