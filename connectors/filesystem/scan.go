package filesystem

import (
	"context"
	"fmt"
	"path"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/storage"
)

// queued is a file that has something to read.
type queued struct {
	storage.Entry
	partition string
	progress  *progress
	// growing says that somebody may still be writing the file.
	growing bool
	// left is its share of the backlog.
	left int64
}

// scan queues the files that are new or have changed, forgets those that are gone, and returns how many there are.
func (s *source) scan(ctx context.Context, store storage.Store) (int, error) {
	s.nextScan = time.Now().Add(s.monitor)
	entries, err := s.list(ctx, store)
	if err != nil {
		return 0, err
	}
	s.scans++
	for _, e := range entries {
		s.consider(e)
	}
	for partition, p := range s.files {
		if p.scan == s.scans {
			continue
		}
		if !p.done && p.mark.Offset > 0 && p.mark.Offset != p.stamp.size {
			return 0, fmt.Errorf("%s is gone from %s, but the job has read only its first %d bytes; put it back, or start over with --fresh",
				partition, s.identity(), p.mark.Offset)
		}
		delete(s.files, partition)
		s.forgotten = append(s.forgotten, connectors.Position{Partition: partition, Forget: true})
	}
	return len(entries), nil
}

func (s *source) list(ctx context.Context, store storage.Store) ([]storage.Entry, error) {
	root, err := store.Stat(ctx, "")
	if err != nil || !root.Folder {
		return []storage.Entry{root}, err
	}
	var entries []storage.Entry
	err = walk(ctx, store, "", func(e storage.Entry) error {
		if !e.Stream && (s.pattern == nil || s.pattern.MatchString(s.absolute(e.Name))) {
			entries = append(entries, e)
		}
		return nil
	})
	return entries, err
}

func (s *source) consider(e storage.Entry) {
	partition := e.Name
	if partition == "" {
		partition = path.Base(s.identity())
	}
	p := s.files[partition]
	if p == nil {
		p = &progress{}
		s.files[partition] = p
	}
	now := stampOf(e)
	growing := s.monitor > 0 && now != p.listed && time.Since(e.Modified) < s.monitor
	p.listed, p.scan = now, s.scans
	switch {
	case p.done && p.stamp == now:
	case growing && compressionOf(partition) != nil:
	// An empty file would take the watermark over from the one before it. A size of 0 alone may be a broken link.
	case e.Size == 0 && p.mark.Offset == 0 && e.Name != "" && !e.Modified.IsZero():
	default:
		left := max(0, e.Size-p.mark.Offset)
		s.queue = append(s.queue, queued{Entry: e, partition: partition, progress: p, growing: growing, left: left})
		s.backlog += left
	}
}
