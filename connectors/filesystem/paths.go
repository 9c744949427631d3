package filesystem

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/storage"
)

// CheckOverlap refuses a job in which an output would replace or feed an input, or in which two outputs are one file.
// It follows links, and passes over the sources and sinks of other connectors. Call it before Open, with the dead
// letters and the lookup tables. Stdin is the file that the job reads as its standard input, or nil.
func CheckOverlap(sources []connectors.Source, sinks []connectors.Sink, stdin *os.File) error {
	var outputs []*config
	for _, sink := range sinks {
		if s, ok := sink.(interface{ output() *config }); ok {
			outputs = append(outputs, s.output())
		}
	}
	for i, out := range outputs {
		for _, other := range outputs[:i] {
			if (out.mode != modeParts || other.mode != modeParts) && out.place("") == other.place("") {
				return fmt.Errorf("two outputs of the job are the one file %s; give each its own file, or name a folder", out.identity())
			}
		}
		if stdin != nil && out.mode != modeParts {
			if info, err := stdin.Stat(); err == nil && out.is(info) {
				return fmt.Errorf("the output %s is also the job's standard input; write to another file", out.identity())
			}
		}
		for _, in := range sources {
			if s, ok := in.(*source); ok && out.reaches(s.config) {
				return fmt.Errorf("the output %s would replace or add to the job's own input %s; write to a place outside it",
					out.identity(), s.identity())
			}
		}
	}
	return nil
}

func (e *encoder) output() *config { return e.config }

// place returns a name for a file that is the same however its path is spelled.
func (c *config) place(name string) string {
	if _, local := c.store.(storage.Local); local {
		return resolve(c.store.Path(name))
	}
	return strings.TrimSuffix(c.store.Path(name), "/")
}

// is reports whether the output is a given local file.
func (c *config) is(file fs.FileInfo) bool {
	info, err := os.Stat(c.store.Path(""))
	return err == nil && os.SameFile(info, file)
}

// reaches reports whether what is written to c would be read from in, or would destroy some of it.
func (c *config) reaches(in *config) bool {
	out := c.place("")
	touches := func(name string) bool {
		place := in.place(name)
		if info, err := os.Stat(place); err == nil && c.is(info) {
			return true
		}
		if visibleIn(place, out) {
			return c.mode == modeParts || in.pattern == nil || in.pattern.MatchString(in.absolute(name)+out[len(place):])
		}
		return c.existing == existingOverwrite && visibleIn(out, place)
	}
	if _, local := in.store.(storage.Local); touches("") || !local {
		return touches("")
	}
	// A link inside the input may lead to the output.
	found := false
	var search func(folder string)
	search = func(folder string) {
		entries, _ := os.ReadDir(in.store.Path(folder))
		for _, e := range entries {
			name := filepath.Join(folder, e.Name())
			if found || hidden(name) || strings.Count(name, "/") >= maxDepth || e.Type().IsRegular() {
				continue
			}
			if found = touches(name); !found {
				search(name)
			}
		}
	}
	if root, err := in.store.Stat(context.Background(), ""); err == nil && root.Folder {
		search("")
	}
	return found
}

// visibleIn reports whether a place is a folder itself, or below it and not hidden.
func visibleIn(folder, place string) bool {
	rest, below := strings.CutPrefix(place, strings.TrimSuffix(folder, "/")+"/")
	return place == folder || below && !slices.ContainsFunc(strings.Split(rest, "/"), hidden)
}

// resolve returns the absolute path, free of links, of a file that need not exist.
func resolve(path string) string {
	for range maxDepth {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			if wd, err := unix.Getwd(); err == nil && !filepath.IsAbs(resolved) {
				return filepath.Join(wd, resolved)
			}
			return resolved
		}
		folder, base := filepath.Split(strings.TrimRight(path, "/"))
		if base == "" || base == "." && folder == "" {
			break
		}
		if folder == "" {
			folder = "."
		}
		folder = resolve(folder)
		link, err := os.Readlink(filepath.Join(folder, base))
		if err != nil {
			return filepath.Join(folder, base)
		}
		if path = link; !filepath.IsAbs(link) {
			path = folder + "/" + link
		}
	}
	return path
}

// writable fails if a local file or folder can be neither written nor made.
func writable(path string) error {
	err := unix.Access(path, unix.W_OK)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		return writable(parent)
	}
	return err
}

// lock waits for a file's advisory lock, where the file system has such locks. Closing the file releases it.
func lock(file *os.File) { _ = unix.Flock(int(file.Fd()), unix.LOCK_EX) }
