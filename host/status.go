package host

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/host/checkpoint"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Status is a job at one moment. Counts start with this process; a step's start again at a swap.
type Status struct {
	Name, Task  string
	Parallelism int
	Guarantee   connectors.Guarantee
	// State is where checkpoints are kept, if anywhere.
	State string
	// Resumed says that the job went on from a checkpoint, and Finished that that one was already its last.
	Resumed, Finished bool
	// Running is true during Run, and Elapsed is how long that has taken.
	Running bool
	Elapsed time.Duration

	Sources []SourceStatus
	Sinks   []SinkStatus
	// Steps has parents before their children.
	Steps []StepStatus

	// DeadLetters is their sink. Failed and Late count records.
	DeadLetters  SinkStatus
	Failed, Late int64

	StateBytes, MaxState int64
	// Checkpoints counts those that were stored, and Recent has the latest, oldest first.
	Checkpoints int64
	Recent      []CheckpointStatus
	Swaps       int64
	// CheckpointPause is the sum of the pauses, SwapPause the longest, and Restore the time that reading state took.
	CheckpointPause, SwapPause, Restore time.Duration

	// Tasks is not nil for a process of a cluster: it has the tasks that the process runs, and the rest sums up all that
	// it has run. Shuffled is the bytes that these have read from shuffles.
	Tasks    []Status
	Shuffled int64
}

// RecordsIn returns how many records all sources have read.
func (s Status) RecordsIn() (records int64) {
	for _, source := range s.Sources {
		records += source.Records
	}
	return records
}

// RowsOut returns how many rows all sinks have written.
func (s Status) RowsOut() (rows int64) {
	for _, sink := range s.Sinks {
		rows += sink.Rows
	}
	return rows
}

// SourceStatus is how far a source has come.
type SourceStatus struct {
	Step, Identity string
	// A Broker's backlog is in records, and that of files in bytes.
	Bounded, Broker         bool
	Records, Bytes, Backlog int64
	// Start is where this process began to read.
	Start []connectors.Position
}

// SinkStatus is what a sink has written.
type SinkStatus struct {
	Step, Identity string
	Rows           int64
	// ReaderGone says that the pipe was closed. Rows then lacks those of the last write that got through.
	ReaderGone bool
	// Latest has a few of the last rows as JSON, under Config.Sample.
	Latest []string
}

// StepStatus is the work of one step.
type StepStatus struct {
	Name string
	// Does says in a few words what the step is, and Schema what it emits.
	Does   string
	Schema record.Schema
	Next   []string

	RowsIn, RowsOut, Failed, Late int64
	// Busy is the workers' time in the step, and Waiting their time in line for it.
	Busy, Waiting time.Duration

	// Entries, Timers and Bytes are the size of a keyed step's state.
	Entries, Timers, Bytes int64
	// Time is set for a step that assigns event time.
	Time *TimeStatus
}

// Watermark returns how far event time has come, if the step assigns it and it has neither yet to begin nor ended.
func (s StepStatus) Watermark() (time.Time, bool) {
	if s.Time == nil || s.Time.Watermark == record.StartOfTime || s.Time.Watermark == record.EndOfTime {
		return time.Time{}, false
	}
	return time.UnixMilli(s.Time.Watermark).UTC(), true
}

// TimeStatus is how far event time has come, in epoch milliseconds; record.StartOfTime is nowhere yet.
type TimeStatus struct {
	Watermark, Newest int64
	// Disorder is the most by which a row was behind an earlier one of its partition.
	Disorder time.Duration
}

// CheckpointStatus is one stored checkpoint.
type CheckpointStatus struct {
	Epoch uint64
	Taken time.Time
	Bytes int64
	// Pause is how long the stream stood still, and Duration how long it was until the sinks had committed.
	Pause, Duration time.Duration
}

const recentCheckpoints = 20

type jobStats struct {
	// changed says that something has happened since the last barrier.
	changed    atomic.Bool
	stateBytes atomic.Int64
	// These two are set before Open returns.
	start   []checkpoint.Source
	restore time.Duration

	mu                         sync.Mutex
	began, ended               time.Time
	checkpoints, swaps         int64
	recent                     []CheckpointStatus
	checkpointPause, swapPause time.Duration
}

func (s *jobStats) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *jobStats) begin() { s.update(func() { s.began = time.Now() }) }
func (s *jobStats) end()   { s.update(func() { s.ended = time.Now() }) }

func (s *jobStats) noteSwap(pause time.Duration) {
	s.update(func() { s.swaps, s.swapPause = s.swaps+1, max(s.swapPause, pause) })
}

func (s *jobStats) noteCheckpoint(c CheckpointStatus) {
	s.update(func() {
		s.checkpoints, s.checkpointPause = s.checkpoints+1, s.checkpointPause+c.Pause
		s.recent = append(s.recent[max(0, len(s.recent)+1-recentCheckpoints):], c)
	})
}

// Status returns the job as it is now.
func (j *Job) Status() Status {
	g := j.graph.Load()
	s := Status{
		Name: j.config.Name, Task: j.config.Task, Parallelism: j.config.Parallelism, Guarantee: g.guarantee(),
		Resumed: j.resumed, Finished: j.finished, Restore: j.stats.restore,
		DeadLetters: j.letters.out.status(), Failed: j.letters.failed.Load(), Late: j.letters.late.Load(),
		StateBytes: j.stats.stateBytes.Load(), MaxState: j.config.MaxState,
	}
	if j.store != nil {
		s.State = j.store.Path()
	}
	j.stats.update(func() {
		if s.Running = j.stats.ended.IsZero() && !j.stats.began.IsZero(); s.Running {
			s.Elapsed = time.Since(j.stats.began)
		} else {
			s.Elapsed = j.stats.ended.Sub(j.stats.began)
		}
		s.Checkpoints, s.Recent, s.CheckpointPause = j.stats.checkpoints, slices.Clone(j.stats.recent), j.stats.checkpointPause
		s.Swaps, s.SwapPause = j.stats.swaps, j.stats.swapPause
	})
	for _, in := range g.sources {
		source := SourceStatus{
			Step: in.step.Name, Identity: in.info.Identity, Bounded: in.info.Bounded, Broker: in.info.Broker,
			Records: in.records.Load(), Bytes: in.bytes.Load(), Backlog: in.backlog.Load(),
		}
		if start := named(j.stats.start, in.step.Name, sourceName); start != nil {
			source.Start = start.Positions
		}
		s.Sources = append(s.Sources, source)
	}
	for _, out := range g.sinks {
		s.Sinks = append(s.Sinks, out.status())
	}
	for _, n := range g.nodes {
		s.Steps = append(s.Steps, n.status(g))
	}
	return s
}

func (out *output) status() SinkStatus {
	return SinkStatus{Step: out.step.Name, Identity: out.info.Identity, Rows: out.rows.Load(), ReaderGone: out.readerGone.Load(), Latest: out.samples()}
}

func (n *node) status(g *graph) StepStatus {
	s := StepStatus{
		Name: n.step.Name, Does: n.does(g), Schema: n.step.Schema,
		RowsIn: n.rowsIn.Load(), RowsOut: n.rowsOut.Load(), Failed: n.failed.Load(), Late: n.late.Load(),
		Busy: time.Duration(n.busy.Load()), Waiting: time.Duration(n.waiting.Load()),
	}
	for _, next := range n.next {
		s.Next = append(s.Next, next.step.Name)
	}
	switch work := n.work.(type) {
	case *keyedStep:
		size := work.size()
		s.Entries, s.Timers, s.Bytes = size.Entries, size.Timers, size.Bytes
	case *timeStep:
		c := work.clock
		c.mu.Lock()
		defer c.mu.Unlock()
		s.Time = &TimeStatus{Watermark: c.watermark, Newest: c.newest, Disorder: time.Duration(min(c.disorder, 1<<43)) * time.Millisecond}
	}
	return s
}

func (n *node) does(g *graph) string {
	switch op := n.step.Op.(type) {
	case *plan.Source:
		return "read " + g.sourceOf(n.step).info.Identity
	case *plan.Sink:
		return "write " + g.sinkOf(n.step).info.Identity
	case *plan.Time:
		if op.Watermark == plan.BySource {
			return "event time from the source"
		}
		return "event time from " + n.in[op.Column].Name
	case *plan.Lookup:
		return "look up in " + op.Table
	case *plan.Aggregate:
		return fmt.Sprintf("aggregate, window %s", op.Window)
	case *plan.Process:
		return "process with state and timers"
	case *plan.Normalize:
		return "keep each key's row, to count a change once"
	case *plan.Settle:
		return "keep each key's rows, to make upserts"
	case *plan.Final:
		return "keep the rows until the input ends"
	}
	return "map"
}
