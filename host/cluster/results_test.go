package cluster_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/internal/weirtest"
)

const (
	hop     = "TABLE(HOP(TABLE readings, DESCRIPTOR(at_time), INTERVAL '2' SECOND, INTERVAL '6' SECOND))"
	tumble  = "TABLE(TUMBLE(TABLE readings, DESCRIPTOR(at_time), INTERVAL '5' SECOND))"
	session = "TABLE(SESSION(TABLE readings PARTITION BY id, DESCRIPTOR(at_time), INTERVAL '1' SECOND))"
)

// query has an insert, and the columns of its table.
type query struct{ name, columns, text string }

func statementSet(queries []query) string {
	text := "EXECUTE STATEMENT SET BEGIN\n"
	for _, q := range queries {
		text += "INSERT INTO " + q.name + " " + q.text + ";\n"
	}
	return text + "END;"
}

// compare runs queries into folders on one machine and in a cluster.
func (w *world) compare(tables string, queries []query, flags ...string) {
	w.Helper()
	script := func(folder string) []string {
		text := tables
		for _, q := range queries {
			text += folderTable(q.name, q.columns, folder)
		}
		return append([]string{"sql", w.write(folder+".sql", text+statementSet(queries))}, flags...)
	}
	w.alone(append(script("alone"), "--name", "alone")...)
	w.together(script("together")...)
	for _, q := range queries {
		w.same(q.name, w.lines("together/"+q.name+"/part-*"), w.lines("alone/"+q.name+"/part-*"))
	}
}

func TestResultsAreThoseOfOneMachine(t *testing.T) {
	w := newWorld(t)
	in := w.topic("in", 3)
	for partition := range 2 {
		w.send(in, partition, readings(partition, 0, 3000, 900)...)
	}
	w.send(in, 0, `{"id":"no value","ts":1700006440000}`, `{"ts":1700006440000,"vc":2147483647}`)
	w.write("sites.csv", "sensor-1,north\nsensor-2,north\nsensor-3,south\n")
	w.compare(w.readingsTable(in, bounded)+
		"CREATE TABLE sites (id STRING, site STRING) WITH ('connector' = 'filesystem', 'path' = 'sites.csv', 'format' = 'csv');\n", []query{
		{"stateless", "id STRING, vc INT", "SELECT id, vc FROM readings WHERE vc > 140"},
		{"combined", "id STRING, e TIMESTAMP(3), n BIGINT, known BIGINT, total INT, mean INT, cents DECIMAL(38, 6), lowest INT, highest STRING",
			"SELECT id, window_end, COUNT(*), COUNT(vc), SUM(vc), AVG(vc), AVG(CAST(vc AS DECIMAL(14, 2))), MIN(vc), MAX(CAST(vc AS STRING)) FROM " +
				hop + " GROUP BY id, window_start, window_end"},
		{"uncombined", "id STRING, e TIMESTAMP(3), kinds BIGINT",
			"SELECT id, window_end, COUNT(DISTINCT vc) FROM " + tumble + " GROUP BY id, window_start, window_end"},
		{"sessions", "id STRING, s TIMESTAMP(3), n BIGINT", "SELECT id, window_start, COUNT(*) FROM " + session + " GROUP BY id, window_start, window_end"},
		{"keyless", "n BIGINT, mean INT", "SELECT COUNT(*), AVG(vc) FROM readings"},
		{"twice", "n BIGINT, sensors BIGINT", "SELECT n, COUNT(*) FROM (SELECT id, COUNT(*) AS n FROM readings GROUP BY id) GROUP BY n"},
		{"joined", "site STRING, total INT",
			"SELECT site, SUM(vc) FROM (SELECT *, PROCTIME() AS p FROM readings) AS r JOIN sites FOR SYSTEM_TIME AS OF r.p AS s ON r.id = s.id GROUP BY site"},
	})

	topics, err := w.admin.ListTopics(t.Context())
	weirtest.Must(t, err)
	weirtest.Eventually(w, "the shuffle topics to go", func() bool {
		topics, err = w.admin.ListTopics(t.Context())
		return err == nil && !slices.ContainsFunc(w.shuffleTopics(), topics.Has)
	})
	again := w.join("sql", "together.sql")
	again.Succeed()
	again.AwaitText("had finished")
}

// With one partition, lateness depends on nothing but the order of its records.
func TestLatenessIsThatOfOneMachine(t *testing.T) {
	for _, q := range []query{
		{"combined", "id STRING, e TIMESTAMP(3), mean INT", "SELECT id, window_end, AVG(vc) FROM " + hop + " GROUP BY id, window_start, window_end"},
		{"sessions", "id STRING, s TIMESTAMP(3), n BIGINT", "SELECT id, window_start, COUNT(*) FROM " + session + " GROUP BY id, window_start, window_end"},
	} {
		t.Run(q.name, func(t *testing.T) {
			w := newWorld(t)
			in := w.topic("in", 1)
			w.send(in, 0, readings(1, 0, 5000, 9000)...)
			w.compare("SET 'table.local-time-zone' = 'Asia/Kathmandu';\n"+w.readingsTable(in, bounded), []query{q})
			w.same("late records", w.letters("state/dead-letters/part-*"), w.letters("dead-letters-alone.jsonl"))
		})
	}
}

func (w *world) letters(pattern string) (letters []string) {
	for _, line := range w.lines(pattern) {
		var l host.Letter
		weirtest.Must(w, json.Unmarshal([]byte(line), &l))
		letters = append(letters, fmt.Sprint(l.Place, l.Step, l.Cause, l.Late, l.Replay, string(l.Original())))
	}
	return letters
}

func TestChangelogs(t *testing.T) {
	w := newWorld(t)
	in := w.topic("in", 2)
	random := rand.New(rand.NewPCG(1, 2))
	var changes []*kgo.Record
	for range 3000 {
		id := random.IntN(200)
		change := &kgo.Record{Topic: in, Partition: int32(id % 2), Key: fmt.Appendf(nil, `{"id":%d}`, id)}
		if random.IntN(5) > 0 {
			change.Value = fmt.Appendf(nil, `{"id":%d,"shop":"s%d","price":%d,"tags":["a",null,"%d"]}`, id, random.IntN(12), random.IntN(100), id)
		}
		changes = append(changes, change)
	}
	weirtest.Must(t, w.client.ProduceSync(t.Context(), changes...).FirstErr())

	queries := []query{
		{"shops", "shop STRING, total INT, dearest INT, PRIMARY KEY (shop) NOT ENFORCED", "SELECT shop, SUM(price), MAX(price) FROM orders GROUP BY shop"},
		{"moved", "id INT, tags ARRAY<STRING>, PRIMARY KEY (id) NOT ENFORCED", "SELECT id * 100 + price, tags FROM orders"},
		{"live", "id INT, price INT", "SELECT id, price FROM orders"},
	}
	run := func(folder string, how func(...string)) (results [][]string) {
		shops, moved := w.topic(folder+"-shops", 2), w.topic(folder+"-moved", 2)
		orders := w.upsertTable("orders", "id INT, shop STRING, price INT, tags ARRAY<STRING>, PRIMARY KEY (id) NOT ENFORCED", in)
		how("sql", w.write(folder+".sql", strings.Replace(orders, ");", bounded+");", 1)+w.upsertTable("shops", queries[0].columns, shops)+
			w.upsertTable("moved", queries[1].columns, moved)+folderTable("live", queries[2].columns, folder)+statementSet(queries)))
		return [][]string{w.follow(shops).table(), w.follow(moved).table(), w.lines(folder + "/live/part-*")}
	}
	want, got := run("alone", w.alone), run("together", w.together)
	for i, q := range queries {
		w.same(q.name, got[i], want[i])
	}
}

// The time step then comes after a shuffle.
func TestWindowsOverAChangelog(t *testing.T) {
	w := newWorld(t)
	in := w.topic("in", 2)
	for partition := range 2 {
		var changes []string
		for i := range 500 {
			row := fmt.Sprintf(`{"n":%d,"id":"s%d","ts":%d,"vc":%d}`, 2*i+partition, i%7, epoch+50*i, i)
			if changes = append(changes, `{"op":"c","after":`+row+`}`); i%3 == 0 {
				changes = append(changes, `{"op":"d","before":`+row+`}`)
			}
		}
		w.send(in, partition, changes...)
	}
	table := strings.NewReplacer("(id STRING", "(n INT, id STRING", "SECOND)", "SECOND, PRIMARY KEY (n) NOT ENFORCED)", "'json'", "'debezium-json'")
	w.compare(table.Replace(w.readingsTable(in, bounded)), []query{{"sums", "id STRING, e TIMESTAMP(3), total INT",
		"SELECT id, TUMBLE_END(at_time, INTERVAL '5' SECOND), SUM(vc) FROM readings GROUP BY id, TUMBLE(at_time, INTERVAL '5' SECOND)"}})
}

func TestAFailedRecordStopsEveryProcessUntilItHasSomewhereToGo(t *testing.T) {
	w := newWorld(t)
	in, out := w.topic("in", 2), w.topic("out", 1)
	w.send(in, 0, reading("a", 0, 1), `{"id":"a","ts":1700006400001,"vc":"n/a"}`)
	w.send(in, 1, reading("a", 5, 2))
	script := w.sumsScript(in, bounded, out)
	first, second := w.join("sql", script), w.join("sql", script)
	for status, text := range map[int]string{first.Wait(): first.Stderr(), second.Wait(): second.Stderr()} {
		if status != 1 || !strings.Contains(text, "partition 0, offset 1") {
			t.Errorf("status %d: %s", status, text)
		}
	}
	w.together("sql", script, "--dead-letters", "dead/")
	w.same("sums", w.follow(out).all(), []string{sum("a", 0, 3)})
	if letters := w.letters("dead/part-*"); len(letters) != 1 || !strings.Contains(letters[0], "n/a") {
		t.Errorf("dead letters: %q", letters)
	}
}
