package rabbitmq

import (
	"sync"

	"github.com/weirstream/weir/connectors"
)

// inboxLimit is the bytes that may wait to be read. The prefetch counts only messages, so with large ones it is the
// socket that holds the broker back.
const inboxLimit = 16 << 20

// inbox holds the deliveries that have arrived, cut into chunks.
type inbox struct {
	// arrived gets a token when there is something to take, or an end.
	arrived chan struct{}

	mu     sync.Mutex
	room   sync.Cond
	chunks []*messages
	size   int
	// listeners counts those who await an answer from the broker, which may stand behind any number of deliveries.
	listeners int
	// ended says why nothing more will come.
	ended error
}

func newInbox() *inbox {
	in := &inbox{arrived: make(chan struct{}, 1)}
	in.room.L = &in.mu
	return in
}

// put lets add put a message in the newest chunk.
func (in *inbox) put(add func(*messages)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.ended != nil {
		return
	}
	if len(in.chunks) == 0 || in.chunks[len(in.chunks)-1].size >= connectors.ChunkSize {
		in.chunks = append(in.chunks, &messages{})
		in.signal()
	}
	newest := in.chunks[len(in.chunks)-1]
	in.size -= newest.size
	add(newest)
	in.size += newest.size
}

func (in *inbox) signal() {
	select {
	case in.arrived <- struct{}{}:
	default:
	}
}

// take returns the oldest chunk, or nil; and whether more wait.
func (in *inbox) take() (oldest *messages, more bool, ended error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.chunks) == 0 {
		return nil, false, in.ended
	}
	oldest, in.chunks[0] = in.chunks[0], nil
	in.chunks, in.size = in.chunks[1:], in.size-oldest.size
	in.room.Broadcast()
	return oldest, len(in.chunks) > 0, nil
}

// end drops what waits, which the broker will deliver again, unless keep is set.
func (in *inbox) end(cause error, keep bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.ended == nil {
		in.ended = cause
	}
	if !keep {
		in.chunks, in.size = nil, 0
	}
	in.room.Broadcast()
	in.signal()
}

func (in *inbox) awaitRoom() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.size > inboxLimit && in.listeners == 0 && in.ended == nil {
		in.room.Wait()
	}
}

// listen lifts the limit until done is called.
func (in *inbox) listen() (done func()) {
	count := func(change int) {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.listeners += change
		in.room.Broadcast()
	}
	count(1)
	return func() { count(-1) }
}
