package operators

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// LookupTable is a reference table. One goroutine fills it, and then any number read it.
type LookupTable struct {
	keyColumns []int
	// An entry is a key, and the list of its rows, each after its length.
	table   *table
	rows    int64
	columns []*record.Vector
	encoder encoder
	buffer  []byte
}

const lookupRows = 2

// NewLookupTable returns an empty table of rows that are found by the given columns.
func NewLookupTable(row record.Schema, keys []int) *LookupTable {
	s := &shape{}
	s.addValue(row.Pick(keys))
	s.addList(row)
	// On Go's heap, the table lives for as long as any reader holds it.
	return &LookupTable{keyColumns: keys, table: newTable(s, newHeap(&memory{}))}
}

func anyNull(columns []*record.Vector, row int) bool {
	return slices.ContainsFunc(columns, func(v *record.Vector) bool { return v.IsNull(row) })
}

// Add applies the rows of a batch. A retraction removes the row that equals it, or else its key's only row, since the
// deletes of some sources have nothing but the key.
func (l *LookupTable) Add(b *record.Batch) {
	l.columns = pick(l.columns, b, l.keyColumns)
	h := l.table.heap
	for row := range b.Len {
		if anyNull(l.columns, row) {
			continue
		}
		key := l.encoder.row(l.columns, row)
		id, _ := l.table.obtain(key, key.hash())
		list := &l.table.entry(id)[lookupRows]
		l.buffer = appendRow(l.buffer[:0], b.Columns, row)
		if b.Change(row).Retracts() {
			l.remove(list, l.buffer)
			continue
		}
		var size [9]byte
		*list = h.extend(h.extend(*list, appendInt(size[:0], int64(len(l.buffer)))), l.buffer)
		l.rows++
	}
}

func (l *LookupTable) remove(list *ref, row []byte) {
	all := l.table.heap.bytes(*list)
	for rest := all; len(rest) > 0; {
		size, data := readInt(rest)
		if after := data[size:]; bytes.Equal(data[:size], row) || len(rest) == len(all) && len(after) == 0 {
			copy(rest, after)
			*list = l.table.heap.resize(*list, len(all)-len(rest)+len(after))
			l.rows--
			return
		}
		rest = data[size:]
	}
}

// Size returns the table's rows and the bytes that they hold.
func (l *LookupTable) Size() (rows, bytes int64) { return l.rows, l.table.heap.memory.bytes }

// join is one worker's function for a lookup step.
type join struct {
	op    *plan.Lookup
	table func() *LookupTable

	keys    items
	lists   []ref
	columns []*record.Vector
	encoder encoder
	rows    []int32
	match   *record.Vector
	copied  *record.Batch
	out     record.Batch
}

// NewJoin returns one worker's function for a lookup step. It calls table once for each batch.
func NewJoin(op *plan.Lookup, in record.Schema, table func() *LookupTable) plan.Function {
	return &join{op: op, table: table, match: record.NewVector(op.Schema(in)[len(in)].Type), copied: record.NewBatch(in)}
}

func (j *join) Apply(in *record.Batch, from int, _ plan.Fail) (*record.Batch, int, error) {
	t := j.table().table
	to := in.Len
	if from > 0 {
		to = min(to, from+pieceRows)
	}
	j.columns = pick(j.columns, in, j.op.Keys)
	j.keys.encode(&j.encoder, j.columns, from, to)
	j.lists = resized(j.lists, to-from)
	for i := range j.lists {
		// A key with a NULL in it is not in the table.
		if id := t.find(j.keys.item(i)); id != 0 {
			j.lists[i] = t.entry(id)[lookupRows]
		} else {
			j.lists[i] = 0
		}
	}
	j.match.Reset()
	j.rows = j.rows[:0]
	next, size, oneEach := from, 0, from == 0
	for ; next < to && size < 4*pieceBytes; next++ {
		rest := t.heap.bytes(j.lists[next-from])
		if size += len(rest); len(rest) == 0 && !j.op.Inner {
			j.match.AppendNull()
			j.rows = append(j.rows, int32(next))
		}
		for len(rest) > 0 {
			_, rest = readInt(rest)
			rest = readRow(j.match.Children, rest)
			j.match.Rows++
			j.rows = append(j.rows, int32(next))
		}
		oneEach = oneEach && len(j.rows) == next+1
	}
	if !oneEach || next < in.Len {
		j.copied.Reset()
		j.copied.Gather(in, j.rows)
		in = j.copied
	}
	columns := append(append(j.out.Columns[:0], in.Columns...), j.match)
	j.out = *in
	j.out.Columns = columns
	return &j.out, next, nil
}
