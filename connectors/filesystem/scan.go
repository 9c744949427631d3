package filesystem

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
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
	entries, ids, err := s.list(ctx, store)
	if err == nil && len(s.missing(ids)) > 0 {
		// A file that is renamed during a listing may be in it under neither name.
		entries, ids, err = s.list(ctx, store)
	}
	if err == nil {
		err = s.followRenames(entries, ids)
	}
	if err != nil {
		return 0, err
	}
	for _, partition := range s.missing(ids) {
		if err := s.drop(partition); err != nil {
			return 0, err
		}
	}
	for _, e := range entries {
		s.consider(e)
	}
	return len(entries), nil
}

// list returns the files in name order, and the ID of each by partition.
func (s *source) list(ctx context.Context, store storage.Store) (entries []storage.Entry, ids map[string]string, err error) {
	root, err := store.Stat(ctx, "")
	if err != nil || !root.Folder {
		return []storage.Entry{root}, map[string]string{s.partitionOf(root): root.ID}, err
	}
	ids = map[string]string{}
	err = walk(ctx, store, "", func(e storage.Entry) error {
		if !e.Stream && (s.pattern == nil || s.pattern.MatchString(s.absolute(e.Name))) {
			entries, ids[e.Name] = append(entries, e), e.ID
		}
		return nil
	})
	return entries, ids, err
}

func (s *source) partitionOf(e storage.Entry) string {
	if e.Name == "" {
		return path.Base(s.identity())
	}
	return e.Name
}

// missing returns the known files that a listing lacks.
func (s *source) missing(ids map[string]string) (partitions []string) {
	for partition := range s.files {
		if _, listed := ids[partition]; !listed {
			partitions = append(partitions, partition)
		}
	}
	slices.Sort(partitions)
	return partitions
}

// followRenames gives a file's position to its new name, so that a rotated log or a finished upload is not read twice.
func (s *source) followRenames(entries []storage.Entry, ids map[string]string) error {
	former := map[string]string{} // by ID
	for partition, p := range s.files {
		if p.id != "" && p.id != ids[partition] {
			former[p.id] = partition
		}
	}
	renamed, latest := map[string]*progress{}, s.latest
	for _, e := range entries {
		old, ok := former[e.ID]
		if p := s.files[e.Name]; !ok || p != nil && p.id == e.ID {
			continue
		}
		if renamed[e.Name] = s.files[old]; old == latest {
			s.latest = e.Name
		}
		delete(former, e.ID)
		s.forget(old)
	}
	for _, partition := range slices.Sorted(maps.Keys(renamed)) {
		if s.files[partition] != nil {
			if err := s.drop(partition); err != nil {
				return err
			}
		}
		s.files[partition] = renamed[partition]
		s.changes = append(s.changes, renamed[partition].position(partition))
	}
	return nil
}

// drop forgets a file that is gone, unless the job has results of only a part of it.
func (s *source) drop(partition string) error {
	switch p := s.files[partition]; {
	case p.mark.Offset == 0 && !p.done && p.listed.size > 0:
		s.log.Warn(fmt.Sprintf("%s was removed from %s before the job had read it", partition, s.identity()))
	case p.mark.Offset > 0 && !p.done && (p.mark.Offset < p.stamp.size || compressionOf(partition) != nil):
		return fmt.Errorf("%s is gone from %s, but the job has read only its first %d bytes; put it back, or start over with --fresh",
			partition, s.identity(), p.mark.Offset)
	}
	s.forget(partition)
	return nil
}

func (s *source) forget(partition string) {
	delete(s.files, partition)
	delete(s.held, partition)
	s.changes = append(s.changes, connectors.Position{Partition: partition, Forget: true})
}

func (s *source) consider(e storage.Entry) {
	partition, now := s.partitionOf(e), stampOf(e)
	p := s.files[partition]
	if p == nil {
		p = &progress{}
		s.files[partition] = p
	}
	quiet := now == p.listed
	if p.changed.IsZero() && e.Modified.Before(time.Now()) {
		p.changed = e.Modified
	} else if !quiet {
		p.changed = time.Now()
	}
	if p.id != e.ID && p.mark.Offset > 0 {
		p.id = e.ID
		s.changes = append(s.changes, p.position(partition))
	}
	p.listed, p.id = now, e.ID
	growing := time.Since(p.changed) < s.settle
	switch {
	case p.done && p.stamp == now:
	case growing && s.held[partition] && p.stamp == now:
		if !p.explained {
			p.explained = true
			s.log.Info(fmt.Sprintf("%s ends inside a record or has no last line end, so its end waits until the file "+
				"has not changed for %s (source.settle-time)", s.store.Path(e.Name), s.settle))
		}
	case growing && s.held[partition] && !quiet && compressionOf(partition) != nil: // Each try unpacks it from its start.
	// An empty file would take the watermark over from the one before it. A size of 0 alone may be a broken link.
	case e.Size == 0 && p.mark.Offset == 0 && e.Name != "" && !e.Modified.IsZero():
		delete(s.held, partition)
	default:
		left := max(0, e.Size-p.mark.Offset)
		s.queue = append(s.queue, queued{Entry: e, partition: partition, progress: p, growing: growing, left: left})
		s.backlog += left
	}
}
