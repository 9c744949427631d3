package datagen

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"math/big"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// draw is what one row's values derive from.
type draw struct {
	*rand.Rand
	row int64
	// now is in microseconds.
	now int64
}

// field makes the values of a column, or of a part of one.
type field struct {
	append func(*record.Vector, *draw)
	// size is about that of a value in bytes, and rows the most that the field can give.
	size float64
	rows int64
	salt uint64
}

func scalar(add func(*record.Vector, *draw)) field { return field{append: add, size: 8, rows: endless} }

// newField reads the options under fields.NAME.
func newField(t *record.Type, opts options.Set, zone *time.Location) field {
	if opts.OneOf("kind", "random", "sequence") == "sequence" {
		return sequence(t, opts)
	}
	f := random(t, opts, zone)
	nulls := options.Parse(opts, "null-rate", 0, func(text string) (float64, error) {
		rate, err := strconv.ParseFloat(text, 64)
		if err != nil || !(rate >= 0 && rate <= 1) {
			return 0, errors.New("must be a number from 0 to 1")
		}
		if rate > 0 && !t.Nullable {
			return 0, errors.New("must be 0 for a column that is NOT NULL")
		}
		return rate, nil
	})
	if add := f.append; nulls > 0 {
		f.append = func(v *record.Vector, d *draw) {
			if d.Float64() < nulls {
				v.AppendNull()
			} else {
				add(v, d)
			}
		}
	}
	return f
}

func sequence(t *record.Type, opts options.Set) field {
	if k := t.Kind; !k.IsInteger() && !k.IsFloat() && k != record.Decimal && !k.InData() {
		opts.Failf("kind", "a sequence is for numbers and strings, not for %s", k)
	}
	opts.Required("start")
	opts.Required("end")
	start := opts.Int("start", 0, math.MinInt64, math.MaxInt64)
	end := opts.Int("end", start, start, math.MaxInt64)
	bounds(t, opts, "start", "end", "0", "0")
	f := scalar(func(v *record.Vector, d *draw) {
		if t.Kind.IsInteger() {
			v.Ints = append(v.Ints, start+d.row)
			return
		}
		var text [20]byte
		_ = v.AppendParsed(strconv.AppendInt(text[:0], start+d.row, 10), nil) // Both ends fit the type.
	})
	f.rows = int64(min(uint64(end-start), endless-2)) + 1
	return f
}

// bounds returns two options as the two values of a vector.
func bounds(t *record.Type, opts options.Set, low, high, least, most string) *record.Vector {
	v := record.NewVector(t)
	for _, bound := range [][2]string{{low, least}, {high, most}} {
		if err := v.AppendParsed([]byte(opts.String(bound[0], bound[1])), nil); err != nil {
			opts.Failf(bound[0], "%v", err)
			v.AppendZero()
		}
	}
	return v
}

func random(t *record.Type, opts options.Set, zone *time.Location) field {
	switch k := t.Kind; {
	case k == record.Bool:
		return scalar(func(v *record.Vector, d *draw) { v.Ints = append(v.Ints, d.Int64()&1) })
	case k.IsInteger():
		return randomInteger(t, opts)
	case k.IsFloat():
		return randomFloat(t, opts)
	case k == record.Decimal:
		return randomDecimal(t, opts)
	case k.InData():
		return randomText(k, opts)
	case k.InInts():
		return clock(t, opts, zone)
	}
	return nested(t, opts, zone)
}

func checkOrder(opts options.Set, ordered bool) {
	if !ordered {
		opts.Failf("max", "is below the minimum")
	}
}

func randomInteger(t *record.Type, opts options.Set) field {
	most := int64(math.MaxInt64) >> (64 - 8<<(t.Kind-record.Int8))
	v := bounds(t, opts, "min", "max", strconv.FormatInt(-most-1, 10), strconv.FormatInt(most, 10))
	checkOrder(opts, v.Ints[0] <= v.Ints[1])
	low, count := v.Ints[0], uint64(v.Ints[1]-v.Ints[0])+1
	return scalar(func(v *record.Vector, d *draw) {
		if count == 0 { // all of BIGINT
			v.Ints = append(v.Ints, int64(d.Uint64()))
		} else {
			v.Ints = append(v.Ints, low+int64(d.Uint64N(count)))
		}
	})
}

func randomFloat(t *record.Type, opts options.Set) field {
	most := "1.7976931348623157e308"
	if t.Kind == record.Float32 {
		most = "3.4028234e38"
	}
	v := bounds(t, opts, "min", "max", "0", most)
	low, high := v.Floats[0], v.Floats[1]
	checkOrder(opts, low <= high)
	return scalar(func(v *record.Vector, d *draw) {
		share := d.Float64()
		x := min(max(low*(1-share)+high*share, low), high)
		if t.Kind == record.Float32 {
			x = float64(float32(x))
		}
		v.Floats = append(v.Floats, x)
	})
}

func randomDecimal(t *record.Type, opts options.Set) field {
	nines := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Precision)), nil)
	most, _ := record.Int128OfBig(nines.Sub(nines, big.NewInt(1)))
	v := bounds(t, opts, "min", "max", "0", string(record.AppendDecimal(nil, most, t.Scale)))
	low, high := v.Decimals[0], v.Decimals[1]
	checkOrder(opts, low.Cmp(high) <= 0)
	// The range can have 128 bits, so the arithmetic is unsigned.
	spanLo, borrow := bits.Sub64(high.Lo, low.Lo, 0)
	spanHi := uint64(high.Hi-low.Hi) - borrow
	return scalar(func(v *record.Vector, d *draw) {
		hi, lo := uint64(0), d.Uint64()
		if spanHi > 0 {
			hi = d.Uint64N(spanHi)
		} else if spanLo < math.MaxUint64 {
			lo = d.Uint64N(spanLo + 1)
		}
		lo, carry := bits.Add64(low.Lo, lo, 0)
		v.Decimals = append(v.Decimals, record.Int128{Lo: lo, Hi: low.Hi + int64(hi+carry)})
	})
}

func randomText(k record.Kind, opts options.Set) field {
	most, vary := int(opts.Int("length", 100, 0, formats.MaxRecordSize)), opts.Bool("var-len", false)
	f := scalar(func(v *record.Vector, d *draw) {
		length, start := most, len(v.Data)
		if vary && most > 0 {
			length = 1 + d.IntN(most)
		}
		v.Spans = append(v.Spans, record.Span{Start: uint32(start), Len: uint32(length)})
		v.Data = slices.Grow(v.Data, length+16)
		for len(v.Data) < start+length {
			var eight [8]byte
			binary.LittleEndian.PutUint64(eight[:], d.Uint64())
			if k == record.String {
				v.Data = hex.AppendEncode(v.Data, eight[:])
			} else {
				v.Data = append(v.Data, eight[:]...)
			}
		}
		v.Data = v.Data[:start+length]
	})
	f.size += float64(most)
	return f
}

// clock gives dates, times and timestamps that are now, or up to max-past before it.
func clock(t *record.Type, opts options.Set, zone *time.Location) field {
	const day = int64(24 * time.Hour / time.Microsecond)
	var past int64
	if t.Kind.IsTimestamp() {
		past = opts.Duration("max-past", 0).Microseconds()
	}
	return scalar(func(v *record.Vector, d *draw) {
		at := d.now - d.Int64N(past+1)
		if t.Kind != record.TimestampLTZ {
			at = record.WallClock(at, zone)
		}
		switch at = record.TruncateMicros(at, t.Precision); t.Kind {
		case record.Date:
			at /= day
		case record.Time:
			at %= day
		}
		v.Ints = append(v.Ints, at)
	})
}

// nested gives rows, arrays and maps.
func nested(t *record.Type, opts options.Set, zone *time.Location) field {
	names, length := t.Fields.Names(), 1
	if t.Kind != record.Row {
		names, length = []string{"element"}, int(opts.Int("length", 3, 0, formats.MaxRecordSize))
	}
	if t.Kind == record.Map {
		names = []string{"key", "value"}
	}
	f, parts := scalar(nil), make([]field, len(names))
	for i, name := range names {
		parts[i] = newField(t.Fields[i].Type, opts.Under(name+"."), zone)
		f.size, f.rows = f.size+float64(length)*parts[i].size, min(f.rows, parts[i].rows)
	}
	f.append = func(v *record.Vector, d *draw) {
		if t.Kind == record.Row {
			v.Rows++
			for i, part := range parts {
				part.append(v.Children[i], d)
			}
			return
		}
		start := v.Children[0].Len()
		for range length {
			parts[0].append(v.Children[0], d)
			if t.Kind == record.Map && !dropRepeatedKey(v.Children[0], start) {
				parts[1].append(v.Children[1], d)
			}
		}
		v.Spans = append(v.Spans, record.Span{Start: uint32(start), Len: uint32(v.Children[0].Len() - start)})
	}
	return f
}

// dropRepeatedKey takes back the last key if the map that begins at start has it already.
func dropRepeatedKey(keys *record.Vector, start int) bool {
	last := keys.Len() - 1
	for i := start; i < last; i++ {
		if keys.Same(i, keys, last) {
			keys.Truncate(last)
			return true
		}
	}
	return false
}
