package operators

// running aggregates with no window.
type running struct {
	keyed
	aggregator *aggregator
}

// updateRun is how many rows are traced together.
const updateRun = 2048

func (r *running) process(t *turn) error {
	r.expiry.expire(t.Timeline.Now)
	all := group{pool: &r.table.pool, ids: r.obtain(t, r.table), rows: t.Part.Rows}
	if err := r.apply(t, all); err != nil {
		return err
	}
	r.expiry.touch(t.Timeline.Now, all.ids...)
	// A failed row gives a fold's key its place among the final results, wherever the batch ends.
	if r.Retractions || t.failed != nil && !r.Final {
		r.sweep(all.ids)
	}
	if r.shrink(); !r.Final {
		return nil
	}
	if r.noteNewest(t); !t.ends() {
		return nil
	}
	if r.Kind == kindAggregate && len(r.Key) == 0 && r.table.live == 0 {
		r.addEmptyTotal()
	}
	return r.drain(t, func(ids []uint32, c cause) error { return r.aggregator.fire(t, all.pool, ids, 0, c) })
}

// addEmptyTotal gives an aggregate with no key its one result, as SQL does even over no rows.
func (r *running) addEmptyTotal() {
	if key := itemOf(nil); key.shard(r.shards) == r.index {
		id, _ := r.table.obtain(key, key.hash())
		setStarted(r.table.entry(id), true)
	}
}

func (r *running) apply(t *turn, all group) error {
	if r.Final {
		_, err := r.aggregator.add(t, []group{all}, false)
		return err
	}
	for from := 0; from < len(all.ids); from += updateRun {
		to := min(from+updateRun, len(all.ids))
		if err := r.aggregator.update(t, []group{{pool: all.pool, ids: all.ids[from:to], rows: all.rows[from:to]}}); err != nil {
			return err
		}
	}
	return nil
}
