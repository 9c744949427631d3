// Package conformance is the suite of tests that every source and sink must pass. It plays the host: it restarts a
// connector at each step of the commit protocol, takes its server away, and outruns it.
//
// The table has the columns id BIGINT and text STRING, which must hold 32 KB.
package conformance

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// Row is a row of the suite's table.
type Row struct {
	ID   int64  `json:"id"`
	Text string `json:"text"`
}

// JSON returns the row as a message or line, without a line end.
func (r Row) JSON() []byte {
	data, _ := json.Marshal(r) // Two plain fields cannot fail.
	return data
}

// ParseJSON reads rows from a message, or from lines.
func ParseJSON(t testing.TB, data []byte) []Row {
	t.Helper()
	var rows []Row
	for decoder := json.NewDecoder(bytes.NewReader(data)); decoder.More(); {
		var r Row
		if err := decoder.Decode(&r); err != nil {
			t.Fatalf("what follows row %d is not a row: %v", len(rows), err)
		}
		rows = append(rows, r)
	}
	return rows
}

// Break makes a server, or whatever a connector relies on, stop working until mend is called.
type Break func() (mend func())

const (
	// patience is how long anything may take that must happen.
	patience = time.Minute
	// outage is how long a break lasts, and how long the suite watches for what must not happen.
	outage = 300 * time.Millisecond
	// largeText is the size of a row that is meant to fill buffers.
	largeText = 32 << 10
)

// series makes rows that are all different, with awkward text of about a given size.
type series struct{ next int64 }

func (s *series) take(n, size int) []Row {
	rows := make([]Row, n)
	for i := range rows {
		s.next++
		rows[i] = Row{s.next, fmt.Sprintf("%d: \"é\", 'x'\\\n", s.next) + strings.Repeat("w", size)}
	}
	return rows
}

func newTable(values map[string]string, key []string) *plan.Table {
	return &plan.Table{Name: "suite", Options: maps.Clone(values), PrimaryKey: key, Columns: []plan.Column{
		{Name: "id", Type: record.Of(record.Int64)},
		{Name: "text", Type: record.Of(record.String).WithNullable(true)},
	}}
}

// construct calls NewSource or NewSink as the host does.
func construct[T any](t testing.TB, table *plan.Table, newConnector func(*plan.Table, options.Set) (T, error)) T {
	t.Helper()
	opts := options.New(table.Options)
	opts.Accept("connector")
	made, err := newConnector(table, opts)
	if err == nil {
		err = opts.Done()
	}
	if err != nil {
		t.Fatal(err)
	}
	return made
}

// Env returns what the host gives a job that keeps checkpoints. Each call names another job and run.
func Env(t testing.TB) connectors.Env {
	id := strings.ToLower(rand.Text()[:12])
	return connectors.Env{
		Job: "suite-" + id, Step: "step", Run: id, Durable: true, Workers: 1, Scratch: t.TempDir(),
		Log:               slog.New(slog.DiscardHandler),
		RequestCheckpoint: func() {},
		Watermark:         func(string) int64 { return record.StartOfTime },
		Reject:            func(_ []byte, cause error) error { return cause },
	}
}

func stop(_ int, cause error) error { return cause }

// difference says how got departs from want, whose IDs are all different, or returns "".
// Exactly once forbids repeats. At least once also allows rows from maybe.
func difference(got, want, maybe []Row, guarantee connectors.Guarantee) string {
	texts, seen := map[int64]string{}, map[int64]bool{}
	if guarantee == connectors.ExactlyOnce {
		maybe = nil
	}
	for _, r := range slices.Concat(want, maybe) {
		texts[r.ID] = r.Text
	}
	for _, r := range got {
		switch text, ok := texts[r.ID]; {
		case !ok:
			return fmt.Sprintf("row %d should not be there", r.ID)
		case text != r.Text:
			return fmt.Sprintf("row %d has the text %.60q, not %.60q", r.ID, r.Text, text)
		case seen[r.ID] && guarantee == connectors.ExactlyOnce:
			return fmt.Sprintf("row %d came twice", r.ID)
		}
		seen[r.ID] = true
	}
	for _, r := range want {
		if !seen[r.ID] {
			return fmt.Sprintf("row %d is lost; %d of %d came", r.ID, len(seen), len(want))
		}
	}
	return ""
}

// measuring is held by a case that watches the heap, which the large input of another would fill.
var measuring sync.Mutex

func heap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// await returns what arrives on done, which must be soon.
func await[T any](t testing.TB, what string, done <-chan T) T {
	t.Helper()
	select {
	case v := <-done:
		return v
	case <-time.After(patience):
		t.Fatalf("%s has not returned after %v", what, patience)
		panic("unreachable")
	}
}

func background(work func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return done
}

// during breaks something for as long as work runs, even if that fails the test.
func during(b Break, work func()) {
	defer b()()
	work()
}
