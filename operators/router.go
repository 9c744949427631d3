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
	if it.long != nil {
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
	return item{v.identity(), data[4 : 4+binary.LittleEndian.Uint32(data)]}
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
	columns    []*record.Vector
	encoder    encoder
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
	if len(r.parts) == 1 {
		r.parts[0].keys, r.parts[0].Rows = r.keys, record.Sequence(r.parts[0].Rows, 0, b.Len)
	} else {
		r.deal()
	}
	for s := range r.parts {
		p := &r.parts[s]
		p.hashes = resized(p.hashes, len(p.Rows))
		hashes := p.hashes[:len(p.keys.values)]
		for i, key := range p.keys.values {
			hashes[i] = key.hash()
		}
		if r.keepsRows {
			p.whole.reset()
			for _, row := range p.Rows {
				p.whole.values = append(p.whole.values, p.whole.lend(r.encoder.whole(b.Columns, int(row))))
			}
		}
	}
	return r.parts
}

func (r *Router) deal() {
	parts := r.parts
	for s := range parts {
		p := &parts[s]
		p.Rows, p.keys = p.Rows[:0], items{p.keys.values[:0], r.keys.data}
	}
	for row, key := range r.keys.values {
		p := &parts[key.shard(len(parts))]
		p.Rows = append(p.Rows, int32(row))
		p.keys.values = append(p.keys.values, key)
	}
}
