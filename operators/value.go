package operators

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// value is a string of bytes, or NULL, in two words. The last byte is a tag. Up to 15 bytes lie before it, so that most
// keys are compared and hashed with no further load. Of a longer string, lo is the hash and hi says where it is.
type value struct{ lo, hi uint64 }

const (
	longestInline = 15
	tagShift      = 56

	// Tag 0 is NULL, and tags 1 to 16 are one more than an inline length.
	tagLent   = 0xFD // the bytes are in a batch
	tagVacant = 0xFE // in the key of an entry that is not in use
	tagStored = 0xFF // the bytes are in the heap
)

func valueAt(words []uint64) value { return value{words[0], words[1]} }

func (v value) put(words []uint64) { words[1], words[0] = v.hi, v.lo }
func (v value) tag() uint64        { return v.hi >> tagShift }
func (v value) place() uint64      { return v.hi & (1<<tagShift - 1) }
func (v value) isNull() bool       { return v.hi == 0 }
func (v value) isLong() bool       { return v.tag() >= tagLent }

func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// identity is the value without the place of its bytes.
func (v value) identity() value {
	if v.isLong() {
		v.hi = tagLent << tagShift
	}
	return v
}

// seeds differ in each process, so that no input can be made to collide in the tables. No result depends on them.
var seeds = [2]uint64{rand.Uint64(), rand.Uint64()}

// hash places a value in a table.
func (v value) hash() uint32 {
	v = v.identity()
	return uint32(mix(v.lo^seeds[0], v.hi^seeds[1]) * goldenRatio >> 32)
}

const (
	goldenRatio = 0x9E3779B97F4A7C15
	// KeyGroups is how many groups the keys fall into. A shard owns a range of them.
	KeyGroups = 1 << groupBits
	groupBits = 10
)

// stableHash is the same in every process. Its top bits are the key's group, which is part of the stored format.
func (v value) stableHash() uint64 {
	v = v.identity()
	return mix(v.lo^0xA0761D6478BD642F, v.hi^0xE7037ED1A0B428DB) * goldenRatio
}

// shard returns the owner of a key.
func (v value) shard(shards int) int {
	return int(v.stableHash()>>(64-groupBits)) * shards >> groupBits
}

// partition goes by the bits below the group, so that one partition's keys still fill all of its shards.
func (v value) partition(partitions int) int {
	partition, _ := bits.Mul64(v.stableHash()<<groupBits, uint64(partitions))
	return int(partition)
}

// item is a value at hand, with its bytes if it is long. These are borrowed, and a string only so that an item is four
// words, which is the most that the compiler keeps in registers.
type item struct {
	value
	long string
}

func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// itemOf may read, and ignore, bytes between the length and the capacity of b.
func itemOf(b []byte) item {
	if len(b) > longestInline {
		return item{value{xxh3.Hash(b), tagLent << tagShift}, borrow(b)}
	}
	if cap(b) < 16 {
		var padded [16]byte
		copy(padded[:], b)
		return item{value: inline(&padded, len(b))}
	}
	return item{value: inline((*[16]byte)(b[:16]), len(b))}
}

// inline returns the value of the first n bytes of b, with no branch on n.
func inline(b *[16]byte, n int) value {
	m := &inlineMasks[n&15]
	return value{binary.LittleEndian.Uint64(b[:]) & m.lo, binary.LittleEndian.Uint64(b[8:])&m.hi | uint64(n+1)<<tagShift}
}

var inlineMasks = func() (masks [16]value) {
	for n := range masks {
		masks[n] = value{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// bytes returns the string, which may lie in the item itself.
func (it *item) bytes() []byte {
	if it.long != "" || it.isNull() {
		return unsafe.Slice(unsafe.StringData(it.long), len(it.long))
	}
	return (*[16]byte)(unsafe.Pointer(&it.value))[:it.tag()-1]
}

func (it item) equal(o item) bool { return it == o }

// compare orders items by their bytes.
func (it item) compare(o item) int {
	switch {
	case it.long != "" || o.long != "":
		return bytes.Compare(it.bytes(), o.bytes())
	case it.lo != o.lo:
		return cmp.Compare(bits.ReverseBytes64(it.lo), bits.ReverseBytes64(o.lo))
	}
	return cmp.Compare(bits.ReverseBytes64(it.hi), bits.ReverseBytes64(o.hi))
}

// digest returns an inline item that stands for it.
func (it item) digest() item {
	if it.long == "" {
		return it
	}
	sum := xxh3.HashString128(it.long)
	return item{value: value{sum.Lo, sum.Hi>>8 | (longestInline+1)<<tagShift}}
}
