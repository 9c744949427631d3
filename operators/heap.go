package operators

import "math/bits"

// heap holds what does not fit in an entry: long values, lists and bags. A block starts with its length in bytes, and
// never moves. Freed blocks are reused by size class, so memory is flat on an endless stream with no compaction.
type heap struct {
	*memory
	pages [][]uint64
	// Small blocks are cut from pages[current], of which used words are taken.
	current, used int
	freeBlocks    [128]ref
	freePages     []int
	// blocks counts those in use.
	blocks int
	wishes wishes
	// touched keeps the compiler from dropping loads whose purpose is to warm the cache.
	touched uint64
}

// ref names a block by page and offset. Zero is none.
type ref = uint64

const (
	offsetBits = 20
	offsetMask = 1<<offsetBits - 1
	// A block of more words has a page to itself.
	largestShared = 1 << 14
)

func newHeap(m *memory) *heap { return &heap{memory: m, pages: [][]uint64{nil}} }

// sizeClass returns the class and the words of a block with so many bytes. There are four classes to a doubling.
func sizeClass(size int) (class, words int) {
	last := (size + wordSize - 1) / wordSize
	shift := max(bits.Len(uint(last))-3, 0)
	return 4*shift + last>>shift, (last>>shift + 1) << shift
}

// reserve returns a block with any contents.
func (h *heap) reserve(size int) ref {
	class, words := sizeClass(size)
	var r ref
	switch {
	case words > largestShared:
		r = ref(h.addPage(words)) << offsetBits
	case h.freeBlocks[class] != 0:
		r = h.freeBlocks[class]
		h.freeBlocks[class] = h.from(r)[0]
	default:
		if page := len(h.pages[h.current]); h.used+words > page {
			h.current, h.used = h.addPage(max(words, 512, min(2*page, hugePage))), 0
		}
		r = ref(h.current)<<offsetBits | ref(h.used)
		h.used += words
	}
	h.blocks++
	h.from(r)[0] = uint64(size)
	return r
}

func (h *heap) addPage(words int) int {
	page := len(h.pages)
	if n := len(h.freePages); n > 0 {
		page, h.freePages = h.freePages[n-1], h.freePages[:n-1]
	} else {
		h.pages = append(h.pages, nil)
	}
	h.pages[page] = h.allocate(words)
	return page
}

func (h *heap) from(r ref) []uint64 { return h.pages[r>>offsetBits][r&offsetMask:] }

func (h *heap) words(r ref) []uint64 {
	block := h.from(r)
	return block[1 : 1+block[0]/wordSize]
}

func (h *heap) bytes(r ref) []byte {
	if r == 0 {
		return nil
	}
	block := h.from(r)
	return reinterpret[byte](block[1:])[:block[0]]
}

func (h *heap) release(r ref) {
	if r == 0 {
		return
	}
	h.blocks--
	block := h.from(r)
	class, words := sizeClass(int(block[0]))
	if words > largestShared {
		h.free(block)
		h.pages[r>>offsetBits] = nil
		h.freePages = append(h.freePages, int(r>>offsetBits))
		return
	}
	block[0], h.freeBlocks[class] = h.freeBlocks[class], r
}

// resize returns a block of the given size that starts as r did. It copies only when the class changes.
func (h *heap) resize(r ref, size int) ref {
	old := h.bytes(r)
	if len(old) == size && size > 0 {
		return r
	}
	was, _ := sizeClass(len(old))
	if class, _ := sizeClass(size); class == was && r != 0 {
		h.from(r)[0] = uint64(size)
		return r
	}
	var moved ref
	if size > 0 {
		moved = h.reserve(size)
		copy(h.bytes(moved), old)
	}
	h.release(r)
	return moved
}

// extend appends to a block, or to none.
func (h *heap) extend(r ref, data []byte) ref {
	size := len(h.bytes(r))
	r = h.resize(r, size+len(data))
	copy(h.bytes(r)[size:], data)
	return r
}

// keep turns an item into a value that state can hold.
func (h *heap) keep(it item) value {
	if it.long == "" {
		return it.value
	}
	r := h.reserve(len(it.long))
	copy(h.bytes(r), it.long)
	return value{it.lo, tagStored<<tagShift | r}
}

// item is the reverse of keep. The item is valid until the value is dropped.
func (h *heap) item(v value) item {
	if v.tag() != tagStored {
		return item{value: v}
	}
	return item{value{v.lo, tagLent << tagShift}, borrow(h.bytes(v.place()))}
}

func (h *heap) drop(v value) {
	if v.tag() == tagStored {
		h.release(v.place())
	}
}

func (h *heap) equal(v value, it item) bool {
	if it.long == "" {
		return v == it.value
	}
	return v.lo == it.lo && h.stores(v, it.long)
}

func (h *heap) stores(v value, long string) bool {
	return v.tag() == tagStored && borrow(h.bytes(v.place())) == long
}

// replace sets the value at the start of words.
func (h *heap) replace(words []uint64, it item) {
	if old := valueAt(words); it.long != "" && old.tag() == tagStored {
		if room := h.bytes(old.place()); len(room) == len(it.long) {
			copy(room, it.long)
			words[0] = it.lo
			return
		}
	}
	h.drop(valueAt(words))
	h.keep(it).put(words)
}

// trim gives the pages back if nothing is in them.
func (h *heap) trim() {
	if h.blocks > 0 || len(h.pages) == 1 {
		return
	}
	for _, page := range h.pages {
		h.free(page)
	}
	*h = *newHeap(h.memory)
}
