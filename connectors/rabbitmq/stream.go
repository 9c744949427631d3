package rabbitmq

import (
	"fmt"
	"hash/crc32"
	"log/slog"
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
		if err := c.Qos(1, 0, false); err != nil {
			return err
		}
		_, err := c.Consume(queue, "", false, false, false, false, amqp.Table{offsetArgument: "next"})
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

// bookmark is how far a stream has been read. Until a message has come there may be no offset to go by, since the
// broker does not tell where a stream ends; then it is a time.
type bookmark struct {
	next  int64
	since time.Time
	// after, if known, is the fingerprint of the message before next. A stream has no ID by which to tell it from a namesake.
	after string
}

const sincePrefix = "since "

// stamp is what a publisher may have set to tell a message from others that have its body.
type stamp struct {
	messageID, correlationID string
	time                     int64
}

func (s stamp) fingerprint(body []byte) string {
	sum := crc32.ChecksumIEEE(fmt.Appendf(nil, "%q %q %d", s.messageID, s.correlationID, s.time))
	return fmt.Sprintf("%08x", crc32.Update(sum, crc32.IEEETable, body))
}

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
	return bookmark{next: p.Offset, since: since, after: p.After}
}

// argument asks for the last message again. Offsets have gaps, so only that shows that nothing after it was removed.
func (b bookmark) argument() any {
	if b.since.IsZero() {
		return max(b.next-1, 0)
	}
	return b.since
}

// check judges a consumer's first message, which is the last one that was read unless retention has been at work.
// A gap of one is most often the entry with which the broker begins a segment.
func (b bookmark) check(first int64, fingerprint string, log *slog.Logger) error {
	switch gap := first - b.next; {
	case gap == -1 && b.after != "" && b.after != fingerprint:
		return fmt.Errorf("the message at offset %d is not the one that the job read there: the stream was made anew, or is on another broker; --fresh starts over", first)
	case b.next == 0 || gap <= 0:
	case gap == 1:
		log.Warn("retention has reached the job's place in the stream; at most one message was removed unread", "offset", b.next)
	default:
		return fmt.Errorf("offsets %d to %d were removed by the stream's retention before they were read; --fresh starts over without them", b.next, first-1)
	}
	return nil
}
