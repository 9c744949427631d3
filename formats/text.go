package formats

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// textFormat makes each line or message the value of one column, as it is.
type textFormat struct {
	name   string
	column plan.Column
}

func newText(name string, spec Spec) (Format, error) {
	column, err := onlyColumn(name, spec)
	if err != nil {
		return nil, err
	}
	if !column.Type.Kind.InData() && !spec.Writing {
		return nil, fmt.Errorf("the %s format gives a string, but column %q is %s; use json or csv", name, column.Name, column.Type.Kind)
	}
	return withCharset(&textFormat{name, column}, spec), nil
}

func onlyColumn(name string, spec Spec) (plan.Column, error) {
	if len(spec.Columns) != 1 {
		return plan.Column{}, fmt.Errorf("the %s format holds one column, but there are %d; use json or csv", name, len(spec.Columns))
	}
	return spec.Columns[0], nil
}

func (*textFormat) Changelog() bool     { return false }
func (*textFormat) Cut(data []byte) int { return cutLines(data) }
func (*textFormat) Header() []byte      { return nil }

func (f *textFormat) ContentType() string {
	if f.column.Type.Kind == record.Bytes {
		return binaryContent
	}
	return "text/plain"
}

func (f *textFormat) Start(head []byte, atEOF bool) (Format, int, error) {
	if f.column.Type.Kind == record.Bytes {
		return f, 0, nil
	}
	skip, ready, err := startOfText(head, atEOF)
	if !ready {
		return nil, 0, err
	}
	return f, skip, nil
}

func (f *textFormat) NewDecoder() Decoder {
	d := &textDecoder{format: f, values: record.NewVector(f.column.Type)}
	if !f.column.Unused {
		d.batch.Columns = []*record.Vector{d.values}
	}
	return d
}

type textDecoder struct {
	format *textFormat
	values *record.Vector
	batch  record.Batch
}

func (*textDecoder) Split(records []record.Span, data []byte) []record.Span {
	return splitLines(records, data, true)
}

func (d *textDecoder) Decode(data []byte, records []record.Span, fail plan.Fail) (*record.Batch, error) {
	first, last := extent(records)
	data = data[first:last:last]
	binary := d.values.Type.Kind == record.Bytes
	allValid := !binary && isUTF8(data)
	charset := d.format.name + ".charset"
	spans, origins := d.values.Spans[:0], d.batch.Origins[:0]
	for index, s := range records {
		s.Start -= uint32(first)
		var err error
		switch {
		case s.Len > MaxRecordSize:
			err = ErrTooLarge
		case !binary && (!allValid || cutsCharacter(data, int(s.Start), int(s.Start+s.Len))):
			err = checkText(bytesOf(data, s), charset)
		}
		if err == nil {
			spans, origins = append(spans, s), append(origins, int32(index))
		} else if err = fail(index, err); err != nil {
			return nil, err
		}
	}
	d.values.Spans, d.values.Data = spans, data
	d.batch.Len, d.batch.Origins = len(spans), origins
	return &d.batch, nil
}

func (f *textFormat) NewEncoder() Encoder {
	return valueEncoder(f.column.Name, func(data []byte, v *record.Vector, row int) []byte {
		if v.Type.Kind.InData() {
			return append(data, v.Bytes(row)...)
		}
		return appendBare(data, v, row, ' ')
	})
}

// valueEncoder returns the encoder of a format whose record is one value.
func valueEncoder(name string, appendValue func([]byte, *record.Vector, int) []byte) Encoder {
	return rowEncoder(func(data []byte, b *record.Batch, row int) ([]byte, error) {
		if b.Columns[0].IsNull(row) {
			return nil, inField(name, errors.New("this format cannot write NULL; leave the row out, or use json"))
		}
		return appendValue(data, b.Columns[0], row), nil
	})
}
