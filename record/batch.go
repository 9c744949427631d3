package record

import "math"

// Change says what a row of a changelog does.
type Change uint8

// The changes, numbered as in Flink.
const (
	Insert Change = iota
	UpdateBefore
	UpdateAfter
	Delete
)

// Retracts reports whether the row takes back an earlier one.
func (c Change) Retracts() bool { return c == UpdateBefore || c == Delete }

func (c Change) String() string { return [...]string{"+I", "-U", "+U", "-D"}[c&3] }

// Times and watermarks are epoch milliseconds, between these two.
const (
	StartOfTime int64 = math.MinInt64
	EndOfTime   int64 = math.MaxInt64
)

// Batch is a run of rows, by column.
//
// A batch belongs to whoever made it. A step that is handed one does not change it and does not keep it; it may
// hand on a batch of its own that shares the vectors.
type Batch struct {
	Len     int
	Columns []*Vector
	// Changes has each row's change. It is empty when every row is an insert.
	Changes []Change
	// Times has each row's time. It is empty until a step assigns time.
	Times []int64
	// Origins has, for each row, the number of the record in the current chunk of input that caused it, and so
	// never falls. Errors, watermarks and the order of results all go by it. It is empty in batches of state.
	Origins []int32
}

// NewBatch returns an empty batch.
func NewBatch(s Schema) *Batch {
	return &Batch{Columns: NewVector(RowOf(s)).Children}
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.Truncate(0)
	for _, c := range b.Columns {
		c.Reset()
	}
}

// Truncate drops the rows from n on, a half-written one included.
func (b *Batch) Truncate(n int) {
	b.Len = min(b.Len, n)
	b.Changes, b.Times, b.Origins = atMost(b.Changes, n), atMost(b.Times, n), atMost(b.Origins, n)
	for _, c := range b.Columns {
		c.Truncate(n)
	}
}

// Change returns the change of row i.
func (b *Batch) Change(i int) Change {
	if len(b.Changes) == 0 {
		return Insert
	}
	return b.Changes[i]
}

// Gather copies the given rows of src, which has the same columns, to the end of b.
func (b *Batch) Gather(src *Batch, rows []int32) {
	for i, c := range b.Columns {
		c.Gather(src.Columns[i], rows)
	}
	b.Inherit(src, rows)
}

// Inherit adds rows whose columns the caller fills, each with the change, time and origin of a row of src.
func (b *Batch) Inherit(src *Batch, rows []int32) {
	if len(src.Changes) > 0 {
		b.Changes = append(b.Changes, make([]Change, b.Len-len(b.Changes))...)
		b.Changes = gather(b.Changes, src.Changes, rows)
	} else if len(b.Changes) > 0 {
		b.Changes = append(b.Changes, make([]Change, len(rows))...)
	}
	if len(src.Times) > 0 {
		b.Times = gather(b.Times, src.Times, rows)
	}
	if len(src.Origins) > 0 {
		b.Origins = gather(b.Origins, src.Origins, rows)
	}
	b.Len += len(rows)
}

// Pick returns a batch that shares the given columns of b, and its changes, times and origins.
func (b *Batch) Pick(columns []int) *Batch {
	picked := *b
	picked.Columns = make([]*Vector, len(columns))
	for i, c := range columns {
		picked.Columns[i] = b.Columns[c]
	}
	return &picked
}

// SameRow reports whether row i of b and row j of o have identical columns.
func (b *Batch) SameRow(i int, o *Batch, j int) bool { return sameRow(b.Columns, i, o.Columns, j) }

// Size returns the bytes of memory that the batch holds.
func (b *Batch) Size() int {
	size := cap(b.Changes) + 8*cap(b.Times) + 4*cap(b.Origins)
	for _, c := range b.Columns {
		size += c.Size()
	}
	return size
}

// Sequence sets s to from, from+1 and so on up to but without to, reusing its memory.
func Sequence(s []int32, from, to int) []int32 {
	if cap(s) < to-from {
		s = make([]int32, to-from)
	}
	s = s[:to-from]
	for i := range s {
		s[i] = int32(from + i)
	}
	return s
}
