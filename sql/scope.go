package sql

import (
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/record"
	"github.com/weirstream/weir/sql/expr"
	"github.com/weirstream/weir/sql/syntax"
)

// scope binds the expressions of one clause.
type scope struct {
	binder
	columns []column
	// clause names the place in messages.
	clause string
	// grouping is set where aggregates may be called.
	grouping *grouping
}

func (b binder) scope(r *relation, clause string) scope {
	return scope{binder: b, columns: r.columns, clause: clause}
}

func (s scope) bind(e *syntax.Expr) (*expr.Expr, error) {
	bound, err := s.bindKind(e)
	if err == nil {
		err = checkType(bound.Type)
	}
	return bound, at(e.Pos, err)
}

func (s scope) bindKind(e *syntax.Expr) (*expr.Expr, error) {
	switch e.Kind {
	case syntax.Number:
		return expr.Number(e.Text)
	case syntax.String:
		return expr.Text(record.String, e.Text), nil
	case syntax.Bytes:
		return expr.Text(record.Bytes, e.Text), nil
	case syntax.Boolean:
		return expr.Bool(e.Text == "TRUE"), nil
	case syntax.Null:
		return expr.Null(), nil
	case syntax.Temporal:
		return expr.Temporal(typeForms[e.Type.Name].kind, e.Text)
	case syntax.Interval:
		return expr.Interval(e.Text, e.Unit)
	case syntax.Ident:
		return s.column("", syntax.Name{Pos: e.Pos, Text: e.Text})
	case syntax.Field:
		return s.field(e)
	case syntax.Cast:
		return s.cast(e)
	case syntax.Call:
		return s.call(e)
	}
	return nil, syntax.Errorf(e.Pos, "* can stand only in a select list, or in COUNT(*)")
}

func (s scope) bindAll(list []*syntax.Expr) ([]*expr.Expr, error) {
	bound := make([]*expr.Expr, len(list))
	for i, e := range list {
		var err error
		if bound[i], err = s.bind(e); err != nil {
			return nil, err
		}
	}
	return bound, nil
}

func (s scope) condition(e *syntax.Expr) (*expr.Expr, error) {
	bound, err := s.bind(e)
	if err == nil {
		bound, err = expr.Condition(bound)
	}
	return bound, at(e.Pos, err)
}

// column finds a column of the table with this qualifier, or of any if that is empty.
func (s scope) column(qualifier string, name syntax.Name) (*expr.Expr, error) {
	var found *expr.Expr
	for _, c := range s.columns {
		if c.name != name.Text || qualifier != "" && c.qualifier != qualifier {
			continue
		}
		if found != nil {
			return nil, syntax.Errorf(name.Pos, "several columns are named %q; say which with its table's name, or rename one", name.Text)
		}
		found = c.value
	}
	if found != nil {
		s.grouping.mention(name, found)
		return found, nil
	}
	var names []string
	for _, c := range s.columns {
		if qualifier == "" || c.qualifier == qualifier {
			names = append(names, c.name)
		}
	}
	return nil, syntax.Errorf(name.Pos, "there is no column %q%s", name.Text, suggestOrList(name.Text, names))
}

func suggestOrList(name string, names []string) string {
	const mostListed = 12
	if hint := suggest(name, names); hint != "" || len(names) == 0 || len(names) > mostListed {
		return hint
	}
	return "; there are " + strings.Join(names, ", ")
}

// qualifies reports whether e is the name of a table in FROM.
func (s scope) qualifies(e *syntax.Expr) bool {
	return e.Kind == syntax.Ident && slices.ContainsFunc(s.columns, func(c column) bool { return c.qualifier == e.Text })
}

func (s scope) field(e *syntax.Expr) (*expr.Expr, error) {
	owner := e.Args[0]
	isColumn := owner.Kind != syntax.Ident || slices.ContainsFunc(s.columns, func(c column) bool { return c.name == owner.Text })
	if s.qualifies(owner) {
		if found, err := s.column(owner.Text, syntax.Name{Pos: e.Pos, Text: e.Text}); err == nil || !isColumn {
			return found, err
		}
	} else if !isColumn {
		return nil, syntax.Errorf(owner.Pos, "there is no table or column %q here", owner.Text)
	}
	row, err := s.row(owner)
	if err != nil {
		return nil, err
	}
	index := row.Type.Fields.Index(e.Text)
	if index < 0 {
		return nil, syntax.Errorf(e.Pos, "there is no field %q%s", e.Text, suggestOrList(e.Text, row.Type.Fields.Names()))
	}
	return expr.Field(row, index), nil
}

func (s scope) row(e *syntax.Expr) (*expr.Expr, error) {
	row, err := s.bind(e)
	if err == nil && row.Type.Kind != record.Row {
		err = syntax.Errorf(e.Pos, "only a ROW has fields, and %s is %s", row, row.TypeName())
	}
	return row, err
}

// expand returns the columns that a * stands for.
func (s scope) expand(star *syntax.Expr) ([]column, error) {
	var columns []column
	if star.Args != nil && !s.qualifies(star.Args[0]) {
		row, err := s.row(star.Args[0])
		if err != nil {
			return nil, err
		}
		for i, field := range row.Type.Fields {
			columns = append(columns, column{name: field.Name, value: expr.Field(row, i)})
		}
		return columns, nil
	}
	for _, c := range s.columns {
		if star.Args == nil || c.qualifier == star.Args[0].Text {
			s.grouping.mention(syntax.Name{Pos: star.Pos, Text: c.name}, c.value)
			columns = append(columns, column{name: c.name, value: c.value})
		}
	}
	if columns == nil {
		return nil, syntax.Errorf(star.Pos, "* needs a FROM")
	}
	return columns, nil
}

func (s scope) cast(e *syntax.Expr) (*expr.Expr, error) {
	value, err := s.bind(e.Args[0])
	if err != nil {
		return nil, err
	}
	t, err := bindType(e.Type)
	if err != nil {
		return nil, err
	}
	convert := s.env.Cast
	if e.Text == "TRY_CAST" {
		convert = s.env.TryCast
	}
	value, err = convert(value, t)
	if fixed := e.Type.Name == "CHAR" || e.Type.Name == "BINARY"; err == nil && t.Kind.InData() && (fixed || e.Type.Sizes != nil) {
		return expr.Fit(value, append(slices.Clone(e.Type.Sizes), 1)[0], fixed)
	}
	return value, err
}

func (s scope) call(e *syntax.Expr) (*expr.Expr, error) {
	f := s.functions[e.Text]
	switch {
	case s.isAggregate(e):
		return s.aggregate(e)
	case f == nil && isBoundFunction(e.Text):
		return s.groupWindowBound(e)
	case f == nil && !expr.Exists(e.Text):
		return nil, s.unknownFunction(e)
	case e.Distinct || e.Filter != nil:
		return nil, syntax.Errorf(e.Pos, "DISTINCT and FILTER are for aggregates, and %s is not one", e.Text)
	case f != nil:
		args, err := s.arguments(e, f)
		if err != nil {
			return nil, err
		}
		return expr.Scalar(e.Text, f, args), nil
	}
	args, err := s.bindAll(e.Args)
	if err != nil {
		return nil, err
	}
	return s.env.Call(e.Text, e.Unit, args...)
}

func (s scope) unknownFunction(e *syntax.Expr) error {
	if _, ok := windowKinds[e.Text]; ok {
		return syntax.Errorf(e.Pos, "%s can stand only in FROM or in GROUP BY", e.Text)
	}
	if slices.Contains(otherAggregates, e.Text) {
		return syntax.Errorf(e.Pos, "the aggregate %s is not supported; weir has COUNT, SUM, MIN, MAX and AVG, "+
			"and a module under weir run can aggregate in any way", e.Text)
	}
	if e.Text == "CURRENT_WATERMARK" {
		return syntax.Errorf(e.Pos, "CURRENT_WATERMARK is not supported; a window sends its late rows to the dead letters by itself")
	}
	names := slices.Concat(expr.Names(), slices.Collect(maps.Keys(aggregates)), slices.Collect(maps.Keys(s.functions)))
	hint := suggest(e.Text, names)
	if hint == "" {
		hint = "; a module can supply it, through CREATE FUNCTION " + e.Text + " AS 'module.wasm'"
	}
	return syntax.Errorf(e.Pos, "weir has no function %s%s", e.Text, hint)
}

// arguments converts those of a call to the types that a module takes.
func (s scope) arguments(call *syntax.Expr, f *expr.Function) ([]*expr.Expr, error) {
	if len(call.Args) != len(f.Input) {
		return nil, syntax.Errorf(call.Pos, "%s takes %s (%s), not %d", call.Text, count(len(f.Input), "argument"),
			strings.Join(f.Input.Names(), ", "), len(call.Args))
	}
	args, err := s.bindAll(call.Args)
	if err != nil {
		return nil, err
	}
	for i, field := range f.Input {
		if args[i], err = s.env.Assign(args[i], field.Type); err != nil {
			return nil, syntax.Errorf(call.Args[i].Pos, "argument %d of %s: %w", i+1, call.Text, err)
		}
	}
	return args, nil
}
