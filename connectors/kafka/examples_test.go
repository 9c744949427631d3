//go:build e2e

package kafka_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
)

// example runs the command of examples/kafka/README.md that names a file, with the peer's address for localhost:9092.
func (p *peer) example(dir, file string) *weirtest.Process {
	t := p.t
	t.Helper()
	load := func(name string) string {
		text, err := os.ReadFile(filepath.Join(weirtest.Root(t), "examples", "kafka", name))
		weirtest.Must(t, err)
		return strings.ReplaceAll(string(text), "localhost:9092", p.address)
	}
	folder := filepath.Join(dir, "examples", "kafka")
	weirtest.Must(t, os.MkdirAll(folder, 0o755))
	weirtest.Must(t, os.WriteFile(filepath.Join(folder, file), []byte(load(file)), 0o644))
	for line := range strings.Lines(load("README.md")) {
		if command, found := strings.CutPrefix(line, "bin/weir "); found && strings.Contains(command, file) {
			args := strings.Fields(command)
			if name, isModule := strings.CutSuffix(strings.TrimPrefix(args[1], "bin/"), ".wasm"); isModule {
				args[1] = weirtest.Module(t, name)
			}
			return weirtest.Start(t, dir, args...)
		}
	}
	t.Fatalf("no command of the README names %s", file)
	return nil
}

func TestExamples(t *testing.T) {
	t.Parallel()
	t.Run("word count", func(t *testing.T) {
		t.Parallel()
		p := newPeer(t)
		p.namedTopic("input", 2)
		p.put("input", 0, "This is weir")
		p.put("input", 1, "again and again")
		job := p.example(t.TempDir(), "wordcount.properties")
		weirtest.Same(t, sorted(awaitLines(job, 5)), "(This,1)", "(again,2)", "(and,1)", "(is,1)", "(weir,1)")
		stop(job)
		offsets, err := p.admin.FetchOffsets(t.Context(), "my-group")
		if weirtest.Must(t, err); offsets["input"][0].At != 1 || offsets["input"][1].At != 1 {
			t.Errorf("the group is at %v, want 1 in each partition", offsets["input"])
		}
	})

	t.Run("print a topic", func(t *testing.T) {
		t.Parallel()
		p := newPeer(t)
		change := func(id string) string {
			return `{"database":"shop","table":"orders","type":"insert","ts":1700000000,"data":{"id":` + id + `}}`
		}
		p.put(p.namedTopic("maxwell", 1), 0, change("1"))
		job := p.example(t.TempDir(), "maxwell.properties")
		job.AwaitText(started)
		p.put("maxwell", 0, change("2"))
		_, err := p.admin.CreatePartitions(t.Context(), 1, "maxwell")
		weirtest.Must(t, err)
		p.awaitLeaders("maxwell", 2)
		p.put("maxwell", 1, change("3"))
		weirtest.Same(t, sorted(awaitLines(job, 2)), change("2"), change("3"))
		stop(job)

		p.put("maxwell", 0, change("4"))
		withoutCheckpoint := p.example(t.TempDir(), "maxwell.properties")
		awaitLines(withoutCheckpoint, 1)
		stop(withoutCheckpoint)
		weirtest.Same(t, lines(withoutCheckpoint.Stdout()), change("4"))
	})

	t.Run("sums", func(t *testing.T) {
		t.Parallel()
		p, dir := newPeer(t), t.TempDir()
		p.namedTopic("readings", 1)
		p.namedTopic("sums", 2, "cleanup.policy", "compact")
		sum, changes := p.example(dir, "sum.sql"), p.example(dir, "changes.sql")
		p.put("readings", 0, `{"id":1,"ts":1000,"vc":10}`)
		awaitLines(changes, 1)
		p.put("readings", 0, `{"id":1,"ts":1000,"vc":5}`)
		weirtest.Same(t, awaitLines(changes, 3), "+I[1, 1000, 10, 0]", "-U[1, 1000, 10, 0]", "+U[1, 1000, 15, 1]")
		stop(sum)
		weirtest.Same(t, describe(p.consume("sums")),
			`{"id":1,"ts":1000} {"id":1,"ts":1000,"vc":10,"last_offset":0}`, `{"id":1,"ts":1000} {"id":1,"ts":1000,"vc":15,"last_offset":1}`)
	})
}
