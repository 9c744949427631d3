package operators

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestWheelWakesExactlyWhatIsDue(t *testing.T) {
	const keys = 50
	rng := rand.New(rand.NewPCG(3, 4))
	p := newPool(&shape{stride: own + 1}, newHeap(&memory{}))
	for range keys {
		p.add(value{})
	}
	w, want, now := wheel{bells: bells{&p, own}}, map[uint32]int64{}, int64(-5000)
	for range 3000 {
		for range rng.IntN(300) {
			id, at := 1+rng.Uint32N(keys), now-2+rng.Int64N(2<<rng.IntN(40))
			w.set(id, at)
			if was, isSet := want[id]; !isSet || at < was {
				want[id] = at
			}
		}
		now += rng.Int64N(9)
		upTo := now
		if rng.IntN(100) == 0 {
			upTo = math.MaxInt64 // and then back, as when a drained job gets more input
		}
		for reached := int64(math.MinInt64); reached < upTo; {
			for reached = w.advance(upTo, 5); w.due(reached); {
				for _, id := range w.ring(make([]uint32, 7)) {
					if at, isSet := want[id]; !isSet || at > reached {
						t.Fatalf("at %d woke %d, which is set for %d", reached, id, want[id])
					}
					delete(want, id)
				}
			}
			for id, at := range want {
				if at <= reached {
					t.Fatalf("at %d left %d, which is set for %d", reached, id, at)
				}
			}
		}
		if w.size > 2*keys+65 {
			t.Fatalf("%d alarms for %d keys", w.size, keys)
		}
	}
	if w.discard(); p.heap.memory.bytes != int64(len(p.words))*wordSize {
		t.Errorf("%d bytes are left", p.heap.memory.bytes)
	}
}
