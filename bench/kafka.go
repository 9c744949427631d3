package main

import (
	"fmt"
	"slices"
	"strings"
)

// javaClientSettings let the Java clients work in large batches, which their defaults do not.
var javaClientSettings = []string{
	"consumer.max.poll.records=10000", "consumer.max.partition.fetch.bytes=4194304",
	"consumer.receive.buffer.bytes=-1", "producer.batch.size=262144", "producer.linger.ms=20",
	"producer.transaction.timeout.ms=60000",
}

func kafkaCases() []benchCase {
	flink := []string{"api=datastream", "execution.checkpointing.interval=1s", "execution.checkpointing.storage=filesystem"}
	return []benchCase{
		topicToTopic("filter", "flink", "Flink", 30_000_000, flink),
		topicToTopic("window", "flink", "Flink", 30_000_000, flink),
		topicToTopic("filter", "streams", "Kafka Streams", 20_000_000, streamsSettings()),
		windowOnStreams(),
		latencyCase(),
	}
}

func streamsSettings() []string {
	return []string{
		"api=streams", "commit.interval.ms=1000",
		fmt.Sprint("num.stream.threads=", partitions()), fmt.Sprint("partitions=", partitions()),
		"default.dsl.store=in_memory", "statestore.cache.max.bytes=100000000",
	}
}

func windowOnStreams() benchCase {
	return topicToTopic("window", "streams", "Kafka Streams", 10_000_000, streamsSettings())
}

// A route is the pair of topics of one trial.
type route struct{ brokers, from, to string }

func topicToTopic(job, peer, peerTitle string, records int, settings []string) benchCase {
	input := readingsJSON.sized(records)
	weir := onTopics(fmt.Sprintf("weir-kafka-%s-%dm", job, records/1e6), input, func(h *harness, t trial, r route) (sample, error) {
		script, err := writeScript(t, job+".sql", r.tables(bounded, "exactly-once", nil))
		if err != nil {
			return sample{}, err
		}
		return h.runWeir(t, "sql", script, "--state", t.path("state"))
	})
	other := onTopics(peer+"-kafka-"+job, input, func(h *harness, t trial, r route) (sample, error) {
		all := h.peerSettingsFor(slices.Concat(javaClientSettings, settings, []string{
			"job=" + job, "brokers=" + r.brokers, "from=" + r.from, "to=" + r.to,
			"state.dir=" + t.path("state"), "execution.checkpointing.dir=file://" + t.path("state"),
		})...)
		script, err := writeScript(t, job+".sql", r.tables(bounded, "exactly-once", all))
		if err != nil {
			return sample{}, err
		}
		return h.runPeer(t, append(all, "script="+script))
	})
	other.peer = true
	return benchCase{"kafka-" + job + "-" + peer, "kafka", []side{weir, other}, func(m []sample) []figure {
		figures := ratios(m, peerTitle, 1)
		figures[1].bound, figures[1].target = atLeast, 5
		return figures
	}}
}

// onTopics is a side that reads a full topic and writes an empty one.
func onTopics(name string, input dataset, run func(*harness, trial, route) (sample, error)) side {
	fill := func(h *harness, t trial) (*broker, string, error) {
		b, err := h.connectKafka()
		if err != nil {
			return nil, "", err
		}
		from, err := b.inputTopic(t)
		if err != nil {
			b.close()
		}
		return b, from, err
	}
	prepare := func(h *harness, t trial) error {
		b, _, err := fill(h, t)
		if err == nil {
			b.close()
		}
		return err
	}
	return side{name: name, input: input, prepare: prepare, measure: func(h *harness, t trial) (sample, error) {
		b, from, err := fill(h, t)
		if err != nil {
			return sample{}, err
		}
		defer b.close()
		to, err := b.scratchTopic()
		if err != nil {
			return sample{}, err
		}
		s, err := run(h, t, route{b.address, from, to})
		if err == nil {
			s.Output, err = b.digestTopic(to)
		}
		return s, err
	}}
}

const (
	bounded = "latest-offset"
	endless = "unbounded"
)

// tables turns settings such as producer.linger.ms=20 into properties of the table that they suit.
func (r route) tables(end, guarantee string, settings []string) tables {
	options := func(topic, client string) string {
		text := fmt.Sprintf("'connector' = 'kafka', 'format' = 'json', 'topic' = '%s', 'properties.bootstrap.servers' = '%s'",
			topic, r.brokers)
		for _, s := range settings {
			if property, ok := strings.CutPrefix(s, client+"."); ok {
				text += ", 'properties." + strings.Replace(property, "=", "' = '", 1) + "'"
			}
		}
		return text
	}
	return tables{
		Source: options(r.from, "consumer") + ", 'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = '" + end + "'",
		Sink: options(r.to, "producer") + ", 'sink.delivery-guarantee' = '" + guarantee +
			"', 'sink.transactional-id-prefix' = '" + r.to + "'",
	}
}
