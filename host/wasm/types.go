package wasm

import (
	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/record"
)

var recordKinds = map[abi.Kind]record.Kind{
	abi.Bool: record.Bool, abi.Int8: record.Int8, abi.Int16: record.Int16, abi.Int32: record.Int32, abi.Int64: record.Int64,
	abi.Uint8: record.Int16, abi.Uint16: record.Int32, abi.Uint32: record.Int64, abi.Float32: record.Float32, abi.Float64: record.Float64,
	abi.Date: record.Date, abi.Timestamp: record.Timestamp, abi.Instant: record.TimestampLTZ, abi.String: record.String, abi.Bytes: record.Bytes,
}

func recordType(t *abi.Type) *record.Type {
	switch t.Kind {
	case abi.Uint64:
		return &record.Type{Kind: record.Decimal, Precision: 20}
	case abi.Decimal:
		return &record.Type{Kind: record.Decimal, Precision: t.Precision, Scale: t.Scale}
	case abi.Time:
		return &record.Type{Kind: record.Time, Precision: 6}
	case abi.Nullable:
		return recordType(t.Element).WithNullable(true)
	case abi.List:
		return record.ListOf(recordType(t.Element))
	case abi.MapOf:
		return record.MapOf(recordType(t.Element.Fields[0].Type), recordType(t.Element.Fields[1].Type))
	case abi.Row:
		return record.RowOf(schemaOf(t.Fields))
	}
	return record.Of(recordKinds[t.Kind])
}

func schemaOf(fields []abi.Field) record.Schema {
	s := make(record.Schema, len(fields))
	for i, f := range fields {
		s[i] = record.Field{Name: f.Name, Type: recordType(f.Type)}
	}
	return s
}

// partsOf returns the columns that values of a type have in a batch.
func partsOf(t *abi.Type) []abi.Field {
	if t.Kind == abi.String {
		return t.Parts("line")
	}
	return t.Parts("value")
}

func isChange(f abi.Field) bool { return f.Metadata == abi.ChangeKey }

// view says where in a batch the values of a type are: in one column, or for a row, in a view for each field.
type view struct {
	column int
	fields []view
}

// The views that are no column.
const (
	inFields = -1 - iota
	inChanges
	allZero
)

// viewAt returns the view of values whose parts are the columns from first on.
func viewAt(t *abi.Type, first int) view {
	if t.Kind != abi.Row {
		return view{column: first}
	}
	v := view{column: inFields}
	for i := range t.Fields {
		v.fields = append(v.fields, view{column: first + i})
	}
	return v
}

// columns returns the column of each part, unless some part is no column.
func (v view) columns(t *abi.Type) (columns []int, ok bool) {
	if t.Kind != abi.Row {
		return []int{v.column}, v.column >= 0
	}
	for _, f := range v.fields {
		if f.column < 0 {
			return nil, false
		}
		columns = append(columns, f.column)
	}
	return columns, v.column == inFields
}

func sequence(from, n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = from + i
	}
	return s
}
