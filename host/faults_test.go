package host_test

import (
	"context"
	"errors"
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
