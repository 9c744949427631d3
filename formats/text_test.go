package formats_test

import (
	"fmt"
	"testing"

	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/record"
)

func TestTextFiles(t *testing.T) {
	const line = "line string"
	const utf16 = "refused: the file is UTF-16, which weir does not read; save it as UTF-8, or convert it with iconv -f UTF-16 -t UTF-8"
	checkFiles(t, []fileCase{
		{"mark, CRLF, no final newline", "text", line, "\ufeffa b\r\n\r\né", "+I[a b]\n+I[]\n+I[é]"},
		{"unused", "text", "line string unused", "a\nb\n", "+I[]\n+I[]"},
		{"not UTF-8", "text", line, "a\ncaf\xe9\nb\n",
			"+I[a]\n! byte 4, 0xE9, is not UTF-8 (save the input as UTF-8, or name its encoding, as in text.charset=windows-1252)\n+I[b]"},
		{"charset", "text charset=windows-1252", line, "caf\xe9\r\n\x80", "+I[café]\n+I[€]"},
		{"not in the charset", "text charset=Shift_JIS", line, "\x82\xa0\n\x82", "+I[あ]\n! the record has bytes that are not Shift_JIS"},
		{"mark against the charset", "text charset=latin1", line, "\ufeffa", "refused: the file starts with the mark of UTF-8, but the charset is set to latin1"},
		{"UTF-16", "text", line, "\xff\xfea\x00\n\x00", utf16},
		{"UTF-16 with no mark", "text", line, "\x00a\x00b\x00\n", utf16},
		{"carriage returns", "text", line, "a\rb\r",
			`refused: the file's lines end in a carriage return alone; save it with LF or CRLF line ends, or convert it with tr '\r' '\n'`},
		{"bytes", "raw", "line bytes", "\xff\xfe\n", "+I[[-1, -2]]"},
	})
}

func TestCharacterCutByMessageBorder(t *testing.T) {
	data, records := join("\xc3", "\xa9")
	failures := 0
	_, err := mustCreate(t, "text", "s string").NewDecoder().Decode(data, records, func(int, error) error { failures++; return nil })
	expect(t, fmt.Sprint(failures, err), "2 <nil>")
}

func TestRawBothWays(t *testing.T) {
	for _, c := range [][4]string{
		{"raw", "bool", "\x01", "true"},
		{"raw", "small", "\xff\xfe", "-2"},
		{"raw endianness=little-endian", "int", "\x01\x02\x00\x00", "513"},
		{"raw", "long", "\x00\x00\x00\x00\x00\x00\x01\x00", "256"},
		{"raw", "float", "\x3f\xc0\x00\x00", "1.5"},
		{"raw", "double", "\xc0\x04\x00\x00\x00\x00\x00\x00", "-2.5"},
		{"raw", "string", "a\nb", "a\nb"},
		{"raw charset=UTF-16BE", "string", "\x00\xe9", "é"},
	} {
		f := mustCreate(t, c[0], "v "+c[1])
		expect(t, readMessages(f, c[2]), "+I["+c[3]+"]")
		data, _, err := f.NewEncoder().Encode(nil, nil, mustDecode(t, f, c[2]), false, stop)
		expect(t, fmt.Sprint(string(data), err), c[2]+"<nil>")
	}
	expect(t, readMessages(mustCreate(t, "raw", "v int"), "12"), `! field "v": a raw INT has 4 bytes, but the record has 2`)
}

func TestPrinter(t *testing.T) {
	b := mustDecode(t, mustCreate(t, "json", "word string, n int?"), `{"word":"This","n":1}`, `{"word":"a"}`)
	b.Changes = []record.Change{record.UpdateAfter, record.Delete}
	for _, c := range []struct {
		module bool
		batch  *record.Batch
		want   string
	}{
		{false, b, "p> +U[This, 1]\np> -D[a, null]\n"},
		{true, b, "p> (This,1)\np> -D(a,null)\n"},
		{true, b.Pick([]int{0}), "p> This\np> -D(a)\n"},
	} {
		got, err := encode(formats.NewPrinter(c.module, "p> "), c.batch)
		expect(t, fmt.Sprint(got, err), c.want+"<nil>")
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{"jsno", readings, `there is no format "jsno" (did you mean "json"?); the formats are canal-json, csv, debezium-json, json, maxwell-json, raw, text, tsv`},
		{"text", readings, "the text format holds one column, but there are 2; use json or csv"},
		{"raw", "d date", `column "d": the raw format holds a string, bytes, a boolean, an integer or a float, not DATE`},
		{"csv", "m counts?", `column "m": CSV cannot hold MAP<STRING, INT>, only simple values and rows or arrays of them; use json`},
		{"csv field-delimiter=||", readings, `option "field-delimiter": "||" is not one ASCII character, other than a line end`},
		{"json", "t string @table", `column "t": the json format has no metadata "table" that can be used here`},
		{"debezium-json writing schema-include=true", readings, `option "schema-include": works for reading only`},
	} {
		_, err := create(c[0], c[1])
		expect(t, fmt.Sprint(err), c[2])
	}
}

func TestByExtension(t *testing.T) {
	for path, want := range map[string]string{"a/b.JSONL": "json", "b.tsv": "tsv", "book.txt": "text", "a.csv/b": ""} {
		expect(t, formats.ByExtension(path), want)
	}
}
