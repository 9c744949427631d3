package operators

import (
	"encoding/binary"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Part is one shard's rows of a batch, with their keys encoded and hashed.
type Part struct {
	// Rows are rows of the batch, rising.
	Rows   []int32
	keys   items
	hashes []uint32
	// whole has the encoded rows, for the steps that keep rows.
	whole items
}

// items is a list of items. The place of a long value is an offset in data, where its length and bytes are.
type items struct {
	values []value
	data   []byte
}

func (l *items) reset() { l.values, l.data = l.values[:0], l.data[:0] }

// lend returns the value that stands for it in this list.
func (l *items) lend(it item) value {
	if it.long != "" {
		it.hi |= uint64(len(l.data))
		l.data = append(binary.LittleEndian.AppendUint32(l.data, uint32(len(it.long))), it.long...)
	}
	return it.value
}

func (l *items) item(i int) item {
	v := l.values[i]
	if !v.isLong() {
		return item{value: v}
	}
	data := l.data[v.place():]
	return item{v.identity(), borrow(data[4 : 4+binary.LittleEndian.Uint32(data)])}
}

// encode replaces the list with the rows from and up to to of the columns.
func (l *items) encode(e *encoder, columns []*record.Vector, from, to int) {
	l.reset()
	l.values = resized(l.values, to-from)
	values, lone := l.values, len(columns) == 1 && len(columns[0].Nulls) <= from
	switch {
	case lone && columns[0].Type.Kind.InData():
		data := columns[0].Data
		for i, s := range columns[0].Spans[from:to] {
			if start := int(s.Start); s.Len <= longestInline && start+16 <= len(data) {
				values[i] = inline((*[16]byte)(data[start:start+16]), int(s.Len))
			} else {
				values[i] = l.lend(e.one(columns[0], from+i))
			}
		}
	case lone && columns[0].Type.Kind.InInts():
		for i, n := range columns[0].Ints[from:to] {
			values[i] = intValue(n)
		}
	default:
		for i := range values {
			values[i] = l.lend(e.row(columns, from+i))
		}
	}
}

// Router splits batches by key. It belongs to one worker, which uses it outside its turn with the shards.
type Router struct {
	keyColumns []int
	keepsRows  bool
	parts      []Part
	keys       items
	// The parts are stretches of dealt. Owners has each row's shard, and next each shard's next place.
	dealt   Part
	owners  []uint16
	next    []int32
	columns []*record.Vector
	encoder encoder
}

// NewRouter returns a router for a keyed step.
func NewRouter(op plan.Op, in record.Schema, shards int) *Router {
	r := &Router{keyColumns: KeyColumns(op, in), parts: make([]Part, shards)}
	switch op.(type) {
	case *plan.Normalize, *plan.Settle:
		r.keepsRows = true
	}
	return r
}

// KeyColumns returns the columns of its input by which a keyed step groups rows.
func KeyColumns(op plan.Op, in record.Schema) []int {
	switch op := op.(type) {
	case *plan.Aggregate:
		return op.Keys
	case *plan.Process:
		return op.Keys
	case *plan.Normalize:
		return op.Keys
	case *plan.Settle:
		return op.Keys
	}
	all := make([]int, len(in))
	for i := range all {
		all[i] = i
	}
	return all
}

// pick sets columns to those of b at the given positions.
func pick(columns []*record.Vector, b *record.Batch, positions []int) []*record.Vector {
	columns = columns[:0]
	for _, c := range positions {
		columns = append(columns, b.Columns[c])
	}
	return columns
}

func (r *Router) encode(b *record.Batch) {
	r.keys.reset()
	if b.Len > 0 {
		r.columns = pick(r.columns, b, r.keyColumns)
		r.keys.encode(&r.encoder, r.columns, 0, b.Len)
	}
}

// Spread is Split for the partitions of a shuffle, and sets only the parts' Rows.
func (r *Router) Spread(b *record.Batch) []Part {
	r.encode(b)
	for i := range r.parts {
		r.parts[i].Rows = r.parts[i].Rows[:0]
	}
	for row, key := range r.keys.values {
		p := &r.parts[key.partition(len(r.parts))]
		p.Rows = append(p.Rows, int32(row))
	}
	return r.parts
}

// Split returns a part for each shard, valid until the next call.
func (r *Router) Split(b *record.Batch) []Part {
	r.encode(b)
	all := &r.dealt
	all.Rows, all.hashes = resized(all.Rows, b.Len), resized(all.hashes, b.Len)
	if len(r.parts) == 1 {
		all.keys, all.Rows, r.next = r.keys, record.Sequence(all.Rows, 0, b.Len), append(r.next[:0], int32(b.Len))
	} else {
		r.deal()
	}
	hashAll(all.hashes, all.keys.values)
	from := int32(0)
	for s, to := range r.next {
		p := &r.parts[s]
		p.Rows, p.hashes, p.keys = all.Rows[from:to:to], all.hashes[from:to], items{all.keys.values[from:to], r.keys.data}
		from = to
		if r.keepsRows {
			p.whole.reset()
			for _, row := range p.Rows {
				p.whole.values = append(p.whole.values, p.whole.lend(r.encoder.whole(b.Columns, int(row))))
			}
		}
	}
	return r.parts
}

func hashAll(hashes []uint32, keys []value) {
	hashes = hashes[:len(keys)]
	for i, key := range keys {
		hashes[i] = key.hash()
	}
}

// deal sorts the rows by shard, and leaves the end of each shard's rows in next.
func (r *Router) deal() {
	keys := r.keys.values
	r.owners, r.next, r.dealt.keys.values = resized(r.owners, len(keys)), resized(r.next, len(r.parts)), resized(r.dealt.keys.values, len(keys))
	owners, next := r.owners[:len(keys)], r.next
	clear(next)
	for row, key := range keys {
		owner := key.shard(len(next))
		owners[row] = uint16(owner)
		next[owner]++
	}
	start := int32(0)
	for s, count := range next {
		next[s], start = start, start+count
	}
	rows, dealt := r.dealt.Rows[:len(keys)], r.dealt.keys.values[:len(keys)]
	for row, owner := range owners {
		at := next[owner]
		rows[at], dealt[at], next[owner] = int32(row), keys[row], at+1
	}
}
