package checkpoint

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/storage"
)

// inlineLimit keeps a small job's checkpoint to one file and one sync.
const inlineLimit = 64 << 10

// Draft is a checkpoint that is being taken. Its parts go to local files while the job is paused; Commit, which does
// the slow work of making them durable, runs beside the job.
type Draft struct {
	store          *Store
	folder, prefix string

	mu    sync.Mutex
	files []*os.File
}

// Begin starts the checkpoint for m's run and epoch. A store that is not local stages the parts in scratch.
func (s *Store) Begin(scratch string, m *Manifest) *Draft {
	if s.enter(m); s.isLocal() {
		scratch = s.Path()
	}
	return &Draft{store: s, folder: scratch, prefix: fmt.Sprintf("%s-%d-%s-", m.Run, m.Epoch, s.owner)}
}

func isLater(partFile string, m *Manifest) bool {
	rest, sameRun := strings.CutPrefix(partFile, m.Run+"-")
	number, _, _ := strings.Cut(rest, "-")
	epoch, err := strconv.ParseUint(number, 10, 64)
	return sameRun && err == nil && epoch > m.Epoch
}

// Add stores what fill writes. It is safe for concurrent use.
func (d *Draft) Add(fill func(io.Writer) error) (Part, error) {
	w := &partWriter{draft: d}
	buffered := bufio.NewWriterSize(w, inlineLimit/4)
	err := fill(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	return w.part, err
}

type partWriter struct {
	draft *Draft
	part  Part
	file  *os.File
}

func (w *partWriter) Write(p []byte) (int, error) {
	written := len(p)
	w.part.Size += int64(written)
	if w.file == nil {
		if w.part.Inline = append(w.part.Inline, p...); w.part.Size <= inlineLimit {
			return written, nil
		}
		var err error
		if w.file, err = w.draft.create(); err != nil {
			return 0, w.draft.failed(err)
		}
		p, w.part.Inline, w.part.File = w.part.Inline, nil, filepath.Base(w.file.Name())
	}
	w.part.Checksum = crc32.Update(w.part.Checksum, castagnoli, p)
	if _, err := w.file.Write(p); err != nil {
		return 0, w.draft.failed(err)
	}
	return written, nil
}

func (d *Draft) create() (*os.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	name := filepath.Join(d.folder, d.prefix+strconv.Itoa(len(d.files))+partSuffix)
	f, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		d.files = append(d.files, f)
	}
	return f, err
}

func (d *Draft) failed(err error) error {
	return fmt.Errorf("write a checkpoint to %s: %w; the last one is whole, so run the job again once that is mended", d.store.Path(), err)
}

// Commit makes m the store's checkpoint.
func (d *Draft) Commit(ctx context.Context, m *Manifest) error {
	s := d.store
	for _, f := range d.files {
		if err := d.persist(ctx, f); err != nil {
			d.Discard()
			return d.failed(err)
		}
	}
	// The manifest may be in place though its write failed, so from here on the parts must stay.
	d.release(!s.isLocal())
	if err := s.replace(ctx, m); errors.Is(err, connectors.ErrTakenOver) || errors.Is(err, errors.ErrUnsupported) {
		return err
	} else if err != nil {
		return d.failed(err)
	}
	if !s.noticed {
		s.noticed = true
		if err := s.files.Write(ctx, noticeName, storage.Bytes([]byte(notice))); err != nil {
			return d.failed(err)
		}
	}
	return s.sweep(ctx, m)
}

func (d *Draft) persist(ctx context.Context, f *os.File) error {
	if d.store.isLocal() {
		return f.Sync()
	}
	return d.store.files.Write(ctx, filepath.Base(f.Name()), func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(f, 0, math.MaxInt64))
		return err
	})
}

// Discard removes the parts of a draft that will not be committed.
func (d *Draft) Discard() { d.release(true) }

func (d *Draft) release(remove bool) {
	for _, f := range d.files {
		f.Close()
		if remove {
			os.Remove(f.Name())
		}
	}
	d.files = nil
}
