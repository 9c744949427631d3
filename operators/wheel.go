package operators

import (
	"math/bits"
	"slices"
)

// wheel wakes entries as alarms does, but in no order, and so with no heap: one of a million keys misses the cache at
// each level of each pop.
//
// An alarm lies in the bucket of the highest bit in which its time differs from now, or in bucket 0 if it is due. When
// time moves on, only the buckets up to the highest bit that changed are dealt out again, each into lower ones.
type wheel struct {
	bells
	now     int64
	buckets [65]bucket
	size    int
	// spare has empty blocks. Dealing a bucket out empties about as many as it fills.
	spare [][]alarm
}

// bucket is a stack of alarms in blocks of one size, so that it grows with no copy.
type bucket struct {
	full [][]alarm
	top  []alarm
}

func (b *bucket) len() int { return len(b.full)*blockAlarms + len(b.top) }

type alarm struct {
	at int64
	id uint32
}

const (
	alarmWords  = 2
	blockAlarms = 128
	spareBlocks = 32
)

// set makes sure that an entry is woken at the given time or before.
func (w *wheel) set(id uint32, at int64) {
	if w.ringsBy(id, at) {
		return
	}
	if w.mostlyStale(w.size) {
		w.sweep()
	}
	w.arm(id, at)
	w.put(alarm{at, id})
	w.size++
}

func (w *wheel) put(a alarm) {
	b := &w.buckets[0]
	if a.at > w.now {
		b = &w.buckets[bits.Len64(uint64(a.at^w.now))]
	}
	if len(b.top) == cap(b.top) {
		w.addBlock(b)
	}
	b.top = append(b.top, a)
}

func (w *wheel) addBlock(b *bucket) {
	if b.top != nil {
		b.full = append(b.full, b.top)
	}
	if n := len(w.spare) - 1; n >= 0 {
		b.top, w.spare = w.spare[n], w.spare[:n]
	} else {
		b.top = reinterpret[alarm](w.pool.heap.allocate(blockAlarms * alarmWords))[:0]
	}
}

// dropBlock takes the top block off a bucket.
func (w *wheel) dropBlock(b *bucket) {
	if len(w.spare) < spareBlocks {
		w.spare = append(w.spare, b.top[:0])
	} else {
		w.free(b.top)
	}
	if b.top = nil; len(b.full) > 0 {
		last := &b.full[len(b.full)-1]
		b.top, *last, b.full = *last, nil, b.full[:len(b.full)-1]
	}
}

func (w *wheel) free(block []alarm) { w.pool.heap.free(reinterpret[uint64](block[:blockAlarms])) }

// drain empties a bucket, and gives each of its blocks to use, which may fill the bucket again.
func (w *wheel) drain(b *bucket, use func([]alarm)) {
	old := *b
	for *b = (bucket{}); old.top != nil; w.dropBlock(&old) {
		use(old.top)
	}
}

// due moves the time, and reports whether any alarm has rung by then.
func (w *wheel) due(now int64) bool {
	changed := w.buckets[1 : 1+bits.Len64(uint64(now^w.now))]
	if now < w.now {
		changed = w.buckets[:]
	}
	w.now = now
	for i := range changed {
		w.drain(&changed[i], func(alarms []alarm) {
			for _, a := range alarms {
				w.put(a)
			}
		})
	}
	return w.buckets[0].top != nil
}

// advance moves the time towards limit until about so many alarms have rung, and returns how far it got.
func (w *wheel) advance(limit int64, enough int) int64 {
	for w.now < limit && w.buckets[0].len() < enough {
		to := limit
		if i := slices.IndexFunc(w.buckets[1:], func(b bucket) bool { return b.top != nil }); i >= 0 {
			// This is the end of the first bucket's span, or the start if that holds too many.
			word := alarmWord(w.now) | (2<<i - 1)
			if w.buckets[1+i].len() > enough {
				word &^= 1<<i - 1
			}
			to = min(limit, alarmTime(word))
		}
		w.due(to)
	}
	return min(w.now, limit)
}

// ring takes some alarms that are due, as many as fit in ids at most, and returns the entries that they wake.
func (w *wheel) ring(ids []uint32) []uint32 {
	b := &w.buckets[0]
	rest := max(len(b.top)-len(ids), 0)
	rung := b.top[rest:]
	for i, a := range rung {
		ids[i] = a.id
	}
	w.pool.prefetch(ids[:len(rung)])
	ids = ids[:0]
	for _, a := range rung {
		if w.take(a.id, a.at) {
			ids = append(ids, a.id)
		}
	}
	if b.top, w.size = b.top[:rest], w.size-len(rung); rest == 0 {
		w.dropBlock(b)
	}
	return ids
}

// sweep drops the stale alarms. Of two for one entry and time, which a reused id can leave, it keeps one.
func (w *wheel) sweep() {
	w.size = 0
	for i := range w.buckets {
		b := &w.buckets[i]
		w.drain(b, func(alarms []alarm) {
			for _, a := range alarms {
				if w.take(a.id, a.at) {
					w.put(a)
				}
			}
		})
		for _, block := range append(b.full, b.top) {
			for _, a := range block {
				w.arm(a.id, a.at)
			}
		}
		w.size += b.len()
	}
}

func (w *wheel) discard() {
	for i := range w.buckets {
		w.drain(&w.buckets[i], func([]alarm) {})
	}
	for _, block := range w.spare {
		w.free(block)
	}
	w.spare, w.size = nil, 0
}
