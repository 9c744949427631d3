package formats

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

type definition struct {
	create     func(name string, spec Spec) (Format, error)
	extensions []string
	metadata   map[string]metadatum
}

var definitions = map[string]definition{
	"text":          {create: newText, extensions: []string{".txt", ".text", ".log"}},
	"raw":           {create: newRaw},
	"json":          {create: newJSON, extensions: []string{".json", ".jsonl", ".ndjson"}},
	"csv":           {create: newCSV, extensions: []string{".csv"}},
	"tsv":           {create: newCSV, extensions: []string{".tsv"}},
	"maxwell-json":  {create: maxwell.newFormat, metadata: maxwell.metadata},
	"debezium-json": {create: debezium.newFormat, metadata: debezium.metadata},
	"canal-json":    {create: canal.newFormat, metadata: canal.metadata},
}

// New sets up the named format. It reads the format's options; the caller reports those that nobody asked for.
func New(name string, spec Spec) (Format, error) {
	d, ok := definitions[name]
	if !ok {
		return nil, fmt.Errorf("there is no format %q%s; the formats are %s",
			name, options.Suggest(name, names(), " (did you mean %q?)"), strings.Join(names(), ", "))
	}
	if spec.Options == (options.Set{}) {
		spec.Options = options.New(nil)
	}
	for _, c := range spec.Columns {
		if _, ok := d.metadata[metadataKey(c.Metadata)]; c.Metadata != "" && (!ok || spec.Writing) {
			return nil, fmt.Errorf("column %q: the %s format has no metadata %q that can be used here", c.Name, name, c.Metadata)
		}
	}
	f, err := d.create(name, spec)
	if err == nil {
		err = spec.Options.Err()
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// names returns the names of all formats, sorted.
func names() []string { return slices.Sorted(maps.Keys(definitions)) }

// ByExtension returns the name of the format that a file's extension stands for, or "".
func ByExtension(path string) string {
	for name, d := range definitions {
		if slices.Contains(d.extensions, strings.ToLower(filepath.Ext(path))) {
			return name
		}
	}
	return ""
}

// Metadata returns the type of each metadata key that a format offers to a source.
func Metadata(name string) map[string]*record.Type {
	types := map[string]*record.Type{}
	for key, m := range definitions[name].metadata {
		types[key] = m.typ
	}
	return types
}

// metadataKey drops the prefix that a format's metadata has under a connector with keys and values.
func metadataKey(key string) string { return strings.TrimPrefix(key, "value.") }
