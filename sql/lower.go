package sql

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/sql/expr"
	"github.com/weirstream/weir/sql/syntax"
)

// branch is a stage, and the stages that queries go on to from it. The root of a tree has a table and no stage.
type branch struct {
	table *table
	stage stage
	next  []*branch
	// after has the columns that the branches after this one read.
	after columnSet
}

// merge joins chains as far as they are the same, so that each table is read once and each view computed once.
func merge(chains []*relation) []*branch {
	top := &branch{}
	for _, r := range chains {
		b := top.child(branch{table: r.table})
		for _, s := range r.stages {
			b = b.child(branch{stage: s})
		}
	}
	return top.next
}

func (b *branch) child(like branch) *branch {
	if i := slices.IndexFunc(b.next, func(n *branch) bool { return n.table == like.table && n.stage == like.stage }); i >= 0 {
		return b.next[i]
	}
	b.next = append(b.next, &like)
	return &like
}

// gather works out, from the sinks back, which columns each branch must hand on.
func (b *branch) gather() {
	b.after = columnSet{}
	for _, next := range b.next {
		next.gather()
		maps.Copy(b.after, next.stage.needs(maps.Clone(next.after)))
	}
}

// lower turns a tree into steps. It returns the source, and the last step that it made.
func (s *Script) lower(job *plan.Job, tree *branch, name string) (root, last *plan.Step) {
	tree.gather()
	p, t := pipe{Script: s, job: job}, tree.table
	var columns []plan.Column
	for _, c := range t.stored {
		if c.Unused = !tree.after[c.value] && !t.inKey(c); !c.Unused {
			p.layout = append(p.layout, c.value)
		}
		columns = append(columns, c.Column)
	}
	source := s.describe(t, columns)
	source.ChangeTTL = t.changes.ttl
	p.step = plan.NewSource(s.steps.take(name), source)
	p.step.Blame = s.blameTable(t, t.Name.Pos)
	return p.step, p.grow(tree)
}

// lowerOutputs lowers a chain that is on its own, and that ends in these outputs.
func (s *Script) lowerOutputs(job *plan.Job, r *relation, name string, l label, outputs []expr.Output) (root, last *plan.Step) {
	return s.lower(job, merge([]*relation{r.then(&outputStage{label{l.pos, name + "/columns"}, outputs})})[0], name)
}

func (t *table) inKey(c storedColumn) bool { return slices.Contains(texts(t.PrimaryKey), c.Name) }

// blameTable places an error at the option of t that it is about, or else at pos.
func (s *Script) blameTable(t *table, pos syntax.Pos) func(error) error {
	return func(err error) error {
		if _, ok := options.NameIn(err); ok {
			return s.locate(t.placeOf(err), err)
		}
		return s.locate(pos, err)
	}
}

// pipe is the end of a chain of steps.
type pipe struct {
	*Script
	job  *plan.Job
	step *plan.Step
	// layout has the columns of the step's batches.
	layout []*expr.Expr
}

func (p pipe) grow(b *branch) (last *plan.Step) {
	last = p.step
	for _, next := range b.next {
		fork := p
		next.stage.lower(&fork, maps.Clone(next.after))
		last = fork.grow(next)
	}
	return last
}

func (p *pipe) then(l label, op plan.Op, layout []*expr.Expr) {
	script := p.Script
	p.step, p.layout = p.step.Then(p.steps.take(l.name), op), layout
	p.step.Blame = func(err error) error { return script.locate(l.pos, err) }
}

// provide returns a column for each of the inputs of a step. If some must be computed, only those in keep stay beside them.
func (p *pipe) provide(l label, keep columnSet, inputs ...expr.Output) []*expr.Expr {
	computed := &computeStage{label: l.sub("input")}
	columns := make([]*expr.Expr, len(inputs))
	for i, input := range inputs {
		if columns[i] = input.Expr; input.Expr.IsColumn() {
			continue
		}
		at := slices.IndexFunc(computed.values, input.Expr.Same)
		if at < 0 {
			at = len(computed.values)
			computed.columns = append(computed.columns, expr.NewColumn(input.Name, input.Expr.Type))
			computed.values = append(computed.values, input.Expr)
		}
		columns[i] = computed.columns[at]
	}
	after := setOf(columns...)
	maps.Copy(after, keep)
	computed.lower(p, after)
	return columns
}

// emit makes the outputs the only columns.
func (p *pipe) emit(l label, outputs []expr.Output) {
	if !slices.EqualFunc(outputs, p.layout, func(o expr.Output, column *expr.Expr) bool { return o.Expr == column }) ||
		!slices.EqualFunc(outputs, p.step.Schema.Names(), func(o expr.Output, name string) bool { return o.Name == name }) {
		p.then(l, expr.Project(p.layout, outputs), nil)
	}
}

func outputsOf(values []*expr.Expr) []expr.Output {
	outputs := make([]expr.Output, len(values))
	for i, value := range values {
		outputs[i] = expr.Output{Name: value.Identity(), Expr: value}
	}
	return outputs
}

// columnSet is a set of columns.
type columnSet map[*expr.Expr]bool

// setOf returns the columns that the expressions read.
func setOf(values ...*expr.Expr) columnSet { return columnSet{}.add(values...) }

func readBy(outputs []expr.Output) columnSet {
	s := columnSet{}
	for _, o := range outputs {
		s.add(o.Expr)
	}
	return s
}

func (s columnSet) add(values ...*expr.Expr) columnSet {
	for _, value := range values {
		for _, column := range value.Columns() {
			s[column] = true
		}
	}
	return s
}

func (s columnSet) without(columns ...*expr.Expr) columnSet {
	for _, column := range columns {
		delete(s, column)
	}
	return s
}

// among returns those of the columns that are in s, in their order.
func (s columnSet) among(columns []*expr.Expr) []*expr.Expr {
	return slices.DeleteFunc(slices.Clone(columns), func(column *expr.Expr) bool { return !s[column] })
}

// readsOnly reports whether the columns decide the value of e, which is not a constant.
func readsOnly(e *expr.Expr, columns columnSet) bool {
	read := e.Columns()
	return len(read) > 0 && len(columns.among(read)) == len(read) && !e.Volatile()
}

// uniqueNames counts how often each name has been asked for.
type uniqueNames map[string]int

// take returns name, with a number after it from the second time on.
func (u uniqueNames) take(name string) string {
	if u[name]++; u[name] > 1 {
		return u.take(fmt.Sprintf("%s #%d", name, u[name]))
	}
	return name
}
