package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/host/checkpoint"
)

const (
	// restFactor stretches the interval: the job runs at least this many times as long as a checkpoint took.
	restFactor = 15
	// stateCost is what writing state costs for each unit of its pause: the kernel goes on with it afterwards.
	stateCost = 2
	// longestSinkPause is the most that waiting for sinks counts towards that. More is an outage, which rest cannot help.
	longestSinkPause = 300 * time.Millisecond
	// idleInterval is how often a job in which nothing changes still checkpoints, so that files roll and markers live.
	idleInterval = time.Minute
)

func (d *dispatcher) schedule(pause time.Duration) {
	d.lastCheckpoint = time.Now()
	d.nextCheckpoint = d.lastCheckpoint.Add(max(d.config.CheckpointInterval, restFactor*pause))
}

func (d *dispatcher) checkpointDue() bool {
	select {
	case <-d.committed:
		d.committed = nil
	default:
	}
	now := time.Now()
	return d.committed == nil && now.After(d.nextCheckpoint) &&
		(d.stats.changed.Load() || now.Sub(d.lastCheckpoint) > idleInterval)
}

func (d *dispatcher) awaitCommit() {
	if d.committed != nil {
		<-d.committed
		d.committed = nil
	}
}

func (d *dispatcher) checkpointAndWait(b connectors.Barrier) error {
	if err := d.checkpoint(b); err != nil {
		return err
	}
	return d.settle()
}

// checkpoint pauses the job while state and sinks are written out, and leaves the rest to the background: making the
// files durable, then the sinks' commits, then the sources'.
func (d *dispatcher) checkpoint(b connectors.Barrier) error {
	if err := d.settle(); err != nil {
		return err
	}
	select {
	case <-d.requested:
	default:
	}
	began := time.Now()
	g := d.graph.Load()
	b.Epoch = d.last.Epoch + 1
	m := &checkpoint.Manifest{Job: d.config.Name, Run: d.runID, Epoch: b.Epoch, Taken: began.UTC(), Now: d.now, Finished: b.End}
	var draft *checkpoint.Draft
	if d.store != nil {
		draft = d.store.Begin(d.scratch.path, m)
	}
	if err := d.capture(g, b, m, draft); err != nil {
		if draft != nil {
			draft.Discard()
		}
		return err
	}
	pause := time.Since(began)
	d.last = m
	d.schedule(max(stateCost*d.statePause, min(pause, longestSinkPause)))
	committed := make(chan struct{})
	d.committed = committed
	go func() {
		defer close(committed)
		if err := d.commit(g, m, draft); err != nil {
			d.cancel(err)
		} else if draft != nil {
			d.stats.noteCheckpoint(CheckpointStatus{Epoch: m.Epoch, Taken: began, Bytes: m.Size(), Pause: pause, Duration: time.Since(began)})
		}
	}()
	return nil
}

// capture fills in the manifest. With no draft it only has the sinks prepare.
func (d *dispatcher) capture(g *graph, b connectors.Barrier, m *checkpoint.Manifest, draft *checkpoint.Draft) (err error) {
	d.stats.changed.Store(false)
	m.Sources, m.Clocks, m.Steps, m.Sinks = g.outline()
	var sinks, state errgroup.Group
	began := time.Now()
	for i, out := range g.sinks {
		sinks.Go(func() error { return out.prepare(d.ctx, b, draft, &m.Sinks[i]) })
	}
	if d.stored {
		m.Steps = d.last.Steps
	} else if d.stored = draft != nil; d.stored {
		for i, k := range g.keyed {
			for n, s := range k.shards {
				state.Go(func() (err error) {
					m.Steps[i].Shards[n], err = draft.Add(s.operator.Snapshot)
					return err
				})
			}
		}
	}
	err = state.Wait()
	d.statePause = time.Since(began)
	if err = cmp.Or(sinks.Wait(), err); err != nil {
		return err
	}
	// The letters come last, since a sink may refuse a row as it prepares.
	if m.Unparked, err = d.letters.writeParked(d.ctx); err != nil {
		return err
	}
	m.Letters = d.letters.out.outline()
	m.LettersPending, d.letters.pending = d.letters.pending, false
	return d.letters.out.prepare(d.ctx, b, draft, &m.Letters)
}

// outline describes the graph as a manifest does, without the parts.
func (g *graph) outline() (sources []checkpoint.Source, clocks []checkpoint.Clock, steps []checkpoint.Step, sinks []checkpoint.Sink) {
	for _, in := range g.sources {
		sources = append(sources, checkpoint.Source{Step: in.step.Name, Identity: in.info.Identity, Positions: in.sortedPositions(), Ended: in.ended})
	}
	for _, t := range g.clocks {
		watermark, partitions := t.clock.save()
		clocks = append(clocks, checkpoint.Clock{Step: t.step.Name, Field: t.field(), Watermark: watermark, Partitions: partitions})
	}
	for _, k := range g.keyed {
		size := k.size()
		steps = append(steps, checkpoint.Step{
			Step: k.step.Name, Description: k.describe(), EventTime: k.eventTime,
			Rows: k.shards[0].rows, Entries: size.Entries, Timers: size.Timers, Shards: make([]checkpoint.Part, len(k.shards)),
		})
	}
	return sources, clocks, steps, g.sinkOutlines()
}

func (g *graph) sinkOutlines() (sinks []checkpoint.Sink) {
	for _, out := range g.sinks {
		sinks = append(sinks, out.outline())
	}
	return sinks
}

func (out *output) outline() checkpoint.Sink {
	return checkpoint.Sink{Step: out.step.Name, Identity: out.info.Identity, Run: out.run}
}

func (out *output) prepare(ctx context.Context, b connectors.Barrier, draft *checkpoint.Draft, into *checkpoint.Sink) (err error) {
	if draft == nil {
		return out.sink.Prepare(ctx, b, io.Discard)
	}
	into.State, err = draft.Add(func(w io.Writer) error { return out.sink.Prepare(ctx, b, w) })
	return err
}

func (j *Job) commit(g *graph, m *checkpoint.Manifest, draft *checkpoint.Draft) error {
	if draft != nil {
		if err := draft.Commit(j.ctx, m); err != nil {
			return err
		}
	}
	var sinks errgroup.Group
	for _, out := range append(slices.Clone(g.sinks), j.letters.out) {
		sinks.Go(func() error { return out.sink.Commit(j.ctx) })
	}
	if err := sinks.Wait(); err != nil {
		return err
	}
	var err error
	for i, in := range g.sources {
		if in.opened {
			err = errors.Join(err, in.source.Commit(j.ctx, m.Sources[i].Positions))
		}
	}
	if err != nil {
		return fmt.Errorf("tell the source what has been processed: %w", err)
	}
	return nil
}
