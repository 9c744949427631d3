package expr

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weirstream/weir/record"
)

func constant(v *record.Vector) *Expr { return &Expr{Type: v.Type, value: v, size: 1} }

func integer(k record.Kind, n int64) *Expr {
	return constant(&record.Vector{Type: record.Of(k), Ints: []int64{n}})
}

// Bool returns TRUE or FALSE.
func Bool(b bool) *Expr { return integer(record.Bool, flag(b)) }

// Null returns a NULL that has no type yet.
func Null() *Expr {
	e := nullOf(record.Of(record.String))
	e.class = untypedNull
	return e
}

func nullOf(t *record.Type) *Expr {
	v := record.NewVector(t.WithNullable(true))
	v.AppendNull()
	return constant(v)
}

// Text returns a constant of kind String or Bytes.
func Text(k record.Kind, text string) *Expr {
	v := record.NewVector(record.Of(k))
	v.AppendText(text)
	return constant(v)
}

func parsed(t *record.Type, text string) (*Expr, error) {
	v := record.NewVector(t)
	return constant(v), v.AppendParsed([]byte(text), nil)
}

// Number returns a DOUBLE if text has an exponent, a DECIMAL if it has a point, and otherwise an INT or a BIGINT.
func Number(text string) (*Expr, error) {
	if strings.ContainsAny(text, "eE") {
		return parsed(record.Of(record.Float64), text)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	if n, err := record.ParseInt([]byte(whole), record.Int64); err == nil && fraction == "" {
		if record.Int32.Holds(n) {
			return integer(record.Int32, n), nil
		}
		return integer(record.Int64, n), nil
	}
	precision := max(min(1, len(strings.TrimLeft(whole, "-"))), len(strings.TrimLeft(whole, "-0"))) + len(fraction)
	if precision > record.MaxPrecision {
		return nil, fmt.Errorf("a number has %d digits at most; for a DOUBLE, add an exponent", record.MaxPrecision)
	}
	return parsed(decimalOf(precision, len(fraction)), text)
}

// Temporal returns a DATE, TIME or TIMESTAMP literal, whose precision is that of its text.
func Temporal(k record.Kind, text string) (*Expr, error) {
	_, fraction, _ := strings.Cut(text, ".")
	return parsed(&record.Type{Kind: k, Precision: min(len(fraction), 6)}, text)
}

const (
	millisecond = 1000
	second      = 1000 * millisecond
	minute      = 60 * second
	hour        = 60 * minute
	day         = 24 * hour
)

// unit is a length of time, in microseconds or in months.
type unit struct {
	class  class
	length int64
}

var units = map[string]unit{
	"YEAR": {months, 12}, "QUARTER": {months, 3}, "MONTH": {months, 1},
	"WEEK": {duration, 7 * day}, "DAY": {duration, day}, "HOUR": {duration, hour}, "MINUTE": {duration, minute},
	"SECOND": {duration, second}, "MILLISECOND": {duration, millisecond}, "MICROSECOND": {duration, 1},
}

func unitNamed(name string) (unit, error) {
	u, ok := units[name]
	if !ok {
		return u, fmt.Errorf("the unit %s is not supported here", name)
	}
	return u, nil
}

func (u unit) times(n int64) *Expr {
	e := integer(record.Int64, n*u.length)
	e.class = u.class
	return e
}

// Interval reads a literal such as '1.5' SECOND or '1 02:03' DAY TO MINUTE.
func Interval(text, qualifier string) (*Expr, error) {
	names, err := intervalFields(qualifier)
	if err != nil {
		return nil, err
	}
	digits, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	parts := strings.FieldsFunc(digits, func(r rune) bool { return r == ' ' || r == ':' || r == '-' })
	malformed := fmt.Errorf("%q is not an interval of %s; write it as in INTERVAL '5' SECOND", text, qualifier)
	if len(parts) != len(names) {
		return nil, malformed
	}
	var total int64
	for i, part := range parts {
		length := units[names[i]].length
		var n int64
		if names[i] == "SECOND" {
			micros, fault := record.ParseDecimal([]byte(part), 18, 6)
			n, length, err = int64(micros.Lo), 1, fault
		} else {
			n, err = record.ParseInt([]byte(part), record.Int64)
		}
		if err != nil {
			return nil, malformed
		}
		if n > (math.MaxInt64-total)/length {
			return nil, errors.New("the interval is too long")
		}
		total += n * length
	}
	if negative {
		total = -total
	}
	e := unit{units[names[0]].class, 1}.times(total)
	e.name = fmt.Sprintf("INTERVAL '%s' %s", text, qualifier)
	return e, nil
}

func intervalFields(qualifier string) ([]string, error) {
	first, last, ranged := strings.Cut(qualifier, " TO ")
	if !ranged {
		_, err := unitNamed(first)
		return []string{first}, err
	}
	for _, order := range [][]string{{"YEAR", "MONTH"}, {"DAY", "HOUR", "MINUTE", "SECOND"}} {
		if from, to := slices.Index(order, first), slices.Index(order, last); from >= 0 && to > from {
			return order[from : to+1], nil
		}
	}
	return nil, fmt.Errorf("there is no interval of %s", qualifier)
}

// Milliseconds returns the length of a constant interval that is a whole number of them.
func (e *Expr) Milliseconds() (int64, bool) {
	if e.class != duration || !e.IsConstant() || e.value.IsNull(0) {
		return 0, false
	}
	return e.value.Ints[0] / millisecond, e.value.Ints[0]%millisecond == 0
}

// IsTrue reports whether e is the constant TRUE.
func (e *Expr) IsTrue() bool { return e.IsConstant() && e.is(record.Bool) && e.value.Ints[0] == 1 }
