package mysql

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/epochs"
	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// throughSink writes at least once: when enough rows wait, when they have waited long enough, and at each barrier.
type throughSink struct {
	*writer
	stop    context.CancelFunc
	flusher sync.WaitGroup

	mu sync.Mutex
	// waiting has the units, each as a piece.
	waiting []byte
	rows    int
	// failure ends the sink, even if the timer met it.
	failure error
}

type countedUnit struct {
	unit []byte
	rows int
}

func (s *throughSink) Open(ctx context.Context, env connectors.Env, state io.Reader) error {
	if err := epochs.CheckDrained(state); err != nil {
		return err
	}
	conn, err := s.open(ctx, env)
	if conn.close(); err != nil || env.Check || s.flushInterval <= 0 {
		return err
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.flusher.Go(func() {
		for retry.Sleep(ctx, max(time.Millisecond, s.flushInterval)) == nil {
			if s.mu.TryLock() {
				_ = s.flush(ctx) // The next Write or Prepare returns it.
				s.mu.Unlock()
			}
		}
	})
	return nil
}

// lock waits for the timer's flush, and cuts that short if ctx ends.
func (s *throughSink) lock(ctx context.Context) {
	if !s.mu.TryLock() {
		if s.stop != nil {
			defer context.AfterFunc(ctx, s.stop)()
		}
		s.mu.Lock()
	}
}

func (s *throughSink) Encode(w *plan.Worker, b *record.Batch, fail plan.Fail) (any, error) {
	unit, rows, err := s.encode(w, b, fail)
	return countedUnit{unit, rows}, err
}

func (s *throughSink) Write(ctx context.Context, payload any) error {
	s.lock(ctx)
	defer s.mu.Unlock()
	if p := payload.(countedUnit); p.rows > 0 {
		waiting, start := beginPiece(s.waiting)
		s.waiting, s.rows = append(waiting, p.unit...), s.rows+p.rows
		endPiece(s.waiting, start)
	}
	// Each connection should get a unit, or the others would idle.
	full := s.flushRows > 0 && s.rows >= s.flushRows && len(s.waiting) >= (s.parallelism-1)*divideFrom
	if full || len(s.waiting) >= collapseSize {
		return s.flush(ctx)
	}
	return s.failure
}

func (s *throughSink) Prepare(ctx context.Context, _ connectors.Barrier, _ io.Writer) error {
	s.lock(ctx)
	defer s.mu.Unlock()
	return s.flush(ctx)
}

func (s *throughSink) units(yield func([]byte, error) bool) {
	for rest := s.waiting; len(rest) > 0; {
		var unit []byte
		if unit, rest = cutPiece(rest); !yield(unit, nil) {
			return
		}
	}
}

func (s *throughSink) flush(ctx context.Context) error {
	if s.failure != nil || s.rows == 0 {
		return s.failure
	}
	policy := s.epochs.Retry
	policy.Log = s.env.Log
	s.failure = inParallel(s.parallelism, func(mine share) error {
		rejected := map[string]bool{}
		reject := func(id string, row []byte, cause error) error {
			if rejected[id] {
				return nil
			}
			rejected[id] = true
			return s.env.Reject(row, cause)
		}
		return policy.Do(ctx, "writing to "+s.identity(), func() error {
			return s.transact(ctx, mine.part, func(l *lane) error { return s.deliver(ctx, l, s.units, mine, reject) })
		})
	})
	s.waiting, s.rows = s.waiting[:0], 0
	return s.failure
}

func (*throughSink) Commit(context.Context) error { return nil }

func (s *throughSink) Close() error {
	if s.stop != nil {
		s.stop()
	}
	s.flusher.Wait()
	return s.writer.Close()
}
