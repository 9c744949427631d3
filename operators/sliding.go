package operators

import "slices"

// sliding makes the results of hopping windows from panes. Merging a window's panes anew would cost as much as putting
// each row in every window, whenever a key has about one row in a pane. So there is one window that slides: a pane is
// added to it once and taken out once, whatever the overlap.
//
// A key keeps its place among the results for as long as it stays in the window.
type sliding struct {
	*fixed
	calls *hostCalls
	// window is the sum of the panes in taken, which are by start. Order lists its entries.
	window *table
	taken  *shelf
	order  []ordinal
	part   Part
}

func newSliding(f *fixed) *sliding {
	return &sliding{fixed: f, calls: f.accumulator.(*hostCalls), window: newTable(f.layout.shape, f.heap), taken: newShelf(f.tables)}
}

func (s *sliding) advance(t *turn, fired, closed int64) error {
	for end := s.endAfter(later(s.clock.fired, 1)); ; end += s.slide {
		if len(s.taken.items) == 0 {
			if len(s.open.items) == 0 {
				return nil
			}
			end = s.endAfter(s.open.items[0].at)
		}
		if end-1 > fired {
			return nil
		}
		for s.open.due(end - 1) {
			start, p := s.open.take()
			s.taken.put(start, p)
			s.merge(p, 1)
		}
		sortOrdinals(s.order)
		for ids := range runsOf(s.order) {
			if err := s.fire(t, &s.window.pool, ids, end, s.firing(t, end)); err != nil {
				return err
			}
		}
		if end-1 > closed {
			s.keep(end)
		}
		for s.taken.due(end - s.length + s.slide - 1) {
			_, p := s.taken.take()
			s.merge(p, -1)
			s.tables.recycle(p)
		}
		s.sweep()
	}
}

// enter gives a new entry of the window its place among the results.
func (s *sliding) enter(id uint32, position int64) {
	s.window.entry(id)[header], s.order = headerAt(position), append(s.order, ordinal{position, id})
	s.tables.entries++
}

// merge adds a pane to the window, or takes it out if sign is -1. Its keys are looked up as a batch's are.
func (s *sliding) merge(p *window, sign int64) {
	part := &s.part
	for from := uint32(1); from < p.end; from += passSize {
		part.keys.reset()
		part.Rows, part.hashes = part.Rows[:0], part.hashes[:0]
		for id := from; id < min(from+passSize, p.end); id++ {
			if started(p.entry(id)) {
				key := p.key(id)
				part.Rows, part.hashes = append(part.Rows, int32(id)), append(part.hashes, key.hash())
				part.keys.values = append(part.keys.values, part.keys.lend(key))
			}
		}
		var found [passSize]uint32
		ids := found[:len(part.Rows)]
		s.added = s.window.obtainAll(part, s.sequence(len(ids)), ids, s.added[:0])
		for _, i := range s.added {
			s.enter(ids[i], firstPosition(p.entry(uint32(part.Rows[i]))))
		}
		for i, id := range ids {
			s.calls.merge(s.heap, s.window.entry(id), p.entry(uint32(part.Rows[i])), sign)
		}
	}
}

// sweep deletes the keys that have left the window.
func (s *sliding) sweep() {
	s.order = slices.DeleteFunc(s.order, func(o ordinal) bool {
		if started(s.window.entry(o.id)) {
			return false
		}
		s.window.delete(o.id)
		s.tables.entries--
		return true
	})
	if s.window.sparse() {
		s.window.compact()
		s.window.reindex(s.window.live)
		s.order = nil
		s.list(1)
	}
}

// keep copies the window as it has just fired, for the rows that may still come.
func (s *sliding) keep(end int64) {
	w := s.kept.obtain(end)
	for id, e := range s.window.all() {
		if key := s.window.key(id); started(e) {
			to, _ := w.obtain(key, key.hash())
			s.calls.merge(s.heap, w.entry(to), e, 1)
			s.tables.entries++
		}
	}
}

// addBehind takes a row whose pane is in the window already.
func (s *sliding) addBehind(t *turn, p pane, k int) error {
	row, w := t.Part.Rows[k], s.taken.obtain(p.start)
	inPane := w.entry(s.obtainOne(t, w.table, k))
	id, added := s.window.obtain(t.Part.keys.item(k), t.Part.hashes[k])
	if added {
		s.enter(id, t.Position+int64(row))
	}
	return s.calls.addToBoth(t, inPane, s.window.entry(id), row)
}

func (s *sliding) adopt(entries []uint64) { s.list(s.window.adopt(entries)) }

// list adds the entries from first on to order.
func (s *sliding) list(first uint32) {
	for id := first; id < s.window.end; id++ {
		s.order = append(s.order, ordinal{firstPosition(s.window.entry(id)), id})
	}
}
