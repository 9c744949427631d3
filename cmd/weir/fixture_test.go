package main

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/weirstream/weir/host/checkpoint"
	"github.com/weirstream/weir/internal/weirtest"
)

var storeFixtures = flag.Bool("store-fixtures", false, "store checkpoints of the current format, which must be a new one")

const fixtures = "testdata/checkpoints"

// Between them these jobs have every kind of state. What they read and say must stay as it is, as users' jobs do.
var fixtureJobs = map[string]string{
	"tumble":  "run udfs/sensors --window tumble:1s --allowed-lateness 1s --out-format debezium-json",
	"hop":     "run udfs/sensors --window hop:3s/1s",
	"session": "run udfs/sensors --window session:500ms",
	"count":   "run udfs/sensors --window count:4",
	"timers":  "run udfs/silence --param after=600ms",
	"sums":    "sql sums.sql --table readings=",
	"keyed":   "sql keyed.sql --table latest=",
}

func fixtureArgs(t *testing.T, job, input string) []string {
	args := strings.Fields(fixtureJobs[job])
	if args[0] == "run" {
		args[1] = weirtest.Module(t, args[1])
		return append(args, "--from", input, "--to", "out/", "--time", "ts", "--max-delay", "100ms", "--state", "state")
	}
	args[1] = filepath.Join(weirtest.Root(t), "cmd/weir", fixtures, args[1])
	args[len(args)-1] += input
	return append(args, "--state", "state")
}

// fixtureInput places the first or second half of the input.
func fixtureInput(t *testing.T, dir, job string, half int) (size int) {
	var text strings.Builder
	for i := 25 * half; i < 25*(half+1); i++ {
		line := reading([]string{"a", "é", "a sensor with a long name"}[i*i%7%3], i*130-i%3*40, i%5)
		if job == "keyed" {
			line = fmt.Sprintf(`{"op":"c","after":%s}`+"\n", strings.TrimSpace(line))
		}
		text.WriteString(line)
	}
	place(t, filepath.Join(dir, "in", fmt.Sprint(half, ".jsonl")), text.String())
	return text.Len()
}

func results(t *testing.T, dir string) (text string) {
	weirtest.Must(t, filepath.WalkDir(filepath.Join(dir, "out"), func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			text += visible(t, path)
		}
		return err
	}))
	return text
}

// TestStoredCheckpointsOpen resumes jobs that earlier versions stopped halfway.
func TestStoredCheckpointsOpen(t *testing.T) {
	t.Parallel()
	for job := range fixtureJobs {
		if *storeFixtures {
			storeFixture(t, job)
		}
		unbroken := t.TempDir()
		fixtureInput(t, unbroken, job, 0)
		fixtureInput(t, unbroken, job, 1)
		weirtest.Run(t, unbroken, fixtureArgs(t, job, "in/")...)
		for version := 1; version <= checkpoint.Version; version++ {
			dir := t.TempDir()
			weirtest.Must(t, os.CopyFS(dir, os.DirFS(filepath.Join(fixtures, fmt.Sprint(version), job))))
			fixtureInput(t, dir, job, 0)
			fixtureInput(t, dir, job, 1)
			p := weirtest.Start(t, dir, append(fixtureArgs(t, job, "in/"), "--parallelism", "3")...)
			p.AwaitText("resumes at 0.jsonl")
			p.Succeed()
			if got := results(t, dir); got == "" || got != results(t, unbroken) {
				t.Errorf("%s, resumed from version %d, gave:\n%s\nwant:\n%s", job, version, got, results(t, unbroken))
			}
		}
	}
}

func storeFixture(t *testing.T, job string) {
	dir := t.TempDir()
	size := fixtureInput(t, dir, job, 0)
	p := weirtest.Start(t, dir, append(fixtureArgs(t, job, "in/?source.monitor-interval=10ms"), "--parallelism", "2")...)
	p.Await("a checkpoint past the first half", func() bool {
		show := weirtest.Start(t, dir, "state", "state")
		return show.Wait() == 0 && strings.Contains(show.Stdout(), fmt.Sprint("offset ", size))
	})
	stop(p, syscall.SIGTERM)
	weirtest.Must(t, os.RemoveAll(filepath.Join(dir, "in")))
	// CopyFS replaces no file, so a stored fixture stays.
	weirtest.Must(t, os.CopyFS(filepath.Join(fixtures, fmt.Sprint(checkpoint.Version), job), os.DirFS(dir)))
}
