package operators

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// wide is a signed integer that no sum overflows. Sums are checked when they are read, so whether one fits does not
// depend on the order of its terms, or on how they were split into panes.
type wide struct{ lo, mid, hi uint64 }

func wideOf(d record.Int128) wide { return wide{d.Lo, uint64(d.Hi), uint64(d.Hi >> 63)} }

// plus returns a+b, or a-b if sign is negative.
func (a wide) plus(b wide, sign int64) wide {
	flip := uint64(sign >> 63)
	lo, carry := bits.Add64(a.lo, b.lo^flip, flip&1)
	mid, carry := bits.Add64(a.mid, b.mid^flip, carry)
	return wide{lo, mid, a.hi + (b.hi ^ flip) + carry}
}

func (a wide) int128() (record.Int128, bool) {
	return record.Int128{Lo: a.lo, Hi: int64(a.mid)}, int64(a.hi) == int64(a.mid)>>63
}

func (a wide) big() *big.Int {
	n := record.Int128{Lo: a.mid, Hi: int64(a.hi)}.Big()
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(a.lo))
}

// A sum of integers or floats takes two words of an entry, and one of decimals three. The last word has, in its lowest
// bit, whether there has been a value, and above that the top of an exact sum.
func sumWords(input record.Kind) int {
	if input == record.Decimal {
		return 3
	}
	return 2
}

func (c *call) exactSum(e []uint64) wide {
	s := e[c.sum:]
	if c.input == record.Decimal {
		return wide{s[0], s[1], uint64(int64(s[2]) >> 1)}
	}
	return wideOf(record.Int128{Lo: s[0], Hi: int64(s[1]) >> 1})
}

func (c *call) setExactSum(e []uint64, sum wide) {
	if s := e[c.sum:]; c.input == record.Decimal {
		s[0], s[1], s[2] = sum.lo, sum.mid, sum.hi<<1|1
	} else {
		s[0], s[1] = sum.lo, sum.mid<<1|1
	}
}

func (c *call) term(v *record.Vector, row int) wide {
	if c.input == record.Decimal {
		return wideOf(v.Decimals[row])
	}
	return wideOf(record.Int128Of(v.Ints[row]))
}

func (c *call) addFloat(e []uint64, f float64) {
	sum := math.Float64frombits(e[c.sum]) + f
	if c.Func == plan.Sum && c.result.Type.Kind == record.Float32 {
		sum = float64(float32(sum))
	}
	e[c.sum], e[c.sum+1] = math.Float64bits(sum), 1
}

// addInts is the hot loop of an integer sum.
func addInts(words []uint64, stride int, ids []uint32, values []int64, rows []int32) {
	rows = rows[:len(ids)]
	for i, id := range ids {
		at, n := int(id)*stride, values[rows[i]]
		s := words[at : at+2 : at+2]
		lo, carry := bits.Add64(s[0], uint64(n), 0)
		s[0], s[1] = lo, (s[1]+(carry+uint64(n>>63))<<1)|1
	}
}

// exactResult turns a sum of so many values into an integer or a decimal result, and reports whether it fits.
func (c *call) exactResult(sum wide, count int64) (record.Int128, bool) {
	t, scale := c.result.Type, c.Input.Type.Scale
	d, ok := sum.int128()
	switch {
	case c.Func == plan.Sum && ok:
		d, ok = d.Rescale(scale, t.Scale)
	case c.Func == plan.Avg:
		d, ok = average(sum, count, scale, t)
	}
	if t.Kind == record.Decimal {
		return d, ok && d.Fits(t.Precision)
	}
	n, small := d.Int64()
	return d, ok && small && t.Kind.Holds(n)
}

func average(sum wide, count int64, scale int, t *record.Type) (record.Int128, bool) {
	d, ok := sum.int128()
	if ok && t.Scale >= scale {
		d, ok = d.Rescale(scale, t.Scale)
		if n, small := d.Int64(); ok && small && count > 0 {
			quotient, rest := n/count, n%count
			if rest = max(rest, -rest); t.Kind == record.Decimal && rest >= count-rest {
				quotient += n>>63 | 1
			}
			return record.Int128Of(quotient), true
		}
	}
	power := func(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
	n, by := sum.big(), big.NewInt(count)
	if n.Mul(n, power(t.Scale)); t.Kind == record.Decimal {
		return record.QuoHalfUp(n, by.Mul(by, power(scale)))
	}
	return record.Int128OfBig(n.Quo(n, by))
}

func (c *call) floatResult(e []uint64, count int64) float64 {
	f := math.Float64frombits(e[c.sum])
	if !c.input.IsFloat() {
		if d, ok := c.exactSum(e).int128(); ok {
			f = d.Float(c.Input.Type.Scale)
		} else {
			f, _ = c.exactSum(e).big().Float64()
			f /= math.Pow10(c.Input.Type.Scale)
		}
	}
	if c.Func == plan.Avg {
		f /= float64(count)
	}
	if c.result.Type.Kind == record.Float32 {
		return float64(float32(f))
	}
	return f
}
