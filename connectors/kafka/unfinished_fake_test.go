package kafka_test

import (
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/weirtest"
)

// The next transaction would decide the fate of what is open, so a commit does not return before it is finished.
func TestACommitThatMissedAPartitionIsFinishedAtOnce(t *testing.T) {
	t.Parallel()
	cluster := startFake(t, kfake.NumBrokers(1))
	p := peerAt(t, cluster.ListenAddrs()[0])
	topic := p.topic(1)
	w := write(t, p.table(topic), environment(t))
	var producer, commits atomic.Int64
	cluster.ControlKey(kmsg.EndTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if end := request.(*kmsg.EndTxnRequest); end.Commit {
			producer.Store(end.ProducerID)
			commits.Add(1)
		}
		return nil, nil, false
	})
	var timeout atomic.Int32
	cluster.ControlKey(kmsg.InitProducerID.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if commits.Load() == 1 {
			timeout.Store(request.(*kmsg.InitProducerIDRequest).TransactionTimeoutMillis)
		}
		return nil, nil, false
	})
	leaveOpen(cluster, topic, func() (kmsg.DescribeTransactionsResponseTransactionState, bool) {
		return kmsg.DescribeTransactionsResponseTransactionState{State: "CompleteCommit", ProducerID: producer.Load()}, commits.Load() == 1
	})
	w.rows("a").commit(1)
	if commits.Load() != 2 {
		t.Errorf("got %d commits, want the first and one that finishes it", commits.Load())
	}
	if timeout.Load()%2 != 1 {
		t.Errorf("the producer that finishes it has the timeout %d, want an odd one, by which a successor knows it", timeout.Load())
	}
	weirtest.Same(t, p.values(topic), "a")
}

func TestATransactionThatEndsJustBeforeTheFenceIsNotOverlooked(t *testing.T) {
	t.Parallel()
	cluster := startFake(t, kfake.NumBrokers(1))
	p := peerAt(t, cluster.ListenAddrs()[0])
	topic := p.topic(1)
	var timeout atomic.Int32
	cluster.ControlKey(kmsg.InitProducerID.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		timeout.Store(request.(*kmsg.InitProducerIDRequest).TransactionTimeoutMillis)
		return nil, nil, false
	})
	leaveOpen(cluster, topic, func() (kmsg.DescribeTransactionsResponseTransactionState, bool) {
		if timeout.Load() == 0 {
			return kmsg.DescribeTransactionsResponseTransactionState{State: "Ongoing"}, true
		}
		return kmsg.DescribeTransactionsResponseTransactionState{State: "Empty", TimeoutMillis: timeout.Load()}, true
	})
	// An odd timeout of the user's must not pass for the mark of a commit.
	_, err := tryWriting(t, p.table(topic, "properties.transaction.timeout.ms", "9999"), environment(t), nil)
	weirtest.Fails(t, err, "no longer knows whether it was committed")
}

// leaveOpen has the cluster describe a transaction that is open in a topic's first partition, for as long as there is one.
func leaveOpen(cluster *kfake.Cluster, topic string, transaction func() (kmsg.DescribeTransactionsResponseTransactionState, bool)) {
	cluster.ControlKey(kmsg.DescribeTransactions.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		state, exists := transaction()
		response := request.ResponseKind().(*kmsg.DescribeTransactionsResponse)
		response.TransactionStates = []kmsg.DescribeTransactionsResponseTransactionState{state}
		return response, nil, exists
	})
	cluster.ControlKey(kmsg.DescribeProducers.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		state, exists := transaction()
		response := request.ResponseKind().(*kmsg.DescribeProducersResponse)
		open := kmsg.DescribeProducersResponseTopicPartition{ActiveProducers: []kmsg.DescribeProducersResponseTopicPartitionActiveProducer{{ProducerID: state.ProducerID}}}
		response.Topics = []kmsg.DescribeProducersResponseTopic{{Topic: topic, Partitions: []kmsg.DescribeProducersResponseTopicPartition{open}}}
		return response, nil, exists
	})
}
