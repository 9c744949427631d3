package host

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/connectors"
)

// tickInterval is how often time moves while no input comes, and so how late a processing-time window can fire.
const tickInterval = 20 * time.Millisecond

// dispatcher numbers chunks and gives each a worker. It alone decides what happens between two chunks: a
// checkpoint, a swap, the end.
type dispatcher struct {
	*Job
	// gate is held to number a chunk, and to do anything between two. It guards the rest.
	gate  baton
	stops chan readerStop
	// free has the workers that have no task, and underWay counts the others.
	free     chan *pass
	underWay sync.WaitGroup
	// The workers, their assistants and the refreshers of lookups belong to one graph.
	crew           []*pass
	refreshers     sync.WaitGroup
	stopRefreshers context.CancelFunc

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

func newDispatcher(j *Job) *dispatcher {
	return &dispatcher{Job: j, gate: make(baton, 1), stops: make(chan readerStop), now: j.last.Now}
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
		d.gate.put()
		var event func() error
		stopping := false
		select {
		case s := <-d.stops:
			event = func() error { return d.readerStopped(s) }
		case <-ticker.C:
			event = d.tick
		case <-d.requested:
			event = func() error { return d.checkpoint(connectors.Barrier{}) }
		case s := <-d.swaps:
			event = func() error { return d.swap(s) }
		case <-d.stopping:
			event, stopping = d.stop, true
		case <-d.ctx.Done():
			event = func() error { return context.Cause(d.ctx) }
		}
		<-d.gate
		if err := event(); err != nil || stopping {
			return err
		}
	}
	return d.finish()
}

func (d *dispatcher) inputEnded() bool {
	return !slices.ContainsFunc(d.graph.Load().sources, func(in *input) bool { return !in.ended })
}

func (d *dispatcher) endInput(in *input) {
	in.ended = true
	d.stats.changed.Store(true)
	go d.work(d.dispatch(task{source: in, end: true}))
}

// dispatch numbers a task and waits for a free worker, which is how a slow sink slows the source. The caller must see
// that the worker is put to work.
func (d *dispatcher) dispatch(t task) *pass {
	g, in := d.graph.Load(), t.source
	d.now = processingTime(d.now)
	t.root, t.number, t.overall = g.roots[slices.Index(g.sources, in)], in.chunks, d.dispatched
	t.before, t.now, t.caughtUp = in.now, d.now, in.caughtUp
	in.chunks, in.now = in.chunks+1, d.now
	d.dispatched, d.stored = d.dispatched+1, false
	p := <-d.free
	p.task = t
	d.underWay.Add(1)
	return p
}

func (d *dispatcher) work(p *pass) {
	if d.ctx.Err() == nil {
		p.run()
	}
	d.free <- p
	d.underWay.Done()
}

func (d *dispatcher) tick() error {
	for _, in := range d.graph.Load().sources {
		// A source that nobody is waiting for may have records, and must not seem idle.
		quiet := processingTime(d.now)-max(in.now, in.awaitedSince.Load()) >= tickInterval.Milliseconds()/2
		if quiet && !in.ended && (hasKeyedStep(in.step) || d.graph.Load().relays) {
			go d.work(d.dispatch(task{source: in}))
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
			go d.work(d.receive(in, *chunk))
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
			d.endInput(in)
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
	n := d.config.Parallelism
	assistants := make(chan *pass, n)
	hire := func(into chan *pass) {
		p := &pass{job: d.Job, wake: make(baton, 1), assistants: assistants}
		d.crew = append(d.crew, p)
		into <- p
	}
	d.free = make(chan *pass, n)
	for range n {
		if hire(d.free); n > 1 {
			hire(assistants)
		}
	}
	var ctx context.Context
	ctx, d.stopRefreshers = context.WithCancel(d.ctx)
	g := d.graph.Load()
	for _, l := range g.lookups {
		d.refreshers.Go(func() { d.keepFresh(ctx, g, l) })
	}
}

func (d *dispatcher) stopCrew() {
	d.stopRefreshers()
	d.refreshers.Wait()
	d.underWay.Wait()
	for _, p := range d.crew {
		_ = p.worker.Close()
	}
	d.crew = nil
}
