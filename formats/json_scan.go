package formats

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"github.com/segmentio/asm/ascii"

	"github.com/weirstream/weir/record"
)

// maxDepth is how deep JSON may nest. It is the limit of Flink's parser too.
const maxDepth = 1000

// token is the place and kind of a JSON value that has been validated.
type token struct {
	start, end uint32
	kind       tokenKind
	// loose says that the value's key is not exactly the name of its field.
	loose bool
}

type tokenKind uint8

const (
	absent        tokenKind = iota
	nullToken               // null
	boolToken               // true or false
	digitsToken             // a number with no sign, fraction or exponent
	numberToken             // any other number
	plainString             // a string with no escapes
	escapedString           // any other string
	objectToken
	arrayToken
	soleRowToken // an array of one object, whose fields are in the tokens that follow
)

func (t token) span() record.Span { return record.Span{Start: t.start, Len: t.end - t.start} }

// inside returns a string's text between its quotes.
func (t token) inside() record.Span { return record.Span{Start: t.start + 1, Len: t.end - t.start - 2} }

func (t token) isNull() bool { return t.kind <= nullToken }

// jsonScanner validates JSON. Each method takes the position where something starts and returns the position after
// it, or failed. None can run past the text, since nothing in JSON may hold the zero byte that follows it.
type jsonScanner struct {
	reader
	// After a failure, expected says what should have been at failedAt, unless there is a better cause.
	failedAt int
	expected string
	cause    error
	// unwanted counts the objects that addUnwanted has made.
	unwanted int
}

const failed = -1

func (s *jsonScanner) fail(at int, expected string) int {
	s.failedAt, s.expected, s.cause = at, expected, nil
	return failed
}

func (s *jsonScanner) refuse(cause error) int {
	s.cause = cause
	return failed
}

// failure describes the last failure, in the record from start to end.
func (s *jsonScanner) failure(start, end int) error {
	switch {
	case s.cause != nil:
		return s.cause
	case s.failedAt >= end:
		return fmt.Errorf("not JSON: the record ends where %s should be", s.expected)
	}
	found := s.text[s.failedAt:end]
	return fmt.Errorf("not JSON: at byte %d, expected %s but found %s", s.failedAt-start+1, s.expected, record.Quote(found))
}

func skipSpace(text []byte, i int) int {
	for isSpace(text[i]) {
		i++
	}
	return i
}

// longString is the length from which vector instructions are worth their calls.
const longString = 256

// skipPlain returns the position of the next quote, backslash or control character, or one from limit on.
func skipPlain(text []byte, i, limit int) int {
	for ; i < limit; i += 8 {
		if marks := markSpecial(word(text, i)); marks != 0 {
			return i + firstMark(marks)
		}
	}
	return i
}

const printablePiece = 2048

// skipPrintable is skipPlain for long text. It stops early, before a piece that is not all printable ASCII.
func skipPrintable(text []byte, i int) int {
	for {
		piece := text[i:min(i+printablePiece, len(text))]
		piece = piece[:indexFrom(piece, 0, '"')]
		piece = piece[:indexFrom(piece, 0, '\\')]
		if !ascii.ValidPrint(piece) {
			return i
		}
		if i += len(piece); len(piece) < printablePiece {
			return i
		}
	}
}

// value scans any value.
func (s *jsonScanner) value(i, depth int) (int, tokenKind) {
	text := s.text
	switch c := text[i]; {
	case c == '"':
		if i = skipPlain(text, i+1, i+longString); text[i] == '"' {
			return i + 1, plainString
		}
		return s.restOfString(i)
	case c-'0' <= 9 || c == '-':
		return s.number(i)
	case c == '{':
		return s.container(i, depth, '}'), objectToken
	case c == '[':
		return s.container(i, depth, ']'), arrayToken
	case string(text[i:i+4]) == "null":
		return i + 4, nullToken
	case string(text[i:i+4]) == "true":
		return i + 4, boolToken
	case string(text[i:i+5]) == "false":
		return i + 5, boolToken
	}
	return s.fail(i, "a value"), absent
}

// restOfString scans a string from some point before its first escape.
func (s *jsonScanner) restOfString(i int) (int, tokenKind) {
	text, kind := s.text, plainString
	for limit := i + longString; ; limit = i + printablePiece {
		switch i = skipPlain(text, i, limit); {
		case text[i] == '"':
			return i + 1, kind
		case text[i] < ' ':
			return s.fail(i, "a closing quote"), absent
		case text[i] != '\\':
			i = skipPrintable(text, i)
			continue
		}
		end := skipEscapes(unsafe.Pointer(&text[0]), i)
		if end == i {
			return s.fail(i, `an escape such as \\ or \n`), absent
		}
		i, kind = end, escapedString
	}
}

// skipEscapes goes on through a string from the backslash at i. It stops at its closing quote, at a fault, or within a
// long stretch with no escape.
func skipEscapes(text unsafe.Pointer, i int) int {
	for byteAt(text, i) == '\\' {
		if c := byteAt(text, i+1); unescaped[c] != 0 {
			i += 2
		} else if c == 'u' && hexValue(text, i+2) >= 0 {
			i += 6
		} else {
			break
		}
		// Text that is all escapes would pay for a word at each.
		if byteAt(text, i) == '\\' {
			continue
		}
		marks := markSpecial(wordAt(text, i))
		for long := i + longString; marks == 0; marks = markSpecial(wordAt(text, i)) {
			if i += 8; i > long {
				return i
			}
		}
		i += firstMark(marks)
	}
	return i
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

const hexDigits = "0123456789abcdef"

var hexValues = func() (values [256]int8) {
	for c := range values {
		values[c] = int8(max(strings.IndexByte(hexDigits, byte(c)), strings.IndexByte(strings.ToUpper(hexDigits), byte(c))))
	}
	return values
}()

// hexValue returns the value of four hex digits, or a negative number.
func hexValue(text unsafe.Pointer, i int) rune {
	d := (*[4]byte)(unsafe.Add(text, i))
	return rune(hexValues[d[0]])<<12 | rune(hexValues[d[1]])<<8 | rune(hexValues[d[2]])<<4 | rune(hexValues[d[3]])
}

func (s *jsonScanner) number(i int) (int, tokenKind) {
	text, kind := s.text, digitsToken
	if text[i] == '-' {
		i, kind = i+1, numberToken
	}
	if text[i] == '0' {
		i++
	} else if i = s.digits(i); i == failed {
		return failed, absent
	}
	if text[i] == '.' {
		i, kind = s.digits(i+1), numberToken
	}
	if i != failed && text[i]|0x20 == 'e' {
		if i++; text[i] == '+' || text[i] == '-' {
			i++
		}
		i, kind = s.digits(i), numberToken
	}
	return i, kind
}

func (s *jsonScanner) digits(i int) int {
	if end := digitsEnd(unsafe.Pointer(&s.text[0]), i); end > i {
		return end
	}
	return s.fail(i, "a digit")
}

// container scans an object or array of which nothing is wanted.
func (s *jsonScanner) container(i, depth int, closer byte) int {
	if depth >= maxDepth {
		return s.refuse(fmt.Errorf("the JSON is nested deeper than the limit of %d levels", maxDepth))
	}
	text := s.text
	if i = skipSpace(text, i+1); text[i] == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if _, i = s.key(i); i == failed {
				return failed
			}
		}
		if i, _ = s.value(i, depth+1); i == failed {
			return failed
		}
		switch i = skipSpace(text, i); text[i] {
		case closer:
			return i + 1
		case ',':
			i = skipSpace(text, i+1)
		default:
			return s.fail(i, "a comma or "+string(closer))
		}
	}
}

// key scans a key and its colon, up to the value.
func (s *jsonScanner) key(start int) (token, int) {
	text := s.text
	if text[start] != '"' {
		return token{}, s.fail(start, "a key in double quotes")
	}
	end, kind := skipPlain(text, start+1, len(text))+1, plainString
	if text[end-1] != '"' {
		if end, kind = s.restOfString(end - 1); end == failed {
			return token{}, failed
		}
	}
	i := skipSpace(text, end)
	if text[i] != ':' {
		return token{}, s.fail(i, "a colon")
	}
	return token{start: uint32(start), end: uint32(end), kind: kind}, skipSpace(text, i+1)
}

// firstPart and nextPart step through an object or array that has been validated. They return the start of a key or
// element, or false. NextPart takes the end of the value before.
func (s *jsonScanner) firstPart(t token) (int, bool) {
	i := skipSpace(s.text, int(t.start)+1)
	return i, i < int(t.end)-1
}

func (s *jsonScanner) nextPart(i int) (int, bool) {
	if i = skipSpace(s.text, i); s.text[i] != ',' {
		return i, false
	}
	return skipSpace(s.text, i+1), true
}

// textOf returns a value as a string: a string's characters, or else the value's JSON without white space.
func (s *jsonScanner) textOf(t token) (record.Span, error) {
	switch t.kind {
	case plainString:
		return t.inside(), nil
	case escapedString:
		return s.unescape(t)
	case objectToken, arrayToken:
		return s.compact(t), nil
	}
	return t.span(), nil
}

func (s *jsonScanner) unescape(t token) (record.Span, error) {
	// No escape is shorter than its character, and a word may be written past the last.
	start, end := len(s.text), int(t.end)-1
	s.text = slices.Grow(s.text, int(t.end-t.start)+8)
	out, to := s.text[:cap(s.text)], start
	text := unsafe.Pointer(&out[0])
	for i := int(t.start) + 1; i < end; {
		w := wordAt(text, i)
		switch {
		case byte(w) != '\\':
			*(*uint64)(unsafe.Add(text, to)) = w
			plain := min(firstMark(markEqual(w, backslashes)), end-i)
			i, to = i+plain, to+plain
		case byte(w>>8) != 'u':
			out[to], i, to = unescaped[byte(w>>8)], i+2, to+1
		default:
			r, size := hexValue(text, i+2), 6
			if utf16.IsSurrogate(r) {
				r, size = utf16.DecodeRune(r, hexValue(text, i+8)), 12
				if r == utf8.RuneError || string(out[i+6:i+8]) != `\u` {
					return record.Span{}, fmt.Errorf("%s is half of a surrogate pair, not a character", out[i:i+6])
				}
			}
			i, to = i+size, to+utf8.EncodeRune(out[to:], r)
		}
	}
	s.text = out[:to]
	return span(start, to), nil
}

func (s *jsonScanner) compact(t token) record.Span {
	text, out := s.text, s.text
	from := int(t.start)
	for i := from; i < int(t.end); {
		switch {
		case text[i] == '"':
			i, _ = s.restOfString(i + 1)
		case isSpace(text[i]):
			out, i = append(out, text[from:i]...), skipSpace(text, i)
			from = i
		default:
			i++
		}
	}
	if len(out) == len(text) {
		return t.span()
	}
	s.text = append(out, text[from:t.end]...)
	return span(len(text), len(s.text))
}
