//go:build e2e

package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/services/servicetest"
)

var soakTime = flag.Duration("soak", 15*time.Second, "how long TestSoak runs")

const soakWindow = 2000 // milliseconds

type windowKey struct {
	id    string
	start int64
}

// TestSoak runs Kafka to windows to MySQL. It restarts the job at the beginning and the end, and in between keeps one
// process, in which a leak would add up, and swaps its module again and again.
func TestSoak(t *testing.T) {
	dir, name := t.TempDir(), "soak_"+strings.ToLower(rand.Text()[:8])
	db := createTotals(t, name)
	ctx, stopProducing := context.WithCancel(t.Context())
	produced := produceReadings(ctx, t, name)
	defer stopProducing()

	code := readFile(t, weirtest.Module(t, "udfs/sensors"))
	versions := []string{code, code + "\x00\x02\x01v"} // the second has a custom section
	place(t, filepath.Join(dir, "job.wasm"), code)
	start := func(flags ...string) *weirtest.Process {
		p := weirtest.Start(t, dir, append(flags, "job.wasm", "--from", "kafka://"+servicetest.Env(t, "WEIR_KAFKA")+"/"+name,
			"--time", "ts", "--max-delay", "1s", "--window", fmt.Sprint("tumble:", soakWindow, "ms"),
			"--to", servicetest.Env(t, "WEIR_MYSQL")+"/"+name, "--state", "state", "--http", "0")...)
		p.AwaitText("exactly once")
		return p
	}
	tick := *soakTime / 100
	restarts := func() {
		for i := range 6 {
			p := start("run", "--parallelism", fmt.Sprint(1+i%3))
			if time.Sleep(2 * tick); i%3 == 0 {
				stop(p, syscall.SIGTERM)
			}
			p.Kill()
		}
	}

	restarts()
	p, samples := start("run"), map[string][]float64{}
	for i := range 76 {
		time.Sleep(tick)
		for name, value := range resources(t, p, filepath.Join(dir, "state")) {
			samples[name] = append(samples[name], value)
		}
		if tick > time.Second || i%8 == 0 {
			swaps := strings.Count(p.Stderr(), "swapped in")
			place(t, filepath.Join(dir, "job.wasm"), versions[(swaps+1)%2])
			p.Signal(syscall.SIGHUP)
			p.Await("a swap", func() bool { return strings.Count(p.Stderr(), "swapped in") > swaps })
		}
	}
	p.Kill()
	restarts()

	stopProducing()
	want := <-produced
	p = start("run")
	p.Await("all totals", func() bool {
		time.Sleep(100 * time.Millisecond)
		var rows int
		weirtest.Must(t, db.QueryRow("SELECT COUNT(*) FROM "+name).Scan(&rows))
		return rows >= len(want)
	})
	stop(p, syscall.SIGTERM)
	expectTotals(t, db, name, want)
	expectFlat(t, samples)
}

func createTotals(t *testing.T, table string) *sql.DB {
	u, err := url.Parse(servicetest.Env(t, "WEIR_MYSQL"))
	weirtest.Must(t, err)
	db, err := sql.Open("mysql", fmt.Sprintf("%s@tcp(%s)%s?parseTime=true", u.User, u.Host, u.Path))
	weirtest.Must(t, err)
	t.Cleanup(func() { db.Close() })
	// With no key, a result that is written twice shows.
	_, err = db.Exec("CREATE TABLE " + table + " (id VARCHAR(20), vc BIGINT, window_start DATETIME(3), window_end DATETIME(3))")
	weirtest.Must(t, err)
	return db
}

// produceReadings writes 20,000 a second until ctx is done, closes the last windows, and gives the totals to expect.
func produceReadings(ctx context.Context, t *testing.T, topic string) <-chan map[windowKey]int64 {
	const partitions = 2
	client, err := kgo.NewClient(kgo.SeedBrokers(servicetest.Env(t, "WEIR_KAFKA")), kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	weirtest.Must(t, err)
	_, err = kadm.NewClient(client).CreateTopic(ctx, partitions, 1, nil, topic)
	weirtest.Must(t, err)
	result := make(chan map[windowKey]int64, 1)
	go func() {
		defer client.Close()
		totals := map[windowKey]int64{}
		for round, ticks, last := 0, time.Tick(50*time.Millisecond), false; !last; round++ {
			now := (<-ticks).UnixMilli()
			var records []*kgo.Record
			for i := range 1000 {
				// The keys drift, so that state which is not let go would grow.
				id, ts := fmt.Sprint("s", round+i*i%500), now-int64(i%700)
				totals[windowKey{id, ts - ts%soakWindow}] += int64(i)
				records = append(records, &kgo.Record{Partition: int32(i % partitions), Value: []byte(reading(id, int(ts), i))})
			}
			if last = ctx.Err() != nil; last {
				for i := range int32(partitions) {
					records = append(records, &kgo.Record{Partition: i, Value: []byte(reading("end", int(now)+60_000, 0))})
				}
			}
			if err := client.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
				totals, last = nil, true
			}
		}
		result <- totals
	}()
	return result
}

func resources(t *testing.T, p *weirtest.Process, state string) map[string]float64 {
	metrics := get(t, statusURL(p)+"metrics")
	values := map[string]float64{}
	for _, name := range []string{"process_resident_memory_bytes", "go_goroutines", "process_open_fds"} {
		value, err := strconv.ParseFloat(regexp.MustCompile(`(?m)^` + name + ` (.*)$`).FindStringSubmatch(metrics)[1], 64)
		weirtest.Must(t, err)
		values[name] = value
	}
	weirtest.Must(t, filepath.WalkDir(state, func(_ string, e fs.DirEntry, err error) error {
		if info, gone := e.Info(); gone == nil {
			values["state_folder_bytes"] += float64(info.Size())
		}
		return err
	}))
	return values
}

// expectFlat compares the last quarter of the samples with the second. A short run only reports them, since it is all warm-up.
func expectFlat(t *testing.T, samples map[string][]float64) {
	for _, name := range slices.Sorted(maps.Keys(samples)) {
		quarters := slices.Collect(slices.Chunk(samples[name], len(samples[name])/4))
		mean := func(values []float64) (mean float64) {
			for _, v := range values {
				mean += v / float64(len(values))
			}
			return mean
		}
		t.Logf("%s by quarter: %.0f, %.0f, %.0f, %.0f", name, mean(quarters[0]), mean(quarters[1]), mean(quarters[2]), mean(quarters[3]))
		if *soakTime >= 5*time.Minute && mean(quarters[3]) > 1.1*slices.Max(quarters[1]) {
			t.Errorf("%s grows: %.0f", name, samples[name])
		}
	}
}

func expectTotals(t *testing.T, db *sql.DB, table string, want map[windowKey]int64) {
	t.Logf("%d totals", len(want))
	rows, err := db.Query("SELECT id, vc, window_start FROM " + table)
	weirtest.Must(t, err)
	defer rows.Close()
	for rows.Next() {
		var id string
		var total int64
		var start time.Time
		weirtest.Must(t, rows.Scan(&id, &total, &start))
		key := windowKey{id, start.UnixMilli()}
		if expected, ok := want[key]; !ok || total != expected {
			t.Fatalf("%v has the total %d; want %d, and only once", key, total, expected)
		}
		delete(want, key)
	}
	if weirtest.Must(t, rows.Err()); want == nil || len(want) > 0 {
		t.Fatalf("%d totals are missing, or the readings could not be produced", len(want))
	}
}
