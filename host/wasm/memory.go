package wasm

import "encoding/binary"

var le = binary.LittleEndian

// memory is an instance's linear memory. All that it may grow to is reserved at once, so it never moves, and a slice
// of it stays good across calls.
type memory struct {
	// data has the present size as its length, and the limit as its capacity.
	data []byte
	// starved says that the module has asked for more than the limit.
	starved bool
}

// Reallocate implements experimental.LinearMemory.
func (m *memory) Reallocate(size uint64) []byte {
	if size > uint64(cap(m.data)) {
		m.starved = true
		return nil
	}
	m.data = m.data[:size]
	return m.data[:size:size]
}

// Free leaves the memory to instance.close: wazero calls it when a module exits, and the cursor is read after that.
func (*memory) Free() {}

// at returns size bytes at an address that the module gave.
func (m *memory) at(address, size uint64) []byte {
	if size == 0 {
		return nil
	}
	if end := uint64(len(m.data)); size > end || address > end-size {
		outside(address, size)
	}
	return m.data[address : address+size : address+size]
}

func outside(address, size uint64) {
	abort("the module pointed to %d bytes at address %#x, outside its memory", size, address)
}

// rest returns all the bytes from an address on.
func (m *memory) rest(address uint32) []byte {
	m.at(uint64(address), 1)
	return m.data[address:]
}
