package plan

import (
	"time"

	"github.com/weirstream/weir/record"
)

// Process runs a module's function with state and timers for each key.
type Process struct {
	Keys   []int
	State  record.Schema
	Output record.Schema
	// Item, if set, is the row of a list that each key has beside its state. The list is only appended to or cleared,
	// and crosses into the module only when it is read.
	Item record.Schema
	// TTL forgets a key's state and list, but not its timers, when it has not been written for so long: in event time
	// if the step has it, else in processing time.
	TTL time.Duration
	// ReadsChanges says that the function sees each row's change, so that it can follow a changelog.
	ReadsChanges bool
	// New makes one worker's processor.
	New func(*Worker) Processor
}

// Schema implements Op.
func (p *Process) Schema(record.Schema) record.Schema { return p.Output }

// Processor runs a Process. It keeps nothing between calls.
//
// A timer that one row sets may be due before the key's next row in the same batch. So that a batch is still one call,
// a key's timers cross with its state and the module fires them: for each event it fires the slot's timers that are
// due, earliest first, then takes the row, if there is one, then fires any that the row made due.
type Processor interface {
	// Process runs the events in order. An event that fails, which it reports by its row in In or else as -1, changes
	// nothing, except that a timer that failed is dropped. The result is valid until the next call.
	Process(p *Processing, fail Fail) (*Processed, error)
}

// Processing is the work for one call of Processor.Process.
type Processing struct {
	In     *record.Batch
	Events []Event
	// Now is the processing time. Processing-time timers are due up to Due, which is Now until the input has ended.
	Now, Due int64
	// TTL, unless it is 0, is a time to live in event time. Before each row or timer, the slot's state and list are
	// dropped if they were touched so long before its time. A row counts as no earlier than its watermark, so it is all
	// one whether expired state has been cleaned up. A timer that a row makes due has that row's time. Any other has its
	// own, or Newest if it waits for the clock.
	TTL, Newest int64
	// Keys has the key columns for each slot.
	Keys *record.Batch
	Slots
	// ReadList returns a slot's list as it was before this call.
	ReadList func(slot int32) *record.Batch
}

// Event is a row for a slot, or only the news that time has passed.
type Event struct {
	Slot int32
	// Row is a row of In, or -1.
	Row int32
	// Watermark is the one in force: event-time timers up to it are due.
	Watermark int64
	// Ended says that the input has ended, even if the watermark only covers the first of the timers that are left.
	Ended bool
}

// Slots is the state of the keys that a call touches.
type Slots struct {
	// States has a row for each slot. Where Present is false the row is a zero, and the key has no state.
	States  *record.Batch
	Present []bool
	// Timers are sorted by slot, then event time before processing time, then time. None comes twice.
	Timers []Timer
	// Touched has, under a TTL, the latest time at which each slot was written, or StartOfTime if it holds nothing.
	Touched []int64
}

// Timer is a time at which a key wants to be called.
type Timer struct {
	Slot       int32
	Processing bool
	At         int64
}

// Processed is the result of Processor.Process.
type Processed struct {
	Slots
	// Written marks the slots whose state or list was set or cleared.
	Written []bool
	// Out has the emitted rows' columns, and Causes says what emitted each. Only each slot's are in order.
	Out    *record.Batch
	Causes []Cause
	// Cleared marks the slots whose old list is gone. Row i of Appended then goes to the list of slot AppendedTo[i].
	Cleared    []bool
	Appended   *record.Batch
	AppendedTo []int32
}

// Cause is the event, and the call within it, that emitted a row.
type Cause struct {
	Event int32
	// ByTimer says that a timer emitted it, the one for time At. AfterRow says that the event's row had been taken.
	ByTimer, Processing, AfterRow bool
	At                            int64
}
