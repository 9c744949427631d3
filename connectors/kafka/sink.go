package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/epochs"
	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/record"
)

func newSink(s *settings) connectors.Sink {
	w := &writer{settings: s}
	var sink connectors.Sink = &throughSink{writer: w}
	if s.sink.exactlyOnce {
		sink = epochs.New(&transactionalTarget{writer: w}, s.sink.epochs)
	}
	if s.sink.flushRows > 0 {
		return newBufferedSink(sink, s)
	}
	return sink
}

// writer is what the two kinds of sink share: the client, the topics' sizes and the encoding.
type writer struct {
	*settings
	env   connectors.Env
	kafka *wire.Client
	// ctx ends at Close.
	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	// known maps a topic's name to its wire.Topic.
	known           sync.Map
	workers, sticky atomic.Uint32
}

func (s *writer) Info() connectors.SinkInfo {
	info := connectors.SinkInfo{Identity: s.identity(), Guarantee: connectors.AtLeastOnce}
	if s.upsert {
		info.Accepts, info.Key = connectors.Upserts, s.keyColumns
	} else if s.value.Changelog() {
		info.Accepts = connectors.Changes
	}
	return info
}

func (s *writer) Open(ctx context.Context, env connectors.Env) error {
	s.env, s.kafka = env, wire.New(s.client)
	s.ctx, s.stop = context.WithCancel(context.Background())
	topics, err := s.describeTopics(ctx, s.kafka, s.createTopics && !env.Check)
	if err != nil {
		return err
	}
	s.learn(topics)
	s.background.Go(func() {
		every(s.ctx, s.metadataMaxAge, func() {
			// If this fails, the sizes that are known will do until next time.
			topics, _ := s.matchingTopics(s.ctx, s.kafka, false)
			s.learn(topics)
		})
	})
	return nil
}

func (s *writer) learn(topics []wire.Topic) {
	for _, topic := range topics {
		if topic.Err == nil && topic.Partitions > 0 {
			s.known.Store(topic.Name, topic)
		}
	}
}

// describe returns a topic that a row names. Only under a pattern can that be one that Open did not see.
func (s *writer) describe(name string) (wire.Topic, error) {
	if topic, found := s.known.Load(name); found {
		return topic.(wire.Topic), nil
	}
	if s.pattern == nil || !s.pattern.MatchString(name) || !topicName.MatchString(name) {
		return wire.Topic{}, refusedRow{fmt.Errorf("the row's topic %s is not among the %s", record.Quote([]byte(name)), s.identity())}
	}
	var topics []wire.Topic
	began := time.Now()
	err := retry.Policy{Log: s.env.Log, Timeout: time.Minute}.Do(s.ctx, "looking up topic "+name, func() (err error) {
		if topics, err = s.kafka.Topics(s.ctx, []string{name}, s.createTopics); err != nil || len(topics) == 0 {
			return cmp.Or(err, wire.NoLeader(wire.Partition{Topic: name}))
		}
		if errors.Is(topics[0].Err, kafkago.UnknownTopicOrPartition) && time.Since(began) > startPatience {
			return refusedRow{fmt.Errorf("the row's topic %q %w", name, errNoTopic)}
		}
		return topics[0].Err
	})
	if err != nil {
		return wire.Topic{}, err
	}
	s.learn(topics)
	return topics[0], nil
}

// knownTopics returns the sorted names of the topics that are known to exist.
func (s *writer) knownTopics() []string {
	var names []string
	for name := range s.known.Range {
		names = append(names, name.(string))
	}
	slices.Sort(names)
	return names
}

func (s *writer) Close() error {
	if s.kafka != nil {
		s.stop()
		s.background.Wait()
		s.kafka.Close()
	}
	return nil
}
