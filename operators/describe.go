package operators

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Description is the shape of a step's state: all that is needed to read its snapshots. It is stored as JSON.
type Description struct {
	Kind string        `json:"kind"`
	Key  record.Schema `json:"key"`
	// State has the results of an aggregate, a module's accumulator or state, or the columns of the rows that are kept.
	State record.Schema `json:"state"`
	// Item is the row of a Process's list.
	Item record.Schema `json:"item,omitempty"`
	// Calls has an entry for each field of an aggregate's State.
	Calls  []CallDescription `json:"calls,omitempty"`
	Window plan.Window       `json:"window,omitzero"`
	Zone   string            `json:"zone,omitempty"`
	// Lateness and TTL are milliseconds.
	Lateness int64 `json:"lateness,omitempty"`
	TTL      int64 `json:"ttl,omitempty"`
	// Final says that results are held back until they cannot change.
	Final bool `json:"final,omitempty"`
	// Retractions says that rows can be taken back, and Verified that each group remembers its rows to check that.
	Retractions bool `json:"retractions,omitempty"`
	Verified    bool `json:"verified,omitempty"`
}

// CallDescription is a [plan.Call] with its input in place of a column's number.
type CallDescription struct {
	Func     plan.Func    `json:"func"`
	Distinct bool         `json:"distinct,omitempty"`
	Input    record.Field `json:"input,omitzero"`
}

func (c CallDescription) String() string {
	if c.Func == plan.CountRows {
		return "COUNT(*)"
	}
	distinct := map[bool]string{true: "DISTINCT "}[c.Distinct]
	return fmt.Sprintf("%s(%s%s)", c.Func, distinct, record.Schema{c.Input})
}

// The kinds of step.
const (
	kindAggregate = "aggregate"
	kindFold      = "fold"
	kindProcess   = "process"
	kindNormalize = "normalize"
	kindSettle    = "settle"
	kindFinal     = "final"
)

// Describe returns the shape of a step's state.
func Describe(op plan.Op, in record.Schema) Description {
	d := Description{Key: in.Pick(KeyColumns(op, in))}
	switch op := op.(type) {
	case *plan.Aggregate:
		d.describeAggregate(op, in)
	case *plan.Process:
		d.Kind, d.State, d.Item, d.TTL = kindProcess, op.State, op.Item, milliseconds(op.TTL)
	case *plan.Normalize:
		d.Kind, d.State, d.TTL = kindNormalize, in, milliseconds(op.TTL)
	case *plan.Settle:
		d.Kind, d.State = kindSettle, in
	case *plan.Final:
		d.Kind = kindFinal
	}
	return d
}

func milliseconds(d time.Duration) int64 { return max(d+time.Millisecond-1, 0).Milliseconds() }

func (d *Description) describeAggregate(op *plan.Aggregate, in record.Schema) {
	w := op.Window
	d.Kind, d.Window = kindAggregate, plan.Window{Kind: w.Kind, Size: w.Size, Slide: w.Slide, Offset: w.Offset}
	d.Final = op.Emit == plan.EmitFinal
	switch {
	case w.Timed():
		if d.Lateness = w.Lateness; w.Zone != nil && w.Zone != time.UTC {
			d.Zone = w.Zone.String()
		}
	case !d.Final:
		// A key that is forgotten before its only result would be lost.
		d.TTL = milliseconds(op.TTL)
	}
	if op.Fold != nil {
		d.Kind, d.State = kindFold, op.Fold.Accumulator
		return
	}
	// Even a clean retraction can miss its row, if that has expired or has another time.
	d.Retractions, d.Verified = op.Retractions, op.Retractions && (!op.Clean || d.TTL > 0 || w.Timed())
	for _, c := range op.Calls {
		call := CallDescription{Func: c.Func}
		if c.Func != plan.CountRows {
			call.Input, call.Distinct = in[c.Column], c.Distinct && c.Func != plan.Min && c.Func != plan.Max
		}
		d.Calls, d.State = append(d.Calls, call), append(d.State, c.Result)
	}
}

// Equal reports whether state of one shape can serve as the other as it is.
func (d Description) Equal(o Description) bool { return reflect.DeepEqual(d, o) }

// paned reports whether overlapping windows share their work, which only exact aggregates may.
func (d Description) paned() bool {
	inexact := func(c CallDescription) bool { return c.sums() && c.Input.Type.Kind.IsFloat() }
	return d.Kind == kindAggregate && d.Window.Kind == plan.Hop && d.Window.Slide < d.Window.Size &&
		!slices.ContainsFunc(d.Calls, inexact)
}

func (c CallDescription) sums() bool { return c.Func == plan.Sum || c.Func == plan.Avg }

func (d Description) windowName() string {
	if d.Zone != "" {
		return d.Window.String() + " in " + d.Zone
	}
	return d.Window.String()
}

// check refuses a description that no step has.
func (d Description) check() error {
	if !slices.Contains([]string{kindAggregate, kindFold, kindProcess, kindNormalize, kindSettle, kindFinal}, d.Kind) {
		return fmt.Errorf("%q is not a kind of keyed step", d.Kind)
	}
	if !wellFormed(d.Key) || !wellFormed(d.State) || !wellFormed(d.Item) || d.Kind == kindAggregate && len(d.Calls) != len(d.State) {
		return errors.New("the description of the state is malformed")
	}
	for i, c := range d.Calls {
		if d.Kind != kindAggregate || c.Func > plan.Avg || c.Func != plan.CountRows && !wellFormed(record.Schema{c.Input}) {
			return errors.New("the description of an aggregate is malformed")
		}
		if result := d.State[i]; !c.gives(result.Type) {
			return fmt.Errorf("column %q: %s cannot give %s", result.Name, c, result.Type)
		}
	}
	return d.Window.Check()
}

func (c CallDescription) gives(t *record.Type) bool {
	if c.Func == plan.CountRows || c.Func == plan.CountValues {
		return t.Kind.IsInteger() && (c.Func == plan.CountValues || !c.Distinct)
	}
	switch in := c.Input.Type; {
	case !c.sums():
		return !c.Distinct && t.Kind == in.Kind && t.Scale == in.Scale && t.Fields.Equal(in.Fields)
	case in.Kind.IsInteger(), in.Kind == record.Decimal && in.Scale == 0:
		return t.Kind.IsInteger() || t.Kind == record.Decimal || t.Kind.IsFloat()
	case in.Kind == record.Decimal:
		return t.Kind == record.Decimal || t.Kind.IsFloat()
	default:
		return in.Kind.IsFloat() && t.Kind.IsFloat()
	}
}

func wellFormed(s record.Schema) bool {
	return !slices.ContainsFunc(s, func(f record.Field) bool {
		t := f.Type
		if t == nil || t.Kind < record.Bool || t.Kind > record.Map || uint(t.Scale|t.Precision) > 63 {
			return true
		}
		parts := map[record.Kind]int{record.Row: len(t.Fields), record.List: 1, record.Map: 2}[t.Kind]
		return len(t.Fields) != parts || !wellFormed(t.Fields)
	})
}

// Compatible says why stored state cannot be restored into the current step, if so. Fields are matched by name. They
// may move or become nullable, and nullable ones may be added; lateness and the time to live may change.
func Compatible(stored, current Description) error {
	if err := cmp.Or(stored.check(), current.check()); err != nil {
		return err
	}
	holdsBack := func(d Description) bool { return !d.Window.Timed() || d.Lateness > 0 }
	switch {
	case stored.Kind != current.Kind:
		return fmt.Errorf("its kind is %s, not %s", stored.Kind, current.Kind)
	case stored.windowName() != current.windowName():
		return fmt.Errorf("its window is %s, not %s", stored.windowName(), current.windowName())
	case !slices.EqualFunc(stored.Key, current.Key, sameField):
		return fmt.Errorf("its key is (%s), not (%s)", stored.Key, current.Key)
	case stored.Final != current.Final && holdsBack(stored) && holdsBack(current):
		return either(stored.Final, "it emits only final results, not updates", "it emits updates, not only final results")
	case stored.Retractions != current.Retractions:
		return either(stored.Retractions, "its input has retractions, and this one has none", "its input has no retractions, and this one has")
	case stored.Verified != current.Verified:
		return either(stored.Verified, "it remembers its rows, for a time to live or a changelog with no primary key, and this step has neither",
			"it does not remember its rows, as a time to live or a changelog with no primary key needs")
	case stored.Kind == kindAggregate:
		return sameCalls(stored, current)
	case (len(stored.Item) > 0) != (len(current.Item) > 0) && len(stored.Item) > 0:
		return fmt.Errorf("it has a list of (%s), which this step lacks", stored.Item)
	case len(stored.Item) > 0:
		if err := widens("list.", stored.Item, current.Item); err != nil {
			return err
		}
	}
	return widens("", stored.State, current.State)
}

func either(first bool, a, b string) error {
	if first {
		return errors.New(a)
	}
	return errors.New(b)
}

// sameField allows only the changes that leave a value's encoding and meaning as they are.
func sameField(was, is record.Field) bool {
	a, b := was.Type, is.Type
	if a == nil || b == nil {
		return a == b
	}
	return record.LooseName(was.Name) == record.LooseName(is.Name) && sameScalar(a, b) && slices.EqualFunc(a.Fields, b.Fields, sameField)
}

func sameScalar(was, is *record.Type) bool {
	return was.Kind == is.Kind && was.Precision == is.Precision && was.Scale == is.Scale && (is.Nullable || !was.Nullable)
}

// sameCalls allows no new call: it would have missed the earlier rows.
func sameCalls(stored, current Description) error {
	spell := func(d Description, i int) string {
		if i >= len(d.Calls) {
			return "absent"
		}
		return fmt.Sprintf("%s AS %s", d.Calls[i], d.State[i:i+1])
	}
	for i := range max(len(stored.Calls), len(current.Calls)) {
		if i < min(len(stored.Calls), len(current.Calls)) {
			was, is := stored.Calls[i], current.Calls[i]
			if was.Func == is.Func && was.Distinct == is.Distinct && sameField(was.Input, is.Input) && sameField(stored.State[i], current.State[i]) {
				continue
			}
		}
		return fmt.Errorf("its aggregate %d is %s, not %s", i+1, spell(stored, i), spell(current, i))
	}
	return nil
}

// widens says why rows of one schema cannot become rows of the other, if so.
func widens(path string, was, is record.Schema) error {
	for i, f := range was {
		at := counterpart(was, i, is)
		if at < 0 {
			return fmt.Errorf("its field %q (%s) is missing from the new state (%s)", path+f.Name, f.Type, is)
		}
		if !sameScalar(f.Type, is[at].Type) {
			return fmt.Errorf("its field %q is %s, not %s", path+f.Name, f.Type, is[at].Type)
		}
		inner := path
		if f.Name != "" {
			inner += f.Name + "."
		}
		if err := widens(inner, f.Type.Fields, is[at].Type.Fields); err != nil {
			return err
		}
	}
	for i, f := range is {
		if counterpart(is, i, was) < 0 && !f.Type.Nullable {
			return fmt.Errorf("it lacks the field %q (%s), and only a nullable field can be added", path+f.Name, f.Type)
		}
	}
	return nil
}

// counterpart returns the field of other that stands for field i of s, or -1. Elements, keys and values have no names.
func counterpart(s record.Schema, i int, other record.Schema) int {
	if i < len(other) && other[i].Name == s[i].Name {
		return i
	}
	return other.Index(s[i].Name)
}
