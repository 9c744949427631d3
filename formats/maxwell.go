package formats

import (
	"slices"
	"time"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

var maxwell = &dialect{
	envelope: func(row *record.Type) record.Schema {
		return append(members("database", "table", "type", "ts", "primary_key_columns"),
			record.Field{Name: "data", Type: row}, record.Field{Name: "old", Type: row})
	},
	metadata: map[string]metadatum{
		"database":            {typ: anyText, path: []string{"database"}},
		"table":               {typ: anyText, path: []string{"table"}},
		"primary-key-columns": {typ: record.ListOf(anyText).WithNullable(true), path: []string{"primary_key_columns"}},
		"ingestion-timestamp": {typ: instant, path: []string{"ts"}, unit: time.Second},
	},
	configure: configureMaxwell,
	insert:    [2]string{`{"data":`, `,"type":"insert"}`},
	remove:    [2]string{`{"data":`, `,"type":"delete"}`},
}

func configureMaxwell(name string, spec Spec) func(*changeDecoder) func() error {
	filter := newTableFilter(name, spec.Options)
	// A job that reads the table's name tells the tables apart itself.
	filter.single = filter.table == nil &&
		!slices.ContainsFunc(spec.Columns, func(c plan.Column) bool { return metadataKey(c.Metadata) == "table" && !c.Unused })
	return func(d *changeDecoder) func() error {
		isWanted, typeSlot := filter.forDecoder(d), d.envelope.slotOf("type")
		dataSlot, oldSlot := d.envelope.slotOf("data"), d.envelope.slotOf("old")
		return func() error {
			change := record.Insert
			switch kind := d.textAt(typeSlot); string(kind) {
			case "insert", "bootstrap-insert":
			case "update":
				change = record.UpdateAfter
			case "delete":
				change = record.Delete
			case "bootstrap-start", "bootstrap-complete", "heartbeat",
				"database-create", "database-alter", "database-drop", "table-create", "table-alter", "table-drop":
				return nil
			default:
				return unknownChange(name, "type", kind, "insert, update or delete")
			}
			if wanted, err := isWanted(); !wanted {
				return err
			}
			if change == record.UpdateAfter {
				return d.emitUpdate(d.members[dataSlot:], d.members[oldSlot:])
			}
			return d.emit(change, "data", d.members[dataSlot:])
		}
	}
}
