package rabbitmq

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weirstream/weir/connectors/retry"
)

// consumer is a source's subscription on one link.
type consumer struct {
	*link
	*inbox
	source      *source
	queue, kind string
	// base is the position of the delivery that has the tag 1, unless the queue is a stream.
	base      int64
	arguments amqp.Table
	// lulls counts the times that Read has found the queue quiet.
	lulls int

	// window is the prefetch now. Received is the latest tag, and returns the times that its message was requeued.
	window, returns atomic.Int64
	received        atomic.Uint64
	// resizing says that the consumer is being cancelled on purpose.
	resizing atomic.Bool
	pumping  sync.WaitGroup

	// calling orders what is sent on the channel, and guards the rest.
	calling  sync.Mutex
	settled  atomic.Uint64
	rejected map[uint64]bool
}

var errCancelled = errors.New("the broker cancelled the consumer, as it does when the queue is deleted or its node is down")

func (c *consumer) tag() string {
	return cmp.Or(c.source.consuming.tag, "weir-"+c.source.env.Run)
}

func (c *consumer) subscribe(window int) error {
	if err := c.channel.Qos(window, 0, false); err != nil {
		return err
	}
	c.window.Store(int64(window))
	deliveries, err := c.channel.Consume(c.queue, c.tag(), false, c.source.consuming.exclusive, false, false, c.arguments)
	if err == nil {
		c.pumping.Go(func() { c.pump(deliveries) })
	}
	return err
}

// pump moves deliveries to the inbox.
func (c *consumer) pump(deliveries <-chan amqp.Delivery) {
	var d amqp.Delivery
	for d = range deliveries {
		if e, err := c.receive(&d); err != nil {
			c.end(err, false)
		} else {
			c.put(func(m *messages) { m.add(&d, e, c.source.hasMetadata) })
		}
	}
	// A queue that went with its consumer will not deliver again what has arrived.
	switch keep := c.source.queue.fleeting(); {
	case c.channel.IsClosed():
		c.end(retry.Transient(c.failure(amqp.ErrClosed)), keep)
	case !c.resizing.Load():
		c.end(retry.Transient(errCancelled), true)
	}
}

func (c *consumer) receive(d *amqp.Delivery) (envelope, error) {
	e := envelope{tag: d.DeliveryTag, position: c.base + int64(d.DeliveryTag) - 1, id: d.MessageId}
	if d.DeliveryTag != c.received.Add(1) {
		// The client drops what comes just after a cancel, and the next acknowledgement would cover that too.
		return e, retry.Transient(errors.New("a delivery went astray"))
	}
	switch c.kind {
	case quorum:
		returns, _ := d.Headers["x-delivery-count"].(int64)
		c.returns.Store(returns)
	case stream:
		offset, ok := d.Headers[offsetArgument].(int64)
		if e.position = offset; !ok {
			return e, errors.New("the broker took it for a stream, but its messages have no offsets; set queue.type")
		}
	}
	if unique := c.source.consuming.uniqueID; unique != nil {
		if e.id = unique.of(d); e.id == "" {
			e.fault = unique.missing
		}
	}
	for _, column := range c.source.required {
		if propertyNamed(column.Metadata).get(d) == nil {
			e.fault = fmt.Errorf("column %q cannot be NULL, but the message has no %s", column.Name, column.Metadata)
		}
	}
	return e, nil
}

// safeWindow keeps one bad message from using up the delivery limit of those around it. A quorum queue counts a
// return against every message that was prefetched when a job died. So messages that have come back once are taken
// a few at a time, and those that have come back more often one by one, each with a checkpoint of its own.
func safeWindow(prefetch int, returns int64) int {
	switch returns {
	case 0:
		return prefetch
	case 1:
		return int(math.Sqrt(float64(prefetch)))
	}
	return 1
}

// acknowledge settles all deliveries up to a tag. A failure shows as the end of the inbox.
func (c *consumer) acknowledge(through uint64) {
	c.calling.Lock()
	defer c.calling.Unlock()
	window, safe := int(c.window.Load()), safeWindow(c.source.consuming.prefetch, c.returns.Load())
	// While the window is full no delivery is under way, which a cancel would send back.
	if full := c.received.Load()-c.settled.Load() >= uint64(window); safe == window || safe > window && !full {
		c.settle(through)
		return
	}
	defer c.listen()()
	c.resizing.Store(true)
	err := c.channel.Cancel(c.tag(), false)
	c.pumping.Wait()
	c.resizing.Store(false)
	if c.settle(through); err == nil {
		err = c.subscribe(safe)
	}
	if err != nil {
		c.end(retry.Transient(c.failure(err)), false)
	}
}

func (c *consumer) settle(through uint64) {
	settled := c.settled.Load()
	if through <= settled {
		return
	}
	// The broker refuses an acknowledgement that ends on a rejected message.
	last := through
	for last > settled && c.rejected[last] {
		last--
	}
	if last > settled {
		_ = c.channel.Ack(last, true)
	}
	for tag := range c.rejected {
		if tag <= through {
			delete(c.rejected, tag)
		}
	}
	c.settled.Store(through)
}

// reject sends a delivery to the queue's dead-letter exchange. If the link is down the message comes again, and fails
// again; but one whose ID is remembered would then be dropped as a repeat, so there the broker must be seen to have it.
func (c *consumer) reject(tag uint64) bool {
	c.calling.Lock()
	defer c.calling.Unlock()
	if !c.rejected[tag] {
		c.rejected[tag] = true
		_ = c.channel.Reject(tag, false)
	}
	if c.source.consuming.uniqueID == nil {
		return true
	}
	defer c.listen()()
	return c.roundTrip() == nil
}

func (c *consumer) close() {
	c.end(errors.New("the source is closed"), false)
	c.link.close()
}
