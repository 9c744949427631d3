package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/epochs"
	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/connectors/retry"
)

// confirmPatience is how long a commit may take to reach its partitions before that counts as an outage.
const confirmPatience = 2 * time.Second

// transactionalTarget commits each epoch in one transaction. The marker is an
// offset of a consumer group of its own: the one thing besides records that a
// transaction can write, and one that readers of the topic never see.
type transactionalTarget struct {
	*writer
	sender *sender
	// id is both the transactional ID and the marker's group.
	id string
	// markerAt is the partition whose offset is the marker.
	markerAt wire.Partition
	window   []byte
}

func (t *transactionalTarget) Open(ctx context.Context, env connectors.Env) error {
	if err := t.writer.Open(ctx, env); err != nil {
		return err
	}
	names := t.knownTopics()
	if len(names) == 0 {
		return fmt.Errorf("there are no %s, and an exactly-once sink needs one for its commit marker; create one", t.identity())
	}
	t.sender, t.markerAt = t.newSender(), wire.Partition{Topic: names[0]}
	t.id = t.sink.idPrefix + "-" + env.Job + "-" + env.Step
	if t.pattern != nil { // It may match topics that no row names.
		return nil
	}
	brief, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	return t.advise(t.kafka.CheckWritable(brief, t.id, t.markerPlaces()))
}

func (t *transactionalTarget) Fence(ctx context.Context) (marker epochs.Marker, err error) {
	if err := t.finishLastTransaction(ctx); err != nil {
		return marker, t.advise(err)
	}
	if t.sender.producer, err = t.kafka.NewProducer(ctx, t.id, t.transactionTimeout); err != nil {
		return marker, t.advise(err)
	}
	// A transaction may have ended between the two steps above.
	if err := t.finishLastTransaction(ctx); err != nil {
		return marker, t.advise(err)
	}
	err = t.persist(ctx, func() error {
		waits, err := t.kafka.WaitsForStableOffsets(ctx, t.id)
		if err == nil && !waits {
			// Before Kafka 2.5, a transaction's offsets show a moment after it ends.
			err = retry.Sleep(ctx, time.Second)
		}
		if err == nil {
			marker, err = t.readMarker(ctx)
		}
		return err
	})
	return marker, t.advise(err)
}

// finishLastTransaction must come before a new producer, which makes the coordinator forget how that transaction ended.
func (t *transactionalTarget) finishLastTransaction(ctx context.Context) error {
	topics, err := t.kafka.Topics(ctx, t.knownTopics(), false)
	if err != nil {
		return err
	}
	everywhere := wire.Footprint{Group: t.id, Offsets: t.markerPlaces()}
	for _, topic := range topics {
		if topic.Err != nil && !errors.Is(topic.Err, kafkago.UnknownTopicOrPartition) {
			return topic.Err
		}
		for index := range topic.Partitions {
			everywhere.Partitions = append(everywhere.Partitions, wire.Partition{Topic: topic.Name, Index: index})
		}
	}
	unfinished, err := t.kafka.FindUnfinished(ctx, t.id, everywhere)
	if unfinished == nil {
		return err
	}
	if err := unfinished.Finish(ctx); err != nil {
		return err
	}
	t.env.Log.Warn(unfinished.String()+"; weir has finished it", "sink", t.identity())
	return retry.Transient(errors.New(unfinished.String())) // The broker may have left this one open too.
}

// markerPlaces has each of the table's topics, since under a pattern the first may have changed.
func (t *transactionalTarget) markerPlaces() (places []wire.Partition) {
	for _, name := range t.knownTopics() {
		places = append(places, wire.Partition{Topic: name})
	}
	return places
}

func (t *transactionalTarget) readMarker(ctx context.Context) (marker epochs.Marker, err error) {
	found, err := t.kafka.Committed(ctx, t.id, t.markerPlaces())
	for place, committed := range found {
		owner, run, _ := strings.Cut(committed.Note, " ")
		if run != "" { // An offset that a person has reset is no marker.
			marker, t.markerAt = epochs.Marker{Run: run, Owner: owner, Epoch: uint64(committed.Offset)}, place
		}
	}
	return marker, err
}

// writeMarker moves the marker to another of a pattern's topics if its own has been deleted, which deletes the marker too.
func (t *transactionalTarget) writeMarker(ctx context.Context, marker epochs.Marker) error {
	err := t.sender.producer.CommitOffset(ctx, t.id, wire.Cursor{Partition: t.markerAt, Offset: int64(marker.Epoch)}, marker.Owner+" "+marker.Run)
	if t.pattern == nil || !errors.Is(err, kafkago.UnknownTopicOrPartition) {
		return err
	}
	topics, _ := t.matchingTopics(ctx, t.kafka, false) // If this fails, the next attempt asks again.
	t.learn(topics)
	var names []string
	for _, topic := range topics {
		if _, known := t.known.Load(topic.Name); known {
			names = append(names, topic.Name)
		}
	}
	if len(names) > 0 && !slices.Contains(names, t.markerAt.Topic) {
		t.markerAt.Topic = slices.Min(names)
	}
	return err
}

func (t *transactionalTarget) Commit(ctx context.Context, tx *epochs.Transaction) error {
	err := t.sendUnits(ctx, tx)
	if err == nil {
		err = t.persist(ctx, func() error { return t.writeMarker(ctx, tx.Next) })
	}
	written := t.sender.producer.Enlisted()
	if err == nil {
		// Never repeated by the same producer: a first request that was only
		// delayed could then commit half of the next transaction.
		if err = t.sender.producer.End(ctx, true); err == nil {
			return t.advise(t.confirm(ctx, written))
		}
	}
	if !wire.IsSpent(err) && !retry.IsTransient(err) {
		// Left open, the transaction would hold up the topic's readers until it timed out.
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = t.sender.producer.End(brief, false)
	}
	return t.advise(err)
}

// confirm waits until a commit has reached all that it wrote to. If it has not, the error is transient, so that Fence sees to it.
func (t *transactionalTarget) confirm(ctx context.Context, written []wire.Partition) error {
	var unfinished *wire.Unfinished
	err := retry.Policy{Timeout: confirmPatience}.Do(ctx, "confirming a commit", func() (err error) {
		unfinished, err = t.kafka.FindUnfinished(ctx, t.id, wire.Footprint{Partitions: written, Group: t.id, Offsets: []wire.Partition{t.markerAt}})
		return err
	})
	if unfinished != nil {
		return retry.Transient(errors.New(unfinished.String()))
	}
	return err
}

func (t *transactionalTarget) sendUnits(ctx context.Context, tx *epochs.Transaction) error {
	t.sender.reset()
	t.sender.reject, t.window = tx.Reject, t.window[:0]
	sendWindow := func() error {
		if err := t.sender.queue(t.window); err != nil {
			return err
		}
		t.window = t.window[:0]
		return t.sender.flush(ctx)
	}
	for unit, err := range tx.Units() {
		if t.window = append(t.window, unit...); err == nil && len(t.window) >= windowBytes {
			err = sendWindow()
		}
		if err != nil {
			return err
		}
	}
	return sendWindow()
}

// persist repeats one step, which is cheaper than to begin the transaction again.
func (t *transactionalTarget) persist(ctx context.Context, step func() error) error {
	return retry.Policy{Log: t.env.Log}.Do(ctx, "writing to "+t.identity(), step)
}

func (t *transactionalTarget) advise(err error) error {
	switch {
	case wire.IsSpent(err):
		return retry.Transient(err)
	case errors.Is(err, kafkago.GroupCoordinatorNotAvailable):
		return fmt.Errorf("%w; if this lasts, check that the cluster has as many brokers as its transaction.state.log.replication.factor, which is 3 unless set", err)
	case errors.Is(err, kafkago.InvalidTransactionTimeout):
		return fmt.Errorf("%w; set properties.transaction.timeout.ms, now %d, to no more than the broker's transaction.max.timeout.ms", err, t.transactionTimeout.Milliseconds())
	case errors.Is(err, kafkago.TransactionalIDAuthorizationFailed), errors.Is(err, kafkago.GroupAuthorizationFailed), errors.Is(err, kafkago.TopicAuthorizationFailed):
		return fmt.Errorf("%w; to write exactly once, allow Read and Write on the topic, Write on the transactional ID %q, and Read on the group of that name", err, t.id)
	}
	return err
}
