//go:build !e2e

package cluster_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/weirtest"
)

// fakes has each test's *kfake.Cluster.
var fakes sync.Map

// brokerAddress starts brokers in this process. With the tag e2e, the same tests run against real Kafka.
func brokerAddress(t *testing.T) string {
	brokers, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SleepOutOfOrder())
	weirtest.Must(t, err)
	t.Cleanup(brokers.Close)
	fakes.Store(t, brokers)
	return brokers.ListenAddrs()[0]
}

// The idle task goes on checkpointing while it hears nothing of its partition, as it would after any stall.
func TestATaskThatHasNotSeenItsInputLetsNoTimePass(t *testing.T) {
	w := newWorld(t)
	p, in, sums := w.idleJob()
	stored, _ := fakes.Load(t)
	brokers, stalled, resume := stored.(*kfake.Cluster), make(chan struct{}), make(chan struct{})
	var stall sync.Once
	brokers.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if slices.ContainsFunc(request.(*kmsg.FetchRequest).Topics, func(topic kmsg.FetchRequestTopic) bool {
			return topic.Topic == in && topic.Partitions[0].Partition == 1
		}) {
			stall.Do(func() { close(stalled) })
			brokers.SleepControl(func() { <-resume })
		}
		return nil, nil, false
	})
	<-stalled
	w.send(in, 1, reading("a", 2600, 4))
	w.send(in, 0, reading("a", 5500, 8))
	time.Sleep(1500 * time.Millisecond)
	close(resume)
	p.Await("the second window", func() bool { return len(sums.soFar()) == 2 })
	stop(p)
	w.same("sums", sums.all(), []string{sum("a", 0, 1), sum("a", 2, 6)})
}
