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
			guest: m.guestOf(w), step: step, rowType: in, view: rows, ledger: newLedger(step.State),
			items: record.NewBatch(op.Item), list: record.NewBatch(op.Item),
			result: plan.Processed{Out: record.NewBatch(op.Output), Appended: record.NewBatch(op.Item)},
		}
	}
	return op
}

// processor is a plan.Processor. Its unit of work is an event. The module asks it for each call of its function in turn.
type processor struct {
	splitter
	step    *abi.Step
	rowType *abi.Type
	view    view
	ledger  ledger

	work *plan.Processing
	fail plan.Fail
	// keys is what is settled, by slot. drafts is what the batch has made of that, by the ledger's numbers.
	keys   []keyState
	drafts []keyState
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
	timers           [2]timerQueue
	touched          int64
	lastItem         int32
	written, cleared bool
	// dirty says that the batch has changed the row of state, and justWritten that the current call has changed that or the list.
	dirty, justWritten, inWave bool
}

func (p *processor) Process(work *plan.Processing, fail plan.Fail) (*plan.Processed, error) {
	p.open(work, fail)
	most := max(1, foldBytes/int(p.rowType.Stride(p.module.manifest.PointerSize)+1))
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
	for slot := range extend(&p.keys, len(work.Present)) {
		p.keys[slot] = keyState{lastItem: -1}
	}
	for slot, at := range work.Touched {
		p.keys[slot].touched = at
	}
	for i, t := range work.Timers {
		q := &p.keys[t.Slot].timers[bit(t.Processing)]
		if q.head == q.end {
			q.head = int32(i)
		}
		q.end = int32(i + 1)
		p.timers = append(p.timers, t.At)
	}
	p.items.Reset()
	p.result.Out.Reset()
	p.result.Present, p.result.Causes = append(p.result.Present[:0], work.Present...), p.result.Causes[:0]
}

func (p *processor) close() {
	r := &p.result
	r.States, r.Timers, r.Written, r.Cleared, r.AppendedTo = p.ledger.close(), r.Timers[:0], r.Written[:0], r.Cleared[:0], r.AppendedTo[:0]
	p.rows, r.Touched = p.rows[:0], r.Touched[:0]
	for slot := range p.keys {
		key := &p.keys[slot]
		r.Written, r.Cleared, r.Touched = append(r.Written, key.written), append(r.Cleared, key.cleared), append(r.Touched, key.touched)
		for clock := range key.timers {
			for _, at := range key.timers[clock].pending(p.timers) {
				r.Timers = append(r.Timers, plan.Timer{Slot: int32(slot), Processing: clock == 1, At: at})
			}
		}
		if key.lastItem < 0 {
			continue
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
	out, items, timers := p.result.Out.Len, p.items.Len, len(p.timers)
	p.calls = calls{from: from, to: to, event: from, wave: p.wave[:0], last: noCall, blamed: noCall, skipped: p.skipped}
	err := p.batch(p.run)
	if f, ok := errors.AsType[*fault](err); ok {
		p.blame(f)
		p.ledger.rollBack()
		p.result.Out.Truncate(out)
		p.items.Truncate(items)
		p.result.Causes, p.before, p.timers = p.result.Causes[:out], p.before[:items], p.timers[:timers]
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
		p.drafts[i] = p.keys[slot]
	}
	rows, _ := in.put(p.rowType, p.view, p.work.In, p.rows)
	keys, _ := in.put(p.step.Key.Type, viewAt(p.step.Key.Type, 0), p.work.Keys, l.touched)
	states, flags := l.put(in, p.result.Present)
	in.processor, p.in, p.flags = p, in, in.at(uint64(flags), uint64(len(l.touched)))
	defer func() { in.processor = nil }()
	results := in.call(in.process, p.step.Function, rows, uint32(len(p.rows)), keys, states, flags, uint32(len(l.touched)))
	if !p.done {
		abort("the module's process function returned before it had taken every event")
	}
	addresses, out := in.at(uint64(results), 8), p.result.Out
	emitted := len(p.result.Causes) - out.Len
	in.take(p.step.Row, in.at(uint64(le.Uint32(addresses)), uint64(emitted*in.sizeOf(p.step.Row))), emitted, out.Columns)
	out.Len += emitted
	p.settle(in, le.Uint32(addresses[4:]))
}

// settle takes the states that the batch wrote, and makes its drafts final.
func (p *processor) settle(in *instance, states uint32) {
	l, size, flags := &p.ledger, in.sizeOf(p.step.State), p.flags
	for i := range flags {
		flags[i] = flags[i]&abi.Present | uint8(bit(p.drafts[i].dirty))*abi.Written
	}
	p.slots, p.wire = p.slots[:0], p.wire[:0]
	for from, to := 0, 0; from < len(flags); from = to {
		// Neighbours with the same flags are copied together.
		for to < len(flags) && flags[to] == flags[from] {
			to++
		}
		if flags[from]&abi.Written == 0 {
			continue
		}
		p.slots = append(p.slots, l.touched[from:to]...)
		if run := extend(&p.wire, (to-from)*size); flags[from]&abi.Present != 0 {
			copy(run, in.results(p.step.State, states+uint32(from*size), to-from))
		} else {
			clear(run)
		}
	}
	l.take(in, p.wire, p.slots)
	for i, slot := range l.touched {
		d := &p.drafts[i]
		d.dirty, p.result.Present[slot] = false, flags[i]&abi.Present != 0
		d.timers = [2]timerQueue{d.timers[0].settled(), d.timers[1].settled()}
		p.keys[slot] = *d
	}
}
