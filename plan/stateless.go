package plan

import (
	"slices"
	"time"

	"github.com/weirstream/weir/record"
)

// Map turns each row into any number of rows, with no state: a module's chain of flatMap, filter and key functions, or
// a projection and filter in SQL.
type Map struct {
	Output record.Schema
	// New makes one worker's function.
	New func(*Worker) Function
	// Copies, if set, has for each output column the input column that it repeats unchanged, or -1. It promises at
	// most one output row for each input row, so a unique key that is copied stays unique.
	Copies []int
	// OneToOne promises exactly one output row for each input row.
	OneToOne bool
	// Repeatable promises that a row gives the same output whenever it comes, so a retraction matches its insert.
	Repeatable bool
	Changes    MapChanges
}

// MapChanges says where the changes of a Map's rows come from.
type MapChanges uint8

// The origins of a change.
const (
	InheritChanges MapChanges = iota
	ReadChanges               // the function takes each change as data, and emits inserts
	SetChanges                // the function gives each row its change
)

// Schema implements Op.
func (m *Map) Schema(record.Schema) record.Schema { return m.Output }

// Function is the code of a Map.
type Function interface {
	// Apply processes the rows of in from row from up to row next, which it chooses: at least one, and as a rule all.
	// It is called again for the rest. Output rows inherit change, time and origin from their input rows. The output
	// is valid until the next call.
	Apply(in *record.Batch, from int, fail Fail) (out *record.Batch, next int, err error)
}

// Pick returns a Map that keeps the given columns of in, at no cost per row.
func Pick(in record.Schema, columns []int) *Map {
	return &Map{
		Output: in.Pick(columns), Copies: columns, OneToOne: true, Repeatable: true,
		New: func(*Worker) Function { return picker(columns) },
	}
}

type picker []int

func (p picker) Apply(in *record.Batch, _ int, _ Fail) (*record.Batch, int, error) {
	return in.Pick(p), in.Len, nil
}

// Time gives each row its event time, and derives the watermark for the steps after it.
// Keyed steps with no Time before them run in processing time.
type Time struct {
	// Column holds the time: a timestamp, an integer of Units since the epoch, or a string that spells either.
	Column int
	// Unit is that of an integer; zero is milliseconds.
	Unit time.Duration
	// Watermark says how far each row moves the watermark.
	Watermark Watermark
	// Delay goes with ByDelay, and WatermarkColumn, a timestamp, with ByColumn.
	Delay           time.Duration
	WatermarkColumn int
	// Zone is where a Timestamp column's wall clock hangs, for the check against times far ahead; nil is UTC.
	Zone *time.Location
}

// Schema implements Op.
func (*Time) Schema(in record.Schema) record.Schema { return in }

// Watermark is a way to derive the watermark from the rows.
type Watermark uint8

// The ways.
const (
	AtEnd    Watermark = iota // no delay was declared: windows fire when the input ends, and nothing is late
	ByDelay                   // the greatest time less Delay less 1 ms, as in DataStream
	ByColumn                  // the greatest value of WatermarkColumn, as in SQL
	BySource                  // the step follows a source whose rows have times, and whose records are connectors.Timed
)

// Lookup joins each row to the rows of a reference table that have its key. It emits the input's columns and then one
// nullable column of kind Row: the match. A key with a NULL in it matches nothing.
type Lookup struct {
	// Table is a name in Job.Lookups, and Row the schema at the end of that chain.
	Table string
	Row   record.Schema
	// Keys are columns of the input, and TableKeys columns of Row, of the same kinds.
	Keys, TableKeys []int
	// Inner drops a row that has no match.
	Inner bool
}

// Schema implements Op.
func (l *Lookup) Schema(in record.Schema) record.Schema {
	return append(slices.Clone(in), record.Field{Name: l.Table, Type: record.RowOf(l.Row).WithNullable(true)})
}
