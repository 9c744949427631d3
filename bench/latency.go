package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

const (
	latencyRate    = 10_000           // records per second
	latencyWarmUp  = 20 * latencyRate // records that are not counted, while the broker's JIT works
	latencyRecords = latencyWarmUp + 10*latencyRate
)

func latencyCase() benchCase {
	sides := []side{
		{name: "weir-kafka-latency", measure: withBroker(latencyThroughWeir)},
		{name: "broker-latency", peer: true, measure: withBroker(latencyOfBroker)},
	}
	return benchCase{"kafka-latency", "kafka", sides, func(m []sample) []figure {
		return []figure{
			{"p99, producer to consumer through weir", m[0].Extra["p99_ms"], " ms", atMost, 10},
			{"Median", m[0].Extra["p50_ms"], " ms", untargeted, 0},
			{"p99 of one topic, without weir", m[1].Extra["p99_ms"], " ms", untargeted, 0},
		}
	}}
}

func latencyOfBroker(_ *harness, _ trial, b *broker) (sample, error) {
	topic, err := b.scratchTopic()
	if err != nil {
		return sample{}, err
	}
	return b.measureLatency(topic, topic)
}

func latencyThroughWeir(h *harness, t trial, b *broker) (sample, error) {
	r, script, err := b.liveRoute(t, "filter.sql", "at-least-once")
	if err != nil {
		return sample{}, err
	}
	p, err := h.startWeir(t, []string{"sql", script, "--state", t.path("state")}, nil)
	if err != nil {
		return sample{}, err
	}
	s, err := b.measureLatency(r.from, r.to)
	_ = p.Process.Signal(syscall.SIGTERM)
	_, weirErr := p.wait()
	return s, errors.Join(err, weirErr)
}

// measureLatency writes to one topic at a steady rate and times each record's arrival in another.
func (b *broker) measureLatency(from, to string) (sample, error) {
	consumer, err := b.consumer(to)
	if err != nil {
		return sample{}, err
	}
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	started := time.Now()
	var delays []time.Duration
	group.Go(func() error { return b.produceSteadily(ctx, from, started) })
	group.Go(func() (err error) {
		delays, err = receiveDelays(ctx, consumer, started)
		return err
	})
	if err := group.Wait(); err != nil {
		return sample{}, err
	}
	delays = delays[latencyWarmUp:]
	slices.Sort(delays)
	percentile := func(p int) float64 { return delays[len(delays)*p/100].Seconds() * 1e3 }
	return sample{Records: latencyRecords, Seconds: time.Since(started).Seconds(), Extra: map[string]float64{
		"p50_ms": percentile(50), "p99_ms": percentile(99), notThroughput: 1,
	}}, nil
}

// produceSteadily stamps a record with the time at which it was due, so that a stall which holds
// the producer back still counts.
func (b *broker) produceSteadily(ctx context.Context, topic string, started time.Time) error {
	const perMillisecond = latencyRate / 1000
	produced := kgo.AbortingFirstErrPromise(b.client)
	for i := 0; i < latencyRecords && ctx.Err() == nil; i++ {
		due := time.Duration(i/perMillisecond) * time.Millisecond
		time.Sleep(time.Until(started.Add(due)))
		value := fmt.Appendf(nil, readingAsJSON, i%sensorCount, int64(due), 99, "north", true)
		b.client.Produce(ctx, &kgo.Record{Topic: topic, Partition: int32(i % partitions()), Value: value}, produced.Promise())
	}
	return produced.Err()
}

func receiveDelays(ctx context.Context, consumer *kgo.Client, started time.Time) ([]time.Duration, error) {
	delays := make([]time.Duration, 0, latencyRecords)
	for len(delays) < latencyRecords {
		fetches := consumer.PollFetches(ctx)
		arrived := time.Since(started)
		if err := fetches.Err(); err != nil {
			return nil, fmt.Errorf("after %d records of %d: %w", len(delays), latencyRecords, err)
		}
		for r := range fetches.RecordsAll() {
			var reading struct{ TS time.Duration }
			if err := json.Unmarshal(r.Value, &reading); err != nil {
				return nil, err
			}
			delays = append(delays, arrived-reading.TS)
		}
	}
	return delays, nil
}
