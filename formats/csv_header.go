package formats

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// maxTitleRows is how many rows may stand above a header, and maxHeaderFields how many names it may have.
const (
	maxTitleRows    = 20
	maxHeaderFields = 100_000
)

var usualDelimiters = []byte{',', ';', '\t', '|'}

// Start looks for the header: the row that names the columns. Rows above it are a title, but the search ends at the
// first row that reads as data, so that no record is taken for a title and a pipe is not kept waiting.
func (f *csvFormat) Start(head []byte, atEOF bool) (Format, int, error) {
	skip, ready, err := startOfText(head, atEOF)
	if !ready {
		return nil, 0, err
	}
	if f.headerMode == "false" {
		return f, skip, nil
	}
	var nearMiss error
	rows, isData := 0, false
	for start := skip; start < len(head) && rows <= maxTitleRows && !isData; {
		end := f.recordEnd(head, start)
		if end == len(head) && !atEOF {
			return nil, 0, tooLargeIf(len(head) > MaxRecordSize)
		}
		line := bytesOf(head, lineSpan(head, start, end))
		if start = min(end+1, len(head)); f.isFiller(line) {
			continue
		}
		rows++
		isData = f.readsAsData(line)
		found, miss := f.asHeader(line, isData)
		if found != nil {
			return found, start, nil
		} else if miss != nil {
			nearMiss, isData = miss, false
		}
	}
	switch {
	case !isData && rows <= maxTitleRows && !atEOF:
		return nil, 0, tooLargeIf(len(head) > MaxRecordSize)
	case nearMiss != nil:
		return nil, 0, nearMiss
	case rows > 0 && f.needsHeader(isData):
		return nil, 0, fmt.Errorf("the file has no header that names the columns %s; add one, or set %s.header=false if the fields are in this order",
			strings.Join(f.schema.Names(), ", "), f.name)
	}
	return f, skip, nil
}

func tooLargeIf(tooLarge bool) error {
	if tooLarge {
		return ErrTooLarge
	}
	return nil
}

// needsHeader reports whether a file with no header is refused. A table's columns have a declared order. A module's
// fields are taken in order only if that works, and could have failed: any header would pass for a row of strings.
func (f *csvFormat) needsHeader(isData bool) bool {
	typed := slices.ContainsFunc(f.schema, func(c record.Field) bool { return c.Type.Kind != record.String })
	return f.headerMode == "true" || f.module && (!isData || !typed)
}

// readsAsData reports whether a line decodes as a record, and is not a title that a spreadsheet padded with delimiters.
func (f *csvFormat) readsAsData(line []byte) bool {
	d := f.newDecoder()
	b, err := d.Decode(line, []record.Span{span(0, len(line))}, func(_ int, cause error) error { return cause })
	if err != nil || b.Len == 0 || d.scan(0, len(line)) != nil {
		return false
	}
	return f.fields == 1 || slices.ContainsFunc(d.fields[1:], func(f csvField) bool { return f.Len > 0 })
}

// asHeader returns the format for a file that has this line as its header. If the line has only some of the names,
// it says what is wrong.
func (f *csvFormat) asHeader(line []byte, isData bool) (found *csvFormat, nearMiss error) {
	if known, ok := f.byHeader.Load(string(line)); ok {
		return known.(*csvFormat), nil
	}
	delimiters := []byte{f.delimiter}
	if !f.delimiterFixed {
		delimiters = append(delimiters, usualDelimiters...)
	}
	for _, delimiter := range delimiters {
		g := *f
		g.delimiter, g.header = delimiter, bytes.Clone(line)
		g.spaced = isSpaced(line, delimiter)
		matches, err := g.locate(g.namesIn(line))
		switch {
		case matches == 0, isData && 2*matches <= len(f.columns): // a value may happen to be a column's name
		case err == nil:
			known, _ := f.byHeader.LoadOrStore(string(line), &g)
			return known.(*csvFormat), nil
		case nearMiss == nil:
			nearMiss = err
		}
	}
	return nil, nearMiss
}

// isSpaced reports whether a header is typed as "id, name", with a space after each delimiter.
func isSpaced(header []byte, delimiter byte) bool {
	count := bytes.Count(header, []byte{delimiter})
	return count > 0 && delimiter != ' ' && bytes.Count(header, []byte{delimiter, ' '}) == count
}

func (f *csvFormat) namesIn(line []byte) []string {
	s := csvScanner{csvSyntax: f.csvSyntax}
	s.text = append(bytes.Clone(line), make([]byte, padding)...)
	if bytes.Count(line, []byte{f.delimiter}) >= maxHeaderFields || s.scan(0, len(line)) != nil {
		return nil
	}
	return s.names()
}

func (s *csvScanner) names() []string {
	names := make([]string, len(s.fields))
	for i, f := range s.fields {
		names[i] = strings.TrimSpace(string(bytesOf(s.text, f.Span)))
	}
	return names
}

// locate sets the position of each column among a header's names, and returns how many columns are there.
func (f *csvFormat) locate(names []string) (matches int, err error) {
	byKey := map[string][]int{}
	for i, name := range names {
		byKey[headerKey(name)] = append(byKey[headerKey(name)], i)
	}
	f.fields, f.positions = len(names), nil
	for _, c := range f.columns {
		candidates := byKey[headerKey(c.Name)]
		matches += min(len(candidates), 1)
		if !c.Unused {
			position, fault := f.choose(c, names, candidates)
			if f.positions = append(f.positions, position); err == nil {
				err = fault
			}
		}
	}
	return matches, err
}

// choose picks a column's field among those whose names are like its own.
func (f *csvFormat) choose(c plan.Column, names []string, candidates []int) (int, error) {
	exact := slices.DeleteFunc(slices.Clone(candidates), func(i int) bool { return names[i] != c.Name })
	switch {
	case len(exact) == 1:
		return exact[0], nil
	case len(candidates) == 1:
		return candidates[0], nil
	case len(candidates) > 1:
		return -1, fmt.Errorf("the header has the column %q more than once", c.Name)
	case f.module && c.Type.Nullable:
		return -1, nil
	}
	if err := checkText(f.header, f.charsetOption); err != nil {
		return -1, errors.New("in the header, " + err.Error())
	}
	return -1, fmt.Errorf("the header %s has no column %q", record.Quote(f.header), c.Name)
}

// headerKey is what counts of a name: "User ID" is the column user_id.
func headerKey(name string) string {
	return record.LooseName(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '-' {
			return -1
		}
		return r
	}, name))
}
