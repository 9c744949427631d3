package wire

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/addoffsetstotxn"
	"github.com/segmentio/kafka-go/protocol/addpartitionstotxn"
	"github.com/segmentio/kafka-go/protocol/endtxn"
	"github.com/segmentio/kafka-go/protocol/initproducerid"
	"github.com/segmentio/kafka-go/protocol/produce"
	"github.com/segmentio/kafka-go/protocol/rawproduce"
	"github.com/segmentio/kafka-go/protocol/txnoffsetcommit"

	"github.com/weirstream/weir/connectors/retry"
)

// Producer writes batches with sequence numbers, so that a broker drops one
// that it already has. It is not safe for concurrent use.
type Producer struct {
	client *Client
	// coordinator has the transactional ID, if there is one.
	coordinator coordinator
	id          int64
	epoch       int16
	sequences   map[Partition]int32
	// enlisted has the partitions of the open transaction.
	enlisted map[Partition]bool
}

// PlainProducer returns a producer without sequence numbers.
func (c *Client) PlainProducer() *Producer {
	return c.producerOf(coordinator{}, -1, -1)
}

// NewProducer gets a producer ID. With a transactional ID, it fences every
// earlier producer of that ID and aborts its open transaction.
func (c *Client) NewProducer(ctx context.Context, transactionalID string, timeout time.Duration) (*Producer, error) {
	even := max(int32(timeout.Milliseconds())&^1, 2) // An odd timeout marks a producer that finishes another's commit.
	return c.producerOf(coordinator{key: transactionalID, transactional: true}, -1, -1).successor(ctx, even)
}

// successor returns the next producer of a transactional ID. If p has an ID, p must be the current one.
func (p *Producer) successor(ctx context.Context, timeoutMs int32) (*Producer, error) {
	c, of := p.client, p.coordinator
	request := &initproducerid.Request{TransactionalID: of.key, TransactionTimeoutMs: timeoutMs, ProducerID: p.id, ProducerEpoch: p.epoch}
	var response *initproducerid.Response
	var err error
	if of.key != "" {
		response, err = callCoordinator(ctx, c, of, request, func(r *initproducerid.Response) []int16 { return []int16{r.ErrorCode} })
	} else if response, err = callAny[*initproducerid.Response](ctx, c, request); err == nil {
		err = check(response.ErrorCode)
	}
	if err != nil {
		return nil, err
	}
	return c.producerOf(of, response.ProducerID, response.ProducerEpoch), nil
}

func (c *Client) producerOf(of coordinator, id int64, epoch int16) *Producer {
	return &Producer{c, of, id, epoch, map[Partition]int32{}, map[Partition]bool{}}
}

// IsSpent reports whether err ends the life of a producer, though a new one may
// succeed: it was fenced, its transaction timed out, or a broker has forgotten it.
func IsSpent(err error) bool {
	const transactionAbortable kafka.Error = 120
	code, _ := errors.AsType[kafka.Error](err)
	switch code {
	case kafka.ProducerFenced, kafka.InvalidProducerEpoch, kafka.InvalidTransactionState, kafka.InvalidProducerIDMapping,
		kafka.UnknownProducerId, kafka.OutOfOrderSequenceNumber, kafka.TransactionCoordinatorFenced, transactionAbortable:
		return true
	}
	return false
}

// IsRefusal reports whether a broker stored nothing of a batch because of what is in it.
func IsRefusal(err error) bool {
	code, _ := errors.AsType[kafka.Error](err)
	switch code {
	case kafka.MessageSizeTooLarge, kafka.RecordListTooLarge, kafka.InvalidRecord, kafka.InvalidTimestamp, kafka.InvalidMessage:
		return true
	}
	return false
}

// Outgoing is a batch for a partition. Send sets Err.
type Outgoing struct {
	Partition Partition
	Batch     Batch
	Err       error
}

// Send writes batches, at most one for each partition, to all of their leaders
// at once, and waits for every replica that is in sync. A batch that fails
// transiently must be that partition's next.
func (p *Producer) Send(ctx context.Context, batches []*Outgoing) {
	partitions := make([]Partition, len(batches))
	for i, out := range batches {
		partitions[i] = out.Partition
	}
	enlistErr := p.enlist(ctx, partitions)
	byLeader := map[string][]*Outgoing{}
	for _, out := range batches {
		var leader string
		if out.Err = enlistErr; out.Err == nil {
			leader, out.Err = p.client.leader(ctx, out.Partition)
		}
		if out.Err == nil {
			byLeader[leader] = append(byLeader[leader], out)
		}
	}
	var requests sync.WaitGroup
	for leader, led := range byLeader {
		if len(byLeader) == 1 {
			p.sendTo(ctx, leader, led)
		} else {
			requests.Go(func() { p.sendTo(ctx, leader, led) })
		}
	}
	requests.Wait()
	for _, out := range batches {
		if out.Err == nil {
			p.sequences[out.Partition] = (p.sequences[out.Partition] + int32(out.Batch.Count())) & math.MaxInt32
		}
	}
}

var errNoAnswer = retry.Transient(errors.New("the broker's answer left out a partition"))

func (p *Producer) sendTo(ctx context.Context, leader string, batches []*Outgoing) {
	request := &rawproduce.Request{TransactionalID: p.coordinator.key, Acks: -1, Timeout: p.client.patience()}
	sent, topics := map[Partition]*Outgoing{}, map[string][]rawproduce.RequestPartition{}
	for _, out := range batches {
		p.stamp(out)
		sized := &net.Buffers{bigEndian.AppendUint32(nil, uint32(len(out.Batch))), out.Batch} // An io.MultiReader would allocate 32 KB.
		topics[out.Partition.Topic] = append(topics[out.Partition.Topic], rawproduce.RequestPartition{Partition: out.Partition.Index, RecordSet: protocol.RawRecordSet{Reader: sized}})
		sent[out.Partition], out.Err = out, errNoAnswer
	}
	for name, partitions := range topics {
		request.Topics = append(request.Topics, rawproduce.RequestTopic{Topic: name, Partitions: partitions})
	}
	response, err := call[*produce.Response](ctx, p.client, leader, request)
	if err != nil {
		for _, out := range batches {
			out.Err = err
		}
		return
	}
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			out := sent[Partition{topic.Topic, answer.Partition}]
			if out == nil {
				continue
			}
			out.Err = p.client.checkLeader(out.Partition, answer.ErrorCode)
			if errors.Is(out.Err, kafka.DuplicateSequenceNumber) {
				out.Err = nil
			} else if out.Err != nil && len(answer.RecordErrors) > 0 {
				out.Err = fmt.Errorf("%w: %s", out.Err, answer.RecordErrors[0].BatchIndexErrorMessage)
			}
		}
	}
}

func (p *Producer) stamp(out *Outgoing) {
	batch, sequence := out.Batch, p.sequences[out.Partition]
	if p.id < 0 {
		sequence = -1
	}
	if p.coordinator.key != "" {
		batch[atAttributes+1] |= transactionalBit
	}
	bigEndian.PutUint64(batch[atProducerID:], uint64(p.id))
	bigEndian.PutUint16(batch[atProducerEpoch:], uint16(p.epoch))
	bigEndian.PutUint32(batch[atSequence:], uint32(sequence))
	bigEndian.PutUint32(batch[atChecksum:], crc32.Checksum(batch[atAttributes:], castagnoli))
}

// enlist adds partitions to the transaction, which begins with the first.
func (p *Producer) enlist(ctx context.Context, partitions []Partition) error {
	var missing []Partition
	for _, partition := range partitions {
		if p.coordinator.key != "" && !p.enlisted[partition] {
			missing = append(missing, partition)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	request := &addpartitionstotxn.Request{TransactionalID: p.coordinator.key, ProducerID: p.id, ProducerEpoch: p.epoch}
	for name, indexes := range byTopic(missing) {
		request.Topics = append(request.Topics, addpartitionstotxn.RequestTopic{Name: name, Partitions: indexes})
	}
	_, err := callCoordinator(ctx, p.client, p.coordinator, request, func(response *addpartitionstotxn.Response) (codes []int16) {
		for _, topic := range response.Results {
			for _, partition := range topic.Results {
				codes = append(codes, partition.ErrorCode)
			}
		}
		return codes
	})
	for _, partition := range missing {
		p.enlisted[partition] = err == nil
	}
	return err
}

// CheckWritable fails if ACLs forbid a transactional ID to write to partitions. It begins no transaction: a broker
// checks the rights before it finds that there is no such producer.
func (c *Client) CheckWritable(ctx context.Context, transactionalID string, partitions []Partition) error {
	err := c.producerOf(coordinator{key: transactionalID, transactional: true}, -1, -1).enlist(ctx, partitions)
	if errors.Is(err, kafka.TopicAuthorizationFailed) || errors.Is(err, kafka.TransactionalIDAuthorizationFailed) {
		return err
	}
	return nil
}

// Enlisted returns the partitions of the open transaction.
func (p *Producer) Enlisted() []Partition { return slices.Collect(maps.Keys(p.enlisted)) }

func (p *Producer) enlistGroup(ctx context.Context, group string) error {
	request := &addoffsetstotxn.Request{TransactionalID: p.coordinator.key, ProducerID: p.id, ProducerEpoch: p.epoch, GroupID: group}
	_, err := callCoordinator(ctx, p.client, p.coordinator, request, func(r *addoffsetstotxn.Response) []int16 { return []int16{r.ErrorCode} })
	return err
}

// CommitOffset makes a group's offset part of the transaction.
func (p *Producer) CommitOffset(ctx context.Context, group string, cursor Cursor, note string) error {
	if err := p.enlistGroup(ctx, group); err != nil {
		return err
	}
	commit := &txnoffsetcommit.Request{
		TransactionalID: p.coordinator.key, GroupID: group, ProducerID: p.id, ProducerEpoch: p.epoch, GenerationID: -1,
		Topics: []txnoffsetcommit.RequestTopic{{Name: cursor.Partition.Topic, Partitions: []txnoffsetcommit.RequestPartition{
			{Partition: cursor.Partition.Index, CommittedOffset: cursor.Offset, CommittedLeaderEpoch: -1, CommittedMetadata: note},
		}}},
	}
	_, err := callCoordinator(ctx, p.client, coordinator{key: group}, commit, func(response *txnoffsetcommit.Response) (codes []int16) {
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				codes = append(codes, partition.ErrorCode)
			}
		}
		return codes
	})
	return err
}

// End commits or aborts the transaction.
func (p *Producer) End(ctx context.Context, commit bool) error {
	request := &endtxn.Request{TransactionalID: p.coordinator.key, ProducerID: p.id, ProducerEpoch: p.epoch, Committed: commit}
	_, err := callCoordinator(ctx, p.client, p.coordinator, request, func(r *endtxn.Response) []int16 { return []int16{r.ErrorCode} })
	if err == nil {
		clear(p.enlisted)
	}
	return err
}
