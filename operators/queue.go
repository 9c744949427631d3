package operators

import "math"

// deadline is something that falls due at a time. Tie orders those of one time.
type deadline struct{ at, tie, id int64 }

func (d deadline) before(o deadline) bool { return d.at < o.at || d.at == o.at && d.tie < o.tie }

// queue is a four-way heap of deadlines.
type queue struct {
	memory *memory
	block  []uint64
	items  []deadline
}

const deadlineWords = 3

// due reports whether the earliest deadline is at or before now.
func (q *queue) due(now int64) bool { return len(q.items) > 0 && q.items[0].at <= now }

func (q *queue) push(d deadline) {
	i := len(q.items)
	if i == cap(q.items) {
		q.block = q.memory.grow(q.block, (i+1)*deadlineWords)
		q.items = reinterpret[deadline](q.block)
	}
	q.items = q.items[:i+1]
	for ; i > 0 && d.before(q.items[(i-1)/4]); i = (i - 1) / 4 {
		q.items[i] = q.items[(i-1)/4]
	}
	q.items[i] = d
}

func (q *queue) pop() deadline {
	first, n := q.items[0], len(q.items)-1
	items, moving := q.items[:n], q.items[n]
	i := 0
	for child := 1; child < n; child = 4*i + 1 {
		least := child
		for c := child + 1; c < min(child+4, n); c++ {
			if items[c].before(items[least]) {
				least = c
			}
		}
		if !items[least].before(moving) {
			break
		}
		items[i], i = items[least], least
	}
	q.items[i] = moving
	q.items = items
	return first
}

func (q *queue) discard() {
	q.memory.free(q.block)
	q.block, q.items = nil, nil
}

// bells says when the entries of a pool are to be woken. Most alarms are put off again and again, as a session's is by
// each row, so putting one off costs nothing: it rings early, and its owner sets it again.
type bells struct {
	pool *pool
	// at is the word of an entry that has the time for which it is queued. Other deadlines for it are stale.
	at int
}

// alarms wakes entries in order of time.
type alarms struct {
	queue
	bells
}

func newAlarms(p *pool, at int) alarms { return alarms{queue{memory: p.heap.memory}, bells{p, at}} }

// alarmWord keeps the order of times, and leaves 0 for an alarm that is not set.
func alarmWord(at int64) uint64 { return uint64(max(at, math.MinInt64+1)) ^ 1<<63 }

func alarmTime(word uint64) int64 { return int64(word ^ 1<<63) }

// ringsBy reports whether an entry is to be woken at the given time or before.
func (b *bells) ringsBy(id uint32, at int64) bool {
	word := b.pool.entry(id)[b.at]
	return word != 0 && word <= alarmWord(at)
}

func (b *bells) arm(id uint32, at int64) { b.pool.entry(id)[b.at] = alarmWord(at) }

// mostlyStale reports whether so many deadlines are worth a sweep.
func (b *bells) mostlyStale(deadlines int) bool { return deadlines > 2*b.pool.live+64 }

// take reports whether a time is that of an entry's current alarm, and if so unsets it.
func (b *bells) take(id uint32, at int64) bool {
	e := b.pool.entry(id)
	if valueAt(e).tag() == tagVacant || e[b.at] != alarmWord(at) {
		return false
	}
	e[b.at] = 0
	return true
}

// set makes sure that an entry is woken at the given time or before.
func (a *alarms) set(id uint32, at, tie int64) {
	if a.ringsBy(id, at) {
		return
	}
	if a.mostlyStale(len(a.items)) {
		a.sweep()
	}
	a.arm(id, at)
	a.push(deadline{at, tie, int64(id)})
}

// next returns an alarm that has rung by now, if there is one.
func (a *alarms) next(now int64) (deadline, bool) {
	for a.due(now) {
		if d := a.pop(); a.take(uint32(d.id), d.at) {
			return d, true
		}
	}
	return deadline{}, false
}

// sweep drops the stale deadlines. Of two for one entry and time, which a reused id can leave, it keeps one, and has
// it ring first.
func (a *alarms) sweep() {
	all := a.items
	a.items = a.items[:0]
	for _, d := range all {
		if a.take(uint32(d.id), d.at) {
			d.tie = math.MinInt64
			a.push(d)
		}
	}
	for _, d := range a.items {
		a.arm(uint32(d.id), d.at)
	}
}

// later is a+b for b >= 0, but never past the end of time.
func later(a, b int64) int64 { return min(a, math.MaxInt64-b) + b }

// expiry forgets the entries of a table that have not been touched for a time to live. A nil one forgets nothing.
type expiry struct {
	alarms
	table  *table
	ttl    int64
	forget func(id uint32)
}

// The two words that a time to live adds to the end of an entry.
const (
	expiryTouched = iota
	expiryAlarm
	expiryWords
)

func newExpiry(t *table, l *layout, ttl int64) *expiry {
	if l.expiry == 0 {
		return nil
	}
	return &expiry{newAlarms(&t.pool, l.expiry+expiryAlarm), t, ttl, t.delete}
}

func (x *expiry) touched(id uint32) *uint64 {
	return &x.table.entry(id)[x.at-expiryAlarm+expiryTouched]
}

func (x *expiry) touch(now int64, ids ...uint32) {
	if x == nil {
		return
	}
	for _, id := range ids {
		*x.touched(id) = alarmWord(now)
		x.set(id, later(now, x.ttl), 0)
	}
}

// watch has the next expire look at the entries from first on, as after a restore.
func (x *expiry) watch(first uint32) {
	for id := first; x != nil && id < x.table.end; id++ {
		x.table.entry(id)[x.at] = 0
		x.set(id, math.MinInt64, 0)
	}
}

// rewatch is watch for all entries, after they have been renumbered.
func (x *expiry) rewatch() {
	if x != nil {
		x.discard()
		x.watch(1)
	}
}

func (x *expiry) expire(now int64) {
	if x == nil {
		return
	}
	for d, ok := x.next(now); ok; d, ok = x.next(now) {
		id := uint32(d.id)
		switch touched := *x.touched(id); {
		case touched == 0: // stored by a job with no time to live
			x.touch(now, id)
		case later(alarmTime(touched), x.ttl) <= now:
			x.forget(id)
		default:
			x.set(id, later(alarmTime(touched), x.ttl), 0)
		}
	}
}
