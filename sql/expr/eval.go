package expr

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Every node computes a value for every row of the batch, so the simple operators are plain loops over slices.
// Rows that AND, OR or CASE do not reach are marked in a mask: their values mean nothing, costly operators pass over
// them, and their errors do not count.

// kernel fills c.out, which arrives as zeros if its kind is flat and empty if it is nested.
type kernel func(c *call)

// mode says how much a call does before its kernel runs.
type mode uint8

const (
	nullOnNull mode = iota // evaluates the arguments, and marks as NULL each row that has a NULL among them
	seesNulls              // evaluates the arguments
	narrowing              // nothing: the kernel evaluates each argument for some of the rows of the one before
	branching              // as narrowing, but for CASE, whose results are each evaluated for rows of their own
)

// frame is one worker's evaluation of one batch.
type frame struct {
	worker *plan.Worker
	in     *record.Batch
	// causes is empty, or has the first error of each row. Fatal is an error that is not any row's.
	causes []error
	fatal  error
}

func (f *frame) start(in *record.Batch) { f.in, f.causes, f.fatal = in, f.causes[:0], nil }

type node interface {
	// eval returns a vector that is valid until the next call. Skip is empty, or marks the rows that do not matter.
	eval(skip []bool) *record.Vector
}

type columnNode struct {
	*frame
	index int
}

func (n columnNode) eval([]bool) *record.Vector { return n.in.Columns[n.index] }

// constantNode repeats its value, so that no kernel needs a second form for constants.
type constantNode struct {
	*frame
	value, repeated *record.Vector
}

func (n *constantNode) eval([]bool) *record.Vector {
	v, rows := n.repeated, n.in.Len
	switch have := v.Len(); {
	case have >= rows:
		v.Truncate(rows)
	case v.Type.Kind.InData() && !n.value.IsNull(0):
		v.Data = n.value.Data
		for range rows - have {
			v.Spans = append(v.Spans, n.value.Spans[0])
		}
	default:
		if len(v.Children) > 0 {
			v.Reset() // Truncate kept the elements of the rows that it dropped
		}
		v.Gather(n.value, make([]int32, rows-v.Len()))
	}
	return v
}

// repeat stands for a call that has already been evaluated for all the rows that matter.
type repeat struct{ *call }

func (r repeat) eval([]bool) *record.Vector { return r.result }

type call struct {
	*frame
	expr   *Expr
	kernel kernel
	nodes  []node
	args   []*record.Vector
	skip   []bool
	// result is out, unless the kernel points it elsewhere.
	out, result *record.Vector
}

func (c *call) eval(skip []bool) *record.Vector {
	c.skip, c.result = skip, c.out
	zero(c.out, c.in.Len)
	if c.expr.mode <= seesNulls {
		for i, n := range c.nodes {
			c.args[i] = n.eval(skip)
		}
	}
	if c.expr.mode == nullOnNull {
		for _, arg := range c.args {
			addNulls(c.out, arg.Nulls, c.in.Len)
		}
	}
	c.kernel(c)
	if c.result == c.out {
		zeroUnderNulls(c.out)
	}
	return c.result
}

func (c *call) skipped(i int) bool { return len(c.skip) > 0 && c.skip[i] }

// passes reports whether row i needs no value.
func (c *call) passes(i int) bool { return c.out.IsNull(i) || c.skipped(i) }

func (c *call) setNull(i int) { c.out.SetNull(i, true) }

func (c *call) fail(i int, cause error) {
	if c.passes(i) {
		return
	}
	if len(c.causes) == 0 {
		c.causes = zeros(c.causes, c.in.Len)
	}
	if c.causes[i] == nil {
		c.causes[i] = cause
		if c.expr.name != notNullName {
			c.causes[i] = fmt.Errorf("%s: %w", c.expr, cause)
		}
	}
}

// eachRow makes a kernel of a function that computes one row. It suits work that costs more than a call.
func eachRow(compute func(c *call, i int)) kernel {
	return func(c *call) {
		for i := range c.in.Len {
			if !c.passes(i) {
				compute(c, i)
			}
		}
	}
}

func zeros[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

func zero(v *record.Vector, n int) {
	v.Reset()
	switch k := v.Type.Kind; {
	case k.InInts():
		v.Ints = zeros(v.Ints, n)
	case k.IsFloat():
		v.Floats = zeros(v.Floats, n)
	case k == record.Decimal:
		v.Decimals = zeros(v.Decimals, n)
	case k.InData():
		v.Spans = zeros(v.Spans, n)
	}
}

func addNulls(v *record.Vector, nulls []bool, n int) {
	if len(nulls) == 0 {
		return
	}
	v.Nulls = append(v.Nulls, make([]bool, n-len(v.Nulls))...)
	for i, null := range nulls {
		v.Nulls[i] = v.Nulls[i] || null
	}
}

func zeroUnderNulls(v *record.Vector) {
	zeroWhere(v.Ints, v.Nulls)
	zeroWhere(v.Floats, v.Nulls)
	zeroWhere(v.Decimals, v.Nulls)
	zeroWhere(v.Spans, v.Nulls)
}

func zeroWhere[T any](values []T, marks []bool) {
	var nothing T
	for i, marked := range marks[:min(len(marks), len(values))] {
		if marked {
			values[i] = nothing
		}
	}
}

func flag(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// compiler makes one worker's nodes, in the order in which they are evaluated.
type compiler struct {
	*frame
	layout map[*Expr]int
	// known has the calls whose values are at hand for every row that reaches the node being compiled.
	known map[*Expr]*call
	added []*Expr
}

func newCompiler(w *plan.Worker, layout []*Expr) *compiler {
	return &compiler{frame: &frame{worker: w}, layout: positions(layout), known: map[*Expr]*call{}}
}

func positions(layout []*Expr) map[*Expr]int {
	at := make(map[*Expr]int, len(layout))
	for i, column := range layout {
		at[column] = i
	}
	return at
}

func (cp *compiler) compile(e *Expr) node {
	switch {
	case e.IsConstant():
		return &constantNode{cp.frame, e.value, record.NewVector(e.Type)}
	case e.IsColumn():
		index, ok := cp.layout[e]
		if !ok {
			panic("sql: the plan does not carry the column " + e.name)
		}
		return columnNode{cp.frame, index}
	case cp.known[e] != nil:
		return repeat{cp.known[e]}
	}
	c := &call{frame: cp.frame, expr: e, kernel: e.newKernel(cp.worker), out: record.NewVector(e.Type)}
	c.args = make([]*record.Vector, len(e.args))
	unconditional := len(cp.added)
	for i, arg := range e.args {
		before := len(cp.added)
		c.nodes = append(c.nodes, cp.compile(arg))
		if i == 0 || e.mode <= seesNulls {
			unconditional = len(cp.added)
		} else if e.mode == branching && i%2 == 1 {
			cp.forgetFrom(before)
		}
	}
	cp.forgetFrom(unconditional)
	cp.known[e], cp.added = c, append(cp.added, e)
	return c
}

func (cp *compiler) forgetFrom(n int) {
	for _, e := range cp.added[n:] {
		delete(cp.known, e)
	}
	cp.added = cp.added[:n]
}

// fold evaluates a call of constants once, now.
func fold(e *Expr) (*Expr, error) {
	if e.newKernel == nil || e.volatile || e.readsRows() {
		return e, nil
	}
	cp := newCompiler(nil, nil)
	n := cp.compile(e)
	cp.start(&record.Batch{Len: 1})
	result := n.eval(nil)
	if len(cp.causes) > 0 {
		return nil, cp.causes[0]
	}
	value := record.NewVector(e.Type)
	value.Append(result, 0)
	return &Expr{Type: e.Type, class: e.class, value: value, size: 1}, nil
}

func (e *Expr) readsRows() bool {
	return e.IsColumn() || slices.ContainsFunc(e.args, (*Expr).readsRows)
}
