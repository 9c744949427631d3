package rabbitmq

import (
	"fmt"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// messages is a chunk: a run of deliveries from one channel.
type messages struct {
	from *consumer
	data []byte
	// bodies and envelopes have an entry for each message. So has details, if the table has metadata.
	bodies    []record.Span
	envelopes []envelope
	details   []amqp.Delivery
	// size counts the messages' bytes and what is kept about them.
	size int
	// last is the latest delivery, even if that was dropped as a repeat.
	last envelope
	// firstStamp and lastStamp are those of the first delivery and the latest.
	firstStamp, lastStamp stamp
}

type envelope struct {
	tag uint64
	// position is the message's offset in a stream, or else its number among the job's deliveries.
	position int64
	// id is the unique ID if the job has one, or else the message ID.
	id string
	// fault fails the record before it is decoded.
	fault error
}

func (m *messages) add(d *amqp.Delivery, e envelope, keepDetails bool) {
	const overhead = 64
	if m.lastStamp = (stamp{d.MessageId, d.CorrelationId, d.Timestamp.Unix()}); len(m.bodies) == 0 {
		m.firstStamp = m.lastStamp
	}
	m.bodies = append(m.bodies, record.Span{Start: uint32(len(m.data)), Len: uint32(len(d.Body))})
	m.data, m.envelopes, m.last = append(m.data, d.Body...), append(m.envelopes, e), e
	m.size += len(d.Body) + overhead
	if keepDetails {
		d.Body = nil
		m.details = append(m.details, *d)
	}
}

func (m *messages) body(index int) []byte {
	return m.data[m.bodies[index].Start:][:m.bodies[index].Len]
}

// keep drops the messages for which wanted is false.
func (m *messages) keep(wanted func(envelope) bool) {
	kept := 0
	for i, e := range m.envelopes {
		if !wanted(e) {
			continue
		}
		if m.envelopes[kept], m.bodies[kept] = e, m.bodies[i]; m.details != nil {
			m.details[kept] = m.details[i]
		}
		kept++
	}
	m.envelopes, m.bodies = m.envelopes[:kept], m.bodies[:kept]
}

func (m *messages) Decode(w *plan.Worker, fail plan.Fail) (*record.Batch, int, error) {
	s := m.from.source
	decoded, err := m.decodeBodies(w, fail)
	if err != nil {
		return nil, 0, err
	}
	return s.codec.Join(w, decoded, func(column plan.Column, v *record.Vector, origins []int32) {
		get := propertyNamed(column.Metadata).get
		for _, origin := range origins {
			appendValue(v, get(&m.details[origin]), s.zone)
		}
	}), len(m.bodies), nil
}

func (m *messages) decodeBodies(w *plan.Worker, fail plan.Fail) (*record.Batch, error) {
	decoder := m.from.source.codec.Decoder(w)
	if !slices.ContainsFunc(m.envelopes, func(e envelope) bool { return e.fault != nil }) {
		return decoder.Decode(m.data, m.bodies, fail)
	}
	var sound []int32
	var bodies []record.Span
	for i, e := range m.envelopes {
		if e.fault == nil {
			sound, bodies = append(sound, int32(i)), append(bodies, m.bodies[i])
		} else if err := fail(i, e.fault); err != nil {
			return nil, err
		}
	}
	decoded, err := decoder.Decode(m.data, bodies, func(i int, cause error) error { return fail(int(sound[i]), cause) })
	if err != nil {
		return nil, err
	}
	rows := *decoded
	rows.Origins = make([]int32, rows.Len)
	for row, origin := range decoded.Origins {
		rows.Origins[row] = sound[origin]
	}
	return &rows, nil
}

func (m *messages) Describe(index int) connectors.Original {
	e, unit := m.envelopes[index], "delivery"
	if m.from.kind == stream {
		unit = "offset"
	}
	place := fmt.Sprintf("queue %s, %s %d", m.from.queue, unit, e.position)
	if e.id != "" {
		place += ", ID " + record.Quote([]byte(e.id))
	}
	return connectors.Original{Place: place, Data: m.body(index)}
}

func (m *messages) Reject(index int) bool {
	return m.from.source.consuming.reject && m.from.reject(m.envelopes[index].tag)
}

func (m *messages) Release() {}
