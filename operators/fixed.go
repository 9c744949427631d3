package operators

import (
	"iter"
	"math"
	"slices"

	"github.com/weirstream/weir/plan"
)

// grid is where tumbling and hopping windows lie.
type grid struct{ length, slide, offset int64 }

func gridOf(w plan.Window) grid {
	if w.Kind == plan.Tumble {
		return grid{w.Size, w.Size, w.Offset}
	}
	return grid{w.Size, w.Slide, w.Offset}
}

// farthest is beyond any window, and far enough from the ends of time that nothing overflows.
const farthest = 1 << 60

func floorMod(n, by int64) int64 {
	rest := n % by
	return rest + by&(rest>>63)
}

// endAfter returns the least end of a window that is above a time.
func (g grid) endAfter(at int64) int64 {
	at = min(max(at, -farthest), farthest)
	return at - floorMod(at-g.offset-g.length, g.slide) + g.slide
}

// pane is a stretch of time that no window starts or ends within, and the ends of its first and last windows.
type pane struct{ start, end, first, last int64 }

func (g grid) paneAt(at int64) pane {
	opened := at - floorMod(at-g.offset, g.slide)
	if g.length == g.slide {
		return pane{opened, opened + g.length, opened + g.length, opened + g.length}
	}
	first := g.endAfter(at)
	return pane{max(opened, first-g.slide), min(opened+g.slide, first), first, opened + g.length}
}

// fixed aggregates in tumbling and hopping windows. Each window, or each pane, is a table of its own.
//
// Rows are only queued for their tables, and a batch's windows fire after all of its rows: a row that comes after its
// window's time has no part in that result anyway. Only a row for a window that has fired makes time move mid-batch.
type fixed struct {
	*aggregator
	grid
	tables *tables
	// open has the windows that have not fired, by end, or the panes that no window has taken yet, by start.
	// kept has the windows that have fired and still take rows.
	open, kept *shelf
	// sliding is nil unless there are panes.
	sliding *sliding

	// stretches has the queued rows, queued counts them once for each table, and updates has the rows for kept windows.
	stretches []stretch
	queued    int
	// waiting has the tables that the queued rows go to, while they are applied.
	waiting []waiting
	shared  []int32
	groups  []group
	updates []refiring
}

// stretch is a run of the part, and the times of the first and last tables that it goes to.
type stretch struct {
	from, to    int
	first, last int64
}

type waiting struct {
	*window
	// picked are indexes into the part.
	picked, rows []int32
	ids          []uint32
}

type refiring struct {
	end    int64
	picked int32
}

const (
	// queueLimit bounds the memory for queued rows, however many windows a row is in.
	queueLimit = 1 << 18
	// applyRun is how many rows are enough to apply together. Their entries then stay in the cache from pass to pass.
	applyRun = 1024
	// More tables than this, taken in turn, push each other out of the cache.
	cachedTables = 4
)

func newFixed(a *aggregator) *fixed {
	all := &tables{shape: a.layout.shape, heap: a.heap}
	f := &fixed{aggregator: a, grid: gridOf(a.Window), tables: all, open: newShelf(all), kept: newShelf(all)}
	if a.paned() {
		f.sliding = newSliding(f)
	}
	return f
}

func (f *fixed) process(t *turn) error {
	rows, times := t.Part.Rows, t.Batch.Times
	longest := queueLimit
	if f.sliding == nil {
		longest = int(max(queueLimit/(f.length/f.slide), 1))
	}
	var p pane
	for from := 0; from < len(rows); {
		if at := times[rows[from]]; at < p.start || at >= p.end {
			p = f.paneAt(at)
		}
		// The rows of a run are in one pane, and come before its first window fires.
		to, limit := from+1, min(len(rows), from+longest)
		for start, length := p.start, uint64(p.end-p.start); to < limit && uint64(times[rows[to]]-start) < length; {
			to++
		}
		if f.hasFired(t, p.first, rows[to-1]) {
			onTime, _ := slices.BinarySearchFunc(rows[from:to], p.first, func(row int32, end int64) int {
				if f.hasFired(t, end, row) {
					return 1
				}
				return -1
			})
			f.enqueue(p, p.first, from, from+onTime)
			for k := from + onTime; k < to; k++ {
				if err := f.straggler(t, p, k); err != nil {
					return err
				}
			}
		} else {
			f.enqueue(p, p.first, from, to)
		}
		if from = to; f.queued >= queueLimit || len(f.updates) >= updateRun {
			if err := f.apply(t); err != nil {
				return err
			}
		}
	}
	return f.advance(t, t.watermark)
}

func (f *fixed) hasFired(t *turn, end int64, row int32) bool {
	fired, _ := f.horizons(t, t.watermarkAt(row))
	return end-1 <= fired
}

// enqueue queues a run of the part for its pane, or for its windows from the one that ends at first.
func (f *fixed) enqueue(p pane, first int64, from, to int) {
	last := p.last
	if f.sliding != nil {
		first, last = p.start, p.start
	}
	if from < to && first <= last {
		f.stretches = append(f.stretches, stretch{from, to, first, last})
		if f.queued += to - from; first < last {
			f.queued += (to - from) * int((last-first)/f.slide)
		}
	}
}

// deal gives the queued rows to their tables. Rows out of order make many short stretches, but these have most of their
// hopping windows in common, and those take all rows at once.
func (f *fixed) deal(t *turn) {
	first, last := int64(math.MinInt64), int64(math.MaxInt64)
	for _, s := range f.stretches {
		first, last = max(first, s.first), min(last, s.last)
	}
	all := f.sequence(len(t.Part.Rows))
	f.shared = f.shared[:0]
	for _, s := range f.stretches {
		picked := all[s.from:s.to]
		if first > last {
			f.give(picked, s.first, s.last)
			continue
		}
		f.give(picked, s.first, first-f.slide)
		f.give(picked, last+f.slide, s.last)
		f.shared = append(f.shared, picked...)
	}
	if len(f.shared) > 0 {
		f.give(f.shared, first, last)
	}
	f.stretches, f.queued = f.stretches[:0], 0
}

func (f *fixed) give(picked []int32, first, last int64) {
	for at := first; at <= last; at += f.slide {
		w := f.open.obtain(at)
		if w.place == 0 {
			f.waiting = extended(f.waiting, 1)
			w.place = len(f.waiting)
			q := &f.waiting[w.place-1]
			q.window, q.picked = w, q.picked[:0]
		}
		q := &f.waiting[w.place-1]
		q.picked = append(q.picked, picked...)
	}
}

// straggler takes a row that comes after its first window has fired.
func (f *fixed) straggler(t *turn, p pane, k int) error {
	row := t.Part.Rows[k]
	fired, closed := f.horizons(t, t.watermarkAt(row))
	if p.last-1 <= closed {
		return f.late(t, row, p.last)
	}
	unfired := f.endAfter(later(fired, 1))
	if (f.sliding != nil || closed < fired) && unfired != f.endAfter(f.clock.fired+1) {
		if err := f.advance(t, t.watermarkAt(row)); err != nil {
			return err
		}
	}
	for end := max(p.first, f.endAfter(closed+1)); end <= p.last && end < unfired; end += f.slide {
		f.updates = append(f.updates, refiring{end, int32(k)})
	}
	switch {
	case unfired > p.last:
	case f.sliding != nil:
		return f.sliding.addBehind(t, p, k)
	default:
		f.enqueue(p, unfired, k, k+1)
	}
	return nil
}

// apply works off the queued rows.
func (f *fixed) apply(t *turn) error {
	f.deal(t)
	for next := 0; next < len(f.waiting); {
		f.groups = f.groups[:0]
		for rows := 0; rows < applyRun && next < len(f.waiting); next++ {
			rows += len(f.waiting[next].picked)
			f.groups = append(f.groups, f.findEntries(t, &f.waiting[next]))
		}
		if _, err := f.add(t, f.groups, false); err != nil {
			return err
		}
	}
	if f.waiting = f.waiting[:0]; len(f.updates) == 0 {
		return nil
	}
	f.groups, f.ids = f.groups[:0], resized(f.ids, len(f.updates))
	for i, u := range f.updates {
		if rows := t.Part.Rows[u.picked:][:1]; !t.hasFailed(rows[0]) {
			w := f.kept.obtain(u.end)
			f.ids[i] = f.obtainOne(t, w.table, int(u.picked))
			f.groups = append(f.groups, group{&w.pool, f.ids[i : i+1], rows, u.end})
		}
	}
	f.updates = f.updates[:0]
	return f.update(t, f.groups)
}

// findEntries ends a table's wait, and returns its rows with their entries.
func (f *fixed) findEntries(t *turn, q *waiting) group {
	w, before := q.window, q.live
	if len(f.waiting) > cachedTables {
		w.warm(len(q.picked))
	}
	q.ids = resized(q.ids, len(q.picked))
	f.obtainPicked(t, w.table, q.picked, q.ids)
	f.tables.entries += w.live - before
	rows := t.Part.Rows[q.picked[0] : q.picked[len(q.picked)-1]+1]
	if len(rows) != len(q.picked) {
		q.rows = resized(q.rows, len(q.picked))
		for j, k := range q.picked {
			q.rows[j] = t.Part.Rows[k]
		}
		rows = q.rows
	}
	w.place, q.window = 0, nil
	return group{pool: &w.pool, ids: q.ids, rows: rows}
}

func (f *fixed) obtainOne(t *turn, in *table, k int) uint32 {
	id, added := in.obtain(t.Part.keys.item(k), t.Part.hashes[k])
	if added {
		in.entry(id)[header] = headerAt(t.Position + int64(t.Part.Rows[k]))
		f.tables.entries++
	}
	return id
}

// advance applies the queued rows, and then fires and closes all that is due under a watermark.
func (f *fixed) advance(t *turn, watermark int64) error {
	if err := f.apply(t); err != nil {
		return err
	}
	fired, closed := f.horizons(t, watermark)
	if f.sliding != nil {
		if err := f.sliding.advance(t, fired, closed); err != nil {
			return err
		}
	}
	for f.sliding == nil && f.open.due(later(fired, 1)) {
		end, w := f.open.take()
		for ids := range w.inOrder() {
			if err := f.fire(t, &w.pool, ids, end, f.firing(t, end)); err != nil {
				return err
			}
		}
		if end-1 > closed {
			f.kept.put(end, w)
		} else {
			f.tables.recycle(w)
		}
	}
	for f.kept.due(later(closed, 1)) {
		_, w := f.kept.take()
		f.tables.recycle(w)
	}
	f.tables.trim()
	f.moveClock(fired, closed)
	return nil
}

func (f *fixed) firing(t *turn, end int64) cause { return t.byTime(end - 1 + f.firingDelay(t)) }

func (f *fixed) size() Stats {
	size := Stats{Entries: int64(f.tables.entries)}
	if f.sliding != nil {
		size.Bytes = int64(cap(f.sliding.order)) * 2 * wordSize
	}
	return size
}

func (f *fixed) shelves() []*shelf {
	if f.sliding == nil {
		return []*shelf{sectionOpen: f.open, sectionKept: f.kept}
	}
	return []*shelf{sectionOpen: f.open, sectionKept: f.kept, sectionTaken: f.sliding.taken}
}

func (f *fixed) pools() iter.Seq2[section, *pool] {
	return func(yield func(section, *pool) bool) {
		for kind, s := range f.shelves() {
			for _, d := range s.items {
				if !yield(section{uint64(kind), d.at}, &s.windows[d.at].pool) {
					return
				}
			}
		}
		if f.sliding != nil {
			yield(section{kind: sectionSliding}, &f.sliding.window.pool)
		}
	}
}

func (f *fixed) adopt(s section, entries []uint64) error {
	shelves := f.shelves()
	f.tables.entries += len(entries) / f.layout.stride
	switch {
	case s.kind == sectionSliding && f.sliding != nil:
		f.sliding.adopt(entries)
	case s.kind >= uint64(len(shelves)) || s.at <= -farthest/2 || s.at >= farthest/2:
		return damaged("a window is out of range")
	case s.kind != sectionOpen && s.at-1 > f.clock.fired:
		return damaged("a window has fired before its time")
	default:
		shelves[s.kind].obtain(s.at).adopt(entries)
	}
	return nil
}
