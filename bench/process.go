package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A process is a command whose time and memory are measured by the kernel.
type process struct {
	*exec.Cmd
	stderr  transcript
	started time.Time
}

func (h *harness) command(name string, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(h.ctx, name, args...)}
	p.Stderr = &p.stderr
	if h.verbose {
		log.Print(p.Cmd)
	}
	return p
}

func (p *process) start() error {
	// On Linux a child's peak memory starts at its parent's, so shed ours and reset that peak.
	debug.FreeOSMemory()
	if runtime.GOOS == "linux" {
		if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
			return err
		}
	}
	p.started = time.Now()
	return p.Start()
}

func (p *process) wait() (sample, error) {
	if err := p.Wait(); err != nil {
		return sample{}, fmt.Errorf("%v: %w\n%s", p.Cmd, err, p.stderr.String())
	}
	peak := float64(p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "linux" {
		peak *= 1024
	}
	return sample{
		Seconds:    time.Since(p.started).Seconds(),
		CPUSeconds: (p.ProcessState.UserTime() + p.ProcessState.SystemTime()).Seconds(),
		PeakBytes:  peak,
	}, nil
}

func (p *process) run() (sample, error) {
	if err := p.start(); err != nil {
		return sample{}, err
	}
	return p.wait()
}

// A transcript is output that can be read while the process writes it.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
