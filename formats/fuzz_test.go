package formats_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/record"
)

var surrogate = regexp.MustCompile(`(?i)\\ud[89a-f]`)

// standardJSON is what encoding/json makes of an object, for the columns "s string?, n long?".
func standardJSON(message string) (row string, ok bool) {
	var members map[string]json.RawMessage
	if !utf8.ValidString(message) || json.Unmarshal([]byte(message), &members) != nil || members == nil {
		return "", false
	}
	text := func(name string) (s string, isNull bool) {
		raw := members[name]
		if raw == nil || string(raw) == "null" {
			return "null", true
		}
		if json.Unmarshal(raw, &s) == nil {
			return s, false
		}
		var compact bytes.Buffer
		_ = json.Compact(&compact, raw)
		return compact.String(), false
	}
	s, _ := text("s")
	n, isNull := text("n")
	if !isNull {
		n = strings.TrimFunc(n, func(r rune) bool { return r <= ' ' })
		if !plainNumber.MatchString(n) {
			return "", false
		}
		number, _ := new(big.Rat).SetString(n)
		if !number.IsInt() || !number.Num().IsInt64() {
			return "", false
		}
		n = number.Num().String()
	}
	return "+I[" + s + ", " + n + "]", true
}

var (
	plainNumber  = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	hugeExponent = regexp.MustCompile(`[eE][-+]?\d{4}`)
)

// outcomes returns each record's row, or "!" if it failed.
func outcomes(t *testing.T, d formats.Decoder, data []byte, records []record.Span) []string {
	results := make([]string, len(records))
	b, err := d.Decode(data, records, func(i int, _ error) error { results[i] += "!"; return nil })
	if err != nil {
		t.Fatal(err)
	}
	for row, origin := range b.Origins {
		results[origin] += fmt.Sprintf("+I[%s, %s]", b.Columns[0].Print(nil, row), b.Columns[1].Print(nil, row))
	}
	return results
}

// FuzzJSON reads two messages twice over, so that each meets both its own predicted keys and the other's.
func FuzzJSON(f *testing.F) {
	f.Add(`{"s":"a","n":12,"x":true}`, `{"s":"a\n\u00e9","n":"12","x":-1.5e3}`)
	f.Add(`{"a_long_key_with_many_letters": null, "n": 1234567890123, "s": {"k": [1, "a b"]}}`, `{ "n" : -0.0 , "n" : 1e2 }`)
	f.Add(`{"s":"a","n":1}`, `{"n":2}`)
	f.Add(`{"s":"a"}`, `{"n":2{"s":"a"}`)
	f.Add(`{"s":false,"n":0,"x":0.5}`, `{"s":"é"`)
	f.Add(`{"x":{"y":[1],"z":{"a":0.5}},"s":"`+strings.Repeat("long ", 60)+`"}`, `{"x":{"y":"","z":null},"s":"`+strings.Repeat("long ", 60)+`\t"}`)
	format := mustCreate(f, "json", "s string?, n long?")
	f.Fuzz(func(t *testing.T, a, b string) {
		var messages, want []string
		for _, m := range []string{a, a, b, b, a} {
			// Where weir differs on purpose: arrays of rows, blank messages, marks and half surrogates.
			if trimmed := strings.TrimLeft(m, " \t\r\n"); trimmed == "" || trimmed[0] == '[' || trimmed[0] == 0xef ||
				surrogate.MatchString(m) || hugeExponent.MatchString(m) || len(m) > 1000 {
				readMessages(format, m)
				return
			}
			row, ok := standardJSON(m)
			if messages = append(messages, m); ok {
				want = append(want, row)
			} else {
				want = append(want, "!")
			}
		}
		data, records := join(messages...)
		d := format.NewDecoder()
		expect(t, strings.Join(outcomes(t, d, data, records), "\n"), strings.Join(want, "\n"))
		for i := range records { // alone, a good message takes the way of a block
			expect(t, outcomes(t, d, data, records[i:i+1])[0], want[i])
		}
		// Blocks of one message teach the order in which the other is swept.
		for _, block := range [][]int{{0, 0, 0, 0}, {0, 2, 0, 2}, {2, 0, 2, 0}, {2, 2, 2, 2}, {2, 0, 0, 2}} {
			var swept, wanted []string
			for _, i := range block {
				swept, wanted = append(swept, messages[i]), append(wanted, want[i])
			}
			data, records := join(swept...)
			expect(t, strings.Join(outcomes(t, d, data, records), "\n"), strings.Join(wanted, "\n"))
		}
	})
}

// FuzzJSONOutput has encoding/json read what is written.
func FuzzJSONOutput(f *testing.F) {
	f.Add("a\"\\\x00é and some more", int64(-1))
	f.Add("short", int64(1234567890123456))
	format := mustCreate(f, "json", "s string, n long")
	f.Fuzz(func(t *testing.T, s string, n int64) {
		b := record.NewBatch(record.Schema{{Type: types["string"]}, {Type: types["long"]}})
		b.Len, b.Columns[1].Ints = 1, []int64{n}
		b.Columns[0].AppendText(s)
		b.Columns[0].Data = append(b.Columns[0].Data, "\"behind the string"...)
		data, _, err := format.NewEncoder().Encode(make([]byte, 0, 100), nil, b, false, stop)
		if (err == nil) != utf8.ValidString(s) {
			t.Fatalf("%q: %v", s, err)
		}
		if got, ok := standardJSON(string(data)); err == nil && (!ok || got != fmt.Sprintf("+I[%s, %d]", s, n)) {
			t.Errorf("%q and %d were written as %s", s, n, data)
		}
	})
}

// FuzzCSV compares with encoding/csv, on files that it accepts.
func FuzzCSV(f *testing.F) {
	f.Add("a,b,1\n\"c,\"\"\nd\",,\"123456789012\"\n\nx,y,-1")
	format := mustCreate(f, "csv header=false", "a string, b string, n long?")
	f.Fuzz(func(t *testing.T, file string) {
		reader := csv.NewReader(strings.NewReader(file))
		reader.FieldsPerRecord = 3
		rows, err := reader.ReadAll()
		// That reader rewrites CRLF in quotes, and knows nothing of encodings.
		if err != nil || !utf8.ValidString(file) || strings.ContainsAny(file, "\r\x00\ufeff") {
			return
		}
		var want []string
		for _, row := range rows {
			n, err := strconv.ParseInt(row[2], 10, 64)
			if err != nil {
				return
			}
			want = append(want, fmt.Sprintf("+I[%s, %s, %d]", row[0], row[1], n))
		}
		expect(t, readFile(format, file, 5), strings.Join(want, "\n"))
	})
}

var csvDialects = []string{
	"csv", `csv escape-character=\ null-literal=\N`, `csv disable-quote-character=true escape-character=\`,
	"tsv allow-comments=true quote-character=' null-literal=-",
}

// FuzzCSVOutput reads back what is written.
func FuzzCSVOutput(f *testing.F) {
	f.Add("a,\"b\"\r\n", `\N`)
	f.Add("#", " ")
	f.Fuzz(func(t *testing.T, a, b string) {
		if !utf8.ValidString(a) || !utf8.ValidString(b) {
			return
		}
		batch := record.NewBatch(record.Schema{{Type: types["string"]}, {Type: types["string"]}})
		batch.Len = 1
		batch.Columns[0].AppendText(a)
		batch.Columns[1].AppendText(b)
		for _, dialect := range csvDialects {
			format := mustCreate(t, dialect, "a string, b string")
			file, err := encode(format.NewEncoder(), batch)
			if err != nil {
				t.Fatal(err)
			}
			d, data := format.NewDecoder(), []byte(file+file)
			expect(t, decode(d, data, d.Split(nil, data)), strings.Repeat("+I["+a+", "+b+"]\n", 2))
		}
	})
}

// FuzzChunks checks that no input panics, and that it does not matter where a file is cut.
func FuzzChunks(f *testing.F) {
	const nested = "s string?, p point?, l points?, m counts?, y bytes?, t instant?"
	var readers [][2]string
	for _, name := range []string{"json", "json module", "maxwell-json table.include=.*", "debezium-json", "canal-json"} {
		readers = append(readers, [2]string{name, nested})
	}
	for _, dialect := range csvDialects {
		readers = append(readers, [2]string{dialect, "s string?, n int?, l ints?"})
	}
	const row = `{"s":"\u00e9","p":{"x":1},"l":[{"x":2}],"m":{"a":1},"y":"AA==","t":"2020-01-01 00:00Z"}`
	for i, seed := range []string{
		row + "\n[" + row + "]", "[\n" + row + ",\n" + row + "]", `{"type":"update","data":` + row + `,"old":{"p":null}}`,
		`{"payload":{"op":"u","before":` + row + `,"after":{}}}`, `{"type":"UPDATE","data":[` + row + `],"old":[{"s":1}]}`,
		"t\nn,s,l\n1,\"a\n\"\"\",1;2\n", "a\\,,\\N,\n\"\\\"\n\",1,2", "a\\\n,1,\n", "#'\n'\n'\t-\t1\n",
	} {
		f.Add(uint8(i), seed+"\n"+seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, reader uint8, file string, step uint8) {
		r := readers[int(reader)%len(readers)]
		format := mustCreate(t, r[0], r[1])
		expect(t, readFile(format, file, 1+int(step)), readFile(format, file, len(file)))
	})
}

func TestIntegersOfEveryLength(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, c := range [][2]string{{"json", `{"n":%d}`}, {"csv", "%d"}} {
		var messages []string
		for power := int64(1); power <= 1e18 && power > 0; power *= 10 {
			for _, n := range []int64{power - 1, power, -power, r.Int64N(power), r.Int64N(power), r.Int64N(power)} {
				messages = append(messages, fmt.Sprintf(c[1], n), fmt.Sprintf(c[1], r.Int64()>>r.IntN(63)))
			}
		}
		f := mustCreate(t, c[0], "n long")
		got, err := encode(f.NewEncoder(), mustDecode(t, f, messages...))
		expect(t, fmt.Sprint(got, err), strings.Join(messages, "\n")+"\n<nil>")
	}
}
