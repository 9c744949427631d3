package sql_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/console"
	"github.com/weirstream/weir/connectors/datagen"
	"github.com/weirstream/weir/connectors/filesystem"
	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
	"github.com/weirstream/weir/sql"
)

// planOf plans a script, whose one module is words.wasm.
func planOf(script string) (*plan.Job, error) {
	loaded, err := sql.Load("job.sql", script, loadWords)
	if err != nil {
		return nil, err
	}
	return loaded.Plan()
}

// outcome is what came of a script: what it printed, and why it was refused or failed.
type outcome struct {
	plan             *plan.Job
	printed          string
	refusal, failure error
}

func run(t testing.TB, script string, config host.Config) (o outcome) {
	t.Helper()
	if o.plan, o.refusal = planOf(script); o.refusal != nil {
		return o
	}
	var printed bytes.Buffer
	out := console.NewOutput(&printed)
	config.Connectors = []connectors.Connector{filesystem.Connector, datagen.Connector, console.Print(out, out), console.Blackhole}
	job, err := host.Open(t.Context(), o.plan, config)
	if o.refusal = err; err != nil {
		return o
	}
	o.failure = errors.Join(job.Run(t.Context()), job.Close())
	o.printed = printed.String()
	return o
}

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// inFolder moves the test to a new folder that has these files.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

// loadWords stands in for a module that emits each word of a line with its place, and fails on the word "boom".
func loadWords(path string) (record.Schema, *plan.Map, error) {
	if path != "words.wasm" {
		return nil, nil, os.ErrNotExist
	}
	output := record.Schema{{Name: "word", Type: record.Of(record.String)}, {Name: "place", Type: record.Of(record.Int32)}}
	return record.Schema{{Name: "line", Type: record.Of(record.String)}},
		&plan.Map{Output: output, New: func(*plan.Worker) plan.Function { return words(output) }}, nil
}

type words record.Schema

// Apply takes two rows at a time, as a module may when its output is full.
func (w words) Apply(in *record.Batch, from int, fail plan.Fail) (*record.Batch, int, error) {
	out, next := record.NewBatch(record.Schema(w)), min(from+2, in.Len)
	for row := from; row < next; row++ {
		line := in.Columns[0].Text(row)
		if line == "boom" {
			if err := fail(row, errors.New("it blew up")); err != nil {
				return nil, 0, err
			}
			continue
		}
		for place, word := range strings.Fields(line) {
			out.Columns[0].AppendText(word)
			out.Columns[1].Ints = append(out.Columns[1].Ints, int64(place))
			out.Inherit(in, []int32{int32(row)})
		}
	}
	return out, next, nil
}
