package formats

import (
	"bytes"
	"errors"
	"fmt"
	"unsafe"

	"github.com/weirstream/weir/record"
)

// noCharacter stands for a quote or escape character that is switched off. It never occurs inside a record but in
// quotes, and code that may meet it there asks first.
const noCharacter = '\n'

// csvSyntax says where records and fields end. A quote opens only at the start of a field: elsewhere, as in
// 5" disk, it is text. So counting quotes cannot tell which line ends are inside a field, and all must be followed.
type csvSyntax struct {
	delimiter, quote, escape, elementDelimiter byte
	comments                                   bool
	nullLiteral                                string
	hasNullLiteral                             bool
	// spaced says that a space after a delimiter belongs to the delimiter, as the file's header shows.
	spaced bool
}

// nextSpecial returns the position of the next quote or escape character, or len(data).
func (s *csvSyntax) nextSpecial(data []byte, from int) int {
	switch {
	case s.escape != noCharacter: // rare enough not to be skipped to
		return from
	case s.quote != noCharacter:
		return indexFrom(data, from, s.quote)
	}
	return len(data)
}

// recordEnd returns the position of the line end of the record at start, or len(data).
func (s *csvSyntax) recordEnd(data []byte, start int) int {
	if s.comments && data[start] == '#' {
		return indexFrom(data, start, '\n')
	}
	quotes, escapes := repeated(s.quote), repeated(s.escape)
	// A quote at opensAt opens, whatever is before it: it starts the record, or is the second of a pair.
	quoted, opensAt, escapedAt := false, start, -1
	for base := start; base < len(data); base += 8 {
		w := wordAtMost(data, base, '\n')
		for marks := markEqual(w, lowBits*'\n') | markEqual(w, quotes) | markEqual(w, escapes); marks != 0; marks &= marks - 1 {
			i := base + firstMark(marks)
			if i >= len(data) {
				return len(data)
			}
			switch c := data[i]; {
			case i == escapedAt:
			case c == '\n':
				if !quoted {
					return i
				}
			case c == s.escape:
				escapedAt = i + 1
			case c != s.quote:
			case quoted:
				quoted, opensAt = false, i+1
			default:
				quoted = i == opensAt || data[i-1] == s.delimiter && i-1 != escapedAt ||
					s.spaced && i-2 >= start && data[i-1] == ' ' && data[i-2] == s.delimiter && i-2 != escapedAt
			}
		}
	}
	return len(data)
}

func (s *csvSyntax) Cut(data []byte) int {
	cut := 0
	for {
		special := s.nextSpecial(data, cut)
		if cut += cutLines(data[cut:special]); special == len(data) {
			return cut
		}
		// Records with quotes come in runs, and looking ahead for each would be wasted.
		for range 16 {
			end := s.recordEnd(data, cut)
			if end == len(data) {
				return cut
			}
			if cut = end + 1; cut == len(data) {
				return cut
			}
		}
	}
}

// split appends the records of data, but for blank lines and comments.
func (s *csvSyntax) split(records []record.Span, data []byte) []record.Span {
	special := s.nextSpecial(data, 0)
	if special == len(data) && !s.comments && !isSpace(s.delimiter) {
		return splitLines(records, data, false)
	}
	for start := 0; start < len(data); {
		if special < start {
			special = s.nextSpecial(data, start)
		}
		end := indexFrom(data, start, '\n')
		if special < end {
			end = s.recordEnd(data, start)
		}
		if line := lineSpan(data, start, end); data[start] > '#' || !s.isFiller(bytesOf(data, line)) {
			records = append(records, line)
		}
		start = end + 1
	}
	return records
}

func (s *csvSyntax) isFiller(line []byte) bool {
	return isBlank(line) && bytes.IndexByte(line, s.delimiter) < 0 || s.comments && line[0] == '#'
}

// csvField is a field's text, without its quotes and escapes.
type csvField struct {
	record.Span
	// literal says that it had quotes or escapes, and so is not the null literal.
	literal bool
}

// csvScanner cuts records into fields.
type csvScanner struct {
	reader
	csvSyntax
	fields []csvField
}

// sweepField cuts the next field of each record, from where at says, into every so many of fields. A record whose field
// is quoted or missing is left past its end for good. It makes no call and checks no bounds, as it loads no word that
// starts past a record's end.
func (s *csvSyntax) sweepField(padded []byte, records []record.Span, at []uint32, fields []csvField, width int) {
	text, delimiters, quote := unsafe.Pointer(unsafe.SliceData(padded)), repeated(s.delimiter), s.quote
	at = at[:len(records)]
	for k, r := range records {
		start, end := int(at[k]), int(r.Start+r.Len)
		if start > end || byteAt(text, start) == quote {
			at[k] = uint32(end + 2)
			continue
		}
		i := start
		marks := markEqual(wordAt(text, i), delimiters)
		for ; marks == 0 && i+8 < end; marks = markEqual(wordAt(text, i), delimiters) {
			i += 8
		}
		i = min(i+firstMark(marks), end)
		fields[k*width], at[k] = csvField{Span: span(start, i)}, uint32(i+1)
	}
}

// scan sets the fields to those of a record.
func (s *csvScanner) scan(i, end int) error {
	text, fields := s.text, s.fields[:0]
	delimiters, escapes := repeated(s.delimiter), repeated(s.escape)
	for ; i <= end; i++ {
		if s.spaced && len(fields) > 0 && i < end && text[i] == ' ' {
			i++
		}
		start := i
		if text[i] != s.quote {
			for {
				w := word(text, i)
				marks := markEqual(w, delimiters) | markEqual(w, escapes)
				if i += firstMark(marks); marks != 0 || i >= end {
					break
				}
			}
			if i >= end || text[i] == s.delimiter {
				i = min(i, end)
				fields = append(fields, csvField{Span: span(start, i)})
				continue
			}
		} else if i = s.skipQuoted(i+1, end); i < end && text[i] == s.quote && (i+1 == end || text[i+1] == s.delimiter) && s.quote != noCharacter {
			fields, i = append(fields, csvField{span(start+1, i), true}), i+1
			continue
		}
		field, next, err := s.unescapeField(start, end)
		if err != nil {
			return fmt.Errorf("field %d %w", len(fields)+1, err)
		}
		fields, i = append(fields, field), next
	}
	s.fields = fields
	return nil
}

// skipQuoted returns the position of the next quote or escape character, or one from end on.
func (s *csvScanner) skipQuoted(i, end int) int {
	quotes, escapes := repeated(s.quote), repeated(s.escape)
	for ; i < end; i += 8 {
		w := word(s.text, i)
		if marks := markEqual(w, quotes) | markEqual(w, escapes); marks != 0 {
			return i + firstMark(marks)
		}
	}
	return i
}

var (
	errUnclosedQuote = errors.New("opens a quote that is never closed")
	errAfterQuote    = errors.New("goes on after its closing quote; a quote inside quotes must be doubled")
)

// unescapeField reads a field that may have anything in it, and adds its text behind the chunk.
func (s *csvScanner) unescapeField(i, end int) (csvField, int, error) {
	text, out := s.text, s.text
	quoted := text[i] == s.quote && s.quote != noCharacter
	literal := quoted
	if quoted {
		i++
	}
	start := i
	for ; i < end && (quoted || text[i] != s.delimiter); i++ {
		switch c := text[i]; {
		case c == s.escape && c != noCharacter && i+1 < end:
			i++
			out = append(out, unescapeCSV(text[i]))
		case c != s.quote || !quoted:
			out = append(out, c)
		case text[i+1] == s.quote && i+1 < end:
			out, i = append(out, c), i+1
		default:
			for quoted = false; i+1 < end && text[i+1] == ' ' && s.delimiter != ' '; {
				i++
			}
			if i+1 < end && text[i+1] != s.delimiter {
				return csvField{}, 0, errAfterQuote
			}
		}
	}
	if quoted {
		return csvField{}, 0, errUnclosedQuote
	}
	// MySQL's and Hive's \N looks like an escape.
	if !literal && s.hasNullLiteral && string(text[start:i]) == s.nullLiteral {
		return csvField{Span: span(start, i)}, i, nil
	}
	s.text = out
	return csvField{span(len(text), len(out)), true}, i, nil
}

// unescapeCSV returns what a character stands for after the escape character.
func unescapeCSV(c byte) byte {
	switch c {
	case '0':
		return 0
	case 'n', 'r', 't':
		return unescaped[c]
	}
	return c
}
