package job

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/weirstream/weir/connectors/filesystem"
	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
)

// applyRedirects points the tables that --table names at their targets.
func (l *loader) applyRedirects() error {
	for _, flag := range l.Redirects {
		name, text := splitName(flag)
		if l.script == nil {
			return fmt.Errorf("--table needs a script; name one with --tables")
		} else if name == "" {
			return fmt.Errorf("--table takes NAME=TARGET, where NAME is one of %s", strings.Join(l.script.Tables(), ", "))
		} else if !l.isTable(name) {
			return fmt.Errorf("--table takes NAME=TARGET, and the script has no table %q%s", name,
				options.Suggest(name, l.script.Tables(), "; did you mean %q?"))
		}
		for table, isSink := range l.tables() {
			if table.Name != name {
				continue
			}
			t, err := l.parseTarget(text, map[bool]string{false: "stdin", true: "stdout"}[isSink])
			if err != nil {
				return fmt.Errorf("--table %s: %w", name, err)
			}
			t.replace(table)
		}
	}
	return nil
}

// replace gives a table the target's connector and options. The table keeps its format if that can be.
func (t target) replace(table *plan.Table) {
	old := target{options: table.Options}
	if t.options["connector"] == old.options["connector"] && t.connector.Name != filesystem.Connector.Name {
		maps.Copy(table.Options, t.options) // the same system at another address
		return
	}
	declared := old.options[old.formatOption()]
	format := t.chooseFormat(cmp.Or(t.options[t.formatOption()], keptFormat(declared, t.options["path"])), "json")
	for name, value := range old.options {
		name = strings.TrimPrefix(name, "value.")
		if _, own := t.options[name]; !own && format != "" && strings.HasPrefix(name, format+".") {
			t.options[name] = value
		}
	}
	table.Options, table.Upserts = t.options, old.options["connector"] == "upsert-kafka"

	// Metadata that the target lacks, such as a Kafka record's timestamp, is a field like any other.
	foreign := func(c plan.Column) bool {
		return c.Metadata != "" && t.connector.Metadata[c.Metadata] == nil && formats.Metadata(format)[strings.TrimPrefix(c.Metadata, "value.")] == nil
	}
	table.Columns = slices.DeleteFunc(slices.Clone(table.Columns), func(c plan.Column) bool { return foreign(c) && c.Unused })
	for i, c := range table.Columns {
		if foreign(c) {
			table.Columns[i].Metadata = ""
		}
	}
	path := t.options["path"]
	if stat, err := os.Stat(path); !strings.HasSuffix(path, "/") && (err != nil || !stat.IsDir()) {
		table.PartitionedBy = nil
	}
}

// keptFormat returns the declared format, unless the path's extension rules it out: a .jsonl may hold debezium-json,
// and a .txt anything, but a .csv holds no JSON.
func keptFormat(declared, path string) string {
	if named := filesystem.FormatOf(path); named == "" || named == "text" || declared == "raw" || strings.HasSuffix(declared, named) {
		return declared
	}
	return ""
}
