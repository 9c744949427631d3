package operators

import "math/bits"

// table is a pool with a hash index on the keys.
//
// Entries lie in order of arrival, so the frequent keys share cache lines and a window fires in order with no sort.
// The index is open-addressed. A slot has an entry's id in its low bits, and the bits that the id does not need hold
// more of the hash, so that a probe seldom reads the wrong entry.
type table struct {
	pool
	index []uint32
	block []uint64 // the memory of index
	bits  uint8    // len(index) is 1<<bits
	// room is how many empty slots may still be filled.
	room int
}

const (
	smallestIndex = 4
	// An index of more slots does not fit the caches anyway, and is filled to three quarters, not a half.
	largeIndex = 1 << 20
	// An index of fewer slots is filled to a quarter, which costs little and spares most keys a third probe.
	smallIndex  = 1 << 15
	cachedWords = 1 << 15
	// passSize is how many keys go through the passes of a lookup together.
	passSize = 256
)

func newTable(s *shape, h *heap) *table {
	t := &table{pool: newPool(s, h)}
	t.reindex(0)
	return t
}

func (t *table) mask() uint32 { return uint32(len(t.index) - 1) }

// tombstone is a slot that is not empty and has no entry.
func (t *table) tombstone() uint32 { return ^t.mask() }

// probe returns the entry of a key, or 0 and the slot in which to link one.
func (t *table) probe(key item, hash uint32) (id, slot uint32) {
	mask, tag := t.mask(), hash<<t.bits
	const none = ^uint32(0)
	reusable := none
	for slot = hash >> (32 - t.bits); ; slot = (slot + 1) & mask {
		s := t.index[slot]
		switch id = s & mask; {
		case s == 0 && reusable == none:
			return 0, slot
		case s == 0:
			return 0, reusable
		case id == 0:
			reusable = min(reusable, slot)
		case s&^mask == tag && t.heap.equal(valueAt(t.words[int(id)*t.stride:]), key):
			return id, slot
		}
	}
}

func (t *table) find(key item) uint32 {
	id, _ := t.probe(key, key.hash())
	return id
}

// obtain returns the entry of a key, which it adds if need be.
func (t *table) obtain(key item, hash uint32) (id uint32, added bool) {
	id, slot := t.probe(key, hash)
	if id != 0 {
		return id, false
	}
	id, _ = t.add(t.heap.keep(key))
	if t.room == 0 || id > t.mask() {
		t.reindex(t.live / 4)
		return id, true
	}
	if t.index[slot] == 0 {
		t.room--
	}
	t.index[slot] = hash<<t.bits | id
	return id, true
}

// obtainAll sets ids[i] to the entry for the key of p.Rows[picked[i]], and appends to added each i that is new.
//
// A lookup is two loads, the second depending on the first, and each may miss the cache. Done as passes with no
// branches, the misses of many keys overlap.
func (t *table) obtainAll(p *Part, picked []int32, ids []uint32, added []int32) []int32 {
	for from := 0; from < len(picked); from += passSize {
		picked := picked[from:min(from+passSize, len(picked))]
		ids := ids[from:][:len(picked)]
		var missed [passSize]uint8
		n := t.guess(p, picked, ids, &missed)
		if n > len(ids)/4 {
			t.prefetchBlocks(ids, t.values, nil)
		}
		for _, i := range missed[:n] {
			k := int(picked[i])
			key := p.keys.item(k)
			// A long key is never a sure guess, but mostly a right one.
			if key.long != "" && t.heap.equal(valueAt(t.entry(ids[i])), key) {
				continue
			}
			id, isNew := t.obtain(key, p.hashes[k])
			if ids[i] = id; isNew {
				added = append(added, int32(from+int(i)))
			}
		}
	}
	return added
}

// guess fills ids from the keys' first two slots, lists those that are wrong, and returns how many they are.
func (t *table) guess(p *Part, picked []int32, ids []uint32, missed *[passSize]uint8) int {
	t.makeRoom(0)
	t.prefetchSlots(p.hashes, picked)
	t.candidates(p.hashes, picked, ids)
	t.prefetch(ids)
	return mismatches(t.words, t.stride, p.keys.values, picked, ids, missed)
}

func (t *table) candidates(hashes []uint32, picked []int32, ids []uint32) {
	index, mask, bits := t.index, t.mask(), t.bits&31
	ids = ids[:len(picked)]
	for i, k := range picked {
		hash := hashes[k]
		slot := hash >> ((32 - bits) & 31)
		first, second := index[slot], index[(slot+1)&mask]
		other := uint32(int64(uint64(mask)-uint64(first^hash<<bits)) >> 63)
		ids[i] = (first ^ (first^second)&other) & mask
	}
}

func mismatches(words []uint64, stride int, keys []value, picked []int32, ids []uint32, missed *[passSize]uint8) (n int) {
	ids = ids[:len(picked)]
	for i, k := range picked {
		at, key := int(ids[i])*stride, keys[k]
		differs := (words[at] ^ key.lo) | (words[at+1] ^ key.hi)
		missed[uint8(n)] = uint8(i)
		n += int((differs | -differs) >> 63)
	}
	return n
}

// delete removes an entry.
func (t *table) delete(id uint32) {
	t.unlink(id)
	t.remove(id)
}

func (t *table) unlink(id uint32) {
	mask := t.mask()
	slot := valueAt(t.entry(id)).hash() >> (32 - t.bits)
	for t.index[slot]&mask != id {
		slot = (slot + 1) & mask
	}
	if t.index[(slot+1)&mask] == 0 {
		t.index[slot] = 0
		t.room++
	} else {
		t.index[slot] = t.tombstone()
	}
}

func capacityOf(slots int) int {
	switch {
	case slots > largeIndex:
		return slots / 4 * 3
	case slots < smallIndex:
		return slots / 4
	}
	return slots / 2
}

// reindex builds the index anew, with room for more entries. It frees the old one first, so memory has no spike.
func (t *table) reindex(more int) {
	slots := smallestIndex
	for capacityOf(slots) < t.live+more || slots <= int(t.end) {
		slots *= 2
	}
	t.heap.free(t.block)
	t.block = t.heap.allocate(slots / 2)
	t.index = reinterpret[uint32](t.block)[:slots]
	t.bits, t.room = uint8(bits.TrailingZeros(uint(slots))), capacityOf(slots)
	t.linkFrom(1)
}

// linkFrom indexes the entries from first on.
func (t *table) linkFrom(first uint32) {
	index, mask, shift := t.index, t.mask(), (32-t.bits)&31
	var hashes [passSize]uint32
	for ; first < t.end; first += passSize {
		n := min(passSize, t.end-first)
		for i := range n {
			hashes[i] = valueAt(t.entry(first + i)).hash()
			t.heap.wishes[i] = addressOf(index, uint64(hashes[i]>>shift))
		}
		prefetchToWrite(t.heap.wishes[:n])
		for i, h := range hashes[:n] {
			id, slot := first+uint32(i), h>>shift
			if !t.inUse(id) {
				continue
			}
			for index[slot] != 0 {
				slot = (slot + 1) & mask
			}
			index[slot] = h<<t.bits | id
			t.room--
		}
	}
}

// adopt takes over whole entries, whose keys it does not have yet, and returns the id of the first.
func (t *table) adopt(entries []uint64) uint32 {
	first, n := t.end, len(entries)/t.stride
	t.makeRoom(n)
	copy(t.words[int(first)*t.stride:], entries)
	t.end += uint32(n)
	t.live += n
	if n > t.room || t.end > t.mask() {
		t.reindex(t.live / 4)
	} else {
		t.linkFrom(first)
	}
	return first
}

func (t *table) size() int { return (len(t.words) + len(t.block)) * wordSize }

// reset forgets all entries. It keeps the memory for the next window, unless this one used little of it.
func (t *table) reset() {
	if len(t.index) > 64*int(t.end) {
		t.discard()
		return
	}
	t.pool.reset()
	clear(t.index)
	t.room = capacityOf(len(t.index))
}

// discard forgets all entries, and gives their memory back.
func (t *table) discard() {
	t.pool.discard()
	t.reindex(0)
}

// close gives all memory back, for good.
func (t *table) close() {
	t.pool.discard()
	t.heap.free(t.block)
	t.block, t.index = nil, nil
}
