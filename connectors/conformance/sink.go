package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Target is an empty place to write to.
type Target struct {
	Options    map[string]string
	PrimaryKey []string
	// Rows returns what a reader sees now, in any order.
	Rows func() []Row
	// Break is nil if the target cannot be broken.
	Break Break
}

// Sink tests a connector's sink against the guarantee that it claims. NewTarget is called for each test.
func Sink(t *testing.T, c connectors.Connector, newTarget func(*testing.T) Target) {
	run := func(name string, test func(*writer)) {
		t.Run(name, func(t *testing.T) {
			w := &writer{t: t, connector: c, target: newTarget(t), env: Env(t)}
			w.env.RequestCheckpoint = func() { w.requested.Store(true) }
			test(w)
		})
	}
	run("unbroken", testUnbroken)
	for _, last := range []bool{false, true} {
		for at, name := range stepNames {
			if last {
				name += " of the last epoch"
			}
			run("restart after "+name, func(w *writer) { testRestart(w, step(at), last) })
		}
	}
	run("commit beside the next writes", testOverlap)
	run("check changes nothing", testCheck)
	run("failed checkpoint", testFailedCheckpoint)
	run("outage and backpressure", testOutage)
}

// step is how far an epoch gets.
type step int

const (
	written step = iota
	prepared
	stored
	committed
)

var stepNames = []string{"write", "prepare", "checkpoint", "commit"}

// writer is the host of one job.
type writer struct {
	t         *testing.T
	connector connectors.Connector
	target    Target
	env       connectors.Env
	series
	requested atomic.Bool

	sink   connectors.Sink
	close  func()
	worker *plan.Worker

	// state and epoch are the checkpoint's. It covers the rows in safe; tried has all rows that were ever written.
	state                []byte
	epoch                uint64
	safe, pending, tried []Row
}

func (w *writer) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// open starts a new process from the checkpoint.
func (w *writer) open() {
	w.t.Helper()
	sink := construct(w.t, newTable(w.target.Options, w.target.PrimaryKey), w.connector.NewSink)
	worker := &plan.Worker{}
	w.sink, w.worker, w.pending, w.env.Scratch = sink, worker, nil, w.t.TempDir()
	w.close = sync.OnceFunc(func() { _ = errors.Join(sink.Close(), worker.Close()) })
	w.t.Cleanup(w.close)
	var state io.Reader
	if w.epoch > 0 {
		state = bytes.NewReader(w.state)
	}
	w.must(sink.Open(w.t.Context(), w.env, state))
}

func (w *writer) write(ctx context.Context, rows []Row) error {
	b := record.NewBatch(newTable(nil, nil).Schema())
	for _, r := range rows {
		b.Columns[0].Ints = append(b.Columns[0].Ints, r.ID)
		b.Columns[1].AppendText(r.Text)
	}
	b.Len, b.Origins = len(rows), record.Sequence(nil, 0, len(rows))
	w.pending, w.tried = append(w.pending, rows...), append(w.tried, rows...)
	payload, err := w.sink.Encode(w.worker, b, stop)
	if err == nil {
		err = w.sink.Write(ctx, payload)
	}
	if err == nil {
		clear(b.Columns[1].Data) // The host reuses its batches.
	}
	return err
}

// barrier takes the epoch up to a step.
func (w *writer) barrier(ctx context.Context, upTo step, end bool) error {
	if upTo == written {
		return nil
	}
	var state bytes.Buffer
	err := w.sink.Prepare(ctx, connectors.Barrier{Epoch: w.epoch + 1, Stop: end, End: end}, &state)
	if err != nil || upTo == prepared {
		return err
	}
	w.state, w.epoch, w.safe, w.pending = state.Bytes(), w.epoch+1, append(w.safe, w.pending...), nil
	if upTo == stored {
		return nil
	}
	return w.sink.Commit(ctx)
}

func (w *writer) runEpoch(upTo step, end bool) error {
	ctx := w.t.Context()
	for _, n := range []int{1, 20} {
		if err := w.write(ctx, w.take(n, 10)); err != nil {
			return err
		}
	}
	return w.barrier(ctx, upTo, end)
}

// expectNothingEarly checks that a reader sees only checkpointed rows, and each once.
func (w *writer) expectNothingEarly() {
	w.t.Helper()
	if w.sink.Info().Guarantee != connectors.ExactlyOnce {
		return
	}
	got := w.target.Rows()
	shown := slices.DeleteFunc(slices.Clone(w.safe), func(r Row) bool { return !slices.Contains(got, r) })
	if d := difference(got, shown, nil, connectors.ExactlyOnce); d != "" {
		w.t.Fatalf("before the end: %s", d)
	}
}

func (w *writer) expectAll() {
	w.t.Helper()
	if d := difference(w.target.Rows(), w.safe, w.tried, w.sink.Info().Guarantee); d != "" {
		w.t.Fatal(d)
	}
}

func (w *writer) finish() {
	w.t.Helper()
	w.must(w.runEpoch(committed, true))
	w.close()
	w.expectAll()
}

func testUnbroken(w *writer) {
	w.open()
	w.must(w.barrier(w.t.Context(), committed, false))
	w.must(w.runEpoch(committed, false))
	w.must(w.barrier(w.t.Context(), committed, false))
	w.must(w.write(w.t.Context(), w.take(40, largeText)))
	w.finish()
	if d := difference(w.target.Rows(), w.safe, nil, connectors.ExactlyOnce); d != "" {
		w.t.Fatalf("with no fault at all: %s", d)
	}
}

// testRestart ends the process at a step twice: by Close, as after an error, and then by a kill, which cleans up nothing.
func testRestart(w *writer, at step, last bool) {
	w.open()
	w.must(w.runEpoch(committed, false))
	w.must(w.runEpoch(at, false))
	w.close()
	w.open()
	w.must(w.runEpoch(at, last))
	w.expectNothingEarly()
	killed := w.close
	w.open()
	killed()
	w.close()
	w.open() // A recovery can itself be cut short.
	if last && at >= stored {
		w.expectAll()
		return
	}
	w.expectNothingEarly()
	w.finish()
}

func testOverlap(w *writer) {
	w.open()
	for range 3 {
		w.must(w.runEpoch(stored, false))
		commit := background(func() error { return w.sink.Commit(w.t.Context()) })
		w.must(w.runEpoch(written, false))
		w.must(await(w.t, "Commit", commit))
	}
	w.expectNothingEarly()
	w.finish()
}

// testCheck checks a job that is running, which must go on undisturbed.
func testCheck(w *writer) {
	w.open()
	w.must(w.runEpoch(committed, false))
	w.must(w.runEpoch(written, false))
	env := w.env
	env.Check, env.Scratch = true, w.t.TempDir()
	other := construct(w.t, newTable(w.target.Options, w.target.PrimaryKey), w.connector.NewSink)
	err := other.Open(w.t.Context(), env, bytes.NewReader(w.state))
	w.must(errors.Join(err, other.Close()))
	w.finish()
}

type fullDisk struct{ used bool }

func (d *fullDisk) Write([]byte) (int, error) {
	d.used = true
	return 0, errors.New("the disk is full")
}

func testFailedCheckpoint(w *writer) {
	w.open()
	w.must(w.runEpoch(committed, false))
	w.must(w.runEpoch(written, false))
	disk := &fullDisk{}
	if err := w.sink.Prepare(w.t.Context(), connectors.Barrier{Epoch: w.epoch + 1}, disk); disk.used && err == nil {
		w.t.Fatal("Prepare hid a failure to write its state")
	}
	w.close()
	w.open()
	w.finish()
}

func testOutage(w *writer) {
	if w.target.Break == nil {
		w.t.Skip("the target cannot be broken")
	}
	w.open()
	w.must(w.runEpoch(committed, false))
	surviveOutage(w)
	pushBack(w)
	w.finish()
}

// surviveOutage lets the sink wait or fail, but not lose rows.
func surviveOutage(w *writer) {
	var done <-chan error
	during(w.target.Break, func() {
		done = background(func() error { return w.runEpoch(committed, false) })
		time.Sleep(outage)
	})
	if err := await(w.t, "an epoch after an outage", done); err != nil {
		w.t.Logf("the job restarts after: %v", err)
		w.close()
		w.open()
	}
}

// pushBack feeds a broken sink, which must stop taking rows, and must give up when its context ends.
func pushBack(w *writer) {
	const limit, rowsPerWrite, writesPerEpoch = 64 << 20, 8, 4
	ctx, cancel := context.WithCancel(w.t.Context())
	defer cancel()
	errEndless := fmt.Errorf("the sink took %d MB while its target was broken", limit>>20)
	during(w.target.Break, func() {
		var writes atomic.Int64
		done := background(func() (err error) {
			for err == nil {
				if writes.Add(1) > limit/largeText/rowsPerWrite {
					return errEndless
				}
				err = w.write(ctx, w.take(rowsPerWrite, largeText))
				if err == nil && (w.requested.Swap(false) || writes.Load()%writesPerEpoch == 0) {
					err = w.barrier(ctx, committed, false)
				}
			}
			return err
		})
		for seen := int64(-1); seen != writes.Load(); time.Sleep(outage) {
			seen = writes.Load()
		}
		cancel()
		if err := await(w.t, "a blocked sink whose context has ended", done); errors.Is(err, errEndless) {
			w.t.Fatal(err)
		}
	})
	w.close()
	w.open()
}
