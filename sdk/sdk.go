// Package sdk is for writing weir modules in Go.
//
// A module declares its steps in an init function, from [Input] to one or more calls of [Output], and has an empty
// main. Build it with weir build, or with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o job.wasm
//
// A module runs as several instances, any of which may be replaced at any moment, and a function may be given a record
// again when another record of its batch fails. So what must last belongs in an accumulator or in the state of
// [Process], never in a global. A mistake in the declarations is a panic, which weir reports when it loads the module.
package sdk

import (
	"time"
	"unsafe"

	"github.com/weirstream/weir/abi"
)

var manifest = abi.Manifest{ABI: abi.Version, PointerSize: uint32(unsafe.Sizeof(uintptr(0)))}

// Stream is the rows that a step gives. Any number of later steps may take them.
type Stream[T any] struct {
	step int
	// named is the step that Named names: the keyed step, if this one only shapes its results.
	named *abi.Step
}

func addStep[T any](s *abi.Step) Stream[T] {
	manifest.Steps = append(manifest.Steps, s)
	return Stream[T]{len(manifest.Steps) - 1, s}
}

// Input returns the job's input: lines if T is a string, and otherwise records decoded into the struct T.
func Input[T any]() Stream[T] {
	return addStep[T](&abi.Step{Kind: abi.Input, Row: codecFor[T]().layout})
}

// Output makes s the main output, which --to TARGET receives.
func Output[T any](s Stream[T]) { NamedOutput("", s) }

// NamedOutput makes s an output that --to NAME=TARGET receives.
func NamedOutput[T any](name string, s Stream[T]) {
	addStep[T](&abi.Step{Kind: abi.Output, Name: name, From: s.step})
}

// Named names the step that gives s. State is stored under that name, so it then survives any reordering of steps.
func (s Stream[T]) Named(name string) Stream[T] {
	s.named.Name = name
	return s
}

// Map turns each row into one row.
func Map[T, U any](s Stream[T], f func(T) U) Stream[U] {
	selector := selectorOf(f)
	return addStep[U](&abi.Step{Kind: abi.Map, From: s.step, Function: selector.Function, Row: selector.Type})
}

// FlatMap turns each row into any number of rows.
func FlatMap[T, U any](s Stream[T], f func(T, *Out[U])) Stream[U] {
	in, out := codecFor[T](), newOut[U]()
	function := register(func(c *call) unsafe.Pointer {
		out.reset()
		loop.rows, loop.ends, loop.end = arrayOf(load[T](in, c.rows, c.count)), c.ends, c.count
		flatMapRows(f, out)
		return out.address()
	})
	return addStep[U](&abi.Step{Kind: abi.FlatMap, From: s.step, Function: function, Row: out.codec.layout})
}

// Filter keeps the rows for which keep is true.
func Filter[T any](s Stream[T], keep func(T) bool) Stream[T] {
	return FlatMap(s, func(row T, out *Out[T]) {
		if keep(row) {
			out.Emit(row)
		}
	})
}

// UnknownDelay leaves the delay to --max-delay. With none there either, windows fire when the input ends.
const UnknownDelay time.Duration = -1

// EventTime gives each row its time. A row may be up to maxDelay behind the latest one without being late.
// The flags --time and --max-delay replace the one and the other.
func EventTime[T any](s Stream[T], timeOf func(T) time.Time, maxDelay time.Duration) Stream[T] {
	micros := selectorOf(func(row T) Timestamp { return TimestampOf(timeOf(row)) })
	step := &abi.Step{Kind: abi.EventTime, From: s.step, Function: micros.Function}
	if maxDelay != UnknownDelay {
		step.Delay = new(milliseconds(maxDelay))
	}
	return addStep[T](step)
}

func milliseconds(d time.Duration) int64 {
	if d%time.Millisecond != 0 {
		panic(d.String() + " is not a whole number of milliseconds")
	}
	return d.Milliseconds()
}

// Table is a reference table whose rows are the struct R, which --lookup NAME=SOURCE fills.
type Table[R any] struct {
	name string
	by   []string
}

// NewTable declares a table that is looked up by the given fields of R, spelled as in the output: page_id for PageID.
func NewTable[R any](name string, by ...string) Table[R] { return Table[R]{name, by} }

// Joined is a row with its match in a table. Match is not valid if the table has none.
type Joined[T, R any] struct {
	Row   T
	Match Null[R]
}

// Lookup joins each row to the table's rows that have its key. A key of several fields is a struct.
func Lookup[T, R any, K comparable](s Stream[T], table Table[R], key func(T) K) Stream[Joined[T, R]] {
	return addStep[Joined[T, R]](&abi.Step{
		Kind: abi.Lookup, From: s.step, Key: selectorOf(key), Table: table.name, By: table.by,
		Row: codecFor[Joined[T, R]]().layout,
	})
}

// Fail fails the current record: the job stops, or the record goes to the dead letters. Call it from any function,
// and then return; all that the record did is discarded. Outside a module Fail panics, and [Collect] returns the error.
func Fail(err error) { fail(err) }

// Log writes a line to the job's log. So does anything that a module prints.
func Log(message string) { hostLog(message) }
