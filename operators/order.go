package operators

import "iter"

// ordinal is a number to sort by, and what it belongs to.
type ordinal struct {
	position int64
	id       uint32
}

// resultRun is how many results are made together.
const resultRun = 512

// inOrder yields the entries in runs, in order of their first rows. As a rule they lie in that order already.
func (p *pool) inOrder() iter.Seq[[]uint32] {
	return func(yield func([]uint32) bool) {
		if !p.sorted() {
			all := make([]ordinal, 0, p.live)
			for id, e := range p.all() {
				all = append(all, ordinal{firstPosition(e), id})
			}
			sortOrdinals(all)
			runsOf(all)(yield)
			return
		}
		run := make([]uint32, min(resultRun, p.live))
		for from := uint32(1); from < p.end; from += resultRun {
			run = run[:min(resultRun, p.end-from)]
			for i := range run {
				run[i] = from + uint32(i)
			}
			if !yield(run) {
				return
			}
		}
	}
}

func (p *pool) sorted() bool {
	if p.vacant != 0 {
		return false
	}
	for at := 2*p.stride + header; at < int(p.end)*p.stride; at += p.stride {
		if p.words[at] < p.words[at-p.stride] {
			return false
		}
	}
	return true
}

func runsOf(all []ordinal) iter.Seq[[]uint32] {
	return func(yield func([]uint32) bool) {
		run := make([]uint32, min(resultRun, len(all)))
		for rest := all; len(rest) > 0; rest = rest[len(run):] {
			run = run[:min(resultRun, len(rest))]
			for i := range run {
				run[i] = rest[i].id
			}
			if !yield(run) {
				return
			}
		}
	}
}

// sortOrdinals merges the rising runs of s. There are few: one for each pane, or each snapshot that was restored.
func sortOrdinals(s []ordinal) {
	runEnd := func(i int) int {
		for i++; i < len(s) && s[i-1].position <= s[i].position; {
			i++
		}
		return i
	}
	var spare []ordinal
	for merged := true; merged; {
		merged = false
		for from := 0; from < len(s); {
			middle := runEnd(from)
			if middle == len(s) {
				break
			}
			to := runEnd(middle)
			spare = append(spare[:0], s[middle:to]...)
			for i, j, k := middle-1, len(spare)-1, to-1; j >= 0; k-- {
				if i >= from && s[i].position > spare[j].position {
					s[k], i = s[i], i-1
				} else {
					s[k], j = spare[j], j-1
				}
			}
			merged, from = merged || to < len(s) || from > 0, to
		}
	}
}
