package rabbitmq

import (
	"context"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/connectors/tableformat"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
)

const (
	// gathering is the least time between two small chunks. A lone message does not wait.
	gathering = 2 * time.Millisecond
	// quiet is how long nothing must come for the queue to count as caught up.
	quiet = 200 * time.Millisecond
	// suspectLulls is after how many such times a stream that was resumed should have delivered something.
	suspectLulls    = 10
	backlogInterval = 5 * time.Second
	reconnectPause  = 100 * time.Millisecond
)

type source struct {
	*settings
	codec *tableformat.Codec
	zone  *time.Location
	// required are the metadata columns that cannot be NULL, though a message may lack their values.
	required    []plan.Column
	hasMetadata bool
	env         connectors.Env
	// kind is the queue's type. Partition says whether positions are a stream's offsets, and may not change.
	kind, partition string

	// consumer is nil while there is no connection.
	consumer atomic.Pointer[consumer]
	backlog  atomic.Int64

	// The rest is Read's. Requested is the position at which a checkpoint was last asked for.
	bookmark
	requested int64
	memory    *memory
	live      []connectors.Partition
	// nextTake is when a chunk that is not full may next be taken.
	nextTake time.Time
	warned   bool
}

func newSource(table *plan.Table, set options.Set) (connectors.Source, error) {
	s := &source{settings: readSettings(set, true), zone: table.Zone}
	if s.queue == nil {
		set.Required("queue")
		return nil, set.Err()
	}
	for _, column := range table.Columns {
		if p := propertyNamed(column.Metadata); p != nil && !column.Unused {
			if err := p.check(column); err != nil {
				return nil, err
			}
			if s.hasMetadata = true; p.typ.Nullable && !column.Type.Nullable && !table.Module {
				s.required = append(s.required, column)
			}
		}
	}
	s.kind = s.queue.kind()
	var err error
	s.codec, err = tableformat.ForReading(table, set, "", inBody)
	return s, err
}

func (s *source) Info() connectors.SourceInfo {
	info := connectors.SourceInfo{
		Identity:  s.broker.String() + "?queue=" + url.QueryEscape(s.queue.name),
		Guarantee: connectors.AtLeastOnce, Broker: true, Changelog: s.codec.Changelog(),
	}
	if s.queue.name == "" && s.exchange != nil {
		info.Identity = s.broker.String() + "?exchange=" + url.QueryEscape(s.exchange.name)
	}
	if s.queue.fleeting() {
		info.Guarantee = connectors.NoReplay
	} else if s.kind == stream || s.consuming.uniqueID != nil {
		info.Guarantee = connectors.ExactlyOnce
	}
	return info
}

func (s *source) Open(ctx context.Context, env connectors.Env, resume []connectors.Position) ([]connectors.Position, error) {
	s.env, s.bookmark = env, newBookmark(s.consuming.start)
	var note string
	if len(resume) > 0 {
		s.bookmark, s.partition, s.consuming.start = bookmarkAt(resume[0]), resume[0].Partition, nil
	}
	if len(resume) > 0 && s.since.IsZero() {
		note = resume[0].Note
	}
	if s.consuming.uniqueID != nil {
		s.memory = newMemory(s.consuming.remembered, note)
	}
	s.requested = s.next
	if err := firstContact.Do(ctx, "", func() error { return s.connect(ctx) }); err != nil {
		return nil, s.explain(err)
	}
	if s.Info().Guarantee == connectors.AtLeastOnce {
		env.Log.Info("a queue is read at least once; for exactly once, set source.unique-id or use a stream", "queue", s.queue.name)
	}
	return s.progress(), nil
}

func (s *source) explain(err error) error { return fmt.Errorf("%s: %w", s.Info().Identity, err) }

func (s *source) progress() []connectors.Position {
	p := connectors.Position{Partition: s.partition, Offset: s.next, After: s.after}
	if !s.since.IsZero() {
		p.Note = sincePrefix + s.since.UTC().Format(time.RFC3339)
	} else if s.memory != nil {
		p.Note = s.memory.note()
	}
	return []connectors.Position{p}
}

// liveness returns the partitions if they are news.
func (s *source) liveness(caughtUp bool) []connectors.Partition {
	if s.live != nil && s.live[0].CaughtUp == caughtUp {
		return nil
	}
	s.live = []connectors.Partition{{Name: s.partition, CaughtUp: caughtUp}}
	return s.live
}

func (s *source) Read(ctx context.Context) (connectors.Chunk, error) {
	for {
		chunk, err := s.read(ctx)
		switch {
		case err != nil && ctx.Err() != nil:
			return chunk, ctx.Err()
		case retry.IsTransient(err):
			s.env.Log.Warn("lost the subscription; reconnecting", "from", s.Info().Identity, "cause", err)
			s.consumer.Swap(nil).close()
			chunk.Live = s.liveness(false)
		case err != nil:
			return chunk, s.explain(err)
		}
		if chunk.Progress != nil || chunk.Live != nil {
			return chunk, nil
		}
	}
}

// read may return an empty chunk.
func (s *source) read(ctx context.Context) (chunk connectors.Chunk, err error) {
	c := s.consumer.Load()
	if c == nil {
		return chunk, s.reconnect(ctx)
	}
	// Asked for any earlier, the checkpoint could come before the chunk that filled the window.
	if c.kind != stream && 2*(s.next-s.requested) >= c.window.Load() {
		s.requested = s.next
		s.env.RequestCheckpoint()
	}
	if c.window.Load() > 1 {
		time.Sleep(time.Until(s.nextTake))
	}
	taken, more, err := c.take()
	if taken != nil {
		if !more {
			s.nextTake = time.Now().Add(gathering)
		}
		return s.chunkOf(c, taken)
	} else if err != nil {
		return chunk, err
	}
	select {
	case <-c.arrived:
	case <-ctx.Done():
		return chunk, ctx.Err()
	case <-time.After(quiet):
		if c.lulls++; c.lulls == suspectLulls && s.after != "" && c.received.Load() == 0 {
			// The broker does not tell where a stream ends, and holds back all that comes before the offset.
			s.env.Log.Warn("the stream has not delivered the message that the job read last; if it was made anew, the job reads nothing from it, and --fresh starts over",
				"queue", c.queue, "offset", s.next-1)
		}
		chunk.Live = s.liveness(int64(c.received.Load()-c.settled.Load()) < c.window.Load())
	}
	return chunk, nil
}

func (s *source) reconnect(ctx context.Context) error {
	if err := retry.Sleep(ctx, reconnectPause); err != nil {
		return err
	}
	return retry.Policy{Log: s.env.Log}.Do(ctx, "reading "+s.Info().Identity, func() error { return s.connect(ctx) })
}

func (s *source) chunkOf(c *consumer, taken *messages) (chunk connectors.Chunk, err error) {
	reached := bookmark{next: taken.last.position + 1}
	if c.kind == stream {
		reached.after = taken.lastStamp.fingerprint(taken.body(len(taken.bodies) - 1))
	}
	if first := taken.envelopes[0]; c.kind == stream && first.tag == 1 {
		if err := s.check(first.position, taken.firstStamp.fingerprint(taken.body(0)), s.env.Log); err != nil {
			return chunk, err
		}
		taken.keep(func(e envelope) bool { return e.position >= s.next })
	}
	if c.kind == stream {
		c.acknowledge(taken.last.tag) // To a stream this only grants credit.
	}
	if returns := c.returns.Load(); returns > 2 && !s.warned {
		s.warned = true
		s.env.Log.Warn("a message keeps coming back; at the queue's delivery limit the broker dead-letters or drops it",
			"queue", c.queue, "deliveries", returns+1)
	}
	taken.from, s.bookmark = c, reached
	if s.memory != nil {
		taken.keep(func(e envelope) bool { return e.id == "" || s.memory.isNew(e.id) })
	}
	chunk = connectors.Chunk{
		Partition: s.partition, Progress: s.progress(), Live: s.liveness(false), Bytes: int64(len(taken.data)), Backlog: s.backlog.Load(),
	}
	if len(taken.envelopes) > 0 {
		chunk.Records = taken
	}
	return chunk, nil
}

// Commit acknowledges only what came on the present link. The broker has requeued the rest.
func (s *source) Commit(ctx context.Context, positions []connectors.Position) error {
	if c := s.consumer.Load(); c != nil && c.kind != stream && len(positions) > 0 && positions[0].Offset > c.base {
		defer c.abortOn(ctx)()
		c.acknowledge(uint64(positions[0].Offset - c.base))
	}
	return nil
}

func (s *source) Close() error {
	if c := s.consumer.Swap(nil); c != nil {
		c.close()
	}
	return nil
}
