package epochs_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/epochs"
	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// server is a target in memory. Each unit is one row, and it refuses the row "bad".
type server struct {
	rows   []string
	marker epochs.Marker
	// fault is asked before and after each commit takes effect.
	fault func() error
}

func (*server) Info() connectors.SinkInfo                                     { return connectors.SinkInfo{Identity: "memory"} }
func (*server) Open(context.Context, connectors.Env) error                    { return nil }
func (*server) Encode(*plan.Worker, *record.Batch, plan.Fail) ([]byte, error) { return nil, nil }
func (*server) Close() error                                                  { return nil }
func (s *server) Fence(context.Context) (epochs.Marker, error)                { return s.marker, nil }

func (s *server) Commit(_ context.Context, tx *epochs.Transaction) error {
	if tx.Previous != s.marker {
		return retry.Transient(errors.New("fenced"))
	}
	var rows []string
	for unit, err := range tx.Units() {
		if string(unit) == "bad" {
			err = tx.Reject(fmt.Sprint(len(rows)), unit, errors.New("refused"))
		} else {
			rows = append(rows, string(unit))
		}
		if err != nil {
			return err
		}
	}
	if err := s.fail(); err != nil {
		return err
	}
	s.rows, s.marker = append(s.rows, rows...), tx.Next
	return s.fail()
}

func (s *server) fail() error {
	if s.fault == nil {
		return nil
	}
	return s.fault()
}

// process is one life of a job.
type process struct {
	connectors.Sink
	t *testing.T
}

var defaults = epochs.Options{SpoolSize: 1 << 30, OnLostMarker: "fail"}

func environment(t *testing.T) connectors.Env {
	return connectors.Env{
		Job: "job", Run: "run", Durable: true, Scratch: t.TempDir(), Log: slog.New(slog.DiscardHandler),
		RequestCheckpoint: func() {}, Reject: func(_ []byte, cause error) error { return cause },
	}
}

func open(t *testing.T, target *server, options epochs.Options, env connectors.Env, checkpoint []byte) (process, error) {
	sink := epochs.New(target, options)
	t.Cleanup(func() { _ = sink.Close() })
	var state io.Reader
	if checkpoint != nil {
		state = bytes.NewReader(checkpoint)
	}
	return process{sink, t}, sink.Open(t.Context(), env, state)
}

func start(t *testing.T, target *server, checkpoint []byte) process {
	t.Helper()
	p, err := open(t, target, defaults, environment(t), checkpoint)
	weirtest.Must(t, err)
	return p
}

func (p process) prepare(epoch uint64, rows ...string) []byte {
	for _, row := range rows {
		weirtest.Must(p.t, p.Write(p.t.Context(), []byte(row)))
	}
	var state bytes.Buffer
	weirtest.Must(p.t, p.Prepare(p.t.Context(), connectors.Barrier{Epoch: epoch}, &state))
	return state.Bytes()
}

func (p process) commit(epoch uint64, rows ...string) []byte {
	state := p.prepare(epoch, rows...)
	weirtest.Must(p.t, p.Commit(p.t.Context()))
	return state
}

func TestEveryRowOnceUnderKillsAndLostAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random, errKilled := rand.New(rand.NewPCG(1, 2)), errors.New("killed")
		target := &server{fault: func() error {
			return []error{errKilled, retry.Transient(io.EOF), nil, nil, nil, nil}[random.IntN(6)]
		}}
		var want []string
		var checkpoint []byte
		env := environment(t)
		for epoch := uint64(0); epoch < 500 || len(target.rows) < len(want); {
			p, err := open(t, target, defaults, env, checkpoint)
			for ; err == nil && epoch < 500; err = p.Commit(t.Context()) {
				rows := []string{fmt.Sprint(epoch, "a"), fmt.Sprint(epoch, "b")}[:random.IntN(3)]
				state := p.prepare(epoch+1, rows...)
				if random.IntN(6) == 0 {
					break // Killed before the checkpoint was stored.
				}
				checkpoint, epoch, want = state, epoch+1, append(want, rows...)
			}
			if err != nil && !errors.Is(err, errKilled) {
				t.Fatal(err)
			}
		}
		if !slices.Equal(target.rows, want) {
			t.Errorf("got %v\nwant %v", target.rows, want)
		}
	})
}

func TestRowsBeyondMemoryAreReplayed(t *testing.T) {
	target, rows := &server{}, []string{"first", strings.Repeat("a", 5<<20), strings.Repeat("b", 9<<20), "last"}
	p := start(t, target, nil)
	p.commit(1, rows...)
	start(t, target, p.prepare(2, rows...))
	if !slices.Equal(target.rows, slices.Concat(rows, rows)) {
		t.Errorf("got %d rows that are not those written", len(target.rows))
	}
}

func TestMarkerInDoubt(t *testing.T) {
	for message, change := range map[string]func(*epochs.Marker){
		"has expired":        func(m *epochs.Marker) { *m = epochs.Marker{} },
		"write rows twice":   func(m *epochs.Marker) { m.Epoch = 9 },
		"another run":        func(m *epochs.Marker) { m.Run = "other" },
		"as after a restore": func(m *epochs.Marker) { m.Epoch = 0 },
	} {
		for choice, want := range map[string][]string{"fail": {"a"}, "skip": {"a"}, "replay": {"a", "b"}} {
			target := &server{}
			p := start(t, target, nil)
			p.commit(1, "a")
			checkpoint := p.prepare(2, "b")
			change(&target.marker)
			_, err := open(t, target, epochs.Options{SpoolSize: 100, OnLostMarker: choice}, environment(t), checkpoint)
			if (choice == "fail") != strings.Contains(fmt.Sprint(err), message) || !slices.Equal(target.rows, want) {
				t.Errorf("%s, %s: got %v and rows %v", message, choice, err, target.rows)
			}
			if ahead := choice == "fail" && (message == "write rows twice" || message == "another run"); errors.Is(err, connectors.ErrAhead) != ahead {
				t.Errorf("%s, %s: ErrAhead should be %v in %v", message, choice, ahead, err)
			}
		}
	}
}

func TestCleanStopOutlivesItsMarker(t *testing.T) {
	target := &server{}
	p := start(t, target, nil)
	p.commit(1, "a")
	checkpoint := p.commit(2)
	weirtest.Must(t, epochs.CheckDrained(bytes.NewReader(checkpoint)))
	target.marker = epochs.Marker{}
	p = start(t, target, checkpoint)
	if err := epochs.CheckDrained(bytes.NewReader(p.commit(3, "b"))); err == nil || !slices.Equal(target.rows, []string{"a", "b"}) {
		t.Errorf("got %v and rows %v", err, target.rows)
	}
}

func TestReplacedProcessStops(t *testing.T) {
	target := &server{}
	zombie := start(t, target, nil)
	successor := start(t, target, zombie.commit(1, "a"))
	zombie.prepare(2, "stale")
	if err := zombie.Commit(t.Context()); !strings.Contains(fmt.Sprint(err), "another weir process has taken over") {
		t.Errorf("got %v", err)
	}
	if successor.commit(2, "b"); !slices.Equal(target.rows, []string{"a", "b"}) {
		t.Errorf("got %v", target.rows)
	}
}

func TestRefusedRowIsGotPastWithDeadLetters(t *testing.T) {
	target := &server{}
	p := start(t, target, nil)
	checkpoint := p.prepare(1, "a", "bad", "b")
	if err := p.Commit(t.Context()); err == nil || len(target.rows) > 0 {
		t.Fatalf("got %v and rows %v", err, target.rows)
	}
	env, letters, faults := environment(t), 0, []error{retry.Transient(io.EOF), nil, nil}
	env.Reject = func([]byte, error) error { letters++; return nil }
	target.fault = func() (err error) { err, faults = faults[0], faults[1:]; return err }
	_, err := open(t, target, defaults, env, checkpoint)
	if err != nil || letters != 1 || !slices.Equal(target.rows, []string{"a", "b"}) {
		t.Errorf("got %v, %d dead letters and rows %v", err, letters, target.rows)
	}
}

func TestFullSpoolAsksForCheckpointAndWaitsForCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env, asked := environment(t), false
		env.RequestCheckpoint = func() { asked = true }
		p, err := open(t, &server{}, epochs.Options{SpoolSize: 10}, env, nil)
		weirtest.Must(t, err)
		if p.prepare(1, "over the limit", "and no commit to wait for"); !asked {
			t.Error("no checkpoint was asked for")
		}
		weirtest.Must(t, p.Write(t.Context(), []byte("over the limit")))
		written := make(chan error, 1)
		go func() { written <- p.Write(t.Context(), []byte("more")) }()
		if synctest.Wait(); len(written) > 0 {
			t.Fatal("Write did not wait for the commit")
		}
		weirtest.Must(t, p.Commit(t.Context()))
		weirtest.Must(t, <-written)
	})
}

func TestProcessThatWakesInOpenLeavesTheMarker(t *testing.T) {
	target := &server{}
	start(t, target, nil).commit(1, "a")
	marker, env := target.marker, environment(t)
	env.Owner = func(context.Context) error { return connectors.ErrTakenOver }
	if _, err := open(t, target, defaults, env, nil); !errors.Is(err, connectors.ErrTakenOver) || target.marker != marker {
		t.Errorf("got %v, and the marker %v", err, target.marker)
	}
}
