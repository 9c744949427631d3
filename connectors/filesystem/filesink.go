package filesystem

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/storage"
	"github.com/weirstream/weir/plan/options"
)

// fileSink writes one file, which appears whole when the input ends.
type fileSink struct {
	encoder
	folder storage.Store
	name   string

	desk  *desk
	draft *draft
	// due is the draft that Commit is to publish.
	due *draft
}

func newFileSink(e encoder, opts options.Set) (*fileSink, error) {
	s := &fileSink{encoder: e}
	if _, local := e.store.(storage.Local); local {
		return s, nil
	}
	folder, name := path.Split(e.location)
	var err error
	s.name = name
	s.folder, err = storage.New(folder, opts)
	return s, err
}

func (s *fileSink) Open(ctx context.Context, env connectors.Env, state io.Reader) error {
	if local, ok := s.store.(storage.Local); ok {
		file := resolve(string(local)) // A link stays a link, and its file is replaced.
		s.folder, s.name = storage.Local(filepath.Dir(file)), filepath.Base(file)
	}
	s.desk = newDesk(s.folder, env, digest(s.name))
	if err := s.desk.probe(ctx); err != nil {
		return err
	}
	if entry, err := s.folder.Stat(ctx, s.name); err == nil && entry.Folder {
		return fmt.Errorf("%s is a folder; end the path with a slash to write part files into it", s.identity())
	}
	if env.Check {
		return nil
	}
	s.desk.wait()
	open := s.start
	if state != nil {
		open = func() error { return s.resume(ctx, state) }
	}
	if err := open(); err != nil {
		return err
	}
	return s.desk.sweep(ctx, s.draft)
}

func (s *fileSink) start() error {
	header, err := s.header()
	if err != nil {
		return err
	}
	if s.draft, err = s.desk.create(s.name, header); err != nil || s.desk.remote {
		return err
	}
	if old, err := os.Stat(s.folder.Path(s.name)); err == nil {
		return os.Chmod(s.folder.Path(s.draft.Name), old.Mode().Perm()|0o600) // A private file stays private.
	}
	return nil
}

func (s *fileSink) resume(ctx context.Context, state io.Reader) error {
	saved := &draft{prepared: true}
	if _, err := s.readState(state, saved); err != nil {
		return err
	}
	s.draft = saved
	var err error
	if saved.Sealed {
		err = s.desk.finish(ctx, saved)
	} else {
		err = s.desk.reopen(ctx, saved)
	}
	switch {
	case !errors.Is(err, errNoDraft):
		return err
	case saved.Sealed:
		return nil
	}
	return fmt.Errorf("%s cannot be completed: the hidden draft %s, which has the rows up to the checkpoint, is gone; start over with --fresh",
		s.identity(), s.folder.Path(saved.Name))
}

func (s *fileSink) Write(_ context.Context, p any) error {
	for _, portion := range *p.(*payload) {
		if s.draft.Sealed {
			return fmt.Errorf("%s was completed by this job, which now has more rows for it; start over with --fresh, or write to a folder", s.identity())
		}
		if err := s.desk.append(s.draft, portion.data); err != nil {
			return err
		}
	}
	return nil
}

func (s *fileSink) Prepare(ctx context.Context, b connectors.Barrier, state io.Writer) error {
	if !s.draft.Sealed {
		if err := s.desk.save(ctx, s.draft); err != nil {
			return err
		}
		if b.End {
			s.draft.Sealed, s.due = true, s.draft
		}
	}
	return s.writeState(state, s.draft)
}

func (s *fileSink) Commit(ctx context.Context) error {
	due := s.due
	if s.due = nil; due == nil {
		return nil
	}
	return s.desk.publish(ctx, due)
}

func (s *fileSink) Close() error {
	err := s.store.Close()
	if s.draft != nil {
		err = errors.Join(err, s.desk.abandon(s.draft))
	}
	if s.folder != nil {
		err = errors.Join(err, s.folder.Close())
	}
	return err
}
