package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const scratchPrefix = "weir-scratch-"

// scratch is a job's folder for temporary files. It is locked while the job lives, so the next job to start can tell
// which folders a kill has left, and systemd-tmpfiles leaves it alone.
type scratch struct {
	path string
	lock *flock.Flock
}

func lockFolder(path string) (lock *flock.Flock, held bool) {
	lock = flock.New(path, flock.SetFlag(os.O_RDONLY))
	held, _ = lock.TryLock() // Where there are no locks, no folder counts as left.
	return lock, held
}

func newScratch() (scratch, error) {
	entries, _ := os.ReadDir(os.TempDir())
	for _, e := range entries {
		if path := filepath.Join(os.TempDir(), e.Name()); e.IsDir() && strings.HasPrefix(e.Name(), scratchPrefix) {
			if lock, held := lockFolder(path); held {
				_ = scratch{path, lock}.close()
			}
		}
	}
	// The folder gets its name only once it is locked.
	hidden, err := os.MkdirTemp("", "."+scratchPrefix+strings.ToLower(newRun()))
	if err != nil {
		return scratch{}, fmt.Errorf("make a temporary folder: %w; set TMPDIR to a folder that can be written", err)
	}
	s := scratch{path: filepath.Join(os.TempDir(), filepath.Base(hidden)[1:])}
	s.lock, _ = lockFolder(hidden)
	return s, os.Rename(hidden, s.path)
}

func (s scratch) close() error {
	if s.lock == nil {
		return nil
	}
	return errors.Join(os.RemoveAll(s.path), s.lock.Close())
}
