package kafka

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/connectors/epochs"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
)

// settings are a table's options. Sources and sinks read them all, since one table may be both.
type settings struct {
	properties
	*layout
	upsert bool
	// A table has topics or a pattern.
	topics  []string
	pattern *regexp.Regexp
	scan    scanSettings
	sink    sinkSettings
}

type scanSettings struct {
	// The mode of end is "unbounded" if there is none.
	start, end bound
	// partitions is nil for all.
	partitions []int32
	discovery  time.Duration
	// awaitTopics lets a pattern match nothing at first.
	awaitTopics   bool
	commitOffsets bool
	checkTopicID  bool
	idleTimeout   time.Duration
	followClock   bool
}

// bound says where in each partition reading starts or ends.
type bound struct {
	option, mode string
	time         int64
	offsets      map[int32]int64
}

const (
	groupOffsets    = "group-offsets"
	earliestOffset  = "earliest-offset"
	latestOffset    = "latest-offset"
	atTimestamp     = "timestamp"
	specificOffsets = "specific-offsets"
	unbounded       = "unbounded"
)

type sinkSettings struct {
	exactlyOnce bool
	idPrefix    string
	partitioner string
	epochs      epochs.Options
	flushRows   int
	flushAfter  time.Duration
}

func readSettings(table *plan.Table, set options.Set, upsert, writing bool) (*settings, error) {
	s := &settings{properties: readProperties(set.Under(propertyPrefix)), upsert: upsert}
	s.readTopics(set)
	s.readScan(set, table, writing)
	s.readSink(set)
	if err := set.Err(); err != nil {
		return nil, err
	}
	var err error
	if s.layout, err = newLayout(table, set, upsert, writing); err != nil {
		return nil, err
	}
	if writing && len(s.topics) != 1 && s.metadataColumn("topic") < 0 {
		return nil, errors.New("a sink needs one topic, or a column that is METADATA FROM 'topic' to choose among several")
	}
	return s, set.Err()
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func (s *settings) readTopics(set options.Set) {
	s.topics = slices.Compact(slices.Sorted(slices.Values(set.List("topic"))))
	s.pattern = options.Parse(set, "topic-pattern", nil, func(pattern string) (*regexp.Regexp, error) {
		if _, err := regexp.Compile(pattern); err != nil {
			return nil, err
		}
		return regexp.Compile("^(?:" + pattern + ")$")
	})
	switch {
	case s.pattern != nil && len(s.topics) > 0:
		set.Failf("topic-pattern", "cannot be set together with topic")
	case s.pattern == nil && len(s.topics) == 0:
		set.Failf("topic", "is required, unless topic-pattern is set; in a URL it is the path: kafka://HOST:PORT/TOPIC")
	}
	for _, topic := range s.topics {
		if !topicName.MatchString(topic) {
			set.Failf("topic", "%q is not a topic's name, which has only letters, digits, '.', '_' and '-'; separate several with ';'", topic)
		}
	}
}

// identity leaves out the brokers, whose list may change while the cluster stays the same.
func (s *settings) identity() string {
	if s.pattern != nil {
		return "Kafka topics matching " + strings.TrimSuffix(strings.TrimPrefix(s.pattern.String(), "^(?:"), ")$")
	}
	return "Kafka topic " + strings.Join(s.topics, ";")
}

func (s *settings) readScan(set options.Set, table *plan.Table, writing bool) {
	set.Accept("scan.parallelism", "scan.watermark.emit.strategy", "scan.watermark.alignment.group",
		"scan.watermark.alignment.max-drift", "scan.watermark.alignment.update-interval")
	starts := []string{groupOffsets, earliestOffset, latestOffset, atTimestamp, specificOffsets}
	if s.upsert || table.Name == "" && s.group == "" {
		starts[0], starts[1] = starts[1], starts[0]
	}
	s.scan = scanSettings{
		start:         readBound(set, "scan.startup.", starts...),
		end:           readBound(set, "scan.bounded.", unbounded, latestOffset, groupOffsets, atTimestamp, specificOffsets),
		discovery:     5 * time.Minute,
		commitOffsets: set.Bool("commit.offsets.on.checkpoint", set.Bool(propertyPrefix+"commit.offsets.on.checkpoint", true)),
		checkTopicID:  set.Bool(topicIDOption, true),
		idleTimeout:   set.Duration("scan.watermark.idle-timeout", 0),
		followClock:   set.Bool("scan.watermark.follow-clock", false),
	}
	const legacy = "flink.partition-discovery.interval-millis"
	for _, name := range []string{propertyPrefix + legacy, legacy, propertyPrefix + "partition.discovery.interval.ms", "scan.topic-partition-discovery.interval"} {
		if set.Has(name) {
			s.scan.discovery = set.Duration(name, 0)
			s.scan.awaitTopics = s.scan.discovery > 0 && s.scan.end.mode == unbounded
		}
	}
	for _, text := range set.List("scan.partitions") {
		index, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			set.Failf("scan.partitions", "%q is not a partition's number; write a list such as 0;2", text)
		}
		s.scan.partitions = append(s.scan.partitions, int32(index))
	}
	for _, b := range []bound{s.scan.start, s.scan.end} {
		switch {
		case writing:
		case b.mode == groupOffsets && s.group == "":
			set.Failf(propertyPrefix+"group.id", "is required when %s is %s; set it, or choose another mode, such as 'scan.startup.mode' = '%s'", b.option, groupOffsets, earliestOffset)
		case b.mode == specificOffsets && len(s.topics) != 1:
			set.Failf(b.option, "%s needs a single topic", specificOffsets)
		}
	}
}

func readBound(set options.Set, prefix string, modes ...string) bound {
	b := bound{
		option:  prefix + "mode",
		mode:    set.OneOf(prefix+"mode", modes...),
		time:    set.Int(prefix+"timestamp-millis", 0, 0, math.MaxInt64),
		offsets: options.Parse(set, prefix+specificOffsets, nil, parseOffsets),
	}
	for _, pair := range [][2]string{{atTimestamp, prefix + "timestamp-millis"}, {specificOffsets, prefix + specificOffsets}} {
		if mode, name := pair[0], pair[1]; b.mode == mode {
			set.Required(name)
		} else if set.Has(name) && !set.Has(b.option) {
			set.Failf(name, "has no effect unless %s is %s", b.option, mode)
		}
	}
	return b
}

var offsetPair = regexp.MustCompile(`^\s*partition:\s*(\d{1,9})\s*,\s*offset:\s*(\d{1,18})\s*$`)

func parseOffsets(text string) (map[int32]int64, error) {
	offsets := map[int32]int64{}
	for pair := range strings.SplitSeq(strings.TrimSuffix(text, ";"), ";") {
		numbers := offsetPair.FindStringSubmatch(pair)
		if numbers == nil {
			return nil, fmt.Errorf("%q is not like partition:0,offset:42;partition:1,offset:300", pair)
		}
		index, _ := strconv.ParseInt(numbers[1], 10, 32)
		offsets[int32(index)], _ = strconv.ParseInt(numbers[2], 10, 64)
	}
	return offsets, nil
}

func (s *settings) readSink(set options.Set) {
	set.Accept("sink.parallelism", "sink.transaction-naming-strategy")
	guarantee := "sink.delivery-guarantee"
	if set.Has("sink.semantic") && !set.Has(guarantee) { // Its name before Flink 1.14.
		guarantee = "sink.semantic"
	}
	s.sink = sinkSettings{
		exactlyOnce: set.OneOf(guarantee, "exactly-once", "at-least-once", "none") == "exactly-once",
		idPrefix:    set.String("sink.transactional-id-prefix", "weir"),
		partitioner: "default",
		epochs:      epochs.ReadOptions(set),
	}
	if !s.upsert {
		s.sink.partitioner = set.OneOf("sink.partitioner", "default", "fixed", "round-robin")
		return
	}
	s.sink.flushRows = int(set.Int("sink.buffer-flush.max-rows", 0, 0, math.MaxInt32))
	s.sink.flushAfter = set.Duration("sink.buffer-flush.interval", 0)
	if (s.sink.flushRows > 0) != (s.sink.flushAfter > 0) {
		set.Failf("sink.buffer-flush.max-rows", "must be set together with sink.buffer-flush.interval, both above zero")
	}
}
