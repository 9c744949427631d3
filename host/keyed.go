package host

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"sync/atomic"

	"github.com/weirstream/weir/operators"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// maxShards bounds how thin a batch is sliced, since each slice costs a call into the module.
const maxShards = 32

// keyedStep runs an operator in shards. A worker visits them one after another, so that while it is in the second,
// the worker with the next chunk can be in the first.
type keyedStep struct {
	*node
	eventTime bool
	shards    []*shard
}

type shard struct {
	turn     turn
	operator operators.Operator
	// rows is the number of rows that the whole step has taken.
	rows                   int64
	entries, timers, bytes atomic.Int64
}

func (j *Job) newKeyedStep(n *node, eventTime bool) (*keyedStep, error) {
	k := &keyedStep{node: n, eventTime: eventTime, shards: make([]*shard, min(j.config.Parallelism, maxShards))}
	for i := range k.shards {
		operator, err := operators.New(n.step.Op, n.in, i, len(k.shards))
		if err != nil {
			return nil, fmt.Errorf("step %s: %w", n.step.Name, err)
		}
		k.shards[i] = &shard{operator: operator}
	}
	return k, nil
}

func (k *keyedStep) describe() operators.Description { return operators.Describe(k.step.Op, k.in) }

func (k *keyedStep) size() (total operators.Stats) {
	for _, s := range k.shards {
		total.Entries += s.entries.Load()
		total.Timers += s.timers.Load()
		total.Bytes += s.bytes.Load()
	}
	return total
}

// visit is what one worker keeps for a keyed step.
type visit struct {
	router  *operators.Router
	cursors []*cursor
	merger  merger
	times   []int64
}

func (k *keyedStep) newVisit(w *plan.Worker) *visit {
	v := &visit{router: operators.NewRouter(k.step.Op, k.in, len(k.shards)), merger: newMerger(k.step.Schema)}
	for _, s := range k.shards {
		v.cursors = append(v.cursors, newCursor(s))
	}
	w.Own(v)
	return v
}

func (v *visit) Close() error {
	for _, c := range v.cursors {
		c.stop()
	}
	return nil
}

func (k *keyedStep) push(p *pass, f flow) error {
	v := plan.Local(&p.worker, k, func() *visit { return k.newVisit(&p.worker) })
	failures := p.failures(k.node, f.batch)
	in := v.input(p, f)
	in.Fail = failures.add
	parts := v.router.Split(in.Batch)
	for i, c := range v.cursors {
		if err := p.await(&c.shard.turn, p.number); err != nil {
			return err
		}
		c.input, c.pass, c.release = in, p, f.last
		c.input.Part, c.input.Position = &parts[i], c.shard.rows
		c.shard.rows += int64(in.Batch.Len)
		if err := c.pull(); err != nil {
			return failures.explain(err)
		}
	}
	out, err := k.sendAllButLast(p, v, f, failures)
	if err = cmp.Or(p.collectAll(), err); err != nil {
		return err
	}
	failures.file()
	return p.send(k.node, flow{out, f.timeline, f.last})
}

// sendAllButLast sends on the pieces of the shards' results, and returns the last.
func (k *keyedStep) sendAllButLast(p *pass, v *visit, f flow, failures *failures) (*record.Batch, error) {
	for {
		out, more, err := v.merger.next(v.cursors)
		if err != nil {
			return nil, failures.explain(err)
		}
		if out.Len > 0 {
			p.job.stats.changed.Store(true)
		}
		if !more {
			return out, nil
		}
		var assistant *pass
		if k.piecewise() {
			assistant, err = p.findAssistant()
		}
		if assistant != nil {
			p.delegate(assistant, k.node, flow{v.merger.move(out, assistant.piece(k.node)), f.timeline, false})
		} else if err == nil {
			err = p.send(k.node, flow{out, f.timeline, false})
		}
		if err != nil {
			return nil, err
		}
	}
}

// input returns what all shards have in common.
func (v *visit) input(p *pass, f flow) operators.Input {
	in := operators.Input{Batch: f.batch, Worker: &p.worker}
	if f.timeline != nil {
		in.Timeline = *f.timeline
	} else {
		in.Timeline = *p.processingTimeline()
		if len(f.batch.Times) < f.batch.Len {
			stamped := *f.batch
			v.times = filled(v.times, stamped.Len, p.now)
			stamped.Times, in.Batch = v.times, &stamped
		}
	}
	if in.Timeline.Through = len(in.Timeline.After); !f.last {
		in.Timeline.Through = int(f.batch.Origins[f.batch.Len-1])
	}
	return in
}

// cursor reads one shard's results. The operator runs as a coroutine, so that a firing of millions of rows is merged
// with the other shards' piece by piece. The worker keeps the shard's turn only while there are pieces to come.
type cursor struct {
	shard   *shard
	pass    *pass
	input   operators.Input
	release bool

	resume func() (*operators.Output, bool)
	stop   func()
	err    error

	piece *operators.Output
	// taken counts the piece's rows that have been merged; start is the merger's own.
	taken, start int
	// more says that the operator has not returned yet.
	more bool
}

var errAbandoned = errors.New("the job has ended")

func newCursor(s *shard) *cursor {
	c := &cursor{shard: s}
	c.resume, c.stop = iter.Pull(func(yield func(*operators.Output) bool) {
		emit := func(piece *operators.Output) error {
			if !yield(piece) {
				return errAbandoned
			}
			return nil
		}
		for {
			rest := c.process(emit)
			if c.err != nil || !yield(rest) {
				return
			}
		}
	})
	return c
}

func (c *cursor) process(emit func(*operators.Output) error) (rest *operators.Output) {
	defer func() {
		// Caught here, where the stack is still the operator's.
		if r := recover(); r != nil {
			c.err = fmt.Errorf("a fault in weir: %v\n%s", r, debug.Stack())
		}
	}()
	c.more = true
	rest, c.err = c.shard.operator.Process(&c.input, emit)
	c.more = false
	return rest
}

// pull gets the next piece.
func (c *cursor) pull() error {
	c.piece, _ = c.resume()
	if c.taken = 0; c.err != nil || c.more {
		return c.err
	}
	if err := c.pass.job.account(c.shard); err != nil {
		return err
	}
	if c.release {
		c.shard.turn.leave(c.pass.number)
	}
	return nil
}

func (c *cursor) remaining() int {
	if c.piece == nil {
		return 0
	}
	return c.piece.Batch.Len - c.taken
}

func (c *cursor) rank() operators.Rank { return c.piece.Ranks[c.taken] }

// account notes a shard's size, and stops a job whose state has outgrown its limit.
func (j *Job) account(s *shard) error {
	size := s.operator.Stats()
	s.entries.Store(size.Entries)
	s.timers.Store(size.Timers)
	return j.grow(size.Bytes - s.bytes.Swap(size.Bytes))
}

func (j *Job) grow(bytes int64) error {
	if total := j.stats.stateBytes.Add(bytes); bytes > 0 && total > j.config.MaxState {
		return fmt.Errorf("the job's state has grown to %s, past --max-state %s; any last checkpoint is whole. "+
			"Raise the limit, or keep less: use a window, a time to live, or --max-delay so that windows close before the input ends",
			options.FormatSize(total), options.FormatSize(j.config.MaxState))
	}
	return nil
}
