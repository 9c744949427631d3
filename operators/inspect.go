package operators

import (
	"io"
	"slices"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Inspection is what a snapshot holds for one key.
type Inspection struct {
	// Entries has a row for each of the key's windows or panes: the key, the state, and then any bounds or list.
	Schema  record.Schema
	Entries *record.Batch
	Timers  []plan.Timer
}

// Inspect finds a key, a one-row batch of stored.Key, in the snapshot of one shard.
func Inspect(r io.Reader, stored Description, key *record.Batch) (*Inspection, error) {
	if err := stored.check(); err != nil {
		return nil, err
	}
	found := &Inspection{Schema: inspectionSchema(stored)}
	found.Entries = record.NewBatch(found.Schema)
	in := newSnapshotReader(r, stored, newHeap(&memory{}))
	if _, err := in.open(); err != nil {
		return nil, err
	}
	wanted := new(encoder).row(key.Columns, 0)
	return found, in.read(wanted.equal, func(s section, block *pool) error {
		for id := range block.all() {
			found.add(stored, in.layout, s, block, id)
		}
		return nil
	})
}

func inspectionSchema(d Description) (s record.Schema) {
	if !d.keepsRows() {
		s = slices.Clone(d.Key)
	}
	switch s = append(s, d.State...); {
	case d.Window.Timed():
		return append(s, plan.Bounds()...)
	case d.Kind == kindProcess && len(d.Item) > 0:
		return append(s, record.Field{Name: "list", Type: record.ListOf(record.RowOf(d.Item))})
	}
	return s
}

func (d Description) keepsRows() bool { return d.Kind == kindNormalize || d.Kind == kindSettle }

func (n *Inspection) add(d Description, l *layout, s section, p *pool, id uint32) {
	e, b := p.entry(id), n.Entries
	for kind := 0; kind < 2 && d.Kind == kindProcess; kind++ {
		for _, at := range reinterpret[int64](p.heap.bytes(e[processTimers+kind])) {
			n.Timers = append(n.Timers, plan.Timer{Processing: kind == 1, At: at})
		}
	}
	switch {
	case d.Kind == kindNormalize:
		row := p.heap.item(valueAt(e[own:]))
		decodeList(b, row.bytes())
	case d.Kind == kindSettle:
		for slot := range l.rows.all(p.heap, e) {
			row := p.heap.item(slot.value)
			decodeList(b, row.bytes())
		}
	case s.kind != sectionSliding && (started(e) || d.Kind == kindProcess && e[processList] != 0):
		decodeRow(b.Columns[:len(d.Key)], p.key(id))
		state, rest := b.Columns[len(d.Key):][:len(d.State)], b.Columns[len(d.Key)+len(d.State):]
		if l.fields != nil {
			l.fields.load(state, p, []uint32{id})
		}
		for i := range d.Calls {
			if !l.calls.all[i].appendResult(state[i], p.heap, e) {
				state[i].SetNull(b.Len, true)
			}
		}
		if b.Len++; d.Window.Timed() {
			start, end := d.boundsOf(s, e)
			rest[0].Ints, rest[1].Ints = append(rest[0].Ints, start*1000), append(rest[1].Ints, end*1000)
		} else if len(rest) > 0 {
			items := rest[0].Children[0]
			added := decodeList(&record.Batch{Columns: items.Children}, p.heap.bytes(e[processList])).Len
			rest[0].Spans = append(rest[0].Spans, record.Span{Start: uint32(items.Rows), Len: uint32(added)})
			items.Rows += added
		}
	}
}

func (d Description) boundsOf(s section, e []uint64) (start, end int64) {
	switch {
	case d.Window.Kind == plan.Session:
		return int64(e[sessionStart]), int64(e[sessionEnd])
	case d.paned() && s.kind != sectionKept:
		return s.at, gridOf(d.Window).paneAt(s.at).end
	}
	return s.at - d.Window.Size, s.at
}
