package filesystem

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/cutter"
	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/connectors/storage"
	"github.com/weirstream/weir/connectors/tableformat"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
)

// unread is a partition with no records. It holds the watermark for all files that wait, since to name each of them
// at each change of file would take quadratic time. No file has its name, which is hidden.
const unread = "_unread"

// source reads a file, or the files of a folder one after the other.
type source struct {
	*config
	table *plan.Table
	codec *tableformat.Codec
	log   *slog.Logger
	// patient is the store, once the job runs.
	patient storage.Store
	durable bool

	files map[string]*progress // by partition
	// held has the files whose end waits, because they may still be written. They hold the watermark.
	held map[string]bool
	// queue has the files to read, and backlog their bytes.
	queue   []queued
	backlog int64
	// changes has the news of files that are gone or renamed.
	changes []connectors.Position
	// missed is the last file that was listed and then not found. If it is listed again, opening it says what is wrong.
	missed   string
	nextScan time.Time

	// cutter reads the head of the queue.
	cutter *cutter.Cutter
	// latest is the partition that was read last, and idle says that the host knows that nothing waits.
	latest string
	idle   bool
}

func newSource(t *plan.Table, opts options.Set) (connectors.Source, error) {
	c, err := readConfig(t, opts)
	if err != nil {
		return nil, err
	}
	codec, err := tableformat.ForReading(t, opts, "", c.holds)
	if err != nil {
		return nil, err
	}
	if _, stream := c.localKind(); stream {
		fill, err := c.constants(t, storage.Entry{Modified: time.Now()})
		open := func(ctx context.Context) (io.ReadCloser, error) { return openFile(ctx, c.store, "", 0) }
		return cutter.Pipe(c.identity(), codec, fill, open), err
	}
	return &source{config: c, table: t, codec: codec, files: map[string]*progress{}, held: map[string]bool{}}, nil
}

func (s *source) Info() connectors.SourceInfo {
	return connectors.SourceInfo{
		Identity: s.identity(), Guarantee: connectors.ExactlyOnce, Bounded: s.monitor == 0, Changelog: s.codec.Changelog(),
	}
}

func (s *source) Open(ctx context.Context, env connectors.Env, resume []connectors.Position) ([]connectors.Position, error) {
	s.log, s.patient, s.durable = env.Log, storage.Patient(s.store, env.Log), env.Durable
	for _, at := range resume {
		p, err := progressAt(at)
		if err != nil {
			return nil, err
		}
		s.files[at.Partition], s.latest = p, at.Partition
	}
	found, err := s.scan(ctx, s.store)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file or folder %s", s.identity())
	} else if err != nil {
		return nil, err
	}
	if found == 0 && s.monitor == 0 {
		s.log.Warn(s.identity() + " has no files to read; names that start with . or _ are skipped")
	}
	for _, q := range s.queue {
		if q.progress.mark.Offset == 0 || q.progress.stamp == stampOf(q.Entry) {
			continue
		}
		if err := s.verify(ctx, q); err != nil {
			return nil, err
		}
	}
	return resume, nil
}

// verify refuses a file that is not what the checkpoint has read, before the job starts.
func (s *source) verify(ctx context.Context, q queued) error {
	c, err := s.newCutter(q)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.Seek(ctx); err != nil && !errors.Is(err, io.EOF) {
		return s.explain(q, err)
	}
	q.progress.stamp, q.progress.done = stampOf(q.Entry), false
	return nil
}

func (s *source) explain(q queued, err error) error {
	if errors.Is(err, cutter.ErrChanged) {
		return fmt.Errorf("%s has changed since the job read its first %d bytes, so its results would mix two versions; "+
			"put the old content back and give new data a new name, or start over with --fresh",
			s.store.Path(q.Name), q.progress.mark.Offset)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s is cut short: it ends in the middle of compressed data", s.store.Path(q.Name))
	}
	return err
}

func (s *source) Read(ctx context.Context) (connectors.Chunk, error) {
	for {
		switch {
		case len(s.queue) > 0 && s.cutter == nil:
			if current, err := s.recheck(ctx); err != nil {
				return connectors.Chunk{}, err
			} else if current {
				return s.begin()
			}
			continue
		case len(s.queue) > 0:
			return s.next(ctx)
		case !s.idle || len(s.changes) > 0:
			s.idle = true
			live := connectors.Partition{Name: unread, CaughtUp: true}
			if s.files[s.latest] != nil {
				live = connectors.Partition{Name: s.latest, CaughtUp: !s.held[s.latest]}
			}
			return s.news(live), nil
		case s.monitor == 0:
			return connectors.Chunk{}, io.EOF
		}
		if err := retry.Sleep(ctx, time.Until(s.nextScan)); err != nil {
			return connectors.Chunk{}, err
		}
		if err := s.rescan(ctx); err != nil {
			return connectors.Chunk{}, err
		}
	}
}

func (s *source) news(live ...connectors.Partition) connectors.Chunk {
	for _, partition := range slices.Sorted(maps.Keys(s.held)) {
		if partition != live[0].Name {
			live = append(live, connectors.Partition{Name: partition})
		}
	}
	chunk := connectors.Chunk{Partition: live[0].Name, Live: live, Progress: s.changes, Backlog: s.backlog}
	s.changes = nil
	return chunk
}

// recheck reports whether the next file is still the one that was listed. If not, the folder is listed again.
func (s *source) recheck(ctx context.Context) (bool, error) {
	q := &s.queue[0]
	if s.monitor == 0 || s.missed == q.partition+q.ID {
		s.missed = ""
		return true, nil
	}
	now, err := s.patient.Stat(ctx, q.Name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && now.ID != q.ID {
		s.missed, s.queue, s.backlog = q.partition+q.ID, nil, 0
		return false, s.rescan(ctx)
	}
	q.growing = q.growing || s.settle > 0 && stampOf(now) != stampOf(q.Entry)
	return err == nil, err
}

// rescan lets a folder that is missing for a while, as when it is being replaced, keep its positions.
func (s *source) rescan(ctx context.Context) error {
	if _, err := s.scan(ctx, s.patient); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// begin starts on the next file.
func (s *source) begin() (chunk connectors.Chunk, err error) {
	q := s.queue[0]
	if s.cutter, err = s.newCutter(q); err != nil {
		return chunk, err
	}
	if !s.held[q.partition] || q.progress.stamp != stampOf(q.Entry) { // An end that has only waited is no newer data.
		s.latest = q.partition
	}
	q.progress.stamp, q.progress.done, s.idle = stampOf(q.Entry), false, false
	live := []connectors.Partition{{Name: q.partition}}
	if len(s.queue) > 1 {
		live = append(live, connectors.Partition{Name: unread})
	}
	return s.news(live...), nil
}

// next returns a chunk of the current file, or the news that it has ended.
func (s *source) next(ctx context.Context) (connectors.Chunk, error) {
	q := &s.queue[0]
	p, before := q.progress, s.cutter.Mark()
	records, size, err := s.cutter.Next(ctx)
	unfinished := q.growing && errors.Is(err, io.ErrUnexpectedEOF)
	if err != nil && !errors.Is(err, io.EOF) && !unfinished {
		return connectors.Chunk{}, s.explain(*q, err)
	}
	p.mark = s.cutter.Mark()
	passed := min(size, q.left)
	if err == nil {
		p.recent, q.left = before, q.left-passed
	} else {
		unfinished = unfinished || q.growing && compressionOf(q.partition) == nil && p.mark.Offset < q.Size
		if passed, p.done = q.left, !unfinished; unfinished {
			s.held[q.partition] = true
		} else {
			delete(s.held, q.partition)
		}
		err = s.cutter.Close()
		s.cutter, s.queue = nil, s.queue[1:]
	}
	s.backlog -= passed
	return connectors.Chunk{
		Partition: q.partition, Records: records, Progress: []connectors.Position{p.position(q.partition)},
		Bytes: size, Backlog: s.backlog,
	}, err
}

func (s *source) newCutter(q queued) (*cutter.Cutter, error) {
	fill, err := s.constants(s.table, q.Entry)
	if err != nil {
		return nil, err
	}
	p, name := q.progress, s.store.Path(q.Name)
	stream := cutter.Stream{Name: name, Codec: s.codec, Fill: fill, Resume: p.mark, Summed: s.durable || s.monitor > 0}
	stream.Growing = q.growing && compressionOf(name) == nil // Compressed data marks its own end.
	switch {
	case compressionOf(name) != nil:
	case p.stamp == stampOf(q.Entry):
		stream.Trusted = p.mark
	case p.stamp.size < q.Size:
		stream.Trusted = p.recent
	}
	stream.Open = func(offset int64) (cutter.Input, error) {
		open := func(ctx context.Context) (io.ReadCloser, error) { return openFile(ctx, s.patient, q.Name, offset) }
		if _, local := s.store.(storage.Local); !local {
			return cutter.Background(open), nil
		}
		r, err := open(context.Background())
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", name, withoutPath(err))
		}
		return cutter.Direct(r), nil
	}
	return cutter.New(stream), nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func openFile(ctx context.Context, store storage.Store, name string, offset int64) (io.ReadCloser, error) {
	file, err := store.Open(ctx, name, offset)
	if err != nil {
		return nil, err
	}
	return compressionOf(store.Path(name)).decompress(file)
}

func (*source) Commit(context.Context, []connectors.Position) error { return nil }

func (s *source) Close() error {
	var err error
	if s.cutter != nil {
		err, s.cutter = s.cutter.Close(), nil
	}
	return errors.Join(err, s.store.Close())
}
