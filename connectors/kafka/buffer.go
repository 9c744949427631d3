package kafka

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/kafka/wire"
)

// bufferBytes flushes a buffer whose keys change so often that it holds mostly replaced records.
const bufferBytes = 16 << 20

// bufferedSink follows sink.buffer-flush: of the records that come for a key between two flushes, it writes the last.
type bufferedSink struct {
	connectors.Sink
	maxRows  int
	interval time.Duration
	stop     context.CancelFunc
	timer    sync.WaitGroup

	mu      sync.Mutex
	records wire.Records
	// held has the keys in order of arrival, and slots each one's place in it, by topic.
	held    []heldRecord
	slots   map[string]map[string]int
	builder unitBuilder
	err     error
}

type heldRecord struct {
	to *partitionBuilder
	wire.Record
}

func newBufferedSink(inner connectors.Sink, s *settings) *bufferedSink {
	return &bufferedSink{
		Sink: inner, maxRows: s.sink.flushRows, interval: s.sink.flushAfter, stop: func() {},
		slots: map[string]map[string]int{}, builder: unitBuilder{codec: s.codec, limit: s.batchBytes},
	}
}

func (s *bufferedSink) Open(ctx context.Context, env connectors.Env, state io.Reader) error {
	if err := s.Sink.Open(ctx, env, state); err != nil {
		return err
	}
	ctx, s.stop = context.WithCancel(context.Background())
	s.timer.Go(func() {
		every(ctx, s.interval, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.err = s.flush(ctx)
		})
	})
	return nil
}

// lock gives up the timer if ctx ends first, since its flush may be waiting out an outage.
func (s *bufferedSink) lock(ctx context.Context) (unlock func()) {
	defer context.AfterFunc(ctx, s.stop)()
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *bufferedSink) Write(ctx context.Context, payload any) error {
	defer s.lock(ctx)()
	return eachBatch(payload.([]byte), func(partition wire.Partition, batch wire.Batch) error {
		s.records.List = s.records.List[:0]
		if err := s.records.Add(batch); err != nil {
			return err
		}
		to, slots := s.builder.builder(partition), s.slots[partition.Topic]
		if slots == nil {
			slots = map[string]int{}
			s.slots[partition.Topic] = slots
		}
		for _, r := range s.records.List {
			key := s.records.Bytes(r.Key, r.NullKey)
			if slot, found := slots[string(key)]; found {
				s.held[slot] = heldRecord{to, r}
			} else {
				slots[string(key)], s.held = len(s.held), append(s.held, heldRecord{to, r})
			}
		}
		if len(s.held) >= s.maxRows || len(s.records.Data) >= bufferBytes {
			return s.flush(ctx)
		}
		return s.err
	})
}

func (s *bufferedSink) flush(ctx context.Context) error {
	if s.err != nil || len(s.held) == 0 {
		return s.err
	}
	for _, r := range s.held {
		s.builder.add(r.to, r.Time, s.records.Bytes(r.Key, r.NullKey), s.records.Bytes(r.Value, r.NullValue), s.records.Bytes(r.Headers, false))
	}
	s.held = s.held[:0]
	s.records.Reset()
	for _, slots := range s.slots {
		clear(slots)
	}
	unit, err := s.builder.finish()
	if err != nil {
		return err
	}
	return s.Sink.Write(ctx, unit)
}

func (s *bufferedSink) Prepare(ctx context.Context, barrier connectors.Barrier, state io.Writer) error {
	defer s.lock(ctx)()
	if err := s.flush(ctx); err != nil {
		return err
	}
	return s.Sink.Prepare(ctx, barrier, state)
}

func (s *bufferedSink) Close() error {
	s.stop()
	s.timer.Wait()
	return s.Sink.Close()
}
