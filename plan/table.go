package plan

import (
	"time"

	"github.com/weirstream/weir/record"
)

// Table is something outside the job, which a connector reads or writes.
type Table struct {
	// Name is the table's name in a script, or empty for a URL or path.
	Name string
	// Options are under Flink's names; "connector" picks the connector.
	Options map[string]string
	// Columns are the physical and metadata columns in their declared order. Computed columns are later steps, and a
	// sink's table leaves out virtual ones.
	Columns []Column
	// PrimaryKey and PartitionedBy name columns.
	PrimaryKey    []string
	PartitionedBy []string
	// Upserts reads a source of plain rows as upserts by PrimaryKey, as when a file stands in for upsert-kafka.
	Upserts bool
	// ChangeTTL, if not zero, is how long a source of changes remembers the row of a primary key that does not change.
	ChangeTTL time.Duration
	// Module is set when the columns come from a module or the command line, not from DDL. Names then match whatever
	// their case and underscores, the input may have more columns, and print writes (a,1), not +I[a, 1].
	Module bool
	// Zone is the local time zone; nil is UTC.
	Zone *time.Location
}

// Column is a column of a Table.
type Column struct {
	record.Field
	// Metadata is the key of the connector's or format's metadata that fills the column; empty for a physical column.
	Metadata string
	// Unused marks a column of a source that nothing reads. It is not decoded and is not in the batches.
	Unused bool
}

// Schema returns the columns of the table's batches.
func (t *Table) Schema() record.Schema {
	var s record.Schema
	for _, c := range t.Columns {
		if !c.Unused {
			s = append(s, c.Field)
		}
	}
	return s
}

// Source reads a table.
type Source struct{ Table *Table }

// Schema implements Op.
func (s *Source) Schema(record.Schema) record.Schema { return s.Table.Schema() }

// Sink writes its input, which has exactly the table's columns.
type Sink struct{ Table *Table }

// Schema implements Op.
func (s *Sink) Schema(record.Schema) record.Schema { return s.Table.Schema() }
