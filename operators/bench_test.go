package operators

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

var countedWords = record.Schema{{Name: "word", Type: record.Of(record.String)}, {Name: "count", Type: record.Of(record.Int64)}}

func sumOf(w plan.Window, emit plan.Emit) *plan.Aggregate {
	return &plan.Aggregate{Keys: []int{0}, Window: w, Emit: emit, Calls: []plan.Call{callOf(plan.Sum, 1, false, nullable(record.Int64))}}
}

// adder is a word count's reduce, at next to no cost of its own.
type adder struct{}

func (adder) Fold(w *plan.Folding, _ plan.Fail) (*record.Batch, error) {
	for i, slot := range w.Slots {
		w.Accumulators.Columns[1].Ints[slot] += w.In.Columns[1].Ints[w.Rows[i]]
		w.Started[slot] = true
	}
	return w.Accumulators, nil
}

func (adder) Merge(earlier, later *record.Batch) (*record.Batch, error) {
	earlier.Columns[1].Ints[0] += later.Columns[1].Ints[0]
	return earlier, nil
}

func reduceOf(w plan.Window) *plan.Aggregate {
	return &plan.Aggregate{Keys: []int{0}, Window: w, Fold: &plan.Fold{Accumulator: countedWords, New: func(*plan.Worker) plan.Folder { return adder{} }}}
}

// sleeper gives each row's key one timer, a while after it.
type sleeper struct{ done plan.Processed }

func (s *sleeper) Process(w *plan.Processing, _ plan.Fail) (*plan.Processed, error) {
	at := make([]int64, len(w.Present))
	for _, timer := range w.Timers {
		at[timer.Slot] = timer.At
	}
	for _, e := range w.Events {
		if e.Row >= 0 {
			at[e.Slot] = w.In.Times[e.Row] + 1000
		} else if at[e.Slot] <= e.Watermark {
			at[e.Slot] = 0
		}
	}
	s.done.Slots = plan.Slots{States: w.States, Present: w.Present, Timers: s.done.Timers[:0]}
	for slot, at := range at {
		if at != 0 {
			s.done.Timers = append(s.done.Timers, plan.Timer{Slot: int32(slot), At: at})
		}
	}
	return &s.done, nil
}

// load feeds one shard generated rows, a thousand to the millisecond, and times only the step.
type load struct {
	testing.TB
	Operator
	router        *Router
	in            Input
	prefix        string
	key           func() uint64
	rows, results int
	// watermark, if set, replaces one that follows the rows; time does so for their times.
	watermark, time func(at int64) int64
	onOutput        func(*Output)
	spent           int64
}

const loadBatch = 4096

func newLoad(t testing.TB, op plan.Op, key func() uint64) *load {
	o, err := New(op, countedWords, 0, 1)
	if err != nil {
		t.Fatal(err)
	}
	l := &load{TB: t, Operator: o, router: NewRouter(op, countedWords, 1), prefix: "key-", key: key}
	l.in = Input{Batch: record.NewBatch(countedWords), Worker: &plan.Worker{}, Fail: func(_ int, err error) error { return err }}
	l.in.Timeline = Timeline{After: []int64{record.StartOfTime}, EventTime: true}
	l.watermark, l.time = func(at int64) int64 { return at - 1 }, func(at int64) int64 { return at }
	return l
}

func threadTime() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now)
	return now.Nano()
}

func (l *load) feed(rows int) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	b, line := l.in.Batch, &l.in.Timeline
	for end := l.rows + rows; l.rows < end; {
		b.Reset()
		line.Start, line.After = line.After[len(line.After)-1], line.After[:0]
		for ; b.Len < loadBatch && l.rows < end; b.Len, l.rows = b.Len+1, l.rows+1 {
			var text [48]byte
			b.Columns[0].AppendBytes(strconv.AppendUint(append(text[:0], l.prefix...), l.key(), 10))
			b.Columns[1].Ints = append(b.Columns[1].Ints, 1)
			at := int64(l.rows / 1000)
			b.Times, b.Origins, line.After = append(b.Times, l.time(at)), append(b.Origins, int32(b.Len)), append(line.After, l.watermark(at))
		}
		l.process()
	}
}

func (l *load) process() {
	count := func(out *Output) error {
		if l.results += out.Batch.Len; l.onOutput != nil {
			l.onOutput(out)
		}
		return nil
	}
	began := threadTime()
	l.in.Part, l.in.Timeline.Through = &l.router.Split(l.in.Batch)[0], len(l.in.Timeline.After)
	rest, err := l.Process(&l.in, count)
	if l.spent += threadTime() - began; err != nil {
		l.Fatal(err)
	} else if rest != nil {
		_ = count(rest)
	}
	l.in.Position += int64(l.in.Batch.Len)
}

// idle moves the watermark with no rows.
func (l *load) idle(watermark int64) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	line := &l.in.Timeline
	l.in.Batch.Reset()
	line.Start, line.After = line.After[len(line.After)-1], []int64{watermark}
	l.process()
}

func uniform(keys uint64) func() uint64 {
	rng := rand.New(rand.NewPCG(1, 2))
	return func() uint64 { return rng.Uint64N(keys) }
}

func zipf(keys uint64) func() uint64 {
	return rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, keys).Uint64
}

func distinctKeys() func() uint64 {
	var n uint64
	return func() uint64 { n++; return n }
}

func never(int64) int64 { return record.StartOfTime }

func windowOf(t testing.TB, text string) plan.Window {
	w, err := plan.ParseWindow(text)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func BenchmarkSteps(b *testing.B) {
	w := func(text string) plan.Window { return windowOf(b, text) }
	maximum := sumOf(w("hop:6s/100ms"), plan.EmitChanges)
	maximum.Calls[0].Func = plan.Max
	unverified := sumOf(w("none"), plan.EmitChanges)
	unverified.Retractions = true
	timers := &plan.Process{Keys: []int{0}, State: countSchema, New: func(*plan.Worker) plan.Processor { return &sleeper{} }}
	for _, step := range []struct {
		name string
		op   plan.Op
	}{
		{"sum/tumble", sumOf(w("tumble:5s"), plan.EmitChanges)},
		{"sum/hop2", sumOf(w("hop:200ms/100ms"), plan.EmitChanges)},
		{"sum/hop60", sumOf(w("hop:6s/100ms"), plan.EmitChanges)},
		{"max/hop60", maximum},
		{"sum/session", sumOf(w("session:1s"), plan.EmitChanges)},
		{"sum/count", sumOf(w("count:10"), plan.EmitChanges)},
		{"sum/upserts", sumOf(w("none"), plan.EmitUpserts)},
		{"sum/changelog", unverified},
		{"fold/tumble", reduceOf(w("tumble:5s"))},
		{"fold/hop60", reduceOf(w("hop:6s/100ms"))},
		{"fold/session", reduceOf(w("session:1s"))},
		{"timers", timers},
		{"normalize", &plan.Normalize{Keys: []int{0}}},
	} {
		for _, keys := range []uint64{1, 1000, 150_000, 10_000_000} {
			b.Run(fmt.Sprintf("%s/%d", step.name, keys), func(b *testing.B) {
				l := newLoad(b, step.op, uniform(keys))
				l.feed(b.N)
				l.idle(record.EndOfTime)
				b.ReportMetric(float64(l.spent)/float64(b.N), "ns/op")
				b.ReportMetric(float64(l.results)/float64(b.N), "results/op")
			})
		}
	}
}

// BenchmarkKeys is a reduce over keys as people have them: some much commoner than others, and short or long.
func BenchmarkKeys(b *testing.B) {
	for _, prefix := range []string{"key-", "0b5e6f0a-7c1d-4a52-9d3e-"} {
		for name, keys := range map[string]func(uint64) func() uint64{"skewed": zipf, "even": uniform} {
			b.Run(fmt.Sprintf("%d/%s", len(prefix), name), func(b *testing.B) {
				l := newLoad(b, reduceOf(windowOf(b, "tumble:5s")), keys(10_000))
				l.prefix = prefix
				l.feed(b.N)
				b.ReportMetric(float64(l.spent)/float64(b.N), "ns/op")
			})
		}
	}
}

// BenchmarkManySessions gives one key b.N sessions, in no order.
func BenchmarkManySessions(b *testing.B) {
	l, moments := newLoad(b, sumOf(windowOf(b, "session:1ms"), plan.EmitChanges), uniform(1)), uniform(1<<40)
	l.watermark, l.time = never, func(int64) int64 { return int64(moments()) }
	l.feed(b.N)
	l.idle(record.EndOfTime)
	b.ReportMetric(float64(l.spent)/float64(b.N), "ns/op")
}

// BenchmarkState measures what one of b.N keys costs to hold, store, restore and fire.
func BenchmarkState(b *testing.B) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	op := sumOf(windowOf(b, "tumble:1h"), plan.EmitChanges)
	l := newLoad(b, op, distinctKeys())
	l.feed(b.N)
	b.ReportMetric(float64(l.spent)/float64(b.N), "ns/op")
	b.ReportMetric(float64(l.Stats().Bytes)/float64(b.N), "held-B/op")
	measure := func(unit string, f func() error) {
		began := threadTime()
		if err := f(); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(threadTime()-began)/float64(b.N), unit)
	}
	measure("snapshot-ns/op", func() error { return l.Snapshot(io.Discard) })
	snapshot := bytes.NewBuffer(make([]byte, 0, l.Stats().Bytes))
	if err := l.Snapshot(snapshot); err != nil {
		b.Fatal(err)
	}
	measure("restore-ns/op", func() error { return newLoad(b, op, nil).Restore(snapshot, Describe(op, countedWords)) })
	measure("fire-ns/op", func() error { l.idle(record.EndOfTime); return nil })
}

func BenchmarkRouter(b *testing.B) {
	op := sumOf(plan.Window{}, plan.EmitFinal)
	l := newLoad(b, op, uniform(1000))
	l.feed(loadBatch)
	for _, shards := range []int{1, 2, 16} {
		b.Run(fmt.Sprint(shards), func(b *testing.B) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			router, began := NewRouter(op, countedWords, shards), threadTime()
			for range b.N/loadBatch + 1 {
				router.Split(l.in.Batch)
			}
			b.ReportMetric(float64(threadTime()-began)/float64(b.N), "ns/op")
		})
	}
}
