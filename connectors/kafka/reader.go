package kafka

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/kafka/wire"
)

// reader hands out the batches that its fetches (see fetcher.go) have queued.
type reader struct {
	*source
	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	// arrived wakes read.
	arrived chan struct{}

	mu         sync.Mutex
	partitions []*partition
	byID       map[wire.Partition]*partition
	// added has the partitions that the host has not yet been told of.
	added     []*partition
	announced bool
	// waiting says that read has nothing to return, so the host has taken all that it has returned.
	waiting bool
	// turn counts events, to take equals in rotation.
	turn      uint64
	busy      map[lane]bool
	repairing bool
	err       error
}

// partition is one partition's progress. All of it is under the reader's lock.
type partition struct {
	id   wire.Partition
	name string
	// topicID is empty if the broker gives none. note goes with the positions whose leader epoch is notedEpoch.
	topicID, note string
	notedEpoch    int32
	// The host has all before taken, the queue the rest before next, and the job stops at end.
	taken, next, end int64
	// takenEpoch and nextEpoch are the leader epochs there.
	takenEpoch, nextEpoch int32
	queue                 []delivery
	queuedBytes           int
	// readable and highWatermark are from the leader's last answer, to a fetch that began at knownAt.
	// asked is when the latest fetch began.
	readable, highWatermark int64
	knownAt, asked          time.Time
	// leader is empty until one has answered, and again after a failure.
	leader   string
	fetching bool
	// absent is set while the partition's topic is deleted.
	absent            bool
	fetchedAt, readAt uint64
	shown             liveness
}

// delivery is what is left of the batches that one fetch brought.
type delivery struct {
	batches []wire.Batch
	buffer  *wire.Buffer
}

// liveness is what the host must know of a partition to move the watermark.
type liveness uint8

const (
	finished liveness = iota
	behind
	caughtUp
)

func newPartition(id wire.Partition, start int64) *partition {
	return &partition{id: id, name: id.String(), taken: start, next: start, end: noEnd, takenEpoch: wire.NoEpoch, nextEpoch: wire.NoEpoch}
}

func (p *partition) position() connectors.Position { return p.positionAt(p.taken, p.takenEpoch) }

// liveness counts a partition as behind while its broker is away or a
// transaction is open in it: records with old times may yet come.
func (p *partition) liveness(now time.Time) liveness {
	switch {
	case p.taken >= p.end, p.absent && p.end != noEnd:
		return finished
	case p.taken == p.next && (p.absent || p.leader != "" && p.next >= p.highWatermark && !p.stale(now)):
		return caughtUp
	}
	return behind
}

func (p *partition) stale(now time.Time) bool { return !p.absent && now.Sub(p.knownAt) > staleAfter }

func (p *partition) hasNews() bool { return p.taken < min(p.next, p.end) }

// expectsMore reports whether a working leader is known to have records that are not fetched yet.
func (p *partition) expectsMore() bool {
	return p.leader != "" && !p.absent && p.next < min(p.readable, p.end)
}

func newReader(s *source, partitions []*partition) *reader {
	r := &reader{source: s, arrived: make(chan struct{}, 1), partitions: partitions, byID: map[wire.Partition]*partition{}, busy: map[lane]bool{}}
	r.ctx, r.stop = context.WithCancel(context.Background())
	for _, p := range partitions {
		r.byID[p.id] = p
	}
	if s.scan.discovery > 0 && s.scan.end.mode == unbounded {
		r.background.Go(func() { every(r.ctx, s.scan.discovery, r.discover) })
	}
	return r
}

func (r *reader) close() {
	r.mu.Lock() // After this, dispatch starts nothing.
	r.stop()
	r.mu.Unlock()
	r.background.Wait()
}

func (r *reader) exists(id wire.Partition) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byID[id] != nil && !r.byID[id].absent
}

func (r *reader) wake() {
	select {
	case r.arrived <- struct{}{}:
	default:
	}
}

func (r *reader) read(ctx context.Context) (connectors.Chunk, error) {
	for {
		if chunk, ready, err := r.poll(); ready || err != nil {
			return chunk, err
		}
		select {
		case <-r.arrived:
		case <-ctx.Done():
			return connectors.Chunk{}, ctx.Err()
		}
	}
}

func (r *reader) poll() (chunk connectors.Chunk, ready bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.dispatch()
	defer func() { r.waiting = !ready }()
	now := time.Now()
	switch {
	case r.err != nil:
		return chunk, false, r.err
	case !r.announced || len(r.added) > 0 || slices.ContainsFunc(r.partitions, func(p *partition) bool { return p.shown == caughtUp && p.stale(now) }):
		// A partition that is new, or not known to be caught up any more, must hold the watermark before any records come.
		for _, p := range r.added {
			chunk.Progress = append(chunk.Progress, p.position())
		}
		chunk.Live, r.added, r.announced = r.live(now), nil, true
		return chunk, true, nil
	case r.scan.end.mode != unbounded && !slices.ContainsFunc(r.partitions, func(p *partition) bool { return p.liveness(now) != finished }):
		return chunk, false, io.EOF
	}
	if p := r.slowest(); p != nil && p.hasNews() {
		chunk = r.take(p)
	}
	changed := false
	for _, p := range r.partitions {
		chunk.Backlog += max(min(p.readable, p.end)-p.taken, 0)
		changed = changed || p.liveness(now) != p.shown
	}
	if changed {
		chunk.Live = r.live(now)
	}
	return chunk, changed || chunk.Progress != nil, nil
}

// quietSince implements connectors.Quiet.
func (r *reader) quietSince(moment time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	return r.waiting && !slices.ContainsFunc(r.partitions, func(p *partition) bool {
		return p.liveness(now) == behind || !p.absent && p.knownAt.Before(moment)
	})
}

func (r *reader) live(now time.Time) []connectors.Partition {
	live := make([]connectors.Partition, 0, len(r.partitions))
	for _, p := range r.partitions {
		if p.shown = p.liveness(now); p.shown != finished {
			live = append(live, connectors.Partition{Name: p.name, CaughtUp: p.shown == caughtUp})
		}
	}
	return live
}

// slowest returns the partition that is furthest back in event time, of those
// with records at hand or on their way. Reading the others instead would only
// pile up windows that cannot close.
func (r *reader) slowest() *partition {
	var best *partition
	var bestTime int64
	for _, p := range r.partitions {
		if !p.hasNews() && !p.expectsMore() {
			continue
		}
		reached := r.env.Watermark(p.name)
		if best == nil || reached < bestTime || reached == bestTime && p.hasNews() && (!best.hasNews() || p.readAt < best.readAt) {
			best, bestTime = p, reached
		}
	}
	return best
}

// take cuts a chunk from the front of a partition's queue.
func (r *reader) take(p *partition) connectors.Chunk {
	chunk := connectors.Chunk{Partition: p.name}
	records := &batches{settings: r.settings, partition: p.id, from: p.taken}
	if len(p.queue) > 0 {
		first := &p.queue[0]
		count, size := chunkOf(first.batches)
		records.list, records.buffer, first.batches = first.batches[:count], first.buffer, first.batches[count:]
		if len(first.batches) > 0 {
			first.buffer.Hold()
		} else {
			p.queue = slices.Delete(p.queue, 0, 1)
		}
		chunk.Records, chunk.Bytes, p.queuedBytes = records, int64(size), p.queuedBytes-size
	}
	switch {
	case len(p.queue) > 0:
		following := p.queue[0].batches[0]
		p.taken, p.takenEpoch = following.BaseOffset(), following.LeaderEpoch()
	case p.next > p.end:
		p.taken, p.takenEpoch = p.end, wire.NoEpoch
	default:
		p.taken, p.takenEpoch = p.next, p.nextEpoch
	}
	r.turn++
	records.until, p.readAt = p.taken, r.turn
	chunk.Progress = []connectors.Position{p.position()}
	return chunk
}

// chunkOf returns how many of the batches make a chunk, and their size.
func chunkOf(list []wire.Batch) (count, size int) {
	const expansion = 5 // What compression is taken to have saved.
	for weight := 0; count < len(list) && weight < connectors.ChunkSize; count++ {
		batch := list[count]
		if size, weight = size+len(batch), weight+len(batch); batch.Codec() != 0 {
			weight += (expansion - 1) * len(batch)
		}
	}
	return count, size
}
