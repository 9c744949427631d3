package kafka

import (
	"context"
	"errors"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/compress"

	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/connectors/retry"
)

const (
	// windowBytes is how many bytes of units are gathered before they are sent.
	windowBytes = 4 << 20
	// requestBytes keeps a request far below a broker's socket.request.max.bytes.
	requestBytes = 16 << 20
)

// sender writes units, in order within each partition.
type sender struct {
	*writer
	producer *wire.Producer
	// reject is given a record that a broker refuses; id is its partition and its number there.
	reject func(id string, value []byte, cause error) error
	// limit is the size of a merged batch. It falls when a topic turns out to allow less.
	limit int

	outboxes map[wire.Partition]*outbox
	waiting  []*outbox
	records  wire.Records
	builder  wire.Builder
}

// outbox is what waits for one partition.
type outbox struct {
	// Outgoing has the batch that is being sent, or none. It does not change until a broker has answered for it.
	wire.Outgoing
	// The first ready batches of the queue are not to be merged.
	queue []wire.Batch
	ready int
	// done counts the records that were sent or rejected.
	done   int
	merged []byte
}

func (s *writer) newSender() *sender {
	return &sender{writer: s, limit: s.batchBytes, outboxes: map[wire.Partition]*outbox{}}
}

// reset drops what has not been sent.
func (s *sender) reset() {
	for _, box := range s.outboxes {
		box.Batch, box.queue, box.ready, box.done = nil, nil, 0, 0
	}
	s.waiting = s.waiting[:0]
}

// queue adds units, which the sender borrows and changes until flush succeeds.
func (s *sender) queue(units []byte) error {
	return eachBatch(units, func(partition wire.Partition, batch wire.Batch) error {
		box := s.outboxes[partition]
		if box == nil {
			box = &outbox{Partition: partition}
			s.outboxes[partition] = box
		}
		if len(box.queue) == 0 && box.Batch == nil {
			s.waiting = append(s.waiting, box)
		}
		box.queue = append(box.queue, batch)
		return nil
	})
}

// flush sends all that is queued, and waits out outages. After an error that
// wire.IsSpent, it can go on with a new producer.
func (s *sender) flush(ctx context.Context) error {
	policy, what := retry.Policy{Log: s.env.Log}, "writing to "+s.identity()
	for len(s.waiting) > 0 {
		if err := policy.Do(ctx, what, func() error { return s.sendRound(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

// sendRound sends each waiting partition's next batch.
func (s *sender) sendRound(ctx context.Context) error {
	round, size := make([]*wire.Outgoing, 0, len(s.waiting)), 0
	for _, box := range s.waiting {
		if err := s.advance(box); err != nil {
			return err
		}
		if size += len(box.Batch); size > requestBytes && len(round) > 0 {
			break
		}
		round = append(round, &box.Outgoing)
	}
	s.producer.Send(ctx, round)
	var failure error
	kept := s.waiting[:0]
	for i, box := range s.waiting {
		if i < len(round) {
			failure = worse(failure, s.settle(box))
		}
		if box.Batch != nil || len(box.queue) > 0 {
			kept = append(kept, box)
		}
	}
	s.waiting = kept
	return failure
}

// advance makes the front of the queue the batch to send, merging small ones.
func (s *sender) advance(box *outbox) (err error) {
	if box.Batch != nil {
		return nil
	}
	count, size := 0, 0
	for box.ready == 0 && count < len(box.queue) {
		batch := box.queue[count]
		// Offsets and times take more bytes the further they are from the batch's first.
		if size += len(batch) + 8*batch.Count(); batch.Codec() != compress.None || len(batch) >= smallBatchBytes || size > s.limit {
			break
		}
		count++
	}
	if count == 0 || count == 1 && s.codec == compress.None {
		box.Batch, box.queue, box.ready = box.queue[0], box.queue[1:], max(box.ready-1, 0)
		return nil
	}
	if err := s.unpack(box.queue[:count]...); err != nil {
		return err
	}
	box.merged, err = s.pack(box.merged[:0], s.records.List)
	box.Batch, box.queue = box.merged, box.queue[count:]
	return err
}

func (s *sender) unpack(batches ...wire.Batch) error {
	s.records.Reset()
	for _, batch := range batches {
		if err := s.records.Add(batch); err != nil {
			return err
		}
	}
	return nil
}

func (s *sender) pack(dst []byte, list []wire.Record) ([]byte, error) {
	for i := range list {
		s.builder.AddRecord(&s.records, &list[i])
	}
	return s.builder.Finish(dst, s.codec)
}

// settle acts on the answer for a batch. One that is refused is halved until the record at fault is alone.
func (s *sender) settle(box *outbox) error {
	batch := box.Batch
	if box.Err == nil {
		box.Batch, box.done = nil, box.done+batch.Count()
		return nil
	}
	if !wire.IsRefusal(box.Err) {
		return box.Err
	}
	if err := s.unpack(batch); err != nil {
		return err
	}
	list, tooLarge := s.records.List, errors.Is(box.Err, kafkago.MessageSizeTooLarge)
	if box.Batch = nil; len(list) == 1 {
		box.done++
		// The text is kept and the error dropped, which must not read as transient.
		cause := fmt.Sprintf("Kafka refused the record: %v", box.Err)
		if tooLarge {
			cause += fmt.Sprintf("; it has %d bytes, which is over the topic's max.message.bytes", len(batch))
		}
		return s.reject(fmt.Sprint(box.Partition, " ", box.done), s.records.Bytes(list[0].Value, list[0].NullValue), errors.New(cause))
	}
	if tooLarge {
		s.limit = max(min(s.limit, len(batch)/2), smallBatchBytes)
	}
	first, firstErr := s.pack(nil, list[:len(list)/2])
	second, secondErr := s.pack(nil, list[len(list)/2:])
	box.queue, box.ready = append([]wire.Batch{first, second}, box.queue...), box.ready+2
	return errors.Join(firstErr, secondErr)
}
