// Package connectors defines how weir reads and writes the world outside. Each system has a folder below this one.
package connectors

import (
	"context"
	"errors"
	"log/slog"
	"net/url"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// Connector is a kind of system.
type Connector struct {
	// Name is the value of the "connector" option.
	Name string
	// Schemes are those of its URLs. FromURL turns a URL's user, host and path into options; the caller adds the query.
	Schemes []string
	FromURL func(*url.URL) (map[string]string, error)
	// FromConfig, if set, renames the keys of a --config file that are not yet this connector's option names.
	FromConfig func(map[string]string) map[string]string
	// Metadata has the type of each metadata key that a source offers.
	Metadata map[string]*record.Type
	// Formatted says that the connector takes a "format" option, which the command line chooses if it is missing.
	Formatted bool

	// NewSource and NewSink read the options and check the table. They do no I/O. Either may be nil. A table may be
	// both read and written, so each accepts the other's options. The caller reports those that nobody asked for.
	NewSource func(*plan.Table, options.Set) (Source, error)
	NewSink   func(*plan.Table, options.Set) (Sink, error)
}

// Env is what the host gives a source or sink when it opens it.
type Env struct {
	// Job is the job's name, and Step the step's: together they name one reader or writer.
	Job, Step string
	// Run is drawn at random when a job starts without a checkpoint, and is kept by its checkpoints.
	Run string
	// Durable says that checkpoints are stored. If not, barriers still come, but nothing will be resumed.
	Durable bool
	// Stateful says that the job has keyed state, and Fresh that the user asked to start over.
	Stateful, Fresh bool
	// RolledBack says that a sink is to add to what earlier runs wrote; see ErrAhead.
	RolledBack bool
	// Check says that the job will not run: verify addresses, names and rights, and change nothing.
	Check bool
	// Workers is the job's parallelism.
	Workers int
	// Scratch is a local folder for temporary files, which the host empties.
	Scratch string
	Log     *slog.Logger
	// RequestCheckpoint asks for a barrier as soon as may be. It does not block.
	RequestCheckpoint func()
	// Watermark returns how far event time has come in a partition, or record.StartOfTime.
	// It is safe for concurrent use.
	Watermark func(partition string) int64
	// Reject is for a sink that finds out only after Encode that a row is refused. As with plan.Fail, nil means that
	// the row has gone to the dead letters. It is safe for concurrent use.
	Reject func(row []byte, cause error) error
	// Owner, if set, returns an error that wraps ErrTakenOver once another process has claimed the job's state.
	Owner func(context.Context) error
}

// StillOwner is for a sink's Open, between looking at what it finds and changing it. A process can be frozen for any
// length of time before Open, so what it finds may be the work of its successor.
func (e Env) StillOwner(ctx context.Context) error {
	if e.Owner == nil {
		return nil
	}
	return e.Owner(ctx)
}

// ErrTakenOver is wrapped by the error of a job that finds another process in its place.
var ErrTakenOver = errors.New("another weir process has taken over")

// Guarantee is how often a record counts when the job is killed and resumed. A job has the least of its parts'.
type Guarantee uint8

// The guarantees.
const (
	NoReplay Guarantee = iota // what was read cannot be read again, as from a pipe
	AtLeastOnce
	ExactlyOnce
)

func (g Guarantee) String() string {
	return [...]string{"no replay", "at least once", "exactly once"}[g]
}
