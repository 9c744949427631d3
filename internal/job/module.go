package job

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/host/wasm"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// planModule plans `weir run`: a source, the module's steps if there is a module, and a sink for each output.
func (l *loader) planModule() (*plan.Job, error) {
	err := l.loadTables()
	if err != nil {
		return nil, err
	}
	job := &plan.Job{}
	if l.script != nil {
		job = l.script.Settings()
	}
	var module *wasm.Module
	var want wanted
	if l.Module != "" {
		if module, err = l.loadModule(l.Module); err != nil {
			return nil, err
		}
		want.columns, want.isString = module.Input()
	} else if l.Window != nil || l.Lateness != nil || len(l.Wasm.Params) > 0 {
		return nil, errors.New("--window, --allowed-lateness and --param need a module")
	}
	root, last, err := l.source(want, module)
	if err != nil {
		return nil, fmt.Errorf("--from: %w", err)
	}
	job.Sources = []*plan.Step{root}
	outputs := []wasm.Output{{Step: last, Own: len(last.Schema), IsString: !l.isTable(l.From)}}
	if module != nil {
		overrides := wasm.Overrides{Window: l.Window, Delay: l.Delay, Lateness: l.Lateness, HasTime: timeStep(root) != nil}
		if outputs, err = module.Attach(last, overrides); err != nil {
			return nil, err
		}
	}
	if timeStep(root) == nil && (l.Delay != nil || l.Lateness != nil) {
		return nil, errors.New("--max-delay and --allowed-lateness are about event time, and the job has none; name its field with --time")
	}
	if job.Lookups, err = l.lookups(module); err != nil {
		return nil, err
	}
	return job, l.sinks(outputs)
}

func (l *loader) lookups(module *wasm.Module) (map[string]*plan.LookupTable, error) {
	var wants map[string][]plan.Column
	if module != nil {
		wants = module.Lookups()
	}
	names := slices.Sorted(maps.Keys(wants))
	lookups := map[string]*plan.LookupTable{}
	for _, flag := range l.Lookups {
		name, target := splitName(flag)
		if wants[name] == nil {
			return nil, fmt.Errorf("--lookup takes NAME=SOURCE, and the module has no lookup table %q%s", name,
				options.Suggest(name, names, "; did you mean %q?"))
		}
		if lookups[name] != nil {
			return nil, fmt.Errorf("--lookup %s is given twice; to load several files, name their folder", name)
		}
		root, _, err := l.read("lookup "+name, target, wanted{columns: wants[name]})
		if err != nil {
			return nil, fmt.Errorf("--lookup %s: %w", name, err)
		}
		lookups[name] = &plan.LookupTable{Source: root}
		if l.isTable(target) {
			lookups[name].Refresh = l.script.Refresh(target)
		}
	}
	for _, name := range names {
		if lookups[name] == nil {
			return nil, fmt.Errorf("the module looks rows up in %q; say where that is with --lookup %s=SOURCE", name, name)
		}
	}
	return lookups, nil
}

// sinks gives each output its targets. Only the main output has a default: a named one is never dropped unasked.
func (l *loader) sinks(outputs []wasm.Output) error {
	targets := map[string][]string{}
	var names []string
	for _, out := range outputs {
		names = append(names, out.Name)
	}
	for _, flag := range l.To {
		name, target := splitName(flag)
		if name == "" && len(outputs) == 1 {
			name = outputs[0].Name
		}
		if !slices.Contains(names, name) {
			return fmt.Errorf("--to: the job has no %s; it has %s", describeOutputs(name), describeOutputs(names...))
		}
		targets[name] = append(targets[name], target)
	}
	for _, out := range outputs {
		if targets[out.Name] == nil && out.Name != "" && len(outputs) > 1 {
			return fmt.Errorf("the module has an output %q; say where it goes with --to %s=TARGET, or --to %s=blackhole to discard it",
				out.Name, out.Name, out.Name)
		} else if targets[out.Name] == nil {
			targets[out.Name] = []string{"-"}
		}
		for i, target := range targets[out.Name] {
			name := strings.TrimSuffix("output "+out.Name, " ")
			if i > 0 {
				name += fmt.Sprintf(" #%d", i+1)
			}
			if err := l.sink(name, target, out); err != nil {
				return fmt.Errorf("--to: %w", err)
			}
		}
	}
	return nil
}

func describeOutputs(names ...string) string {
	var parts []string
	for _, name := range names {
		if name == "" {
			parts = append(parts, "main output")
		} else {
			parts = append(parts, fmt.Sprintf("output %q", name))
		}
	}
	return strings.Join(parts, ", ")
}

func (l *loader) sink(name, text string, out wasm.Output) error {
	if l.isTable(text) {
		return l.script.Write(text, out.Step, out.Own)
	}
	t, err := l.parseTarget(text, "stdout")
	if err != nil {
		return err
	}
	flag, fallback := l.OutFormat, "json"
	if out.IsString {
		fallback = "text"
	}
	if out.IsString && l.Module == "" {
		// Records that pass through are not read, so they cannot be respelled for an extension.
		flag = cmp.Or(flag, t.options[t.formatOption()], "text")
	}
	step := out.Step
	if format := t.chooseFormat(flag, fallback); (format == "text" || format == "raw" || t.connector.Name == "print") && out.Own < len(step.Schema) {
		own := make([]int, out.Own)
		for i := range own {
			own[i] = i
		}
		step = step.Then(name+"/fields", plan.Pick(step.Schema, own))
	}
	step.Then(name, &plan.Sink{Table: t.table(columnsOf(step.Schema))})
	return nil
}

func columnsOf(s record.Schema) []plan.Column {
	columns := make([]plan.Column, len(s))
	for i, f := range s {
		columns[i].Field = f
	}
	return columns
}
