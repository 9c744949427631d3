//go:build e2e

package kafka_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/weirtest"
)

// started is in the line that a job writes once it has its starting positions.
const started = "; state in "

func (p *peer) url(topic string, options ...string) string {
	return "kafka://" + p.address + "/" + topic + "?" + strings.Join(options, "&")
}

func stop(job *weirtest.Process) {
	job.Signal(syscall.SIGTERM)
	job.Succeed()
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func awaitLines(job *weirtest.Process, count int) []string {
	job.Await("results", func() bool { return strings.Count(job.Stdout(), "\n") >= count })
	return lines(job.Stdout())
}

func TestCommandKeepsAQuietPartitionsPlace(t *testing.T) {
	t.Parallel()
	p, dir := newPeer(t), t.TempDir()
	topic := p.topic(2)
	p.put(topic, 1, "old")
	args := []string{"run", "--from", p.url(topic, "scan.startup.mode=latest-offset"), "--checkpoint-interval", "1h"}
	job := weirtest.Start(t, dir, args...)
	job.AwaitText(started)
	p.put(topic, 0, "first")
	awaitLines(job, 1)
	job.Kill()
	p.put(topic, 1, "while down")
	weirtest.Same(t, sorted(awaitLines(weirtest.Start(t, dir, args...), 2)), "first", "while down")
}

func TestCommandEndsAtATransactionMarker(t *testing.T) {
	t.Parallel()
	p, dir := newPeer(t), t.TempDir()
	from, to, group := p.topic(1), p.topic(1), uniqueName()
	client := p.client(kgo.TransactionalID(uniqueName()))
	for _, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} {
		weirtest.Must(t, client.BeginTransaction())
		p.produceWith(client, records(from, 0, fmt.Sprint("committed: ", end))...)
		weirtest.Must(t, client.EndTransaction(t.Context(), end))
	}
	end := p.settled(from)[0]
	source := p.url(from, "scan.startup.mode=earliest-offset", "scan.bounded.mode=latest-offset", "properties.group.id="+group)
	for range 2 {
		weirtest.Run(t, dir, "run", "--from", source, "--to", p.url(to))
		weirtest.Same(t, p.values(to), "committed: true")
		p.put(from, 0, "after the end")
	}
	offsets, err := p.admin.FetchOffsets(t.Context(), group)
	if weirtest.Must(t, err); offsets[from][0].At != end {
		t.Errorf("the group is at offset %d, want %d", offsets[from][0].At, end)
	}
}

func TestCommandRefusesAWrongAddressOrTopic(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	for message, url := range map[string]string{"cannot connect to Kafka": "kafka://" + hangingUp(t).String() + "/topic", "does not exist": p.url(uniqueName())} {
		jobs := []*weirtest.Process{weirtest.Start(t, t.TempDir(), "run", "--from", url), weirtest.Start(t, t.TempDir(), "run", "--to", url)}
		for _, job := range jobs {
			if status := job.Wait(); status != 2 || !strings.Contains(job.Stderr(), message) {
				t.Errorf("got the status %d and %q, want 2 and %q", status, job.Stderr(), message)
			}
		}
	}
}

func sensorReading(id string, at time.Time) string {
	return fmt.Sprintf(`{"id":%q,"ts":%d,"vc":1}`, id, at.UnixMilli())
}

func TestCommandClosesWindowsByEachPartitionsTime(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	topic, yesterday := p.topic(3), time.Now().Add(-24*time.Hour).Truncate(time.Minute)
	// The second partition is far behind the first, and the third is empty.
	p.put(topic, 0, sensorReading("a", yesterday), sensorReading("b", yesterday.Add(time.Hour)))
	p.put(topic, 1, sensorReading("a", yesterday), sensorReading("a", yesterday))
	sums := func(options ...string) *weirtest.Process {
		return weirtest.Start(t, t.TempDir(), "run", weirtest.Module(t, "udfs/sensors"), "--from", p.url(topic, options...), "--to", "print",
			"--time", "ts", "--max-delay", "0s", "--window", "tumble:1s", "--idle-timeout", "500ms")
	}
	idle, following := sums(), sums("scan.watermark.follow-clock=true")
	weirtest.Same(t, awaitLines(following, 2), "(a,3)", "(b,1)")
	awaitLines(idle, 1)
	stop(idle)
	weirtest.Same(t, lines(idle.Stdout()), "(a,3)")
}

func TestModuleReadsMetadataAndWritesKeys(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	from, to := p.topic(2, "retention.ms", "-1"), p.topic(5)
	var list []*kgo.Record
	var want []string
	for i, id := range numbered("id", 20) {
		list = append(list, &kgo.Record{
			Topic: from, Partition: 1, Timestamp: time.UnixMilli(int64(1000 + i)), Value: fmt.Appendf(nil, `{"id":%q}`, id),
			Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("t" + id)}},
		})
		want = append(want, fmt.Sprintf(`%s {"id":%q,"place":"%s/1/%d at %d, t%s"}`, id, id, from, i, 1000+i, id))
	}
	p.produce(list...)
	weirtest.Run(t, t.TempDir(), "run", weirtest.Module(t, "connectors/kafka/testdata/places"),
		"--from", p.url(from, "scan.bounded.mode=latest-offset"), "--to", p.url(to, "key.fields=id", "key.format=raw"))
	got, java := p.consume(to), kgo.StickyKeyPartitioner(nil).ForTopic(to)
	weirtest.Same(t, sorted(describe(got)), want...)
	for _, r := range got {
		if java.Partition(r, 5) != int(r.Partition) {
			t.Errorf("key %q is in partition %d, but Java puts it in %d", r.Key, r.Partition, java.Partition(r, 5))
		}
	}
}
