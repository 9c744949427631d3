package job

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/internal/project"
)

// Reloader swaps a running job's plan for a fresh load of its spec.
type Reloader struct {
	Spec *Spec
	// Job is nil in a cluster.
	Job *host.Job
	// Loaded is the plan that runs. The reloader closes each plan that it replaces.
	Loaded *Loaded
	// Watch reloads whenever one of the plan's files has changed.
	Watch bool
	Log   *slog.Logger
	// Complain reports a reload that failed.
	Complain func(message string, cause error)
}

const watchInterval = 200 * time.Millisecond

// Run reloads at each signal until ctx is done.
func (r *Reloader) Run(ctx context.Context, signals <-chan os.Signal) {
	var poll <-chan time.Time
	if r.Watch {
		poll = time.Tick(watchInterval)
	}
	loaded := r.Loaded.marks
	seen := loaded
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		case <-poll:
			// A file that is still being written is left until it has stood still for one interval.
			before := seen
			if seen = fingerprint(r.Loaded.files...); slices.Equal(seen, loaded) || !slices.Equal(seen, before) {
				continue
			}
		}
		loaded = fingerprint(r.Loaded.files...)
		if err := r.reload(ctx); err == nil {
			loaded = r.Loaded.marks
			r.Log.Info("swapped in the new module")
		} else if ctx.Err() == nil {
			r.Complain("the new module is refused, and the old one runs on", err)
		}
	}
}

// ErrNoSwap is the refusal to reload a process of a cluster.
var ErrNoSwap = errors.New("a cluster does not swap modules; restart its processes one at a time")

func (r *Reloader) reload(ctx context.Context) error {
	if r.Job == nil {
		return ErrNoSwap
	}
	next, err := r.Spec.Load(ctx)
	if err != nil {
		return err
	}
	if err := r.Job.Swap(next.Plan); err != nil {
		next.Close()
		return err
	}
	r.Loaded.Close()
	r.Loaded = next
	return nil
}

type fileMark struct {
	path           string
	size, modified int64
}

// use notes a file before it is read, so that a save during a build is not missed.
func (l *Loaded) use(path string) {
	l.files, l.marks = append(l.files, path), append(l.marks, fingerprint(path)...)
}

// fingerprint marks files, and the sources in a project's folder.
func fingerprint(paths ...string) []fileMark {
	var marks []fileMark
	for _, path := range paths {
		if stat, err := os.Stat(path); err == nil && stat.IsDir() {
			marks = append(marks, fingerprint(project.Sources(path)...)...)
		} else if err == nil {
			marks = append(marks, fileMark{path, stat.Size(), stat.ModTime().UnixNano()})
		}
	}
	return marks
}
