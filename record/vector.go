package record

import (
	"bytes"
	"math"
	"slices"
	"unsafe"
)

// Int128 is a signed integer in two's complement: the digits of a decimal.
type Int128 struct {
	Lo uint64
	Hi int64
}

// Span is a stretch of a vector's Data, or of its children. Spans may overlap and be in any order.
type Span struct{ Start, Len uint32 }

// Vector is one column. Its [Kind] says which slice holds the values; a NULL still takes a place there, as a zero.
// Hot loops use the slices directly.
type Vector struct {
	Type *Type
	// Nulls marks the NULLs. It may be shorter than the vector, and is mostly empty: the rest are not NULL.
	Nulls    []bool
	Ints     []int64
	Floats   []float64
	Decimals []Int128
	Spans    []Span
	// Data may be borrowed, from a chunk of input for one. Whoever borrows sets it to nil before appending again.
	Data     []byte
	Children []*Vector
	// Rows is the length of a vector of kind Row.
	Rows int
}

// NewVector returns an empty vector.
func NewVector(t *Type) *Vector {
	v := &Vector{Type: t}
	for _, f := range t.Fields {
		v.Children = append(v.Children, NewVector(f.Type))
	}
	return v
}

// Len returns the number of values.
func (v *Vector) Len() int {
	return len(v.Ints) + len(v.Floats) + len(v.Decimals) + len(v.Spans) + v.Rows
}

// Reset empties the vector and keeps its memory.
func (v *Vector) Reset() {
	v.Truncate(0)
	v.Data = v.Data[:0]
	for _, c := range v.Children {
		c.Reset()
	}
}

// Truncate drops the values from n on, as after a row that failed halfway.
func (v *Vector) Truncate(n int) {
	v.Nulls, v.Ints, v.Floats = atMost(v.Nulls, n), atMost(v.Ints, n), atMost(v.Floats, n)
	v.Decimals, v.Spans, v.Rows = atMost(v.Decimals, n), atMost(v.Spans, n), min(v.Rows, n)
	switch v.Type.Kind {
	case Row:
		for _, c := range v.Children {
			c.Truncate(n)
		}
	case Map:
		// A key whose value never came would shift every later pair.
		v.Children[0].Truncate(v.Children[1].Len())
		v.Children[1].Truncate(v.Children[1].Len())
	case List:
		v.Children[0].Truncate(v.Children[0].Len())
	}
}

func atMost[T any](s []T, n int) []T { return s[:min(len(s), n)] }

// IsNull reports whether value i is NULL.
func (v *Vector) IsNull(i int) bool { return i < len(v.Nulls) && v.Nulls[i] }

// SetNull marks value i as NULL, or as not NULL.
func (v *Vector) SetNull(i int, null bool) {
	if i >= len(v.Nulls) {
		if !null {
			return
		}
		v.Nulls = append(v.Nulls, make([]bool, i+1-len(v.Nulls))...)
	}
	v.Nulls[i] = null
}

// Bytes returns string or bytes value i, without copying it.
func (v *Vector) Bytes(i int) []byte {
	s := v.Spans[i]
	return v.Data[s.Start : s.Start+s.Len : s.Start+s.Len]
}

// Text is Bytes as a string. It too shares the vector's memory: clone it to keep it.
func (v *Vector) Text(i int) string {
	b := v.Bytes(i)
	return unsafe.String(unsafe.SliceData(b), len(b))
}

// AppendBytes adds a string or bytes value.
func (v *Vector) AppendBytes(b []byte) {
	v.Spans = append(v.Spans, Span{uint32(len(v.Data)), uint32(len(b))})
	v.Data = append(v.Data, b...)
}

// AppendText adds a string or bytes value.
func (v *Vector) AppendText(s string) {
	v.Spans = append(v.Spans, Span{uint32(len(v.Data)), uint32(len(s))})
	v.Data = append(v.Data, s...)
}

// AppendZero adds the zero of the type, as a value that is not NULL.
func (v *Vector) AppendZero() {
	switch k := v.Type.Kind; {
	case k.InInts():
		v.Ints = append(v.Ints, 0)
	case k.IsFloat():
		v.Floats = append(v.Floats, 0)
	case k == Decimal:
		v.Decimals = append(v.Decimals, Int128{})
	case k == Row:
		v.Rows++
		for _, c := range v.Children {
			c.AppendZero()
		}
	default:
		v.Spans = append(v.Spans, Span{})
	}
}

// AppendNull adds a NULL.
func (v *Vector) AppendNull() {
	v.AppendZero()
	v.SetNull(v.Len()-1, true)
}

// Append copies value i of src, which has the same kind.
func (v *Vector) Append(src *Vector, i int) { v.Gather(src, []int32{int32(i)}) }

// Gather copies the given values of src, which has the same kind, to the end of v.
func (v *Vector) Gather(src *Vector, rows []int32) {
	if len(src.Nulls) > 0 {
		base := v.Len()
		for i, r := range rows {
			if src.IsNull(int(r)) {
				v.SetNull(base+i, true)
			}
		}
	}
	switch k := v.Type.Kind; {
	case k.InInts():
		v.Ints = gather(v.Ints, src.Ints, rows)
	case k.IsFloat():
		v.Floats = gather(v.Floats, src.Floats, rows)
	case k == Decimal:
		v.Decimals = gather(v.Decimals, src.Decimals, rows)
	case k.InData():
		v.gatherData(src, rows)
	case k == Row:
		v.Rows += len(rows)
		for i, c := range v.Children {
			c.Gather(src.Children[i], rows)
		}
	default:
		v.gatherElements(src, rows)
	}
}

func gather[T any](dst, src []T, rows []int32) []T {
	dst = slices.Grow(dst, len(rows))
	added := dst[len(dst) : len(dst)+len(rows)]
	for i, r := range rows {
		added[i] = src[r]
	}
	return dst[:len(dst)+len(rows)]
}

func (v *Vector) gatherData(src *Vector, rows []int32) {
	v.Spans = gather(v.Spans, src.Spans, rows)
	spans := v.Spans[len(v.Spans)-len(rows):]
	size := 0
	for _, s := range spans {
		size += int(s.Len)
	}
	const short = 16
	at, from := len(v.Data), src.Data
	v.Data = slices.Grow(v.Data, size+short)[:at+size]
	to := v.Data[:at+size+short]
	for i, s := range spans {
		// One fixed move in place of a call to memmove: most strings are short.
		if start := int(s.Start); s.Len <= short && start+short <= len(from) {
			*(*[short]byte)(to[at:]) = *(*[short]byte)(from[start:])
		} else {
			copy(to[at:], from[start:start+int(s.Len)])
		}
		spans[i].Start = uint32(at)
		at += int(s.Len)
	}
}

func (v *Vector) gatherElements(src *Vector, rows []int32) {
	base := v.Children[0].Len()
	var elements []int32
	for _, r := range rows {
		s := src.Spans[r]
		v.Spans = append(v.Spans, Span{uint32(base + len(elements)), s.Len})
		for e := range s.Len {
			elements = append(elements, int32(s.Start+e))
		}
	}
	for i, c := range v.Children {
		c.Gather(src.Children[i], elements)
	}
}

// Same reports whether value i of v and value j of w, which has the same kind, are identical.
// NULL is the same as NULL, and floats are compared by their bits.
func (v *Vector) Same(i int, w *Vector, j int) bool {
	if a, b := v.IsNull(i), w.IsNull(j); a || b {
		return a == b
	}
	switch k := v.Type.Kind; {
	case k.InInts():
		return v.Ints[i] == w.Ints[j]
	case k.IsFloat():
		return math.Float64bits(v.Floats[i]) == math.Float64bits(w.Floats[j])
	case k == Decimal:
		return v.Decimals[i] == w.Decimals[j]
	case k.InData():
		return bytes.Equal(v.Bytes(i), w.Bytes(j))
	case k == Row:
		return sameRow(v.Children, i, w.Children, j)
	}
	a, b := v.Spans[i], w.Spans[j]
	if a.Len != b.Len {
		return false
	}
	for e := range a.Len {
		if !sameRow(v.Children, int(a.Start+e), w.Children, int(b.Start+e)) {
			return false
		}
	}
	return true
}

func sameRow(a []*Vector, i int, b []*Vector, j int) bool {
	for c := range a {
		if !a[c].Same(i, b[c], j) {
			return false
		}
	}
	return true
}

// Size returns the bytes of memory that the vector holds.
func (v *Vector) Size() int {
	size := cap(v.Nulls) + cap(v.Data) + 8*(cap(v.Ints)+cap(v.Floats)+cap(v.Spans)) + 16*cap(v.Decimals)
	for _, c := range v.Children {
		size += c.Size()
	}
	return size
}
