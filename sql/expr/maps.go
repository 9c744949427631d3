package expr

import (
	"fmt"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Output is a column that a projection emits.
type Output struct {
	Name string
	Expr *Expr
}

// Schema describes a batch that has these columns.
func Schema(layout []*Expr) record.Schema {
	s := make(record.Schema, len(layout))
	for i, column := range layout {
		s[i] = record.Field{Name: column.name, Type: column.Type}
	}
	return s
}

// Name returns the name of a column.
func (e *Expr) Name() string { return e.name }

// Original returns e without the casts that change only its type.
func (e *Expr) Original() *Expr {
	for !e.IsColumn() && (e.name == relabelName || e.name == notNullName) {
		e = e.args[0]
	}
	return e
}

// Project returns a step that computes the outputs from batches whose columns are layout.
func Project(layout []*Expr, outputs []Output) *plan.Map {
	m := &plan.Map{OneToOne: true, Repeatable: true, Copies: make([]int, 0, len(outputs))}
	at := positions(layout)
	for _, o := range outputs {
		m.Output = append(m.Output, record.Field{Name: o.Name, Type: o.Expr.Type})
		m.Repeatable = m.Repeatable && !o.Expr.volatile
		if index, ok := at[o.Expr.Original()]; ok {
			m.Copies = append(m.Copies, index)
		} else {
			m.Copies = append(m.Copies, -1)
		}
	}
	m.New = func(w *plan.Worker) plan.Function {
		cp := newCompiler(w, layout)
		p := &projection{frame: cp.frame, outputs: outputs, kept: newSelection(m.Output)}
		p.out.Columns = make([]*record.Vector, len(outputs))
		for _, o := range outputs {
			p.nodes = append(p.nodes, cp.compile(o.Expr))
		}
		return p
	}
	return m
}

type projection struct {
	*frame
	outputs []Output
	nodes   []node
	out     record.Batch
	kept    selection
}

func (p *projection) Apply(in *record.Batch, _ int, fail plan.Fail) (*record.Batch, int, error) {
	p.start(in)
	columns := p.out.Columns
	for i, n := range p.nodes {
		columns[i] = n.eval(nil)
		for row, cause := range p.causes {
			if _, named := cause.(columnError); cause != nil && !named { //nolint:errorlint // only this loop wraps in it
				p.causes[row] = columnError{p.outputs[i].Name, cause}
			}
		}
	}
	p.out = *in
	p.out.Columns = columns
	if len(p.causes) == 0 || p.fatal != nil {
		return &p.out, in.Len, p.fatal
	}
	p.kept.rows = p.kept.rows[:0]
	for row, cause := range p.causes {
		if cause == nil {
			p.kept.rows = append(p.kept.rows, int32(row))
		} else if err := fail(row, cause); err != nil {
			return nil, 0, err
		}
	}
	return p.kept.of(&p.out), in.Len, nil
}

type columnError struct {
	column string
	cause  error
}

func (e columnError) Error() string { return fmt.Sprintf("column %q: %v", e.column, e.cause) }
func (e columnError) Unwrap() error { return e.cause }

// Filter returns a step that emits the columns keep of the rows for which the condition is true.
// Clause names the condition in errors.
func Filter(layout []*Expr, clause string, condition *Expr, keep []*Expr) *plan.Map {
	m := &plan.Map{Output: Schema(keep), Copies: Indexes(layout, keep), Repeatable: !condition.volatile}
	m.New = func(w *plan.Worker) plan.Function {
		cp := newCompiler(w, layout)
		return &filter{cp.frame, clause, cp.compile(condition), m.Copies, newSelection(m.Output)}
	}
	return m
}

// Indexes returns the position of each of the columns in layout.
func Indexes(layout, columns []*Expr) []int {
	at := positions(layout)
	indexes := make([]int, len(columns))
	for i, column := range columns {
		indexes[i] = at[column]
	}
	return indexes
}

type filter struct {
	*frame
	clause    string
	condition node
	keep      []int
	kept      selection
}

func (f *filter) Apply(in *record.Batch, _ int, fail plan.Fail) (*record.Batch, int, error) {
	f.start(in)
	truths := f.condition.eval(nil).Ints // a NULL is a zero
	if f.fatal != nil {
		return nil, 0, f.fatal
	}
	rows, n := zeros(f.kept.rows, in.Len), 0
	if len(f.causes) == 0 {
		for i, truth := range truths { // no branch to mispredict
			rows[n] = int32(i)
			n += int(truth)
		}
	}
	for i, cause := range f.causes {
		if cause == nil {
			rows[n] = int32(i)
			n += int(truths[i])
		} else if err := fail(i, fmt.Errorf("%s: %w", f.clause, cause)); err != nil {
			return nil, 0, err
		}
	}
	if f.kept.rows = rows[:n]; n == in.Len {
		return in.Pick(f.keep), in.Len, nil
	}
	return f.kept.of(in.Pick(f.keep)), in.Len, nil
}

// selection makes a batch of some rows of another.
type selection struct {
	rows  []int32
	batch *record.Batch
}

func newSelection(s record.Schema) selection { return selection{batch: record.NewBatch(s)} }

func (s *selection) of(in *record.Batch) *record.Batch {
	s.batch.Reset()
	for i, column := range s.batch.Columns {
		borrow(column, in.Columns[i], s.rows)
	}
	s.batch.Inherit(in, s.rows)
	return s.batch
}

// borrow is Gather into an empty vector, but leaves the bytes of strings where they are.
func borrow(v, from *record.Vector, rows []int32) {
	if !v.Type.Kind.InData() {
		v.Gather(from, rows)
		return
	}
	v.Data, v.Spans = from.Data, zeros(v.Spans, len(rows))
	for i, row := range rows {
		v.Spans[i] = from.Spans[row]
	}
	if len(from.Nulls) > 0 {
		v.Nulls = zeros(v.Nulls, len(rows))
		for i, row := range rows {
			v.Nulls[i] = from.IsNull(int(row))
		}
	}
}

// take appends the given values of from to v, with a NULL for each -1.
func take(v, from *record.Vector, rows []int32) {
	for len(rows) > 0 {
		n := 0
		for n < len(rows) && rows[n] >= 0 {
			n++
		}
		v.Gather(from, rows[:n])
		if rows = rows[n:]; len(rows) > 0 {
			v.AppendNull()
			rows = rows[1:]
		}
	}
}
