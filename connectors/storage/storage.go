// Package storage is one small interface over local files, HDFS and S3.
package storage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"
)

// Store is a location, and all that is below it. It is safe for concurrent use.
//
// Names are relative to the location, with slashes; the empty name is the location itself. What is not there gives an
// error that is [io/fs.ErrNotExist].
type Store interface {
	// Path returns a name as a path or URL, with no secret in it.
	Path(name string) string
	Stat(ctx context.Context, name string) (Entry, error)
	// List returns the files and folders directly in a folder, in name order. A missing folder is empty.
	List(ctx context.Context, folder string) ([]Entry, error)
	// Open reads a file from an offset on, for as long as ctx lasts.
	Open(ctx context.Context, name string, offset int64) (io.ReadCloser, error)
	// Write makes or replaces a file, and its folders, from what fill writes. The file appears whole and durable, or
	// not at all. A crash may leave a file beside it for which [AbandonedFor] is true.
	Write(ctx context.Context, name string, fill func(io.Writer) error) error
	// Remove deletes a file. A missing file is no error.
	Remove(ctx context.Context, name string) error
	// Load reads a small file, with its version.
	Load(ctx context.Context, name string) ([]byte, Version, error)
	// Swap is Write for a small file that must still have the version old, or must be missing if old is empty.
	// Otherwise it returns [ErrChanged]. HDFS has no such write, and returns [errors.ErrUnsupported].
	Swap(ctx context.Context, name string, old Version, data []byte) (Version, error)
	Close() error
}

// Entry describes a file or folder.
type Entry struct {
	// Name is relative to the store's location.
	Name     string
	Size     int64
	Modified time.Time
	Folder   bool
	// Stream marks a pipe or device, which cannot be read twice.
	Stream bool
	// ID stays with a file when it is renamed, and no other file has it. It is empty where there is no such thing.
	ID string
}

// Version derives from a file's content, so an owner that fences others must write something new each time.
type Version string

// ErrChanged says that somebody else has written the file.
var ErrChanged = errors.New("another writer has changed the file")

// Bytes returns a fill for [Store.Write] that writes data.
func Bytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := bytes.NewReader(data).WriteTo(w)
		return err
	}
}
