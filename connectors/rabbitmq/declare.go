package rabbitmq

import (
	"cmp"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
)

// declared is what the broker said of a table's own queue.
type declared struct {
	name string
	// missing says that it did not exist before.
	missing bool
}

// declare makes the broker's topology hold t. With dryRun it only checks that what must exist does.
func (t *topology) declare(l *link, dryRun bool) (own declared, err error) {
	for _, e := range t.exchanges {
		if err := e.declare(l, dryRun); err != nil {
			return own, fmt.Errorf("%s: %w", e, err)
		}
	}
	for _, q := range t.queues {
		found, err := q.declare(l, dryRun)
		if err != nil {
			return own, fmt.Errorf("%s: %w", q, err)
		}
		if q == t.queue {
			own = found
		}
	}
	if dryRun {
		return own, nil
	}
	for _, b := range t.bindings {
		b.queue = cmp.Or(b.queue, own.name)
		if err := l.aside(b.bind); err != nil {
			return own, fmt.Errorf("%s: %w", b, err)
		}
	}
	return own, nil
}

func (e *exchange) declare(l *link, dryRun bool) error {
	if e.passive {
		err := l.aside(e.find)
		if _, missing := refusedWith(err, amqp.NotFound); missing && !e.described {
			return fmt.Errorf("%w; to have it declared, give its type", err)
		}
		return err
	} else if dryRun {
		return nil
	}
	return l.aside(func(c *amqp.Channel) error {
		return c.ExchangeDeclare(e.name, e.kind, e.durable, e.autoDelete, e.internal, false, e.arguments)
	})
}

func (e *exchange) find(c *amqp.Channel) error {
	return c.ExchangeDeclarePassive(e.name, amqp.ExchangeDirect, false, false, false, false, nil)
}

// declare takes an existing queue as it is, unless the options describe it.
func (q *queue) declare(l *link, dryRun bool) (declared, error) {
	found := declared{name: q.name, missing: true}
	if q.name != "" && (!dryRun || !q.exclusive) {
		_, err := l.backlog(q.name)
		if _, found.missing = refusedWith(err, amqp.NotFound); err != nil && (!found.missing || q.passive) {
			return found, err
		}
	}
	if q.passive || found.missing && dryRun || !found.missing && !q.described {
		return found, nil
	}
	err := l.aside(func(c *amqp.Channel) error {
		made, err := c.QueueDeclare(q.name, q.durable, q.autoDelete, q.exclusive, false, q.arguments)
		found.name = made.Name
		return err
	})
	return found, err
}

// backlog returns the number of messages that wait in a queue.
func (l *link) backlog(queue string) (messages int, err error) {
	err = l.aside(func(c *amqp.Channel) error {
		found, err := c.QueueDeclarePassive(queue, false, false, false, false, nil)
		messages = found.Messages
		return err
	})
	return messages, err
}

func (b binding) bind(c *amqp.Channel) error {
	if b.exchange != "" {
		return c.ExchangeBind(b.exchange, b.key, b.source, false, b.arguments)
	}
	return c.QueueBind(b.queue, b.key, b.source, false, b.arguments)
}

func (b binding) unbind(c *amqp.Channel) error {
	if b.exchange != "" {
		return c.ExchangeUnbind(b.exchange, b.key, b.source, false, b.arguments)
	}
	return c.QueueUnbind(b.queue, b.key, b.source, b.arguments)
}
