package operators

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	wordSize = 8
	hugePage = 2 << 20 / wordSize
	// Blocks of this many words are mapped, not allocated.
	mappedFrom = hugePage / 4
)

// memory hands out the zeroed, pointer-free blocks that hold one shard's state, and counts them.
//
// Large blocks lie outside Go's heap. On it, they would let as much garbage again build up before a collection, and a
// table that doubles would hold both copies until then. Mapped, they also get huge pages and grow without a copy.
type memory struct {
	bytes int64
	// mapped has the blocks outside Go's heap. If it is nil, all blocks are on the heap.
	mapped map[*uint64][]byte
}

func newMemory() *memory { return &memory{mapped: map[*uint64][]byte{}} }

// allocate returns at least n words.
func (m *memory) allocate(n int) []uint64 {
	if m.mapped != nil && n >= mappedFrom {
		b, err := unix.Mmap(-1, 0, mappedSize(n), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		if err == nil {
			return m.track(b)
		}
	}
	m.bytes += int64(n) * wordSize
	return make([]uint64, n)
}

func mappedSize(words int) int { return (words + hugePage - 1) / hugePage * hugePage * wordSize }

func (m *memory) track(b []byte) []uint64 {
	preferHugePages(b)
	block := reinterpret[uint64](b)
	m.mapped[&block[0]] = b
	m.bytes += int64(len(b))
	return block
}

// grow returns a block of at least n words that starts with the contents of block, which it frees.
func (m *memory) grow(block []uint64, n int) []uint64 {
	if len(block) < hugePage {
		n = max(n, 2*len(block))
	} else {
		n = max(n, len(block)+len(block)/8)
	}
	if old := m.mapped[unsafe.SliceData(block)]; old != nil {
		if b, err := remap(old, mappedSize(n)); err == nil {
			delete(m.mapped, unsafe.SliceData(block))
			m.bytes -= int64(len(old))
			return m.track(b)
		}
	}
	grown := m.allocate(n)
	copy(grown, block)
	m.free(block)
	return grown
}

func (m *memory) free(block []uint64) {
	m.bytes -= int64(len(block)) * wordSize
	if len(block) < mappedFrom {
		return
	}
	if b := m.mapped[&block[0]]; b != nil {
		delete(m.mapped, &block[0])
		_ = unix.Munmap(b) // fails only for a block that is not mapped
	}
}

// close unmaps all blocks.
func (m *memory) close() {
	for _, b := range m.mapped {
		m.free(reinterpret[uint64](b))
	}
}

// reinterpret returns the memory of s as elements of another pointer-free type.
func reinterpret[To, From any](s []From) []To {
	var to To
	var from From
	n := len(s) * int(unsafe.Sizeof(from)) / int(unsafe.Sizeof(to))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), n)
}

// resized returns s with length n and any contents.
func resized[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, n+n/4)
	}
	return s[:n]
}
