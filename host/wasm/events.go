package wasm

import (
	"slices"

	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// This is the host's side of the imports that a process function calls.

const eventSize, timerChangeSize = 32, 16

// calls is how far a batch of events has come. A call of the module's function is known by the cause of what it emits.
type calls struct {
	from, to, event int
	// afterRow says that the event's row has been given, and row is the number of rows given.
	afterRow     bool
	row, emitted int
	current      plan.Cause
	key          *keyState
	done         bool
	// blamed is the call that failed, and reported says that the module named it by failing.
	blamed   plan.Cause
	reported bool
	// skipped are the calls that have failed before.
	skipped []plan.Cause
}

var noCall = plan.Cause{Event: -1}

// blame notes the call in progress as the one that failed. Before the first, only a row can be at fault.
func (p *processor) blame() {
	switch {
	case p.reported:
	case p.current != noCall:
		p.blamed, p.reported = p.current, !p.done
	case p.work.Events[p.from].Row >= 0:
		p.blamed = plan.Cause{Event: int32(p.from)}
	}
}

// next ends the current call, and describes the next in event.
func (p *processor) next(emitted int, event []byte) bool {
	in := p.instance
	if emitted < p.emitted || emitted > p.emitted && p.key == nil {
		abort("the module's count of emitted rows went from %d to %d", p.emitted, emitted)
	}
	in.produce(uint64(emitted-p.emitted), in.sizeOf(p.step.Row)+leastCost)
	for ; p.emitted < emitted; p.emitted++ {
		p.result.Causes = append(p.result.Causes, p.current)
	}
	for p.event < p.to && in.failure == nil {
		e := p.work.Events[p.event]
		number := p.ledger.touch(e.Slot)
		p.key = &p.drafts[number]
		call, row := plan.Cause{Event: int32(p.event), ByTimer: true, AfterRow: p.afterRow}, int32(abi.EventTimer)
		at, due := p.key.timers[0].pop(p.timers, e.Watermark)
		if !due {
			at, due = p.key.timers[1].pop(p.timers, p.work.Due)
			call.Processing, row = true, abi.ClockTimer
		}
		if call.At = at; !due && (e.Row < 0 || p.afterRow) {
			p.event, p.afterRow = p.event+1, false
			continue
		} else if !due {
			call, row, at = plan.Cause{Event: int32(p.event)}, int32(p.row), p.work.Now
			if times := p.work.In.Times; len(times) > 0 {
				at = times[e.Row]
			}
			p.row, p.afterRow = p.row+1, true
		}
		if slices.Contains(p.skipped, call) {
			continue
		}
		if p.current = call; row == abi.EventTimer && e.Watermark != record.EndOfTime {
			// How far the watermark has got by now depends on where batches end, and results must not.
			e.Watermark = at
		}
		le.PutUint32(event, number)
		le.PutUint32(event[4:], uint32(row))
		le.PutUint64(event[8:], uint64(at))
		le.PutUint64(event[16:], uint64(e.Watermark))
		le.PutUint64(event[24:], uint64(p.work.Now))
		return true
	}
	p.key, p.done = nil, true
	return false
}

func (p *processor) currentKey() *keyState {
	if p.key == nil {
		abort("the module used timers or lists outside any event")
	}
	return p.key
}

func (p *processor) changeTimers(changes []byte) {
	for ; len(changes) > 0; changes = changes[timerChangeSize:] {
		at, clock, set := int64(le.Uint64(changes)), changes[8] != 0, changes[9] != 0
		p.instance.produce(uint64(bit(set)), leastCost)
		p.instance.spend(callTicks + int64(p.currentKey().timers[bit(clock)].change(&p.timers, at, set)))
	}
}

func (p *processor) keyWithList() *keyState {
	if p.step.Item == nil {
		abort("the module used a list in a step that declares none")
	}
	return p.currentKey()
}

func (p *processor) appendItem(address uint32) {
	in, key, budget := p.instance, p.keyWithList(), p.instance.output
	in.take(p.step.Item, in.results(p.step.Item, address, 1), 1, p.items.Columns)
	in.spend(budget - in.output)
	p.before = append(p.before, key.lastItem)
	key.lastItem, key.written = int32(p.items.Len), true
	p.items.Len++
}

func (p *processor) clearList() {
	key := p.keyWithList()
	key.lastItem, key.cleared, key.written = -1, true, true
}

func (p *processor) readList() (address uint32, count int) {
	in, key := p.instance, p.keyWithList()
	p.list.Reset()
	if !key.cleared {
		if stored := p.work.ReadList(p.work.Events[p.event].Slot); stored != nil {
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
