package formats_test

import (
	"fmt"
	"testing"
)

func TestCSVFiles(t *testing.T) {
	const both, strings = "+I[a, 1]\n+I[b, 2]", "id string, name string"
	checkFiles(t, []fileCase{
		{"no header", "csv", readings, "a,1\nb,2\n", both},
		{"no header for a module", "csv module", readings, "a,1\nb,2\n", both},
		{"header", "csv", readings, "id,vc\na,1\nb,2\n", both},
		{"only a header", "csv", readings, "id,vc", ""},
		{"empty", "csv module", readings, "", ""},
		{"mark, CRLF, blank lines, no final newline", "csv", readings, "\ufeff\r\nid,vc\r\na,1\r\n\r\n,\r\nb,2", both},
		{"order, case and more columns", "csv module", readings, "VC, note,\"I D\"\n1,x,a\n2,y,b\n", both},
		{"semicolons", "csv", readings, "sep=;\nid;vc\na;1\nb;2\n", both},
		{"tabs", "csv", readings, "id\tvc\na\t1\nb\t2\n", both},
		{"a space after each delimiter", "csv", strings, "id, \"name\"\na, \"x,\ny\"\nb,  2\nc,3\n", "+I[a, x,\ny]\n+I[b,  2]\n+I[c, 3]"},
		{"a space that is data", "csv", strings, "id,name\na, 1\n", "+I[a,  1]"},
		{"tsv", "tsv", readings, "a\t1\nb\t2\n", both},
		{"title", "csv", readings, "Readings, by id\n\nSaved today\nid,vc\na,1\nb,2\n", both},
		{"padded title", "csv", strings, "People,\n,\nid,name\na,1\nb,2\n", both},
		{"with no header, a title and totals that fit are records", "csv", "id string, vc int?", "March,\na,1\nTotal,1\n", "+I[March, null]\n+I[a, 1]\n+I[Total, 1]"},
		{"with no header, a title that does not fit", "csv", readings, "March,\na,1\n", "! field \"vc\": the value is empty, and this field must have one\n+I[a, 1]"},
		{"joined files", "csv", readings, "id,vc\na,1\n\ufeffid,vc\nb,2\n", both},
		{"trailing delimiters", "csv", readings, "id,vc\na,1,\nb,2,,\n", both},
		{"exact name wins", "csv", readings, "_id,id,vc\nx,a,1\ny,b,2\n", both},
		{"value that is a name", "csv", strings, "id,x\n", "+I[id, x]"},
		{"bad first record", "csv", readings, "a,x\nb,2\n", "! field \"vc\": \"x\" is not an integer\n+I[b, 2]"},
		{"optional field", "csv module", "id string, vc int, note string?", "vc,id\n1,a", "+I[a, 1, null]"},
		{"unused column", "csv", "id int unused, vc int", "x,1", "+I[1]"},
		{"header lacks a column", "csv", readings, "id,value\na,1\n", `refused: the header "id,value" has no column "vc"`},
		{"column twice", "csv", readings, "id,vc,vc\n", `refused: the header has the column "vc" more than once`},
		{"other header for a module", "csv module", strings, "x,y\na,b\n",
			"refused: the file has no header that names the columns id, name; add one, or set csv.header=false if the fields are in this order"},
		{"header switched off", "csv module header=false", strings, "id,name\n", "+I[id, name]"},
		{"semicolons with no header", "csv", readings, "a;1\n", "! the record has 1 field, not 2 (if ';' separates its fields, set csv.field-delimiter)"},
		{"too many fields", "csv", readings, "id,vc\na,1,5\n", "! the record has 3 fields, but the header has 2"},
		{"quotes", "csv", strings, "\"a,\"\"\r\nb\",\"\"\n5\" disk,\"x\" \n", "+I[a,\"\r\nb, ]\n+I[5\" disk, x]"},
		{"unclosed quote", "csv", strings, "a,b\nc,\"d\ne,f\n", "+I[a, b]\n! field 2 opens a quote that is never closed"},
		{"text after a quote", "csv", strings, "\"a\"b,c\n", "! field 1 goes on after its closing quote; a quote inside quotes must be doubled"},
		{"empty values", "csv", "id string?, vc int?", "a,1\n,\n", "+I[a, 1]\n+I[, null]"},
		{"empty and not nullable", "csv", readings, "a,\n", `! field "vc": the value is empty, and this field must have one`},
		{"null literal", `csv null-literal=\N escape-character=\`, "id string?, vc int?", `\N,\N` + "\n" + `"\\N",1`, "+I[null, null]\n+I[\\N, 1]"},
		{"number as null literal", "csv null-literal=999", "vc int?", "999\n99", "+I[null]\n+I[99]"},
		{"escapes", `csv escape-character=\`, strings, `a\,"b,"c\"\n"` + "\nd\\\ne,f", "+I[a,\"b, c\"\n]\n+I[d\ne, f]"},
		{"no quotes", "csv disable-quote-character=true", strings, "\"a,b\nc,d\"", "+I[\"a, b]\n+I[c, d\"]"},
		{"other characters", `csv field-delimiter=\u0001 quote-character='`, strings, "'a\x01'\x01\"", "+I[a\x01, \"]"},
		{"comments", "csv allow-comments=true", readings, "# say,\"hi\nid,vc\na,1\n#,\"\nb,2", both},
		{"arrays and rows", "csv", "l ints, p point", "1;;3,4;x\n,5;\n1,2", "+I[[1, null, 3], +I[4, x]]\n+I[[], +I[5, ]]\n" +
			`! field "p": "2" does not have 2 parts separated by ';'`},
		{"timestamps", "csv", "t timestamp", "2020-10-01 00:01:00\n2020-10-01T00:01:00Z", "+I[2020-10-01T00:01]\n+I[2020-10-01T00:01]"},
		{"Latin-1", "csv", readings, "id,vc\ncaf\xe9,1",
			"! byte 4, 0xE9, is not UTF-8 (save the input as UTF-8, or name its encoding, as in csv.charset=windows-1252)"},
		{"charset", "csv charset=windows-1252", "größe int, id string", "\xa9 2020\nid;Gr\xf6\xdfe\ncaf\xe9;1", "+I[1, café]"},
	})
}

func TestCSVMessages(t *testing.T) {
	expect(t, readMessages(mustCreate(t, "csv", readings), "id,vc", "a,1", "2,2\r\n", "", "b\nc,3"), "+I[a, 1]\n+I[2, 2]\n+I[b\nc, 3]")
}

func TestCSVOutput(t *testing.T) {
	for _, c := range []struct{ format, columns, in, want string }{
		{"csv", everyType, everyJSON,
			"true,-5,0.1,1.0E7,100000.000,\"é \"\"q\"\",\n\x01\",AP8=,1969-12-31,01:02:00,2020-10-01 00:01:00.12,2020-10-01 00:01:00Z,1;a,1;\n"},
		{"csv module", readings, `{"id":"a b","vc":1}`, "id,vc\na b,1\n"},
		{"tsv header=true", readings, `{"id":"a,b","vc":1}`, "id\tvc\na,b\t1\n"},
		{"csv", "a int?, b int?", `{}`, "\"\",\n"},
		{"csv null-literal=n/a", "a string?, b string?", `{"a":"n/a"}`, "\"n/a\",n/a\n"},
		{`csv disable-quote-character=true escape-character=\`, "s string", `{"s":"a,\n"}`, `a\,\n` + "\n"},
		{"csv disable-quote-character=true", "s string", `{"s":"a,"}`,
			`field "s": "a," has a delimiter or a line end in it, and quotes are disabled; set escape-character`},
		{"csv", "l strings", `{"l":["a;b"]}`, `field "l": "a;b" has ';' in it, which separates elements; set array-element-delimiter`},
	} {
		f := mustCreate(t, c.format, c.columns)
		got, err := encode(f.NewEncoder(), mustDecode(t, mustCreate(t, "json", c.columns), c.in))
		if err != nil {
			got = fmt.Sprint(err)
		}
		expect(t, string(f.Header())+got, c.want)
	}
}
