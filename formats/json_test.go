package formats_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

const readings = "id string, vc int"

func TestJSONFiles(t *testing.T) {
	const both = "+I[a, 1]\n+I[b, 2]"
	checkFiles(t, []fileCase{
		{"clean", "json", readings, `{"id":"a","vc":1}` + "\n" + `{"id":"b","vc":2}` + "\n", both},
		{"mark, CRLF, blank lines, no final newline", "json", readings, "\ufeff\r\n" + `{"id":"a","vc":1}` + "\r\n \r\n" + `{"id":"b","vc":2}`, both},
		{"joined files", "json", readings, `{"id":"a","vc":1}` + "\n\ufeff" + `{"id":"b","vc":2}`, both},
		{"order and spacing", "json", readings, ` { "vc" : 1 , "x":[{"id":5}], "id": "a" } ` + "\n" + `{"\u0069d":"b","vc":"2"}`, both},
		{"one array", "json", readings, `[{"id":"a","vc":1},{"id":"b","vc":2}]`, both},
		{"indented array", "json", readings, "[\n {\n  \"id\": \"a\", \"x\": \"}\\\"\",\n  \"vc\": 1\n },\n {\"id\": \"b\", \"vc\": 2}\n]\n", both},
		{"indented objects", "json", readings, "{\r\n \"id\": \"a\",\r\n \"vc\": 1\r\n}\r\n{\r\n \"id\": \"b\",\r\n \"vc\": 2\r\n}", both},
		{"array of others", "json", readings, "[\n1\n]", `! "1" is not a JSON object`},
		{"empty", "json", readings, "", ""},
		{"cut short", "json", readings, `{"id":"a","vc":1` + "\n" + `{"id":"b","vc":2}`, "! not JSON: the record ends where a comma or } should be\n+I[b, 2]"},
		{"two on a line", "json", readings, `{"id":"a","vc":1}{}`, `! not JSON: at byte 18, expected the end of the record but found "{}"`},
		{"single quotes", "json", readings, `{'id':1}`, `! not JSON: at byte 2, expected a key in double quotes but found "'id':1}"`},
		{"Latin-1", "json", readings, "{\"x\":\"caf\xe9\"}", "! byte 10, 0xE9, is not UTF-8 (save the input as UTF-8)"},
		{"missing", "json", readings, `{"id":"a"}`, `! field "vc": the value is missing, and this field must have one`},
		{"missing and nullable", "json", "id string, vc int?", `{"id":"a","VC":1}`, `+I[a, null]`},
		{"missing by option", "json fail-on-missing-field=true", "vc int?", `{}`, `! field "vc": the value is missing, and fail-on-missing-field is set`},
		{"unused", "json", "id string unused, vc int", `{"id":null,"vc":1}`, "+I[1]"},
		{"repeated key", "json", "p point", `{"p":{"x":1,"label":"a"},"p":{"x":2}}`, "+I[+I[2, null]]"},
		{"loose names", "json module", "user_id int, p point", `{"userId":1,"P":{"X":2}}`, "+I[1, +I[2, null]]"},
		{"exact name wins", "json module", "id int", `{"_id":{},"id":1}` + "\n" + `{"id":2,"_id":{}}`, "+I[1]\n+I[2]"},
		{"two loose names", "json module", "id int", `{"_id":1,"ID":2}`, `! two keys could be the field "id", and neither has exactly that name`},
	})
}

func TestJSONValues(t *testing.T) {
	for _, c := range [][3]string{
		{"int", `-12`, "-12"}, {"int", `" 12 "`, "12"}, {"int", `1.0`, "1"}, {"int", `1e3`, "1000"},
		{"int", `1.9`, `field "v": "1.9" is not an integer`},
		{"int", `"n/a"`, `field "v": "n/a" is not an integer`},
		{"int", `null`, `field "v": the value is null, and this field must have one`},
		{"int", `2147483648`, `field "v": "2147483648" does not fit INT`},
		{"tiny", `127`, "127"}, {"tiny", `128`, `field "v": "128" does not fit TINYINT`},
		{"long", `1234567890123456`, "1234567890123456"}, {"long", `-9223372036854775808`, "-9223372036854775808"},
		{"bool", `true`, "true"}, {"bool", `0`, "false"}, {"bool", `"maybe"`, `field "v": "maybe" is not true or false`},
		{"double", `10000000`, "1.0E7"}, {"double", `"NaN"`, "NaN"}, {"float", `3.140000104904175`, "3.14"},
		{"decimal", `3.14`, "3.140"}, {"decimal", `1e7`, `field "v": "1e7" does not fit DECIMAL(10, 3)`},
		{"string", `"a\"\u00e9\ud83d\ude00\\"`, `a"é😀\`}, {"string", `1.50`, "1.50"},
		{"string", `{ "a b" : [1, 2] }`, `{"a b":[1,2]}`},
		{"string", `"\ud83d"`, `field "v": \ud83d is half of a surrogate pair, not a character`},
		{"bytes", `"AP8="`, "[0, -1]"}, {"bytes", `"?"`, `field "v": "?" is not base64`},
		{"date", `"2020-02-29"`, "2020-02-29"}, {"time", `"12:13:14.5"`, "12:13:14.500"},
		{"timestamp", `"2020-12-30 12:13:14.123"`, "2020-12-30T12:13:14.123"},
		{"instant", `"2020-12-30T12:13:14+01:00"`, "2020-12-30T11:13:14Z"},
		{"ints", `[ 1 , null ]`, "[1, null]"}, {"ints", `[ ]`, "[]"}, {"ints", `1`, `field "v": "1" is not an array`},
		{"points", `[{"x":1},{"x":"y"}]`, `field "v[1].x": "y" is not an integer`},
		{"counts", `{"a":1, "b\n":null}`, "{a=1, b\n=null}"}, {"counts", `{"a":[]}`, `field "v.a": "[]" is not an integer`},
		{"names", `{"1":"a"}`, "{1=a}"}, {"point", `[]`, `field "v": "[]" is not an object`},
	} {
		want := "+I[" + c[2] + "]"
		if strings.HasPrefix(c[2], "field") {
			want = "! " + c[2]
		}
		expect(t, readMessages(mustCreate(t, "json", "v "+c[0]), `{"v":`+c[1]+`}`), want)
	}
}

func TestFailedRecordLeavesNothingBehind(t *testing.T) {
	f := mustCreate(t, "json", "m counts, p points, n int")
	const good = `{"m":{"a":1},"p":[{"x":1,"label":"l"}],"n":1}`
	got := readMessages(f, `{"m":{"a":1,"b":"x"}}`, good, `{"m":{},"p":[{"x":5,"label":"\ud800"}]}`, "["+good+",{}]", good)
	lines := strings.Split(got, "\n")
	expect(t, fmt.Sprint(len(lines), lines[1], lines[4]), "5+I[{a=1}, [+I[1, l]], 1]+I[{a=1}, [+I[1, l]], 1]")
}

func TestMessagesDoNotRunTogether(t *testing.T) {
	f := mustCreate(t, "json", "id string")
	expect(t, readMessages(f, `{"id":"a"}`, `{"id"`, `:"b"}`, ""), "+I[a]\n! not JSON: the record ends where a colon should be\n"+
		`! not JSON: at byte 1, expected a value but found ":\"b\"}"`)
}

func TestIgnoreParseErrorsDiverts(t *testing.T) {
	for _, format := range []string{"json", "csv", "maxwell-json", "debezium-json", "canal-json"} {
		for _, ignore := range []bool{false, true} {
			data, records := join("nonsense")
			_, err := mustCreate(t, fmt.Sprint(format, " ignore-parse-errors=", ignore), readings).NewDecoder().Decode(data, records, stop)
			if _, diverted := errors.AsType[plan.Divert](err); err == nil || diverted != ignore {
				t.Errorf("%s, ignore-parse-errors=%t: got %#v", format, ignore, err)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(depth int) string {
		return `{"x":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + `}`
	}
	expect(t, readMessages(mustCreate(t, "json", "id string?"), nested(1000), nested(1001)),
		"+I[null]\n! the JSON is nested deeper than the limit of 1000 levels")
	if testing.Short() {
		return
	}
	huge := make([]byte, formats.MaxRecordSize+1)
	for _, format := range []string{"json", "csv", "text"} {
		_, err := mustCreate(t, format, "id string").NewDecoder().Decode(huge, []record.Span{{Len: uint32(len(huge))}}, stop)
		if !errors.Is(err, formats.ErrTooLarge) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

func TestMoreKeysThanAreRemembered(t *testing.T) {
	var messages []string
	for i := range 5000 {
		messages = append(messages, fmt.Sprintf(`{"key%d":0,"other%[1]d":{},"V":7}`, i))
	}
	messages = append(messages, `{"v":7,"`+strings.Repeat("k", 1000)+`":1}`)
	expect(t, readMessages(mustCreate(t, "json module", "v int"), messages...)+"\n", strings.Repeat("+I[7]\n", len(messages)))
}

const (
	everyType = "b bool?, n long?, f float?, d double?, m decimal?, s string?, y bytes?, day date?, t time?, ts timestamp?, at instant?, p point?, l ints?"
	everyJSON = `{"b":true,"n":-5,"f":0.1,"d":1.0E7,"m":100000.000,"s":"é \"q\",\n\u0001","y":"AP8=","day":"1969-12-31","t":"01:02:00",` +
		`"ts":"2020-10-01 00:01:00.12","at":"2020-10-01 00:01:00Z","p":{"x":1,"label":"a"},"l":[1,null]}`
)

func TestJSONOutput(t *testing.T) {
	for _, c := range []struct{ options, columns, in, want string }{
		{"", everyType, everyJSON, everyJSON},
		{"", "d double, e string?, m counts, l ints", `{"d":"-Infinity","m":{},"l":[]}`, `{"d":"-Infinity","e":null,"m":{},"l":[]}`},
		{"", "m names", `{"m":{"1":"a","2":null}}`, `{"m":{"1":"a","2":null}}`},
		{" encode.ignore-null-fields=true", "a int?, b int?", `{"b":1}`, `{"b":1}`},
		{" timestamp-format.standard=ISO-8601", "t instant", `{"t":"2020-10-01 00:01"}`, `{"t":"2020-10-01T00:01:00Z"}`},
	} {
		f := mustCreate(t, "json"+c.options, c.columns)
		got, err := encode(f.NewEncoder(), mustDecode(t, f, c.in))
		expect(t, fmt.Sprint(got, err), c.want+"\n<nil>")
	}
}

func TestNullMapKeys(t *testing.T) {
	b := mustDecode(t, mustCreate(t, "json", "m counts"), `{"m":{"a":1,"b":2}}`)
	b.Columns[0].Children[0].SetNull(0, true)
	for mode, want := range map[string]string{
		"FAIL":    `field "m": JSON cannot hold a map's NULL key; set map-null-key.mode to DROP or LITERAL`,
		"DROP":    `{"m":{"b":2}}` + "\n<nil>",
		"LITERAL": `{"m":{"null":1,"b":2}}` + "\n<nil>",
	} {
		got, err := encode(mustCreate(t, "json map-null-key.mode="+mode, "m counts").NewEncoder(), b)
		expect(t, fmt.Sprint(got, err), want)
	}
}

func TestRowThatCannotBeWritten(t *testing.T) {
	schema := record.Schema{{Name: "s", Type: types["string"]}}
	b := record.NewBatch(schema)
	for _, s := range []string{"a", "\xff", "c"} {
		b.Columns[0].AppendText(s)
		b.Len++
	}
	var failures []int
	data, records, err := mustCreate(t, "json", "s string").NewEncoder().Encode(nil, nil, b, true, func(row int, _ error) error {
		failures = append(failures, row)
		return nil
	})
	expect(t, fmt.Sprint(string(data), records, failures, err), "{\"s\":\"a\"}\n{\"s\":\"c\"}\n[{0 9} {10 0} {10 9}] [1] <nil>")
	expect(t, string(formats.AppendJSON(nil, schema, b, 1)), "{\"s\":\"\ufffd\"}")
}
