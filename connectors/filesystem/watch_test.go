package filesystem_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/plan"
)

func watched(dir string, pairs ...string) *plan.Table {
	return table(dir, append([]string{"source.monitor-interval", "1ms", "source.settle-time", "1h"}, pairs...)...)
}

// linger reads until the source has been silent for many listings.
func (r *reading) linger() {
	r.t.Helper()
	for {
		ctx, cancel := context.WithTimeout(r.t.Context(), 30*time.Millisecond)
		err := r.chunkWithin(ctx)
		if cancel(); errors.Is(err, context.DeadlineExceeded) {
			return
		}
		must(r.t, err)
	}
}

func TestWatchingWaitsForAWriterThatPausesInsideARecord(t *testing.T) {
	archive := gzipped("one\n") + gzipped("two\n")
	for name, halves := range map[string][2]string{
		"a.txt": {"one\ntw", "o\n"}, "a.gz": {archive[:len(archive)/2+12], archive[len(archive)/2+12:]},
	} {
		dir := t.TempDir()
		path := put(t, dir+"/"+name, halves[0])
		put(t, dir+"/b", "later\n")
		r, err := openSource(t, watched(dir), nil)
		must(t, err)
		must(t, r.until(2))
		r.linger()
		equal(t, r.rows, "one", "later")
		equal(t, r.news[1:2], "b "+name) // It holds the watermark.
		appendTo(t, path, halves[1])
		must(t, r.until(3))
		put(t, dir+"/A comes earlier", "last\n")
		must(t, r.until(4))
		equal(t, r.rows, "one", "later", "two", "last")
	}
}

func TestWatchingReadsALastLineWithNoEndOnceTheFileHasSettled(t *testing.T) {
	dir := t.TempDir()
	path := put(t, dir+"/a", "one\ntwo")
	r, err := openSource(t, watched(dir, "source.settle-time", "20ms"), nil)
	must(t, err)
	must(t, r.until(2))
	equal(t, r.rows, "one", "two")
	must(t, os.Rename(put(t, dir+"/.new", "replaced by something longer\n"), path))
	wantError(t, r.until(3), "a has changed")
}

func TestWatchingNamesAFileThatIsListedAndCannotBeOpened(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Symlink("nowhere", dir+"/link"))
	_, err := readAll(t, watched(dir), nil)
	wantError(t, err, "link: no such file")
}

func TestRenamedFilesAreNotReadAgain(t *testing.T) {
	for _, restart := range []bool{false, true} {
		dir := t.TempDir()
		put(t, dir+"/log.1", "0\n")
		put(t, dir+"/log", "1\n")
		put(t, dir+"/upload.tmp", "2\n3")
		r, err := openSource(t, watched(dir), nil)
		must(t, err)
		must(t, r.until(3))
		r.linger()
		appendTo(t, dir+"/log", "4\n")
		appendTo(t, dir+"/upload.tmp", "3\n")
		for _, move := range [][2]string{{"log.1", "log.2"}, {"log", "log.1"}, {"upload.tmp", "upload"}} {
			must(t, os.Rename(dir+"/"+move[0], dir+"/"+move[1]))
		}
		put(t, dir+"/log", "1\n")
		if r.rows = nil; restart {
			r, err = openSource(t, watched(dir), r)
			must(t, err)
		}
		must(t, r.until(3))
		r.linger()
		equal(t, slices.Sorted(slices.Values(r.rows)), "1", "33", "4")
		equal(t, slices.Sorted(maps.Keys(r.positions)), "log", "log.1", "log.2", "upload")
	}
}

func TestRemovedFilesLeaveNoPositionsAndTheirSuccessorsAreRead(t *testing.T) {
	dir := t.TempDir()
	put(t, dir+"/a", "same\n")
	put(t, dir+"/b", "listed, but gone before its turn\n")
	r, err := openSource(t, watched(dir), nil)
	must(t, err)
	must(t, r.until(1))
	must(t, errors.Join(os.Remove(dir+"/a"), os.Remove(dir+"/b")))
	time.Sleep(20 * time.Millisecond) // Times of birth are coarse.
	put(t, dir+"/c", "same\n")
	must(t, r.until(2))
	equal(t, r.rows, "same", "same")
	equal(t, slices.Sorted(maps.Keys(r.positions)), "c")
}
