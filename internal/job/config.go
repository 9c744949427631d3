package job

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
)

func readProperties(path string) (map[string]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, err
	}
	p, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p.Map(), nil
}

// applyConfigFile gives each table the file's options that its connector knows and that it does not set itself.
// An option that no connector knows is an error.
func (l *loader) applyConfigFile() error {
	settings := l.settings
	if len(settings) == 0 {
		return nil
	}
	unused := maps.Clone(settings)
	var known []string
	for table, isSink := range l.tables() {
		c, ok := l.connectorNamed(table.Options["connector"])
		if !ok {
			return nil // the host says so
		}
		asked, sound := configure(c, table, isSink, settings)
		if !sound {
			return nil
		}
		known = append(known, asked...)
		maps.DeleteFunc(unused, func(key, value string) bool {
			return !slices.ContainsFunc(slices.Collect(maps.Keys(renamed(c, map[string]string{key: value}))),
				func(name string) bool { return !slices.Contains(asked, name) })
		})
	}
	if len(unused) > 0 {
		key := slices.Min(slices.Collect(maps.Keys(unused)))
		return fmt.Errorf("%s: no source or sink of this job knows the option %q%s", l.ConfigFile, key, options.Suggest(key, known, "; did you mean %q?"))
	}
	return nil
}

// tables returns each table of the job, and whether it is written.
func (l *loader) tables() map[*plan.Table]bool {
	roots := slices.Clone(l.Plan.Sources)
	for _, lookup := range l.Plan.Lookups {
		roots = append(roots, lookup.Source)
	}
	tables := map[*plan.Table]bool{}
	for _, root := range roots {
		for step := range root.All() {
			switch op := step.Op.(type) {
			case *plan.Source:
				tables[op.Table] = false
			case *plan.Sink:
				tables[op.Table] = true
			}
		}
	}
	if letters := l.Loaded.DeadLetters; letters != nil {
		letters.Columns = columnsOf(lineSchema)
		tables[letters] = true
	}
	return tables
}

func renamed(c connectors.Connector, settings map[string]string) map[string]string {
	if c.FromConfig == nil {
		return maps.Clone(settings)
	}
	return c.FromConfig(maps.Clone(settings))
}

// configure adds to a table the settings that its connector asks for, which a trial without I/O shows, and returns all
// the names that it asks for. If the trial fails, the table gets every setting, so that the host meets the same fault.
func configure(c connectors.Connector, table *plan.Table, isSink bool, settings map[string]string) (asked []string, sound bool) {
	merged := renamed(c, settings)
	own := table.Options
	maps.Copy(merged, own)
	trial, set := *table, options.New(merged)
	trial.Options = merged
	var err error
	if isSink && c.NewSink != nil {
		_, err = c.NewSink(&trial, set)
	} else if !isSink && c.NewSource != nil {
		_, err = c.NewSource(&trial, set)
	}
	if sound = err == nil && set.Err() == nil; sound {
		for _, name := range set.Unasked() {
			if _, isOwn := own[name]; !isOwn {
				delete(merged, name)
			}
		}
	}
	table.Options = merged
	return set.Asked(), sound
}
