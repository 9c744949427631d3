package kafka_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

var guarantees = []string{"exactly-once", "at-least-once"}

func TestEveryCodecKeepsOrder(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	for i, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		topic, want := p.topic(1), numbered("row", 9000)
		w := write(t, p.table(topic, "properties.compression.type", codec, "sink.delivery-guarantee", guarantees[i%2]), environment(t))
		w.rows(want[0]).rows(want[1:5]...).rows(want[5:8000]...).commit(1)
		w.rows(want[8000:]...).commit(2)
		weirtest.Same(t, p.values(topic), want...)
		weirtest.Same(t, read(t, p.table(topic)).all(), want...)
		if got := p.consume(topic)[7000].Attrs.CompressionType(); int(got) != i {
			t.Errorf("%s: the batch has compression type %d", codec, got)
		}
	}
}

func TestRecoveryReplaysAndFences(t *testing.T) {
	t.Parallel()
	p, env := newPeer(t), environment(t)
	topic := p.topic(2)
	table := p.table(topic)
	zombie := write(t, table, env)
	old := zombie.rows("a").commit(1)
	checkpoint := zombie.rows("b").prepare(2)
	zombie.rows("after the checkpoint")
	weirtest.Same(t, p.values(topic), "a")

	write(t, table, env, checkpoint...)
	successor := write(t, table, env, checkpoint...)
	weirtest.Same(t, sorted(p.values(topic)), "a", "b")
	weirtest.Fails(t, zombie.Commit(t.Context()), "another weir process has taken over")
	checkpoint = successor.rows("c").commit(3)
	weirtest.Same(t, sorted(p.values(topic)), "a", "b", "c")

	_, err := tryWriting(t, table, env, old)
	weirtest.Fails(t, err, connectors.ErrAhead.Error())
	_, err = p.admin.DeleteGroup(t.Context(), "weir-"+env.Job+"-sink")
	weirtest.Must(t, err)
	_, err = tryWriting(t, table, env, checkpoint)
	weirtest.Fails(t, err, "the commit marker has expired")
	weirtest.Same(t, sorted(p.values(topic)), "a", "b", "c")
}

func TestPartitioners(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	spread := func(batches [][]string, settings ...string) (counts [3]int) {
		topic := p.topic(3)
		w := write(t, p.table(topic, settings...), environment(t))
		for _, batch := range batches {
			w.rows(batch...)
		}
		w.commit(1)
		java := kgo.StickyKeyPartitioner(nil).ForTopic(topic)
		for _, r := range p.consume(topic) {
			if counts[r.Partition]++; r.Key != nil && java.Partition(r, 3) != int(r.Partition) {
				t.Errorf("key %q is in partition %d, but Java puts it in %d", r.Key, r.Partition, java.Partition(r, 3))
			}
		}
		return counts
	}
	batches := [][]string{{"a", "b", "c", "d"}, {"e", "f"}}
	for name, want := range map[string][3]int{"default": {0, 4, 2}, "fixed": {6, 0, 0}, "round-robin": {2, 2, 2}} {
		if got := spread(batches, "sink.partitioner", name); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	keys := append(numbered("k", 100), "", "a", "ab", "ключ", "21", "foobar")
	if got := spread([][]string{keys}, "key.format", "raw", "key.fields", "line"); got[0]+got[1]+got[2] != len(keys) {
		t.Errorf("got %v", got)
	}
}

func describe(list []*kgo.Record) []string {
	var lines []string
	for _, r := range list {
		value := "tombstone"
		if r.Value != nil {
			value = string(r.Value)
		}
		lines = append(lines, fmt.Sprintf("%s %s", r.Key, value))
	}
	return lines
}

func TestKeysHeadersTimestampsAndTopics(t *testing.T) {
	t.Parallel()
	p, stem := newPeer(t), uniqueName()
	first := p.namedTopic(stem+"-1", 1, "retention.ms", "-1")
	table := withColumns(p.table("", "topic-pattern", stem+"-.", "format", "json", "key.format", "csv", "key.fields", "b;a", "value.fields-include", "EXCEPT_KEY"),
		column("a", record.Int32), metadata("topic"), column("b", record.String), metadata("timestamp"), column("c", record.Int32), metadata("headers"))
	w := write(t, table, environment(t))
	second := p.namedTopic(stem+"-2", 1)
	w.rows("1|"+first+"|x|2020-10-01 00:01:00.123|2|h=v", "3|"+second+"|y|NULL|4|NULL", "5|other|z|NULL|6|NULL", "7|NULL|z|NULL|8|NULL").commit(1)
	got := slices.Concat(p.consume(first), p.consume(second))
	weirtest.Same(t, describe(got), `x,1 {"c":2}`, `y,3 {"c":4}`)
	if r := got[0]; r.Timestamp.UnixMilli() != 1601510460123 || fmt.Sprintf("%s", r.Headers) != "[{h v}]" || len(got[1].Headers) > 0 || got[1].Timestamp.Year() < 2024 {
		t.Errorf("got %+v and %+v", r, got[1])
	}
	if len(w.failures) != 2 || !strings.Contains(w.failures[0], `"other" is not among`) || !strings.Contains(w.failures[1], "topic is NULL") {
		t.Errorf("got the failures %q", w.failures)
	}
}

func TestTheMarkerLeavesADeletedTopicOfAPattern(t *testing.T) {
	t.Parallel()
	p, stem, env := newPeer(t), uniqueName(), environment(t)
	first, second := p.namedTopic(stem+"-1", 1), p.namedTopic(stem+"-2", 1)
	table := withColumns(p.table("", "topic-pattern", stem+"-."), column("line", record.String), metadata("topic"))
	w := write(t, table, env)
	_, err := p.admin.DeleteTopic(t.Context(), first)
	weirtest.Must(t, err)
	weirtest.Eventually(t, "the topic is gone", func() bool {
		topics, err := p.admin.ListTopics(t.Context())
		return err == nil && !topics.Has(first)
	})
	checkpoint := w.rows("a|" + second).commit(1)
	write(t, table, env, checkpoint...).rows("b|" + second).commit(2)
	weirtest.Same(t, p.values(second), "a", "b")
}

func TestNullIsNotEmpty(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	topic := p.topic(1)
	write(t, p.table(topic), environment(t)).rows("", "NULL", "a").commit(1)
	weirtest.Same(t, describe(p.consume(topic)), " ", " tombstone", " a")
	weirtest.Same(t, read(t, p.table(topic)).all(), "", "null", "a")
}

func TestRefusedRecords(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	for _, guarantee := range guarantees {
		topic, env, want := p.topic(1, "max.message.bytes", "2000"), environment(t), numbered("row", 1000)
		table, huge := p.table(topic, "sink.delivery-guarantee", guarantee), strings.Repeat("x", 3000)
		rows := slices.Insert(slices.Clone(want), 500, huge)
		var checkpoint []byte
		if guarantee == "exactly-once" {
			w := write(t, table, env).rows(rows...)
			checkpoint, rows = w.prepare(1), nil
			weirtest.Fails(t, w.Commit(t.Context()), "over the topic's max.message.bytes")
			weirtest.Same(t, p.values(topic))
		}
		var letters []string
		env.Reject = func(row []byte, _ error) error { letters = append(letters, string(row)); return nil }
		write(t, table, env, checkpoint...).rows(rows...).commit(2)
		weirtest.Same(t, letters, huge)
		weirtest.Same(t, p.values(topic), want...)
	}
}

func (p *peer) upsertTable(topic string, settings ...string) *plan.Table {
	table := p.table(topic, append([]string{"format", "", "key.format", "json", "value.format", "json"}, settings...)...)
	table.PrimaryKey = []string{"id"}
	return withColumns(table, column("n", record.Int32), column("id", record.String))
}

func TestUpsertBothWays(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	for include, value := range map[string]string{"ALL": `{"n":%d,"id":"a"}`, "EXCEPT_KEY": `{"n":%d}`} {
		topic := p.topic(1)
		table := p.upsertTable(topic, "value.fields-include", include)
		write(t, table, environment(t)).rows("1|a", "+U 2|a", "-D 2|a").commit(1)
		weirtest.Same(t, describe(p.consume(topic)), `{"id":"a"} `+fmt.Sprintf(value, 1), `{"id":"a"} `+fmt.Sprintf(value, 2), `{"id":"a"} tombstone`)
		p.put(topic, 0, `{"n":3}`)
		r := read(t, table)
		weirtest.Same(t, r.all(), "+U[1, a]", "+U[2, a]", "-D[null, a]")
		weirtest.Same(t, r.failures, "topic "+topic+", partition 0, offset 4: the record has no key")
	}
}

func TestBufferFlush(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	topic := p.topic(1)
	w := write(t, p.upsertTable(topic, "value.fields-include", "EXCEPT_KEY", "sink.buffer-flush.max-rows", "3", "sink.buffer-flush.interval", "1h"), environment(t))
	w.rows("1|a", "1|b").rows("+U 2|a", "-D 1|b").rows("1|c").rows("+U 3|a", "+U 4|a").commit(1)
	weirtest.Same(t, describe(p.consume(topic)), `{"id":"a"} {"n":2}`, `{"id":"b"} tombstone`, `{"id":"c"} {"n":1}`, `{"id":"a"} {"n":4}`)

	topic = p.topic(1)
	table := p.upsertTable(topic, "sink.delivery-guarantee", "at-least-once", "sink.buffer-flush.max-rows", "100", "sink.buffer-flush.interval", "20ms")
	write(t, table, environment(t)).rows("1|a", "+U 2|a")
	weirtest.Same(t, read(t, table).take(1), "+U[2, a]")
}
