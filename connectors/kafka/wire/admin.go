package wire

import (
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/createtopics"
	"github.com/segmentio/kafka-go/protocol/deletetopics"
	"github.com/segmentio/kafka-go/protocol/describeconfigs"
)

// callController is call to the broker that changes topics. Under KRaft any does.
func callController[Response protocol.Message](ctx context.Context, c *Client, topic string, request protocol.Message) (response Response, err error) {
	if _, err := c.Topics(ctx, []string{topic}, false); err != nil {
		return response, err
	}
	c.mu.Lock()
	address := c.controller
	c.mu.Unlock()
	if address == "" {
		return callAny[Response](ctx, c, request)
	}
	return call[Response](ctx, c, address, request)
}

// patience is how long a broker may work on a request, in milliseconds: it should give up before the client does.
func (c *Client) patience() int32 { return int32(c.config.RequestTimeout.Milliseconds() * 3 / 4) }

// CreateTopic makes a topic with the brokers' default number of replicas, unless it exists.
func (c *Client) CreateTopic(ctx context.Context, name string, partitions int, configs map[string]string) error {
	topic := createtopics.RequestTopic{Name: name, NumPartitions: int32(partitions), ReplicationFactor: -1}
	for key, value := range configs {
		topic.Configs = append(topic.Configs, createtopics.RequestConfig{Name: key, Value: value})
	}
	response, err := callController[*createtopics.Response](ctx, c, name, &createtopics.Request{Topics: []createtopics.RequestTopic{topic}, TimeoutMs: c.patience()})
	if err != nil {
		return err
	}
	for _, answer := range response.Topics {
		if err := check(answer.ErrorCode); err != nil && !errors.Is(err, kafka.TopicAlreadyExists) {
			return fmt.Errorf("%w: %s", err, answer.ErrorMessage)
		}
	}
	return nil
}

// DeleteTopic removes a topic, if it exists.
func (c *Client) DeleteTopic(ctx context.Context, name string) error {
	response, err := callController[*deletetopics.Response](ctx, c, name, &deletetopics.Request{TopicNames: []string{name}, TimeoutMs: c.patience()})
	if err != nil {
		return err
	}
	for _, answer := range response.Responses {
		if err := check(answer.ErrorCode); !errors.Is(err, kafka.UnknownTopicOrPartition) {
			return err
		}
	}
	return nil
}

// TopicConfigs returns the values in force for some of a topic's settings.
func (c *Client) TopicConfigs(ctx context.Context, name string, keys []string) (map[string]string, error) {
	const topicResource = 2
	response, err := callAny[*describeconfigs.Response](ctx, c, &describeconfigs.Request{
		Resources: []describeconfigs.RequestResource{{ResourceType: topicResource, ResourceName: name, ConfigNames: keys}},
	})
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, answer := range response.Resources {
		if err := check(answer.ErrorCode); err != nil {
			return nil, err
		}
		for _, entry := range answer.ConfigEntries {
			values[entry.ConfigName] = entry.ConfigValue
		}
	}
	return values, nil
}

// DeleteRecords removes a partition's records before an offset.
func (c *Client) DeleteRecords(ctx context.Context, before Cursor) error {
	leader, err := c.leader(ctx, before.Partition)
	if err != nil {
		return err
	}
	response, err := call[*deleteRecordsResponse](ctx, c, leader, &deleteRecordsRequest{
		Topics:    only(before.Partition.Topic, deleteRecordsPartition{before.Partition.Index, before.Offset}),
		TimeoutMs: c.patience(),
	})
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			err = errors.Join(err, c.checkLeader(before.Partition, answer.ErrorCode))
		}
	}
	return err
}
