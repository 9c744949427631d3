package host_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

func TestAJobThatFailsWhileAWorkerWaitsForItsTurnEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, slow := newWorld(), make(chan struct{})
		p, root := newPlan()
		into(root.Then("slow", rowwise{eventSchema, 1, func(in *record.Batch, row int) (int, error) {
			if in.Columns[2].Ints[row] == 1 {
				<-slow
			}
			return 1, nil
		}}.asMap()).Then("sum", sumBy(0, 2, plan.Window{Kind: plan.Count, Size: 10})), "out")
		job, err := host.Open(t.Context(), p, w.config(3))
		must(t, err)
		defer job.Close()
		ctx, fail := context.WithCancelCause(t.Context())
		done := make(chan error)
		go func() { done <- job.Run(ctx) }()
		w.send("p", nil, event{value: 1})
		w.send("p", nil, event{value: 2})
		fail(errors.New("the disk is full"))
		synctest.Wait()
		close(slow)
		wantError(t, <-done, "the disk is full")
	})
}

func TestAJobRemovesTheScratchFoldersOfKilledJobsOnly(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	running, err := host.Open(t.Context(), windowedSum(), newWorld().config(1))
	must(t, err)
	defer running.Close()
	must(t, os.Mkdir(filepath.Join(temporary, "weir-notes"), 0o700))
	want, _ := filepath.Glob(filepath.Join(temporary, "*"))
	must(t, os.MkdirAll(filepath.Join(temporary, "weir-scratch-killed", "spool"), 0o700))

	w := newWorld()
	close(w.chunks)
	must(t, runJob(t, windowedSum(), w.config(1)))
	if got, _ := filepath.Glob(filepath.Join(temporary, "*")); len(got) != 2 || !slices.Equal(got, want) {
		t.Errorf("the temporary folder has %q, want %q", got, want)
	}
}
