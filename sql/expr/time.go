package expr

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/weirstream/weir/record"
)

// Times are worked on as wall-clock microseconds, whatever their kind.

func floorMod(n, by int64) int64 {
	rest := n % by
	return rest + by&(rest>>63)
}

func (env Env) toWall(k record.Kind, n int64) int64 {
	switch k {
	case record.Date:
		return n * day
	case record.TimestampLTZ:
		return record.WallClock(n, env.Zone)
	}
	return n
}

func (env Env) fromWall(t *record.Type, wall int64) int64 {
	switch {
	case t.Kind == record.Date:
		return (wall - floorMod(wall, day)) / day
	case t.Kind == record.Time:
		wall = floorMod(wall, day)
	case t.Kind == record.TimestampLTZ && env.Zone != nil:
		wall = record.Instant(wall, env.Zone)
	}
	return record.TruncateMicros(wall, t.Precision)
}

func civil(wall int64) time.Time { return time.UnixMicro(wall).UTC() }

// timeConversion follows Flink in cutting milliseconds and days toward 1970, which before that year is upward.
func (env Env) timeConversion(from, to *record.Type) kernel {
	millis := func(n int64) int64 { return record.TruncateMicros(n, 3) }
	switch {
	case from.Kind == record.Timestamp && to.Kind == record.Date:
		return mapInts(func(n int64) int64 { return millis(n) / day })
	case from.Kind == to.Kind && to.Precision < 3:
		step := int64(math.Pow10(6 - to.Precision))
		return mapInts(func(n int64) int64 { return millis(n) / step * step })
	case from.Kind == to.Kind:
		return mapInts(func(n int64) int64 { return record.TruncateMicros(n, to.Precision) })
	}
	return mapInts(func(n int64) int64 { return env.fromWall(to, env.toWall(from.Kind, n)) })
}

func isTime(e *Expr) bool { return hasDate(e.Type.Kind) || hasTime(e.Type.Kind) }

func (s site) intervalArithmetic(a, b *Expr) (*Expr, error) {
	if !b.isInterval() && (s.name == "+" || s.name == "*") {
		a, b = b, a
	}
	var interval *Expr
	switch additive := s.name == "+" || s.name == "-"; {
	case additive && isTime(a) && (b.class == duration || hasDate(a.Type.Kind)):
		return s.shift(s.name, a, b), nil
	case additive && a.class == b.class, s.name == "*" && a.isInteger():
		interval = b
	case s.name == "/" && b.isInteger():
		interval = a
	default:
		return nil, s.operandsError()
	}
	e := strict(s.name, record.Of(record.Int64), integerKernels[s.name], a, b)
	e.class = interval.class
	return e, nil
}

// shift adds an interval to a time, or subtracts it.
func (env Env) shift(operator string, moment, interval *Expr) *Expr {
	t, direction := moment.Type, int64(1)
	if operator == "-" {
		direction = -1
	}
	if t.Kind.IsTimestamp() && interval.class == duration {
		if !interval.IsConstant() || interval.value.Ints[0]%second != 0 {
			t = timestampOf(t.Kind, max(t.Precision, 3))
		}
		return strict(operator, t, integerKernels[operator], moment, interval)
	}
	return strict(operator, t, eachRow(func(c *call, i int) {
		n, by := c.args[0].Ints[i], direction*c.args[1].Ints[i]
		switch {
		case interval.class == months:
			c.setInt(i, env.fromWall(t, addMonths(env.toWall(t.Kind, n), by)), max(by, -by) <= 12*10_000)
		case t.Kind == record.Date:
			c.out.Ints[i] = n + by/day
		default:
			c.out.Ints[i] = floorMod(n+by%day, day)
		}
	}), moment, interval)
}

// addMonths stops at the end of a shorter month.
func addMonths(wall, n int64) int64 {
	year, month, dayOfMonth := civil(wall).Date()
	end := time.Date(year, month+time.Month(n)+1, 0, 0, 0, 0, 0, time.UTC)
	return end.UnixMicro() - int64(max(end.Day()-dayOfMonth, 0))*day + floorMod(wall, day)
}

func timestampAdd(s site) (*Expr, error) {
	u, err := unitNamed(s.unit)
	if err != nil {
		return nil, err
	}
	interval, err := s.Call("*", "", s.args[0], u.times(1))
	if err != nil {
		return nil, err
	}
	moment := s.args[1]
	if moment.is(record.Date) && u.class == duration && u.length < day {
		moment = s.widen(moment, record.Of(record.Timestamp))
	}
	return s.Call("+", "", moment, interval)
}

func timestampDiff(s site) (*Expr, error) {
	u, err := unitNamed(s.unit)
	if err != nil {
		return nil, err
	}
	args, t, err := s.Unify(s.args)
	if err != nil {
		return nil, err
	}
	return strict(s.name, integer32, eachRow(func(c *call, i int) {
		from, to := c.args[0].Ints[i], c.args[1].Ints[i]
		if t.Kind != record.TimestampLTZ || u.class == months {
			from, to = s.toWall(t.Kind, from), s.toWall(t.Kind, to)
		}
		if u.class == months {
			c.setInt(i, monthsBetween(from, to)/u.length, true)
		} else {
			c.setInt(i, (to-from)/u.length, true)
		}
	}), args...).withDetail(s.unit), nil
}

func monthsBetween(from, to int64) int64 {
	if from > to {
		return -monthsBetween(to, from)
	}
	n := monthNumber(to) - monthNumber(from)
	return n - flag(addMonths(from, n) > to)
}

func monthNumber(wall int64) int64 {
	year, month, _ := civil(wall).Date()
	return int64(year)*12 + int64(month) - 1
}

func (s site) truncateTime(up bool) (*Expr, error) {
	u, err := unitNamed(s.unit)
	t := s.args[0].Type
	if err == nil && !isTime(s.args[0]) {
		err = fmt.Errorf("%s ... TO takes a time, not %s", s.name, s.args[0].TypeName())
	}
	if err != nil {
		return nil, err
	}
	const firstSunday = 3 * day // Flink's weeks start on Sunday here
	return strict(s.name, t, mapInts(func(n int64) int64 {
		wall := s.toWall(t.Kind, n)
		start := wall - floorMod(wall-firstSunday, u.length)
		next := start + u.length
		if u.class == months {
			month := monthNumber(wall)
			start = time.Date(0, time.Month(month-floorMod(month, u.length)+1), 1, 0, 0, 0, 0, time.UTC).UnixMicro()
			next = addMonths(start, u.length)
		}
		if up && start != wall {
			start = next
		}
		if t.Kind == record.TimestampLTZ {
			return n + start - wall // as in Flink, at this offset from UTC even if the clocks change in between
		}
		return s.fromWall(t, start)
	}), s.args...).withDetail(s.unit), nil
}

var timeFields = map[string]func(wall int64) int64{
	"YEAR":        func(wall int64) int64 { return int64(civil(wall).Year()) },
	"QUARTER":     func(wall int64) int64 { return int64(civil(wall).Month()+2) / 3 },
	"MONTH":       func(wall int64) int64 { return int64(civil(wall).Month()) },
	"WEEK":        func(wall int64) int64 { _, week := civil(wall).ISOWeek(); return int64(week) },
	"DAY":         func(wall int64) int64 { return int64(civil(wall).Day()) },
	"DOY":         func(wall int64) int64 { return int64(civil(wall).YearDay()) },
	"DOW":         func(wall int64) int64 { return int64(civil(wall).Weekday()) + 1 },
	"ISODOW":      func(wall int64) int64 { return int64(civil(wall).Weekday()+6)%7 + 1 },
	"HOUR":        func(wall int64) int64 { return floorMod(wall, day) / hour },
	"MINUTE":      func(wall int64) int64 { return floorMod(wall, hour) / minute },
	"SECOND":      func(wall int64) int64 { return floorMod(wall, minute) / second },
	"MILLISECOND": func(wall int64) int64 { return floorMod(wall, second) / millisecond },
	"MICROSECOND": func(wall int64) int64 { return floorMod(wall, second) },
	"NANOSECOND":  func(wall int64) int64 { return floorMod(wall, second) * 1000 },
	"EPOCH":       func(wall int64) int64 { return (wall - floorMod(wall, second)) / second },
}

func extract(s site) (*Expr, error) {
	field, kind := timeFields[s.unit], s.args[0].Type.Kind
	if u := units[s.unit]; kind == record.Time && (u.class != duration || u.length >= day) {
		return nil, fmt.Errorf("a TIME has no %s", s.unit)
	}
	if s.unit == "EPOCH" && kind == record.TimestampLTZ {
		kind = record.Timestamp // an instant already counts from the epoch
	}
	return strict(s.unit, record.Of(record.Int64), mapInts(func(n int64) int64 { return field(s.toWall(kind, n)) }), s.args...), nil
}

func extracting(unit string) function {
	return function{"t", func(s site) (*Expr, error) {
		s.unit = unit
		return extract(s)
	}}
}

// clock reads the processing time as a value of type t.
func clock(t *record.Type) function {
	return volatile(function{"", func(s site) (*Expr, error) {
		return strict(s.name, t, func(c *call) {
			now := c.worker.Now * millisecond
			if t.Kind != record.TimestampLTZ {
				now = s.fromWall(t, record.WallClock(now, s.Zone))
			}
			for i := range c.out.Ints {
				c.out.Ints[i] = now
			}
		}), nil
	}})
}

// IsProcessingTime reports whether e is PROCTIME().
func (e *Expr) IsProcessingTime() bool { return e.name == "PROCTIME" && !e.IsColumn() }

// The years 0 to 9999, outside which Flink makes no timestamp of a number.
const earliest, latest = -62_167_219_200 * second, 253_402_300_800*second - 1

func toTimestampLTZ(s site) (*Expr, error) {
	t := timestampOf(record.TimestampLTZ, 3).WithNullable(true)
	if s.args[0].is(record.String) {
		return s.instantOfText(t)
	} else if len(s.args) > 2 {
		return nil, errors.New("TO_TIMESTAMP_LTZ of a number takes no time zone")
	}
	length := int64(millisecond)
	if len(s.args) > 1 {
		precision := s.args[1]
		if !precision.isInteger() || !precision.IsConstant() || precision.value.Ints[0] != 0 && precision.value.Ints[0] != 3 {
			return nil, errors.New("the precision of TO_TIMESTAMP_LTZ is 0 for seconds or 3 for milliseconds")
		}
		if precision.value.Ints[0] == 0 {
			length = second
		}
	}
	switch e := s.args[0]; {
	case e.isInteger():
		least, most := earliest/length, latest/length
		return strict(s.name, t, func(c *call) {
			for i, n := range c.args[0].Ints {
				if c.out.Ints[i] = n * length; n < least || n > most {
					c.setNull(i)
				}
			}
		}, s.args...), nil
	case e.isNumeric():
		return strict(s.name, t, eachRow(func(c *call, i int) {
			millis := math.Trunc(c.args[0].Floats[i] * float64(length/millisecond))
			if c.out.Ints[i] = int64(millis) * millisecond; !(millis >= earliest/millisecond && millis <= latest/millisecond) {
				c.setNull(i)
			}
		}), append([]*Expr{s.widen(e, record.Of(record.Float64))}, s.args[1:]...)...), nil
	}
	return nil, fmt.Errorf("TO_TIMESTAMP_LTZ takes a number or a string, not %s", s.args[0].TypeName())
}
