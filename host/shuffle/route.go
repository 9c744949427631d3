// Package shuffle carries rows from the tasks of one stage to those of the next, through a Kafka topic.
//
// Each sender splits its batches by key, and commits the pieces with its checkpoints, as any exactly-once sink does.
// Each receiver reads one partition, and takes every sender for a partition of its input: so its watermark is the
// least of theirs, as on one machine. docs/cluster.md gives the format.
package shuffle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/weirstream/weir/connectors/kafka"
	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Route is the way to one keyed step.
type Route struct {
	Brokers    *kafka.Brokers
	Topic      string
	Partitions int
	// BellGroup is the consumer group that holds the senders' bell.
	BellGroup string

	// To is the keyed step, and Schema the rows that it takes.
	To     plan.Op
	Schema record.Schema
	// partial, if set, is what senders apply to their own rows, of the schema in, to make those.
	partial *plan.Aggregate
	in      record.Schema

	// EventTime says that rows have times and watermarks. TimedLater says that a step further on assigns event time,
	// and so must know whether the input is caught up.
	EventTime, TimedLater bool
}

func (r *Route) identity() string { return "shuffle topic " + r.Topic }

// keepAll are the settings under which Kafka deletes nothing unasked.
var keepAll = map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}

const (
	// largestRecord is the most that hosted Kafka services allow. Only a piece of one row comes near it.
	largestRecord = 8 << 20
	adminPatience = 10 * time.Second
)

// Create makes the topic, unless it exists.
func (r *Route) Create(ctx context.Context) error {
	configs := map[string]string{
		"max.message.bytes": fmt.Sprint(largestRecord),
		// Trimming frees the disk a whole segment at a time.
		"segment.bytes": fmt.Sprint(64 << 20),
	}
	maps.Copy(configs, keepAll)
	return r.administer(ctx, "create", func() error { return r.Brokers.CreateTopic(ctx, r.Topic, r.Partitions, configs) })
}

// Delete removes the topic, if it exists.
func (r *Route) Delete(ctx context.Context) error {
	return r.administer(ctx, "delete", func() error { return r.Brokers.DeleteTopic(ctx, r.Topic) })
}

// Verify refuses a topic that is gone, or that may lose records.
func (r *Route) Verify(ctx context.Context) error {
	err := r.administer(ctx, "use", func() error {
		keys := slices.Sorted(maps.Keys(keepAll))
		configs, err := r.Brokers.TopicConfigs(ctx, r.Topic, keys)
		if err != nil {
			return err
		}
		for _, key := range keys {
			if configs[key] != keepAll[key] {
				err = errors.Join(err, fmt.Errorf("its %s is %s, so Kafka could delete rows that are not processed yet; set it back to %s", key, configs[key], keepAll[key]))
			}
		}
		return err
	})
	if errors.Is(err, kafkago.UnknownTopicOrPartition) {
		return fmt.Errorf("the %s is gone, with any rows that were on their way; check the brokers' address, or start over with --fresh", r.identity())
	}
	return err
}

func (r *Route) administer(ctx context.Context, verb string, attempt func() error) error {
	err := retry.Policy{Timeout: adminPatience}.Do(ctx, verb, attempt)
	if errors.Is(err, kafkago.TopicAuthorizationFailed) {
		err = fmt.Errorf("%w; allow Create, Write, Read, Delete and DescribeConfigs on it", err)
	}
	if err != nil {
		return fmt.Errorf("cannot %s the %s: %w", verb, r.identity(), err)
	}
	return nil
}
