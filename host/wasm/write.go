package wasm

import (
	"math"
	"slices"
	"unsafe"

	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/record"
)

// column is one field of each value in an array: the first is at wire[0], and the next stride bytes on.
type column struct {
	abi.Field
	wire   []byte
	stride int
}

func (c column) field(f abi.Field) column { return column{f, c.wire[f.Offset:], c.stride} }

// words is the 8 bytes at one offset in each value of a column. Its bounds are checked once, not for each value.
type words struct {
	first  unsafe.Pointer
	stride int
}

func (c column) words(offset, n int) words {
	_ = c.wire[(n-1)*c.stride+offset+7]
	return words{unsafe.Pointer(&c.wire[offset]), c.stride}
}

func (w words) get(i int) uint64    { return le.Uint64((*[8]byte)(unsafe.Add(w.first, i*w.stride))[:]) }
func (w words) set(i int, v uint64) { le.PutUint64((*[8]byte)(unsafe.Add(w.first, i*w.stride))[:], v) }

func (in *instance) sizeOf(t *abi.Type) int { return int(t.Stride(in.pointerSize)) }

// put writes the given rows of b into the module as an array of t.
func (in *instance) put(t *abi.Type, v view, b *record.Batch, rows []int32) (address uint32, wire []byte) {
	address, wire = in.array(len(rows) * in.sizeOf(t))
	if len(wire) > 0 {
		in.writeView(column{abi.Field{Name: "value", Type: t}, wire, in.sizeOf(t)}, v, b, rows)
	}
	return address, wire
}

func (in *instance) writeView(c column, v view, b *record.Batch, rows []int32) {
	switch v.column {
	case allZero:
	case inFields:
		for i, f := range c.Type.Fields {
			in.writeView(c.field(f), v.fields[i], b, rows)
		}
	case inChanges:
		changes := make([]int32, len(rows))
		for i, row := range rows {
			changes[i] = int32(b.Change(int(row)))
		}
		in.write(c, changeNames, changes)
	default:
		in.write(c, b.Columns[v.column], rows)
	}
}

var changeNames = func() *record.Vector {
	v := record.NewVector(record.Of(record.String))
	for change := range record.Delete + 1 {
		v.AppendText(change.String())
	}
	return v
}()

func (in *instance) write(c column, v *record.Vector, rows []int32) {
	if c.Type.Kind != abi.Nullable {
		if len(v.Nulls) > 0 && slices.ContainsFunc(rows, func(row int32) bool { return v.IsNull(int(row)) }) {
			abort("field %q is NULL, and its type in the module is not nullable", c.Name)
		}
		in.writeValues(c, v, rows)
		return
	}
	c.Type = c.Type.Element
	in.writeValues(c, v, rows)
	flag := in.sizeOf(c.Type)
	for i, row := range rows {
		if value := c.wire[i*c.stride:]; v.IsNull(int(row)) {
			clear(value[:flag])
		} else {
			value[flag] = 1
		}
	}
}

func (in *instance) writeValues(c column, v *record.Vector, rows []int32) {
	wire, stride := c.wire, c.stride
	switch c.Type.Kind {
	case abi.Int64, abi.Time, abi.Timestamp, abi.Instant:
		ints, values := v.Ints, c.words(0, len(rows))
		for i, row := range rows {
			values.set(i, uint64(ints[row]))
		}
	case abi.Float64:
		floats, values := v.Floats, c.words(0, len(rows))
		for i, row := range rows {
			values.set(i, math.Float64bits(floats[row]))
		}
	case abi.Float32:
		for i, row := range rows {
			le.PutUint32(wire[i*stride:], math.Float32bits(float32(v.Floats[row])))
		}
	case abi.Uint64:
		for i, row := range rows {
			if d := v.Decimals[row]; d.Hi != 0 {
				abort("field %q: %s does not fit the module's uint64", c.Name, record.AppendDecimal(nil, d, 0))
			}
			le.PutUint64(wire[i*stride:], v.Decimals[row].Lo)
		}
	case abi.Decimal:
		for i, row := range rows {
			le.PutUint64(wire[i*stride:], v.Decimals[row].Lo)
			le.PutUint64(wire[i*stride+8:], uint64(v.Decimals[row].Hi))
			le.PutUint64(wire[i*stride+16:], uint64(v.Type.Scale))
		}
	case abi.String, abi.Bytes:
		in.writeStrings(c, v, rows)
	case abi.List, abi.MapOf:
		in.writeLists(c, v, rows)
	case abi.Row:
		for i, f := range c.Type.Fields {
			in.write(c.field(f), v.Children[i], rows)
		}
	default:
		in.writeNarrow(c, v.Ints, rows)
	}
}

// rangeOf returns the least and greatest value of an integer type of under 8 bytes.
func rangeOf(t *abi.Type, size int) (least, greatest int64) {
	if t.Kind == abi.Uint8 || t.Kind == abi.Uint16 || t.Kind == abi.Uint32 {
		return 0, 1<<(8*size) - 1
	}
	return -1 << (8*size - 1), 1<<(8*size-1) - 1
}

func (in *instance) writeNarrow(c column, ints []int64, rows []int32) {
	size := in.sizeOf(c.Type)
	least, greatest := rangeOf(c.Type, size)
	for i, row := range rows {
		switch n, at := ints[row], i*c.stride; {
		case n < least || n > greatest:
			abort("field %q: %d does not fit the module's %s", c.Name, n, c.Type.Kind)
		case size == 4:
			le.PutUint32(c.wire[at:], uint32(n))
		case size == 2:
			le.PutUint16(c.wire[at:], uint16(n))
		default:
			c.wire[at] = byte(n)
		}
	}
}

func (in *instance) writeStrings(c column, v *record.Vector, rows []int32) {
	in.spans = slices.Grow(in.spans[:0], len(rows))
	spans, all, e := in.spans[:len(rows)], v.Spans, noExtent
	for i, row := range rows {
		s := all[row]
		spans[i], e = s, e.with(uint64(s.Start), uint64(s.Len))
	}
	address, room := in.allocate(e.size(len(spans)), true)
	e.pack(room, v.Data, spans, address)
	in.writeSpans(c, spans)
}

func (in *instance) writeSpans(c column, spans []record.Span) {
	addresses := c.words(0, len(spans))
	if in.pointerSize == 4 {
		for i, s := range spans {
			addresses.set(i, uint64(s.Start)|uint64(s.Len)<<32)
		}
		return
	}
	lengths := c.words(8, len(spans))
	for i, s := range spans {
		addresses.set(i, uint64(s.Start))
		lengths.set(i, uint64(s.Len))
	}
}

func (in *instance) writeLists(c column, v *record.Vector, rows []int32) {
	count, size := 0, in.sizeOf(c.Type.Element)
	for _, row := range rows {
		count += int(v.Spans[row].Len)
	}
	address, wire := in.array(count * size)
	elements, spans := make([]int32, 0, count), make([]record.Span, len(rows))
	for i, row := range rows {
		if s := v.Spans[row]; s.Len > 0 {
			spans[i] = record.Span{Start: address + uint32(len(elements)*size), Len: s.Len}
			for e := range s.Len {
				elements = append(elements, int32(s.Start+e))
			}
		}
	}
	in.writeSpans(c, spans)
	if len(wire) > 0 {
		for i, part := range elementsOf(c, wire, size) {
			in.write(part, v.Children[i], elements)
		}
	}
}

// elementsOf returns the columns in the array of a list's elements, or of a map's entries.
func elementsOf(c column, wire []byte, stride int) []column {
	element := column{abi.Field{Name: c.Name, Type: c.Type.Element}, wire, stride}
	if c.Type.Kind == abi.List {
		return []column{element}
	}
	key, value := element.field(element.Type.Fields[0]), element.field(element.Type.Fields[1])
	key.Name, value.Name = c.Name, c.Name
	return []column{key, value}
}
