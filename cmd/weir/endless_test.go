package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
)

// watchedJob sums the readings that appear in a folder: input that does not end, and can be read again.
type watchedJob struct {
	t     *testing.T
	dir   string
	flags []string
	files int
}

func newWatchedJob(t *testing.T, flags ...string) *watchedJob {
	t.Parallel()
	j := &watchedJob{t: t, dir: t.TempDir(), flags: flags}
	weirtest.Must(t, os.Mkdir(filepath.Join(j.dir, "in"), 0o755))
	j.install("udfs/sensors")
	return j
}

func (j *watchedJob) install(folder string) {
	place(j.t, filepath.Join(j.dir, "job.wasm"), readFile(j.t, weirtest.Module(j.t, folder)))
}

func (j *watchedJob) start(flags ...string) *weirtest.Process {
	args := []string{"run", "job.wasm", "--from", "in/?source.monitor-interval=10ms", "--format", "json", "--state", "state", "--checkpoint-interval", "10ms"}
	return weirtest.Start(j.t, j.dir, append(append(args, j.flags...), flags...)...)
}

func (j *watchedJob) add(readings ...string) {
	j.files++
	place(j.t, filepath.Join(j.dir, "in", string(rune('a'+j.files))), strings.Join(readings, ""))
}

// awaitState waits until a checkpoint holds the text for a key.
func (j *watchedJob) awaitState(job *weirtest.Process, key, text string) {
	j.t.Helper()
	job.Await("a checkpoint with "+text, func() bool {
		p := weirtest.Start(j.t, j.dir, "state", "state", "--key", key)
		return p.Wait() == 0 && strings.Contains(p.Stdout(), text)
	})
}

func stop(p *weirtest.Process, signal syscall.Signal) {
	p.Signal(signal)
	p.Succeed()
}

var everySecond = []string{"--time", "ts", "--max-delay", "0s", "--window", "tumble:1s", "--to", "print"}

func TestAStopLeavesWindowsOpenAndADrainFiresThem(t *testing.T) {
	j := newWatchedJob(t, everySecond...)
	j.add(reading("a", 100, 1), reading("a", 1100, 2))
	first := j.start("--parallelism", "1")
	first.AwaitText("(a,1)")
	expectRefusal(t, j.start(), "another weir process is using the state")
	stop(first, syscall.SIGINT)
	expectEqual(t, "the first run printed", first.Stdout(), "(a,1)\n")
	if shown := weirtest.Run(t, j.dir, "state", "state"); !strings.Contains(shown, "watermark 1970-01-01 00:00:01.099") || !strings.Contains(shown, "1 entries") {
		t.Errorf("weir state shows:\n%s", shown)
	}

	j.add(reading("a", 1200, 4))
	second := j.start("--parallelism", "3", "--drain")
	j.awaitState(second, "a", `"vc":6`)
	j.awaitState(second, "a", `"state":{"key":"a",`)
	stop(second, syscall.SIGTERM)
	expectEqual(t, "the drain printed", second.Stdout(), "(a,6)\n")
	third := j.start()
	third.AwaitText("had finished")
	third.Succeed()
}

func TestCtrlCOnAPipeFiresTheWindows(t *testing.T) {
	t.Parallel()
	p := weirtest.Start(t, t.TempDir(), append([]string{"run", weirtest.Module(t, "udfs/sensors")}, everySecond...)...)
	_, err := p.Stdin.WriteString(reading("a", 100, 1) + reading("a", 1100, 2))
	weirtest.Must(t, err)
	p.AwaitText("(a,1)")
	stop(p, syscall.SIGINT)
	expectEqual(t, "printed", p.Stdout(), "(a,1)\n(a,2)\n")
}

func TestRollingBackToASavedCopy(t *testing.T) {
	j := newWatchedJob(t, "--to", "print")
	j.add(reading("a", 0, 1))
	p := j.start()
	j.awaitState(p, "a", `"vc":1`)
	weirtest.Run(t, j.dir, "state", "state", "--save", "saved")
	j.add(reading("a", 0, 2))
	p.AwaitText("(a,3)")
	stop(p, syscall.SIGTERM)

	p = j.start("--state", "saved")
	p.AwaitText("(a,3)")
	stop(p, syscall.SIGTERM)
	expectEqual(t, "after the rollback, printed", p.Stdout(), "(a,3)\n")
}

func TestSwappingTheModule(t *testing.T) {
	j := newWatchedJob(t, "--to", "print")
	j.add(reading("a", 0, 1))
	p := j.start()
	p.AwaitText("(a,1)")

	place(t, filepath.Join(j.dir, "job.wasm"), "not a module")
	p.Signal(syscall.SIGHUP)
	p.AwaitText("weir: the new module is refused, and the old one runs on: ")
	j.add(reading("a", 0, 2))
	p.AwaitText("(a,3)")

	j.install("cmd/weir/testdata/wider")
	p.Signal(syscall.SIGHUP)
	p.AwaitText("swapped in")
	j.add(reading("a", 0, 4))
	p.AwaitText("(a,7,4)")
	stop(p, syscall.SIGTERM)
	expectEqual(t, "printed", p.Stdout(), "(a,1)\n(a,3)\n(a,7,4)\n")

	// The old module would lose the new field.
	j.install("udfs/sensors")
	expectRefusal(t, j.start(), "peak")
}

func TestWatchSwapsAChangedFile(t *testing.T) {
	j := newWatchedJob(t, "--to", "print", "--watch")
	j.add(reading("a", 0, 1))
	p := j.start()
	p.AwaitText("(a,1)")
	j.install("udfs/wordcount")
	p.AwaitText("cannot go on from the job's state")
	j.install("cmd/weir/testdata/wider")
	p.AwaitText("swapped in")
	j.add(reading("a", 0, 2))
	p.AwaitText("(a,3,2)")
}

func TestADamagedPartIsNamed(t *testing.T) {
	j := newWatchedJob(t, "--to", "blackhole", "--parallelism", "1")
	var many []string
	for i := range 20_000 {
		many = append(many, reading(strings.Repeat("k", i%7)+string(rune(0x4e00+i)), 0, 1))
	}
	j.add(append(many, reading("last", 0, 5))...)
	p := j.start()
	j.awaitState(p, "last", `"vc":5`)
	stop(p, syscall.SIGTERM)
	parts, _ := filepath.Glob(filepath.Join(j.dir, "state", "*.state"))
	if len(parts) != 1 {
		t.Fatalf("the state folder has the parts %q, want one", parts)
	}
	whole := readFile(t, parts[0])
	for cause, damaged := range map[string]string{"its checksum does not match": whole[1:] + whole[:1], "it has 100 bytes": whole[:100]} {
		place(t, parts[0], damaged)
		expectRefusal(t, j.start(), filepath.Base(parts[0])+": "+cause)
	}
}

func TestASwapIsRefusedIfALookupTableCannotBeReadAgain(t *testing.T) {
	j := newWatchedJob(t, "--lookup", "pages=-", "--to", "print", "--to", "bots=blackhole")
	j.install("udfs/clicks")
	expectRefusal(t, j.start("--lookup", "pages=more.csv"), "given twice")
	p := j.start()
	_, err := p.Stdin.WriteString(`{"id":1,"section":"news"}` + "\n")
	weirtest.Must(t, err)
	weirtest.Must(t, p.Stdin.Close())
	p.AwaitText("starts at")
	p.Signal(syscall.SIGHUP)
	p.AwaitText("cannot be read again")
}
