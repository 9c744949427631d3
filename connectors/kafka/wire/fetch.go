package wire

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

// kafka-go's own response type parses the records, and drops the batch headers that are needed here.
func init() { protocol.Register(&fetch.Request{}, &fetchResponse{}) }

type fetchResponse struct {
	ThrottleTimeMs int32 `kafka:"min=v1,max=v11"`
	ErrorCode      int16 `kafka:"min=v7,max=v11"`
	SessionID      int32 `kafka:"min=v7,max=v11"`
	Topics         []struct {
		Topic      string             `kafka:"min=v0,max=v11"`
		Partitions []fetchedPartition `kafka:"min=v0,max=v11"`
	} `kafka:"min=v0,max=v11"`
}

func (*fetchResponse) ApiKey() protocol.ApiKey { return protocol.Fetch } //nolint:revive,staticcheck // kafka-go's name.

type fetchedPartition struct {
	Partition            int32                       `kafka:"min=v0,max=v11"`
	ErrorCode            int16                       `kafka:"min=v0,max=v11"`
	HighWatermark        int64                       `kafka:"min=v0,max=v11"`
	LastStableOffset     int64                       `kafka:"min=v4,max=v11"`
	LogStartOffset       int64                       `kafka:"min=v5,max=v11"`
	Aborted              []fetch.ResponseTransaction `kafka:"min=v4,max=v11"`
	PreferredReadReplica int32                       `kafka:"min=v11,max=v11"`
	Records              payload                     `kafka:"min=v0,max=v11,nullable"`
}

// Isolation says whether a reader sees transactions that are open or aborted.
type Isolation int8

// The isolation levels.
const (
	ReadUncommitted Isolation = iota
	ReadCommitted
)

// FetchLimits bound a fetch. A broker exceeds the sizes for the first batch that it finds.
type FetchLimits struct {
	Wait                     time.Duration
	PartitionBytes, AllBytes int32
	Isolation                Isolation
}

// Cursor is a place in a partition.
type Cursor struct {
	Partition Partition
	Offset    int64
}

// Fetched is what one partition gave.
type Fetched struct {
	// Batches are those for the reader: no transaction markers, and nothing
	// aborted. The first may begin before the offset that was asked for.
	Batches []Batch
	// Buffer is the memory of the batches, and nil if there are none. The caller holds it, and may Release it for reuse.
	Buffer *Buffer
	// Next is the offset to ask for next.
	Next int64
	// End is how far the reader may read now. HighWatermark is past that while a transaction is open.
	End, HighWatermark int64
	Err                error
}

// Fetch reads partitions that one broker leads. Those listed first are served first.
func (c *Client) Fetch(ctx context.Context, address string, cursors []Cursor, limits FetchLimits) (map[Partition]Fetched, error) {
	request := &fetch.Request{
		ReplicaID: -1, MaxWaitTime: int32(limits.Wait.Milliseconds()), MinBytes: 1, MaxBytes: limits.AllBytes,
		IsolationLevel: int8(limits.Isolation), SessionEpoch: -1,
	}
	offsets := make(map[Partition]int64, len(cursors))
	for i, cursor := range cursors {
		if i == 0 || cursors[i-1].Partition.Topic != cursor.Partition.Topic {
			request.Topics = append(request.Topics, fetch.RequestTopic{Topic: cursor.Partition.Topic})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, fetch.RequestPartition{
			Partition: cursor.Partition.Index, CurrentLeaderEpoch: -1, FetchOffset: cursor.Offset, LogStartOffset: -1, PartitionMaxBytes: limits.PartitionBytes,
		})
		offsets[cursor.Partition] = cursor.Offset
	}
	response, err := Call[*fetchResponse](ctx, c, address, request)
	if err != nil {
		return nil, err
	}
	results := make(map[Partition]Fetched, len(cursors))
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			partition := Partition{topic.Topic, answer.Partition}
			result := Fetched{Next: offsets[partition], End: answer.HighWatermark, HighWatermark: answer.HighWatermark}
			if limits.Isolation == ReadCommitted {
				result.End = answer.LastStableOffset
			}
			if result.Err = c.checkLeader(partition, answer.ErrorCode); result.Err == nil {
				if err := result.sift(answer.Records.bytes(), answer.Aborted); err != nil {
					result.Err = fmt.Errorf("partition %v, offset %d: %w", partition, result.Next, err)
				}
			}
			if len(result.Batches) > 0 {
				result.Buffer = answer.Records.buffer
			}
			results[partition] = result
		}
	}
	return results, Check(response.ErrorCode)
}

// sift keeps the batches that a reader should see. The broker sends aborted
// ones too, with a list of where each producer's aborted transactions begin.
func (f *Fetched) sift(data []byte, aborted []fetch.ResponseTransaction) error {
	slices.SortFunc(aborted, func(a, b fetch.ResponseTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	aborting := map[int64]bool{}
	for {
		batch, rest, err := CutBatch(data)
		if batch == nil {
			return err
		}
		for len(aborted) > 0 && aborted[0].FirstOffset < batch.NextOffset() {
			aborting[aborted[0].ProducerID], aborted = true, aborted[1:]
		}
		switch producer := batch.int64At(atProducerID); {
		case batch.has(controlBit):
			if aborting[producer] && isAbortMarker(batch) {
				delete(aborting, producer)
			}
		case batch.has(transactionalBit) && aborting[producer]:
		case batch.Count() > 0 && batch.NextOffset() > f.Next:
			f.Batches = append(f.Batches, batch)
		}
		f.Next, data = max(f.Next, batch.NextOffset()), rest
	}
}

func isAbortMarker(control Batch) bool {
	var marker Records
	if marker.Add(control) != nil || len(marker.List) == 0 {
		return false
	}
	key := marker.Bytes(marker.List[0].Key, false) // A version, then a type.
	return len(key) >= 4 && bigEndian.Uint16(key[2:]) == 0
}
