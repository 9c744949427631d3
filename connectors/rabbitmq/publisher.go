package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/retry"
)

// The most that may await the broker's confirm, and the most messages that go out between two looks at the confirms.
const (
	maxUnconfirmed      = 4096
	maxUnconfirmedBytes = 16 << 20
	burst               = 256
)

var errNack = errors.New("the broker refused messages (basic.nack), as it does when a queue is full or has no leader")

// outgoing is a message with the broker's answer. Confirm is nil until it is sent, and always if confirms are off.
type outgoing struct {
	message
	confirm *amqp.DeferredConfirmation
}

// publisher keeps each message until the broker has confirmed it, and sends it again if that never happens.
//
// It goes by each message's own confirm: the client's stream of them reports a refused message as confirmed when
// a later acknowledgement of many overtakes it.
type publisher struct {
	*settings
	env connectors.Env
	// link is nil while there is no connection.
	link *link
	// returned has room for all that is unconfirmed, since the client drops what it cannot hand over.
	returned chan amqp.Return

	unconfirmed []*outgoing
	bytes       int
}

func (p *publisher) connect(ctx context.Context) error {
	l, err := p.broker.dial(ctx, "weir "+p.env.Job+" "+p.env.Step, p.env.Log, nil)
	if err != nil {
		return err
	}
	defer l.abortOn(ctx)()
	if _, err = p.declare(l, p.env.Check); err == nil && p.publishing.confirmed {
		err = classify(l.channel.Confirm(false))
	}
	if err != nil {
		l.close()
		return err
	}
	p.link, p.returned = l, l.channel.NotifyReturn(make(chan amqp.Return, maxUnconfirmed+burst))
	return nil
}

func (p *publisher) disconnect() {
	if p.link != nil {
		p.link.close()
		p.link = nil
	}
}

// publish returns when no more than the limit is unconfirmed.
func (p *publisher) publish(ctx context.Context, batch []outgoing) error {
	for part := range slices.Chunk(batch, burst) {
		for i := range part {
			p.unconfirmed, p.bytes = append(p.unconfirmed, &part[i]), p.bytes+len(part[i].Body)
		}
		if err := p.deliver(ctx, len(part), maxUnconfirmed); err != nil {
			return err
		}
	}
	return nil
}

// flush returns when all is confirmed.
func (p *publisher) flush(ctx context.Context) error { return p.deliver(ctx, 0, 0) }

// deliver sends the newest messages, and waits until no more than keep are unconfirmed. After a fault it sends all
// that are unconfirmed again, and waits for them all.
func (p *publisher) deliver(ctx context.Context, newest, keep int) error {
	if len(p.unconfirmed) == 0 {
		return nil
	}
	err := p.attempt(ctx, newest, keep)
	if !retry.IsTransient(err) || ctx.Err() != nil {
		return err
	}
	p.env.Log.Warn("publishing failed; sending again what is not confirmed", "to", p.identity(), "cause", err)
	return retry.Policy{Log: p.env.Log}.Do(ctx, "publishing to "+p.identity(), func() error {
		if p.link == nil {
			if err := p.connect(ctx); err != nil {
				return err
			}
		}
		return p.attempt(ctx, len(p.unconfirmed), 0)
	})
}

func (p *publisher) attempt(ctx context.Context, newest, keep int) error {
	if p.link == nil {
		return retry.Transient(errors.New("there is no connection"))
	}
	defer p.link.abortOn(ctx)()
	err := p.send(p.unconfirmed[len(p.unconfirmed)-newest:])
	if err == nil {
		err = p.awaitConfirms(keep)
	}
	if err != nil {
		err = p.takeStock(err)
	}
	// A message is returned before it is confirmed, so none is missed here.
	for len(p.returned) > 0 {
		r := <-p.returned
		cause := fmt.Errorf("%d %s: no queue is bound to exchange %q for the routing key %q", r.ReplyCode, r.ReplyText, r.Exchange, r.RoutingKey)
		if err := p.env.Reject(r.Body, cause); err != nil {
			return err
		}
	}
	return err
}

func (p *publisher) send(messages []*outgoing) error {
	var exchange string
	if p.exchange != nil {
		exchange = p.exchange.name
	}
	return p.link.transport.gather(func() (err error) {
		for _, m := range messages {
			if m.confirm, err = p.link.channel.PublishWithDeferredConfirm(exchange, m.key, p.publishing.mandatory, false, m.Publishing); err != nil {
				return err
			}
		}
		return nil
	})
}

// awaitConfirms needs no context: an aborted link ends every wait.
func (p *publisher) awaitConfirms(keep int) error {
	over := func() bool { return len(p.unconfirmed) > keep || p.bytes > maxUnconfirmedBytes }
	if !p.publishing.confirmed && over() {
		if err := p.link.roundTrip(); err != nil {
			return err
		}
		p.unconfirmed, p.bytes = nil, 0
	}
	for p.publishing.confirmed && len(p.unconfirmed) > 0 {
		oldest := p.unconfirmed[0]
		if over() && !oldest.confirm.Wait() {
			return errNack
		} else if !oldest.confirm.Acked() {
			break
		}
		p.unconfirmed[0] = nil
		p.unconfirmed, p.bytes = p.unconfirmed[1:], p.bytes-len(oldest.Body)
	}
	return nil
}

// takeStock leaves only the messages that must be sent again after a fault, and returns its cause.
func (p *publisher) takeStock(err error) error {
	if errors.Is(err, errNack) {
		p.forget(func(m *outgoing) bool { return m.confirm.Wait() })
		if !p.link.channel.IsClosed() {
			return retry.Transient(err)
		}
	}
	err = p.link.failure(err)
	p.disconnect()
	p.forget(func(m *outgoing) bool { return m.confirm != nil && m.confirm.Acked() })
	if _, gone := refusedWith(err, amqp.NotFound); gone {
		return retry.Transient(err) // Connecting declares the exchange again, or says that it cannot.
	}
	return p.rejectOversized(err)
}

func (p *publisher) forget(done func(*outgoing) bool) {
	p.unconfirmed, p.bytes = slices.DeleteFunc(p.unconfirmed, done), 0
	for _, m := range p.unconfirmed {
		p.bytes += len(m.Body)
	}
}

var tooLarge = regexp.MustCompile(`message size \d+ is larger than (?:configured )?max size (\d+)`)

// rejectOversized makes failed records of the messages that are over the broker's limit, which it tells only by
// closing the channel.
func (p *publisher) rejectOversized(cause error) (err error) {
	match := tooLarge.FindStringSubmatch(cause.Error())
	if match == nil {
		return cause
	}
	limit, _ := strconv.Atoi(match[1])
	p.forget(func(m *outgoing) bool {
		if len(m.Body) > limit && err == nil {
			err = p.env.Reject(m.Body, cause)
		}
		return len(m.Body) > limit
	})
	if err != nil {
		return err
	}
	return retry.Transient(cause)
}
