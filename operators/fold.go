package operators

import (
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// fold is the accumulator of a module. All the entries that a set of rows touches cross in one call.
type fold struct {
	*state
	work  plan.Folding
	slots slots
	// runs says which pool each slot's entry is in.
	runs          []group
	after, traced *record.Batch
	latest        []int32
}

func newFold(s *state) *fold {
	return &fold{
		state: s, work: plan.Folding{Accumulators: record.NewBatch(s.State)},
		after: record.NewBatch(s.State), traced: record.NewBatch(s.State),
	}
}

// slots numbers the distinct entries of a call. It keeps each one's number in its header meanwhile, and so needs no map.
type slots struct {
	ids     []uint32
	headers []uint64
}

func (s *slots) reset() { s.ids, s.headers = s.ids[:0], s.headers[:0] }

// assign sets numbers to the slots of the entries. The caller must unmark them all.
func (s *slots) assign(p *pool, ids []uint32, numbers []int32) {
	n := len(s.ids)
	distinct, headers := extended(s.ids, len(ids)), extended(s.headers, len(ids))
	words, stride := p.words, p.stride
	for i, id := range ids {
		word := &words[int(id)*stride+header]
		was := *word
		distinct[n], headers[n] = id, was
		// No branch: whether a key is new to the batch cannot be predicted.
		known := uint64(int64(was) >> 63)
		is := was&known | (markBit|uint64(n))&^known
		*word, numbers[i] = is, int32(is)
		n += int(known + 1)
	}
	s.ids, s.headers = distinct[:n], headers[:n]
}

// unmark puts back the headers of some slots, and appends whether each is started.
func (s *slots) unmark(p *pool, from, to int, isStarted []bool) []bool {
	isStarted = extended(isStarted, to-from)
	for slot := from; slot < to; slot++ {
		p.words[int(s.ids[slot])*p.stride+header] = s.headers[slot]
		isStarted[slot] = s.headers[slot]&startedBit != 0
	}
	return isStarted
}

func (f *fold) folder(t *turn) plan.Folder {
	function := f.op.(*plan.Aggregate).Fold
	return plan.Local(t.Worker, function, func() plan.Folder { return function.New(t.Worker) })
}

// prepare fills work with the rows, and with the accumulators that they go into.
func (f *fold) prepare(t *turn, groups []group) {
	w := &f.work
	w.In, w.Rows, w.Slots, w.Started, w.Trace = t.Batch, w.Rows[:0], w.Slots[:0], w.Started[:0], nil
	f.slots.reset()
	f.runs = f.runs[:0]
	for _, g := range groups {
		from := len(f.slots.ids)
		w.Rows, w.Slots = append(w.Rows, g.rows...), extended(w.Slots, len(g.rows))
		if f.slots.assign(g.pool, g.ids, w.Slots[len(w.Slots)-len(g.rows):]); len(f.slots.ids) > from {
			f.runs = append(f.runs, group{pool: g.pool, ids: f.slots.ids[from:]})
		}
	}
	for _, run := range f.runs {
		w.Started = f.slots.unmark(run.pool, len(w.Started), len(w.Started)+len(run.ids), w.Started)
	}
	f.load(w.Accumulators)
}

func (f *fold) load(into *record.Batch) {
	into.Reset()
	for _, run := range f.runs {
		f.layout.fields.load(into.Columns, run.pool, run.ids)
	}
	into.Len = len(f.slots.ids)
}

func (f *fold) store(accumulators *record.Batch) {
	from := 0
	for _, run := range f.runs {
		f.layout.fields.store(run.pool, run.ids, accumulators.Columns, from)
		words, stride := run.pool.words, run.pool.stride
		for i, isStarted := range f.work.Started[from:][:len(run.ids)] {
			if isStarted {
				words[int(run.ids[i])*stride+header] |= startedBit
			}
		}
		from += len(run.ids)
	}
}

func (f *fold) add(t *turn, groups []group, allOrNone bool) (bool, error) {
	if f.prepare(t, groups); len(f.work.Rows) == 0 {
		return true, nil
	}
	return f.run(t, allOrNone)
}

func (f *fold) run(t *turn, allOrNone bool) (bool, error) {
	failures := len(t.failed)
	accumulators, err := f.folder(t).Fold(&f.work, t.fail)
	if err != nil || allOrNone && len(t.failed) > failures {
		return false, err
	}
	f.store(accumulators)
	return true, nil
}

func (f *fold) trace(t *turn, groups []group, steps []transition) (*record.Batch, error) {
	f.prepare(t, groups)
	f.latest = resized(f.latest, len(f.work.Started))
	for slot, isStarted := range f.work.Started {
		if f.latest[slot] = none; isStarted {
			f.latest[slot] = int32(slot)
		}
	}
	f.load(f.traced)
	f.after.Reset()
	f.work.Trace = f.after
	if _, err := f.run(t, false); err != nil {
		return nil, err
	}
	for i, slot := range f.work.Slots {
		if steps[i] = (transition{none, none}); !t.hasFailed(f.work.Rows[i]) {
			steps[i] = transition{f.latest[slot], int32(f.traced.Len + i)}
			f.latest[slot] = steps[i].after
		}
	}
	f.traced.Gather(f.after, f.sequence(len(steps)))
	return f.traced, nil
}

func (f *fold) join(t *turn, p *pool, earlier, later uint32, row int32) (bool, error) {
	f.prepare(t, []group{{pool: p, ids: []uint32{earlier}, rows: []int32{row}}})
	f.after.Reset()
	f.layout.fields.load(f.after.Columns, p, []uint32{later})
	f.after.Len = 1
	merged, err := f.folder(t).Merge(f.work.Accumulators, f.after)
	if err != nil {
		return false, t.fail(int(row), err)
	}
	// The merged row is the folder's, and its next call may overwrite it.
	f.traced.Reset()
	f.traced.Gather(merged, []int32{0})
	f.work.Accumulators, f.traced = f.traced, f.work.Accumulators
	return f.run(t, true)
}

func (f *fold) results(columns []*record.Vector, p *pool, ids []uint32) error {
	f.layout.fields.load(columns, p, ids)
	return nil
}
