package filesystem

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/storage"
)

// draft is a file that is being written, under a hidden name.
type draft struct {
	Name string `json:"name"`
	// Target is the name that it will have.
	Target string `json:"target"`
	Size   int64  `json:"size"`
	// Sealed says that it is complete, and that the next commit publishes it.
	Sealed bool `json:"sealed,omitempty"`

	// saved is how many of its bytes are durable, and prepared says that a checkpoint may name it.
	saved            int64
	prepared         bool
	started, written time.Time
}

// desk keeps one writer's drafts in a folder.
//
// A draft is always a local file. For a local folder that is all. For a remote one the file is in the scratch folder,
// each checkpoint uploads what is new as a segment, and publishing uploads the whole. So every remote write can be
// repeated after a fault, and none needs append or truncate, which S3 lacks and HDFS denies for a minute after a crash.
//
// No draft is held open, so that any number of partitions can be written.
type desk struct {
	store storage.Store
	// local is the folder of the local files.
	local  storage.Local
	remote bool
	env    connectors.Env
	// writer starts the names of this writer's drafts, and run those of this run.
	writer, run string
}

func newDesk(store storage.Store, env connectors.Env, writer string) *desk {
	local, ok := store.(storage.Local)
	if !ok {
		local = storage.Local(env.Scratch)
	}
	d := &desk{store: store, local: local, remote: !ok, env: env, writer: ".weir-" + writer + "-"}
	d.run = d.writer + digest(env.Run) + "-"
	return d
}

// digest returns a short name for some texts.
func digest(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return hex.EncodeToString(sum[:5])
}

// The suffixes of drafts that a checkpoint may need, and of those that none does.
const (
	durableSuffix    = ".inprogress"
	disposableSuffix = ".tmp"
)

func (d *desk) create(target string, header []byte) (*draft, error) {
	f := &draft{Name: d.run + rand.Text()[:10] + disposableSuffix, Target: target, started: time.Now()}
	if d.env.Durable {
		f.Name = strings.TrimSuffix(f.Name, disposableSuffix) + durableSuffix
	}
	file, err := storage.CreateFile(d.local.Path(f.Name))
	if err == nil {
		err = file.Close()
	}
	if err != nil {
		return nil, d.explain(f, err)
	}
	return f, d.append(f, header)
}

func (d *desk) explain(f *draft, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("writing %s: its hidden draft %s is gone; was it deleted, or has another run taken over? (%w)",
			d.store.Path(f.Target), f.Name, withoutPath(err))
	}
	if !d.remote {
		err = withoutPath(err)
	}
	return fmt.Errorf("writing %s: %w", d.store.Path(f.Target), err)
}

func (d *desk) with(f *draft, flag int, use func(*os.File) error) error {
	file, err := os.OpenFile(d.local.Path(f.Name), flag, 0)
	if err != nil {
		return d.explain(f, err)
	}
	if err := use(file); err != nil {
		_ = file.Close()
		return d.explain(f, err)
	}
	return d.explain(f, file.Close())
}

func (d *desk) append(f *draft, data []byte) error {
	f.written = time.Now()
	if len(data) == 0 {
		return nil
	}
	return d.with(f, os.O_WRONLY, func(file *os.File) error {
		_, err := file.WriteAt(data, f.Size)
		if err == nil {
			if !d.remote {
				writeBack(file, f.Size, f.Size+int64(len(data)))
			}
			f.Size += int64(len(data))
		}
		return err
	})
}

// save makes drafts durable, if a checkpoint will name them.
func (d *desk) save(ctx context.Context, drafts ...*draft) error {
	if !d.env.Durable {
		return nil
	}
	unnamed := ""
	for _, f := range drafts {
		if f.prepared && f.saved == f.Size {
			continue
		}
		err := d.with(f, os.O_RDWR, func(file *os.File) error {
			if d.remote {
				return d.store.Write(ctx, segment(f, f.saved), section(file, f.saved, f.Size))
			}
			return file.Sync()
		})
		if err != nil {
			return err
		}
		if !f.prepared && !d.remote {
			unnamed = f.Name
		}
		f.saved, f.prepared = f.Size, true
	}
	if unnamed != "" {
		return storage.SyncName(d.local.Path(unnamed))
	}
	return nil
}

func segment(f *draft, offset int64) string { return fmt.Sprintf("%s/%016x", f.Name, offset) }

func section(file *os.File, from, to int64) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(file, from, to-from))
		return err
	}
}

// publish gives a draft its name.
func (d *desk) publish(ctx context.Context, f *draft) error {
	if d.remote {
		err := d.with(f, os.O_RDONLY, func(file *os.File) error {
			return d.store.Write(ctx, f.Target, section(file, 0, f.Size))
		})
		if err != nil {
			return err
		}
		return d.discard(ctx, f.Name)
	}
	target := d.local.Path(f.Target)
	return d.with(f, os.O_RDWR, func(file *os.File) error {
		err := errors.Join(file.Sync(), storage.MakeFolder(filepath.Dir(target)))
		if err == nil {
			err = os.Rename(file.Name(), target)
		}
		if err == nil {
			err = storage.SyncName(target)
		}
		return err
	})
}

// errNoDraft says that a checkpoint's draft is gone, as it is once it has been published.
var errNoDraft = errors.New("no draft")

// load writes what a checkpoint knows of a draft to a local file.
func (d *desk) load(ctx context.Context, f *draft, to *os.File) error {
	for at := int64(0); ; {
		name := f.Name
		if d.remote {
			name = segment(f, at)
		}
		r, err := d.store.Open(ctx, name, 0)
		if errors.Is(err, fs.ErrNotExist) && at == 0 {
			return errNoDraft
		} else if errors.Is(err, fs.ErrNotExist) {
			return d.cutShort(f, at)
		} else if err != nil {
			return err
		}
		n, err := io.Copy(to, io.LimitReader(r, f.Size-at))
		if at += n; errors.Join(err, r.Close()) != nil || at == f.Size {
			return err
		}
		if !d.remote || n == 0 {
			return d.cutShort(f, at)
		}
	}
}

func (d *desk) cutShort(f *draft, size int64) error {
	return fmt.Errorf("the draft %s has %d bytes, but the checkpoint counts on %d; start over with --fresh", d.store.Path(f.Name), size, f.Size)
}

// reopen makes a checkpoint's draft as it was at the checkpoint, so that writing can go on.
func (d *desk) reopen(ctx context.Context, f *draft) error {
	f.saved, f.prepared = f.Size, true
	if d.remote {
		file, err := os.Create(d.local.Path(f.Name))
		if err != nil {
			return err
		}
		return errors.Join(d.load(ctx, f, file), file.Close())
	}
	entry, err := d.store.Stat(ctx, f.Name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errNoDraft
	case err != nil:
		return err
	case entry.Size < f.Size:
		return d.cutShort(f, entry.Size)
	}
	return os.Truncate(d.local.Path(f.Name), f.Size)
}

// finish publishes a checkpoint's draft as it was at the checkpoint. It takes a copy unless the draft was sealed,
// because in a cluster the former writer may be frozen in the middle of a write to it.
func (d *desk) finish(ctx context.Context, f *draft) error {
	if f.Sealed || d.remote {
		if err := d.reopen(ctx, f); err != nil {
			return errors.Join(err, d.dropScratch(f.Name))
		}
		if err := d.dropUploads(ctx, f.Target); err != nil {
			return err
		}
		return d.publish(ctx, f)
	}
	duplicate, err := d.create(f.Target, nil)
	if err != nil {
		return err
	}
	if err = d.with(duplicate, os.O_WRONLY, func(file *os.File) error { return d.load(ctx, f, file) }); err == nil {
		err = d.publish(ctx, duplicate)
	}
	if err != nil {
		return errors.Join(err, d.discard(ctx, duplicate.Name))
	}
	return d.discard(ctx, f.Name)
}

// dropUploads removes what a kill has left of an upload.
func (d *desk) dropUploads(ctx context.Context, target string) error {
	if !d.remote {
		return nil
	}
	folder, _ := path.Split(target)
	entries, err := d.store.List(ctx, folder)
	for _, e := range entries {
		if err == nil && storage.AbandonedFor(e.Name, target) {
			err = d.store.Remove(ctx, e.Name)
		}
	}
	return err
}

func (d *desk) dropScratch(name string) error {
	if !d.remote {
		return nil
	}
	return d.local.Remove(context.Background(), name)
}

// discard removes a draft. Its first segment goes first, so that it is either whole or gone.
func (d *desk) discard(ctx context.Context, name string) error {
	if err := d.local.Remove(ctx, name); err != nil || !d.remote {
		return err
	}
	segments, err := d.store.List(ctx, name)
	for _, s := range segments {
		if err == nil {
			err = d.store.Remove(ctx, s.Name)
		}
	}
	if err != nil {
		return err
	}
	return d.store.Remove(ctx, name)
}

// abandon removes the local files that no checkpoint needs. It leaves the network alone, which may be what failed.
func (d *desk) abandon(drafts ...*draft) error {
	var err error
	for _, f := range drafts {
		if d.remote || !f.prepared {
			err = errors.Join(err, d.local.Remove(context.Background(), f.Name))
		}
	}
	return err
}

// sweep removes the drafts that this writer has left behind, but for those to keep. Those of another run stay if that
// run can still be resumed, unless the user has asked to start over.
func (d *desk) sweep(ctx context.Context, keep ...*draft) error {
	entries, err := d.store.List(ctx, "")
	if err == nil {
		err = d.env.StillOwner(ctx) // If so, the list has no draft of a successor.
	}
	for _, e := range entries {
		name := path.Base(e.Name)
		stale := strings.HasPrefix(name, d.run) ||
			strings.HasPrefix(name, d.writer) && (d.env.Fresh || strings.HasSuffix(name, disposableSuffix))
		if err == nil && stale && !slices.ContainsFunc(keep, func(f *draft) bool { return f.Name == name }) {
			err = d.discard(ctx, name)
		}
	}
	return err
}

// probe fails if the folder cannot be written. When only checking, it makes no folder.
func (d *desk) probe(ctx context.Context) error {
	var err error
	name := d.run + "probe" + disposableSuffix
	switch {
	case d.env.Check && d.remote:
		_, err = d.store.List(ctx, "")
	case d.env.Check:
		err = writable(string(d.local))
	default:
		if err = d.store.Write(ctx, name, storage.Bytes(nil)); err == nil {
			err = d.store.Remove(ctx, name)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write to the folder %s: %w", d.store.Path(""), withoutPath(err))
	}
	return nil
}

// wait makes the desk wait out faults, once the job has started.
func (d *desk) wait() { d.store = storage.Patient(d.store, d.env.Log) }
