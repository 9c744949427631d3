package operators

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/weirstream/weir/record"
)

// This file turns columns into values and back. The encoding is part of the stored format.
//
// A lone string is its own bytes, and a lone NULL the NULL value. Otherwise the columns follow each other, a NULL as a
// zero byte. Equal values have equal bytes, and the bytes of a lone scalar sort as it does, so one comparison serves
// keys, DISTINCT, MIN and MAX of every type.

// encoder has the buffer in which long items lie until its next use.
type encoder struct{ buffer []byte }

// one encodes a value of one column.
func (e *encoder) one(v *record.Vector, row int) item {
	switch k := v.Type.Kind; {
	case v.IsNull(row):
		return item{}
	case k.InInts():
		return item{value: intValue(v.Ints[row])}
	case k.InData():
		s := v.Spans[row]
		return itemOf(v.Data[s.Start : s.Start+s.Len : len(v.Data)])
	}
	e.buffer = appendValue(slices.Grow(e.buffer[:0], 32), v, row)
	return itemOf(e.buffer)
}

// row encodes a row of any number of columns.
func (e *encoder) row(columns []*record.Vector, row int) item {
	if len(columns) == 1 {
		return e.one(columns[0], row)
	}
	e.buffer = appendRow(slices.Grow(e.buffer[:0], 32), columns, row)
	return itemOf(e.buffer)
}

// whole encodes a row as a value of kind Row.
func (e *encoder) whole(columns []*record.Vector, row int) item {
	e.buffer = appendRow(append(slices.Grow(e.buffer[:0], 32), present), columns, row)
	return itemOf(e.buffer)
}

// decodeWhole is the reverse of encoder.whole.
func decodeWhole(columns []*record.Vector, it item) { readRow(columns, it.bytes()[1:]) }

// decodeList appends whole rows that follow each other to b, and returns it.
func decodeList(b *record.Batch, data []byte) *record.Batch {
	for ; len(data) > 0; b.Len++ {
		data = readRow(b.Columns, data[1:])
	}
	return b
}

// decodeOne is the reverse of encoder.one. It gives a zero for NULL if the type has no NULL.
func decodeOne(v *record.Vector, it item) {
	switch {
	case it.isNull() && v.Type.Nullable:
		v.AppendNull()
	case it.isNull():
		v.AppendZero()
	case v.Type.Kind.InData():
		v.AppendBytes(it.bytes())
	default:
		readValue(v, it.bytes())
	}
}

// decodeRow is the reverse of encoder.row.
func decodeRow(columns []*record.Vector, it item) {
	if len(columns) == 1 {
		decodeOne(columns[0], it)
		return
	}
	readRow(columns, it.bytes())
}

// An integer is a byte for its sign and length, then its significant bytes, big-endian.
const (
	positive = 0x80
	negative = 0x7F
	present  = 1
)

func intValue(n int64) value {
	sign := uint64(n >> 63)
	size := uint(bits.Len64(uint64(n)^sign)+7) / 8
	digits := bits.ReverseBytes64(uint64(n) << (64 - 8*size))
	return value{digits<<8 | (uint64(positive+size)^sign)&0xFF, digits>>56 | uint64(size+2)<<tagShift}
}

func appendInt(b []byte, n int64) []byte {
	v, at := intValue(n), len(b)
	b = binary.LittleEndian.AppendUint64(b, v.lo)
	return append(b, byte(v.hi))[:at+int(v.tag())-1]
}

func appendDecimal(b []byte, d record.Int128) []byte {
	if n, ok := d.Int64(); ok {
		return appendInt(b, n)
	}
	b = append(b, (positive+16)^byte(d.Hi>>63))
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, uint64(d.Hi)), d.Lo)
}

func readInt(b []byte) (n int64, rest []byte) {
	size := int(b[0]) - positive
	if size < 0 {
		n, size = -1, negative-int(b[0])
	}
	if len(b) > wordSize {
		return n<<(8*uint(size)) | int64(binary.BigEndian.Uint64(b[1:])>>(64-8*uint(size))), b[1+size:]
	}
	for _, digit := range b[1 : 1+size] {
		n = n<<8 | int64(digit)
	}
	return n, b[1+size:]
}

func readDecimal(b []byte) (d record.Int128, rest []byte) {
	if b[0] == positive+16 || b[0] == negative-16 {
		return record.Int128{Hi: int64(binary.BigEndian.Uint64(b[1:])), Lo: binary.BigEndian.Uint64(b[9:])}, b[17:]
	}
	n, rest := readInt(b)
	return record.Int128Of(n), rest
}

// sortableFloat returns bits that sort as f does, with a single NaN above all else.
func sortableFloat(f float64) uint64 {
	if math.IsNaN(f) {
		f = math.NaN()
	}
	u := math.Float64bits(f)
	return u ^ (uint64(int64(u)>>63) | 1<<63)
}

func floatOfSortable(u uint64) float64 {
	return math.Float64frombits(u ^ (uint64(^int64(u)>>63) | 1<<63))
}

func appendRow(b []byte, columns []*record.Vector, row int) []byte {
	for _, c := range columns {
		b = appendValue(b, c, row)
	}
	return b
}

func appendValue(b []byte, v *record.Vector, i int) []byte {
	switch k := v.Type.Kind; {
	case v.IsNull(i):
		return append(b, 0)
	case k.InInts():
		return appendInt(b, v.Ints[i])
	case k.InData():
		return append(binary.AppendUvarint(b, uint64(v.Spans[i].Len)+1), v.Bytes(i)...)
	case k.IsFloat():
		return binary.BigEndian.AppendUint64(append(b, present), sortableFloat(v.Floats[i]))
	case k == record.Decimal:
		return appendDecimal(b, v.Decimals[i])
	case k == record.Row:
		return appendRow(append(b, present), v.Children, i)
	}
	s := v.Spans[i]
	b = binary.AppendUvarint(b, uint64(s.Len)+1)
	for e := range s.Len {
		b = appendRow(b, v.Children, int(s.Start+e))
	}
	return b
}

func readRow(columns []*record.Vector, b []byte) (rest []byte) {
	for _, c := range columns {
		b = readValue(c, b)
	}
	return b
}

func readValue(v *record.Vector, b []byte) (rest []byte) {
	switch k := v.Type.Kind; {
	case b[0] == 0:
		v.AppendNull()
		return b[1:]
	case k.InInts():
		n, rest := readInt(b)
		v.Ints = append(v.Ints, n)
		return rest
	case k.IsFloat():
		v.Floats = append(v.Floats, floatOfSortable(binary.BigEndian.Uint64(b[1:])))
		return b[9:]
	case k == record.Decimal:
		d, rest := readDecimal(b)
		v.Decimals = append(v.Decimals, d)
		return rest
	case k == record.Row:
		v.Rows++
		return readRow(v.Children, b[1:])
	}
	n, size := binary.Uvarint(b)
	n, b = n-1, b[size:]
	if v.Type.Kind.InData() {
		v.AppendBytes(b[:n])
		return b[n:]
	}
	v.Spans = append(v.Spans, record.Span{Start: uint32(v.Children[0].Len()), Len: uint32(n)})
	for range n {
		b = readRow(v.Children, b)
	}
	return b
}

// decodeValues appends the value at an offset in each of the given entries to v.
func decodeValues(v *record.Vector, p *pool, ids []uint32, at int) {
	if !v.Type.Kind.InData() {
		for _, id := range ids {
			decodeOne(v, p.heap.item(valueAt(p.entry(id)[at:])))
		}
		return
	}
	// An inline string is copied as two words, whatever its length.
	first, end := len(v.Spans), len(v.Data)
	v.Spans = slices.Grow(v.Spans, len(ids))[:first+len(ids)]
	spans, data := v.Spans[first:], slices.Grow(v.Data, 16*len(ids))
	words, stride := p.words, p.stride
	for i, id := range ids {
		val := valueAt(words[int(id)*stride+at:])
		size := int(val.tag()) - 1
		switch {
		case uint(size) <= longestInline:
			to := data[end : end+16]
			binary.LittleEndian.PutUint64(to, val.lo)
			binary.LittleEndian.PutUint64(to[8:], val.hi)
		case val.isNull():
			size = 0
			v.SetNull(first+i, v.Type.Nullable)
		default:
			long := p.heap.bytes(val.place())
			size = len(long)
			data = slices.Grow(append(data[:end], long...), 16*(len(ids)-i))
		}
		spans[i] = record.Span{Start: uint32(end), Len: uint32(size)}
		end += size
	}
	v.Data = data[:end]
}

// decodeKeys appends the keys of the given entries to columns.
func decodeKeys(columns []*record.Vector, p *pool, ids []uint32) {
	if len(columns) == 1 {
		decodeValues(columns[0], p, ids, 0)
		return
	}
	for _, id := range ids {
		decodeRow(columns, p.key(id))
	}
}
