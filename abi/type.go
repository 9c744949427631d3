package abi

import "slices"

// Kind is the family of a type.
type Kind string

// The kinds. Numbers are little-endian, and need not be aligned.
const (
	Bool      Kind = "bool"
	Int8      Kind = "int8"
	Int16     Kind = "int16"
	Int32     Kind = "int32"
	Int64     Kind = "int64"
	Uint8     Kind = "uint8"
	Uint16    Kind = "uint16"
	Uint32    Kind = "uint32"
	Uint64    Kind = "uint64"
	Float32   Kind = "float32"
	Float64   Kind = "float64"
	Decimal   Kind = "decimal"   // int128 digits, then the int64 number of them that follow the point
	Date      Kind = "date"      // int32 days since 1970-01-01
	Time      Kind = "time"      // int64 microseconds since midnight
	Timestamp Kind = "timestamp" // int64 microseconds of a wall clock, as if it were UTC
	Instant   Kind = "instant"   // int64 microseconds since the epoch
	String    Kind = "string"    // address, then length
	Bytes     Kind = "bytes"     // address, then length
	List      Kind = "list"      // address, then number of elements
	MapOf     Kind = "map"       // a list whose element is a row of key and value
	Nullable  Kind = "nullable"  // the element, then a byte that is 0 for NULL
	Row       Kind = "row"
)

// Type describes a value and how it lies in the module's memory.
type Type struct {
	Kind Kind `json:"kind"`
	// Size is the bytes of a Row or Nullable, padding included.
	Size    uint32  `json:"size,omitempty"`
	Fields  []Field `json:"fields,omitempty"`
	Element *Type   `json:"element,omitempty"`
	// Precision and Scale are the digits of a Decimal, in all and after the point.
	Precision int `json:"precision,omitempty"`
	Scale     int `json:"scale,omitempty"`
}

// Field is a named value in a row.
type Field struct {
	Name   string `json:"name"`
	Offset uint32 `json:"offset"`
	Type   *Type  `json:"type"`
	// Metadata, in the input's row, is the key of the source's metadata that fills the field, or ChangeKey.
	Metadata string `json:"metadata,omitempty"`
}

// ChangeKey is the metadata that fills a string with the row's change: +I, -U, +U or -D.
const ChangeKey = "change"

// Stride returns the bytes from one value to the next in an array. It is zero for an unknown kind.
func (t *Type) Stride(pointerSize uint32) uint32 {
	switch t.Kind {
	case Bool, Int8, Uint8:
		return 1
	case Int16, Uint16:
		return 2
	case Int32, Uint32, Float32, Date:
		return 4
	case Int64, Uint64, Float64, Time, Timestamp, Instant:
		return 8
	case Decimal:
		return 24
	case String, Bytes, List, MapOf:
		return 2 * pointerSize
	case Row, Nullable:
		return t.Size
	}
	return 0
}

// sameValues reports whether two types hold the same values, however they are laid out.
func (t *Type) sameValues(u *Type) bool {
	if t == nil || u == nil {
		return t == u
	}
	return t.Kind == u.Kind && t.Precision == u.Precision && t.Scale == u.Scale && t.Element.sameValues(u.Element) &&
		slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Type.sameValues(b.Type) })
}

// Parts returns the fields of a row, or else the value itself as one field of the given name.
func (t *Type) Parts(name string) []Field {
	if t.Kind == Row {
		return t.Fields
	}
	return []Field{{Name: name, Type: t}}
}
