//go:build e2e

package kafka_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/services/servicetest"
)

const (
	transactionTimeout = time.Second
	sensors            = 7
)

// ordeal is one job with two exactly-once sinks: a copy of each reading, and each second's sum for each sensor.
type ordeal struct {
	*peer
	dir, from, copies, sums string
	producer                *kgo.Client
	job                     *weirtest.Process
	// seconds counts the seconds of event time that have been fed.
	seconds              int
	wantCopies, wantSums []string
}

func (o *ordeal) start() {
	sink := func(topic string) string {
		return o.url(topic, fmt.Sprint("properties.transaction.timeout.ms=", transactionTimeout.Milliseconds()))
	}
	o.job = weirtest.Start(o.t, o.dir, "run", weirtest.Module(o.t, "connectors/kafka/testdata/tally"), "--from", o.url(o.from),
		"--to", "copies="+sink(o.copies), "--to", "sums="+sink(o.sums),
		"--time", "ts", "--max-delay", "0s", "--window", "tumble:1s", "--checkpoint-interval", "10ms", "--parallelism", fmt.Sprint(1+o.seconds%3))
	o.job.AwaitText(started)
}

// feed writes the next second's readings, so that the second before it closes.
func (o *ordeal) feed() {
	const each = 30
	var list []*kgo.Record
	for i := range sensors * each {
		value := fmt.Sprintf(`{"id":"s%d","ts":%d,"vc":%d}`, i%sensors, 1000*o.seconds+i, o.seconds)
		list, o.wantCopies = append(list, records(o.from, int32(i%2), value)...), append(o.wantCopies, value)
	}
	for i := range sensors {
		start := time.Unix(int64(o.seconds), 0).UTC()
		o.wantSums = append(o.wantSums, fmt.Sprintf("s%d %d %s", i, each*o.seconds, start.Format(time.TimeOnly)))
	}
	o.produceWith(o.producer, list...)
	o.seconds++
}

// freezeInTransaction stops the process at a moment when it has written records that it has not committed.
func (o *ordeal) freezeInTransaction() {
	random := rand.New(rand.NewPCG(2, uint64(o.seconds)))
	weirtest.Eventually(o.t, "the job is caught in a transaction", func() bool {
		o.feed()
		for range 30 {
			time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
			if o.job.Signal(syscall.SIGSTOP); o.inTransaction() {
				time.Sleep(100 * time.Millisecond) // A commit that was already sent goes through.
				if o.inTransaction() {
					return true
				}
			}
			o.job.Signal(syscall.SIGCONT)
		}
		return false
	})
}

func (o *ordeal) inTransaction() bool {
	_, open := o.ends(o.copies)
	return open
}

// catchUp waits until the copies of all that was fed are committed.
func (o *ordeal) catchUp() {
	o.job.Await("the copies", func() bool { return len(o.values(o.copies)) >= len(o.wantCopies) })
}

func TestKillsAndOutagesLoseAndRepeatNothing(t *testing.T) {
	p := newPeer(t)
	o := &ordeal{peer: p, dir: t.TempDir(), from: p.topic(2), copies: p.topic(3), sums: p.topic(2), producer: p.client()}
	random := rand.New(rand.NewPCG(1, 2))
	for kill := range 50 {
		o.start()
		if kill%10 == 0 {
			o.freezeInTransaction()
		} else {
			for range random.IntN(4) {
				o.feed()
				time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond)
			}
		}
		o.job.Kill()
	}

	o.start()
	o.freezeInTransaction()
	p.settled(o.copies) // The broker has timed the transaction out.
	o.job.Signal(syscall.SIGCONT)
	o.catchUp()

	o.freezeInTransaction()
	servicetest.Crash(t, "kafka")
	o.job.Signal(syscall.SIGCONT)
	o.job.AwaitText("retrying")
	time.Sleep(2 * transactionTimeout)
	servicetest.Start(t, "kafka")
	o.catchUp()

	o.feed()
	servicetest.Restart(t, "kafka")
	o.feed()
	o.catchUp()
	closed := o.wantSums[:len(o.wantSums)-sensors]
	o.job.Await("the sums", func() bool { return len(p.values(o.sums)) >= len(closed) })
	stop(o.job)

	weirtest.Same(t, sorted(p.values(o.copies)), sorted(o.wantCopies)...)
	var sums []string
	for _, value := range p.values(o.sums) {
		var sum struct {
			ID    string
			VC    int
			Start string `json:"window_start"`
		}
		weirtest.Must(t, json.Unmarshal([]byte(value), &sum))
		sums = append(sums, fmt.Sprint(sum.ID, " ", sum.VC, " ", sum.Start[len("1970-01-01 "):][:len(time.TimeOnly)]))
	}
	weirtest.Same(t, sorted(sums), sorted(closed)...)
}
