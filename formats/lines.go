package formats

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	vector "github.com/segmentio/asm/utf8"

	"github.com/weirstream/weir/record"
)

const byteOrderMark = "\xef\xbb\xbf"

// longFirstLine is how far startOfText looks for a line end.
const longFirstLine = 64 << 10

// startOfText returns the length of a file's byte-order mark, and refuses text that would be misread.
// It is not ready until it has seen a line, which no record could do without.
func startOfText(head []byte, atEOF bool) (skip int, ready bool, err error) {
	oneLine := bytes.IndexByte(head, '\n') < 0
	switch {
	case oneLine && !atEOF && len(head) < longFirstLine:
		return 0, false, nil
	case isUTF16(head):
		return 0, false, errors.New("the file is UTF-16, which weir does not read; save it as UTF-8, or convert it with iconv -f UTF-16 -t UTF-8")
	case oneLine && bytes.IndexByte(bytes.TrimRight(head, "\r"), '\r') >= 0:
		return 0, false, errors.New(`the file's lines end in a carriage return alone; save it with LF or CRLF line ends, or convert it with tr '\r' '\n'`)
	case bytes.HasPrefix(head, []byte(byteOrderMark)):
		return len(byteOrderMark), true, nil
	}
	return 0, true, nil
}

func isUTF16(head []byte) bool {
	if bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) {
		return true
	}
	// With no mark, every other byte of plain letters is zero.
	return len(head) >= 4 && (head[0]|head[2] == 0) != (head[1]|head[3] == 0)
}

// cutLines is Cut for a format whose records are lines.
func cutLines(data []byte) int {
	// Only the forward search uses vector instructions, so it is the one that passes over a long line.
	const block = 1024
	for len(data) > block && bytes.IndexByte(data[len(data)-block:], '\n') < 0 {
		data = data[:len(data)-block]
	}
	return bytes.LastIndexByte(data, '\n') + 1
}

// splitLines is Split for such a format.
func splitLines(records []record.Span, data []byte, keepBlank bool) []record.Span {
	for start := 0; start < len(data); {
		end := indexFrom(data, start, '\n')
		if line := lineSpan(data, start, end); keepBlank || data[start] > ' ' || !isBlank(bytesOf(data, line)) {
			records = append(records, line)
		}
		start = end + 1
	}
	return records
}

// indexFrom returns the position of the first c from start on, or len(data).
func indexFrom(data []byte, start int, c byte) int {
	if i := bytes.IndexByte(data[start:], c); i >= 0 {
		return start + i
	}
	return len(data)
}

// lineSpan leaves out the carriage return of a CRLF.
func lineSpan(data []byte, start, end int) record.Span {
	if end > start && data[end-1] == '\r' {
		end--
	}
	return span(start, end)
}

func span(start, end int) record.Span {
	return record.Span{Start: uint32(start), Len: uint32(end - start)}
}

func bytesOf(data []byte, s record.Span) []byte { return data[s.Start : s.Start+s.Len] }

func isBlank(line []byte) bool {
	for _, c := range line {
		if !isSpace(c) {
			return false
		}
	}
	return true
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

// extent returns the stretch of data that holds all the records.
func extent(records []record.Span) (start, end int) {
	if len(records) == 0 {
		return 0, 0
	}
	first, last := records[0].Start, uint32(0)
	for _, r := range records {
		first, last = min(first, r.Start), max(last, r.Start+r.Len)
	}
	return int(first), int(last)
}

// cutsCharacter reports whether a record, in data that is UTF-8 as a whole, starts or ends inside a character.
func cutsCharacter(data []byte, start, end int) bool {
	return start < len(data) && !utf8.RuneStart(data[start]) || end < len(data) && !utf8.RuneStart(data[end])
}

// isUTF8 is utf8.Valid, many times faster on text that is not ASCII.
func isUTF8(text []byte) bool { return vector.Valid(text) }

// checkText refuses a record that is too large or is not UTF-8. It names the format's charset option, if it has one.
func checkText(text []byte, charsetOption string) error {
	if len(text) > MaxRecordSize {
		return ErrTooLarge
	}
	if isUTF8(text) {
		return nil
	}
	at := 0
	for {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		at += size
	}
	advice := "save the input as UTF-8"
	if charsetOption != "" {
		advice += fmt.Sprintf(", or name its encoding, as in %s=windows-1252", charsetOption)
	}
	return fmt.Errorf("byte %d, 0x%02X, is not UTF-8 (%s)", at+1, text[at], advice)
}
