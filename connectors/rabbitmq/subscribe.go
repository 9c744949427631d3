package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// connect makes the source's consumer, on a new link.
func (s *source) connect(ctx context.Context) (err error) {
	c := &consumer{inbox: newInbox(), source: s, base: s.next, arguments: s.consuming.arguments, rejected: map[uint64]bool{}}
	if c.link, err = s.broker.dial(ctx, "weir "+s.env.Job+" "+s.env.Step, s.env.Log, c.awaitRoom); err != nil {
		return err
	}
	defer c.abortOn(ctx)()
	if err = s.prepareQueue(c); err == nil && !s.env.Check {
		err = s.startConsuming(c)
	}
	if err != nil {
		c.close()
		return err
	}
	s.consumer.Store(c)
	return nil
}

const deadLetterArgument, lettersOption = "x-dead-letter-exchange", "source.dead-letter-exchange"

// prepareQueue declares the topology, and checks the options against the queue's type.
func (s *source) prepareQueue(c *consumer) error {
	if s.next > 0 && s.partition == stream+" "+s.queue.name {
		if _, err := c.backlog(s.queue.name); err != nil {
			return fmt.Errorf("resuming the stream at offset %d: %w", s.next, err) // A new one would start at 0.
		}
	}
	own, err := s.declare(c.link, s.env.Check)
	if err != nil {
		return err
	}
	if s.kind = s.queue.kind(); s.kind == "" && (!own.missing || !s.env.Check) {
		if s.kind, err = c.kindOf(own.name); err != nil {
			return err
		}
	}
	c.queue, c.kind = own.name, s.kind
	partition := s.queue.String()
	if s.kind == stream {
		partition = stream + " " + s.queue.name
	}
	letters, hasLetters := s.queue.arguments[deadLetterArgument].(string)
	if !hasLetters && s.consuming.letters != nil {
		letters, hasLetters = *s.consuming.letters, true
	}
	switch {
	case s.partition != "" && s.partition != partition:
		return fmt.Errorf("the job was reading %s, which is now %s; --fresh starts over", s.partition, partition)
	case s.consuming.exclusive && (s.kind == quorum || s.kind == stream):
		return errors.New("only a classic queue keeps a consumer exclusive; give a quorum queue the argument x-single-active-consumer")
	case s.kind == stream && s.consuming.reject:
		return errors.New("a stream has no dead-letter exchange; use --dead-letters in place of source.on-failure")
	case s.kind != stream && s.consuming.start != nil:
		return errors.New("only a stream can be read from a chosen place; remove scan.startup.mode")
	case s.consuming.reject && !hasLetters:
		return fmt.Errorf("rejected messages would be lost, as the queue is not known to have a dead-letter exchange; set queue.arguments.%s, or if a policy or another client gives it one, name it in %s",
			deadLetterArgument, lettersOption)
	case s.consuming.reject && letters != "" && !s.env.Check:
		if err := c.aside((&exchange{name: letters}).find); err != nil {
			return fmt.Errorf("rejected messages would be lost: %w", err)
		}
	}
	s.partition = partition
	return nil
}

func (s *source) startConsuming(c *consumer) error {
	window := s.consuming.prefetch
	switch c.kind {
	case quorum:
		window = 1 // until the first message shows whether it has been here before
	case stream:
		from := s.argument()
		if s.consuming.start == "next" {
			from = "next" // This is exact, where a time is good only to the second.
		}
		c.arguments = s.consuming.argumentsWith(offsetArgument, from)
	}
	if err := c.subscribe(window); err != nil {
		return classify(err)
	}
	if s.consuming.start = nil; c.kind != stream {
		go s.watchBacklog(c)
	}
	return nil
}

func (s *source) watchBacklog(c *consumer) {
	for {
		waiting, err := c.backlog(c.queue)
		if err != nil {
			return
		}
		s.backlog.Store(int64(waiting))
		time.Sleep(backlogInterval)
	}
}
