package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
)

// A benchCase runs its sides in turn and draws figures from their medians.
type benchCase struct {
	name, group string
	sides       []side
	figures     func(medians []sample) []figure
}

// A side is one thing that is measured. Cases that share a side share its runs.
type side struct {
	name    string
	peer    bool
	input   dataset                     // zero if the side makes its own input
	prepare func(*harness, trial) error // optional: slow work that measure would otherwise do first
	measure func(*harness, trial) (sample, error)
}

// A trial is one run of a side.
type trial struct {
	name    string
	dir     string // empty at the start, and removed after a run that succeeds
	out     string // a folder yet to be made, for the results of a job from file to file
	input   string
	records int
	lines   int
}

func (t trial) path(name string) string { return filepath.Join(t.dir, name) }

// A sample is what one trial measured.
type sample struct {
	Records    float64
	Seconds    float64
	CPUSeconds float64
	PeakBytes  float64
	Output     digest             // zero if the side's results are not compared
	Extra      map[string]float64 // weir's closing summary, and what only this side measures
}

func (s sample) rate() float64         { return s.Records / s.Seconds }
func (s sample) cpuPerRecord() float64 { return s.CPUSeconds / s.Records }

type result struct {
	benchCase
	medians []sample
	runs    []int
}

type harness struct {
	ctx              context.Context
	dir, out         string
	runs, peerRuns   int
	scale            float64
	peerSettings     string
	profile, verbose bool

	samples       map[string][]sample // by side, of this invocation
	peerClassPath string
	server        string // the one that is running
}

func (h *harness) prepare(cases []benchCase) error {
	for _, c := range cases {
		for _, s := range c.sides {
			t, err := h.load(s.input)
			if err == nil && s.prepare != nil {
				err = s.prepare(h, t)
			}
			if err != nil {
				return err
			}
		}
	}
	return h.buildPeers()
}

func (h *harness) runCase(c benchCase) (result, error) {
	for round := range max(h.runs, h.peerRuns) {
		for _, s := range c.sides {
			if round < h.wantedRuns(s) && round >= len(h.samples[s.name]) {
				if err := h.runSide(s); err != nil {
					return result{}, fmt.Errorf("%s: %w", s.name, err)
				}
			}
		}
	}
	r := result{benchCase: c}
	var all []sample
	for _, s := range c.sides {
		samples, err := h.saved(s)
		if err != nil {
			return result{}, err
		}
		all = append(all, samples...)
		r.medians = append(r.medians, medianSample(samples))
		r.runs = append(r.runs, len(samples))
	}
	return r, checkAgreement(all)
}

func (h *harness) wantedRuns(s side) int {
	if s.peer {
		return h.peerRuns
	}
	return h.runs
}

func (h *harness) runSide(s side) error {
	t, err := h.load(s.input)
	if err != nil {
		return err
	}
	t.name, t.dir, t.out = s.name, filepath.Join(h.dir, "work", s.name), filepath.Join(h.out, "weir-bench-"+s.name)
	defer os.RemoveAll(t.out)
	if err := errors.Join(os.RemoveAll(t.dir), os.MkdirAll(t.dir, 0o755), os.RemoveAll(t.out)); err != nil {
		return err
	}
	got, err := s.measure(h, t)
	if err != nil {
		return err
	}
	log.Printf("%-28s %6.2f s, %8.0f ns of CPU per record, %5.0f MB",
		s.name, got.Seconds, got.cpuPerRecord()*1e9, got.PeakBytes/1e6)
	if h.samples == nil {
		h.samples = map[string][]sample{}
	}
	h.samples[s.name] = append(h.samples[s.name], got)
	// Removing the output now keeps its write-back out of the next run.
	return errors.Join(h.save(s), os.RemoveAll(t.dir))
}

func (h *harness) savedPath(s side) string {
	return filepath.Join(h.dir, "results", fmt.Sprint("scale-", h.scale), s.name+".json")
}

func (h *harness) save(s side) error {
	data, err := json.MarshalIndent(h.samples[s.name], "", "  ")
	if err != nil {
		return err
	}
	return writeFile(h.savedPath(s), data)
}

func (h *harness) saved(s side) (samples []sample, err error) {
	data, err := os.ReadFile(h.savedPath(s))
	if err != nil {
		return nil, fmt.Errorf("%s has no saved results at this scale; give it a run", s.name)
	}
	return samples, json.Unmarshal(data, &samples)
}

func checkAgreement(samples []sample) error {
	var first digest
	for _, s := range samples {
		switch {
		case s.Output == digest{}:
		case first == digest{}:
			first = s.Output
		case s.Output.Rows != first.Rows || s.Output.Sum != first.Sum:
			return fmt.Errorf("the results differ:\n  %v\n  %v", first, s.Output)
		}
	}
	return nil
}

// medianSample takes each median by itself. Times are compared per record, since the share of the
// input over which a peer is timed varies a little.
func medianSample(samples []sample) sample {
	of := func(value func(sample) float64) float64 {
		values := make([]float64, len(samples))
		for i, s := range samples {
			values[i] = value(s)
		}
		slices.Sort(values)
		return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	records := samples[0].Records
	m := sample{
		Records:    records,
		Seconds:    records / of(sample.rate),
		CPUSeconds: records * of(sample.cpuPerRecord),
		PeakBytes:  of(func(s sample) float64 { return s.PeakBytes }),
		Extra:      map[string]float64{},
	}
	for name := range samples[0].Extra {
		m.Extra[name] = of(func(s sample) float64 { return s.Extra[name] })
	}
	return m
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}
