package sql

import (
	"slices"
	"time"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/sql/expr"
	"github.com/weirstream/weir/sql/syntax"
)

// stage is something that a query does to its rows. In both methods, after has the columns that later stages read.
type stage interface {
	// needs returns the columns that must reach the stage. It may change after.
	needs(after columnSet) columnSet
	// lower adds the stage's steps.
	lower(p *pipe, after columnSet)
}

// label is a stage's place in the script, and the name for its step.
type label struct {
	pos  syntax.Pos
	name string
}

func (l label) sub(what string) label { return label{l.pos, l.name + "/" + what} }

// computeStage gives columns that have the values of expressions.
type computeStage struct {
	label
	columns, values []*expr.Expr
}

func (c *computeStage) needs(after columnSet) columnSet {
	for i, column := range c.columns {
		if after[column] {
			delete(after, column)
			after.add(c.values[i])
		}
	}
	return after
}

func (c *computeStage) lower(p *pipe, after columnSet) {
	layout := after.among(p.layout)
	outputs := outputsOf(layout)
	for i, column := range c.columns {
		if after[column] {
			layout, outputs = append(layout, column), append(outputs, expr.Output{Name: column.Name(), Expr: c.values[i]})
		}
	}
	if len(after.among(c.columns)) > 0 {
		p.then(c.label, expr.Project(p.layout, outputs), layout)
	}
}

type filterStage struct {
	label
	clause    string
	condition *expr.Expr
}

func (f *filterStage) needs(after columnSet) columnSet { return after.add(f.condition) }

func (f *filterStage) lower(p *pipe, after columnSet) {
	kept := after.among(p.layout)
	p.then(f.label, expr.Filter(p.layout, f.clause, f.condition, kept), kept)
}

// timeStage gives rows their event time. With no watermark, windows fire when the input ends.
type timeStage struct {
	label
	moment    expr.Output
	watermark *expr.Expr
}

func isTimeStage(s stage) bool {
	_, ok := s.(*timeStage)
	return ok
}

func (t *timeStage) needs(after columnSet) columnSet {
	if t.watermark != nil {
		after.add(t.watermark)
	}
	return after.add(t.moment.Expr)
}

func (t *timeStage) lower(p *pipe, after columnSet) {
	op, inputs := &plan.Time{Zone: p.env.Zone}, []expr.Output{t.moment}
	if t.watermark != nil {
		op.Watermark, inputs = plan.ByColumn, append(inputs, expr.Output{Name: "watermark", Expr: t.watermark})
	}
	columns := p.provide(t.label, after, inputs...)
	indexes := expr.Indexes(p.layout, columns)
	op.Column, op.WatermarkColumn = indexes[0], indexes[len(indexes)-1]
	p.then(t.label, op, p.layout)
}

// aggregateStage emits only its results: the keys, the calls and the window's bounds.
type aggregateStage struct {
	label
	keys, keyResults []*expr.Expr
	calls            []aggregateCall
	window           *windowStage
	hintedTTL        *time.Duration
	groups           retention
}

type aggregateCall struct {
	function         plan.Func
	distinct         bool
	argument, result *expr.Expr
}

func (c aggregateCall) same(o aggregateCall) bool {
	return c.function == o.function && c.distinct == o.distinct && c.argument.Same(o.argument)
}

func (a *aggregateStage) wantedCalls(after columnSet) []aggregateCall {
	return slices.DeleteFunc(slices.Clone(a.calls), func(c aggregateCall) bool { return !after[c.result] })
}

func (a *aggregateStage) results(calls []aggregateCall) []*expr.Expr {
	results := slices.Clone(a.keyResults)
	for _, c := range calls {
		results = append(results, c.result)
	}
	if a.window != nil {
		results = append(results, a.window.start, a.window.end)
	}
	return results
}

func (a *aggregateStage) inputs(calls []aggregateCall) []*expr.Expr {
	inputs := slices.Clone(a.keys)
	for _, c := range calls {
		if c.function != plan.CountRows {
			inputs = append(inputs, c.argument)
		}
	}
	return inputs
}

func (a *aggregateStage) needs(after columnSet) columnSet {
	return setOf(a.inputs(a.wantedCalls(after))...)
}

func (a *aggregateStage) lower(p *pipe, after columnSet) {
	calls := a.wantedCalls(after)
	columns := p.provide(a.label, nil, outputsOf(a.inputs(calls))...)
	indexes := expr.Indexes(p.layout, columns)
	op, arguments := &plan.Aggregate{Keys: indexes[:len(a.keys)], TTL: a.groups.ttl}, indexes[len(a.keys):]
	for _, c := range calls {
		call := plan.Call{Func: c.function, Distinct: c.distinct, Result: expr.Schema([]*expr.Expr{c.result})[0]}
		if c.function != plan.CountRows {
			call.Column, arguments = arguments[0], arguments[1:]
		}
		op.Calls = append(op.Calls, call)
	}
	if a.window != nil {
		op.Window = a.window.Window
	}
	p.then(a.label, op, a.results(calls))
}

// outputStage emits exactly its outputs.
type outputStage struct {
	label
	outputs []expr.Output
}

func (o *outputStage) needs(columnSet) columnSet { return readBy(o.outputs) }

func (o *outputStage) lower(p *pipe, _ columnSet) { p.emit(o.label, o.outputs) }

type sinkStage struct {
	label
	outputs []expr.Output
	table   *plan.Table
	// declared is nil for a bare SELECT.
	declared *table
}

func (s *sinkStage) needs(columnSet) columnSet { return readBy(s.outputs) }

func (s *sinkStage) lower(p *pipe, _ columnSet) {
	p.emit(s.sub("columns"), s.outputs)
	p.then(s.label, &plan.Sink{Table: s.table}, nil)
	if s.declared != nil {
		p.step.Blame = p.blameTable(s.declared, s.pos)
	}
}
