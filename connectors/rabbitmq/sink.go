package rabbitmq

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
)

// replayLimit is about the most messages that are published again after a kill, so that a reader need remember only so many IDs.
const replayLimit = 50_000

// sink writes through: a barrier waits until the broker has confirmed every message.
type sink struct {
	*encoder
	publisher
	// numbered counts the messages of the run, and requested is that count when a checkpoint was last asked for or taken.
	numbered, requested uint64
	ids                 []byte
	idEnds              []int
}

func newSink(table *plan.Table, set options.Set) (connectors.Sink, error) {
	s := &sink{settings: readSettings(set, false)}
	var err error
	if s.encoder, err = newEncoder(table, set, s.publishing); err != nil {
		return nil, err
	}
	if s.exchange == nil && s.fixed.key == "" && !s.sets("routing-key") {
		set.Failf("queue", "is required, unless an exchange or a routing-key says where messages go")
	}
	if q := s.queue; q != nil && q.exclusive {
		// It belongs to the connection that reads it.
		s.queues = s.queues[1:]
		s.bindings = slices.DeleteFunc(s.bindings, func(b binding) bool { return b.exchange == "" && b.queue == q.name })
	}
	return s, set.Err()
}

func (s *sink) Info() connectors.SinkInfo {
	return connectors.SinkInfo{Identity: s.identity(), Guarantee: connectors.AtLeastOnce, Accepts: s.codec.Accepts()}
}

func (p *publisher) identity() string {
	if p.exchange != nil {
		return p.broker.String() + "?exchange=" + url.QueryEscape(p.exchange.name)
	}
	return p.broker.String() + "?queue=" + url.QueryEscape(p.publishing.fixed.key)
}

func (s *sink) Open(ctx context.Context, env connectors.Env, state io.Reader) error {
	s.env = env
	if state != nil {
		if err := binary.Read(state, binary.BigEndian, &s.numbered); err != nil {
			return fmt.Errorf("%s: reading the checkpoint: %w", s.identity(), err)
		}
	}
	s.requested = s.numbered
	if !s.publishing.confirmed {
		env.Log.Warn("sink.confirm is off, so a broker that fails may lose what it was sent", "to", s.identity())
	}
	return s.explain(ctx, firstContact.Do(ctx, "", func() error { return s.connect(ctx) }))
}

func (s *sink) Write(ctx context.Context, payload any) error {
	batch := payload.([]outgoing)
	s.identify(batch)
	if s.env.Durable && s.numbered-s.requested >= replayLimit {
		s.requested = s.numbered
		s.env.RequestCheckpoint()
	}
	return s.explain(ctx, s.publish(ctx, batch))
}

// identify gives each message without an ID one that a replay gives it again: the run, its number, and a hash of what
// it says. With the number alone, a replay in another order would have readers drop messages that they never saw.
func (s *sink) identify(batch []outgoing) {
	s.ids, s.idEnds = s.ids[:0], s.idEnds[:0]
	seed := xxh3.HashString(s.env.Step)
	for i := range batch {
		s.numbered++
		s.ids = strconv.AppendUint(append(append(s.ids, s.env.Run...), '-'), s.numbered, 10)
		s.ids = strconv.AppendUint(append(s.ids, '-'), batch[i].hash(seed, len(s.columns) > 0), 32)
		s.idEnds = append(s.idEnds, len(s.ids))
	}
	ids, start := string(s.ids), 0
	for i, end := range s.idEnds {
		if batch[i].MessageId == "" {
			batch[i].MessageId = ids[start:end]
		}
		start = end
	}
}

func (m *message) hash(seed uint64, propertiesVary bool) uint64 {
	hash := xxh3.HashSeed(m.Body, seed)
	if !propertiesVary {
		return hash
	}
	for _, text := range []string{m.key, m.ContentType, m.ContentEncoding, m.CorrelationId, m.ReplyTo, m.Expiration, m.Type, m.UserId, m.AppId} {
		hash = xxh3.HashStringSeed(text, hash)
	}
	for name, value := range m.Headers {
		text, _ := headerText(value).(string)
		hash += xxh3.HashStringSeed(text, xxh3.HashString(name)) // A sum does not depend on the order of a map.
	}
	return hash + uint64(m.Timestamp.Unix())<<16 + uint64(m.Priority)<<8 + uint64(m.DeliveryMode)
}

func (s *sink) Prepare(ctx context.Context, _ connectors.Barrier, state io.Writer) error {
	if err := s.flush(ctx); err != nil {
		return s.explain(ctx, err)
	}
	s.requested = s.numbered
	return binary.Write(state, binary.BigEndian, s.numbered)
}

func (s *sink) explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%s: %w", s.identity(), err)
}

func (s *sink) Commit(context.Context) error { return nil }

func (s *sink) Close() error {
	s.disconnect()
	return nil
}
