package record_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/weirstream/weir/record"
)

func TestParsePrintAndSpell(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	of := record.Of
	millis, instant := &record.Type{Kind: record.Timestamp, Precision: 3}, &record.Type{Kind: record.TimestampLTZ}
	fine := &record.Type{Kind: record.Decimal, Precision: 20, Scale: 10}
	for _, c := range []struct {
		t          *record.Type
		text, want string
	}{
		{of(record.Bool), " Yes", "true | TRUE"},
		{of(record.Bool), "2", `"2" is not true or false`},
		{of(record.Int8), "-128", "-128 | -128"},
		{of(record.Int64), "+7.00", "7 | 7"},
		{of(record.Int64), "9223372036854775808", `"9223372036854775808" does not fit BIGINT`},
		{of(record.Int64), "", `"" is not an integer`},
		{of(record.Int64), strings.Repeat("é", 40), `"` + strings.Repeat("é", 30) + `..." is not an integer`},
		{of(record.Float64), "-0", "-0.0 | -0.0"},
		{of(record.Float64), "0.001", "0.001 | 0.001"},
		{of(record.Float64), "0.00012", "1.2E-4 | 1.2E-4"},
		{of(record.Float64), "5e-324", "4.9E-324 | 4.9E-324"},
		{of(record.Float64), "1e400", `"1e400" does not fit DOUBLE`},
		{of(record.Float64), "1,5", `"1,5" is not a number`},
		{of(record.Float32), "16777217", "1.6777216E7 | 1.6777216E7"},
		{fine, "0", "0E-10 | 0.0000000000"},
		{fine, "-0.00000012", "-1.200E-7 | -0.0000001200"},
		{fine, "0.000001", "0.0000010000 | 0.0000010000"},
		{of(record.Date), "2020-1-2 00:00:00", "2020-01-02 | 2020-01-02"},
		{of(record.Date), "2021-02-29", `"2021-02-29" is not a date such as 2020-12-30`},
		{of(record.Date), "2021-02-01 10:00", `"2021-02-01 10:00" is not a date such as 2020-12-30`},
		{of(record.Time), "9:30:00.5", "09:30 | 09:30:00"},
		{of(record.Time), "24:00:00", `"24:00:00" is not a time such as 12:13:14`},
		{millis, "2020-10-01", "2020-10-01T00:00 | 2020-10-01 00:00:00.000"},
		{millis, "1969-12-31 23:59:59.999999999", "1969-12-31T23:59:59.999 | 1969-12-31 23:59:59.999"},
		{millis, "2020-10-01T00:01:02-0130", "2020-10-01T03:31:02 | 2020-10-01 03:31:02.000"},
		{millis, "01/02/2020", `"01/02/2020" is not a timestamp such as 2020-12-30 12:13:14.123`},
		{of(record.Timestamp), "2020-10-01 00:00:00,00001", "2020-10-01T00:00:00.000010 | 2020-10-01 00:00:00.000010"},
		{instant, "2020-10-01 00:01:00 UTC", "2020-10-01T00:01:00Z | 2020-10-01 02:01:00"},
		{instant, "2020-03-29 02:30:00", "2020-03-29T01:30:00Z | 2020-03-29 03:30:00"},
		{instant, "2020-03-29 12:00:00", "2020-03-29T10:00:00Z | 2020-03-29 12:00:00"},
		{instant, "2020-10-25 02:30:00", "2020-10-25T00:30:00Z | 2020-10-25 02:30:00"},
	} {
		v := record.NewVector(c.t)
		var got string
		if err := v.AppendParsed([]byte(c.text), berlin); err != nil {
			got = err.Error()
		} else {
			got = string(v.Print(nil, 0)) + " | " + string(v.Spell(nil, 0, berlin))
		}
		if got != c.want {
			t.Errorf("%q as %s: got %s, want %s", c.text, c.t, got, c.want)
		}
	}
}

func TestSpellNested(t *testing.T) {
	number := record.Of(record.Int32).WithNullable(true)
	v := record.NewVector(record.RowOf(record.Schema{{Type: record.ListOf(number)}, {Type: record.MapOf(number, number)}}))
	list, pairs := v.Children[0], v.Children[1]
	list.Spans, list.Children[0].Ints, list.Children[0].Nulls = []record.Span{{Len: 2}}, []int64{0, 1}, []bool{true}
	pairs.Spans, pairs.Children[0].Ints, pairs.Children[1].Ints = []record.Span{{Len: 1}}, []int64{2}, []int64{3}
	if got := string(v.Spell(v.Print(nil, 0), 0, nil)); got != "+I[[null, 1], {2=3}]([NULL, 1], {2=3})" {
		t.Error(got)
	}
}

func TestTimestampsAgreeWithTime(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	first, last := time.Date(0, 1, 2, 0, 0, 0, 0, time.UTC).UnixMicro(), time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC).UnixMicro()
	for range 20_000 {
		micros := first + r.Int64N(last-first)
		at := time.UnixMicro(micros).UTC()
		text := at.In(time.FixedZone("", (r.IntN(97)-48)*900)).Format(time.RFC3339Nano)
		if got, err := record.ParseTimestamp([]byte(text), record.TimestampLTZ, nil); got != micros || err != nil {
			t.Fatalf("%s: got %d, %v; want %d", text, got, err, micros)
		}
		if got := string(record.AppendTimestamp(nil, micros, 'T', record.FewestDigits)) + "Z"; got != at.Format(time.RFC3339Nano) {
			t.Fatalf("%v: got %s", at, got)
		}
	}
}

func TestNumbersAreSpelledAsByStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		n := int64(r.Uint64()) >> r.IntN(64)
		if got := string(record.AppendInt(nil, n)); got != strconv.FormatInt(n, 10) {
			t.Fatalf("%d: got %s", n, got)
		}
		f := float64(n) / math.Pow10(r.IntN(12))
		if r.IntN(4) == 0 {
			f = math.Nextafter(f, 0)
		}
		want := strconv.FormatFloat(f, 'f', -1, 64)
		if !strings.Contains(want, ".") {
			want += ".0"
		}
		if got := string(record.AppendFloat(nil, f, record.Float64)); math.Abs(f) >= 1e-3 && math.Abs(f) < 1e7 && got != want {
			t.Fatalf("%s: got %s", want, got)
		}
	}
}

// FuzzParsed checks that a value reads back from its own spelling, and floats against strconv.
func FuzzParsed(f *testing.F) {
	for _, seed := range []string{"-12.50", "9007199254740993", "1e-7", "2020-02-29T12:13:14.5+01:00", "12:13", "true", "NaN"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for kind := record.Bool; kind <= record.Float64; kind++ {
			v := record.NewVector(record.Of(kind))
			if v.AppendParsed([]byte(text), nil) != nil {
				continue
			}
			spelled := v.Spell(nil, 0, nil)
			if kind.IsTimestamp() && spelled[0] < '0' { // an offset took it out of the years 0 to 9999
				continue
			}
			if err := v.AppendParsed(spelled, nil); err != nil || !v.Same(0, v, 1) {
				t.Errorf("%q as %s is spelled %s, which does not read back: %v", text, kind, spelled, err)
			}
			if want, err := strconv.ParseFloat(text, 64); kind == record.Float64 && err == nil && math.Float64bits(want) != math.Float64bits(v.Floats[0]) {
				t.Errorf("%q: got %v, want %v", text, v.Floats[0], want)
			}
		}
	})
}

// A space after a timestamp keeps it from the fast way, and changes nothing else.
func TestUsualTimestampsReadAsAnyOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		text := []byte("2024-02-29 23:59:59.123456Z")
		text = text[:18+random.IntN(10)]
		for range random.IntN(3) {
			text[random.IntN(len(text))] = "01239/:-.TZ\xb0"[random.IntN(12)]
		}
		fast, fastErr := record.ParseTimestamp(text, record.TimestampLTZ, time.FixedZone("", 3600))
		slow, slowErr := record.ParseTimestamp(append(text, ' '), record.TimestampLTZ, time.FixedZone("", 3600))
		if fast != slow || (fastErr == nil) != (slowErr == nil) {
			t.Fatalf("%q gives %d, %v; with a space after it, %d, %v", text, fast, fastErr, slow, slowErr)
		}
	}
}
