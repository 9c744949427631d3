package operators

import (
	"iter"
	"math/bits"
	"unsafe"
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
	_, count := b.copies(b.probe(it, it.hash()))
	return count
}

// warm brings into the cache the slots at which a pass of probes will start. One by one, each probe would wait for the
// head of its bag and then for its slot.
func (f bagField) warm(p *pool, ids []uint32, hashes []uint32) {
	h := p.heap
	if h.memory.bytes < 4*cachedWords*wordSize || len(ids) < 4 {
		return
	}
	// The less a loop does, the more of its loads are under way at once.
	var places [passSize]*uint64
	var sought [passSize]uint32
	n, words, stride, pages := 0, p.words[f.at:], p.stride, h.pages
	for i, id := range ids {
		if r := words[int(id)*stride]; r != 0 {
			places[uint8(n)], sought[uint8(n)] = &pages[r>>offsetBits][r&offsetMask+1], hashes[i]
			n++
		}
	}
	sum := h.touched
	for _, place := range places[:n] {
		head := (*[bagHead]uint64)(unsafe.Pointer(place))
		sum += head[bagSlots] + head[bagWidth]
	}
	for i, place := range places[:n] {
		head := (*[bagHead]uint64)(unsafe.Pointer(place))
		places[i] = (*uint64)(unsafe.Add(unsafe.Pointer(place), (bagHead+uint64(sought[i])&(head[bagSlots]-1)*head[bagWidth])*wordSize))
	}
	for _, place := range places[:n] {
		sum += *place
	}
	h.touched = sum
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
	if e[f.at] == 0 && narrowSlot(it.value) == 0 {
		f.move(h, e, 2, slotWidths[f.order])
	} else if e[f.at] == 0 {
		f.rebuild(h, e, 1)
	}
	b, hash := f.open(h, e), it.hash()
	i := b.probe(it, hash)
	word, had := b.copies(i)
	switch {
	case b.isNarrow() && (narrowSlot(it.value) == 0 || had+count > narrowCount):
		f.move(h, e, b.slots(), slotRank)
		return f.add(h, e, it, count, stamp)
	case had > 0:
		if *word += count; f.order == newestFirst {
			b.slot(i)[slotStamp] = stamp
			b.settle(b.slot(i)[slotRank])
		}
		return false
	case b.block[bagTaken] >= b.block[bagSlots]*3/4:
		b = f.rebuild(h, e, b.len()*3/2+1)
		i = b.probe(it, hash)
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
	i := b.probe(it, it.hash())
	word, had := b.copies(i)
	if *word -= min(had, count); had == 0 || had > count {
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

// shift is change for one copy of an inline value in a bag with no order. Whether the copy comes or goes, and whether
// it is the first or last, costs no branch. It does nothing, and returns false, if the copy to go is not there or the
// bag may need another block.
func (f bagField) shift(h *heap, e []uint64, v value, hash uint32, sign int64) bool {
	r := e[f.at]
	if r == 0 {
		return false
	}
	head := (*[bagHead]uint64)(unsafe.Pointer(&h.pages[r>>offsetBits][r&offsetMask+1]))
	if head[bagWidth] != 1 {
		return f.open(h, e).shiftWide(v, hash, sign)
	}
	sought, slots := narrowSlot(v), unsafe.Slice((*uint64)(unsafe.Add(unsafe.Pointer(head), bagHead*wordSize)), uint32(head[bagSlots]))
	s := &slots[probeNarrow(slots, sought, hash)]
	had := *s & narrowCount
	count := had + uint64(sign)
	if sought == 0 || count > narrowCount || !recount(head, had, count, *s) {
		return false
	}
	*s = sought | count
	return true
}

func (b bag) shiftWide(v value, hash uint32, sign int64) bool {
	s := b.slot(b.probe(item{value: v}, hash))
	count := s[slotCount] + uint64(sign)
	if int64(count) < 0 || !recount((*[bagHead]uint64)(b.block), s[slotCount], count, s[1]) {
		return false
	}
	s[0], s[1], s[slotCount] = v.lo, v.hi, count
	return true
}

// recount notes a slot's new count in its bag's head, unless that would leave the bag too empty or too full.
// Was is 0 if the slot had not been taken.
func recount(head *[bagHead]uint64, had, has, was uint64) bool {
	live, taken := head[bagLive]+(had-1)>>63-(has-1)>>63, head[bagTaken]+isZero(was)
	if live*8 < head[bagSlots] || taken*4 > head[bagSlots]*3 {
		return false
	}
	head[bagLive], head[bagTaken] = live, taken
	return true
}

// merge adds the values of one entry to another, or removes them, and reports each that comes or goes.
func (f bagField) merge(h *heap, into, from []uint64, sign int64, changed func(item)) {
	// Values come in the order of their slots, and would pile up in a table that has to grow meanwhile.
	if n := f.len(h, from); sign > 0 && n > f.len(h, into) {
		f.rebuild(h, into, n+f.len(h, into))
	}
	for s := range f.all(h, from) {
		if it := h.item(s.value); f.change(h, into, it, sign*int64(s.count)) {
			changed(it)
		}
	}
}

func (f bagField) clear(h *heap, e []uint64) {
	if e[f.at] != 0 && !f.open(h, e).isNarrow() {
		for s := range f.all(h, e) {
			h.drop(s.value)
		}
	}
	h.release(e[f.at])
	e[f.at] = 0
}

// bagged is what a slot says of its value.
type bagged struct {
	value
	count, stamp uint64
}

// all yields the values, in no fixed order.
func (f bagField) all(h *heap, e []uint64) iter.Seq[bagged] {
	return func(yield func(bagged) bool) {
		if e[f.at] == 0 {
			return
		}
		b := f.open(h, e)
		for i := range uint32(b.slots()) {
			if _, count := b.copies(i); count != 0 && !yield(b.contents(i)) {
				return
			}
		}
	}
}

// rebuild moves the bag to a block that has room for n values.
func (f bagField) rebuild(h *heap, e []uint64, n int) bag {
	width := slotWidths[f.order]
	if e[f.at] != 0 {
		width = f.open(h, e).width()
	} else if f.order == unordered {
		width = 1
	}
	return f.move(h, e, 1<<bits.Len(uint((4*n-1)/3)), width)
}

// move gives the bag a new block, with so many slots of a width.
func (f bagField) move(h *heap, e []uint64, slots, width int) bag {
	size := bagHead + slots*width
	if f.order != unordered {
		size += slots / 2
	}
	r := h.reserve(size * wordSize)
	b := bag{h, f.order, h.words(r)}
	clear(b.block)
	b.block[bagSlots], b.block[bagWidth] = uint64(slots), uint64(width)
	if e[f.at] != 0 && b.isNarrow() {
		b.fillNarrow(f.open(h, e))
	} else {
		for s := range f.all(h, e) {
			b.insert(b.probe(h.item(s.value), s.hash()), s.value, s.count, s.stamp)
		}
	}
	h.release(e[f.at])
	e[f.at] = r
	return b
}
