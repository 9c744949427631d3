package record

import (
	"bytes"
	"math"
	"strconv"
	"time"
)

// Print appends value i as Flink's print connector spells it: null, true, 1.0E7, 2020-10-01T00:01, [1, 2], {a=1},
// and +I[a, 1] for a nested row.
func (v *Vector) Print(dst []byte, i int) []byte {
	if v.IsNull(i) {
		return append(dst, "null"...)
	}
	switch v.Type.Kind {
	case Bool:
		return strconv.AppendBool(dst, v.Ints[i] != 0)
	case Time:
		return AppendTime(dst, v.Ints[i], localDigits)
	case Timestamp:
		return AppendTimestamp(dst, v.Ints[i], 'T', localDigits)
	case TimestampLTZ:
		return append(AppendTimestamp(dst, v.Ints[i], 'T', instantDigits), 'Z')
	case Decimal:
		return appendBigDecimal(dst, v.Decimals[i], v.Type.Scale)
	case Bytes:
		return appendJoined(dst, "[", len(v.Bytes(i)), "]", func(dst []byte, b int) []byte {
			return strconv.AppendInt(dst, int64(int8(v.Bytes(i)[b])), 10)
		})
	case Row, List, Map:
		return v.appendParts(dst, i, "+I[", "]", (*Vector).Print)
	}
	return v.Spell(dst, i, nil)
}

// Spell appends value i as CAST to STRING spells it: TRUE, 1.0E7, 2020-10-01 00:01:00.000, [1, NULL], {a=1}, and
// (a, 1) for a row. An instant is shown in zone, or in UTC if that is nil. Bytes are copied as they are.
func (v *Vector) Spell(dst []byte, i int, zone *time.Location) []byte {
	if v.IsNull(i) {
		return append(dst, "NULL"...)
	}
	switch t := v.Type; t.Kind {
	case Bool:
		return append(dst, [...]string{"FALSE", "TRUE"}[v.Ints[i]&1]...)
	case Int8, Int16, Int32, Int64:
		return AppendInt(dst, v.Ints[i])
	case Date:
		return AppendDate(dst, v.Ints[i])
	case Time:
		return AppendTime(dst, v.Ints[i], t.Precision)
	case Timestamp:
		return AppendTimestamp(dst, v.Ints[i], ' ', t.Precision)
	case TimestampLTZ:
		return AppendTimestamp(dst, WallClock(v.Ints[i], zone), ' ', t.Precision)
	case Float32, Float64:
		return AppendFloat(dst, v.Floats[i], t.Kind)
	case Decimal:
		return AppendDecimal(dst, v.Decimals[i], t.Scale)
	case String, Bytes:
		return append(dst, v.Bytes(i)...)
	}
	return v.appendParts(dst, i, "(", ")", func(part *Vector, dst []byte, i int) []byte { return part.Spell(dst, i, zone) })
}

// appendParts spells a row, a list or a map.
func (v *Vector) appendParts(dst []byte, i int, openRow, closeRow string, spell func(*Vector, []byte, int) []byte) []byte {
	if v.Type.Kind == Row {
		return appendJoined(dst, openRow, len(v.Children), closeRow, func(dst []byte, c int) []byte {
			return spell(v.Children[c], dst, i)
		})
	}
	start, count := int(v.Spans[i].Start), int(v.Spans[i].Len)
	if v.Type.Kind == List {
		return appendJoined(dst, "[", count, "]", func(dst []byte, e int) []byte { return spell(v.Children[0], dst, start+e) })
	}
	return appendJoined(dst, "{", count, "}", func(dst []byte, e int) []byte {
		return spell(v.Children[1], append(spell(v.Children[0], dst, start+e), '='), start+e)
	})
}

func appendJoined(dst []byte, before string, count int, after string, part func([]byte, int) []byte) []byte {
	dst = append(dst, before...)
	for i := range count {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = part(dst, i)
	}
	return append(dst, after...)
}

// AppendFloat spells a float of kind k as Java does: 1.0, 0.001, 1.0E7, 1.0E-4, NaN, -Infinity.
func AppendFloat(dst []byte, f float64, k Kind) []byte {
	start, size := len(dst), math.Abs(f)
	// No two numbers of up to 15 digits are the same float, so one that reads back is the shortest.
	if n := uint64(int64(size*1e8 + 0.5)); size >= 1e-3 && size < 1e7 && k == Float64 && float64(int64(n))/1e8 == size {
		if f < 0 {
			dst = append(dst, '-')
		}
		fraction := spreadDigits(uint32(n % 1e8))
		return appendWord(append(AppendInt(dst, int64(n/1e8)), '.'), fraction|zeros, max(significant(fraction), 1))
	}
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size >= 1e-3 && size < 1e7 || f == 0:
		if dst = strconv.AppendFloat(dst, f, 'f', -1, floatBits(k)); f == math.Trunc(f) {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	if dst = strconv.AppendFloat(dst, f, 'E', -1, floatBits(k)); bytes.IndexByte(dst[start:], '.') < 0 {
		dst = strconv.AppendFloat(dst[:start], f, 'E', 1, floatBits(k))
	}
	e := bytes.LastIndexByte(dst, 'E') + 1
	exponent, _ := ParseInt(dst[e:], Int64)
	return strconv.AppendInt(dst[:e], exponent, 10)
}
