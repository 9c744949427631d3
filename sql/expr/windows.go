package expr

import (
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// These serve queries that read a window's bounds row by row. An aggregate by window does without them.

// lastStart returns the start of the latest window of a tumble or hop that holds a wall-clock time.
func lastStart(w plan.Window, wall int64) int64 {
	step := w.Size
	if w.Kind == plan.Hop {
		step = w.Slide
	}
	return wall - floorMod(wall-w.Offset*millisecond, step*millisecond)
}

// TumbleBounds returns the start and end of the window that holds a time.
func (env Env) TumbleBounds(w plan.Window, moment *Expr) (start, end *Expr) {
	bound := func(field record.Field, after int64) *Expr {
		return strict(field.Name, field.Type, mapInts(func(n int64) int64 {
			return lastStart(w, env.toWall(moment.Type.Kind, n)) + after
		}), moment).withDetail(w.String())
	}
	return bound(plan.Bounds()[0], 0), bound(plan.Bounds()[1], w.Size*millisecond)
}

// WindowTime returns the last millisecond before end, as a timestamp of kind k.
func (env Env) WindowTime(end *Expr, k record.Kind) *Expr {
	t := timestampOf(k, 3)
	return strict("window_time", t, mapInts(func(n int64) int64 { return env.fromWall(t, n) - millisecond }), end)
}

// Hops returns a function that emits the bounds of each window that holds a time of type t.
func (env Env) Hops(w plan.Window, t *record.Type) *Function {
	return &Function{
		Input: record.Schema{{Name: "time", Type: t.WithNullable(false)}},
		Map: &plan.Map{Output: plan.Bounds(), Repeatable: true, New: func(*plan.Worker) plan.Function {
			return &hops{Env: env, window: w, out: record.NewBatch(plan.Bounds())}
		}},
	}
}

type hops struct {
	Env
	window plan.Window
	out    *record.Batch
	rows   []int32
}

func (h *hops) Apply(in *record.Batch, from int, _ plan.Fail) (*record.Batch, int, error) {
	h.out.Reset()
	h.rows = h.rows[:0]
	times, starts, ends := in.Columns[0], h.out.Columns[0], h.out.Columns[1]
	size, slide := h.window.Size*millisecond, h.window.Slide*millisecond
	for ; from < in.Len && len(h.rows) < enoughRows; from++ {
		wall := h.toWall(times.Type.Kind, times.Ints[from])
		for start := lastStart(h.window, wall); start > wall-size; start -= slide {
			starts.Ints, ends.Ints = append(starts.Ints, start), append(ends.Ints, start+size)
			h.rows = append(h.rows, int32(from))
		}
	}
	h.out.Inherit(in, h.rows)
	return h.out, from, nil
}
