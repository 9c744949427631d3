package host_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// event is a record of the test streams.
type event struct {
	key         string
	time, value int64
	change      record.Change
}

var eventSchema = record.Schema{
	{Name: "key", Type: record.Of(record.String)},
	{Name: "time", Type: record.Of(record.Int64)},
	{Name: "value", Type: record.Of(record.Int64)},
}

// events are connectors.Records.
type events struct {
	first int
	list  []event
}

func (e events) Decode(*plan.Worker, plan.Fail) (*record.Batch, int, error) {
	b := record.NewBatch(eventSchema)
	for _, one := range e.list {
		b.Columns[0].AppendText(one.key)
		b.Columns[1].Ints = append(b.Columns[1].Ints, one.time)
		b.Columns[2].Ints = append(b.Columns[2].Ints, one.value)
		b.Changes = append(b.Changes, one.change)
	}
	b.Len, b.Origins = len(e.list), record.Sequence(nil, 0, len(e.list))
	return b, b.Len, nil
}

func (e events) Describe(i int) connectors.Original {
	return connectors.Original{Place: fmt.Sprint("event ", e.first+i), Data: fmt.Append(nil, e.list[i].key, " ", e.list[i].time)}
}

func (events) Release() {}

// world is a source and sinks in memory.
type world struct {
	source connectors.SourceInfo
	sink   connectors.SinkInfo
	// chunks is the input; closing it ends the input.
	chunks chan connectors.Chunk
	// gate, if set, must give a value for each Write.
	gate chan struct{}

	mu      sync.Mutex
	written map[string][]string
}

func newWorld() *world {
	return &world{
		source:  connectors.SourceInfo{Identity: "events", Guarantee: connectors.ExactlyOnce, Bounded: true},
		sink:    connectors.SinkInfo{Guarantee: connectors.AtLeastOnce, Accepts: connectors.Changes},
		chunks:  make(chan connectors.Chunk, 1<<12),
		written: map[string][]string{},
	}
}

// feed queues a stream as one partition, in chunks of the sizes that size returns, and ends the input.
func (w *world) feed(stream []event, size func() int) {
	for first := 0; first < len(stream); {
		end := min(first+size(), len(stream))
		w.chunks <- connectors.Chunk{Partition: "p", Live: []connectors.Partition{{Name: "p"}}, Records: events{first, stream[first:end]}}
		first = end
	}
	close(w.chunks)
}

func (w *world) rows(sink string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return append([]string(nil), w.written[sink]...)
}

func (w *world) config(parallelism int) host.Config {
	return host.Config{
		Parallelism: parallelism, MaxFailedShare: 1, DeadLetters: sinkTable("letters", nil),
		Connectors: []connectors.Connector{{
			Name:      "memory",
			NewSource: func(*plan.Table, options.Set) (connectors.Source, error) { return memorySource{w}, nil },
			NewSink: func(_ *plan.Table, set options.Set) (connectors.Sink, error) {
				return memorySink{w, set.Required("name")}, nil
			},
		}},
	}
}

func sinkTable(name string, schema record.Schema) *plan.Table {
	t := &plan.Table{Options: map[string]string{"connector": "memory", "name": name}}
	for _, f := range schema {
		t.Columns = append(t.Columns, plan.Column{Field: f})
	}
	return t
}

func newPlan() (*plan.Job, *plan.Step) {
	table := sinkTable("", eventSchema)
	delete(table.Options, "name")
	root := plan.NewSource("input", table)
	return &plan.Job{Sources: []*plan.Step{root}}, root
}

func into(step *plan.Step, name string) {
	step.Then(name, &plan.Sink{Table: sinkTable(name, step.Schema)})
}

func sumBy(key, column int, w plan.Window) *plan.Aggregate {
	sum := plan.Call{Func: plan.Sum, Column: column, Result: record.Field{Name: "sum", Type: record.Of(record.Int64)}}
	return &plan.Aggregate{Keys: []int{key}, Window: w, Calls: []plan.Call{sum}}
}

func runJob(t testing.TB, p *plan.Job, config host.Config) error {
	job, err := host.Open(t.Context(), p, config)
	if err != nil {
		return err
	}
	defer job.Close()
	return job.Run(t.Context())
}

type memorySource struct{ *world }

func (s memorySource) Info() connectors.SourceInfo { return s.source }
func (memorySource) Close() error                  { return nil }

func (memorySource) Commit(context.Context, []connectors.Position) error { return nil }

func (memorySource) Open(_ context.Context, _ connectors.Env, resume []connectors.Position) ([]connectors.Position, error) {
	return resume, nil
}

func (s memorySource) Read(ctx context.Context) (connectors.Chunk, error) {
	select {
	case chunk, ok := <-s.chunks:
		if !ok {
			return chunk, io.EOF
		}
		return chunk, nil
	case <-ctx.Done():
		return connectors.Chunk{}, ctx.Err()
	}
}

type memorySink struct {
	*world
	name string
}

func (s memorySink) Info() connectors.SinkInfo {
	info := s.sink
	info.Identity = s.name
	return info
}

func (memorySink) Open(context.Context, connectors.Env, io.Reader) error        { return nil }
func (memorySink) Prepare(context.Context, connectors.Barrier, io.Writer) error { return nil }
func (memorySink) Commit(context.Context) error                                 { return nil }
func (memorySink) Close() error                                                 { return nil }

func (s memorySink) Encode(_ *plan.Worker, b *record.Batch, fail plan.Fail) (any, error) {
	text, _, err := formats.NewPrinter(false, "").Encode(nil, nil, b, true, fail)
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n"), err
}

func (s memorySink) Write(ctx context.Context, payload any) error {
	if s.gate != nil {
		select {
		case <-s.gate:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written[s.name] = append(s.written[s.name], payload.([]string)...)
	return nil
}

// rowwise is a plan.Function that takes a few rows at a time, and emits each as many times as copies says.
type rowwise struct {
	schema record.Schema
	most   int
	copies func(in *record.Batch, row int) (int, error)
}

func (r rowwise) asMap() *plan.Map {
	return &plan.Map{Output: r.schema, New: func(*plan.Worker) plan.Function { return r }}
}

func (r rowwise) Apply(in *record.Batch, from int, fail plan.Fail) (*record.Batch, int, error) {
	out, next := record.NewBatch(r.schema), min(from+r.most, in.Len)
	for row := from; row < next; row++ {
		n, err := r.copies(in, row)
		if err != nil {
			if err := fail(row, err); err != nil {
				return nil, 0, err
			}
			continue
		}
		for range n {
			out.Gather(in, []int32{int32(row)})
		}
	}
	return out, next, nil
}
