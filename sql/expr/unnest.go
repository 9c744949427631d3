package expr

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Unnest returns a function that emits a row for each element of an array, or for each key and value of a map.
// An element that is a ROW gives a column for each field, and as in Flink no row if it is NULL.
func Unnest(collection *Expr) (*Function, error) {
	if !collection.is(record.List) && !collection.is(record.Map) {
		return nil, fmt.Errorf("UNNEST takes an array or a map, not %s", collection.TypeName())
	}
	output := slices.Clone(collection.Type.Fields)
	switch element := output[0].Type; {
	case collection.is(record.Map):
		output[0].Name, output[1].Name = "KEY", "VALUE"
	case element.Kind == record.Row:
		output = slices.Clone(element.Fields)
	default:
		output[0].Name = "EXPR$0"
	}
	return &Function{
		Input: record.Schema{{Type: collection.Type.WithNullable(false)}},
		Map: &plan.Map{Output: output, Repeatable: true, New: func(*plan.Worker) plan.Function {
			return &unnest{out: record.NewBatch(output)}
		}},
	}, nil
}

type unnest struct {
	out            *record.Batch
	rows, elements []int32
}

func (u *unnest) Apply(in *record.Batch, from int, _ plan.Fail) (*record.Batch, int, error) {
	collection, parts := in.Columns[0], in.Columns[0].Children
	isRow := len(parts) == 1 && parts[0].Type.Kind == record.Row
	u.rows, u.elements = u.rows[:0], u.elements[:0]
	for ; from < in.Len && len(u.rows) < enoughRows; from++ {
		span := collection.Spans[from]
		for element := int32(span.Start); element < int32(span.Start+span.Len); element++ {
			if !isRow || !parts[0].IsNull(int(element)) {
				u.rows, u.elements = append(u.rows, int32(from)), append(u.elements, element)
			}
		}
	}
	if isRow {
		parts = parts[0].Children
	}
	u.out.Reset()
	for i, column := range u.out.Columns {
		take(column, parts[i], u.elements)
	}
	u.out.Inherit(in, u.rows)
	return u.out, from, nil
}
