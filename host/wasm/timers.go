package wasm

import "slices"

// timerQueue is one key's timers on one clock: all[head:end], sorted, of an array that all keys share.
//
// It writes only to all[start:limit], which is its own. A settled queue owns nothing, so a batch works on a copy of the
// queue, which moves its timers at the first change, and a batch that fails leaves them as they were.
type timerQueue struct{ start, head, end, limit int32 }

func (q timerQueue) settled() timerQueue { return timerQueue{head: q.head, end: q.end} }

func (q *timerQueue) pending(all []int64) []int64 { return all[q.head:q.end] }

func (q *timerQueue) pop(all []int64, upTo int64) (at int64, due bool) {
	if q.head == q.end || all[q.head] > upTo {
		return 0, false
	}
	q.head++
	return all[q.head-1], true
}

// change sets or deletes a timer, and returns how many others it may have moved.
func (q *timerQueue) change(all *[]int64, at int64, set bool) int {
	i, found := slices.BinarySearch(q.pending(*all), at)
	switch {
	case set == found:
		return 0
	case found && i == 0:
		q.head++
		return 0
	case q.end >= q.limit:
		q.makeRoom(all)
	}
	later := (*all)[int(q.head)+i : q.end+1]
	if set {
		if len(later) > 1 {
			copy(later[1:], later)
		}
		later[0] = at
		q.end++
	} else {
		copy(later, later[1:])
		q.end--
	}
	return len(later)
}

// makeRoom moves the timers to the start of a stretch of the queue's own, which they fill less than half.
func (q *timerQueue) makeRoom(all *[]int64) {
	pending := q.pending(*all)
	if need := 2*len(pending) + 1; int(q.limit-q.start) < need {
		q.start = int32(len(*all))
		extend(all, need+len(pending))
		q.limit = int32(len(*all))
	}
	if q.head, q.end = q.start, q.start+int32(len(pending)); len(pending) > 0 {
		copy((*all)[q.start:], pending)
	}
}
