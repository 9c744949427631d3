// Package runner runs a job as a process does: with signals, a terminal, swaps and a status page.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/host/cluster"
	"github.com/weirstream/weir/host/wasm"
	"github.com/weirstream/weir/internal/exit"
	"github.com/weirstream/weir/internal/job"
	"github.com/weirstream/weir/internal/report"
	"github.com/weirstream/weir/internal/status"
	"github.com/weirstream/weir/plan"
)

// Options are what the flags of `weir run` and `weir sql` say.
type Options struct {
	Spec    job.Spec
	Config  host.Config
	Cluster cluster.Config
	// Connectors makes those that the job may name.
	Connectors func(stdout, stderr io.Writer) []connectors.Connector

	Watch, Quiet, JSONLogs               bool
	HTTPAddress, SummaryFile, CPUProfile string
}

// Run runs the job. Its error is for exit.Report.
func (o *Options) Run(ctx context.Context) error {
	// With SIGPIPE ignored, a closed pipe is an error that the sink sees, and the job ends in good order.
	signal.Ignore(syscall.SIGPIPE)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(host.MemoryLimit() / 10 * 8)
	}
	terminal := newTerminal(o)
	o.Spec.Connectors, o.Spec.Stdin = o.Connectors(terminal.stdout, terminal.stderr), os.Stdin
	o.Spec.Wasm.Log, o.Spec.Wasm.CacheDir = terminal.log, wasm.DefaultCacheDir()
	o.Config.Connectors, o.Config.Log = o.Spec.Connectors, terminal.log
	return terminal.explain(o.serveAndRun(ctx, terminal))
}

func (o *Options) serveAndRun(ctx context.Context, terminal *terminal) error {
	if o.HTTPAddress == "" || o.Config.Check {
		return o.loadAndRun(ctx, terminal, func(func() []host.Status) {})
	}
	server, err := status.Listen(o.HTTPAddress, terminal.log)
	if err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	defer server.Close()
	o.Config.Sample = true
	terminal.log.Info("serving the status page", "url", server.URL())
	return o.loadAndRun(ctx, terminal, server.Watch)
}

// loadAndRun calls watch once the job is open.
func (o *Options) loadAndRun(ctx context.Context, terminal *terminal, watch func(func() []host.Status)) error {
	if err := o.checkOwnFiles(); err != nil {
		return err
	}
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	loaded, err := o.Spec.Load(ctx)
	if err != nil {
		return err
	}
	reloader := &job.Reloader{Spec: &o.Spec, Loaded: loaded, Watch: o.Watch, Log: terminal.log, Complain: terminal.complain}
	defer func() { reloader.Loaded.Close() }()
	if o.Config.DeadLetters = loaded.DeadLetters; loaded.ReadsStdin() {
		o.Config.Stdin = os.Stdin
	}
	o.Config.State, o.Config.StateOptions = loaded.State, loaded.StateOptions

	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	opened := make(chan engine, 1)
	stopOnSignal(ctx, opened, abandon, terminal.log)
	running, err := o.open(ctx, loaded.Plan)
	if err != nil {
		return err
	}
	opened <- running
	terminal.start(running.Status())
	if o.Config.Check {
		report.Plan(os.Stdout, running.Status())
	}
	if o.Config.Check || running.Status().Finished {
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
	err = o.profile(func() error { return terminal.follow(running, func() error { return running.Run(ctx) }) })
	abandon(nil)
	reloading.Wait()
	last := running.Status()
	if err = errors.Join(err, running.Close(), o.writeSummary(last)); err != nil {
		return exit.Failed(err)
	}
	terminal.end(last)
	return nil
}

// engine is a job on one machine, or this process's part of a cluster.
type engine interface {
	Run(context.Context) error
	Stop()
	Status() host.Status
	Close() error
}

func (o *Options) open(ctx context.Context, p *plan.Job) (engine, error) {
	switch {
	case o.Cluster == cluster.Config{}:
		return host.Open(ctx, p, o.Config)
	case o.Cluster.Name == "":
		return nil, errors.New("--shuffle-partitions needs --cluster")
	case o.Watch:
		return nil, fmt.Errorf("--watch: %w", job.ErrNoSwap)
	}
	return cluster.Open(ctx, p, o.Config, o.Cluster)
}

// stopOnSignal stops the job in good order at the first SIGINT or SIGTERM, and abandons it at the second.
func stopOnSignal(ctx context.Context, opened <-chan engine, abandon func(error), log *slog.Logger) {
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
