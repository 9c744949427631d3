package sdk

import (
	"fmt"
	"math/big"
	"strings"
)

// Decimal is an exact number of up to 38 digits. A field's tag gives its type, as in `weir:",decimal=10.2"`; the
// default is 38.18. The host rounds a value half up to the field's scale. Arithmetic past 38 digits panics.
type Decimal struct {
	low   uint64
	high  int64
	scale int64
}

// NewDecimal returns digits / 10^scale.
func NewDecimal(digits int64, scale int) Decimal { return decimalOf(big.NewInt(digits), int64(scale)) }

// ParseDecimal reads a number such as -12.50.
func ParseDecimal(text string) (Decimal, error) {
	whole, fraction, _ := strings.Cut(text, ".")
	digits, ok := new(big.Int).SetString(whole+fraction, 10)
	if !ok || strings.ContainsAny(fraction, "+-") || !fits(digits, int64(len(fraction))) {
		return Decimal{}, fmt.Errorf("%q is not a decimal of up to 38 digits", text)
	}
	return decimalOf(digits, int64(len(fraction))), nil
}

func powerOfTen(n int64) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(n), nil) }

func fits(digits *big.Int, scale int64) bool {
	return scale >= 0 && scale <= 38 && (digits.IsInt64() || digits.CmpAbs(powerOfTen(38)) < 0)
}

func decimalOf(digits *big.Int, scale int64) Decimal {
	for !fits(digits, scale) {
		// Zeros after the point make room: the product of two values with 18 places has 36.
		if _, rest := digits.QuoRem(digits, big.NewInt(10), new(big.Int)); scale <= 0 || rest.Sign() != 0 {
			panic("a decimal has more than 38 digits")
		}
		scale--
	}
	high := new(big.Int).Rsh(digits, 64)
	return Decimal{digits.Sub(digits, new(big.Int).Lsh(high, 64)).Uint64(), high.Int64(), scale}
}

// digits returns d's digits at its own scale or at the given one, whichever is greater.
func (d Decimal) digits(scale int64) *big.Int {
	n := big.NewInt(d.high)
	n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(d.low))
	if scale > d.scale {
		n.Mul(n, powerOfTen(scale-d.scale))
	}
	return n
}

// Add returns d + e.
func (d Decimal) Add(e Decimal) Decimal {
	scale := max(d.scale, e.scale)
	return decimalOf(new(big.Int).Add(d.digits(scale), e.digits(scale)), scale)
}

// Sub returns d - e.
func (d Decimal) Sub(e Decimal) Decimal {
	scale := max(d.scale, e.scale)
	return decimalOf(new(big.Int).Sub(d.digits(scale), e.digits(scale)), scale)
}

// Mul returns d × e.
func (d Decimal) Mul(e Decimal) Decimal {
	return decimalOf(new(big.Int).Mul(d.digits(0), e.digits(0)), d.scale+e.scale)
}

// Cmp returns -1, 0 or 1 as d is less than, equal to or greater than e. Unlike ==, it holds 1.0 and 1.00 equal.
func (d Decimal) Cmp(e Decimal) int { return d.digits(e.scale).Cmp(e.digits(d.scale)) }

// Rat returns d as a fraction, for any other arithmetic. Its FloatString and [ParseDecimal] lead back.
func (d Decimal) Rat() *big.Rat { return new(big.Rat).SetFrac(d.digits(0), powerOfTen(d.scale)) }

// Text spells d with all the places of its scale. It is not called String because the linker would then keep it, and
// math/big with it, in every module.
func (d Decimal) Text() string { return d.Rat().FloatString(int(d.scale)) }
