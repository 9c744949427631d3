package filesystem_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/conformance"
	"github.com/weirstream/weir/connectors/filesystem"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func equal(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %.300q, want %.300q", got, want)
	}
}

func put(t testing.TB, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(content), 0o666))
	return path
}

func content(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// tree returns the folder and content of each file below root, and "hidden" for a hidden one.
func tree(t testing.TB, root string) []string {
	t.Helper()
	var files []string
	must(t, filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(d.Name(), ".") {
			files = append(files, "hidden")
		} else if err == nil && !d.IsDir() {
			folder, _ := filepath.Split(strings.TrimPrefix(path, root+"/"))
			files = append(files, folder+content(t, path))
		}
		return err
	}))
	return files
}

func column(name string, kind record.Kind) plan.Column {
	return plan.Column{Name: name, Type: record.Of(kind).WithNullable(true)}
}

// table has one column of text, and the options that are given as pairs.
func table(path string, pairs ...string) *plan.Table {
	t := &plan.Table{Columns: []plan.Column{column("line", record.String)}, Options: map[string]string{"path": path, "format": "text"}}
	for pair := range slices.Chunk(pairs, 2) {
		t.Options[pair[0]] = pair[1]
	}
	return t
}

func construct[T any](t testing.TB, table *plan.Table, create func(*plan.Table, options.Set) (T, error)) T {
	t.Helper()
	opts := options.New(table.Options)
	made, err := create(table, opts)
	must(t, errors.Join(err, opts.Done()))
	return made
}

// reading drives a source.
type reading struct {
	t *testing.T
	connectors.Source
	positions map[string]connectors.Position
	// rows has each row as it prints, or the place of a record that failed; news has each list of live partitions.
	rows, news []string
	worker     plan.Worker
}

func openSource(t *testing.T, table *plan.Table, from *reading) (*reading, error) {
	t.Helper()
	r := &reading{t: t, Source: construct(t, table, filesystem.Connector.NewSource), positions: map[string]connectors.Position{}}
	t.Cleanup(func() { must(t, r.Close()) })
	var resume []connectors.Position
	if from != nil {
		r.positions = maps.Clone(from.positions)
		for _, name := range slices.Sorted(maps.Keys(from.positions)) {
			resume = append(resume, from.positions[name])
		}
	}
	_, err := r.Open(t.Context(), conformance.Env(t), resume)
	return r, err
}

func (r *reading) chunk() error { return r.chunkWithin(r.t.Context()) }

func (r *reading) chunkWithin(ctx context.Context) error {
	chunk, err := r.Read(ctx)
	if err != nil {
		return err
	}
	for _, p := range chunk.Progress {
		if r.positions[p.Partition] = p; p.Forget {
			delete(r.positions, p.Partition)
		}
	}
	var live []string
	for _, p := range chunk.Live {
		live = append(live, p.Name+map[bool]string{true: "!"}[p.CaughtUp])
	}
	if live != nil {
		r.news = append(r.news, strings.Join(live, " "))
	}
	if chunk.Records == nil {
		return nil
	}
	defer chunk.Records.Release()
	b, _, err := chunk.Records.Decode(&r.worker, func(i int, _ error) error {
		r.rows = append(r.rows, filepath.Base(chunk.Records.Describe(i).Place))
		return nil
	})
	for i := 0; err == nil && i < b.Len; i++ {
		var fields []string
		for _, v := range b.Columns {
			fields = append(fields, string(v.Print(nil, i)))
		}
		r.rows = append(r.rows, strings.Join(fields, "|"))
	}
	return err
}

// until reads until there are so many rows, or to the end if that is negative.
func (r *reading) until(rows int) error {
	for len(r.rows) < rows || rows < 0 {
		if err := r.chunk(); errors.Is(err, io.EOF) && rows < 0 {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

func readAll(t *testing.T, table *plan.Table, from *reading) (*reading, error) {
	t.Helper()
	r, err := openSource(t, table, from)
	if err == nil {
		err = r.until(-1)
	}
	return r, err
}

// writing drives a sink.
type writing struct {
	t *testing.T
	connectors.Sink
	table  *plan.Table
	worker plan.Worker
	failed []error
}

func openSink(t *testing.T, table *plan.Table, env connectors.Env, state []byte) (*writing, error) {
	t.Helper()
	w := &writing{t: t, Sink: construct(t, table, filesystem.Connector.NewSink), table: table}
	t.Cleanup(func() { _ = w.Close() })
	if state == nil {
		return w, w.Open(t.Context(), env, nil)
	}
	return w, w.Open(t.Context(), env, bytes.NewReader(state))
}

func mustOpenSink(t *testing.T, table *plan.Table, env connectors.Env, state []byte) *writing {
	t.Helper()
	w, err := openSink(t, table, env, state)
	must(t, err)
	return w
}

// write takes rows with their fields between bars.
func (w *writing) write(rows ...string) *writing {
	w.t.Helper()
	b := record.NewBatch(w.table.Schema())
	for _, row := range rows {
		for i, field := range strings.Split(row, "|") {
			if field == "null" {
				b.Columns[i].AppendNull()
			} else {
				must(w.t, b.Columns[i].AppendParsed([]byte(field), nil))
			}
		}
	}
	b.Len = len(rows)
	payload, err := w.Encode(&w.worker, b, func(_ int, cause error) error {
		w.failed = append(w.failed, cause)
		return nil
	})
	must(w.t, err)
	must(w.t, w.Write(w.t.Context(), payload))
	return w
}

func (w *writing) prepare(end bool) []byte {
	w.t.Helper()
	var state bytes.Buffer
	must(w.t, w.Prepare(w.t.Context(), connectors.Barrier{Stop: end, End: end}, &state))
	return state.Bytes()
}

func (w *writing) commit(end bool) []byte {
	w.t.Helper()
	state := w.prepare(end)
	must(w.t, w.Commit(w.t.Context()))
	return state
}
