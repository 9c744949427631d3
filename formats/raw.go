package formats

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

const binaryContent = "application/octet-stream"

var rawSizes = map[record.Kind]int{
	record.Bool: 1, record.Int8: 1, record.Int16: 2, record.Int32: 4, record.Int64: 8, record.Float32: 4, record.Float64: 8,
}

// numberFormat is the raw format of a number or a boolean: its bits. That of a string or bytes is textFormat.
type numberFormat struct {
	column    plan.Column
	size      int
	bigEndian bool
}

func newRaw(name string, spec Spec) (Format, error) {
	bigEndian := spec.Options.OneOf("endianness", "big-endian", "little-endian") == "big-endian"
	column, err := onlyColumn(name, spec)
	if err != nil {
		return nil, err
	}
	if column.Type.Kind.InData() {
		return newText(name, spec)
	}
	spec.Options.Accept("charset")
	size, ok := rawSizes[column.Type.Kind]
	if !ok {
		return nil, fmt.Errorf("column %q: the raw format holds a string, bytes, a boolean, an integer or a float, not %s", column.Name, column.Type.Kind)
	}
	return &numberFormat{column, size, bigEndian}, nil
}

func (*numberFormat) Changelog() bool     { return false }
func (*numberFormat) ContentType() string { return binaryContent }
func (*numberFormat) Cut(data []byte) int { return cutLines(data) }
func (*numberFormat) Header() []byte      { return nil }

func (*numberFormat) Start([]byte, bool) (Format, int, error) {
	return nil, 0, errors.New("raw numbers cannot be read from a file, as their bytes may look like line ends; use csv or json")
}

func (f *numberFormat) NewDecoder() Decoder {
	return &numberDecoder{f, record.NewBatch(Spec{Columns: []plan.Column{f.column}}.schema())}
}

type numberDecoder struct {
	*numberFormat
	batch *record.Batch
}

func (*numberDecoder) Split(records []record.Span, data []byte) []record.Span {
	return splitLines(records, data, true)
}

func (d *numberDecoder) Decode(data []byte, records []record.Span, fail plan.Fail) (*record.Batch, error) {
	b := d.batch
	b.Reset()
	for index, s := range records {
		if int(s.Len) != d.size {
			cause := fmt.Errorf("a raw %s has %d bytes, but the record has %d", d.column.Type.Kind, d.size, s.Len)
			if err := fail(index, inField(d.column.Name, cause)); err != nil {
				return nil, err
			}
			continue
		}
		for _, v := range b.Columns {
			d.appendNumber(v, bytesOf(data, s))
		}
		b.Len, b.Origins = b.Len+1, append(b.Origins, int32(index))
	}
	return b, nil
}

func (d *numberDecoder) appendNumber(v *record.Vector, raw []byte) {
	var buffer [8]byte
	if copy(buffer[:], raw); d.bigEndian {
		slices.Reverse(buffer[:d.size])
	}
	bits, unused := binary.LittleEndian.Uint64(buffer[:]), 64-8*d.size
	switch v.Type.Kind {
	case record.Bool:
		v.Ints = append(v.Ints, int64(min(bits, 1)))
	case record.Float32:
		v.Floats = append(v.Floats, float64(math.Float32frombits(uint32(bits))))
	case record.Float64:
		v.Floats = append(v.Floats, math.Float64frombits(bits))
	default:
		v.Ints = append(v.Ints, int64(bits)<<unused>>unused)
	}
}

func (f *numberFormat) NewEncoder() Encoder {
	return valueEncoder(f.column.Name, func(data []byte, v *record.Vector, row int) []byte {
		var bits uint64
		switch v.Type.Kind {
		case record.Float32:
			bits = uint64(math.Float32bits(float32(v.Floats[row])))
		case record.Float64:
			bits = math.Float64bits(v.Floats[row])
		default:
			bits = uint64(v.Ints[row])
		}
		start := len(data)
		if data = binary.LittleEndian.AppendUint64(data, bits)[:start+f.size]; f.bigEndian {
			slices.Reverse(data[start:])
		}
		return data
	})
}
