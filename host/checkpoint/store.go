package checkpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/storage"
)

const (
	manifestName = "checkpoint"
	lockName     = "lock"
	partSuffix   = ".state"
	// The notice outlives any one manifest, so a manifest that has gone missing is not taken for a new job.
	noticeName = "README.weir"
	notice     = "This folder holds the state of a weir job. Look into it with: weir state FOLDER\n"
)

// The folder may have files of the user's too, so weir knows its own by their whole names.
var partName = regexp.MustCompile(`-\d+-[A-Z2-7]{8}-\d+\.state$`)

// ClusterFile marks the state of a cluster, whose tasks have their stores below it.
const ClusterFile = "cluster.json"

// Store holds the latest checkpoint of one job.
type Store struct {
	files   storage.Store
	owner   string
	lock    *flock.Flock
	noticed bool

	mu      sync.Mutex
	version storage.Version
	// These name the letters that are parked; see parkedName.
	run       string
	epoch     uint64
	repeats   map[string]int
	inherited map[string]bool
}

// NewStore returns the store in a location. Until Claim it can only be read.
func NewStore(files storage.Store) *Store { return &Store{files: files, owner: rand.Text()[:8]} }

// Path returns the store's location.
func (s *Store) Path() string { return s.files.Path("") }

// BePatient makes a store that is not local wait out its outages, as it should once the job has started.
func (s *Store) BePatient(log *slog.Logger) {
	if !s.isLocal() {
		s.files = storage.Patient(s.files, log)
	}
}

func (s *Store) isLocal() bool {
	_, local := s.files.(storage.Local)
	return local
}

// Load returns the checkpoint, or nil if the store has never had one.
func (s *Store) Load(ctx context.Context) (*Manifest, error) {
	data, version, err := s.files.Load(ctx, manifestName)
	s.version = version
	if err == nil {
		return decode(s.files.Path(manifestName), data)
	}
	if errors.Is(err, fs.ErrNotExist) {
		if _, err = s.files.Stat(ctx, ClusterFile); err == nil {
			return nil, fmt.Errorf("%s holds the state of a cluster; run the job with --cluster, or look into a task's folder below it", s.Path())
		}
		if _, err = s.files.Stat(ctx, noticeName); err == nil {
			return nil, damaged(s.files.Path(manifestName), "the file is missing")
		} else if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
	}
	return nil, fmt.Errorf("read the checkpoint: %w", err)
}

// Lock keeps other processes out of a local folder until Close. Elsewhere Claim fences them, as it does in a folder
// that is shared, where a frozen process must not keep its successor out.
func (s *Store) Lock(shared bool) error {
	if !s.isLocal() {
		return nil
	}
	if err := os.MkdirAll(s.Path(), 0o700); err != nil {
		return fmt.Errorf("make the state folder: %w", err)
	}
	if shared {
		return nil
	}
	s.lock = flock.New(s.files.Path(lockName))
	if locked, err := s.lock.TryLock(); err != nil {
		return fmt.Errorf("lock the state folder: %w", err)
	} else if !locked {
		return fmt.Errorf("another weir process is using the state in %s; stop it, or give this job another --state", s.Path())
	}
	return nil
}

// Locked reports whether Lock has made sure that no other process runs on the state.
func (s *Store) Locked() bool { return s.lock != nil }

// Claim takes over from whoever wrote m, which Load returned: their next checkpoint will fail.
// It returns the letters that they parked.
func (s *Store) Claim(ctx context.Context, m *Manifest) (_ []Parked, err error) {
	if s.enter(m); s.lock != nil {
		// What a kill left of the next checkpoint would take the room that this process needs for its own.
		err = s.sweep(ctx, m)
	} else if err = s.replace(ctx, m); err == nil && m.Unparked != nil {
		err = s.sweep(ctx, m)
	}
	if err != nil {
		return nil, err
	}
	return s.parked(ctx, m)
}

// StillOwner fails if another process has written the manifest since this one read or wrote it.
// It is safe for concurrent use.
func (s *Store) StillOwner(ctx context.Context) error {
	s.mu.Lock()
	known := s.version
	s.mu.Unlock()
	data, version, err := s.files.Load(ctx, manifestName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if version == known {
		return nil
	}
	// A write of ours may have arrived though it seemed to fail.
	if m, err := decode("", data); err == nil && m.Owner == s.owner {
		return nil
	}
	return s.takenOver()
}

func (s *Store) takenOver() error {
	return fmt.Errorf("%w the state in %s", connectors.ErrTakenOver, s.Path())
}

func (s *Store) replace(ctx context.Context, m *Manifest) error {
	m.Owner = s.owner
	data, err := m.encode()
	if err != nil {
		return err
	}
	version, err := s.files.Swap(ctx, manifestName, s.version, data)
	switch {
	case errors.Is(err, storage.ErrChanged):
		return s.takenOver()
	case errors.Is(err, errors.ErrUnsupported):
		return fmt.Errorf("%s cannot hold state, since it has no conditional write; use a local folder or s3://", s.Path())
	case err != nil:
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version = version
	return nil
}

// Read hands a part to use, and verifies it first: damage is never parsed.
func (s *Store) Read(ctx context.Context, p Part, use func(io.Reader) error) error {
	if err := s.Verify(ctx, p); err != nil {
		return err
	}
	return s.ReadVerified(ctx, p, use)
}

// Verify checks a part's size and checksum.
func (s *Store) Verify(ctx context.Context, p Part) error {
	if p.File == "" {
		return nil
	}
	return s.ReadVerified(ctx, p, func(r io.Reader) error {
		sum := crc32.New(castagnoli)
		size, err := io.Copy(sum, r)
		switch {
		case err != nil:
			return err
		case size != p.Size:
			return damaged(s.files.Path(p.File), fmt.Sprintf("it has %d bytes, not %d", size, p.Size))
		case sum.Sum32() != p.Checksum:
			return damaged(s.files.Path(p.File), "its checksum does not match")
		}
		return nil
	})
}

// ReadVerified is Read for a part that has passed Verify.
func (s *Store) ReadVerified(ctx context.Context, p Part, use func(io.Reader) error) error {
	if p.File == "" {
		return use(strings.NewReader(string(p.Inline)))
	}
	r, err := s.files.Open(ctx, p.File, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return damaged(s.files.Path(p.File), "the file is missing")
	} else if err != nil {
		return err
	}
	defer r.Close()
	return use(r)
}

// sweep removes the parts that m does not name, and the parked letters that are spent.
func (s *Store) sweep(ctx context.Context, m *Manifest) error {
	entries, err := s.files.List(ctx, "")
	parts, spent := m.Parts(), m.spentLetters()
	for _, e := range entries {
		named := slices.ContainsFunc(parts, func(p Part) bool { return p.File == e.Name })
		// With no lock, a later epoch's part may be a new owner's, which has fenced this one since it wrote m.
		stale := partName.MatchString(e.Name) && !named && (s.lock != nil || !isLater(e.Name, m))
		if stale || spent(e.Name) {
			err = errors.Join(err, s.files.Remove(ctx, e.Name))
		}
	}
	return err
}

// CopyTo saves m, with its parts, in a store that is empty.
func (s *Store) CopyTo(ctx context.Context, m *Manifest, to *Store) error {
	for _, p := range m.Parts() {
		if p.File == "" {
			continue
		}
		err := to.files.Write(ctx, p.File, func(w io.Writer) error {
			return s.Read(ctx, p, func(r io.Reader) error {
				_, err := io.Copy(w, r)
				return err
			})
		})
		if err != nil {
			return err
		}
	}
	saved := *m
	saved.Copy = true
	return to.Begin("", m).Commit(ctx, &saved)
}

// Close releases the store.
func (s *Store) Close() error {
	if s.lock != nil {
		return errors.Join(s.lock.Close(), s.files.Close())
	}
	return s.files.Close()
}
