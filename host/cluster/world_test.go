package cluster_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/weirtest"
)

// world is one test's Kafka, as franz-go sees it, and its folder.
type world struct {
	*testing.T
	address, dir string
	// name is the cluster's, and starts those of the test's topics.
	name   string
	client *kgo.Client
	admin  *kadm.Client
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return newWorldOfItsOwn(t)
}

// newWorldOfItsOwn is for a test that disturbs the servers, and so runs beside no other.
func newWorldOfItsOwn(t *testing.T) *world {
	w := &world{T: t, address: brokerAddress(t), dir: t.TempDir(), name: "t" + strings.ToLower(rand.Text()[:8])}
	w.client = w.connect()
	w.admin = kadm.NewClient(w.client)
	return w
}

func (w *world) connect(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(w.address), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0), kgo.DisableIdempotentWrite(), kgo.DisableClientMetrics(), kgo.MetadataMinAge(20*time.Millisecond), kgo.FetchMaxWait(200*time.Millisecond))...)
	weirtest.Must(w, err)
	w.Cleanup(client.Close)
	return client
}

func (w *world) topic(suffix string, partitions int) string {
	name := w.name + "-" + suffix
	_, err := w.admin.CreateTopic(w.Context(), int32(partitions), 1, nil, name)
	weirtest.Must(w, err)
	w.awaitLeaders(name, partitions)
	return name
}

func (w *world) awaitLeaders(topic string, partitions int) {
	defer w.client.PurgeTopicsFromProducing(topic)
	weirtest.Eventually(w, "there are leaders", func() bool {
		ends, err := w.admin.ListEndOffsets(w.Context(), topic)
		return err == nil && ends.Error() == nil && len(ends[topic]) == partitions
	})
}

func (w *world) url(topic string) string { return "kafka://" + w.address + "/" + topic }

func (w *world) send(topic string, partition int, values ...string) {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Partition: int32(partition), Value: []byte(value)})
	}
	weirtest.Must(w, w.client.ProduceSync(w.Context(), records...).FirstErr())
}

const epoch = 1_700_006_400_000

func reading(id string, ms, value int) string {
	return fmt.Sprintf(`{"id":%q,"ts":%d,"vc":%d}`, id, epoch+ms, value)
}

// readings returns those numbered from and up to to, ten milliseconds apart and out of order by up to disorder.
func readings(seed, from, to, disorder int) (values []string) {
	random := mathrand.New(mathrand.NewPCG(uint64(seed), uint64(from)))
	for i := from; i < to; i++ {
		id := fmt.Sprint("sensor-", random.IntN(40))
		if random.IntN(10) == 0 {
			id += "-with-a-name-that-is-long"
		}
		values = append(values, reading(id, 10*i+random.IntN(disorder), random.IntN(200)-50))
	}
	return values
}

// follower reads a topic's committed records for as long as the test lasts.
type follower struct {
	world *world
	topic string

	mu      sync.Mutex
	records []*kgo.Record
	next    map[int32]int64
}

func (w *world) follow(topic string) *follower {
	f := &follower{world: w, topic: topic, next: map[int32]int64{}}
	client := w.connect(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	go func(ctx context.Context) {
		for ctx.Err() == nil {
			client.PollFetches(ctx).EachRecord(func(r *kgo.Record) {
				f.mu.Lock()
				defer f.mu.Unlock()
				if f.next[r.Partition] = r.Offset + 1; !r.Attrs.IsControl() {
					f.records = append(f.records, r)
				}
			})
		}
	}(w.Context())
	return f
}

func (f *follower) soFar() (values []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range f.records {
		values = append(values, string(r.Value))
	}
	return values
}

// all returns the values up to the topic's end, which no open transaction may keep it from.
func (f *follower) all() []string {
	weirtest.Eventually(f.world, f.topic+" has been read", func() bool {
		ends, err := f.world.admin.ListEndOffsets(f.world.Context(), f.topic)
		weirtest.Must(f.world, err)
		f.mu.Lock()
		defer f.mu.Unlock()
		reached := true
		ends.Each(func(end kadm.ListedOffset) { reached = reached && f.next[end.Partition] >= end.Offset })
		return reached
	})
	return f.soFar()
}

// table returns each key's last value.
func (f *follower) table() []string {
	f.all()
	f.mu.Lock()
	defer f.mu.Unlock()
	rows := map[string]string{}
	for _, r := range f.records {
		if rows[string(r.Key)] = string(r.Value); r.Value == nil {
			delete(rows, string(r.Key))
		}
	}
	return slices.Collect(maps.Values(rows))
}

func (w *world) write(name, text string) string {
	weirtest.Must(w, os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o644))
	return name
}

// lines returns those of the files that match a pattern.
func (w *world) lines(pattern string) (lines []string) {
	files, err := filepath.Glob(filepath.Join(w.dir, pattern))
	weirtest.Must(w, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		weirtest.Must(w, err)
		lines = slices.AppendSeq(lines, strings.Lines(string(text)))
	}
	return lines
}

// same compares rows in any order, and fails if there are none.
func (w *world) same(what string, got, want []string) {
	w.Helper()
	surplus := map[string]int{}
	for _, row := range got {
		surplus[row]++
	}
	for _, row := range want {
		surplus[row]--
	}
	maps.DeleteFunc(surplus, func(_ string, n int) bool { return n == 0 })
	if len(want) == 0 || len(surplus) > 0 {
		w.Errorf("%s: got %d rows, want %d; too many or too few: %.1000s", what, len(got), len(want), fmt.Sprint(surplus))
	}
}

// join starts a process of the cluster. A later flag replaces an earlier one.
func (w *world) join(args ...string) *weirtest.Process {
	own := []string{args[0], "--cluster", w.name, "--state", "state", "--checkpoint-interval", "100ms", "--shuffle-partitions", "3"}
	p := weirtest.Start(w, w.dir, append(own, args[1:]...)...)
	w.Cleanup(func() {
		if w.Failed() {
			w.Logf("process %d:\n%s", p.Pid(), p.Stderr())
		}
	})
	return p
}

// together runs a job that ends in two processes.
func (w *world) together(args ...string) {
	w.Helper()
	for _, p := range []*weirtest.Process{w.join(args...), w.join(args...)} {
		p.Succeed()
	}
}

func (w *world) alone(args ...string) {
	w.Helper()
	weirtest.Run(w, w.dir, append(args, "--state", "state-alone")...)
}

func (w *world) shuffleTopics() []string {
	text, err := os.ReadFile(filepath.Join(w.dir, "state", "cluster.json"))
	weirtest.Must(w, err)
	var charter struct {
		Topics []string `json:"shuffle_topics"`
	}
	weirtest.Must(w, json.Unmarshal(text, &charter))
	return charter.Topics
}

func (w *world) kafkaOptions(connector, topic string) string {
	return fmt.Sprintf("'connector' = '%s', 'topic' = '%s', 'properties.bootstrap.servers' = '%s'", connector, topic, w.address)
}

const bounded = ", 'scan.bounded.mode' = 'latest-offset'"

// readingsTable has a watermark that is a second behind.
func (w *world) readingsTable(topic, moreOptions string) string {
	return `CREATE TABLE readings (id STRING, ts BIGINT, vc INT, at_time AS TO_TIMESTAMP_LTZ(ts, 3),
		WATERMARK FOR at_time AS at_time - INTERVAL '1' SECOND) WITH (` + w.kafkaOptions("kafka", topic) +
		`, 'format' = 'json', 'scan.startup.mode' = 'earliest-offset'` + moreOptions + ");\n"
}

func folderTable(name, columns, folder string) string {
	return fmt.Sprintf("CREATE TABLE %s (%s) WITH ('connector' = 'filesystem', 'path' = '%s/%s/', 'format' = 'json');\n", name, columns, folder, name)
}

func (w *world) upsertTable(name, columns, topic string) string {
	return fmt.Sprintf("CREATE TABLE %s (%s) WITH (%s, 'key.format' = 'json', 'value.format' = 'json');\n", name, columns, w.kafkaOptions("upsert-kafka", topic))
}

// sumsScript adds up each sensor's values by the second, from topic to topic.
func (w *world) sumsScript(from, moreOptions, to string) string {
	return w.write(to+".sql", w.readingsTable(from, moreOptions)+
		"CREATE TABLE sums (id STRING, at_second BIGINT, total INT) WITH ("+w.kafkaOptions("kafka", to)+`, 'format' = 'json');
		INSERT INTO sums SELECT id, MIN(ts) / 1000 - `+fmt.Sprint(epoch/1000)+`, SUM(vc)
		FROM TABLE(TUMBLE(TABLE readings, DESCRIPTOR(at_time), INTERVAL '1' SECOND)) GROUP BY id, window_start, window_end;`)
}

func sum(id string, second, total int) string {
	return fmt.Sprintf(`{"id":%q,"at_second":%d,"total":%d}`, id, second, total)
}
