package kafka

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/connectors/tableformat"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// layout says which columns of a table are in a record's key, value and metadata.
type layout struct {
	// columns are those of the table's batches.
	columns []plan.Column
	zone    *time.Location
	module  bool
	value   *tableformat.Codec
	// key is nil if there is no key format. keyColumns has the place in the table's batches of each of its columns.
	key        *tableformat.Codec
	keyColumns []int
}

type codecMaker = func(*plan.Table, options.Set, string, func(plan.Column) bool) (*tableformat.Codec, error)

func newLayout(table *plan.Table, set options.Set, upsert, writing bool) (*layout, error) {
	l := &layout{zone: table.Zone, module: table.Module, columns: slices.DeleteFunc(slices.Clone(table.Columns), func(c plan.Column) bool { return c.Unused })}
	for _, column := range table.Columns {
		if err := checkMetadata(column, writing); err != nil {
			return nil, err
		}
	}
	keys, err := keyFields(table, set, upsert)
	if err != nil {
		return nil, err
	}
	exceptKey := set.OneOf("value.fields-include", "ALL", "EXCEPT_KEY") == "EXCEPT_KEY"
	prefix := set.String("key.fields-prefix", "")
	if prefix != "" && !exceptKey {
		set.Failf("key.fields-prefix", "needs value.fields-include to be EXCEPT_KEY")
	}
	newCodec := tableformat.ForReading
	if writing {
		newCodec = tableformat.ForWriting
	}
	if len(keys) > 0 {
		if err := l.setUpKey(table, set, keys, prefix, newCodec); err != nil {
			return nil, err
		}
	}
	l.value, err = newCodec(table, set, valuePrefix(table, set), func(c plan.Column) bool {
		return metadataTypes[c.Metadata] == nil && (!exceptKey || !slices.ContainsFunc(keys, func(key plan.Column) bool { return key.Name == c.Name }))
	})
	switch {
	case err != nil:
		return nil, err
	case upsert && l.value.Changelog():
		return nil, fmt.Errorf("upsert-kafka cannot have the change format %s; use the connector kafka for that", l.value.Name)
	case !upsert && !table.Module && len(table.PrimaryKey) > 0 && !l.value.Changelog():
		return nil, fmt.Errorf("the connector kafka cannot keep a PRIMARY KEY with the format %s; use upsert-kafka, or a change format", l.value.Name)
	}
	return l, nil
}

func valuePrefix(table *plan.Table, set options.Set) string {
	switch {
	case !set.Has("value.format"):
		return ""
	case set.Has("format") && !table.Module: // The command line adds a format of its own.
		set.Failf("format", "cannot be set together with value.format")
	}
	return "value."
}

// keyFields returns the key's columns, in the key's order.
func keyFields(table *plan.Table, set options.Set, upsert bool) ([]plan.Column, error) {
	names := set.List("key.fields")
	switch {
	case upsert && len(names) > 0 && !table.Module:
		set.Failf("key.fields", "is not an option of upsert-kafka, whose key is the PRIMARY KEY")
	case upsert && len(names) == 0:
		if names = table.PrimaryKey; len(names) == 0 {
			return nil, errors.New("upsert-kafka needs a key: a PRIMARY KEY in the table, or key.fields in the URL")
		}
	case len(names) == 0 && set.Has("key.format"):
		set.Failf("key.fields", "is required with key.format")
	}
	var keys []plan.Column
	var physical, found []string
	for _, column := range table.Columns {
		if column.Metadata == "" {
			physical = append(physical, column.Name)
		}
	}
	for _, name := range names {
		i := slices.IndexFunc(table.Columns, func(c plan.Column) bool {
			return c.Metadata == "" && (c.Name == name || table.Module && record.LooseName(c.Name) == record.LooseName(name))
		})
		if i < 0 {
			set.Failf("key.fields", "%q is not a physical column; there are %s", name, strings.Join(physical, ", "))
			break
		}
		keys, found = append(keys, table.Columns[i]), append(found, table.Columns[i].Name)
	}
	if upsert {
		table.PrimaryKey = found // A URL has no other way to tell the host.
	}
	return keys, set.Err()
}

func (l *layout) setUpKey(table *plan.Table, set options.Set, keys []plan.Column, prefix string, newCodec codecMaker) (err error) {
	keyTable := &plan.Table{Module: table.Module, Zone: table.Zone}
	for _, key := range keys {
		if !key.Unused {
			l.keyColumns = append(l.keyColumns, slices.IndexFunc(l.columns, func(c plan.Column) bool { return c.Name == key.Name }))
		}
		name, found := strings.CutPrefix(key.Name, prefix)
		if !found {
			set.Failf("key.fields-prefix", "the key's column %q does not start with %q", key.Name, prefix)
		}
		key.Name = name
		keyTable.Columns = append(keyTable.Columns, key)
	}
	if table.Module && !set.Has("key.format") {
		set = options.New(map[string]string{"key.format": "json"})
	}
	if l.key, err = newCodec(keyTable, set, "key.", func(plan.Column) bool { return true }); err == nil && l.key.Changelog() {
		return fmt.Errorf("a key cannot have the change format %s", l.key.Name)
	}
	return err
}

func checkMetadata(column plan.Column, writing bool) error {
	want := metadataTypes[column.Metadata]
	if want == nil {
		return nil
	}
	if writing && !slices.Contains([]string{"topic", "timestamp", "headers"}, column.Metadata) {
		return fmt.Errorf("column %q: the metadata %q cannot be written; declare the column VIRTUAL", column.Name, column.Metadata)
	}
	kind := column.Type.Kind
	switch {
	case want.Kind == record.Map && kind == record.Map && column.Type.Fields[0].Type.Kind == record.String && column.Type.Fields[1].Type.Kind.InData():
	case want.Kind == kind && kind != record.Map:
	case want.Kind.InInts() && kind == record.Int64:
	case want.Kind.IsTimestamp() && kind.IsTimestamp():
	default:
		return fmt.Errorf("column %q: the metadata %q is %s, and does not fit %s", column.Name, column.Metadata, want.WithNullable(true), column.Type.WithNullable(true))
	}
	return nil
}

// metadataColumn returns the place of the column that has a metadata key, or -1.
func (l *layout) metadataColumn(key string) int {
	return slices.IndexFunc(l.columns, func(c plan.Column) bool { return c.Metadata == key })
}

// carriesNull reports whether a format takes NULL to and from a null key or value.
func carriesNull(codec *tableformat.Codec) bool { return codec.Name == "raw" }
