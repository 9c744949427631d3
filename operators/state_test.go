package operators

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// A change to any of these would send keys of stored state to the wrong shard.
func TestKeysKeepTheirEncodingAndGroup(t *testing.T) {
	decimal := streamSchema[colDecimal].Type
	var got strings.Builder
	for _, key := range []struct {
		types []*record.Type
		cells []string
	}{
		{nil, nil},
		{[]*record.Type{nullable(record.String)}, []string{"null"}},
		{[]*record.Type{nullable(record.String)}, []string{"weir"}},
		{[]*record.Type{nullable(record.String)}, []string{"sixteen letters!"}},
		{[]*record.Type{nullable(record.Int64)}, []string{"0"}},
		{[]*record.Type{nullable(record.Int64)}, []string{"-300"}},
		{[]*record.Type{nullable(record.Float64)}, []string{"-1.5"}},
		{[]*record.Type{decimal}, []string{"99.99"}},
		{[]*record.Type{nullable(record.String), nullable(record.Bool), nullable(record.Date)}, []string{"a", "null", "2020-12-30"}},
	} {
		var schema record.Schema
		for _, t := range key.types {
			schema = append(schema, record.Field{Type: t})
		}
		for group, part := range NewRouter(&plan.Final{}, schema, KeyGroups).Split(batchOf(t, schema, row{cells: key.cells})) {
			if len(part.Rows) > 0 {
				encoded := part.keys.item(0)
				fmt.Fprintf(&got, "%v %s %d/%d\n", key.cells, hex.EncodeToString(encoded.bytes()), group, KeyGroups)
			}
		}
	}
	const want = `[]  706/1024
[null]  171/1024
[weir] 77656972 43/1024
[sixteen letters!] 7369787465656e206c65747465727321 154/1024
[0] 80 888/1024
[-300] 7dfed4 714/1024
[-1.5] 014007ffffffffffff 967/1024
[99.99] 82270f 620/1024
[a null 2020-12-30] 0261008248c2 869/1024
`
	if got.String() != want {
		t.Errorf("the stored format has changed:\n%s", got.String())
	}
}

func randomJob(rng *rand.Rand, kind int) job {
	switch kind {
	case 5:
		return job{processOf(true, 0), streamSchema, true, randomStream(rng, true, false, 0)}
	case 6:
		return randomChangelog(&plan.Normalize{Keys: []int{colName}}, rng)
	case 7:
		return randomChangelog(&plan.Settle{Keys: []int{colName, colGroup}}, rng)
	}
	return randomAggregate(rng, plan.WindowKind(kind))
}

const jobKinds = 8

func (r *rig) run(moments []moment) *rig {
	for i := range moments {
		r.chunk(moments[i:i+1], 100)
	}
	return r
}

// The fixture holds steps that were stopped by version 1 of the format, at the start of seeded streams. It is
// never rewritten, so randomJob must keep giving these streams. A new version of the format adds a fixture.
func TestVersion1SnapshotsStillOpen(t *testing.T) {
	const file = "testdata/version1.json"
	type stopped struct {
		Description Description
		Snapshot    []byte
	}
	var fixtures []stopped
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &fixtures)
	}
	if err != nil || len(fixtures) != 2*jobKinds {
		t.Fatalf("%d fixtures: %v", len(fixtures), err)
	}
	for i, fixture := range fixtures {
		j := randomJob(rand.New(rand.NewPCG(uint64(i), 2)), i%jobKinds)
		resumed := newRig(t, j, 1).run(j.moments[:12])
		resumed.open(3)
		for _, o := range resumed.shards {
			if err := o.Restore(bytes.NewReader(fixture.Snapshot), fixture.Description); err != nil {
				t.Fatal(err)
			}
		}
		sameResults(t, fmt.Sprint("the results of fixture ", i), resumed.run(j.moments[12:]).results, newRig(t, j, 1).run(j.moments).results)
	}
}

// reseal gives damaged frames their right checksums, so that the checks behind those are reached.
func reseal(snapshot []byte) []byte {
	var sealed bytes.Buffer
	w := snapshotWriter{Writer: bufio.NewWriter(&sealed)}
	for len(snapshot) >= 16 {
		size := min(binary.LittleEndian.Uint64(snapshot), uint64(len(snapshot)-16))
		w.frame(snapshot[16:][:size])
		snapshot = snapshot[16+size:]
	}
	_ = w.Flush()
	return sealed.Bytes()
}

func TestDamagedSnapshots(t *testing.T) {
	refused := 0
	eachSeed(t, 40, func(t *testing.T, rng *rand.Rand) {
		j := randomJob(rng, rng.IntN(jobKinds))
		r := newRig(t, j, 1).run(j.moments[:20])
		stored, whole, watermark := r.description(), r.snapshots()[0], r.watermark
		restore := func(snapshot []byte) error {
			r.open(1)
			return r.shards[0].Restore(bytes.NewReader(snapshot), stored)
		}
		for range 25 {
			broken := slices.Clone(whole)
			broken[rng.IntN(len(broken))] ^= oneOf(rng, 1, 0x80, byte(1+rng.IntN(255)))
			for _, snapshot := range [][]byte{broken, whole[:rng.IntN(len(whole))]} {
				if err := restore(snapshot); err == nil || !strings.Contains(err.Error(), "damaged") {
					t.Fatalf("damage gave %v", err)
				}
			}
			// With the checksums right, a changed number cannot be told, but whatever is accepted must be usable.
			if restore(reseal(broken)) != nil {
				refused++
				continue
			}
			r.watermark, r.forged = watermark, true
			r.run(j.moments[20:35]).run(j.moments[len(j.moments)-1:]).snapshots()
		}
	})
	if refused == 0 {
		t.Error("only checksums refused anything")
	}
}

func TestMalformedDescriptionsAreRefused(t *testing.T) {
	for _, text := range []string{
		`{}`,
		`{"kind":"fold","state":[{"name":"a"}]}`,
		`{"kind":"fold","key":[{"type":{"kind":16}}]}`,
		`{"kind":"fold","window":{"kind":2,"size":5}}`,
		`{"kind":"aggregate","calls":[{"func":2}],"state":[{"type":{"kind":5}}]}`,
		`{"kind":"aggregate","calls":[{"func":2,"input":{"type":{"kind":13}}}],"state":[{"type":{"kind":5}}]}`,
	} {
		var d Description
		if err := json.Unmarshal([]byte(text), &d); err != nil {
			t.Fatal(err)
		}
		if _, err := Inspect(nil, d, nil); err == nil || Compatible(d, d) == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestStateOpensWithAddedNullableFields(t *testing.T) {
	note := record.Field{Name: "note", Type: nullable(record.String)}
	rowOf := func(cells ...string) []moment {
		return []moment{{rows: []row{{time: 5, cells: cells}}, watermark: record.StartOfTime}}
	}
	t.Run("process", func(t *testing.T) {
		r := newRig(t, job{op: processOf(true, 0), in: streamSchema, eventTime: true}, 2)
		r.run(rowOf("a", "0", "1", "0", "", "0")).run(rowOf("a", "0", "-70000", "0", "longer than fifteen", "0"))
		wider := processOf(true, 0)
		wider.State, wider.Item = record.Schema{note, countSchema[0]}, record.Schema{note, textSchema[0]}
		r.restart(wider, streamSchema, 1)
		held, err := Inspect(bytes.NewReader(r.snapshots()[0]), r.description(), batchOf(t, streamSchema[:1], row{cells: []string{"a"}}))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(cellsOf(held.Entries, 0), held.Timers); got != "[a null 1 [+I[null, longer than fifteen]]] [{0 false 12}]" {
			t.Error(got)
		}
	})
	for _, op := range []plan.Op{&plan.Normalize{Keys: []int{0}}, &plan.Settle{Keys: []int{0}}} {
		r := newRig(t, job{op: op, in: scenarioSchema, eventTime: true}, 2).run(rowOf("a", "1"))
		r.restart(op, record.Schema{scenarioSchema[0], note, scenarioSchema[1]}, 3)
		if r.run(rowOf("a", "null", "1")); len(r.results) != 1 {
			t.Errorf("%T took the same row for another: %v", op, r.results)
		}
	}
}

func TestNestedValuesSurviveAndWiden(t *testing.T) {
	inner := record.Schema{{Name: "x", Type: nullable(record.Float64)}}
	schemaWith := func(fields record.Schema) record.Schema {
		return record.Schema{{Name: "m", Type: record.MapOf(record.Of(record.String), record.ListOf(record.RowOf(fields).WithNullable(true)))}}
	}
	was, is := schemaWith(inner), schemaWith(append(record.Schema{{Name: "y", Type: nullable(record.Int32)}}, inner...))
	b := record.NewBatch(was)
	m := b.Columns[0]
	list := m.Children[1]
	m.Spans, list.Spans = []record.Span{{Len: 1}}, []record.Span{{Len: 2}}
	m.Children[0].AppendText("k")
	list.Children[0].Rows, list.Children[0].Children[0].Floats = 1, []float64{-1.5}
	list.Children[0].AppendNull()
	encoded := new(encoder).whole(b.Columns, 0)
	if err := widens("", was, is); err != nil || !validItem(wholeRow(was), &encoded) {
		t.Fatal("refused", err)
	}
	if got := cellsOf(decodeList(record.NewBatch(is), recode(encoded.bytes(), was, is)), 0)[0]; got != "{k=[+I[null, -1.5], null]}" {
		t.Error(got)
	}
	for want, other := range map[string]record.Schema{
		`its field "m.x" (DOUBLE) is missing from the new state ()`:                     schemaWith(nil),
		`its field "m.x" is DOUBLE, not DOUBLE NOT NULL`:                                schemaWith(record.Schema{{Name: "x", Type: record.Of(record.Float64)}}),
		`it lacks the field "z" (INT NOT NULL), and only a nullable field can be added`: append(was, record.Field{Name: "z", Type: record.Of(record.Int32)}),
	} {
		if err := Compatible(Description{Kind: kindFold, State: was}, Description{Kind: kindFold, State: other}); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestRebindFollowsMovedColumns(t *testing.T) {
	op := sumOf(plan.Window{}, plan.EmitUpserts)
	r := newRig(t, job{op: op, in: scenarioSchema, eventTime: true}, 2).run([]moment{{rows: []row{{cells: []string{"a", "1"}}}}})
	moved, in := sumOf(plan.Window{}, plan.EmitUpserts), scenarioSchema.Pick([]int{1, 1, 0})
	if moved.Keys = []int{2}; !r.description().Equal(Describe(moved, in)) {
		t.Fatal("the descriptions differ")
	}
	for _, o := range r.shards {
		Rebind(o, moved)
	}
	r.in, r.router = in, NewRouter(moved, in, 2)
	if r.run([]moment{{rows: []row{{cells: []string{"0", "2", "a"}}}}}); r.results[1].text != "+U[a, 3] @0" {
		t.Error(r.results)
	}
}
