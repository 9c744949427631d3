package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/connectors/retry"
)

const (
	// A group's offsets are only for show, so a checkpoint does not wait long for them.
	commitPatience = 2 * time.Second
	// commitRefresh keeps the offsets of a quiet job from expiring.
	commitRefresh = time.Hour
)

type source struct {
	*settings
	// only, if set, names the one partition to read.
	only   string
	env    connectors.Env
	kafka  *wire.Client
	reader *reader

	committed    []wire.Cursor
	committedAt  time.Time
	commitFailed bool
}

func (s *source) Info() connectors.SourceInfo {
	return connectors.SourceInfo{
		Identity: s.identity(), Guarantee: connectors.ExactlyOnce, Bounded: s.scan.end.mode != unbounded, Broker: true,
		Changelog: s.upsert || s.value.Changelog(), Upserts: s.upsert, IdleTimeout: s.scan.idleTimeout, FollowClock: s.scan.followClock,
	}
}

func (s *source) Open(ctx context.Context, env connectors.Env, resume []connectors.Position) ([]connectors.Position, error) {
	s.env, s.kafka = env, wire.New(s.client)
	topics, err := s.describeTopics(ctx, s.kafka, false)
	if err != nil {
		return nil, err
	}
	if err := s.checkTopics(topics, resume); err != nil {
		return nil, err
	}
	var partitions []*partition
	// The cluster has answered, but a leader or coordinator may still be on its way.
	err = retry.Policy{Log: env.Log, Timeout: time.Minute}.Do(ctx, "finding offsets in "+s.identity(), func() (err error) {
		partitions, err = s.placePartitions(ctx, topics, resume)
		return err
	})
	if err != nil {
		return nil, err
	}
	positions := make([]connectors.Position, len(partitions))
	for i, p := range partitions {
		positions[i] = p.position()
	}
	s.reader = newReader(s, partitions)
	return positions, nil
}

func (s *source) checkTopics(topics []wire.Topic, resume []connectors.Position) error {
	if len(topics) == 0 && len(resume) == 0 {
		if !s.scan.awaitTopics {
			return fmt.Errorf("there are no %s; check topic-pattern, which must match a whole name, or set scan.topic-partition-discovery.interval to wait for one", s.identity())
		}
		s.env.Log.Warn("there are no " + s.identity() + " yet")
	}
	named := slices.Clone(s.scan.partitions)
	for _, b := range []bound{s.scan.start, s.scan.end} {
		for index := range b.offsets {
			if b.mode == specificOffsets {
				named = append(named, index)
			}
		}
	}
	for _, topic := range topics {
		if len(named) > 0 && slices.Max(named) >= topic.Partitions {
			return fmt.Errorf("topic %q has no partition %d; its last is %d", topic.Name, slices.Max(named), topic.Partitions-1)
		}
	}
	return nil
}

// partitionsOf lists the partitions that the table reads, in order.
func (s *source) partitionsOf(topics []wire.Topic) []wire.Partition {
	var partitions []wire.Partition
	for _, topic := range topics {
		for index := range topic.Partitions {
			id := wire.Partition{Topic: topic.Name, Index: index}
			if (s.scan.partitions == nil || slices.Contains(s.scan.partitions, index)) && (s.only == "" || s.only == id.String()) {
				partitions = append(partitions, id)
			}
		}
	}
	slices.SortFunc(partitions, wire.Partition.Compare)
	return partitions
}

func (s *source) Read(ctx context.Context) (connectors.Chunk, error) { return s.reader.read(ctx) }

func (s *source) QuietSince(moment time.Time) bool { return s.reader.quietSince(moment) }

// groupNote goes with the group's offsets, so that a job can tell its own.
func (s *source) groupNote() string { return "weir job " + s.env.Job }

func (s *source) Commit(ctx context.Context, positions []connectors.Position) error {
	if s.group == "" || !s.scan.commitOffsets {
		return nil
	}
	cursors := make([]wire.Cursor, 0, len(positions))
	for _, position := range positions {
		if id := parsePartition(position.Partition); s.reader.exists(id) {
			cursors = append(cursors, wire.Cursor{Partition: id, Offset: position.Offset})
		}
	}
	slices.SortFunc(cursors, func(a, b wire.Cursor) int { return a.Partition.Compare(b.Partition) })
	if len(cursors) == 0 || slices.Equal(cursors, s.committed) && time.Since(s.committedAt) < commitRefresh {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, 3*commitPatience)
	defer cancel()
	err := retry.Policy{Timeout: commitPatience}.Do(limited, "committing offsets", func() error {
		return s.kafka.Commit(limited, s.group, cursors, s.groupNote())
	})
	if errors.Is(err, kafkago.UnknownMemberId) {
		err = fmt.Errorf("other consumers are members of group %q; give the job a group of its own", s.group)
	}
	switch {
	case err == nil:
		s.committed, s.committedAt = cursors, time.Now()
	case !s.commitFailed && ctx.Err() == nil:
		s.env.Log.Warn("cannot commit the group's offsets; the checkpoint has them, and the next will try again", "cause", err)
	}
	s.commitFailed = err != nil
	return nil
}

func parsePartition(name string) wire.Partition {
	dash := strings.LastIndexByte(name, '-')
	index, _ := strconv.ParseInt(name[dash+1:], 10, 32)
	return wire.Partition{Topic: name[:max(dash, 0)], Index: int32(index)}
}

func (s *source) Close() error {
	if s.reader != nil {
		s.reader.close()
	}
	if s.kafka != nil {
		s.kafka.Close()
	}
	return nil
}
