//go:build e2e

package mysql_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/conformance"
	"github.com/weirstream/weir/connectors/mysql"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

const null = "NULL"

func field(name string, k record.Kind) plan.Column { return typed(name, record.Of(k)) }

func typed(name string, t *record.Type) plan.Column {
	return plan.Column{Name: name, Type: t.WithNullable(true)}
}

// declare returns a table whose first so many columns are its key.
func declare(values map[string]string, keys int, columns ...plan.Column) *plan.Table {
	table := &plan.Table{Name: "declared", Options: values, Columns: columns}
	table.PrimaryKey = table.Schema().Names()[:keys]
	return table
}

// pairs declares the columns id and v.
func pairs(values map[string]string, keys int) *plan.Table {
	return declare(values, keys, field("id", record.Int64), field("v", record.String))
}

// job plays the host of a sink.
type job struct {
	t     *testing.T
	table *plan.Table
	env   connectors.Env
	sink  connectors.Sink
	epoch uint64
	state []byte
	// failed has what went to the dead letters.
	failed []string
}

func newJob(t *testing.T, table *plan.Table) *job {
	j := &job{t: t, table: table, env: conformance.Env(t)}
	j.env.Reject = func(row []byte, cause error) error {
		j.failed = append(j.failed, string(row)+" "+cause.Error())
		return nil
	}
	return j
}

func start(t *testing.T, table *plan.Table) *job {
	t.Helper()
	j := newJob(t, table)
	weirtest.Must(t, j.open())
	return j
}

// open starts another process from the checkpoint, and leaves the earlier one as it is.
func (j *job) open() error {
	set := options.New(j.table.Options)
	sink, err := mysql.Connector.NewSink(j.table, set)
	weirtest.Must(j.t, errors.Join(err, set.Done()))
	j.sink = sink
	j.t.Cleanup(func() { sink.Close() })
	var state io.Reader
	if j.epoch > 0 {
		state = bytes.NewReader(j.state)
	}
	return sink.Open(j.t.Context(), j.env, state)
}

// write takes rows with | between their values. A - before one makes it a delete.
func (j *job) write(rows ...string) *job {
	j.t.Helper()
	b := record.NewBatch(j.table.Schema())
	for _, row := range rows {
		row, deletes := strings.CutPrefix(row, "- ")
		if b.Changes = append(b.Changes, record.Insert); deletes {
			b.Changes[b.Len] = record.Delete
		}
		values := strings.Split(row, "|")
		for i, v := range b.Columns {
			if i >= len(values) || values[i] == null {
				v.AppendNull()
			} else {
				weirtest.Must(j.t, v.AppendParsed([]byte(values[i]), nil))
			}
		}
		b.Len++
	}
	return j.writeBatch(b)
}

func (j *job) writeBatch(b *record.Batch) *job {
	j.t.Helper()
	payload, err := j.sink.Encode(&plan.Worker{}, b, func(_ int, cause error) error {
		j.failed = append(j.failed, cause.Error())
		return nil
	})
	weirtest.Must(j.t, err)
	weirtest.Must(j.t, j.sink.Write(j.t.Context(), payload))
	return j
}

func (j *job) checkpoint() *job {
	j.t.Helper()
	var state bytes.Buffer
	j.epoch++
	weirtest.Must(j.t, j.sink.Prepare(j.t.Context(), connectors.Barrier{Epoch: j.epoch}, &state))
	j.state = state.Bytes()
	return j
}

func (j *job) commit() {
	j.t.Helper()
	weirtest.Must(j.t, j.checkpoint().sink.Commit(j.t.Context()))
}

// expectFailed takes a part of each dead letter.
func (j *job) expectFailed(parts ...string) {
	j.t.Helper()
	matches := len(j.failed) == len(parts)
	for i := 0; matches && i < len(parts); i++ {
		matches = strings.Contains(j.failed[i], parts[i])
	}
	if !matches {
		j.t.Errorf("got the dead letters %.300q; want %q", j.failed, parts)
	}
	j.failed = nil
}

// reading plays the host of a source.
type reading struct {
	t            *testing.T
	source       connectors.Source
	positions    []connectors.Position
	batch        *record.Batch
	rows, failed []string
}

func openSource(t *testing.T, table *plan.Table, resume []connectors.Position) (*reading, error) {
	set := options.New(table.Options)
	source, err := mysql.Connector.NewSource(table, set)
	weirtest.Must(t, errors.Join(err, set.Done()))
	t.Cleanup(func() { source.Close() })
	r := &reading{t: t, source: source}
	r.positions, err = source.Open(t.Context(), conformance.Env(t), resume)
	return r, err
}

// next reads a chunk.
func (r *reading) next() error {
	chunk, err := r.source.Read(r.t.Context())
	if err != nil {
		return err
	}
	if r.positions = chunk.Progress; chunk.Records == nil {
		return nil
	}
	defer chunk.Records.Release()
	r.batch, _, err = chunk.Records.Decode(&plan.Worker{}, func(row int, cause error) error {
		original := chunk.Records.Describe(row)
		r.failed = append(r.failed, original.Place+" "+string(original.Data)+" "+cause.Error())
		return nil
	})
	weirtest.Must(r.t, err)
	for row := range r.batch.Len {
		var values []string
		for _, v := range r.batch.Columns {
			values = append(values, string(v.Spell(nil, row, nil)))
		}
		r.rows = append(r.rows, strings.Join(values, "|"))
	}
	return nil
}

func (r *reading) drain() error {
	for {
		if err := r.next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func read(t *testing.T, table *plan.Table) *reading {
	t.Helper()
	r, err := openSource(t, table, nil)
	weirtest.Must(t, err)
	weirtest.Must(t, r.drain())
	return r
}
