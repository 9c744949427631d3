package formats

import (
	"unsafe"

	"github.com/weirstream/weir/record"
)

// literal is true, false or null, as the first bytes of a word.
type literal struct {
	word, mask uint64
	length     int
	kind       tokenKind
}

// literals is indexed by two bits of the first letter, so that true and false in turn mislead no branch.
var literals = [4]literal{
	'f' >> 3 & 3: {'f' | 'a'<<8 | 'l'<<16 | 's'<<24 | 'e'<<32, 1<<40 - 1, 5, boolToken},
	'n' >> 3 & 3: {'n' | 'u'<<8 | 'l'<<16 | 'l'<<24, 1<<32 - 1, 4, nullToken},
	't' >> 3 & 3: {'t' | 'r'<<8 | 'u'<<16 | 'e'<<24, 1<<32 - 1, 4, boolToken},
	3:            {word: 1},
}

// scanPredicted scans the members that follow m, which ends at i, for as long as they come as they did last time and
// have simple values. It returns the last member that it scanned and its end, or nil and the end of the object.
//
// Most of the time of most jobs on JSON is spent here. It makes no call, so that all stays in registers, and checks no
// bounds: it moves only over bytes that it has seen not to be zero, and padding follows the text.
func scanPredicted(padded []byte, tokens []token, m *member, i int) (*member, int) {
	text := unsafe.Pointer(unsafe.SliceData(padded))
	for {
		next := m.next
		if (wordAt(text, i)&next.masks[0]^next.words[0])|(wordAt(text, i+8)&next.masks[1]^next.words[1]) != 0 {
			return m, i
		}
		start := i + len(next.leadIn)
		for at := i + 16; at < start; at += 8 {
			from := min(at, start-8)
			if wordAt(text, from) != wordAt(unsafe.Pointer(unsafe.StringData(next.leadIn)), from-i) {
				return m, i
			}
		}
		end, kind := start+1, plainString
		switch c := byteAt(text, start); {
		case c == '"':
			marks := markSpecial(wordAt(text, end))
			for ; marks == 0; marks = markSpecial(wordAt(text, end)) {
				if end += 8; end-start > longString {
					return m, i
				}
			}
			if end += firstMark(marks) + 1; byteAt(text, end-1) != '"' {
				return m, i
			}
		case c-'0' <= 9 || c == '-':
			first := start
			if kind = digitsToken; c == '-' {
				first, kind = start+1, numberToken
			}
			if end = digitsEnd(text, first); end == first || byteAt(text, first) == '0' && end > first+1 {
				return m, i
			}
			if point := end; byteAt(text, point) == '.' {
				if end, kind = digitsEnd(text, point+1), numberToken; end == point+1 {
					return m, i
				}
			}
			if byteAt(text, end)|0x20 == 'e' {
				return m, i
			}
		default:
			l := &literals[c>>3&3]
			if end, kind = start+l.length, l.kind; wordAt(text, start)&l.mask != l.word {
				return m, i
			}
		}
		if uint(next.slot) < uint(len(tokens)) {
			t := &tokens[next.slot]
			if t.kind != absent {
				return m, i
			}
			*t = token{uint32(start), uint32(end), kind, next.loose}
		}
		if m, i = next, end; byteAt(text, i) == '}' {
			return nil, i + 1
		}
	}
}

// digitsEnd returns the end of the digits from i on.
func digitsEnd(text unsafe.Pointer, i int) int {
	for ; ; i += 8 {
		if marks := record.NonDigits(wordAt(text, i)); marks != 0 {
			return i + firstMark(marks)
		}
	}
}
