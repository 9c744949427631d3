package cutter

import (
	"context"
	"io"
	"time"
)

// Input is where a cutter's bytes come from.
type Input interface {
	// Fill reads what has arrived into p, and waits only if that is nothing. With linger it waits a little for more.
	// It may return bytes together with an error.
	Fill(ctx context.Context, p []byte, linger bool) (int, error)
	Close() error
}

// Direct returns the input for a reader that never waits long, such as a local file.
func Direct(r io.ReadCloser) Input { return direct{r} }

type direct struct{ io.ReadCloser }

// Fill is not io.ReadFull, which gives the end of a file the same error as a truncated archive has.
func (d direct) Fill(_ context.Context, p []byte, _ bool) (filled int, err error) {
	for filled < len(p) && err == nil {
		var n int
		n, err = d.Read(p[filled:])
		filled += n
	}
	return filled, err
}

const (
	blockSize = 64 << 10 // what a pipe holds
	blocks    = 8
	// lingerTime spares a very long record from being scanned for its end once for each block.
	lingerTime = 50 * time.Millisecond
)

// Background returns the input for a reader that may wait for ever, such as a pipe. A goroutine opens it and reads
// ahead, so that Fill can give up waiting, and finds a chunk's worth when the writer is fast. The context that open
// gets ends at Close, and the reader is closed once its Read has returned.
func Background(open func(context.Context) (io.ReadCloser, error)) Input {
	ctx, cancel := context.WithCancel(context.Background())
	b := &background{full: make(chan []byte, blocks), free: make(chan []byte, blocks+2), cancel: cancel}
	go func() {
		b.err = b.pump(ctx, open)
		close(b.full)
	}()
	return b
}

type background struct {
	full, free chan []byte
	// err is set before full is closed.
	err         error
	block, rest []byte
	cancel      context.CancelFunc
}

func (b *background) pump(ctx context.Context, open func(context.Context) (io.ReadCloser, error)) error {
	r, err := open(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	for err == nil {
		var block []byte
		select {
		case block = <-b.free:
		default:
			block = make([]byte, blockSize)
		}
		var n int
		n, err = r.Read(block[:blockSize])
		select {
		case b.full <- block[:n]:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return err
}

func (b *background) Fill(ctx context.Context, p []byte, linger bool) (int, error) {
	filled := 0
	for {
		n := copy(p[filled:], b.rest)
		if filled, b.rest = filled+n, b.rest[n:]; filled == len(p) {
			return filled, nil
		}
		if b.block != nil {
			b.free <- b.block
			b.block = nil
		}
		var enough <-chan time.Time
		if filled > 0 && len(b.full) == 0 {
			if !linger {
				return filled, nil
			}
			enough = time.After(lingerTime)
		}
		select {
		case block, ok := <-b.full:
			if !ok {
				return filled, b.err
			}
			b.block, b.rest = block, block
		case <-enough:
			return filled, nil
		case <-ctx.Done():
			return filled, ctx.Err()
		}
	}
}

func (b *background) Close() error {
	b.cancel()
	return nil
}
