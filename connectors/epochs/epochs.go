// Package epochs makes an exactly-once sink out of any system that can commit
// rows and a marker in one transaction.
//
// The obvious way, to write into an open transaction and commit it after the
// checkpoint, loses the rows if the server times that transaction out. Here an
// epoch's rows are spooled into the checkpoint, and sent only once it is stored.
// After any failure the marker says whether they arrived, and if not they are
// sent again.
package epochs

import (
	"context"
	"iter"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// Target is the system that is written. It keeps one marker for each job and
// step. Fence and Commit are never called at once. When either returns an error
// marked by retry.Transient, Fence is called again after a pause.
type Target interface {
	Info() connectors.SinkInfo
	// Open connects and checks what it can. It fails within seconds.
	Open(ctx context.Context, env connectors.Env) error
	// Encode turns rows into a unit, in a layout that is the target's own and is
	// stored in checkpoints. All workers call it at once. The unit is copied
	// before the same worker encodes again.
	Encode(w *plan.Worker, b *record.Batch, fail plan.Fail) (unit []byte, err error)
	// Fence ends any transaction that this or an earlier writer left open, and
	// returns the marker, which is the zero Marker if there is none.
	Fence(ctx context.Context) (Marker, error)
	// Commit writes the transaction's units and its next marker, all or nothing.
	// It must fail, transiently, if the stored marker is no longer the previous one.
	Commit(ctx context.Context, tx *Transaction) error
	Close() error
}

// Marker says how far a run's rows have been committed.
type Marker struct {
	// Run is that of connectors.Env. Owner is drawn anew by each process that opens the sink.
	Run, Owner string
	Epoch      uint64
}

// Transaction is one epoch's rows. It may have none.
type Transaction struct {
	Previous, Next Marker

	spool    *spool
	reject   func(row []byte, cause error) error
	rejected map[string]bool
}

// Units yields the units in order. Each is valid until the next, and must not be changed.
func (t *Transaction) Units() iter.Seq2[[]byte, error] { return t.spool.units() }

// Reject reports a row that the server refuses. If it returns nil, the row has
// gone to the dead letters: commit the others. id tells the row from all others
// in the transaction, so that a second attempt does not report it twice.
func (t *Transaction) Reject(id string, row []byte, cause error) error {
	if t.rejected[id] {
		return nil
	}
	if err := t.reject(row, cause); err != nil {
		return err
	}
	t.rejected[id] = true
	return nil
}

// Options are the settings that all sinks of this kind share.
type Options struct {
	// SpoolSize is the size at which an epoch asks for its checkpoint, and then waits for the one before.
	SpoolSize int64
	// OnLostMarker is what to do with a checkpoint's rows when the marker cannot
	// say whether they were committed: "fail", "replay" or "skip".
	OnLostMarker string
	// Retry limits the attempts at one transaction. Its Log is set by Open.
	Retry retry.Policy
}

const lostMarkerOption = "sink.on-lost-marker"

// ReadOptions reads sink.spool.max-size and sink.on-lost-marker.
func ReadOptions(set options.Set) Options {
	return Options{
		SpoolSize:    set.Size("sink.spool.max-size", 128<<20),
		OnLostMarker: set.OneOf(lostMarkerOption, "fail", "replay", "skip"),
	}
}
