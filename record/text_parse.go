package record

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"
	"unsafe"
)

// AppendParsed adds the value that text spells. A string or bytes value is copied as it is; any other may have white
// space around it. Times lose the digits past the type's precision. Zone is the local zone, or nil for UTC.
// After an error, which reads like `"n/a" is not an integer`, the vector is unchanged.
func (v *Vector) AppendParsed(text []byte, zone *time.Location) error {
	switch t := v.Type; {
	case t.Kind.InInts():
		n, err := parseIntoInt(text, t, zone)
		return appendUnless(&v.Ints, n, err)
	case t.Kind.IsFloat():
		f, err := parseFloat(text, t.Kind)
		return appendUnless(&v.Floats, f, err)
	case t.Kind == Decimal:
		d, err := ParseDecimal(text, t.Precision, t.Scale)
		return appendUnless(&v.Decimals, d, err)
	case t.Kind.InData():
		v.AppendBytes(text)
		return nil
	}
	return notA("a value of type "+v.Type.Kind.String(), text)
}

func appendUnless[T any](values *[]T, value T, err error) error {
	if err == nil {
		*values = append(*values, value)
	}
	return err
}

func parseIntoInt(text []byte, t *Type, zone *time.Location) (n int64, err error) {
	switch t.Kind {
	case Bool:
		return parseBool(text)
	case Date:
		return parseDate(text)
	case Time:
		n, err = parseTime(text)
	case Timestamp, TimestampLTZ:
		n, err = ParseTimestamp(text, t.Kind, zone)
	default:
		return ParseInt(text, t.Kind)
	}
	return TruncateMicros(n, t.Precision), err
}

func parseBool(text []byte) (int64, error) {
	var buffer [len("false")]byte
	if word := trim(text); len(word) <= len(buffer) {
		for i, c := range word {
			if buffer[i] = c; c >= 'A' && c <= 'Z' {
				buffer[i] += 'a' - 'A'
			}
		}
		switch string(buffer[:len(word)]) {
		case "true", "t", "yes", "y", "1":
			return 1, nil
		case "false", "f", "no", "n", "0":
			return 0, nil
		}
	}
	return 0, notA("true or false", text)
}

// ParseInt reads an integer of kind k. It takes 5.0 and 1e3, which are whole, but not 1.9.
func ParseInt(text []byte, k Kind) (int64, error) {
	digits, negative := cutSign(text)
	n, places, fits := scanShort(digits)
	if negative {
		n = -n
	}
	if !fits || places > 0 {
		d, outcome := scanDecimal(trim(text), 0)
		if outcome == malformed || outcome == rounded {
			return 0, notA("an integer", text)
		}
		n, fits = d.Int64()
		fits = fits && outcome == exact
	}
	if !fits || !k.Holds(n) {
		return 0, fmt.Errorf("%s does not fit %s", Quote(text), k)
	}
	return n, nil
}

// parseFloat reads a float of kind k, NaN and Infinity included.
func parseFloat(text []byte, k Kind) (float64, error) {
	// Both sides of this division are exact, so it rounds once, as it must.
	digits, negative := cutSign(text)
	if n, places, ok := scanShort(digits); ok && n < 1<<53 && k == Float64 {
		f := float64(n) / math.Pow10(places)
		if negative {
			f = -f
		}
		return f, nil
	}
	number := trim(text)
	f, err := strconv.ParseFloat(unsafe.String(unsafe.SliceData(number), len(number)), floatBits(k))
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%s does not fit %s", Quote(text), k)
	case err != nil || bytes.IndexByte(number, '_') >= 0:
		return 0, notA("a number", text)
	}
	return f, nil
}

func floatBits(k Kind) int {
	if k == Float32 {
		return 32
	}
	return 64
}

func trim(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}

func notA(what string, text []byte) error { return fmt.Errorf("%s is not %s", Quote(text), what) }

// Quote spells a piece of input for a message: in quotes, with what is not printable escaped, and cut if it is long.
func Quote(text []byte) string {
	end := 60
	if len(text) <= end {
		return strconv.Quote(string(text))
	}
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return strconv.Quote(string(text[:end]) + "...")
}
