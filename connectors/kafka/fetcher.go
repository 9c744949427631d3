package kafka

import (
	"cmp"
	"errors"
	"fmt"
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

// dispatch starts a fetch in each free lane that has partitions with room. The lock is held.
func (r *reader) dispatch() {
	if r.err != nil || r.ctx.Err() != nil {
		return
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
		cursors := r.claim(partitions)
		r.background.Go(func() {
			results, err := r.kafka.Fetch(r.ctx, route.leader, cursors, limits)
			r.mu.Lock()
			defer r.mu.Unlock()
			delete(r.busy, route)
			_ = r.deliver(route.leader, cursors, results, err) // A partition that failed has lost its leader, and so goes to repair.
			r.dispatch()
		})
	}
}

// claim marks partitions as being fetched. The one that has gone longest without
// records comes first, since only the first may get a batch that is over the limits.
func (r *reader) claim(partitions []*partition) []wire.Cursor {
	slices.SortStableFunc(partitions, func(a, b *partition) int { return cmp.Compare(a.fetchedAt, b.fetchedAt) })
	cursors := make([]wire.Cursor, len(partitions))
	for i, p := range partitions {
		p.fetching, cursors[i] = true, wire.Cursor{Partition: p.id, Offset: p.next}
	}
	return cursors
}

// deliver queues what a fetch brought, and returns one of its errors. The lock is held.
func (r *reader) deliver(leader string, cursors []wire.Cursor, results map[wire.Partition]wire.Fetched, fetchErr error) (failure error) {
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
		p.leader, p.next, p.readable, p.highWatermark = leader, result.Next, result.End, result.HighWatermark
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
	topics, err := r.matchingTopics(r.ctx, r.kafka, false)
	if err != nil {
		return err
	}
	if err := r.review(topics); err != nil {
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
			return r.explainOutOfRange(cursor)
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
		return fmt.Errorf("partition %v was cut back to before offset %d and has grown since: records that were read are gone from it; start over with --fresh", cursor.Partition, cursor.Offset)
	}
	return outOfRange(cursor.Partition, cursor.Offset, ends[0], ends[1])
}

// review compares the partitions with what the cluster now says of their topics.
func (r *reader) review(topics []wire.Topic) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.noteTopicIDs(r.partitions, topics); err != nil {
		return err
	}
	r.markAbsent(topics)
	return nil
}

// markAbsent stops reading the topics that a pattern no longer finds. Their
// positions stay, since a broker that is starting may only not know them yet.
func (r *reader) markAbsent(topics []wire.Topic) {
	if r.pattern == nil || r.scan.discovery == 0 || r.scan.end.mode != unbounded {
		return
	}
	present := map[wire.Partition]bool{}
	for _, id := range r.partitionsOf(topics) {
		present[id] = true
	}
	for _, p := range r.partitions {
		if !present[p.id] && !p.absent {
			r.env.Log.Warn("a partition is no longer there to read", "partition", p.name)
		}
		p.absent = !present[p.id]
	}
	r.wake()
}

// discover starts to read new partitions, from their earliest offsets.
func (r *reader) discover() {
	err := retry.Policy{}.Do(r.ctx, "discovering partitions", func() error {
		topics, err := r.matchingTopics(r.ctx, r.kafka, false)
		if err != nil {
			return err
		}
		if err := r.review(topics); err != nil {
			return err
		}
		r.mu.Lock()
		ids := slices.DeleteFunc(r.partitionsOf(topics), func(id wire.Partition) bool { return r.byID[id] != nil })
		r.mu.Unlock()
		starts, err := r.kafka.ListOffsets(r.ctx, ids, wire.Earliest, r.isolation)
		if err != nil {
			return err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, id := range ids {
			p := newPartition(id, starts[id])
			r.partitions, r.added, r.byID[id] = append(r.partitions, p), append(r.added, p), p
			r.env.Log.Info("found a new partition", "partition", p.name)
		}
		return r.noteTopicIDs(r.added, topics)
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = cmp.Or(r.err, err)
	r.wake()
}
