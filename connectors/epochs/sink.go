package epochs

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// markerRefresh is how often a quiet job rewrites its marker, which would otherwise expire in Kafka.
const markerRefresh = time.Hour

type sink struct {
	target  Target
	options Options
	env     connectors.Env
	owner   string

	// open takes the Writes. Prepare swaps it with prepared, which is then Commit's.
	open, prepared *spool
	preparedEpoch  uint64
	// committed is closed while no prepared epoch waits for its Commit.
	committed chan struct{}

	marker   Marker
	markedAt time.Time
}

// New returns the sink that writes to target. Its payloads are the target's units, as []byte.
func New(target Target, options Options) connectors.Sink {
	s := &sink{target: target, options: options, owner: rand.Text(), open: &spool{}, prepared: &spool{}, committed: make(chan struct{})}
	close(s.committed)
	return s
}

func (s *sink) Info() connectors.SinkInfo {
	info := s.target.Info()
	info.Guarantee = connectors.ExactlyOnce
	return info
}

func (s *sink) Open(ctx context.Context, env connectors.Env, state io.Reader) error {
	s.env, s.open.folder, s.prepared.folder, s.options.Retry.Log = env, env.Scratch, env.Scratch, env.Log
	if err := s.target.Open(ctx, env); err != nil || env.Check {
		return err
	}
	stored, err := readHeader(state)
	if stored != nil {
		err = s.prepared.readFrom(state, stored.Size)
	}
	if err != nil {
		return err
	}
	return s.claim(ctx, stored)
}

func (s *sink) Encode(w *plan.Worker, b *record.Batch, fail plan.Fail) (any, error) {
	return s.target.Encode(w, b, fail)
}

func (s *sink) Write(ctx context.Context, payload any) error {
	unit := payload.([]byte)
	if len(unit) == 0 {
		return nil
	}
	if s.open.size() >= s.options.SpoolSize {
		// Only the commit under way is waited for: the next barrier cannot come before this Write returns.
		select {
		case <-s.committed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := s.open.add(unit); err != nil {
		return err
	}
	if s.open.size() >= s.options.SpoolSize {
		s.env.RequestCheckpoint()
	}
	return nil
}

func (s *sink) Prepare(_ context.Context, barrier connectors.Barrier, state io.Writer) error {
	s.open, s.prepared, s.preparedEpoch = s.prepared, s.open, barrier.Epoch
	s.committed = make(chan struct{})
	if !s.env.Durable {
		return nil
	}
	if err := binary.Write(state, binary.BigEndian, header{stateVersion, barrier.Epoch, s.marker.Epoch, s.prepared.size()}); err != nil {
		return err
	}
	return s.prepared.writeTo(state)
}

func (s *sink) Commit(ctx context.Context) error {
	if s.prepared.size() > 0 || time.Since(s.markedAt) > markerRefresh {
		if err := s.commitPrepared(ctx); err != nil {
			return err
		}
	}
	s.prepared.reset()
	close(s.committed)
	return nil
}

func (s *sink) commitPrepared(ctx context.Context) error {
	tx := s.transaction(s.preparedEpoch)
	tx.Previous = s.marker
	attempts := 0
	return s.commit(ctx, tx, func() (done bool, err error) {
		if attempts++; attempts == 1 {
			return false, nil
		}
		switch tx.Previous, err = s.target.Fence(ctx); {
		case err != nil:
			return false, err
		case tx.Previous == tx.Next: // Only the answer was lost.
			return true, nil
		case tx.Previous == s.marker:
			return false, nil
		case tx.Previous == Marker{} && s.prepared.size() == 0:
			return false, nil
		case tx.Previous == Marker{} || tx.Previous.Owner == s.owner:
			return false, errors.New("the sink's commit marker was lost or set back while a commit was in doubt; restart the job to see the ways out")
		}
		return false, fmt.Errorf("%w job %q; run one at a time, or give each its own --name", connectors.ErrTakenOver, s.env.Job)
	})
}

func (s *sink) transaction(epoch uint64) *Transaction {
	return &Transaction{Next: Marker{s.env.Run, s.owner, epoch}, spool: s.prepared, reject: s.env.Reject, rejected: map[string]bool{}}
}

// commit tries tx until it is through. Before each attempt, settle says whether it already is.
func (s *sink) commit(ctx context.Context, tx *Transaction, settle func() (done bool, err error)) error {
	err := s.options.Retry.Do(ctx, "committing to "+s.target.Info().Identity, func() error {
		if done, err := settle(); done || err != nil {
			return err
		}
		return s.target.Commit(ctx, tx)
	})
	if err == nil {
		s.marker, s.markedAt = tx.Next, time.Now()
	}
	return err
}

func (s *sink) Close() error {
	return errors.Join(s.target.Close(), s.open.close(), s.prepared.close())
}
