package operators

// A bag is a multiset of values that belongs to one entry, in one block of the heap: the values of a DISTINCT, those
// that a MIN may fall back to, a key's live rows. It is a hash table. If it has an order, a binary heap of slot numbers
// follows the slots, so that the first value is at hand whichever is removed.
type bag struct {
	heap  *heap
	order bagOrder
	block []uint64
}

// The words of a block, before its slots. A slot whose last copy has gone stays taken until the bag is rebuilt, so that
// a removal moves nothing.
const (
	bagSlots = iota
	bagLive
	bagTaken
	bagWidth // of a slot, in words
	bagHead
)

type bagOrder uint8

const (
	unordered bagOrder = iota
	leastFirst
	greatestFirst
	newestFirst
)

// The words of a slot, after its value. The last two exist only in a bag that has an order.
const (
	slotCount = 2 + iota // 0 if the slot has no value now
	slotRank             // the slot's place in the binary heap
	slotStamp            // for newestFirst
)

// A bag with no order is narrow for as long as its values have at most five bytes, as most amounts and codes do. Its
// slots are then one word: the bytes, the tag and the count. Large bags wait mostly for memory, and this is a third of it.
const (
	longestNarrow = 5
	narrowBits    = 21
	narrowCount   = 1<<narrowBits - 1
)

// narrowSlot returns a value's slot with a count of 0, or 0 if it is too long.
func narrowSlot(v value) uint64 {
	if v.tag() > longestNarrow+1 {
		return 0
	}
	return (v.lo<<3 | v.tag()) << narrowBits
}

func narrowValue(slot uint64) value {
	return value{slot >> (narrowBits + 3), slot >> narrowBits & 7 << tagShift}
}

func (b bag) slots() int   { return int(b.block[bagSlots]) }
func (b bag) len() int     { return int(b.block[bagLive]) }
func (b bag) mask() uint32 { return uint32(b.block[bagSlots] - 1) }

func (b bag) width() int     { return int(b.block[bagWidth]) }
func (b bag) isNarrow() bool { return b.width() == 1 }

var slotWidths = [...]int{unordered: slotRank, leastFirst: slotStamp, greatestFirst: slotStamp, newestFirst: slotStamp + 1}

// copies returns the word of a slot in whose low bits its count is, and the count.
func (b bag) copies(i uint32) (*uint64, uint64) {
	s := b.slot(i)
	if b.isNarrow() {
		return &s[0], s[0] & narrowCount
	}
	return &s[slotCount], s[slotCount]
}

func (b bag) slot(i uint32) []uint64 { return b.block[bagHead+int(i)*b.width():][:b.width()] }

func (b bag) contents(i uint32) bagged {
	switch s := b.slot(i); {
	case b.isNarrow():
		return bagged{narrowValue(s[0]), s[0] & narrowCount, 0}
	case b.order == newestFirst:
		return bagged{valueAt(s), s[slotCount], s[slotStamp]}
	default:
		return bagged{valueAt(s), s[slotCount], 0}
	}
}

func (b bag) ranking() []uint32 {
	return reinterpret[uint32](b.block[bagHead+b.slots()*b.width():])[:b.len()]
}

// probe returns the slot that has a value, or else is to get it.
func (b bag) probe(it item, hash uint32) uint32 {
	mask, width, slots := b.mask(), b.width(), b.block[bagHead:]
	if b.isNarrow() {
		return uint32(probeNarrow(slots, narrowSlot(it.value), hash))
	}
	for i := hash & mask; ; i = (i + 1) & mask {
		if v := valueAt(slots[int(i)*width:]); v.isNull() || v.lo == it.lo && b.heap.equal(v, it) {
			return i
		}
	}
}

func probeNarrow(slots []uint64, sought uint64, hash uint32) uint64 {
	mask := uint64(len(slots) - 1)
	i := uint64(hash) & mask
	for min(slots[i]^sought, slots[i]) > narrowCount {
		i = (i + 1) & mask
	}
	return i
}

// fillNarrow gives an empty bag the values of another. Both are narrow.
func (b bag) fillNarrow(from bag) {
	slots := b.block[bagHead:]
	for _, s := range from.block[bagHead:] {
		if s&narrowCount != 0 {
			slots[probeNarrow(slots, s, narrowValue(s).hash())] = s
		}
	}
	b.block[bagLive], b.block[bagTaken] = from.block[bagLive], from.block[bagLive]
}

// insert puts a value in a slot that has no copy.
func (b bag) insert(i uint32, v value, count, stamp uint64) {
	s := b.slot(i)
	if b.block[bagLive]++; b.isNarrow() {
		b.block[bagTaken] += isZero(s[0])
		s[0] = narrowSlot(v) | count
		return
	}
	b.block[bagTaken] += isZero(s[1])
	v.put(s)
	s[slotCount] = count
	if b.order == newestFirst {
		s[slotStamp] = stamp
	}
	if b.order != unordered {
		b.ranking()[b.len()-1] = i
		b.settle(uint64(b.len() - 1))
	}
}

// vacate frees what a slot has, once its last copy has gone.
func (b bag) vacate(i uint32) {
	gone := b.slot(i)
	if !b.isNarrow() && valueAt(gone).isLong() {
		b.heap.drop(valueAt(gone))
		value{hi: tagVacant << tagShift}.put(gone)
	}
	if b.block[bagLive]--; b.order == unordered {
		return
	}
	if rank, ranking := gone[slotRank], b.ranking(); rank < uint64(len(ranking)) {
		ranking[rank] = ranking[:len(ranking)+1][len(ranking)]
		b.settle(rank)
	}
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

// isZero returns 1 for 0, and else 0.
func isZero(n uint64) uint64 { return ^(n | -n) >> 63 }
