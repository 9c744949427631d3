package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/record"
)

// typeName spells a type for a message, without its NOT NULLs.
func typeName(t *record.Type) string { return strings.ReplaceAll(t.String(), " NOT NULL", "") }

// TypeName spells the type of e for a message.
func (e *Expr) TypeName() string {
	switch e.class {
	case untypedNull:
		return "NULL"
	case duration, months:
		return "INTERVAL"
	}
	return typeName(e.Type)
}

// Storable returns an error if e can only be a part of an expression, and not a column.
func (e *Expr) Storable() error {
	if e.isInterval() {
		return errors.New("an interval cannot be a column; add it to a time, or use TIMESTAMPDIFF for a number")
	}
	return nil
}

func (e *Expr) is(k record.Kind) bool { return e.class == ordinary && e.Type.Kind == k }
func (e *Expr) isInterval() bool      { return e.class == duration || e.class == months }
func (e *Expr) isInteger() bool       { return e.class == ordinary && e.Type.Kind.IsInteger() }

// isNumeric reports whether e is of a numeric type.
func (e *Expr) isNumeric() bool { return e.class == ordinary && isNumber(e.Type.Kind) }

func isNumber(k record.Kind) bool { return k.IsInteger() || k.IsFloat() || k == record.Decimal }
func hasDate(k record.Kind) bool  { return k == record.Date || k.IsTimestamp() }
func hasTime(k record.Kind) bool  { return k == record.Time || k.IsTimestamp() }

func nullable(k record.Kind) *record.Type { return record.Of(k).WithNullable(true) }

func timestampOf(k record.Kind, precision int) *record.Type {
	return &record.Type{Kind: k, Precision: precision}
}

func decimalOf(precision, scale int) *record.Type {
	return &record.Type{Kind: record.Decimal, Precision: precision, Scale: scale}
}

// asDecimal returns the narrowest decimal type that holds every value of an exact numeric type.
func asDecimal(t *record.Type) *record.Type {
	if t.Kind == record.Decimal {
		return t
	}
	return decimalOf([]int{3, 5, 10, 19}[t.Kind-record.Int8], 0)
}

// CommonType returns the type to which all of the expressions convert, as for the results of a CASE.
func CommonType(exprs ...*Expr) (*record.Type, error) {
	var common *record.Type
	for _, e := range exprs {
		switch {
		case e.isInterval():
			return nil, e.Storable()
		case e.class == untypedNull:
		case common == nil:
			common = e.Type
		default:
			both := widest(common, e.Type)
			if both == nil {
				return nil, fmt.Errorf("%s and %s have no common type; use CAST", typeName(common), e.TypeName())
			}
			common = both
		}
	}
	if common == nil {
		common = record.Of(record.String)
	}
	return common.WithNullable(anyNullable(exprs)), nil
}

func widest(a, b *record.Type) *record.Type {
	var t *record.Type
	switch {
	case isNumber(a.Kind) && isNumber(b.Kind):
		t = widestNumber(a, b)
	case hasDate(a.Kind) && hasDate(b.Kind):
		t = timestampOf(max(a.Kind, b.Kind), max(a.Precision, b.Precision))
	case a.Kind != b.Kind || len(a.Fields) != len(b.Fields):
		return nil
	default:
		t = &record.Type{Kind: a.Kind, Precision: max(a.Precision, b.Precision), Fields: slices.Clone(a.Fields)}
		for i := range t.Fields {
			if t.Fields[i].Type = widest(a.Fields[i].Type, b.Fields[i].Type); t.Fields[i].Type == nil {
				return nil
			}
		}
	}
	return t.WithNullable(a.Nullable || b.Nullable)
}

func widestNumber(a, b *record.Type) *record.Type {
	switch {
	case a.Kind != record.Decimal && b.Kind != record.Decimal:
		return record.Of(max(a.Kind, b.Kind))
	case a.Kind.IsFloat() || b.Kind.IsFloat():
		return record.Of(record.Float64)
	}
	a, b = asDecimal(a), asDecimal(b)
	whole := max(a.Precision-a.Scale, b.Precision-b.Scale)
	scale := min(max(a.Scale, b.Scale), record.MaxPrecision-whole)
	return decimalOf(whole+scale, scale)
}

// Unify converts expressions to their common type.
func (env Env) Unify(exprs []*Expr) ([]*Expr, *record.Type, error) {
	t, err := CommonType(exprs...)
	if err != nil {
		return nil, nil, err
	}
	unified := make([]*Expr, len(exprs))
	for i, e := range exprs {
		if unified[i], err = env.Cast(e, t); err != nil {
			return nil, nil, err
		}
	}
	return unified, t, nil
}

// Assign converts e for a column of type t, if Flink does so without a CAST.
func (env Env) Assign(e *Expr, t *record.Type) (*Expr, error) {
	if e.class != untypedNull && (e.isInterval() || !assignable(e.Type, t)) {
		return nil, fmt.Errorf("it is %s, and %s does not become that without a CAST", typeName(t), e.TypeName())
	}
	return env.Cast(e, t)
}

func assignable(from, to *record.Type) bool {
	switch f, t := from.Kind, to.Kind; {
	case isNumber(f) && isNumber(t):
		return f <= t || f == record.Decimal && t.IsFloat()
	case f.IsTimestamp():
		return t.IsTimestamp() || f == record.Timestamp && (t == record.Date || t == record.Time)
	}
	return from.Kind == to.Kind &&
		slices.EqualFunc(from.Fields, to.Fields, func(a, b record.Field) bool { return assignable(a.Type, b.Type) })
}

// AggregateType returns the result type of SUM, AVG, MIN or MAX.
func AggregateType(function string, arg *Expr) (*record.Type, error) {
	t := arg.Type
	switch {
	case function == "MIN" || function == "MAX":
		if arg.isInterval() || len(t.Fields) > 0 {
			return nil, fmt.Errorf("%s cannot order values of type %s", function, arg.TypeName())
		}
	case !arg.isNumeric():
		return nil, fmt.Errorf("%s takes a number, not %s", function, arg.TypeName())
	case t.Kind == record.Decimal && function == "SUM":
		t = decimalOf(record.MaxPrecision, t.Scale)
	case t.Kind == record.Decimal:
		t = decimalOf(record.MaxPrecision, max(t.Scale, 6))
	}
	return t.WithNullable(true), nil
}
