package expr

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Function is a step that a script calls like a function: as a rule, a module's stateless chain.
type Function struct {
	// Input has a field for each argument, and is what Map takes.
	Input record.Schema
	Map   *plan.Map
}

// enoughRows is where a built-in Function leaves the rest of a batch for its next call.
const enoughRows = 16 << 10

// caller hands a Function the rows that it can take: those with no NULL where its input allows none.
type caller struct {
	*Function
	function plan.Function
	input    selection
}

func (f *Function) newCaller(w *plan.Worker) caller {
	return caller{f, f.Map.New(w), newSelection(f.Input)}
}

// prepare returns the input for rows from up to to of args. Its origins are those rows' numbers.
func (c *caller) prepare(args *record.Batch, from, to int, skip []bool) *record.Batch {
	c.input.rows = slices.DeleteFunc(record.Sequence(c.input.rows, from, to), func(row int32) bool {
		for i, field := range c.Input {
			if !field.Type.Nullable && args.Columns[i].IsNull(int(row)) {
				return true
			}
		}
		return len(skip) > 0 && skip[row]
	})
	in := c.input.of(args)
	in.Origins = append(in.Origins[:0], c.input.rows...)
	return in
}

// Scalar calls f for one value: its only column, or else a row. If f emits nothing, the value is NULL.
// The arguments have the types of f.Input.
func Scalar(name string, f *Function, args []*Expr) *Expr {
	t := record.RowOf(f.Map.Output)
	if len(t.Fields) == 1 {
		t = t.Fields[0].Type
	}
	e := newCall(name, t.WithNullable(true), seesNulls, func(w *plan.Worker) kernel {
		return (&scalarCaller{caller: f.newCaller(w), results: record.NewVector(t)}).run
	}, args...)
	e.volatile = true
	return e
}

type scalarCaller struct {
	caller
	results     *record.Vector
	rows, where []int32
}

var errManyRows = errors.New("the function emitted more than one row; call it through LATERAL TABLE")

func (s *scalarCaller) run(c *call) {
	args := *c.in
	args.Columns = c.args
	in := s.prepare(&args, 0, args.Len, c.skip)
	fail := func(row int, cause error) error {
		c.fail(int(in.Origins[row]), cause)
		return nil
	}
	s.results.Reset()
	s.where = zeros(s.where, args.Len)
	for i := range s.where {
		s.where[i] = -1
	}
	for from := 0; from < in.Len && c.fatal == nil; {
		var out *record.Batch
		if out, from, c.fatal = s.function.Apply(in, from, fail); c.fatal == nil && out != nil {
			s.collect(c, out)
		}
	}
	c.out.Reset()
	take(c.out, s.results, s.where)
}

func (s *scalarCaller) collect(c *call, out *record.Batch) {
	for i, row := range out.Origins {
		if s.where[row] >= 0 {
			c.fail(int(row), errManyRows)
		}
		s.where[row] = int32(s.results.Len() + i)
	}
	s.rows = record.Sequence(s.rows, 0, out.Len)
	if len(out.Columns) == 1 {
		s.results.Gather(out.Columns[0], s.rows)
	} else {
		s.results.Gather(&record.Vector{Type: s.results.Type, Children: out.Columns, Rows: out.Len}, s.rows)
	}
}

// Lateral returns a step that joins each row to those that f emits for its columns args. The step emits the columns
// keep, and then results, which stand for f's. If outer is set, a row for which f emits nothing is joined to NULLs.
func Lateral(layout []*Expr, f *Function, args, keep, results []*Expr, outer bool) *plan.Map {
	return &plan.Map{Output: Schema(slices.Concat(keep, results)), Repeatable: f.Map.Repeatable, New: func(w *plan.Worker) plan.Function {
		return &lateral{
			caller: f.newCaller(w), args: Indexes(layout, args), keep: Indexes(layout, keep), outer: outer,
			left: newSelection(Schema(keep)), right: record.NewBatch(Schema(results)),
		}
	}}
}

type lateral struct {
	caller
	args, keep []int
	outer      bool
	failed     []bool
	left       selection
	right      *record.Batch
	rightRows  []int32
}

func (l *lateral) Apply(in *record.Batch, from int, fail plan.Fail) (*record.Batch, int, error) {
	const mostRows = 4096 // a function that stops early would otherwise have the rest prepared again and again
	next := min(in.Len, from+mostRows)
	args := l.prepare(in.Pick(l.args), from, next, nil)
	l.failed = zeros(l.failed, next-from)
	var emitted *record.Batch
	if args.Len > 0 {
		var done int
		var err error
		emitted, done, err = l.function.Apply(args, 0, func(row int, cause error) error {
			l.failed[int(args.Origins[row])-from] = true
			return fail(int(args.Origins[row]), cause)
		})
		if err != nil {
			return nil, 0, err
		}
		if done < args.Len {
			next = int(args.Origins[done])
		}
	}
	if emitted == nil {
		emitted = record.NewBatch(l.Map.Output)
	}
	l.pair(emitted.Origins, from, next)
	l.right.Reset()
	for i, column := range l.right.Columns {
		take(column, emitted.Columns[i], l.rightRows)
	}
	out := *l.left.of(in.Pick(l.keep))
	out.Columns = slices.Concat(out.Columns, l.right.Columns)
	return &out, next, nil
}

// pair lists the input row and the emitted row of each result.
func (l *lateral) pair(origins []int32, from, to int) {
	left, right, at := l.left.rows[:0], l.rightRows[:0], 0
	for row := int32(from); row < int32(to); row++ {
		first := at
		for ; at < len(origins) && origins[at] == row; at++ {
			left, right = append(left, row), append(right, int32(at))
		}
		if at == first && l.outer && !l.failed[int(row)-from] {
			left, right = append(left, row), append(right, -1)
		}
	}
	l.left.rows, l.rightRows = left, right
}
