package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/weirtest"
)

// changelogScript is sumsScript over changes with a primary key. The time step then comes after a shuffle.
func (w *world) changelogScript(from, to string) string {
	return w.write("changes.sql", strings.NewReplacer("SECOND) WITH", "SECOND, PRIMARY KEY (ts) NOT ENFORCED) WITH", "'json', 'scan", "'debezium-json', 'scan",
		"TABLE(TUMBLE(TABLE readings, DESCRIPTOR(at_time), INTERVAL '1' SECOND))", "readings", "window_start, window_end", "TUMBLE(at_time, INTERVAL '1' SECOND)",
	).Replace(strings.Join(w.lines(w.sumsScript(from, "", to)), "")))
}

// idleJob is a job whose partition 1 is idle, and has let a window close.
type idleJob struct {
	*world
	process *weirtest.Process
	sums    *follower
	in      string
	// layout makes a record of a reading.
	layout string
}

// onIdleJobs runs a test with the time step before the first shuffle, and after it.
func onIdleJobs(t *testing.T, test func(*idleJob)) {
	t.Helper()
	for name, layout := range map[string]string{"appends": "%s", "changes": `{"op":"c","after":%s}`} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			in, out := w.topic("in", 2), w.topic("out", 1)
			j, script := &idleJob{world: w, sums: w.follow(out), in: in, layout: layout}, w.sumsScript(in, "", out)
			if name == "changes" {
				script = w.changelogScript(in, out)
			}
			j.process = w.join("sql", script, "--idle-timeout", "300ms")
			j.sendReading(0, 0, 1)
			j.sendReading(0, 2500, 2)
			j.sums.await(j.process, sum("a", 0, 1))
			test(j)
		})
	}
}

func (j *idleJob) sendReading(partition, at, value int) {
	j.send(j.in, partition, fmt.Sprintf(j.layout, reading("a", at, value)))
}

func TestAnIdleClusterRestsUntilTimeMoves(t *testing.T) {
	t.Parallel()
	onIdleJobs(t, func(j *idleJob) {
		manifests := func() []string { return j.lines("state/*/*/checkpoint") }
		weirtest.Eventually(j, "ten intervals pass with no checkpoint", func() bool {
			before := manifests()
			time.Sleep(time.Second)
			return len(before) > 0 && slices.Equal(manifests(), before)
		})
		began := time.Now()
		j.sendReading(0, 5500, 4)
		if j.sums.await(j.process, sum("a", 2, 2)); time.Since(began) > 30*time.Second {
			j.Error("the window had to wait for the idle task's routine checkpoint")
		}
		stop(j.process)
	})
}

// Some task of the time step gets no rows from a partition that is never at rest.
func TestBusyPartitionsWithFewKeysLetWindowsClose(t *testing.T) {
	w := newWorld(t)
	in, out := w.topic("in", 2), w.topic("out", 1)
	sums := w.follow(out)
	script := strings.Replace(strings.Join(w.lines(w.changelogScript(in, out)), ""), "PRIMARY KEY (ts)", "PRIMARY KEY (id)", 1)
	p := w.join("sql", w.write("changes.sql", script), "--idle-timeout", "300ms", "--dead-letters", "late/")
	w.send(in, 0, `{"op":"c","after":`+reading("once", 0, 1)+`}`)
	for at, began := 1000, time.Now(); !slices.Contains(sums.soFar(), sum("once", 0, 1)); at += 10 {
		if time.Since(began) > time.Minute {
			t.Fatal("no window has closed")
		}
		w.send(in, at/10%2, `{"op":"c","after":`+reading(fmt.Sprint("key-", at/10%2), at, 1)+`}`)
	}
	stop(p)
}
