package operators

import (
	"errors"
	"iter"
	"slices"

	"github.com/weirstream/weir/record"
)

// The words of a session's entry.
const (
	sessionStart = own + iota
	sessionEnd
	// sessionOwner is twice the key's entry in sessions.keys, and one more if the session has fired.
	sessionOwner
	sessionChildren
	sessionAlarm
	sessionWords = iota
)

const sessionFired = 1

// sessions aggregates in session windows.
//
// As with fixed windows, rows are queued and sessions fire after the batch. Until then a session that has closed stays
// in its tree, where it is passed over: it ends before any that is open.
type sessions struct {
	*aggregator
	// keys has the root of each key's tree in place of a header.
	keys   *table
	all    forest
	alarms alarms

	queued group
	// undo has the bounds that each queued row found, in case one fails.
	undo []bounds
	// emptied has the keys that may have no session left.
	emptied    []uint32
	due, roots []uint32
}

type bounds struct {
	start, end int64
	isNew      bool
}

func newSessions(a *aggregator) *sessions {
	key := &shape{}
	key.addValue(a.Key)
	key.addWords(1)
	s := &sessions{aggregator: a, keys: newTable(key, a.heap), all: forest{newPool(a.layout.shape, a.heap)}}
	s.alarms, s.queued.pool = newAlarms(&s.all.pool, sessionAlarm), &s.all.pool
	return s
}

func (s *sessions) root(key uint32) *uint32 {
	return &reinterpret[uint32](s.keys.entry(key)[header:])[0]
}
func (s *sessions) owner(id uint32) uint32  { return uint32(s.all.entry(id)[sessionOwner] >> 1) }
func (s *sessions) hasFired(id uint32) bool { return s.all.entry(id)[sessionOwner]&sessionFired != 0 }

func (s *sessions) process(t *turn) error {
	keys := s.obtain(t, s.keys)
	for _, i := range s.added {
		s.keys.entry(keys[i])[header], s.emptied = 0, append(s.emptied, keys[i])
	}
	s.roots = resized(s.roots, len(keys))
	for i, key := range keys {
		s.roots[i] = *s.root(key)
	}
	s.all.prefetch(s.roots)
	for from := 0; from < len(keys); {
		to, err := s.enqueue(t, keys, from)
		if err != nil {
			return err
		}
		// A row that fails has shaped the sessions of the rows after it, so then each of them is taken alone.
		t.trial = true
		_, err = s.add(t, []group{s.queued}, true)
		if t.trial = false; err == nil {
			from = to
		} else if errors.Is(err, errTrial) {
			s.rollBack()
		} else {
			return err
		}
		for ; from <= min(to, len(keys)-1); from++ {
			if row := t.Part.Rows[from]; !t.hasFailed(row) {
				if err := s.takeAlone(t, keys[from], row); err != nil {
					return err
				}
			}
		}
	}
	if err := s.advance(t, t.watermark); err != nil {
		return err
	}
	for _, key := range s.emptied {
		if s.keys.inUse(key) && *s.root(key) == 0 {
			s.keys.delete(key)
		}
	}
	if s.emptied = s.emptied[:0]; s.all.sparse() {
		return s.shrink()
	}
	return nil
}

// touching returns the open sessions that a row touches: none, a, or a and then b.
func (s *sessions) touching(key uint32, at, closed int64) (a, b uint32) {
	root, from, to := s.root(key), max(at, later(closed, 2)), at+s.Window.Size
	if *root != 0 {
		if e := s.all.entry(*root); int64(e[sessionStart]) <= at && int64(e[sessionEnd]) >= from && *s.all.child(*root, 1) == 0 {
			return *root, 0
		}
	}
	if a = s.all.ceiling(root, from); a == 0 || s.all.startOf(a) > to {
		return 0, 0
	}
	if s.all.endOf(a) < to {
		if b = s.all.ceiling(root, s.all.endOf(a)+1); b != 0 && s.all.startOf(b) <= to {
			return a, b
		}
	}
	return a, 0
}

// enqueue queues rows of the part up to one that must be taken alone, and returns its index.
func (s *sessions) enqueue(t *turn, keys []uint32, from int) (int, error) {
	s.queued.ids, s.queued.rows, s.undo = s.queued.ids[:0], s.queued.rows[:0], s.undo[:0]
	for k := from; k < len(keys); k++ {
		row := t.Part.Rows[k]
		if t.hasFailed(row) {
			continue
		}
		at := t.Batch.Times[row]
		fired, closed := s.horizons(t, t.watermarkAt(row))
		a, b := s.touching(keys[k], at, closed)
		end := at + s.Window.Size
		switch {
		case a == 0 && end-1 <= closed:
			// Should a queued row fail, sessions only get smaller, and this one is still late.
			if err := s.late(t, row, end); err != nil {
				return 0, err
			}
			continue
		case b != 0, s.Retractions && t.Batch.Change(int(row)).Retracts(), a == 0 && end-1 <= fired, a != 0 && s.all.endOf(a)-1 <= fired:
			return k, nil
		case a == 0:
			a, s.undo = s.open(t, keys[k], row), append(s.undo, bounds{isNew: true})
		default:
			s.undo = append(s.undo, bounds{start: s.all.startOf(a), end: s.all.endOf(a)})
			s.widen(a, at, end)
		}
		s.queued.ids, s.queued.rows = append(s.queued.ids, a), append(s.queued.rows, row)
	}
	return len(keys), nil
}

func (s *sessions) rollBack() {
	for i, was := range slices.Backward(s.undo) {
		if id := s.queued.ids[i]; was.isNew {
			s.delete(id)
		} else {
			e := s.all.entry(id)
			e[sessionStart], e[sessionEnd] = uint64(was.start), uint64(was.end)
		}
	}
}

func (s *sessions) open(t *turn, key uint32, row int32) uint32 {
	id, e := s.all.add(s.heap.keep(s.keys.key(key)))
	at := t.Batch.Times[row]
	e[header], e[sessionStart], e[sessionEnd] = headerAt(t.Position+int64(row)), uint64(at), uint64(at+s.Window.Size)
	e[sessionOwner] = uint64(key) << 1
	s.all.link(s.root(key), id)
	s.arm(id)
	return id
}

// arm makes sure that a session is woken when the firing horizon reaches its end.
func (s *sessions) arm(id uint32) {
	s.alarms.set(id, s.all.endOf(id)-1, firstPosition(s.all.entry(id)))
}

func (s *sessions) widen(id uint32, start, end int64) {
	e := s.all.entry(id)
	e[sessionStart], e[sessionEnd] = uint64(min(int64(e[sessionStart]), start)), uint64(max(int64(e[sessionEnd]), end))
}

func (s *sessions) delete(id uint32) {
	key := s.owner(id)
	if s.all.unlink(s.root(key), id); *s.root(key) == 0 {
		s.emptied = append(s.emptied, key)
	}
	s.all.remove(id)
}

// takeAlone takes a row that is late, is a retraction, bridges two sessions, or meets one whose time has come.
func (s *sessions) takeAlone(t *turn, key uint32, row int32) error {
	start, watermark := t.Batch.Times[row], t.watermarkAt(row)
	end := start + s.Window.Size
	fired, closed := s.horizons(t, watermark)
	if closed < fired {
		if err := s.advance(t, watermark); err != nil {
			return err
		}
	}
	a, b := s.touching(key, start, closed)
	covered := a != 0 && s.all.startOf(a) <= start && end <= s.all.endOf(a)
	switch retracts := s.Retractions && t.Batch.Change(int(row)).Retracts(); {
	case end-1 <= closed && (a == 0 || retracts && !covered):
		return s.late(t, row, end)
	case retracts && !covered:
		return t.fail(int(row), errUnmatched)
	case a == 0:
		a = s.open(t, key, row)
	}
	// The results that the row replaces are gone once it has been added, so they are emitted in advance.
	before := t.out.Batch.Len
	for _, id := range []uint32{a, b} {
		if id != 0 && s.hasFired(id) {
			if err := s.emitByRow(t, id, row, record.Delete); err != nil {
				return err
			}
		}
	}
	done, err := s.absorb(t, a, b, row)
	if !done {
		t.out.truncate(before)
	}
	switch e := s.all.entry(a); {
	case err != nil:
		return err
	case !started(e):
		s.delete(a)
	case !done:
	case s.all.endOf(a)-1 > fired:
		e[sessionOwner] &^= sessionFired
		s.arm(a)
	default:
		e[sessionOwner] |= sessionFired
		change := record.Insert
		if covered && t.out.Batch.Len > before {
			if change, t.out.Batch.Changes[before] = record.UpdateAfter, record.UpdateBefore; s.upserts() {
				t.out.truncate(before)
			}
		}
		if err := s.emitByRow(t, a, row, change); err != nil {
			return err
		}
	}
	return t.flush()
}

// absorb adds a row to session a, along with session b if there is one. It reports whether the row was taken.
func (s *sessions) absorb(t *turn, a, b uint32, row int32) (done bool, err error) {
	start := t.Batch.Times[row]
	end := start + s.Window.Size
	if b == 0 {
		done, err = s.add(t, []group{{pool: &s.all.pool, ids: []uint32{a}, rows: []int32{row}}}, true)
	} else if done, err = s.join(t, &s.all.pool, a, b, row); done {
		e := s.all.entry(a)
		e[header], end = min(e[header], s.all.entry(b)[header]), s.all.endOf(b)
		s.delete(b)
	}
	if done {
		s.widen(a, start, end)
	}
	return done, err
}

func (s *sessions) emitByRow(t *turn, id uint32, row int32, change record.Change) error {
	ids, err := s.appendResults(t, &s.all.pool, []uint32{id}, change != record.Delete)
	if len(ids) > 0 {
		c := t.byRow(row)
		c.time = s.appendBounds(t, s.all.startOf(id), s.all.endOf(id), 1)
		t.out.finish(change, c)
	}
	return err
}

// advance fires and closes the sessions that are due under a watermark.
func (s *sessions) advance(t *turn, watermark int64) error {
	fired, closed := s.horizons(t, watermark)
	for {
		d, rang := s.alarms.next(fired)
		if id := uint32(d.id); rang {
			switch e := s.all.entry(id); {
			case s.hasFired(id):
				s.retire(t, id, fired, closed)
			case d.at != s.all.endOf(id)-1 || d.tie != firstPosition(e):
				s.arm(id)
			default:
				// No alarm is set until the result is out, so this one cannot ring twice.
				s.due = append(s.due, id)
			}
		}
		if !rang || len(s.due) == resultRun {
			if err := s.fireDue(t, fired, closed); err != nil {
				return err
			}
		}
		if !rang {
			s.moveClock(fired, closed)
			return nil
		}
	}
}

func (s *sessions) fireDue(t *turn, fired, closed int64) error {
	ids, err := s.appendResults(t, &s.all.pool, s.due, true)
	if err != nil {
		return err
	}
	for _, id := range ids {
		end := s.all.endOf(id)
		c := t.byTime(end - 1 + s.firingDelay(t))
		c.rank.Minor, c.time = firstPosition(s.all.entry(id)), s.appendBounds(t, s.all.startOf(id), end, 1)
		t.out.finish(record.Insert, c)
	}
	for _, id := range s.due {
		s.retire(t, id, fired, closed)
	}
	s.due = s.due[:0]
	return t.flush()
}

// retire deletes a session that has fired, or keeps it for as long as it takes rows.
func (s *sessions) retire(t *turn, id uint32, fired, closed int64) {
	last := s.all.endOf(id) - 1
	if last <= closed {
		s.delete(id)
		return
	}
	s.all.entry(id)[sessionOwner] |= sessionFired
	s.alarms.set(id, max(last+s.lateness(t), later(fired, 1)), 0)
}

func (s *sessions) size() Stats { return Stats{Entries: int64(s.all.live)} }

func (s *sessions) pools() iter.Seq2[section, *pool] {
	return func(yield func(section, *pool) bool) { yield(section{}, &s.all.pool) }
}

func (s *sessions) adopt(_ section, entries []uint64) error {
	for stored := range eachEntry(entries, s.all.stride) {
		id, e := s.all.add(value{})
		copy(e, stored)
		if err := s.enlist(id); err != nil {
			return err
		}
	}
	return nil
}

// enlist gives a session its place in its key's tree, and its alarm.
func (s *sessions) enlist(id uint32) error {
	name, start, end := s.all.key(id), s.all.startOf(id), s.all.endOf(id)
	key, _ := s.keys.obtain(name, name.hash())
	next := s.all.ceiling(s.root(key), start)
	if start <= -farthest || end >= farthest || start >= end || end-start < s.Window.Size || next != 0 && s.all.startOf(next) <= end {
		return damaged("a session is out of range, or overlaps another")
	}
	e := s.all.entry(id)
	e[sessionOwner], e[sessionAlarm] = uint64(key)<<1|e[sessionOwner]&sessionFired, 0
	s.all.link(s.root(key), id)
	s.arm(id)
	return nil
}

// shrink gives memory back when few sessions are left.
func (s *sessions) shrink() error {
	s.keys.releaseAll()
	s.keys.discard()
	s.alarms.discard()
	s.all.compact()
	s.emptied = nil
	for id := range s.all.all() {
		if err := s.enlist(id); err != nil {
			return err
		}
	}
	return nil
}
