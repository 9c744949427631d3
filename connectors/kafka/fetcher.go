package kafka

import (
	"cmp"
	"errors"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/connectors/retry"
)

const (
	// fetchWait is how long a broker holds a fetch that finds nothing. It answers at once when a record comes.
	fetchWait = 100 * time.Millisecond
	// readAhead is shared among the partitions; each may hold twice its share.
	readAhead = 16 << 20
	// staleAfter is how long a leader's word that a partition has no more records holds.
	staleAfter = 2 * time.Second
)

// lane carries one fetch at a time. A broker has two, so that a fetch that waits
// on quiet partitions does not hold up those with a backlog.
type lane struct {
	leader  string
	backlog bool
}

func (r *reader) limits() wire.FetchLimits {
	share := int32(min(max(readAhead/max(len(r.partitions), 1), 64<<10), 1<<20))
	return wire.FetchLimits{Wait: fetchWait, PartitionBytes: cmp.Or(r.fetchBytes, share), AllBytes: readAhead, Isolation: r.isolation}
}

// trip is one fetch.
type trip struct {
	lane    lane
	cursors []wire.Place
	limits  wire.FetchLimits
}

// dispatch starts a fetch in each free lane that has partitions with room. The lock is held.
func (r *reader) dispatch() { r.start(r.nextTrips()) }

func (r *reader) start(trips []trip) {
	for _, t := range trips {
		r.background.Go(func() { r.travel(t) })
	}
}

// travel goes on with a next trip while there is one, since a new goroutine would have to grow its stack again.
func (r *reader) travel(t trip) {
	for more := true; more; {
		results, err := r.kafka.Fetch(r.ctx, t.lane.leader, t.cursors, t.limits)
		r.mu.Lock()
		delete(r.busy, t.lane)
		_ = r.deliver(t.lane.leader, t.cursors, results, err) // A partition that failed has lost its leader, and so goes to repair.
		next := r.nextTrips()
		if more = len(next) > 0; more {
			t = next[0]
			r.start(next[1:])
		}
		r.mu.Unlock()
	}
}

func (r *reader) nextTrips() (trips []trip) {
	if r.err != nil || r.ctx.Err() != nil {
		return nil
	}
	limits, hungry := r.limits(), map[lane][]*partition{}
	for _, p := range r.partitions {
		switch route := (lane{p.leader, p.expectsMore()}); {
		case p.fetching || p.absent || p.next >= p.end:
		case p.leader == "" && !r.repairing:
			r.repairing = true
			r.background.Go(r.repair)
		case p.leader != "" && !r.busy[route] && p.queuedBytes < int(limits.PartitionBytes):
			hungry[route] = append(hungry[route], p)
		}
	}
	for route, partitions := range hungry {
		r.busy[route] = true
		trips = append(trips, trip{route, r.claim(partitions), limits})
	}
	return trips
}

// claim marks partitions as being fetched. The one that has gone longest without
// records comes first, since only the first may get a batch that is over the limits.
func (r *reader) claim(partitions []*partition) []wire.Place {
	slices.SortStableFunc(partitions, func(a, b *partition) int { return cmp.Compare(a.fetchedAt, b.fetchedAt) })
	cursors, now := make([]wire.Place, len(partitions)), time.Now()
	for i, p := range partitions {
		p.fetching, p.asked = true, now
		cursors[i] = wire.Place{Partition: p.id, Offset: p.next, Epoch: p.nextEpoch}
	}
	return cursors
}

// deliver queues what a fetch brought, and returns one of its errors. The lock is held.
func (r *reader) deliver(leader string, cursors []wire.Place, results map[wire.Partition]wire.Fetched, fetchErr error) (failure error) {
	defer r.wake()
	r.turn++
	for _, cursor := range cursors {
		p := r.byID[cursor.Partition]
		result, answered := results[p.id]
		p.fetching = false
		if err := cmp.Or(fetchErr, result.Err); err != nil || !answered {
			p.leader, failure = "", cmp.Or(failure, err, wire.NoLeader(p.id))
			continue
		}
		if result.Next > p.next {
			p.fetchedAt = r.turn
		}
		p.leader, p.next, p.nextEpoch = leader, result.Next, result.Epoch
		p.readable, p.highWatermark, p.knownAt = result.End, result.HighWatermark, p.asked
		wanted := slices.DeleteFunc(result.Batches, func(batch wire.Batch) bool { return batch.BaseOffset() >= p.end })
		if len(wanted) > 0 {
			p.queue = append(p.queue, delivery{wanted, result.Buffer})
		}
		for _, batch := range wanted {
			p.queuedBytes += len(batch)
		}
	}
	return failure
}

// repair finds leaders for the partitions that have none, with backoff, while
// the others are read. A fault that does not pass ends the job.
func (r *reader) repair() {
	err := retry.Policy{Log: r.env.Log}.Do(r.ctx, "reading "+r.identity(), r.probe)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.repairing, r.err = false, cmp.Or(r.err, err)
	r.dispatch()
	r.wake()
}

// probe fetches once from each partition that has no leader.
func (r *reader) probe() error {
	topics, err := r.review()
	if err != nil {
		return err
	}
	r.mu.Lock()
	limits, byLeader := r.limits(), map[string][]*partition{}
	for _, p := range r.partitions {
		if p.leader == "" && !p.absent && p.next < p.end {
			leader := r.kafka.KnownLeader(p.id)
			byLeader[leader] = append(byLeader[leader], p)
		}
	}
	r.mu.Unlock()
	limits.Wait = 0
	var failure error
	for _, topic := range topics {
		failure = worse(failure, topic.Err)
	}
	for leader, partitions := range byLeader {
		if leader == "" {
			failure = worse(failure, wire.NoLeader(partitions[0].id))
		} else {
			failure = worse(failure, r.probeLeader(leader, partitions, limits))
		}
	}
	return failure
}

func (r *reader) probeLeader(leader string, partitions []*partition, limits wire.FetchLimits) error {
	r.mu.Lock()
	cursors := r.claim(partitions)
	r.mu.Unlock()
	results, err := r.kafka.Fetch(r.ctx, leader, cursors, limits)
	r.mu.Lock()
	failure := r.deliver(leader, cursors, results, err)
	r.dispatch()
	r.mu.Unlock()
	for _, cursor := range cursors {
		err := results[cursor.Partition].Err
		if errors.Is(err, kafkago.OffsetOutOfRange) {
			return r.explainOutOfRange(cursor.Cursor)
		}
		failure = worse(failure, err)
	}
	return failure
}

// worse returns the first error, unless only the second is lasting.
func worse(first, second error) error {
	if first == nil || second != nil && retry.IsTransient(first) && !retry.IsTransient(second) {
		return second
	}
	return first
}

func (r *reader) explainOutOfRange(cursor wire.Cursor) error {
	var ends [2]int64
	for i, end := range []int64{wire.Earliest, wire.Latest} {
		found, err := r.kafka.ListOffsets(r.ctx, []wire.Partition{cursor.Partition}, end, wire.ReadUncommitted)
		if err != nil {
			return err
		}
		ends[i] = found[cursor.Partition]
	}
	if cursor.Offset >= ends[0] && cursor.Offset <= ends[1] {
		return wire.CutBack(cursor)
	}
	return outOfRange(cursor.Partition, cursor.Offset, ends[0], ends[1])
}
