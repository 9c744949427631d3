package kafka_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/kafka"
	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

func column(name string, kind record.Kind) plan.Column {
	return plan.Column{Name: name, Type: record.Of(kind).WithNullable(true)}
}

func metadata(key string) plan.Column {
	return plan.Column{Name: key, Type: kafka.Connector.Metadata[key].WithNullable(true), Metadata: key}
}

// table has one raw string unless it is given columns. settings are names and values in turn.
func (p *peer) table(topic string, settings ...string) *plan.Table {
	values := map[string]string{"properties.bootstrap.servers": p.address, "topic": topic, "format": "raw"}
	for pair := range slices.Chunk(settings, 2) {
		values[pair[0]] = pair[1]
	}
	maps.DeleteFunc(values, func(name, value string) bool { return value == "" && (name == "topic" || name == "format") })
	return &plan.Table{Options: values, Columns: []plan.Column{column("line", record.String)}}
}

func withColumns(table *plan.Table, columns ...plan.Column) *plan.Table {
	table.Columns = columns
	return table
}

func connectorOf(table *plan.Table) connectors.Connector {
	if len(table.PrimaryKey) > 0 {
		return kafka.UpsertConnector
	}
	return kafka.Connector
}

func environment(t *testing.T) connectors.Env {
	return connectors.Env{
		Job: uniqueName(), Step: "sink", Run: uniqueName(), Durable: true, Workers: 1, Scratch: t.TempDir(), Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		RequestCheckpoint: func() {}, Watermark: func(string) int64 { return record.StartOfTime }, Reject: func(_ []byte, cause error) error { return cause },
	}
}

// reading drives a source as the host does.
type reading struct {
	connectors.Source
	t         *testing.T
	worker    plan.Worker
	positions map[string]connectors.Position
	live      []connectors.Partition
	// rows are printed, but without the +I[...] of an insert. failures has the place and cause of each failed record.
	rows, failures []string
}

func tryReading(t *testing.T, table *plan.Table, env connectors.Env, resume []connectors.Position) (*reading, error) {
	set := options.New(table.Options)
	source, err := connectorOf(table).NewSource(table, set)
	if err := cmp.Or(err, set.Done()); err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = source.Close() })
	r := &reading{Source: source, t: t, positions: map[string]connectors.Position{}}
	positions, err := source.Open(t.Context(), env, resume)
	for _, position := range positions {
		r.positions[position.Partition] = position
	}
	return r, err
}

func read(t *testing.T, table *plan.Table, resume ...connectors.Position) *reading {
	t.Helper()
	r, err := tryReading(t, table, environment(t), resume)
	weirtest.Must(t, err)
	return r
}

func (r *reading) step() error {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	chunk, err := r.Read(ctx)
	for _, position := range chunk.Progress {
		r.positions[position.Partition] = position
	}
	if chunk.Live != nil {
		r.live = chunk.Live
	}
	if chunk.Records == nil {
		return err
	}
	defer chunk.Records.Release()
	rows, _, err := chunk.Records.Decode(&r.worker, func(index int, cause error) error {
		r.failures = append(r.failures, chunk.Records.Describe(index).Place+": "+cause.Error())
		return nil
	})
	weirtest.Must(r.t, err)
	text, spans, err := formats.NewPrinter(false, "").Encode(nil, nil, rows, false, nil)
	for _, span := range spans {
		row := string(text[span.Start:][:span.Len])
		if inserted, ok := strings.CutPrefix(row, "+I["); ok {
			row = strings.TrimSuffix(inserted, "]")
		}
		r.rows = append(r.rows, row)
	}
	return err
}

func (r *reading) until(done func() bool) []string {
	r.t.Helper()
	for !done() {
		if err := r.step(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			r.t.Fatalf("%v, after %d rows", err, len(r.rows))
		}
	}
	return r.rows
}

// failure reads until there is an error or another row.
func (r *reading) failure() (err error) {
	for rows := len(r.rows); err == nil && len(r.rows) == rows; {
		err = r.step()
	}
	return err
}

func (r *reading) take(count int) []string {
	r.t.Helper()
	return r.until(func() bool { return len(r.rows) >= count })
}

// all reads until the input ends, or every partition is caught up.
func (r *reading) all() []string {
	r.t.Helper()
	return r.until(func() bool {
		return !r.Info().Bounded && r.live != nil && !slices.ContainsFunc(r.live, func(p connectors.Partition) bool { return !p.CaughtUp })
	})
}

func (r *reading) checkpoint() []connectors.Position {
	return slices.SortedFunc(maps.Values(r.positions), func(a, b connectors.Position) int { return cmp.Compare(a.Partition, b.Partition) })
}

// writing drives a sink as the host does.
type writing struct {
	connectors.Sink
	t        *testing.T
	table    *plan.Table
	worker   plan.Worker
	failures []string
}

func tryWriting(t *testing.T, table *plan.Table, env connectors.Env, checkpoint []byte) (*writing, error) {
	set := options.New(table.Options)
	sink, err := connectorOf(table).NewSink(table, set)
	if err := cmp.Or(err, set.Done()); err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = sink.Close() })
	var state io.Reader
	if checkpoint != nil {
		state = bytes.NewReader(checkpoint)
	}
	return &writing{Sink: sink, t: t, table: table}, sink.Open(t.Context(), env, state)
}

func write(t *testing.T, table *plan.Table, env connectors.Env, checkpoint ...byte) *writing {
	t.Helper()
	w, err := tryWriting(t, table, env, checkpoint)
	weirtest.Must(t, err)
	return w
}

// rows writes one batch. Each row has its columns between bars, after a change such as "-D " if it is no insert.
func (w *writing) rows(rows ...string) *writing {
	w.t.Helper()
	batch := record.NewBatch(w.table.Schema())
	for i, row := range rows {
		change := record.Insert
		for _, other := range []record.Change{record.UpdateBefore, record.UpdateAfter, record.Delete} {
			if rest, ok := strings.CutPrefix(row, other.String()+" "); ok {
				change, row = other, rest
			}
		}
		for c, text := range strings.Split(row, "|") {
			w.appendValue(batch.Columns[c], text)
		}
		batch.Len, batch.Changes, batch.Origins = i+1, append(batch.Changes, change), append(batch.Origins, int32(i))
	}
	payload, err := w.Encode(&w.worker, batch, func(_ int, cause error) error {
		w.failures = append(w.failures, cause.Error())
		return nil
	})
	weirtest.Must(w.t, err)
	weirtest.Must(w.t, w.Write(w.t.Context(), payload))
	return w
}

func (w *writing) appendValue(v *record.Vector, text string) {
	switch key, value, _ := strings.Cut(text, "="); {
	case text == "NULL":
		v.AppendNull()
	case v.Type.Kind == record.Map:
		v.Spans = append(v.Spans, record.Span{Start: uint32(v.Children[0].Len()), Len: 1})
		v.Children[0].AppendText(key)
		v.Children[1].AppendText(value)
	default:
		weirtest.Must(w.t, v.AppendParsed([]byte(text), nil))
	}
}

func (w *writing) prepare(epoch uint64) []byte {
	w.t.Helper()
	var state bytes.Buffer
	weirtest.Must(w.t, w.Prepare(w.t.Context(), connectors.Barrier{Epoch: epoch}, &state))
	return state.Bytes()
}

func (w *writing) commit(epoch uint64) []byte {
	w.t.Helper()
	state := w.prepare(epoch)
	weirtest.Must(w.t, w.Commit(w.t.Context()))
	return state
}
