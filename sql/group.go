package sql

import (
	"slices"
	"strings"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
	"github.com/weirstream/weir/sql/expr"
	"github.com/weirstream/weir/sql/syntax"
)

var aggregates = map[string]plan.Func{"COUNT": plan.CountValues, "SUM": plan.Sum, "MIN": plan.Min, "MAX": plan.Max, "AVG": plan.Avg}

// otherAggregates are Flink's. No CREATE FUNCTION can supply them, since it sees one row at a time.
var otherAggregates = strings.Fields(`APPROX_COUNT_DISTINCT ARRAY_AGG COLLECT FIRST_VALUE JSON_ARRAYAGG JSON_OBJECTAGG LAST_VALUE LISTAGG PERCENTILE
	STDDEV STDDEV_POP STDDEV_SAMP VARIANCE VAR_POP VAR_SAMP`)

func (b binder) isAggregate(e *syntax.Expr) bool {
	_, ok := aggregates[e.Text]
	return ok && e.Kind == syntax.Call && b.functions[e.Text] == nil
}

func (b binder) hasAggregate(e *syntax.Expr) bool {
	return b.isAggregate(e) || slices.ContainsFunc(e.Args, b.hasAggregate)
}

// grouping is an aggregate whose select list is being bound.
type grouping struct {
	*aggregateStage
	// call is the TUMBLE, HOP or SESSION of a GROUP BY.
	call *syntax.Expr
	// mentions are the columns that are named outside of aggregates, for the message if one is not a key.
	mentions []mention
}

type mention struct {
	name  syntax.Name
	value *expr.Expr
}

func (g *grouping) mention(name syntax.Name, value *expr.Expr) {
	if g != nil {
		g.mentions = append(g.mentions, mention{name, value})
	}
}

// group binds a query that has GROUP BY, HAVING or an aggregate.
func (b binder) group(r *relation, q *syntax.Select) (*relation, error) {
	calls, plain := partition(q.GroupBy, b.isGroupWindow)
	keys, err := b.bindKeys(r, q, plain)
	if err != nil {
		return nil, err
	}
	g := b.newGrouping(r, q.Pos, keys)
	if len(calls) > 1 || calls != nil && g.window != nil {
		return nil, syntax.Errorf(calls[len(calls)-1].Pos, "a query has one window at most")
	} else if calls != nil {
		g.call = calls[0]
		if g.window, err = b.groupWindow(r, g.call); err != nil {
			return nil, err
		}
	}
	scope := b.scope(r, "")
	scope.grouping = g
	columns, err := scope.items(q.Items)
	having := expr.Bool(true)
	if err == nil && q.Having != nil {
		if having, err = scope.condition(q.Having); err == nil {
			having, err = g.overResults(having)
		}
	}
	if err == nil {
		r, err = b.aggregated(r, g)
	}
	if err != nil {
		return nil, err
	}
	return b.project(b.filter(r, q.Pos, "HAVING", conjuncts(having)), q.Pos, columns), nil
}

func (b binder) bindKeys(r *relation, q *syntax.Select, list []*syntax.Expr) ([]*expr.Expr, error) {
	if len(list) > maxColumns {
		return nil, at(list[0].Pos, errTooWide)
	}
	var keys []*expr.Expr
	for _, e := range list {
		isAlias := slices.ContainsFunc(q.Items, func(item syntax.Item) bool { return item.Alias.Text == e.Text })
		if e.Kind == syntax.Ident && isAlias && !slices.Contains(r.names(), e.Text) {
			return nil, syntax.Errorf(e.Pos, "GROUP BY cannot use a name that the select list gives; repeat the expression for %s", e.Text)
		}
		key, err := b.scope(r, "GROUP BY").bind(e)
		if err == nil {
			err = at(e.Pos, key.Storable())
		}
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func (b binder) distinct(r *relation, pos syntax.Pos) (*relation, error) {
	g := b.newGrouping(r, pos, valuesOfColumns(r.columns))
	columns := slices.Clone(r.columns)
	for i, c := range columns {
		columns[i].value = c.value.Replace(g.keyResult)
	}
	r, err := b.aggregated(r, g)
	if err != nil {
		return nil, err
	}
	return r.withColumns(columns), nil
}

// newGrouping makes it an aggregate by window if both bounds of a window function are among the keys.
func (b binder) newGrouping(r *relation, pos syntax.Pos, keys []*expr.Expr) *grouping {
	g := &grouping{aggregateStage: &aggregateStage{label: b.label(pos, "aggregate")}}
	if w := r.window; w != nil && slices.Contains(keys, w.start) && slices.Contains(keys, w.end) {
		g.window, keys = w, slices.DeleteFunc(keys, w.decides)
	}
	for _, key := range keys {
		if slices.ContainsFunc(g.keys, key.Same) {
			continue
		}
		g.keys, g.keyResults = append(g.keys, key), append(g.keyResults, expr.NewColumn(key.Identity(), key.Type))
	}
	return g
}

// keyResult returns the column of the aggregate that has the value of e, if e is one of its keys.
func (g *grouping) keyResult(e *expr.Expr) *expr.Expr {
	if i := slices.IndexFunc(g.keys, e.Same); i >= 0 && !e.IsConstant() {
		return g.keyResults[i]
	}
	return nil
}

// overResults rewrites e in terms of what the aggregate emits.
func (g *grouping) overResults(e *expr.Expr) (*expr.Expr, error) {
	e = e.Replace(g.keyResult)
	results := g.results(g.calls)
	for _, read := range e.Columns() {
		if slices.Contains(results, read) {
			continue
		}
		name := syntax.Name{Pos: g.pos, Text: read.Name()}
		for _, m := range slices.Backward(g.mentions) {
			if slices.Contains(m.value.Replace(g.keyResult).Columns(), read) {
				name = m.name
			}
		}
		return nil, syntax.Errorf(name.Pos, "the column %s is neither in GROUP BY nor inside an aggregate such as MAX(%[1]s)", name.Text)
	}
	return e, nil
}

// aggregated adds the aggregate to r. The result has no columns yet.
func (b binder) aggregated(r *relation, g *grouping) (*relation, error) {
	if g.window != nil {
		return b.aggregatedByWindow(r, g)
	}
	return &relation{table: r.table, stages: r.then(g.aggregateStage).stages}, nil
}

// aggregate binds a call of COUNT, SUM, MIN, MAX or AVG, and returns the column that will have its result.
func (s scope) aggregate(e *syntax.Expr) (*expr.Expr, error) {
	g := s.grouping
	if g == nil {
		hint := map[string]string{"WHERE": "; use HAVING"}[s.clause]
		return nil, syntax.Errorf(e.Pos, "an aggregate cannot stand in %s%s", s.clause, hint)
	}
	s.grouping, s.clause = nil, "another aggregate"
	arg, err := s.aggregateArgument(e)
	if err != nil {
		return nil, err
	}
	call := aggregateCall{function: aggregates[e.Text], distinct: e.Distinct, argument: arg}
	name, t := e.Text+"("+arg.Identity()+")", record.Of(record.Int64)
	switch {
	case call.function != plan.CountValues:
		if t, err = expr.AggregateType(e.Text, arg); err != nil {
			return nil, err
		}
		// A group has at least one row, but the whole table may have none.
		t = t.WithNullable(arg.Type.Nullable || g.keys == nil && g.window == nil)
		call.distinct = call.distinct && call.function != plan.Min && call.function != plan.Max
	case !call.distinct && !arg.Type.Nullable:
		call.function, call.argument, name = plan.CountRows, expr.Bool(true), "COUNT(*)"
	}
	if i := slices.IndexFunc(g.calls, call.same); i >= 0 {
		return g.calls[i].result, nil
	}
	if len(g.calls) == maxColumns {
		return nil, errTooWide
	}
	call.result = expr.NewColumn(name, t)
	g.calls = append(g.calls, call)
	return call.result, nil
}

// aggregateArgument returns a value that is NULL in each row that the aggregate is to pass over.
func (s scope) aggregateArgument(e *syntax.Expr) (value *expr.Expr, err error) {
	if len(e.Args) != 1 {
		return nil, syntax.Errorf(e.Pos, "%s takes 1 argument, not %d", e.Text, len(e.Args))
	}
	if arg := e.Args[0]; e.Text == "COUNT" && !e.Distinct && arg.Kind == syntax.Star && arg.Args == nil {
		value = expr.Bool(true)
	} else if value, err = s.bind(arg); err != nil {
		return nil, err
	}
	if err := value.Storable(); err != nil || e.Filter == nil {
		return value, err
	}
	filter, err := s.condition(e.Filter)
	if err != nil {
		return nil, err
	}
	return expr.OnlyIf(filter, value), nil
}
