package runner

import (
	"fmt"
	"io"
	"log/slog"
	"os"

	"golang.org/x/term"

	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/internal/exit"
	"github.com/weirstream/weir/internal/report"
)

// terminal is where a job speaks: results on standard output, and all else on standard error.
type terminal struct {
	stdout, stderr  io.Writer
	log             *slog.Logger
	progress        *report.Progress // nil unless a person is watching
	quiet, jsonLogs bool
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func newTerminal(o *Options) *terminal {
	t := &terminal{stdout: os.Stdout, stderr: os.Stderr, quiet: o.Quiet, jsonLogs: o.JSONLogs}
	// The line would get in the way of someone who types the input.
	typing := o.Spec.Script == "" && (o.Spec.From == "" || o.Spec.From == "-") && isTerminal(os.Stdin)
	if isTerminal(os.Stderr) && !typing && !o.Quiet && !o.JSONLogs && os.Getenv("TERM") != "dumb" {
		t.progress = report.NewProgress(os.Stderr, func() int {
			if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 0 {
				return width
			}
			return 80
		})
		if t.stderr = t.progress.Around(os.Stderr); isTerminal(os.Stdout) {
			t.stdout = t.progress.Around(os.Stdout)
		}
	}
	settings := &slog.HandlerOptions{}
	if o.Quiet {
		settings.Level = slog.LevelWarn
	}
	if t.log = slog.New(slog.NewTextHandler(t.stderr, settings)); o.JSONLogs {
		t.log = slog.New(slog.NewJSONHandler(t.stderr, settings))
	}
	return t
}

func (t *terminal) start(s host.Status) {
	if s.Finished && t.quiet {
		t.log.Warn(report.Start(s)) // The input is not read, which must not pass in silence.
	} else if t.jsonLogs {
		t.log.Info(report.Start(s), "job", s.Name, "guarantee", s.Guarantee.String(), "resumed", s.Resumed)
	} else if !t.quiet {
		fmt.Fprintln(t.stderr, "weir:", report.Start(s))
	}
}

func (t *terminal) follow(job engine, run func() error) error {
	if t.progress != nil {
		defer t.progress.Follow(job.Status)()
	}
	return run()
}

func (t *terminal) end(s host.Status) {
	if t.jsonLogs {
		t.log.Info("the job has ended", "summary", report.Total(s))
	} else if !t.quiet {
		report.Summary(t.stderr, s)
	}
}

// complain shows a cause line by line, as a compiler wrote it.
func (t *terminal) complain(message string, cause error) {
	if t.jsonLogs {
		t.log.Error(message, "cause", cause)
	} else {
		fmt.Fprintf(t.stderr, "weir: %s: %v\n", message, cause)
	}
}

// explain logs an error if logs are JSON, so that all of standard error is.
func (t *terminal) explain(err error) error {
	if err == nil || !t.jsonLogs {
		return err
	}
	t.log.Error(err.Error())
	return exit.Told(err)
}
