package host

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/connectors"
)

// tickInterval is how often time moves while no input comes, and so how late a processing-time window can fire.
const tickInterval = 20 * time.Millisecond

// dispatcher numbers chunks and hands them to workers. It alone decides what happens between two chunks: a
// checkpoint, a swap, the end.
type dispatcher struct {
	*Job
	arrivals chan arrival
	tasks    chan task
	// underWay counts the tasks that are not done.
	underWay sync.WaitGroup
	// crew is the workers and the refreshers of lookups, which belong to one graph.
	crew        sync.WaitGroup
	dismissCrew context.CancelFunc

	dispatched uint64
	now        int64
	// stored says that the last checkpoint has the keyed state as it is now.
	stored bool

	// committed is not nil while a checkpoint is being stored and committed, and closes when that ends.
	committed chan struct{}
	// lastCheckpoint is when the last barrier ended, and nextCheckpoint the earliest time for another.
	lastCheckpoint, nextCheckpoint time.Time
	// statePause is how long the last barrier took to write out the state.
	statePause time.Duration
}

// arrival is what a source's Read returned.
type arrival struct {
	source *input
	chunk  connectors.Chunk
	err    error
}

func newDispatcher(j *Job) *dispatcher {
	return &dispatcher{Job: j, arrivals: make(chan arrival), now: j.last.Now}
}

func (d *dispatcher) run() error {
	d.startCrew()
	err := d.loop()
	if err != nil {
		d.cancel(err)
	}
	for _, in := range d.graph.Load().sources {
		in.stopReading()
	}
	d.stopCrew()
	d.awaitCommit()
	if cause := context.Cause(d.ctx); cause != nil {
		return cause
	}
	d.cancel(errAbandoned)
	return nil
}

func (d *dispatcher) loop() error {
	// A new job stores its run and its first positions before it reads or writes anything.
	if !d.resumed && d.store != nil {
		if err := d.checkpointAndWait(connectors.Barrier{}); err != nil {
			return err
		}
	}
	d.stats.changed.Store(d.last.LettersPending || len(d.letters.parked) > 0)
	d.schedule(0)
	for _, in := range d.graph.Load().sources {
		d.startReading(in)
	}
	ticker := time.NewTicker(min(tickInterval, d.config.CheckpointInterval))
	defer ticker.Stop()
	for !d.inputEnded() {
		var err error
		select {
		case a := <-d.arrivals:
			err = d.receive(a)
		case <-ticker.C:
			err = d.tick()
		case <-d.requested:
			err = d.checkpoint(connectors.Barrier{})
		case s := <-d.swaps:
			err = d.swap(s)
		case <-d.stopping:
			return d.stop()
		case <-d.ctx.Done():
			return context.Cause(d.ctx)
		}
		if err != nil {
			return err
		}
	}
	return d.finish()
}

func (d *dispatcher) inputEnded() bool {
	return !slices.ContainsFunc(d.graph.Load().sources, func(in *input) bool { return !in.ended })
}

func (d *dispatcher) startReading(in *input) {
	if in.ended {
		return
	}
	ctx, cancel := context.WithCancel(d.ctx)
	done := make(chan struct{})
	in.stopRead = func() { cancel(); <-done }
	go func() {
		defer close(done)
		for {
			chunk, err := in.source.Read(ctx)
			select {
			case d.arrivals <- arrival{in, chunk, err}:
				if err != nil {
					return
				}
			case <-ctx.Done():
				if in.unsent = &chunk; err != nil {
					in.unsent = nil
				}
				return
			}
		}
	}()
}

// stopReading returns the chunk that was read but not dispatched, if any.
func (in *input) stopReading() *connectors.Chunk {
	if in.stopRead != nil {
		in.stopRead()
	}
	unsent := in.unsent
	in.stopRead, in.unsent = nil, nil
	return unsent
}

func (d *dispatcher) receive(a arrival) error {
	switch {
	case errors.Is(a.err, io.EOF):
		return d.endInput(a.source)
	case a.err != nil:
		// What came before the fault is processed first, and may hold the real cause.
		d.underWay.Wait()
		return a.err
	}
	if a.chunk.Records != nil || len(a.chunk.Progress) > 0 {
		d.stats.changed.Store(true)
	}
	if live := a.chunk.Live; live != nil {
		a.source.caughtUp = !slices.ContainsFunc(live, func(p connectors.Partition) bool { return !p.CaughtUp })
	}
	a.source.advance(a.chunk.Progress)
	a.source.bytes.Add(a.chunk.Bytes)
	a.source.backlog.Store(a.chunk.Backlog)
	return d.dispatch(task{Chunk: a.chunk, source: a.source})
}

func (d *dispatcher) endInput(in *input) error {
	in.ended = true
	d.stats.changed.Store(true)
	return d.dispatch(task{source: in, end: true})
}

// dispatch waits for a free worker, which is how a slow sink slows the source.
func (d *dispatcher) dispatch(t task) error {
	g, in := d.graph.Load(), t.source
	d.now = processingTime(d.now)
	t.root, t.number, t.overall = g.roots[slices.Index(g.sources, in)], in.chunks, d.dispatched
	t.before, t.now, t.caughtUp = in.now, d.now, in.caughtUp
	in.chunks, in.now = in.chunks+1, d.now
	d.dispatched, d.stored = d.dispatched+1, false
	d.underWay.Add(1)
	select {
	case d.tasks <- t:
		return nil
	case <-d.ctx.Done():
		d.underWay.Done()
		return context.Cause(d.ctx)
	}
}

func (d *dispatcher) tick() error {
	for _, in := range d.graph.Load().sources {
		quiet := processingTime(d.now)-in.now >= tickInterval.Milliseconds()/2
		if quiet && !in.ended && (hasKeyedStep(in.step) || d.graph.Load().relays) {
			if err := d.dispatch(task{source: in}); err != nil {
				return err
			}
		}
	}
	if d.checkpointDue() {
		return d.checkpoint(connectors.Barrier{})
	}
	return nil
}

func (d *dispatcher) stop() error {
	g := d.graph.Load()
	for _, in := range g.sources {
		// What has left a pipe is nowhere else.
		if chunk := in.stopReading(); chunk != nil {
			if err := d.receive(arrival{source: in, chunk: *chunk}); err != nil {
				return err
			}
		}
	}
	replayable := !slices.ContainsFunc(g.sources, func(in *input) bool { return in.info.Guarantee == connectors.NoReplay })
	switch {
	case d.config.Drain:
	case d.store != nil:
		return d.lastCheckpoints(connectors.Barrier{Stop: true})
	case g.bounded() && replayable:
		d.underWay.Wait()
		return ErrInterrupted
	}
	for _, in := range g.sources {
		if !in.ended {
			if err := d.endInput(in); err != nil {
				return err
			}
		}
	}
	return d.finish()
}

func (d *dispatcher) finish() error {
	if err := d.settle(); err != nil {
		return err
	}
	if err := d.letters.share.end(); err != nil {
		return err
	}
	return d.lastCheckpoints(connectors.Barrier{Stop: true, End: true})
}

// lastCheckpoints ends on an epoch with no rows. So the checkpoint that stays has nothing left to commit, however long
// the job is down, and a row that a sink refused at the last real commit has reached the dead letters.
func (d *dispatcher) lastCheckpoints(last connectors.Barrier) error {
	if err := d.checkpointAndWait(connectors.Barrier{}); err != nil {
		return err
	}
	return d.checkpointAndWait(last)
}

// settle waits until no chunk is under way and no checkpoint is being committed.
func (d *dispatcher) settle() error {
	d.awaitCommit()
	d.underWay.Wait()
	return context.Cause(d.ctx)
}

func (d *dispatcher) startCrew() {
	tasks := make(chan task)
	d.tasks = tasks
	for range d.config.Parallelism {
		d.crew.Go(func() {
			p := &pass{job: d.Job, wake: make(chan struct{}, 1)}
			defer p.worker.Close()
			for t := range tasks {
				if d.ctx.Err() == nil {
					p.run(t)
				}
				d.underWay.Done()
			}
		})
	}
	var ctx context.Context
	ctx, d.dismissCrew = context.WithCancel(d.ctx)
	g := d.graph.Load()
	for _, l := range g.lookups {
		d.crew.Go(func() { d.keepFresh(ctx, g, l) })
	}
}

func (d *dispatcher) stopCrew() {
	close(d.tasks)
	d.dismissCrew()
	d.crew.Wait()
}
