package expr

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// The names of calls that are spelled or treated specially. No script can name a column or function so.
const (
	castName    = "\x00cast"
	relabelName = "\x00relabel"
	notNullName = "\x00not null"
	fieldName   = "\x00field"
)

// Cast converts e to type t, but for whether it may be NULL. A value that does not convert fails its row.
func (env Env) Cast(e *Expr, t *record.Type) (*Expr, error) {
	t = t.WithNullable(e.Type.Nullable)
	switch {
	case e.class == untypedNull:
		return nullOf(t), nil
	case e.isInterval():
		return nil, e.Storable()
	case e.Type.Equal(t):
		return e, nil
	case sameValues(e.Type, t):
		return fold(relabel(relabelName, e, t, nil))
	case len(t.Fields) > 0 && t.Kind == e.Type.Kind && len(t.Fields) == len(e.Type.Fields):
		return env.castParts(e, t, record.Sequence(nil, 0, len(t.Fields)), env.Cast)
	}
	if k := env.conversion(e.Type, t); k != nil {
		return fold(strictStateful(castName, t, k, e))
	}
	hint := ""
	if e.isNumeric() && t.Kind.IsTimestamp() {
		hint = "; use TO_TIMESTAMP_LTZ(n, 3) for milliseconds, or TO_TIMESTAMP_LTZ(n, 0) for seconds"
	}
	return nil, fmt.Errorf("%s cannot be cast to %s%s", e.TypeName(), typeName(t), hint)
}

// CastByName is Cast, but a field of a row takes the value of its namesake, whatever the case and underscores.
func (env Env) CastByName(e *Expr, t *record.Type) (*Expr, error) {
	if len(t.Fields) == 0 || t.Kind != e.Type.Kind {
		return env.Cast(e, t)
	}
	sources := record.Sequence(nil, 0, len(t.Fields))
	for p := 0; p < len(sources) && t.Kind == record.Row; p++ {
		if sources[p] = int32(e.Type.Fields.LooseIndex(t.Fields[p].Name)); sources[p] < 0 {
			return nil, fmt.Errorf("%s has no field %q", e.TypeName(), t.Fields[p].Name)
		}
	}
	return env.castParts(e, t.WithNullable(e.Type.Nullable), sources, env.CastByName)
}

// TryCast is Cast, but a value that does not convert becomes NULL.
func (env Env) TryCast(e *Expr, t *record.Type) (*Expr, error) {
	if e.class != ordinary {
		return env.Cast(e, t)
	}
	column := NewColumn(e.String(), e.Type)
	cast, err := env.Cast(column, t)
	if err != nil {
		return nil, err
	}
	return fold(newCall("TRY_CAST", t.WithNullable(true), seesNulls, func(w *plan.Worker) kernel {
		inner := newSubprogram(w, column, cast)
		return func(c *call) {
			c.result = inner.run(c.args[0], c.skip)
			if len(inner.causes) > 0 {
				c.out.Reset()
				rows := record.Sequence(nil, 0, c.in.Len)
				for i, cause := range inner.causes {
					if cause != nil {
						rows[i] = -1
					}
				}
				take(c.out, c.result, rows)
				c.result = c.out
			}
		}
	}, e))
}

// subprogram evaluates an expression of one column, and keeps the errors to itself.
type subprogram struct {
	*frame
	node  node
	batch record.Batch
}

func newSubprogram(w *plan.Worker, column, e *Expr) *subprogram {
	cp := newCompiler(w, []*Expr{column})
	return &subprogram{frame: cp.frame, node: cp.compile(e)}
}

func (s *subprogram) run(v *record.Vector, skip []bool) *record.Vector {
	s.batch.Len, s.batch.Columns = v.Len(), append(s.batch.Columns[:0], v)
	s.start(&s.batch)
	return s.node.eval(skip)
}

// Fit cuts a string or bytes value to a length, and if pad is set fills it up to that, as CAST to CHAR(n) does.
func Fit(e *Expr, length int, pad bool) (*Expr, error) {
	if pad && length > maxValueSize {
		return nil, errTooLong
	}
	return fold(strict("FIT", e.Type, eachRow(func(c *call, i int) {
		value, filler := c.args[0].Bytes(i), byte(0)
		end, missing := min(length, len(value)), length-len(value)
		if e.Type.Kind == record.String {
			end, missing = advance(value, length)
			filler = ' '
		}
		data := append(c.out.Data, value[:end]...)
		for ; pad && missing > 0; missing-- {
			data = append(data, filler)
		}
		c.setData(i, data)
	}), e).withDetail(fmt.Sprint(length, pad)))
}

var errNull = errors.New("the value is NULL, and the column is NOT NULL")

// Conform makes e, which has been cast to t, allow NULL exactly if t does. A NULL where none may be fails its row.
func Conform(e *Expr, t *record.Type) *Expr {
	switch {
	case e.Type.Nullable == t.Nullable:
		return e
	case t.Nullable:
		return relabel(relabelName, e, t, nil)
	}
	return relabel(notNullName, e, t, func(c *call) {
		for i, null := range c.args[0].Nulls {
			if null {
				c.fail(i, errNull)
			}
		}
	})
}

// relabel gives the same values another type, at no cost per row.
func relabel(name string, e *Expr, t *record.Type, check kernel) *Expr {
	return newCall(name, t, seesNulls, func(*plan.Worker) kernel {
		var view record.Vector
		return func(c *call) {
			view = *c.args[0]
			if view.Type, c.result = t, &view; check != nil {
				check(c)
			}
		}
	}, e)
}

func sameValues(from, to *record.Type) bool {
	switch f, t := from.Kind, to.Kind; {
	case f.IsInteger() && t.IsInteger(), f.IsFloat() && t.IsFloat():
		return f <= t
	case f == record.Bool:
		return t == record.Bool || t.IsInteger()
	case f == record.String:
		return t.InData()
	}
	return from.Kind == to.Kind && len(from.Fields) == 0 && from.Scale == to.Scale && from.Precision <= to.Precision
}

// conversion returns the kernel for a cast, or nil if there is no such cast.
func (env Env) conversion(from, to *record.Type) func(*plan.Worker) kernel {
	switch f, t := from.Kind, to.Kind; {
	case t == record.String && f == record.Bytes:
		return shared(eachRow(func(c *call, i int) {
			c.setData(i, append(c.out.Data, bytes.ToValidUTF8(c.args[0].Bytes(i), []byte("\uFFFD"))...))
		}))
	case t == record.String:
		return shared(eachRow(func(c *call, i int) { c.setData(i, c.args[0].Spell(c.out.Data, i, env.Zone)) }))
	case f == record.String && len(to.Fields) == 0:
		return shared(env.parseKernel)
	case f.IsInteger() && t == record.Bool:
		return shared(mapInts(func(n int64) int64 { return flag(n != 0) }))
	case (isNumber(f) || f == record.Bool) && isNumber(t):
		return shared(numberConversion(from, to))
	case hasDate(f) && hasDate(t), hasTime(f) && hasTime(t):
		return shared(env.timeConversion(from, to))
	}
	return nil
}

func (env Env) parseKernel(c *call) {
	out := c.out
	out.Ints, out.Floats, out.Decimals = out.Ints[:0], out.Floats[:0], out.Decimals[:0]
	for i := range c.in.Len {
		if c.passes(i) {
			out.AppendZero()
		} else if err := env.appendCast(out, c.args[0].Bytes(i)); err != nil {
			c.fail(i, err)
			out.AppendZero()
		}
	}
}

// appendCast drops what a CAST asks to be dropped, and reading a record would not: a fraction, a time of day.
func (env Env) appendCast(v *record.Vector, text []byte) error {
	switch k := v.Type.Kind; {
	case k.IsInteger() && bytes.ContainsAny(text, "eE"):
		return fmt.Errorf("%s is not an integer", record.Quote(text))
	case k.IsInteger():
		whole, fraction, _ := bytes.Cut(bytes.TrimSpace(text), []byte("."))
		if len(fraction) > 0 && len(bytes.TrimLeft(fraction, "0123456789")) == 0 {
			if text = whole; len(whole) <= 1 && len(bytes.TrimLeft(whole, "+-")) == 0 {
				text = []byte("0")
			}
		}
	case k == record.Date:
		text, _, _ = bytes.Cut(bytes.TrimSpace(text), []byte(" "))
	}
	return v.AppendParsed(text, env.Zone)
}

func mapInts(f func(int64) int64) kernel {
	return func(c *call) {
		for i, n := range c.args[0].Ints {
			c.out.Ints[i] = f(n)
		}
	}
}

func (c *call) overflow(i int) {
	if !c.passes(i) {
		c.fail(i, fmt.Errorf("the result does not fit %s", typeName(c.out.Type)))
	}
}

func (c *call) setInt(i int, n int64, ok bool) {
	if c.out.Ints[i] = n; !ok || c.out.Type.Kind.IsInteger() && !c.out.Type.Kind.Holds(n) {
		c.overflow(i)
	}
}

func (c *call) setDecimal(i int, d record.Int128, ok bool) {
	if c.out.Decimals[i] = d; !ok || !d.Fits(c.out.Type.Precision) {
		c.overflow(i)
	}
}

func numberConversion(from, to *record.Type) kernel {
	switch f, t := from.Kind, to.Kind; {
	case t.IsFloat():
		return toFloat
	case t == record.Decimal:
		return toDecimal
	case f.IsFloat():
		return eachRow(func(c *call, i int) {
			x := c.args[0].Floats[i]
			c.setInt(i, int64(x), x >= math.MinInt64 && x < math.MaxInt64)
		})
	case f == record.Decimal:
		return eachRow(func(c *call, i int) {
			whole, _ := truncate(c.args[0].Decimals[i], from.Scale)
			n, ok := whole.Int64()
			c.setInt(i, n, ok)
		})
	}
	return func(c *call) {
		for i, n := range c.args[0].Ints {
			c.setInt(i, n, true)
		}
	}
}

func toFloat(c *call) {
	from, out, narrow := c.args[0], c.out.Floats, c.out.Type.Kind == record.Float32
	copy(out, from.Floats)
	for i, n := range from.Ints {
		if out[i] = float64(n); narrow {
			out[i] = float64(float32(n))
		}
	}
	for i, d := range from.Decimals {
		out[i] = d.Float(from.Type.Scale)
	}
	roundFloats(c.out)
}

func roundFloats(v *record.Vector) {
	if v.Type.Kind == record.Float32 {
		for i, f := range v.Floats {
			v.Floats[i] = float64(float32(f))
		}
	}
}

func toDecimal(c *call) {
	from, scale := c.args[0], c.out.Type.Scale
	for i, n := range from.Ints {
		d, ok := record.Int128Of(n).Rescale(0, scale)
		c.setDecimal(i, d, ok)
	}
	for i, d := range from.Decimals {
		d, ok := d.Rescale(from.Type.Scale, scale)
		c.setDecimal(i, d, ok)
	}
	for i, f := range from.Floats {
		d, ok := record.DecimalOfFloat(f, scale)
		c.setDecimal(i, d, ok)
	}
}

// castParts casts the fields of a row, or the elements of an array or map. Sources has a part of e for each part of t.
func (env Env) castParts(e *Expr, t *record.Type, sources []int32, convert func(*Expr, *record.Type) (*Expr, error)) (*Expr, error) {
	columns, casts := make([]*Expr, len(t.Fields)), make([]*Expr, len(t.Fields))
	for p, source := range sources {
		field := e.Type.Fields[source]
		columns[p] = NewColumn(cmp.Or(field.Name, "an element"), field.Type)
		cast, err := convert(columns[p], t.Fields[p].Type)
		if err != nil {
			return nil, err
		}
		casts[p] = Conform(cast, t.Fields[p].Type)
	}
	return fold(strictStateful(castName, t, func(w *plan.Worker) kernel {
		parts := make([]*subprogram, len(casts))
		for p := range parts {
			parts[p] = newSubprogram(w, columns[p], casts[p])
		}
		view := record.Vector{Type: t, Children: make([]*record.Vector, len(parts))}
		return func(c *call) {
			from := c.args[0]
			view.Nulls, view.Spans, view.Rows, c.result = from.Nulls, from.Spans, from.Rows, &view
			for p, part := range parts {
				if view.Children[p] = part.run(from.Children[sources[p]], nil); len(part.causes) > 0 {
					failOwners(c, part.causes)
				}
			}
		}
	}, e))
}

// failOwners fails each row of which a part has failed.
func failOwners(c *call, causes []error) {
	for i := range c.in.Len {
		parts := record.Span{Start: uint32(i), Len: 1}
		if c.out.Type.Kind != record.Row {
			parts = c.args[0].Spans[i]
		}
		for _, cause := range causes[parts.Start : parts.Start+parts.Len] {
			if cause != nil {
				c.fail(i, cause)
			}
		}
	}
}
