package expr

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Field returns field index of a row.
func Field(row *Expr, index int) *Expr {
	field := row.Type.Fields[index]
	return strictStateful(fieldName, field.Type, func(*plan.Worker) kernel {
		var view record.Vector
		var rows []int32
		return func(c *call) {
			child := c.args[0].Children[index]
			if len(c.out.Nulls) == 0 {
				view = *child
				view.Type, c.result = c.out.Type, &view
				return
			}
			rows = record.Sequence(rows, 0, c.in.Len)
			c.out.Reset()
			borrow(c.out, child, rows)
			addNulls(c.out, c.args[0].Nulls, c.in.Len)
		}
	}, row).withDetail(field.Name)
}

// element is array[position], counted from 1, or map[key]. What is not there is NULL.
func element(s site) (*Expr, error) {
	container, key := s.args[0], s.args[1]
	var find func(c *call, i int) int64
	switch {
	case container.is(record.List) && key.isInteger():
		if key.IsConstant() && !key.value.IsNull(0) && key.value.Ints[0] < 1 {
			return nil, errors.New("the first element of an array is number 1")
		}
		find = func(c *call, i int) int64 {
			if span, n := c.args[0].Spans[i], c.args[1].Ints[i]; n >= 1 && n <= int64(span.Len) {
				return int64(span.Start) + n - 1
			}
			return -1
		}
	case container.is(record.Map):
		var err error
		if key, err = s.Assign(key, container.Type.Fields[0].Type); err != nil {
			return nil, fmt.Errorf("the map's key: %w", err)
		}
		find = findKey
	default:
		return nil, fmt.Errorf("%s cannot be indexed by %s", container.TypeName(), key.TypeName())
	}
	values := len(container.Type.Fields) - 1
	return strictStateful("ITEM", container.Type.Fields[values].Type.WithNullable(true), func(*plan.Worker) kernel {
		var rows []int32
		return func(c *call) {
			rows = zeros(rows, c.in.Len)
			for i := range rows {
				if rows[i] = -1; !c.passes(i) {
					rows[i] = int32(find(c, i))
				}
			}
			c.out.Reset()
			take(c.out, c.args[0].Children[values], rows)
		}
	}, container, key), nil
}

// findKey searches from the end, because the last value of a repeated key is the one that counts.
func findKey(c *call, i int) int64 {
	span := c.args[0].Spans[i]
	for at := int64(span.Start+span.Len) - 1; at >= int64(span.Start); at-- {
		if c.args[0].Children[0].Same(int(at), c.args[1], i) {
			return at
		}
	}
	return -1
}

func cardinality(s site) (*Expr, error) {
	if e := s.args[0]; !e.is(record.List) && !e.is(record.Map) {
		return nil, fmt.Errorf("CARDINALITY takes an array or a map, not %s", e.TypeName())
	}
	return strict(s.name, record.Of(record.Int32), func(c *call) {
		for i, span := range c.args[0].Spans {
			c.out.Ints[i] = int64(span.Len)
		}
	}, s.args...), nil
}

// arrayContains finds a NULL too.
func arrayContains(s site) (*Expr, error) {
	array := s.args[0]
	if !array.is(record.List) {
		return nil, fmt.Errorf("ARRAY_CONTAINS takes an array, not %s", array.TypeName())
	}
	pair, t, err := s.Unify([]*Expr{NewColumn("an element", array.Type.Fields[0].Type), s.args[1]})
	if err == nil {
		array, err = s.Cast(array, record.ListOf(t))
	}
	if err != nil {
		return nil, err
	}
	return newCall(s.name, boolean.WithNullable(array.Type.Nullable), seesNulls, shared(func(c *call) {
		addNulls(c.out, c.args[0].Nulls, c.in.Len)
		for i, span := range c.args[0].Spans {
			for at := int(span.Start); at < int(span.Start+span.Len) && c.out.Ints[i] == 0; at++ {
				c.out.Ints[i] = flag(c.args[0].Children[0].Same(at, c.args[1], i))
			}
		}
	}), array, pair[1]), nil
}

// split gives the characters if the separator is empty, and no parts of an empty string.
func split(s site) (*Expr, error) {
	return strict(s.name, record.ListOf(maybeText), func(c *call) {
		parts := c.out.Children[0]
		for i := range c.in.Len {
			start := parts.Len()
			if value := c.args[0].Text(i); !c.passes(i) && value != "" {
				for part := range strings.SplitSeq(value, c.args[1].Text(i)) {
					parts.AppendText(part)
				}
			}
			c.out.Spans = append(c.out.Spans, record.Span{Start: uint32(start), Len: uint32(parts.Len() - start)})
		}
	}, s.args...), nil
}

func rowOf(s site) (*Expr, error) {
	t := record.RowOf(nil)
	for i, arg := range s.args {
		if err := arg.Storable(); err != nil {
			return nil, err
		}
		t.Fields = append(t.Fields, record.Field{Name: "EXPR$" + strconv.Itoa(i), Type: arg.Type})
	}
	return newCall(s.name, t, seesNulls, func(*plan.Worker) kernel {
		view := record.Vector{Type: t}
		return func(c *call) { view.Children, view.Rows, c.result = c.args, c.in.Len, &view }
	}, s.args...), nil
}

// collectionOf is ARRAY[a, b] or MAP[key, value, key, value].
func collectionOf(s site) (*Expr, error) {
	t, width := &record.Type{Kind: record.List}, 1
	if s.name == "MAP" {
		t.Kind, width = record.Map, 2
	}
	if len(s.args)%width != 0 {
		return nil, errors.New("MAP takes keys and values in pairs")
	}
	args := make([]*Expr, len(s.args))
	for part := range width {
		var members []*Expr
		for i := part; i < len(args); i += width {
			members = append(members, s.args[i])
		}
		members, common, err := s.Unify(members)
		if err != nil {
			return nil, err
		}
		for i, member := range members {
			args[i*width+part] = member
		}
		t.Fields = append(t.Fields, record.Field{Type: common})
	}
	return newCall(s.name, t, seesNulls, shared(func(c *call) {
		for i := range c.in.Len {
			start := c.out.Children[0].Len()
			for a := 0; a < len(c.args); a += width {
				for part := 0; part < width && (width == 1 || !keyRepeats(c.args[a:], i)); part++ {
					c.out.Children[part].Append(c.args[a+part], i)
				}
			}
			c.out.Spans = append(c.out.Spans, record.Span{Start: uint32(start), Len: uint32(c.out.Children[0].Len() - start)})
		}
	}), args...), nil
}

// keyRepeats reports whether the first key of some pairs comes again in row i.
func keyRepeats(pairs []*record.Vector, i int) bool {
	for later := 2; later < len(pairs); later += 2 {
		if pairs[0].Same(i, pairs[later], i) {
			return true
		}
	}
	return false
}
