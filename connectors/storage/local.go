package storage

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// Local is the store at a path on this machine.
type Local string

func (l Local) Path(name string) string {
	if name == "" {
		return string(l)
	}
	// Not filepath.Join, which would take "link/.." to mean ".".
	return strings.TrimSuffix(string(l), "/") + "/" + name
}

func (l Local) Stat(_ context.Context, name string) (Entry, error) {
	info, err := os.Stat(l.Path(name))
	if err != nil {
		return Entry{}, err
	}
	return entryOf(name, info, fileID(l.Path(name), info)), nil
}

func entryOf(name string, info fs.FileInfo, id string) Entry {
	return Entry{
		Name: name, Size: info.Size(), Modified: info.ModTime(), ID: id,
		Folder: info.IsDir(), Stream: !info.IsDir() && !info.Mode().IsRegular(),
	}
}

func (l Local) List(ctx context.Context, folder string) ([]Entry, error) {
	found, err := os.ReadDir(l.Path(folder))
	if err != nil {
		return nil, unlessMissing(err)
	}
	entries := make([]Entry, 0, len(found))
	for _, f := range found {
		name := path.Join(folder, f.Name())
		entry, err := l.Stat(ctx, name)
		if err != nil && f.Type() == fs.ModeSymlink {
			entry, err = Entry{Name: name}, nil // A broken link fails only for whoever opens it.
		}
		if err == nil {
			entries = append(entries, entry)
		} else if unlessMissing(err) != nil {
			return nil, err
		}
	}
	return entries, nil
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (l Local) Open(_ context.Context, name string, offset int64) (io.ReadCloser, error) {
	f, err := os.Open(l.Path(name))
	if err != nil {
		return nil, err
	}
	if offset > 0 {
		if _, err := f.Seek(offset, io.SeekStart); err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
	return f, nil
}

const temporarySuffix = ".writing"

// temporary returns a hidden name beside a file, under which to write it.
func temporary(file string) string {
	folder, base := path.Split(file)
	return folder + temporaryPrefix(base) + rand.Text()[:12] + temporarySuffix
}

func temporaryPrefix(base string) string { return "." + string(digest([]byte(base))[:12]) + "." }

// AbandonedFor reports whether a name is that of an unfinished Write of a file, whose only writer may remove it.
func AbandonedFor(name, file string) bool {
	return strings.HasPrefix(path.Base(name), temporaryPrefix(path.Base(file))) && strings.HasSuffix(name, temporarySuffix)
}

func (l Local) Write(_ context.Context, name string, fill func(io.Writer) error) error {
	f, err := CreateFile(temporary(l.Path(name)))
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(f, 64<<10)
	if err = fill(buffered); err == nil {
		err = errors.Join(buffered.Flush(), f.Sync())
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), l.Path(name))
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return err
	}
	return SyncName(l.Path(name))
}

func (l Local) Remove(_ context.Context, name string) error {
	return unlessMissing(os.Remove(l.Path(name)))
}

func (l Local) Load(_ context.Context, name string) ([]byte, Version, error) {
	data, err := os.ReadFile(l.Path(name))
	if err != nil {
		return nil, "", err
	}
	return data, digest(data), nil
}

func digest(data []byte) Version {
	sum := sha256.Sum256(data)
	return Version(hex.EncodeToString(sum[:]))
}

// Swap stages the new content before it compares, and the next Swap removes what is staged. So a writer that is frozen
// at any point holds no lock, and its rename fails when it wakes.
func (l Local) Swap(ctx context.Context, name string, old Version, data []byte) (Version, error) {
	file := l.Path(name)
	staged, err := CreateFile(temporary(file))
	if err != nil {
		return "", err
	}
	defer os.Remove(staged.Name())
	_, err = staged.Write(data)
	if err = errors.Join(err, staged.Sync(), staged.Close()); err != nil {
		return "", err
	}
	if old == "" {
		if err = os.Link(staged.Name(), file); err == nil || errors.Is(err, fs.ErrExist) {
			return swapped(file, data, err)
		}
	}
	// A writer that has already lost must not disturb the owner's staged file.
	if err := l.check(ctx, name, old); err != nil {
		return "", err
	}
	if err := removeRivals(staged.Name(), file); err != nil {
		return "", err
	}
	if err := l.check(ctx, name, old); err != nil {
		return "", err
	}
	if err = os.Rename(staged.Name(), file); errors.Is(err, fs.ErrNotExist) {
		return l.Swap(ctx, name, old, data) // A rival removed it, but may itself have lost.
	}
	return swapped(file, data, err)
}

func (l Local) check(ctx context.Context, name string, want Version) error {
	_, version, err := l.Load(ctx, name)
	if err = unlessMissing(err); err == nil && version != want {
		return ErrChanged
	}
	return err
}

func removeRivals(staged, file string) error {
	folder, own := path.Split(staged)
	entries, err := os.ReadDir(folder + ".")
	for _, e := range entries {
		if name := e.Name(); name != own && AbandonedFor(name, file) {
			err = errors.Join(err, unlessMissing(os.Remove(folder+name)))
		}
	}
	return err
}

func swapped(file string, data []byte, err error) (Version, error) {
	if errors.Is(err, fs.ErrExist) {
		return "", ErrChanged
	}
	if err != nil {
		return "", err
	}
	return digest(data), SyncName(file)
}

func (Local) Close() error { return nil }

// CreateFile makes a local file that must be new, and its folders.
func CreateFile(file string) (*os.File, error) {
	if err := MakeFolder(filepath.Dir(file)); err != nil {
		return nil, err
	}
	return os.OpenFile(file, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
}

// MakeFolder makes a local folder and its parents, durably.
func MakeFolder(folder string) error {
	err := os.Mkdir(folder, 0o777)
	if parent := filepath.Dir(folder); errors.Is(err, fs.ErrNotExist) && parent != folder {
		if err = MakeFolder(parent); err == nil {
			err = os.Mkdir(folder, 0o777)
		}
	}
	if err == nil {
		return SyncName(folder)
	}
	if info, _ := os.Stat(folder); info != nil && info.IsDir() {
		return nil
	}
	return err
}

// SyncName makes it durable that a local file has its name.
func SyncName(file string) error {
	folder, err := os.Open(filepath.Dir(file))
	if err != nil {
		return err
	}
	if err = folder.Sync(); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil // Some network file systems cannot sync a folder.
	}
	return errors.Join(err, folder.Close())
}
