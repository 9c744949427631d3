package wire

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/segmentio/kafka-go"

	"github.com/weirstream/weir/connectors/retry"
)

// Partition names one partition of a topic.
type Partition struct {
	Topic string
	Index int32
}

func (p Partition) String() string { return p.Topic + "-" + strconv.Itoa(int(p.Index)) }

// Compare orders partitions by topic, then index.
func (p Partition) Compare(other Partition) int {
	return cmp.Or(cmp.Compare(p.Topic, other.Topic), cmp.Compare(p.Index, other.Index))
}

// Topic is what the cluster says of a topic.
type Topic struct {
	Name       string
	Partitions int32
	Internal   bool
	// ID tells the topic from any other that has had its name. It is empty before Kafka 2.8.
	ID string
	// Err is set if the topic is missing or forbidden.
	Err error
}

// Topics describes the named topics, or all if there are no names, and notes their
// leaders. With create, a broker that is set to do so creates missing topics.
func (c *Client) Topics(ctx context.Context, names []string, create bool) ([]Topic, error) {
	request := &metadataRequest{Create: create}
	for _, name := range names {
		request.Topics = append(request.Topics, metadataTopic{Name: name})
	}
	response, err := callAny[*metadataResponse](ctx, c, request)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.brokers = map[int32]string{}
	for _, broker := range response.Brokers {
		c.brokers[broker.NodeID] = joinAddress(broker.Host, broker.Port)
	}
	c.controller = c.brokers[response.ControllerID]
	topics := make([]Topic, len(response.Topics))
	for i, topic := range response.Topics {
		topics[i] = Topic{Name: topic.Name, Partitions: int32(len(topic.Partitions)), Internal: topic.IsInternal}
		if topic.IDHigh != 0 || topic.IDLow != 0 { // Spelled as Kafka's tools do.
			topics[i].ID = base64.RawURLEncoding.EncodeToString(bigEndian.AppendUint64(bigEndian.AppendUint64(nil, uint64(topic.IDHigh)), uint64(topic.IDLow)))
		}
		if err := check(topic.ErrorCode); err != nil {
			topics[i].Err = fmt.Errorf("topic %q: %w", topic.Name, err)
		}
		for _, described := range topic.Partitions {
			partition := Partition{topic.Name, described.Index}
			delete(c.leaders, partition)
			if address, alive := c.brokers[described.LeaderID]; alive {
				c.leaders[partition] = address
			}
		}
	}
	return topics, nil
}

// Reach connects to one of the brokers that Topics last listed, under the address that the broker advertises.
func (c *Client) Reach(ctx context.Context) error {
	c.mu.Lock()
	addresses := slices.Collect(maps.Values(c.brokers))
	c.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan error, len(addresses))
	for _, address := range addresses {
		go func() {
			connection, err := c.borrow(ctx, address)
			if err == nil {
				c.giveBack(ctx, address, connection)
			} else {
				err = fmt.Errorf("broker %s: %w", address, err)
			}
			results <- err
		}()
	}
	var err error
	for range addresses {
		if err = <-results; err == nil {
			break
		}
	}
	return err
}

// leader returns the address of the broker that leads a partition.
func (c *Client) leader(ctx context.Context, partition Partition) (string, error) {
	if address := c.KnownLeader(partition); address != "" {
		return address, nil
	}
	topics, err := c.Topics(ctx, []string{partition.Topic}, false)
	if err != nil {
		return "", err
	}
	if address := c.KnownLeader(partition); address != "" {
		return address, nil
	}
	if len(topics) == 1 && topics[0].Err != nil {
		return "", topics[0].Err
	}
	return "", NoLeader(partition)
}

func (c *Client) byLeader(ctx context.Context, partitions []Partition) (map[string][]Partition, error) {
	led := map[string][]Partition{}
	for _, partition := range partitions {
		leader, err := c.leader(ctx, partition)
		if err != nil {
			return nil, err
		}
		led[leader] = append(led[leader], partition)
	}
	return led, nil
}

// NoLeader is the transient error of a partition that has no leader.
func NoLeader(partition Partition) error {
	return retry.Transient(fmt.Errorf("partition %v: %w", partition, codeError{kafka.LeaderNotAvailable}))
}

// KnownLeader is leader without a request. It returns "" if Topics did not find one.
func (c *Client) KnownLeader(partition Partition) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.leaders[partition]
}

// checkLeader is check for a code from a partition's leader, which may be the leader no more.
func (c *Client) checkLeader(partition Partition, code int16) error {
	err := check(code)
	if err == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.leaders, partition)
	return fmt.Errorf("partition %v: %w", partition, err)
}
