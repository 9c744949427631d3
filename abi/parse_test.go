//go:build !wasm

package abi

import (
	"encoding/json"
	"strings"
	"testing"
)

const (
	pair   = `{"kind":"row","size":16,"fields":[{"name":"word","offset":0,"type":{"kind":"string"}},{"name":"n","offset":8,"type":{"kind":"int64"}}]}`
	byWord = `"key":{"function":2,"type":{"kind":"string"}}`
	sample = `{"abi":1,"pointer_size":4,"params":[{"name":"least"}],"steps":[
{"kind":"input","row":{"kind":"list","element":{"kind":"decimal","precision":10,"scale":2}}},
{"kind":"flat_map","from":0,"function":1,"row":` + pair + `},
{"kind":"time","from":1,"function":4,"delay":5},
{"kind":"lookup","from":2,` + byWord + `,"table":"t","by":["word"],"row":{"kind":"row","size":40,"fields":[
 {"name":"a","offset":0,"type":` + pair + `},{"name":"b","offset":16,"type":{"kind":"nullable","size":24,"element":` + pair + `}}]}},
{"kind":"reduce","from":3,"function":3,` + byWord + `,"window":{"kind":"hop","size":10,"slide":5}},
{"kind":"process","from":4,"function":5,` + byWord + `,"state":{"kind":"bool"},"row":{"kind":"bytes"}},
{"kind":"count","from":5,` + byWord + `,"row":{"kind":"row","size":32,"fields":[{"name":"k","offset":0,"type":{"kind":"string"}},
 {"name":"v","offset":8,"type":{"kind":"int64"}},{"name":"s","offset":16,"type":{"kind":"timestamp"}},{"name":"e","offset":24,"type":{"kind":"timestamp"}}]}},
{"kind":"output","from":6}]}`
)

func TestParse(t *testing.T) {
	if _, err := Parse([]byte(sample)); err != nil {
		t.Fatal(err)
	}
	deep := strings.Repeat(`{"kind":"list","element":`, MaxDepth) + `{"kind":"bool"}` + strings.Repeat("}", MaxDepth)
	for _, c := range []struct{ old, new, want string }{
		{`"abi":1`, `"abi":2,"novelty":1`, "ABI version 2"},
		{`"abi":1`, `"abi":1,"novelty":1`, "novelty"},
		{`"abi":1`, `"abi":1` + strings.Repeat(" ", maxManifestSize), "longer than"},
		{`"pointer_size":4`, `"pointer_size":8`, "does not fit"},
		{`"offset":8`, `"offset":4294967295`, "does not fit"},
		{`"offset":8`, `"offset":9`, "does not fit"},
		{`"size":24`, `"size":16`, "room for its flag"},
		{`"name":"n"`, `"name":"word"`, "name of its own"},
		{`"precision":10`, `"precision":39`, "1 to 38 digits"},
		{`{"kind":"bool"}`, deep, "nest more than"},
		{`"from":1`, `"from":2`, "an earlier one"},
		{`"from":6`, `"from":5`, "go nowhere"},
		{`"function":1,`, ``, `needs "function"`},
		{`"delay":5`, `"delay":-5`, "between zero"},
		{`"delay":5`, `"ttl":5`, `cannot have "ttl"`},
		{`"by":["word"]`, `"by":["n"]`, "differ in type"},
		{`"by":["word"]`, `"by":["x"]`, `no field "x"`},
		{`"hop"`, `"leap"`, "not a kind of window"},
		{`"v","offset":8,"type":{"kind":"int64"}`, `"v","offset":8,"type":{"kind":"int32"}`, "must be of type int64"},
	} {
		if _, err := Parse([]byte(strings.Replace(sample, c.old, c.new, 1))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %.40s: got %v, want %s", c.new, err, c.want)
		}
	}
}

// inBounds is what the host relies on when it reads a value.
func inBounds(t *Type, pointerSize uint32) bool {
	if t == nil {
		return true
	}
	for _, f := range t.Fields {
		if uint64(f.Offset)+uint64(f.Type.Stride(pointerSize)) > uint64(t.Stride(pointerSize)) || !inBounds(f.Type, pointerSize) {
			return false
		}
	}
	return inBounds(t.Element, pointerSize) && (t.Kind != Nullable || t.Element.Stride(pointerSize) < t.Size)
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(`{"abi":1,"pointer_size":8,"steps":[{"kind":"input","row":{"kind":"string"}},{"kind":"output"}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := Parse(text)
		if err != nil {
			return
		}
		for i, s := range m.Steps {
			if !inBounds(m.RowOf(i), m.PointerSize) || !inBounds(s.State, m.PointerSize) || s.Key != nil && !inBounds(s.Key.Type, m.PointerSize) {
				t.Errorf("step %d has a value outside its row", i)
			}
		}
		m.Params = append(m.Params, Param{Name: "p", Help: string(text) + "\x00\n\\é🌊"})
		again, err := Parse(m.JSON())
		if err != nil {
			t.Fatalf("it is refused when written again: %v", err)
		}
		want, _ := json.Marshal(m)
		if got, _ := json.Marshal(again); string(got) != string(want) {
			t.Errorf("written and read again it is\n%s\nand was\n%s", got, want)
		}
	})
}
