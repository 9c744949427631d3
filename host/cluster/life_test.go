package cluster_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/internal/weirtest"
)

func stop(processes ...*weirtest.Process) {
	for _, p := range processes {
		p.Signal(syscall.SIGTERM)
		p.Succeed()
	}
}

func (f *follower) await(p *weirtest.Process, row string) {
	f.world.Helper()
	p.Await(row, func() bool { return slices.Contains(f.soFar(), row) })
}

// The processes keep their state while they are down, and more partitions and records come meanwhile.
func TestIdleAndAddedPartitions(t *testing.T) {
	w := newWorld(t)
	in, out := w.topic("in", 2), w.topic("out", 1)
	sums := w.follow(out)
	args := []string{"sql", w.sumsScript(in, ", 'scan.topic-partition-discovery.interval' = '200ms'", out), "--idle-timeout", "300ms"}
	grow := func(partitions int) {
		_, err := w.admin.UpdatePartitions(t.Context(), partitions, in)
		weirtest.Must(t, err)
		w.awaitLeaders(in, partitions)
	}

	p := w.join(args...)
	w.send(in, 0, reading("a", 0, 1), reading("a", 2500, 2))
	sums.await(p, sum("a", 0, 1))
	grow(3)
	w.send(in, 2, reading("a", 2600, 4), reading("a", 5500, 8))
	sums.await(p, sum("a", 2, 6))
	stop(p)

	// Partition 1 was idle and partition 3 unknown, and each must hold the watermark for its backlog.
	grow(4)
	w.send(in, 0, reading("a", 60_000, 16))
	w.send(in, 2, reading("a", 60_000, 32))
	w.send(in, 1, slices.Concat(slices.Repeat([]string{reading("a", 5600, 1)}, 20_000), []string{reading("a", 6000, 64)})...)
	w.send(in, 3, slices.Concat(slices.Repeat([]string{reading("b", 5600, 1)}, 20_000), []string{reading("a", 6000, 128)})...)
	p = w.join(args...)
	sums.await(p, sum("a", 6, 192))
	stop(p)
	w.same("sums", sums.all(), []string{sum("a", 0, 1), sum("a", 2, 6), sum("a", 5, 20_008), sum("b", 5, 20_000), sum("a", 6, 192)})
}

// Most tasks of the time step get no row at all.
func TestWindowsCloseOverAChangelogThatGoesOn(t *testing.T) {
	w := newWorld(t)
	in, out := w.topic("in", 2), w.topic("out", 1)
	sums := w.follow(out)
	w.send(in, 0, `{"op":"c","after":`+reading("a", 0, 1)+`}`, `{"op":"u","before":`+reading("a", 0, 1)+`,"after":`+reading("a", 0, 5)+`}`,
		`{"op":"c","after":`+reading("a", 3000, 1)+`}`)
	p := w.join("sql", w.changelogScript(in, out), "--idle-timeout", "300ms")
	sums.await(p, sum("a", 0, 5))
	stop(p)
}

func metricsOf(t *testing.T, p *weirtest.Process) string {
	p.AwaitText("this process has")
	response, err := http.Get(regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(p.Stderr()) + "/metrics")
	weirtest.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	weirtest.Must(t, err)
	return string(text)
}

// rowsRead has, for each task that a process runs, how many records it has read since it was opened.
func rowsRead(t *testing.T, p *weirtest.Process) map[string]string {
	read := map[string]string{}
	for _, match := range regexp.MustCompile(`weir_source_records_total\{.*task="(.*)"\} (\d+)`).FindAllStringSubmatch(metricsOf(t, p), -1) {
		read[match[1]] = match[2]
	}
	return read
}

func TestTasksThatStayAreNotOpenedAgain(t *testing.T) {
	w := newWorld(t)
	in, out := w.topic("in", 1), w.topic("out", 1)
	sums := w.follow(out)
	args := []string{"sql", w.sumsScript(in, "", out), "--http", "127.0.0.1:0"}
	w.send(in, 0, append(readings(1, 0, 100, 1), reading("z", 3000, 1), reading("z", 9000, 1))...)
	first := w.join(args...)
	sums.await(first, sum("z", 3, 1))
	var before map[string]string
	first.Await("every task to have read", func() bool {
		before = rowsRead(t, first)
		return len(before) == 4 && before["1_0"] != "0" && before["1_1"] != "0" && before["1_2"] != "0"
	})

	second := w.join(args...)
	first.Await("two tasks each", func() bool { return len(rowsRead(t, first)) == 2 && len(rowsRead(t, second)) == 2 })
	stayed := rowsRead(t, first)
	stop(second)
	first.Await("the tasks to come back", func() bool { return len(rowsRead(t, first)) == 4 })
	for task, read := range rowsRead(t, first) {
		if _, stays := stayed[task]; stays && read != before[task] || !stays && read != "0" {
			t.Errorf("task %s has read %s records, and had read %s; it stayed: %v", task, read, before[task], stays)
		}
	}

	w.send(in, 0, reading("z", 20_000, 1))
	sums.await(first, sum("z", 9, 1))
	first.Await("the shuffle to be trimmed", func() bool {
		starts, err := w.admin.ListStartOffsets(t.Context(), w.shuffleTopics()...)
		trimmed := false
		starts.Each(func(start kadm.ListedOffset) { trimmed = trimmed || start.Offset > 0 })
		return err == nil && trimmed
	})
	stop(first)
}

func (w *world) refused(text string, args ...string) {
	w.Helper()
	if p := w.join(args...); p.Wait() != 2 || !strings.Contains(p.Stderr(), text) {
		w.Errorf("%q: got status %d and %s, want a refusal with %q", args, p.Wait(), p.Stderr(), text)
	}
}

func TestRefusals(t *testing.T) {
	w := newWorld(t)
	in, out := w.topic("in", 1), w.topic("out", 1)
	from, to := w.url(in), w.url(out)
	w.refused("is not one", "run", "--from", w.write("in.txt", "a"), "--to", to)
	w.refused("needs a sink that commits", "run", "--from", from, "--to", "print")
	w.refused("needs a sink that commits", "run", "--from", from, "--to", to+"?sink.delivery-guarantee=at-least-once")
	w.refused("is a single file", "run", "--from", from, "--to", "out.txt")
	w.refused("dead letters: dead.jsonl is a single file", "run", "--from", from, "--to", to, "--dead-letters", "dead.jsonl")
	if p := weirtest.Start(t, w.dir, "run", "--cluster", w.name, "--from", from, "--to", to); p.Wait() != 2 || !strings.Contains(p.Stderr(), "needs --state") {
		t.Errorf("a cluster with no state: %s", p.Stderr())
	}
	w.refused("--drain cannot", "run", "--from", from, "--to", to, "--drain")
	w.refused("does not swap", "run", "--from", from, "--to", to, "--watch")
	w.refused("letters, digits", "run", "--from", from, "--to", to, "--cluster", "a/b")
	w.refused("does not exist", "run", "--from", from+"-absent", "--to", to)
	w.alone("run", "--from", from+"?scan.bounded.mode=latest-offset", "--to", "blackhole")
	w.refused("on one machine", "run", "--from", from, "--to", to, "--state", "state-alone")

	script := w.sumsScript(in, "", out)
	checked := w.join("sql", script, "--check")
	if checked.Succeed(); !strings.Contains(checked.Stdout(), "aggregate") || len(w.lines("state/*")) > 0 {
		t.Errorf("a check showed %s, and left %q", checked.Stdout(), w.lines("state/*"))
	}
}

func TestOnlyTheSameJobGoesOn(t *testing.T) {
	w := newWorld(t)
	in, out := w.topic("in", 1), w.topic("out", 1)
	sums, script := w.follow(out), w.sumsScript(in, "", out)
	w.send(in, 0, reading("a", 0, 1), reading("a", 3000, 1))
	p := w.join("sql", script)
	sums.await(p, sum("a", 0, 1))
	stop(p)

	text := strings.Join(w.lines(script), "")
	w.refused("its window is tumble:1s, not tumble:2s", "sql", w.write("longer.sql", strings.Replace(text, "(at_time), INTERVAL '1'", "(at_time), INTERVAL '2'", 1)))
	w.refused("is not this job's", "sql", w.write("other.sql", strings.Replace(text, "SUM(vc)", "MAX(vc)", 1)))
	w.refused("that number is fixed", "sql", script, "--shuffle-partitions", "4")
	w.refused("its cluster is "+w.name, "sql", script, "--cluster", "other")
	if alone := weirtest.Start(t, w.dir, "sql", script, "--state", "state"); alone.Wait() != 2 || !strings.Contains(alone.Stderr(), "state of a cluster") {
		t.Errorf("one machine on the cluster's state: %s", alone.Stderr())
	}
	old := w.shuffleTopics()
	_, err := w.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: new("1000000")}}, old...)
	weirtest.Must(t, err)
	weirtest.Eventually(w, "the new retention shows", func() bool {
		p := w.join("sql", script, "--check")
		return p.Wait() == 2 && strings.Contains(p.Stderr(), "its retention.ms is 1000000")
	})

	p = w.join("sql", script, "--fresh")
	p.Await("the result once more", func() bool { return len(sums.soFar()) == 2 })
	stop(p)
	if topics, err := w.admin.ListTopics(t.Context()); err != nil || topics.Has(old[0]) {
		t.Errorf("the old run's topic is still there: %v", err)
	}
}

// A process that was frozen while the job was started over finds the state so when it is next given tasks.
func TestAReplacedRunOpensNoTask(t *testing.T) {
	w := newWorld(t)
	in, out := w.topic("in", 2), w.topic("out", 1)
	args := []string{"run", "--from", w.url(in), "--to", w.url(out)}
	first := w.join(args...)
	first.AwaitText("this process has")
	second := w.join(args...)
	second.AwaitText("this process has")

	file := filepath.Join(w.dir, "state", "cluster.json")
	charter, err := os.ReadFile(file)
	weirtest.Must(t, err)
	weirtest.Must(t, os.WriteFile(file+".new", []byte(strings.Replace(string(charter), `"run": "`, `"run": "NEW`, 1)), 0o600))
	weirtest.Must(t, os.Rename(file+".new", file))
	stop(second)
	if status := first.Wait(); status != 1 || !strings.Contains(first.Stderr(), "started the job over") {
		t.Errorf("got status %d and %s", status, first.Stderr())
	}
}
