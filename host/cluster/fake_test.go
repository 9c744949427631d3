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
	t.Parallel()
	onIdleJobs(t, stallTheIdlePartition)
}

func stallTheIdlePartition(j *idleJob) {
	stored, _ := fakes.Load(j.T)
	brokers, stalled, resume := stored.(*kfake.Cluster), make(chan struct{}), make(chan struct{})
	var stall sync.Once
	brokers.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if slices.ContainsFunc(request.(*kmsg.FetchRequest).Topics, func(topic kmsg.FetchRequestTopic) bool {
			return topic.Topic == j.in && topic.Partitions[0].Partition == 1
		}) {
			stall.Do(func() { close(stalled) })
			brokers.SleepControl(func() { <-resume })
		}
		return nil, nil, false
	})
	<-stalled
	j.sendReading(1, 2600, 4)
	j.sendReading(0, 5500, 8)
	time.Sleep(1500 * time.Millisecond)
	close(resume)
	j.process.Await("the second window", func() bool { return len(j.sums.soFar()) == 2 })
	stop(j.process)
	j.same("sums", j.sums.all(), []string{sum("a", 0, 1), sum("a", 2, 6)})
}
