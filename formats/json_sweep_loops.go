package formats

import (
	"bytes"
	"unsafe"
)

// The loops of a sweep return how many cursors come before the first whose value is not of their kind. As a rule they make
// no call, so that all stays in registers. They check no bounds: they move only over bytes that are not zero.

// These types choose between two compilations of sweepStrings. Plain text is ASCII with no backslash.
type (
	plainText [0]byte
	anyBytes  [1]byte
)

func sweepStrings[T plainText | anyBytes](text unsafe.Pointer, m *member, into unsafe.Pointer, cursors []cursor) int {
	for k := range cursors {
		c := &cursors[k]
		start := int(c.at)
		if m.differs(text, start) || len(m.leadIn) > 16 && m.differsLater(text, start) {
			continue
		}
		if start += len(m.leadIn); byteAt(text, start) != '"' {
			return k
		}
		end := start + 1
		var marks uint64
		for {
			if w := wordAt(text, end); len(*new(T)) == 0 {
				marks = markQuoteOrControl(w)
			} else {
				marks = markSpecial(w)
			}
			if marks != 0 {
				break
			}
			end += 8
		}
		kind := plainString
		if end += firstMark(marks); len(*new(T)) != 0 && byteAt(text, end) == '\\' {
			end, kind = skipEscapes(text, end), escapedString
		}
		if byteAt(text, end) != '"' {
			return k
		}
		c.pass(into, start, end+1, kind)
	}
	return len(cursors)
}

// sweepRepeats passes over copies of an array or object, such as the schema that comes with every change.
func sweepRepeats(text []byte, m *member, into unsafe.Pointer, cursors []cursor, value []byte, kind tokenKind) int {
	for k := range cursors {
		c := &cursors[k]
		start := int(c.at) + len(m.leadIn)
		if !m.isAt(text, int(c.at)) || !bytes.HasPrefix(text[start:], value) {
			return k
		}
		c.pass(into, start, start+len(value), kind)
	}
	return len(cursors)
}

// sweepOpeners goes on from cursor k through objects and nulls, and counts the objects in opened.
func sweepOpeners(text unsafe.Pointer, m *member, into unsafe.Pointer, cursors []cursor, k, opened int) (_, _ int) {
	opener, mask, brace := uint64('{'), uint64(0xff), 0
	if m.nested.inArray {
		opener, mask, brace = '['|'{'<<8, 0xffff, 1
	}
	for ; k < len(cursors); k++ {
		c := &cursors[k]
		start := int(c.at)
		if m.differs(text, start) || len(m.leadIn) > 16 && m.differsLater(text, start) {
			continue
		}
		start += len(m.leadIn)
		if w := wordAt(text, start); w&mask == opener {
			m.open(opened, k, *c, start+brace)
			opened++
		} else if uint32(w) == 'n'|'u'<<8|'l'<<16|'l'<<24 {
			c.pass(into, start, start+len("null"), nullToken)
		} else {
			break
		}
	}
	return k, opened
}

func sweepNumbers(text unsafe.Pointer, m *member, into unsafe.Pointer, cursors []cursor) int {
	for k := range cursors {
		c := &cursors[k]
		start := int(c.at)
		if m.differs(text, start) || len(m.leadIn) > 16 && m.differsLater(text, start) {
			continue
		}
		start += len(m.leadIn)
		end, kind := start+1, digitsToken
		if byteAt(text, start) == '-' {
			end, kind = start+2, numberToken
		}
		if first := byteAt(text, end-1); first-'1' <= 8 {
			end = digitsEnd(text, end)
		} else if first != '0' {
			return k
		}
		if point := end; byteAt(text, point) != ',' {
			if byteAt(text, point) == '.' {
				end, kind = digitsEnd(text, point+1), numberToken
			}
			if end == point+1 || byteAt(text, end)|0x20 == 'e' {
				return k
			}
		}
		c.pass(into, start, end, kind)
	}
	return len(cursors)
}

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

func sweepLiterals(text unsafe.Pointer, m *member, into unsafe.Pointer, cursors []cursor) int {
	for k := range cursors {
		c := &cursors[k]
		start := int(c.at)
		if m.differs(text, start) || len(m.leadIn) > 16 && m.differsLater(text, start) {
			continue
		}
		start += len(m.leadIn)
		w := wordAt(text, start)
		l := &literals[w>>3&3]
		if w&l.mask != l.word {
			return k
		}
		c.pass(into, start, start+l.length, l.kind)
	}
	return len(cursors)
}
