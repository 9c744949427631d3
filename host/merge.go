package host

import "github.com/weirstream/weir/record"

// merger interleaves the results of a step's shards by rank, which gives the order that one shard would have.
type merger struct {
	heap []*cursor
	// from has the cursor of each merged row; rows is scratch.
	from          []*cursor
	rows          []int32
	staged, mixed *record.Batch
}

func newMerger(s record.Schema) merger {
	return merger{staged: record.NewBatch(s), mixed: record.NewBatch(s)}
}

// next merges what the cursors hold, as far as the order is certain: until one that has more to come runs out.
// If more is true, the caller uses the batch and calls next again.
func (m *merger) next(cursors []*cursor) (out *record.Batch, more bool, err error) {
	m.heap = m.heap[:0]
	for _, c := range cursors {
		for c.more && c.remaining() == 0 {
			if err := c.pull(); err != nil {
				return nil, false, err
			}
		}
		if more = more || c.more; c.remaining() > 0 {
			m.heap = append(m.heap, c)
		}
	}
	if len(m.heap) == 1 && m.heap[0].taken == 0 {
		c := m.heap[0]
		c.taken = c.piece.Batch.Len
		return c.piece.Batch, more, nil
	}
	return m.interleave(cursors), more, nil
}

// move puts the rows that next has returned into a batch that outlasts the next call.
func (m *merger) move(out, to *record.Batch) *record.Batch {
	if out == m.mixed {
		*to, *out = *out, *to
		return to
	}
	to.Reset()
	m.rows = record.Sequence(m.rows, 0, out.Len)
	to.Gather(out, m.rows)
	return to
}

func (m *merger) interleave(cursors []*cursor) *record.Batch {
	for _, c := range cursors {
		c.start = c.taken
	}
	for i := len(m.heap)/2 - 1; i >= 0; i-- {
		m.sink(i)
	}
	m.from = m.from[:0]
	for len(m.heap) > 0 {
		c := m.heap[0]
		m.from = append(m.from, c)
		if c.taken++; c.remaining() == 0 {
			if c.more {
				break
			}
			last := len(m.heap) - 1
			m.heap[0], m.heap = m.heap[last], m.heap[:last]
		}
		m.sink(0)
	}
	// Two long gathers, end to end and then into order, beat one short gather for each run of rows.
	m.staged.Reset()
	for _, c := range cursors {
		if start := c.start; c.taken > start {
			c.start = m.staged.Len
			m.rows = record.Sequence(m.rows, start, c.taken)
			m.staged.Gather(c.piece.Batch, m.rows)
		}
	}
	m.rows = m.rows[:0]
	for _, c := range m.from {
		m.rows = append(m.rows, int32(c.start))
		c.start++
	}
	m.mixed.Reset()
	m.mixed.Gather(m.staged, m.rows)
	return m.mixed
}

// sink moves a cursor down the heap to its place. container/heap would cost an interface call for each row.
func (m *merger) sink(i int) {
	for h := m.heap; ; {
		child := 2*i + 1
		if child+1 < len(h) && h[child+1].rank().Before(h[child].rank()) {
			child++
		}
		if child >= len(h) || !h[child].rank().Before(h[i].rank()) {
			return
		}
		h[i], h[child], i = h[child], h[i], child
	}
}
