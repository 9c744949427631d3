package formats

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

type csvDecoder struct {
	csvScanner
	format  *csvFormat
	columns []csvColumn
	// block has the fields of a block, row by row.
	block []csvField
}

// csvColumn is a vector, and the position of the field that fills it.
type csvColumn struct {
	name     string
	vector   *record.Vector
	position int
	// isString and largest pick the fast ways.
	isString bool
	largest  int64
}

func (f *csvFormat) NewDecoder() Decoder { return f.newDecoder() }

func (f *csvFormat) newDecoder() *csvDecoder {
	d := &csvDecoder{format: f, reader: newReader(f.reading, f.schema), csvSyntax: f.csvSyntax}
	for i, v := range d.batch.Columns {
		c := csvColumn{name: f.schema[i].Name, vector: v, position: f.positions[i], largest: -1}
		if !f.hasNullLiteral || !slices.ContainsFunc([]byte(f.nullLiteral), isDigit) {
			c.largest = largestOf(v.Type.Kind)
		}
		c.isString = v.Type.Kind == record.String && !f.hasNullLiteral
		d.columns = append(d.columns, c)
	}
	return d
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func (d *csvDecoder) Split(records []record.Span, data []byte) []record.Span {
	first := len(records)
	records = d.split(records, data)
	if d.format.header == nil {
		return records
	}
	// Files that were joined end to end repeat their header, and spreadsheets save an empty row as its delimiters.
	header, kept := d.format.header, records[:first]
	for _, r := range records[first:] {
		line := bytesOf(data, r)
		if c := line[0]; c == d.delimiter && d.isEmptyRow(line) ||
			(c == header[0] || c == byteOrderMark[0]) && bytes.Equal(bytes.TrimPrefix(line, []byte(byteOrderMark)), header) {
			continue
		}
		kept = append(kept, r)
	}
	return kept
}

func (s *csvSyntax) isEmptyRow(line []byte) bool {
	return !slices.ContainsFunc(line, func(c byte) bool { return c != s.delimiter })
}

func (d *csvDecoder) Decode(data []byte, records []record.Span, fail plan.Fail) (*record.Batch, error) {
	return d.decode(d, data, records, fail)
}

func (d *csvDecoder) readBlock(records []record.Span, first int) bool {
	text, width := d.text, d.format.fields
	if width > maxBlockFields || d.comments {
		return false
	}
	d.block = slices.Grow(d.block[:0], len(records)*width)[:len(records)*width]
	var at [blockSize]uint32
	for row, s := range records {
		at[row] = s.Start
	}
	// As in JSON, the records are gone through side by side. Those that are not plain are then scanned on their own.
	for field := 0; field < width && d.escape == noCharacter && !d.spaced; field++ {
		d.sweepField(text, records, at[:], d.block[field:], width)
	}
	for row, s := range records {
		start, end := int(s.Start), int(s.Start+s.Len)
		if start == end || text[end-1] == '\n' || cutsCharacter(text, start, end) {
			return false
		}
		if int(at[row]) != end+1 {
			if d.scan(start, end) != nil || len(d.fields) != width {
				return false
			}
			copy(d.block[row*width:], d.fields)
		}
	}
	for i := range d.columns {
		if d.appendColumn(&d.columns[i], d.block, width) != nil {
			return false
		}
	}
	d.addOrigins(first, len(records))
	return true
}

// maxBlockFields bounds the memory of a block.
const maxBlockFields = 4096

func (d *csvDecoder) read(start, end int) error {
	if end > start && d.text[end-1] == '\n' { // a message may end as a line does
		end = start + int(lineSpan(d.text, start, end-1).Len)
	}
	if start == end || d.comments && d.text[start] == '#' {
		return nil
	}
	if err := d.scan(start, end); err != nil {
		return err
	}
	if len(d.fields) != d.format.fields {
		if err := d.checkFieldCount(start, end); err != nil {
			return err
		}
	}
	for i := range d.columns {
		if err := d.appendColumn(&d.columns[i], d.fields, len(d.fields)); err != nil {
			return d.explain(inField(d.columns[i].name, err))
		}
	}
	d.batch.Len++
	return nil
}

// appendColumn adds a column's value in each row of fields.
func (d *csvDecoder) appendColumn(c *csvColumn, fields []csvField, width int) error {
	v := c.vector
	if c.position < 0 {
		for range len(fields) / width {
			v.AppendNull()
		}
		return nil
	}
	for at := c.position; at < len(fields); at += width {
		if c.isString {
			v.Spans = append(v.Spans, fields[at].Span)
			continue
		}
		if c.largest >= 0 {
			if at = appendDigitFields(v, d.text, c.largest, fields, at, width); at >= len(fields) {
				break
			}
		}
		if err := d.appendField(v, fields[at]); err != nil {
			return err
		}
	}
	return nil
}

// appendDigitFields goes on for as long as the fields are only digits.
func appendDigitFields(v *record.Vector, text []byte, largest int64, fields []csvField, at, width int) int {
	for ; at < len(fields); at += width {
		n := digitsValue(text, fields[at].Span)
		if uint64(n) > uint64(largest) {
			break
		}
		v.Ints = append(v.Ints, n)
	}
	return at
}

// explain returns err, unless the record is a header: as when a file was sent to a topic line by line.
func (d *csvDecoder) explain(err error) error {
	if f := d.format; f.header != nil || f.headerMode == "false" || !slices.EqualFunc(d.names(), f.columns,
		func(name string, c plan.Column) bool { return headerKey(name) == headerKey(c.Name) }) {
		return err
	}
	d.batch.Truncate(d.batch.Len)
	return nil
}

// checkFieldCount allows only empty fields beyond those of the header.
func (d *csvDecoder) checkFieldCount(start, end int) error {
	f, count := d.format, len(d.fields)
	switch {
	case f.header != nil && count > f.fields && !slices.ContainsFunc(d.fields[f.fields:], func(f csvField) bool { return f.Len > 0 }):
		return nil
	case f.header != nil:
		return fmt.Errorf("the record has %s, but the header has %d", fieldCount(count), f.fields)
	}
	advice := ""
	for _, other := range usualDelimiters {
		if other != d.delimiter && bytes.Count(d.text[start:end], []byte{other}) == f.fields-1 && f.fields > 1 {
			advice = fmt.Sprintf(" (if %q separates its fields, set %s.field-delimiter)", other, f.name)
		}
	}
	return fmt.Errorf("the record has %s, not %d%s", fieldCount(count), f.fields, advice)
}

func fieldCount(n int) string {
	if n == 1 {
		return "1 field"
	}
	return fmt.Sprint(n, " fields")
}

func (d *csvDecoder) appendField(v *record.Vector, f csvField) error {
	text, kind := bytesOf(d.text, f.Span), v.Type.Kind
	switch {
	case d.hasNullLiteral && !f.literal && string(text) == d.nullLiteral:
		return appendNull(v, "the null literal")
	case kind.InData():
	case kind == record.List && len(text) == 0:
		v.AppendZero()
		return nil
	case isBlank(text):
		return appendNull(v, "empty")
	case kind >= record.Row:
		return d.appendParts(v, f.Span)
	}
	return d.appendScalar(v, f.Span)
}

// appendParts adds a list or a row, whose parts are separated by the element delimiter.
func (d *csvDecoder) appendParts(v *record.Vector, s record.Span) error {
	text, isRow := d.text[:s.Start+s.Len], v.Type.Kind == record.Row
	count := bytes.Count(text[s.Start:], []byte{d.elementDelimiter}) + 1
	if isRow && count != len(v.Children) {
		return fmt.Errorf("%s does not have %d parts separated by %q", record.Quote(text[s.Start:]), len(v.Children), d.elementDelimiter)
	}
	for i, start := 0, int(s.Start); i < count; i++ {
		end := indexFrom(text, start, d.elementDelimiter)
		part := csvField{Span: span(start, end)}
		if start = end + 1; isRow {
			if err := d.appendField(v.Children[i], part); err != nil {
				return inField(v.Type.Fields[i].Name, err)
			}
		} else if err := d.appendField(v.Children[0], part); err != nil {
			return inElement(i, err)
		}
	}
	if isRow {
		v.Rows++
	} else {
		end := v.Children[0].Len()
		v.Spans = append(v.Spans, span(end-count, end))
	}
	return nil
}
