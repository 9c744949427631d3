package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/kafka/wire"
)

type offsets = map[wire.Partition]int64

const (
	noEnd         = math.MaxInt64
	topicIDOption = "scan.topic-id-check"
)

// A position's note has these, in the form of a URL's query.
const (
	// endNote is a bounded job's end offset, so that a restart does not move the end.
	endNote = "until"
	// topicIDNote is the ID of the topic in which the offset counts.
	topicIDNote = "topic-id"
	// epochNote is the leader epoch of the records at the offset, by which a log that was cut back is noticed.
	epochNote = "epoch"
)

// noteTopicIDs has each partition remember its topic's ID, and refuses one that has changed: the offsets of the topic
// that was read would skip records in its namesake.
func (s *source) noteTopicIDs(partitions []*partition, topics []wire.Topic) error {
	ids := map[string]string{}
	for _, topic := range topics {
		ids[topic.Name] = topic.ID
	}
	for _, p := range partitions {
		id := cmp.Or(ids[p.id.Topic], p.topicID)
		if p.topicID != "" && id != p.topicID && s.scan.checkTopicID {
			return fmt.Errorf("topic %q is not the one that this job has read: it was made anew, or is on another cluster (its ID was %s, and is %s); "+
				"start over with --fresh, or if it is a copy with the same offsets, set %s to false", p.id.Topic, p.topicID, id, topicIDOption)
		}
		if p.topicID != "" && id != p.topicID {
			p.takenEpoch, p.nextEpoch = wire.NoEpoch, wire.NoEpoch // A copy has leaders of its own.
		}
		p.topicID, p.note = id, ""
	}
	return nil
}

func (p *partition) positionAt(offset int64, epoch int32) connectors.Position {
	if p.note == "" || epoch != p.notedEpoch {
		note := url.Values{}
		if p.end != noEnd {
			note.Set(endNote, strconv.FormatInt(p.end, 10))
		}
		if p.topicID != "" {
			note.Set(topicIDNote, p.topicID)
		}
		if epoch >= 0 {
			note.Set(epochNote, strconv.Itoa(int(epoch)))
		}
		p.note, p.notedEpoch = note.Encode(), epoch
	}
	return connectors.Position{Partition: p.name, Offset: offset, Note: p.note}
}

// placePartitions finds where each partition starts and ends.
func (s *source) placePartitions(ctx context.Context, topics []wire.Topic, resume []connectors.Position) ([]*partition, error) {
	ids := s.partitionsOf(topics)
	earliest, err := s.kafka.ListOffsets(ctx, ids, wire.Earliest, s.isolation)
	if err != nil {
		return nil, err
	}
	starts, ends, notes := maps.Clone(earliest), offsets{}, map[wire.Partition]url.Values{}
	if resume == nil {
		if starts, err = s.resolve(ctx, s.scan.start, ids, earliest); err != nil {
			return nil, err
		}
	}
	for _, position := range resume {
		id := parsePartition(position.Partition)
		note, _ := url.ParseQuery(position.Note)
		starts[id], notes[id] = position.Offset, note
		if note.Has(endNote) && s.scan.end.mode != unbounded {
			ends[id], _ = strconv.ParseInt(note.Get(endNote), 10, 64)
		}
	}
	if len(ends) == 0 && s.scan.end.mode != unbounded {
		if ends, err = s.resolve(ctx, s.scan.end, ids, earliest); err != nil {
			return nil, err
		}
	}
	// Asked last, so that no start can be past it unless it is wrong.
	latest, err := s.kafka.ListOffsets(ctx, ids, wire.Latest, wire.ReadUncommitted)
	if err != nil {
		return nil, err
	}
	var partitions []*partition
	for _, id := range slices.SortedFunc(maps.Keys(starts), wire.Partition.Compare) {
		p := newPartition(id, starts[id])
		p.topicID = notes[id].Get(topicIDNote)
		// With no ID, only the option tells that this may be a copy.
		if epoch, err := strconv.ParseInt(notes[id].Get(epochNote), 10, 32); err == nil && (p.topicID != "" || s.scan.checkTopicID) {
			p.takenEpoch, p.nextEpoch = int32(epoch), int32(epoch)
		}
		if s.scan.end.mode != unbounded {
			p.end = ends[id] // Zero for one that was added after the end was fixed.
		}
		partitions = append(partitions, p)
	}
	if err := s.noteTopicIDs(partitions, topics); err != nil {
		return nil, err
	}
	for _, p := range partitions {
		switch _, exists := earliest[p.id]; {
		case !exists:
			p.absent = true
			s.env.Log.Warn("the checkpoint has a partition that is no longer there to read", "partition", p.name)
		case p.next < p.end && (p.next < earliest[p.id] || p.next > latest[p.id]):
			return nil, outOfRange(p.id, p.next, earliest[p.id], latest[p.id])
		}
	}
	return partitions, s.noteStartEpochs(ctx, partitions, earliest)
}

// noteStartEpochs gives a leader epoch to each start that has none, since a log may be cut back before anything is read from it.
func (s *source) noteStartEpochs(ctx context.Context, partitions []*partition, earliest offsets) error {
	starts := offsets{}
	for _, p := range partitions {
		if !p.absent && p.nextEpoch == wire.NoEpoch && p.next > earliest[p.id] && p.next < p.end {
			starts[p.id] = p.next
		}
	}
	epochs, err := s.kafka.EpochsBefore(ctx, starts, wire.FetchLimits{PartitionBytes: 64 << 10, AllBytes: readAhead})
	for _, p := range partitions {
		if epoch, found := epochs[p.id]; found {
			p.takenEpoch, p.nextEpoch = epoch, epoch
		}
	}
	return err
}

func outOfRange(id wire.Partition, offset, earliest, latest int64) error {
	const wayOut = "to read what is there, start over with --fresh and scan.startup.mode=earliest-offset"
	if offset < earliest {
		return fmt.Errorf("partition %v: offset %d has expired: the log now starts at %d, so up to %d records were deleted unread; %s", id, offset, earliest, earliest-offset, wayOut)
	}
	return fmt.Errorf("partition %v: offset %d is past the end of the log, which is %d: the offset is wrong, or the topic was made anew or is on another cluster; %s", id, offset, latest, wayOut)
}

// resolve turns a bound into an offset for each partition.
func (s *source) resolve(ctx context.Context, b bound, ids []wire.Partition, earliest offsets) (offsets, error) {
	// Asked before the search by time, so that no record can slip in between the two.
	latest, err := s.kafka.ListOffsets(ctx, ids, wire.Latest, s.isolation)
	if err != nil {
		return nil, err
	}
	switch b.mode {
	case earliestOffset:
		return maps.Clone(earliest), nil
	case latestOffset:
		return latest, nil
	case atTimestamp:
		found, err := s.kafka.ListOffsets(ctx, ids, b.time, s.isolation)
		maps.DeleteFunc(found, func(_ wire.Partition, offset int64) bool { return offset < 0 })
		maps.Copy(latest, found)
		return latest, err
	}
	committed := map[wire.Partition]wire.Committed{}
	if s.group != "" && len(ids) > 0 {
		if committed, err = s.kafka.Committed(ctx, s.group, ids); err != nil {
			return nil, err
		}
	}
	resolved, starting := offsets{}, b.option == s.scan.start.option
	for _, id := range ids {
		given, isGiven := b.offsets[id.Index]
		stored, isStored := committed[id]
		switch {
		case isGiven && b.mode == specificOffsets:
			resolved[id] = given
		case isStored && starting && stored.Note == s.groupNote() && stored.Offset > 0 && s.env.Stateful && !s.env.Fresh:
			return nil, fmt.Errorf("job %q has read up to the offsets of group %q before, but its checkpoint is gone, so its results would leave out what it read then; "+
				"point --state at the checkpoint, or pass --fresh to go on without it", s.env.Job, s.group)
		case isStored:
			resolved[id] = stored.Offset
		case b.mode == specificOffsets, s.offsetReset == "earliest":
			resolved[id] = earliest[id]
		case s.offsetReset == "latest":
			resolved[id] = latest[id]
		default:
			return nil, fmt.Errorf("group %q has no offset in partition %v; set properties.auto.offset.reset to earliest or latest, or choose another %s", s.group, id, b.option)
		}
	}
	return resolved, nil
}
