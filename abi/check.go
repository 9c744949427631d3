package abi

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// Limits on a manifest, far above what a job needs.
const (
	maxManifestSize = 1 << 20
	maxSteps        = 1000
	MaxDepth        = 64
	maxRowSize      = 1 << 16
	MaxPrecision    = 38
)

func (m *Manifest) check() error {
	switch {
	case m.PointerSize != 4 && m.PointerSize != 8:
		return errors.New("pointer_size must be 4 or 8")
	case len(m.Steps) > maxSteps:
		return fmt.Errorf("it has more than %d steps", maxSteps)
	case slices.Contains(m.Steps, nil):
		return errors.New("a step is null")
	case len(m.Steps) == 0 || m.Steps[0].Kind != Input:
		return errors.New("the first step must be the input")
	}
	for i, s := range m.Steps {
		if err := m.checkStep(i); err != nil {
			return fmt.Errorf("step %d (%s): %w", i, s.Kind, err)
		}
	}
	for i, s := range m.Steps {
		if s.Kind != Output && len(m.Readers(i)) == 0 {
			return fmt.Errorf("step %d (%s): its rows go nowhere; give it an output", i, s.Kind)
		}
	}
	for i, p := range m.Params {
		if p.Name == "" || slices.ContainsFunc(m.Params[:i], func(q Param) bool { return q.Name == p.Name }) {
			return fmt.Errorf("the parameter %q needs a name of its own", p.Name)
		}
	}
	return nil
}

// Readers returns the steps that take the rows of a step.
func (m *Manifest) Readers(step int) []int {
	var readers []int
	for i := step + 1; i < len(m.Steps); i++ {
		if m.Steps[i].From == step {
			readers = append(readers, i)
		}
	}
	return readers
}

// member is one that steps of some kinds must have, and of others may have.
type member struct {
	name           string
	has, must, may bool
}

func (s *Step) members() []member {
	is := func(kinds ...StepKind) bool { return slices.Contains(kinds, s.Kind) }
	return []member{
		{"row", s.Row != nil, !is(EventTime, Reduce, Output), false},
		{"function", s.Function != 0, is(Map, FlatMap, EventTime, Reduce, Aggregate, Process), false},
		{"merge", s.Merge != 0, false, is(Aggregate)},
		{"key", s.Key != nil, s.Kind.Aggregates() || is(Lookup, Process), false},
		{"value", s.Value != nil, s.Kind.takesValue(), false},
		{"window", s.Window != nil, false, s.Kind.Aggregates()},
		{"delay", s.Delay != nil, false, is(EventTime)},
		{"state", s.State != nil, is(Process), false},
		{"item", s.Item != nil, false, is(Process)},
		{"ttl", s.TTL != 0, false, s.Kind.Aggregates() || is(Process)},
		{"table", s.Table != "", is(Lookup), false},
		{"by", len(s.By) > 0, is(Lookup), false},
	}
}

func (m *Manifest) checkStep(i int) error {
	s := m.Steps[i]
	if !s.Kind.Aggregates() && !slices.Contains([]StepKind{Input, Map, FlatMap, EventTime, Lookup, Process, Output}, s.Kind) {
		return errors.New("there is no such kind of step")
	}
	if i > 0 && (s.Kind == Input || s.From < 0 || s.From >= i || m.Steps[s.From].Kind == Output) {
		return errors.New("a module has one input, and every other step takes the rows of an earlier one that is no output")
	}
	for _, member := range s.members() {
		if member.must && !member.has {
			return fmt.Errorf("it needs %q", member.name)
		}
		if member.has && !member.must && !member.may {
			return fmt.Errorf("it cannot have %q", member.name)
		}
	}
	for _, other := range m.Steps[:i] {
		if s.Name == other.Name && (s.Kind == Output) == (other.Kind == Output) && (s.Name != "" || s.Kind == Output) {
			return fmt.Errorf("the name %q is taken; give it one of its own", s.Name)
		}
	}
	if err := m.checkTypes(s); err != nil {
		return err
	}
	if err := s.checkTimes(); err != nil {
		return err
	}
	return m.checkMeaning(s)
}

func (m *Manifest) checkTypes(s *Step) error {
	types := slices.DeleteFunc([]*Type{s.Row, s.State, s.Item}, func(t *Type) bool { return t == nil })
	for _, selector := range []*Selector{s.Key, s.Value} {
		if selector != nil && selector.Function == 0 {
			return errors.New(`a key or value needs "function"`)
		} else if selector != nil {
			types = append(types, selector.Type)
		}
	}
	for _, t := range types {
		if err := t.check(m.PointerSize, MaxDepth); err != nil {
			return err
		}
	}
	return nil
}

func (s *Step) checkTimes() error {
	times := []int64{s.TTL}
	if s.Delay != nil {
		times = append(times, *s.Delay)
	}
	if w := s.Window; w != nil {
		if !slices.Contains([]WindowKind{Tumble, Hop, Session, CountWindow}, w.Kind) {
			return fmt.Errorf("%q is not a kind of window", w.Kind)
		}
		times = append(times, w.Lateness)
	}
	if slices.Min(times) < 0 || slices.Max(times) > math.MaxInt64/int64(time.Millisecond) {
		return errors.New("a delay, lateness or time to live must be between zero and 290 years")
	}
	return nil
}

func (m *Manifest) checkMeaning(s *Step) error {
	switch {
	case s.Kind == EventTime:
		for at := s.From; at > 0; at = m.Steps[at].From {
			if kind := m.Steps[at].Kind; kind == EventTime || kind == Process || kind.Aggregates() {
				return errors.New("time is assigned once, before any keyed step")
			}
		}
	case s.Kind == Lookup:
		if err := s.checkLookup(m.RowOf(s.From)); err != nil {
			return err
		}
		first := m.Steps[slices.IndexFunc(m.Steps, func(other *Step) bool { return other.Kind == Lookup && other.Table == s.Table })]
		if !s.TableRow().sameValues(first.TableRow()) {
			return fmt.Errorf("table %q has other fields in an earlier step", s.Table)
		}
	case s.Kind.Aggregates() && s.Kind != Reduce:
		return s.checkResult()
	}
	return nil
}

func (s *Step) checkResult() error {
	f := s.Row.Fields
	if len(f) != 4 || !f[ResultKey].Type.sameValues(s.Key.Type) || f[ResultStart].Type.Kind != Timestamp || f[ResultEnd].Type.Kind != Timestamp {
		return errors.New("its row must have four fields: the key, the value, and the window's start and end as timestamps")
	}
	want := &Type{Kind: Int64}
	switch {
	case s.Kind == Aggregate:
		return nil
	case s.Kind == Count:
	case s.Kind == Min || s.Kind == Max:
		if want = s.Value.Type; want.Kind == Row || want.Element != nil {
			return fmt.Errorf("values of kind %s have no order", want.Kind)
		}
	case s.Value.Type.Kind != Int64 && s.Value.Type.Kind != Float64 && s.Value.Type.Kind != Decimal:
		return errors.New("the value must be an int64, a float64 or a decimal")
	case s.Kind == Avg && s.Value.Type.Kind == Int64:
		want = &Type{Kind: Float64}
	default:
		want = s.Value.Type
	}
	if !f[ResultValue].Type.sameValues(want) {
		return fmt.Errorf("the value in its row must be of type %s", want.Kind)
	}
	return nil
}

func (s *Step) checkLookup(in *Type) error {
	f := s.Row.Fields
	if len(f) != 2 || !f[JoinedRow].Type.sameValues(in) || f[JoinedMatch].Type.Kind != Nullable || f[JoinedMatch].Type.Element.Kind != Row {
		return errors.New("its row must have two fields: the row that it takes, and a nullable row of the table")
	}
	table, key := s.TableRow().Fields, s.Key.Type.Parts("")
	if len(key) != len(s.By) {
		return fmt.Errorf("the key has %d parts, and table %q is looked up by %d", len(key), s.Table, len(s.By))
	}
	for i, name := range s.By {
		at := slices.IndexFunc(table, func(f Field) bool { return f.Name == name })
		if at < 0 {
			return fmt.Errorf("table %q has no field %q", s.Table, name)
		}
		if a, b := key[i].Type.notNull(), table[at].Type.notNull(); !a.sameValues(b) {
			return fmt.Errorf("the key (%s) and field %q of table %q (%s) differ in type", a.Kind, name, s.Table, b.Kind)
		}
	}
	return nil
}

func (t *Type) notNull() *Type {
	if t.Kind == Nullable {
		return t.Element
	}
	return t
}

func (t *Type) check(pointerSize uint32, depth int) error {
	switch {
	case t == nil:
		return errors.New("a type is missing")
	case depth == 0:
		return fmt.Errorf("types nest more than %d deep", MaxDepth)
	case t.Size > maxRowSize:
		return fmt.Errorf("a row has %d bytes, and the limit is %d", t.Size, maxRowSize)
	case t.Kind != Row && t.Kind != Nullable && t.Stride(pointerSize) == 0:
		return fmt.Errorf("%q is not a kind of type", t.Kind)
	case t.Kind != Row && len(t.Fields) > 0:
		return errors.New(`only a row has "fields"`)
	case (t.Kind == List || t.Kind == MapOf || t.Kind == Nullable) != (t.Element != nil):
		return errors.New(`a list, map or nullable has "element", and no other type`)
	case t.Kind == Decimal && (t.Precision < 1 || t.Precision > MaxPrecision || t.Scale < 0 || t.Scale > t.Precision):
		return fmt.Errorf("a decimal has 1 to %d digits, and its scale is among them", MaxPrecision)
	case t.Element == nil:
		return t.checkFields(pointerSize, depth)
	}
	if err := t.Element.check(pointerSize, depth-1); err != nil {
		return err
	}
	if t.Kind == MapOf && len(t.Element.Fields) != 2 {
		return errors.New("the element of a map must be a row of key and value")
	}
	if t.Kind == Nullable && (t.Element.Kind == Nullable || t.Size <= t.Element.Stride(pointerSize)) {
		return errors.New("a nullable needs room for its flag, and cannot hold another nullable")
	}
	return nil
}

func (t *Type) checkFields(pointerSize uint32, depth int) error {
	names := map[string]bool{}
	var used uint64
	for _, f := range t.Fields {
		if f.Name == "" || names[f.Name] {
			return fmt.Errorf("the field %q needs a name of its own", f.Name)
		}
		names[f.Name] = true
		if err := f.Type.check(pointerSize, depth-1); err != nil {
			return fmt.Errorf("field %q: %w", f.Name, err)
		}
		size := uint64(f.Type.Stride(pointerSize))
		if used += size; max(used, uint64(f.Offset)+size) > uint64(t.Size) {
			return fmt.Errorf("field %q does not fit in its row of %d bytes", f.Name, t.Size)
		}
		if f.Metadata == ChangeKey && f.Type.Kind != String {
			return fmt.Errorf("field %q: a change is a string", f.Name)
		}
	}
	return nil
}
