//go:build e2e

package mysql_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/conformance"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/record"
)

// writeLarge writes the ids up to 600, which is enough to be divided.
func (j *job) writeLarge() *job {
	for unit := range 6 {
		var rows []string
		for i := range 100 {
			rows = append(rows, fmt.Sprint(100*unit+i, "|", strings.Repeat("v", 500)))
		}
		j.write(rows...)
	}
	return j
}

const (
	tally = "SELECT COUNT(*), COUNT(DISTINCT id) FROM t"
	// commit is the statement as it is sent.
	commit = "\x03COMMIT"
)

func TestCommitInDoubt(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id BIGINT, v TEXT)")
		way := d.network()
		for parallelism, commits := range map[string]int{"1": 1, "3": 5} {
			j := start(t, pairs(d.options("t", "url", way.url, "sink.parallelism", parallelism), 0))
			for skip := range commits {
				for _, arrives := range []bool{true, false} {
					d.exec("DELETE FROM t")
					sprung := way.set(commit, skip, func() bool { return arrives })
					j.writeLarge().commit()
					<-sprung
					d.expect(tally, "600|600")
				}
			}
		}
		d.expect("SELECT DISTINCT part FROM weir_commits", "0")
	})
}

func TestHalfCommittedEpochIsFinishedAtAnotherParallelism(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id BIGINT, v TEXT)")
		way := d.network()
		j := start(t, pairs(d.options("t", "url", way.url, "sink.parallelism", "3", "sink.max-retries", "0"), 0))
		older := *j.checkpoint()
		weirtest.Must(t, j.sink.Commit(t.Context()))
		way.set(commit, 1, func() bool { return false })
		weirtest.Fails(t, j.writeLarge().checkpoint().sink.Commit(t.Context()), "connection was lost")
		d.expect(tally, "400|400")
		if err := older.open(); !errors.Is(err, connectors.ErrAhead) {
			t.Errorf("from an older checkpoint: %v", err)
		}
		j.table.Options["sink.parallelism"] = "1"
		weirtest.Must(t, j.open())
		d.expect(tally, "600|600")
	})
}

func TestFrozenWriterIsFenced(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id BIGINT, v TEXT)")
		way, thaw := d.network(), make(chan struct{})
		stale := start(t, pairs(d.options("t", "url", way.url), 0))
		frozen := way.set(commit, 0, func() bool { <-thaw; return true })
		stale.write("1|a").checkpoint()
		outcome := make(chan error, 1)
		go func() { outcome <- stale.sink.Commit(t.Context()) }()
		<-frozen
		way.Refuse(true) // A frozen process does not reconnect.

		successor := *stale
		successor.table = pairs(d.options("t"), 0)
		err := successor.open()
		close(thaw)
		way.Refuse(false)
		weirtest.Must(t, err)
		if err := <-outcome; !errors.Is(err, connectors.ErrTakenOver) {
			t.Errorf("the stale writer's commit: %v", err)
		}
		successor.write("2|b").commit()

		third := successor
		weirtest.Must(t, third.open())
		if err := successor.write("3|stale").checkpoint().sink.Commit(t.Context()); !errors.Is(err, connectors.ErrTakenOver) {
			t.Errorf("an idle stale writer's commit: %v", err)
		}
		third.write("3|c").commit()
		d.expect("SELECT * FROM t ORDER BY id", "1|a", "2|b", "3|c")
	})
}

func TestWritersOfOneJobAreToldApart(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id BIGINT, v TEXT)")
		shared := conformance.Env(t)
		var all sync.WaitGroup
		var jobs []*job
		for _, step := range []string{"sink", "SINK", "sink/0", "sink/1"} {
			j := newJob(t, pairs(d.options("t"), 0))
			j.env.Job, j.env.Run, j.env.Step = shared.Job, shared.Run, step
			jobs = append(jobs, j)
			all.Go(func() {
				if err := j.open(); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		for i, j := range jobs {
			j.write(fmt.Sprint(i)).commit()
			j.write(fmt.Sprint(10 + i)).checkpoint()
		}
		for _, j := range jobs {
			weirtest.Must(t, j.open())
		}
		d.expect(tally, "8|8")
		d.expect("SELECT COUNT(*), MIN(epoch) FROM weir_commits", "4|2")
	})
}

func TestRefusedRowInTheCheckpoint(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id BIGINT, v TEXT, added INT, CHECK (id <> 2))")
		j := newJob(t, pairs(d.options("t"), 0))
		deadLetters := j.env.Reject
		j.env.Reject = func(_ []byte, cause error) error { return cause }
		weirtest.Must(t, j.open())
		weirtest.Fails(t, j.write("1|a", "2|b", "3|c").checkpoint().sink.Commit(t.Context()), "refused the row")
		weirtest.Fails(t, j.open(), "refused the row")
		d.expect(tally, "0|0")

		j.env.Reject, j.table = deadLetters, declare(j.table.Options, 0, field("added", record.Int32), field("id", record.Int64))
		weirtest.Must(t, j.open())
		j.expectFailed(`{"id":2,"v":"b"}`)
		j.write("9|4").commit()
		d.expect("SELECT * FROM t", "1|a|NULL", "3|c|NULL", "4|NULL|9")
	})
}

func TestFirstWriteAfterWaitTimeout(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id BIGINT, v TEXT)")
		user := d.user("", "ALL ON "+d.name+".*")
		var jobs []*job
		func() {
			d.exec("SET GLOBAL wait_timeout = 2")
			defer d.exec("SET GLOBAL wait_timeout = DEFAULT")
			for _, guarantee := range []string{"exactly-once", "at-least-once"} {
				j := start(t, pairs(d.options("t", "username", user, "sink.delivery-guarantee", guarantee, "sink.max-retries", "0"), 0))
				j.write("1").commit()
				jobs = append(jobs, j)
			}
		}()
		weirtest.Eventually(t, "the server has dropped the connections", func() bool {
			return len(d.rows("SELECT id FROM information_schema.PROCESSLIST WHERE user = ?", user)) == 0
		})
		for _, j := range jobs {
			j.write("2").commit()
		}
		d.expect(tally, "4|2")
	})
}

func TestDeadlockIsRetried(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id BIGINT PRIMARY KEY, v TEXT)")
		j := start(t, pairs(d.options("t"), 1))
		j.writeLarge().commit()
		// The server rolls back the transaction that has changed less.
		other, err := d.db.BeginTx(t.Context(), nil)
		weirtest.Must(t, err)
		_, err = other.ExecContext(t.Context(), "UPDATE t SET v = 'other' WHERE id > 100")
		weirtest.Must(t, err)
		j.write("1|weir", "200|weir").checkpoint()
		outcome := make(chan error, 1)
		go func() { outcome <- j.sink.Commit(t.Context()) }()
		weirtest.Eventually(t, "weir has locked its first row", func() bool {
			return len(d.rows("SELECT id FROM t WHERE id = 1 FOR UPDATE SKIP LOCKED")) == 0
		})
		_, err = other.ExecContext(t.Context(), "UPDATE t SET v = 'other' WHERE id = 1")
		weirtest.Must(t, errors.Join(err, other.Commit(), <-outcome))
		d.expect("SELECT id FROM t WHERE v = 'weir'", "1", "200")
	})
}

func TestLongOutageEndsTheJob(t *testing.T) {
	d := newDatabase(t, "mysql")
	d.exec("CREATE TABLE t (id BIGINT, v TEXT)")
	way := d.network()
	j := start(t, pairs(d.options("t", "url", way.url, "connection.max-retry-timeout", "100ms"), 0))
	mend := way.Cut()
	weirtest.Fails(t, j.write("1").checkpoint().sink.Commit(t.Context()), "connecting to MySQL", "connection.max-retry-timeout")
	mend()
	weirtest.Must(t, j.open())
	d.expect(tally, "1|1")
}
