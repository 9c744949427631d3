package formats

import (
	"math"
	"slices"
	"unsafe"

	"github.com/weirstream/weir/record"
)

// appendPlain is a short cut past appendValue for scalars that parse as they stand. It takes the token at a place and
// those below it in later rows, for as long as they are such, and returns the place of the next.
func (r *jsonReader) appendPlain(c *jsonColumn, tokens []token, at, width int) int {
	v, text, first := c.vector, r.text, &tokens[at]
	if first.isNull() || v.Type.Kind > record.String || c.unit != 0 {
		return at
	}
	rows, stride := 1, uintptr(width)*uintptr(tokenSize)
	if at+width < len(tokens) {
		rows += int(uint32(len(tokens)-at-1) / uint32(width))
	}
	switch kind := v.Type.Kind; {
	case kind == record.String:
		n := plainStrings(room(&v.Spans, rows), first, stride)
		if v.Spans = v.Spans[:len(v.Spans)+n]; n < rows {
			return r.appendUnescaped(v, tokens, at+n*width, width)
		}
		return at + n*width
	case kind.IsInteger():
		var n int
		if out := room(&v.Ints, rows); first.kind == plainString {
			n = quotedInts(out, first, stride, text, largestOf(kind))
		} else {
			n = plainInts(out, first, stride, unsafe.Pointer(&text[0]), largestOf(kind))
		}
		v.Ints = v.Ints[:len(v.Ints)+n]
		return at + n*width
	case kind.IsTimestamp() && rows >= fewestSwept:
		return r.appendTimestamps(v, tokens, at, width)
	case kind == record.Float64:
		n := shortFloats(room(&v.Floats, rows), first, stride, unsafe.Pointer(&text[0]))
		v.Floats, at = v.Floats[:len(v.Floats)+n], at+n*width
	}
	return r.appendParsed(v, tokens, at, width)
}

func (r *jsonReader) appendUnescaped(v *record.Vector, tokens []token, at, width int) int {
	for ; at < len(tokens) && (tokens[at].kind == escapedString || tokens[at].kind == plainString); at += width {
		s := tokens[at].inside()
		if tokens[at].kind == escapedString {
			var err error
			if s, err = r.unescape(tokens[at]); err != nil {
				break
			}
		}
		v.Spans = append(v.Spans, s)
	}
	return at
}

func (r *jsonReader) appendParsed(v *record.Vector, tokens []token, at, width int) int {
	text := r.text
	for ; at < len(tokens); at += width {
		t := &tokens[at]
		value := text[t.start:t.end]
		switch {
		case t.kind == plainString:
			value = text[t.start+1 : t.end-1]
		case t.isNull() || t.kind > plainString:
			return at
		}
		if t.kind == boolToken && v.Type.Kind == record.Bool {
			v.Ints = append(v.Ints, int64(len("false")-len(value)))
		} else if v.AppendParsed(value, r.zone) != nil {
			return at
		}
	}
	return at
}

// room returns the places of so many more values of a column. The loops below fill them in, from a token and those that
// follow it at a stride, and return how many they have.
func room[T any](values *[]T, count int) []T {
	if cap(*values)-len(*values) < count {
		*values = slices.Grow(*values, count)
	}
	return (*values)[len(*values):][:count]
}

func tokenAt(first *token, offset uintptr) *token {
	return (*token)(unsafe.Add(unsafe.Pointer(first), offset))
}

func plainStrings(out []record.Span, first *token, stride uintptr) int {
	for n := range out {
		t := tokenAt(first, uintptr(n)*stride)
		if t.kind != plainString {
			return n
		}
		out[n] = record.Span{Start: t.start + 1, Len: t.end - t.start - 2}
	}
	return len(out)
}

func plainInts(out []int64, first *token, stride uintptr, text unsafe.Pointer, largest int64) int {
	for n := range out {
		t := tokenAt(first, uintptr(n)*stride)
		count := uint(t.end - t.start)
		if t.kind != digitsToken || count > maxWordDigits {
			return n
		}
		value := leadingDigits(wordAt(text, int(t.start)), int(count))
		if count > 8 {
			value = value*1e8 + record.EightDigits(wordAt(text, int(t.end)-8))
		}
		if out[n] = value; value > largest {
			return n
		}
	}
	return len(out)
}

// shortFloats takes numbers with no exponent and up to eight digits on each side of the point, but for 16 in all. Both
// sides of its division are exact, so it rounds once.
func shortFloats(out []float64, first *token, stride uintptr, text unsafe.Pointer) int {
	for n := range out {
		t := tokenAt(first, uintptr(n)*stride)
		start, end, sign := int(t.start), int(t.end), uint64(0)
		if t.kind != digitsToken && t.kind != numberToken {
			return n
		}
		if byteAt(text, start) == '-' {
			start, sign = start+1, 1<<63
		}
		w := wordAt(text, start)
		whole := firstMark(record.NonDigits(w))
		value, places := leadingDigits(w, whole), max(end-start-whole-1, 0)
		if start+whole < end {
			if w = wordAt(text, end-places); byteAt(text, start+whole) != '.' || whole+places > 15 || firstMark(record.NonDigits(w)) != places {
				return n
			}
			value = value*powersOfTen[places&15] + leadingDigits(w, places)
		}
		out[n] = math.Float64frombits(math.Float64bits(float64(value)/float64(powersOfTen[places&15])) | sign)
	}
	return len(out)
}

var powersOfTen = [16]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// quotedInts is for producers that write every value as a string.
func quotedInts(out []int64, first *token, stride uintptr, padded []byte, largest int64) int {
	for n := range out {
		t := tokenAt(first, uintptr(n)*stride)
		if t.kind != plainString {
			return n
		}
		if out[n] = digitsValue(padded, t.inside()); uint64(out[n]) > uint64(largest) {
			return n
		}
	}
	return len(out)
}
