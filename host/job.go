// Package host runs a plan.
//
// Each source is cut into numbered chunks. A worker takes a chunk and carries it through the whole tree of steps,
// from bytes to sink. Wherever order matters (the watermark, each shard of a keyed step, a sink) it waits for its
// turn, which comes in chunk order. So there are no queues: rows never change hands, memory is bounded by the number
// of workers, and the result is that of one thread. A checkpoint is a moment when no chunk is under way.
package host

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/filesystem"
	"github.com/weirstream/weir/host/checkpoint"
	"github.com/weirstream/weir/plan"
)

// Job is a plan that is ready to run. Stop, Swap and Status are safe to call from any goroutine.
type Job struct {
	config  Config
	graph   atomic.Pointer[graph]
	letters *deadLetters
	store   *checkpoint.Store // nil if the job keeps no checkpoints
	scratch scratch
	runID   string

	// ctx lasts until Close, or until the job fails; its cause is then the error.
	ctx    context.Context
	cancel context.CancelCauseFunc

	// last is the latest checkpoint, stored or not.
	last    *checkpoint.Manifest
	resumed bool
	// finished says that the job had finished before this process began.
	finished bool

	stopOnce  sync.Once
	stopping  chan struct{}
	requested chan struct{}
	swaps     chan *swap

	stats jobStats
}

// ErrInterrupted is the error of a job that was stopped before the end of its files, with no checkpoint to go on from.
var ErrInterrupted = errors.New("stopped before the input ended, so the results are incomplete; with --state DIR a job can be resumed")

// Open checks a plan, restores its state and connects its sources and sinks. It reads no record. The plan is the
// job's from then on. Ctx bounds only the opening.
func Open(ctx context.Context, p *plan.Job, config Config) (*Job, error) {
	j := &Job{
		config:   config.WithDefaults(p),
		stopping: make(chan struct{}), requested: make(chan struct{}, 1), swaps: make(chan *swap),
	}
	j.ctx, j.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { j.cancel(context.Cause(ctx)) })()
	if err := j.unlessTakenOver(ctx, j.open(p)); err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

var jobName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_. -]{0,99}$`)

func (j *Job) open(p *plan.Job) (err error) {
	if n := j.config.Parallelism; n < 1 || n > maxParallelism {
		return fmt.Errorf("the parallelism is %d, and must be from 1 to %d", n, maxParallelism)
	}
	g, err := j.connect(p)
	if err != nil {
		return err
	}
	j.graph.Store(g)
	if j.config.Name == "" {
		j.config.Name = g.digest()
	} else if !jobName.MatchString(j.config.Name) {
		return fmt.Errorf("the job's name %q goes into paths, so it must be up to 100 letters, digits, dots, dashes and spaces", j.config.Name)
	}
	if j.config.State == "" && g.readsBroker() {
		j.config.State = filepath.Join(".weir", j.config.Name)
	}
	if j.letters, err = j.newDeadLetters(); err != nil {
		return err
	}
	if err := j.checkOverlap(g); err != nil {
		return err
	}
	if j.scratch, err = newScratch(); err != nil {
		return err
	}
	if err := j.load(g); err != nil {
		return err
	}
	// A sink may learn its key only from its server, and the key decides which steps the job needs.
	if err := j.openSinks(g); err != nil {
		return err
	}
	if err := j.build(g); err != nil {
		return err
	}
	if j.resumed {
		if err := sameState(j.last, g); err != nil {
			return j.foreignState(err)
		}
	}
	if j.finished = j.last.Finished; j.finished {
		return nil
	}
	if err := j.restore(g); err != nil {
		return err
	}
	if err := j.loadLookups(g); err != nil {
		return err
	}
	if err := j.openSources(g); err != nil {
		return err
	}
	if j.store != nil {
		j.store.BePatient(j.config.Log)
	}
	return nil
}

// checkOverlap refuses a job that would write over its own input.
func (j *Job) checkOverlap(g *graph) error {
	var sources []connectors.Source
	sinks := []connectors.Sink{j.letters.out.sink}
	for _, in := range g.sources {
		sources = append(sources, in.source)
	}
	for _, table := range g.plan.Lookups {
		in, err := j.newInput(table.Source)
		if err != nil {
			return err
		}
		sources = append(sources, in.source)
	}
	for _, out := range g.sinks {
		sinks = append(sinks, out.sink)
	}
	if state := j.config.State; state != "" && !strings.Contains(state, "://") {
		// To the input, checkpoints are like part files.
		folder, err := lettersOutput([]connectors.Connector{filesystem.Connector},
			map[string]string{"connector": filesystem.Connector.Name, "path": state + "/", "format": "text"})
		if err == nil && filesystem.CheckOverlap(sources, []connectors.Sink{folder.sink}, nil) != nil {
			return fmt.Errorf("the state folder %s is inside the job's input, which would read the checkpoints as records; give a --state outside it", state)
		}
	}
	return filesystem.CheckOverlap(sources, sinks, j.config.Stdin)
}

func (g *graph) digest() string {
	h := sha256.New()
	for _, s := range g.sources {
		fmt.Fprintln(h, s.info.Identity)
	}
	for _, s := range g.sinks {
		fmt.Fprintln(h, s.info.Identity)
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:4])
}

func newRun() string { return rand.Text()[:12] }

func (j *Job) env(step string) connectors.Env {
	return connectors.Env{
		Job: path.Join(j.config.Name, j.config.Task), Step: step, Run: j.runID,
		Durable: j.store != nil, Stateful: j.graph.Load().stateful(), Fresh: j.config.Fresh, Check: j.config.Check,
		Workers: j.config.Parallelism, Scratch: j.scratch.path, Log: j.config.Log,
		RequestCheckpoint: j.requestCheckpoint,
	}
}

func (j *Job) requestCheckpoint() {
	select {
	case j.requested <- struct{}{}:
	default:
	}
}

// Run runs the job until its input ends, it fails, or Stop is called. Cancelling ctx abandons it as a kill would.
// It may be called once.
func (j *Job) Run(ctx context.Context) error {
	if j.config.Check {
		return errors.New("a job that was opened for a check cannot be run")
	}
	if j.finished {
		return nil
	}
	defer context.AfterFunc(ctx, func() { j.cancel(context.Cause(ctx)) })()
	j.stats.begin()
	defer j.stats.end()
	err := newDispatcher(j).run()
	if errors.Is(err, connectors.ErrReaderGone) {
		return j.endWithReader(ctx)
	}
	return j.unlessTakenOver(ctx, err)
}

// endWithReader ends a job whose pipe was closed. That is a clean end only if no other output is cut short by it.
func (j *Job) endWithReader(ctx context.Context) error {
	for _, out := range j.graph.Load().sinks {
		if !out.readerGone.Load() && !slices.Contains([]string{"stdout", "print", "blackhole"}, tableOf(out.step).Options["connector"]) {
			return fmt.Errorf("%w, so %s is incomplete; let the reader take all, or write to a file in place of the pipe",
				connectors.ErrReaderGone, out.info.Identity)
		}
	}
	letters := j.letters.out
	switch {
	case letters.readerGone.Load():
		return fmt.Errorf("write the dead letters: %w; send them to a file", connectors.ErrReaderGone)
	case j.store != nil || letters.rows.Load() == 0:
		return nil
	}
	// No later run will write these letters, and results that lack their records have been seen.
	if err := letters.prepare(ctx, connectors.Barrier{Epoch: j.last.Epoch + 1, Stop: true, End: true}, nil, nil); err != nil {
		return err
	}
	return letters.sink.Commit(ctx)
}

// Stop asks the job to end at the next barrier. With checkpoints, windows stay open unless Config.Drain is set.
// Without, they fire, since nothing else would keep them; but a job that reads files ends with ErrInterrupted.
func (j *Job) Stop() { j.stopOnce.Do(func() { close(j.stopping) }) }

// Close releases the job. It must not be called while Run runs.
func (j *Job) Close() error {
	j.cancel(errors.New("the job is closed"))
	var err error
	if g := j.graph.Load(); g != nil {
		for _, s := range g.sources {
			err = errors.Join(err, s.close())
		}
		for _, s := range g.sinks {
			err = errors.Join(err, s.close())
		}
	}
	if j.letters != nil {
		err = errors.Join(err, j.letters.out.close())
	}
	if j.store != nil {
		err = errors.Join(err, j.store.Close())
	}
	return errors.Join(err, j.scratch.close())
}

// processingTime is the clock in epoch milliseconds, held back from ever falling below floor.
func processingTime(floor int64) int64 { return max(floor, time.Now().UnixMilli()) }
