package host_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// These tests run on synctest's clock, which starts at midnight on 2000-01-01 and moves only when all is waiting.

var tumble = plan.Window{Kind: plan.Tumble, Size: 1000}

// start runs a job in the background. The returned function stops it and gives its error.
func start(t *testing.T, p *plan.Job, config host.Config) func() error {
	t.Helper()
	job, err := host.Open(t.Context(), p, config)
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan error, 1)
	go func() { done <- job.Run(t.Context()) }()
	return func() error {
		job.Stop()
		return errors.Join(<-done, job.Close())
	}
}

func (w *world) send(partition string, live []connectors.Partition, list ...event) {
	w.chunks <- connectors.Chunk{Partition: partition, Live: live, Records: events{list: list}}
	synctest.Wait()
}

// expect checks a sink's rows, without their window bounds.
func (w *world) expect(t *testing.T, sink string, want ...string) {
	t.Helper()
	got := w.rows(sink)
	for i, row := range got {
		if fields := strings.Split(row, ", "); len(fields) == 4 {
			got[i] = fields[0] + ", " + fields[1] + "]"
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s has %q, want %q", sink, got, want)
	}
}

func windowedSum() *plan.Job {
	p, root := newPlan()
	into(root.Then("time", &plan.Time{Column: 1, Watermark: plan.ByDelay}).Then("sum", sumBy(0, 2, tumble)), "out")
	return p
}

func TestSlowestPartitionHoldsTheWatermarkUntilItIsIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.source.Bounded = false
		stop := start(t, windowedSum(), w.config(2))
		behind := []connectors.Partition{{Name: "fast", CaughtUp: true}, {Name: "slow"}}
		w.send("fast", behind, event{"a", 10, 1, 0}, event{"a", 1500, 2, 0}, event{"a", 2500, 4, 0})
		w.expect(t, "out")
		w.send("slow", nil, event{"a", 20, 8, 0}, event{"a", 1000, 16, 0})
		w.expect(t, "out", "+I[a, 9]")

		time.Sleep(10 * time.Minute)
		w.expect(t, "out", "+I[a, 9]") // a partition with a backlog is never idle

		w.send("fast", []connectors.Partition{{Name: "fast", CaughtUp: true}, {Name: "slow", CaughtUp: true}}, event{"a", 2600, 32, 0})
		w.expect(t, "out", "+I[a, 9]", "+I[a, 18]")
		time.Sleep(10 * time.Minute)
		w.expect(t, "out", "+I[a, 9]", "+I[a, 18]") // time is not guessed

		weirtest.Must(t, stop())
		w.expect(t, "out", "+I[a, 9]", "+I[a, 18]", "+I[a, 36]") // with no checkpoints, a stop fires
		w.expect(t, "letters")
	})
}

func TestTimeMayFollowTheClockWhenAllIsQuiet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.source.Bounded, w.source.FollowClock, w.source.IdleTimeout = false, true, 100*time.Millisecond
		stop := start(t, windowedSum(), w.config(1))
		w.send("p", []connectors.Partition{{Name: "p", CaughtUp: true}}, event{"a", 400, 1, 0})
		time.Sleep(500 * time.Millisecond)
		w.expect(t, "out")
		time.Sleep(200 * time.Millisecond)
		w.expect(t, "out", "+I[a, 1]")
		weirtest.Must(t, stop())
	})
}

func TestProcessingTimeWindowsFireWithNoFurtherInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		p, root := newPlan()
		into(root.Then("each", sumBy(0, 2, tumble)).Then("again", sumBy(0, 1, tumble)), "out")
		stop := start(t, p, w.config(3))
		w.send("p", nil, event{key: "a", value: 1})
		time.Sleep(990 * time.Millisecond)
		w.send("p", nil, event{key: "a", value: 2})
		w.expect(t, "out")
		time.Sleep(40 * time.Millisecond)
		w.expect(t, "out", "+I[a, 3]")
		w.send("p", nil, event{key: "a", value: 4})
		close(w.chunks)
		synctest.Wait()
		w.expect(t, "out", "+I[a, 3]", "+I[a, 4]")
		weirtest.Must(t, stop())
	})
}

func TestATimeFarAheadFailsOnEndlessInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.source.Bounded = false
		config := w.config(1)
		config.DeadLetters = nil
		stop := start(t, windowedSum(), config)
		w.send("p", nil, event{"a", time.Now().Add(23 * time.Hour).UnixMilli(), 1, 0}, event{"a", time.Now().Add(25 * time.Hour).UnixMilli(), 1, 0})
		weirtest.Fails(t, stop(), "event 1: step time: time field \"time\": \"946774800000\" is more than a day ahead")
	})
}

func TestASlowSinkStopsTheSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.gate = make(chan struct{})
		p, root := newPlan()
		into(root, "out")
		w.feed(make([]event, 1000), func() int { return 1 })
		stop := start(t, p, w.config(4))
		time.Sleep(time.Minute)
		if read := 1000 - len(w.chunks); read != 4 {
			t.Errorf("%d chunks were read while the sink took none, want one for each worker", read)
		}
		close(w.gate)
		synctest.Wait()
		if weirtest.Must(t, stop()); len(w.rows("out")) != 1000 {
			t.Errorf("%d rows were written, want 1000", len(w.rows("out")))
		}
	})
}

func TestTheFirstBadRecordIsTheOneReported(t *testing.T) {
	for range 20 {
		w := newWorld()
		p, root := newPlan()
		into(root.Then("check", rowwise{eventSchema, 3, func(in *record.Batch, row int) (int, error) {
			if value := in.Columns[2].Ints[row]; value >= 50 {
				return 0, fmt.Errorf("%d is too much", value)
			}
			return 1, nil
		}}.asMap()), "out")
		stream := make([]event, 200)
		for i := range stream {
			stream[i].value = int64(i)
		}
		w.feed(stream, func() int { return 5 })
		config := w.config(8)
		config.DeadLetters = nil
		weirtest.Fails(t, runJob(t, p, config), "event 50: step check: 50 is too much; fix the record, or set --dead-letters")
		if got := len(w.rows("out")); got != 50 {
			t.Fatalf("%d rows were written, want the 50 before the bad one", got)
		}
	}
}

func TestARecordThatIsPartlyInTheResultsIsNotToBeFedBack(t *testing.T) {
	w := newWorld()
	p, root := newPlan()
	copies := func(counts ...int) func(*record.Batch, int) (n int, err error) {
		return func(*record.Batch, int) (n int, err error) {
			if n, counts = counts[0], counts[1:]; n == 0 {
				err = errors.New("refused")
			}
			return n, err
		}
	}
	// The record's two rows reach the last step in two batches, and only the second fails.
	last := root.Then("double", rowwise{eventSchema, 9, copies(2)}.asMap()).Then("divide", rowwise{eventSchema, 1, copies(1, 1)}.asMap())
	into(last.Then("check", rowwise{eventSchema, 9, copies(1, 0)}.asMap()), "out")
	w.feed([]event{{key: "a"}}, func() int { return 1 })
	weirtest.Must(t, runJob(t, p, w.config(1)))
	w.expect(t, "out", "+I[a, 0, 0]")
	if letters := w.rows("letters"); len(letters) != 1 || !strings.Contains(letters[0], `"replay":false`) {
		t.Errorf("the letters are %q", letters)
	}
}

func TestATickBeforeTheFirstChunkLeavesTheWatermark(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		behind := []connectors.Partition{{Name: "fast"}, {Name: "slow"}}
		w := newWorld()
		w.source.Bounded = false
		config := w.config(1)
		config.State = t.TempDir()
		stop := start(t, windowedSum(), config)
		w.send("fast", behind, event{"a", 5000, 1, 0})
		w.send("slow", nil, event{"a", 10, 2, 0})
		weirtest.Must(t, stop())

		stop = start(t, windowedSum(), config)
		time.Sleep(time.Second)
		w.send("slow", behind, event{"a", 20, 4, 0}, event{"a", 1500, 8, 0})
		weirtest.Must(t, stop())
		w.expect(t, "out", "+I[a, 6]")
		w.expect(t, "letters")
	})
}

func TestUpdatingResultsFitTheirSink(t *testing.T) {
	sums := []event{{"a", 0, 1, 0}, {"b", 0, 5, 0}, {"a", 0, 2, 0}}
	// UPDATE t SET key = next(key): each row takes a key before its holder has left it.
	shift := []event{
		{"a", 0, 1, record.Insert}, {"b", 0, 2, record.Insert},
		{"a", 0, 1, record.UpdateBefore}, {"b", 0, 1, record.UpdateAfter},
		{"b", 0, 2, record.UpdateBefore}, {"c", 0, 2, record.UpdateAfter},
	}
	for name, c := range map[string]struct {
		stream  []event
		accepts connectors.Accepts
		key     []int
		want    []string
	}{
		"changes":          {sums, connectors.Changes, nil, []string{"+I[a, 1]", "+I[b, 5]", "-U[a, 1]", "+U[a, 3]"}},
		"updates":          {sums, connectors.Updates, nil, []string{"+I[a, 1]", "+I[b, 5]", "+U[a, 3]"}},
		"upserts":          {sums, connectors.Upserts, []int{0}, []string{"+I[a, 1]", "+I[b, 5]", "+U[a, 3]"}},
		"wider key":        {sums, connectors.Upserts, []int{0, 1}, []string{"+I[a, 1]", "+I[b, 5]", "-D[a, 1]", "+U[a, 3]"}},
		"inserts":          {sums, connectors.Inserts, nil, []string{"+I[a, 3]", "+I[b, 5]"}},
		"shifted, inserts": {shift, connectors.Inserts, nil, []string{"+I[b, 0, 1]", "+I[c, 0, 2]"}},
		"shifted, upserts": {shift, connectors.Upserts, []int{0}, []string{"+I[a, 0, 1]", "+I[b, 0, 2]", "-D[a, 0, 1]", "+U[b, 0, 1]", "+I[c, 0, 2]"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.sink.Accepts, w.sink.Key = c.accepts, c.key
			p, last := newPlan()
			if w.source.Changelog = strings.HasPrefix(name, "shifted"); !w.source.Changelog {
				last = last.Then("sum", sumBy(0, 2, plan.Window{}))
			}
			into(last, "out")
			w.feed(c.stream, func() int { return 10 })
			weirtest.Must(t, runJob(t, p, w.config(2)))
			w.expect(t, "out", c.want...)
		})
	}
}

func TestAWindowWaitsForResultsThatWaitedForLateRows(t *testing.T) {
	w := newWorld()
	p, root := newPlan()
	lenient := tumble
	lenient.Lateness = 500
	first := root.Then("time", &plan.Time{Column: 1, Watermark: plan.ByDelay}).Then("each", sumBy(0, 2, lenient))
	into(first.Then("again", sumBy(0, 1, tumble)), "out")
	w.feed([]event{{"a", 100, 1, 0}, {"a", 1200, 2, 0}, {"a", 200, 4, 0}, {"a", 3000, 8, 0}}, func() int { return 1 })
	weirtest.Must(t, runJob(t, p, w.config(2)))
	w.expect(t, "out", "+I[a, 5]", "+I[a, 2]", "+I[a, 8]")
	w.expect(t, "letters")
}

func TestJobsThatCannotBeRightAreRefused(t *testing.T) {
	for want, build := range map[string]func(*world, *plan.Step) *plan.Step{
		"out only appends, and the result updates": func(w *world, root *plan.Step) *plan.Step {
			w.sink.Accepts = connectors.Inserts
			return root.Then("sum", sumBy(0, 2, plan.Window{}))
		},
		"needs a declared delay": func(_ *world, root *plan.Step) *plan.Step {
			return root.Then("time", &plan.Time{Column: 1}).Then("sum", sumBy(0, 2, tumble))
		},
		"cannot take a row back, and its input updates: events is a changelog; use the host's": func(w *world, root *plan.Step) *plan.Step {
			w.source.Changelog = true
			return root.Then("reduce", &plan.Aggregate{Keys: []int{0}, Fold: &plan.Fold{Accumulator: eventSchema}})
		},
	} {
		w := newWorld()
		w.source.Bounded = false
		p, root := newPlan()
		into(build(w, root), "out")
		weirtest.Fails(t, runJob(t, p, w.config(1)), want)
	}
}
