package main

import (
	"bufio"
	"errors"
	"fmt"
	"strconv"
	"syscall"
	"time"
)

// A keySpace is an input for wordsum whose short keys all stay in one open window.
type keySpace struct {
	name          string
	recordsPerKey int
}

const keyedRecords = 100_000_000

var (
	fewKeys  = keySpace{"10k", keyedRecords / 10_000}
	manyKeys = keySpace{"10m", keyedRecords / 10_000_000}
)

func (k keySpace) keys(records int) int { return max(records/k.recordsPerKey, 1) }

// dataset names each key once and then draws keys evenly, so that every checkpoint finds the whole
// state changed.
func (k keySpace) dataset() dataset {
	return dataset{"keys-" + k.name + ".jsonl", keyedRecords, func(out *bufio.Writer, records int) error {
		const keysPerLine = 20
		random, keys := seeded(), k.keys(records)
		var line []byte
		for i := range records {
			key := i
			if i >= keys {
				key = random.IntN(keys)
			}
			line = strconv.AppendInt(append(line, " k"...), int64(key), 10)
			if (i+1)%keysPerLine == 0 || i+1 == records {
				fmt.Fprintf(out, `{"ts":%d,"line":"%s"}`+"\n", epochMillis, line[1:])
				line = line[:0]
			}
		}
		return nil
	}}
}

func (k keySpace) args(t trial, checkpoints bool) []string {
	args := []string{
		"run", module("wordsum"), "--from", t.input, "--to", "blackhole",
		"--time", "ts", "--max-delay", "1s", "--window", "tumble:1m",
	}
	if checkpoints {
		args = append(args, "--state", t.path("state"))
	}
	return args
}

func (k keySpace) run(h *harness, t trial, checkpoints bool) (sample, error) {
	s, err := h.runWeir(t, k.args(t, checkpoints)...)
	if err != nil {
		return s, err
	}
	keys := float64(k.keys(t.records))
	if s.Extra["records_out"] != keys {
		return s, fmt.Errorf("%.0f results for %.0f keys", s.Extra["records_out"], keys)
	}
	s.Extra["keys"] = keys
	return s, nil
}

func (k keySpace) side(checkpoints bool) side {
	name := "weir-" + k.name + "-keys"
	if checkpoints {
		name += "-state"
	}
	return side{name: name, input: k.dataset(), measure: func(h *harness, t trial) (sample, error) {
		if err := h.cacheModule(t, module("wordsum")); err != nil {
			return sample{}, err
		}
		return k.run(h, t, checkpoints)
	}}
}

func stateCases() []benchCase {
	return []benchCase{
		checkpointCost(fewKeys),
		checkpointCost(manyKeys),
		{"key-memory", "state", []side{manyKeys.side(false), manyKeys.side(true), fewKeys.side(false)},
			func(m []sample) []figure {
				perKey := func(s sample) float64 {
					return (s.PeakBytes - m[2].PeakBytes) / (s.Extra["keys"] - m[2].Extra["keys"])
				}
				return []figure{
					{"Peak memory per key", perKey(m[0]), " B", atMost, 64},
					{"The same with checkpoints", perKey(m[1]), " B", atMost, 64},
				}
			}},
		{"restore", "state", []side{{name: "weir-restore", input: manyKeys.dataset(), measure: restore}},
			func(m []sample) []figure {
				label := number(m[0].Extra["keys"]/1e6) + " million keys restore in"
				return []figure{{label, m[0].Extra["restore_seconds"], " s", atMost, 3}}
			}},
		{"swap", "state", []side{{name: "weir-swap", measure: swap}}, func(m []sample) []figure {
			return []figure{{"Longest gap in the results around a swap", m[0].Extra["gap_seconds"], " s", atMost, 0.5}}
		}},
	}
}

func checkpointCost(k keySpace) benchCase {
	return benchCase{"checkpoint-" + k.name, "state", []side{k.side(true), k.side(false)}, func(m []sample) []figure {
		const atStartAndEnd = 3
		return []figure{
			{"Throughput lost to checkpoints", 100 * (1 - m[0].rate()/m[1].rate()), "%", atMost, 10},
			{"Interval reached", m[0].Seconds / max(m[0].Extra["checkpoints"]-atStartAndEnd, 1), " s", untargeted, 0},
		}
	}}
}

// restore stops a job once it holds every key, and runs it again to its end.
func restore(h *harness, t trial) (sample, error) {
	if err := h.cacheModule(t, module("wordsum")); err != nil {
		return sample{}, err
	}
	linesOfKeys := float64(t.lines / manyKeys.recordsPerKey)
	for wait := 2 * time.Second; ; wait *= 2 {
		stopped, err := runFor(h, t, wait, append(manyKeys.args(t, true), "--fresh"))
		if err != nil {
			return sample{}, err
		}
		if stopped.Extra["records_out"] > 0 {
			return sample{}, errors.New("the job ended before it could be stopped; raise -scale")
		}
		if stopped.Extra["records_in"] > linesOfKeys {
			break
		}
	}
	s, err := manyKeys.run(h, t, true)
	if err != nil {
		return s, err
	}
	if s.Extra["restore_seconds"] == 0 {
		return s, errors.New("the second run restored nothing")
	}
	s.Extra[notThroughput] = 1
	return s, nil
}

func runFor(h *harness, t trial, wait time.Duration, args []string) (sample, error) {
	p, err := h.startWeir(t, args, nil)
	if err != nil {
		return sample{}, err
	}
	stop := time.AfterFunc(wait, func() { _ = p.Process.Signal(syscall.SIGTERM) })
	defer stop.Stop()
	return finishWeir(p, t)
}
