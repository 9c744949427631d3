package kafka_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/weirtest"
)

// patience bounds a wait for something that must happen, however loaded the machine.
const patience = 90 * time.Second

// peer is a cluster as another client, franz-go, sees it.
type peer struct {
	t       *testing.T
	address string
	admin   *kadm.Client
	// outage silences the cluster, and shutdown, which is slow, stops it. A test that calls either must not be parallel.
	outage, shutdown func() (mend func())
}

func peerAt(t *testing.T, address string) *peer {
	p := &peer{t: t, address: address}
	p.admin = kadm.NewClient(p.client())
	return p
}

func startFake(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	cluster, err := kfake.NewCluster(options...)
	weirtest.Must(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

func sorted(list []string) []string { return slices.Sorted(slices.Values(list)) }

func uniqueName() string { return "t" + strings.ToLower(rand.Text()[:10]) }

func (p *peer) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(p.address), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(20 * time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }),
	}, options...)...)
	weirtest.Must(p.t, err)
	p.t.Cleanup(client.Close)
	return client
}

// topic creates a topic. settings are names and values in turn.
func (p *peer) topic(partitions int32, settings ...string) string {
	return p.namedTopic(uniqueName(), partitions, settings...)
}

func (p *peer) namedTopic(name string, partitions int32, settings ...string) string {
	config := map[string]*string{}
	for pair := range slices.Chunk(settings, 2) {
		config[pair[0]] = &pair[1]
	}
	_, err := p.admin.CreateTopic(p.t.Context(), partitions, 1, config, name)
	weirtest.Must(p.t, err)
	p.t.Cleanup(func() { _, _ = p.admin.DeleteTopic(context.Background(), name) })
	p.awaitLeaders(name, partitions)
	return name
}

func (p *peer) awaitLeaders(name string, partitions int32) {
	weirtest.Eventually(p.t, "the topic has leaders", func() bool {
		ends, err := p.admin.ListEndOffsets(p.t.Context(), name)
		return err == nil && ends.Error() == nil && len(ends[name]) == int(partitions)
	})
}

func (p *peer) produceWith(client *kgo.Client, records ...*kgo.Record) {
	p.t.Helper()
	weirtest.Must(p.t, client.ProduceSync(p.t.Context(), records...).FirstErr())
}

func (p *peer) produce(records ...*kgo.Record) {
	p.t.Helper()
	client := p.client(kgo.ManualFlushing()) // So that the records share a batch.
	defer client.Close()
	first := kgo.AbortingFirstErrPromise(client)
	for _, r := range records {
		client.Produce(p.t.Context(), r, first.Promise())
	}
	weirtest.Must(p.t, client.Flush(p.t.Context()))
	weirtest.Must(p.t, first.Err())
}

func records(topic string, partition int32, values ...string) []*kgo.Record {
	list := make([]*kgo.Record, len(values))
	for i, value := range values {
		list[i] = &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)}
	}
	return list
}

func (p *peer) put(topic string, partition int32, values ...string) {
	p.t.Helper()
	p.produce(records(topic, partition, values...)...)
}

// ends returns a topic's end offsets, or nil if the brokers cannot say, and whether a transaction is open in it.
func (p *peer) ends(topic string) (ends map[int32]int64, open bool) {
	high, highErr := p.admin.ListEndOffsets(p.t.Context(), topic)
	stable, stableErr := p.admin.ListCommittedOffsets(p.t.Context(), topic)
	if errors.Join(highErr, stableErr, high.Error(), stable.Error()) != nil {
		return nil, false
	}
	ends = map[int32]int64{}
	for partition, end := range high[topic] {
		ends[partition], open = end.Offset, open || stable[topic][partition].Offset != end.Offset
	}
	return ends, open
}

// settled waits until a topic has no open transaction, and returns its end offsets.
func (p *peer) settled(topic string) (ends map[int32]int64) {
	weirtest.Eventually(p.t, "no transaction is open", func() (settled bool) {
		var open bool
		ends, open = p.ends(topic)
		return ends != nil && !open
	})
	return ends
}

// consume returns all that a read_committed reader sees, by partition and offset.
func (p *peer) consume(topic string) []*kgo.Record {
	p.t.Helper()
	ends := p.settled(topic)
	client := p.client(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond))
	defer client.Close()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	var all []*kgo.Record
	for partition, end := range ends {
		for ends[partition] > 0 {
			for _, r := range client.PollFetches(ctx).Records() {
				if r.Offset < ends[r.Partition] && !r.Attrs.IsControl() {
					all = append(all, r)
				}
				if r.Offset+1 >= ends[r.Partition] {
					ends[r.Partition] = 0
				}
			}
			if ctx.Err() != nil {
				p.t.Fatalf("partition %d did not reach offset %d", partition, end)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *kgo.Record) int { return int(a.Partition - b.Partition) })
	return all
}

func (p *peer) values(topic string) []string {
	p.t.Helper()
	var values []string
	for _, r := range p.consume(topic) {
		values = append(values, string(r.Value))
	}
	return values
}

func numbered(prefix string, count int) []string {
	values := make([]string, count)
	for i := range values {
		values[i] = fmt.Sprintf("%s%06d", prefix, i)
	}
	return values
}
