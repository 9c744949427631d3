package formats

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/weirstream/weir/record"
)

func (f *csvFormat) Header() []byte {
	if f.headerMode == "false" || f.headerMode == "auto" && !f.module {
		return nil
	}
	e := f.newEncoder()
	var header []byte
	for _, c := range f.schema {
		header, _ = e.appendText(header, []byte(c.Name))
		header = append(header, f.delimiter)
	}
	return append(header[:max(len(header)-1, 0)], '\n')
}

type csvEncoder struct {
	csvSyntax
	schema record.Schema
	// special marks the bytes that a field cannot hold as they are.
	special [256]bool
	// bareNumbers says that an integer can be neither special nor the null literal.
	bareNumbers bool
	scratch     []byte
}

func (f *csvFormat) NewEncoder() Encoder { return rowEncoder(f.newEncoder().appendRow) }

func (f *csvFormat) newEncoder() *csvEncoder {
	e := &csvEncoder{csvSyntax: f.csvSyntax, schema: f.schema}
	for _, c := range []byte{f.delimiter, f.quote, f.escape, '\n', '\r'} {
		e.special[c] = true
	}
	e.bareNumbers = !e.hasSpecial([]byte("-0123456789")) && !bytes.ContainsAny([]byte(f.nullLiteral), "0123456789")
	return e
}

func (e *csvEncoder) hasSpecial(text []byte) bool {
	for _, c := range text {
		if e.special[c] {
			return true
		}
	}
	return false
}

func (e *csvEncoder) appendRow(data []byte, b *record.Batch, row int) (_ []byte, err error) {
	start := len(data)
	for c, v := range b.Columns {
		if c > 0 {
			data = append(data, e.delimiter)
		}
		switch kind := v.Type.Kind; {
		case v.IsNull(row):
			data = append(data, e.nullLiteral...)
		case kind.IsInteger() && e.bareNumbers:
			data = record.AppendInt(data, v.Ints[row])
		case kind == record.String:
			data, err = e.appendText(data, v.Data[v.Spans[row].Start:][:v.Spans[row].Len])
		default:
			if e.scratch, err = e.appendUnquoted(e.scratch[:0], v, row); err == nil {
				data, err = e.appendText(data, e.scratch)
			}
		}
		if err != nil {
			return nil, inField(e.schema[c].Name, err)
		}
	}
	// A row with nothing in it would be passed over when it is read.
	if len(data)-start < len(b.Columns) && e.quote != noCharacter {
		data = append(append(data[:start], e.quote, e.quote), bytes.Repeat([]byte{e.delimiter}, len(b.Columns)-1)...)
	}
	return data, nil
}

func (e *csvEncoder) appendUnquoted(dst []byte, v *record.Vector, i int) (_ []byte, err error) {
	switch kind := v.Type.Kind; {
	case v.IsNull(i):
		return append(dst, e.nullLiteral...), nil
	case kind == record.Row:
		for c := 0; c < len(v.Children) && err == nil; c++ {
			dst, err = e.appendPart(dst, c, v.Children[c], i)
		}
	case kind == record.List:
		for n := 0; n < int(v.Spans[i].Len) && err == nil; n++ {
			dst, err = e.appendPart(dst, n, v.Children[0], int(v.Spans[i].Start)+n)
		}
	default:
		dst = appendBare(dst, v, i, ' ')
	}
	return dst, err
}

func (e *csvEncoder) appendPart(dst []byte, n int, v *record.Vector, i int) ([]byte, error) {
	if n > 0 {
		dst = append(dst, e.elementDelimiter)
	}
	start := len(dst)
	dst, err := e.appendUnquoted(dst, v, i)
	if bytes.IndexByte(dst[start:], e.elementDelimiter) >= 0 {
		err = fmt.Errorf("%s has %q in it, which separates elements; set array-element-delimiter", record.Quote(dst[start:]), e.elementDelimiter)
	}
	return dst, err
}

// appendText adds a field, in quotes only if it needs them.
func (e *csvEncoder) appendText(dst, text []byte) ([]byte, error) {
	special := e.hasSpecial(text)
	// Bare, these would read back as NULL, as a comment or as a blank line.
	misread := e.hasNullLiteral && string(text) == e.nullLiteral ||
		len(text) > 0 && (isSpace(text[0]) || e.comments && text[0] == '#')
	switch {
	case !special && (!misread || e.quote == noCharacter):
		return appendShort(dst, text), nil
	case e.quote != noCharacter:
		dst = append(dst, e.quote)
		for _, c := range text {
			if (c == e.quote || c == e.escape) && c != noCharacter {
				dst = append(dst, c)
			}
			dst = append(dst, c)
		}
		return append(dst, e.quote), nil
	case e.escape == noCharacter:
		return nil, errors.New(record.Quote(text) + " has a delimiter or a line end in it, and quotes are disabled; set escape-character")
	}
	for _, c := range text {
		if c == '\n' || c == '\r' {
			dst = append(dst, e.escape, escapes[c])
		} else if e.special[c] {
			dst = append(dst, e.escape, c)
		} else {
			dst = append(dst, c)
		}
	}
	return dst, nil
}
