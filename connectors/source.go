package connectors

import (
	"context"
	"time"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Source reads a table as a series of chunks.
//
// The host calls Open, then Read, one call at a time, and last Close, even if Open failed. Commit may run beside Read.
// A source waits out faults that pass; an error that it returns ends the job.
type Source interface {
	// Info may be called before Open. Only its Guarantee may change by Open.
	Info() SourceInfo
	// Open connects, and fails within seconds if it cannot. Resume has the positions from a checkpoint, sorted by
	// partition, or is nil for a job that starts anew. Open returns the positions that reading starts from, which
	// replace those, so that even a partition that stays quiet has one.
	Open(ctx context.Context, env Env, resume []Position) ([]Position, error)
	// Read returns what has arrived, and waits only if that is nothing. It returns io.EOF at the end, and returns
	// promptly when ctx is done. It leaves decoding to Records.Decode, which runs in parallel.
	Read(ctx context.Context) (Chunk, error)
	// Commit says that a checkpoint with these positions is stored, and that the sinks have committed it.
	// Chunks that were read after those positions have not been processed.
	Commit(ctx context.Context, positions []Position) error
	Close() error
}

// SourceInfo describes a source.
type SourceInfo struct {
	// Identity names what is read, with no secret in it. It is shown, and a checkpoint of another input is refused.
	Identity  string
	Guarantee Guarantee
	// Bounded says that the input ends; standard input counts as ending.
	Bounded bool
	// Broker says that the job must checkpoint even if it was not asked to.
	Broker bool
	// Changelog says that rows have changes. Upserts says that there is no -U, and that a delete has only the key.
	Changelog, Upserts bool
	// IdleTimeout, if set, replaces the job's. FollowClock lets event time follow the clock while all is idle.
	IdleTimeout time.Duration
	FollowClock bool
	// Vouches says that a partition may have records that the source has not heard of; see Chunk.Vouched.
	Vouches bool
}

// Position is how far one partition has been read.
type Position struct {
	Partition string `json:"partition"`
	// Offset is that of the next record.
	Offset int64 `json:"offset"`
	// Note is whatever else the source needs in order to resume there.
	Note string `json:"note,omitempty"`
	// After, if set, is a fingerprint of the record before Offset.
	After string `json:"after,omitempty"`
	// Forget, in Chunk.Progress, removes the partition's position and watermark.
	Forget bool `json:"-"`
}

// ChunkSize is the number of bytes to aim for in a chunk: enough to spread the cost of a batch, and small enough for
// its rows to stay in a core's cache.
const ChunkSize = 512 << 10

// Chunk is a run of records from one partition, or only news about the partitions.
type Chunk struct {
	Partition string
	// Records is nil if there are none.
	Records Records
	// Progress has the positions that change once this chunk is processed.
	Progress []Position
	// Live, if not nil, lists the partitions that hold the watermark from the end of this chunk on, until another
	// chunk says otherwise. The first chunk has it, and there it holds from the chunk's start. The host keeps the slice.
	Live []Partition
	// Vouched says that Partition has been found caught up at some time after its last such chunk. If the source
	// Vouches, time goes past an idle partition only as far as any had come by then.
	Vouched bool
	// Bytes is the size of the input in this chunk, and Backlog the records, or for files the bytes, known to wait.
	Bytes, Backlog int64
}

// Partition is a part of the input that has its own order in time.
type Partition struct {
	Name string
	// CaughtUp says that all that the partition has now was read. Only then can it become idle.
	CaughtUp bool
}

// Records are the undecoded records of a chunk. One worker uses them at a time.
type Records interface {
	// Decode returns the rows, with the columns of the table's Schema, and the number of records. Each row's origin,
	// and each index given to fail, is the number of its record. The batch is valid until Release.
	Decode(w *plan.Worker, fail plan.Fail) (rows *record.Batch, records int, err error)
	// Describe returns a record as it arrived. It may be called from within fail.
	Describe(index int) Original
	// Release says that the host is done with the chunk, processed or not.
	Release()
}

// Original is a record as it arrived.
type Original struct {
	// Place is where: "readings.jsonl:4812", or topic, partition and offset.
	Place string
	Data  []byte
	// Header is what must stand before the record for it to be read again, such as a CSV file's header.
	Header []byte
	// Derived says that the row is not all that came of the record, which therefore cannot be fed back in.
	// Data is then nil if the record is not at hand.
	Derived bool
}

// Timed is implemented by the Records of a source that brings event time with it; see plan.BySource.
type Timed interface {
	// Watermarks returns the partition's watermark after each record. It is called after Decode.
	Watermarks() []int64
}

// Rejecter is implemented by Records whose broker keeps dead letters itself.
type Rejecter interface {
	// Reject reports whether the broker takes the failed record, which then does not stop the job.
	Reject(index int) bool
}
