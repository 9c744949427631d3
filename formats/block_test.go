package formats_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// producer writes records whose members mostly come in one order, with values mostly of one kind.
type producer struct {
	*rand.Rand
	// odd is how seldom it does something else, and faulty how seldom it damages a record.
	odd, faulty int
	colon       string
}

func (p producer) pick(choices ...string) string { return choices[p.IntN(len(choices))] }

func (p producer) mostly(usual string, others ...string) string {
	if p.IntN(p.odd) == 0 {
		return p.pick(others...)
	}
	return usual
}

// object takes keys and values in turn.
func (p producer) object(parts ...string) string {
	var members []string
	for i := 0; i < len(parts); i += 2 {
		member := `"` + p.mostly(parts[i], strings.ToUpper(parts[i]), parts[i]+"x") + `"` + p.mostly(p.colon, " : ") + p.mostly(parts[i+1], "null")
		if p.IntN(p.odd) > 0 {
			members = append(members, member)
		} else if p.IntN(2) == 0 {
			members = append([]string{member}, append(members, member)[:len(members)+p.IntN(2)]...)
		}
	}
	return "{" + strings.Join(members, ",") + p.mostly("}", " }")
}

func (p producer) row() string {
	number := fmt.Sprint(p.Int64() >> p.IntN(64))
	return p.object(
		"s", `"`+strings.Repeat("a", p.IntN(20))+p.mostly("", `\n`, "é", strings.Repeat("b", 300))+`"`,
		"n", p.mostly(number, "-"+number, "0", "1.0", "2e1", `"`+number+`"`),
		"a_key_of_more_than_16_bytes", p.pick("true", "false", "null"),
		"a_key_that_is_longer_than_four_words", p.mostly("1", `"x"`),
		"p", p.object("x", fmt.Sprint(p.IntN(100)), "label", `"l"`),
		"unwanted", p.object("list", p.pick("[]", `[1,{"a":2}]`), "deeper", p.object("a", "-0.5")),
		"d", p.pick("0.25", "-1.5", "7", "0"),
	)
}

func (p producer) record(format string) string {
	var record string
	switch strings.Fields(format)[0] {
	case "json":
		record = p.row()
	case "maxwell-json":
		record = p.object("table", `"t"`, "type", p.pick(`"insert"`, `"update"`, `"delete"`), "data", p.row(), "old", p.object("n", "1"))
	case "debezium-json":
		record = p.object("before", p.row(), "after", p.row(), "op", p.pick(`"c"`, `"u"`, `"d"`))
	case "canal-json":
		rows := func() string { return "[" + p.row() + p.mostly("", ","+p.row(), " ") + "]" }
		record = p.object("data", p.mostly(rows(), "[]"), "old", rows(), "pkNames", `["s"]`, "type", p.pick(`"INSERT"`, `"UPDATE"`))
	}
	if at := p.IntN(len(record)); p.IntN(p.faulty) == 0 {
		record = record[:at] + p.pick("", "", "{", "}", "]", `"`, ",", "0", ".", "e", "-", `\`, "\t", "\x00") + record[at+p.IntN(2):]
	}
	return record
}

// A decoder that has learned the order of the members sweeps a block, and a new one scans a lone record.
func TestBlocksReadAsLoneRecords(t *testing.T) {
	const columns = "s string?, n long?, a_key_of_more_than_16_bytes bool?, p point?, d double?"
	names := []string{"json", "json module", "maxwell-json", "debezium-json", "canal-json"}
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 2))
		p := producer{r, []int{30, 300, 1e9}[seed%3], []int{8, 1e9}[seed/30], []string{":", ": "}[r.IntN(2)]}
		name := names[seed%5]
		f := mustCreate(t, name, columns)
		d := f.NewDecoder()
		for block := 0; block < 12 && !t.Failed(); block++ {
			var messages []string
			var want string
			for range 4 + r.IntN(6) {
				messages = append(messages, p.record(name))
				data, records := join(messages[len(messages)-1])
				want += decode(f.NewDecoder(), data, records)
			}
			data, records := join(messages...)
			if got := decode(d, data, records); got != want {
				t.Errorf("%s, seed %d:\n%s\ngot:\n%swant:\n%s", name, seed, strings.Join(messages, "\n"), got, want)
			}
		}
	}
}

func TestLongStringsAreValidated(t *testing.T) {
	f := mustCreate(t, "json", "s string")
	for _, filler := range []string{"a", "é"} {
		for at := 100; at < 5000; at += 61 {
			for odd, want := range map[string]string{"": "", `\n`: "\n", "\x7f": "\x7f", "\x1f": "!", `"`: "!", `\x`: "!"} {
				before, after := strings.Repeat(filler, at), strings.Repeat(filler, 300)
				got := readMessages(f, `{"s":"`+before+odd+after+`"}`)
				if want == "!" && got[0] != '!' || want != "!" && got != "+I["+before+want+after+"]" {
					t.Fatalf("%q after %d of %q: got %.60s", odd, at, filler, got)
				}
			}
		}
	}
}

func TestSplitFindsEveryLine(t *testing.T) {
	r, d := rand.New(rand.NewPCG(1, 2)), mustCreate(t, "text", "line string").NewDecoder()
	for range 300 {
		var lines []string
		var file string
		for range 1 + r.IntN(100) {
			lines = append(lines, strings.Repeat("x", r.IntN(1<<r.IntN(12))))
			file += lines[len(lines)-1] + []string{"\n", "\r\n"}[r.IntN(2)]
		}
		if last := strings.Repeat("y", r.IntN(2)*r.IntN(5000)); last != "" {
			lines, file = append(lines, last), file+last
		}
		var got []string
		for _, s := range d.Split(nil, []byte(file)) {
			got = append(got, file[s.Start:][:s.Len])
		}
		expect(t, fmt.Sprintf("%q", got), fmt.Sprintf("%q", lines))
	}
}

func TestFloatsAgreeWithStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var messages []string
	var want []float64
	for range 20_000 {
		text := []string{"", "-"}[r.IntN(2)] + fmt.Sprint(r.Int64N(1e10)>>r.IntN(35))
		if places := r.IntN(11); places > 0 {
			text += "." + fmt.Sprint(1e10 + r.Int64N(1e10))[1:1+places]
		}
		text += []string{"", "", "", "e1"}[r.IntN(4)]
		f, _ := strconv.ParseFloat(text, 64)
		messages, want = append(messages, `{"d":`+text+"}"), append(want, f)
	}
	f := mustCreate(t, "json", "d double")
	d := f.NewDecoder()
	for i, m := range messages { // one by one, so that each meets the short cut
		b, err := d.Decode([]byte(m), []record.Span{{Len: uint32(len(m))}}, stop)
		if err != nil || math.Float64bits(b.Columns[0].Floats[0]) != math.Float64bits(want[i]) {
			t.Fatalf("%s: got %v, %v", m, b, err)
		}
	}
}

// A batch of some rows is written column by column, and a lone row is not.
func TestBlocksAreWrittenAsLoneRows(t *testing.T) {
	const columns = "s string?, n long?, start timestamp?, at instant?, d double?, m decimal?, y bytes?, a_key_that_is_longer_than_four_words bool?"
	for seed := range uint64(60) {
		p := producer{Rand: rand.New(rand.NewPCG(seed, 2)), odd: []int{5, 300, 1e9}[seed%3], colon: ":"}
		var messages []string
		for range 1 + p.IntN(300) {
			text := strings.Repeat("a", p.IntN(1<<p.IntN(7))) + p.mostly("", `\"`, `\\`, "é", " ", "#", strings.Repeat(`\u0001`, 99)) + strings.Repeat("b", p.IntN(3))
			messages = append(messages, p.object("s", `"`+text+`"`, "n", p.mostly("", "-")+fmt.Sprint(p.Int64()>>p.IntN(64)),
				"start", p.mostly(`"2024-02-29 12:00:00"`, `"1969-12-31 23:00:00"`, `"2024-03-01 00:00:00"`),
				"at", fmt.Sprintf(`"%s-02-28 23:59:59.%d"`, []string{"2024", "1960"}[seed/50], p.IntN(1000)),
				"d", fmt.Sprint(p.NormFloat64()), "m", "-1.5", "y", `"AP8="`, "a_key_that_is_longer_than_four_words", "true"))
		}
		b := mustDecode(t, mustCreate(t, "json", columns), messages...)
		if s := b.Columns[0].Spans[0]; s.Len > 0 {
			b.Columns[0].Data[s.Start] = 0xff
		}
		f := mustCreate(t, p.pick("json", "json encode.ignore-null-fields=true", "maxwell-json"), columns)
		var got, want []byte
		var failed, wantFailed []int
		got, _, _ = f.NewEncoder().Encode(nil, nil, b, true, func(row int, _ error) error { failed = append(failed, row); return nil })
		for row := range b.Len {
			lone := &record.Batch{}
			for _, v := range b.Columns {
				lone.Columns = append(lone.Columns, record.NewVector(v.Type))
			}
			lone.Gather(b, []int32{int32(row)})
			want, _, _ = f.NewEncoder().Encode(want, nil, lone, true, func(int, error) error { wantFailed = append(wantFailed, row); return nil })
		}
		expect(t, fmt.Sprint(string(got), failed), fmt.Sprint(string(want), wantFailed))
	}
}

func TestAnObjectOpensOnce(t *testing.T) {
	d := mustCreate(t, "json", "a int?, b int?").NewDecoder()
	for _, last := range []string{`{"a":1}`, `{"b":2}`, `{"a":1{"b":2}`, `{"b":2{"a":1}`, `,"b":2}`} {
		data, records := join(`{"a":1}`, `{"a":1,"b":2}`, `{"a":1}`, last)
		for range 3 {
			got := strings.Split(decode(d, data, records), "\n")[3]
			if (got[0] == '!') == json.Valid([]byte(last)) {
				t.Errorf("%s: got %s", last, got)
			}
		}
	}
}

func TestRunsOfTimestampsReadAsLoneOnes(t *testing.T) {
	// Its clocks were put forward in the middle of this minute.
	zone, err := time.LoadLocation("Africa/Monrovia")
	if err != nil {
		t.Fatal(err)
	}
	p := producer{Rand: rand.New(rand.NewPCG(1, 2)), odd: 12}
	for range 400 {
		typ := &record.Type{Kind: record.Timestamp + record.Kind(p.IntN(2)), Precision: p.IntN(7)}
		f, err := formats.New("json", formats.Spec{Columns: []plan.Column{{Name: "t", Type: typ}}, Zone: []*time.Location{nil, zone}[p.IntN(2)]})
		if err != nil {
			t.Fatal(err)
		}
		head, tail := p.pick("1972-01-07 00:44:", "1972-01-07T00:44:", "1972-1-7 0:44+01:"), p.pick("", "", "Z", "z", " ", "7")
		var messages []string
		var want string
		for fraction := p.IntN(2); len(messages) < 6; {
			text := p.mostly(head, "1972-01-07 00:45:") + p.mostly(fmt.Sprintf("%02d", p.IntN(60)), "60", "1x") + fmt.Sprintf(".%03d", p.IntN(1000))[:4*fraction] + p.mostly(tail, "", "Z")
			messages = append(messages, `{"t":"`+text+`"}`)
			want += readMessages(f, messages[len(messages)-1]) + "\n"
		}
		expect(t, readMessages(f, messages...)+"\n", want)
	}
}
