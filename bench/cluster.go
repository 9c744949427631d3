package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const clusterSize = 3

// clusterCases has the window sum as SQL, which is combined before the shuffle, and as a module's reduce, which is not.
// The input is keyed by sensor, so Kafka Streams shuffles nothing; weir shuffles all the same.
func clusterCases() []benchCase {
	streams := windowOnStreams().sides[1]
	script := func(_ *harness, t trial, r route) ([]string, error) {
		path, err := writeScript(t, "window.sql", r.tables(bounded, "exactly-once", nil))
		return []string{"sql", path}, err
	}
	reduce := func(h *harness, t trial, r route) ([]string, error) {
		return []string{
			"run", module("sensors"), "--time", "ts", "--max-delay", "1s", "--window", "tumble:1m",
			"--from", "kafka://" + r.brokers + "/" + r.from + "?scan.bounded.mode=" + bounded, "--to", "kafka://" + r.brokers + "/" + r.to,
		}, h.cacheModule(t, module("sensors"))
	}
	recovery := side{name: "weir-cluster-recovery", measure: withBroker(recoveryFromKill)}
	return []benchCase{
		clusterCase("sql", streams, script),
		clusterCase("module", streams, reduce),
		{"cluster-recovery", "kafka", []side{recovery}, func(m []sample) []figure {
			return []figure{
				{"From a kill until the next window's results are all committed", m[0].Extra["recovery_seconds"], " s", atMost, 15},
				{"From a window's end until then, with no kill", m[0].Extra["latency_seconds"], " s", untargeted, 0},
			}
		}},
	}
}

func clusterCase(name string, streams side, job func(*harness, trial, route) ([]string, error)) benchCase {
	with := func(name string, run func(*harness, trial, route, []string) (sample, error)) side {
		return onTopics(name, streams.input, func(h *harness, t trial, r route) (sample, error) {
			args, err := job(h, t, r)
			if err != nil {
				return sample{}, err
			}
			return run(h, t, r, args)
		})
	}
	alone := with("weir-alone-"+name, func(h *harness, t trial, _ route, args []string) (sample, error) {
		return h.runWeir(t, append(args, "--state", t.path("state"))...)
	})
	return benchCase{"cluster-" + name, "kafka", []side{with("weir-cluster-"+name, runCluster), alone, streams}, func(m []sample) []figure {
		return []figure{
			{"CPU per record, three processes ÷ one", m[0].cpuPerRecord() / m[1].cpuPerRecord(), "×", atMost, 2},
			{"CPU per record, Kafka Streams ÷ three processes", m[2].cpuPerRecord() / m[0].cpuPerRecord(), "×", atLeast, 3},
			{"Shuffled per record", m[0].Extra["shuffled_bytes"] / m[0].Records, " bytes", untargeted, 0},
		}
	}}
}

// A member is one process of a cluster, with a folder of its own for its summary.
type member struct {
	*process
	trial trial
}

// startCluster returns the processes that it has started, even with an error.
func (h *harness) startCluster(t trial, r route, args []string) (members []member, err error) {
	for i := range clusterSize {
		m := member{trial: t}
		m.trial.name, m.trial.dir = fmt.Sprint(t.name, "-", i), t.path(fmt.Sprint(i))
		if err := os.Mkdir(m.trial.dir, 0o755); err != nil {
			return members, err
		}
		if m.process, err = h.startWeir(m.trial, append(args, "--cluster", r.to, "--state", t.path("state")), nil); err != nil {
			return members, err
		}
		members = append(members, m)
	}
	return members, nil
}

// runCluster adds up the processes' CPU time, memory and shuffled bytes.
func runCluster(h *harness, t trial, r route, args []string) (sample, error) {
	members, err := h.startCluster(t, r, args)
	total := sample{Records: float64(t.records), Extra: map[string]float64{}}
	for _, m := range members {
		s, failure := finishWeir(m.process, m.trial)
		err = errors.Join(err, failure)
		total.Seconds, total.CPUSeconds, total.PeakBytes = max(total.Seconds, s.Seconds), total.CPUSeconds+s.CPUSeconds, total.PeakBytes+s.PeakBytes
		total.Extra["shuffled_bytes"] += s.Extra["shuffled_bytes"]
	}
	return total, err
}

// In the recovery case a minute of event time passes each second, so a window ends each second.
const (
	liveSensors = 100
	// The cluster has settled once a window after the first few is complete within calmSeconds.
	warmUpWindows, calmSeconds = 5, 5
)

func recoveryFromKill(h *harness, t trial, b *broker) (sample, error) {
	r, script, err := b.liveRoute(t, "window.sql", "exactly-once")
	if err != nil {
		return sample{}, err
	}
	members, err := h.startCluster(t, r, []string{"sql", script})
	var s sample
	if err == nil {
		s, err = b.timeRecovery(r, func() { _ = members[0].Process.Kill() })
	}
	for i, m := range members {
		_ = m.Process.Signal(syscall.SIGTERM)
		if _, failure := m.wait(); i > 0 {
			err = errors.Join(err, failure)
		}
	}
	return s, errors.Join(err, b.adoptShuffles(t))
}

// adoptShuffles has close delete the topics of a cluster that has not finished.
func (b *broker) adoptShuffles(t trial) error {
	data, err := os.ReadFile(t.path("state/cluster.json"))
	var charter struct {
		Topics []string `json:"shuffle_topics"`
	}
	if err == nil {
		err = json.Unmarshal(data, &charter)
	}
	b.scratch = append(b.scratch, charter.Topics...)
	return err
}

// timeRecovery kills at the end of a window, and waits for every sensor's result, and so for every task.
func (b *broker) timeRecovery(r route, kill func()) (sample, error) {
	consumer, err := b.consumer(r.to, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return sample{}, err
	}
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(b.ctx, 2*time.Minute)
	defer cancel()
	started := time.Now()
	go b.produceLive(ctx, r.from, started)
	results, delays := map[int]int{}, map[int]float64{}
	var calmWindow, killedWindow int
	for killedWindow == 0 || delays[killedWindow] == 0 {
		fetches := consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return sample{}, fmt.Errorf("waiting for the results after the kill: %w", err)
		}
		for record := range fetches.RecordsAll() {
			var result struct {
				End string `json:"window_end"`
			}
			err := json.Unmarshal(record.Value, &result)
			end, parseErr := time.ParseInLocation(time.DateTime, result.End, time.Local)
			if err := errors.Join(err, parseErr); err != nil {
				return sample{}, err
			}
			window := int(end.Sub(time.UnixMilli(epochMillis)) / time.Minute)
			if results[window]++; results[window] < liveSensors {
				continue
			}
			delays[window] = time.Since(started).Seconds() - float64(window)
			if killedWindow == 0 && window > warmUpWindows && delays[window] < calmSeconds {
				calmWindow, killedWindow = window, int(time.Since(started)/time.Second)+1
				time.AfterFunc(time.Until(started.Add(time.Duration(killedWindow)*time.Second)), kill)
			}
		}
	}
	return sample{Records: 1, Seconds: time.Since(started).Seconds(), Extra: map[string]float64{
		"recovery_seconds": delays[killedWindow], "latency_seconds": delays[calmWindow], notThroughput: 1,
	}}, nil
}

// produceLive sends a reading of each sensor every ten milliseconds. One that fails shows as a result that never comes.
func (b *broker) produceLive(ctx context.Context, topic string, started time.Time) {
	for due := time.Duration(0); ctx.Err() == nil; due += 10 * time.Millisecond {
		time.Sleep(time.Until(started.Add(due)))
		for sensor := range liveSensors {
			value := fmt.Appendf(nil, readingAsJSON, sensor, epochMillis+60*due.Milliseconds(), 1, "north", true)
			b.client.Produce(ctx, &kgo.Record{Topic: topic, Partition: int32(sensor % partitions()), Value: value}, nil)
		}
	}
}
