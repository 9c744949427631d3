package host

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/operators"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// graph is a plan made runnable. A swap replaces it, and moves its sources, sinks and state into the new one.
type graph struct {
	plan    *plan.Job
	sources []*input
	sinks   []*output

	roots   []*node // one for each source
	nodes   []*node // parents first
	clocks  []*timeStep
	keyed   []*keyedStep
	lookups []*lookup
	// relays says that a sink is a connectors.Relay, for which time passes as for a keyed step.
	relays bool
}

// node is a step of the plan at work.
type node struct {
	step  *plan.Step
	index int
	// in is the schema of the rows that it takes.
	in   record.Schema
	next []*node
	work interface {
		push(p *pass, f flow) error
	}
	// sole says that no other branch and no keyed step has had a record that reaches this step, so a record that
	// fails here can be fed back in without counting twice.
	sole bool
	// pastKey says that the step's rows are the results of a keyed step.
	pastKey bool

	rowsIn, rowsOut, failed, late, busy, waiting atomic.Int64
}

// connect makes a plan's sources and sinks, without opening them.
func (j *Job) connect(p *plan.Job) (*graph, error) {
	g := &graph{plan: p}
	names := map[string]bool{}
	for _, root := range p.Sources {
		in, err := j.newInput(root)
		if err != nil {
			return nil, err
		}
		g.sources = append(g.sources, in)
		for step := range root.All() {
			if names[step.Name] {
				return nil, step.Explain(fmt.Errorf("two steps are named %q", step.Name))
			}
			names[step.Name] = true
			if _, ok := step.Op.(*plan.Sink); ok {
				out, err := newOutput(j.config.Connectors, step)
				if err != nil {
					return nil, err
				}
				g.sinks = append(g.sinks, out)
			}
		}
	}
	return g, nil
}

func (g *graph) sourceOf(step *plan.Step) *input {
	return g.sources[slices.IndexFunc(g.sources, func(in *input) bool { return in.step.Name == step.Name })]
}

func (g *graph) sinkOf(step *plan.Step) *output {
	return g.sinks[slices.IndexFunc(g.sinks, func(out *output) bool { return out.step.Name == step.Name })]
}

func (g *graph) readsBroker() bool {
	return slices.ContainsFunc(g.sources, func(in *input) bool { return in.info.Broker })
}

func (g *graph) bounded() bool {
	return !slices.ContainsFunc(g.sources, func(in *input) bool { return !in.info.Bounded })
}

func (g *graph) stateful() bool {
	return slices.ContainsFunc(g.plan.Sources, hasKeyedStep)
}

func hasKeyedStep(root *plan.Step) bool {
	for step := range root.All() {
		if isKeyed(step.Op) {
			return true
		}
	}
	return false
}

func isKeyed(op plan.Op) bool {
	switch op.(type) {
	case *plan.Aggregate, *plan.Process, *plan.Normalize, *plan.Settle, *plan.Final:
		return true
	}
	return false
}

func (g *graph) guarantee() connectors.Guarantee {
	least := connectors.ExactlyOnce
	for _, in := range g.sources {
		least = min(least, in.info.Guarantee)
	}
	for _, out := range g.sinks {
		least = min(least, out.info.Guarantee)
	}
	return least
}

// build resolves the plan, and makes its nodes with empty state.
func (j *Job) build(g *graph) error {
	if err := g.resolve(); err != nil {
		return err
	}
	for _, in := range g.sources {
		root, err := j.buildNode(g, in.step, place{source: in, sole: true})
		if err != nil {
			return err
		}
		g.roots = append(g.roots, root)
	}
	return nil
}

// place is what a step inherits from the steps before it.
type place struct {
	source                   *input
	in                       record.Schema
	sole, pastKey, eventTime bool
}

func (j *Job) buildNode(g *graph, step *plan.Step, at place) (*node, error) {
	n := &node{step: step, index: len(g.nodes), in: at.in, sole: at.sole, pastKey: at.pastKey}
	g.nodes = append(g.nodes, n)
	switch op := step.Op.(type) {
	case *plan.Source:
	case *plan.Map:
		n.work = &mapStep{node: n, create: op.New}
	case *plan.Lookup:
		l := &lookup{op: op}
		g.lookups = append(g.lookups, l)
		n.work = &mapStep{node: n, create: func(*plan.Worker) plan.Function {
			return operators.NewJoin(op, n.in, l.table.Load)
		}}
	case *plan.Time:
		t := j.newTimeStep(n, op, at.source)
		g.clocks = append(g.clocks, t)
		n.work, at.eventTime = t, true
	case *plan.Sink:
		out := g.sinkOf(step)
		if out.info.AtEnd && !at.source.info.Bounded && j.config.State != "" && !j.config.Drain {
			return nil, step.Explain(fmt.Errorf("%s would appear only when the input ends, and %s does not end; write to a folder, or use --drain",
				out.info.Identity, at.source.info.Identity))
		}
		_, relays := out.sink.(connectors.Relay)
		n.work, g.relays = &sinkStep{node: n, out: out}, g.relays || relays
	default:
		k, err := j.newKeyedStep(n, at.eventTime)
		if err != nil {
			return nil, step.Explain(err)
		}
		g.keyed = append(g.keyed, k)
		_, passesRecords := op.(*plan.Normalize)
		n.work, at.sole, at.pastKey = k, false, at.pastKey || !passesRecords
	}
	at.in, at.sole = step.Schema, at.sole && len(step.Next) == 1
	for _, next := range step.Next {
		child, err := j.buildNode(g, next, at)
		if err != nil {
			return nil, err
		}
		n.next = append(n.next, child)
	}
	return n, nil
}
