package plan

import "github.com/weirstream/weir/record"

// Split returns two aggregates that give a's results between them, or nil if there are none. Partial, which has no
// window, may be applied to any share of the rows of one window; merge then takes its results in place of those rows.
func (a *Aggregate) Split(in record.Schema) (partial, merge *Aggregate) {
	if a.Fold != nil || a.Retractions || a.Window.Kind == Session || a.Window.Kind == Count {
		return nil, nil
	}
	partial, merge = &Aggregate{Keys: a.Keys, Emit: EmitFinal}, new(*a)
	merge.Keys, merge.Calls = make([]int, len(a.Keys)), nil
	for i := range merge.Keys {
		merge.Keys[i] = i
	}
	for _, c := range a.Calls {
		parts, merged := c.split(in)
		if parts == nil {
			return nil, nil
		}
		merged.Column = len(a.Keys) + len(partial.Calls)
		partial.Calls, merge.Calls = append(partial.Calls, parts...), append(merge.Calls, merged)
	}
	return partial, merge
}

// split returns no parts for a call that depends on the order of its rows, or on seeing all of their values.
func (c Call) split(in record.Schema) (parts []Call, merged Call) {
	// A decimal with ten digits to spare holds the sum of more values than any share has.
	const widest, spare = 38, 10
	part := func(f Func, name string, t *record.Type) Call {
		return Call{Func: f, Column: c.Column, Result: record.Field{Name: name, Type: t}}
	}
	name, count := c.Result.Name, record.Of(record.Int64)
	switch {
	case c.Func == Min || c.Func == Max:
		return []Call{part(c.Func, name, in[c.Column].Type.WithNullable(true))}, Call{Func: c.Func, Result: c.Result}
	case c.Distinct:
		return nil, c
	case c.Func == CountRows || c.Func == CountValues:
		return []Call{part(c.Func, name, count)}, Call{Func: Sum, Result: c.Result}
	}
	t := in[c.Column].Type
	if t.Kind.IsFloat() || t.Precision > widest-spare {
		return nil, c
	}
	parts = []Call{part(Sum, name, &record.Type{Kind: record.Decimal, Nullable: true, Precision: widest, Scale: t.Scale})}
	if c.Func == Avg {
		parts = append(parts, part(CountValues, name+" count", count))
	}
	return parts, Call{Func: c.Func, OfSums: c.Func == Avg, Result: c.Result}
}
