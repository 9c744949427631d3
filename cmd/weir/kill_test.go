package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/weirtest"
)

// A victim is a job to be killed. It reads the folder in, and writes to its outputs.
type victim struct {
	module  string
	flags   string
	outputs []string
}

var victims = []victim{
	{"udfs/sensors", "--time ts --max-delay 50ms --window hop:2s/1s --to out/?sink.rolling-policy.file-size=200kb --dead-letters dead.jsonl", []string{"out", "dead.jsonl"}},
	{"udfs/sensors", "--time ts --max-delay 100ms --window session:300ms --to out.csv --dead-letters dead/", []string{"out.csv", "dead"}},
	{"udfs/silence", "--time ts --max-delay 1s --param after=2s --to out/ --dead-letters dead.jsonl", []string{"out", "dead.jsonl"}},
	{"udfs/wordsum", "--format text --window count:3 --to out/", []string{"out"}},
}

func TestKillsLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	survive(t, victims[0], 1, 10)
}

// writeReadings makes a few files that follow each other in time, with some records out of order, late or bad.
func writeReadings(t *testing.T, dir string, random *rand.Rand) {
	const files, records = 3, 100_000
	for file := range files {
		var text strings.Builder
		for i := range records {
			line := reading(fmt.Sprint("s ", random.IntN(1+random.IntN(2000))), file*records+i-random.IntN(40), random.IntN(100))
			switch random.IntN(2000) {
			case 0:
				line = line[:len(line)/2] + "\n"
			case 1:
				line = reading("late", file*records+i-10_000, 1)
			}
			text.WriteString(line)
		}
		place(t, filepath.Join(dir, "in", fmt.Sprint(file, ".jsonl")), text.String())
	}
}

// survive runs a job to its end again and again, under kills at random moments, until it has had so many.
func survive(t *testing.T, v victim, seed uint64, wanted int) {
	random := rand.New(rand.NewPCG(seed, 2))
	dir := t.TempDir()
	writeReadings(t, dir, random)
	args := append([]string{"run", weirtest.Module(t, v.module), "--from", "in"}, strings.Fields(v.flags)...)
	collect := func() (outputs []string) {
		for _, name := range v.outputs {
			outputs = append(outputs, visible(t, filepath.Join(dir, name)))
		}
		return outputs
	}
	unbroken := weirtest.Start(t, dir, args...)
	unbroken.AwaitText("keeps no checkpoints")
	began := time.Now()
	unbroken.Succeed()
	work, want := time.Since(began), collect()
	if slices.Contains(want, "") {
		t.Fatalf("the unbroken run left one of %q empty", v.outputs)
	}

	kills, midway := 0, 0
	for kills < wanted || midway == 0 {
		for _, name := range append(v.outputs, "state") {
			weirtest.Must(t, os.RemoveAll(filepath.Join(dir, name)))
		}
		for attempt, finished := 0, false; !finished; attempt++ {
			p := weirtest.Start(t, dir, append(args, "--state", "state", "--checkpoint-interval", "2ms", "--parallelism", fmt.Sprint(1+random.IntN(5)))...)
			// One kill in five may come during recovery. The waits grow, so that a slow machine gets to the end too.
			if random.IntN(5) > 0 {
				p.AwaitText("weir: job ")
			}
			select {
			case <-p.Exited():
			case <-time.After(time.Duration(random.Float64() * float64(work) * float64(10+attempt) / 20)):
			}
			if p.Kill(); p.Wait() == -1 {
				kills++
			} else {
				p.Succeed()
				finished = true
			}
			if strings.Contains(p.Stderr(), "resumes at") && !strings.Contains(p.Stderr(), "resumes at the beginning") {
				midway++
			}
			for i, got := range collect() {
				if !strings.HasPrefix(want[i], got) || finished && got != want[i] {
					t.Fatalf("after %d kills, %s has %d bytes that differ from the unbroken run's %d:\n%s", kills, v.outputs[i], len(got), len(want[i]), p.Stderr())
				}
			}
		}
		if kills > 100*wanted {
			t.Fatal("no run was resumed midway")
		}
	}
	t.Logf("%d kills; %d runs resumed midway", kills, midway)
}
