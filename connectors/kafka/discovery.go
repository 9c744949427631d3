package kafka

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/connectors/retry"
)

// review compares the partitions with what the cluster now says of their topics, and returns those.
func (r *reader) review() ([]wire.Topic, error) {
	topics, err := r.matchingTopics(r.ctx, r.kafka, false)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.noteTopicIDs(r.partitions, topics); err != nil {
		return nil, err
	}
	r.markAbsent(topics)
	return topics, nil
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
		topics, err := r.review()
		if err != nil {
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
