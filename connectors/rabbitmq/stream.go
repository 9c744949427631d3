package rabbitmq

import (
	"errors"
	"fmt"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weirstream/weir/connectors"
)

const offsetArgument = "x-stream-offset"

// kindOf asks the broker for a queue's type. AMQP has no such question, but only a stream takes an offset, and the
// refusal names the type. A stream that was read as a queue would silently skip all that it holds.
func (l *link) kindOf(queue string) (string, error) {
	err := l.aside(func(c *amqp.Channel) error {
		_, err := peek(c, queue, "next")
		return err
	})
	switch reason, refused := refusedWith(err, amqp.PreconditionFailed); {
	case !refused:
		return stream, err
	case strings.HasSuffix(reason, "rabbit_classic_queue"):
		return classic, nil
	}
	return quorum, nil
}

func peek(c *amqp.Channel, queue, from string) (<-chan amqp.Delivery, error) {
	if err := c.Qos(1, 0, false); err != nil {
		return nil, err
	}
	return c.Consume(queue, "", false, false, false, false, amqp.Table{offsetArgument: from})
}

// bookmark is how far a stream has been read. Until a message has come there may be no offset to go by, since the
// broker does not tell where a stream ends; then it is a time.
type bookmark struct {
	next  int64
	since time.Time
}

const sincePrefix = "since "

func newBookmark(start any) bookmark {
	switch start := start.(type) {
	case int64:
		return bookmark{next: start}
	case time.Time:
		return bookmark{since: start}
	case string:
		return bookmark{since: time.Now()}
	}
	return bookmark{}
}

func bookmarkAt(p connectors.Position) bookmark {
	since, _ := time.Parse(time.RFC3339, strings.TrimPrefix(p.Note, sincePrefix)) // Any other note leaves it zero.
	return bookmark{p.Offset, since}
}

func (b bookmark) argument() any {
	if b.since.IsZero() {
		return b.next
	}
	return b.since
}

// checkRetention explains a gap before a consumer's first message. Filters and the broker's own entries leave gaps
// too, so it is a loss only if the stream now starts after the bookmark.
func (c *consumer) checkRetention(b bookmark, got int64) error {
	if b.next == 0 || got <= b.next {
		return nil
	}
	defer c.listen()()
	first := got
	err := c.aside(func(channel *amqp.Channel) error {
		deliveries, err := peek(channel, c.queue, "first")
		if err != nil {
			return err
		}
		d, ok := <-deliveries
		if !ok {
			return errors.New("the connection was lost")
		}
		first, _ = d.Headers[offsetArgument].(int64)
		return nil
	})
	if err == nil && first > b.next {
		return fmt.Errorf("offsets %d to %d were removed by the stream's retention before they were read; --fresh starts over without them", b.next, first-1)
	}
	return err
}
