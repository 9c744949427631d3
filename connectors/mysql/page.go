package mysql

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc64"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// page is a chunk's rows as text, value after value.
type page struct {
	source *source
	values *record.Vector
	width  int
	// first is the number of rows before it.
	first int64
}

var spareValues = sync.Pool{New: func() any { return record.NewVector(record.Of(record.Bytes)) }}

func (s *source) newPage() *page {
	return &page{s, spareValues.Get().(*record.Vector), max(1, len(s.columns)+len(s.key)), s.offset}
}

func (p *page) rows() int              { return len(p.values.Spans) / p.width }
func (p *page) size() int              { return len(p.values.Data) + 8*len(p.values.Spans) }
func (p *page) at(row, column int) int { return row*p.width + column }

var digestTable = crc64.MakeTable(crc64.ECMA)

// digest continues a checksum over the page's values. It does not depend on where pages end.
func (p *page) digest(sum uint64) uint64 {
	length := make([]byte, 4)
	for i := range p.values.Spans {
		value := p.values.Bytes(i)
		if binary.BigEndian.PutUint32(length, uint32(len(value))); p.values.IsNull(i) {
			length[0] = 0xff
		}
		sum = crc64.Update(crc64.Update(sum, digestTable, length), digestTable, value)
	}
	return sum
}

func (p *page) Release() {
	p.values.Reset()
	spareValues.Put(p.values)
}

// collector adds each value that is scanned into it to a page.
type collector struct{ *page }

func (c *collector) Scan(value any) error {
	v := c.values
	start := len(v.Data)
	switch value := value.(type) {
	case nil:
		v.AppendNull()
		return nil
	case []byte:
		v.Data = append(v.Data, value...)
	case int64:
		v.Data = strconv.AppendInt(v.Data, value, 10)
	case float32:
		v.Data = strconv.AppendFloat(v.Data, float64(value), 'g', -1, 32)
	case float64:
		v.Data = strconv.AppendFloat(v.Data, value, 'g', -1, 64)
	default:
		v.Data = fmt.Append(v.Data, value)
	}
	v.Spans = append(v.Spans, record.Span{Start: uint32(start), Len: uint32(len(v.Data) - start)})
	return nil
}

// value returns false for NULL, and for the date 0000-00-00, which older tables use in its place.
func (p *page) value(row, column int) ([]byte, bool) {
	i, f := p.at(row, column), p.source.columns[column].family
	text := p.values.Bytes(i)
	isDate := f == dates || f == datetimes || f == timestamps
	return text, !p.values.IsNull(i) && (!isDate || !bytes.HasPrefix(text, []byte("0000-00-00")))
}

func (p *page) appendJSON(dst []byte, row int) []byte {
	dst = append(dst, '{')
	for i, c := range p.source.columns {
		var value any
		switch text, ok := p.value(row, i); {
		case !ok:
		case c.isNumber() || c.typeName == "json":
			value = bareJSON(text)
		case c.family == binaries:
			value = text
		case c.family == timestamps:
			value = string(text) + "Z"
		default:
			value = string(text)
		}
		dst = appendMember(dst, c.name, value)
	}
	return append(dst, '}')
}

func (p *page) Describe(row int) connectors.Original {
	s := p.source
	place := fmt.Sprintf("%s, row %d", s.identity(), p.first+int64(row)+1)
	var key []string
	for k, c := range s.key {
		key = append(key, c.name+" = "+record.Quote(p.values.Bytes(p.at(row, len(s.columns)+k))))
	}
	if key != nil {
		place += " (" + strings.Join(key, ", ") + ")"
	}
	return connectors.Original{Place: place, Data: p.appendJSON(nil, row)}
}

// decoder is one worker's.
type decoder struct {
	batch   *record.Batch
	parsers []parser
	line    []byte
}

// parser appends the value that the server spelled.
type parser func(v *record.Vector, text []byte) error

func (s *source) newDecoder() (*decoder, error) {
	d := &decoder{batch: record.NewBatch(s.schema)}
	for i, f := range s.schema {
		parse, err := s.newParser(f.Type, s.columns[i])
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
		d.parsers = append(d.parsers, parse)
	}
	return d, nil
}

func (s *source) newParser(t *record.Type, c *column) (parser, error) {
	switch {
	case isNested(t):
		return nestedParser(t, s.declared.Module)
	case c.family == timestamps && t.Kind == record.String:
		var local []byte
		return func(v *record.Vector, text []byte) error {
			instant, err := record.ParseTimestamp(text, record.TimestampLTZ, nil)
			local = record.AppendTimestamp(local[:0], record.WallClock(instant, s.zone), ' ', c.size)
			v.AppendBytes(local)
			return err
		}, nil
	case c.family == timestamps && t.Kind.IsTimestamp():
		return func(v *record.Vector, text []byte) error {
			err := v.AppendParsed(text, nil) // The session's zone is UTC.
			if last := len(v.Ints) - 1; err == nil && t.Kind == record.Timestamp {
				v.Ints[last] = record.WallClock(v.Ints[last], s.zone)
			}
			return err
		}, nil
	}
	return func(v *record.Vector, text []byte) error {
		if c.family == binaries && t.Kind == record.String && !utf8.Valid(text) {
			return errNotUTF8
		}
		return v.AppendParsed(text, s.zone)
	}, nil
}

func nestedParser(t *record.Type, module bool) (parser, error) {
	format, err := nestedFormat(t, module)
	if err != nil {
		return nil, err
	}
	decoder, spans := format.NewDecoder(), make([]record.Span, 1)
	var object []byte
	return func(v *record.Vector, text []byte) error {
		object = append(append(append(object[:0], nestedPrefix...), text...), nestedSuffix...)
		spans[0].Len = uint32(len(object))
		one, err := decoder.Decode(object, spans, causeOnly)
		if err == nil {
			v.Append(one.Columns[0], 0)
		}
		return err
	}, nil
}

func (p *page) Decode(w *plan.Worker, fail plan.Fail) (*record.Batch, int, error) {
	d := plan.Local(w, p.source, func() *decoder {
		d, _ := p.source.newDecoder() // It worked in Open.
		return d
	})
	b := d.batch
	b.Reset()
	for row := range p.rows() {
		if err := p.decodeRow(d, row); err == nil {
			b.Len, b.Origins = b.Len+1, append(b.Origins, int32(row))
			continue
		} else if err = fail(row, err); err != nil {
			return nil, 0, err
		}
		b.Truncate(b.Len)
	}
	return b, p.rows(), nil
}

var errUnexpectedNull = errors.New("it is NULL, which the job's type does not allow")

func (p *page) decodeRow(d *decoder, row int) (err error) {
	if p.source.asLines {
		d.line = p.appendJSON(d.line[:0], row)
		d.batch.Columns[0].AppendBytes(d.line)
		return nil
	}
	for i, v := range d.batch.Columns {
		switch text, ok := p.value(row, i); {
		case ok:
			err = d.parsers[i](v, text)
		case v.Type.Nullable:
			v.AppendNull()
		default:
			err = errUnexpectedNull
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", quoteName(p.source.columns[i].name), err)
		}
	}
	return nil
}
