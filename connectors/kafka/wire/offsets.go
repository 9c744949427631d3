package wire

import (
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
	"github.com/segmentio/kafka-go/protocol/offsetcommit"
)

// Times that ListOffsets takes for the two ends of a partition.
const (
	Latest   int64 = -1
	Earliest int64 = -2
)

// ListOffsets returns each partition's first offset at or after a time in epoch milliseconds, or -1 if it has none.
func (c *Client) ListOffsets(ctx context.Context, partitions []Partition, time int64, isolation Isolation) (map[Partition]int64, error) {
	byLeader, err := c.byLeader(ctx, partitions)
	if err != nil {
		return nil, err
	}
	offsets := map[Partition]int64{}
	for leader, led := range byLeader {
		request := &listoffsets.Request{ReplicaID: -1, IsolationLevel: int8(isolation)}
		for name, indexes := range byTopic(led) {
			topic := listoffsets.RequestTopic{Topic: name}
			for _, index := range indexes {
				topic.Partitions = append(topic.Partitions, listoffsets.RequestPartition{Partition: index, CurrentLeaderEpoch: -1, Timestamp: time})
			}
			request.Topics = append(request.Topics, topic)
		}
		response, err := call[*listoffsets.Response](ctx, c, leader, request)
		if err != nil {
			return nil, err
		}
		for _, topic := range response.Topics {
			for _, answer := range topic.Partitions {
				partition := Partition{topic.Topic, answer.Partition}
				if err := c.checkLeader(partition, answer.ErrorCode); err != nil {
					return nil, err
				}
				offsets[partition] = answer.Offset
			}
		}
	}
	if len(offsets) != len(partitions) {
		return nil, fmt.Errorf("the brokers gave offsets for %d of %d partitions", len(offsets), len(partitions))
	}
	return offsets, nil
}

func byTopic(partitions []Partition) map[string][]int32 {
	topics := map[string][]int32{}
	for _, partition := range partitions {
		topics[partition.Topic] = append(topics[partition.Topic], partition.Index)
	}
	return topics
}

// Committed is a consumer group's place in a partition, with a note of the committer's.
type Committed struct {
	Offset int64
	Note   string
}

// Commit stores offsets for a group that has no members.
func (c *Client) Commit(ctx context.Context, group string, cursors []Cursor, note string) error {
	request := &offsetcommit.Request{GroupID: group, GenerationID: -1, RetentionTimeMs: -1}
	for i, cursor := range cursors {
		if i == 0 || cursors[i-1].Partition.Topic != cursor.Partition.Topic {
			request.Topics = append(request.Topics, offsetcommit.RequestTopic{Name: cursor.Partition.Topic})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, offsetcommit.RequestPartition{
			PartitionIndex: cursor.Partition.Index, CommittedOffset: cursor.Offset, CommittedLeaderEpoch: -1, CommittedMetadata: note,
		})
	}
	_, err := callCoordinator(ctx, c, coordinator{key: group}, request, func(response *offsetcommit.Response) (codes []int16) {
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				codes = append(codes, partition.ErrorCode)
			}
		}
		return codes
	})
	return err
}

// Committed returns a group's offsets in those of the partitions that have one.
// While a transaction that commits one is being completed, the error is transient.
func (c *Client) Committed(ctx context.Context, group string, partitions []Partition) (map[Partition]Committed, error) {
	request := &offsetFetchRequest{GroupID: group, RequireStable: true}
	for name, indexes := range byTopic(partitions) {
		request.Topics = append(request.Topics, ofTopic[int32]{Name: name, Partitions: indexes})
	}
	offsets := map[Partition]Committed{}
	_, err := callCoordinator(ctx, c, coordinator{key: group}, request, func(response *offsetFetchResponse) []int16 {
		codes := []int16{response.ErrorCode}
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				if codes = append(codes, partition.ErrorCode); partition.Offset >= 0 {
					offsets[Partition{topic.Name, partition.Index}] = Committed{partition.Offset, partition.Metadata}
				}
			}
		}
		return codes
	})
	if errors.Is(err, kafka.GroupIdNotFound) {
		return offsets, nil
	}
	return offsets, err
}

// WaitsForStableOffsets reports whether a group's coordinator, from Kafka 2.5
// on, makes Committed wait for transactions that are being completed.
func (c *Client) WaitsForStableOffsets(ctx context.Context, group string) (bool, error) {
	address, err := c.findCoordinator(ctx, coordinator{key: group})
	if err != nil {
		return false, err
	}
	connection, err := c.borrow(ctx, address)
	if err != nil {
		c.forgetBroker(address)
		return false, err
	}
	defer c.giveBack(ctx, address, connection)
	return connection.versions[protocol.OffsetFetch] >= 7, nil
}
