package sql

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/sql/expr"
	"github.com/weirstream/weir/sql/syntax"
)

func (b binder) join(r *relation, j syntax.Join) (joined *relation, err error) {
	switch {
	case j.Right.Call != nil:
		joined, err = b.lateral(r, j)
	case j.Right.AsOf != nil:
		joined, err = b.lookup(r, j)
	default:
		err = syntax.Errorf(j.Pos, "joins of two streams are not supported; to look rows up in a table, "+
			"write JOIN t FOR SYSTEM_TIME AS OF a PROCTIME() column")
	}
	if err == nil && len(joined.columns) > maxColumns {
		err = at(j.Pos, errTooWide)
	}
	return joined, err
}

// on binds the condition of a join, whose two sides r has.
func (b binder) on(r *relation, j syntax.Join) ([]*expr.Expr, error) {
	if j.On == nil {
		return nil, nil
	}
	condition, err := b.scope(r, "ON").condition(j.On)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(conjuncts(condition), (*expr.Expr).IsTrue), nil
}

// tableFunction binds a call of UNNEST or of a module.
func (s scope) tableFunction(call *syntax.Expr) (f *expr.Function, arguments []*expr.Expr, err error) {
	switch f = s.functions[call.Text]; {
	case f != nil:
		arguments, err = s.arguments(call, f)
	case call.Text != "UNNEST":
		err = fmt.Errorf("there is no table function %s; declare it with CREATE FUNCTION %[1]s AS 'module.wasm'", call.Text)
	case len(call.Args) != 1:
		err = errors.New("UNNEST takes one array or map")
	default:
		if arguments, err = s.bindAll(call.Args); err == nil {
			f, err = expr.Unnest(arguments[0])
		}
	}
	return f, arguments, at(call.Pos, err)
}

func newLateral(l label, f *expr.Function, arguments []*expr.Expr, outer bool) (*lateralStage, []column) {
	lateral := &lateralStage{label: l, function: f, arguments: arguments, outer: outer}
	var columns []column
	for _, field := range f.Map.Output {
		result := expr.NewColumn(field.Name, field.Type.WithNullable(field.Type.Nullable || outer))
		lateral.results, columns = append(lateral.results, result), append(columns, column{name: field.Name, value: result})
	}
	return lateral, columns
}

func (b binder) lateral(r *relation, j syntax.Join) (*relation, error) {
	call := j.Right.Call
	f, arguments, err := b.scope(r, "a table function").tableFunction(call)
	if err != nil {
		return nil, err
	}
	lateral, columns := newLateral(b.label(call.Pos, call.Text), f, arguments, j.Left)
	if len(columns) == 1 && columns[0].name == "EXPR$0" {
		columns[0].name = cmp.Or(j.Right.Alias.Text, columns[0].name)
	}
	if columns, err = renamed(columns, j.Right.Alias.Text, j.Right.Columns); err != nil {
		return nil, err
	}
	r = r.then(lateral).withColumns(slices.Concat(r.columns, columns))
	conditions, err := b.on(r, j)
	if err == nil && j.Left && len(conditions) > 0 {
		err = syntax.Errorf(j.On.Pos, "a LEFT JOIN of a table function takes ON TRUE; put the condition in WHERE")
	}
	return b.filter(r, j.Pos, "ON", conditions), err
}

// lateralStage joins each row to those that a function emits for it.
type lateralStage struct {
	label
	function           *expr.Function
	arguments, results []*expr.Expr
	outer              bool
}

func (l *lateralStage) needs(after columnSet) columnSet {
	return after.without(l.results...).add(l.arguments...)
}

func (l *lateralStage) lower(p *pipe, after columnSet) {
	after = after.without(l.results...)
	arguments := p.provide(l.label, after, outputsOf(l.arguments)...)
	kept := after.among(p.layout)
	p.then(l.label, expr.Lateral(p.layout, l.function, arguments, kept, l.results, l.outer), slices.Concat(kept, l.results))
}

func (b binder) lookup(r *relation, j syntax.Join) (*relation, error) {
	from := j.Right
	asOf, err := b.scope(r, "FOR SYSTEM_TIME").bind(from.AsOf)
	switch {
	case err != nil:
		return nil, err
	case !asOf.IsProcessingTime():
		return nil, syntax.Errorf(from.AsOf.Pos, "a lookup is as of processing time: a column declared AS PROCTIME(); joins by event time are not supported")
	case from.Table.Text == "" || cmp.Or(b.with[from.Table.Text], b.views[from.Table.Text]) != nil:
		return nil, syntax.Errorf(from.Pos, "a lookup reads a table, not a view or a query; put conditions on its rows in ON")
	}
	table, err := b.from(from)
	if err != nil {
		return nil, err
	}
	l := &lookupStage{label: b.label(j.Pos, "lookup "+from.Table.Text), table: table, inner: !j.Left}
	matched := slices.Clone(table.columns)
	for i, c := range matched {
		matched[i].value = expr.NewColumn(c.name, c.value.Type.WithNullable(c.value.Type.Nullable || j.Left))
	}
	l.results = valuesOfColumns(matched)
	r = r.then(l).withColumns(slices.Concat(r.columns, matched))
	conditions, err := b.on(r, j)
	if err == nil {
		conditions, err = b.divide(l, conditions)
	}
	switch {
	case err != nil:
		return nil, at(j.Pos, err)
	case l.keys == nil:
		return nil, syntax.Errorf(j.Pos, "a lookup needs an equality in ON, between a column of %s and a value of the stream", from.Table.Text)
	case l.inner || conditions == nil:
		return b.filter(r, j.Pos, "ON", conditions), nil
	case !l.matchesOnce():
		return nil, syntax.Errorf(j.On.Pos, "in a LEFT JOIN, a condition on both sides must be an equality, "+
			"unless the equalities cover the PRIMARY KEY of %s", from.Table.Text)
	}
	holds := expr.And(conditions...)
	for i, c := range matched {
		matched[i].value = expr.OnlyIf(holds, c.value)
	}
	return b.project(r, j.Pos, slices.Concat(r.columns[:len(r.columns)-len(matched)], matched)), nil
}

// divide makes keys of the equalities between the two sides, and applies the conditions on one side to that side.
// It returns the others.
func (b binder) divide(l *lookupStage, conditions []*expr.Expr) (others []*expr.Expr, err error) {
	results := setOf(l.results...)
	ofStream := func(e *expr.Expr) bool { return len(results.among(e.Columns())) == 0 }
	var onStream []*expr.Expr
	for _, condition := range conditions {
		switch sides := condition.Operands("="); {
		case readsOnly(condition, results):
			l.table = b.filter(l.table, l.pos, "ON", []*expr.Expr{l.overTable(condition)})
		case ofStream(condition):
			onStream = append(onStream, condition)
		case sides != nil && ofStream(sides[0]) && readsOnly(sides[1], results):
			err = b.addKey(l, sides[0], sides[1])
		case sides != nil && ofStream(sides[1]) && readsOnly(sides[0], results):
			err = b.addKey(l, sides[1], sides[0])
		default:
			others = append(others, condition)
		}
		if err != nil {
			return nil, err
		}
	}
	if onStream != nil && l.keys != nil {
		l.keys[0] = expr.OnlyIf(expr.And(onStream...), l.keys[0]) // a NULL matches nothing
	}
	return others, nil
}

func (b binder) addKey(l *lookupStage, key, tableKey *expr.Expr) error {
	t, err := expr.CommonType(key, tableKey)
	if err == nil {
		key, err = b.env.Cast(key, t)
	}
	if err == nil {
		tableKey, err = b.env.Cast(l.overTable(tableKey), t)
	}
	l.keys, l.tableKeys = append(l.keys, key), append(l.tableKeys, tableKey)
	return err
}

// lookupStage joins each row to the rows of a table that have its key.
type lookupStage struct {
	label
	table *relation
	// results has a column for each of the table's.
	results, keys, tableKeys []*expr.Expr
	inner                    bool
}

// overTable rewrites an expression of the results as one of the table's own columns.
func (l *lookupStage) overTable(e *expr.Expr) *expr.Expr {
	return e.Replace(func(part *expr.Expr) *expr.Expr {
		if i := slices.Index(l.results, part); i >= 0 {
			return l.table.columns[i].value
		}
		return nil
	})
}

func (l *lookupStage) matchesOnce() bool {
	t := l.table.table
	return t.PrimaryKey != nil && !slices.ContainsFunc(t.stored, func(c storedColumn) bool {
		return t.inKey(c) && !slices.ContainsFunc(l.tableKeys, func(key *expr.Expr) bool { return key.Original() == c.value })
	})
}

func (l *lookupStage) needs(after columnSet) columnSet {
	return after.without(l.results...).add(l.keys...)
}

func (l *lookupStage) lower(p *pipe, after columnSet) {
	wanted := after.among(l.results)
	row := outputsOf(l.tableKeys)
	for _, result := range wanted {
		row = append(row, expr.Output{Name: result.Name(), Expr: l.overTable(result)})
	}
	t := l.table.table
	root, last := p.lowerOutputs(p.job, l.table, l.name+"/table", l.label, row)
	name := root.Name
	p.job.Lookups[name] = &plan.LookupTable{Source: root, Refresh: t.refresh}

	keys := p.provide(l.label, after, outputsOf(l.keys)...)
	op := &plan.Lookup{Table: name, Row: last.Schema, Keys: expr.Indexes(p.layout, keys), Inner: l.inner}
	for i := range keys {
		op.TableKeys = append(op.TableKeys, i)
	}
	match := expr.NewColumn(name, op.Schema(nil)[0].Type)
	p.then(l.label, op, append(slices.Clone(p.layout), match))

	unpack := &computeStage{label: l.sub("columns"), columns: wanted}
	for i, result := range wanted {
		unpack.values = append(unpack.values, expr.Conform(expr.Field(match, len(keys)+i), result.Type))
	}
	unpack.lower(p, after)
}
