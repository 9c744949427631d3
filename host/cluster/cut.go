package cluster

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/kafka"
	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/host/shuffle"
	"github.com/weirstream/weir/operators"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// stage is a source or a keyed step, with all that follows it up to the next keyed steps.
type stage struct {
	index int
	// root is a source of the connector taskConnector, as are the sinks that stand for later stages.
	root *plan.Step
	// brokers are those of the job's source that the stage descends from, and input describes that source.
	brokers *kafka.Brokers
	input   connectors.SourceInfo

	// A first stage has source, and any other the route from its parent.
	source connectors.Source
	route  *shuffle.Route
	parent *stage
	// outlets has the routes to later stages, by the names of their sinks' tables.
	outlets map[string]*shuffle.Route

	// shape spells what all processes must agree on.
	shape []string
	// tasks is their number, which in a first stage grows with the input's partitions.
	tasks atomic.Int64
}

const taskConnector = "task"

func (s *stage) isFirst() bool { return s.parent == nil }

func (s *stage) size() int { return int(s.tasks.Load()) }

func (s *stage) growTo(tasks int) {
	for known := s.size(); known < tasks; known = s.size() {
		s.tasks.CompareAndSwap(int64(known), int64(tasks))
	}
}

func refuseEndpoints(p *plan.Job, whole *host.Resolved) error {
	for _, root := range p.Sources {
		if source := whole.Sources[root.Name]; kafka.BrokersOf(source) == nil {
			return root.Explain(fmt.Errorf("a cluster shares out the partitions of Kafka topics, and %s is not one; put the records in a topic, or run without --cluster",
				source.Info().Identity))
		}
		for step := range root.All() {
			if info, isSink := whole.Sinks[step.Name]; isSink {
				if err := refuseSink(info); err != nil {
					return step.Explain(err)
				}
			}
		}
	}
	if err := refuseSink(whole.DeadLetters); err != nil {
		return fmt.Errorf("dead letters: %w", err)
	}
	return nil
}

func refuseSink(info connectors.SinkInfo) error {
	switch {
	case info.Guarantee != connectors.ExactlyOnce:
		return fmt.Errorf("%s is written as rows come, so a process that has lost its task could not be kept from writing; "+
			"a cluster needs a sink that commits: Kafka or MySQL, exactly once, or a folder", info.Identity)
	case info.OneWriter:
		return fmt.Errorf("%s is a single file, and a cluster has many writers; name a folder that every process reaches, with a closing slash", info.Identity)
	}
	return nil
}

// cut returns the stages of a resolved plan, parents first. It takes the plan's steps apart.
func cut(p *plan.Job, whole *host.Resolved) []*stage {
	c := cutter{sinks: whole.Sinks}
	for _, root := range p.Sources {
		source := whole.Sources[root.Name]
		first := &stage{root: root, brokers: kafka.BrokersOf(source), input: source.Info(), source: source}
		first.shape = []string{"reads " + first.input.Identity}
		if first.input.Bounded {
			first.shape[0] += " up to an end"
		}
		root.Op = &plan.Source{Table: taskTable("", root.Schema)}
		c.add(first, root, false)
	}
	return c.stages
}

type cutter struct {
	sinks  map[string]connectors.SinkInfo
	stages []*stage
}

func (c *cutter) add(s *stage, from *plan.Step, eventTime bool) {
	s.index, s.outlets = len(c.stages), map[string]*shuffle.Route{}
	c.stages = append(c.stages, s)
	c.walk(s, from, eventTime)
}

func (c *cutter) walk(s *stage, parent *plan.Step, eventTime bool) {
	for i, step := range parent.Next {
		switch op := step.Op.(type) {
		case *plan.Map, *plan.Lookup:
			c.walk(s, step, eventTime)
		case *plan.Time:
			s.shape = append(s.shape, "takes event time from "+parent.Schema[op.Column].Name)
			c.walk(s, step, true)
		case *plan.Sink:
			s.shape = append(s.shape, fmt.Sprintf("writes %s in step %s", c.sinks[step.Name].Identity, step.Name))
		default:
			shown := step.Shown
			route := newRoute(s, parent.Schema, step, eventTime)
			sink := &plan.Sink{Table: taskTable(step.Name, parent.Schema)}
			s.outlets[step.Name] = route
			parent.Next[i] = &plan.Step{Name: "shuffle to " + step.Name, Op: sink, Schema: parent.Schema, Shown: shown}
			c.add(newStage(s, route, step), step, eventTime)
		}
	}
}

// newRoute also makes a step that is combined merge what the senders have made.
func newRoute(from *stage, in record.Schema, step *plan.Step, eventTime bool) *shuffle.Route {
	route := &shuffle.Route{
		Brokers: from.brokers, To: step.Op, Schema: in, EventTime: eventTime,
		TimedLater: anyAfter(step, func(op plan.Op) bool { _, is := op.(*plan.Time); return is }),
	}
	if a, ok := step.Op.(*plan.Aggregate); ok && (a.Window.Timed() || !anyAfter(step, seesEachUpdate)) {
		if route.Combine(); route.To != step.Op {
			step.Op, step.Shown = route.To, nil
		}
	}
	return route
}

// seesEachUpdate reports whether a step's results would differ if a running total skipped some of its values.
func seesEachUpdate(op plan.Op) bool {
	switch op := op.(type) {
	case *plan.Map:
		return op.Changes == plan.ReadChanges
	case *plan.Aggregate:
		return op.Window.Kind != plan.NoWindow
	case *plan.Process, *plan.Time:
		return true
	}
	return false
}

func anyAfter(step *plan.Step, holds func(plan.Op) bool) bool {
	return slices.ContainsFunc(step.Next, func(next *plan.Step) bool { return holds(next.Op) || anyAfter(next, holds) })
}

func newStage(parent *stage, route *shuffle.Route, keyed *plan.Step) *stage {
	s := &stage{
		root:    plan.NewSource("shuffle for "+keyed.Name, taskTable("", route.Schema)),
		brokers: parent.brokers, input: parent.input, route: route, parent: parent,
	}
	last := s.root
	if route.EventTime {
		last = last.Then("watermark for "+keyed.Name, &plan.Time{Watermark: plan.BySource})
	}
	last.Next = []*plan.Step{keyed}
	key := route.Schema.Pick(operators.KeyColumns(route.To, route.Schema))
	s.shape = []string{fmt.Sprintf("sends (%s) from stage %d to step %s by the key (%s)%s", route.Schema, parent.index, keyed.Name, key, route.Combining())}
	return s
}

func taskTable(name string, schema record.Schema) *plan.Table {
	table := &plan.Table{Name: name, Options: map[string]string{"connector": taskConnector}}
	for _, field := range schema {
		table.Columns = append(table.Columns, plan.Column{Field: field})
	}
	return table
}

// taskPlan returns a plan of the stage for one task.
func (s *stage) taskPlan(whole *plan.Job) *plan.Job {
	p := *whole
	p.Sources, p.Lookups = []*plan.Step{clone(s.root)}, map[string]*plan.LookupTable{}
	for step := range s.root.All() {
		if lookup, ok := step.Op.(*plan.Lookup); ok {
			table := *whole.Lookups[lookup.Table]
			table.Source = clone(table.Source)
			p.Lookups[lookup.Table] = &table
		}
	}
	return &p
}

// clone copies a tree with its tables, which a connector may complete.
func clone(step *plan.Step) *plan.Step {
	copied := *step
	switch op := step.Op.(type) {
	case *plan.Source:
		copied.Op = &plan.Source{Table: new(*op.Table)}
	case *plan.Sink:
		copied.Op = &plan.Sink{Table: new(*op.Table)}
	}
	copied.Next = nil
	for _, next := range step.Next {
		copied.Next = append(copied.Next, clone(next))
	}
	return &copied
}
