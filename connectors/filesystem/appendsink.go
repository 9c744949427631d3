package filesystem

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/storage"
)

// appendSink adds each epoch's rows to the end of one local file, which it makes when there is a first row.
// It never takes a byte away. The checkpoint has the epoch's rows and the file's size before them, so recovery can see
// how many of them arrived.
type appendSink struct {
	encoder
	path string
	env  connectors.Env
	// current takes this epoch's rows, and due has those of the prepared one. Either is nil if there are none.
	current, due *spool
}

// spool is a scratch file that has no name.
type spool struct {
	*os.File
	appendState
}

type appendState struct {
	// Base is the size of the file before the rows, and Size theirs.
	Base int64 `json:"base,omitempty"`
	Size int64 `json:"size,omitempty"`
}

func (s *spool) from(offset int64) io.Reader {
	return io.NewSectionReader(s.File, offset, s.Size-offset)
}

func newAppendSink(e encoder) (*appendSink, error) {
	local, ok := e.store.(storage.Local)
	if !ok {
		return nil, fmt.Errorf("%s: only a local file can be appended to; name a folder, with a closing slash", e.identity())
	}
	if e.compression != nil || len(e.codec.Header()) > 0 {
		return nil, fmt.Errorf("%s: a file that is appended to can have neither compression nor a header", e.identity())
	}
	return &appendSink{encoder: e, path: string(local)}, nil
}

func (s *appendSink) Open(_ context.Context, env connectors.Env, state io.Reader) error {
	s.env = env
	if state == nil || env.Check {
		return nil
	}
	var saved appendState
	rows, err := s.readState(state, &saved)
	if err != nil || saved.Size == 0 {
		return err
	}
	if s.due, err = s.newSpool(); err != nil {
		return err
	}
	s.due.appendState = saved
	if _, err := io.CopyN(s.due.File, rows, saved.Size); err != nil {
		return fmt.Errorf("reading the checkpoint's rows for %s: %w", s.path, err)
	}
	return s.commit(true)
}

func (s *appendSink) newSpool() (*spool, error) {
	file, err := os.CreateTemp(s.env.Scratch, "append")
	if err != nil {
		return nil, fmt.Errorf("keeping rows for %s: %w", s.path, err)
	}
	return &spool{File: file}, os.Remove(file.Name())
}

func (s *appendSink) Write(_ context.Context, p any) (err error) {
	for _, portion := range *p.(*payload) {
		if s.current == nil {
			// Rows that could never be written must fail now, and not each time that their checkpoint is resumed.
			if err := writable(s.path); err != nil {
				return fmt.Errorf("cannot write %s: %w", s.path, err)
			}
			if s.current, err = s.newSpool(); err != nil {
				return err
			}
		}
		if _, err := s.current.Write(portion.data); err != nil {
			return fmt.Errorf("keeping rows for %s: %w", s.path, err)
		}
		s.current.Size += int64(len(portion.data))
	}
	return nil
}

func (s *appendSink) Prepare(_ context.Context, _ connectors.Barrier, state io.Writer) error {
	if s.due, s.current = s.current, nil; s.due == nil {
		return s.writeState(state, appendState{})
	}
	// The size must be that after the line end which a torn file lacks.
	if err := s.endLine(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("writing %s: %w", s.path, withoutPath(err))
	}
	if info, err := os.Stat(s.path); err == nil {
		s.due.Base = info.Size()
	}
	if !s.env.Durable {
		return nil
	}
	if err := s.writeState(state, s.due.appendState); err != nil {
		return err
	}
	_, err := io.Copy(state, s.due.from(0))
	return err
}

// endLine keeps new rows from joining a last line that has no end.
func (s *appendSink) endLine() error {
	file, err := os.OpenFile(s.path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	last := []byte{'\n'}
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil && size > 0 {
		_, err = file.ReadAt(last, size-1)
	}
	if err == nil && last[0] != '\n' {
		_, err = file.WriteString("\n")
	}
	return err
}

func (s *appendSink) Commit(context.Context) error {
	if s.due == nil {
		return nil
	}
	return s.commit(false)
}

func (s *appendSink) commit(recovering bool) error {
	err := storage.MakeFolder(filepath.Dir(s.path))
	if err == nil {
		err = s.appendDue(recovering)
	}
	if err == nil && s.due.Base == 0 {
		err = storage.SyncName(s.path)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", s.path, withoutPath(err))
	}
	err, s.due = s.due.Close(), nil
	return err
}

func (s *appendSink) appendDue(recovering bool) error {
	file, err := os.OpenFile(s.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	lock(file) // Jobs may share the file, and their rows must not interleave.
	var arrived int64
	if recovering {
		if arrived = s.arrived(file); arrived == 0 {
			err = s.endLine()
		}
	}
	if err == nil {
		_, err = io.Copy(file, s.due.from(arrived))
	}
	return errors.Join(err, file.Sync())
}

// arrived returns how many of the due bytes the file has: all, or those that it ends in. If something else stands in
// their place, because another job has written since, it is none.
func (s *appendSink) arrived(file *os.File) int64 {
	have, want := bufio.NewReader(io.NewSectionReader(file, s.due.Base, s.due.Size)), bufio.NewReader(s.due.from(0))
	for n := int64(0); ; n++ {
		a, err := have.ReadByte()
		if err != nil {
			return n
		}
		if b, _ := want.ReadByte(); a != b {
			return 0
		}
	}
}

func (s *appendSink) Close() error {
	var err error
	for _, spool := range []*spool{s.current, s.due} {
		if spool != nil {
			err = errors.Join(err, spool.Close())
		}
	}
	s.current, s.due = nil, nil
	return err
}
