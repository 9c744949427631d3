package formats

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/record"
)

// jsonReader turns tokens into the values of columns.
type jsonReader struct {
	jsonScanner
	loose bool
	// requireAll refuses a missing field even if it is nullable. With zeroDates, MySQL's 0000-00-00 is NULL.
	requireAll, zeroDates bool
}

// jsonColumn is a vector, and where its values come from.
type jsonColumn struct {
	name   string
	vector *record.Vector
	slot   int
	// unit, if set, says that the value is a count of this since the epoch.
	unit time.Duration
	// parts are the fields of a row, the element of a list, or the key and value of a map.
	parts []jsonColumn
	// An element or a map's value is scanned on its own, into tokens; if it is a row, then by object.
	object *object
	tokens []token
}

func (r *jsonReader) newColumn(name string, v *record.Vector, slot int) jsonColumn {
	t := v.Type
	c := jsonColumn{name: name, vector: v, slot: slot}
	if t.Kind == record.Row {
		c.parts = r.newColumns(newObject(t.Fields, r.loose), v.Children)
		return c
	}
	for _, child := range v.Children {
		part := r.newColumn("", child, 0)
		part.tokens = make([]token, 1)
		if child.Type.Kind == record.Row {
			part.object = newObject(child.Type.Fields, r.loose)
			part.tokens = make([]token, 1+part.object.width)
		}
		c.parts = append(c.parts, part)
	}
	return c
}

// newColumns returns the columns for an object's fields.
func (r *jsonReader) newColumns(o *object, vectors []*record.Vector) []jsonColumn {
	columns := make([]jsonColumn, len(vectors))
	for i, v := range vectors {
		columns[i] = r.newColumn(o.schema[i].Name, v, o.slots[i])
	}
	return columns
}

// appendFields adds a value to each column. It spares the commonest the way through loops that are made for blocks.
func (r *jsonReader) appendFields(columns []jsonColumn, tokens []token) error {
	for i := range columns {
		c := &columns[i]
		if t, v := &tokens[c.slot], c.vector; t.kind == plainString && v.Type.Kind == record.String {
			v.Spans = append(v.Spans, t.inside())
			continue
		} else if t.kind == digitsToken && v.Type.Kind.IsInteger() {
			if n := digitsValue(r.text, t.span()); n >= 0 && v.Type.Kind.Holds(n) {
				v.Ints = append(v.Ints, n)
				continue
			}
		}
		if err := r.appendColumn(c, tokens, len(tokens)); err != nil {
			return inField(c.name, err)
		}
	}
	return nil
}

// appendBlock adds a value to each column for each row of tokens, and reports whether all could be read.
func (r *jsonReader) appendBlock(columns []jsonColumn, tokens []token, width int) bool {
	for i := 0; i < len(columns) && len(tokens) > 0; i++ {
		if r.appendColumn(&columns[i], tokens, width) != nil {
			return false
		}
	}
	return true
}

// appendColumn adds a column's value in each row of tokens.
func (r *jsonReader) appendColumn(c *jsonColumn, tokens []token, width int) error {
	for at := c.slot; at < len(tokens); at += width {
		if at = r.appendPlain(c, tokens, at, width); at >= len(tokens) {
			break
		}
		if err := r.appendValue(c, tokens[at:]); err != nil {
			return err
		}
	}
	return nil
}

// appendValue adds the value of the first token. Those of a row's fields follow it.
func (r *jsonReader) appendValue(c *jsonColumn, tokens []token) error {
	t, v := tokens[0], c.vector
	switch kind := v.Type.Kind; {
	case t.kind == absent && r.requireAll:
		return errors.New("the value is missing, and fail-on-missing-field is set")
	case t.kind == absent:
		return appendNull(v, "missing")
	case t.kind == nullToken:
		return appendNull(v, "null")
	case kind < record.Row:
		return r.appendText(c, t)
	case kind == record.List && t.kind == arrayToken, kind == record.Map && t.kind == objectToken:
		return r.appendParts(c, t)
	case kind == record.List:
		return r.mismatch(t, "an array")
	case t.kind != objectToken:
		return r.mismatch(t, "an object")
	}
	err := r.appendFields(c.parts, tokens[1:])
	if err == nil {
		v.Rows++
	}
	return err
}

func (r *jsonReader) mismatch(t token, wanted string) error {
	s := t.span()
	if t.kind == plainString || t.kind == escapedString {
		s = t.inside()
	}
	return fmt.Errorf("%s is not %s", record.Quote(bytesOf(r.text, s)), wanted)
}

// appendText adds a scalar. Whether JSON has it in quotes does not matter.
func (r *jsonReader) appendText(c *jsonColumn, t token) error {
	s, err := r.textOf(t)
	v, kind := c.vector, c.vector.Type.Kind
	switch {
	case err != nil:
		return err
	case c.unit != 0:
		return r.appendEpoch(v, bytesOf(r.text, s), c.unit)
	case r.zeroDates && (kind == record.Date || kind.IsTimestamp()) && bytes.HasPrefix(bytesOf(r.text, s), []byte("0000-00-00")):
		return appendNull(v, "MySQL's zero date")
	case kind == record.Bytes && t.kind != plainString && t.kind != escapedString:
		return r.mismatch(t, "a string of base64")
	}
	return r.appendScalar(v, s)
}

func (r *jsonReader) appendEpoch(v *record.Vector, text []byte, unit time.Duration) error {
	scale := 3
	if unit == time.Second {
		scale = 6
	}
	d, err := record.ParseDecimal(text, 18, scale)
	if err != nil {
		return fmt.Errorf("%s is not a time since the epoch", record.Quote(text))
	}
	micros, _ := d.Int64()
	if v.Type.Kind == record.Timestamp {
		micros = record.WallClock(micros, r.zone)
	}
	v.Ints = append(v.Ints, record.TruncateMicros(micros, v.Type.Precision))
	return nil
}

// appendParts adds a list or a map.
func (r *jsonReader) appendParts(c *jsonColumn, t token) error {
	values := &c.parts[len(c.parts)-1]
	first, count := values.vector.Len(), 0
	for i, more := r.firstPart(t); more; i, more = r.nextPart(i) {
		var key token
		var err error
		if t.kind == objectToken {
			key, i = r.key(i)
			err = r.appendText(&c.parts[0], key)
		}
		if err == nil {
			i, err = r.appendPart(values, i)
		}
		switch {
		case err == nil:
			count++
		case t.kind == objectToken:
			return inField(string(bytesOf(r.text, key.inside())), err)
		default:
			return inElement(count, err)
		}
	}
	c.vector.Spans = append(c.vector.Spans, span(first, first+count))
	return nil
}

func (r *jsonReader) appendPart(c *jsonColumn, start int) (int, error) {
	end := r.scanInto(c.object, c.tokens, start)
	if end == failed {
		return failed, r.cause
	}
	return end, r.appendValue(c, c.tokens)
}

// scanInto scans a value into the first token. If it is an object, and o is set, its fields go into the rest.
func (s *jsonScanner) scanInto(o *object, tokens []token, start int) int {
	var end int
	kind := objectToken
	if o != nil && s.text[start] == '{' {
		clear(tokens)
		end = s.object(o, tokens[1:], start, 0)
	} else {
		end, kind = s.value(start, 0)
	}
	tokens[0] = token{start: uint32(start), end: uint32(end), kind: kind}
	return end
}

// scanRecord is scanInto for a whole record. A blank one gives an absent token.
func (s *jsonScanner) scanRecord(o *object, tokens []token, start, end int) error {
	i := start
	if s.text[i] != '{' {
		// Files that were joined end to end, and some producers' messages, have a mark before a record.
		if bytes.HasPrefix(s.text[i:], []byte(byteOrderMark)) {
			i += len(byteOrderMark)
		}
		if i = skipSpace(s.text, i); i == end {
			tokens[0] = token{}
			return nil
		}
	}
	if i = s.scanInto(o, tokens, i); i == end {
		return nil
	}
	if i != failed {
		if i = skipSpace(s.text, i); i == end {
			return nil
		}
		s.fail(i, "the end of the record")
	}
	return s.failure(start, end)
}
