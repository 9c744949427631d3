package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol/fetch"

	"github.com/weirstream/weir/connectors/retry"
)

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

// Place is how far a reader has come. Epoch is the leader epoch of the records there, or NoEpoch.
type Place struct {
	Cursor
	Epoch int32
}

// NoEpoch is the leader epoch of a place where nothing has been read.
const NoEpoch = -1

// Fetched is what one partition gave.
type Fetched struct {
	// Batches are those for the reader: no transaction markers, and nothing
	// aborted. The first may begin before the offset that was asked for.
	Batches []Batch
	// Buffer is the memory of the batches, and nil if there are none. The caller holds it, and may Release it for reuse.
	Buffer *Buffer
	// Next is the offset to ask for next, and Epoch the leader epoch to go with it.
	Next  int64
	Epoch int32
	// firstEpoch is that of the first batch that came.
	firstEpoch int32
	// End is how far the reader may read now. HighWatermark is past that while a transaction is open.
	End, HighWatermark int64
	Err                error
}

// Fetch reads partitions that one broker leads. Those listed first are served first.
func (c *Client) Fetch(ctx context.Context, address string, cursors []Place, limits FetchLimits) (map[Partition]Fetched, error) {
	request := &fetch.Request{
		ReplicaID: -1, MaxWaitTime: int32(limits.Wait.Milliseconds()), MinBytes: 1, MaxBytes: limits.AllBytes,
		IsolationLevel: int8(limits.Isolation), SessionEpoch: -1,
	}
	places := make(map[Partition]Place, len(cursors))
	for i, cursor := range cursors {
		if i == 0 || cursors[i-1].Partition.Topic != cursor.Partition.Topic {
			request.Topics = append(request.Topics, fetch.RequestTopic{Topic: cursor.Partition.Topic})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, fetch.RequestPartition{
			Partition: cursor.Partition.Index, CurrentLeaderEpoch: -1, FetchOffset: cursor.Offset, LogStartOffset: -1, PartitionMaxBytes: limits.PartitionBytes,
		})
		places[cursor.Partition] = cursor
	}
	response, err := call[*fetchResponse](ctx, c, address, request)
	if err != nil {
		return nil, err
	}
	results := make(map[Partition]Fetched, len(cursors))
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			partition := Partition{topic.Name, answer.Partition}
			from := places[partition]
			result := Fetched{Next: from.Offset, Epoch: from.Epoch, End: answer.HighWatermark, HighWatermark: answer.HighWatermark}
			if limits.Isolation == ReadCommitted {
				result.End = answer.LastStableOffset
			}
			if result.Err = c.checkLeader(partition, answer.ErrorCode); result.Err == nil {
				if err := result.sift(answer.Records.bytes(), answer.Aborted); err != nil {
					result.Err = fmt.Errorf("partition %v, offset %d: %w", partition, result.Next, err)
				}
			}
			if result.Err == nil && result.Next > from.Offset {
				result.Err = c.checkSameLog(ctx, address, from, result.firstEpoch)
			}
			if len(result.Batches) > 0 {
				result.Buffer = answer.Records.buffer
			}
			results[partition] = result
		}
	}
	return results, check(response.ErrorCode)
}

// checkSameLog fails if the records that a fetch found, of the given leader epoch, do not follow those that were read.
// A replica that is elected uncleanly gives the offsets that it lacks to new records, but never in the same epoch.
func (c *Client) checkSameLog(ctx context.Context, leader string, from Place, found int32) error {
	if found == from.Epoch || found < 0 || from.Epoch < 0 {
		return nil
	}
	if found < from.Epoch {
		return CutBack(from.Cursor)
	}
	response, err := call[*epochEndResponse](ctx, c, leader, &epochEndRequest{
		ReplicaID: -1, Topics: only(from.Partition.Topic, epochEndPartition{from.Partition.Index, NoEpoch, from.Epoch}),
	})
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	} else if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			if err := c.checkLeader(from.Partition, answer.ErrorCode); err != nil {
				return err
			}
			if answer.EndOffset >= 0 && answer.EndOffset < from.Offset {
				return CutBack(from.Cursor)
			}
		}
	}
	return nil
}

// EpochsBefore returns the leader epoch that a reader would have if it had read up to each offset, where the log tells.
func (c *Client) EpochsBefore(ctx context.Context, offsets map[Partition]int64, limits FetchLimits) (map[Partition]int32, error) {
	byLeader, err := c.byLeader(ctx, slices.SortedFunc(maps.Keys(offsets), Partition.Compare))
	if err != nil {
		return nil, err
	}
	epochs := map[Partition]int32{}
	for leader, led := range byLeader {
		var places []Place
		for _, partition := range led {
			places = append(places, Place{Cursor{partition, offsets[partition] - 1}, NoEpoch})
		}
		// A fetch gives at least one partition its first batch, if any has one.
		for asked := 0; len(places) > 0 && len(places) != asked; {
			asked = len(places)
			results, err := c.Fetch(ctx, leader, places, limits)
			if err != nil {
				return nil, err
			}
			for partition, result := range results {
				if retry.IsTransient(result.Err) { // Any other fault is for the reader to meet.
					return nil, result.Err
				}
				if result.Next >= offsets[partition] {
					epochs[partition] = result.firstEpoch
				}
			}
			places = slices.DeleteFunc(places, func(p Place) bool { return results[p.Partition].Next > p.Offset })
		}
	}
	return epochs, nil
}

// CutBack is the error of a reader whose place now lies among other records than those that it has read.
func CutBack(at Cursor) error {
	return fmt.Errorf("partition %v was cut back to before offset %d and has grown since, as after an unclean leader election: "+
		"records that were read are gone from it, and to go on would skip those in their place; start over with --fresh", at.Partition, at.Offset)
}

// sift keeps the batches that a reader should see. The broker sends aborted
// ones too, with a list of where each producer's aborted transactions begin.
func (f *Fetched) sift(data []byte, aborted []fetch.ResponseTransaction) error {
	slices.SortFunc(aborted, func(a, b fetch.ResponseTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	aborting := map[int64]bool{}
	for from := f.Next; ; {
		batch, rest, err := CutBatch(data)
		if batch == nil {
			return err
		}
		if f.Epoch = batch.LeaderEpoch(); f.Next == from {
			f.firstEpoch = f.Epoch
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
