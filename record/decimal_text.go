package record

import (
	"bytes"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
)

// ParseDecimal reads a number such as -12.5 or 1e3, rounded half up to the scale.
func ParseDecimal(text []byte, precision, scale int) (Int128, error) {
	d, outcome := scanDecimal(trim(text), scale)
	switch {
	case outcome == malformed:
		return d, notA("a number", text)
	case outcome == tooLarge || !d.Fits(precision):
		return d, fmt.Errorf("%s does not fit DECIMAL(%d, %d)", Quote(text), precision, scale)
	}
	return d, nil
}

type outcome uint8

const (
	exact outcome = iota
	rounded
	tooLarge
	malformed
)

// scanDecimal returns a number times 10^scale, in time that does not depend on the size of its exponent.
func scanDecimal(text []byte, scale int) (Int128, outcome) {
	text, negative := cutSign(text)
	if n, places, ok := scanShort(text); ok && places <= scale && scale-places <= shortDigits {
		hi, lo := bits.Mul64(uint64(n), powersOfTen[scale-places].Lo)
		return Int128{lo, int64(hi)}.negatedIf(negative), exact
	}
	exponent := 0
	if e := bytes.IndexAny(text, "eE"); e >= 0 {
		n, err := strconv.ParseInt(string(text[e+1:]), 10, 32)
		if err != nil {
			return Int128{}, malformed
		}
		text, exponent = text[:e], int(n)
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	if len(whole)+len(fraction) == 0 || !allDigits(whole) || !allDigits(fraction) {
		return Int128{}, malformed
	}
	var buffer [64]byte
	digits := bytes.TrimLeft(append(append(buffer[:0], whole...), fraction...), "0")
	d, result := leadingDigits(digits, len(digits)-len(fraction)+exponent+scale)
	return d.negatedIf(negative), result
}

// leadingDigits returns the first count digits as a number, padded with zeros or rounded.
func leadingDigits(digits []byte, count int) (d Int128, result outcome) {
	switch {
	case len(digits) == 0:
		return d, exact
	case count < 0:
		return d, rounded
	case count > MaxPrecision:
		return d, tooLarge
	}
	for i := range count {
		d, _ = d.Mul(Int128Of(10))
		if i < len(digits) {
			d, _ = d.Add(Int128Of(int64(digits[i] - '0')))
		}
	}
	if count >= len(bytes.TrimRight(digits, "0")) {
		return d, exact
	}
	if digits[count] >= '5' {
		d, _ = d.Add(Int128Of(1))
	}
	if !d.Fits(MaxPrecision) {
		return d, tooLarge
	}
	return d, rounded
}

// shortDigits is the most digits that always fit an int64.
const shortDigits = 18

// scanShort reads the usual number: a few digits, with a point among them or not.
func scanShort(text []byte) (n int64, places int, ok bool) {
	point := -1
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			n = n*10 + int64(c-'0')
		case c == '.' && point < 0 && i > 0:
			point, places = i, len(text)-i-1
		default:
			return 0, 0, false
		}
	}
	return n, places, len(text) > 0 && len(text) <= shortDigits
}

func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func allDigits(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c-'0' > 9 })
}

// AppendDecimal spells a decimal with all the digits of its scale and no exponent.
func AppendDecimal(dst []byte, d Int128, scale int) []byte {
	if d.Hi < 0 {
		dst, d = append(dst, '-'), d.Neg()
	}
	if n, small := d.Int64(); small && scale > 0 && scale <= 8 {
		unit := int64(powersOfTen[scale].Lo)
		return appendWord(append(AppendInt(dst, n/unit), '.'), PaddedDigits(uint32(n%unit))>>((64-8*scale)&63), scale)
	}
	start := len(dst)
	if d.Hi == 0 {
		dst = appendPadded(dst, d.Lo, scale+1)
	} else {
		high, low := d.divide(1e19)
		dst = appendPadded(appendPadded(dst, high.Lo, scale+1-19), low, 19)
	}
	if scale > 0 && len(dst)-start > scale {
		point := len(dst) - scale
		dst = append(dst, 0)
		copy(dst[point+1:], dst[point:])
		dst[point] = '.'
	}
	return dst
}

// appendPadded spells n with zeros before it, up to a width.
func appendPadded(dst []byte, n uint64, width int) []byte {
	for ; width > 1 && (width > 20 || n < powersOfTen[width-1].Lo); width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendUint(dst, n, 10)
}

// appendBigDecimal spells a decimal as Java's BigDecimal.toString does, which turns to an exponent below 0.000001.
func appendBigDecimal(dst []byte, d Int128, scale int) []byte {
	if scale <= 6 || !d.Fits(scale-6) {
		return AppendDecimal(dst, d, scale)
	}
	digits := 1
	for !d.Fits(digits) {
		digits++
	}
	dst = append(AppendDecimal(dst, d, digits-1), 'E')
	return strconv.AppendInt(dst, int64(digits-1-scale), 10)
}
