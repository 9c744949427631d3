package operators

import "github.com/weirstream/weir/record"

// emitRow emits an encoded row as the effect of a row of the input.
func (t *turn) emitRow(change record.Change, encoded item, row int32) {
	decodeWhole(t.out.Batch.Columns, encoded)
	t.out.finish(change, t.byRow(row))
}

// eachRow calls apply for each row of the part with its key's entry, and then deletes the entries that are not started.
func (k *keyed) eachRow(t *turn, apply func(i int, row int32, id uint32) error) error {
	k.expiry.expire(t.Timeline.Now)
	ids := k.obtain(t, k.table)
	for i, id := range ids {
		if err := apply(i, t.Part.Rows[i], id); err != nil {
			return err
		}
		if i%16 == 15 {
			if err := t.flush(); err != nil {
				return err
			}
		}
	}
	k.expiry.touch(t.Timeline.Now, ids...)
	k.sweep(ids)
	k.shrink()
	return nil
}

func setStarted(e []uint64, isStarted bool) {
	if e[header] &^= startedBit; isStarted {
		e[header] |= startedBit
	}
}

// normalize is plan.Normalize. An entry has its key's row.
type normalize struct{ keyed }

func (n *normalize) process(t *turn) error {
	return n.eachRow(t, func(i int, row int32, id uint32) error {
		e := n.table.entry(id)
		was, is := n.heap.item(valueAt(e[own:])), t.Part.whole.item(i)
		switch change := t.Batch.Change(int(row)); {
		case change == record.UpdateBefore && n.replacedNext(t, i):
			return nil
		case change.Retracts():
			if is = (item{}); !was.isNull() {
				t.emitRow(record.Delete, was, row)
			}
		case was.isNull():
			t.emitRow(record.Insert, is, row)
		case was.equal(is):
			return nil
		default:
			t.emitRow(record.UpdateBefore, was, row)
			t.emitRow(record.UpdateAfter, is, row)
		}
		n.heap.replace(e[own:], is)
		setStarted(e, !is.isNull())
		return nil
	})
}

// replacedNext reports whether the same record goes on with the key's new row. If not, its update changes the key.
func (n *normalize) replacedNext(t *turn, i int) bool {
	rows, b := t.Part.Rows, t.Batch
	return i+1 < len(rows) && n.ids[i+1] == n.ids[i] && rows[i+1] == rows[i]+1 &&
		b.Origins[rows[i+1]] == b.Origins[rows[i]] && !b.Change(int(rows[i+1])).Retracts()
}

// settle is plan.Settle. An entry has its key's live rows.
type settle struct{ keyed }

func (s *settle) process(t *turn) error {
	live, h := s.layout.rows, s.heap
	return s.eachRow(t, func(i int, row int32, id uint32) error {
		e, encoded := s.table.entry(id), t.Part.whole.item(i)
		latest := live.first(h, e)
		wasLatest := latest.equal(encoded)
		if !t.Batch.Change(int(row)).Retracts() {
			if live.add(h, e, encoded, 1, uint64(t.Position)+uint64(row)); latest.isNull() {
				t.emitRow(record.Insert, encoded, row)
			} else if !wasLatest {
				t.emitRow(record.UpdateAfter, encoded, row)
			}
		} else if gone := live.remove(h, e, encoded, 1); e[live.at] == 0 {
			// The sink may have the row from before the job, so even the delete of an unknown row is passed on.
			t.emitRow(record.Delete, encoded, row)
		} else if gone && wasLatest {
			t.emitRow(record.UpdateAfter, live.first(h, e), row)
		}
		setStarted(e, e[live.at] != 0)
		return nil
	})
}

// final is plan.Final. The key is the whole row, and an entry counts its copies.
type final struct{ keyed }

func (f *final) process(t *turn) error {
	err := f.eachRow(t, func(_ int, row int32, id uint32) error {
		switch e := f.table.entry(id); {
		case !t.Batch.Change(int(row)).Retracts():
			if e[own]++; e[own] == 1 {
				e[header] = headerAt(t.Position+int64(row)) | startedBit
			}
		case e[own] == 0:
			return t.fail(int(row), errUnmatched)
		default:
			e[own]--
			setStarted(e, e[own] > 0)
		}
		return nil
	})
	if f.noteNewest(t); err != nil || !t.ends() {
		return err
	}
	return f.drain(t, func(ids []uint32, c cause) error {
		for _, id := range ids {
			e := f.table.entry(id)
			c.rank.Minor = firstPosition(e)
			for range e[own] {
				decodeRow(t.out.Batch.Columns, f.table.key(id))
				t.out.finish(record.Insert, c)
				if err := t.flush(); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
