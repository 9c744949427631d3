package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/host/wasm"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
	"github.com/weirstream/weir/sql"
)

// wanted is what a job takes from a source.
type wanted struct {
	// columns is nil for all that there is.
	columns  []plan.Column
	isString bool
	// format is the one that the command line asks for, and time the field that it takes event time from.
	format, time string
	// watermark keeps a table's own event time.
	watermark bool
}

var lineSchema = record.Schema{{Name: "line", Type: record.Of(record.String)}}

var timeUnits = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

// source returns the first and last steps before the module's own.
func (l *loader) source(want wanted, module *wasm.Module) (root, last *plan.Step, err error) {
	field, unit, hasUnit := strings.Cut(l.Time, ":")
	if hasUnit && timeUnits[unit] == 0 {
		return nil, nil, fmt.Errorf("--time: the unit %q is not one of s, ms, us, ns", unit)
	}
	if l.Time != "" && module == nil {
		return nil, nil, errors.New("--time needs a module")
	}
	want.format, want.time, want.watermark = l.Format, field, field == "" && module != nil
	if root, last, err = l.read("input", cmp.Or(l.From, "-"), want); err != nil {
		return nil, nil, err
	}
	if field != "" {
		column := last.Schema.LooseIndex(field)
		if k := last.Schema[column].Type.Kind; !k.IsInteger() && !k.IsFloat() && !k.IsTimestamp() && k != record.String {
			return nil, nil, fmt.Errorf("--time: the field %q is a %s, not a number, a timestamp or a string", field, k)
		}
		last = last.Then("event time", &plan.Time{Column: column, Unit: timeUnits[unit]})
	}
	if op := timeStep(root); op != nil {
		_, declared := module.Time()
		if op.Watermark != plan.AtEnd {
			declared = nil
		}
		if delay := cmp.Or(l.Delay, declared); delay != nil {
			op.Watermark, op.Delay = plan.ByDelay, *delay
		}
	}
	return root, last, nil
}

func timeStep(root *plan.Step) *plan.Time {
	for step := range root.All() {
		if op, ok := step.Op.(*plan.Time); ok {
			return op
		}
	}
	return nil
}

// read returns the steps that give the wanted columns, and after them the time field if it is not among them.
func (l *loader) read(name, text string, want wanted) (root, last *plan.Step, err error) {
	if l.isTable(text) {
		return l.script.Read(text, sql.Reading{Step: name, Columns: want.columns, Extra: want.time, EventTime: want.watermark})
	}
	t, err := l.parseTarget(text, "stdin")
	if err != nil {
		return nil, nil, err
	}
	columns, fallback := slices.Clone(want.columns), "json"
	if want.isString {
		fallback = "text"
	}
	if columns == nil {
		want.format = cmp.Or(want.format, t.options[t.formatOption()], "text")
		columns = columnsOf(lineSchema)
		if want.format != "text" && want.format != "raw" {
			return nil, nil, fmt.Errorf("reading %s takes columns; give a module, or declare a table in a file for --tables", want.format)
		}
	}
	format := t.chooseFormat(want.format, fallback)
	if want.time != "" && (&plan.Table{Columns: columns}).Schema().LooseIndex(want.time) < 0 {
		// As a string, the field may hold a number or a timestamp.
		column := plan.Column{Name: want.time, Type: record.Of(record.String)}
		if metadata := cmp.Or(t.connector.Metadata[want.time], formats.Metadata(format)[want.time]); metadata != nil {
			column.Type, column.Metadata = metadata, want.time
		} else if format == "text" || format == "raw" {
			return nil, nil, fmt.Errorf("%s has no field %q to take the time from; choose a --format that has fields, such as json", format, want.time)
		}
		columns = append(columns, column)
	}
	root = plan.NewSource(name, t.table(columns))
	return root, root, nil
}
