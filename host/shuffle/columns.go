package shuffle

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/weirstream/weir/record"
)

// appendColumn writes some rows of a vector: which are NULL, and then every value, a NULL's included.
func appendColumn(dst []byte, v *record.Vector, rows []int32) []byte {
	dst = appendNulls(dst, v, rows)
	switch kind := v.Type.Kind; {
	case kind.InInts():
		return appendInts(dst, v.Ints, rows)
	case kind.IsFloat():
		for _, row := range rows {
			dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Floats[row]))
		}
	case kind == record.Decimal:
		for _, row := range rows {
			// The high word is written less the sign of the low one, so it is zero for all that fits 64 bits.
			d := v.Decimals[row]
			dst = binary.AppendVarint(binary.AppendVarint(dst, int64(d.Lo)), d.Hi-int64(d.Lo)>>63)
		}
	case kind.InData():
		dst = appendLengths(dst, v.Spans, rows)
		packed := record.Vector{Type: v.Type, Data: dst}
		for some := range slices.Chunk(rows, 256) {
			packed.Spans = packed.Spans[:0]
			packed.Gather(&record.Vector{Spans: v.Spans, Data: v.Data}, some)
		}
		dst = packed.Data
	case kind != record.Row:
		dst = appendLengths(dst, v.Spans, rows)
		var elements []int32
		for _, row := range rows {
			for e := range v.Spans[row].Len {
				elements = append(elements, int32(v.Spans[row].Start+e))
			}
		}
		rows = elements
	}
	for _, child := range v.Children {
		dst = appendColumn(dst, child, rows)
	}
	return dst
}

func appendNulls(dst []byte, v *record.Vector, rows []int32) []byte {
	if len(v.Nulls) == 0 {
		return append(dst, 0)
	}
	start := len(dst) + 1
	dst = append(append(dst, 1), make([]byte, (len(rows)+7)/8)...)
	for i, row := range rows {
		if v.IsNull(int(row)) {
			dst[start+i/8] |= 1 << (i % 8)
		}
	}
	return dst
}

// appendInts writes each value as its difference from the one before, which for times and counters is a byte or two.
func appendInts(dst []byte, values []int64, rows []int32) []byte {
	var previous int64
	for _, row := range rows {
		step := values[row] - previous
		dst, previous = appendUnsigned(dst, uint64(step<<1^step>>63)), values[row]
	}
	return dst
}

// appendUnsigned is binary.AppendUvarint, with no branch between one byte and two, which cannot be predicted.
func appendUnsigned(dst []byte, n uint64) []byte {
	if n >= 1<<14 {
		return binary.AppendUvarint(dst, n)
	}
	long := (0x7f - n) >> 63
	return append(dst, byte(n|long<<7), byte(n>>7))[:len(dst)+1+int(long)]
}

func appendLengths(dst []byte, spans []record.Span, rows []int32) []byte {
	for _, row := range rows {
		dst = binary.AppendUvarint(dst, uint64(spans[row].Len))
	}
	return dst
}

// reader takes values from the front of data. Once it is damaged, it has no data and gives zeros.
type reader struct {
	data    []byte
	damaged bool
}

func (r *reader) fail() { r.data, r.damaged = nil, true }

func (r *reader) unsigned() uint64 {
	n, size := binary.Uvarint(r.data)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.data = r.data[size:]
	return n
}

func (r *reader) signed() int64 { return unzigzag(r.unsigned()) }

func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

func (r *reader) count(most int) int {
	n := r.unsigned()
	if n > uint64(most) {
		r.fail()
		return 0
	}
	return int(n)
}

func (r *reader) bytes(n int) []byte {
	if n > len(r.data) {
		r.fail()
		return nil
	}
	taken := r.data[:n:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) sized() []byte { return r.bytes(r.count(len(r.data))) }

// numbers appends the next n unsigned numbers. Like appendUnsigned, it is quick for those of one byte or two.
func (r *reader) numbers(dst []int64, n int) []int64 {
	dst = slices.Grow(dst, n)[:len(dst)+n]
	data, at := r.data, 0
	for i := len(dst) - n; i < len(dst); i++ {
		if at+1 < len(data) && data[at]&data[at+1] < 0x80 {
			first, second := int(data[at]), int(data[at+1])
			dst[i], at = int64(first&0x7f|second<<7&-(first>>7)), at+1+first>>7
			continue
		}
		r.data = data[at:]
		dst[i] = int64(r.unsigned())
		data, at = r.data, 0
	}
	r.data = data[at:]
	return dst
}

func (r *reader) ints(dst []int64, n int) []int64 {
	dst = r.numbers(dst, n)
	var value int64
	for i := len(dst) - n; i < len(dst); i++ {
		value += unzigzag(uint64(dst[i]))
		dst[i] = value
	}
	return dst
}

// spans appends n spans that follow each other from start on, and returns their total length.
func (r *reader) spans(v *record.Vector, n, start int) (total int) {
	var room [256]int64
	for ; n > 0; n -= len(room) {
		for _, size := range r.numbers(room[:0], min(n, len(room))) {
			if uint64(size) > uint64(largestRecord-total) {
				size = 0
				r.fail()
			}
			v.Spans = append(v.Spans, record.Span{Start: uint32(start + total), Len: uint32(size)})
			total += int(size)
		}
	}
	return total
}

// column appends n values to v.
func (r *reader) column(v *record.Vector, n int) {
	if r.count(1) == 1 {
		base, bits := v.Len(), r.bytes((n+7)/8)
		for i := 0; i < n && !r.damaged; i++ {
			v.SetNull(base+i, bits[i/8]>>(i%8)&1 != 0)
		}
	}
	switch kind := v.Type.Kind; {
	case r.damaged:
		return
	case kind.InInts():
		v.Ints = r.ints(v.Ints, n)
	case kind.IsFloat():
		for data := r.bytes(8 * n); len(data) > 0; data = data[8:] {
			v.Floats = append(v.Floats, math.Float64frombits(binary.LittleEndian.Uint64(data)))
		}
	case kind == record.Decimal:
		for range n {
			low := r.signed()
			v.Decimals = append(v.Decimals, record.Int128{Lo: uint64(low), Hi: r.signed() + low>>63})
		}
	case kind.InData():
		size := r.spans(v, n, len(v.Data))
		v.Data = append(v.Data, r.bytes(size)...)
	case kind == record.Row:
		v.Rows += n
	default:
		n = r.spans(v, n, v.Children[0].Len())
	}
	for _, child := range v.Children {
		r.column(child, n)
	}
}
