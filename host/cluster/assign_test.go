package cluster

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAssignmentIsWholeEvenAndSticky(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		sizes := []int{random.IntN(20), 1 + random.IntN(12), 1, 1 + random.IntN(3)}
		claims := map[string]claim{"first": {Sizes: sizes}}
		for generation := range int32(12) {
			members := slices.Sorted(maps.Keys(claims))
			change := random.IntN(3)
			if change == 1 && len(members) > 1 {
				delete(claims, members[random.IntN(len(members))])
			} else if change == 2 {
				claims[fmt.Sprint(random.Uint64())] = claim{Sizes: sizes}
			}
			shares, moved := assign(len(sizes), claims), 0
			checkWholeAndEven(t, sizes, shares)
			for member, c := range claims {
				moved += len(slices.DeleteFunc(slices.Clone(c.Tasks), func(id taskID) bool { return slices.Contains(shares[member].Tasks, id) }))
				claims[member] = claim{Tasks: shares[member].Tasks, Generation: generation, Sizes: sizes}
			}
			// A newcomer takes its share. After a departure, evening out the totals can take one move.
			if most := []int{0, 1, (sizes[0]+sizes[1]+sizes[2]+sizes[3])/len(claims) + 1}[change]; moved > most {
				t.Fatalf("change %d moved %d tasks of %v among %d members", change, moved, sizes, len(claims))
			}
		}
	}
}

func checkWholeAndEven(t *testing.T, sizes []int, shares map[string]share) {
	t.Helper()
	owners, counts := map[taskID]int{}, make([][]int, len(sizes)+1)
	for _, s := range shares {
		own := make([]int, len(sizes))
		for _, id := range s.Tasks {
			owners[id]++
			own[id.Stage]++
		}
		for i, n := range append(own, len(s.Tasks)) {
			counts[i] = append(counts[i], n)
		}
	}
	for stage, size := range sizes {
		for index := range size {
			if n := owners[taskID{stage, index}]; n != 1 {
				t.Fatalf("task %d_%d has %d owners", stage, index, n)
			}
		}
	}
	for _, n := range counts {
		if slices.Max(n)-slices.Min(n) > 1 {
			t.Fatalf("uneven: %v", counts)
		}
	}
}

func TestClaimsThatDisagree(t *testing.T) {
	first, second, added := taskID{0, 0}, taskID{0, 1}, taskID{0, 2}
	claims := map[string]claim{
		"a stale one": {Tasks: []taskID{first}, Generation: 1, Sizes: []int{2}, Finished: []taskID{first}},
		"the owner":   {Tasks: []taskID{first}, Generation: 2, Sizes: []int{2}, Finished: []taskID{second}},
	}
	if s := assign(1, claims)["the owner"]; !slices.Equal(s.Tasks, []taskID{first}) || !s.Done {
		t.Errorf("got %+v", s)
	}
	claims["who knows more"] = claim{Sizes: []int{3}}
	if s := assign(1, claims)["who knows more"]; !slices.Equal(s.Tasks, []taskID{added}) || s.Done {
		t.Errorf("got %+v", s)
	}
}
