package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/host/checkpoint"
	"github.com/weirstream/weir/operators"
	"github.com/weirstream/weir/plan"
)

// swap is a graph that is ready to take over.
type swap struct {
	graph *graph
	done  chan error
}

// Swap replaces the running job's plan, at a checkpoint, with one that has the same sources and sinks and can go on
// from its state. If it returns an error and the job still runs, the old plan does. Calls must not overlap.
func (j *Job) Swap(p *plan.Job) error {
	g, err := j.prepareSwap(p)
	if err != nil {
		return err
	}
	if err = j.loadLookups(g); err == nil {
		err = j.handOver(g)
	}
	if err != nil {
		for _, l := range g.lookups {
			j.stats.stateBytes.Add(-l.bytes)
		}
	}
	return err
}

func (j *Job) handOver(g *graph) error {
	s := &swap{graph: g, done: make(chan error, 1)}
	select {
	case j.swaps <- s:
		return <-s.done
	case <-j.ctx.Done():
		return context.Cause(j.ctx)
	}
}

// prepareSwap checks and builds the new graph while the old plan runs on.
func (j *Job) prepareSwap(p *plan.Job) (*graph, error) {
	g, err := j.connect(p)
	if err != nil {
		return nil, err
	}
	old := j.graph.Load()
	if err := j.sameEndpoints(&checkpoint.Manifest{Job: j.config.Name, Sources: j.stats.start, Sinks: old.sinkOutlines()}, g); err != nil {
		return nil, fmt.Errorf("the running job differs: %w", err)
	}
	for _, in := range g.sources {
		if was := old.sourceOf(in.step); !sameTable(was.step, in.step) && in.info.Guarantee == connectors.NoReplay {
			return nil, fmt.Errorf("it reads other fields, and %s cannot be opened again for them; restart the job", in.info.Identity)
		}
	}
	for name, table := range p.Lookups {
		if in, err := j.newInput(table.Source); err == nil && in.info.Guarantee == connectors.NoReplay {
			return nil, fmt.Errorf("the lookup table %s came from %s, which cannot be read again; restart the job", name, in.info.Identity)
		}
	}
	for _, out := range g.sinks {
		if was := old.sinkOf(out.step); sameTable(was.step, out.step) {
			out.info = was.info
		} else if out.info, err = j.checkSink(out); err != nil {
			return nil, err
		}
	}
	return g, j.build(g)
}

// checkSink tries a sink whose columns have changed, and returns what it learns.
func (j *Job) checkSink(out *output) (connectors.SinkInfo, error) {
	if out.info.AtEnd || out.info.Guarantee == connectors.ExactlyOnce && j.store == nil {
		return out.info, fmt.Errorf("it writes other fields, which %s cannot take midway; restart the job", out.info.Identity)
	}
	trial, err := newOutput(j.config.Connectors, out.step)
	if err != nil {
		return out.info, err
	}
	env := j.env(out.step.Name)
	env.Check, env.Fresh, env.RolledBack = true, true, true
	err = errors.Join(trial.open(j.ctx, env, nil), trial.close())
	return trial.info, err
}

func sameTable(a, b *plan.Step) bool { return reflect.DeepEqual(tableOf(a), tableOf(b)) }

// swap returns an error only if the job cannot go on.
func (d *dispatcher) swap(s *swap) error {
	began := time.Now()
	if err := d.settle(); err != nil {
		s.done <- err
		return err
	}
	old, g := d.graph.Load(), s.graph
	var running checkpoint.Manifest
	_, running.Clocks, running.Steps, _ = old.outline()
	if err := sameState(&running, g); err != nil {
		s.done <- fmt.Errorf("it cannot go on from the job's state: %w", err)
		return nil
	}
	err := d.replace(old, g)
	if s.done <- err; err == nil {
		d.stats.noteSwap(time.Since(began))
	}
	return err
}

// replace moves everything that lasts from the old graph to the new, while no chunk is under way.
func (d *dispatcher) replace(old, g *graph) error {
	if err := d.moveEndpoints(old, g); err != nil {
		return err
	}
	d.stopCrew()
	defer d.startCrew()
	for _, t := range g.clocks {
		if was := named(old.clocks, t.step.Name, func(t *timeStep) string { return t.step.Name }); was != nil {
			t.clock = (*was).clock
		}
		g.sourceOf(t.source).clock.Store(t.clock)
	}
	for _, k := range g.keyed {
		was := named(old.keyed, k.step.Name, func(k *keyedStep) string { return k.step.Name })
		if err := k.takeOver(*was); err != nil {
			return err
		}
	}
	for _, n := range g.nodes {
		if sink, ok := n.work.(*sinkStep); ok {
			sink.out = g.sinkOf(n.step)
		}
	}
	d.graph.Store(g)
	// The next checkpoint is the new plan's first. Taking it here would add the whole state's size to the pause.
	d.stats.changed.Store(true)
	d.stored = false
	return nil
}

// moveEndpoints keeps each source and sink whose table is the same, and reopens the others at a checkpoint.
func (d *dispatcher) moveEndpoints(old, g *graph) error {
	changed := false
	for _, in := range g.sources {
		changed = changed || !sameTable(old.sourceOf(in.step).step, in.step)
	}
	for _, out := range g.sinks {
		changed = changed || !sameTable(old.sinkOf(out.step).step, out.step)
	}
	if changed {
		if err := d.checkpointAndWait(connectors.Barrier{}); err != nil {
			return err
		}
	}
	for i, in := range g.sources {
		was := old.sourceOf(in.step)
		if was.chunks = 0; was.ended || sameTable(was.step, in.step) {
			g.sources[i] = was
			continue
		}
		was.stopReading()
		in.positions, in.now = was.positions, was.now
		in.records.Store(was.records.Load())
		in.bytes.Store(was.bytes.Load())
		if err := cmp.Or(was.close(), in.open(d.ctx, d.env(in.step.Name))); err != nil {
			return err
		}
		d.startReading(in)
	}
	for i, out := range g.sinks {
		was := old.sinkOf(out.step)
		if sameTable(was.step, out.step) {
			g.sinks[i] = was
			continue
		}
		var stored *checkpoint.Sink
		if d.store != nil {
			stored = named(d.last.Sinks, out.step.Name, sinkName)
		}
		out.rows.Store(was.rows.Load())
		if err := was.close(); err != nil {
			return err
		}
		if _, err := d.openSink(out, stored); err != nil {
			return err
		}
	}
	return nil
}

// takeOver moves the state of the step that k replaces: as it is if its shape is the same, else through a snapshot.
func (k *keyedStep) takeOver(was *keyedStep) error {
	stored := was.describe()
	for i, s := range k.shards {
		from := was.shards[i]
		s.rows = from.rows
		s.bytes.Store(from.bytes.Load())
		s.entries.Store(from.entries.Load())
		s.timers.Store(from.timers.Load())
		if stored.Equal(k.describe()) {
			s.operator = from.operator
			operators.Rebind(s.operator, k.step.Op)
			continue
		}
		var snapshot bytes.Buffer
		if err := from.operator.Snapshot(&snapshot); err != nil {
			return err
		}
		if err := s.operator.Restore(&snapshot, stored); err != nil {
			return err
		}
	}
	return nil
}
