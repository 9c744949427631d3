package operators

import "github.com/weirstream/weir/record"

// upgrade turns entries of a stored layout into those of a compatible one.
type upgrade struct {
	was   Description
	from  *layout
	to    *state
	words []uint64
}

func newUpgrade(was Description, from *layout, to *state) *upgrade {
	return &upgrade{was: was, from: from, to: to}
}

// apply returns the entries of a block, which has no vacant ones, in the new layout.
func (u *upgrade) apply(block *pool) []uint64 {
	from, to := u.from, u.to.layout
	sameState, sameItem := u.was.State.Equal(u.to.State) || u.was.Kind == kindAggregate, u.was.Item.Equal(u.to.Item)
	if sameState && sameItem && from.expiry == to.expiry {
		return block.words[block.stride : int(block.end)*block.stride]
	}
	u.words = resized(u.words, int(block.end)*to.stride)
	clear(u.words)
	next := pool{shape: to.shape, heap: block.heap, words: u.words, stride: to.stride, end: block.end}
	var ids []uint32
	for id, old := range block.all() {
		e := next.entry(id)
		if copy(e, old[:from.common]); from.expiry != 0 && to.expiry != 0 {
			copy(e[to.expiry:], old[from.expiry:])
		}
		ids = append(ids, id)
	}
	switch {
	case from.fields != nil:
		rows := record.NewBatch(u.was.State)
		from.fields.load(rows.Columns, block, ids)
		to.fields.store(&next, ids, widened(rows.Columns, u.was.State, u.to.State, len(ids)), 0)
		for _, old := range block.all() {
			block.release(block.heap, old, from.common)
		}
	case sameState:
	case u.was.Kind == kindNormalize:
		u.keptRows(&next, ids)
	case u.was.Kind == kindSettle:
		u.liveRows(&next, ids)
	}
	if !sameItem && u.was.Kind == kindProcess {
		u.lists(&next, ids)
	}
	return u.words[to.stride:]
}

// recode returns whole rows of one schema as rows of another.
func recode(data []byte, was, is record.Schema) (recoded []byte) {
	rows := decodeList(record.NewBatch(was), data)
	columns := widened(rows.Columns, was, is, rows.Len)
	for row := range rows.Len {
		recoded = appendRow(append(recoded, present), columns, row)
	}
	return recoded
}

func (u *upgrade) keptRows(p *pool, ids []uint32) {
	for _, id := range ids {
		words := p.entry(id)[own:]
		if row := p.heap.item(valueAt(words)); !row.isNull() {
			p.heap.replace(words, itemOf(recode(row.bytes(), u.was.State, u.to.State)))
		}
	}
}

func (u *upgrade) liveRows(p *pool, ids []uint32) {
	f, old := u.from.rows, make([]uint64, p.stride)
	for _, id := range ids {
		e := p.entry(id)
		old[f.at], e[f.at] = e[f.at], 0
		for slot := range f.all(p.heap, old) {
			row := p.heap.item(slot.value)
			f.add(p.heap, e, itemOf(recode(row.bytes(), u.was.State, u.to.State)), slot.count, slot.stamp)
		}
		f.clear(p.heap, old)
	}
}

func (u *upgrade) lists(p *pool, ids []uint32) {
	for _, id := range ids {
		if list := &p.entry(id)[processList]; *list != 0 {
			recoded := recode(p.heap.bytes(*list), u.was.Item, u.to.Item)
			p.heap.release(*list)
			*list = p.heap.extend(0, recoded)
		}
	}
}

// widened returns n rows of one schema as rows of a compatible one. It shares their memory.
func widened(columns []*record.Vector, was, is record.Schema, n int) []*record.Vector {
	wider := make([]*record.Vector, len(is))
	for i, f := range is {
		at := counterpart(is, i, was)
		if at < 0 {
			wider[i] = record.NewVector(f.Type)
			for range n {
				wider[i].AppendNull()
			}
			continue
		}
		v := *columns[at]
		parts := v.Rows
		if len(v.Children) > 0 {
			parts = v.Children[0].Len()
		}
		v.Type, v.Children = f.Type, widened(v.Children, was[at].Type.Fields, f.Type.Fields, parts)
		wider[i] = &v
	}
	return wider
}
