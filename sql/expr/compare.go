package expr

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/record"
)

var boolean = record.Of(record.Bool)

// comparable converts two operands to one kind. Decimals keep their own scales, since no one type may hold both.
func (env Env) comparable(a, b *Expr) (*Expr, *Expr, error) {
	var err error
	if a, err = env.readAs(a, b); err != nil {
		return nil, nil, err
	}
	if b, err = env.readAs(b, a); err != nil {
		return nil, nil, err
	}
	t, err := CommonType(a, b)
	if err != nil {
		return nil, nil, fmt.Errorf("%s cannot be compared with %s; use CAST", a.TypeName(), b.TypeName())
	}
	if t.Kind == record.Decimal && a.isNumeric() && b.isNumeric() {
		return env.widen(a, asDecimal(a.Type)), env.widen(b, asDecimal(b.Type)), nil
	}
	pair, _, err := env.Unify([]*Expr{a, b})
	if err != nil {
		return nil, nil, err
	}
	return pair[0], pair[1], nil
}

// readAs reads a string that is compared with a time, or a quoted number that is compared with a number.
func (env Env) readAs(e, other *Expr) (*Expr, error) {
	switch k := other.Type.Kind; {
	case !e.is(record.String):
	case k == record.Date:
		return env.Cast(e, other.Type)
	case hasTime(k):
		return env.Cast(e, timestampOf(k, 6))
	case other.isNumeric() && e.IsConstant() && !e.value.IsNull(0):
		return Number(strings.TrimSpace(e.value.Text(0)))
	}
	return e, nil
}

func comparison(s site) (*Expr, error) { return s.compare(s.name, s.args[0], s.args[1]) }

func (env Env) compare(operator string, a, b *Expr) (*Expr, error) {
	a, b, err := env.comparable(a, b)
	if err != nil {
		return nil, err
	}
	// The operator is the set of outcomes for which it holds.
	less, equal, greater := strings.Contains(operator, "<"), strings.Contains(operator, "="), strings.Contains(operator, ">")
	holds := [3]int64{flag(less), flag(equal), flag(greater)}
	var k kernel
	switch kind := a.Type.Kind; {
	case kind.InInts():
		k = func(c *call) { compareAll(c.out.Ints, c.args[0].Ints, c.args[1].Ints, holds) }
	case kind.IsFloat():
		k = func(c *call) { compareAll(c.out.Ints, c.args[0].Floats, c.args[1].Floats, holds) }
	case kind.InData() && less == greater:
		k = func(c *call) {
			x, y := c.args[0], c.args[1]
			for i := range c.out.Ints {
				c.out.Ints[i] = holds[flag(x.Spans[i].Len == y.Spans[i].Len && bytes.Equal(x.Bytes(i), y.Bytes(i)))]
			}
		}
	case len(a.Type.Fields) == 0:
		k = func(c *call) {
			for i := range c.out.Ints {
				c.out.Ints[i] = holds[1+order(c.args[0], c.args[1], i)]
			}
		}
	case less == greater:
		k = eachRow(func(c *call, i int) { c.out.Ints[i] = holds[flag(c.args[0].Same(i, c.args[1], i))] })
	default:
		return nil, fmt.Errorf("values of type %s have no order", a.TypeName())
	}
	return strict(operator, boolean, k, a, b), nil
}

// compareAll has no branch in its loops. With a NaN only <> holds.
func compareAll[T int64 | float64](out []int64, a, b []T, holds [3]int64) {
	a, b = a[:len(out)], b[:len(out)]
	if holds[0] == holds[2] {
		for i := range out {
			out[i] = flag(a[i] == b[i]) ^ holds[0]
		}
		return
	}
	if holds[2] == 1 {
		a, b = b, a
	}
	for i := range out {
		out[i] = flag(a[i] < b[i]) | flag(a[i] == b[i])&holds[1]
	}
}

// order compares value i of two vectors of one flat kind.
func order(a, b *record.Vector, i int) int {
	switch k := a.Type.Kind; {
	case k.InInts():
		return cmp.Compare(a.Ints[i], b.Ints[i])
	case k.IsFloat():
		return cmp.Compare(a.Floats[i], b.Floats[i])
	case k == record.Decimal:
		return compareDecimals(a.Decimals[i], a.Type.Scale, b.Decimals[i], b.Type.Scale)
	}
	return bytes.Compare(a.Bytes(i), b.Bytes(i))
}

func isDistinct(s site) (*Expr, error) {
	differ, err := s.compare("<>", s.args[0], s.args[1])
	if err != nil {
		return nil, err
	}
	return newCall(s.name, boolean, seesNulls, shared(func(c *call) {
		for i, differs := range c.args[2].Ints {
			c.out.Ints[i] = differs | flag(c.args[0].IsNull(i) != c.args[1].IsNull(i))
		}
	}), differ.args[0], differ.args[1], differ), nil
}

func between(s site) (*Expr, error) {
	within := func(low, high *Expr) (*Expr, error) {
		above, err := s.compare(">=", s.args[0], low)
		if err != nil {
			return nil, err
		}
		below, err := s.compare("<=", s.args[0], high)
		if err != nil {
			return nil, err
		}
		return And(above, below), nil
	}
	forward, err := within(s.args[1], s.args[2])
	if err != nil || s.name == "BETWEEN" {
		return forward, err
	}
	backward, err := within(s.args[2], s.args[1])
	if err != nil {
		return nil, err
	}
	return connective("OR", forward, backward), nil
}

func in(s site) (*Expr, error) {
	tests := make([]*Expr, len(s.args)-1)
	for i, item := range s.args[1:] {
		var err error
		if tests[i], err = s.compare("=", s.args[0], item); err != nil {
			return nil, err
		}
	}
	const fewestForSet = 6
	subject, kind := s.args[0], s.args[0].Type.Kind
	fitsSet := func(test *Expr) bool {
		left, item := test.args[0], test.args[1]
		unchanged := left == subject || left.name == relabelName
		return unchanged && item.IsConstant() && !item.value.IsNull(0) && (kind.InInts() || kind.InData())
	}
	others := slices.DeleteFunc(slices.Clone(tests), fitsSet)
	if len(tests)-len(others) < fewestForSet {
		return connective("OR", tests...), nil
	}
	members := slices.DeleteFunc(tests, func(test *Expr) bool { return !fitsSet(test) })
	return connective("OR", append([]*Expr{inSet(subject, members)}, others...)...), nil
}

func inSet(subject *Expr, tests []*Expr) *Expr {
	ints, texts := map[int64]int64{}, map[string]int64{}
	for _, test := range tests {
		if item := test.args[1].value; item.Type.Kind.InInts() {
			ints[item.Ints[0]] = 1
		} else {
			texts[item.Text(0)] = 1
		}
	}
	return strict("IN", boolean, func(c *call) {
		for i, n := range c.args[0].Ints {
			c.out.Ints[i] = ints[n]
		}
		for i := range c.args[0].Spans {
			c.out.Ints[i] = texts[c.args[0].Text(i)]
		}
	}, subject).withDetail(fmt.Sprintf("%#v %#v", ints, texts))
}
