package expr

import (
	"math/big"
	"math/bits"

	"github.com/weirstream/weir/record"
)

// decimalResult gives the type of an operation by the rules that Flink took from SQL Server.
func decimalResult(operator string, a, b *record.Type) *record.Type {
	wholeA, wholeB := a.Precision-a.Scale, b.Precision-b.Scale
	whole, scale := max(wholeA, wholeB)+1, max(a.Scale, b.Scale)
	switch operator {
	case "*":
		whole, scale = wholeA+wholeB+1, a.Scale+b.Scale
	case "/":
		whole, scale = wholeA+b.Scale, max(6, a.Scale+b.Precision+1)
	case "%":
		if whole = min(wholeA, wholeB); scale == 0 {
			whole = wholeB
		}
	}
	if whole+scale > record.MaxPrecision {
		return decimalOf(record.MaxPrecision, max(record.MaxPrecision-whole, min(scale, 6)))
	}
	return decimalOf(whole+scale, scale)
}

func (env Env) decimalArithmetic(operator string, a, b *Expr) (*Expr, error) {
	a, b = env.widen(a, asDecimal(a.Type)), env.widen(b, asDecimal(b.Type))
	t := decimalResult(operator, a.Type, b.Type)
	op := decimalOperation{operator[0], a.Type.Scale, b.Type.Scale, t.Scale}
	return strict(operator, t, func(c *call) {
		for i, x := range c.args[0].Decimals {
			y := c.args[1].Decimals[i]
			if (op.operator == '/' || op.operator == '%') && y == (record.Int128{}) {
				c.fail(i, errDivisionByZero)
				continue
			}
			result, ok := op.quick(x, y)
			if !ok && !c.passes(i) {
				result, ok = op.exact(x.Big(), y.Big())
			}
			c.setDecimal(i, result, ok)
		}
	}, a, b), nil
}

type decimalOperation struct {
	operator              byte
	scaleA, scaleB, scale int
}

// quick works in 128 bits, and reports whether that was enough.
func (op decimalOperation) quick(a, b record.Int128) (record.Int128, bool) {
	var result record.Int128
	var ok bool
	scale, okA, okB := max(op.scaleA, op.scaleB), true, true
	if op.operator != '*' && op.operator != '/' && op.scaleA != op.scaleB {
		a, okA = a.Rescale(op.scaleA, scale)
		b, okB = b.Rescale(op.scaleB, scale)
	}
	switch op.operator {
	case '+':
		result, ok = a.Add(b)
	case '-':
		result, ok = a.Sub(b)
	case '*':
		result, ok = a.Mul(b)
		scale = op.scaleA + op.scaleB
	case '/':
		// One digit more than the result has decides its rounding.
		scale = max(op.scale+1, op.scaleA-op.scaleB)
		a, okA = a.Rescale(op.scaleA, scale+op.scaleB)
		result, _, ok = divide(a, b)
	default:
		_, result, ok = divide(a, b)
	}
	if !okA || !okB || !ok {
		return result, false
	}
	return result.Rescale(scale, op.scale)
}

// divide truncates toward zero. It gives up on a divisor of more than 64 bits.
func divide(a, b record.Int128) (quotient, rest record.Int128, ok bool) {
	x, y := a.Abs(), b.Abs()
	if y.Hi != 0 || y.Lo == 0 || x.Hi < 0 {
		return quotient, rest, false
	}
	if x.Hi != 0 {
		quotient.Hi, x.Hi = int64(uint64(x.Hi)/y.Lo), int64(uint64(x.Hi)%y.Lo)
	}
	quotient.Lo, rest.Lo = bits.Div64(uint64(x.Hi), x.Lo, y.Lo)
	if a.Hi^b.Hi < 0 {
		quotient = quotient.Neg()
	}
	if a.Hi < 0 {
		rest = rest.Neg()
	}
	return quotient, rest, true
}

func (op decimalOperation) exact(a, b *big.Int) (record.Int128, bool) {
	scale := max(op.scaleA, op.scaleB)
	a.Mul(a, bigPower(scale-op.scaleA))
	b.Mul(b, bigPower(scale-op.scaleB))
	denominator := bigPower(scale)
	switch op.operator {
	case '+':
		a.Add(a, b)
	case '-':
		a.Sub(a, b)
	case '*':
		a.Mul(a, b)
		denominator = bigPower(2 * scale)
	case '/':
		denominator = b
	default:
		a.Rem(a, b)
	}
	return record.QuoHalfUp(a.Mul(a, bigPower(op.scale)), denominator)
}

func bigPower(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// truncate drops so many digits, and returns the sign of what they held.
func truncate(d record.Int128, digits int) (whole record.Int128, dropped int) {
	whole, _ = d.Rescale(digits, 0)
	back, _ := whole.Rescale(0, digits)
	if back.Abs().Cmp(d.Abs()) > 0 {
		whole, _ = whole.Sub(record.Int128Of(int64(d.Sign())))
	}
	if back == d {
		return whole, 0
	}
	return whole, d.Sign()
}

func compareDecimals(a record.Int128, scaleA int, b record.Int128, scaleB int) int {
	if scaleA < scaleB {
		return -compareDecimals(b, scaleB, a, scaleA)
	}
	scaled, ok := b.Rescale(scaleB, scaleA)
	if !ok {
		return -b.Sign()
	}
	return a.Cmp(scaled)
}
