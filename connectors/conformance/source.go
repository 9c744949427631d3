package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/plan"
)

// Origin is an empty place to read from.
type Origin struct {
	Options    map[string]string
	PrimaryKey []string
	// Add puts rows there. For a source that is bounded, all calls come before it is opened.
	Add func([]Row)
	// Break is nil if the origin cannot be broken.
	Break Break
}

// Source tests a connector's source against the guarantee that it claims. NewOrigin is called for each test.
func Source(t *testing.T, c connectors.Connector, newOrigin func(*testing.T) Origin) {
	run := func(name string, test func(*reader)) {
		t.Run(name, func(t *testing.T) {
			r := &reader{t: t, connector: c, origin: newOrigin(t), env: Env(t), requested: make(chan struct{}, 1)}
			r.env.RequestCheckpoint = func() {
				select {
				case r.requested <- struct{}{}:
				default:
				}
			}
			test(r)
		})
	}
	run("unbroken", testReadUnbroken)
	run("restart after read", func(r *reader) { testReadRestart(r, written) })
	run("restart after checkpoint", func(r *reader) { testReadRestart(r, stored) })
	run("restart after commit", func(r *reader) { testReadRestart(r, committed) })
	run("outage", testReadOutage)
	run("backpressure", testReadBackpressure)
}

// reader is the host of one job.
type reader struct {
	t         *testing.T
	connector connectors.Connector
	origin    Origin
	env       connectors.Env
	series
	added     []Row
	requested chan struct{}

	source connectors.Source
	close  func()
	worker *plan.Worker
	// live is what the source last said of its partitions.
	live []connectors.Partition

	// got and positions are those of the process. The checkpoint has the first safe rows, and resume.
	got       []Row
	positions map[string]connectors.Position
	safe      int
	resume    []connectors.Position
}

func (r *reader) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *reader) add(n, size int) {
	rows := r.take(n, size)
	r.added = append(r.added, rows...)
	r.origin.Add(rows)
}

// fill adds several chunks' worth.
func (r *reader) fill() {
	for _, n := range []int{1, 200, 100} {
		r.add(n, 4<<10)
	}
}

// open starts a new process from the checkpoint.
func (r *reader) open() {
	r.t.Helper()
	source := construct(r.t, newTable(r.origin.Options, r.origin.PrimaryKey), r.connector.NewSource)
	worker := &plan.Worker{}
	r.source, r.worker, r.live, r.got = source, worker, nil, r.got[:r.safe]
	r.close = sync.OnceFunc(func() { _ = errors.Join(source.Close(), worker.Close()) })
	r.t.Cleanup(r.close)
	start, err := source.Open(r.t.Context(), r.env, slices.Clone(r.resume))
	r.must(err)
	r.positions = map[string]connectors.Position{}
	r.advance(start)
}

func (r *reader) advance(positions []connectors.Position) {
	for _, p := range positions {
		if r.positions[p.Partition] = p; p.Forget {
			delete(r.positions, p.Partition)
		}
	}
}

// checkpoint takes a checkpoint up to a step.
func (r *reader) checkpoint(ctx context.Context, upTo step) error {
	if upTo < stored {
		return nil
	}
	r.safe, r.resume = len(r.got), make([]connectors.Position, 0, len(r.positions))
	for _, name := range slices.Sorted(maps.Keys(r.positions)) {
		r.resume = append(r.resume, r.positions[name])
	}
	if upTo == stored {
		return nil
	}
	return r.source.Commit(ctx, slices.Clone(r.resume))
}

// read processes chunks up to one with records.
func (r *reader) read(ctx context.Context) error {
	for {
		chunk, err := r.source.Read(ctx)
		if err != nil {
			return err
		}
		if r.live == nil {
			if r.live = chunk.Live; r.live == nil {
				r.t.Error("the first chunk does not list the live partitions")
			}
		}
		if chunk.Records != nil {
			err = r.decode(chunk)
			chunk.Records.Release()
		}
		if chunk.Live != nil {
			r.live = chunk.Live
		}
		if r.advance(chunk.Progress); chunk.Records != nil {
			return err
		}
	}
}

func (r *reader) decode(chunk connectors.Chunk) error {
	b, records, err := chunk.Records.Decode(r.worker, stop)
	if err != nil {
		return err
	}
	if len(b.Origins) != b.Len || !slices.IsSorted(b.Origins) || b.Len > 0 && int(b.Origins[b.Len-1]) >= records {
		r.t.Errorf("%d rows from %d records have the origins %v", b.Len, records, b.Origins)
	}
	if records > 0 && chunk.Records.Describe(records-1).Place == "" {
		r.t.Error("a record has no place")
	}
	if chunk.Bytes > 32*connectors.ChunkSize {
		r.t.Errorf("a chunk has %d bytes, and should have about %d", chunk.Bytes, connectors.ChunkSize)
	}
	for i := range b.Len {
		r.got = append(r.got, Row{b.Columns[0].Ints[i], strings.Clone(b.Columns[1].Text(i))})
	}
	return nil
}

// readUntilRequest is read, but ends early if the source asks for a checkpoint, without which it may get no more.
func (r *reader) readUntilRequest(ctx context.Context) error {
	reading, cancel := context.WithCancel(ctx)
	defer cancel()
	done := background(func() error { return r.read(reading) })
	select {
	case err := <-done:
		return err
	case <-r.requested:
	}
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// drain reads and commits until all rows have come.
func (r *reader) drain() error {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	seen := map[int64]bool{}
	for counted := 0; ; {
		for ; counted < len(r.got); counted++ {
			seen[r.got[counted].ID] = true
		}
		if len(seen) >= len(r.added) {
			return nil
		}
		err := r.readUntilRequest(ctx)
		if err == nil {
			err = r.checkpoint(ctx, committed)
		}
		if err != nil {
			return fmt.Errorf("after %d of %d rows: %w", len(seen), len(r.added), err)
		}
	}
}

// readBriefly reads what comes soon. A bounded source must come to its end; any other must heed the context.
func (r *reader) readBriefly(all bool) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), outage)
	defer cancel()
	bounded := r.source.Info().Bounded
	if bounded {
		ctx = r.t.Context()
	}
	err := await(r.t, "Read", background(func() error {
		for {
			if err := r.read(ctx); err != nil || !all {
				return err
			}
		}
	}))
	if bounded && errors.Is(err, io.EOF) || !bounded && errors.Is(err, context.DeadlineExceeded) {
		return
	}
	r.must(err)
}

func (r *reader) finish(guarantee connectors.Guarantee) {
	r.t.Helper()
	r.must(r.drain())
	r.readBriefly(true)
	if d := difference(r.got, r.added, nil, guarantee); d != "" {
		r.t.Fatal(d)
	}
}

func testReadUnbroken(r *reader) {
	r.fill()
	r.open()
	r.finish(connectors.ExactlyOnce)
	if !r.source.Info().Bounded {
		r.add(1, 10) // A lone record does not wait for more, and a Read that was cut short has lost nothing.
		r.finish(connectors.ExactlyOnce)
	}
}

// testReadRestart ends the process with a chunk in flight, after a checkpoint that got as far as a step.
func testReadRestart(r *reader, at step) {
	r.fill()
	r.open()
	if r.source.Info().Guarantee == connectors.NoReplay {
		r.t.Skip("the source cannot replay")
	}
	r.must(r.checkpoint(r.t.Context(), committed))
	for range 3 {
		r.readBriefly(false)
		r.must(r.checkpoint(r.t.Context(), at))
		r.readBriefly(false)
		if r.close(); !r.source.Info().Bounded {
			r.add(5, 10)
		}
		r.open()
	}
	r.finish(r.source.Info().Guarantee)
	r.must(r.checkpoint(r.t.Context(), max(at, stored)))
	r.close()
	r.open()
	r.finish(r.source.Info().Guarantee)
}

// testReadOutage lets the source wait or fail, but not lose rows or take the outage for the end.
func testReadOutage(r *reader) {
	if r.origin.Break == nil {
		r.t.Skip("the origin cannot be broken")
	}
	r.fill()
	r.open()
	r.readBriefly(false)
	r.must(r.checkpoint(r.t.Context(), committed))
	var done <-chan error
	during(r.origin.Break, func() {
		done = background(r.drain)
		time.Sleep(outage)
	})
	if err := <-done; errors.Is(err, io.EOF) || errors.Is(err, context.DeadlineExceeded) {
		r.t.Fatal(err)
	} else if err != nil {
		r.t.Logf("the job restarts after: %v", err)
		r.close()
		r.open()
	}
	if !r.source.Info().Bounded {
		r.add(5, 10)
	}
	r.finish(r.source.Info().Guarantee)
}

// testReadBackpressure stops reading from a deep backlog, which must then stay where it is.
func testReadBackpressure(r *reader) {
	if testing.Short() {
		r.t.Skip("the backlog is large")
	}
	measuring.Lock()
	defer measuring.Unlock()
	const backlog, adds = 48 << 20, 8
	for range adds {
		r.add(backlog/largeText/adds, largeText)
	}
	before := heap()
	r.open()
	r.readBriefly(false)
	time.Sleep(2 * outage)
	if grown := heap() - before; grown > backlog*3/4 {
		r.t.Errorf("the source holds %d MB of a backlog of %d MB that nobody asked for", grown>>20, backlog>>20)
	}
	r.finish(connectors.ExactlyOnce)
}
