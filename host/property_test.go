package host_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// scenario is a random job and its stream: a flatMap that also fails and splits its batches, event time, a windowed
// sum, and a second keyed step over its results.
type scenario struct {
	window plan.Window
	delay  int64 // -1 for none declared
	stream []event
}

func newScenario(r *rand.Rand, kind plan.WindowKind) scenario {
	s := scenario{window: plan.Window{Kind: kind}, delay: r.Int64N(12) - 1}
	if kind != plan.NoWindow {
		s.window.Size = 1 + r.Int64N(20)
	}
	if kind == plan.Hop {
		s.window.Slide = 1 + r.Int64N(s.window.Size)
	}
	keys, now := 1+r.IntN(40), r.Int64N(100)-50
	for range r.IntN(400) {
		now += r.Int64N(3)
		s.stream = append(s.stream, event{key: "k" + strconv.Itoa(r.IntN(keys)), time: now - r.Int64N(1+r.Int64N(30)), value: r.Int64N(100)})
	}
	return s
}

func copiesOf(value int64) (int, error) {
	if value == 13 {
		return 0, fmt.Errorf("unlucky")
	}
	return int(value % 3), nil
}

func (s scenario) run(t *testing.T, r *rand.Rand, parallelism, chunk int) map[string][]string {
	p, root := newPlan()
	last := root.Then("copy", rowwise{eventSchema, 1 + r.IntN(2*chunk), func(in *record.Batch, row int) (int, error) {
		return copiesOf(in.Columns[2].Ints[row])
	}}.asMap())
	timing := &plan.Time{Column: 1}
	if s.delay >= 0 {
		timing.Watermark, timing.Delay = plan.ByDelay, time.Duration(s.delay)*time.Millisecond
	}
	last = last.Then("time", timing).Then("sum", sumBy(0, 2, s.window))
	into(last, "sums")
	second := plan.Window{Kind: plan.Tumble, Size: 50}
	if !s.window.Timed() {
		second = plan.Window{}
	}
	into(last.Then("by sum", sumBy(1, 1, second)), "second")

	w := newWorld()
	w.feed(s.stream, func() int { return 1 + r.IntN(chunk) })
	weirtest.Must(t, runJob(t, p, w.config(parallelism)))
	return w.written
}

// pane is a window of one key in the reference.
type pane struct {
	key                    string
	start, end, sum, count int64
}

// reference works the sums out one row at a time, in the plainest way. Panes stay in the order of their first rows.
type reference struct {
	plan.Window
	watermark int64
	open      []*pane
	rows      []string
}

func (s scenario) reference() (sums []string, letters []int) {
	ref := reference{Window: s.window, watermark: record.StartOfTime}
	for i, e := range s.stream {
		copies, err := copiesOf(e.value)
		taken := err == nil
		for range copies {
			taken = ref.add(e)
		}
		if !taken {
			letters = append(letters, i)
		}
		if copies > 0 && s.delay >= 0 {
			ref.advance(e.time - s.delay - 1)
		}
	}
	ref.advance(record.EndOfTime)
	return ref.rows, letters
}

func (r *reference) pane(key string, start, end int64) *pane {
	i := slices.IndexFunc(r.open, func(p *pane) bool { return p.key == key && p.start == start })
	if i < 0 {
		i, r.open = len(r.open), append(r.open, &pane{key: key, start: start, end: end})
	}
	return r.open[i]
}

func (r *reference) add(e event) (taken bool) {
	switch r.Kind {
	case plan.NoWindow, plan.Count:
		r.addUntimed(r.pane(e.key, 0, 0), e.value)
		return true
	case plan.Session:
		return r.addToSession(e)
	}
	slide := cmp.Or(r.Slide, r.Size)
	for start := e.time - r.Size + 1; start <= e.time; start++ {
		if start%slide == 0 && start+r.Size-1 > r.watermark {
			r.pane(e.key, start, start+r.Size).sum += e.value
			taken = true
		}
	}
	return taken
}

func (r *reference) addUntimed(p *pane, value int64) {
	p.sum, p.count = p.sum+value, p.count+1
	switch {
	case r.Kind == plan.Count && p.count == r.Size:
		r.rows = append(r.rows, fmt.Sprintf("+I[%s, %d]", p.key, p.sum))
		p.sum, p.count = 0, 0
	case r.Kind == plan.Count:
	case p.count == 1:
		r.rows = append(r.rows, fmt.Sprintf("+I[%s, %d]", p.key, p.sum))
	case value != 0:
		r.rows = append(r.rows, fmt.Sprintf("-U[%s, %d]", p.key, p.sum-value), fmt.Sprintf("+U[%s, %d]", p.key, p.sum))
	}
}

func (r *reference) addToSession(e event) bool {
	touches := func(p *pane) bool { return p.key == e.key && p.start <= e.time+r.Size && e.time <= p.end }
	merged := &pane{key: e.key, start: e.time, end: e.time + r.Size, sum: e.value}
	for _, p := range r.open {
		if touches(p) {
			merged.start, merged.end, merged.sum = min(merged.start, p.start), max(merged.end, p.end), merged.sum+p.sum
		}
	}
	if merged.end-1 <= r.watermark {
		return false
	}
	at := slices.IndexFunc(r.open, touches)
	if r.open = slices.DeleteFunc(r.open, touches); at < 0 {
		at = len(r.open)
	}
	r.open = slices.Insert(r.open, at, merged)
	return true
}

func (r *reference) advance(to int64) {
	if r.watermark = max(r.watermark, to); !r.Timed() {
		return
	}
	due := func(p *pane) bool { return p.end-1 <= r.watermark }
	stamp := func(ms int64) []byte {
		v := record.NewVector(plan.Bounds()[0].Type)
		v.Ints = append(v.Ints, ms*1000)
		return v.Print(nil, 0)
	}
	for _, p := range slices.SortedStableFunc(slices.Values(r.open), func(a, b *pane) int { return cmp.Compare(a.end, b.end) }) {
		if due(p) {
			r.rows = append(r.rows, fmt.Sprintf("+I[%s, %d, %s, %s]", p.key, p.sum, stamp(p.start), stamp(p.end)))
		}
	}
	r.open = slices.DeleteFunc(r.open, due)
}

func TestEngineEqualsTheReference(t *testing.T) {
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 1))
		s := newScenario(r, plan.WindowKind(seed%5))
		t.Run(fmt.Sprintf("%d,%s", seed, s.window), func(t *testing.T) {
			single := s.run(t, r, 1, 1)
			sums, letters := s.reference()
			got := slices.Clone(single["sums"])
			if s.window.Kind == plan.Hop {
				// Within a window, keys come by their first row in any of their panes, which the reference does not keep.
				slices.Sort(got)
				slices.Sort(sums)
			}
			same(t, "sums", got, sums)
			same(t, "dead letters", letterEvents(t, single["letters"]), letters)
			for _, parallelism := range []int{1, 2, 5} {
				got := s.run(t, r, parallelism, []int{3, 40, 1000}[r.IntN(3)])
				for _, sink := range []string{"sums", "second"} {
					same(t, fmt.Sprintf("%s at parallelism %d", sink, parallelism), got[sink], single[sink])
				}
				same(t, fmt.Sprintf("dead letters at parallelism %d", parallelism), got["letters"], single["letters"])
			}
		})
	}
}

// letterEvents returns the numbers of the events that the letters say can be fed back in.
func letterEvents(t *testing.T, rows []string) (numbers []int) {
	for _, row := range rows {
		var l host.Letter
		weirtest.Must(t, json.Unmarshal([]byte(row[len("+I["):len(row)-1]), &l))
		if n, err := strconv.Atoi(strings.TrimPrefix(l.Place, "event ")); err == nil && l.Replay {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func same[T comparable](t *testing.T, what string, got, want []T) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Fatalf("%s differ at row %d:\n got %v\nwant %v", what, i, got[i:min(i+3, len(got))], want[i:min(i+3, len(want))])
		}
	}
}
