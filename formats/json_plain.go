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
	v, text := c.vector, r.text
	switch kind := v.Type.Kind; {
	case kind == record.String:
		for ; at < len(tokens) && tokens[at].kind == escapedString; at += width {
			s, err := r.unescape(tokens[at])
			if err != nil {
				return at
			}
			v.Spans = append(v.Spans, s)
		}
		return appendTokens(&v.Spans, tokens, at, width, plainStrings)
	case kind == record.Float64:
		at = appendTokens(&v.Floats, tokens, at, width, func(out []float64, first *token, stride uintptr) int {
			return shortFloats(out, first, stride, unsafe.Pointer(&text[0]))
		})
	case kind > record.Decimal || c.unit != 0:
		return at
	case kind.IsInteger():
		return appendTokens(&v.Ints, tokens, at, width, func(out []int64, first *token, stride uintptr) int {
			if first.kind == plainString {
				return quotedInts(out, first, stride, text, largestOf(kind))
			}
			return plainInts(out, first, stride, unsafe.Pointer(&text[0]), largestOf(kind))
		})
	}
	for ; at < len(tokens); at += width {
		t := &tokens[at]
		value := text[t.start:t.end]
		switch {
		case t.kind == plainString:
			value = text[t.start+1 : t.end-1]
		case t.isNull() || t.kind > plainString:
			return at
		}
		switch kind := v.Type.Kind; {
		case kind == record.Bool && t.kind == boolToken:
			v.Ints = append(v.Ints, int64(len("false")-len(value)))
		case kind.IsFloat():
			f, err := record.ParseFloat(value, kind)
			if err != nil {
				return at
			}
			v.Floats = append(v.Floats, f)
		case kind.IsTimestamp():
			micros, err := record.ParseTimestamp(value, kind, r.zone)
			if err != nil {
				return at
			}
			v.Ints = append(v.Ints, record.TruncateMicros(micros, v.Type.Precision))
		case v.AppendParsed(value, r.zone) != nil:
			return at
		}
	}
	return at
}

// appendTokens adds values to a column through one of the loops below, each of which returns how many it has filled in.
func appendTokens[T any](values *[]T, tokens []token, at, width int, loop func(out []T, first *token, stride uintptr) int) int {
	if at >= len(tokens) {
		return at
	}
	rows, had := int(uint32(len(tokens)-at-1)/uint32(width))+1, len(*values)
	*values = slices.Grow(*values, rows)
	n := loop((*values)[had:had+rows], &tokens[at], uintptr(width)*unsafe.Sizeof(token{}))
	*values = (*values)[:had+n]
	return at + n*width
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
