package sql_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/sql"
)

// These cases need what Flink's own connectors lack, or are where weir differs on purpose.

const shop = `
CREATE TABLE orders (id INT, item STRING, n INT, seen AS PROCTIME())
WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv', 'csv.null-literal' = '-');
CREATE TABLE items (item STRING PRIMARY KEY NOT ENFORCED, price DECIMAL(5, 2), least BIGINT, label AS UPPER(item))
WITH ('connector' = 'filesystem', 'path' = 'items.csv', 'format' = 'csv', 'lookup.cache' = 'PARTIAL', 'lookup.partial-cache.expire-after-write' = '1 h');
CREATE TABLE changes (id INT PRIMARY KEY NOT ENFORCED, n INT, origin STRING METADATA FROM 'source.table' VIRTUAL)
WITH ('connector' = 'filesystem', 'path' = 'changes.jsonl', 'format' = 'debezium-json');
CREATE FUNCTION words AS 'words.wasm';
`

var shopFiles = map[string]string{
	"orders.csv": "1,tea,2\n2,green tea,1\n3,-,5\n4,tea,9\n5,,0\n",
	"items.csv":  "tea,1.50,5\ngreen tea,2.25,1\ncake,3.00,5\n",
	"changes.jsonl": strings.Repeat(`{"op":"c","after":{"id":1,"n":5},"source":{"table":"t"}}`+"\n", 2) +
		strings.Repeat(`{"op":"u","before":{"id":1,"n":5},"after":{"id":1,"n":7},"source":{"table":"t"}}`+"\n", 2),
}

func TestRows(t *testing.T) {
	const lookup = " JOIN items FOR SYSTEM_TIME AS OF o.seen AS i ON "
	for _, c := range []struct{ name, script, want string }{
		{"a lookup", "SELECT id, n * price, label FROM orders o" + lookup + "o.item = i.item",
			"+I[1, 3.00, TEA] +I[2, 2.25, GREEN TEA] +I[4, 13.50, TEA]"},
		{"a left lookup", "SELECT id, i.item FROM orders o LEFT" + lookup + "i.item = o.item",
			"+I[1, tea] +I[2, green tea] +I[3, null] +I[4, tea] +I[5, null]"},
		{"a lookup by a wider type, with several matches", "SELECT id, i.item FROM orders o" + lookup + "o.n = i.least",
			"+I[2, green tea] +I[3, tea] +I[3, cake]"},
		{"a lookup by expressions", "SELECT id FROM orders o" + lookup + "UPPER(o.item) = label AND n > least", "+I[4]"},
		{"conditions on one side keep the row", "SELECT id, price FROM orders o LEFT" + lookup + "o.item = i.item AND price < 2 AND id > 1 WHERE id <> 3",
			"+I[1, null] +I[2, null] +I[4, 1.50] +I[5, null]"},
		{"a condition on both sides keeps the row", "SELECT id, price FROM orders o LEFT" + lookup + "o.item = i.item AND n >= least WHERE id < 3",
			"+I[1, null] +I[2, 2.25]"},
		{"a lookup in a changelog meets each key's last row", "SELECT c.n FROM orders o JOIN changes FOR SYSTEM_TIME AS OF o.seen AS c ON o.id = c.id", "+I[7]"},
		{"a lookup, then an aggregate", "SET 'execution.runtime-mode' = 'batch'; SELECT SUM(n * price) FROM orders o" + lookup + "o.item = i.item", "+I[18.75]"},
		{"a table function", "SELECT id, word, place FROM orders, LATERAL TABLE(words(item))",
			"+I[1, tea, 0] +I[2, green, 0] +I[2, tea, 1] +I[4, tea, 0]"},
		{"a left join of a table function", "SELECT id, w.a FROM orders LEFT JOIN LATERAL TABLE(words(item)) AS w(a, b) ON TRUE WHERE id > 2",
			"+I[3, null] +I[4, tea] +I[5, null]"},
		{"a scalar function is called only where its branch is taken", "SELECT CASE WHEN id <> 2 THEN words(item).word END FROM orders",
			"+I[tea] +I[null] +I[null] +I[tea] +I[null]"},
		{"OR guards a division", "SELECT id FROM orders WHERE n = 0 OR 10 / n > 5", "+I[2] +I[5]"},
		{"a random value is drawn once", "SELECT DISTINCT r = r FROM (SELECT RAND() AS r FROM orders) WHERE r = r", "+I[true]"},
		{"a change that comes twice counts once", "SELECT origin, SUM(n) FROM changes GROUP BY origin", "+I[t, 5] -D[t, 5] +I[t, 7]"},
		{"a window of processing time fires at the end", "SELECT COUNT(*) FROM TUMBLE(TABLE orders, DESCRIPTOR(seen), INTERVAL '1' DAY) GROUP BY window_start, window_end", "+I[5]"},
		{"an offset in the text goes before the zone", "SELECT TO_TIMESTAMP_LTZ('05:06+02:00', 'HH:mmXXX', 'Asia/Tokyo')", "+I[1970-01-01T03:06:00Z]"},
		{"a date that does not exist is NULL", "SELECT TO_DATE('20200230', 'yyyyMMdd'), UNIX_TIMESTAMP('soon')", "+I[null, null]"},
		{"a zone that is set below a view", "CREATE VIEW v AS SELECT FROM_UNIXTIME(n) FROM orders WHERE n = 0; SET 'table.local-time-zone' = 'GMT-03:30'; SELECT * FROM v",
			"+I[1969-12-31 20:30:00]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			inFolder(t, shopFiles)
			o := run(t, shop+c.script, host.Config{})
			if got := strings.Join(strings.Split(strings.TrimSpace(o.printed), "\n"), " "); got != c.want || o.failure != nil {
				t.Errorf("got  %s\nwant %s\nrefusal: %v\nfailure: %v", got, c.want, o.refusal, o.failure)
			}
		})
	}
}

func TestAFailedRowIsNamed(t *testing.T) {
	for script, want := range map[string]string{
		"SELECT 10 / n AS share FROM orders":                    `orders.csv:5: column "share": 10 / n: division by zero`,
		"SELECT id FROM orders WHERE n * 2000000000 > 0":        `orders.csv:1: WHERE: n * 2000000000: the result does not fit INT`,
		"SELECT CAST(n * 100 AS TINYINT) AS small FROM orders":  `column "small": CAST(n * 100 AS TINYINT): the result does not fit TINYINT`,
		"SELECT SUM(CAST(n * 10 AS TINYINT)) FROM orders":       `SUM(CAST(n * 10 AS TINYINT))`,
		"SELECT words(item) FROM orders":                        `orders.csv:2: column "EXPR$0": WORDS(item): the function emitted more than one row`,
		"SELECT word FROM orders, LATERAL TABLE(words('boom'))": `it blew up`,
	} {
		inFolder(t, shopFiles)
		place, cause, _ := strings.Cut(want, ": ")
		if o := run(t, shop+script, host.Config{}); o.failure == nil || !strings.Contains(o.failure.Error(), place) || !strings.Contains(o.failure.Error(), cause) {
			t.Errorf("%s\ngot  %v %v\nwant %s", script, o.refusal, o.failure, want)
		}
	}
}

func TestAFailedRowLeavesTheOthers(t *testing.T) {
	inFolder(t, shopFiles)
	letters := &plan.Table{Options: map[string]string{"connector": "filesystem", "path": "dead.jsonl", "format": "text"}}
	o := run(t, shop+"SELECT item, 10 / (n - 1) FROM orders", host.Config{DeadLetters: letters})
	if want := "+I[tea, 10]\n+I[null, 2]\n+I[tea, 1]\n+I[, -10]\n"; o.printed != want || !strings.Contains(read(t, "dead.jsonl"), "2,green tea,1") {
		t.Errorf("got %q (%v %v), want %q and a letter", o.printed, o.refusal, o.failure, want)
	}
}

const twoTotals = shop + `
CREATE TABLE by_item (item STRING, n INT) WITH ('connector' = 'print', 'print-identifier' = 'item');
CREATE TABLE overall (n INT) WITH ('connector' = 'print', 'print-identifier' = 'all');
CREATE VIEW totals AS SELECT item, SUM(n) AS n, MAX(id) AS unread FROM orders GROUP BY item;
`

func stepsOf[Op plan.Op](job *plan.Job) (names []string, ops []Op) {
	for _, source := range job.Sources {
		for step := range source.All() {
			if op, ok := step.Op.(Op); ok {
				names, ops = append(names, step.Name), append(ops, op)
			}
		}
	}
	return names, ops
}

func TestQueriesShareTheirSourceAndViews(t *testing.T) {
	inFolder(t, shopFiles)
	o := run(t, twoTotals+`SET 'execution.runtime-mode' = 'batch';
		EXECUTE STATEMENT SET BEGIN
		INSERT INTO by_item SELECT item, n FROM totals WHERE item = 'tea';
		INSERT INTO overall SELECT MAX(n) FROM totals;
		END`, host.Config{})
	if want := "all> +I[11]\nitem> +I[tea, 11]\n"; sortedLines(o.printed) != want {
		t.Fatalf("got %q (%v %v), want %q", o.printed, o.refusal, o.failure, want)
	}
	_, sources := stepsOf[*plan.Source](o.plan)
	names, _ := stepsOf[*plan.Aggregate](o.plan)
	if got := fmt.Sprint(len(sources), sources[0].Table.Schema().Names(), names); got != "1 [item n] [totals/aggregate overall/aggregate]" {
		t.Errorf("the number of sources, the columns read and the aggregates are %s", got)
	}
}

func TestSettings(t *testing.T) {
	job, err := planOf(shop + `SET pipeline.name = corner shop-2; SET parallelism.default = 3; SET 'execution.checkpointing.interval' = '5 min';
		SET 'table.exec.source.idle-timeout' = '10s'; SET 'table.exec.state.ttl' = '1 d'; SET 'table.exec.mini-batch.enabled' = 'true';
		SELECT COUNT(*) FROM orders o JOIN items FOR SYSTEM_TIME AS OF o.seen AS i ON o.item = i.item`)
	if err != nil {
		t.Fatal(err)
	}
	_, aggregates := stepsOf[*plan.Aggregate](job)
	_, lookups := stepsOf[*plan.Lookup](job)
	got := []any{job.Name, job.Parallelism, job.CheckpointInterval, job.IdleTimeout, aggregates[0].TTL, job.Lookups[lookups[0].Table].Refresh}
	if want := []any{"corner shop-2", 3, 5 * time.Minute, 10 * time.Second, 24 * time.Hour, time.Hour}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestASettingNeedsNoQuotes(t *testing.T) {
	script, err := sql.Load("job.sql", `SET s3.endpoint=http://127.0.0.1:9000;
		SET fs.s3a.secret.key = 9a/b+c#'d== ; SET execution.checkpointing.interval = 10s -- often
		; SET table.local-time-zone = GMT+08:00; SET s3.connection.maximum = 5; SET state.checkpoints.dir = hdfs://namenode:8020/*/a;
		SET 's3.region' = eu-1`, nil)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{"s3.endpoint": "http://127.0.0.1:9000", "s3.secret.key": "9a/b+c#'d==", "s3.region": "eu-1"}
	if got, every := script.StorageOptions(), script.Settings().CheckpointInterval; !maps.Equal(got, want) || every != 10*time.Second {
		t.Errorf("got %v and %v", got, every)
	}
}

func TestStateOutlivesUnrelatedEdits(t *testing.T) {
	const before = "INSERT INTO by_item SELECT item, n FROM totals; INSERT INTO overall SELECT SUM(n) FROM orders;"
	const after = "CREATE VIEW spare AS SELECT COUNT(*) FROM orders; INSERT INTO overall SELECT SUM(n) FROM orders WHERE id > 0;" +
		"INSERT INTO by_item SELECT UPPER(item), n FROM totals;"
	var names [2][]string
	for i, queries := range []string{before, after} {
		job, err := planOf(twoTotals + queries)
		if err != nil {
			t.Fatal(err)
		}
		keyed, _ := stepsOf[*plan.Aggregate](job)
		sinks, _ := stepsOf[*plan.Sink](job)
		names[i] = slices.Sorted(slices.Values(append(keyed, sinks...)))
	}
	if !slices.Equal(names[0], names[1]) || len(names[0]) != 4 {
		t.Errorf("the steps were %q, and are %q", names[0], names[1])
	}
}

func TestStateIsNotTakenForThatOfAnEditedAggregate(t *testing.T) {
	for _, c := range []struct{ query, was, is string }{
		{"SELECT COUNT(*) FROM orders GROUP BY FLOOR(seen TO ?)", "HOUR", "DAY"},
		{"SELECT COUNT(*) FILTER (WHERE n IN (1, 2, 3, 4, 5, ?)) FROM orders", "6", "7"},
		{"SELECT SUM(n + ? + 1 + 1 + 1 + 1 + 1) FROM orders", "1", "2"},
	} {
		inFolder(t, shopFiles)
		resume := func(part string) error {
			o := run(t, shop+strings.ReplaceAll(c.query, "?", part), host.Config{State: "state"})
			return errors.Join(o.refusal, o.failure)
		}
		if first, again, edited := resume(c.was), resume(c.was), resume(c.is); first != nil || again != nil || edited == nil {
			t.Errorf("%s: the first run gave %v, the second %v, and the edited one %v", c.query, first, again, edited)
		}
	}
}

func TestTwoInsertsIntoOneTableLoseNothing(t *testing.T) {
	const queries = "INSERT INTO sink SELECT id FROM orders WHERE id < 3; INSERT INTO sink SELECT -id FROM orders WHERE id > 3"
	declare := func(path string) string {
		return shop + "CREATE TABLE sink (id INT) WITH ('connector' = 'filesystem', 'path' = '" + path + "', 'format' = 'json');"
	}
	inFolder(t, shopFiles)
	o := run(t, declare("out")+queries, host.Config{})
	parts, _ := os.ReadDir("out")
	var written string
	for _, part := range parts {
		if strings.HasPrefix(part.Name(), "part-") {
			written += read(t, "out/"+part.Name())
		}
	}
	if want := "{\"id\":-4}\n{\"id\":-5}\n{\"id\":1}\n{\"id\":2}\n"; sortedLines(written) != want {
		t.Errorf("the folder has %q (%v %v), want %q", written, o.refusal, o.failure, want)
	}
	if o := run(t, declare("out.jsonl")+queries, host.Config{}); o.refusal == nil || !strings.Contains(o.refusal.Error(), "folder") {
		t.Errorf("two writers of one file were not refused: %v %v", o.refusal, o.failure)
	}
}

func TestTimeToLiveReachesAggregatesAndAKeyedChangelog(t *testing.T) {
	const hour, day, query = "SET 'table.exec.state.ttl' = '1 h';", "SET 'table.exec.state.ttl' = '1 d';", "SELECT SUM(n) FROM changes;"
	hinted := func(ttl string) string {
		return "SELECT /*+ BROADCAST(c), state_ttl('c' = '" + ttl + "') */ SUM(n) FROM changes c;"
	}
	for script, want := range map[string]string{
		hour + query:               "1h0m0s 1h0m0s",
		day + query + hour + query: "24h0m0s 24h0m0s",
		query + hour + query:       "0s 0s",
		"SET 'execution.runtime-mode' = 'batch';" + hour + query: "0s 0s",
		hinted("2h"):        "0s 2h0m0s",
		hour + hinted("2h"): "2h0m0s 2h0m0s",
		hour + hinted("0"):  "0s 0s",
		day + hinted("2h"):  "24h0m0s 2h0m0s",
		"SET 'execution.runtime-mode' = 'batch';" + hinted("2h"):                                      "0s 0s",
		hour + "SELECT DISTINCT * FROM (SELECT /*+ STATE_TTL(changes = '1d') */ SUM(n) FROM changes)": "24h0m0s 24h0m0s",
		hour + "CREATE VIEW v AS " + query + "SELECT * FROM v;" + day + "SELECT * FROM v":             "24h0m0s 24h0m0s",
		hour + query + "SET 'table.exec.state.ttl' = '0'; SELECT id FROM orders":                      "1h0m0s 1h0m0s",
	} {
		inFolder(t, shopFiles)
		o := run(t, shop+script, host.Config{})
		if o.refusal != nil || o.failure != nil || !strings.Contains(o.printed, "+I[7]") {
			t.Fatalf("%s\ngot %q (%v %v)", script, o.printed, o.refusal, o.failure)
		}
		_, normalizers := stepsOf[*plan.Normalize](o.plan)
		_, aggregates := stepsOf[*plan.Aggregate](o.plan)
		if got := fmt.Sprint(normalizers[0].TTL, aggregates[0].TTL); got != want {
			t.Errorf("%s\nthe changelog and the first aggregate remember for %s, want %s", script, got, want)
		}
	}
}
