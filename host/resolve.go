package host

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/plan"
)

// stream is what is known of the rows between two steps.
type stream struct {
	// updating says that rows may be retracted, and why.
	updating string
	// clean says that every retraction matches an earlier row.
	clean bool
	// key, if not nil, has columns that no two live rows share.
	key       []int
	eventTime bool
	// behind is how many milliseconds rows may be behind the watermark, having waited for late ones.
	behind int64
}

// resolver fits one source's tree to its source and sinks: it decides how each result that updates is emitted, adds
// the steps that a changelog needs, and refuses what cannot be right.
type resolver struct {
	graph   *graph
	bounded bool
}

// Resolved describes a plan, and its sources and sinks by the names of their steps.
type Resolved struct {
	Status      Status
	Sources     map[string]connectors.Source
	Sinks       map[string]connectors.SinkInfo
	DeadLetters connectors.SinkInfo
}

// Resolve fits a plan to its sources and sinks as Open would, so that it can be cut into parts. The sources that it
// returns have not been opened. It changes nothing outside, and connects only to sinks that must ask for their key.
func Resolve(ctx context.Context, p *plan.Job, config Config) (*Resolved, error) {
	j := &Job{config: config.WithDefaults(p), runID: config.Run}
	j.ctx, j.config.Check, j.config.State = ctx, true, ""
	g, err := j.connect(p)
	if err != nil {
		return nil, err
	}
	j.graph.Store(g)
	if j.letters, err = j.newDeadLetters(); err != nil {
		return nil, err
	}
	e := &Resolved{Sources: map[string]connectors.Source{}, Sinks: map[string]connectors.SinkInfo{}, DeadLetters: j.letters.out.info}
	for _, in := range g.sources {
		e.Sources[in.step.Name] = in.source
	}
	for _, out := range g.sinks {
		if config.Check || accepts(out) != out.info.Accepts {
			if err := errors.Join(out.open(ctx, j.env(out.step.Name), nil), out.close()); err != nil {
				return nil, err
			}
		}
		e.Sinks[out.step.Name] = out.info
	}
	if err = j.build(g); err == nil && config.Check {
		err = j.loadLookups(g)
	}
	e.Status = j.Status()
	return e, err
}

func (g *graph) resolve() error {
	if g.plan.Resolved {
		return nil
	}
	g.plan.Resolved = true
	for _, in := range g.sources {
		if err := g.resolveSource(in); err != nil {
			return err
		}
	}
	return nil
}

func (g *graph) resolveSource(in *input) error {
	r := resolver{graph: g, bounded: in.info.Bounded}
	step := in.step
	if g.plan.Batch && !r.bounded {
		return step.Explain(fmt.Errorf("batch mode needs input that ends, and %s does not; bound it, or run in streaming mode", in.info.Identity))
	}
	var s stream
	if in.info.Changelog {
		s.updating = in.info.Identity + " is a changelog"
	}
	normalize, err := g.normalizer(in)
	if err != nil {
		return err
	}
	if normalize != nil {
		next := step.Next
		step.Next = nil
		step = step.Then(step.Name+"/normalize", normalize)
		step.Next, s.key, s.clean = next, normalize.Keys, true
	}
	return r.children(step, s)
}

// normalizer returns the op that must follow a changelog with a primary key, and nil for any other source.
func (g *graph) normalizer(in *input) (*plan.Normalize, error) {
	var keys []int
	for _, name := range tableOf(in.step).PrimaryKey {
		keys = append(keys, in.step.Schema.LooseIndex(name))
	}
	switch {
	case !in.info.Changelog:
	case slices.Contains(keys, -1):
		return nil, in.step.Explain(fmt.Errorf("the job must read every column of the primary key of %s", in.info.Identity))
	case keys != nil:
		return &plan.Normalize{Keys: keys, Upserts: in.info.Upserts, TTL: tableOf(in.step).ChangeTTL}, nil
	case g.plan.DuplicateChanges || in.info.Upserts:
		return nil, in.step.Explain(fmt.Errorf("%s needs a PRIMARY KEY, by which to tell which row a change is for", in.info.Identity))
	}
	return nil, nil
}

func (r resolver) children(parent *plan.Step, s stream) error {
	for i, step := range parent.Next {
		out, before, err := r.step(step, s)
		if err != nil {
			return step.Explain(err)
		}
		if before != nil {
			parent.Next[i] = &plan.Step{Name: step.Name + "/rows", Op: before, Schema: parent.Schema, Next: []*plan.Step{step}}
		}
		if err := r.children(step, out); err != nil {
			return err
		}
	}
	return nil
}

// step returns what a step emits, and an op that must come before it, if any.
func (r resolver) step(step *plan.Step, s stream) (stream, plan.Op, error) {
	switch op := step.Op.(type) {
	case *plan.Map:
		s.key, s.clean = copiedKey(s.key, op.Copies), s.clean && op.Repeatable && op.Changes == plan.InheritChanges
		if op.Changes == plan.ReadChanges {
			s.updating, s.key = "", nil
		} else if op.Changes == plan.SetChanges && s.updating == "" {
			s.updating = "step " + step.Name + " sets each row's change"
		}
	case *plan.Time:
		s.eventTime, s.behind = true, 0
		if r.graph.plan.Batch {
			op.Watermark = plan.AtEnd
		}
		if op.Watermark == plan.AtEnd && !r.bounded {
			return s, nil, errors.New("event time on input that does not end needs a declared delay: set --max-delay to how far out of order a record can be, such as 5s")
		}
	case *plan.Lookup:
		s.key, s.clean = nil, false
		if s.updating != "" && !r.bounded {
			return s, nil, fmt.Errorf("a lookup cannot follow rows that update (%s): after a refresh, a retraction would meet another row than its insert did; look up before aggregating", s.updating)
		}
	case *plan.Aggregate:
		out, err := r.aggregate(step, op, s)
		return out, nil, err
	case *plan.Process:
		if s.updating != "" && !op.ReadsChanges {
			return s, nil, cannotRetract(step, s)
		}
		s.updating, s.key = "", nil
	case *plan.Sink:
		before, err := r.sink(r.graph.sinkOf(step), s)
		return s, before, err
	}
	return s, nil, nil
}

func cannotRetract(step *plan.Step, s stream) error {
	return fmt.Errorf("step %s is a module's function, which cannot take a row back, and its input updates: %s; "+
		"use the host's Count, Sum, Min, Max or Avg; or, if a step updates, give that step a window in time with no allowed lateness; "+
		"or, if the source does, give the module's input a change field and handle each kind", step.Name, s.updating)
}

func (r resolver) aggregate(step *plan.Step, op *plan.Aggregate, s stream) (stream, error) {
	op.Retractions, op.Clean = s.updating != "", s.clean
	switch {
	case op.Retractions && op.Fold != nil:
		return s, cannotRetract(step, s)
	case op.Retractions && op.Window.Kind == plan.Count:
		return s, fmt.Errorf("a count window cannot take a row back, and its input updates: %s; use a window of time, or none", s.updating)
	case op.Retractions && op.Window.Timed() && !s.eventTime:
		return s, fmt.Errorf("a processing-time window cannot take back a row of an earlier window, and its input updates: %s; use event time, or no window", s.updating)
	}
	out := stream{clean: true, eventTime: s.eventTime, behind: s.behind, key: make([]int, len(op.Keys))}
	for i := range out.key {
		out.key[i] = i
	}
	switch w := op.Window; w.Kind {
	case plan.NoWindow:
		out.updating = "step " + step.Name + " has no window"
	case plan.Count:
		out.key = nil
	default:
		out.key = append(out.key, len(step.Schema)-2, len(step.Schema)-1)
		if w.Lateness > 0 && s.eventTime {
			out.updating = "step " + step.Name + " allows lateness"
		}
	}
	if op.Window.Timed() {
		op.Window.Lateness += s.behind
	}
	switch {
	case out.updating == "" && (s.behind == 0 || !op.Window.Timed()):
	case out.updating == "" || r.bounded && !slices.ContainsFunc(step.Next, r.followsUpdates):
		op.Emit, out.updating, out.behind = plan.EmitFinal, "", max(s.behind, op.Window.Lateness)
	case r.allReplace(step, out.key):
		op.Emit = plan.EmitUpserts
	}
	return out, nil
}

// followsUpdates reports whether anything from step on makes use of a result before it is final.
func (r resolver) followsUpdates(step *plan.Step) bool {
	switch op := step.Op.(type) {
	case *plan.Sink:
		return !r.graph.plan.Batch && accepts(r.graph.sinkOf(step)) != connectors.Inserts
	case *plan.Map:
		if op.Changes == plan.ReadChanges {
			return true
		}
	case *plan.Aggregate:
		if op.Fold != nil || op.Window.Kind != plan.NoWindow {
			return false
		}
	case *plan.Process:
		return op.ReadsChanges
	}
	return slices.ContainsFunc(step.Next, r.followsUpdates)
}

// allReplace reports whether everything after step just replaces a key's row, and so has no use for -U.
func (r resolver) allReplace(step *plan.Step, key []int) bool {
	return !slices.ContainsFunc(step.Next, func(next *plan.Step) bool {
		switch op := next.Op.(type) {
		case *plan.Map:
			return !op.OneToOne || op.Changes != plan.InheritChanges || !r.allReplace(next, copiedKey(key, op.Copies))
		case *plan.Sink:
			out := r.graph.sinkOf(next)
			sameKey := determines(out.info.Key, key) && determines(key, out.info.Key)
			return r.graph.plan.Batch || accepts(out) != connectors.Updates && (accepts(out) != connectors.Upserts || !sameKey)
		}
		return true
	})
}

func accepts(out *output) connectors.Accepts {
	if out.info.Accepts == connectors.Upserts && len(out.info.Key) == 0 {
		return connectors.Inserts
	}
	return out.info.Accepts
}

func (r resolver) sink(out *output, s stream) (plan.Op, error) {
	switch {
	case s.updating == "":
	case accepts(out) == connectors.Inserts && !r.bounded:
		return nil, fmt.Errorf("%s only appends, and the result updates for as long as the input goes on: %s; "+
			"aggregate in a window, or write to print, upsert-kafka, a table with a primary key or a change format such as debezium-json",
			out.info.Identity, s.updating)
	case accepts(out) == connectors.Inserts || r.graph.plan.Batch:
		return &plan.Final{}, nil
	case accepts(out) == connectors.Upserts && !determines(out.info.Key, s.key):
		return &plan.Settle{Keys: out.info.Key}, nil
	}
	return nil, nil
}

// determines reports whether columns include all of a known key.
func determines(columns, key []int) bool {
	return key != nil && !slices.ContainsFunc(key, func(c int) bool { return !slices.Contains(columns, c) })
}

func copiedKey(key, copies []int) []int {
	if key == nil || copies == nil {
		return nil
	}
	copied := make([]int, len(key))
	for i, c := range key {
		if copied[i] = slices.Index(copies, c); copied[i] < 0 {
			return nil
		}
	}
	return copied
}
