package expr

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/weirstream/weir/record"
)

var errDivisionByZero = errors.New("division by zero")

func arithmetic(s site) (*Expr, error) {
	operator, a, b := s.name, s.args[0], s.args[1]
	if operator == "MOD" {
		operator = "%"
	}
	if a.isInterval() || b.isInterval() {
		return s.intervalArithmetic(a, b)
	}
	if a.class == untypedNull && b.isNumeric() {
		return nullOf(b.Type), nil
	}
	if b.class == untypedNull && a.isNumeric() {
		return nullOf(a.Type), nil
	}
	if !a.isNumeric() || !b.isNumeric() {
		return nil, s.operandsError()
	}
	t := widestNumber(a.Type, b.Type)
	switch {
	case t.Kind == record.Decimal:
		return s.decimalArithmetic(operator, a, b)
	case t.Kind.IsInteger():
		if operator == "%" {
			t = record.Of(b.Type.Kind)
		}
		return strict(operator, t, integerKernels[operator], a, b), nil
	case a.Type.Kind.IsFloat() && b.Type.Kind.IsFloat():
		t = record.Of(a.Type.Kind) // in Flink, FLOAT * DOUBLE is a FLOAT
	}
	return strict(operator, t, floatKernel(operator[0]), s.widen(a, t), s.widen(b, t)), nil
}

func (s site) operandsError() error {
	hint := ""
	if a, b := s.args[0], s.args[1]; s.name == "+" && (a.is(record.String) || b.is(record.String)) {
		hint = "; || joins strings, and CAST makes a number of one"
	} else if s.name == "-" && hasDate(a.Type.Kind) && hasDate(b.Type.Kind) {
		hint = "; use TIMESTAMPDIFF"
	}
	return fmt.Errorf("%s cannot be applied to %s and %s%s", s.name, s.args[0].TypeName(), s.args[1].TypeName(), hint)
}

// widen is a cast that cannot fail.
func (env Env) widen(e *Expr, t *record.Type) *Expr {
	cast, err := env.Cast(e, t)
	if err != nil {
		panic("sql: " + err.Error())
	}
	return cast
}

// Each loop is written out so that its operation inlines. They note an overflow without a branch, and look for its row
// only if there was one.
var integerKernels = map[string]kernel{
	"+": func(c *call) {
		a, b, out := integerOperands(c)
		var wrapped int64
		for i := range out {
			out[i] = a[i] + b[i]
			wrapped |= (a[i] ^ out[i]) & (b[i] ^ out[i])
		}
		checkIntegers(c, wrapped < 0, func(i int) bool { return (a[i]^out[i])&(b[i]^out[i]) >= 0 })
	},
	"-": func(c *call) {
		a, b, out := integerOperands(c)
		var wrapped int64
		for i := range out {
			out[i] = a[i] - b[i]
			wrapped |= (a[i] ^ b[i]) & (a[i] ^ out[i])
		}
		checkIntegers(c, wrapped < 0, func(i int) bool { return (a[i]^b[i])&(a[i]^out[i]) >= 0 })
	},
	"*": func(c *call) {
		a, b, out := integerOperands(c)
		var wrapped int64
		for i := range out {
			out[i] = a[i] * b[i]
			wrapped |= productExcess(a[i], b[i])
		}
		checkIntegers(c, wrapped != 0, func(i int) bool { return productExcess(a[i], b[i]) == 0 })
	},
	"/": func(c *call) {
		a, b, out := integerOperands(c)
		wrapped := false
		for i := range out {
			if b[i] == 0 {
				c.fail(i, errDivisionByZero)
				continue
			}
			out[i] = a[i] / b[i]
			wrapped = wrapped || a[i] == math.MinInt64
		}
		checkIntegers(c, wrapped, func(i int) bool { return a[i] != math.MinInt64 || b[i] != -1 })
	},
	"%": func(c *call) {
		a, b, out := integerOperands(c)
		for i := range out {
			if b[i] == 0 {
				c.fail(i, errDivisionByZero)
				continue
			}
			out[i] = a[i] % b[i]
		}
	},
}

func integerOperands(c *call) (a, b, out []int64) {
	out = c.out.Ints
	return c.args[0].Ints[:len(out)], c.args[1].Ints[:len(out)], out
}

// productExcess is zero if a*b fits 64 bits.
func productExcess(a, b int64) int64 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return (int64(high) - a>>63&b - b>>63&a) ^ int64(low)>>63
}

func checkIntegers(c *call, wrapped bool, exact func(i int) bool) {
	if k := c.out.Type.Kind; k < record.Int64 {
		var magnitudes int64
		for _, n := range c.out.Ints {
			magnitudes |= n ^ n>>63
		}
		wrapped = wrapped || !k.Holds(magnitudes)
	}
	if wrapped {
		for i, n := range c.out.Ints {
			c.setInt(i, n, exact(i))
		}
	}
}

// A FLOAT is computed in 64 bits and then rounded, which for these operators gives the same as computing in 32.
func floatKernel(operator byte) kernel {
	return func(c *call) {
		out := c.out.Floats
		a, b := c.args[0].Floats[:len(out)], c.args[1].Floats[:len(out)]
		for i := range out {
			switch operator {
			case '+':
				out[i] = a[i] + b[i]
			case '-':
				out[i] = a[i] - b[i]
			case '*':
				out[i] = a[i] * b[i]
			case '/':
				out[i] = a[i] / b[i]
			default:
				out[i] = math.Mod(a[i], b[i])
			}
		}
		roundFloats(c.out)
	}
}
