package meter

import (
	"encoding/binary"
	"fmt"
	"math"
)

// reader decodes the binary format. After its first error it is empty and returns zeros.
type reader struct {
	data []byte
	err  error
}

func (r *reader) failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
	r.data = nil
}

func (r *reader) more() bool { return len(r.data) > 0 }

func (r *reader) finish() {
	if r.more() {
		r.failf("%d stray bytes at the end", len(r.data))
	}
}

// since returns what has been read since r.data was mark.
func (r *reader) since(mark []byte) []byte { return mark[:len(mark)-len(r.data)] }

func (r *reader) take(n uint32) []byte {
	if uint64(n) > uint64(len(r.data)) {
		r.failf("unexpected end")
		return nil
	}
	taken := r.data[:n:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) sized() []byte { return r.take(r.u32()) }

func (r *reader) u32() uint32 {
	v, n := binary.Uvarint(r.data)
	if n <= 0 || n > binary.MaxVarintLen32 || v > math.MaxUint32 {
		r.failf("malformed integer")
		return 0
	}
	r.data = r.data[n:]
	return uint32(v)
}

// signed reads a signed LEB128 integer of at most size bytes.
func (r *reader) signed(size int) int64 {
	var v int64
	for i := range size {
		b := r.byte()
		v |= int64(b&0x7f) << (7 * i)
		if b < 0x80 {
			unused := max(0, 64-7*(i+1))
			return v << unused >> unused
		}
	}
	r.failf("malformed integer")
	return 0
}

// count reads the length of a vector, which cannot exceed the bytes that are left.
func (r *reader) count() uint32 {
	n := r.u32()
	if uint64(n) > uint64(len(r.data)) {
		r.failf("unexpected end")
		return 0
	}
	return n
}

func (r *reader) index(space string, size uint32) uint32 {
	i := r.u32()
	if i >= size {
		r.failf("%s %d does not exist", space, i)
		return 0
	}
	return i
}

const (
	typeI32       = 0x7f
	typeI64       = 0x7e
	typeV128      = 0x7b
	typeFuncref   = 0x70
	typeExternref = 0x6f
	typeFunc      = 0x60
	typeEmpty     = 0x40
)

func isValueType(t byte) bool {
	return typeV128 <= t && t <= typeI32 || t == typeFuncref || t == typeExternref
}

func (r *reader) valueType() byte {
	t := r.byte()
	if !isValueType(t) {
		r.failf("value type %#x is not part of WebAssembly 2.0", t)
	}
	return t
}

func (r *reader) valueTypes() uint32 {
	n := r.count()
	for range n {
		r.valueType()
	}
	return n
}

func (r *reader) limits() (least, most uint32) {
	switch flags := r.byte(); flags {
	case 0:
		return r.u32(), math.MaxUint32
	case 1:
		return r.u32(), r.u32()
	default:
		r.failf("limits of kind %#x are not part of WebAssembly 2.0", flags)
		return 0, 0
	}
}

func appendU32(out []byte, v uint32) []byte { return binary.AppendUvarint(out, uint64(v)) }

func appendSigned(out []byte, v int64) []byte {
	for ; v < -64 || v > 63; v >>= 7 {
		out = append(out, byte(v)|0x80)
	}
	return append(out, byte(v)&0x7f)
}

func appendSized[T string | []byte](out []byte, content T) []byte {
	return append(appendU32(out, uint32(len(content))), content...)
}
