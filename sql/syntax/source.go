// Package syntax turns the text of a Flink SQL script into statements, and reports mistakes by their place in it.
package syntax

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Limits on a script. Each is far above what people write, and keeps every later pass quick.
const (
	MaxScriptBytes = 4 << 20
	maxDepth       = 500 // of brackets, subqueries, types and chains of operators
)

// Pos is a byte offset into a script.
type Pos int

// Mistake is a fault at a place in a script. Source.Locate makes it fit to show.
type Mistake struct {
	Pos   Pos
	Cause error
}

func (m *Mistake) Error() string { return m.Cause.Error() }

// Errorf returns a *Mistake.
func Errorf(pos Pos, format string, args ...any) error {
	return &Mistake{pos, fmt.Errorf(format, args...)}
}

// Source is a script and the name by which messages call it.
type Source struct {
	Name, Text string
}

// Error is a mistake with its line and column, both counted from 1.
type Error struct {
	File         string
	Line, Column int
	Cause        error
	// Excerpt is the line, and a second one with a caret under the mistake.
	Excerpt string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d:%d: %v\n%s", e.File, e.Line, e.Column, e.Cause, e.Excerpt)
}

func (e *Error) Unwrap() error { return e.Cause }

// Locate finds the line and column of a mistake.
func (s Source) Locate(m *Mistake) *Error {
	at := min(int(m.Pos), len(s.Text))
	start := strings.LastIndexAny(s.Text[:at], "\r\n") + 1
	end := len(s.Text)
	if n := strings.IndexAny(s.Text[at:], "\r\n"); n >= 0 {
		end = at + n
	}
	before := s.Text[:start]
	shown := hideValues(s.Text, end)
	return &Error{
		File:    s.Name,
		Line:    1 + strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n"),
		Column:  1 + utf8.RuneCountInString(s.Text[start:at]),
		Cause:   m.Cause,
		Excerpt: excerpt([]rune(shown[start:at]), []rune(shown[at:end])),
	}
}

func excerpt(before, after []rune) string {
	const context = 80
	if len(before) > context {
		before = append([]rune("..."), before[len(before)-context:]...)
	}
	if len(after) > context {
		after = append(after[:context], []rune("...")...)
	}
	indent := strings.Map(func(r rune) rune {
		if r == '\t' {
			return r
		}
		return ' '
	}, string(before))
	return "  " + string(before) + string(after) + "\n  " + indent + "^"
}
