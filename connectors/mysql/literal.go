package mysql

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Rows travel as SQL text. Prepared statements cost the server the same, and cost weir an allocation for each value.
// A literal never has a backslash, so it means the same under every sql_mode.

const (
	hexText  = "_utf8mb4 x'"
	hexBytes = "x'"
)

// speller appends value i of v, which is not NULL, as a literal. It is not safe for concurrent use.
type speller func(dst []byte, v *record.Vector, i int) ([]byte, error)

// newSpeller is for a type that the column takes. It cuts a value to the column's digits, as MySQL would round a time
// that MariaDB cuts, and as a delete must name the key that was stored.
func newSpeller(t *record.Type, c *column, zone *time.Location) (speller, error) {
	switch k := t.Kind; {
	case isNested(t):
		return nestedSpeller(t, c)
	case k == record.String && c.parsedType() != nil:
		return parsingSpeller(c, zone)
	case k.InData():
		return func(dst []byte, v *record.Vector, i int) ([]byte, error) { return c.appendData(dst, v.Bytes(i)) }, nil
	case c.family == texts:
		var text []byte
		return func(dst []byte, v *record.Vector, i int) ([]byte, error) {
			if t.Kind == record.TimestampLTZ {
				text = append(record.AppendTimestamp(text[:0], v.Ints[i], ' ', t.Precision), 'Z')
			} else {
				text = v.Spell(text[:0], i, zone)
			}
			return c.appendData(dst, text)
		}, nil
	case k == record.Bool:
		return func(dst []byte, v *record.Vector, i int) ([]byte, error) {
			return strconv.AppendBool(dst, v.Ints[i] != 0), nil
		}, nil
	case k.IsInteger():
		return c.appendInteger, nil
	case k.IsFloat():
		return c.appendFloat, nil
	case k == record.Decimal:
		return c.appendDecimal, nil
	}
	return func(dst []byte, v *record.Vector, i int) ([]byte, error) {
		return append(c.appendTime(append(dst, '\''), v.Ints[i], t.Kind, zone), '\''), nil
	}, nil
}

func parsingSpeller(c *column, zone *time.Location) (speller, error) {
	parsed := record.NewVector(c.parsedType())
	spell, err := newSpeller(parsed.Type, c, zone)
	return func(dst []byte, v *record.Vector, i int) ([]byte, error) {
		parsed.Reset()
		if err := parsed.AppendParsed(v.Bytes(i), zone); err != nil {
			return dst, err
		}
		return spell(dst, parsed, 0)
	}, err
}

// A nested value is JSON. The format knows only rows, so the value passes as the one field of an object.
const nestedPrefix, nestedSuffix = `{"v":`, `}`

func nestedFormat(t *record.Type, module bool) (formats.Format, error) {
	return formats.New("json", formats.Spec{Columns: []plan.Column{{Name: "v", Type: t}}, Module: module})
}

func causeOnly(_ int, cause error) error { return cause }

func nestedSpeller(t *record.Type, c *column) (speller, error) {
	format, err := nestedFormat(t, false)
	if err != nil {
		return nil, err
	}
	encoder, one := format.NewEncoder(), &record.Batch{Len: 1, Columns: []*record.Vector{record.NewVector(t)}}
	var text []byte
	var spans []record.Span
	return func(dst []byte, v *record.Vector, i int) (_ []byte, err error) {
		one.Columns[0].Reset()
		one.Columns[0].Append(v, i)
		if text, spans, err = encoder.Encode(text[:0], spans[:0], one, false, causeOnly); err != nil {
			return dst, err
		}
		return c.appendData(dst, text[len(nestedPrefix):len(text)-len(nestedSuffix)])
	}, nil
}

func (c *column) appendInteger(dst []byte, v *record.Vector, i int) ([]byte, error) {
	n := v.Ints[i]
	if n < c.least || n > c.most {
		return dst, fmt.Errorf("%d does not fit %s", n, c.declaration)
	}
	return strconv.AppendInt(dst, n, 10), nil
}

func (c *column) appendFloat(dst []byte, v *record.Vector, i int) ([]byte, error) {
	f := v.Floats[i]
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return dst, fmt.Errorf("MySQL cannot store %s", v.Print(nil, i))
	}
	switch {
	case c.family == floats && math.Abs(f) <= math.MaxFloat32:
		f = float64(float32(f))
	case c.family == decimals:
		if d, ok := record.DecimalOfFloat(f, c.scale); ok {
			return record.AppendDecimal(dst, d, c.scale), nil
		}
	}
	return strconv.AppendFloat(dst, f, 'e', -1, 64), nil
}

func (c *column) appendDecimal(dst []byte, v *record.Vector, i int) ([]byte, error) {
	d, scale := v.Decimals[i], v.Type.Scale
	if c.family == decimals && c.scale < scale {
		d, _ = d.Rescale(scale, c.scale) // Fewer digits always fit.
		scale = c.scale
	}
	return record.AppendDecimal(dst, d, scale), nil
}

// appendTime spells a value for a TIMESTAMP column in UTC, which is then the session's zone.
func (c *column) appendTime(dst []byte, n int64, k record.Kind, zone *time.Location) []byte {
	switch {
	case k == record.Date:
		return record.AppendDate(dst, n)
	case k == record.Time:
		return record.AppendTime(dst, record.TruncateMicros(n, c.size), c.size)
	case k == record.Timestamp && c.family == timestamps:
		n = record.Instant(n, zone)
	case k == record.TimestampLTZ && c.family == datetimes:
		n = record.WallClock(n, zone)
	}
	return record.AppendTimestamp(dst, record.TruncateMicros(n, c.size), ' ', c.size)
}

func (c *column) appendData(dst, value []byte) ([]byte, error) {
	if c.family == binaries {
		dst = hex.AppendEncode(append(dst, hexBytes...), value)
		for padded := len(value); c.typeName == "binary" && padded < c.size; padded++ {
			dst = append(dst, "00"...)
		}
		return append(dst, '\''), nil
	}
	if c.typeName == "char" {
		value = bytes.TrimRight(value, " ") // as it is stored
	}
	// The server would cut spaces off the end without an error.
	if c.size > 0 && len(value) > c.size && c.family == texts && utf8.RuneCount(value) > c.size {
		return dst, fmt.Errorf("%s is too long for %s", record.Quote(value), c.declaration)
	}
	return appendText(dst, value)
}

// What a text may hold that needs care.
const (
	hasQuote = 1 << iota
	needsHex
	beyondASCII
)

var byteClasses = func() (classes [256]uint8) {
	classes['\''], classes['\\'], classes[0] = hasQuote, needsHex, needsHex
	for b := utf8.RuneSelf; b < len(classes); b++ {
		classes[b] = beyondASCII
	}
	return classes
}()

var errNotUTF8 = errors.New("the text is not UTF-8")

func appendText(dst, text []byte) ([]byte, error) {
	var found uint8
	for _, b := range text {
		found |= byteClasses[b]
	}
	switch {
	case found&beyondASCII != 0 && !utf8.Valid(text):
		return dst, errNotUTF8
	case found&needsHex != 0:
		dst = hex.AppendEncode(append(dst, hexText...), text)
	case found&hasQuote != 0:
		dst = append(dst, '\'')
		for _, b := range text {
			if dst = append(dst, b); b == '\'' {
				dst = append(dst, b)
			}
		}
	default:
		dst = append(append(dst, '\''), text...)
	}
	return append(dst, '\''), nil
}

// cutLiteral takes the first literal, and the comma or bracket after it, off the inside of a tuple.
// It returns a string or []byte, or else a number, null, true or false as bare JSON.
func cutLiteral(tuple []byte) (value any, rest []byte) {
	end, quoted := 0, false
	for ; quoted || tuple[end] != ',' && tuple[end] != ')'; end++ {
		quoted = quoted != (tuple[end] == '\'')
	}
	literal, rest := tuple[:end], tuple[end+1:]
	open := bytes.IndexByte(literal, '\'')
	if open < 0 {
		return bareJSON(literal), rest
	}
	inside := literal[open+1 : len(literal)-1]
	if open == 0 {
		return string(bytes.ReplaceAll(inside, []byte("''"), []byte("'"))), rest
	}
	data, _ := hex.AppendDecode([]byte{}, inside) // It was spelled above.
	if bytes.HasPrefix(literal, []byte(hexText)) {
		return string(data), rest
	}
	return data, rest
}
