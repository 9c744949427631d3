//go:build e2e

package kafka_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/record"
	"github.com/weirstream/weir/services/servicetest"
)

func newPeer(t *testing.T) *peer {
	p := peerAt(t, servicetest.Env(t, "WEIR_KAFKA"))
	p.outage = func() (mend func()) { return servicetest.Freeze(t, "kafka") }
	p.shutdown = func() (mend func()) {
		servicetest.Stop(t, "kafka")
		return func() { servicetest.Start(t, "kafka") }
	}
	return p
}

// A broker that starts without the end of a log is what an unclean election makes the leader.
func TestALogThatWasCutBackIsRefused(t *testing.T) {
	p := newPeer(t)
	topic := p.topic(1)
	segment := segmentOf(t, topic, 0)
	p.put(topic, 0, "kept")
	kept, err := os.Stat(segment)
	weirtest.Must(t, err)
	r := read(t, p.table(topic))
	r.take(1)
	before := r.checkpoint()
	p.put(topic, 0, "lost")
	r.take(2)
	weirtest.Must(t, r.Close())
	running := read(t, p.table(topic), r.checkpoint()...)
	unread := read(t, p.table(topic, "scan.startup.mode", "latest-offset"))
	weirtest.Must(t, unread.Close())

	mend := p.shutdown()
	weirtest.Must(t, os.Truncate(segment, kept.Size()))
	mend()
	p.awaitLeaders(topic, 1)
	p.put(topic, 0, "would be skipped", "new")

	weirtest.Fails(t, running.failure(), "was cut back to before offset 2")
	weirtest.Fails(t, read(t, p.table(topic), r.checkpoint()...).failure(), "was cut back to before offset 2")
	weirtest.Fails(t, read(t, p.table(topic), unread.checkpoint()...).failure(), "was cut back to before offset 2")
	weirtest.Same(t, read(t, p.table(topic), before...).take(2), "would be skipped", "new")
}

func TestLogAppendTime(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	topic := p.topic(1, "message.timestamp.type", "LogAppendTime")
	p.produce(&kgo.Record{Topic: topic, Value: []byte("a"), Timestamp: time.UnixMilli(1000)}, &kgo.Record{Topic: topic, Value: []byte("b"), Timestamp: time.UnixMilli(5000)})
	millis := metadata("timestamp")
	millis.Type = record.Of(record.Int64)
	var want []string
	for _, r := range p.consume(topic) {
		want = append(want, fmt.Sprintf("%s, %d, LogAppendTime", r.Value, r.Timestamp.UnixMilli()))
	}
	weirtest.Same(t, read(t, withColumns(p.table(topic), column("line", record.String), millis, metadata("timestamp-type"))).all(), want...)
}

func TestCompactedTopic(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	topic := p.topic(1, "cleanup.policy", "compact", "segment.ms", "50", "min.cleanable.dirty.ratio", "0.001")
	keyed := func(values ...string) []*kgo.Record {
		list := records(topic, 0, values...)
		for _, r := range list {
			r.Key = r.Value[:1]
		}
		return list
	}
	p.produce(keyed("a1", "b1", "c1", "d1")...) // Loses its first and last records.
	p.produce(keyed("a2", "d2")...)             // Loses all.
	p.produce(keyed("a3", "d3")...)
	weirtest.Eventually(t, "the log is compacted", func() bool {
		time.Sleep(100 * time.Millisecond)
		p.produce(keyed("z")...)
		return p.values(topic)[2] == "a3"
	})
	until := func(offset string) []string {
		return []string{"scan.bounded.mode", "specific-offsets", "scan.bounded.specific-offsets", "partition:0,offset:" + offset}
	}
	weirtest.Same(t, read(t, p.table(topic, until("8")...)).all(), "b1", "c1", "a3", "d3")
	weirtest.Same(t, read(t, p.table(topic, until("5")...)).all(), "b1", "c1")
	weirtest.Same(t, read(t, p.table(topic), connectors.Position{Partition: topic + "-0", Offset: 3}).take(2)[:2], "a3", "d3")

	env, causes := environment(t), ""
	env.Reject = func(row []byte, cause error) error { causes += fmt.Sprintf("%s: %v", row, cause); return nil }
	write(t, p.table(topic), env).rows("no key").commit(1)
	if !strings.HasPrefix(causes, "no key: Kafka refused") || !strings.Contains(causes, "without key") {
		t.Errorf("got the dead letters %q", causes)
	}
}
