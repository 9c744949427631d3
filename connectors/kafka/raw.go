package kafka

import (
	"context"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/epochs"
	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/plan/options"
)

// This file reads and writes topics of weir's own, whose values are bytes in no table's format.

func (b *Brokers) rawSettings(topic string) *settings {
	s := &settings{properties: b.table.properties, topics: []string{topic}}
	s.group, s.isolation, s.createTopics = "", wire.ReadCommitted, false
	s.scan = scanSettings{end: bound{mode: unbounded}, checkTopicID: true}
	s.sink = sinkSettings{exactlyOnce: true, idPrefix: "weir", epochs: epochs.ReadOptions(options.New(nil))}
	return s
}

// RawSink returns a sink that commits epochs to a topic. Its Write takes what a [Packer] makes; it has no Encode.
func (b *Brokers) RawSink(topic string) connectors.Sink {
	s := b.rawSettings(topic)
	return epochs.New(rawTarget{&transactionalTarget{writer: &writer{settings: s}}}, s.sink.epochs)
}

type rawTarget struct{ *transactionalTarget }

func (t rawTarget) Info() connectors.SinkInfo { return connectors.SinkInfo{Identity: t.identity()} }

// Packer makes the payloads of a raw sink. Payloads that are joined end to end are a payload too.
type Packer struct {
	topic string
	units unitBuilder
}

// NewPacker returns a packer for one goroutine.
func (b *Brokers) NewPacker(topic string) *Packer {
	return &Packer{topic, unitBuilder{codec: b.table.codec, limit: b.table.batchBytes}}
}

// Add copies a value for a partition.
func (p *Packer) Add(partition int, value []byte) {
	to := p.units.builder(wire.Partition{Topic: p.topic, Index: int32(partition)})
	p.units.add(to, time.Now().UnixMilli(), nil, value, wire.NoHeaders)
}

// Finish returns the payload, which is valid until the next Add.
func (p *Packer) Finish() ([]byte, error) { return p.units.finish() }

// RawSource reads the committed values of one partition. Its methods are those of a connectors.Source.
type RawSource struct {
	source    source
	partition wire.Partition
}

// NewRawSource does no I/O.
func (b *Brokers) NewRawSource(topic string, partition int) *RawSource {
	id := wire.Partition{Topic: topic, Index: int32(partition)}
	return &RawSource{source{settings: b.rawSettings(topic), only: id.String()}, id}
}

// Partition is the name that the source's position has.
func (r *RawSource) Partition() string { return r.source.only }

// Open fails if the position's record has been deleted.
func (r *RawSource) Open(ctx context.Context, env connectors.Env, from connectors.Position) (connectors.Position, error) {
	start, err := r.source.Open(ctx, env, []connectors.Position{from})
	if err != nil {
		return from, err
	}
	return start[0], nil
}

// Value is a record of a raw topic.
type Value struct {
	Offset int64
	Data   []byte
	// After is the position that follows it.
	After connectors.Position
}

// Read returns a chunk's values, which are the caller's to keep, in place of its Records.
func (r *RawSource) Read(ctx context.Context) ([]Value, connectors.Chunk, error) {
	chunk, err := r.source.Read(ctx)
	read, ok := chunk.Records.(*batches)
	if !ok {
		return nil, chunk, err
	}
	defer read.Release()
	if err := read.parse(); err != nil {
		return nil, chunk, err
	}
	values := make([]Value, len(read.records.List))
	data := make([]byte, 0, len(read.records.Data))
	reader, rest := r.source.reader, read.list
	reader.mu.Lock()
	defer reader.mu.Unlock()
	for i, record := range read.records.List {
		start := len(data)
		rest = batchesFrom(rest, record.Offset)
		data = append(data, read.records.Bytes(record.Value, record.NullValue)...)
		values[i] = Value{record.Offset, data[start:], reader.partitions[0].positionAt(record.Offset+1, rest[0].LeaderEpoch())}
	}
	chunk.Records = nil
	return values, chunk, nil
}

// Trim deletes the records before an offset.
func (r *RawSource) Trim(ctx context.Context, offset int64) error {
	return r.source.kafka.DeleteRecords(ctx, wire.Cursor{Partition: r.partition, Offset: offset})
}

func (r *RawSource) QuietSince(moment time.Time) bool { return r.source.QuietSince(moment) }

func (r *RawSource) Close() error { return r.source.Close() }
