package sql

import (
	"github.com/weirstream/weir/sql/expr"
	"github.com/weirstream/weir/sql/syntax"
)

// oneRow is what a query with no FROM reads.
func (b binder) oneRow(pos syntax.Pos) (*relation, error) {
	name := func(text string) syntax.Name { return syntax.Name{Pos: pos, Text: text} }
	t, err := b.bindTable(&syntax.CreateTable{
		Name:    name("one row"),
		Columns: []syntax.Column{{Name: name("unused"), Type: &syntax.Type{Name: "INT"}}},
		Options: []syntax.Option{{Key: name("connector"), Value: name("datagen")}, {Key: name("number-of-rows"), Value: name("1")}},
	}, b.owner+"/one row")
	return &relation{table: t}, err
}

// values binds VALUES as the UNNEST of an array of its rows.
func (b binder) values(q *syntax.Select) (*relation, error) {
	r, err := b.oneRow(q.Pos)
	if err != nil {
		return nil, err
	}
	rows, err := b.scope(r, "VALUES").valueRows(q.Values)
	if err != nil {
		return nil, err
	}
	array, err := b.env.Call("ARRAY", "", rows...)
	if err != nil {
		return nil, at(q.Pos, err)
	}
	unnest, err := expr.Unnest(array)
	if err != nil {
		return nil, at(q.Pos, err)
	}
	lateral, columns := newLateral(b.label(q.Pos, "values"), unnest, []*expr.Expr{array}, false)
	return r.then(lateral).withColumns(columns), nil
}

// valueRows returns a ROW for each of the rows, all of one type.
func (s scope) valueRows(written []*syntax.Expr) ([]*expr.Expr, error) {
	var columns [][]*expr.Expr
	for _, row := range written {
		fields := []*syntax.Expr{row}
		if row.Kind == syntax.Call && row.Text == "ROW" {
			fields = row.Args
		}
		if columns == nil {
			columns = make([][]*expr.Expr, len(fields))
		} else if len(fields) != len(columns) {
			return nil, syntax.Errorf(row.Pos, "this row has %s, and the first has %d", count(len(fields), "value"), len(columns))
		}
		values, err := s.bindAll(fields)
		if err != nil {
			return nil, err
		}
		for i, value := range values {
			columns[i] = append(columns[i], value)
		}
	}
	var err error
	for i := range columns {
		if columns[i], _, err = s.env.Unify(columns[i]); err != nil {
			return nil, syntax.Errorf(written[0].Pos, "column %d: %w", i+1, err)
		}
	}
	rows := make([]*expr.Expr, len(written))
	for r := range rows {
		fields := make([]*expr.Expr, len(columns))
		for i, column := range columns {
			fields[i] = column[r]
		}
		if rows[r], err = s.env.Call("ROW", "", fields...); err == nil {
			err = checkType(rows[r].Type)
		}
		if err != nil {
			return nil, at(written[r].Pos, err)
		}
	}
	return rows, nil
}
