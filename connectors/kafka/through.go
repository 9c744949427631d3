package kafka

import (
	"context"
	"errors"
	"io"
	"sync"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/epochs"
	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// throughSink writes at least once. It never lingers: a request carries
// whatever came while the one before it was out.
type throughSink struct {
	*writer
	sender *sender

	mu      sync.Mutex
	changed sync.Cond
	// pending has the units that wait for the request that is out, if sending is set.
	pending []byte
	sending bool
	err     error
}

func (s *throughSink) Open(ctx context.Context, env connectors.Env, state io.Reader) error {
	if err := epochs.CheckDrained(state); err != nil {
		return err
	}
	if err := s.writer.Open(ctx, env); err != nil || env.Check {
		return err
	}
	s.changed.L, s.sender = &s.mu, s.newSender()
	s.sender.reject = func(_ string, value []byte, cause error) error { return env.Reject(value, cause) }
	if err := s.renewProducer(ctx); err != nil {
		return err
	}
	s.background.Go(s.run)
	return nil
}

func (s *throughSink) renewProducer(ctx context.Context) error {
	if s.sender.producer = s.kafka.PlainProducer(); !s.idempotent {
		return nil
	}
	return retry.Policy{Log: s.env.Log}.Do(ctx, "writing to "+s.identity(), func() error {
		producer, err := s.kafka.NewProducer(ctx, "", 0)
		if err == nil {
			s.sender.producer = producer
		} else if errors.Is(err, kafkago.ClusterAuthorizationFailed) {
			return nil // Before Kafka 2.8, sequence numbers took a right of their own.
		}
		return err
	})
}

func (s *throughSink) Encode(w *plan.Worker, rows *record.Batch, fail plan.Fail) (any, error) {
	return s.writer.Encode(w, rows, fail)
}

// await waits, with the lock held, until done holds or the sink has failed.
func (s *throughSink) await(ctx context.Context, done func() bool) error {
	if !done() {
		defer context.AfterFunc(ctx, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.changed.Broadcast()
		})()
	}
	for !done() && s.err == nil {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.changed.Wait()
	}
	return s.err
}

func (s *throughSink) Write(ctx context.Context, payload any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.await(ctx, func() bool { return len(s.pending) < windowBytes }); err != nil {
		return err
	}
	s.pending = append(s.pending, payload.([]byte)...)
	s.changed.Broadcast()
	return nil
}

func (s *throughSink) run() {
	var units []byte
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.await(s.ctx, func() bool { return len(s.pending) > 0 }) == nil {
		units, s.pending, s.sending = s.pending, units[:0], true
		s.changed.Broadcast()
		s.mu.Unlock()
		err := s.send(units)
		if err != nil {
			s.env.RequestCheckpoint() // Prepare reports it, even if no Write follows.
		}
		s.mu.Lock()
		s.err, s.sending = err, false
		s.changed.Broadcast()
	}
}

func (s *throughSink) send(units []byte) error {
	if err := s.sender.queue(units); err != nil {
		return err
	}
	return retry.Policy{Log: s.env.Log}.Do(s.ctx, "writing to "+s.identity(), func() error {
		err := s.sender.flush(s.ctx)
		if wire.IsSpent(err) {
			return worse(retry.Transient(err), s.renewProducer(s.ctx))
		}
		return err
	})
}

func (s *throughSink) Prepare(ctx context.Context, _ connectors.Barrier, _ io.Writer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.await(ctx, func() bool { return len(s.pending) == 0 && !s.sending })
}

func (s *throughSink) Commit(context.Context) error { return nil }
