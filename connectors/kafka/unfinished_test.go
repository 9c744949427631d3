//go:build e2e

package kafka_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/services/servicetest"
)

func segmentOf(t *testing.T, topic string, partition int) string {
	return filepath.Join(servicetest.Env(t, "WEIR_KAFKA_LOGS"), fmt.Sprint(topic, "-", partition), fmt.Sprintf("%020d.log", 0))
}

// dropLastBatch cuts the end of a transaction off a stopped broker's log, as if the coordinator had never sent it.
func dropLastBatch(t *testing.T, segment string) {
	log, err := os.ReadFile(segment)
	weirtest.Must(t, err)
	const offsetAndSize = 12
	last := 0
	for at := 0; at < len(log); at += offsetAndSize + int(binary.BigEndian.Uint32(log[at+8:])) {
		last = at
	}
	weirtest.Must(t, os.Truncate(segment, int64(last)))
}

// halfTold is a job whose last transaction has ended in the second of its two partitions only.
type halfTold struct {
	*peer
	topic      string
	env        connectors.Env
	checkpoint []byte
}

func (p *peer) halfTold(committed bool) *halfTold {
	h := &halfTold{peer: p, topic: p.topic(2), env: environment(p.t)}
	w, err := h.open()
	weirtest.Must(p.t, err)
	h.checkpoint = w.rows("a", "b").commit(1)
	if !committed {
		producer := h.producer()
		weirtest.Must(p.t, producer.BeginTransaction())
		p.produceWith(producer, append(records(h.topic, 0, "aborted"), records(h.topic, 1, "aborted")...)...)
		weirtest.Must(p.t, producer.EndTransaction(p.t.Context(), kgo.TryAbort))
		p.settled(h.topic)
	}
	return h
}

func (h *halfTold) id() string { return "weir-" + h.env.Job + "-sink" }

func (h *halfTold) producer() *kgo.Client { return h.client(kgo.TransactionalID(h.id())) }

func (h *halfTold) open() (*writing, error) {
	return tryWriting(h.t, h.table(h.topic, "sink.partitioner", "round-robin"), h.env, h.checkpoint)
}

// beginToFinish does what a process has done that is killed just before it finishes the commit.
func (h *halfTold) beginToFinish(timeoutMs int32) {
	client := h.client()
	var producer *kmsg.InitProducerIDResponse
	weirtest.Eventually(h.t, "there is a producer", func() bool {
		var err error
		request := kmsg.InitProducerIDRequest{TransactionalID: new(h.id()), TransactionTimeoutMillis: timeoutMs, ProducerID: -1, ProducerEpoch: -1}
		producer, err = request.RequestWith(h.t.Context(), client)
		return err == nil && producer.ErrorCode == 0
	})
	request := kmsg.AddPartitionsToTxnRequest{
		TransactionalID: h.id(), ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch,
		Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: h.topic, Partitions: []int32{0}}},
	}
	response, err := request.RequestWith(h.t.Context(), client)
	weirtest.Must(h.t, err)
	weirtest.Must(h.t, kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode))
}

func TestATransactionThatKafkaLeftOpenEndsAsItWasDecided(t *testing.T) {
	p := newPeer(t)
	aborted, forgotten, interrupted, expired := p.halfTold(false), p.halfTold(false), p.halfTold(true), p.halfTold(true)
	_, _, err := forgotten.producer().ProducerID(t.Context())
	weirtest.Must(t, err)
	committed := p.halfTold(true) // Last, so that its marker ends the log of offsets.

	mend := p.shutdown()
	for _, h := range []*halfTold{aborted, forgotten, interrupted, expired, committed} {
		dropLastBatch(t, segmentOf(t, h.topic, 0))
	}
	offsets, err := filepath.Glob(filepath.Join(servicetest.Env(t, "WEIR_KAFKA_LOGS"), "__consumer_offsets-*", "*.log"))
	weirtest.Must(t, err)
	for _, segment := range offsets {
		if log, _ := os.ReadFile(segment); bytes.Contains(log, []byte(committed.id())) {
			dropLastBatch(t, segment)
		}
	}
	mend()

	interrupted.beginToFinish(59_999)
	expired.beginToFinish(1)

	for _, h := range []*halfTold{aborted, interrupted, committed} {
		p.awaitLeaders(h.topic, 2)
		if _, open := p.ends(h.topic); !open {
			t.Fatal("the test left no transaction open")
		}
		w, err := h.open()
		weirtest.Must(t, err)
		weirtest.Same(t, sorted(p.values(h.topic)), "a", "b")
		w.rows("c", "d").commit(2)
		weirtest.Same(t, sorted(p.values(h.topic)), "a", "b", "c", "d")
	}
	_, err = forgotten.open()
	weirtest.Fails(t, err, "left a transaction open in partition "+forgotten.topic+"-0, and no longer knows whether it was committed")

	p.settled(expired.topic)
	_, err = expired.open()
	weirtest.Fails(t, err, "records of the last checkpoint may be missing")
	_, err = expired.open()
	weirtest.Must(t, err)
}
