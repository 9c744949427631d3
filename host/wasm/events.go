package wasm

import (
	"slices"

	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// This is the host's side of the imports that a process function calls.

const eventSize, timerChangeSize = 40, 16

// calls is how far a batch of events has come.
//
// The module gets its calls in waves, since each crossing costs more than most calls. What a call does to its key's
// timers decides that key's next call, so a wave has at most one for each key.
type calls struct {
	in *instance
	// flags is the module's byte for each slot of the batch.
	flags           []byte
	from, to, event int
	// rows and emitted count those given to the module and those that it has emitted.
	givenRows, emitted int
	wave               []call
	done               bool
	// last is the last call that ended, and blamed the one that failed.
	last, blamed plan.Cause
	// skipped are the calls that have failed before.
	skipped []plan.Cause
}

// call is a call of the module's function. It is known by the cause of what it emits.
type call struct {
	plan.Cause
	// number is that of the slot in the batch, and row that of the event's row.
	number, row int32
	// time counts for the time to live.
	time int64
}

var noCall = plan.Cause{Event: -1}

// current returns the call at the module's cursor.
func (p *processor) current(cursor int) *call { return &p.wave[min(max(cursor, 0), len(p.wave)-1)] }

// blame finds the call that failed, and points the fault to its event. Before the first, only a row can be at fault.
func (p *processor) blame(f *fault) {
	switch {
	case len(p.wave) > 0:
		p.blamed = p.current(f.unit).Cause
	case p.last != noCall:
		p.blamed, f.unit = p.last, unknown
		return
	case p.work.Events[p.from].Row >= 0:
		p.blamed = plan.Cause{Event: int32(p.from)}
	}
	f.unit = int(p.blamed.Event) - p.from
}

// next ends the current wave, writes the next over it in events, and returns its length.
func (p *processor) next(events, changes []byte) int {
	if p.in.failure != nil {
		return 0
	} else if len(events) < max(len(p.wave), 1)*eventSize {
		abort("the module gave no room for the calls of its process function")
	}
	p.endWave(events, changes)
	ended := p.wave
	p.wave = p.wave[:0]
	for _, c := range ended {
		p.schedule(c, events)
	}
	for ; p.event < p.to && (len(p.wave)+1)*eventSize <= len(events); p.event++ {
		e := &p.work.Events[p.event]
		number := int32(p.ledger.touch(e.Slot))
		if p.drafts[number].inWave {
			break
		}
		p.schedule(call{plan.Cause{Event: int32(p.event), ByTimer: true}, number, int32(p.givenRows), 0}, events)
		p.givenRows += int(bit(e.Row >= 0))
	}
	p.done = len(p.wave) == 0
	return len(p.wave)
}

// endWave takes what each call has emitted, and done to its key.
func (p *processor) endWave(events, changes []byte) {
	changed := 0
	for i := range p.wave {
		c, counts := &p.wave[i], events[i*eventSize+32:][:8]
		key, flags := &p.drafts[c.number], &p.flags[c.number]
		emitted, end := int(le.Uint32(counts)), int(le.Uint32(counts[4:]))*timerChangeSize
		if emitted < p.emitted {
			abort("the module's count of emitted rows went from %d to %d", p.emitted, emitted)
		} else if end < changed || end > len(changes) {
			abort("the module's count of changes to timers went from %d to %d, of %d", changed/timerChangeSize, end/timerChangeSize, len(changes)/timerChangeSize)
		}
		if emitted > p.emitted {
			p.in.produce(uint64(emitted-p.emitted), p.in.sizeOf(p.step.Row)+leastCost)
		}
		for ; p.emitted < emitted; p.emitted++ {
			p.result.Causes = append(p.result.Causes, c.Cause)
		}
		p.changeTimers(key, changes[changed:end])
		if *flags&abi.Written != 0 {
			*flags &^= abi.Written
			key.dirty, key.justWritten = true, true
		}
		if key.justWritten {
			key.written, key.touched = true, max(key.touched, c.time)
			if key.lastItem >= 0 {
				*flags |= abi.Present // the list is part of the state
			} else if *flags&abi.Present == 0 && (key.cleared || p.step.Item == nil) {
				key.touched = record.StartOfTime
			}
		}
		key.inWave, key.justWritten, changed, p.last = false, false, end, c.Cause
	}
}

// schedule adds to the wave the call of an event that comes after c, if there is one.
func (p *processor) schedule(c call, events []byte) {
	e, key := &p.work.Events[c.Event], &p.drafts[c.number]
	for {
		afterRow := c.AfterRow || !c.ByTimer
		c.Cause = plan.Cause{Event: c.Event, ByTimer: true, AfterRow: afterRow}
		kind, at, watermark, time := c.row, p.work.Now, e.Watermark, p.work.Newest
		if due, ok := key.timers[0].pop(p.timers, e.Watermark); ok {
			// How far the watermark has got by now depends on where batches end, and results must not.
			kind, c.At, at, watermark, time = abi.EventTimer, due, due, due, due
		} else if due, ok = key.timers[1].pop(p.timers, p.work.Due); ok {
			kind, c.At, at, c.Processing = abi.ClockTimer, due, due, true
		} else if e.Row < 0 || afterRow {
			return
		} else {
			if times := p.work.In.Times; len(times) > 0 {
				at = times[e.Row]
			}
			c.ByTimer, time = false, max(at, watermark)
		}
		if !afterRow {
			c.time = time
		}
		if ttl := p.work.TTL; ttl > 0 && key.touched != record.StartOfTime && min(key.touched, record.EndOfTime-ttl)+ttl <= c.time {
			key.touched, key.lastItem, key.cleared, key.dirty, p.flags[c.number] = record.StartOfTime, -1, true, true, 0
		}
		if len(p.skipped) > 0 && slices.Contains(p.skipped, c.Cause) {
			continue
		}
		if e.Ended {
			watermark = record.EndOfTime
		}
		to := events[len(p.wave)*eventSize:][:eventSize]
		le.PutUint32(to, uint32(c.number))
		le.PutUint32(to[4:], uint32(kind))
		le.PutUint64(to[8:], uint64(at))
		le.PutUint64(to[16:], uint64(watermark))
		le.PutUint64(to[24:], uint64(p.work.Now))
		p.wave, key.inWave = append(p.wave, c), true
		return
	}
}

func (p *processor) changeTimers(key *keyState, changes []byte) {
	ticks, set := int64(callTicks), uint64(0)
	for ; len(changes) > 0; changes = changes[timerChangeSize:] {
		at, clock, sets := int64(le.Uint64(changes)), changes[8] != 0, changes[9] != 0
		ticks += callTicks + int64(key.timers[bit(clock)].change(&p.timers, at, sets))
		if set += uint64(bit(sets)); ticks > p.in.work {
			break
		}
	}
	p.in.spend(ticks)
	p.in.produce(set, leastCost)
}

// listCall returns the call that uses its key's list.
func (p *processor) listCall() *call {
	if p.step.Item == nil {
		abort("the module used a list in a step that declares none")
	} else if len(p.wave) == 0 {
		abort("the module used timers or lists outside any event")
	}
	return p.current(p.in.position())
}

func (p *processor) appendItem(address uint32) {
	in, key, budget := p.in, &p.drafts[p.listCall().number], p.in.output
	in.take(p.step.Item, in.results(p.step.Item, address, 1), 1, p.items.Columns)
	in.spend(budget - in.output)
	p.before = append(p.before, key.lastItem)
	key.lastItem, key.justWritten = int32(p.items.Len), true
	p.items.Len++
}

func (p *processor) clearList() {
	key := &p.drafts[p.listCall().number]
	key.lastItem, key.cleared, key.justWritten = -1, true, true
}

func (p *processor) readList() (address uint32, count int) {
	in, c := p.in, p.listCall()
	key := &p.drafts[c.number]
	p.list.Reset()
	if !key.cleared {
		if stored := p.work.ReadList(p.work.Events[c.Event].Slot); stored != nil {
			p.slots = record.Sequence(p.slots, 0, stored.Len)
			p.list.Gather(stored, p.slots)
		}
	}
	p.slots = p.appendedRows(p.slots[:0], key)
	p.list.Gather(p.items, p.slots)
	p.slots = record.Sequence(p.slots, 0, p.list.Len)
	in.spend(int64(p.list.Len) * callTicks)
	address, _ = in.put(p.step.Item, viewAt(p.step.Item, 0), p.list, p.slots)
	return address, p.list.Len
}

// appendedRows appends the rows of items that are in a key's list, in order.
func (p *processor) appendedRows(rows []int32, key *keyState) []int32 {
	first := len(rows)
	for item := key.lastItem; item >= 0; item = p.before[item] {
		rows = append(rows, item)
	}
	slices.Reverse(rows[first:])
	return rows
}
