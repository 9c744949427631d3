package shuffle

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/kafka"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

const (
	// chunkRows keeps a chunk's rows in a core's cache.
	chunkRows = 4096
	// quietOffsets is how far reports that change nothing may run ahead of the position. Were each to move it, a job
	// with no input would write its state every second.
	quietOffsets = 2000
	trimInterval = 10 * time.Second
)

// Source returns the source of one partition's receiver. Senders is how many there are at least, and input
// describes the source that their rows come from.
func (r *Route) Source(partition, senders int, input connectors.SourceInfo) connectors.Quiet {
	s := &source{route: r, input: input, raw: r.Brokers.NewRawSource(r.Topic, partition)}
	s.senders.grow(senders)
	return s
}

type source struct {
	route *Route
	input connectors.SourceInfo
	raw   *kafka.RawSource
	env   connectors.Env

	senders senders
	// position is the topic's, after the last chunk that is queued.
	position connectors.Position
	// caughtUp says that all that the topic has was read.
	caughtUp       bool
	queue          []connectors.Chunk
	bytes, backlog int64

	trimmed    int64
	trimmedAt  time.Time
	trimFailed bool
}

func (s *source) Info() connectors.SourceInfo {
	return connectors.SourceInfo{
		Identity: s.route.identity(), Guarantee: connectors.ExactlyOnce, Broker: true,
		Bounded: s.input.Bounded, IdleTimeout: s.input.IdleTimeout, FollowClock: s.input.FollowClock, Vouches: s.route.TimedLater,
	}
}

func (s *source) Open(ctx context.Context, env connectors.Env, resume []connectors.Position) (start []connectors.Position, err error) {
	// A new task starts at offset 0, not at the earliest, so one that has lost its state cannot pass over what was trimmed.
	s.env, s.position = env, connectors.Position{Partition: s.raw.Partition()}
	for _, position := range resume {
		if position.Partition == s.position.Partition {
			s.position = position
		} else if err := s.senders.restore(position); err != nil {
			return nil, err
		}
	}
	if s.position, err = s.raw.Open(ctx, env, s.position); err != nil {
		return nil, err
	}
	if s.route.TimedLater && resume != nil {
		_ = s.route.ring(ctx) // What the senders have vouched for is not in the checkpoint.
	}
	s.queue = append(s.queue, connectors.Chunk{Live: s.senders.live(false)})
	return append(s.senders.positions(), s.position), nil
}

func (s *source) Read(ctx context.Context) (connectors.Chunk, error) {
	for len(s.queue) == 0 {
		if s.senders.allEnded() {
			return connectors.Chunk{}, io.EOF
		}
		values, read, err := s.raw.Read(ctx)
		if err != nil {
			return connectors.Chunk{}, err
		}
		s.bytes, s.backlog = s.bytes+read.Bytes, read.Backlog
		for _, value := range values {
			p, err := parsePiece(value)
			if err != nil {
				return connectors.Chunk{}, fmt.Errorf("%s: %w", s.place(value.Offset), err)
			}
			s.take(p)
		}
		if len(read.Live) > 0 && s.route.TimedLater {
			s.caughtUp = read.Live[0].CaughtUp
			s.queue = append(s.queue, connectors.Chunk{Live: s.senders.live(s.caughtUp)})
		}
	}
	chunk := s.queue[0]
	s.queue[0], s.queue = connectors.Chunk{}, s.queue[1:]
	chunk.Bytes, chunk.Backlog, s.bytes = s.bytes, s.backlog, 0
	return chunk, nil
}

func (s *source) QuietSince(moment time.Time) bool { return s.raw.QuietSince(moment) }

func (s *source) place(offset int64) string {
	return fmt.Sprintf("partition %s, offset %d", s.raw.Partition(), offset)
}

// take queues the chunks for a piece.
func (s *source) take(p piece) {
	if known := len(s.senders); s.senders.grow(p.senders) {
		s.queue = append(s.queue, connectors.Chunk{Live: s.senders.live(s.caughtUp), Progress: s.senders[known:].positions()})
	}
	from := s.senders[p.sender]
	if p.rows == 0 {
		if s.takeReport(from, p); p.flags.has(caughtUp) {
			s.queue = append(s.queue, connectors.Chunk{Partition: from.name, Vouched: true})
		}
		return
	}
	s.position = p.after
	if last := len(s.queue) - 1; last >= 0 && s.queue[last].Partition == from.name {
		if open, ok := s.queue[last].Records.(*pieces); ok && open.rows > 0 && open.rows < chunkRows {
			open.list, open.rows, s.queue[last].Progress[0] = append(open.list, p), open.rows+p.rows, s.position
			return
		}
	}
	// A chunk's first row meets the watermark that the chunk before has left.
	if p.watermark > from.watermark {
		from.watermark = p.watermark
		s.queue = append(s.queue, s.news(from))
	}
	s.queue = append(s.queue, connectors.Chunk{
		Partition: from.name, Records: &pieces{source: s, list: []piece{p}, rows: p.rows}, Progress: []connectors.Position{s.position},
	})
}

func (s *source) takeReport(from *sender, p piece) {
	before := from.standing
	s.senders.hear(from, p.header)
	if from.standing == before && p.offset < s.position.Offset+quietOffsets {
		return
	}
	chunk := s.news(from)
	s.position = p.after
	if chunk.Progress = append(chunk.Progress, s.position); from.flags != before.flags {
		chunk.Live = s.senders.live(s.caughtUp)
	}
	s.queue = append(s.queue, chunk)
}

// news returns a chunk that brings a sender's watermark.
func (s *source) news(from *sender) connectors.Chunk {
	return connectors.Chunk{
		Partition: from.name, Records: &pieces{source: s, marks: []int64{from.watermark}}, Progress: []connectors.Position{from.position()},
	}
}

// Commit trims the topic. Whoever owns the task later starts from this checkpoint or a newer one.
func (s *source) Commit(ctx context.Context, positions []connectors.Position) error {
	offset := positions[slices.IndexFunc(positions, func(p connectors.Position) bool { return p.Partition == s.raw.Partition() })].Offset
	if offset == s.trimmed || time.Since(s.trimmedAt) < trimInterval {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, trimInterval/2)
	defer cancel()
	err := s.raw.Trim(limited, offset)
	if err == nil {
		s.trimmed = offset
	} else if !s.trimFailed && ctx.Err() == nil {
		s.env.Log.Warn("cannot trim the "+s.route.identity()+", which grows until a later checkpoint can", "cause", err)
	}
	s.trimmedAt, s.trimFailed = time.Now(), err != nil
	return nil
}

func (s *source) Close() error { return s.raw.Close() }

// pieces are the records of a chunk, one for each row, or only a watermark.
type pieces struct {
	source    *source
	list      []piece
	rows      int
	marks     []int64
	originals map[int32]connectors.Original
}

func (p *pieces) Decode(w *plan.Worker, _ plan.Fail) (*record.Batch, int, error) {
	route := p.source.route
	c := plan.Local(w, p.source, func() *cargo { return newCargo(route.Schema) })
	c.reset()
	for _, piece := range p.list {
		err := c.add(piece)
		if err == nil && piece.flags.has(hasTimes) != route.EventTime {
			err = errDamaged
		}
		if err != nil {
			return nil, 0, fmt.Errorf("%s: %w", p.source.place(piece.offset), err)
		}
	}
	if p.originals = c.originals; len(c.marks) > 0 {
		// The watermark after a row is the one that the next row met.
		c.marks = append(c.marks, c.marks[c.Len-1])
		p.marks = c.marks[1:]
	}
	return c.Batch, c.Len, nil
}

// Watermarks implements connectors.Timed.
func (p *pieces) Watermarks() []int64 { return p.marks }

func (p *pieces) Describe(index int) connectors.Original {
	if original, ok := p.originals[int32(index)]; ok {
		return original
	}
	list := p.list
	for ; index >= list[0].rows; list = list[1:] {
		index -= list[0].rows
	}
	return connectors.Original{Place: p.source.place(list[0].offset), Derived: true}
}

func (*pieces) Release() {}
