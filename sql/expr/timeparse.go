package expr

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// Flink reads times with two of Java's classes, which forgive different things. Scripts lean on both, and a text that
// cannot be read is NULL, so a stricter reading would lose values in silence.

// reading is the time that the start of a text spells.
type reading struct {
	wall, offset int64
	zoned        bool
	rest         string
}

func compileReadPattern(pattern string) (timePattern, error) {
	return compileLetters(pattern, patternLetters+offsetLetters)
}

// read takes a year of two digits to be one of the hundred up to lastYear.
func (p timePattern) read(text string, lastYear int) (r reading, ok bool) {
	var f ['z' + 1]int32 // by letter
	f['y'], f['M'], f['d'], f['D'] = 1970, 1, 1, 1
	for at, part := range p {
		var n int
		switch before := len(text); {
		case part.letter == 0:
			text, ok = strings.CutPrefix(text, part.literal)
		case part.letter == 'X', part.letter == 'Z':
			r.zoned = true
			r.offset, text, ok = readOffset(text)
		case part.letter == 'a':
			n, text, ok = readName(text, 0, 1, func(n int) string { return halvesOfDay[n] })
		case part.letter == 'E':
			n, text, ok = readName(text, 0, 6, func(n int) string { return part.name(time.Weekday(n).String()) })
		case part.letter == 'M' && part.width >= 3:
			n, text, ok = readName(text, 1, 12, func(n int) string { return part.name(time.Month(n).String()) })
		default:
			n, text, ok = part.readNumber(text, at+1 < len(p) && p[at+1].letter != 0)
			if (part.letter == 'y' || part.letter == 'u') && part.width == 2 && before-len(text) == 2 {
				n = lastYear - (lastYear-n)%100
			}
		}
		if f[part.letter] = int32(n); !ok {
			return r, false
		}
		if part.letter == 'u' {
			f['y'] = f['u']
		}
	}
	hours := f['H']
	if f['h'] > 12 {
		hours = f['h'] // hh is a common slip for HH
	} else if f['h'] > 0 {
		hours = f['h']%12 + 12*f['a']
	}
	t := time.Date(int(f['y']), time.Month(f['M']), int(f['d']), int(hours), int(f['m']), int(f['s']), int(f['S']), time.UTC)
	r.wall, r.rest = t.UnixMicro()+int64(f['D']-1)*day, text
	return r, t.Month() == time.Month(f['M']) && t.Day() == int(f['d']) && t.Year() <= 9999 &&
		hours < 24 && f['m'] < 60 && f['s'] < 60 && f['D'] <= 366
}

func readName(text string, first, last int, name func(int) string) (int, string, bool) {
	for n := first; n <= last; n++ {
		if want := name(n); len(text) >= len(want) && strings.EqualFold(text[:len(want)], want) {
			return n, text[len(want):], true
		}
	}
	return 0, text, false
}

// readNumber takes all the digits that there are, unless another field abuts this one.
func (p patternPart) readNumber(text string, abutted bool) (int, string, bool) {
	n, digits, most := 0, 0, 9
	if abutted {
		most = min(most, p.width)
	}
	for ; digits < min(most, len(text)) && text[digits]-'0' < 10; digits++ {
		n = n*10 + int(text[digits]-'0')
	}
	if p.letter == 'S' {
		n *= int(math.Pow10(9 - digits))
	}
	return n, text[digits:], digits > 0
}

// readOffset reads Z, +02, +0200 or +02:00.
func readOffset(text string) (offset int64, rest string, ok bool) {
	if rest, ok = strings.CutPrefix(text, "Z"); ok || text == "" || text[0] != '+' && text[0] != '-' {
		return 0, rest, ok
	}
	pair := patternPart{width: 2}
	hours, rest, ok := pair.readNumber(text[1:], true)
	minutes, after, hasMinutes := pair.readNumber(strings.TrimPrefix(rest, ":"), true)
	if hasMinutes {
		rest = after
	}
	if offset = int64(hours)*hour + int64(minutes)*minute; text[0] == '-' {
		offset = -offset
	}
	return offset, rest, ok && hours <= 18 && minutes < 60
}

var (
	sqlDate, _      = compileTimePattern("yyyy-MM-dd")
	sqlTimestamp, _ = compileTimePattern(defaultPattern)
	sqlFraction, _  = compileTimePattern(defaultPattern + ".S")
)

// readWhole is for timestamps. A text that does not fit the pattern may still be spelled as in SQL.
func (p timePattern) readWhole(text string) (reading, bool) {
	for _, pattern := range []timePattern{p, sqlTimestamp, sqlFraction, sqlDate} {
		if r, ok := pattern.read(text, 2099); ok && r.rest == "" {
			return r, true
		}
		text = strings.TrimSpace(text)
	}
	return reading{}, false
}

var twentyYearsOn = time.Now().Year() + 20

// readStart is for dates and epoch seconds. It passes over what follows the pattern, and returns the instant.
func (p timePattern) readStart(text string, zone *time.Location) (int64, bool) {
	r, ok := p.read(strings.TrimLeft(text, " \t"), twentyYearsOn)
	if r.zoned || zone == nil {
		return r.wall - r.offset, ok
	}
	// Of an hour that comes twice, this takes the second.
	instant := record.Instant(r.wall, zone)
	if record.WallClock(instant+hour, zone) == r.wall {
		instant += hour
	}
	return instant, ok
}

// byPattern reads a string as a value of type t. What it cannot read is NULL.
func (s site) byPattern(t *record.Type, read func(p timePattern, text string) (int64, bool)) (*Expr, error) {
	if !s.args[1].is(record.String) {
		return nil, fmt.Errorf("%s of a string takes a pattern, not %s", s.name, s.args[1].TypeName())
	}
	return withPattern(s, t.WithNullable(true), compileReadPattern, func(c *call, i int, pattern timePattern) {
		if wall, ok := read(pattern, c.args[0].Text(i)); ok {
			c.out.Ints[i] = Env{}.fromWall(t, wall)
		} else {
			c.setNull(i)
		}
	})
}

func toTimestamp(s site) (*Expr, error) {
	t := timestampOf(record.Timestamp, 3)
	if len(s.args) == 1 {
		return s.TryCast(s.args[0], t)
	}
	return s.byPattern(t, func(p timePattern, text string) (int64, bool) {
		r, ok := p.readWhole(text)
		return r.wall, ok
	})
}

func toDate(s site) (*Expr, error) {
	if len(s.args) == 1 {
		return s.TryCast(s.args[0], record.Of(record.Date))
	}
	return s.byPattern(record.Of(record.Date), func(p timePattern, text string) (int64, bool) { return p.readStart(text, nil) })
}

// instantOfText is TO_TIMESTAMP_LTZ of a string, which is in UTC, not the local zone, unless it or a third argument names one.
func (s site) instantOfText(t *record.Type) (*Expr, error) {
	if len(s.args) == 1 {
		return Env{}.TryCast(s.args[0], t)
	}
	zone := time.UTC
	if len(s.args) > 2 {
		var err error
		if zone, err = s.zoneArgument(2); err != nil {
			return nil, err
		}
	}
	return s.byPattern(t, func(p timePattern, text string) (int64, bool) {
		r, ok := p.readWhole(text)
		if r.zoned {
			return r.wall - r.offset, ok
		}
		return record.Instant(r.wall, zone), ok
	})
}

func (s site) zoneArgument(i int) (*time.Location, error) {
	if !s.args[i].IsConstant() {
		return nil, fmt.Errorf("the time zone of %s must be a constant", s.name)
	}
	return options.ParseZone(s.args[i].value.Text(0))
}

func unixTimestamp(s site) (*Expr, error) {
	t := timestampOf(record.TimestampLTZ, 3)
	moment, err := s.Call("NOW", "")
	if len(s.args) > 0 {
		anyForm := len(s.args) == 1
		s.args = append(s.args, Text(record.String, defaultPattern))[:2]
		moment, err = s.byPattern(t, func(p timePattern, text string) (int64, bool) {
			instant, ok := p.readStart(text, s.Zone)
			if !ok && anyForm {
				instant, err := record.ParseTimestamp([]byte(text), t.Kind, s.Zone)
				return instant, err == nil
			}
			return instant, ok
		})
	}
	if err != nil {
		return nil, err
	}
	return s.Call("EXTRACT", "EPOCH", moment)
}

func convertZone(s site) (*Expr, error) {
	from, err := s.zoneArgument(1)
	if err != nil {
		return nil, err
	}
	to, err := s.zoneArgument(2)
	return strict(s.name, maybeText, eachRow(func(c *call, i int) {
		if instant, ok := sqlTimestamp.readStart(c.args[0].Text(i), from); ok {
			c.setData(i, sqlTimestamp.append(c.out.Data, record.WallClock(instant, to)))
		} else {
			c.setNull(i)
		}
	}), s.args...), err
}
