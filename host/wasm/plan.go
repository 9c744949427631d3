package wasm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Overrides are what the command line changes in a module's steps.
type Overrides struct {
	Window          *plan.Window
	Delay, Lateness *time.Duration
	// HasTime says that the rows have their event time already, so the module's time functions are left out.
	HasTime bool
}

// Output is where one of a module's outputs leaves the plan. The main output has no name.
type Output struct {
	Name string
	Step *plan.Step
	// Own is the number of columns that are the module's. The rest are the bounds of a window.
	Own      int
	IsString bool
}

// Input returns the columns that the module reads, and whether it takes a plain string.
func (m *Module) Input() (columns []plan.Column, isString bool) {
	row := m.manifest.RowOf(0)
	return columnsOf(slices.DeleteFunc(slices.Clone(partsOf(row)), isChange)), row.Kind == abi.String
}

func columnsOf(fields []abi.Field) []plan.Column {
	columns := make([]plan.Column, len(fields))
	for i, f := range schemaOf(fields) {
		columns[i] = plan.Column{Field: f, Metadata: fields[i].Metadata}
	}
	return columns
}

// Lookups returns the columns that the module wants of each lookup table.
func (m *Module) Lookups() map[string][]plan.Column {
	tables := map[string][]plan.Column{}
	for _, s := range m.manifest.Steps {
		if s.Kind == abi.Lookup {
			tables[s.Table] = columnsOf(s.TableRow().Fields)
		}
	}
	return tables
}

// Time reports whether the module assigns event time, and the delay if it declares one.
func (m *Module) Time() (assigns bool, delay *time.Duration) {
	for _, s := range m.manifest.Steps {
		if s.Kind == abi.EventTime {
			return true, delayOf(s)
		}
	}
	return false, nil
}

func delayOf(s *abi.Step) *time.Duration {
	if s.Delay == nil {
		return nil
	}
	return new(time.Duration(*s.Delay) * time.Millisecond)
}

// Function returns the module as a function for SQL: its arguments, and the step that takes them.
func (m *Module) Function() (record.Schema, *plan.Map, error) {
	steps := m.manifest.Steps
	s := stage{in: steps[0].Row, view: viewAt(steps[0].Row, 0), chain: steps[1 : len(steps)-1], readBack: true}
	for i, step := range s.chain {
		if step.Kind != abi.Map && step.Kind != abi.FlatMap || step.From != i {
			return nil, nil, fmt.Errorf("a function is one chain of maps, flat maps and filters, and this module has a further %s step; run it with weir run", step.Kind)
		}
	}
	if slices.ContainsFunc(slices.Concat(s.in.Fields, s.out().Fields), func(f abi.Field) bool { return f.Metadata != "" }) {
		return nil, nil, errors.New("a function gets only its arguments, and this module has a field for metadata or for the row's change")
	}
	arguments := schemaOf(partsOf(s.in))
	return arguments, s.op(m, arguments, nil), m.checkRequired()
}

// Attach adds the module's steps to a plan. The first columns of from are those of Input.
func (m *Module) Attach(from *plan.Step, overrides Overrides) ([]Output, error) {
	p := planner{Module: m, Overrides: overrides, names: stepNames(m.manifest), windowed: firstWindow(m.manifest)}
	if p.windowed < 0 && (p.Window != nil || p.Lateness != nil) {
		return nil, errors.New("--window and --allowed-lateness are for a step that aggregates, and the module has none")
	}
	row := m.manifest.RowOf(0)
	at := position{step: from, in: row, view: viewAt(row, 0)}
	for i, column := 0, 0; i < len(row.Fields); i++ {
		if isChange(row.Fields[i]) {
			at.view.fields[i].column, at.changes = inChanges, plan.ReadChanges
		} else {
			at.view.fields[i].column, column = column, column+1
		}
	}
	err := cmp.Or(m.checkRequired(), p.follow(0, at))
	return p.outputs, err
}

// stepNames returns a name for each step, which is its kind and a count of that kind if it has none.
func stepNames(manifest *abi.Manifest) []string {
	names := make([]string, len(manifest.Steps))
	for i, s := range manifest.Steps {
		if s.Kind != abi.Output {
			names[i] = s.Name
		}
	}
	for i, s := range manifest.Steps {
		for n := 1; names[i] == ""; n++ {
			if name := strings.TrimSuffix(fmt.Sprintf("%s#%d", s.Kind, n), "#1"); !slices.Contains(names, name) {
				names[i] = name
			}
		}
	}
	return names
}

// firstWindow returns the first step that has a window, or else the first that could have one, or else -1.
func firstWindow(manifest *abi.Manifest) int {
	if i := slices.IndexFunc(manifest.Steps, func(s *abi.Step) bool { return s.Window != nil }); i >= 0 {
		return i
	}
	return slices.IndexFunc(manifest.Steps, func(s *abi.Step) bool { return s.Kind.Aggregates() })
}

type planner struct {
	*Module
	Overrides
	names    []string
	windowed int
	outputs  []Output
}

// position is a place in the module's graph: a step of the plan, and the functions since then that are in no step yet.
type position struct {
	step *plan.Step
	stage
	names []string
	// bounds are the columns of step that say which window a row came from.
	bounds []int
}

// follow plans all that comes after a step.
func (p *planner) follow(step int, at position) error {
	readers := p.manifest.Readers(step)
	if len(readers) > 1 && at.pending() {
		at, _ = p.land(at, p.names[step], true)
	}
	for _, i := range readers {
		next, err := p.add(i, at)
		if err != nil {
			return fmt.Errorf("step %s: %w", p.names[i], err)
		}
		if err := p.follow(i, next); err != nil {
			return err
		}
	}
	return nil
}

// pending reports whether the rows are not yet in the columns of the step.
func (at position) pending() bool { return len(at.chain) > 0 || at.changes != plan.InheritChanges }

func (p *planner) add(i int, at position) (position, error) {
	switch s, name := p.manifest.Steps[i], p.names[i]; s.Kind {
	case abi.Map, abi.FlatMap:
		at.chain, at.names = append(slices.Clip(at.chain), s), append(slices.Clip(at.names), name)
		return at, nil
	case abi.EventTime:
		return p.addTime(s, name, at), nil
	case abi.Lookup:
		return p.addLookup(s, name, at), nil
	case abi.Process:
		at, keys := p.land(at, name+"/key", true, selection{*s.Key, "_key"})
		return start(at.then(name, p.newProcess(s, at.in, at.view, keys)), s.Row, viewAt(s.Row, 0)), nil
	case abi.Output:
		p.addOutput(s, name, at)
		return at, nil
	}
	return p.addAggregate(i, at)
}

func start(step *plan.Step, row *abi.Type, v view) position {
	return position{step: step, in: row, view: v}
}

// selection is a selector, and the name of its column.
type selection struct {
	abi.Selector
	name string
}

// land puts the pending functions and the selectors into a step. It returns the position after it, which has the rows
// only if they are wanted, and the selectors' columns.
func (p *planner) land(at position, name string, wantRows bool, selections ...selection) (position, []int) {
	var selected record.Schema
	for _, s := range selections {
		at.selectors = append(slices.Clip(at.selectors), s.Selector)
		for _, f := range schemaOf(s.Type.Parts("")) {
			selected = append(selected, record.Field{Name: strings.TrimSuffix(s.name+"."+f.Name, "."), Type: f.Type})
		}
	}
	next := start(nil, at.out(), at.view)
	if at.readBack = at.readBack || at.pending() && wantRows; at.readBack {
		at.carried = at.bounds
		next.view, next.bounds = viewAt(next.in, 0), sequence(len(partsOf(next.in)), len(at.bounds))
	} else if !at.pending() {
		at.carried, next.bounds = sequence(0, len(at.step.Schema)), at.bounds
	}
	if len(selections) > 0 || len(at.names) == 0 {
		at.names = append(slices.Clip(at.names), name)
	}
	next.step = at.then(strings.Join(at.names, "+"), at.op(p.Module, at.step.Schema, selected))
	return next, sequence(len(next.step.Schema)-len(selected), len(selected))
}

func (p *planner) addTime(s *abi.Step, name string, at position) position {
	if p.HasTime {
		return at
	}
	selector := abi.Selector{Function: s.Function, Type: &abi.Type{Kind: abi.Instant}}
	at, columns := p.land(at, name+"/value", true, selection{selector, "time"})
	op := &plan.Time{Column: columns[0]}
	if delay := cmp.Or(p.Delay, delayOf(s)); delay != nil {
		op.Watermark, op.Delay = plan.ByDelay, *delay
	}
	at.step = at.then(name, op)
	return at
}

func (p *planner) addLookup(s *abi.Step, name string, at position) position {
	at, keys := p.land(at, name+"/key", true, selection{*s.Key, "_key"})
	op := &plan.Lookup{Table: s.Table, Row: schemaOf(s.TableRow().Fields), Keys: keys}
	for _, by := range s.By {
		op.TableKeys = append(op.TableKeys, op.Row.Index(by))
	}
	at.step = at.then(name, op)
	at.in, at.view = s.Row, view{column: inFields, fields: []view{at.view, {column: len(at.step.Schema) - 1}}}
	return at
}

var (
	windowKinds    = map[abi.WindowKind]plan.WindowKind{abi.Tumble: plan.Tumble, abi.Hop: plan.Hop, abi.Session: plan.Session, abi.CountWindow: plan.Count}
	hostFunctionOf = map[abi.StepKind]plan.Func{abi.Count: plan.CountRows, abi.Sum: plan.Sum, abi.Min: plan.Min, abi.Max: plan.Max, abi.Avg: plan.Avg}
)

func (p *planner) window(i int) (w plan.Window, err error) {
	s := p.manifest.Steps[i]
	if own := s.Window; own != nil {
		w = plan.Window{Kind: windowKinds[own.Kind], Size: own.Size, Slide: own.Slide, Offset: own.Offset, Lateness: own.Lateness}
	}
	if i == p.windowed && p.Window != nil {
		lateness := w.Lateness
		if w = *p.Window; w.Timed() {
			w.Lateness = lateness
		}
	}
	if i == p.windowed && p.Lateness != nil {
		w.Lateness = p.Lateness.Milliseconds()
	}
	switch {
	case w.Lateness > 0 && !w.Timed():
		return w, errors.New("allowed lateness needs a tumbling, hopping or session window")
	case w.Kind == plan.Session && s.Kind == abi.Aggregate && s.Merge == 0:
		return w, errors.New("sessions merge, and its aggregate has no merge function; give it one, or use another window")
	}
	return w, w.Check()
}

func (p *planner) addAggregate(i int, at position) (position, error) {
	s, name := p.manifest.Steps[i], p.names[i]
	window, err := p.window(i)
	if err != nil {
		return at, err
	}
	// The host's aggregates may get only these columns, so a letter shows them. A fold's key stands beside its fields.
	selections := []selection{{*s.Key, "key"}}
	if s.Function != 0 {
		selections[0].name = "_key"
	} else if s.Value != nil {
		selections = append(selections, selection{*s.Value, "value"})
	}
	at, columns := p.land(at, name+"/key", s.Function != 0, selections...)
	keys := len(partsOf(s.Key.Type))
	op := &plan.Aggregate{Keys: columns[:keys], Window: window}
	if !window.Timed() {
		op.TTL = time.Duration(s.TTL) * time.Millisecond
	}
	value := at.in
	if s.Kind != abi.Reduce {
		value = s.Row.Fields[abi.ResultValue].Type
	}
	if s.Function != 0 {
		op.Fold = p.newFold(s, at.in, at.view, value)
	} else {
		op.Calls = []plan.Call{{Func: hostFunctionOf[s.Kind], Result: record.Field{Name: string(s.Kind), Type: recordType(value)}}}
		if s.Value != nil {
			op.Calls[0].Column = columns[keys]
		}
	}
	next := start(at.then(name, op), value, viewAt(value, keys))
	if len(at.step.Schema) == len(columns) {
		next.step.Shown = nil
	}
	bounds := []view{{column: allZero}, {column: allZero}}
	if window.Timed() {
		next.bounds = sequence(len(next.step.Schema)-2, 2)
		bounds[0].column, bounds[1].column = next.bounds[0], next.bounds[1]
	}
	if s.Kind != abi.Reduce {
		next.in, next.view = s.Row, view{column: inFields, fields: append([]view{viewAt(s.Key.Type, 0), next.view}, bounds...)}
	}
	return next, nil
}

func (p *planner) addOutput(s *abi.Step, name string, at position) {
	row := at.out()
	own := schemaOf(partsOf(row))
	at.bounds = slices.DeleteFunc(slices.Clone(at.bounds), func(c int) bool { return own.LooseIndex(at.step.Schema[c].Name) >= 0 })
	if slices.ContainsFunc(row.Fields, isChange) {
		at.changes = plan.SetChanges
	}
	step := at.step
	if columns, ok := at.view.columns(row); !ok || at.pending() {
		at.readBack = true
		next, _ := p.land(at, name+"/row", true)
		step = next.step
	} else if pick := plan.Pick(step.Schema, append(columns, at.bounds...)); !pick.Output.Equal(step.Schema) || !slices.Equal(own.Names(), step.Schema.Names()[:len(own)]) {
		for i, f := range own {
			pick.Output[i].Name = f.Name
		}
		step = step.Then(name+"/row", pick)
	}
	p.outputs = append(p.outputs, Output{Name: s.Name, Step: step, Own: len(step.Schema) - len(at.bounds), IsString: row.Kind == abi.String})
}
