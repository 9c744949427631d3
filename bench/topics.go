package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"runtime"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/zeebo/xxh3"
)

// A broker is reached through franz-go, which shares no code with weir's client.
type broker struct {
	ctx     context.Context
	address string
	client  *kgo.Client
	admin   *kadm.Client
	scratch []string
}

func (h *harness) connectKafka() (*broker, error) {
	address, err := h.address("kafka", "WEIR_KAFKA")
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0))
	if err != nil {
		return nil, err
	}
	return &broker{ctx: h.ctx, address: address, client: client, admin: kadm.NewClient(client)}, nil
}

// withBroker gives a measurement a connection of its own.
func withBroker(measure func(*harness, trial, *broker) (sample, error)) func(*harness, trial) (sample, error) {
	return func(h *harness, t trial) (sample, error) {
		b, err := h.connectKafka()
		if err != nil {
			return sample{}, err
		}
		defer b.close()
		return measure(h, t, b)
	}
}

func (b *broker) close() {
	if len(b.scratch) > 0 {
		_, _ = b.admin.DeleteTopics(b.ctx, b.scratch...)
	}
	b.client.Close()
}

func partitions() int { return runtime.NumCPU() }

func (b *broker) create(topic string) error {
	// Deleted topics go at once, so that their write-back does not fall into the next run.
	// The peers stamp results with their event time, which is long past any retention.
	configs := map[string]*string{"file.delete.delay.ms": new("0"), "retention.ms": new("-1")}
	_, err := b.admin.CreateTopic(b.ctx, int32(partitions()), 1, configs, topic)
	return err
}

// scratchTopic creates a topic that close deletes.
func (b *broker) scratchTopic() (string, error) {
	topic := "scratch-" + rand.Text()
	b.scratch = append(b.scratch, topic)
	return topic, b.create(topic)
}

// liveRoute creates two empty topics, and writes a script that goes from one to the other until it is stopped.
func (b *broker) liveRoute(t trial, name, guarantee string) (r route, script string, err error) {
	from, fromErr := b.scratchTopic()
	to, toErr := b.scratchTopic()
	r = route{b.address, from, to}
	script, err = writeScript(t, name, r.tables(endless, guarantee, nil))
	return r, script, errors.Join(fromErr, toErr, err)
}

// closingID marks the record that ends each partition. Its time closes the last real windows for
// Kafka Streams, which knows no end of input. Results that carry it are not compared.
const closingID = `"id":"end"`

// inputTopic returns a topic that holds the trial's readings, keyed by sensor.
func (b *broker) inputTopic(t trial) (string, error) {
	topic := fmt.Sprint("readings-", t.lines, "-", partitions())
	if b.size(topic) == int64(t.lines+partitions()) {
		return topic, nil
	}
	log.Print("filling the topic ", topic)
	_, _ = b.admin.DeleteTopic(b.ctx, topic)
	if err := b.create(topic); err != nil {
		return "", err
	}
	produced := kgo.AbortingFirstErrPromise(b.client)
	send := func(partition int, line []byte) {
		line = bytes.Clone(line)
		key := sensorOf(line)
		b.client.Produce(b.ctx, &kgo.Record{Topic: topic, Partition: int32(partition), Key: key, Value: line}, produced.Promise())
	}
	err := eachLine(t.input, func(line []byte) { send(int(xxh3.Hash(sensorOf(line))%uint64(partitions())), line) })
	for partition := range partitions() {
		send(partition, fmt.Appendf(nil, `{%s,"ts":%d,"vc":0}`, closingID, epochMillis+365*24*time.Hour.Milliseconds()))
	}
	return topic, errors.Join(err, produced.Err())
}

func sensorOf(reading []byte) []byte {
	id, _, _ := bytes.Cut(bytes.TrimPrefix(reading, []byte(`{"id":"`)), []byte(`"`))
	return id
}

// size counts a topic's records. A topic that cannot be listed has none.
func (b *broker) size(topic string) (records int64) {
	starts, _ := b.admin.ListStartOffsets(b.ctx, topic)
	ends, _ := b.admin.ListEndOffsets(b.ctx, topic)
	ends.Each(func(o kadm.ListedOffset) { records += o.Offset })
	starts.Each(func(o kadm.ListedOffset) { records -= o.Offset })
	return records
}

func (b *broker) consumer(topic string, options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(b.address), kgo.ConsumeTopics(topic))...)
}

// digestTopic reads a topic's committed records.
func (b *broker) digestTopic(topic string) (d digest, err error) {
	ends, err := b.admin.ListEndOffsets(b.ctx, topic)
	if err := errors.Join(err, ends.Error()); err != nil {
		return d, err
	}
	unread := map[int32]int64{}
	ends.Each(func(o kadm.ListedOffset) {
		if o.Offset > 0 {
			unread[o.Partition] = o.Offset
		}
	})
	consumer, err := b.consumer(topic, kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return d, err
	}
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(b.ctx, 2*time.Minute)
	defer cancel()
	for len(unread) > 0 {
		fetches := consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return d, fmt.Errorf("reading the committed results: %w", err)
		}
		fetches.EachRecord(func(r *kgo.Record) {
			if !r.Attrs.IsControl() && !bytes.Contains(r.Value, []byte(closingID)) {
				d.add(r.Value)
			}
			if r.Offset+1 >= unread[r.Partition] {
				delete(unread, r.Partition)
			}
		})
	}
	if d.Rows == 0 {
		return d, errNoResults
	}
	return d, nil
}
