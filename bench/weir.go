package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const weirPath = "bin/weir"

func module(name string) string { return filepath.Join("bin", "udfs", name+".wasm") }

// startWeir starts bin/weir, after an optional adjustment to the command.
func (h *harness) startWeir(t trial, args []string, adjust func(*process) error) (*process, error) {
	for _, arg := range append([]string{weirPath}, args...) {
		if arg == weirPath || strings.HasSuffix(arg, ".wasm") {
			if _, err := os.Stat(arg); err != nil {
				return nil, fmt.Errorf("%w; run make (and make rust for the Rust module) in the repository's root", err)
			}
		}
	}
	args = append(args, "--summary", t.path("summary.json"))
	if h.profile {
		profile := filepath.Join(h.dir, "profiles", t.name+".pprof")
		if err := writeFile(profile, nil); err != nil {
			return nil, err
		}
		args = append(args, "--cpu-profile", profile)
	}
	p := h.command(weirPath, args...)
	if adjust != nil {
		if err := adjust(p); err != nil {
			return nil, err
		}
	}
	return p, p.start()
}

// runWeir measures the whole process, start-up included.
func (h *harness) runWeir(t trial, args ...string) (sample, error) {
	p, err := h.startWeir(t, args, nil)
	if err != nil {
		return sample{}, err
	}
	return finishWeir(p, t)
}

func finishWeir(p *process, t trial) (sample, error) {
	s, err := p.wait()
	if err != nil {
		return s, err
	}
	data, err := os.ReadFile(t.path("summary.json"))
	if err != nil {
		return s, err
	}
	var summary map[string]any
	if err := json.Unmarshal(data, &summary); err != nil {
		return s, err
	}
	s.Records, s.Extra = float64(t.records), map[string]float64{}
	for name, value := range summary {
		if number, ok := value.(float64); ok {
			s.Extra[name] = number
		}
	}
	return s, nil
}

// cacheModule runs a module on no input, which leaves its machine code in weir's cache.
func (h *harness) cacheModule(t trial, path string) error {
	_, err := h.runWeir(t, "run", path, "--to", "blackhole")
	return err
}

// windowedArgs is the job of the headline cases: one-minute windows in event time, file to file.
func windowedArgs(t trial, name string, flags ...string) []string {
	if flags == nil {
		flags = []string{"--window", "tumble:1m"}
	}
	return append([]string{"run", module(name), "--from", t.input, "--to", t.out + "/", "--time", "ts", "--max-delay", "1s"}, flags...)
}

// weirModule is a side that runs a module's windowed job. Any flags replace the window.
func weirModule(sideName, name string, input dataset, flags ...string) side {
	return side{name: sideName, input: input, measure: func(h *harness, t trial) (sample, error) {
		if err := h.cacheModule(t, module(name)); err != nil {
			return sample{}, err
		}
		s, err := h.runWeir(t, windowedArgs(t, name, flags...)...)
		return withOutput(s, err, t.out)
	}}
}

func withOutput(s sample, err error, path string) (sample, error) {
	if err == nil {
		s.Output, err = digestFiles(path)
	}
	return s, err
}
