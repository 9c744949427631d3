package formats_test

import (
	"fmt"
	"testing"

	"github.com/weirstream/weir/record"
)

func TestMaxwell(t *testing.T) {
	const row = "id int, name string?"
	const twoTables = `{"database":"shop","table":"b","type":"insert","data":{"id":1}}
{"database":"shop","table":"a","type":"insert","data":{"id":2}}
{"database":"shop","table":"b","type":"insert","data":{"id":3}}`
	checkFiles(t, []fileCase{
		{"changes", "maxwell-json", row, `{"type":"bootstrap-start","data":{}}
{"type":"bootstrap-insert","data":{"id":1,"name":"a"}}
{"type":"table-alter","old":{"id":"x"},"def":{}}
{"type":"update","data":{"id":2,"name":"a"},"old":{"id":1}}
{"old":{"name":null},"data":{"id":2,"name":"b\n"},"type":"update"}
{"type":"delete","data":{"id":2}}
null`, "+I[1, a]\n-U[1, a]\n+U[2, a]\n-U[2, null]\n+U[2, b\n]\n-D[2, null]"},
		{"nested rows", "maxwell-json", "p point, q point", `{"type":"update","data":{"p":{"x":1},"q":{"x":2,"label":"l"}},"old":{"q":{"x":3}}}`,
			"-U[+I[1, null], +I[3, null]]\n+U[+I[1, null], +I[2, l]]"},
		{"half an update", "maxwell-json", row, `{"type":"update","data":{"id":"x"},"old":{"id":1}}`, `! field "id": "x" is not an integer`},
		{"MySQL's values", "maxwell-json", "t timestamp?, d date?, s strings, b bool",
			`{"type":"insert","data":{"t":"0000-00-00 00:00:00","d":"0000-00-00","s":["x"],"b":1}}`, "+I[null, null, [x], true]"},
		{"metadata", "maxwell-json", "db string @value.database, id int, at instant @ingestion-timestamp, keys strings? @primary-key-columns",
			`{"database":"shop","type":"insert","ts":1596684883,"data":{"id":1},"primary_key_columns":["id"]}`, "+I[shop, 1, 2020-08-06T03:34:43Z, [id]]"},
		{"filter", "maxwell-json database.include=sh.* table.include=b", "id int", twoTables, "+I[1]\n+I[3]"},
		{"filter matches whole names", "maxwell-json database.include=sh", "id int", twoTables, ""},
		{"tables told apart by the job", "maxwell-json", "id int, t string @table", twoTables, "+I[1, b]\n+I[2, a]\n+I[3, b]"},
		{"plain JSON", "maxwell-json", row, `{"id":1}`, `! the record has no "type", so it is not maxwell-json`},
		{"no row", "maxwell-json", row, `{"type":"update","old":{}}`, `! the change has no row under "data"`},
	})
	expect(t, readFile(mustCreate(t, "maxwell-json ignore-parse-errors=true", "id int"), twoTables, len(twoTables)),
		`stopped: the input has changes of more than one table, "shop.a" and "shop.b"; choose with maxwell-json.table.include and maxwell-json.database.include`)
}

func TestDebezium(t *testing.T) {
	checkFiles(t, []fileCase{
		{"changes", "debezium-json", "id int", `{"before":null,"after":{"id":1},"op":"r"}
{"before":{"id":1},"after":{"id":2},"op":"u"}
{"before":{"id":2},"after":null,"op":"d"}`, "+I[1]\n-U[1]\n+U[2]\n-D[2]"},
		{"payload and metadata", "debezium-json schema-include=true",
			"id int, s string @schema, t string @source.table, at instant @source.timestamp, p labels @source.properties",
			`{"schema":{"type":"struct"},"payload":{"after":{"id":1},"source":{"table":"t","ts_ms":1500},"op":"c"}}
{"schema":null,"payload":null}`, `+I[1, {"type":"struct"}, t, 1970-01-01T00:00:01.500Z, {table=t, ts_ms=1500}]`},
		{"no before", "debezium-json", "id int", `{"before":null,"after":{"id":2},"op":"u"}`,
			`! the change has no row under "before"; for PostgreSQL, set the table's REPLICA IDENTITY to FULL`},
		{"truncate", "debezium-json", "id int", `{"op":"t"}`, `! field "op": "t" is not c, r, u or d`},
	})
}

func TestCanal(t *testing.T) {
	checkFiles(t, []fileCase{
		{"changes", "canal-json", "id int, name string?", `{"data":[{"id":"1","name":"a"},{"id":"2"}],"type":"INSERT"}
{"data":null,"isDdl":true,"type":"ALTER"}
{"data":[{"id":"3","name":"a"},{"id":"2","name":"b"}],"old":[{"id":"1"},{"name":null}],"type":"UPDATE"}
{"data":[{"id":"2","name":"b"}],"type":"DELETE"}`, "+I[1, a]\n+I[2, null]\n-U[1, a]\n+U[3, a]\n-U[2, null]\n+U[2, b]\n-D[2, b]"},
		{"filter and metadata", "canal-json table.include=t", "id int, k strings @pk-names, s counts @sql-type, at instant @event-timestamp",
			`{"data":[{"id":"x"}],"table":"other","type":"INSERT"}
{"data":[{"id":"1"}],"table":"t","pkNames":["id"],"sqlType":{"id":4},"es":1000,"type":"INSERT"}`, "+I[1, [id], {id=4}, 1970-01-01T00:00:01Z]"},
		{"short old", "canal-json", "id int", `{"data":[{"id":"1"}],"old":[],"type":"UPDATE"}`, `! the update has fewer rows under "old" than under "data"`},
	})
}

func TestChangeOutput(t *testing.T) {
	b := mustDecode(t, mustCreate(t, "json", "id int"), `{"id":1}`, `{"id":2}`)
	b.Changes = []record.Change{record.UpdateBefore, record.UpdateAfter}
	for format, want := range map[string]string{
		"maxwell-json":  `{"data":{"id":1},"type":"delete"}` + "\n" + `{"data":{"id":2},"type":"insert"}`,
		"debezium-json": `{"before":{"id":1},"after":null,"op":"d"}` + "\n" + `{"before":null,"after":{"id":2},"op":"c"}`,
		"canal-json":    `{"data":[{"id":1}],"type":"DELETE"}` + "\n" + `{"data":[{"id":2}],"type":"INSERT"}`,
	} {
		f := mustCreate(t, format, "id int")
		got, err := encode(f.NewEncoder(), b)
		expect(t, fmt.Sprint(got, err), want+"\n<nil>")
		expect(t, readFile(f, got, len(got)), "-D[1]\n+I[2]")
	}
}
