package main

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"
)

// Inputs are sized so that Flink is timed for just over 20 s on the machine in docs/performance.md.
var (
	english      = dataset{"english.jsonl", 60_000_000, writeEnglish}
	readingsJSON = dataset{"readings.jsonl", 90_000_000, readingsIn(readingAsJSON)}

	flinkWordCount = flinkOnFile("flink-wordcount", english, "", "api=datastream", "job=wordcount")
	flinkSensors   = flinkOnFile("flink-sensors", readingsJSON, "window.sql", "api=datastream", "job=window")
)

func coreCases() []benchCase {
	return []benchCase{
		againstFlink("wordcount", english, flinkWordCount, 5),
		againstFlink("wordsum", english, flinkWordCount, 7),
		againstFlink("sensors", readingsJSON, flinkSensors, 10),
		flatMemory("wordcount", english),
		flatMemory("wordsum", english),
		flatMemory("sensors", readingsJSON),
		twoCores("wordcount", english),
		twoCores("sensors", readingsJSON),
		{name: "startup", group: "core", sides: []side{{name: "weir-startup", measure: firstResult}},
			figures: func(m []sample) []figure {
				return []figure{{"Start to first result, module cached", m[0].Seconds, " s", atMost, 0.3}}
			}},
	}
}

func againstFlink(name string, input dataset, flink side, target float64) benchCase {
	return benchCase{name, "core", []side{weirModule("weir-"+name, name, input), flink},
		func(m []sample) []figure {
			return []figure{speedup(viaGo, m[0], m[1], target), {"Peak memory", m[0].PeakBytes / 1e6, " MB", atMost, 200}}
		}}
}

// The ways to reach the engine, each of which has a geometric mean.
const (
	viaSQL  = "SQL"
	viaGo   = "Go module"
	viaRust = "Rust module"
)

func speedupLabel(via string) string { return via + ": records/s ÷ Flink's" }

func speedup(via string, weir, flink sample, target float64) figure {
	return figure{speedupLabel(via), weir.rate() / flink.rate(), "×", atLeast, target}
}

// ratios compares weir, the first side, with the second.
func ratios(m []sample, peer string, target float64) []figure {
	return []figure{
		{"Records/s, weir ÷ " + peer, m[0].rate() / m[1].rate(), "×", atLeast, target},
		{"CPU per record, " + peer + " ÷ weir", m[1].cpuPerRecord() / m[0].cpuPerRecord(), "×", untargeted, 0},
	}
}

func flatMemory(name string, input dataset) benchCase {
	tenth := weirModule("weir-"+name+"-tenth", name, input.sized(input.records/10))
	return benchCase{name + "-memory", "core", []side{weirModule("weir-"+name, name, input), uncompared(tenth)},
		func(m []sample) []figure {
			return []figure{{"Peak memory at ten times the input", m[0].PeakBytes / m[1].PeakBytes, "×", atMost, 1.2}}
		}}
}

// uncompared is for a side whose input, and so whose results, differ from the others' in its case.
func uncompared(s side) side {
	measure := s.measure
	s.measure = func(h *harness, t trial) (sample, error) {
		got, err := measure(h, t)
		got.Output = digest{}
		return got, err
	}
	return s
}

func twoCores(name string, input dataset) benchCase {
	onCores := func(cores int) side {
		return side{name: fmt.Sprintf("weir-%s-%d-core", name, cores), input: input.sized(30_000_000),
			measure: func(h *harness, t trial) (sample, error) {
				if err := h.cacheModule(t, module(name)); err != nil {
					return sample{}, err
				}
				args := append(windowedArgs(t, name), "--parallelism", fmt.Sprint(cores))
				p, err := h.startWeir(t, args, func(p *process) error {
					p.Env = append(p.Environ(), fmt.Sprint("GOMAXPROCS=", cores))
					return nil
				})
				if err != nil {
					return sample{}, err
				}
				s, err := finishWeir(p, t)
				return withOutput(s, err, t.out)
			}}
	}
	return benchCase{name + "-cores", "core", []side{onCores(2), onCores(1)}, func(m []sample) []figure {
		return []figure{
			{"CPU per record, two cores ÷ one", m[0].cpuPerRecord() / m[1].cpuPerRecord(), "×", atMost, 1.2},
			{"Records/s, two cores ÷ one", m[0].rate() / m[1].rate(), "×", untargeted, 0},
		}
	}}
}

func firstResult(h *harness, t trial) (sample, error) {
	if err := h.cacheModule(t, module("wordcount")); err != nil {
		return sample{}, err
	}
	var stdout io.Reader
	p, err := h.startWeir(t, []string{"run", module("wordcount"), "--window", "tumble:5s"}, func(p *process) (err error) {
		p.Stdin = strings.NewReader("weir\n")
		stdout, err = p.StdoutPipe()
		return err
	})
	if err != nil {
		return sample{}, err
	}
	first, _ := bufio.NewReader(stdout).ReadString('\n')
	elapsed := time.Since(p.started)
	_, _ = io.Copy(io.Discard, stdout)
	s, err := finishWeir(p, t)
	if err != nil {
		return s, err
	}
	if !strings.Contains(first, `"weir"`) {
		return s, fmt.Errorf("the first result is %q, not the count of the word weir", first)
	}
	s.Records, s.Seconds, s.Extra[notThroughput] = 1, elapsed.Seconds(), 1
	return s, nil
}
