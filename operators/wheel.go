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
}

type bucket struct {
	block  []uint64
	alarms []alarm
}

type alarm struct {
	at int64
	id uint32
}

const (
	alarmWords = 2
	// An empty bucket keeps a block of up to so many words.
	keptBucket = 256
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
	n := len(b.alarms)
	if n == cap(b.alarms) {
		b.block = w.pool.heap.grow(b.block, (n+1)*alarmWords)
		b.alarms = reinterpret[alarm](b.block)
	}
	b.alarms = append(b.alarms[:n], a)
}

// due moves the time, and reports whether any alarm has rung by then.
func (w *wheel) due(now int64) bool {
	changed := w.buckets[1 : 1+bits.Len64(uint64(now^w.now))]
	if now < w.now {
		changed = w.buckets[:]
	}
	w.now = now
	for i := range changed {
		b := &changed[i]
		alarms := b.alarms
		b.alarms = alarms[:0]
		for _, a := range alarms {
			w.put(a)
		}
		w.trim(b)
	}
	return len(w.buckets[0].alarms) > 0
}

// advance moves the time towards limit until about so many alarms have rung, and returns how far it got.
func (w *wheel) advance(limit int64, enough int) int64 {
	for w.now < limit && len(w.buckets[0].alarms) < enough {
		to := limit
		if i := slices.IndexFunc(w.buckets[1:], func(b bucket) bool { return len(b.alarms) > 0 }); i >= 0 {
			// This is the end of the first bucket's span, or the start if that holds too many.
			word := alarmWord(w.now) | (2<<i - 1)
			if len(w.buckets[1+i].alarms) > enough {
				word &^= 1<<i - 1
			}
			to = min(limit, alarmTime(word))
		}
		w.due(to)
	}
	return min(w.now, limit)
}

// ring takes as many alarms that are due as fit in ids, and returns the entries that they wake.
func (w *wheel) ring(ids []uint32) []uint32 {
	b := &w.buckets[0]
	rest := max(len(b.alarms)-len(ids), 0)
	rung := b.alarms[rest:]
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
	b.alarms, w.size = b.alarms[:rest], w.size-len(rung)
	w.trim(b)
	return ids
}

// sweep drops the stale alarms. Of two for one entry and time, which a reused id can leave, it keeps one.
func (w *wheel) sweep() {
	w.size = 0
	for i := range w.buckets {
		b := &w.buckets[i]
		current := b.alarms[:0]
		for _, a := range b.alarms {
			if w.take(a.id, a.at) {
				current = append(current, a)
			}
		}
		for _, a := range current {
			w.arm(a.id, a.at)
		}
		b.alarms, w.size = current, w.size+len(current)
	}
}

func (w *wheel) trim(b *bucket) {
	if len(b.alarms) == 0 && len(b.block) > keptBucket {
		w.pool.heap.free(b.block)
		*b = bucket{}
	}
}

func (w *wheel) discard() {
	for _, b := range w.buckets {
		w.pool.heap.free(b.block)
	}
	w.buckets, w.size = [65]bucket{}, 0
}
