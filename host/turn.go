package host

import "sync"

// turn lets chunks use something one at a time, in the order of their numbers. The zero value starts at chunk 0.
// The lowest chunk under way never waits for a turn, so turns cannot deadlock.
type turn struct {
	mu      sync.Mutex
	next    uint64
	waiting map[uint64]chan<- struct{}
	passed  map[uint64]bool
}

// enter reports whether it is the chunk's turn. If not, wake gets a value when it is.
func (t *turn) enter(chunk uint64, wake chan<- struct{}) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.next == chunk {
		return true
	}
	if t.waiting == nil {
		t.waiting = map[uint64]chan<- struct{}{}
	}
	t.waiting[chunk] = wake
	return false
}

// leave ends the chunk's turn, or gives it up before it has come.
func (t *turn) leave(chunk uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.next != chunk {
		if t.passed == nil {
			t.passed = map[uint64]bool{}
		}
		t.passed[chunk] = true
		return
	}
	for t.next++; t.passed[t.next]; t.next++ {
		delete(t.passed, t.next)
	}
	if wake, ok := t.waiting[t.next]; ok {
		delete(t.waiting, t.next)
		select {
		case wake <- struct{}{}:
		default: // The job has failed, and the worker no longer waits.
		}
	}
}
