package wasm

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

func (m *Module) newProcess(step *abi.Step, in *abi.Type, rows view, keys []int) *plan.Process {
	op := &plan.Process{
		Keys: keys, State: schemaOf(partsOf(step.State)), Output: schemaOf(partsOf(step.Row)), TTL: time.Duration(step.TTL) * time.Millisecond,
	}
	if step.Item != nil {
		op.Item = schemaOf(partsOf(step.Item))
	}
	op.New = func(w *plan.Worker) plan.Processor {
		return &processor{
			splitter: splitter{guest: m.guestOf(w)}, step: step, in: in, view: rows, ledger: newLedger(step.State),
			items: record.NewBatch(op.Item), list: record.NewBatch(op.Item),
			result: plan.Processed{Out: record.NewBatch(op.Output), Appended: record.NewBatch(op.Item)},
		}
	}
	return op
}

// processor is a plan.Processor. Its unit of work is an event. The module asks it for each call of its function in turn.
type processor struct {
	splitter
	step   *abi.Step
	in     *abi.Type
	view   view
	ledger ledger

	work *plan.Processing
	fail plan.Fail
	// keys is what is settled, by slot. drafts is what the batch has made of that, by the ledger's numbers.
	keys   []keyState
	drafts []draft
	// timers holds the stretches that keys point to.
	timers []int64
	// items has all that was appended to lists, and before[i] is the item before item i in its list, or -1.
	items, list *record.Batch
	before      []int32
	result      plan.Processed

	calls
	rows, slots []int32
	wire        []byte
}

// keyState is all that a key has beside its row of state.
type keyState struct {
	timers           [2]record.Span
	lastItem         int32
	written, cleared bool
}

type draft struct {
	keyState
	queues [2]timerQueue
}

func (p *processor) Process(work *plan.Processing, fail plan.Fail) (*plan.Processed, error) {
	p.open(work, fail)
	most := max(1, foldBytes/int(p.in.Stride(p.module.manifest.PointerSize)+1))
	for next := 0; next < len(work.Events); {
		var err error
		if next, err = p.advance(p, next, len(work.Events), most); err != nil {
			return nil, err
		}
	}
	p.close()
	return &p.result, nil
}

func (p *processor) open(work *plan.Processing, fail plan.Fail) {
	p.work, p.fail, p.keys, p.timers, p.before = work, fail, p.keys[:0], p.timers[:0], p.before[:0]
	p.ledger.open(work.States, len(work.Present))
	for range work.Present {
		p.keys = append(p.keys, keyState{lastItem: -1})
	}
	for i, t := range work.Timers {
		span := &p.keys[t.Slot].timers[bit(t.Processing)]
		if span.Len++; span.Len == 1 {
			span.Start = uint32(i)
		}
		p.timers = append(p.timers, t.At)
	}
	p.items.Reset()
	p.result.Out.Reset()
	p.result.Present, p.result.Causes = append(p.result.Present[:0], work.Present...), p.result.Causes[:0]
}

func (p *processor) close() {
	r := &p.result
	r.States, r.Timers, r.Written, r.Cleared, r.AppendedTo = p.ledger.close(), r.Timers[:0], r.Written[:0], r.Cleared[:0], r.AppendedTo[:0]
	p.rows = p.rows[:0]
	for slot, key := range p.keys {
		r.Written, r.Cleared = append(r.Written, key.written), append(r.Cleared, key.cleared)
		for clock, span := range key.timers {
			for _, at := range p.timers[span.Start:][:span.Len] {
				r.Timers = append(r.Timers, plan.Timer{Slot: int32(slot), Processing: clock == 1, At: at})
			}
		}
		for p.rows = p.appendedRows(p.rows, key); len(r.AppendedTo) < len(p.rows); {
			r.AppendedTo = append(r.AppendedTo, int32(slot))
		}
	}
	r.Appended.Reset()
	r.Appended.Gather(p.items, p.rows)
}

// failed runs an event again without the call that failed, since the event's other calls must still be made.
func (p *processor) failed(event int, cause *fault) error {
	defer func() { p.skipped = p.skipped[:0] }()
	for {
		if !cause.doubtful {
			if slices.Contains(p.skipped, p.blamed) || p.blamed.Event < 0 {
				return fmt.Errorf("the module failed outside any row or timer: %s", cause.message)
			}
			p.skipped = append(p.skipped, p.blamed)
			row, err := int(p.work.Events[event].Row), error(cause)
			if p.blamed.ByTimer {
				row, err = -1, fmt.Errorf("the timer for %s: %w", time.UnixMilli(p.blamed.At).UTC().Format(time.RFC3339Nano), cause)
			}
			if err := p.fail(row, err); err != nil {
				return err
			}
		}
		err := p.try(event, event+1)
		var ok bool
		if cause, ok = errors.AsType[*fault](err); !ok {
			return err
		}
	}
}

func (p *processor) try(from, to int) error {
	out, items := p.result.Out.Len, p.items.Len
	p.calls = calls{from: from, to: to, event: from, current: noCall, blamed: noCall, skipped: p.skipped}
	err := p.batch(p.run)
	if f, ok := errors.AsType[*fault](err); ok {
		p.blame()
		if f.unit = int(p.blamed.Event) - from; p.done && !p.reported {
			f.unit = unknown
		}
		p.ledger.rollBack()
		p.result.Out.Truncate(out)
		p.items.Truncate(items)
		p.result.Causes, p.before = p.result.Causes[:out], p.before[:items]
	}
	return err
}

func (p *processor) run(in *instance) {
	l := &p.ledger
	l.begin()
	p.rows = p.rows[:0]
	for _, e := range p.work.Events[p.from:p.to] {
		if l.touch(e.Slot); e.Row >= 0 {
			p.rows = append(p.rows, e.Row)
		}
	}
	p.drafts = slices.Grow(p.drafts[:0], len(l.touched))[:len(l.touched)]
	for i, slot := range l.touched {
		d := &p.drafts[i]
		d.keyState = p.keys[slot]
		for clock, span := range d.timers {
			d.queues[clock].reset(p.timers[span.Start:][:span.Len])
		}
	}
	rows, _ := in.put(p.in, p.view, p.work.In, p.rows)
	keys, _ := in.put(p.step.Key.Type, viewAt(p.step.Key.Type, 0), p.work.Keys, l.touched)
	states, flags := l.put(in, p.result.Present)
	in.processor = p
	defer func() { in.processor = nil }()
	results := in.call(in.process, p.step.Function, rows, uint32(len(p.rows)), keys, states, flags, uint32(len(l.touched)))
	if !p.done {
		abort("the module's process function returned before it had taken every event")
	}
	addresses, out := in.at(uint64(results), 8), p.result.Out
	emitted := len(p.result.Causes) - out.Len
	in.take(p.step.Row, in.at(uint64(le.Uint32(addresses)), uint64(emitted*in.sizeOf(p.step.Row))), emitted, out.Columns)
	out.Len += emitted
	p.settle(in, le.Uint32(addresses[4:]), in.at(uint64(flags), uint64(len(l.touched))))
}

// settle takes the states that the batch wrote, and makes its drafts final.
func (p *processor) settle(in *instance, states uint32, flags []byte) {
	l, size := &p.ledger, in.sizeOf(p.step.State)
	p.slots, p.wire = p.slots[:0], p.wire[:0]
	for i, slot := range l.touched {
		if flags[i]&abi.Written != 0 {
			p.slots = append(p.slots, slot)
			if state := extend(&p.wire, size); flags[i]&abi.Present != 0 {
				copy(state, in.results(p.step.State, states+uint32(i*size), 1))
			} else {
				clear(state)
			}
		}
	}
	l.take(in, p.wire, p.slots)
	for i, slot := range l.touched {
		d := &p.drafts[i]
		if flags[i]&abi.Written != 0 {
			d.written, p.result.Present[slot] = true, flags[i]&abi.Present != 0
		}
		p.result.Present[slot] = p.result.Present[slot] || d.lastItem >= 0
		for clock := range d.queues {
			pending := d.queues[clock].pending()
			d.timers[clock] = record.Span{Start: uint32(len(p.timers)), Len: uint32(len(pending))}
			p.timers = append(p.timers, pending...)
		}
		p.keys[slot] = d.keyState
	}
}
