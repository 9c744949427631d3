package shuffle

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/kafka"
	"github.com/weirstream/weir/operators"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// Sink returns the sink of one sender. Senders says how many there are, which may grow.
func (r *Route) Sink(sender int, senders func() int) connectors.Relay {
	return &sink{Sink: r.Brokers.RawSink(r.Topic), route: r, sender: sender, senders: senders}
}

type sink struct {
	connectors.Sink
	route   *Route
	sender  int
	senders func() int
	env     connectors.Env
	// own makes the pieces of a barrier.
	own *splitter

	reached connectors.Progress
	// news says that the next barrier has something to report.
	news bool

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
	s.news = state == nil
	// A piece has many rows, and is of no use in the dead letters.
	env.Reject = func(_ []byte, cause error) error { return fmt.Errorf("%s: %w", s.route.identity(), cause) }
	return s.Sink.Open(ctx, env, state)
}

func (s *sink) header() header { return header{sender: s.sender, senders: s.senders()} }

// Relay implements connectors.Relay.
func (s *sink) Relay(w *plan.Worker, b *record.Batch, about connectors.Provenance, fail plan.Fail) (any, error) {
	sp := plan.Local(w, s, s.newSplitter)
	sp.marks, sp.stragglers = sp.marks[:0], sp.stragglers[:0]
	clear(sp.originals)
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
	// An idle sender reports at every barrier; see senders.hear.
	s.news = s.news || p != s.reached || p.Idle
	s.reached = p
	return s.news
}

func (s *sink) Prepare(ctx context.Context, b connectors.Barrier, state io.Writer) error {
	if err := s.flush(ctx); err != nil {
		return err
	}
	if s.news {
		if err := s.report(ctx); err != nil {
			return err
		}
	}
	s.news = false
	return s.Sink.Prepare(ctx, b, state)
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

// splitter turns batches into pieces. Each worker has one.
type splitter struct {
	cargo
	sink       *sink
	router     *operators.Router
	packer     *kafka.Packer
	combiner   *combiner
	stragglers []int32
	piece      []byte
}

func (s *sink) newSplitter() *splitter {
	r := s.route
	return &splitter{
		cargo: *newCargo(r.Schema), sink: s,
		router: operators.NewRouter(r.To, r.Schema, r.Partitions), packer: r.Brokers.NewPacker(r.Topic),
	}
}

func (sp *splitter) keepOriginal(row int32, original connectors.Original) {
	if original.Data != nil && len(original.Data) < largestRecord/4 {
		sp.originals[row] = original
	}
}

func (sp *splitter) split(b *record.Batch, fail plan.Fail) ([]byte, error) {
	sp.Batch = b
	h := sp.sink.header()
	for partition, part := range sp.router.Spread(b) {
		if err := sp.pack(h, partition, part.Rows, fail); err != nil {
			return nil, err
		}
	}
	return sp.packer.Finish()
}

func (sp *splitter) pack(h header, partition int, rows []int32, fail plan.Fail) error {
	const largestRow = largestRecord - 1<<10
	if len(rows) == 0 {
		return nil
	}
	if len(rows) <= pieceRows {
		sp.piece = sp.appendPiece(sp.piece[:0], h, rows)
		switch size := len(sp.piece); {
		case len(rows) == 1 && size > largestRow:
			return fail(int(rows[0]), fmt.Errorf("the row takes %s, and a cluster can pass at most %s to a keyed step",
				options.FormatSize(int64(size)), options.FormatSize(largestRecord)))
		case len(rows) == 1 || size <= pieceBytes:
			sp.packer.Add(partition, sp.piece)
			return nil
		}
	}
	half := len(rows) / 2
	if half > 1 && sp.paired(rows, half) {
		half--
	}
	if err := sp.pack(h, partition, rows[:half], fail); err != nil {
		return err
	}
	return sp.pack(h, partition, rows[half:], fail)
}
