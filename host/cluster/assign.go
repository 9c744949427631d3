package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// taskID is a stage, and a partition of its input.
type taskID struct {
	Stage int `json:"s"`
	Index int `json:"i"`
}

func (id taskID) String() string { return fmt.Sprintf("%d_%d", id.Stage, id.Index) }

func (id taskID) compare(other taskID) int {
	return cmp.Or(cmp.Compare(id.Stage, other.Stage), cmp.Compare(id.Index, other.Index))
}

// claim is what a member tells the group's leader.
type claim struct {
	// Tasks are those that it was given in Generation.
	Tasks      []taskID `json:"tasks"`
	Generation int32    `json:"generation"`
	// Finished are those that it has seen finish, and Sizes the stages' numbers of tasks as far as it knows.
	Finished []taskID `json:"finished"`
	Sizes    []int    `json:"sizes"`
}

// share is the leader's answer.
type share struct {
	Tasks   []taskID `json:"tasks"`
	Sizes   []int    `json:"sizes"`
	Members int      `json:"members"`
	// Done says that every task has finished.
	Done bool `json:"done"`
}

// hand is one member's tasks, by stage.
type hand struct {
	member string
	stages [][]taskID
	total  int
}

func (h *hand) take(id taskID) {
	h.stages[id.Stage] = append(h.stages[id.Stage], id)
	h.total++
}

func (h *hand) pass(stage int, to *hand) {
	last := len(h.stages[stage]) - 1
	to.take(h.stages[stage][last])
	h.stages[stage], h.total = h.stages[stage][:last], h.total-1
}

// assign leaves each task where it is, but for those that must move so that no member has two more than another,
// of one stage or in all.
func assign(stages int, claims map[string]claim) map[string]share {
	sizes, finished := make([]int, stages), map[taskID]bool{}
	var hands []*hand
	for _, member := range slices.Sorted(maps.Keys(claims)) {
		hands = append(hands, &hand{member: member, stages: make([][]taskID, stages)})
		for stage, size := range claims[member].Sizes[:stages] {
			sizes[stage] = max(sizes[stage], size)
		}
		for _, id := range claims[member].Finished {
			finished[id] = true
		}
	}
	// Of two that claim a task, the one that missed a rebalance has lost it.
	slices.SortStableFunc(hands, func(a, b *hand) int { return cmp.Compare(claims[b.member].Generation, claims[a.member].Generation) })
	kept := map[taskID]bool{}
	for _, h := range hands {
		for _, id := range claims[h.member].Tasks {
			if !kept[id] {
				kept[id] = true
				h.take(id)
			}
		}
	}
	done := true
	for stage, size := range sizes {
		for index := range size {
			id := taskID{stage, index}
			if done = done && finished[id]; !kept[id] {
				slices.MinFunc(hands, byLoad(stage)).take(id)
			}
		}
		balanceStage(hands, stage)
	}
	balanceTotals(hands, kept)
	shares := map[string]share{}
	for _, h := range hands {
		shares[h.member] = share{Tasks: slices.Concat(h.stages...), Sizes: sizes, Members: len(hands), Done: done && len(finished) > 0}
	}
	return shares
}

func byLoad(stage int) func(a, b *hand) int {
	return func(a, b *hand) int {
		return cmp.Or(cmp.Compare(len(a.stages[stage]), len(b.stages[stage])), cmp.Compare(a.total, b.total))
	}
}

func balanceStage(hands []*hand, stage int) {
	for {
		most, fewest := slices.MaxFunc(hands, byLoad(stage)), slices.MinFunc(hands, byLoad(stage))
		if len(most.stages[stage])-len(fewest.stages[stage]) < 2 {
			return
		}
		most.pass(stage, fewest)
	}
}

// balanceTotals moves a task that is moving anyway, or else one of the earliest stage that it can, since first stages
// have no state to reload.
func balanceTotals(hands []*hand, kept map[taskID]bool) {
	byTotal := func(a, b *hand) int { return cmp.Compare(a.total, b.total) }
	for {
		most, fewest := slices.MaxFunc(hands, byTotal), slices.MinFunc(hands, byTotal)
		if most.total-fewest.total < 2 {
			return
		}
		best := -1
		for stage, tasks := range most.stages {
			if len(tasks) > len(fewest.stages[stage]) && (best < 0 || !kept[tasks[len(tasks)-1]]) {
				best = stage
			}
		}
		most.pass(best, fewest)
	}
}
