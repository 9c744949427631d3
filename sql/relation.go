package sql

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/sql/expr"
	"github.com/weirstream/weir/sql/syntax"
)

// Limits on what views that read views can multiply.
const (
	maxColumns = 4096
	maxStages  = 1000
)

var errTooWide = fmt.Errorf("this has more than the limit of %d columns or fields", maxColumns)

// relation is the result of a query: a table, the stages that its rows go through, and the columns that can be named.
// It never changes once it is shared, so queries over one view share that view's stages.
type relation struct {
	table   *table
	stages  []stage
	columns []column
	// time is the value that equals each row's time, if there is one. Windows go by it.
	time *expr.Expr
	// clock is the table's watermark, for as long as no window has needed it.
	clock *timeStage
	// window is a window function whose rows have not been aggregated yet.
	window *windowStage
}

type column struct {
	// qualifier is the name or alias of its table.
	qualifier, name string
	value           *expr.Expr
}

func (r *relation) then(stages ...stage) *relation {
	next := *r
	next.stages = slices.Concat(r.stages, stages)
	return &next
}

func (r *relation) withColumns(columns []column) *relation {
	next := *r
	next.columns = columns
	return &next
}

func (r *relation) names() []string {
	names := make([]string, len(r.columns))
	for i, c := range r.columns {
		names[i] = c.name
	}
	return names
}

// renamed returns columns under a table's alias, and under new names if there are any.
func renamed(columns []column, qualifier string, names []syntax.Name) ([]column, error) {
	if names != nil && len(names) != len(columns) {
		return nil, syntax.Errorf(names[0].Pos, "this names %s, and there are %d", count(len(names), "column"), len(columns))
	}
	columns = slices.Clone(columns)
	for i := range columns {
		if columns[i].qualifier = qualifier; names != nil {
			columns[i].name = names[i].Text
		}
	}
	return columns, nil
}

func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// project gives r new columns. They stay expressions, to be worked out by the step that reads them and only for the
// rows that get there, except those that would then differ between their readers or grow without bound.
func (b binder) project(r *relation, pos syntax.Pos, columns []column) *relation {
	const largestInline = 100
	computed := &computeStage{label: b.label(pos, "compute")}
	for i, c := range columns {
		if c.value.Volatile() && !c.value.IsProcessingTime() || c.value.Size() > largestInline {
			columns[i].value = expr.NewColumn(c.name, c.value.Type)
			computed.columns, computed.values = append(computed.columns, columns[i].value), append(computed.values, c.value)
		}
	}
	if computed.columns != nil {
		r = r.then(computed)
	}
	return r.withColumns(columns)
}

// filter keeps the rows for which all of the conditions hold.
func (b binder) filter(r *relation, pos syntax.Pos, clause string, conditions []*expr.Expr) *relation {
	// Conditions on a window's bounds get a stage of their own, which an aggregate can move behind itself.
	onBounds, others := partition(conditions, func(e *expr.Expr) bool { return r.window != nil && r.window.decides(e) })
	for _, part := range [][]*expr.Expr{others, onBounds} {
		if part = slices.DeleteFunc(part, (*expr.Expr).IsTrue); len(part) > 0 {
			r = r.then(&filterStage{label: b.label(pos, clause), clause: clause, condition: expr.And(part...)})
		}
	}
	return r
}

// conjuncts returns the conditions that e joins by AND.
func conjuncts(e *expr.Expr) []*expr.Expr {
	operands := e.Operands("AND")
	if operands == nil {
		return []*expr.Expr{e}
	}
	var all []*expr.Expr
	for _, operand := range operands {
		all = append(all, conjuncts(operand)...)
	}
	return all
}

func partition[T any](all []T, test func(T) bool) (yes, no []T) {
	for _, item := range all {
		if test(item) {
			yes = append(yes, item)
		} else {
			no = append(no, item)
		}
	}
	return yes, no
}
