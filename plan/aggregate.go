package plan

import (
	"time"

	"github.com/weirstream/weir/record"
)

// Aggregate sums up the rows of each key and window, by the host's Calls or by a module's Fold.
//
// It emits the key columns; then a column for each call, or the accumulator's fields; then, for a timed window, its
// [Bounds]. A result has the time end-1, or with no timed window that of the row that caused it.
type Aggregate struct {
	Keys   []int
	Window Window
	Calls  []Call
	Fold   *Fold
	// TTL, with no timed window, forgets a key that has had no row for so long in processing time.
	TTL time.Duration

	// The host sets the rest, from what comes before and after the step.

	// Retractions says that the input has retractions, and Clean that each is known to match an earlier row.
	Retractions, Clean bool
	Emit               Emit
}

// Emit says how a result that updates is emitted.
type Emit uint8

// The ways to emit.
const (
	// EmitChanges gives +I, then -U and +U, and -D when a group's last row is retracted.
	EmitChanges Emit = iota
	// EmitUpserts is EmitChanges without -U.
	EmitUpserts
	// EmitFinal gives each result once, as an insert: when its window takes no more rows, or else when the input ends.
	EmitFinal
)

// Schema implements Op.
func (a *Aggregate) Schema(in record.Schema) record.Schema {
	s := in.Pick(a.Keys)
	for _, c := range a.Calls {
		s = append(s, c.Result)
	}
	if a.Fold != nil {
		s = append(s, a.Fold.Accumulator...)
	}
	if a.Window.Timed() {
		s = append(s, Bounds()...)
	}
	return s
}

// Func is one of the host's aggregate functions.
type Func uint8

// The functions. The numbers are stored in checkpoints. All but CountRows skip NULLs, and but for the counts give
// NULL when that leaves nothing.
const (
	CountRows Func = iota
	CountValues
	Sum
	Min
	Max
	Avg
)

func (f Func) String() string { return [...]string{"COUNT", "COUNT", "SUM", "MIN", "MAX", "AVG"}[f] }

// Call applies one of the host's functions to a column.
type Call struct {
	Func     Func
	Column   int
	Distinct bool
	// OfSums, for an Avg of inserts, says that each value is a sum, and that the next column counts its terms.
	OfSums bool
	// Result names and types the result. A Sum that does not fit the type is an error. An Avg with an integer result
	// truncates, and one with a decimal result rounds half up.
	Result record.Field
}

// Fold is a module's reduce or aggregate function.
type Fold struct {
	Accumulator record.Schema
	// New makes one worker's folder.
	New func(*Worker) Folder
}

// Folder runs a Fold. It keeps nothing between calls: the accumulators come and go with each.
type Folder interface {
	// Fold adds rows to accumulators, in order. It returns all the accumulators, by slot, valid until its next call.
	// An entry that fails, which it reports by its row in In, changes nothing; under a Trace, nor do that row's others.
	Fold(f *Folding, fail Fail) (*record.Batch, error)
	// Merge returns, for each i, row i of earlier merged with row i of later. They are sessions, in start order.
	Merge(earlier, later *record.Batch) (*record.Batch, error)
}

// Folding is the work for one call of Folder.Fold.
type Folding struct {
	// In is the step's input. Row Rows[i] goes into slot Slots[i]; a row comes once for each of its windows.
	In          *record.Batch
	Rows, Slots []int32
	// Accumulators has a row for each slot. Where Started is false that row is a zero that stands for no accumulator
	// yet; Fold sets Started for each slot that takes a row.
	Accumulators *record.Batch
	Started      []bool
	// Trace, if set, gets the slot's accumulator as it is after each entry of Rows, or a zero for one that failed.
	Trace *record.Batch
}
