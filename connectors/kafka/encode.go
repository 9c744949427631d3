package kafka

import (
	"errors"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/compress"

	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/connectors/tableformat"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// encoder is what a worker keeps from batch to batch.
type encoder struct {
	*writer
	unitBuilder
	keys, values encoded
	failed       []bool
	headers      []byte
	routes       map[string]*route
	// worker numbers this encoder, and turn is the count that picks the partition of a record without a key.
	worker, turn int
	// The places of the metadata columns, or -1.
	topicColumn, timeColumn, headersColumn int
}

// encoded is the keys or the values of a batch.
type encoded struct {
	data  []byte
	spans []record.Span
	// nulls is the column whose NULLs are written as null, if there is one.
	nulls *record.Vector
}

// route has a builder for each partition of a topic.
type route struct {
	topic    string
	indexes  []int
	builders []*partitionBuilder
}

func (s *writer) newEncoder() *encoder {
	units := unitBuilder{codec: s.codec, limit: s.batchBytes}
	if s.sink.flushRows > 0 {
		units.codec = compress.None // The buffer takes the batches apart again.
	}
	return &encoder{
		writer: s, unitBuilder: units, routes: map[string]*route{}, worker: int(s.workers.Add(1) - 1),
		topicColumn: s.metadataColumn("topic"), timeColumn: s.metadataColumn("timestamp"), headersColumn: s.metadataColumn("headers"),
	}
}

// Encode turns rows into a unit.
func (s *writer) Encode(w *plan.Worker, rows *record.Batch, fail plan.Fail) ([]byte, error) {
	e := plan.Local(w, s, s.newEncoder)
	if err := e.encodeColumns(w, rows, fail); err != nil {
		return nil, err
	}
	err := e.addRecords(rows, fail)
	unit, finishErr := e.finish()
	return unit, errors.Join(err, finishErr)
}

func (e *encoder) encodeColumns(w *plan.Worker, rows *record.Batch, fail plan.Fail) error {
	e.failed = append(e.failed[:0], make([]bool, rows.Len)...)
	failOnce := func(row int, cause error) error {
		if e.failed[row] {
			return nil
		}
		e.failed[row] = true
		return fail(row, cause)
	}
	if e.key != nil {
		keys := rows.Pick(e.keyColumns)
		keys.Changes = nil
		if err := e.keys.encode(w, e.key, keys, failOnce); err != nil {
			return err
		}
	}
	values := *rows
	if e.upsert {
		values.Changes = nil
	}
	return e.values.encode(w, e.value, &values, func(row int, cause error) error {
		if e.upsert && rows.Change(row).Retracts() {
			return nil // A tombstone has no use for its value.
		}
		return failOnce(row, cause)
	})
}

func (p *encoded) encode(w *plan.Worker, codec *tableformat.Codec, rows *record.Batch, fail plan.Fail) (err error) {
	if p.nulls = nil; carriesNull(codec) {
		p.nulls = rows.Columns[codec.Held[0]]
	}
	p.data, p.spans, err = codec.Encode(w, p.data[:0], p.spans[:0], rows, false, func(row int, cause error) error {
		if p.nulls != nil && p.nulls.IsNull(row) {
			return nil // The format has no bytes for NULL, but Kafka has null.
		}
		return fail(row, cause)
	})
	p.data = notNull(p.data)
	return err
}

func (p *encoded) field(row int) []byte {
	if len(p.spans) == 0 || p.nulls != nil && p.nulls.IsNull(row) {
		return nil
	}
	return p.data[p.spans[row].Start:][:p.spans[row].Len]
}

func (e *encoder) addRecords(rows *record.Batch, fail plan.Fail) error {
	now, changelog := time.Now().UnixMilli(), e.value.Changelog()
	if e.sink.partitioner == "default" {
		e.turn = int(e.sticky.Add(1))
	}
	var to *route
	for row := range rows.Len {
		if e.failed[row] {
			continue
		}
		var err error
		millis := now
		if to == nil || e.topicColumn >= 0 {
			to, err = e.routeOf(rows, row, to)
		}
		if err == nil && e.timeColumn >= 0 {
			millis, err = e.timeOf(rows, row, now)
		}
		if err != nil {
			if errors.As(err, new(refusedRow)) {
				err = fail(row, err)
			}
			if err != nil {
				return err
			}
			continue
		}
		key, value, headers := e.keys.field(row), e.values.field(row), wire.NoHeaders
		if e.upsert && rows.Change(row).Retracts() {
			value = nil
		}
		if e.headersColumn >= 0 {
			e.headers = encodeHeaders(e.headers[:0], rows.Columns[e.headersColumn], row)
			headers = e.headers
		}
		e.add(to.builders[e.pick(to, key, changelog)], millis, key, value, headers)
	}
	return nil
}

// refusedRow is a fault of one row, not of the job.
type refusedRow struct{ error }

// routeOf returns the route to a row's topic, which is often that of the row before.
func (e *encoder) routeOf(rows *record.Batch, row int, last *route) (*route, error) {
	var topic string
	switch {
	case e.topicColumn >= 0 && !rows.Columns[e.topicColumn].IsNull(row):
		topic = rows.Columns[e.topicColumn].Text(row)
	case len(e.topics) == 1:
		topic = e.topics[0]
	default:
		return nil, refusedRow{errors.New("the row's topic is NULL")}
	}
	if last != nil && last.topic == topic {
		return last, nil
	}
	return e.route(topic)
}

func (e *encoder) timeOf(rows *record.Batch, row int, now int64) (millis int64, err error) {
	column := rows.Columns[e.timeColumn]
	if column.IsNull(row) {
		return now, nil
	}
	if millis = e.timeMillis(column.Ints[row], column.Type); millis < 0 {
		return 0, refusedRow{fmt.Errorf("column %q: a record's timestamp cannot be before 1970", e.columns[e.timeColumn].Name)}
	}
	return millis, nil
}

func (e *encoder) route(topic string) (*route, error) {
	known, err := e.describe(topic)
	if err != nil {
		return nil, err
	}
	to := e.routes[known.Name]
	if to == nil {
		to = &route{topic: known.Name}
		e.routes[known.Name] = to
	}
	for index := len(to.indexes); index < int(known.Partitions); index++ {
		to.indexes = append(to.indexes, index)
		to.builders = append(to.builders, e.builder(wire.Partition{Topic: known.Name, Index: int32(index)}))
	}
	return to, nil
}

// pick chooses a record's partition.
func (e *encoder) pick(to *route, key []byte, changelog bool) int {
	fixed := e.sink.partitioner == "fixed"
	switch {
	case len(to.indexes) == 1:
		return 0
	case key != nil && !fixed:
		return kafkago.Murmur2Balancer{}.Balance(kafkago.Message{Key: key}, to.indexes...)
	case changelog, e.upsert:
		return 0 // Spread over partitions, a row's changes would be read out of order.
	case fixed:
		return e.worker % len(to.indexes)
	case e.sink.partitioner == "round-robin":
		e.turn++
	}
	return e.turn % len(to.indexes)
}
