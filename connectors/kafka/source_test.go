package kafka_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/record"
)

func (p *peer) commitOffset(group, topic string, partition int32, offset int64) {
	offsets := kadm.Offsets{}
	offsets.AddOffset(topic, partition, offset, -1)
	weirtest.Must(p.t, p.admin.CommitAllOffsets(p.t.Context(), group, offsets))
}

func TestStartupAndBoundedModes(t *testing.T) {
	t.Parallel()
	p, group := newPeer(t), uniqueName()
	topic := p.topic(2, "retention.ms", "-1")
	list := append(records(topic, 0, "a0", "a1", "a2"), records(topic, 1, "b0", "b1")...)
	for i, r := range list {
		r.Timestamp = time.UnixMilli(int64(1000 * (1 + i%3)))
	}
	p.produce(list...)
	p.commitOffset(group, topic, 0, 2)
	const start, end, reset = "scan.startup.mode", "scan.bounded.mode", "properties.auto.offset.reset"
	for want, settings := range map[string][]string{
		"a0 a1 a2 b0 b1":  {},
		"a0 a1 a2 b0 b1 ": {end, "latest-offset"},
		"":                {start, "latest-offset"},
		"a2":              {start, "timestamp", "scan.startup.timestamp-millis", "2500"},
		"a1 a2 b0 b1":     {start, "specific-offsets", "scan.startup.specific-offsets", "partition:0,offset:1"},
		"a2 b1":           {start, "specific-offsets", "scan.startup.specific-offsets", "partition:1,offset:1", "properties.group.id", group},
		"a2 b0 b1":        {"properties.group.id", group, reset, "earliest"},
		"a2 ":             {"properties.group.id", group, reset, "latest"},
		"b0 b1":           {"scan.partitions", "1"},
		"a0 a1 b0 b1":     {end, "timestamp", "scan.bounded.timestamp-millis", "2500"},
		"a0 b0":           {end, "specific-offsets", "scan.bounded.specific-offsets", "partition:0,offset:1;partition:1,offset:1"},
		"a0 a1":           {start, "earliest-offset", end, "group-offsets", "properties.group.id", group, reset, "earliest"},
	} {
		t.Run(fmt.Sprint(len(settings), want), func(t *testing.T) {
			weirtest.Same(t, sorted(read(t, p.table(topic, settings...)).all()), strings.Fields(want)...)
		})
	}
	for message, settings := range map[string][]string{
		"set properties.auto.offset.reset": {"properties.group.id", group},
		"past the end of the log":          {start, "specific-offsets", "scan.startup.specific-offsets", "partition:0,offset:4"},
		"has no partition 2":               {"scan.partitions", "0;2"},
		"must match a whole name":          {"topic", "", "topic-pattern", topic[1:]},
	} {
		_, err := tryReading(t, p.table(topic, settings...), environment(t), nil)
		weirtest.Fails(t, err, message)
	}
}

func TestQuietPartitionKeepsItsPlace(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	topic := p.topic(2)
	p.put(topic, 1, "old")
	table := p.table(topic, "scan.startup.mode", "latest-offset")
	checkpoint := read(t, table).checkpoint()
	p.put(topic, 1, "while down")
	weirtest.Same(t, read(t, table, checkpoint...).all(), "while down")
}

func TestOnlyCommittedRecordsAndBoundedReadsEnd(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	topic := p.topic(1)
	first, second := p.client(kgo.TransactionalID(uniqueName())), p.client(kgo.TransactionalID(uniqueName()))
	begin := func(client *kgo.Client, value string) {
		weirtest.Must(t, client.BeginTransaction())
		p.produceWith(client, records(topic, 0, value)...)
	}
	begin(first, "aborted")
	begin(second, "a")
	p.put(topic, 0, "b")
	weirtest.Must(t, first.EndTransaction(t.Context(), kgo.TryAbort))
	begin(first, "c")
	weirtest.Must(t, second.EndTransaction(t.Context(), kgo.TryCommit))
	weirtest.Must(t, first.EndTransaction(t.Context(), kgo.TryCommit))
	p.settled(topic)
	table := p.table(topic, "scan.bounded.mode", "latest-offset")
	r := read(t, table)
	atStart := r.checkpoint()
	weirtest.Same(t, r.all(), "a", "b", "c")

	begin(second, "open")
	p.put(topic, 0, "behind an open transaction")
	weirtest.Same(t, read(t, table).all(), "a", "b", "c")
	weirtest.Must(t, second.EndTransaction(t.Context(), kgo.TryCommit))
	p.settled(topic)
	weirtest.Same(t, read(t, table, atStart...).all(), "a", "b", "c")
	weirtest.Same(t, read(t, table, r.checkpoint()...).all())
}

func TestEveryCodecFromInsideABatch(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	topic := p.topic(1)
	var want []string
	for i, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(), kgo.NoCompression()} {
		values := numbered(fmt.Sprint("codec", i), 3000)
		p.produceWith(p.client(kgo.ProducerBatchCompression(codec), kgo.ProducerLinger(50*time.Millisecond)), records(topic, 0, values...)...)
		want = append(want, values...)
	}
	table := p.table(topic, "properties.max.partition.fetch.bytes", "1000")
	weirtest.Same(t, read(t, table, connectors.Position{Partition: topic + "-0", Offset: 7}).all(), want[7:]...)
}

func TestExpiredOffsetIsAnError(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	topic := p.topic(1)
	p.put(topic, 0, "a", "b", "c")
	running := read(t, p.table(topic))
	offsets := kadm.Offsets{}
	offsets.AddOffset(topic, 0, 2, -1)
	deleted, err := p.admin.DeleteRecords(t.Context(), offsets)
	weirtest.Must(t, err)
	weirtest.Must(t, deleted.Error())
	_, err = tryReading(t, p.table(topic), environment(t), running.checkpoint())
	weirtest.Fails(t, err, "offset 0 has expired: the log now starts at 2")
	weirtest.Fails(t, running.failure(), "offset 0 has expired: the log now starts at 2")
}

func TestGroupOffsetsAndLostState(t *testing.T) {
	t.Parallel()
	p, group, env := newPeer(t), uniqueName(), environment(t)
	topic := p.topic(1)
	p.put(topic, 0, "a", "b", "c")
	env.Stateful = true
	for _, commit := range []string{"false", "true"} {
		table := p.table(topic, "properties.group.id", group, "properties.auto.offset.reset", "earliest", "commit.offsets.on.checkpoint", commit)
		r, err := tryReading(t, table, env, nil)
		weirtest.Must(t, err)
		weirtest.Same(t, r.all(), "a", "b", "c")
		weirtest.Must(t, r.Commit(t.Context(), r.checkpoint()))
	}
	offsets, err := p.admin.FetchOffsets(t.Context(), group)
	if weirtest.Must(t, err); offsets[topic][0].At != 3 {
		t.Errorf("the group is at offset %d, want 3", offsets[topic][0].At)
	}
	table := p.table(topic, "properties.group.id", group)
	_, err = tryReading(t, table, env, nil)
	weirtest.Fails(t, err, "its checkpoint is gone")
	env.Fresh = true
	_, err = tryReading(t, table, env, nil)
	weirtest.Must(t, err)
}

func TestDiscovery(t *testing.T) {
	t.Parallel()
	p, stem := newPeer(t), uniqueName()
	first := p.namedTopic(stem+"-1", 1)
	p.put(p.namedTopic(stem+"-1x", 1), 0, "not matched")
	table := p.table("", "topic-pattern", stem+`-\d`, "scan.startup.mode", "latest-offset", "flink.partition-discovery.interval-millis", "50")
	r := read(t, table)
	checkpoint := r.checkpoint()
	_, err := p.admin.CreatePartitions(t.Context(), 1, first)
	weirtest.Must(t, err)
	second := p.namedTopic(stem+"-2", 1)
	p.put(first, 1, "new partition")
	p.put(second, 0, "new topic")
	weirtest.Same(t, sorted(r.take(2)), "new partition", "new topic")
	weirtest.Same(t, sorted(read(t, table, checkpoint...).all()), "new partition", "new topic")
	weirtest.Same(t, sorted(read(t, p.table(first+";"+second)).all()), "new partition", "new topic")

	_, err = p.admin.DeleteTopic(t.Context(), second)
	weirtest.Must(t, err)
	p.put(first, 0, "after a topic is deleted")
	r.take(3)
	weirtest.Same(t, r.all()[2:], "after a topic is deleted")
}

func TestSlowestPartitionIsReadFirst(t *testing.T) {
	t.Parallel()
	p, env := newPeer(t), environment(t)
	topic, padding := p.topic(2), strings.Repeat("x", 200<<10)
	client := p.client(kgo.ProducerBatchCompression(kgo.NoCompression()))
	for range 12 {
		p.produceWith(client, append(records(topic, 0, "ahead"+padding), records(topic, 1, "slow"+padding)...)...)
	}
	env.Watermark = func(partition string) int64 { return map[string]int64{topic + "-0": 9, topic + "-1": 1}[partition] }
	r, err := tryReading(t, p.table(topic), env, nil)
	weirtest.Must(t, err)
	order := slices.Compact(r.all())
	if first := slices.Index(order, "slow"+padding); first < 0 || slices.Contains(order[first+1:], "slow"+padding) {
		t.Errorf("the slow partition's turn was broken up: there were %d turns", len(order))
	}
}

func TestMetadataKeysAndFailures(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	topic := p.topic(2, "retention.ms", "-1")
	headers := []kgo.RecordHeader{{Key: "h", Value: []byte("old")}, {Key: "h", Value: []byte("new")}, {Key: "null"}}
	at := time.UnixMilli(1601510460123)
	p.produce(
		&kgo.Record{Topic: topic, Partition: 1, Timestamp: at, Key: []byte(`{"id":7}`), Value: []byte(`{"n":1}`), Headers: headers},
		&kgo.Record{Topic: topic, Partition: 1, Timestamp: at, Key: []byte(`{"id":8}`)},
		&kgo.Record{Topic: topic, Partition: 1, Timestamp: at, Key: []byte(`{"id":"x"}`), Value: []byte(`{"n":2}`)},
		&kgo.Record{Topic: topic, Partition: 1, Timestamp: at, Key: []byte(`{"id":9}`), Value: []byte(`{"n":`)},
		&kgo.Record{Topic: topic, Partition: 1, Timestamp: at, Value: []byte(`{"n":3}`)},
	)
	texts, wide, local := metadata("headers"), metadata("partition"), metadata("timestamp")
	texts.Type = record.MapOf(record.Of(record.String), record.Of(record.String).WithNullable(true))
	wide.Type, local.Type = record.Of(record.Int64), &record.Type{Kind: record.Timestamp, Precision: 3}
	table := withColumns(p.table(topic, "format", "json", "key.format", "json", "key.fields", "k_id", "key.fields-prefix", "k_", "value.fields-include", "EXCEPT_KEY"),
		metadata("topic"), column("n", record.Int32), wide, metadata("offset"), column("k_id", record.Int32), local, metadata("timestamp-type"), metadata("leader-epoch"), texts)
	r := read(t, table)
	weirtest.Same(t, r.all(), topic+", 1, 1, 0, 7, 2020-10-01T00:01:00.123, CreateTime, 0, {h=new, null=null}", topic+", 3, 1, 4, null, 2020-10-01T00:01:00.123, CreateTime, 0, {}")
	if failures := sorted(r.failures); len(failures) != 2 || !strings.Contains(failures[0], "partition 1, offset 2: key: ") || !strings.Contains(failures[1], "offset 3: ") {
		t.Errorf("got the failures %q", failures)
	}
}

func TestTopicMadeAnewIsRefused(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	topic := p.topic(1)
	p.put(topic, 0, "old")
	first := read(t, p.table(topic))
	first.all()
	running := read(t, p.table(topic), first.checkpoint()...)
	_, err := p.admin.DeleteTopic(t.Context(), topic)
	weirtest.Must(t, err)
	p.put(p.namedTopic(topic, 1), 0, "would be skipped", "new")

	_, err = tryReading(t, p.table(topic), environment(t), first.checkpoint())
	weirtest.Fails(t, err, "it was made anew")
	weirtest.Fails(t, running.failure(), "it was made anew")
	weirtest.Same(t, read(t, p.table(topic, "scan.topic-id-check", "false"), first.checkpoint()...).all(), "new")
}
