package filesystem

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/cutter"
	"github.com/weirstream/weir/connectors/storage"
	"github.com/weirstream/weir/connectors/tableformat"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// stamp tells cheaply that a file is as it was. Where stamps differ, the content decides.
type stamp struct{ size, modified int64 }

func stampOf(e storage.Entry) stamp { return stamp{e.Size, e.Modified.UnixNano()} }

// progress is how far a file has been read.
type progress struct {
	mark cutter.Mark
	// stamp is the file's when it was opened, and done says that it was then read to its end.
	stamp stamp
	done  bool
	id    string

	// recent is the mark before the last chunk. A file that grows while it is watched is checked from there on.
	recent cutter.Mark
	// listed is the stamp in the latest listing, and changed is when the file came to have it.
	listed  stamp
	changed time.Time
	// explained says that the user has been told why the file's end waits.
	explained bool
}

// noteLayout spells a position's note: lines, checksum, whether the last line is open, size, time, and done.
// The file's ID follows a slash, if it has one.
const noteLayout = "%d %x %t %d %d %t"

func (p *progress) position(partition string) connectors.Position {
	note := fmt.Sprintf(noteLayout, p.mark.Lines, p.mark.Sum, p.mark.Open, p.stamp.size, p.stamp.modified, p.done)
	if p.id != "" {
		note += "/" + p.id
	}
	return connectors.Position{Partition: partition, Offset: p.mark.Offset, Note: note}
}

func progressAt(at connectors.Position) (*progress, error) {
	note, id, _ := strings.Cut(at.Note, "/")
	p := &progress{mark: cutter.Mark{Offset: at.Offset}, id: id}
	_, err := fmt.Sscanf(note, noteLayout, &p.mark.Lines, &p.mark.Sum, &p.mark.Open, &p.stamp.size, &p.stamp.modified, &p.done)
	if err != nil {
		return nil, fmt.Errorf("the checkpoint's position for %s is not that of a file: %w", at.Partition, err)
	}
	return p, nil
}

// constants returns the filler for the columns that are the same in all of a file's rows.
func (c *config) constants(t *plan.Table, e storage.Entry) (tableformat.Fill, error) {
	file := c.store.Path(e.Name)
	values := map[string]*record.Vector{}
	for _, column := range t.Columns {
		if column.Unused || c.holds(column) {
			continue
		}
		v := record.NewVector(column.Type)
		var err error
		if column.Metadata == "" {
			err = c.partitions.appendValue(v, column.Name, file)
		} else {
			err = v.AppendParsed(c.spellMetadata(column.Metadata, e), t.Zone)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: column %q: %w", file, column.Name, err)
		}
		values[column.Name] = v
	}
	return func(column plan.Column, v *record.Vector, origins []int32) {
		repeat(v, values[column.Name], len(origins))
	}, nil
}

func (c *config) spellMetadata(key string, e storage.Entry) []byte {
	file := c.store.Path(e.Name)
	switch key {
	case "file.name":
		return []byte(path.Base(file))
	case "file.size":
		return fmt.Append(nil, e.Size)
	case "file.modification-time":
		return e.Modified.UTC().AppendFormat(nil, "2006-01-02T15:04:05.000Z")
	}
	return []byte(c.absolute(e.Name))
}

// absolute returns a file's path from the root of its file system, as Flink shows it.
func (c *config) absolute(name string) string {
	file := c.store.Path(name)
	if _, ok := c.store.(storage.Local); !ok {
		_, rest, _ := strings.Cut(file, "://")
		_, rest, _ = strings.Cut(rest, "/")
		return "/" + rest
	}
	if absolute, err := filepath.Abs(file); err == nil {
		return absolute
	}
	return file
}

// repeat fills v, which is empty, with n copies of the one value of a scalar vector.
func repeat(v, value *record.Vector, n int) {
	v.Data = append(v.Data, value.Data...)
	v.Nulls, v.Ints, v.Floats = copies(v.Nulls, value.Nulls, n), copies(v.Ints, value.Ints, n), copies(v.Floats, value.Floats, n)
	v.Decimals, v.Spans = copies(v.Decimals, value.Decimals, n), copies(v.Spans, value.Spans, n)
}

func copies[T any](dst, value []T, n int) []T {
	if len(value) == 0 {
		return dst
	}
	dst = slices.Grow(dst, n)[:n]
	for i := range dst {
		dst[i] = value[0]
	}
	return dst
}
