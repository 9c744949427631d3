package operators

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// The words of a Process's entry. Timers and alarms come in pairs: event time, then processing time.
const (
	processTimers = own // a list of rising times
	processAlarms = own + 2
	processList   = own + 4
)

// process runs a module's function with state and timers. An entry is started if its key has state.
//
// The module fires a key's timers along with its rows, key by key, so results are collected and then put in order.
type process struct {
	keyed
	alarms [2]wheel
	timers int64

	work  plan.Processing
	slots slots
	// floors has for each slot the cause of what it did last. Nothing that it does next comes before that.
	floors []cause
	slotOf []int32
	// touched has all the entries of this turn.
	touched []uint32
	list    *record.Batch
	buffer  []byte

	// staged has the turn's results, and causes what caused each.
	staged   *record.Batch
	stagedOp plan.Op
	causes   []cause
	order    []int32
}

func newProcess(s *state) *process {
	p := &process{keyed: newKeyed(s), list: record.NewBatch(s.Item)}
	p.alarms = [2]wheel{{bells: bells{&p.table.pool, processAlarms}}, {bells: bells{&p.table.pool, processAlarms + 1}}}
	p.work = plan.Processing{Keys: record.NewBatch(s.Key), Slots: plan.Slots{States: record.NewBatch(s.State)}}
	p.work.ReadList = func(slot int32) *record.Batch {
		p.list.Reset()
		return decodeList(p.list, p.heap.bytes(p.table.entry(p.slots.ids[slot])[processList]))
	}
	if p.expiry != nil {
		p.expiry.forget = p.forget
	}
	return p
}

func (p *process) timersOf(e []uint64, kind int) []int64 {
	if e[processTimers+kind] == 0 {
		return nil
	}
	return reinterpret[int64](p.heap.words(e[processTimers+kind]))
}

func (p *process) process(t *turn) (err error) {
	if p.stagedOp != p.op {
		p.staged, p.stagedOp = record.NewBatch(p.op.(*plan.Process).Output), p.op
	}
	p.touched, p.work.Due = p.touched[:0], t.Timeline.Now
	if !t.Timeline.EventTime {
		p.expiry.expire(t.Timeline.Now)
	}
	ids := p.obtain(t, p.table)
	if p.expiry != nil && t.Timeline.EventTime {
		err = p.takeSingly(t, ids)
	} else {
		err = p.takeTogether(t, t.Part.Rows, ids)
	}
	if err != nil {
		return err
	}
	if p.noteNewest(t); t.ends() {
		if err := p.fireClockTimers(t); err != nil {
			return err
		}
	}
	if t.Timeline.EventTime && t.watermark != record.StartOfTime {
		p.expiry.expire(t.watermark)
	}
	for _, id := range p.touched {
		if e := p.table.entry(id); p.table.inUse(id) && !started(e) && e[processTimers]|e[processTimers+1]|e[processList] == 0 {
			p.table.delete(id)
		}
	}
	if p.shrink() {
		p.alarms[0].discard()
		p.alarms[1].discard()
		p.rearm(1)
	}
	return p.emit(t)
}

// fireClockTimers fires those that the end of the input would otherwise leave, with whatever they were to flush.
func (p *process) fireClockTimers(t *turn) error {
	if last := t.watermarkBefore(int(t.byTime(record.EndOfTime).origin)); t.Timeline.EventTime && last != record.StartOfTime {
		p.expiry.expire(last)
	}
	p.work.Due = record.EndOfTime
	return p.takeTogether(t, nil, nil)
}

// takeTogether gives the module all rows in one call, and then the other keys that have timers due.
func (p *process) takeTogether(t *turn, rows []int32, ids []uint32) error {
	for ; ; rows = nil {
		p.begin(ids)
		for i, row := range rows {
			p.work.Events = append(p.work.Events, plan.Event{Slot: p.slotOf[i], Row: row, Watermark: t.watermarkAt(row)})
		}
		// A key's rows have fired all its timers, unless the watermark has moved on since the first.
		if len(p.work.Events) == 0 || p.work.Events[0].Watermark < t.watermark {
			for slot := range p.slots.ids {
				p.work.Events = append(p.work.Events, plan.Event{Slot: int32(slot), Row: -1, Watermark: t.watermark})
			}
		}
		written, err := p.call(t)
		if err != nil {
			return err
		}
		for slot, id := range p.slots.ids {
			if p.expiry != nil && written[slot] {
				p.expiry.touch(t.Timeline.Now, id)
			}
		}
		if ids = p.dueKeys(t, ids[:0], pieceRows); len(ids) == 0 {
			return nil
		}
	}
}

// dueKeys appends entries that have a timer due, until there are so many. One may come twice.
func (p *process) dueKeys(t *turn, ids []uint32, most int) []uint32 {
	for kind, now := range [2]int64{t.watermark, p.work.Due} {
		for len(ids) < most && p.alarms[kind].due(now) {
			var room [passSize]uint32
			woken := p.alarms[kind].ring(room[:min(passSize, most-len(ids))])
			p.heap.warm(&p.table.pool, woken, nil, p.layout.lists[kind:kind+1])
			for _, id := range woken {
				if timers := p.timersOf(p.table.entry(id), kind); len(timers) > 0 && timers[0] <= now {
					ids = append(ids, id)
				} else if len(timers) > 0 {
					p.alarms[kind].set(id, timers[0])
				}
			}
		}
	}
	return ids
}

// begin numbers the distinct entries of a call.
func (p *process) begin(ids []uint32) {
	p.slots.reset()
	p.slotOf, p.work.Events = resized(p.slotOf, len(ids)), p.work.Events[:0]
	p.slots.assign(&p.table.pool, ids, p.slotOf)
	p.work.Present = p.slots.unmark(&p.table.pool, 0, len(p.slots.ids), p.work.Present[:0])
	p.floors = repeat(p.floors[:0], cause{rank: Rank{Trigger: -2}}, len(p.slots.ids))
}

// call runs the events, and returns which slots were written.
func (p *process) call(t *turn) ([]bool, error) {
	w, ids, entries := &p.work, p.slots.ids, &p.table.pool
	if len(ids) == 0 {
		return nil, nil
	}
	w.In, w.Now, w.Timers = t.Batch, t.Timeline.Now, w.Timers[:0]
	p.heap.warm(entries, ids, p.layout.values, p.layout.lists[:2])
	w.Keys.Reset()
	w.States.Reset()
	decodeKeys(w.Keys.Columns, entries, ids)
	p.layout.fields.load(w.States.Columns, entries, ids)
	w.Keys.Len, w.States.Len = len(ids), len(ids)
	for slot := 0; slot < len(ids) && p.timers > 0; slot++ {
		e := entries.entry(ids[slot])
		for kind := range 2 {
			for _, at := range p.timersOf(e, kind) {
				w.Timers = append(w.Timers, plan.Timer{Slot: int32(slot), Processing: kind == 1, At: at})
			}
		}
	}
	had := len(w.Timers)
	op := p.op.(*plan.Process)
	done, err := plan.Local(t.Worker, op, func() plan.Processor { return op.New(t.Worker) }).Process(w, t.fail)
	if err != nil {
		return nil, err
	}
	p.layout.fields.store(entries, ids, done.States.Columns, 0)
	for slot, id := range ids {
		setStarted(entries.entry(id), done.Present[slot])
	}
	if had+len(done.Timers) > 0 {
		p.storeTimers(done.Timers)
		p.timers += int64(len(done.Timers) - had)
	}
	p.storeLists(done)
	p.stage(t, done)
	p.touched = append(p.touched, ids...)
	return done.Written, nil
}

func (p *process) storeTimers(timers []plan.Timer) {
	for slot, id := range p.slots.ids {
		for kind := range 2 {
			n := 0
			for n < len(timers) && timers[n].Slot == int32(slot) && timers[n].Processing == (kind == 1) {
				n++
			}
			e := p.table.entry(id)
			if n == 0 && e[processTimers+kind] == 0 {
				continue
			}
			e[processTimers+kind] = p.heap.resize(e[processTimers+kind], n*wordSize)
			for i, stored := 0, p.timersOf(e, kind); i < n; i++ {
				stored[i] = timers[i].At
			}
			if n > 0 {
				p.alarms[kind].set(id, timers[0].At)
			}
			timers = timers[n:]
		}
	}
}

func (p *process) storeLists(done *plan.Processed) {
	for slot, cleared := range done.Cleared {
		if list := &p.table.entry(p.slots.ids[slot])[processList]; cleared {
			*list = p.heap.resize(*list, 0)
		}
	}
	for row, slot := range done.AppendedTo {
		list := &p.table.entry(p.slots.ids[slot])[processList]
		p.buffer = appendRow(append(p.buffer[:0], present), done.Appended.Columns, row)
		*list = p.heap.extend(*list, p.buffer)
	}
}

// stage copies a call's results, and works out when each happened.
func (p *process) stage(t *turn, done *plan.Processed) {
	if len(done.Causes) == 0 {
		return
	}
	p.order = record.Sequence(p.order, 0, len(done.Causes))
	for i, v := range p.staged.Columns {
		v.Gather(done.Out.Columns[i], p.order)
	}
	events, passed := p.work.Events, 0
	for _, why := range done.Causes {
		event := events[why.Event]
		if !why.ByTimer {
			p.causes = append(p.causes, t.byRow(event.Row))
			continue
		}
		for ; passed < int(why.Event) || passed == int(why.Event) && why.AfterRow; passed++ {
			if e := events[passed]; e.Row >= 0 && !t.hasFailed(e.Row) {
				p.floors[e.Slot] = t.byRow(e.Row)
			}
		}
		c := t.atStart(why.At)
		if p.work.Due == record.EndOfTime {
			c = t.byTime(record.EndOfTime)
		} else if !why.Processing {
			c = t.byTime(why.At)
		}
		if why.Processing {
			c.time = p.present(t, c.origin)
		}
		// An entry's first position would depend on whether a batch ended while the key held nothing.
		c.rank.Minor = int64(valueAt(p.table.entry(p.slots.ids[event.Slot])).stableHash())
		if floor := p.floors[event.Slot]; c.rank.Before(floor.rank) {
			c = floor
		}
		switch p.floors[event.Slot] = c; {
		case !t.Timeline.EventTime:
			c.time = t.Timeline.Now
		case why.Processing:
			c.time = calendarTime(c.time)
		default:
			c.time = calendarTime(why.At)
		}
		p.causes = append(p.causes, c)
	}
}

func (p *process) emit(t *turn) error {
	p.order = record.Sequence(p.order, 0, len(p.causes))
	byRank := func(i, j int32) int {
		if a, b := &p.causes[i].rank, &p.causes[j].rank; a.Before(*b) {
			return -1
		} else if *a != *b {
			return 1
		}
		return cmp.Compare(i, j)
	}
	if !slices.IsSortedFunc(p.order, byRank) {
		slices.SortFunc(p.order, byRank)
	}
	for rows := range slices.Chunk(p.order, resultRun) {
		for i, v := range t.out.Batch.Columns {
			v.Gather(p.staged.Columns[i], rows)
		}
		for _, row := range rows {
			t.out.finish(record.Insert, p.causes[row])
		}
		if err := t.flush(); err != nil {
			return err
		}
	}
	p.staged.Reset()
	if p.causes = p.causes[:0]; cap(p.causes)+cap(p.touched) > 64*pieceRows {
		p.causes, p.order, p.touched, p.stagedOp = nil, nil, nil, nil
		p.staged = nil
	}
	return nil
}

func (p *process) size() Stats { return Stats{Entries: int64(p.table.live), Timers: p.timers} }

func (p *process) adopt(_ section, entries []uint64) error {
	first := p.table.adopt(entries)
	p.expiry.watch(first)
	p.timers += p.rearm(first)
	return nil
}

// rearm sets the alarms of the entries from first on, and counts their timers.
func (p *process) rearm(first uint32) (n int64) {
	for id := first; id < p.table.end; id++ {
		for kind := range 2 {
			e := p.table.entry(id)
			e[processAlarms+kind] = 0
			if timers := p.timersOf(e, kind); len(timers) > 0 {
				p.alarms[kind].set(id, timers[0])
				n += int64(len(timers))
			}
		}
	}
	return n
}
