package record_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/weirstream/weir/record"
)

func tenTo(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func randomInt128(r *rand.Rand) record.Int128 {
	n := record.Int128{Lo: r.Uint64(), Hi: int64(r.Uint64())}.Big()
	a, _ := record.Int128OfBig(n.Rsh(n, uint(r.IntN(128))))
	return a
}

func TestInt128AgreesWithBig(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		a, b := randomInt128(r), randomInt128(r)
		x, y := a.Big(), b.Big()
		from, to := r.IntN(39), r.IntN(39)
		check := func(name string, want *big.Int) func(record.Int128, bool) {
			return func(got record.Int128, ok bool) {
				if ok != (want.BitLen() <= 127) || ok && got.Big().Cmp(want) != 0 {
					t.Fatalf("%s of %v and %v, scales %d and %d: got %v, %t; want %v", name, x, y, from, to, got.Big(), ok, want)
				}
			}
		}
		check("Add", new(big.Int).Add(x, y))(a.Add(b))
		check("Sub", new(big.Int).Sub(x, y))(a.Sub(b))
		check("Mul", new(big.Int).Mul(x, y))(a.Mul(b))

		value := new(big.Rat).SetFrac(x, tenTo(from))
		rescaled, _ := new(big.Int).SetString(strings.Replace(value.FloatString(to), ".", "", 1), 10)
		check("Rescale", rescaled)(a.Rescale(from, to))
		check("QuoHalfUp", rescaled)(record.QuoHalfUp(new(big.Int).Mul(x, tenTo(to)), tenTo(from)))

		nearest, _ := value.Float64()
		got := fmt.Sprint(a.Cmp(b), a.Fits(to), a.Float(from), string(record.AppendDecimal([]byte("="), a, from)))
		if want := fmt.Sprint(x.Cmp(y), x.CmpAbs(tenTo(to)) < 0, nearest, "="+value.FloatString(from)); got != want {
			t.Fatalf("%v at scale %d: got %s, want %s", x, from, got, want)
		}
	}
}

func TestDecimalOfFloat(t *testing.T) {
	for f, want := range map[float64]string{1.005: "1.01 true", -0.004: "0.00 true", 1e37: "0.00 false", math.Inf(1): "0.00 false"} {
		d, ok := record.DecimalOfFloat(f, 2)
		if got := fmt.Sprintf("%s %t", record.AppendDecimal(nil, d, 2), ok); got != want {
			t.Errorf("%v: got %s, want %s", f, got, want)
		}
	}
}

var number = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

func FuzzParseDecimal(f *testing.F) {
	for _, seed := range []string{"1.005", "-.5e1", "0.00049", "5.", strings.Repeat("9", 35) + ".9995", "1e2147483647", "1e", "."} {
		f.Add(seed, uint8(3))
	}
	hugeExponent := regexp.MustCompile(`[eE][-+]?\d{4}`)
	f.Fuzz(func(t *testing.T, text string, scale uint8) {
		scale %= record.MaxPrecision + 1
		d, err := record.ParseDecimal([]byte(text), record.MaxPrecision, int(scale))
		if hugeExponent.MatchString(text) {
			return
		}
		var want *big.Int
		if text = strings.TrimFunc(text, func(r rune) bool { return r <= ' ' }); number.MatchString(text) {
			value, _ := new(big.Rat).SetString(text)
			want, _ = new(big.Int).SetString(strings.Replace(value.FloatString(int(scale)), ".", "", 1), 10)
		}
		if ok := want != nil && want.CmpAbs(tenTo(record.MaxPrecision)) < 0; ok != (err == nil) || ok && d.Big().Cmp(want) != 0 {
			t.Errorf("%q at scale %d: got %v, %v; want %v", text, scale, d.Big(), err, want)
		}
	})
}
