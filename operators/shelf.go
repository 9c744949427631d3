package operators

// window is the table of one window or pane.
type window struct {
	*table
	// place is 1 more than the window's index in fixed.waiting, or 0.
	place int
}

// windowOverhead is about the bytes that a window takes besides its entries and index.
const windowOverhead = 200

// tables makes a step's windows. It keeps a few that have closed, which spares their successors growing from nothing.
type tables struct {
	shape *shape
	heap  *heap
	// entries and inUse count the entries and the windows that are not spare.
	entries, inUse int
	spare          []*window
	spareBytes     int
}

func (t *tables) make() *window {
	t.inUse++
	if n := len(t.spare); n > 0 {
		w := t.spare[n-1]
		t.spare, t.spareBytes = t.spare[:n-1], t.spareBytes-w.size()-windowOverhead
		return w
	}
	t.heap.memory.bytes += windowOverhead
	return &window{table: newTable(t.shape, t.heap)}
}

func (t *tables) recycle(w *window) {
	t.entries, t.inUse = t.entries-w.live, t.inUse-1
	if w.releaseAll(); len(t.spare) > 0 && t.spareBytes+w.size() > 1<<20 {
		t.destroy(w)
		return
	}
	w.reset()
	t.spare, t.spareBytes = append(t.spare, w), t.spareBytes+w.size()+windowOverhead
}

func (t *tables) destroy(w *window) {
	w.close()
	t.heap.memory.bytes -= windowOverhead
}

// trim gives back the spare windows of a step that has fallen idle.
func (t *tables) trim() {
	if t.inUse > 0 {
		return
	}
	for _, w := range t.spare {
		t.destroy(w)
	}
	t.spare, t.spareBytes = nil, 0
}

// shelf holds windows by a time, and gives up the earliest first.
type shelf struct {
	queue
	tables  *tables
	windows map[int64]*window
}

func newShelf(t *tables) *shelf { return &shelf{queue{memory: t.heap.memory}, t, map[int64]*window{}} }

func (s *shelf) obtain(at int64) *window {
	w := s.windows[at]
	if w == nil {
		w = s.tables.make()
		s.put(at, w)
	}
	return w
}

func (s *shelf) put(at int64, w *window) {
	if old := s.windows[at]; old != nil { // only after a snapshot that contradicts itself
		s.tables.recycle(old)
	} else {
		s.push(deadline{at: at})
	}
	s.windows[at] = w
}

func (s *shelf) take() (int64, *window) {
	at := s.pop().at
	w := s.windows[at]
	if delete(s.windows, at); len(s.items) == 0 && cap(s.items) > 1024 {
		s.discard()
		s.windows = map[int64]*window{}
	}
	return at, w
}
