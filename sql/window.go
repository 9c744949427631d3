package sql

import (
	"errors"
	"slices"
	"strings"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
	"github.com/weirstream/weir/sql/expr"
	"github.com/weirstream/weir/sql/syntax"
)

var windowKinds = map[string]plan.WindowKind{"TUMBLE": plan.Tumble, "HOP": plan.Hop, "SESSION": plan.Session}

// windowFunction binds TUMBLE, HOP or SESSION in FROM.
func (b binder) windowFunction(call *syntax.Window) (*relation, error) {
	r, err := b.from(call.Input)
	if err != nil {
		return nil, err
	}
	scope := b.scope(r, "a window")
	moment, err := scope.column("", call.Time)
	if err != nil {
		return nil, err
	}
	w, err := b.newWindow(r, call.Function, call.Time, moment, call.Intervals)
	if err != nil {
		return nil, err
	}
	for _, name := range call.PartitionBy {
		if w.Kind != plan.Session {
			return nil, syntax.Errorf(name.Pos, "only SESSION takes PARTITION BY; put the column in GROUP BY")
		}
		key, err := scope.column("", name)
		if err != nil {
			return nil, err
		}
		w.partitionBy = append(w.partitionBy, key)
	}
	added := []column{{name: "window_start", value: w.start}, {name: "window_end", value: w.end}, {name: "window_time", value: w.time}}
	for _, c := range added {
		if slices.Contains(r.names(), c.name) {
			return nil, syntax.Errorf(call.Input.Pos, "this already has a column %s, and the window adds one; rename it in a view", c.name)
		}
	}
	r = r.then(w).withColumns(slices.Concat(r.columns, added))
	r.window = w
	return r, nil
}

func (b binder) newWindow(r *relation, function, timeName syntax.Name, moment *expr.Expr, intervals []*syntax.Expr) (*windowStage, error) {
	bounds := plan.Bounds()
	w := &windowStage{
		label: b.label(function.Pos, function.Text), env: b.env, moment: expr.Output{Name: timeName.Text, Expr: moment},
		start: expr.NewColumn(bounds[0].Name, bounds[0].Type), end: expr.NewColumn(bounds[1].Name, bounds[1].Type),
	}
	if err := b.checkTime(r, timeName, moment); err != nil {
		return nil, err
	}
	var err error
	if w.Window, err = b.windowSizes(function, intervals); err != nil {
		return nil, err
	}
	if moment.Type.Kind == record.TimestampLTZ {
		w.Zone = b.env.Zone
	}
	w.time = b.env.WindowTime(w.end, moment.Type.Kind)
	return w, nil
}

func (b binder) checkTime(r *relation, name syntax.Name, moment *expr.Expr) error {
	switch {
	case !moment.Type.Kind.IsTimestamp():
		return syntax.Errorf(name.Pos, "a window goes by a timestamp, and %s is %s; for epoch milliseconds, "+
			"declare a column such as event_time AS TO_TIMESTAMP_LTZ(%[1]s, 3), and a WATERMARK FOR it", name.Text, moment.TypeName())
	case moment.IsProcessingTime() && slices.ContainsFunc(r.stages, isTimeStage):
		return syntax.Errorf(name.Pos, "a window of processing time cannot follow one of event time; use the first window's window_time")
	case moment != r.time && !moment.IsProcessingTime() && !b.job.Batch:
		return syntax.Errorf(name.Pos, "%s is not a time attribute; a window goes by the column that a WATERMARK is FOR, "+
			"by PROCTIME(), or by the window_time of a window aggregate", name.Text)
	}
	return nil
}

func (b binder) windowSizes(function syntax.Name, intervals []*syntax.Expr) (plan.Window, error) {
	w := plan.Window{Kind: windowKinds[function.Text]}
	fields := []*int64{&w.Size, &w.Offset}
	if w.Kind == plan.Hop {
		fields = []*int64{&w.Slide, &w.Size, &w.Offset}
	}
	for i, e := range intervals {
		interval, err := b.scope(&relation{}, "a window").bind(e)
		if err != nil {
			return w, err
		}
		var ok bool
		if *fields[i], ok = interval.Milliseconds(); !ok {
			return w, syntax.Errorf(e.Pos, "expected an interval of days, hours, minutes or seconds, such as INTERVAL '5' MINUTE")
		}
	}
	if w.Size > 0 && w.Slide > w.Size {
		return w, syntax.Errorf(intervals[0].Pos, "the slide is longer than the size, so rows between windows would be lost; the slide comes first")
	}
	return w, at(function.Pos, w.Check())
}

func (b binder) isGroupWindow(e *syntax.Expr) bool {
	_, ok := windowKinds[e.Text]
	return ok && e.Kind == syntax.Call && b.functions[e.Text] == nil
}

// groupWindow binds the older form: TUMBLE, HOP or SESSION in GROUP BY.
func (b binder) groupWindow(r *relation, call *syntax.Expr) (*windowStage, error) {
	if call.Text == "HOP" && len(call.Args) != 3 {
		return nil, syntax.Errorf(call.Pos, "HOP takes a time column, a slide and a size")
	} else if call.Text != "HOP" && len(call.Args) != 2 {
		return nil, syntax.Errorf(call.Pos, "%s takes a time column and an interval", call.Text)
	}
	moment, err := b.scope(r, "a window").bind(call.Args[0])
	if err != nil {
		return nil, err
	}
	timeName := syntax.Name{Pos: call.Args[0].Pos, Text: call.Args[0].Text}
	return b.newWindow(r, syntax.Name{Pos: call.Pos, Text: call.Text}, timeName, moment, call.Args[1:])
}

func isBoundFunction(name string) bool {
	function, bound, _ := strings.Cut(name, "_")
	_, ok := windowKinds[function]
	return ok && slices.Contains([]string{"START", "END", "ROWTIME", "PROCTIME"}, bound)
}

// groupWindowBound binds TUMBLE_START and its like.
func (s scope) groupWindowBound(e *syntax.Expr) (*expr.Expr, error) {
	function, bound, _ := strings.Cut(e.Text, "_")
	g, mismatch := s.grouping, syntax.Errorf(e.Pos, "%s needs a %s with the same arguments in GROUP BY", e.Text, function)
	if g == nil || g.call == nil || g.call.Text != function {
		return nil, mismatch
	}
	s.grouping, s.clause = nil, "a window"
	args, err := s.bindAll(e.Args)
	if err != nil {
		return nil, err
	}
	if grouped, err := s.bindAll(g.call.Args); err != nil || !slices.EqualFunc(args, grouped, (*expr.Expr).Same) {
		return nil, mismatch
	}
	switch bound {
	case "START":
		return g.window.start, nil
	case "END":
		return g.window.end, nil
	}
	return g.window.time, nil
}

// aggregatedByWindow leaves it to the aggregate to find each row's windows, so that a row is not copied for each.
func (b binder) aggregatedByWindow(r *relation, g *grouping) (*relation, error) {
	w := g.window
	if w.Kind == plan.Session && g.call == nil && !sameSet(g.keys, w.partitionBy) {
		return nil, syntax.Errorf(w.pos, "the columns of SESSION's PARTITION BY must be those of GROUP BY, besides window_start and window_end")
	}
	moved, stages := partition(r.stages, func(s stage) bool {
		filter, ok := s.(*filterStage)
		return ok && w.decides(filter.condition)
	})
	if i := slices.Index(stages, stage(w)); i >= 0 && w.Kind != plan.Tumble {
		wanted := g.needs(setOf(g.results(g.calls)...))
		for _, s := range slices.Backward(stages[i+1:]) {
			if computed, ok := s.(*computeStage); ok {
				wanted.add(computed.values...)
			}
			wanted = s.needs(wanted)
		}
		if wanted[w.start] || wanted[w.end] {
			return nil, at(w.pos, errors.New("before the aggregate, the bounds of this window can be read only by conditions that read no other column"))
		}
		stages = slices.Delete(stages, i, i+1)
	}
	switch moment := w.moment.Expr; {
	case moment.IsProcessingTime(), moment == r.time && r.clock == nil:
	case b.job.Batch:
		stages = append(stages, &timeStage{label: b.label(w.pos, "event time"), moment: w.moment})
	default:
		// Every row of the table moves the watermark, even one that a filter drops.
		stages = slices.Insert(stages, len(r.table.rows.stages), stage(r.clock))
	}
	return &relation{table: r.table, stages: slices.Concat(stages, []stage{g.aggregateStage}, moved), time: w.time}, nil
}

func sameSet(a, b []*expr.Expr) bool {
	within := func(some, all []*expr.Expr) bool {
		return !slices.ContainsFunc(some, func(e *expr.Expr) bool { return !slices.ContainsFunc(all, e.Same) })
	}
	return within(a, b) && within(b, a)
}

// windowStage gives each row the bounds of its window, and repeats the row if it has several.
type windowStage struct {
	label
	plan.Window
	env              expr.Env
	moment           expr.Output
	partitionBy      []*expr.Expr
	start, end, time *expr.Expr
}

// decides reports whether e reads the window's bounds and nothing else.
func (w *windowStage) decides(e *expr.Expr) bool { return readsOnly(e, setOf(w.start, w.end)) }

func (w *windowStage) needs(after columnSet) columnSet {
	if w.Kind == plan.Tumble && !after[w.start] && !after[w.end] {
		return after
	}
	return after.without(w.start, w.end).add(w.moment.Expr)
}

func (w *windowStage) lower(p *pipe, after columnSet) {
	if w.Kind == plan.Hop {
		hops := w.env.Hops(w.Window, w.moment.Expr.Type)
		moment := expr.Conform(w.moment.Expr, hops.Input[0].Type)
		(&lateralStage{label: w.label, function: hops, arguments: []*expr.Expr{moment}, results: []*expr.Expr{w.start, w.end}}).lower(p, after)
		return
	}
	start, end := w.env.TumbleBounds(w.Window, w.moment.Expr)
	values := []*expr.Expr{expr.Conform(start, w.start.Type), expr.Conform(end, w.end.Type)}
	(&computeStage{label: w.label, columns: []*expr.Expr{w.start, w.end}, values: values}).lower(p, after)
}
