package wasm

import (
	"slices"

	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/record"
)

// ledger has each slot's accumulator or state while some work goes through the module in batches. A batch gets only
// the slots that it touches, under numbers of its own. Nothing is overwritten, so one that fails changes nothing.
type ledger struct {
	layout *abi.Type
	view   view
	// A slot's value is row latest[slot] of written, or if that is -1, row slot of initial.
	initial, written *record.Batch
	latest           []int32
	// touched has the slots of the batch, and numbers[slot] is 1 more than a slot's place among them.
	touched, numbers []int32

	rows  []int32
	final *record.Batch
}

func newLedger(t *abi.Type) ledger {
	schema := schemaOf(partsOf(t))
	return ledger{layout: t, view: viewAt(t, 0), written: record.NewBatch(schema), final: record.NewBatch(schema)}
}

func (l *ledger) open(initial *record.Batch, slots int) {
	l.initial, l.latest, l.numbers, l.touched = initial, l.latest[:0], l.numbers[:0], l.touched[:0]
	l.written.Reset()
	clear(extend(&l.numbers, slots))
	for i := range extend(&l.latest, slots) {
		l.latest[i] = -1
	}
}

// begin starts a batch.
func (l *ledger) begin() {
	for _, slot := range l.touched {
		l.numbers[slot] = 0
	}
	l.touched = l.touched[:0]
}

// touch returns a slot's number in the batch.
func (l *ledger) touch(slot int32) uint32 {
	if l.numbers[slot] == 0 {
		l.touched = append(l.touched, slot)
		l.numbers[slot] = int32(len(l.touched))
	}
	return uint32(l.numbers[slot] - 1)
}

// touchAll gives every slot its own number.
func (l *ledger) touchAll() {
	l.touched = record.Sequence(l.touched, 0, len(l.numbers))
	for slot := range l.numbers {
		l.numbers[slot] = int32(slot + 1)
	}
}

// put writes the touched slots into the module, and a flag for each. Those that do not exist yet are all zero.
func (l *ledger) put(in *instance, exists []bool) (values, flags uint32) {
	from, rows := l.initial, l.touched
	if l.written.Len > 0 {
		l.adopt(l.touched)
		l.rows = l.rows[:0]
		for _, slot := range l.touched {
			l.rows = append(l.rows, l.latest[slot])
		}
		from, rows = l.written, l.rows
	}
	values, wire := in.put(l.layout, l.view, from, rows)
	flags, set := in.array(len(rows))
	size := in.sizeOf(l.layout)
	for i, slot := range l.touched {
		if exists[slot] {
			set[i] = 1
		} else {
			clear(wire[i*size:][:size])
		}
	}
	return values, flags
}

// adopt copies to written those of the slots that are only in initial.
func (l *ledger) adopt(slots []int32) {
	l.rows = l.rows[:0]
	for _, slot := range slots {
		if l.latest[slot] < 0 {
			l.rows = append(l.rows, slot)
		}
	}
	l.written.Gather(l.initial, l.rows)
	l.assign(l.rows)
}

// take reads new values for the slots. It must be the last thing in a batch that can fail.
func (l *ledger) take(in *instance, wire []byte, slots []int32) {
	in.take(l.layout, wire, len(slots), l.written.Columns)
	l.written.Len += len(slots)
	l.assign(slots)
}

// assign gives the last rows of written to the slots.
func (l *ledger) assign(slots []int32) {
	first := int32(l.written.Len - len(slots))
	for i, slot := range slots {
		l.latest[slot] = first + int32(i)
	}
}

// rollBack drops what a batch that failed had begun to write.
func (l *ledger) rollBack() { l.written.Truncate(l.written.Len) }

// close returns all the values, by slot.
func (l *ledger) close() *record.Batch {
	l.begin()
	all := record.Sequence(l.touched, 0, len(l.latest))
	if l.written.Len == len(all) && slices.Equal(l.latest, all) {
		return l.written
	}
	l.adopt(all)
	l.final.Reset()
	l.final.Gather(l.written, l.latest)
	return l.final
}
