package sql

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/sql/expr"
	"github.com/weirstream/weir/sql/syntax"
)

// binder turns the queries of one statement into relations.
type binder struct {
	*Script
	// owner is the view or sink that the statement is about. Its steps are named after it, so that their state is
	// found again whatever happens to the other statements.
	owner string
	// with has the queries that enclosing WITH clauses name.
	with map[string]*relation
}

func (b binder) label(pos syntax.Pos, what string) label {
	return label{pos: pos, name: b.owner + "/" + strings.ToLower(what)}
}

func (b binder) view(v *syntax.CreateView) (*relation, error) {
	r, err := b.query(v.Query)
	if err != nil {
		return nil, err
	}
	columns, err := renamed(r.columns, "", v.Columns)
	return r.withColumns(columns), err
}

func (b binder) query(q *syntax.Select) (*relation, error) {
	if q.With != nil {
		outer := b.with
		b.with = map[string]*relation{}
		maps.Copy(b.with, outer)
	}
	for _, v := range q.With {
		r, err := b.view(v)
		if err != nil {
			return nil, err
		}
		b.with[v.Name.Text] = r
	}
	if q.Values != nil {
		return b.values(q)
	}
	r, err := b.rows(q)
	if err != nil {
		return nil, err
	}
	below := r.stages
	if q.Grouped || q.Having != nil || slices.ContainsFunc(q.Items, func(item syntax.Item) bool { return b.hasAggregate(item.Expr) }) {
		r, err = b.group(r, q)
	} else {
		var columns []column
		if columns, err = b.scope(r, "a select list").items(q.Items); err == nil {
			r = b.project(r, q.Pos, columns)
		}
	}
	if err == nil && q.Distinct {
		r, err = b.distinct(r, q.Pos)
	}
	if err == nil {
		err = hintTTL(q, below, r.stages)
	}
	if err == nil && len(r.stages) > maxStages {
		err = syntax.Errorf(q.Pos, "this query and the views below it have more than the limit of %d steps", maxStages)
	}
	return r, err
}

// rows binds FROM, the joins and WHERE.
func (b binder) rows(q *syntax.Select) (*relation, error) {
	if q.From != nil && q.From.AsOf != nil {
		return nil, syntax.Errorf(q.From.AsOf.Pos, "FOR SYSTEM_TIME AS OF is for the table after JOIN")
	}
	r, err := b.from(cmp.Or(q.From, &syntax.From{Pos: q.Pos}))
	for i := 0; i < len(q.Joins) && err == nil; i++ {
		r, err = b.join(r, q.Joins[i])
	}
	if err != nil || q.Where == nil {
		return r, err
	}
	condition, err := b.scope(r, "WHERE").condition(q.Where)
	if err != nil {
		return nil, err
	}
	return b.filter(r, q.Where.Pos, "WHERE", conjuncts(condition)), nil
}

func (b binder) from(f *syntax.From) (r *relation, err error) {
	switch {
	case f.Query != nil:
		r, err = b.query(f.Query)
	case f.Window != nil:
		r, err = b.windowFunction(f.Window)
	case f.Table.Text != "":
		r, err = b.named(f)
	case f.Call != nil:
		err = syntax.Errorf(f.Call.Pos, "a table function follows the table that gives its arguments: FROM t, LATERAL TABLE(f(x))")
	default:
		r, err = b.oneRow(f.Pos)
	}
	if err != nil {
		return nil, err
	}
	columns, err := renamed(r.columns, cmp.Or(f.Alias.Text, f.Table.Text), f.Columns)
	return r.withColumns(columns), err
}

func (b binder) named(f *syntax.From) (*relation, error) {
	name := f.Table.Text
	switch view := cmp.Or(b.with[name], b.views[name]); {
	case view != nil && f.Hints != nil:
		return nil, syntax.Errorf(f.Hints[0].Key.Pos, "options are for a table, and %s is a view", name)
	case view != nil:
		return view, nil
	case b.tables[name] == nil:
		return nil, b.unknownTable(f.Table)
	}
	t, err := b.hinted(b.tables[name], f.Hints)
	if err != nil {
		return nil, err
	}
	return t.rows, nil
}

// items binds a select list.
func (s scope) items(items []syntax.Item) ([]column, error) {
	var columns []column
	for _, item := range items {
		added, err := s.item(item, "EXPR$"+strconv.Itoa(len(columns)))
		if g := s.grouping; g != nil {
			for i := 0; i < len(added) && err == nil; i++ {
				added[i].value, err = g.overResults(added[i].value)
			}
			g.mentions = nil
		}
		if columns = append(columns, added...); err == nil && len(columns) > maxColumns {
			err = errTooWide
		}
		if err != nil {
			return nil, at(item.Expr.Pos, err)
		}
	}
	return columns, nil
}

func (s scope) item(item syntax.Item, name string) ([]column, error) {
	switch e := item.Expr; {
	case e.Kind == syntax.Star && item.Alias.Text == "":
		return s.expand(e)
	case isPath(e):
		name = e.Text
	}
	value, err := s.bind(item.Expr)
	if err != nil {
		return nil, err
	}
	return []column{{name: cmp.Or(item.Alias.Text, name), value: value}}, value.Storable()
}

// isPath reports whether e is only names with dots between them.
func isPath(e *syntax.Expr) bool {
	return e.Kind == syntax.Ident || e.Kind == syntax.Field && isPath(e.Args[0])
}

func valuesOfColumns(columns []column) []*expr.Expr {
	values := make([]*expr.Expr, len(columns))
	for i, c := range columns {
		values[i] = c.value
	}
	return values
}
