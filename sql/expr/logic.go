package expr

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Condition returns e as a BOOLEAN, or an error if it is not one.
func Condition(e *Expr) (*Expr, error) {
	if e.class == untypedNull {
		return nullOf(boolean), nil
	}
	if !e.is(record.Bool) {
		return nil, fmt.Errorf("expected a condition, found a value of type %s", e.TypeName())
	}
	return e, nil
}

// And joins conditions.
func And(conditions ...*Expr) *Expr { return connective("AND", conditions...) }

// connective is AND or OR. A row stops at the first operand that decides it.
func connective(name string, args ...*Expr) *Expr {
	if len(args) == 1 {
		return args[0]
	}
	decisive := flag(name == "OR")
	return newCall(name, boolean.WithNullable(anyNullable(args)), narrowing, func(*plan.Worker) kernel {
		var decided []bool
		return func(c *call) {
			decided = zeros(decided, c.in.Len)
			copy(decided, c.skip)
			for _, operand := range c.nodes {
				v := operand.eval(decided)
				addNulls(c.out, v.Nulls, c.in.Len)
				for i, null := range v.Nulls {
					decided[i] = flag(decided[i])|flag(v.Ints[i] == decisive)&^flag(null) != 0
				}
				rest := decided[len(v.Nulls):]
				for i, truth := range v.Ints[len(v.Nulls):] {
					rest[i] = flag(rest[i])|flag(truth == decisive) != 0
				}
			}
			for i, done := range decided {
				c.out.Ints[i] = flag(done) ^ decisive ^ 1
			}
			for i, null := range c.out.Nulls {
				c.out.Nulls[i] = null && !decided[i]
			}
		}
	}, args...)
}

func not(s site) (*Expr, error) {
	return strict(s.name, boolean, func(c *call) {
		for i, truth := range c.args[0].Ints {
			c.out.Ints[i] = truth ^ 1
		}
	}, s.args...), nil
}

func isNull(s site) (*Expr, error) {
	return newCall(s.name, boolean, seesNulls, shared(func(c *call) {
		for i, null := range c.args[0].Nulls {
			c.out.Ints[i] = flag(null)
		}
	}), s.args...), nil
}

// OnlyIf returns e where the condition holds, and NULL elsewhere.
func OnlyIf(condition, e *Expr) *Expr {
	return newCall("IF", e.Type.WithNullable(true), branching, func(*plan.Worker) kernel {
		var others []bool
		return func(c *call) {
			others = zeros(others, c.in.Len)
			for i, truth := range c.nodes[0].eval(c.skip).Ints {
				others[i] = truth == 0
			}
			for i, skipped := range c.skip {
				others[i] = others[i] || skipped
			}
			copyValues(c.out, c.nodes[1].eval(others))
			addNulls(c.out, others, c.in.Len)
		}
	}, condition, e)
}

// copyValues fills the result of a call with the values of another vector.
func copyValues(out, from *record.Vector) {
	if len(from.Children) > 0 {
		out.Gather(from, record.Sequence(nil, 0, from.Len()))
		return
	}
	copy(out.Ints, from.Ints)
	copy(out.Floats, from.Floats)
	copy(out.Decimals, from.Decimals)
	copy(out.Spans, from.Spans)
	out.Data = from.Data
	addNulls(out, from.Nulls, from.Len())
}

func isTruth(s site) (*Expr, error) {
	wanted := flag(s.name == "IS TRUE")
	return newCall(s.name, boolean, seesNulls, shared(func(c *call) {
		for i, truth := range c.args[0].Ints {
			c.out.Ints[i] = flag(truth == wanted)
		}
		zeroWhere(c.out.Ints, c.args[0].Nulls)
	}), s.args...), nil
}

// caseOf takes conditions and results in turn, and last the result for the other rows.
func caseOf(s site) (*Expr, error) {
	args := slices.Clone(s.args)
	isResult := func(i int) bool { return i%2 == 1 || i == len(args)-1 }
	var results []*Expr
	for i, arg := range args {
		if isResult(i) {
			results = append(results, arg)
		}
	}
	results, t, err := s.Unify(results)
	for i := 0; i < len(args) && err == nil; i++ {
		if isResult(i) {
			args[i] = results[i/2]
		} else {
			args[i], err = Condition(args[i])
		}
	}
	if err != nil {
		return nil, err
	}
	return newCall("CASE", t, branching, func(*plan.Worker) kernel { return new(chooser).byCondition }, args...), nil
}

func nullIf(s site) (*Expr, error) {
	equal, err := s.compare("=", s.args[0], s.args[1])
	if err != nil {
		return nil, err
	}
	s.args = []*Expr{equal, Null(), s.args[0]}
	return caseOf(s)
}

func coalesce(s site) (*Expr, error) {
	args, t, err := s.Unify(s.args)
	if err != nil {
		return nil, err
	}
	t = t.WithNullable(!slices.ContainsFunc(args, func(e *Expr) bool { return !e.Type.Nullable }))
	return newCall("COALESCE", t, narrowing, func(*plan.Worker) kernel { return new(chooser).firstValue }, args...), nil
}

func extreme(s site) (*Expr, error) {
	args, t, err := s.Unify(s.args)
	if err != nil {
		return nil, err
	}
	if len(t.Fields) > 0 {
		return nil, fmt.Errorf("values of type %s have no order", typeName(t))
	}
	better := 1
	if s.name == "LEAST" {
		better = -1
	}
	return strictStateful(s.name, t, func(*plan.Worker) kernel {
		var ch chooser
		return func(c *call) {
			ch.start(c)
			for a, arg := range c.args {
				for i, best := range ch.choices {
					if order(arg, c.args[best], i) == better {
						ch.choices[i] = int32(a)
					}
				}
			}
			ch.merge(c)
		}
	}, args...), nil
}

// chooser runs the calls that take each row's value from one of their arguments.
type chooser struct {
	choices         []int32
	decided, others []bool
}

// start chooses the last argument for every row.
func (ch *chooser) start(c *call) {
	ch.choices, ch.decided = zeros(ch.choices, c.in.Len), zeros(ch.decided, c.in.Len)
	copy(ch.decided, c.skip)
	for i := range ch.choices {
		ch.choices[i] = int32(len(c.args) - 1)
	}
}

func (ch *chooser) byCondition(c *call) {
	ch.start(c)
	ch.others = zeros(ch.others, c.in.Len)
	last := len(c.nodes) - 1
	for a := 1; a < last; a += 2 {
		for i, truth := range c.nodes[a-1].eval(ch.decided).Ints {
			chosen := truth &^ flag(ch.decided[i])
			ch.choices[i] -= int32(chosen) * int32(last-a)
			ch.others[i], ch.decided[i] = chosen == 0, flag(ch.decided[i])|chosen != 0
		}
		c.args[a] = c.nodes[a].eval(ch.others)
	}
	c.args[last] = c.nodes[last].eval(ch.decided)
	ch.merge(c)
}

func (ch *chooser) firstValue(c *call) {
	ch.start(c)
	for a, n := range c.nodes {
		c.args[a] = n.eval(ch.decided)
		for i, decided := range ch.decided {
			if !decided && !c.args[a].IsNull(i) {
				ch.choices[i], ch.decided[i] = int32(a), true
			}
		}
	}
	ch.merge(c)
}

func (ch *chooser) merge(c *call) {
	out, kind := c.out, c.out.Type.Kind
	if slices.ContainsFunc(c.args, func(v *record.Vector) bool { return v != nil && len(v.Nulls) > 0 }) {
		out.Nulls = append(out.Nulls, make([]bool, c.in.Len-len(out.Nulls))...)
		for i, a := range ch.choices {
			out.Nulls[i] = flag(out.Nulls[i])|flag(c.args[a].IsNull(i)) != 0
		}
	}
	for i, a := range ch.choices {
		switch from := c.args[a]; {
		case kind.InInts():
			out.Ints[i] = from.Ints[i]
		case kind.IsFloat():
			out.Floats[i] = from.Floats[i]
		case kind == record.Decimal:
			out.Decimals[i] = from.Decimals[i]
		case kind.InData():
			c.setData(i, append(out.Data, from.Bytes(i)...))
		default:
			out.Append(from, i)
		}
	}
}
