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
			s.addPane(p)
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
			s.removePane(p)
		}
		s.sweep()
	}
}

// entryFor returns the window's entry for a key. A new one gets the given place.
func (s *sliding) entryFor(key item, position int64) []uint64 {
	id, added := s.window.obtain(key, key.hash())
	e := s.window.entry(id)
	if added {
		e[header], s.order = headerAt(position), append(s.order, ordinal{position, id})
		s.tables.entries++
	}
	return e
}

func (s *sliding) addPane(p *window) {
	for id, e := range p.all() {
		if started(e) {
			s.calls.merge(s.heap, s.entryFor(p.key(id), firstPosition(e)), e, 1)
		}
	}
}

func (s *sliding) removePane(p *window) {
	for id, e := range p.all() {
		if in := s.window.find(p.key(id)); in != 0 && started(e) {
			s.calls.merge(s.heap, s.window.entry(in), e, -1)
		}
	}
	s.tables.recycle(p)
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
	return s.calls.addToBoth(t, inPane, s.entryFor(t.Part.keys.item(k), t.Position+int64(row)), row)
}

func (s *sliding) adopt(entries []uint64) { s.list(s.window.adopt(entries)) }

// list adds the entries from first on to order.
func (s *sliding) list(first uint32) {
	for id := first; id < s.window.end; id++ {
		s.order = append(s.order, ordinal{firstPosition(s.window.entry(id)), id})
	}
}
