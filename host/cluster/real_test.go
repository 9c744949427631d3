//go:build e2e

package cluster_test

import (
	"database/sql"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/services/servicetest"
)

func brokerAddress(t *testing.T) string { return servicetest.Env(t, "WEIR_KAFKA") }

// shortSession is the least that a broker allows.
const shortSession = "6000"

// feed sends readings to three partitions until it is told to stop, and then one to each that closes all windows.
func (w *world) feed(topic string) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for from := 0; ; from += 50 {
			for partition := range 3 {
				w.send(topic, partition, readings(partition, from, from+50, 900)...)
			}
			select {
			case <-stopping:
				return
			case <-w.Context().Done():
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
		for partition := range 3 {
			w.send(topic, partition, reading(closing, 1_000_000_000, 0))
		}
	}
}

const closing = "end"

func withoutClosing(rows []string) []string {
	return slices.DeleteFunc(rows, func(row string) bool { return strings.Contains(row, `"`+closing+`"`) })
}

// torment runs three processes through a kill, a join, a stop, and two freezes that outlast the session, and returns
// those that are left. Progress counts the results so far.
func (w *world) torment(progress func() int, args ...string) []*weirtest.Process {
	advance := func(p *weirtest.Process) {
		for range 2 {
			before := progress()
			p.Await("more results", func() bool { time.Sleep(20 * time.Millisecond); return progress() > before })
		}
	}
	shared := func(p *weirtest.Process, processes int, change func()) {
		seen := len(p.Stderr())
		change()
		p.Await("a rebalance", func() bool { return strings.Contains(p.Stderr()[seen:], fmt.Sprint("processes=", processes)) })
		advance(p)
	}
	a := w.join(args...)
	advance(a)
	var b, c *weirtest.Process
	shared(a, 3, func() { b, c = w.join(args...), w.join(args...) })
	shared(a, 2, b.Kill)
	shared(a, 3, func() { b = w.join(args...) })
	// The first wakes long after its tasks have moved on, and the second just as they are being claimed.
	shared(b, 2, func() { a.Signal(syscall.SIGSTOP) })
	shared(b, 3, func() { a.Signal(syscall.SIGCONT) })
	a.AwaitText("the group has gone on without this process")
	seen := len(b.Stderr())
	c.Signal(syscall.SIGSTOP)
	b.Await("a rebalance", func() bool { return strings.Contains(b.Stderr()[seen:], "processes=2") })
	shared(b, 3, func() { c.Signal(syscall.SIGCONT) })
	shared(a, 2, func() { stop(b) })
	return []*weirtest.Process{a, c}
}

func TestAModuleUnderFaultsWithStateInS3(t *testing.T) {
	w := newWorld(t)
	in, out, reference := w.topic("in", 3), w.topic("out", 2), w.topic("reference", 1)
	job := func(end, to string) []string {
		return []string{
			"run", weirtest.Module(t, "udfs/sensors"), "--time", "ts", "--max-delay", "1s", "--window", "tumble:1s", "--to", w.url(to),
			"--from", w.url(in) + "?properties.session.timeout.ms=" + shortSession + "&scan.bounded.mode=" + end,
		}
	}
	results, stopFeeding := w.follow(out), w.feed(in)
	left := w.torment(func() int { return len(results.soFar()) }, append(job("unbounded", out), "--state", servicetest.S3(t, w.name))...)
	stopFeeding()
	w.alone(job("latest-offset", reference)...)
	want := withoutClosing(w.follow(reference).all())
	left[0].Await("all results", func() bool { return len(results.soFar()) >= len(want) })
	stop(left...)
	w.same("sums", results.all(), want)
}

func TestSQLUnderFaultsIntoMySQLAndFiles(t *testing.T) {
	w := newWorld(t)
	address, err := url.Parse(servicetest.Env(t, "WEIR_MYSQL"))
	weirtest.Must(t, err)
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User, config.DBName = "tcp", address.Host, address.User.Username(), address.Path[1:]
	config.Passwd, _ = address.User.Password()
	db, err := sql.Open("mysql", config.FormatDSN())
	weirtest.Must(t, err)
	defer db.Close()

	in := w.topic("in", 3)
	const columns = "id VARCHAR(60), e TIMESTAMP(3), n BIGINT, mean INT"
	job := func(moreOptions, name string) []string {
		// With no key, a row that is written twice shows.
		_, err := db.Exec("CREATE TABLE " + w.name + name + " (id VARCHAR(60), e DATETIME(3), n BIGINT, mean INT)")
		weirtest.Must(t, err)
		const windows = "SELECT id, window_end, COUNT(*), AVG(vc) FROM " + hop + " GROUP BY id, window_start, window_end"
		return []string{"sql", w.write(name+".sql", w.readingsTable(in, moreOptions)+folderTable("copies", "id STRING, ts BIGINT", name)+
			fmt.Sprintf("CREATE TABLE means (%s) WITH ('connector' = 'jdbc', 'url' = 'jdbc:mysql://%s/%s', 'table-name' = '%s', 'username' = '%s', 'password' = '%s');\n",
				columns, config.Addr, config.DBName, w.name+name, config.User, config.Passwd)+
			statementSet([]query{{name: "means", text: windows}, {name: "copies", text: "SELECT id, ts FROM readings"}}))}
	}
	rows := func(name string) (all []string) {
		found, err := db.Query("SELECT CONCAT_WS(' ', id, e, n, mean) FROM " + w.name + name + " WHERE id <> '" + closing + "'")
		weirtest.Must(t, err)
		defer found.Close()
		for found.Next() {
			all = append(all, "")
			weirtest.Must(t, found.Scan(&all[len(all)-1]))
		}
		weirtest.Must(t, found.Err())
		return all
	}
	count := func() (n int) {
		weirtest.Must(t, db.QueryRow("SELECT COUNT(*) FROM "+w.name+"together").Scan(&n))
		return n
	}
	stopFeeding := w.feed(in)
	left := w.torment(count, job(", 'properties.session.timeout.ms' = '"+shortSession+"'", "together")...)
	stopFeeding()
	w.alone(job(bounded, "alone")...)
	want := rows("alone")
	left[0].Await("all results", func() bool { time.Sleep(20 * time.Millisecond); return count() >= len(want) })
	stop(left...)
	w.same("means", rows("together"), want)
	w.same("copies", withoutClosing(w.lines("together/copies/part-*")), withoutClosing(w.lines("alone/copies/part-*")))
}

// The module has two keyed steps in a row, a lookup and two outputs.
func TestAModuleWithSeveralSteps(t *testing.T) {
	w := newWorld(t)
	in := w.topic("in", 2)
	for partition := range 2 {
		var clicks []string
		for i := range 2000 {
			at := time.UnixMilli(epoch + 300*int64(i)).UTC().Format(time.RFC3339Nano)
			clicks = append(clicks, fmt.Sprintf(`{"at":%q,"page_id":%d,"agent":%q}`, at, (i*i+partition*i/100)%5, []string{"a bot", "lynx", "links"}[i%3]))
		}
		w.send(in, partition, clicks...)
	}
	job := func(folder string) []string {
		return []string{
			"run", weirtest.Module(t, "udfs/clicks"), "--from", w.url(in) + "?scan.bounded.mode=latest-offset",
			"--lookup", "pages=" + w.write("pages.csv", "id,section\n0,news\n1,sport\n2,arts\n"), "--to", folder + "/busiest/", "--to", "bots=" + folder + "/bots/",
		}
	}
	w.alone(job("alone")...)
	w.together(job("together")...)
	for _, output := range []string{"busiest", "bots"} {
		w.same(output, w.lines("together/"+output+"/part-*"), w.lines("alone/"+output+"/part-*"))
	}
}

func TestTimersAndProcessingTime(t *testing.T) {
	w := newWorld(t)
	in, out := w.topic("in", 1), w.topic("out", 1)
	w.send(in, 0, readings(1, 0, 3000, 900)...)
	job := func(folder string) []string {
		return []string{
			"run", weirtest.Module(t, "udfs/silence"), "--from", w.url(in) + "?scan.bounded.mode=latest-offset",
			"--time", "ts", "--max-delay", "1s", "--param", "after=1s", "--to", folder + "/",
		}
	}
	w.alone(job("alone")...)
	w.together(job("together")...)
	w.same("silences", w.lines("together/part-*"), w.lines("alone/part-*"))

	words := w.topic("words", 2)
	counts := w.follow(out)
	w.send(words, 1, "to be or not to be")
	p := w.join("run", weirtest.Module(t, "udfs/wordcount"), "--from", w.url(words), "--window", "tumble:500ms", "--to", w.url(out), "--fresh")
	p.Await("four counts", func() bool { return len(counts.soFar()) == 4 })
	stop(p)
	if all := strings.Join(counts.all(), "\n"); !strings.Contains(all, `{"word":"be","count":2,`) {
		t.Errorf("got %s", all)
	}
}

func TestACrashOfKafka(t *testing.T) {
	w := newWorldOfItsOwn(t)
	in, out := w.topic("in", 2), w.topic("out", 1)
	sums, script := w.follow(out), w.sumsScript(in, "", out)
	first, second := w.join("sql", script), w.join("sql", script)
	second.AwaitText("this process has")
	for partition := range 2 {
		w.send(in, partition, reading("a", 0, 1), reading("a", 3000, 2))
	}
	sums.await(first, sum("a", 0, 2))
	servicetest.Crash(t, "kafka")
	servicetest.Start(t, "kafka")
	w.awaitLeaders(in, 2)
	for partition := range 2 {
		w.send(in, partition, reading("a", 3500, 4), reading("a", 9000, 8))
	}
	sums.await(first, sum("a", 3, 12))
	stop(first, second)
	w.same("sums", sums.all(), []string{sum("a", 0, 2), sum("a", 3, 12)})
}

func TestARunningClusterAdmitsNoOtherRun(t *testing.T) {
	w := newWorld(t)
	in, out := w.topic("in", 1), w.topic("out", 1)
	sums, script := w.follow(out), w.sumsScript(in, ", 'properties.session.timeout.ms' = '"+shortSession+"'", out)
	p := w.join("sql", script)
	p.AwaitText("this process has")
	w.refused("is running with other state", "sql", script, "--state", "elsewhere")
	w.refused("cannot start over", "sql", script, "--fresh")
	w.send(in, 0, reading("a", 0, 1), reading("a", 3000, 1))
	sums.await(p, sum("a", 0, 1))
	stop(p)

	_, err := w.admin.DeleteTopics(t.Context(), w.shuffleTopics()...)
	weirtest.Must(t, err)
	weirtest.Eventually(w, "the topic is gone", func() bool {
		topics, err := w.admin.ListTopics(t.Context())
		return err == nil && !topics.Has(w.shuffleTopics()[0])
	})
	w.refused("is gone, with any rows", "sql", script)
}
