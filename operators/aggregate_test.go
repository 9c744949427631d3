package operators

import (
	"cmp"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// naiveGroup keeps all its rows, and works out its result from them each time.
type naiveGroup struct {
	key            []string
	start, end     int64
	first, touched int64
	rows           []row
	floatSum       float64
	trail          string
	hasFired       bool
}

type naiveAggregate struct {
	reference
	*plan.Aggregate
	job
	groups []*naiveGroup
	newest int64
}

func (a *naiveAggregate) lateness() int64 {
	if a.eventTime {
		return a.Window.Lateness
	}
	return 0
}

func (a *naiveAggregate) isClosed(end int64) bool { return end-1+a.lateness() <= a.watermark }

func (a *naiveAggregate) isDue(end int64) bool {
	return a.isClosed(end) || a.Emit != plan.EmitFinal && end-1 <= a.watermark
}

func (a *naiveAggregate) expires() bool {
	return a.TTL > 0 && !a.Window.Timed() && a.Emit != plan.EmitFinal
}

func naiveCall(c plan.Call, g *naiveGroup) string {
	var values []string
	for _, r := range g.rows {
		if v := r.cells[c.Column]; c.Func == plan.CountRows || v != "null" && (!c.Distinct || !slices.Contains(values, v)) {
			values = append(values, v)
		}
	}
	number := func(s string) *big.Rat {
		n, _ := new(big.Rat).SetString(s)
		return n
	}
	compare := strings.Compare
	if c.Column != colText {
		compare = func(a, b string) int { return number(a).Cmp(number(b)) }
	}
	switch {
	case c.Func == plan.CountRows || c.Func == plan.CountValues:
		return fmt.Sprint(len(values))
	case len(values) == 0:
		return "null"
	case c.Func == plan.Min:
		return slices.MinFunc(values, compare)
	case c.Func == plan.Max:
		return slices.MaxFunc(values, compare)
	case c.Column == colFloat:
		return string(record.AppendFloat(nil, g.floatSum, record.Float64))
	}
	sum := new(big.Rat)
	for _, v := range values {
		sum.Add(sum, number(v))
	}
	if c.Func == plan.Avg {
		sum.Quo(sum, big.NewRat(int64(len(values)), 1))
	}
	if c.Result.Type.Kind == record.Decimal {
		return sum.FloatString(c.Result.Type.Scale)
	}
	return new(big.Int).Quo(sum.Num(), sum.Denom()).String()
}

func (a *naiveAggregate) result(g *naiveGroup) []string {
	if len(g.rows) == 0 {
		return nil
	}
	cells := append([]string{}, g.key...)
	if a.Fold != nil {
		cells = append(cells, fmt.Sprint(len(g.rows)), g.trail)
	}
	for _, c := range a.Calls {
		cells = append(cells, naiveCall(c, g))
	}
	if a.Window.Timed() {
		cells = append(cells, fmt.Sprint(g.start), fmt.Sprint(g.end))
	}
	return cells
}

// match returns the row of a group that a retraction takes back, or -1.
func (a *naiveAggregate) match(g *naiveGroup, r row) int {
	return slices.IndexFunc(g.rows, func(o row) bool {
		differs := func(c plan.Call) bool { return c.Func != plan.CountRows && o.cells[c.Column] != r.cells[c.Column] }
		return !slices.ContainsFunc(a.Calls, differs) && (a.Window.Kind != plan.Hop || o.time == r.time)
	})
}

func (a *naiveAggregate) apply(g *naiveGroup, r row) {
	if len(g.rows) == 0 && a.Fold == nil {
		g.first = a.position
	}
	f, _ := strconv.ParseFloat(r.cells[colFloat], 64)
	if !r.change.Retracts() {
		g.rows, g.floatSum, g.trail = append(g.rows, r), g.floatSum+f, g.trail+r.cells[colInt]+";"
		return
	}
	i := a.match(g, r)
	if g.rows, g.floatSum = slices.Delete(g.rows, i, i+1), g.floatSum-f; len(g.rows) == 0 {
		g.floatSum = 0
	}
}

func (a *naiveAggregate) emitChange(before, after []string, at int64) {
	switch {
	case before == nil && after == nil:
	case before == nil:
		a.emit(record.Insert, at, after...)
	case after == nil:
		a.emit(record.Delete, at, before...)
	case a.Fold == nil && !a.Window.Timed() && !a.expires() && slices.Equal(before, after):
	default:
		if a.Emit == plan.EmitChanges {
			a.emit(record.UpdateBefore, at, before...)
		}
		a.emit(record.UpdateAfter, at, after...)
	}
}

func (a *naiveAggregate) group(r row, start, end int64) *naiveGroup {
	key := cellsAt(r.cells, a.Keys)
	for _, g := range a.groups {
		if slices.Equal(g.key, key) && g.end == end {
			return g
		}
	}
	a.groups = append(a.groups, &naiveGroup{key: key, start: start, end: end, first: a.position})
	return a.groups[len(a.groups)-1]
}

func (a *naiveAggregate) drop(g *naiveGroup) {
	a.groups = slices.DeleteFunc(a.groups, func(o *naiveGroup) bool { return o == g })
}

// refuses fails a row that cannot go into a group.
func (a *naiveAggregate) refuses(g *naiveGroup, r row) bool {
	switch {
	case a.Fold != nil && r.cells[colInt] == poison:
		a.fail("poison")
	case !r.change.Retracts() || a.match(g, r) >= 0:
		return false
	case !a.expires():
		a.fail("it retracts")
	}
	return true
}

func (a *naiveAggregate) take(r row) {
	a.newest = max(a.newest, r.time)
	switch a.Window.Kind {
	case plan.Session:
		a.takeIntoSession(r)
		return
	case plan.Tumble, plan.Hop:
		a.takeIntoWindows(r)
		return
	}
	g := a.group(r, 0, 0)
	if g.touched = a.now; a.refuses(g, r) {
		return
	}
	before := a.result(g)
	switch a.apply(g, r); {
	case a.Window.Kind == plan.Count && len(g.rows) == int(a.Window.Size):
		a.emit(record.Insert, r.time, a.result(g)...)
		a.drop(g)
	case a.Window.Kind == plan.NoWindow && a.Emit != plan.EmitFinal:
		a.emitChange(before, a.result(g), r.time)
	}
}

func (a *naiveAggregate) takeIntoWindows(r row) {
	var open []*naiveGroup
	for start := r.time - a.Window.Size + 1; start <= r.time; start++ {
		if end := start + a.Window.Size; (start-a.Window.Offset)%cmp.Or(a.Window.Slide, a.Window.Size) == 0 && !a.isClosed(end) {
			open = append(open, a.group(r, start, end))
		}
	}
	if len(open) == 0 {
		a.fail("late")
	} else if a.refuses(open[0], r) {
		return
	}
	for _, g := range open {
		before := a.result(g)
		if a.apply(g, r); a.isDue(g.end) {
			g.hasFired = true
			a.emitChange(before, a.result(g), g.end-1)
		}
	}
}

func (a *naiveAggregate) takeIntoSession(r row) {
	merged := &naiveGroup{key: cellsAt(r.cells, a.Keys), start: r.time, end: r.time + a.Window.Size, first: a.position}
	var old []*naiveGroup
	for _, g := range a.groups {
		if slices.Equal(g.key, merged.key) && g.start <= merged.end && merged.start <= g.end {
			old = append(old, g)
		}
	}
	slices.SortFunc(old, func(g, h *naiveGroup) int { return cmp.Compare(g.start, h.start) })
	covered := len(old) == 1 && old[0].start <= merged.start && merged.end <= old[0].end
	if a.isClosed(merged.end) && (len(old) == 0 || r.change.Retracts() && !covered) {
		a.fail("late")
		return
	}
	for i, g := range old {
		merged.start, merged.end, merged.first = min(merged.start, g.start), max(merged.end, g.end), min(merged.first, g.first)
		if merged.rows, merged.floatSum = append(merged.rows, g.rows...), merged.floatSum+g.floatSum; i == 0 {
			merged.trail = g.trail
		} else {
			merged.trail = "(" + merged.trail + "|" + g.trail + ")"
		}
	}
	if r.change.Retracts() && !covered {
		merged.rows = nil
	}
	if a.refuses(merged, r) {
		return
	}
	var before []string
	for _, g := range old {
		if a.drop(g); g.hasFired && covered {
			before = a.result(g)
		} else if g.hasFired {
			a.emit(record.Delete, g.end-1, a.result(g)...)
		}
	}
	if a.apply(merged, r); a.isDue(merged.end) {
		merged.hasFired = true
		a.emitChange(before, a.result(merged), merged.end-1)
	}
	if len(merged.rows) > 0 {
		a.groups = append(a.groups, merged)
	}
}

func (a *naiveAggregate) expire() {
	a.groups = slices.DeleteFunc(a.groups, func(g *naiveGroup) bool { return a.expires() && g.touched+a.TTL.Milliseconds() <= a.now })
}

func (a *naiveAggregate) fire() {
	slices.SortFunc(a.groups, func(g, h *naiveGroup) int { return cmp.Or(cmp.Compare(g.end, h.end), cmp.Compare(g.first, h.first)) })
	for _, g := range a.groups {
		switch {
		case a.Window.Timed() && !g.hasFired && a.isDue(g.end):
			g.hasFired = true
			a.emitChange(nil, a.result(g), g.end-1)
		case a.Window.Kind == plan.NoWindow && a.Emit == plan.EmitFinal && a.watermark == record.EndOfTime:
			a.emitChange(nil, a.result(g), map[bool]int64{true: a.newest, false: a.now}[a.eventTime])
		}
	}
	a.groups = slices.DeleteFunc(a.groups, func(g *naiveGroup) bool { return a.Window.Timed() && a.isClosed(g.end) })
}

func callOf(f plan.Func, column int, distinct bool, result *record.Type) plan.Call {
	return plan.Call{Func: f, Column: column, Distinct: distinct, Result: record.Field{Name: strings.ToLower(f.String()), Type: result}}
}

func randomCalls(rng *rand.Rand) (calls []plan.Call) {
	bigint, decimal := nullable(record.Int64), &record.Type{Kind: record.Decimal, Precision: 38, Scale: 6, Nullable: true}
	for range rng.IntN(5) {
		distinct, column := rng.IntN(3) == 0, colInt+rng.IntN(4)
		calls = append(calls, oneOf(rng,
			callOf(plan.CountRows, 0, false, bigint), callOf(plan.CountValues, column, distinct, bigint),
			callOf(plan.Sum, colInt, distinct, bigint), callOf(plan.Sum, colDecimal, distinct, decimal),
			callOf(plan.Avg, colInt, distinct, oneOf(rng, bigint, decimal)), callOf(plan.Avg, colDecimal, distinct, decimal),
			callOf(plan.Min, column, distinct, streamSchema[column].Type), callOf(plan.Max, column, distinct, streamSchema[column].Type),
			callOf(plan.Sum, colFloat, false, nullable(record.Float64))))
	}
	return calls
}

func randomAggregate(rng *rand.Rand, kind plan.WindowKind) job {
	op := &plan.Aggregate{
		Keys:   oneOf(rng, []int{colName}, []int{colName}, []int{colGroup}, []int{colName, colGroup}, nil),
		Window: plan.Window{Kind: kind},
		TTL:    oneOf(rng, 0, 0, 30*time.Millisecond),
	}
	switch w := &op.Window; kind {
	case plan.Count:
		w.Size = 1 + rng.Int64N(5)
	case plan.Hop:
		w.Size = 1 + rng.Int64N(30)
		w.Slide, w.Offset = oneOf(rng, (w.Size+3)/4, (w.Size+1)/2, 1+rng.Int64N(w.Size)), rng.Int64N(20)-10
	case plan.Tumble:
		w.Size, w.Offset = 1+rng.Int64N(50), rng.Int64N(20)-10
	case plan.Session:
		w.Size = 1 + rng.Int64N(30)
	}
	if op.Window.Timed() {
		op.Window.Lateness = oneOf[int64](rng, 0, 0, 3, 40)
	}
	if kind == plan.NoWindow || op.Window.Lateness > 0 {
		op.Emit = oneOf(rng, plan.EmitChanges, plan.EmitUpserts, plan.EmitFinal)
	}
	eventTime := rng.IntN(5) > 0
	if rng.IntN(3) == 0 {
		op.Fold = trailFold(colInt)
	} else {
		op.Calls = randomCalls(rng)
		op.Retractions, op.Clean = kind != plan.Count && (eventTime || kind == plan.NoWindow) && rng.IntN(2) == 0, rng.IntN(2) == 0
	}
	strays := map[bool]float64{false: 0.2}[op.Clean]
	return job{op, streamSchema, eventTime, randomStream(rng, eventTime, op.Retractions, strays)}
}

func TestAggregatesEqualTheReference(t *testing.T) {
	for kind, name := range []string{"none", "tumble", "hop", "session", "count"} {
		t.Run(name, func(t *testing.T) {
			eachSeed(t, 100, func(t *testing.T, rng *rand.Rand) {
				j := randomAggregate(rng, plan.WindowKind(kind))
				t.Logf("%+v", j.op)
				a := &naiveAggregate{Aggregate: j.op.(*plan.Aggregate), job: j, newest: record.StartOfTime}
				var tidy func([]result)
				if Describe(j.op, j.in).paned() {
					tidy = sortWithinWindows
				}
				checkAgainst(t, j, rng, a.run(j, a.expire, a.take, a.fire), tidy)
			})
		})
	}
}

// sortWithinWindows is for panes, under which a key keeps its place from one window to the next.
func sortWithinWindows(all []result) {
	window := func(r result) string { return fmt.Sprint(r.record, r.text[strings.LastIndex(r.text, "@"):]) }
	for from, to := 0, 0; from < len(all); from = to {
		for to < len(all) && window(all[to]) == window(all[from]) {
			to++
		}
		slices.SortFunc(all[from:to], compareResults)
	}
}
