package host

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/connectors"
)

// readerStop is the error with which a source's Read has ended, as a rule io.EOF.
type readerStop struct {
	source *input
	err    error
}

// notAwaited is input.awaitedSince while no Read is under way.
const notAwaited = math.MaxInt64

// startReading starts a reader for each worker. They take turns to read, and each carries the chunk that it has read:
// the bytes are then in its core's cache, and while input is waiting no goroutine has to wake another.
func (d *dispatcher) startReading(in *input) {
	if in.ended {
		return
	}
	ctx, cancel := context.WithCancel(d.ctx)
	var readers sync.WaitGroup
	in.stopRead = func() { cancel(); readers.Wait() }
	source := make(baton, 1)
	source.put()
	for range d.config.Parallelism {
		readers.Go(func() { d.read(ctx, in, source) })
	}
}

// read keeps the source's baton when it stops, so nothing is read after an error, or after a chunk that was not sent.
func (d *dispatcher) read(ctx context.Context, in *input, source baton) {
	for source.take(ctx, in.atHand()) {
		in.awaitedSince.Store(time.Now().UnixMilli())
		chunk, err := in.source.Read(ctx)
		in.awaitedSince.Store(notAwaited)
		if err != nil {
			select {
			case d.stops <- readerStop{in, err}:
			case <-ctx.Done():
			}
			return
		}
		if !d.gate.take(ctx, false) {
			in.unsent = new(chunk)
			return
		}
		p := d.receive(in, chunk)
		d.gate.put()
		source.put()
		d.work(p)
	}
}

// atHand reports whether more input is there for the taking, so that a wait is only for another worker.
func (in *input) atHand() bool { return !in.info.Broker && in.backlog.Load() > 0 }

// stopReading returns the chunk that was read but not dispatched, if any.
func (in *input) stopReading() *connectors.Chunk {
	if in.stopRead != nil {
		in.stopRead()
	}
	unsent := in.unsent
	in.stopRead, in.unsent = nil, nil
	return unsent
}

func (d *dispatcher) receive(in *input, chunk connectors.Chunk) *pass {
	if chunk.Records != nil || len(chunk.Progress) > 0 {
		d.stats.changed.Store(true)
	}
	if chunk.Live != nil {
		in.caughtUp = !slices.ContainsFunc(chunk.Live, func(p connectors.Partition) bool { return !p.CaughtUp })
	}
	in.advance(chunk.Progress)
	in.bytes.Add(chunk.Bytes)
	in.backlog.Store(chunk.Backlog)
	return d.dispatch(task{Chunk: chunk, source: in})
}

func (d *dispatcher) readerStopped(s readerStop) error {
	if errors.Is(s.err, io.EOF) {
		d.endInput(s.source)
		return nil
	}
	// What came before the fault is processed first, and may hold the real cause.
	d.underWay.Wait()
	return s.err
}
