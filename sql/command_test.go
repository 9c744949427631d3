package sql_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
)

// These run the real binary.

func TestExamples(t *testing.T) {
	root := weirtest.Root(t)
	scripts, _ := filepath.Glob(filepath.Join(root, "examples/sql/*.sql"))
	if len(scripts) == 0 {
		t.Fatal("found no examples")
	}
	module := weirtest.Module(t, "udfs/words")
	for _, path := range scripts {
		p := weirtest.Start(t, root, "sql", "-")
		fmt.Fprint(p.Stdin, strings.ReplaceAll(read(t, path), "bin/udfs/words.wasm", module))
		p.Stdin.Close()
		p.Succeed()
		if want := read(t, strings.TrimSuffix(path, ".sql")+".expected"); p.Stdout() != want {
			t.Errorf("%s printed\n%s\nwant\n%s", path, p.Stdout(), want)
		}
	}
}

// production reads and writes servers that are not there.
const production = `
CREATE TABLE orders (
  id INT, n INT, sent TIMESTAMP(3) METADATA FROM 'timestamp', part INT METADATA FROM 'partition' VIRTUAL
) WITH ('connector' = 'kafka', 'topic' = 'orders', 'properties.bootstrap.servers' = '127.0.0.1:1', 'value.format' = 'json',
  'value.json.timestamp-format.standard' = 'ISO-8601');
CREATE TABLE changes (id INT PRIMARY KEY NOT ENFORCED, n INT)
WITH ('connector' = 'kafka', 'topic' = 'changes', 'properties.bootstrap.servers' = '127.0.0.1:1', 'format' = 'maxwell-json');
CREATE TABLE latest (id INT PRIMARY KEY NOT ENFORCED, n INT)
WITH ('connector' = 'upsert-kafka', 'topic' = 'latest', 'properties.bootstrap.servers' = '127.0.0.1:1', 'key.format' = 'json', 'value.format' = 'json');
CREATE TABLE totals (n BIGINT, last TIMESTAMP(3)) WITH ('connector' = 'jdbc', 'url' = 'jdbc:mysql://127.0.0.1:1/shop', 'table-name' = 'totals');
`

func TestTablesPointElsewhere(t *testing.T) {
	const sum = "INSERT INTO totals SELECT SUM(n), MAX(sent) FROM orders"
	for _, c := range []struct{ query, flags, want string }{
		{sum, "--table orders=orders.jsonl --table totals=-", `{"n":7,"last":"2026-01-02 03:04:05"}`},
		{sum, "--table orders=orders.csv --table totals=-?format=csv", "3,2026-01-01 00:00:00"},
		{"SELECT * FROM changes", "--table changes=changes.jsonl", "+I[1, 5]\n-D[1, 5]"},
		{"SELECT o.n, l.n FROM orders o JOIN latest FOR SYSTEM_TIME AS OF PROCTIME() AS l ON o.id = l.id",
			"--table orders=orders.jsonl --table latest=orders.jsonl", "+I[2, 5]\n+I[5, 5]"},
		{"SELECT * FROM latest", "--table latest=orders.jsonl", "+I[1, 2]\n-U[1, 2]\n+U[1, 5]"},
	} {
		inFolder(t, map[string]string{
			"job.sql":       "\uFEFF" + strings.ReplaceAll(production, "\n", "\r\n") + c.query,
			"orders.jsonl":  `{"id":1,"n":2}` + "\n" + `{"id":1,"n":5,"sent":"2026-01-02T03:04:05"}`,
			"orders.csv":    "1,3,2026-01-01 00:00:00\n",
			"changes.jsonl": `{"type":"insert","data":{"id":1,"n":5}}` + "\n" + `{"type":"delete","data":{"id":1,"n":5}}`,
		})
		if got := weirtest.Run(t, ".", strings.Fields("sql job.sql "+c.flags)...); got != c.want+"\n" {
			t.Errorf("%s %s\ngot  %s\nwant %s", c.query, c.flags, got, c.want)
		}
	}
	for redirect, want := range map[string]string{"order=orders.csv": `did you mean "orders"?`, "orders=-": "standard input can be read once"} {
		p := weirtest.Start(t, ".", "sql", "-", "--table", redirect)
		fmt.Fprint(p.Stdin, production+"SELECT n FROM orders")
		p.Stdin.Close()
		if status := p.Wait(); status != 2 || !strings.Contains(p.Stderr(), want) {
			t.Errorf("--table %s gave status %d and %s", redirect, status, p.Stderr())
		}
	}
}

func TestAModuleReadsAndWritesTables(t *testing.T) {
	module := weirtest.Module(t, "udfs/sensors")
	inFolder(t, map[string]string{
		"tables.sql": `
			CREATE TABLE readings (ID STRING, seconds INT, value_count SMALLINT, TS AS seconds * 1000, v_c AS value_count * 2,
			  moment AS TO_TIMESTAMP_LTZ(seconds, 0), WATERMARK FOR moment AS moment - INTERVAL '1' SECOND)
			WITH ('connector' = 'filesystem', 'path' = 'readings.csv', 'format' = 'csv');
			CREATE TABLE totals (window_end TIMESTAMP(0), vc DECIMAL(5, 1), id STRING) WITH ('connector' = 'print');
			CREATE TABLE renamed (sensor STRING, total INT) WITH ('connector' = 'print');
			CREATE TABLE copy (seconds BIGINT, v_c INT) WITH ('connector' = 'stdout', 'format' = 'csv');`,
		"readings.csv": "a,1,1\na,2,2\na,61,4\n",
	})
	for flags, want := range map[string]string{
		module + " --window tumble:1m --to totals":                   "+I[1970-01-01T00:01, 6.0, a]\n+I[1970-01-01T00:02, 8.0, a]\n",
		module + " --window tumble:1h --time seconds:s --to renamed": "+I[a, 14]\n",
		"--to copy": "1,2\n2,4\n61,8\n",
	} {
		if got := weirtest.Run(t, ".", strings.Fields("run --tables tables.sql --from readings "+flags)...); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", flags, got, want)
		}
	}
}

func TestAModuleLooksRowsUpInATable(t *testing.T) {
	module := weirtest.Module(t, "udfs/clicks")
	inFolder(t, map[string]string{
		"tables.sql": `CREATE TABLE site (path STRING, id INT, section AS SPLIT_INDEX(path, '/', 1))
			WITH ('connector' = 'filesystem', 'path' = 'site.csv', 'format' = 'csv');`,
		"site.csv":   "/news/today,1\n/sport/today,2\n",
		"clicks.csv": "2026-01-05T09:00:05Z,2,Firefox\n",
	})
	got := weirtest.Run(t, ".", "run", module, "--tables", "tables.sql", "--from", "clicks.csv", "--lookup", "pages=site", "--to", "print", "--to", "bots=blackhole")
	if want := "(sport,1)\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestGoldenCasesRunScripts(t *testing.T) {
	inFolder(t, map[string]string{
		"testdata/sum/job.sql":          production + "SELECT n + 1 FROM orders",
		"testdata/sum/flags":            "--table orders=input.jsonl",
		"testdata/sum/input.jsonl":      `{"n":1}`,
		"testdata/sum/expected":         "+I[2]\n",
		"testdata/wrong/job.sql":        "SELECT n FROM orders",
		"testdata/wrong/expected-error": "job.sql:1:15",
	})
	if got := weirtest.Run(t, ".", "test"); !strings.Contains(got, "2 passed, 0 failed") {
		t.Error(got)
	}
}

func TestAnEditedScriptResumes(t *testing.T) {
	const tables = `CREATE TABLE orders (item STRING, n INT, note STRING)
		WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv', 'source.monitor-interval' = '10 ms');`
	inFolder(t, map[string]string{
		"in/1.csv":   "tea,2,\ntea,9,\n",
		"2.csv":      "tea,9,\ntea,1,skip\ntea,4,\n",
		"job.sql":    tables + "SELECT item, SUM(n), COUNT(DISTINCT n) FROM orders GROUP BY item",
		"edited.sql": tables + "SELECT UPPER(item), SUM(n), COUNT(DISTINCT n) FROM orders WHERE note <> 'skip' GROUP BY item",
	})
	stopAt := func(script, row string) string {
		p := weirtest.Start(t, ".", "sql", script, "--state", "state")
		p.AwaitText(row)
		p.Signal(syscall.SIGINT)
		p.Succeed()
		return p.Stdout()
	}
	stopAt("job.sql", "+U[tea, 11, 2]")
	if err := os.Rename("2.csv", "in/2.csv"); err != nil {
		t.Fatal(err)
	}
	if got, want := stopAt("edited.sql", "+U[TEA, 24, 3]"), "-U[TEA, 11, 2]\n+U[TEA, 20, 2]\n-U[TEA, 20, 2]\n+U[TEA, 24, 3]\n"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
