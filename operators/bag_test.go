package operators

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The bag grows, churns and empties, and may meet values or counts that are too large for narrow slots.
func TestABagEqualsAMap(t *testing.T) {
	eachSeed(t, 60, func(t *testing.T, rng *rand.Rand) {
		h, e, want := newHeap(&memory{}), make([]uint64, 1), map[string]uint64{}
		f := bagField{order: oneOf(rng, unordered, unordered, leastFirst)}
		values, prefix, most := 1+rng.IntN(300), oneOf(rng, 2, 2, 3, 20), oneOf[int64](rng, 1, 3, narrowCount)
		for step := range 3000 {
			name := strconv.Itoa(rng.IntN(values))
			if rng.IntN(500) == 0 {
				name = strings.Repeat("\xff", prefix) + name
			}
			it, count := itemOf([]byte(name)), oneOf(rng, 1, 1, most)
			if rng.IntN(3000) < step {
				count = -count
			}
			had := want[name]
			if want[name] = uint64(max(int64(had)+count, 0)); want[name] == 0 {
				delete(want, name)
			}
			if f.order == unordered && it.long == "" && count*count == 1 && f.shift(h, e, it.value, it.hash(), count) {
				if had == 0 && count < 0 {
					t.Fatalf("step %d: %q was not there to go", step, name)
				}
			} else if got := f.change(h, e, it, count); got != ((had == 0) != (want[name] == 0)) {
				t.Fatalf("step %d: %d of %q, which had %d, gave %t", step, count, name, had, got)
			}
			if f.count(h, e, it) != want[name] || f.len(h, e) != len(want) || (e[0] == 0) != (len(want) == 0) {
				t.Fatalf("step %d: %d of %q among %d values, not %d among %d", step, f.count(h, e, it), name, f.len(h, e), want[name], len(want))
			}
			if step%100 == 0 && len(want) > 0 {
				checkBag(t, f, h, e, want)
			}
		}
		if f.clear(h, e); h.blocks != 0 {
			t.Errorf("%d blocks are left", h.blocks)
		}
	})
}

func checkBag(t *testing.T, f bagField, h *heap, e []uint64, want map[string]uint64) {
	t.Helper()
	got := map[string]uint64{}
	for s := range f.all(h, e) {
		it := h.item(s.value)
		got[string(it.bytes())] += s.count
	}
	if !maps.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	if f.order == leastFirst {
		if first := f.first(h, e); string(first.bytes()) != slices.Min(slices.Collect(maps.Keys(want))) {
			t.Fatalf("the first of %v is not %q", want, first.bytes())
		}
	}
}
