package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/operators"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// lookup is the reference table of one lookup step. A refresh builds another and swaps it in, so readers take no lock.
type lookup struct {
	op    *plan.Lookup
	table atomic.Pointer[operators.LookupTable]
	bytes int64
}

func (j *Job) loadLookups(g *graph) error {
	for _, l := range g.lookups {
		if err := j.loadLookup(j.ctx, g, l); err != nil {
			return fmt.Errorf("lookup table %s: %w", l.op.Table, err)
		}
	}
	return nil
}

func (j *Job) keepFresh(ctx context.Context, g *graph, l *lookup) {
	defer func() { j.stats.stateBytes.Add(-l.bytes) }()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(cmp.Or(g.plan.Lookups[l.op.Table].Refresh, j.config.LookupRefresh)):
		}
		if err := j.loadLookup(ctx, g, l); err != nil && ctx.Err() == nil {
			j.config.Log.Warn("a lookup table could not be refreshed, and stays as it was", "table", l.op.Table, "cause", err)
		}
	}
}

func (j *Job) loadLookup(ctx context.Context, g *graph, l *lookup) (err error) {
	root := g.plan.Lookups[l.op.Table].Source
	in, err := j.newInput(root)
	switch {
	case err != nil:
		return err
	case !in.info.Bounded:
		return root.Explain(fmt.Errorf("%s does not end, and a lookup table is read whole; bound it, as with scan.bounded.mode=latest-offset", in.info.Identity))
	case in.info.Guarantee == connectors.NoReplay && l.table.Load() != nil:
		return nil
	}
	env := j.env(root.Name)
	env.Durable, env.Stateful, env.RequestCheckpoint = false, false, func() {}
	defer in.close()
	if err := in.open(ctx, env); err != nil || j.config.Check {
		return err
	}
	loader := tableLoader{job: j, root: root, table: operators.NewLookupTable(l.op.Row, l.op.TableKeys)}
	defer loader.worker.Close()
	if op, err := g.normalizer(in); err != nil {
		return err
	} else if op != nil {
		op.TTL = 0 // however long the table takes to read
		loader.router = operators.NewRouter(op, root.Schema, 1)
		if loader.normalize, err = operators.New(op, root.Schema, 0, 1); err != nil {
			return err
		}
	}
	if err := loader.read(ctx, in.source); err != nil {
		j.stats.stateBytes.Add(-loader.bytes)
		return err
	}
	l.table.Store(loader.table)
	j.stats.stateBytes.Add(-l.bytes)
	l.bytes = loader.bytes
	return nil
}

type tableLoader struct {
	job    *Job
	root   *plan.Step
	worker plan.Worker
	table  *operators.LookupTable
	bytes  int64
	// normalize, if set, leaves only the latest row of each primary key.
	normalize operators.Operator
	router    *operators.Router
}

func (t *tableLoader) read(ctx context.Context, source connectors.Source) error {
	for {
		chunk, err := source.Read(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil && chunk.Records != nil {
			err = t.decode(chunk.Records)
		}
		if err != nil {
			return err
		}
	}
}

func (t *tableLoader) decode(records connectors.Records) error {
	defer records.Release()
	fail := func(index int, cause error) error { return fmt.Errorf("%s: %w", records.Describe(index).Place, cause) }
	t.worker.Now = processingTime(0)
	batch, count, err := records.Decode(&t.worker, fail)
	if err != nil {
		return err
	} else if t.normalize == nil {
		return t.add(t.root, batch, fail)
	}
	stamped := *batch
	stamped.Times = make([]int64, batch.Len)
	add := func(out *operators.Output) error { return t.add(t.root, out.Batch, fail) }
	rest, err := t.normalize.Process(&operators.Input{
		Batch: &stamped, Part: &t.router.Split(&stamped)[0], Worker: &t.worker,
		Timeline: operators.Timeline{After: make([]int64, max(count, 1)), Through: max(count, 1)},
		Fail:     func(row int, cause error) error { return fail(int(batch.Origins[row]), cause) },
	}, add)
	if err != nil || rest == nil {
		return err
	}
	return add(rest)
}

// add runs what step emitted through the maps after it, and into the table.
func (t *tableLoader) add(step *plan.Step, b *record.Batch, fail plan.Fail) error {
	if len(step.Next) == 0 {
		t.table.Add(b)
		_, bytes := t.table.Size()
		grown := bytes - t.bytes
		t.bytes = bytes
		return t.job.grow(grown)
	}
	step = step.Next[0]
	function := plan.Local(&t.worker, step, func() plan.Function { return step.Op.(*plan.Map).New(&t.worker) })
	for from := 0; from < b.Len; {
		out, next, err := function.Apply(b, from, func(row int, cause error) error { return fail(int(b.Origins[row]), cause) })
		if err == nil {
			err = t.add(step, out, fail)
		}
		if from = next; err != nil {
			return err
		}
	}
	return nil
}
