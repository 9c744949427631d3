// Package wire is a small Kafka client on kafka-go's protocol package.
//
// kafka-go's Reader and Writer cannot read committed records only or write in
// transactions, and its Transport routes by metadata that is seconds old. Here
// each method makes one attempt, marks what is worth another with
// retry.Transient, and drops the routes that a failure puts in doubt. Record
// batches pass through as bytes, so that other goroutines can parse and build them.
package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/findcoordinator"
	"github.com/segmentio/kafka-go/sasl"

	"github.com/weirstream/weir/connectors/retry"
)

// Config says how to reach a cluster.
type Config struct {
	// Brokers are the host:port addresses to ask first.
	Brokers  []string
	ClientID string
	// TLS and SASL are nil when they are off.
	TLS  *tls.Config
	SASL sasl.Mechanism
	// RequestTimeout is how long a broker has to answer.
	RequestTimeout time.Duration
}

// Client is a pool of connections, with what it knows of leaders and
// coordinators. It is safe for concurrent use.
type Client struct {
	config Config

	mu           sync.Mutex
	closed       bool
	idle         map[string][]*conn
	brokers      map[int32]string
	leaders      map[Partition]string
	coordinators map[coordinator]string
	controller   string
	// favourite is the broker that last answered a question that any can answer.
	favourite string
}

// New returns a client that has not connected yet.
func New(config Config) *Client {
	return &Client{config: config, idle: map[string][]*conn{}, leaders: map[Partition]string{}, coordinators: map[coordinator]string{}}
}

// Close closes the idle connections, and the others as their calls return.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	for address := range c.idle {
		c.closeIdle(address)
	}
}

func (c *Client) closeIdle(address string) {
	for _, connection := range c.idle[address] {
		connection.close()
	}
	delete(c.idle, address)
}

// call sends any request of kafka-go's protocol packages to one broker. The
// error codes inside the response are the caller's to check.
func call[Response protocol.Message](ctx context.Context, c *Client, address string, request protocol.Message) (response Response, err error) {
	connection, err := c.borrow(ctx, address)
	if err == nil {
		if response, err = exchange[Response](ctx, connection, request, c.config.RequestTimeout); err == nil {
			c.giveBack(ctx, address, connection)
			return response, nil
		}
		connection.close()
	}
	if ctx.Err() == nil {
		c.forgetBroker(address)
	}
	return response, fmt.Errorf("broker %s: %w", address, err)
}

// callAny is call to the first broker that answers.
func callAny[Response protocol.Message](ctx context.Context, c *Client, request protocol.Message) (response Response, err error) {
	c.mu.Lock()
	addresses := slices.Concat([]string{c.favourite}, c.config.Brokers, slices.Collect(maps.Values(c.brokers)))
	c.mu.Unlock()
	for i, address := range addresses {
		if address == "" || slices.Index(addresses, address) < i {
			continue
		}
		if response, err = call[Response](ctx, c, address, request); err == nil {
			c.mu.Lock()
			c.favourite = address
			c.mu.Unlock()
		}
		if !retry.IsTransient(err) || ctx.Err() != nil {
			break
		}
	}
	return response, err
}

func (c *Client) borrow(ctx context.Context, address string) (*conn, error) {
	c.mu.Lock()
	for len(c.idle[address]) > 0 {
		last := len(c.idle[address]) - 1
		connection := c.idle[address][last]
		c.idle[address] = c.idle[address][:last]
		if !connection.stale() {
			c.mu.Unlock()
			return connection, nil
		}
		connection.close()
	}
	c.mu.Unlock()
	return dial(ctx, address, &c.config)
}

func (c *Client) giveBack(ctx context.Context, address string, connection *conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || ctx.Err() != nil {
		connection.close()
		return
	}
	c.idle[address] = append(c.idle[address], connection)
}

func (c *Client) forgetBroker(address string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeIdle(address)
	maps.DeleteFunc(c.leaders, func(_ Partition, leader string) bool { return leader == address })
	maps.DeleteFunc(c.coordinators, func(_ coordinator, broker string) bool { return broker == address })
}

// coordinator names the broker in charge of a consumer group or, with
// transactional set, of a transactional ID.
type coordinator struct {
	key           string
	transactional bool
}

// callCoordinator is call to a coordinator. codes lists the error codes of a
// response, and the first that is set becomes the error.
func callCoordinator[Response protocol.Message](ctx context.Context, c *Client, of coordinator, request protocol.Message, codes func(Response) []int16) (response Response, err error) {
	address, err := c.findCoordinator(ctx, of)
	if err != nil {
		return response, err
	}
	if response, err = call[Response](ctx, c, address, request); err != nil {
		return response, err
	}
	err = check(codes(response)...)
	if errors.Is(err, kafka.NotCoordinatorForGroup) || errors.Is(err, kafka.GroupCoordinatorNotAvailable) {
		c.mu.Lock()
		delete(c.coordinators, of)
		c.mu.Unlock()
	}
	return response, of.wrap(err)
}

func (of coordinator) wrap(err error) error {
	switch {
	case err == nil:
		return nil
	case of.transactional:
		return fmt.Errorf("transactional ID %q: %w", of.key, err)
	}
	return fmt.Errorf("group %q: %w", of.key, err)
}

func (c *Client) findCoordinator(ctx context.Context, of coordinator) (string, error) {
	c.mu.Lock()
	address, known := c.coordinators[of]
	c.mu.Unlock()
	if known {
		return address, nil
	}
	request := &findcoordinator.Request{Key: of.key}
	if of.transactional {
		request.KeyType = 1
	}
	response, err := callAny[*findcoordinator.Response](ctx, c, request)
	if err != nil {
		return "", err
	}
	if err := check(response.ErrorCode); err != nil {
		return "", of.wrap(err)
	}
	address = joinAddress(response.Host, response.Port)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.coordinators[of] = address
	return address, nil
}

func joinAddress(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}
