package operators

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// accumulator is what sums up an entry's rows: the host's calls, or a module's fold. The windows decide which entry a
// row goes to, and when an entry gives its result.
type accumulator interface {
	// add applies rows, in order for each entry. With allOrNone, if a row fails it applies none and returns false.
	add(t *turn, groups []group, allOrNone bool) (bool, error)
	// trace is add that returns each row's effect, in steps, as rows of a batch of results.
	trace(t *turn, groups []group, steps []transition) (*record.Batch, error)
	// join merges the later session into the earlier and adds a row, or else fails the row and changes nothing.
	join(t *turn, p *pool, earlier, later uint32, row int32) (bool, error)
	// results appends those of the entries, and returns an error if one does not fit its type.
	results(columns []*record.Vector, p *pool, ids []uint32) error
}

// group is rows of the input for the entries of one pool: rows[i] goes to ids[i].
type group struct {
	pool *pool
	ids  []uint32
	rows []int32
	// end is that of the pool's window, if it has one.
	end int64
}

// transition is an entry's result before and after a row. Either may be none.
type transition struct{ before, after int32 }

const none = -1

// aggregator is what all kinds of window have in common: an accumulator, and the making of results.
type aggregator struct {
	*state
	accumulator
	zone *zoneClock

	steps        []transition
	traced, rows []int32
	sound        []uint32
}

func newAggregate(s *state, zone *zoneClock) step {
	a := &aggregator{state: s, zone: zone}
	if s.Kind == kindFold {
		a.accumulator = newFold(s)
	} else {
		a.accumulator = newHostCalls(s)
	}
	switch s.Window.Kind {
	case plan.NoWindow:
		return &running{newKeyed(s), a}
	case plan.Count:
		return &counted{keyed: newKeyed(s), aggregator: a}
	case plan.Session:
		return newSessions(a)
	}
	return newFixed(a)
}

func (a *aggregator) upserts() bool { return a.op.(*plan.Aggregate).Emit == plan.EmitUpserts }

func (a *aggregator) resultColumns(t *turn) []*record.Vector {
	return t.out.Batch.Columns[len(a.Key):][:len(a.State)]
}

// appendResults appends the keys and results of the entries that have one, and returns those. The caller finishes the
// rows. A result that does not fit its type is left out, and reported if report is set.
func (a *aggregator) appendResults(t *turn, p *pool, ids []uint32, report bool) ([]uint32, error) {
	isEmpty := func(id uint32) bool { return p.words[int(id)*p.stride+header]&startedBit == 0 }
	if slices.ContainsFunc(ids, isEmpty) {
		a.sound = slices.DeleteFunc(append(a.sound[:0], ids...), isEmpty)
		ids = a.sound
	}
	out, columns := t.out.Batch, a.resultColumns(t)
	if a.results(columns, p, ids) != nil {
		out.Truncate(out.Len)
		var fitting []uint32
		for i, id := range ids {
			err := a.results(columns, p, ids[i:i+1])
			if err == nil {
				fitting = append(fitting, id)
			} else if out.Truncate(out.Len + len(fitting)); report {
				if err := t.fail(-1, explain(err, a.Key, p, id)); err != nil {
					return nil, err
				}
			}
		}
		ids = fitting
	}
	decodeKeys(out.Columns[:len(a.Key)], p, ids)
	return ids, nil
}

// fire emits the results of entries that one moment makes due. End is that of their window, if it is timed.
func (a *aggregator) fire(t *turn, p *pool, ids []uint32, end int64, c cause) error {
	ids, err := a.appendResults(t, p, ids, true)
	if err != nil {
		return err
	}
	if a.Window.Timed() {
		c.time = a.appendBounds(t, end-a.Window.Size, end, len(ids))
	}
	ranks := t.out.finishAll(len(ids), c)
	for i, id := range ids {
		ranks[i].Minor = int64(p.words[int(id)*p.stride+header] >> 1)
	}
	return t.flush()
}

// appendBounds appends a window's bounds to n results, and returns their time.
func (a *aggregator) appendBounds(t *turn, start, end int64, n int) int64 {
	bounds := t.out.Batch.Columns[len(a.Key)+len(a.State):]
	bounds[0].Ints, bounds[1].Ints = repeat(bounds[0].Ints, start*1000, n), repeat(bounds[1].Ints, end*1000, n)
	if a.zone != nil {
		return a.zone.lastInstant(end)
	}
	return end - 1
}

// update applies rows, and emits how each changes its result.
func (a *aggregator) update(t *turn, groups []group) error {
	n := 0
	for _, g := range groups {
		n += len(g.ids)
	}
	if n == 0 {
		return nil
	}
	a.steps, a.traced, a.rows = resized(a.steps, n), a.traced[:0], a.rows[:0]
	results, err := a.trace(t, groups, a.steps)
	if err != nil {
		return err
	}
	// As in Flink, GROUP BY is silent about a result that stays the same, unless state further on could expire.
	skipSame := a.Kind == kindAggregate && !a.Window.Timed() && a.TTL == 0
	steps, upserts := a.steps, a.upserts()
	for _, g := range groups {
		for i, row := range g.rows {
			switch s := steps[i]; {
			case s.before == none && s.after == none:
			case s.before == none:
				a.change(t, g.end, row, s.after, record.Insert)
			case s.after == none:
				a.change(t, g.end, row, s.before, record.Delete)
			case skipSame && results.SameRow(int(s.before), results, int(s.after)):
			case !upserts:
				a.change(t, g.end, row, s.before, record.UpdateBefore)
				fallthrough
			default:
				a.change(t, g.end, row, s.after, record.UpdateAfter)
			}
		}
		steps = steps[len(g.rows):]
	}
	a.gatherKeys(t, a.rows)
	for i, v := range a.resultColumns(t) {
		v.Gather(results.Columns[i], a.traced)
	}
	return t.flush()
}

// change finishes a row of output, whose key and result update appends later.
func (a *aggregator) change(t *turn, end int64, row, result int32, change record.Change) {
	a.rows, a.traced = append(a.rows, row), append(a.traced, result)
	c := t.byRow(row)
	if a.Window.Kind != plan.NoWindow {
		c.rank.Minor, c.time = end, a.appendBounds(t, end-a.Window.Size, end, 1)
	}
	t.out.finish(change, c)
}

func (a *aggregator) gatherKeys(t *turn, rows []int32) {
	for i, c := range a.op.(*plan.Aggregate).Keys {
		t.out.Batch.Columns[i].Gather(t.Batch.Columns[c], rows)
	}
}

// lateness is how long a window outlives its end.
func (a *aggregator) lateness(t *turn) int64 {
	if t.Timeline.EventTime {
		return a.Lateness
	}
	return 0
}

// firingDelay is how long a window's result waits after its end.
func (a *aggregator) firingDelay(t *turn) int64 {
	if a.Final {
		return a.lateness(t)
	}
	return 0
}

// horizons returns clock.fired and clock.closed as they are under a watermark.
func (a *aggregator) horizons(t *turn, watermark int64) (fired, closed int64) {
	if watermark == record.EndOfTime {
		return watermark, watermark
	}
	back := func(d int64) int64 { return max(watermark, record.StartOfTime+d) - d }
	return max(a.clock.fired, back(a.firingDelay(t))), max(a.clock.closed, back(a.lateness(t)))
}

// moveClock notes that all that was due by two horizons has been done.
func (a *aggregator) moveClock(fired, closed int64) {
	if a.clock.fired, a.clock.closed = fired, closed; closed == record.EndOfTime {
		// Nothing is left, and a job that was drained may be given more input.
		a.clock.fired, a.clock.closed = record.StartOfTime, record.StartOfTime
	}
}

// late fails a row whose last window ends at end.
func (a *aggregator) late(t *turn, row int32, end int64) error {
	return t.fail(int(row), &lateError{t.Batch.Times[row], end, t.watermarkAt(row)})
}

type lateError struct{ time, end, watermark int64 }

func (e *lateError) Unwrap() error { return plan.ErrLate }

func (e *lateError) Error() string {
	spell := func(ms int64) []byte { return record.AppendTimestamp(nil, calendarTime(ms)*1000, ' ', 3) }
	return fmt.Sprintf("late: its time is %s, its last window ended at %s, and the watermark was %s",
		spell(e.time), spell(e.end), spell(e.watermark))
}
