// Package operators holds the keyed steps: windows, aggregates, state and timers.
// It has no I/O, clock or goroutines of its own. Time is an input.
//
// The host splits each keyed step into shards by key, each an [Operator], and gives every shard its part of every
// batch, in order. Nothing that an operator emits depends on the number of shards or on where batches were cut.
package operators

import (
	"io"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Operator is one shard of a keyed step. Workers take turns with it, so it keeps nothing of theirs.
type Operator interface {
	// Process takes the shard's rows of a batch, and fires what the timeline makes due. It hands its results, in order
	// of rank, to emit whenever they fill a piece, and returns the rest, or nil. A piece is the worker's memory, not
	// the operator's: it is valid until emit returns, or, if returned, until this worker next calls this shard.
	// An error from emit or Fail is returned as it is, and leaves the operator unusable.
	Process(in *Input, emit func(*Output) error) (*Output, error)
	// Stats is cheap.
	Stats() Stats
	// Snapshot writes all state, in a form that shards of any number can restore.
	Snapshot(w io.Writer) error
	// Restore adds this shard's keys from the snapshot of one shard. It is called for each snapshot that may have
	// some, before any Process. Stored is what [Describe] gave for the step that wrote it, and is [Compatible].
	Restore(r io.Reader, stored Description) error
}

// Stats is the size of a shard's state.
type Stats struct {
	// Entries counts keys, once for each of their windows. Bytes is the memory that they hold.
	Entries, Timers, Bytes int64
}

// Input is one shard's part of a batch.
type Input struct {
	// Batch has times, and may be empty. Part, from a [Router], says which rows are this shard's.
	Batch *record.Batch
	Part  *Part
	// Position is the number of rows that the step took before this batch, so Position+i is the position of row i.
	Position int64
	Timeline Timeline
	Worker   *plan.Worker
	// Fail takes a row of Batch, or -1. For a late row the cause wraps plan.ErrLate.
	Fail plan.Fail
}

// Timeline is how the watermark moves during a chunk of input.
//
// A row with origin i meets the watermark After[i-1], or Start if i is 0; so does a result that an earlier step fired
// with that origin. What After[i] makes due fires after all rows of origin i, with origin i. In processing time every
// row has the time Now, and the watermark ends at Now-1. At the end of input it goes to record.EndOfTime.
type Timeline struct {
	Start int64
	// After never falls. It has an entry for each record of the chunk, and one if there are none.
	After []int64
	// Through is how many entries of After apply by the end of this batch. It is less than len(After) when more
	// batches of the chunk follow; these may have further rows with the origin Through.
	Through int
	// Now is the processing time. It never falls.
	Now int64
	// EventTime says whether times and watermarks are event time.
	EventTime bool
	// Idle says that no partition holds the watermark at the end of the chunk.
	Idle bool
}

// Output is a piece of an operator's results: a batch with times and origins, and a rank for each row.
type Output struct {
	Batch *record.Batch
	Ranks []Rank
}

// Rank orders the results of a step's shards within a batch. Rows of equal rank come from one shard.
type Rank struct {
	// Trigger is twice the origin for what a row caused, and one more for what the passing of time caused.
	Trigger int64
	// For a row these are its position and the window's end. For time they are the window's end, or the timer's
	// time, and the position of the key's first row, or another number that tells keys apart.
	Major, Minor int64
}

// Before reports whether r comes before o.
func (r Rank) Before(o Rank) bool {
	if r.Trigger != o.Trigger {
		return r.Trigger < o.Trigger
	}
	return r.Major < o.Major || r.Major == o.Major && r.Minor < o.Minor
}
