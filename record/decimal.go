package record

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// MaxPrecision is the most digits that a decimal has.
const MaxPrecision = 38

var powersOfTen = func() (p [MaxPrecision + 1]Int128) {
	p[0] = Int128Of(1)
	for i := 1; i < len(p); i++ {
		p[i], _ = p[i-1].Mul(Int128Of(10))
	}
	return p
}()

// Int128Of widens n.
func Int128Of(n int64) Int128 { return Int128{uint64(n), n >> 63} }

// Int64 returns a, and whether it fits.
func (a Int128) Int64() (int64, bool) { return int64(a.Lo), a.Hi == int64(a.Lo)>>63 }

// Add returns a + b, wrapped around, and whether it fits 128 bits.
func (a Int128) Add(b Int128) (Int128, bool) {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	hi := a.Hi + b.Hi + int64(carry)
	return Int128{lo, hi}, (a.Hi^hi)&(b.Hi^hi) >= 0
}

// Sub returns a - b, wrapped around, and whether it fits 128 bits.
func (a Int128) Sub(b Int128) (Int128, bool) {
	lo, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	hi := a.Hi - b.Hi - int64(borrow)
	return Int128{lo, hi}, (a.Hi^b.Hi)&(a.Hi^hi) >= 0
}

// Mul returns a * b, and whether its magnitude fits 127 bits.
func (a Int128) Mul(b Int128) (Int128, bool) {
	x, y := a.Abs(), b.Abs()
	if y.Hi != 0 {
		x, y = y, x
	}
	middle, lo := bits.Mul64(x.Lo, y.Lo)
	top, hi := bits.Mul64(uint64(x.Hi), y.Lo)
	hi, carry := bits.Add64(hi, middle, 0)
	product := Int128{lo, int64(hi)}
	return product.negatedIf(a.Hi^b.Hi < 0), y.Hi == 0 && top == 0 && carry == 0 && product.Hi >= 0
}

// Neg returns -a.
func (a Int128) Neg() Int128 {
	negated, _ := Int128{}.Sub(a)
	return negated
}

// Abs returns a without its sign.
func (a Int128) Abs() Int128 { return a.negatedIf(a.Hi < 0) }

func (a Int128) negatedIf(negate bool) Int128 {
	if negate {
		return a.Neg()
	}
	return a
}

// Cmp returns -1, 0 or 1 as a is less than, equal to or greater than b.
func (a Int128) Cmp(b Int128) int {
	if a.Hi != b.Hi {
		return cmp.Compare(a.Hi, b.Hi)
	}
	return cmp.Compare(a.Lo, b.Lo)
}

// Sign returns -1, 0 or 1.
func (a Int128) Sign() int { return a.Cmp(Int128{}) }

// Fits reports whether a has at most so many digits.
func (a Int128) Fits(precision int) bool {
	sign, limit := uint64(a.Hi>>63), &powersOfTen[min(precision, MaxPrecision)]
	lo, borrow := bits.Sub64(a.Lo^sign, sign, 0)
	hi, _ := bits.Sub64(uint64(a.Hi)^sign, sign, borrow)
	_, borrow = bits.Sub64(lo, limit.Lo, 0)
	_, borrow = bits.Sub64(hi, uint64(limit.Hi), borrow)
	return borrow != 0
}

// divide splits a, read as unsigned, into a quotient and a remainder.
func (a Int128) divide(by uint64) (Int128, uint64) {
	lo, rest := bits.Div64(uint64(a.Hi)%by, a.Lo, by)
	return Int128{lo, int64(uint64(a.Hi) / by)}, rest
}

// Rescale moves a decimal from one scale to another, rounding half away from zero, and reports whether the result
// fits 128 bits.
func (a Int128) Rescale(from, to int) (Int128, bool) {
	switch {
	case to == from || a == Int128{}:
		return a, true
	case to-from > MaxPrecision:
		return Int128{}, false
	case to > from:
		return a.Mul(powersOfTen[to-from])
	}
	// Only the first digit that is dropped decides the rounding.
	rest := a.Abs()
	for drop := from - to - 1; drop > 0 && rest != (Int128{}); drop -= 19 {
		rest, _ = rest.divide(powersOfTen[min(drop, 19)].Lo)
	}
	rest, digit := rest.divide(10)
	if digit >= 5 {
		rest, _ = rest.Add(Int128Of(1))
	}
	return rest.negatedIf(a.Hi < 0), true
}

// Big returns a as a big integer.
func (a Int128) Big() *big.Int {
	n := big.NewInt(a.Hi)
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(a.Lo))
}

// Int128OfBig returns n, and whether its magnitude fits 127 bits.
func Int128OfBig(n *big.Int) (Int128, bool) {
	if n.BitLen() > 127 {
		return Int128{}, false
	}
	var a Int128
	for i, word := range n.Bits() { // weir builds for 64-bit machines only
		if i == 0 {
			a.Lo = uint64(word)
		} else {
			a.Hi = int64(word)
		}
	}
	return a.negatedIf(n.Sign() < 0), true
}

// QuoHalfUp returns n / d rounded half away from zero, and whether it fits. D is not zero.
func QuoHalfUp(n, d *big.Int) (Int128, bool) {
	quotient, rest := new(big.Int).QuoRem(n, d, new(big.Int))
	if rest.Lsh(rest, 1).CmpAbs(d) >= 0 {
		quotient.Add(quotient, big.NewInt(int64(n.Sign()*d.Sign())))
	}
	return Int128OfBig(quotient)
}

// Float returns the float nearest to the decimal that has these digits and this scale.
func (a Int128) Float(scale int) float64 {
	if n, ok := a.Int64(); ok && max(n, -n) < 1<<53 && n != math.MinInt64 && scale <= maxExactPower {
		return float64(n) / math.Pow10(scale)
	}
	var buffer [64]byte
	f, _ := strconv.ParseFloat(string(AppendDecimal(buffer[:0], a, scale)), 64)
	return f
}

// maxExactPower is the highest power of ten that a float64 holds exactly.
const maxExactPower = 22

// DecimalOfFloat rounds the shortest spelling of f to a scale, as Java's BigDecimal.valueOf does, so that 1.005
// becomes 1.01. It reports whether f is finite and the result has at most MaxPrecision digits.
func DecimalOfFloat(f float64, scale int) (Int128, bool) {
	var buffer [32]byte
	d, outcome := scanDecimal(strconv.AppendFloat(buffer[:0], f, 'e', -1, 64), scale)
	return d, outcome == exact || outcome == rounded
}
