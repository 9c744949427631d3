package expr

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/weirstream/weir/record"
)

// numeric is a function of one number, in each of the forms that a number has.
type numeric struct {
	ofInt     func(int64) (int64, bool)
	ofFloat   func(float64) float64
	ofDecimal func(d record.Int128, scale int) (record.Int128, bool)
}

func (f numeric) bind(s site) (*Expr, error) { return f.typed(s, s.args[0].Type), nil }

func (f numeric) typed(s site, t *record.Type) *Expr {
	return strict(s.name, t, func(c *call) {
		from := c.args[0]
		for i, n := range from.Ints {
			n, ok := f.ofInt(n)
			c.setInt(i, n, ok)
		}
		for i, x := range from.Floats {
			c.out.Floats[i] = f.ofFloat(x)
		}
		for i, d := range from.Decimals {
			d, ok := f.ofDecimal(d, from.Type.Scale)
			c.setDecimal(i, d, ok)
		}
		roundFloats(c.out)
	}, s.args...)
}

var (
	negation = numeric{
		func(n int64) (int64, bool) { return -n, n != math.MinInt64 },
		func(x float64) float64 { return -x },
		func(d record.Int128, _ int) (record.Int128, bool) { return d.Neg(), true },
	}
	absolute = numeric{
		func(n int64) (int64, bool) { return max(n, -n), n != math.MinInt64 },
		math.Abs,
		func(d record.Int128, _ int) (record.Int128, bool) { return d.Abs(), true },
	}
	sign = numeric{
		func(n int64) (int64, bool) { return int64(cmp.Compare(n, 0)), true },
		func(x float64) float64 {
			if x == 0 || math.IsNaN(x) {
				return x
			}
			return math.Copysign(1, x)
		},
		func(d record.Int128, scale int) (record.Int128, bool) {
			return record.Int128Of(int64(d.Sign())).Rescale(0, scale)
		},
	}
)

func signed(s site) (*Expr, error) {
	switch e := s.args[0]; {
	case !e.isNumeric() && !e.isInterval():
		return nil, fmt.Errorf("a sign cannot be applied to %s", e.TypeName())
	case s.name == "UNARY +":
		return e, nil
	}
	s.name = "-"
	negated := negation.typed(s, s.args[0].Type)
	negated.class = s.args[0].class
	return negated, nil
}

func floorOrCeiling(s site) (*Expr, error) {
	up, e := s.name != "FLOOR", s.args[0]
	if s.unit != "" {
		return s.truncateTime(up)
	}
	if !e.isNumeric() {
		return nil, fmt.Errorf("%s takes a number, or a time and a unit, as in %[1]s(ts TO HOUR)", s.name)
	}
	t, ofFloat, direction := e.Type, math.Floor, -1
	if up {
		ofFloat, direction = math.Ceil, 1
	}
	if t.Kind == record.Decimal {
		t = decimalOf(t.Precision, 0)
	}
	return numeric{
		func(n int64) (int64, bool) { return n, true },
		ofFloat,
		func(d record.Int128, scale int) (record.Int128, bool) {
			whole, dropped := truncate(d, scale)
			if dropped == direction {
				return whole.Add(record.Int128Of(int64(direction)))
			}
			return whole, true
		},
	}.typed(s, t), nil
}

// round goes half away from zero, and for a float by its shortest spelling, as Java's BigDecimal does.
func round(s site) (*Expr, error) {
	places, t := 0, s.args[0].Type
	if len(s.args) > 1 {
		if !s.args[1].IsConstant() {
			return nil, errors.New("the number of places of ROUND must be a constant")
		}
		places = int(min(max(s.args[1].value.Ints[0], -400), 400))
	}
	if t.Kind == record.Decimal && places < t.Scale {
		t = decimalOf(min(t.Precision-t.Scale+1+max(places, 0), record.MaxPrecision), max(places, 0))
	}
	ofDecimal := func(d record.Int128, scale int) (record.Int128, bool) {
		d, _ = d.Rescale(scale, min(places, scale))
		return d.Rescale(min(places, scale), t.Scale)
	}
	return numeric{
		func(n int64) (int64, bool) {
			d, _ := ofDecimal(record.Int128Of(n), 0)
			return d.Int64()
		},
		func(x float64) float64 {
			d, ok := record.DecimalOfFloat(x, places)
			if ok && places < 0 {
				d, ok = d.Rescale(places, 0)
			}
			if !ok {
				return x // it has no digits so far to the right
			}
			return d.Float(max(places, 0))
		},
		ofDecimal,
	}.typed(s, t), nil
}

func ofDouble(f func(float64) float64) function {
	return function{"f", func(s site) (*Expr, error) {
		return numeric{ofFloat: f}.typed(s, record.Of(record.Float64)), nil
	}}
}

// log10 is exact for powers of ten, which Go's is not.
func log10(x float64) float64 {
	if rounded := math.Round(math.Log10(x)); math.Abs(rounded) < 300 && math.Pow10(int(rounded)) == x {
		return rounded
	}
	return math.Log10(x)
}

var (
	power = rowFunction("ff", record.Of(record.Float64), func(c *call, i int) {
		c.out.Floats[i] = math.Pow(c.args[0].Floats[i], c.args[1].Floats[i])
	})
	random = volatile(rowFunction("", record.Of(record.Float64), func(c *call, i int) { c.out.Floats[i] = rand.Float64() }))
)
