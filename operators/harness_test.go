package operators

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// row is a row of input, as text. "null" is NULL.
type row struct {
	change record.Change
	time   int64
	cells  []string
}

// moment is a record of the input: its rows, the processing time, and the watermark after it.
type moment struct {
	rows           []row
	now, watermark int64
}

// job is a step and its input.
type job struct {
	op        plan.Op
	in        record.Schema
	eventTime bool
	moments   []moment
}

// result is a row of output, or a failure. Record is the moment that caused it.
type result struct {
	record int
	text   string
}

func spellResult(change record.Change, time int64, cells ...string) string {
	return fmt.Sprintf("%s[%s] @%d", change, strings.Join(cells, ", "), time)
}

func nullable(k record.Kind) *record.Type { return record.Of(k).WithNullable(true) }

func batchOf(t testing.TB, s record.Schema, rows ...row) *record.Batch {
	b := record.NewBatch(s)
	for _, r := range rows {
		for c, cell := range r.cells {
			if cell == "null" {
				b.Columns[c].AppendNull()
			} else if err := b.Columns[c].AppendParsed([]byte(cell), nil); err != nil {
				t.Fatal(err)
			}
		}
		b.Times, b.Changes = append(b.Times, r.time), append(b.Changes, r.change)
		b.Len++
	}
	if !slices.ContainsFunc(b.Changes, func(c record.Change) bool { return c != record.Insert }) {
		b.Changes = nil
	}
	return b
}

// cellsOf spells window bounds as milliseconds.
func cellsOf(b *record.Batch, i int) (cells []string) {
	for _, v := range b.Columns {
		if v.Type.Kind == record.Timestamp {
			cells = append(cells, fmt.Sprint(v.Ints[i]/1000))
		} else {
			cells = append(cells, string(v.Print(nil, i)))
		}
	}
	return cells
}

// rig does for a step what the host does.
type rig struct {
	testing.TB
	job
	shards          []Operator
	router          *Router
	worker          plan.Worker
	position        int64
	done            int
	watermark       int64
	results, failed []result
	// forged says that the state was tampered with, and may give results in any order.
	forged bool
}

func newRig(t testing.TB, j job, shards int) *rig {
	r := &rig{TB: t, job: j, watermark: record.StartOfTime}
	r.open(shards)
	return r
}

func (r *rig) open(shards int) {
	r.shards, r.router = nil, NewRouter(r.op, r.in, shards)
	for i := range shards {
		o, err := New(r.op, r.in, i, shards)
		if err != nil {
			r.Fatal(err)
		}
		r.shards = append(r.shards, o)
	}
}

func (r *rig) snapshots() (all [][]byte) {
	for _, o := range r.shards {
		var b bytes.Buffer
		if err := o.Snapshot(&b); err != nil {
			r.Fatal(err)
		}
		all = append(all, b.Bytes())
	}
	return all
}

// description is the step's, as it comes back from a checkpoint.
func (r *rig) description() (stored Description) {
	text, err := json.Marshal(Describe(r.op, r.in))
	if err = errors.Join(err, json.Unmarshal(text, &stored)); err != nil {
		r.Fatal(err)
	}
	return stored
}

// restart moves the state into new shards of another step, or the same.
func (r *rig) restart(op plan.Op, in record.Schema, shards int) {
	stored, snapshots := r.description(), r.snapshots()
	r.op, r.in = op, in
	r.open(shards)
	for _, o := range r.shards {
		for _, snapshot := range snapshots {
			if err := o.Restore(bytes.NewReader(snapshot), stored); err != nil {
				r.Fatal(err)
			}
		}
	}
}

func (r *rig) stats() (total Stats) {
	for _, o := range r.shards {
		s := o.Stats()
		total = Stats{total.Entries + s.Entries, total.Timers + s.Timers, total.Bytes + s.Bytes}
	}
	return total
}

// chunk runs moments of one processing time, in batches of at most so many rows.
func (r *rig) chunk(moments []moment, batchRows int) {
	timeline := Timeline{Start: r.watermark, Now: moments[0].now, EventTime: r.eventTime}
	var rows []row
	var origins []int32
	for i, m := range moments {
		timeline.After, r.watermark = append(timeline.After, m.watermark), m.watermark
		rows, origins = append(rows, m.rows...), repeat(origins, int32(i), len(m.rows))
	}
	for last := false; !last; {
		n := min(len(rows), batchRows)
		b := batchOf(r, r.in, rows[:n]...)
		b.Origins, rows, origins = origins[:n], rows[n:], origins[n:]
		if last, timeline.Through = len(rows) == 0, len(moments); !last {
			timeline.Through = int(b.Origins[n-1])
		}
		r.batch(b, timeline)
	}
	r.done += len(moments)
}

func (r *rig) batch(b *record.Batch, timeline Timeline) {
	type ranked struct {
		result
		rank Rank
	}
	var all []ranked
	parts := r.router.Split(b)
	for s, o := range r.shards {
		first := len(all)
		take := func(out *Output) error {
			for _, v := range out.Batch.Columns {
				if v.Len() != out.Batch.Len {
					r.Fatalf("a column has %d values, and its batch %d rows", v.Len(), out.Batch.Len)
				}
			}
			for i, rank := range out.Ranks {
				if !r.forged && len(all) > first && rank.Before(all[len(all)-1].rank) {
					r.Fatalf("rank %v follows %v", rank, all[len(all)-1].rank)
				}
				text := spellResult(out.Batch.Change(i), out.Batch.Times[i], cellsOf(out.Batch, i)...)
				all = append(all, ranked{result{r.done + int(out.Batch.Origins[i]), text}, rank})
			}
			return nil
		}
		fail := func(i int, cause error) error {
			if i < 0 {
				r.failed = append(r.failed, result{-1, cause.Error()})
			} else {
				r.failed = append(r.failed, result{r.done + int(b.Origins[i]), cause.Error()})
			}
			return nil
		}
		rest, err := o.Process(&Input{Batch: b, Part: &parts[s], Position: r.position, Timeline: timeline, Worker: &r.worker, Fail: fail}, take)
		if err != nil {
			r.Fatal(err)
		} else if rest != nil {
			_ = take(rest)
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int {
		return map[bool]int{true: -1}[a.rank.Before(b.rank)] + map[bool]int{true: 1}[b.rank.Before(a.rank)]
	})
	for _, one := range all {
		r.results = append(r.results, one.result)
	}
	r.position += int64(b.Len)
}

// play runs a job with random shards, cuts and restarts, or with none of them if rng is nil.
func play(t testing.TB, j job, rng *rand.Rand) *rig {
	shards, chunkSize, batchRows, restarts := 1, len(j.moments), 1<<30, 0
	if rng != nil {
		shards, chunkSize, batchRows, restarts = 1+rng.IntN(5), oneOf(rng, 1, 5, 60), oneOf(rng, 1, 7, 1000), rng.IntN(6)
	}
	r := newRig(t, j, shards)
	for rest := j.moments; len(rest) > 0; {
		n := 1
		for n < min(len(rest), chunkSize) && rest[n].now == rest[0].now {
			n++
		}
		if rng != nil {
			if n = 1 + rng.IntN(n); rng.IntN(len(j.moments)) < restarts*n {
				r.restart(j.op, j.in, 1+rng.IntN(4))
			}
		}
		r.chunk(rest[:n], batchRows)
		rest = rest[n:]
	}
	return r
}

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func sameResults(t testing.TB, what string, got, want []result) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			around := func(all []result) []result { return all[min(max(i-2, 0), len(all)):min(i+3, len(all))] }
			t.Fatalf("%s differ at %d:\n got %v\nwant %v", what, i, around(got), around(want))
		}
	}
}

// checkAgainst plays a job in several ways. All must give the same results, and once tidied, the reference's.
func checkAgainst(t *testing.T, j job, rng *rand.Rand, want *reference, tidy func([]result)) {
	t.Helper()
	verdicts := func(all []result) []result {
		for i, f := range all {
			all[i].text = f.text[:4]
		}
		return slices.SortedFunc(slices.Values(all), compareResults)
	}
	plain := play(t, j, nil)
	for range 2 {
		r := play(t, j, rng)
		sameResults(t, "the results of two runs", r.results, plain.results)
		sameResults(t, "the failures", verdicts(r.failed), verdicts(want.failed))
		if got, want := r.stats(), plain.stats(); got.Entries != want.Entries || got.Timers != want.Timers {
			t.Fatalf("one run leaves %+v, and another %+v", got, want)
		}
	}
	if tidy != nil {
		tidy(plain.results)
		tidy(want.results)
	}
	sameResults(t, "the results", plain.results, want.results)
	sameResults(t, "the failures", verdicts(plain.failed), verdicts(want.failed))
}

func compareResults(a, b result) int {
	if a.record != b.record {
		return a.record - b.record
	}
	return strings.Compare(a.text, b.text)
}

// reference is what a naive implementation gives, one record at a time.
type reference struct {
	results, failed []result
	record          int
	position        int64
	now, watermark  int64
}

func (r *reference) emit(change record.Change, time int64, cells ...string) {
	r.results = append(r.results, result{r.record, spellResult(change, time, cells...)})
}

func (r *reference) fail(why string) { r.failed = append(r.failed, result{r.record, why}) }

// run calls begin when a record comes, take for each of its rows, and end once the watermark has moved.
func (r *reference) run(j job, begin func(), take func(row), end func()) *reference {
	r.watermark = record.StartOfTime
	for i, m := range j.moments {
		r.record, r.now = i, m.now
		begin()
		for _, one := range m.rows {
			take(one)
			r.position++
		}
		r.watermark = m.watermark
		end()
	}
	return r
}

// eachSeed runs a property with the same seeds every time.
func eachSeed(t *testing.T, n int, property func(*testing.T, *rand.Rand)) {
	if testing.Short() {
		n /= 5
	}
	for seed := range uint64(n * *thoroughness) {
		if !t.Run(fmt.Sprint(seed), func(t *testing.T) { property(t, rand.New(rand.NewPCG(seed, 1))) }) {
			return
		}
	}
}
