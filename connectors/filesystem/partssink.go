package filesystem

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/storage"
)

// partsSink writes part files into a folder. A part is named part-RUN-WRITER-NUMBER, so writers never collide, and one
// writer's parts sort in the order in which they were written.
type partsSink struct {
	encoder
	desk *desk
	// run starts the names of this run's parts, and own those of this writer.
	run, own string

	saved partsState
	// open has each folder's draft, and sealed the drafts that filled up in this epoch.
	open   map[string]*draft
	sealed []*draft
	// alarm asks for a barrier when a draft is due, since a quiet job has few.
	alarm *time.Timer

	// Prepare hands these to Commit.
	due              []*draft
	ending, replaced bool
}

type partsState struct {
	// Next is the number of the next part.
	Next   int64    `json:"next"`
	Drafts []*draft `json:"drafts,omitempty"`
	// Shared says that the run was rolled back, and so adds to the parts of an earlier one.
	Shared bool `json:"shared,omitempty"`
	End    bool `json:"end,omitempty"`
}

func (s *partsSink) Open(ctx context.Context, env connectors.Env, state io.Reader) error {
	writer := digest(env.Job, env.Step)
	s.desk = newDesk(s.store, env, writer)
	s.run = "part-" + digest(env.Run) + "-"
	s.own = s.run + writer + "-"
	s.saved.Shared = env.RolledBack
	if state != nil {
		if _, err := s.readState(state, &s.saved); err != nil {
			return err
		}
	}
	if entry, err := s.store.Stat(ctx, ""); err == nil && !entry.Folder {
		return fmt.Errorf("%s is a file, so part files cannot be written into it; to replace it, set sink.mode to file", s.identity())
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	foreign, ahead, err := s.survey(ctx)
	if err != nil {
		return err
	}
	if len(foreign) > 0 && s.existing == existingRefuse && !s.saved.Shared && !s.saved.End {
		return fmt.Errorf("%s already has results of another run, such as %s, and this run's would be mixed with them; "+
			"remove them or name another folder, or set the option sink.existing-parts to overwrite or append", s.identity(), foreign[0])
	}
	if err := s.desk.probe(ctx); err != nil || env.Check {
		return err
	}
	s.desk.wait()
	s.replaced = s.existing != existingOverwrite || s.saved.Shared || len(foreign) == 0
	return s.recover(ctx, ahead)
}

// survey returns the parts of other runs, and one of this writer that the checkpoint does not know of, if any.
func (s *partsSink) survey(ctx context.Context) (foreign []string, ahead string, err error) {
	err = walk(ctx, s.desk.store, "", func(e storage.Entry) error {
		base := path.Base(e.Name)
		if rest, ok := strings.CutPrefix(base, s.own); ok {
			if number, _ := strconv.ParseInt(strings.TrimSuffix(rest, path.Ext(rest)), 10, 64); number >= s.saved.Next {
				ahead = e.Name
			}
		} else if strings.HasPrefix(base, "part-") && !strings.HasPrefix(base, s.run) {
			foreign = append(foreign, e.Name)
		}
		return nil
	})
	return foreign, ahead, err
}

// recover publishes all that the checkpoint has, and removes what came after it.
func (s *partsSink) recover(ctx context.Context, ahead string) error {
	if len(s.saved.Drafts) > 0 || s.saved.End {
		if err := s.replace(ctx); err != nil {
			return err
		}
	}
	for _, f := range s.saved.Drafts {
		err := s.desk.finish(ctx, f)
		if errors.Is(err, errNoDraft) {
			var longer bool
			if longer, err = s.checkPublished(ctx, f); longer {
				ahead = f.Target
			}
		}
		if err != nil {
			return err
		}
	}
	if ahead != "" {
		return fmt.Errorf("%s has rows that the checkpoint does not know of: %w", s.store.Path(ahead), connectors.ErrAhead)
	}
	return s.desk.sweep(ctx)
}

func (s *partsSink) checkPublished(ctx context.Context, f *draft) (longer bool, err error) {
	part, err := s.desk.store.Stat(ctx, f.Target)
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case missing && f.Sealed:
		s.desk.env.Log.Warn(s.store.Path(f.Target) + " was committed, and has since been moved or deleted")
		return false, nil
	case missing, err == nil && part.Size < f.Size:
		return false, fmt.Errorf("rows that were checkpointed for %s are gone, with the hidden draft %s; start over with --fresh",
			s.store.Path(f.Target), f.Name)
	}
	return part.Size > f.Size, err
}

// replace removes the parts of other runs, if it is to. That waits for the first result, so a job that fails at once
// destroys nothing.
func (s *partsSink) replace(ctx context.Context) error {
	if s.replaced {
		return nil
	}
	err := walk(ctx, s.desk.store, "", func(e storage.Entry) error {
		if base := path.Base(e.Name); strings.HasPrefix(base, "part-") && !strings.HasPrefix(base, s.run) {
			return s.desk.store.Remove(ctx, e.Name)
		}
		return nil
	})
	s.replaced = err == nil
	return err
}

func (s *partsSink) Write(_ context.Context, p any) error {
	for _, portion := range *p.(*payload) {
		f := s.open[portion.folder]
		if f == nil {
			var err error
			name := fmt.Sprintf("%s%s%08d%s", portion.folder, s.own, s.saved.Next, extension(s.codec.Name))
			if f, err = s.desk.create(name, s.codec.Header()); f != nil {
				s.open[portion.folder] = f
				s.saved.Next++
			}
			if err != nil {
				return err
			}
		}
		if err := s.desk.append(f, portion.data); err != nil {
			return err
		}
		if f.Size >= s.partSize {
			s.seal(portion.folder)
		}
	}
	return nil
}

// extension lets weir, and other tools, tell a part's format.
func extension(format string) string {
	switch format {
	case "csv", "tsv":
		return "." + format
	case "json":
		return ".jsonl"
	case "text", "raw":
		return ".txt"
	}
	return "" // A changelog must not pass for plain JSON.
}

func (s *partsSink) seal(folder string) {
	s.open[folder].Sealed = true
	s.sealed = append(s.sealed, s.open[folder])
	delete(s.open, folder)
}

func (s *partsSink) Prepare(ctx context.Context, b connectors.Barrier, state io.Writer) error {
	s.stopAlarm()
	soonest := s.rollover
	for _, folder := range slices.Sorted(maps.Keys(s.open)) {
		f := s.open[folder]
		if left := min(s.rollover-time.Since(f.started), s.inactivity-time.Since(f.written)); left <= 0 || b.Stop || b.End {
			s.seal(folder)
		} else {
			soonest = min(soonest, left)
		}
	}
	if len(s.open) > 0 {
		s.alarm = time.AfterFunc(soonest, s.desk.env.RequestCheckpoint)
	}
	s.saved.Drafts, s.saved.End = slices.AppendSeq(slices.Clone(s.sealed), maps.Values(s.open)), b.End
	if err := s.desk.save(ctx, s.saved.Drafts...); err != nil {
		return err
	}
	s.due, s.sealed, s.ending = append(s.due, s.sealed...), nil, b.End
	return s.writeState(state, s.saved)
}

func (s *partsSink) stopAlarm() {
	if s.alarm != nil {
		s.alarm.Stop()
	}
}

func (s *partsSink) Commit(ctx context.Context) error {
	if len(s.due) > 0 || s.ending {
		if err := s.replace(ctx); err != nil {
			return err
		}
	}
	for ; len(s.due) > 0; s.due = s.due[1:] {
		if err := s.desk.publish(ctx, s.due[0]); err != nil {
			return err
		}
	}
	return nil
}

func (s *partsSink) Close() error {
	s.stopAlarm()
	err := s.store.Close()
	if s.desk != nil {
		drafts := slices.AppendSeq(slices.Concat(s.due, s.sealed), maps.Values(s.open))
		err = errors.Join(err, s.desk.abandon(drafts...))
	}
	return err
}
