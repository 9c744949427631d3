package operators

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// keyState is what the test's function sees of a key.
type keyState struct {
	key              string
	count            int64
	present, written bool
	list             []string
	timers           [2][]int64
	touched          int64
}

func (k *keyState) setTimer(kind int, at int64) {
	if i, found := slices.BinarySearch(k.timers[kind], at); !found {
		k.timers[kind] = slices.Insert(k.timers[kind], i, at)
	}
}

func (k *keyState) report(what string) string {
	return fmt.Sprintf("%s %s: %t %d %q", what, k.key, k.present, k.count, k.list)
}

// onRow and onTimer are the function. It uses all that a key can have.
func (k *keyState) onRow(cells []string, at, now int64, eventTime bool) string {
	said := k.report("row")
	switch cells[colInt] {
	case "0":
		k.count, k.present, k.list, k.written = 0, false, nil, true
	case "null":
		k.timers[0] = k.timers[0][:len(k.timers[0])/2]
	case "256":
		k.setTimer(1, now+int64(len(cells[colText])))
	case "-70000":
		k.list, k.written = append(k.list, cells[colText]), true
	default:
		if k.count, k.present, k.written = k.count+1, true, true; eventTime {
			k.setTimer(0, at+k.count*7%40)
		}
	}
	return said
}

func (k *keyState) onTimer(kind int, at int64) string {
	if kind == 0 && at%3 == 0 {
		k.setTimer(0, at+10)
	} else if kind == 0 && at%5 == 0 {
		k.count, k.present, k.written = k.count+100, true, true
	}
	return k.report(fmt.Sprint("timer ", kind, at))
}

func (k *keyState) expire(ttl, clock int64) {
	if ttl > 0 && k.touched+ttl <= clock {
		k.count, k.present, k.list, k.touched = 0, false, nil, record.StartOfTime
	}
}

// call runs the function under a time to live.
func (k *keyState) call(ttl, clock int64, function func() string) string {
	k.expire(ttl, clock)
	before := k.written
	k.written = false
	said := function()
	if !k.present && k.list == nil {
		k.touched = record.StartOfTime
	} else if k.written {
		k.touched = max(k.touched, clock)
	}
	k.written = k.written || before
	return said
}

// fireTimers fires those that are due: processing time first, and then earliest first.
func (k *keyState) fireTimers(now, watermark int64, fire func(kind int, at int64)) {
	for _, kind := range []int{1, 0} {
		for len(k.timers[kind]) > 0 && k.timers[kind][0] <= [2]int64{watermark, now}[kind] {
			at := k.timers[kind][0]
			k.timers[kind] = k.timers[kind][1:]
			fire(kind, at)
		}
	}
}

var (
	textSchema  = record.Schema{{Name: "text", Type: record.Of(record.String)}}
	countSchema = record.Schema{{Name: "count", Type: record.Of(record.Int64)}}
)

// processor runs the function as a module would.
type processor struct {
	eventTime bool
	state     record.Schema
}

func (p processor) Process(w *plan.Processing, fail plan.Fail) (*plan.Processed, error) {
	keys := make([]keyState, w.Keys.Len)
	for slot := range keys {
		keys[slot] = keyState{key: cellsOf(w.Keys, slot)[0], count: w.States.Columns[p.state.Index("count")].Ints[slot], present: w.Present[slot]}
		if w.TTL > 0 {
			keys[slot].touched = w.Touched[slot]
		}
		for list, i := w.ReadList(int32(slot)), 0; i < list.Len; i++ {
			keys[slot].list = append(keys[slot].list, strings.Clone(list.Columns[0].Text(i)))
		}
	}
	for _, timer := range w.Timers {
		keys[timer.Slot].setTimer(map[bool]int{true: 1}[timer.Processing], timer.At)
	}
	done := &plan.Processed{States: record.NewBatch(p.state), Out: record.NewBatch(textSchema), Appended: record.NewBatch(textSchema)}
	for i, e := range w.Events {
		k, afterRow := &keys[e.Slot], false
		fire := func(kind int, at int64) {
			clock := [2]int64{at, w.Newest}[kind]
			if afterRow {
				clock = max(w.In.Times[e.Row], e.Watermark)
			}
			done.Out.Columns[0].AppendText(k.call(w.TTL, clock, func() string { return k.onTimer(kind, at) }))
			done.Causes = append(done.Causes, plan.Cause{Event: int32(i), ByTimer: true, Processing: kind == 1, AfterRow: afterRow, At: at})
		}
		if k.fireTimers(w.Due, e.Watermark, fire); e.Row < 0 {
			continue
		}
		at := w.In.Times[e.Row]
		k.expire(w.TTL, max(at, e.Watermark))
		if cells := cellsOf(w.In, int(e.Row)); cells[colInt] != poison {
			done.Out.Columns[0].AppendText(k.call(w.TTL, max(at, e.Watermark), func() string { return k.onRow(cells, at, w.Now, p.eventTime) }))
			done.Causes, afterRow = append(done.Causes, plan.Cause{Event: int32(i)}), true
			k.fireTimers(w.Due, e.Watermark, fire)
		} else if err := fail(int(e.Row), errors.New("poison")); err != nil {
			return nil, err
		}
	}
	for slot, k := range keys {
		for _, v := range done.States.Columns {
			v.AppendZero()
		}
		done.States.Columns[p.state.Index("count")].Ints[slot] = k.count
		done.Present, done.Written, done.Cleared = append(done.Present, k.present), append(done.Written, k.written), append(done.Cleared, true)
		done.Touched = append(done.Touched, k.touched)
		for _, text := range k.list {
			done.Appended.Columns[0].AppendText(text)
			done.AppendedTo = append(done.AppendedTo, int32(slot))
		}
		for kind, timers := range k.timers {
			for _, at := range timers {
				done.Timers = append(done.Timers, plan.Timer{Slot: int32(slot), Processing: kind == 1, At: at})
			}
		}
	}
	return done, nil
}

func processOf(eventTime bool, ttl time.Duration) *plan.Process {
	return &plan.Process{
		Keys: []int{colName}, State: countSchema, Item: textSchema, Output: textSchema, TTL: ttl,
		New: func(*plan.Worker) plan.Processor { return processor{eventTime, countSchema} },
	}
}

func naiveProcess(j job) *reference {
	r, keys, ttl := &reference{}, map[string]*keyState{}, j.op.(*plan.Process).TTL.Milliseconds()
	newest, lastWatermark := record.StartOfTime, record.StartOfTime
	call := func(k *keyState, clock int64, function func() string) {
		if !j.eventTime {
			clock = r.now
		}
		r.emit(record.Insert, 0, k.call(ttl, clock, function))
	}
	fireAll := func() {
		for _, k := range keys {
			k.fireTimers(r.now, r.watermark, func(kind int, at int64) {
				call(k, map[int]int64{0: at, 1: max(newest, r.watermark)}[kind], func() string { return k.onTimer(kind, at) })
			})
			if r.watermark == record.EndOfTime {
				k.fireTimers(record.EndOfTime, r.watermark, func(kind int, at int64) {
					call(k, lastWatermark, func() string { return k.onTimer(kind, at) })
				})
			}
		}
		lastWatermark = r.watermark
	}
	return r.run(j, fireAll, func(one row) {
		newest = max(newest, one.time)
		k := cmp.Or(keys[one.cells[colName]], &keyState{key: one.cells[colName], touched: record.StartOfTime})
		if keys[k.key] = k; one.cells[colInt] == poison {
			if r.fail("poison"); j.eventTime {
				k.expire(ttl, max(one.time, r.watermark))
			}
			return
		}
		call(k, max(one.time, r.watermark), func() string { return k.onRow(one.cells, one.time, r.now, j.eventTime) })
		k.fireTimers(r.now, r.watermark, func(kind int, at int64) {
			call(k, max(one.time, r.watermark), func() string { return k.onTimer(kind, at) })
		})
	}, fireAll)
}

func TestProcessEqualsTheReference(t *testing.T) {
	eachSeed(t, 100, func(t *testing.T, rng *rand.Rand) {
		eventTime := rng.IntN(4) > 0
		j := job{processOf(eventTime, oneOf(rng, 0, 40*time.Millisecond)), streamSchema, eventTime, randomStream(rng, eventTime, false, 0)}
		// The reference says what each record brings about, but not in which order of keys, or with what time.
		checkAgainst(t, j, rng, naiveProcess(j), func(all []result) {
			for i := range all {
				all[i].text = all[i].text[:strings.LastIndex(all[i].text, "@")]
			}
			slices.SortFunc(all, compareResults)
		})
	})
}

// alarmClock sets a timer at each row's time, on one clock, and emits the key when it fires.
type alarmClock struct {
	processing bool
	fired      *int
}

func (a alarmClock) Process(w *plan.Processing, _ plan.Fail) (*plan.Processed, error) {
	done := &plan.Processed{States: w.States, Present: w.Present, Out: record.NewBatch(textSchema)}
	for i, e := range w.Events {
		if e.Row >= 0 {
			done.Timers = append(done.Timers, plan.Timer{Slot: e.Slot, Processing: a.processing, At: w.In.Times[e.Row]})
			continue
		}
		*a.fired++
		done.Out.Columns[0].AppendText(w.Keys.Columns[0].Text(int(e.Slot)))
		done.Causes = append(done.Causes, plan.Cause{Event: int32(i), ByTimer: true, Processing: a.processing, At: w.Timers[e.Slot].At})
	}
	return done, nil
}

func TestTimersThatFireTogetherAreHandedOnAsTheyCome(t *testing.T) {
	const keys = 50_000
	for name, c := range map[string]struct {
		processing bool
		time       func(int64) int64
	}{
		"at many times": {false, func(at int64) int64 { return 1000 - at }},
		"at one time":   {false, func(int64) int64 { return 7 }},
		"by the clock":  {true, func(at int64) int64 { return 1000 + at }},
	} {
		fired, results, next, last := 0, 0, uint64(0), Rank{Trigger: -2}
		op := &plan.Process{Keys: []int{0}, State: countSchema, Output: textSchema, New: func(*plan.Worker) plan.Processor { return alarmClock{c.processing, &fired} }}
		l := newLoad(t, op, func() uint64 { next++; return next })
		l.watermark, l.time = func(int64) int64 { return -1 }, c.time
		l.feed(keys)
		l.onOutput = func(out *Output) {
			for _, rank := range out.Ranks {
				if rank.Before(last) {
					t.Fatalf("%s: %v comes after %v", name, rank, last)
				}
				last = rank
			}
			if results += out.Batch.Len; fired-results > pieceRows {
				t.Fatalf("%s: %d timers have fired for %d results", name, fired, results)
			}
		}
		if l.idle(record.EndOfTime); results != keys {
			t.Errorf("%s: %d results, want %d", name, results, keys)
		}
	}
}
