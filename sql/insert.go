package sql

import (
	"slices"
	"strconv"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
	"github.com/weirstream/weir/sql/expr"
	"github.com/weirstream/weir/sql/syntax"
)

func (s *Script) insert(insert *syntax.Insert) error {
	name := insert.Table
	if s.views[name.Text] != nil {
		return syntax.Errorf(name.Pos, "%s is a view, and only a table can be written", name.Text)
	} else if s.tables[name.Text] == nil {
		return s.unknownTable(name)
	}
	b := binder{Script: s, owner: s.owners.take(name.Text)}
	t, err := b.hinted(s.tables[name.Text], insert.Hints)
	if err != nil {
		return err
	}
	r, err := b.query(insert.Query)
	if err != nil {
		return err
	}
	columns := t.writable()
	targets, err := targetsOf(insert, (&plan.Table{Columns: columns}).Schema(), len(r.columns))
	if err != nil {
		return err
	}
	sink := &sinkStage{label: b.label(name.Pos, "write"), table: s.describe(t, columns), declared: t}
	for i, c := range columns {
		value, pos := expr.Null(), name.Pos
		if from := slices.Index(targets, i); from >= 0 {
			value, pos = r.columns[from].value, placeOfItem(insert.Query, from, len(r.columns))
		} else if !c.Type.Nullable {
			return syntax.Errorf(pos, "the column %s is NOT NULL, so the INSERT must list it", c.Name)
		}
		if value, err = s.env.Assign(value, c.Type); err != nil {
			return syntax.Errorf(pos, "column %s of %s: %w", c.Name, name.Text, err)
		}
		sink.outputs = append(sink.outputs, expr.Output{Name: c.Name, Expr: expr.Conform(value, c.Type)})
	}
	return s.addQuery(r.then(sink))
}

// targetsOf returns the column of the table for each column of the query.
func targetsOf(insert *syntax.Insert, table record.Schema, given int) ([]int, error) {
	var targets []int
	for _, name := range insert.Columns {
		switch i := table.Index(name.Text); {
		case i < 0:
			return nil, syntax.Errorf(name.Pos, "%s has no column %q that can be written%s", insert.Table.Text, name.Text,
				suggestOrList(name.Text, table.Names()))
		case slices.Contains(targets, i):
			return nil, syntax.Errorf(name.Pos, "the column %s is listed twice", name.Text)
		default:
			targets = append(targets, i)
		}
	}
	for i := 0; insert.Columns == nil && i < len(table); i++ {
		targets = append(targets, i)
	}
	if len(targets) != given {
		return nil, syntax.Errorf(insert.Query.Pos, "the query has %s, and %s takes %d: %v", count(given, "column"),
			insert.Table.Text, len(targets), table.Pick(targets).Names())
	}
	return targets, nil
}

// placeOfItem returns the place of one of a query's columns, as nearly as a * allows.
func placeOfItem(q *syntax.Select, i, columns int) syntax.Pos {
	if len(q.Items) == columns {
		return q.Items[i].Expr.Pos
	}
	return q.Pos
}

// print runs a bare SELECT.
func (s *Script) print(q *syntax.Select) error {
	b := binder{Script: s, owner: s.owners.take("select")}
	r, err := b.query(q)
	if err != nil {
		return err
	}
	sink := &sinkStage{label: b.label(q.Pos, "write"), table: &plan.Table{Options: map[string]string{"connector": "print"}, Zone: s.env.Zone}}
	taken := map[string]int{}
	for _, c := range r.columns {
		name := c.name
		if taken[c.name]++; taken[c.name] > 1 {
			name += strconv.Itoa(taken[c.name] - 2)
		}
		sink.outputs = append(sink.outputs, expr.Output{Name: name, Expr: c.value})
		sink.table.Columns = append(sink.table.Columns, plan.Column{Name: name, Type: c.value.Type})
	}
	return s.addQuery(r.then(sink))
}

func (s *Script) addQuery(r *relation) error {
	read := []*table{r.table}
	for _, stage := range r.stages {
		if l, ok := stage.(*lookupStage); ok {
			read = append(read, l.table.table)
		}
		if w, ok := stage.(*windowStage); ok && w.Kind == plan.Session {
			return syntax.Errorf(w.pos, "the rows of a SESSION must be aggregated; GROUP BY its PARTITION BY columns, window_start and window_end")
		}
	}
	sink := r.stages[len(r.stages)-1].(*sinkStage)
	for _, t := range read {
		if s.inTurn && s.written[t.Name.Text] {
			return syntax.Errorf(sink.pos, "this reads %s, and table.dml-sync asks it to wait for the INSERT above; "+
				"a script's queries run at once, so put it in a second script", t.Name.Text)
		}
	}
	s.retain(r)
	s.queries, s.written[sink.table.Name] = append(s.queries, r), true
	return nil
}
