package host

import (
	"cmp"
	"slices"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// errand is a piece of a large firing that an assistant carries on to the sinks, while the worker fires the next.
// The worker holds the shards all that time, so without assistants every other core would wait.
type errand struct {
	assistant *pass
	// done is closed once this errand and all before it have ended. Err is the first of their errors.
	done chan struct{}
	err  error
}

// piecewise reports whether the steps after n keep nothing from one batch of a chunk to the next, and never ask for
// the chunk's records, so that any worker can take any batch.
func (n *node) piecewise() bool {
	return !slices.ContainsFunc(n.next, func(next *node) bool {
		switch work := next.work.(type) {
		case *mapStep:
			return !next.pastKey || !next.piecewise()
		case *sinkStep:
			_, relays := work.out.sink.(connectors.Relay)
			return !next.pastKey || relays
		}
		return true
	})
}

// findAssistant returns nil only if p has no errands under way, and so can carry a piece itself. It waits for none but
// its own: a later chunk's assistants may be waiting for this one.
func (p *pass) findAssistant() (*pass, error) {
	select {
	case a := <-p.assistants:
		return a, nil
	default:
	}
	if len(p.errands) == 0 {
		return nil, nil
	}
	a, err := p.collect()
	if err != nil {
		p.assistants <- a
		return nil, err
	}
	return a, nil
}

// piece returns the assistant's batch for what n emits.
func (p *pass) piece(n *node) *record.Batch {
	return plan.Local(&p.worker, n.step, func() *record.Batch { return record.NewBatch(n.step.Schema) })
}

// delegate has an assistant send a flow on from n.
func (p *pass) delegate(a *pass, n *node, f flow) {
	a.task, a.records, a.letters, a.worker.Now, a.earlier = p.task, p.records, a.letters[:0], p.now, nil
	if len(p.errands) > 0 {
		a.earlier = p.errands[len(p.errands)-1]
	}
	e := &errand{assistant: a, done: make(chan struct{})}
	p.errands = append(p.errands, e)
	go func() {
		defer close(e.done)
		a.current, a.since = n, time.Now()
		err := a.guard(func() error { return a.send(n, f) })
		e.err = cmp.Or(a.awaitEarlierPieces(), err)
	}()
}

func (p *pass) awaitEarlierPieces() error {
	if p.earlier == nil {
		return nil
	}
	p.wait(p.earlier.done)
	return p.earlier.err
}

// collect waits for the oldest errand, and takes its letters.
func (p *pass) collect() (*pass, error) {
	e := p.errands[0]
	p.errands = slices.Delete(p.errands, 0, 1)
	p.wait(e.done)
	p.letters = append(p.letters, e.assistant.letters...)
	return e.assistant, e.err
}

func (p *pass) collectAll() (first error) {
	for len(p.errands) > 0 {
		a, err := p.collect()
		p.assistants <- a
		first = cmp.Or(first, err)
	}
	return first
}
