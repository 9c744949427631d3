package operators

import (
	"iter"
	"runtime"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// shard is the Operator. It does what all kinds of step have in common.
type shard struct {
	*state
	step step
	// resume is how many entries of the current chunk's timeline have been applied.
	resume int
	zone   *zoneClock
	turn   turn
}

// step is the part of a shard that differs by the kind of step.
type step interface {
	process(t *turn) error
	// size leaves Bytes to the shard.
	size() Stats
	// pools yields all entries, for a snapshot.
	pools() iter.Seq2[section, *pool]
	// adopt takes over entries from a snapshot. Their values are sound, and their plain words may be anything.
	adopt(s section, entries []uint64) error
}

// state is what a shard and its step share.
type state struct {
	Description
	op            plan.Op
	in            record.Schema
	index, shards int
	layout        *layout
	heap          *heap
	clock         clock
	// Scratch for obtain.
	numbers, added []int32
	ids            []uint32
}

// clock is how far time has come. It is the same in all shards of a step.
type clock struct {
	// A window whose last millisecond is at or before fired has had its result, and at or before closed takes no rows.
	fired, closed int64
	// newest is the greatest time of any row, in the steps that need a time for results that no row causes.
	newest int64
}

// New returns shard number index of a keyed step that has so many shards.
func New(op plan.Op, in record.Schema, index, shards int) (Operator, error) {
	d := Describe(op, in)
	if err := d.check(); err != nil {
		return nil, err
	}
	m := newMemory()
	s := &shard{state: &state{
		Description: d, op: op, in: in, index: index, shards: shards, layout: newLayout(d), heap: newHeap(m),
		clock: clock{record.StartOfTime, record.StartOfTime, record.StartOfTime},
	}}
	runtime.AddCleanup(s, (*memory).close, m)
	switch op := op.(type) {
	case *plan.Aggregate:
		if d.Zone != "" {
			s.zone = &zoneClock{zone: op.Window.Zone}
		}
		s.step = newAggregate(s.state, s.zone)
	case *plan.Process:
		s.step = newProcess(s.state)
	case *plan.Normalize:
		s.step = &normalize{newKeyed(s.state)}
	case *plan.Settle:
		s.step = &settle{newKeyed(s.state)}
	case *plan.Final:
		s.step = &final{newKeyed(s.state)}
	}
	return s, nil
}

// Rebind makes o use the functions and columns of op, whose Description is Equal.
func Rebind(o Operator, op plan.Op) { o.(*shard).op = op }

// outputKey finds a worker's Output for a shard.
type outputKey struct {
	state *state
	op    plan.Op
}

func (s *shard) Process(in *Input, emit func(*Output) error) (*Output, error) {
	defer runtime.KeepAlive(s) // its memory is unmapped when it is collected
	out := plan.Local(in.Worker, outputKey{s.state, s.op}, func() *Output { return &Output{Batch: record.NewBatch(s.outputSchema())} })
	out.reset()
	if s.zone != nil {
		in = s.zone.translate(in)
	}
	t := &s.turn
	*t = turn{Input: in, out: out, emit: emit, resume: s.resume}
	t.watermark = t.watermarkBefore(in.Timeline.Through)
	if s.resume = in.Timeline.Through; s.resume == len(in.Timeline.After) {
		s.resume = 0
	}
	err := s.step.process(t)
	*t = turn{}
	if err != nil {
		return nil, err
	}
	if s.heap.trim(); out.Batch.Len == 0 {
		return nil, nil
	}
	return out, nil
}

// outputSchema does not go by the input's columns, which Rebind may have moved.
func (s *state) outputSchema() record.Schema {
	op, ok := s.op.(*plan.Aggregate)
	if !ok {
		return s.op.Schema(s.in)
	}
	keysFirst := *op
	keysFirst.Keys = KeyColumns(nil, s.Key)
	return keysFirst.Schema(s.Key)
}

func (s *shard) Stats() Stats {
	size := s.step.size()
	size.Bytes += s.heap.memory.bytes
	return size
}

// obtain returns the entry for each row of the turn's part. They are valid until the next call.
func (s *state) obtain(t *turn, in *table) []uint32 {
	s.ids = resized(s.ids, len(t.Part.Rows))
	s.obtainPicked(t, in, s.sequence(len(s.ids)), s.ids)
	return s.ids
}

// sequence returns the numbers below n.
func (s *state) sequence(n int) []int32 {
	if len(s.numbers) < n {
		s.numbers = record.Sequence(s.numbers, 0, n)
	}
	return s.numbers[:n]
}

// obtainPicked sets ids to the entries for some rows of the turn's part.
func (s *state) obtainPicked(t *turn, in *table, picked []int32, ids []uint32) {
	s.added = in.obtainAll(t.Part, picked, ids, s.added[:0])
	for _, i := range s.added {
		in.words[int(ids[i])*in.stride+header] = headerAt(t.Position + int64(t.Part.Rows[picked[i]]))
	}
}

func (s *state) noteNewest(t *turn) {
	newest := s.clock.newest
	for _, at := range t.Batch.Times {
		newest = max(newest, at)
	}
	s.clock.newest = newest
}

// present returns a time for a result that has none of its own, such that it is not late for the next step.
func (s *state) present(t *turn, origin int32) int64 {
	if !t.Timeline.EventTime {
		return t.Timeline.Now
	}
	return calendarTime(max(s.clock.newest, later(t.watermarkBefore(int(origin)), 1)))
}

// calendarTime brings a time into the years 0 to 9999, where the times of rows are.
func calendarTime(at int64) int64 { return min(max(at, -62_167_219_200_000), 253_402_300_799_999) }

// keyed is the part of a step that has one entry for each key.
type keyed struct {
	*state
	table  *table
	expiry *expiry
}

func newKeyed(s *state) keyed {
	t := newTable(s.layout.shape, s.heap)
	return keyed{s, t, newExpiry(t, s.layout, s.TTL)}
}

func (k *keyed) size() Stats { return Stats{Entries: int64(k.table.live)} }

func (k *keyed) pools() iter.Seq2[section, *pool] {
	return func(yield func(section, *pool) bool) { yield(section{}, &k.table.pool) }
}

func (k *keyed) adopt(_ section, entries []uint64) error {
	k.expiry.watch(k.table.adopt(entries))
	return nil
}

// sweep deletes those of the entries that hold nothing.
func (k *keyed) sweep(ids []uint32) {
	for _, id := range ids {
		if k.table.inUse(id) && !started(k.table.entry(id)) {
			k.table.delete(id)
		}
	}
}

// shrink gives memory back when few keys are left. It renumbers the entries.
func (k *keyed) shrink() bool {
	if !k.table.sparse() {
		return false
	}
	k.table.compact()
	k.table.reindex(k.table.live)
	k.expiry.rewatch()
	return true
}

// drain emits results at the end of input, in order of first rows, and forgets all keys.
func (k *keyed) drain(t *turn, emit func(ids []uint32, c cause) error) error {
	c := t.byTime(record.EndOfTime)
	c.time = k.present(t, c.origin)
	for ids := range k.table.inOrder() {
		if err := emit(ids, c); err != nil {
			return err
		}
	}
	k.table.releaseAll()
	k.table.discard()
	return nil
}
