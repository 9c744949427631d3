package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/tableformat"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Output is a writer that sinks share without mixing their lines.
type Output struct {
	w io.Writer
	// turn holds the buffer while nobody writes.
	turn chan []byte
}

// NewOutput returns an Output that writes to w.
func NewOutput(w io.Writer) *Output {
	o := &Output{w: w, turn: make(chan []byte, 1)}
	o.turn <- nil
	return o
}

// write hands a copy to a goroutine, because a write to a full pipe cannot be interrupted.
func (o *Output) write(ctx context.Context, header, lines []byte) error {
	done := make(chan error, 1)
	select {
	case buffer := <-o.turn:
		buffer = append(append(buffer[:0], header...), lines...)
		go func() {
			_, err := o.w.Write(buffer)
			o.turn <- buffer
			done <- err
		}()
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// sink writes through, so it has nothing to prepare or commit.
type sink struct {
	info   connectors.SinkInfo
	out    *Output
	header []byte // until it is written
	encode func(*plan.Worker, *record.Batch, plan.Fail) (*tableformat.Lines, error)
}

func (s *sink) Info() connectors.SinkInfo { return s.info }

func (*sink) Open(context.Context, connectors.Env, io.Reader) error { return nil }

func (s *sink) Encode(w *plan.Worker, b *record.Batch, fail plan.Fail) (any, error) {
	return s.encode(w, b, fail)
}

func (s *sink) Write(ctx context.Context, payload any) error {
	return s.write(ctx, payload.(*tableformat.Lines).Data)
}

func (s *sink) write(ctx context.Context, lines []byte) error {
	if len(s.header)+len(lines) == 0 {
		return nil
	}
	err := s.out.write(ctx, s.header, lines)
	s.header = nil
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, io.ErrClosedPipe) {
		return connectors.ErrReaderGone
	} else if err != nil {
		return fmt.Errorf("writing to %s: %w", s.info.Identity, err)
	}
	return nil
}

func (s *sink) Prepare(ctx context.Context, b connectors.Barrier, _ io.Writer) error {
	if b.End {
		return s.write(ctx, nil) // An empty result still has its header.
	}
	return nil
}

func (*sink) Commit(context.Context) error { return nil }

func (*sink) Close() error { return nil }
