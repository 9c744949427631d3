package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/operators"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// task is a chunk, numbered and stamped by the dispatcher. One with no records still moves time.
type task struct {
	connectors.Chunk
	source *input
	root   *node
	// number counts the source's chunks, and overall the job's.
	number, overall uint64
	// before and now are the processing times of the source's last chunk and of this one.
	before, now int64
	// end says that the input has ended, and caughtUp that no partition has records waiting.
	end, caughtUp bool
}

// pass is a worker on its way through the tree with one task.
type pass struct {
	task
	job    *Job
	worker plan.Worker
	wake   baton

	// assistants has those that are free, and errands what the others do for this worker, in order. An assistant's
	// own errand comes after earlier.
	assistants chan *pass
	errands    []*errand
	earlier    *errand

	records int
	// processing is the timeline of steps that have no event time.
	processing operators.Timeline
	letters    []letter
	// divided has the records whose rows went on in more than one batch.
	divided []int32

	// Time is charged to one step at a time.
	current *node
	since   time.Time
}

// flow is a batch on its way to a step. Each step gets exactly one flow of a chunk that is last, and then no more.
type flow struct {
	batch *record.Batch
	// timeline is nil until a step assigns event time.
	timeline *operators.Timeline
	last     bool
}

// run carries a task through its tree. A failure ends the job, but only once every earlier chunk is done: so the error
// is that of the first bad chunk, whatever the parallelism.
func (p *pass) run() {
	p.records, p.letters, p.divided = 0, p.letters[:0], p.divided[:0]
	p.worker.Now = p.now
	p.current, p.since = p.root, time.Now()
	if p.Records != nil {
		defer p.Records.Release()
	}
	err := p.guard(p.carry)
	letters := p.job.letters
	if err != nil || len(p.letters) > 0 {
		if p.await(&letters.turn, p.overall) != nil {
			return
		}
		// A reader that has gone may have seen some of this chunk's results first.
		if len(p.letters) > 0 && (err == nil || errors.Is(err, connectors.ErrReaderGone)) {
			err = cmp.Or(letters.write(p), err)
		}
		if err != nil {
			p.job.cancel(err)
			return
		}
	}
	letters.share.done(p.overall, p.root.step.Name, p.records)
	letters.turn.leave(p.overall)
	p.charge(nil)
}

func (p *pass) guard(run func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("a fault in weir, in step %s: %v\n%s", p.current.step.Name, r, debug.Stack())
		}
	}()
	return run()
}

func (p *pass) carry() (err error) {
	batch := p.root.empty(p)
	if p.Records != nil {
		failures := p.failures(p.root, nil)
		if batch, p.records, err = p.Records.Decode(&p.worker, failures.add); err != nil {
			return err
		}
		failures.file()
		p.source.records.Add(int64(p.records))
		p.root.rowsIn.Add(int64(p.records))
	}
	p.processing.After = p.processing.After[:0]
	err = p.send(p.root, flow{batch: batch, last: true})
	completeLetters(p.letters, p.Records)
	return err
}

// send hands what n emits to the steps after it.
func (p *pass) send(n *node, f flow) error {
	if f.batch.Len == 0 && !f.last {
		return nil
	}
	n.rowsOut.Add(int64(f.batch.Len))
	for _, next := range n.next {
		next.rowsIn.Add(int64(f.batch.Len))
		p.charge(next)
		if err := next.work.push(p, f); err != nil {
			return err
		}
	}
	p.charge(n)
	return nil
}

// empty returns a batch of no rows with the step's columns.
func (n *node) empty(p *pass) *record.Batch {
	return plan.Local(&p.worker, n, func() *record.Batch { return record.NewBatch(n.step.Schema) })
}

// charge books the time since the last charge, and starts counting for next.
func (p *pass) charge(next *node) {
	now := time.Now()
	p.current.busy.Add(int64(now.Sub(p.since)))
	p.current, p.since = next, now
}

// await waits for a turn. It returns at once if the chunk already has it.
func (p *pass) await(t *turn, chunk uint64) error {
	if err := p.awaitEarlierPieces(); err != nil || t.enter(chunk, p.wake) {
		return err
	}
	defer p.beginWait()()
	if !p.wake.take(p.job.ctx, p.source.atHand()) {
		return context.Cause(p.job.ctx)
	}
	return nil
}

func (p *pass) wait(done <-chan struct{}) {
	defer p.beginWait()()
	<-done
}

// beginWait books the time until end as the current step's waiting.
func (p *pass) beginWait() (end func()) {
	p.charge(p.current)
	return func() {
		now := time.Now()
		p.current.waiting.Add(int64(now.Sub(p.since)))
		p.since = now
	}
}

// moments is the length of the chunk's timelines.
func (p *pass) moments() int { return max(p.records, 1) }

func (p *pass) processingTimeline() *operators.Timeline {
	t := &p.processing
	if len(t.After) == 0 {
		t.Start, t.Now = p.before-1, p.now
		t.After = filled(t.After, p.moments(), t.Start)
		if t.After[len(t.After)-1] = p.now - 1; p.end {
			t.After[len(t.After)-1] = record.EndOfTime
		}
	}
	return t
}

// filled returns n copies of value, in the memory of s.
func filled(s []int64, n int, value int64) []int64 {
	s = slices.Grow(s[:0], n)[:n]
	for done := copy(s, []int64{value}); done < n; {
		done += copy(s[done:], s[:done])
	}
	return s
}

// mapStep runs a stateless function.
type mapStep struct {
	*node
	create func(*plan.Worker) plan.Function
}

func (m *mapStep) push(p *pass, f flow) error {
	in := f.batch
	if in.Len == 0 {
		return p.send(m.node, flow{m.empty(p), f.timeline, f.last})
	}
	function := plan.Local(&p.worker, m, func() plan.Function { return m.create(&p.worker) })
	failures := p.failures(m.node, in)
	for from := 0; from < in.Len; {
		out, next, err := function.Apply(in, from, failures.add)
		if err != nil {
			return failures.explain(err)
		}
		if from = next; from >= in.Len {
			failures.file()
		} else if origin := in.Origins[from]; origin == in.Origins[from-1] {
			p.divided = append(p.divided, origin)
		}
		if err := p.send(m.node, flow{out, f.timeline, f.last && from >= in.Len}); err != nil {
			return err
		}
	}
	return nil
}
