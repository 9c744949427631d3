package expr

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/weirstream/weir/record"
)

// timePattern is a pattern of Java's DateTimeFormatter. Go's layouts cannot express one: they have no quoting, and
// no fraction without a point.
type timePattern []patternPart

// patternPart is a letter repeated width times, or else literal text.
type patternPart struct {
	letter  byte
	width   int
	literal string
}

const (
	defaultPattern = "yyyy-MM-dd HH:mm:ss"
	patternLetters = "yuMdDEaHhmsS"
	offsetLetters  = "XZ" // for reading only
)

func compileTimePattern(pattern string) (timePattern, error) {
	return compileLetters(pattern, patternLetters)
}

func compileLetters(pattern, letters string) (timePattern, error) {
	var parts timePattern
	for quoted := false; pattern != ""; {
		first, size := pattern[0], 1
		switch {
		case strings.HasPrefix(pattern, "''"):
			parts, size = append(parts, patternPart{literal: "'"}), 2
		case first == '\'':
			quoted = !quoted
		case quoted || first|0x20-'a' >= 26:
			parts = append(parts, patternPart{literal: pattern[:1]})
		case first == 'Y':
			return nil, errors.New("in a time pattern Y is the year of the week, which is not supported; the calendar year is yyyy")
		case strings.IndexByte(letters, first) < 0:
			return nil, fmt.Errorf("the letter %c is not supported in a time pattern; the letters are %s, and text goes in quotes", first, letters)
		default:
			size = len(pattern) - len(strings.TrimLeft(pattern, pattern[:1]))
			parts = append(parts, patternPart{letter: first, width: size})
		}
		pattern = pattern[size:]
	}
	return parts, nil
}

func (p timePattern) append(dst []byte, wall int64) []byte {
	t := civil(wall)
	year, month, dayOfMonth := t.Date()
	hours, minutes, seconds := t.Clock()
	for _, part := range p {
		switch part.letter {
		case 0:
			dst = append(dst, part.literal...)
		case 'y', 'u':
			if part.width == 2 {
				dst = part.number(dst, year%100)
			} else {
				dst = part.number(dst, year)
			}
		case 'M':
			if part.width < 3 {
				dst = part.number(dst, int(month))
			} else {
				dst = append(dst, part.name(month.String())...)
			}
		case 'd':
			dst = part.number(dst, dayOfMonth)
		case 'D':
			dst = part.number(dst, t.YearDay())
		case 'E':
			dst = append(dst, part.name(t.Weekday().String())...)
		case 'a':
			dst = append(dst, halvesOfDay[hours/12]...)
		case 'H':
			dst = part.number(dst, hours)
		case 'h':
			dst = part.number(dst, (hours+11)%12+1)
		case 'm':
			dst = part.number(dst, minutes)
		case 's':
			dst = part.number(dst, seconds)
		case 'S':
			dst = part.number(dst, t.Nanosecond()/int(math.Pow10(max(9-part.width, 0))))
		}
	}
	return dst
}

var halvesOfDay = [2]string{"AM", "PM"}

func (p patternPart) number(dst []byte, n int) []byte {
	if p.width == 2 && uint(n) < 100 {
		return append(dst, byte('0'+n/10), byte('0'+n%10))
	}
	for width, rest := p.width, n/10; width > 1; width, rest = width-1, rest/10 {
		if rest == 0 {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

func (p patternPart) name(full string) string {
	if p.width < 4 {
		return full[:3]
	}
	return full
}

func dateFormat(s site) (*Expr, error) {
	if s.args[0].is(record.String) {
		moment, err := s.Call("TO_TIMESTAMP", "", s.args[0])
		if err != nil {
			return nil, err
		}
		s.args = []*Expr{moment, s.args[1]}
	}
	kind := s.args[0].Type.Kind
	if !isTime(s.args[0]) {
		return nil, fmt.Errorf("DATE_FORMAT takes a timestamp, not %s", s.args[0].TypeName())
	}
	if !s.args[1].IsConstant() {
		return withPattern(s, text, compileTimePattern, func(c *call, i int, pattern timePattern) {
			c.setData(i, pattern.append(c.out.Data, s.toWall(kind, c.args[0].Ints[i])))
		})
	}
	pattern, err := compileTimePattern(s.args[1].value.Text(0))
	resolution := pattern.resolution()
	return strict(s.name, text, func(c *call) {
		// Rows that follow each other are as a rule of the same day or hour, and can share their text.
		var from, to int64
		var spelled record.Span
		for i, n := range c.args[0].Ints {
			if wall := s.toWall(kind, n); wall >= from && wall < to {
				c.out.Spans[i] = spelled
			} else if !c.passes(i) {
				c.setData(i, pattern.append(c.out.Data, wall))
				if spelled, from = c.out.Spans[i], wall-floorMod(wall, resolution); spelled.Len > 0 {
					to = from + resolution
				} else {
					to = from
				}
			}
		}
	}, s.args...), err
}

// resolution returns the longest stretch of time throughout which the pattern gives the same text.
func (p timePattern) resolution() int64 {
	shortest := int64(day)
	for _, part := range p {
		if length, ok := map[byte]int64{'a': hour, 'H': hour, 'h': hour, 'm': minute, 's': second, 'S': 1}[part.letter]; ok {
			shortest = min(shortest, length)
		}
	}
	return shortest
}

func fromUnixTime(s site) (*Expr, error) {
	seconds, err := s.Cast(s.args[0], record.Of(record.Int64))
	if err != nil {
		return nil, err
	}
	moment, err := s.Call("TO_TIMESTAMP_LTZ", "", seconds, integer(record.Int32, 0))
	if err != nil {
		return nil, err
	}
	pattern := Text(record.String, defaultPattern)
	if len(s.args) > 1 {
		pattern = s.args[1]
	}
	return s.Call("DATE_FORMAT", "", moment, pattern)
}
