package sql

import (
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
	"github.com/weirstream/weir/sql/expr"
	"github.com/weirstream/weir/sql/syntax"
)

// Reading is what a module takes from one of a script's tables.
type Reading struct {
	// Step is the name for the source.
	Step string
	// Columns are matched to the table's whatever their case and underscores. Nil asks for all that the table has.
	Columns []plan.Column
	// Extra, if it is not among the columns, names one that is to follow them.
	Extra string
	// EventTime asks for the table's watermark, if it has one.
	EventTime bool
}

// Read returns the first and the last of the steps that read a table.
func (s *Script) Read(name string, want Reading) (root, last *plan.Step, err error) {
	t, err := s.withMetadata(s.tables[name], want.Columns)
	if err != nil {
		return nil, nil, s.locate(0, err)
	}
	t.changes.ask(s.stateTTL(s.ttl))
	r := t.rows
	var all record.Schema
	for _, c := range r.columns {
		all = append(all, record.Field{Name: c.name, Type: c.value.Type})
	}
	fields := (&plan.Table{Columns: want.Columns}).Schema()
	if want.Columns == nil {
		fields = all
	}
	if want.Extra != "" && fields.LooseIndex(want.Extra) < 0 {
		fields = append(fields, record.Field{Name: want.Extra})
	}
	var outputs []expr.Output
	for _, field := range fields {
		i := all.LooseIndex(field.Name)
		if physical := t.physical(); i < 0 && field.Type != nil && len(want.Columns) == 1 && len(physical) == 1 {
			i = all.Index(physical[0])
		} else if i < 0 {
			return nil, nil, s.locate(t.Name.Pos, fmt.Errorf("the job reads a field %q, and %s has no such column%s",
				field.Name, name, suggestOrList(field.Name, all.Names())))
		}
		output, err := s.convert(r.columns[i].value, field)
		if err != nil {
			return nil, nil, s.locate(t.Name.Pos, err)
		}
		outputs = append(outputs, output)
	}
	if want.EventTime && r.clock != nil {
		r = r.then(r.clock)
	}
	root, last = s.lowerOutputs(nil, r, want.Step, label{pos: t.Name.Pos}, outputs)
	return root, last, nil
}

// Refresh returns how often a table's options ask for it to be read again as a lookup table, or zero.
func (s *Script) Refresh(name string) time.Duration { return s.tables[name].refresh }

func (t *table) physical() (names []string) {
	for _, c := range t.stored {
		if c.Metadata == "" {
			names = append(names, c.Name)
		}
	}
	return names
}

// withMetadata adds to a table the metadata that a module asks for, and that the table does not declare.
func (s *Script) withMetadata(t *table, wanted []plan.Column) (*table, error) {
	t, err := s.bindTable(t.CreateTable, t.source)
	if err != nil {
		return nil, err
	}
	for _, c := range wanted {
		declared := slices.ContainsFunc(t.rows.names(), func(name string) bool { return record.LooseName(name) == record.LooseName(c.Name) })
		if c.Metadata != "" && !declared {
			value := expr.NewColumn(c.Name, c.Type)
			t.stored, t.rows.columns = append(t.stored, storedColumn{Column: c, value: value}), append(t.rows.columns, column{name: c.Name, value: value})
		}
	}
	return t, nil
}

// convert casts a value between a module's type and a table's. A module has fewer types than SQL, so any cast will do.
func (s *Script) convert(value *expr.Expr, to record.Field) (expr.Output, error) {
	if to.Type == nil {
		return expr.Output{Name: to.Name, Expr: value}, nil
	}
	cast, err := s.env.CastByName(value, to.Type)
	if err != nil {
		return expr.Output{}, fmt.Errorf("%s: %w", to.Name, err)
	}
	return expr.Output{Name: to.Name, Expr: expr.Conform(cast, to.Type)}, nil
}

// Write adds the steps that write what a step emits to a table. The first own columns are a module's, and the others
// a window's bounds.
func (s *Script) Write(name string, step *plan.Step, own int) error {
	t := s.tables[name]
	p := &pipe{Script: s, step: step}
	for _, field := range step.Schema {
		p.layout = append(p.layout, expr.NewColumn(field.Name, field.Type))
	}
	sink := &sinkStage{label: label{t.Name.Pos, s.owners.take(name) + "/write"}, table: s.describe(t, t.writable()), declared: t}
	columns := sink.table.Schema()
	for i, c := range columns {
		from := step.Schema.LooseIndex(c.Name)
		// A column with no namesake takes the field in its place, if the two line up and that field has none either.
		if from < 0 && (len(columns) == own || len(columns) == len(step.Schema)) && columns.LooseIndex(step.Schema[i].Name) < 0 {
			from = i
		} else if from < 0 {
			return s.locate(0, syntax.Errorf(t.Name.Pos, "%s has a column %q, and the job emits no such field%s",
				name, c.Name, suggestOrList(c.Name, step.Schema.Names())))
		}
		output, err := s.convert(p.layout[from], c)
		if err != nil {
			return s.locate(t.Name.Pos, err)
		}
		sink.outputs = append(sink.outputs, output)
	}
	sink.lower(p, nil)
	return nil
}
