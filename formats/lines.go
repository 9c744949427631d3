package formats

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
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
	kept := len(records)
	records = appendLines(records, data)
	for _, s := range records[kept:] {
		if data[s.Start] <= ' ' || data[s.Start+s.Len-1] == '\r' {
			if s = lineSpan(data, int(s.Start), int(s.Start+s.Len)); !keepBlank && isBlank(bytesOf(data, s)) {
				continue
			}
		}
		records[kept] = s
		kept++
	}
	return records[:kept]
}

// appendLines appends the span of each line, up to its line feed. A search waits for the one before it, and for a short
// line that is most of its time, so two halves of the data are searched in turn.
func appendLines(records []record.Span, data []byte) []record.Span {
	const shortLine = 512
	start := 0
	if len(data) > 2*shortLine && bytes.IndexByte(data[:shortLine], '\n') >= 0 {
		first, count := len(records), bytes.Count(data[:len(data)/2], []byte{'\n'})
		records = slices.Grow(records, 2*count)[:first+2*count]
		var found int
		start, found = searchInTurn(records[first:], data, cutLines(data[:len(data)/2]))
		records = records[:first+count+found]
	}
	for start < len(data) {
		end := indexFrom(data, start, '\n')
		records, start = append(records, span(start, end)), end+1
	}
	return records
}

// searchInTurn fills the first half of lines with those before a place in data, which are just so many, and the second
// with those from there on. It returns the end of the latter, and how many they are.
func searchInTurn(lines []record.Span, data []byte, late int) (_, found int) {
	half, early := len(lines)/2, 0
	for i := range half {
		n := bytes.IndexByte(data[early:], '\n')
		lines[i], early = record.Span{Start: uint32(early), Len: uint32(n)}, early+n+1
		if found < i { // a long last line is not to be searched again and again
			continue
		}
		if n = bytes.IndexByte(data[late:], '\n'); n >= 0 {
			lines[half+i], late, found = record.Span{Start: uint32(late), Len: uint32(n)}, late+n+1, i+1
		}
	}
	return late, found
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
