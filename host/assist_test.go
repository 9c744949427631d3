package host_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

const firedKeys = 40_000

// largeFirings has two windows of many pieces each. After them, a step fails the sums that bad picks.
func largeFirings(bad func(sum int64) bool) (*world, *plan.Job) {
	w := newWorld()
	stream := make([]event, 2*firedKeys)
	for i := range stream {
		stream[i] = event{key: fmt.Sprint(i % firedKeys), time: int64(i / firedKeys * 1000), value: int64(i)}
	}
	w.feed(stream, func() int { return 5000 })
	p, root := newPlan()
	sums := root.Then("time", &plan.Time{Column: 1, Watermark: plan.ByDelay}).Then("sum", sumBy(0, 2, tumble))
	into(sums.Then("check", rowwise{sums.Schema, 3000, func(in *record.Batch, row int) (int, error) {
		if sum := in.Columns[1].Ints[row]; bad(sum) {
			return 0, fmt.Errorf("%d is bad", sum)
		}
		return 1, nil
	}}.asMap()), "out")
	return w, p
}

func TestLargeFiringsKeepTheirOrderAndTheirLetters(t *testing.T) {
	run := func(parallelism int) (rows, letters []string) {
		w, p := largeFirings(func(sum int64) bool { return sum%1000 == 7 })
		weirtest.Must(t, runJob(t, p, w.config(parallelism)))
		return w.rows("out"), w.rows("letters")
	}
	wantRows, wantLetters := run(1)
	if len(wantLetters) != 2*firedKeys/1000 || len(wantRows)+len(wantLetters) != 2*firedKeys {
		t.Fatalf("one worker gave %d rows and %d letters", len(wantRows), len(wantLetters))
	}
	for _, parallelism := range []int{2, 3, 5} {
		if rows, letters := run(parallelism); !slices.Equal(rows, wantRows) || !slices.Equal(letters, wantLetters) {
			t.Errorf("%d workers gave other rows or letters than one", parallelism)
		}
	}
}

func TestALargeFiringStopsAtItsFirstBadRow(t *testing.T) {
	const firstBad = firedKeys / 3
	w, p := largeFirings(func(sum int64) bool { return sum == firstBad || sum == 2*firstBad })
	config := w.config(2)
	config.DeadLetters = nil
	weirtest.Fails(t, runJob(t, p, config), fmt.Sprintf("step check: %d is bad", firstBad))
	if written := len(w.rows("out")); written > firstBad {
		t.Errorf("%d rows were written, so some came after the bad one", written)
	}
}
