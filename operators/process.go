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

// keysPerCall keeps all that a call touches in the processor's cache, from loading the states to storing them.
const keysPerCall = 512

// process runs a module's function with state and timers. An entry is started if its key has state.
//
// The module fires a key's timers along with its rows, key by key, so results are collected and then put in order.
type process struct {
	keyed
	alarms [2]wheel
	timers int64
	agenda []appointment

	work  plan.Processing
	slots slots
	// floors has for each slot the cause of what it did last. Nothing that it does next comes before that.
	floors []cause
	slotOf []int32
	// touched has the entries that may have been left empty.
	touched []uint32
	list    *record.Batch
	buffer  []byte

	// staged has the results that wait for their place, and causes what caused each. The last emit left held of them.
	staged   *record.Batch
	stagedOp plan.Op
	causes   []cause
	held     int
	order    []int32
}

func newProcess(s *state) *process {
	p := &process{keyed: newKeyed(s), list: record.NewBatch(s.Item)}
	p.alarms = [2]wheel{{bells: bells{&p.table.pool, processAlarms}}, {bells: bells{&p.table.pool, processAlarms + 1}}}
	p.work = plan.Processing{Keys: record.NewBatch(s.Key), States: record.NewBatch(s.State)}
	p.work.ReadList = func(slot int32) *record.Batch {
		p.list.Reset()
		return decodeList(p.list, p.heap.bytes(p.table.entry(p.slots.ids[slot])[processList]))
	}
	if p.expiry != nil {
		p.expiry.forget = p.forget
	}
	return p
}

// forget drops a key's state and list, and leaves its timers.
func (p *process) forget(id uint32) {
	e := p.table.entry(id)
	p.table.release(p.heap, e, processList)
	clear(e[processList:p.layout.expiry])
	setStarted(e, false)
	*p.expiry.touched(id) = 0
	p.touched = append(p.touched, id)
}

func (p *process) process(t *turn) error {
	if p.stagedOp != p.op {
		p.staged, p.stagedOp = record.NewBatch(p.op.(*plan.Process).Output), p.op
	}
	if p.work.TTL = 0; t.Timeline.EventTime {
		p.work.TTL = p.TTL
	} else {
		p.expiry.expire(t.Timeline.Now)
	}
	if err := p.run(t); err != nil {
		return err
	}
	if t.Timeline.EventTime && t.watermark != record.StartOfTime {
		p.expiry.expire(t.watermark)
	}
	p.deleteEmpty()
	if p.shrink() {
		p.alarms[0].discard()
		p.alarms[1].discard()
		p.rearm(1)
	}
	err := p.emit(t, nil)
	if cap(p.causes)+cap(p.touched)+cap(p.agenda) > 64*pieceRows {
		p.causes, p.order, p.touched, p.agenda, p.staged, p.stagedOp = nil, nil, nil, nil, nil, nil
	}
	return err
}

// deleteEmpty must not be called between finding the entries of rows and taking those rows.
func (p *process) deleteEmpty() {
	for _, id := range p.touched {
		if p.table.inUse(id) && holdsNothing(p.table.entry(id)) {
			p.table.delete(id)
		}
	}
	p.touched = p.touched[:0]
}

func holdsNothing(e []uint64) bool {
	return !started(e) && e[processTimers]|e[processTimers+1]|e[processList] == 0
}

// run makes the turn's calls: for the timers that are due at its start, for its rows, and for those due by its end.
func (p *process) run(t *turn) error {
	start := t.watermarkBefore(t.resume)
	p.work.Due, p.work.Newest = t.Timeline.Now, max(p.clock.newest, start)
	if err := p.fire(t, start, start == record.EndOfTime); err != nil {
		return err
	}
	if err := p.takeRows(t); err != nil {
		return err
	}
	for reached := start; reached < t.watermark; {
		reached = p.alarms[0].advance(t.watermark, keysPerCall)
		if err := p.fire(t, reached, t.ends()); err != nil {
			return err
		}
	}
	if p.noteNewest(t); !t.ends() {
		return nil
	}
	// The clock's timers fire too, with whatever they were to flush.
	p.work.Due, p.work.Newest = record.EndOfTime, t.watermarkBefore(int(t.byTime(record.EndOfTime).origin))
	return p.fire(t, t.watermark, true)
}

func (p *process) takeRows(t *turn) error {
	rows, ids := t.Part.Rows, p.obtain(t, p.table)
	for len(rows) > 0 {
		n := p.begin(ids)
		for i, row := range rows[:n] {
			watermark := t.watermarkAt(row)
			p.work.Events = append(p.work.Events, plan.Event{Slot: p.slotOf[i], Row: row, Watermark: watermark, Ended: watermark == record.EndOfTime})
		}
		if err := p.call(t); err != nil {
			return err
		}
		rows, ids = rows[n:], ids[n:]
	}
	return nil
}

// begin numbers the distinct entries of a call, and returns how many of the ids it has room for: at least keysPerCall.
func (p *process) begin(ids []uint32) (n int) {
	p.slots.reset()
	p.slotOf, p.work.Events = resized(p.slotOf, len(ids)), p.work.Events[:0]
	for n < len(ids) && (n == 0 || len(p.slots.ids) <= keysPerCall/2) {
		to := min(n+keysPerCall, len(ids))
		p.slots.assign(&p.table.pool, ids[n:to], p.slotOf[n:to])
		n = to
	}
	p.work.Present = p.slots.unmark(&p.table.pool, 0, len(p.slots.ids), p.work.Present[:0])
	return n
}

// call runs the events.
func (p *process) call(t *turn) error {
	w, ids, entries := &p.work, p.slots.ids, &p.table.pool
	w.In, w.Now = t.Batch, t.Timeline.Now
	entries.prefetchBlocks(ids, p.layout.values, p.layout.lists[:2])
	w.Keys.Reset()
	w.States.Reset()
	decodeKeys(w.Keys.Columns, entries, ids)
	p.layout.fields.load(w.States.Columns, entries, ids)
	w.Keys.Len, w.States.Len = len(ids), len(ids)
	p.loadTimers()
	p.loadTouches()
	had := len(w.Timers)
	op := p.op.(*plan.Process)
	done, err := plan.Local(t.Worker, op, func() plan.Processor { return op.New(t.Worker) }).Process(w, t.fail)
	if err != nil {
		return err
	}
	p.layout.fields.store(entries, ids, done.States.Columns, 0)
	if had+len(done.Timers) > 0 {
		p.storeTimers(done.Timers)
		p.timers += int64(len(done.Timers) - had)
	}
	p.storeLists(done)
	for slot, id := range ids {
		e := entries.entry(id)
		if setStarted(e, done.Present[slot]); holdsNothing(e) {
			p.touched = append(p.touched, id)
		}
	}
	p.storeTouches(t, done)
	p.stage(t, done)
	return nil
}

func (p *process) loadTouches() {
	p.work.Touched = p.work.Touched[:0]
	for slot := 0; slot < len(p.slots.ids) && p.work.TTL > 0; slot++ {
		p.work.Touched = append(p.work.Touched, alarmTime(*p.expiry.touched(p.slots.ids[slot])))
	}
}

func (p *process) storeTouches(t *turn, done *plan.Processed) {
	for slot := 0; slot < len(p.slots.ids) && p.expiry != nil; slot++ {
		switch id := p.slots.ids[slot]; {
		case p.work.TTL == 0 && done.Written[slot]:
			p.expiry.touch(t.Timeline.Now, id)
		case p.work.TTL == 0:
		case done.Touched[slot] == record.StartOfTime:
			*p.expiry.touched(id) = 0
		default:
			p.expiry.touch(done.Touched[slot], id)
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
	p.floors = repeat(p.floors[:0], cause{rank: Rank{Trigger: -2}}, len(p.slots.ids))
	p.order = record.Sequence(p.order, 0, len(done.Causes))
	byEvent := func(i, j int32) int {
		return cmp.Or(cmp.Compare(done.Causes[i].Event, done.Causes[j].Event), cmp.Compare(i, j))
	}
	if !slices.IsSortedFunc(p.order, byEvent) {
		slices.SortFunc(p.order, byEvent)
	}
	for i, v := range p.staged.Columns {
		v.Gather(done.Out.Columns[i], p.order)
	}
	events, passed := p.work.Events, 0
	for _, row := range p.order {
		why := done.Causes[row]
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
		c := p.byTimer(t, p.slots.ids[event.Slot], why.Processing, why.At)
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

// emit hands on the staged results in order: all of them, or those that rank before a bound.
func (p *process) emit(t *turn, bound *Rank) error {
	p.order = record.Sequence(p.order, 0, len(p.causes))
	byRank := func(i, j int32) int {
		return cmp.Or(compareRanks(&p.causes[i].rank, &p.causes[j].rank), cmp.Compare(i, j))
	}
	if !slices.IsSortedFunc(p.order, byRank) {
		slices.SortFunc(p.order, byRank)
	}
	ready := len(p.order)
	for bound != nil && ready > 0 && !p.causes[p.order[ready-1]].rank.Before(*bound) {
		ready--
	}
	for rows := range slices.Chunk(p.order[:ready], resultRun) {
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
	p.keep(p.order[ready:])
	return nil
}

// keep drops all staged results but the given ones.
func (p *process) keep(rows []int32) {
	if p.held = len(rows); p.held == 0 {
		p.staged.Reset()
		p.causes = p.causes[:0]
		return
	}
	staged, causes := record.NewBatch(p.op.(*plan.Process).Output), make([]cause, len(rows), cap(p.causes))
	for i, v := range staged.Columns {
		v.Gather(p.staged.Columns[i], rows)
	}
	for i, row := range rows {
		causes[i] = p.causes[row]
	}
	p.staged, p.causes = staged, causes
}

func (p *process) size() Stats { return Stats{Entries: int64(p.table.live), Timers: p.timers} }

func (p *process) adopt(_ section, entries []uint64) error {
	first := p.table.adopt(entries)
	p.expiry.watch(first)
	p.timers += p.rearm(first)
	return nil
}
