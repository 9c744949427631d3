package shuffle

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/operators"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Combine has senders sum up each epoch's rows, if the route's aggregate allows it. It changes To and Schema.
func (r *Route) Combine() {
	a, ok := r.To.(*plan.Aggregate)
	if !ok {
		return
	}
	if partial, merge := a.Split(r.Schema); partial != nil {
		r.partial, r.in, r.To, r.Schema = partial, r.Schema, merge, partial.Schema(r.Schema)
	}
}

// Combining spells what senders make of their rows, as the end of a sentence, since the schema does not show it.
func (r *Route) Combining() string {
	if r.partial == nil {
		return ""
	}
	return fmt.Sprint(", combined as ", operators.Describe(r.partial, r.in).Calls)
}

// combiner sums up one worker's rows until the next barrier.
//
// It could keep them until their window fires, and send less. But then they would wait in a sender that has fallen idle
// while the others close the window, and rows that it took for late might not be late at all.
type combiner struct {
	route  *Route
	worker plan.Worker
	router *operators.Router
	// panes sums up the rows that are on time. Singles puts each of the others in the same form, as a window of one row.
	panes, singles operators.Operator
	position       int64

	rows            []int32
	origins         []int32
	picked, results *record.Batch
}

func newCombiner(r *Route) (*combiner, error) {
	c := &combiner{route: r, router: operators.NewRouter(r.partial, r.in, 1), picked: record.NewBatch(r.in), results: record.NewBatch(r.Schema)}
	panes, singles := *r.partial, *r.partial
	if w := r.To.(*plan.Aggregate).Window; w.Timed() && r.EventTime {
		// A result has the last millisecond of its pane, and so goes into the windows of the pane's rows.
		panes.Window = plan.Window{Kind: plan.Tumble, Size: paneOf(w)}
	}
	singles.Window = plan.Window{Kind: plan.Count, Size: 1}
	var errs [2]error
	c.panes, errs[0] = operators.New(&panes, r.in, 0, 1)
	c.singles, errs[1] = operators.New(&singles, r.in, 0, 1)
	return c, errors.Join(errs[:]...)
}

// add keeps the rows of b but for the stragglers, which it returns, one result for each.
func (c *combiner) add(b *record.Batch, stragglers []int32) (*record.Batch, error) {
	c.results.Reset()
	if len(stragglers) > 0 {
		err := c.process(c.singles, c.pick(b, stragglers), record.StartOfTime, func(out *record.Batch) error {
			c.rows = record.Sequence(c.rows, 0, out.Len)
			c.results.Gather(out, c.rows)
			return nil
		})
		if err != nil {
			return nil, err
		}
		c.rows = slices.DeleteFunc(record.Sequence(c.rows, 0, b.Len), func(row int32) bool {
			_, straggles := slices.BinarySearch(stragglers, row)
			return straggles
		})
		b = c.pick(b, c.rows)
	}
	return c.results, c.process(c.panes, b, record.StartOfTime, nil)
}

func (c *combiner) pick(b *record.Batch, rows []int32) *record.Batch {
	c.picked.Reset()
	c.picked.Gather(b, rows)
	return c.picked
}

func (c *combiner) bytes() int64 { return c.panes.Stats().Bytes }

// drain emits and forgets all that the combiner holds.
func (c *combiner) drain(emit func(*record.Batch) error) error {
	c.picked.Reset()
	return c.process(c.panes, c.picked, record.EndOfTime, func(out *record.Batch) error {
		withoutBounds := *out
		withoutBounds.Columns = out.Columns[:len(c.route.Schema)]
		return emit(&withoutBounds)
	})
}

// process gives an operator a batch as if it were one record, after which time stands at watermark.
func (c *combiner) process(o operators.Operator, b *record.Batch, watermark int64, emit func(*record.Batch) error) error {
	if len(c.origins) < b.Len {
		c.origins = make([]int32, b.Len)
	}
	one := *b
	one.Origins = c.origins[:b.Len]
	rest, err := o.Process(&operators.Input{
		Batch: &one, Part: &c.router.Split(&one)[0], Position: c.position, Worker: &c.worker,
		Timeline: operators.Timeline{Start: record.StartOfTime, After: []int64{watermark}, Through: 1, EventTime: c.route.EventTime},
		Fail:     func(_ int, cause error) error { return cause },
	}, func(out *operators.Output) error { return emit(out.Batch) })
	if c.position += int64(b.Len); rest == nil {
		return err
	}
	return emit(rest.Batch)
}
