package operators

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

func TestAShortKeyWithASumTakesAtMost64Bytes(t *testing.T) {
	l := newLoad(t, sumOf(plan.Window{}, plan.EmitFinal), distinctKeys())
	// Just past the point at which the index has doubled.
	const keys = largeIndex/2 + 1
	l.feed(keys)
	if s := l.Stats(); s.Entries != keys || s.Bytes > 64*keys || s.Bytes < 40*keys {
		t.Errorf("%+v", s)
	}
}

// This also takes each kind of step through growth, many pieces of output, and a snapshot of many blocks.
func TestMemoryIsGivenBack(t *testing.T) {
	const keys = 20_000
	expiring := sumOf(plan.Window{}, plan.EmitUpserts)
	expiring.TTL = time.Second
	for name, step := range map[string]struct {
		op      plan.Op
		results int
	}{
		"tumble":  {sumOf(windowOf(t, "tumble:1s"), plan.EmitChanges), keys},
		"panes":   {sumOf(windowOf(t, "hop:1s/500ms"), plan.EmitChanges), 2 * keys},
		"hop":     {reduceOf(windowOf(t, "hop:1s/500ms")), 2 * keys},
		"session": {reduceOf(windowOf(t, "session:1s")), keys},
		"ttl":     {expiring, keys},
		"timers":  {&plan.Process{Keys: []int{0}, State: countSchema, New: func(*plan.Worker) plan.Processor { return &sleeper{} }}, 0},
	} {
		for _, first := range []uint64{0, 1e18} { // short keys, then long ones
			next := distinctKeys()
			l := newLoad(t, step.op, func() uint64 { return first + next() })
			l.feed(keys)
			var snapshot bytes.Buffer
			if err := l.Snapshot(&snapshot); err != nil {
				t.Fatal(err)
			}
			before := l.Stats()
			l.Operator = newLoad(t, step.op, nil).Operator
			if err := l.Restore(&snapshot, Describe(step.op, countedWords)); err != nil {
				t.Fatal(err)
			}
			full := l.Stats()
			l.in.Timeline.Now = 5000
			l.idle(5000)
			if s := l.Stats(); full.Entries < keys || full.Entries != before.Entries || s.Entries+s.Timers != 0 || s.Bytes > 4096 || l.results != step.results {
				t.Errorf("%s: %+v was restored as %+v, and left %+v and %d results", name, before, full, s, l.results)
			}
		}
	}
}

func TestMemoryIsFlatOnAnEndlessStream(t *testing.T) {
	for _, window := range []string{"tumble:2ms", "hop:4ms/1ms", "session:2ms", "count:1"} {
		next := distinctKeys()
		l := newLoad(t, sumOf(windowOf(t, window), plan.EmitChanges), func() uint64 { return 1e18 + next() })
		l.feed(30_000)
		early := l.Stats().Bytes
		if l.feed(150_000); l.Stats().Bytes > 2*early+1<<20 {
			t.Errorf("%s grew from %d to %d bytes", window, early, l.Stats().Bytes)
		}
	}
}

func TestCompactionKeepsTheKeysThatAreLeft(t *testing.T) {
	for window, want := range map[string]int{"session:1s": 10_010, "hop:2s/1s": 20_020} {
		l := newLoad(t, sumOf(windowOf(t, window), plan.EmitChanges), distinctKeys())
		l.watermark = never
		l.feed(10_000)
		next := distinctKeys()
		l.time, l.key = func(int64) int64 { return 1500 }, func() uint64 { return 1e6 + next()%10 }
		l.feed(10)
		l.idle(1999)
		l.watermark = func(int64) int64 { return 1999 }
		l.feed(10)
		if l.idle(record.EndOfTime); l.results != want {
			t.Errorf("%s: %d results, want %d", window, l.results, want)
		}
	}
}

func TestSortOrdinals(t *testing.T) {
	eachSeed(t, 50, func(t *testing.T, rng *rand.Rand) {
		var all []ordinal
		for _, n := range rng.Perm(rng.IntN(40)) {
			all = append(all, ordinal{int64(n), uint32(n)})
		}
		sortOrdinals(all)
		for i, o := range all {
			if o != (ordinal{int64(i), uint32(i)}) {
				t.Fatal(all)
			}
		}
	})
}

func TestALargeDistinctSurvivesARestart(t *testing.T) {
	const values = 60_000
	op := &plan.Aggregate{Window: windowOf(t, "hop:2s/1s"), Calls: []plan.Call{callOf(plan.CountValues, 0, true, nullable(record.Int64))}}
	next := distinctKeys()
	l := newLoad(t, op, func() uint64 { return next() % values })
	l.feed(2 * values)
	r := newRig(t, job{op: op, in: countedWords, eventTime: true}, 1)
	r.shards[0] = l.Operator
	r.restart(op, countedWords, 2)
	r.run([]moment{{watermark: record.EndOfTime}})
	sameResults(t, "the counts", r.results, []result{{0, "+I[60000, -1000, 1000] @999"}, {0, "+I[60000, 0, 2000] @1999"}})
	if s := r.stats(); s.Bytes > 8192 {
		t.Errorf("%+v is left", s)
	}
}
