// Package record holds the types of values and the columnar batches that carry them through a job.
package record

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is the family of a type. The numbers are stored in checkpoints: add, never renumber.
type Kind uint8

// The kinds, with the slice of a [Vector] that holds each and what the values there mean.
const (
	Bool         Kind = iota + 1 // Ints: 0 or 1
	Int8                         // Ints
	Int16                        // Ints
	Int32                        // Ints
	Int64                        // Ints
	Date                         // Ints: days since 1970-01-01
	Time                         // Ints: microseconds since midnight
	Timestamp                    // Ints: a wall-clock time, in microseconds as if it were UTC
	TimestampLTZ                 // Ints: an instant, in microseconds since the epoch
	Float32                      // Floats, already rounded to 32 bits
	Float64                      // Floats
	Decimal                      // Decimals: the value times 10^Scale
	String                       // Spans of Data, UTF-8
	Bytes                        // Spans of Data
	Row                          // one child for each field, as long as the vector itself
	List                         // Spans of one child
	Map                          // Spans of two children, keys and values
)

var kindNames = [...]string{
	Bool: "BOOLEAN", Int8: "TINYINT", Int16: "SMALLINT", Int32: "INT", Int64: "BIGINT", Date: "DATE", Time: "TIME",
	Timestamp: "TIMESTAMP", TimestampLTZ: "TIMESTAMP_LTZ", Float32: "FLOAT", Float64: "DOUBLE", Decimal: "DECIMAL",
	String: "STRING", Bytes: "BYTES", Row: "ROW", List: "ARRAY", Map: "MAP",
}

func (k Kind) String() string {
	if k == 0 || int(k) >= len(kindNames) {
		return fmt.Sprintf("kind %d", uint8(k))
	}
	return kindNames[k]
}

// IsInteger reports whether k is one of Int8 to Int64.
func (k Kind) IsInteger() bool { return k >= Int8 && k <= Int64 }

// IsFloat reports whether k is Float32 or Float64.
func (k Kind) IsFloat() bool { return k == Float32 || k == Float64 }

// IsTimestamp reports whether k is Timestamp or TimestampLTZ.
func (k Kind) IsTimestamp() bool { return k == Timestamp || k == TimestampLTZ }

// InInts reports whether a vector keeps values of this kind in Ints.
func (k Kind) InInts() bool { return k >= Bool && k <= TimestampLTZ }

// InData reports whether a vector keeps values of this kind in Data.
func (k Kind) InData() bool { return k == String || k == Bytes }

// Holds reports whether n is in the range of the integer kind k.
func (k Kind) Holds(n int64) bool {
	unused := 64 - 8<<(k-Int8)
	return n<<unused>>unused == n
}

// Type describes a value. It is never changed once it is shared.
type Type struct {
	Kind     Kind `json:"kind"`
	Nullable bool `json:"nullable,omitempty"`
	// Precision is the digits of a decimal, or the digits of a second in a time or timestamp.
	Precision int `json:"precision,omitempty"`
	Scale     int `json:"scale,omitempty"`
	// Fields are a row's fields, a list's one element, or a map's key and value.
	Fields Schema `json:"fields,omitempty"`
}

// Field is a named value in a row.
type Field struct {
	Name string `json:"name,omitempty"`
	Type *Type  `json:"type"`
}

// Schema lists the columns of a batch or the fields of a row.
type Schema []Field

// Of returns the type of a kind that has no parts. It is not nullable; timestamps get six digits.
func Of(k Kind) *Type {
	if k.IsTimestamp() {
		return &Type{Kind: k, Precision: 6}
	}
	return &Type{Kind: k}
}

// RowOf returns the type of a nested row.
func RowOf(fields Schema) *Type { return &Type{Kind: Row, Fields: fields} }

// ListOf returns the type of a list.
func ListOf(element *Type) *Type { return &Type{Kind: List, Fields: Schema{{Type: element}}} }

// MapOf returns the type of a map.
func MapOf(key, value *Type) *Type {
	return &Type{Kind: Map, Fields: Schema{{Type: key}, {Type: value}}}
}

// WithNullable returns a copy of t that allows NULL, or does not.
func (t *Type) WithNullable(nullable bool) *Type {
	c := *t
	c.Nullable = nullable
	return &c
}

// Equal reports whether two types are the same in every respect.
func (t *Type) Equal(u *Type) bool {
	return t.Kind == u.Kind && t.Nullable == u.Nullable && t.Precision == u.Precision && t.Scale == u.Scale &&
		t.Fields.Equal(u.Fields)
}

// String spells the type as SQL does.
func (t *Type) String() string {
	s := t.Kind.String()
	switch t.Kind {
	case Decimal:
		s += fmt.Sprintf("(%d, %d)", t.Precision, t.Scale)
	case Time, Timestamp, TimestampLTZ:
		s += fmt.Sprintf("(%d)", t.Precision)
	case Row, List, Map:
		s += "<" + t.Fields.String() + ">"
	}
	if !t.Nullable {
		s += " NOT NULL"
	}
	return s
}

// Equal reports whether two schemas have the same names and types in the same order.
func (s Schema) Equal(o Schema) bool {
	return slices.EqualFunc(s, o, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// Index returns the position of the field with exactly this name, or -1.
func (s Schema) Index(name string) int {
	return slices.IndexFunc(s, func(f Field) bool { return f.Name == name })
}

// LooseIndex is Index, but falls back to a name that differs only in case and underscores.
func (s Schema) LooseIndex(name string) int {
	if i := s.Index(name); i >= 0 {
		return i
	}
	name = LooseName(name)
	return slices.IndexFunc(s, func(f Field) bool { return LooseName(f.Name) == name })
}

// LooseName drops what does not count when a module's field is matched to a name in the input.
func LooseName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// Pick returns the fields at the given positions.
func (s Schema) Pick(columns []int) Schema {
	picked := make(Schema, len(columns))
	for i, c := range columns {
		picked[i] = s[c]
	}
	return picked
}

// Names returns the fields' names.
func (s Schema) Names() []string {
	names := make([]string, len(s))
	for i, f := range s {
		names[i] = f.Name
	}
	return names
}

func (s Schema) String() string {
	parts := make([]string, len(s))
	for i, f := range s {
		parts[i] = strings.TrimSpace(f.Name + " " + f.Type.String())
	}
	return strings.Join(parts, ", ")
}
