package operators

import (
	"errors"
	"io"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Part is one shard's rows of a batch, with their encoded keys.
type Part struct {
	// Rows are rows of the batch, rising.
	Rows []int32
}

// Router splits batches by key. It belongs to one worker.
type Router struct{ parts []Part }

// NewRouter returns a router for a keyed step.
func NewRouter(_ plan.Op, _ record.Schema, shards int) *Router { return &Router{make([]Part, shards)} }

// Split returns a part for each shard, valid until the next call.
func (r *Router) Split(*record.Batch) []Part { return r.parts }

// New returns one shard of a keyed step.
func New(_ plan.Op, _ record.Schema, _, _ int) (Operator, error) { return nil, errors.ErrUnsupported }

// Description is the shape of a step's state. It is stored as JSON.
type Description struct {
	Kind   string        `json:"kind"`
	Key    record.Schema `json:"key"`
	Window string        `json:"window,omitempty"`
	State  record.Schema `json:"state"`
}

// Describe returns the shape of a step's state.
func Describe(plan.Op, record.Schema) Description { return Description{} }

// Equal reports whether state of one shape can serve as the other as it is.
func (d Description) Equal(o Description) bool { return d.Kind == o.Kind }

// Compatible says why stored state cannot be restored into the current step, if so.
func Compatible(_, _ Description) error { return nil }

// Rebind makes o use the functions of op, whose Description is Equal.
func Rebind(Operator, plan.Op) {}

// Inspection is what a snapshot holds for one key.
type Inspection struct {
	Schema  record.Schema
	Entries *record.Batch
	Timers  []plan.Timer
}

// Inspect finds a key, a one-row batch of stored.Key, in the snapshot of one shard.
func Inspect(io.Reader, Description, *record.Batch) (*Inspection, error) {
	return nil, errors.ErrUnsupported
}

// LookupTable is a reference table.
type LookupTable struct{}

// NewLookupTable returns an empty table.
func NewLookupTable(record.Schema, []int) *LookupTable { return &LookupTable{} }

// Add applies the rows of a batch.
func (*LookupTable) Add(*record.Batch) {}

// Size returns the table's rows and the bytes that they hold.
func (*LookupTable) Size() (rows, bytes int64) { return 0, 0 }

// NewJoin returns one worker's function for a lookup step. It calls table once for each batch.
func NewJoin(*plan.Lookup, record.Schema, func() *LookupTable) plan.Function { return nil }
