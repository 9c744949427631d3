package formats

import (
	"errors"
	"math"
	"slices"

	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// jsonStyle is the options for writing JSON.
type jsonStyle struct {
	dateSeparator byte
	omitNulls     bool
	nullKeyMode   string
	nullKey       []byte
	// forShow writes what it can, where output for a program would fail.
	forShow bool
}

func newJSONStyle(o options.Set) *jsonStyle {
	s := &jsonStyle{
		dateSeparator: ' ',
		omitNulls:     o.Bool("encode.ignore-null-fields", false),
		nullKeyMode:   o.OneOf("map-null-key.mode", "FAIL", "DROP", "LITERAL"),
		nullKey:       []byte(o.String("map-null-key.literal", "null")),
	}
	if o.OneOf("timestamp-format.standard", "SQL", "ISO-8601") != "SQL" {
		s.dateSeparator = 'T'
	}
	o.Bool("encode.decimal-as-plain-number", true) // they always are
	return s
}

// AppendJSON appends one row as a JSON object, for people to read. It cannot fail.
func AppendJSON(dst []byte, schema record.Schema, b *record.Batch, row int) []byte {
	style := jsonStyle{dateSeparator: ' ', nullKeyMode: "LITERAL", nullKey: []byte("null"), forShow: true}
	dst, _ = style.appendObject(dst, newJSONFields(schema), b.Columns, row)
	return dst
}

// jsonField is a field with its key spelled ahead of time, as `,"name":`.
type jsonField struct {
	name  string
	key   []byte
	parts []jsonField
	// room is what a jsonWriter's lanes have for the value.
	room int
}

func newJSONFields(schema record.Schema) []jsonField {
	fields := make([]jsonField, len(schema))
	for i, f := range schema {
		key, _ := appendString([]byte(","), []byte(f.Name))
		key = append(key, ':')
		fields[i] = jsonField{name: f.Name, key: slices.Grow(key, shortCopy), parts: newJSONFields(f.Type.Fields)}
	}
	return fields
}

// shortCopy is the most bytes that appendShort moves at once.
const shortCopy = 32

// appendShort is append for text that is mostly short: one fixed move in place of a call.
func appendShort(dst, text []byte) []byte {
	if n := len(dst); len(text) <= shortCopy && cap(text) >= shortCopy && cap(dst)-n >= shortCopy {
		*(*[shortCopy]byte)(dst[n : n+shortCopy]) = *(*[shortCopy]byte)(text[:shortCopy])
		return dst[:n+len(text)]
	}
	return append(dst, text...)
}

func (s *jsonStyle) appendObject(dst []byte, fields []jsonField, vectors []*record.Vector, row int) (_ []byte, err error) {
	start := len(dst)
	for c, v := range vectors {
		f := &fields[c]
		if s.omitNulls && v.IsNull(row) {
			continue
		}
		if dst, err = s.appendValue(appendShort(dst, f.key), f, v, row); err != nil {
			return nil, inField(f.name, err)
		}
	}
	return enclose(dst, start, '{', '}'), nil
}

// enclose finishes the parts from start on, each of which has a comma before it.
func enclose(dst []byte, start int, opener, closer byte) []byte {
	if len(dst) == start {
		return append(dst, opener, closer)
	}
	dst[start] = opener
	return append(dst, closer)
}

func (s *jsonStyle) appendValue(dst []byte, f *jsonField, v *record.Vector, i int) ([]byte, error) {
	if v.IsNull(i) {
		return append(dst, "null"...), nil
	}
	switch kind := v.Type.Kind; kind {
	case record.String:
		return s.appendText(dst, v.Data[v.Spans[i].Start:][:v.Spans[i].Len])
	case record.Int8, record.Int16, record.Int32, record.Int64:
		return record.AppendInt(dst, v.Ints[i]), nil
	case record.Decimal:
		return record.AppendDecimal(dst, v.Decimals[i], v.Type.Scale), nil
	case record.Bool:
		return appendBare(dst, v, i, 0), nil
	case record.Float32, record.Float64:
		if math.Abs(v.Floats[i]) <= math.MaxFloat64 { // NaN and Infinity go in quotes
			return record.AppendFloat(dst, v.Floats[i], kind), nil
		}
	case record.Row:
		return s.appendObject(dst, f.parts, v.Children, i)
	case record.List:
		return s.appendList(dst, f, v, i)
	case record.Map:
		return s.appendMap(dst, f, v, i)
	}
	return s.appendQuoted(dst, v, i), nil
}

func (s *jsonStyle) appendQuoted(dst []byte, v *record.Vector, i int) []byte {
	return append(appendBare(append(dst, '"'), v, i, s.dateSeparator), '"')
}

func (s *jsonStyle) appendList(dst []byte, f *jsonField, v *record.Vector, i int) (_ []byte, err error) {
	start, first := len(dst), int(v.Spans[i].Start)
	for e := range int(v.Spans[i].Len) {
		if dst, err = s.appendValue(append(dst, ','), &f.parts[0], v.Children[0], first+e); err != nil {
			return nil, inElement(e, err)
		}
	}
	return enclose(dst, start, '[', ']'), nil
}

func (s *jsonStyle) appendMap(dst []byte, f *jsonField, v *record.Vector, i int) (_ []byte, err error) {
	start, keys := len(dst), v.Children[0]
	for e := int(v.Spans[i].Start); e < int(v.Spans[i].Start+v.Spans[i].Len); e++ {
		key := s.nullKey
		switch null := keys.IsNull(e); {
		case null && s.nullKeyMode == "DROP":
			continue
		case null && s.nullKeyMode == "FAIL":
			return nil, errors.New("JSON cannot hold a map's NULL key; set map-null-key.mode to DROP or LITERAL")
		case !null && keys.Type.Kind == record.String:
			key = keys.Bytes(e)
		case !null:
			key = appendBare(nil, keys, e, s.dateSeparator)
		}
		if dst, err = s.appendText(append(dst, ','), key); err != nil {
			return nil, err
		}
		if dst, err = s.appendValue(append(dst, ':'), &f.parts[1], v.Children[1], e); err != nil {
			return nil, inField(string(key), err)
		}
	}
	return enclose(dst, start, '{', '}'), nil
}

func (s *jsonStyle) appendText(dst, text []byte) ([]byte, error) {
	longer, valid := appendString(dst, text)
	switch {
	case valid:
	case s.forShow:
		longer, _ = appendString(dst, []byte(string([]rune(string(text)))))
	default:
		return nil, errors.New(record.Quote(text) + " is not UTF-8, which JSON must be; make it a field of bytes")
	}
	return longer, nil
}

var escapes = [...]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

// appendString appends text in quotes, and reports whether it is UTF-8.
func appendString(dst, text []byte) (_ []byte, valid bool) {
	dst = append(dst, '"')
	var seen uint64
	from := 0
	for i := 0; i < len(text); {
		w := wordAtMost(text, i, ' ')
		seen |= w
		marks := markSpecial(w)
		if i += firstMark(marks); marks == 0 {
			continue
		}
		c := text[i]
		if dst = appendShort(dst, text[from:i]); escapes[c] != 0 {
			dst = append(dst, '\\', escapes[c])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		}
		i++
		from = i
	}
	return append(appendShort(dst, text[from:]), '"'), seen&highBits == 0 || isUTF8(text)
}
