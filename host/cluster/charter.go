package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync/atomic"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/storage"
	"github.com/weirstream/weir/host/checkpoint"
	"github.com/weirstream/weir/operators"
)

const charterVersion = 1

// charter is what the processes of a job must agree on. The first to start writes it, at the top of the state.
type charter struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	Run     string `json:"run"`
	// Shape spells the plan, a line for each source, keyed step and sink.
	Shape []string `json:"shape"`
	// Partitions is that of each shuffle that has a key. Topics names the shuffles, and States has the step after each.
	Partitions int                     `json:"shuffle_partitions"`
	Topics     []string                `json:"shuffle_topics"`
	States     []operators.Description `json:"states"`
	// Inputs has, for each first stage, where each of its tasks starts. A list only grows.
	Inputs map[int][]connectors.Position `json:"inputs"`
	// Ready says that the topics were made, so one that is missing has been lost.
	Ready    bool `json:"ready"`
	Finished bool `json:"finished"`
}

// fromEarliest is the offset of a partition that was added to a running job.
const fromEarliest = -1

func newRun() string { return rand.Text()[:12] }

// charterFile keeps a charter by conditional writes. After the start it is safe for concurrent use.
type charterFile struct {
	files storage.Store
	// version is the file's when the process started.
	version storage.Version
	latest  atomic.Pointer[charter]
}

func (f *charterFile) current() *charter { return f.latest.Load() }

func (f *charterFile) bePatient(log *slog.Logger) { f.files = storage.Patient(f.files, log) }

// load returns nil for a job that has not begun. To start over, it passes over what it cannot read.
func (f *charterFile) load(ctx context.Context, startOver bool) (*charter, error) {
	c, version, err := f.read(ctx)
	f.version = version
	switch {
	case err == nil:
		f.latest.Store(c)
		return c, nil
	case startOver && version != "":
		return &charter{}, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	if m, _ := checkpoint.NewStore(f.files).Load(ctx); m != nil {
		return nil, fmt.Errorf("%s holds the state of a job on one machine, which a cluster cannot go on from; give the cluster another --state", f.files.Path(""))
	}
	return nil, nil
}

func (f *charterFile) read(ctx context.Context) (*charter, storage.Version, error) {
	data, version, err := f.files.Load(ctx, checkpoint.ClusterFile)
	if err != nil {
		return nil, "", fmt.Errorf("read the cluster's state: %w", err)
	}
	path, c := f.files.Path(checkpoint.ClusterFile), &charter{}
	if err := json.Unmarshal(data, c); err != nil {
		return nil, version, fmt.Errorf("%s is damaged: %w; restore it, or start over with --fresh", path, err)
	}
	if c.Version != charterVersion {
		return nil, version, fmt.Errorf("%s has format version %d, and this weir reads version %d; use the weir that wrote it", path, c.Version, charterVersion)
	}
	return c, version, nil
}

func (f *charterFile) write(ctx context.Context, c *charter, over storage.Version) error {
	data, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return err
	}
	if _, err := f.files.Swap(ctx, checkpoint.ClusterFile, over, append(data, '\n')); err != nil {
		return fmt.Errorf("write %s: %w", f.files.Path(checkpoint.ClusterFile), err)
	}
	f.latest.Store(c)
	return nil
}

// update reads the charter anew, and stores it if change reports that it has changed it.
func (f *charterFile) update(ctx context.Context, change func(*charter) bool) (*charter, error) {
	for {
		c, version, err := f.read(ctx)
		switch {
		case err != nil:
			return nil, err
		case c.Run != f.current().Run:
			return nil, errors.New("another process has started the job over with --fresh; start this one again, without that flag")
		case !change(c):
			f.latest.Store(c)
			return c, nil
		}
		if err := f.write(ctx, c, version); !errors.Is(err, storage.ErrChanged) {
			return c, err
		}
	}
}

func (f *charterFile) refresh(ctx context.Context) (*charter, error) {
	return f.update(ctx, func(*charter) bool { return false })
}
