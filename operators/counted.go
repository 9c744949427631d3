package operators

import "github.com/weirstream/weir/record"

// The words of a count window's entry.
const (
	countRows = own + iota
	// countSpare is the entry that takes the key's rows for now, once its own window is full. It is 0 between batches.
	countSpare
	countWords = iota
)

// counted aggregates in count windows. A key may fill many windows in one batch, so each after its first gets a spare
// entry that is not in the index, and all are folded in one call.
type counted struct {
	keyed
	aggregator *aggregator
	// work has every row; full has the last row of each full window, and overflowed each key that has one.
	work, full group
	overflowed []uint32
	spares     []uint32
}

func (c *counted) process(t *turn) error {
	c.expiry.expire(t.Timeline.Now)
	ids := c.obtain(t, c.table)
	for {
		c.assign(t, ids)
		done, err := c.aggregator.add(t, []group{c.work}, true)
		if err != nil {
			return err
		} else if done {
			break
		}
		// A row that fails does not count, which moves the borders of the windows after it.
		c.undo()
	}
	if err := c.emit(t); err != nil {
		return err
	}
	c.expiry.touch(t.Timeline.Now, ids...)
	c.settle()
	if t.failed != nil {
		c.sweep(ids)
	}
	c.shrink()
	return nil
}

func (c *counted) assign(t *turn, ids []uint32) {
	p, size := &c.table.pool, uint64(c.Window.Size)
	c.work = group{pool: p, ids: c.work.ids[:0], rows: c.work.rows[:0]}
	c.full.ids, c.full.rows, c.overflowed, c.spares = c.full.ids[:0], c.full.rows[:0], c.overflowed[:0], c.spares[:0]
	for i, id := range ids {
		row, target := t.Part.Rows[i], id
		if t.hasFailed(row) {
			continue
		}
		if spare := p.entry(id)[countSpare]; spare != 0 {
			target = uint32(spare)
		}
		e := p.entry(target)
		if e[countRows] == size {
			target, e = p.add(value{})
			p.entry(id)[countSpare], c.spares = uint64(target), append(c.spares, target)
		}
		c.work.ids, c.work.rows = append(c.work.ids, target), append(c.work.rows, row)
		if e[countRows]++; e[countRows] == size {
			if c.full.ids, c.full.rows = append(c.full.ids, target), append(c.full.rows, row); target == id {
				c.overflowed = append(c.overflowed, id)
			}
		}
	}
}

func (c *counted) undo() {
	for _, id := range c.work.ids {
		c.table.entry(id)[countRows]--
	}
	for _, id := range c.overflowed {
		c.table.entry(id)[countSpare] = 0
	}
	for _, id := range c.spares {
		c.table.remove(id)
	}
}

func (c *counted) emit(t *turn) error {
	a, p := c.aggregator, &c.table.pool
	for from, run := 0, resultRun; from < len(c.full.ids); {
		to := min(from+run, len(c.full.ids))
		if unfit := a.results(a.resultColumns(t), p, c.full.ids[from:to]); unfit != nil {
			if t.out.truncate(t.out.Batch.Len); run > 1 {
				run = 1
				continue
			}
			if err := t.fail(int(c.full.rows[from]), unfit); err != nil {
				return err
			}
		} else {
			a.gatherKeys(t, c.full.rows[from:to])
			for _, row := range c.full.rows[from:to] {
				t.out.finish(record.Insert, t.byRow(row))
			}
		}
		from = to
		if err := t.flush(); err != nil {
			return err
		}
	}
	return nil
}

// settle leaves each key its last window, if that is not full.
func (c *counted) settle() {
	for _, id := range c.overflowed {
		e := c.table.entry(id)
		last := c.table.entry(uint32(e[countSpare]))
		if e[countSpare] == 0 || last[countRows] == uint64(c.Window.Size) {
			c.table.delete(id)
			continue
		}
		for i := header; i < len(e) && i != c.layout.expiry; i++ {
			e[i], last[i] = last[i], e[i]
		}
	}
	for _, id := range c.spares {
		c.table.remove(id)
	}
}

func (c *counted) adopt(s section, entries []uint64) error {
	for e := range eachEntry(entries, c.table.stride) {
		if e[countRows] >= uint64(c.Window.Size) || e[countSpare] != 0 {
			return damaged("a count window is overfull")
		}
	}
	return c.keyed.adopt(s, entries)
}
