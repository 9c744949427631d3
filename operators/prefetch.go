package operators

import "unsafe"

// State is seldom in this core's cache: it is too large, or another worker had the last turn with it. So each pass
// first asks for all the memory that it will need, and the waits overlap. Plain loads would overlap far fewer, and
// would fetch each line a second time to write it. Go has no word for a prefetch, hence the few lines of assembly.
// It is only a hint, and any address is safe.

// fewEntries stay in the cache, or cost less to wait for than to ask for.
const fewEntries = 64

// wishes has room for a pass's addresses.
type wishes [2 * passSize]uintptr

func addressOf[T any](s []T, i uint64) uintptr {
	var element T
	return uintptr(unsafe.Pointer(unsafe.SliceData(s))) + uintptr(i)*unsafe.Sizeof(element)
}

// prefetch asks for the entries, which are about to be changed.
func (p *pool) prefetch(ids []uint32) {
	if p.live <= fewEntries {
		return
	}
	for w, words, stride := &p.heap.wishes, p.words, uint64(p.stride); len(ids) > 0; {
		n := min(len(ids), passSize)
		for i, id := range ids[:n] {
			first := uint64(id) * stride
			w[2*uint(uint8(i))], w[2*uint(uint8(i))+1] = addressOf(words, first), addressOf(words, first+stride-1)
		}
		prefetchToWrite(w[:2*n])
		ids = ids[n:]
	}
}

// prefetchBlocks asks for the start of some values and lists of the entries.
func (p *pool) prefetchBlocks(ids []uint32, values, lists []encoded) {
	if p.heap.blocks <= fewEntries {
		return
	}
	w, words, stride, pages := p.heap.wishes[:0], p.words, p.stride, p.heap.pages
	wish := func(r ref) {
		if w = append(w, addressOf(pages[r>>offsetBits], r&offsetMask)); len(w) == cap(w) {
			prefetchToRead(w)
			w = w[:0]
		}
	}
	for _, v := range values {
		for _, id := range ids {
			if hi := words[int(id)*stride+v.at+1]; hi>>tagShift == tagStored {
				wish(value{hi: hi}.place())
			}
		}
	}
	for _, list := range lists {
		for _, id := range ids {
			if r := words[int(id)*stride+list.at]; r != 0 {
				wish(r)
			}
		}
	}
	prefetchToRead(w)
}

// prefetchSlots asks for the places in the index at which a pass of probes will start.
func (t *table) prefetchSlots(hashes []uint32, picked []int32) {
	if t.live <= fewEntries {
		return
	}
	w, index, shift := &t.heap.wishes, t.index, (32-t.bits)&31
	for i, k := range picked {
		w[uint8(i)] = addressOf(index, uint64(hashes[k]>>shift))
	}
	prefetchToRead(w[:len(picked)])
}

// warm reads the table from end to end if so many lookups would touch much of it. That is for a table that has left the
// cache, since memory is far quicker read in order.
func (t *table) warm(lookups int) {
	const line, linesPerLookup = 8, 4
	for _, words := range [...][]uint64{t.block, t.words[:min(int(t.end)*t.stride, len(t.words))]} {
		if len(words) > min(lookups*linesPerLookup*line, 2*cachedWords) {
			continue
		}
		sum := t.heap.touched
		for at := 0; at < len(words); at += line {
			sum += words[at]
		}
		t.heap.touched = sum
	}
}
