package wasm

import (
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// produce charges n values of the given size to the batch's output, before the host spends memory on them.
func (in *instance) produce(n uint64, size int) {
	if n > mostOutput || int64(n)*int64(size) > in.output {
		abort("the module gave more than %s of results or state for one record; make it give less, or raise --max-module-output",
			options.FormatSize(in.config.Limits.Output))
	}
	in.output -= int64(n) * int64(size)
}

// leastCost is what the host holds for any value, however small it is in the module.
const leastCost = 8

// results returns the bytes of an array that the module gave.
func (in *instance) results(t *abi.Type, address uint32, n int) []byte {
	in.produce(uint64(n), max(in.sizeOf(t), leastCost))
	return in.at(uint64(address), uint64(n*in.sizeOf(t)))
}

// take appends n values of t to the vectors of its parts. After a fault they must be truncated.
func (in *instance) take(t *abi.Type, wire []byte, n int, vectors []*record.Vector) {
	if n == 0 {
		return
	}
	for i, f := range partsOf(t) {
		in.read(column{f, wire[f.Offset:], in.sizeOf(t)}, n, vectors[i])
	}
}

// extend adds n places to s, and returns them.
func extend[T any](s *[]T, n int) []T {
	*s = slices.Grow(*s, n)[:len(*s)+n]
	return (*s)[len(*s)-n:]
}

func (in *instance) read(c column, n int, v *record.Vector) {
	wire, stride := c.wire, c.stride
	switch c.Type.Kind {
	case abi.Int64, abi.Timestamp, abi.Instant, abi.Time:
		ints, values := extend(&v.Ints, n), c.words(0, n)
		for i := range ints {
			ints[i] = int64(values.get(i))
		}
		if c.Type.Kind == abi.Time && (slices.Min(ints) < 0 || slices.Max(ints) >= (24*time.Hour).Microseconds()) {
			abort("field %q: the module gave a time of day that is not within a day", c.Name)
		}
	case abi.Float64:
		floats, values := extend(&v.Floats, n), c.words(0, n)
		for i := range floats {
			floats[i] = math.Float64frombits(values.get(i))
		}
	case abi.Float32:
		for i, floats := 0, extend(&v.Floats, n); i < n; i++ {
			floats[i] = float64(math.Float32frombits(le.Uint32(wire[i*stride:])))
		}
	case abi.Uint64:
		for i, decimals := 0, extend(&v.Decimals, n); i < n; i++ {
			decimals[i] = record.Int128{Lo: le.Uint64(wire[i*stride:])}
		}
	case abi.Decimal:
		readDecimals(c, extend(&v.Decimals, n))
	case abi.String, abi.Bytes:
		in.readStrings(c, n, v)
	case abi.List, abi.MapOf:
		in.readLists(c, n, v)
	case abi.Nullable:
		in.readNullable(c, n, v)
	case abi.Row:
		for i, f := range c.Type.Fields {
			in.read(c.field(f), n, v.Children[i])
		}
		v.Rows += n
	default:
		in.readNarrow(c, extend(&v.Ints, n))
	}
}

func (in *instance) readNarrow(c column, ints []int64) {
	size, isBool := in.sizeOf(c.Type), c.Type.Kind == abi.Bool
	least, _ := rangeOf(c.Type, size)
	for i := range ints {
		var n int64
		switch at := i * c.stride; {
		case size == 4:
			n = int64(le.Uint32(c.wire[at:]))
		case size == 2:
			n = int64(le.Uint16(c.wire[at:]))
		case isBool:
			n = int64(bit(c.wire[at] != 0))
		default:
			n = int64(c.wire[at])
		}
		ints[i] = (n ^ -least) + least // extends the sign, if the type has one
	}
}

func readDecimals(c column, decimals []record.Int128) {
	for i := range decimals {
		value := c.wire[i*c.stride:]
		digits, scale := record.Int128{Lo: le.Uint64(value), Hi: int64(le.Uint64(value[8:]))}, le.Uint64(value[16:])
		if scale > abi.MaxPrecision || !digits.Fits(abi.MaxPrecision) {
			abort("field %q: the module gave a decimal of more than %d digits", c.Name, abi.MaxPrecision)
		}
		var ok bool
		if decimals[i], ok = digits.Rescale(int(scale), c.Type.Scale); !ok || !decimals[i].Fits(c.Type.Precision) {
			abort("field %q: %s does not fit DECIMAL(%d, %d)", c.Name, record.AppendDecimal(nil, digits, int(scale)), c.Type.Precision, c.Type.Scale)
		}
	}
}

// readNullable reads from a copy in which each NULL is zero, since the module may have left anything there.
func (in *instance) readNullable(c column, n int, v *record.Vector) {
	c.Type = c.Type.Element
	size, first := in.sizeOf(c.Type), v.Len()
	nulls := 0
	for i := range n {
		nulls += int(bit(c.wire[i*c.stride+size] == 0))
	}
	if nulls == 0 {
		in.read(c, n, v)
		return
	}
	clean := make([]byte, n*size)
	v.SetNull(first+n-1, true)
	for i := range n {
		value := c.wire[i*c.stride:]
		if v.Nulls[first+i] = value[size] == 0; value[size] != 0 {
			copy(clean[i*size:], value[:size])
		}
	}
	in.read(column{c.Field, clean, size}, n, v)
}

// readSpans reads addresses and lengths, of which it checks only that they have 32 bits.
func (in *instance) readSpans(c column, spans []record.Span) extent {
	addresses, e := c.words(0, len(spans)), noExtent
	if in.pointerSize == 4 {
		for i := range spans {
			both := addresses.get(i)
			spans[i], e = record.Span{Start: uint32(both), Len: uint32(both >> 32)}, e.with(u32(both), both>>32)
		}
		return e
	}
	lengths := c.words(8, len(spans))
	for i := range spans {
		address, length := addresses.get(i), lengths.get(i)
		if address|length > math.MaxUint32 && length > 0 {
			outside(address, length)
		}
		spans[i], e = record.Span{Start: uint32(address), Len: uint32(length)}, e.with(address, length)
	}
	return e
}

func (in *instance) readStrings(c column, n int, v *record.Vector) {
	spans, from := extend(&v.Spans, n), len(v.Data)
	e := in.readSpans(c, spans)
	if e.total > 0 {
		in.at(e.from, e.to-e.from)
	}
	in.produce(e.total, 1)
	e.pack(extend(&v.Data, e.size(n)), in.data, spans, uint32(from))
	if c.Type.Kind == abi.String && !validStrings(v.Data, from, spans) {
		abort("field %q: the module gave a string that is not UTF-8; cut strings between characters, or use bytes", c.Name)
	}
}

func (in *instance) readLists(c column, n int, v *record.Vector) {
	spans, size := extend(&v.Spans, n), in.sizeOf(c.Type.Element)
	e := in.readSpans(c, spans)
	in.produce(e.total, max(size, leastCost))
	count := int(e.total)
	wire, next := make([]byte, 0, count*size), uint32(v.Children[0].Len())
	for i, s := range spans {
		wire = append(wire, in.at(uint64(s.Start), uint64(s.Len)*uint64(size))...)
		spans[i].Start = next
		next += s.Len
	}
	if count > 0 {
		for i, part := range elementsOf(c, wire, size) {
			in.read(part, count, v.Children[i])
		}
	}
}
