package sql

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/record"
	"github.com/weirstream/weir/sql/syntax"
)

// typeForm is a kind of type, and how many numbers it takes in brackets.
type typeForm struct {
	kind  record.Kind
	sizes int
}

var typeForms = map[string]typeForm{
	"BOOLEAN": {record.Bool, 0}, "TINYINT": {record.Int8, 0}, "SMALLINT": {record.Int16, 0}, "INT": {record.Int32, 0},
	"BIGINT": {record.Int64, 0}, "FLOAT": {record.Float32, 0}, "DOUBLE": {record.Float64, 0}, "DECIMAL": {record.Decimal, 2},
	"CHAR": {record.String, 1}, "VARCHAR": {record.String, 1}, "STRING": {record.String, 0},
	"BINARY": {record.Bytes, 1}, "VARBINARY": {record.Bytes, 1}, "BYTES": {record.Bytes, 0},
	"DATE": {record.Date, 0}, "TIME": {record.Time, 1}, "TIMESTAMP": {record.Timestamp, 1}, "TIMESTAMP_LTZ": {record.TimestampLTZ, 1},
	"ROW": {record.Row, 0}, "ARRAY": {record.List, 0}, "MAP": {record.Map, 0},
}

// otherDialects has the types that people bring along from their databases.
var otherDialects = map[string]string{
	"TEXT": "STRING", "DATETIME": "TIMESTAMP(3)", "BOOL": "BOOLEAN", "LONG": "BIGINT", "BLOB": "BYTES", "JSON": "STRING",
}

func bindType(written *syntax.Type) (*record.Type, error) {
	form, known := typeForms[written.Name]
	fail := func(format string, args ...any) (*record.Type, error) {
		return nil, syntax.Errorf(written.Pos, format, args...)
	}
	size := func(i, fallback int) int { return append(slices.Clone(written.Sizes), fallback, fallback)[i] }
	t := &record.Type{Kind: form.kind, Nullable: !written.NotNull}
	switch {
	case otherDialects[written.Name] != "":
		return fail("there is no type %s; use %s", written.Name, otherDialects[written.Name])
	case !known:
		return fail("weir has no type %s%s", written.Name, suggest(written.Name, slices.Collect(maps.Keys(typeForms))))
	case len(written.Sizes) > form.sizes:
		return fail("%s takes %s in brackets", written.Name, []string{"nothing", "one number", "a precision and a scale"}[form.sizes])
	case t.Kind == record.Decimal:
		if t.Precision, t.Scale = size(0, 10), size(1, 0); t.Precision < 1 || t.Precision > record.MaxPrecision || t.Scale > t.Precision {
			return fail("a DECIMAL has a precision from 1 to %d, and a scale that is no greater", record.MaxPrecision)
		}
	case t.Kind == record.Time || t.Kind.IsTimestamp():
		if t.Precision = size(0, record.Of(t.Kind).Precision); t.Precision > 9 {
			return fail("the precision of a %s is from 0 to 9", written.Name)
		}
	case t.Kind.InData() && size(0, 1) < 1:
		return fail("the length of a %s is at least 1", written.Name)
	case t.Kind == record.List && len(written.Members) != 1, t.Kind == record.Map && len(written.Members) != 2:
		return fail("write ARRAY<element type> or MAP<key type, value type>")
	case len(written.Members) > maxColumns:
		return nil, at(written.Pos, errTooWide)
	}
	for _, member := range written.Members {
		if t.Kind == record.Row && t.Fields.Index(member.Name.Text) >= 0 {
			return nil, declaredAgain(member.Name, false)
		}
		memberType, err := bindType(member.Type)
		if err != nil {
			return nil, err
		}
		t.Fields = append(t.Fields, record.Field{Name: member.Name.Text, Type: memberType})
	}
	return t, at(written.Pos, checkType(t))
}

// checkType refuses a type that has grown too large, as ROW(x, x) does in a few dozen views.
func checkType(t *record.Type) error {
	parts := 0
	var fits func(*record.Type) bool
	fits = func(t *record.Type) bool {
		parts++
		return parts <= maxColumns && !slices.ContainsFunc(t.Fields, func(f record.Field) bool { return !fits(f.Type) })
	}
	if !fits(t) {
		return errTooWide
	}
	return nil
}
