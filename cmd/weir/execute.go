package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/host/cluster"
	"github.com/weirstream/weir/host/wasm"
	"github.com/weirstream/weir/internal/job"
	"github.com/weirstream/weir/internal/report"
	"github.com/weirstream/weir/internal/status"
	"github.com/weirstream/weir/plan"
)

// execute runs the job that the flags describe.
func (v *invocation) execute(ctx context.Context) error {
	// With SIGPIPE ignored, a closed pipe is an error that the sink sees, and the job ends in good order.
	signal.Ignore(syscall.SIGPIPE)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(host.MemoryLimit() / 10 * 8)
	}
	terminal := newTerminal(v)
	v.spec.Connectors, v.spec.Stdin = builtInConnectors(terminal.stdout, terminal.stderr), os.Stdin
	v.spec.Wasm.Log, v.spec.Wasm.CacheDir = terminal.log, wasm.DefaultCacheDir()
	v.config.Connectors, v.config.Log = v.spec.Connectors, terminal.log
	return terminal.explain(v.serveAndRun(ctx, terminal))
}

func (v *invocation) serveAndRun(ctx context.Context, terminal *terminal) error {
	if v.httpAddress == "" || v.config.Check {
		return v.loadAndRun(ctx, terminal, func(func() []host.Status) {})
	}
	server, err := status.Listen(v.httpAddress, terminal.log)
	if err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	defer server.Close()
	v.config.Sample = true
	terminal.log.Info("serving the status page", "url", server.URL())
	return v.loadAndRun(ctx, terminal, server.Watch)
}

// loadAndRun calls watch once the job is open.
func (v *invocation) loadAndRun(ctx context.Context, terminal *terminal, watch func(func() []host.Status)) error {
	if err := v.checkOwnFiles(); err != nil {
		return err
	}
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	loaded, err := v.spec.Load(ctx)
	if err != nil {
		return err
	}
	reloader := &job.Reloader{Spec: &v.spec, Loaded: loaded, Watch: v.watch, Log: terminal.log, Complain: terminal.complain}
	defer func() { reloader.Loaded.Close() }()
	if v.config.DeadLetters = loaded.DeadLetters; loaded.ReadsStdin() {
		v.config.Stdin = os.Stdin
	}
	v.config.State, v.config.StateOptions = loaded.State, loaded.StateOptions

	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	opened := make(chan runner, 1)
	stopOnSignal(ctx, opened, abandon, terminal.log)
	running, err := v.open(ctx, loaded.Plan)
	if err != nil {
		return err
	}
	opened <- running
	terminal.start(running.Status())
	if v.config.Check {
		report.Plan(os.Stdout, running.Status())
	}
	if v.config.Check || running.Status().Finished {
		return running.Close()
	}

	if whole, ok := running.(*host.Job); ok {
		watch(func() []host.Status { return []host.Status{whole.Status()} })
		reloader.Job = whole
	} else {
		watch(func() []host.Status { return running.Status().Tasks })
	}
	var reloading sync.WaitGroup
	reloading.Go(func() { reloader.Run(ctx, hangups) })
	err = v.profile(func() error { return terminal.follow(running, func() error { return running.Run(ctx) }) })
	abandon(nil)
	reloading.Wait()
	last := running.Status()
	if err = errors.Join(err, running.Close(), v.writeSummary(last)); err != nil {
		return failure{err}
	}
	terminal.end(last)
	return nil
}

// runner is a job on one machine, or this process's part of a cluster.
type runner interface {
	Run(context.Context) error
	Stop()
	Status() host.Status
	Close() error
}

func (v *invocation) open(ctx context.Context, p *plan.Job) (runner, error) {
	switch {
	case v.cluster == cluster.Config{}:
		return host.Open(ctx, p, v.config)
	case v.cluster.Name == "":
		return nil, errors.New("--shuffle-partitions needs --cluster")
	case v.watch:
		return nil, fmt.Errorf("--watch: %w", job.ErrNoSwap)
	}
	return cluster.Open(ctx, p, v.config, v.cluster)
}

// stopOnSignal stops the job in good order at the first SIGINT or SIGTERM, and abandons it at the second.
func stopOnSignal(ctx context.Context, opened <-chan runner, abandon func(error), log *slog.Logger) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		for {
			select {
			case <-ctx.Done():
				return
			case <-signals:
			}
			select {
			case running := <-opened:
				log.Info("stopping; a second signal stops at once")
				running.Stop()
			default:
				abandon(errors.New("interrupted"))
			}
		}
	}()
}

// checkOwnFiles keeps what is written outside of any sink off the files that the job reads. --summary and
// --cpu-profile are easily taken for switches.
func (v *invocation) checkOwnFiles() error {
	from, _, _ := strings.Cut(v.spec.From, "?")
	isRead := func(written os.FileInfo) bool {
		return written.Mode().IsRegular() && slices.ContainsFunc([]string{from, v.spec.Script, v.spec.Tables, v.spec.ConfigFile}, func(path string) bool {
			read, err := os.Stat(path)
			return err == nil && os.SameFile(read, written)
		})
	}
	if stdout, err := os.Stdout.Stat(); err == nil && isRead(stdout) {
		return errors.New("standard output goes to a file that the job reads; redirect it to another")
	}
	for _, path := range []string{v.summaryFile, v.cpuProfile} {
		if written, err := os.Stat(path); err == nil && (isRead(written) || filepath.Ext(path) == ".wasm") {
			return fmt.Errorf("--summary and --cpu-profile take a file to write, and %s would be replaced; name another", path)
		}
	}
	return nil
}

func (v *invocation) profile(work func() error) error {
	if v.cpuProfile == "" {
		return work()
	}
	f, err := os.Create(v.cpuProfile)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := pprof.StartCPUProfile(f); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return work()
}

func (v *invocation) writeSummary(s host.Status) error {
	if v.summaryFile == "" {
		return nil
	}
	data, err := json.Marshal(report.Total(s))
	if err != nil {
		return err
	}
	return os.WriteFile(v.summaryFile, append(data, '\n'), 0o644)
}
