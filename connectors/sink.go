package connectors

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Sink writes a table.
//
// The host calls Open; then Encode from all workers at once, and Write with their payloads one at a time, in order;
// and last Close, even if Open failed. A barrier ends an epoch: with no Write under way the host calls Prepare, stores
// the checkpoint, and calls Commit. Commit may run beside the next epoch's Writes, but ends before its Prepare.
//
// A sink that writes through flushes in Prepare. One that commits epochs shows nothing before Commit, and can finish
// that commit, exactly once, from what Prepare wrote. A sink waits out faults that pass; an error ends the job.
type Sink interface {
	// Info may be called before Open. Only its Key may change by Open.
	Info() SinkInfo
	// Open connects, and fails within seconds if it cannot. State is what Prepare wrote to the checkpoint that the
	// job resumes from, or nil. Open commits that epoch if it is not yet committed, and discards anything later.
	Open(ctx context.Context, env Env, state io.Reader) error
	// Encode does the work that needs no order. The payload, which may borrow b, goes to Write before the worker
	// encodes again.
	Encode(w *plan.Worker, b *record.Batch, fail plan.Fail) (payload any, err error)
	// Write blocks while the sink is behind, which slows the source. It copies what it keeps.
	Write(ctx context.Context, payload any) error
	// Prepare makes the epoch's rows safe, in the sink or in state.
	Prepare(ctx context.Context, b Barrier, state io.Writer) error
	// Commit shows the rows of the epoch that was last prepared.
	Commit(ctx context.Context) error
	// Close discards what was not prepared, and leaves what was for the next Open.
	Close() error
}

// Relay is a Sink whose rows go on through the steps of another job, which must know what this one knew of them.
type Relay interface {
	Sink
	// Relay is called in place of Encode.
	Relay(w *plan.Worker, b *record.Batch, about Provenance, fail plan.Fail) (payload any, err error)
	// Reach follows each chunk's Writes, even if it had none. It reports whether there is news for a barrier to send.
	Reach(Progress) bool
}

// Quiet is a Source that can vouch for being caught up, as it must before a Relay tells another job that it is idle.
type Quiet interface {
	Source
	// QuietSince reports whether Read is waiting, and has returned all that the input held at some time after moment.
	// It may run beside Read.
	QuietSince(moment time.Time) bool
}

// Provenance is what the host knows of a batch's rows beside their values.
type Provenance interface {
	// Watermark returns the one that rows of an origin meet. In processing time it is record.StartOfTime.
	Watermark(origin int32) int64
	// Original returns the record that a row came from.
	Original(row int) Original
}

// Progress is how far a job has come at the end of a chunk.
type Progress struct {
	Watermark int64
	// Idle says that no partition holds the watermark, CaughtUp that none has records waiting, and End that none will.
	Idle, CaughtUp, End bool
}

// Barrier is the end of an epoch.
type Barrier struct {
	// Epoch counts from 1 within a run. After a kill, the epochs after the checkpoint's come again, with other rows.
	Epoch uint64
	// Stop says that no rows follow in this process. End says that none ever will: the input has ended, or the job
	// was stopped and keeps no checkpoints.
	Stop, End bool
}

// SinkInfo describes a sink.
type SinkInfo struct {
	// Identity names what is written, with no secret in it.
	Identity  string
	Guarantee Guarantee
	Accepts   Accepts
	// Key has the columns by which a sink that accepts upserts replaces rows. If it is still empty after Open, the
	// sink only appends.
	Key []int
	// AtEnd says that nothing shows before the input ends, as in a single file.
	AtEnd bool
	// OneWriter says that what it writes cannot be shared with another job's sink, as a single file cannot.
	OneWriter bool
}

// Accepts says which changes a sink can write.
type Accepts uint8

// What a sink accepts. The host sends nothing else.
const (
	Inserts Accepts = iota
	Upserts         // +I and +U replace the row that has the key, and -D deletes it
	Changes         // all four
	Updates         // +I, +U and -D, with no key: how a module's rows are printed
)

// ErrReaderGone is the error of a sink whose reader has closed the pipe. The job then ends quietly.
var ErrReaderGone = errors.New("the reader closed the pipe")

// ErrAhead is wrapped by Open's error when the sink holds epochs that come after the checkpoint's. If the user is
// rolling back to a saved copy, the host then opens the sink as a fresh run's, with no state and Env.RolledBack set.
var ErrAhead = errors.New("the sink is ahead of the checkpoint")
