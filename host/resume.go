package host

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/host/checkpoint"
)

func (j *Job) openSinks(g *graph) error {
	for i, out := range g.sinks {
		var stored *checkpoint.Sink
		if j.resumed {
			stored = named(j.last.Sinks, out.step.Name, sinkName)
		}
		opened, err := j.openSink(out, stored)
		if g.sinks[i] = opened; err != nil {
			return err
		}
	}
	return j.openLetters()
}

// openSink has a sink finish the stored epoch. It returns the sink to use, which after a rollback is another.
func (j *Job) openSink(out *output, stored *checkpoint.Sink) (*output, error) {
	env := j.env(out.step.Name)
	env.Reject = func(row []byte, cause error) error { return j.letters.reject(out.step.Name, row, cause) }
	if j.store != nil {
		env.Owner = j.store.StillOwner
	}
	if stored == nil {
		return out, out.open(j.ctx, env, nil)
	}
	env.Run, env.Fresh = stored.Run, false
	err := j.store.Read(j.ctx, stored.State, func(state io.Reader) error { return out.open(j.ctx, env, state) })
	if !errors.Is(err, connectors.ErrAhead) || !j.last.Copy {
		return out, err
	}
	j.config.Log.Warn("rolling back: what was written after the copy was saved will be written again", "sink", out.info.Identity)
	again, err := newOutput(j.config.Connectors, out.step)
	if err = errors.Join(err, out.close()); err != nil {
		return out, err
	}
	env.Run, env.Fresh, env.RolledBack = newRun(), true, true
	return again, again.open(j.ctx, env, nil)
}

// openLetters lets the dead letters move between runs, since naming them is how a user gets past a bad record.
func (j *Job) openLetters() (err error) {
	stored := &j.last.Letters
	if stored.Identity != j.letters.out.info.Identity {
		if j.last.LettersPending {
			earlier, err := j.defaultLetters()
			if err != nil || earlier.info.Identity != stored.Identity {
				return fmt.Errorf("the checkpoint has dead letters that may not have reached %s; run the job with that --dead-letters once more",
					stored.Identity)
			}
			earlier, err = j.openSink(earlier, stored)
			if err = errors.Join(err, earlier.close()); err != nil {
				return err
			}
		}
		stored = nil
	}
	j.letters.out, err = j.openSink(j.letters.out, stored)
	return err
}

// restore reads the stored state into the graph's steps.
func (j *Job) restore(g *graph) error {
	if !j.resumed {
		return nil
	}
	began := time.Now()
	g.restorePositions(j.last)
	for _, t := range g.clocks {
		if stored := named(j.last.Clocks, t.step.Name, clockName); stored != nil {
			t.clock.restore(stored.Watermark, stored.Partitions)
		}
	}
	for _, k := range g.keyed {
		if err := j.restoreStep(k, named(j.last.Steps, k.step.Name, stepName)); err != nil {
			return err
		}
	}
	j.stats.restore = time.Since(began)
	return nil
}

func (g *graph) restorePositions(m *checkpoint.Manifest) {
	for _, in := range g.sources {
		stored := named(m.Sources, in.step.Name, sourceName)
		in.setPositions(stored.Positions)
		in.ended = stored.Ended
	}
}

func (j *Job) restoreStep(k *keyedStep, stored *checkpoint.Step) error {
	var verify, read errgroup.Group
	for _, part := range stored.Shards {
		verify.Go(func() error { return j.store.Verify(j.ctx, part) })
	}
	if err := verify.Wait(); err != nil {
		return err
	}
	for i, s := range k.shards {
		parts := stored.Shards
		if len(parts) == len(k.shards) {
			parts = parts[i : i+1]
		}
		s.rows = stored.Rows
		read.Go(func() error {
			for _, part := range parts {
				err := j.store.ReadVerified(j.ctx, part, func(r io.Reader) error { return s.operator.Restore(r, stored.Description) })
				if err != nil {
					return fmt.Errorf("restore step %s: %w", k.step.Name, err)
				}
				if err := j.account(s); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return read.Wait()
}

func (j *Job) openSources(g *graph) error {
	for _, in := range g.sources {
		if in.now = processingTime(j.last.Now); !in.ended {
			if err := in.open(j.ctx, j.env(in.step.Name)); err != nil {
				return err
			}
		}
		// Processing time goes on from the checkpoint's, so that the windows that fell due meanwhile fire.
		if j.resumed {
			in.now = j.last.Now
		}
	}
	j.stats.start, _, _, _ = g.outline()
	return nil
}

func named[T any](all []T, name string, nameOf func(T) string) *T {
	if i := slices.IndexFunc(all, func(one T) bool { return nameOf(one) == name }); i >= 0 {
		return &all[i]
	}
	return nil
}

func sourceName(s checkpoint.Source) string { return s.Step }
func clockName(c checkpoint.Clock) string   { return c.Step }
func stepName(s checkpoint.Step) string     { return s.Step }
func sinkName(s checkpoint.Sink) string     { return s.Step }
