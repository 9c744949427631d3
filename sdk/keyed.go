package sdk

import (
	"cmp"
	"time"
	"unsafe"

	"github.com/weirstream/weir/abi"
)

// Keyed is a stream whose rows are grouped by a key.
type Keyed[K comparable, T any] struct{ step abi.Step }

// KeyBy groups rows by a string, a number or a struct of them. The key struct{}{} puts all rows in one group.
func KeyBy[T any, K comparable](s Stream[T], key func(T) K) Keyed[K, T] {
	return Keyed[K, T]{abi.Step{From: s.step, Key: selectorOf(key)}}
}

// Windows says how each key's rows are cut into windows.
type Windows struct{ window abi.Window }

// Tumble returns windows of one size that follow each other.
func Tumble(size time.Duration) Windows {
	return Windows{abi.Window{Kind: abi.Tumble, Size: milliseconds(size)}}
}

// Hop returns windows of one size, of which one starts at each multiple of slide.
func Hop(size, slide time.Duration) Windows {
	return Windows{abi.Window{Kind: abi.Hop, Size: milliseconds(size), Slide: milliseconds(slide)}}
}

// Session returns windows that end when a key has had no row for the length of gap.
func Session(gap time.Duration) Windows {
	return Windows{abi.Window{Kind: abi.Session, Size: milliseconds(gap)}}
}

// CountWindow returns windows of so many rows.
func CountWindow(rows int) Windows {
	return Windows{abi.Window{Kind: abi.CountWindow, Size: int64(rows)}}
}

// Offset shifts the starts of tumbling or hopping windows.
func (w Windows) Offset(d time.Duration) Windows {
	w.window.Offset = milliseconds(d)
	return w
}

// AllowedLateness keeps a window open for so long after it has fired. Each row that comes then fires it again.
func (w Windows) AllowedLateness(d time.Duration) Windows {
	w.window.Lateness = milliseconds(d)
	return w
}

// Window sets the windows of the aggregation that follows. Without any, a key has one result, which each row updates.
func (k Keyed[K, T]) Window(w Windows) Keyed[K, T] {
	k.step.Window = &w.window
	return k
}

// TTL forgets a key's state when it has not been written for so long. It is for [Process], and for aggregations with
// no window in time.
func (k Keyed[K, T]) TTL(d time.Duration) Keyed[K, T] {
	k.step.TTL = milliseconds(d)
	return k
}

// Reduce combines the rows of each key and window, in input order: f(f(first, second), third) and so on.
func (k Keyed[K, T]) Reduce(f func(a, b T) T) Stream[T] {
	k.step.Kind, k.step.Function = abi.Reduce, registerFold(f, true)
	return addStep[T](&k.step)
}

// registerFold registers a function for weir_fold. An accumulator starts as the zero that the host wrote, or, if the
// function reduces, as its first row: A is then T.
func registerFold[A, T any](add func(A, T) A, reduces bool) uint32 {
	in, out, trace := codecFor[T](), newOut[A](), newOut[A]()
	return register(func(c *call) unsafe.Pointer {
		started := unsafe.Slice((*bool)(c.flags), c.slotCount)
		accumulators := out.own(c.states, started)
		for slot := 0; !reduces && slot < len(started); slot++ {
			started[slot] = true
		}
		loop.rows, loop.results, loop.slots, loop.flags = arrayOf(load[T](in, c.rows, c.count)), arrayOf(accumulators), c.slots, c.flags
		if cursor, loop.end = 0, c.count; !c.trace {
			foldRows(add)
			return out.replace(accumulators)
		}
		trace.reset()
		for i, slot := range unsafe.Slice((*uint32)(c.slots), c.count) {
			loop.end = i + 1
			foldRows(add)
			cursor = i
			trace.Emit(accumulators[slot])
			cursor++
		}
		return trace.address()
	})
}

// Window is the stretch of time that a result covers. The end is exclusive. Both are zero unless the windows are in time.
type Window struct{ Start, End Timestamp }

// result is the row that the host gives for each key and window.
type result[K, V any] struct {
	Key                    K
	Value                  V
	WindowStart, WindowEnd Timestamp
}

func aggregate[K, V, R any](step abi.Step, kind abi.StepKind, finish func(K, Window, V) R) Stream[R] {
	step.Kind, step.Row = kind, codecFor[result[K, V]]().layout
	s := Map(addStep[result[K, V]](&step), func(r result[K, V]) R {
		return finish(r.Key, Window{r.WindowStart, r.WindowEnd}, r.Value)
	})
	s.named = &step
	return s
}

// Aggregate sums up the rows of each key and window in an accumulator, which starts as the zero of A. Merge joins the
// accumulators of two sessions, the earlier first; it may be nil if the windows are never sessions. Result makes the row.
func Aggregate[K comparable, T, A, R any](k Keyed[K, T], add func(A, T) A, merge func(A, A) A, result func(K, Window, A) R) Stream[R] {
	k.step.Function = registerFold(add, false)
	if merge != nil {
		k.step.Merge = registerFold(merge, false)
	}
	return aggregate(k.step, abi.Aggregate, result)
}

// Number is a type that the host can add up.
type Number interface {
	~int | ~int64 | ~float64 | Decimal
}

// Ordered is a type that the host can compare.
type Ordered interface {
	cmp.Ordered | Decimal | time.Time
}

// Count has the host count the rows of each key and window. Like [Sum], [Min], [Max] and [Avg], it is faster than a
// function of the module, and can take back the rows that a changelog retracts.
func Count[K comparable, T, R any](k Keyed[K, T], result func(K, Window, int64) R) Stream[R] {
	return aggregate(k.step, abi.Count, result)
}

// Sum has the host add up a value of each row. A sum that overflows is an error.
func Sum[K comparable, T any, V Number, R any](k Keyed[K, T], value func(T) V, result func(K, Window, V) R) Stream[R] {
	k.step.Value = selectorOf(value)
	return aggregate(k.step, abi.Sum, result)
}

// Min has the host keep the least value.
func Min[K comparable, T any, V Ordered, R any](k Keyed[K, T], value func(T) V, result func(K, Window, V) R) Stream[R] {
	k.step.Value = selectorOf(value)
	return aggregate(k.step, abi.Min, result)
}

// Max has the host keep the greatest value.
func Max[K comparable, T any, V Ordered, R any](k Keyed[K, T], value func(T) V, result func(K, Window, V) R) Stream[R] {
	k.step.Value = selectorOf(value)
	return aggregate(k.step, abi.Max, result)
}

// Avg has the host work out the mean of a value.
func Avg[K comparable, T any, V ~int | ~int64 | ~float64, R any](k Keyed[K, T], value func(T) V, result func(K, Window, float64) R) Stream[R] {
	k.step.Value = selectorOf(value)
	return aggregate(k.step, abi.Avg, result)
}
