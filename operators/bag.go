package operators

import (
	"iter"
	"math/bits"
)

// A bag is a multiset of values that belongs to one entry, in one block of the heap: the values of a DISTINCT, those
// that a MIN may fall back to, a key's timers. It is a hash table. If it has an order, a binary heap of slot numbers
// follows the slots, so that the first value is at hand whichever is removed.
type bag struct {
	heap  *heap
	order bagOrder
	// The block's first two words are the number of slots and the number in use.
	block []uint64
}

type bagOrder uint8

const (
	unordered bagOrder = iota
	leastFirst
	greatestFirst
	newestFirst
)

// The words of a slot, after its value. The last two exist only in a bag that has an order.
const (
	slotCount = 2 + iota // 0 in an empty slot
	slotRank             // the slot's place in the binary heap
	slotStamp            // for newestFirst
)

// bagField is the word of an entry that refers to a bag, or is 0 while that is empty.
type bagField struct {
	at    int
	order bagOrder
}

func (f bagField) open(h *heap, e []uint64) bag { return bag{h, f.order, h.words(e[f.at])} }

func (f bagField) len(h *heap, e []uint64) int {
	if e[f.at] == 0 {
		return 0
	}
	return f.open(h, e).len()
}

// count returns how many copies of a value the bag has.
func (f bagField) count(h *heap, e []uint64, it item) uint64 {
	if e[f.at] == 0 {
		return 0
	}
	b := f.open(h, e)
	i, _ := b.probe(it)
	return b.slot(i)[slotCount]
}

// warm brings into the cache the slots at which a pass of probes will start. One by one, each probe would wait for the
// head of its bag and then for its slot.
func (f bagField) warm(p *pool, ids []uint32, sought func(i int) value) {
	h := p.heap
	if h.memory.bytes < 4*cachedWords*wordSize || len(ids) < 4 {
		return
	}
	var at [passSize]ref
	for i, id := range ids {
		at[i] = p.words[int(id)*p.stride+f.at]
	}
	var slots [passSize]uint64
	for i, r := range at[:len(ids)] {
		if r != 0 {
			slots[i] = h.pages[r>>offsetBits][r&offsetMask+1]
		}
	}
	width := uint64(bag{order: f.order}.width())
	for i := range ids {
		slots[i] = 3 + uint64(sought(i).hash())&(slots[i]-1)*width
	}
	for i, r := range at[:len(ids)] {
		if r != 0 {
			page, first := h.pages[r>>offsetBits], r&offsetMask+slots[i]
			h.touched += page[first] + page[min(first+2*width-1, uint64(len(page)-1))]
		}
	}
}

// first returns the first value in the bag's order, or NULL.
func (f bagField) first(h *heap, e []uint64) item {
	if e[f.at] == 0 {
		return item{}
	}
	b := f.open(h, e)
	return h.item(valueAt(b.slot(b.ranking()[0])))
}

// add puts in count copies of a value, and reports whether it is new.
func (f bagField) add(h *heap, e []uint64, it item, count, stamp uint64) bool {
	if e[f.at] == 0 {
		f.rebuild(h, e, 1)
	}
	b := f.open(h, e)
	i, found := b.probe(it)
	if found {
		s := b.slot(i)
		s[slotCount] += count
		if f.order == newestFirst {
			s[slotStamp] = stamp
			b.settle(s[slotRank])
		}
		return false
	}
	if n := b.len() + 1; n > b.slots()*3/4 {
		b = f.rebuild(h, e, n)
		i = it.hash()
	}
	b.insert(i, h.keep(it), count, stamp)
	return true
}

// remove takes out up to count copies of a value, and reports whether those were the last.
func (f bagField) remove(h *heap, e []uint64, it item, count uint64) bool {
	if e[f.at] == 0 {
		return false
	}
	b := f.open(h, e)
	i, found := b.probe(it)
	if !found {
		return false
	}
	if s := b.slot(i); s[slotCount] > count {
		s[slotCount] -= count
		return false
	}
	b.vacate(i)
	if b.len() == 0 {
		h.release(e[f.at])
		e[f.at] = 0
	} else if b.len() < b.slots()/8 {
		f.rebuild(h, e, 2*b.len())
	}
	return true
}

// change is add for a positive count, and remove for a negative one.
func (f bagField) change(h *heap, e []uint64, it item, count int64) bool {
	if count < 0 {
		return f.remove(h, e, it, uint64(-count))
	}
	return f.add(h, e, it, uint64(count), 0)
}

// merge adds the values of one entry to another, or removes them, and reports each that comes or goes.
func (f bagField) merge(h *heap, into, from []uint64, sign int64, changed func(item)) {
	// Values come in the order of their slots, and would pile up in a table that has to grow meanwhile.
	if n := f.len(h, from); sign > 0 && n > f.len(h, into) {
		f.rebuild(h, into, n+f.len(h, into))
	}
	for s := range f.all(h, from) {
		if it := h.item(valueAt(s)); f.change(h, into, it, sign*int64(s[slotCount])) {
			changed(it)
		}
	}
}

func (f bagField) clear(h *heap, e []uint64) {
	for s := range f.all(h, e) {
		h.drop(valueAt(s))
	}
	h.release(e[f.at])
	e[f.at] = 0
}

// all yields the slots in use, in no fixed order.
func (f bagField) all(h *heap, e []uint64) iter.Seq[[]uint64] {
	return func(yield func([]uint64) bool) {
		if e[f.at] == 0 {
			return
		}
		b := f.open(h, e)
		for i := range b.slots() {
			if s := b.slot(uint32(i)); s[slotCount] != 0 && !yield(s) {
				return
			}
		}
	}
}

func (f bagField) stamp(slot []uint64) uint64 {
	if f.order == newestFirst {
		return slot[slotStamp]
	}
	return 0
}

// rebuild moves the bag to a block that has room for n values.
func (f bagField) rebuild(h *heap, e []uint64, n int) bag {
	b := bag{heap: h, order: f.order}
	slots := 1 << bits.Len(uint((4*n-1)/3))
	size := 2 + slots*b.width()
	if f.order != unordered {
		size += slots / 2
	}
	r := h.reserve(size * wordSize)
	b.block = h.words(r)
	clear(b.block)
	b.block[0] = uint64(slots)
	for s := range f.all(h, e) {
		b.insert(valueAt(s).hash(), valueAt(s), s[slotCount], f.stamp(s))
	}
	h.release(e[f.at])
	e[f.at] = r
	return b
}

func (b bag) slots() int   { return int(b.block[0]) }
func (b bag) len() int     { return int(b.block[1]) }
func (b bag) mask() uint32 { return uint32(b.block[0] - 1) }

func (b bag) width() int {
	return [4]int{unordered: slotRank, leastFirst: slotStamp, greatestFirst: slotStamp, newestFirst: slotStamp + 1}[b.order&3]
}

func (b bag) slot(i uint32) []uint64 { return b.block[2+int(i)*b.width():][:b.width()] }

func (b bag) ranking() []uint32 {
	return reinterpret[uint32](b.block[2+b.slots()*b.width():])[:b.len()]
}

func (b bag) probe(it item) (uint32, bool) {
	mask, width, slots := b.mask(), b.width(), b.block[2:]
	for i := it.hash() & mask; ; i = (i + 1) & mask {
		s := slots[int(i)*width:][:slotRank]
		if s[slotCount] == 0 || s[0] == it.lo && b.heap.equal(valueAt(s), it) {
			return i, s[slotCount] != 0
		}
	}
}

// insert puts a new value in the first empty slot from i on.
func (b bag) insert(i uint32, v value, count, stamp uint64) {
	i &= b.mask()
	for b.slot(i)[slotCount] != 0 {
		i = (i + 1) & b.mask()
	}
	s := b.slot(i)
	v.put(s)
	s[slotCount] = count
	b.block[1]++
	if b.order == newestFirst {
		s[slotStamp] = stamp
	}
	if b.order != unordered {
		b.ranking()[b.len()-1] = i
		b.settle(uint64(b.len() - 1))
	}
}

// vacate empties a slot, and moves up the slots whose probes passed through it.
func (b bag) vacate(hole uint32) {
	gone := b.slot(hole)
	b.heap.drop(valueAt(gone))
	if b.order == unordered {
		b.block[1]--
	} else {
		ranking, rank := b.ranking(), gone[slotRank]
		ranking[rank] = ranking[len(ranking)-1]
		if b.block[1]--; rank < b.block[1] {
			b.settle(rank)
		}
	}
	mask := b.mask()
	for i := (hole + 1) & mask; b.slot(i)[slotCount] != 0; i = (i + 1) & mask {
		if s := b.slot(i); (i-valueAt(s).hash())&mask >= (i-hole)&mask {
			copy(b.slot(hole), s)
			if b.order != unordered {
				b.ranking()[s[slotRank]] = hole
			}
			hole = i
		}
	}
	b.slot(hole)[slotCount] = 0
}

func (b bag) before(i, j uint32) bool {
	s, t := b.slot(i), b.slot(j)
	switch b.order {
	case newestFirst:
		return s[slotStamp] > t[slotStamp]
	case greatestFirst:
		s, t = t, s
	}
	return b.heap.item(valueAt(s)).compare(b.heap.item(valueAt(t))) < 0
}

// settle moves the slot at a rank up or down the binary heap to where it belongs.
func (b bag) settle(rank uint64) {
	ranking := b.ranking()
	moving, n := ranking[rank], uint64(len(ranking))
	put := func(slot uint32, next uint64) {
		ranking[rank], b.slot(slot)[slotRank] = slot, rank
		rank = next
	}
	for rank > 0 && b.before(moving, ranking[(rank-1)/2]) {
		put(ranking[(rank-1)/2], (rank-1)/2)
	}
	for child := 2*rank + 1; child < n; child = 2*rank + 1 {
		if child+1 < n && b.before(ranking[child+1], ranking[child]) {
			child++
		}
		if !b.before(ranking[child], moving) {
			break
		}
		put(ranking[child], child)
	}
	put(moving, rank)
}
