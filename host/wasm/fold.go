package wasm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// foldBytes bounds the rows of one call. It is large because each call carries its accumulators there and back.
const foldBytes = 2 << 20

func (m *Module) newFold(step *abi.Step, in *abi.Type, rows view, accumulator *abi.Type) *plan.Fold {
	return &plan.Fold{Accumulator: schemaOf(partsOf(accumulator)), New: func(w *plan.Worker) plan.Folder {
		newFolder := func(function uint32, in *abi.Type, rows view) folder {
			return folder{guest: m.guestOf(w), function: function, in: in, view: rows, ledger: newLedger(accumulator)}
		}
		return &aggregator{
			folder: newFolder(step.Function, in, rows),
			merger: newFolder(cmp.Or(step.Merge, step.Function), accumulator, viewAt(accumulator, 0)),
		}
	}}
}

// aggregator is a plan.Folder. A merge is a fold whose rows are accumulators.
type aggregator struct {
	folder
	merger folder
	pairs  []int32
}

func (a *aggregator) Merge(earlier, later *record.Batch) (*record.Batch, error) {
	a.pairs = record.Sequence(a.pairs, 0, earlier.Len)
	work := &plan.Folding{In: later, Rows: a.pairs, Slots: a.pairs, Accumulators: earlier, Started: slices.Repeat([]bool{true}, earlier.Len)}
	return a.merger.Fold(work, func(_ int, cause error) error { return fmt.Errorf("merge two sessions: %w", cause) })
}

// folder runs one fold function. Its unit of work is an entry: whether a row's entries for its windows are neighbours
// depends on the batch, and so must not matter. Only under a trace are they always, and there they fail together.
type folder struct {
	splitter
	function uint32
	in       *abi.Type
	view     view
	ledger   ledger

	work *plan.Folding
	fail plan.Fail
	// starts has each unit's first entry, and then the number of entries.
	starts   []int32
	from, to int
	last     []int32
}

func (f *folder) Fold(work *plan.Folding, fail plan.Fail) (*record.Batch, error) {
	f.work, f.fail = work, fail
	f.ledger.open(work.Accumulators, len(work.Started))
	starts, units, previous := slices.Grow(f.starts[:0], len(work.Rows)+1)[:len(work.Rows)+1], 0, int32(-1)
	single := bit(work.Trace == nil)
	for i, row := range work.Rows {
		starts[units] = int32(i)
		units, previous = units+int(bit(row != previous)|single), row
	}
	f.starts = append(starts[:units], int32(len(work.Rows)))
	most := max(1, foldBytes*units/(len(work.Rows)*int(f.in.Stride(f.module.manifest.PointerSize))+1))
	for next := 0; next < units; {
		var err error
		if next, err = f.advance(f, next, units, most); err != nil {
			return nil, err
		}
	}
	return f.ledger.close(), nil
}

func (f *folder) failed(unit int, cause *fault) error {
	if trace := f.work.Trace; trace != nil {
		for range f.starts[unit+1] - f.starts[unit] {
			for _, v := range trace.Columns {
				v.AppendZero()
			}
			trace.Len++
		}
	}
	return f.fail(int(f.work.Rows[f.starts[unit]]), cause)
}

func (f *folder) try(from, to int) error {
	f.from, f.to = int(f.starts[from]), int(f.starts[to])
	err := f.batch(f.run)
	if fault, ok := errors.AsType[*fault](err); ok {
		f.ledger.rollBack()
		if trace := f.work.Trace; trace != nil {
			trace.Truncate(trace.Len)
		}
		if fault.unit >= 0 {
			fault.unit, _ = slices.BinarySearch(f.starts[from+1:to], int32(f.from+fault.unit+1))
		}
	}
	return err
}

func (f *folder) run(in *instance) {
	l, trace, slots := &f.ledger, f.work.Trace, f.work.Slots[f.from:f.to]
	rows, _ := in.put(f.in, f.view, f.work.In, f.work.Rows[f.from:f.to])
	numbers, wire := in.allocate(4*len(slots), false)
	if len(slots) == len(f.work.Slots) && trace == nil {
		// Whether a slot is new to the batch cannot be predicted, so numbering costs more than all else here.
		l.touchAll()
		for i, slot := range slots {
			le.PutUint32(wire[4*i:], uint32(slot))
		}
	} else {
		l.begin()
		for i, slot := range slots {
			le.PutUint32(wire[4*i:], l.touch(slot))
		}
	}
	accumulators, started := l.put(in, f.work.Started)
	results := in.call(in.fold, f.function, rows, uint32(len(slots)), numbers, accumulators, started, uint32(len(l.touched)), bit(trace != nil))
	if trace == nil {
		l.take(in, in.results(l.layout, results, len(l.touched)), l.touched)
	} else {
		in.take(l.layout, in.results(l.layout, results, len(slots)), len(slots), trace.Columns)
		f.last = slices.Grow(f.last[:0], len(l.touched))[:len(l.touched)]
		for i, slot := range slots {
			f.last[l.touch(slot)] = int32(trace.Len + i)
		}
		trace.Len += len(slots)
		l.written.Gather(trace, f.last)
		l.assign(l.touched)
	}
	isStarted := f.work.Started
	for _, slot := range slots {
		isStarted[slot] = true
	}
}
