//go:build e2e

package mysql_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/services/servicetest"
)

// ordeal is one job with two sinks: a copy of each reading, which a repeat would double, and each sensor's sum.
type ordeal struct {
	*database
	dir    string
	job    *weirtest.Process
	fed    int
	starts int
}

func (o *ordeal) start() {
	o.starts++
	parallelism := []string{"sink.parallelism", strconv.Itoa(1 + o.starts%3)}
	save(o.t, o.dir, "job.sql", `CREATE TABLE readings (id BIGINT, note STRING)
		WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv', 'source.monitor-interval' = '5ms');
		CREATE TABLE t (id BIGINT, note STRING)`+o.with("t", parallelism...)+
		"CREATE TABLE sums (sensor BIGINT, n BIGINT, total BIGINT, PRIMARY KEY (sensor) NOT ENFORCED)"+o.with("sums", parallelism...)+
		`EXECUTE STATEMENT SET BEGIN
		INSERT INTO t SELECT * FROM readings;
		INSERT INTO sums SELECT MOD(id, 97), COUNT(*), SUM(id) FROM readings GROUP BY MOD(id, 97);
		END;`)
	o.job = weirtest.Start(o.t, o.dir, "sql", "job.sql", "--state", "state", "--checkpoint-interval", "5ms")
	o.job.AwaitText("exactly once")
}

// feed adds a file that is large enough for its epoch to be divided.
func (o *ordeal) feed() {
	var text strings.Builder
	for range 500 {
		o.fed++
		fmt.Fprintf(&text, "%d,%0600d\n", o.fed, o.fed)
	}
	save(o.t, o.dir, fmt.Sprintf("in/%09d.csv", o.fed), text.String())
}

func (d *database) count(query string) int {
	n, err := strconv.Atoi(d.rows(query)[0])
	weirtest.Must(d.t, err)
	return n
}

// freezeInTransaction stops the process when it has written rows that it has not committed.
func (o *ordeal) freezeInTransaction() {
	conn, err := o.db.Conn(o.t.Context())
	weirtest.Must(o.t, err)
	defer conn.Close()
	_, err = conn.ExecContext(o.t.Context(), "SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED")
	weirtest.Must(o.t, err)
	const highest = "SELECT COALESCE(MAX(id), 0) FROM t"
	inTransaction := func() bool {
		var written int
		weirtest.Must(o.t, conn.QueryRowContext(o.t.Context(), highest).Scan(&written))
		return written > o.count(highest)
	}
	o.job.Await("an open transaction", func() bool {
		if o.job.Signal(syscall.SIGSTOP); inTransaction() {
			return true
		}
		if o.job.Signal(syscall.SIGCONT); o.count(highest) == o.fed {
			o.feed()
		}
		return false
	})
	_, err = conn.ExecContext(o.t.Context(), "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
	weirtest.Must(o.t, err)
}

func (o *ordeal) catchUp() {
	o.job.Await("all rows", func() bool {
		return o.count("SELECT COALESCE(SUM(n), 0) FROM sums") >= o.fed && o.count("SELECT COUNT(*) FROM t") >= o.fed
	})
}

func TestKillsAndRestartsLoseAndRepeatNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		t.Parallel()
		d.exec("CREATE TABLE t (id BIGINT, note TEXT, INDEX (id))")
		d.exec("CREATE TABLE sums (sensor BIGINT PRIMARY KEY, n BIGINT, total BIGINT)")
		o, random := &ordeal{database: d, dir: t.TempDir()}, rand.New(rand.NewPCG(1, 2))
		o.feed()
		for kill := range 50 {
			o.start()
			if o.feed(); kill%5 == 0 {
				o.freezeInTransaction()
			} else {
				time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
			}
			o.job.Kill()
		}

		o.start()
		o.freezeInTransaction()
		servicetest.Crash(t, d.server)
		o.job.Signal(syscall.SIGCONT)
		o.job.AwaitText("retrying")
		servicetest.Start(t, d.server)
		o.catchUp()

		o.feed()
		servicetest.Restart(t, d.server)
		o.feed()
		o.catchUp()
		o.job.Signal(syscall.SIGINT)
		o.job.Succeed()

		d.expect(tally+" WHERE note = LPAD(id, 600, '0')", fmt.Sprint(o.fed, "|", o.fed))
		d.expect("SELECT * FROM sums ORDER BY 1", d.rows("SELECT MOD(id, 97), COUNT(*), SUM(id) FROM t GROUP BY 1 ORDER BY 1")...)
	})
}

func TestKilledCopyOfATableResumes(t *testing.T) {
	d, dir := newDatabase(t, "mysql"), t.TempDir()
	d.exec("CREATE TABLE origin (id BIGINT PRIMARY KEY, v MEDIUMTEXT)")
	d.exec("CREATE TABLE t (id BIGINT, v MEDIUMTEXT, INDEX (id))")
	start(t, pairs(d.options("origin"), 1)).writeLarge().commit()
	d.exec("UPDATE origin SET v = REPEAT(v, 100)")
	save(t, dir, "job.sql", "CREATE TABLE origin (id BIGINT, v STRING)"+d.with("origin")+
		"CREATE TABLE t (id BIGINT, v STRING)"+d.with("t", "sink.spool.max-size", "256KB")+"INSERT INTO t SELECT * FROM origin;")
	args := []string{"sql", "job.sql", "--state", "state", "--parallelism", "1"}
	copied := func() int { return d.count("SELECT COUNT(*) FROM t") }
	for kill := range 5 {
		job := weirtest.Start(t, dir, args...)
		before := copied()
		job.Await("more rows", func() bool { return copied() > min(before, 599) })
		if job.Kill(); kill == 0 && copied() == 600 {
			t.Fatal("the copy ended before the first kill")
		}
	}
	weirtest.Run(t, dir, args...)
	d.expect(tally, "600|600")
}
