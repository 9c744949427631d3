package host_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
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
		weirtest.Must(t, err)
		defer job.Close()
		ctx, fail := context.WithCancelCause(t.Context())
		done := make(chan error)
		go func() { done <- job.Run(ctx) }()
		w.send("p", nil, event{value: 1})
		w.send("p", nil, event{value: 2})
		fail(errors.New("the disk is full"))
		synctest.Wait()
		close(slow)
		weirtest.Fails(t, <-done, "the disk is full")
	})
}

func TestAJobRemovesTheScratchFoldersOfKilledJobsOnly(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	running, err := host.Open(t.Context(), windowedSum(), newWorld().config(1))
	weirtest.Must(t, err)
	defer running.Close()
	weirtest.Must(t, os.Mkdir(filepath.Join(temporary, "weir-notes"), 0o700))
	want, _ := filepath.Glob(filepath.Join(temporary, "*"))
	weirtest.Must(t, os.MkdirAll(filepath.Join(temporary, "weir-scratch-killed", "spool"), 0o700))

	w := newWorld()
	close(w.chunks)
	weirtest.Must(t, runJob(t, windowedSum(), w.config(1)))
	if got, _ := filepath.Glob(filepath.Join(temporary, "*")); len(got) != 2 || !slices.Equal(got, want) {
		t.Errorf("the temporary folder has %q, want %q", got, want)
	}
}

// pickySink refuses a row of each epoch that has any, when it commits or finishes the commit.
type pickySink struct {
	memorySink
	env  connectors.Env
	rows bool
	// afterRefusal runs once the letter is parked, and its error ends the commit.
	afterRefusal func() error
	due          bool
}

func (s *pickySink) Open(ctx context.Context, env connectors.Env, state io.Reader) error {
	if s.env = env; state == nil {
		return nil
	}
	text, err := io.ReadAll(state)
	s.due = string(text) == "true"
	return errors.Join(err, s.Commit(ctx))
}

func (s *pickySink) Write(context.Context, any) error {
	s.rows = true
	return nil
}

func (s *pickySink) Prepare(_ context.Context, _ connectors.Barrier, state io.Writer) error {
	s.due, s.rows = s.rows, false
	_, err := fmt.Fprint(state, s.due)
	return err
}

func (s *pickySink) Commit(context.Context) error {
	if !s.due {
		return nil
	}
	return errors.Join(s.env.Reject([]byte("row"), errors.New("too long")), s.afterRefusal())
}

func TestARowThatASinkRefusesGivesOneLetterThoughTheJobIsKilled(t *testing.T) {
	w, state := newWorld(), t.TempDir()
	w.feed([]event{{}}, func() int { return 1 })
	run := func(afterRefusal func() error) error {
		p, root := newPlan()
		root.Then("out", &plan.Sink{Table: &plan.Table{Options: map[string]string{"connector": "picky"}}})
		config := w.config(1)
		config.State, config.CheckpointInterval = state, time.Hour
		config.Connectors = append(config.Connectors, connectors.Connector{Name: "picky",
			NewSink: func(*plan.Table, options.Set) (connectors.Sink, error) {
				return &pickySink{memorySink: memorySink{w, "out"}, afterRefusal: afterRefusal}, nil
			}})
		return runJob(t, p, config)
	}
	// The kill comes before the sink has committed, so the row is refused again.
	weirtest.Fails(t, run(func() error { return errors.New("killed") }), "killed")
	parked, _ := filepath.Glob(filepath.Join(state, "*.letter"))
	if len(parked) != 1 {
		t.Fatalf("the parked letters are %q, want one", parked)
	}
	weirtest.Must(t, run(func() error { return nil }))
	if letters := w.rows("letters"); len(letters) != 1 {
		t.Fatalf("the letters are %q, want one", letters)
	}
}

func TestALongRecordStandsInOnlyOneOfItsLetters(t *testing.T) {
	w, long := newWorld(), strings.Repeat("x", 2000)
	p, root := newPlan()
	many := rowwise{eventSchema, 1, func(*record.Batch, int) (int, error) { return 100, nil }}
	picky := rowwise{eventSchema, 100, func(_ *record.Batch, row int) (int, error) {
		if row > 0 {
			return 0, errors.New("no")
		}
		return 1, nil
	}}
	into(root.Then("many", many.asMap()).Then("picky", picky.asMap()), "out")
	w.feed([]event{{key: long}, {key: "short"}}, func() int { return 2 })
	weirtest.Must(t, runJob(t, p, w.config(1)))
	letters := strings.Join(w.rows("letters"), "\n")
	for text, want := range map[string]int{`"place":"event 0"`: 99, `"record":"` + long: 1, `"record":"short`: 99} {
		if got := strings.Count(letters, text); got != want {
			t.Errorf("%d letters have %.20s, want %d", got, text, want)
		}
	}
}

// outageSink is down for an hour at its first barrier.
type outageSink struct {
	memorySink
	barriers *atomic.Int64
}

func (s outageSink) Prepare(context.Context, connectors.Barrier, io.Writer) error {
	if s.barriers.Add(1) == 1 {
		time.Sleep(time.Hour)
	}
	return nil
}

func TestASinksOutageDoesNotPutOffTheNextCheckpoint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.source.Bounded = false
		p, root := newPlan()
		root.Then("out", &plan.Sink{Table: &plan.Table{Options: map[string]string{"connector": "flaky"}}})
		sink, config := outageSink{memorySink{w, "out"}, new(atomic.Int64)}, w.config(1)
		config.Connectors = append(config.Connectors, connectors.Connector{Name: "flaky",
			NewSink: func(*plan.Table, options.Set) (connectors.Sink, error) { return sink, nil }})
		stop := start(t, p, config)
		w.send("p", nil, event{})
		time.Sleep(time.Minute)
		w.send("p", nil, event{})
		time.Sleep(time.Hour - 30*time.Second)
		if n := sink.barriers.Load(); n != 2 {
			t.Errorf("there were %d barriers by half a minute after the outage, want 2", n)
		}
		weirtest.Must(t, stop())
	})
}
