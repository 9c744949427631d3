package wasm

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTimerQueuesThatShareAnArray(t *testing.T) {
	const keys = 3
	rng := rand.New(rand.NewPCG(1, 2))
	var all []int64
	var settled [keys]timerQueue
	want := [keys]map[int64]bool{{}, {}, {}}
	for range 2000 {
		drafts, size := settled, len(all)
		var sets [keys]map[int64]bool
		for key := range sets {
			sets[key] = maps.Clone(want[key])
		}
		for range rng.IntN(40) {
			key, at := rng.IntN(keys), rng.Int64N(12)
			switch rng.IntN(4) {
			case 0:
				if first, due := drafts[key].pop(all, at); due {
					delete(sets[key], first)
				}
			case 1:
				drafts[key].change(&all, at, false)
				delete(sets[key], at)
			default:
				drafts[key].change(&all, at, true)
				sets[key][at] = true
			}
		}
		if failed := rng.IntN(3) == 0; failed {
			all, drafts, sets = all[:size], settled, want
		}
		for key := range settled {
			settled[key], want[key] = drafts[key].settled(), sets[key]
			if got, want := settled[key].pending(all), slices.Sorted(maps.Keys(want[key])); !slices.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	}
}

func TestARepeatingTimerTakesNoMoreRoom(t *testing.T) {
	var all []int64
	var q timerQueue
	q.change(&all, 1<<40, true)
	for at := range int64(1000) {
		q.change(&all, at, true)
		if got, due := q.pop(all, at); !due || got != at {
			t.Fatalf("got %d, %v at %d", got, due, at)
		}
	}
	if len(all) > 16 {
		t.Errorf("two timers took %d places", len(all))
	}
}
