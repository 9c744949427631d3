package formats

import (
	"errors"
	"math"
	"slices"
	"unsafe"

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
	// spelled is the JSON of the last timestamp, which was micros. A window's bounds are the same in row after row.
	spelled []byte
	micros  int64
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
		f, null := &fields[c], v.IsNull(row)
		if null && s.omitNulls {
			continue
		}
		dst = appendShort(dst, f.key)
		switch kind := v.Type.Kind; { // the commonest values are spared a call
		case !null && kind.IsInteger():
			dst = record.AppendInt(dst, v.Ints[row])
			continue
		case !null && kind == record.String:
			if longer, ok := appendPlainString(dst, v.Data, v.Spans[row]); ok {
				dst = longer
				continue
			}
		case !null && kind == record.Decimal:
			dst = record.AppendDecimal(dst, v.Decimals[row], v.Type.Scale)
			continue
		case !null && kind.IsTimestamp():
			if len(f.spelled) == 0 || f.micros != v.Ints[row] {
				f.micros, f.spelled = v.Ints[row], s.appendQuoted(f.spelled[:0], v, row)
			}
			dst = appendShort(dst, f.spelled)
			continue
		}
		if dst, err = s.appendValue(dst, f, v, row); err != nil {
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
	case record.Bool, record.Decimal:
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

// appendPlainString is appendString for ASCII that needs no escape, with no branch on its length within 16 bytes.
// It reports whether the string was such, and had the room around it.
func appendPlainString(dst, data []byte, s record.Span) ([]byte, bool) {
	const step = 16
	length, at := int(s.Len), len(dst)
	if int(s.Start)+length+step > len(data) || at+length+step+1 > cap(dst) {
		return nil, false
	}
	from, to := unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), s.Start), unsafe.Add(unsafe.Pointer(unsafe.SliceData(dst)), at+1)
	for i := 0; ; i += step {
		first, second := wordAt(from, i), wordAt(from, i+8)
		*(*[2]uint64)(unsafe.Add(to, i)) = [2]uint64{first, second}
		first, second = markSpecial(first)|first&highBits, markSpecial(second)|second&highBits
		if left := length - i; left <= step {
			plain := firstMark(first)
			dst = dst[:at+length+2]
			dst[at], dst[at+length+1] = '"', '"'
			return dst, plain+firstMark(second)&-(plain>>3) >= left
		} else if first|second != 0 {
			return nil, false
		}
	}
}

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
