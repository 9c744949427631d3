package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/storage"
	"github.com/weirstream/weir/host/checkpoint"
	"github.com/weirstream/weir/plan/options"
)

// load takes the state folder, and reads the manifest that the job resumes from.
func (j *Job) load(g *graph) error {
	j.runID, j.last = cmp.Or(j.config.Run, newRun()), &checkpoint.Manifest{}
	if j.config.State == "" {
		return nil
	}
	settings := options.New(j.config.StateOptions)
	files, err := storage.New(j.config.State, settings)
	if err == nil {
		err = settings.Done()
	}
	if err != nil {
		return fmt.Errorf("state: %w", err)
	}
	j.store = checkpoint.NewStore(files)
	if !j.config.Check {
		if err := j.store.Lock(j.config.Task != ""); err != nil {
			return err
		}
	}
	m, err := j.loadManifest(g)
	// A cluster has checked its tasks' plan already, and has decided who runs them.
	if m == nil || j.store.Locked() || j.config.Check || j.config.Task != "" {
		return cmp.Or(err, j.claim(m))
	}
	if err := j.rehearse(g, m); err != nil {
		return err
	}
	// An owner that runs goes on checkpointing until a claim gets through.
	for range claimAttempts {
		if m, err = j.loadManifest(g); err == nil {
			err = j.claim(m)
		}
		if !errors.Is(err, connectors.ErrTakenOver) {
			break
		}
	}
	return err
}

const claimAttempts = 10

// loadManifest returns nil for a job that starts anew.
func (j *Job) loadManifest(g *graph) (*checkpoint.Manifest, error) {
	m, err := j.store.Load(j.ctx)
	switch {
	case j.config.Fresh:
		return nil, nil
	case m == nil:
		return nil, err
	}
	if err := j.sameEndpoints(m, g); err != nil {
		return nil, j.foreignState(err)
	}
	return m, nil
}

// rehearse tries a job as a check would, so that one that is to be refused does not first fence a process that runs.
// It reads none of m's parts, which that process may remove at any time.
func (j *Job) rehearse(of *graph, m *checkpoint.Manifest) error {
	trial := &Job{config: j.config, ctx: j.ctx, runID: j.runID, scratch: j.scratch}
	trial.config.Check, trial.config.Log = true, slog.New(slog.DiscardHandler)
	g, err := trial.connect(of.plan)
	if err != nil {
		return err
	}
	trial.graph.Store(g)
	letters, err := trial.newDeadLetters()
	if err != nil {
		return err
	}
	for _, out := range append(slices.Clone(g.sinks), letters.out) {
		env := trial.env(out.step.Name)
		env.Fresh, env.RolledBack = true, true
		if err := errors.Join(out.open(j.ctx, env, nil), out.close()); err != nil {
			return err
		}
	}
	if err := trial.build(g); err != nil {
		return err
	}
	if err := sameState(m, g); err != nil {
		return j.foreignState(err)
	} else if m.Finished {
		return nil
	}
	g.restorePositions(m)
	for _, in := range g.sources {
		if !in.ended {
			if err := errors.Join(in.open(j.ctx, trial.env(in.step.Name)), in.close()); err != nil {
				return err
			}
		}
	}
	return trial.loadLookups(g)
}

// claim makes m, if there is one, the checkpoint that the job resumes from.
func (j *Job) claim(m *checkpoint.Manifest) error {
	if m == nil {
		return nil
	}
	if j.runID, j.last, j.resumed = m.Run, m, true; j.config.Check {
		return nil
	}
	parked, err := j.store.Claim(j.ctx, m)
	j.letters.inherit(parked)
	return err
}

// unlessTakenOver returns the error of a job that has failed, or else that it was replaced: a successor removes files
// and fences connections, so the loss of a task can show as any error.
func (j *Job) unlessTakenOver(ctx context.Context, err error) error {
	if err == nil || j.store == nil || j.config.Task == "" {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if lost := j.store.StillOwner(ctx); errors.Is(lost, connectors.ErrTakenOver) {
		return lost
	}
	return err
}

func (j *Job) foreignState(difference error) error {
	return fmt.Errorf("the state in %s is not this job's: %w; run the job as it was, use another --state, or start over with --fresh",
		j.store.Path(), difference)
}
