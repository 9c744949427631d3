package shuffle

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Sink returns the sink of one sender, whose rows come from input. Senders says how many there are, which may grow.
func (r *Route) Sink(input connectors.Quiet, sender int, senders func() int) connectors.Relay {
	return &sink{Sink: r.Brokers.RawSink(r.Topic), route: r, input: input, sender: sender, senders: senders, bell: bell{route: r}, stopBell: func() {}}
}

type sink struct {
	connectors.Sink
	route   *Route
	input   connectors.Quiet
	sender  int
	senders func() int
	env     connectors.Env
	// own makes the pieces of a barrier.
	own *splitter

	// reported is what the last report said, and reportedAt a time by which it was committed, or else zero.
	reached, reported connectors.Progress
	reportedAt        time.Time
	// moved says that the epoch being prepared or committed may move a receiver's time, and so needs a ring.
	moved bool
	// sentRows says that the open epoch has rows from which a later step takes the time.
	sentRows atomic.Bool
	// owed counts the reports that barriers have yet to send.
	owed     int
	bell     bell
	stopBell func()

	// If they are combined, an epoch's rows wait for its barrier: each worker's in a combiner, and the stragglers in held.
	mu        sync.Mutex
	combiners []*combiner
	held      []byte
}

// heldBytes is how much a combiner, or the stragglers, may hold before they ask for a barrier.
const heldBytes = 32 << 20

func (s *sink) Info() connectors.SinkInfo {
	return connectors.SinkInfo{Identity: s.route.identity(), Guarantee: connectors.ExactlyOnce, Accepts: connectors.Changes}
}

func (s *sink) Open(ctx context.Context, env connectors.Env, state io.Reader) error {
	s.env, s.own, s.reached.Watermark = env, s.newSplitter(), record.StartOfTime
	// A job's first barrier comes before it reads, so this report announces a new sender.
	if s.reported = s.reached; state == nil {
		s.owed = 1
	}
	// A piece has many rows, and is of no use in the dead letters.
	env.Reject = func(_ []byte, cause error) error { return fmt.Errorf("%s: %w", s.route.identity(), cause) }
	if err := s.Sink.Open(ctx, env, state); err != nil {
		return err
	}
	s.reportedAt = time.Now()
	// The last owner may have died between its report and its ring.
	if s.bell.due.Store(true); s.route.EventTime || s.route.TimedLater {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		var ringing sync.WaitGroup
		ringing.Go(func() { s.bell.run(ctx) })
		s.stopBell = func() { cancel(); ringing.Wait() }
	}
	return nil
}

func (s *sink) Close() error {
	s.stopBell()
	return s.Sink.Close()
}

func (s *sink) header() header { return header{sender: s.sender, senders: s.senders()} }

// Relay implements connectors.Relay.
func (s *sink) Relay(w *plan.Worker, b *record.Batch, about connectors.Provenance, fail plan.Fail) (any, error) {
	sp := plan.Local(w, s, s.newSplitter)
	sp.marks, sp.stragglers = sp.marks[:0], sp.stragglers[:0]
	clear(sp.originals)
	if s.route.TimedLater && b.Len > 0 {
		s.sentRows.Store(true)
	}
	if s.route.EventTime {
		for _, origin := range b.Origins {
			sp.marks = append(sp.marks, about.Watermark(origin))
		}
		sp.stragglers = s.route.stragglers(sp.stragglers, b.Times, sp.marks)
	}
	if s.route.partial != nil {
		return s.combine(sp, b, about, fail)
	}
	for _, row := range sp.stragglers {
		sp.keepOriginal(row, about.Original(int(row)))
	}
	return sp.split(b, fail)
}

// combine keeps the rows that are on time, and returns the pieces of the rest.
func (s *sink) combine(sp *splitter, b *record.Batch, about connectors.Provenance, fail plan.Fail) ([]byte, error) {
	if sp.combiner == nil {
		c, err := newCombiner(s.route)
		if err != nil {
			return nil, err
		}
		s.mu.Lock()
		s.combiners, sp.combiner = append(s.combiners, c), c
		s.mu.Unlock()
	}
	stragglers, err := sp.combiner.add(b, sp.stragglers)
	if err != nil {
		return nil, err
	}
	if sp.combiner.bytes() > heldBytes {
		s.env.RequestCheckpoint()
	}
	for i, row := range sp.stragglers {
		sp.marks[i] = sp.marks[row]
		sp.keepOriginal(int32(i), about.Original(int(row)))
	}
	sp.marks = sp.marks[:len(sp.stragglers)]
	return sp.split(stragglers, func(i int, cause error) error { return fail(int(sp.stragglers[i]), cause) })
}

// Write holds stragglers back, since their watermarks would close the windows of the rows that are being combined.
func (s *sink) Write(ctx context.Context, payload any) error {
	if s.route.partial == nil {
		return s.Sink.Write(ctx, payload)
	}
	if s.held = append(s.held, payload.([]byte)...); len(s.held) > heldBytes {
		s.env.RequestCheckpoint()
	}
	return nil
}

// Reach implements connectors.Relay.
func (s *sink) Reach(p connectors.Progress) bool {
	if p.End {
		// What a partition has reached still counts once it has ended, as when all the others are idle.
		p.Watermark = s.reached.Watermark
	}
	p.CaughtUp = p.CaughtUp && s.route.TimedLater
	resting := p.Idle || p.CaughtUp
	s.bell.listening.Store(resting)
	switch changed := p != s.reached; {
	case resting && (s.bell.heard.Swap(false) || changed):
		s.owed = 2 // One takes the pledge, and the next releases it; see senders.hear.
	case changed:
		s.owed = 1
	}
	s.reached = p
	return s.owed > 0
}

// mustReport lets a sender that may count as idle report only if it has seen its input empty since its last report was committed.
// Otherwise that commit, the fetch or the process may have stalled while records came and the other senders moved on.
func (s *sink) mustReport() bool {
	switch {
	case s.reached.End:
	case s.reached.Idle:
		return s.input.QuietSince(s.reportedAt)
	case s.reached.CaughtUp && !s.route.EventTime:
		// A busy sender is seldom quiet, but has just heard from its input.
		return s.moved || s.input.QuietSince(s.reportedAt)
	}
	return s.owed > 0
}

func (s *sink) Prepare(ctx context.Context, b connectors.Barrier, state io.Writer) error {
	if err := s.flush(ctx); err != nil {
		return err
	}
	if s.moved = s.sentRows.Swap(false); s.mustReport() {
		if err := s.report(ctx); err != nil {
			return err
		}
	}
	return s.Sink.Prepare(ctx, b, state)
}

func (s *sink) Commit(ctx context.Context) error {
	if err := s.Sink.Commit(ctx); err != nil {
		return err
	}
	if s.reportedAt.IsZero() {
		s.reportedAt = time.Now()
	}
	if s.moved {
		s.bell.due.Store(true)
	}
	return nil
}

// flush sends the combined rows as if they had all come first, when none of their windows had fired.
func (s *sink) flush(ctx context.Context) error {
	for _, c := range s.combiners {
		err := c.drain(func(b *record.Batch) error {
			s.own.marks = s.own.marks[:0]
			for i := 0; i < b.Len && s.route.EventTime; i++ {
				s.own.marks = append(s.own.marks, record.StartOfTime)
			}
			payload, err := s.own.split(b, func(_ int, cause error) error { return cause })
			if err != nil {
				return err
			}
			return s.Sink.Write(ctx, payload)
		})
		if err != nil {
			return err
		}
	}
	held := s.held
	s.held = held[:0]
	return s.Sink.Write(ctx, held)
}

func (s *sink) report(ctx context.Context) error {
	s.moved, s.reported, s.reportedAt, s.owed = s.moved || s.reached != s.reported, s.reached, time.Time{}, max(s.owed-1, 0)
	h := s.header()
	h.watermark = s.reached.Watermark
	h.flags = flagIf(s.reached.Idle, idle) | flagIf(s.reached.CaughtUp, caughtUp) | flagIf(s.reached.End, ended)
	report := h.appendTo(nil)
	for partition := range s.route.Partitions {
		s.own.packer.Add(partition, report)
	}
	payload, err := s.own.packer.Finish()
	if err != nil {
		return err
	}
	return s.Sink.Write(ctx, payload)
}
