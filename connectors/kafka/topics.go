package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/plan/options"
)

// startPatience is how long a job that starts waits for a broker to answer, or for a topic to appear.
const startPatience = 2 * time.Second

// describeTopics returns the table's topics at the start of a job, when a wrong
// address, password or name must fail soon.
func (s *settings) describeTopics(ctx context.Context, client *wire.Client, create bool) (topics []wire.Topic, err error) {
	err = retry.Policy{Timeout: startPatience}.Do(ctx, "connecting to Kafka", func() error {
		if topics, err = s.matchingTopics(ctx, client, create); err != nil {
			return fmt.Errorf("cannot connect to Kafka: %w", err)
		}
		if err := client.Reach(ctx); err != nil {
			return fmt.Errorf("Kafka answers, but tells its clients to use an address that does not: %w; check the broker's advertised.listeners", err)
		}
		for _, topic := range topics {
			if topic.Err != nil {
				return topic.Err
			}
		}
		return nil
	})
	for _, topic := range topics {
		if errors.Is(topic.Err, kafkago.UnknownTopicOrPartition) {
			return nil, s.missingTopic(ctx, client, topic.Name)
		}
	}
	if errors.Is(err, kafkago.TopicAuthorizationFailed) {
		return nil, fmt.Errorf("%w; check its name, and that ACLs allow this user Read on it, and for a sink Write", err)
	}
	return topics, err
}

func (s *settings) matchingTopics(ctx context.Context, client *wire.Client, create bool) ([]wire.Topic, error) {
	if s.pattern == nil {
		return client.Topics(ctx, s.topics, create)
	}
	all, err := client.Topics(ctx, nil, false)
	var topics []wire.Topic
	for _, topic := range all {
		if !topic.Internal && s.pattern.MatchString(topic.Name) {
			topics = append(topics, topic)
		}
	}
	return topics, err
}

var errNoTopic = errors.New("does not exist")

func (s *settings) missingTopic(ctx context.Context, client *wire.Client, name string) error {
	all, _ := client.Topics(ctx, nil, false)
	names := make([]string, len(all))
	for i, topic := range all {
		names[i] = topic.Name
	}
	return fmt.Errorf("topic %q %w on %s; create it, or check its name%s",
		name, errNoTopic, strings.Join(s.client.Brokers, ","), options.Suggest(name, names, " (did you mean %q?)"))
}

// every calls do at an interval until ctx ends.
func every(ctx context.Context, interval time.Duration, do func()) {
	for retry.Sleep(ctx, interval) == nil {
		do()
	}
}
