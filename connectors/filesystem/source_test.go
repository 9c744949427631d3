package filesystem_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/filesystem"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

func numbered(from, to int) []string {
	var lines []string
	for i := from; i < to; i++ {
		lines = append(lines, fmt.Sprintf("%0100d", i))
	}
	return lines
}

func text(lines []string) string { return strings.Join(lines, "\n") + "\n" }

func gzipped(s string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(s))
	_ = w.Close()
	return b.String()
}

func appendTo(t *testing.T, path, more string) {
	f, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
	must(t, err)
	defer f.Close()
	_, err = f.WriteString(more)
	must(t, err)
}

func TestFolderIsReadInNameOrderWhileUnreadFilesHoldTheWatermark(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"b": "2\n", "a": "1", "c/d.gz": gzipped("3\n"), "e": "", ".hidden": "no", "_SUCCESS": "no", "_tmp/f": "no",
	} {
		put(t, dir+"/"+name, content)
	}
	r, err := readAll(t, table(dir), nil)
	must(t, err)
	equal(t, r.rows, "1", "2", "3")
	equal(t, r.news, "a _unread", "b _unread", "c/d.gz", "c/d.gz!")

	r, err = readAll(t, table(dir, "source.path.regex-pattern", ".*/[ab]"), nil)
	must(t, err)
	equal(t, r.rows, "1", "2")
}

func TestResumeInTheMiddleOfAFile(t *testing.T) {
	lines := numbered(0, 8000)
	encoder, _ := zstd.NewWriter(nil)
	for name, content := range map[string]string{
		"in.txt": text(lines), "in.txt.gz": gzipped(text(lines)), "in.txt.zst": string(encoder.EncodeAll([]byte(text(lines)), nil)),
	} {
		for _, touch := range []bool{false, true} {
			path := put(t, t.TempDir()+"/"+name, content)
			first, err := openSource(t, table(path), nil)
			must(t, err)
			must(t, first.until(3000))
			if touch {
				must(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
			}
			rest, err := readAll(t, table(path), first)
			must(t, err)
			equal(t, slices.Concat(first.rows, rest.rows), lines...)
			none, err := readAll(t, table(path), rest)
			must(t, err)
			equal(t, none.rows)
		}
	}
}

func TestPlacesCountLinesAcrossChunksAndRestarts(t *testing.T) {
	rows := strings.Repeat("\"two\r\nlines"+strings.Repeat(".", 100)+"\",1\r\n", 5000)
	in := table(put(t, t.TempDir()+"/in.csv", "\uFEFFs,n\r\n"+rows+"a,x\r\n\r\nb,y"), "format", "csv")
	in.Columns = []plan.Column{column("n", record.Int64), column("s", record.String)}
	in.Columns[1].Unused = true
	first, err := openSource(t, in, nil)
	must(t, err)
	must(t, first.until(3000))
	rest, err := readAll(t, in, first)
	must(t, err)
	all := slices.Concat(first.rows, rest.rows)
	equal(t, slices.DeleteFunc(slices.Clone(all), func(s string) bool { return s == "1" }), "in.csv:10002", "in.csv:10004")
	if len(all) != 5002 {
		t.Errorf("got %d records", len(all))
	}
}

func TestFileThatChangedUnderACheckpoint(t *testing.T) {
	const before = "one\ntwo"
	for after, want := range map[string]string{
		"one\ntwo": "", "one\ntwo\nthree\n": "three", "one\ntwo\r\nthree": "three",
		"one\nTWO": "changed", "one\n": "changed", "": "changed", "one\ntwofold\n": "changed", "zero\none\ntwo": "changed",
	} {
		path := put(t, t.TempDir()+"/in.txt", before)
		must(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
		first, err := readAll(t, table(path), nil)
		must(t, err)
		put(t, path, after)
		rest, err := openSource(t, table(path), first)
		if want == "changed" {
			wantError(t, err, "in.txt has changed since the job read its first 7 bytes")
			continue
		}
		must(t, err)
		must(t, rest.until(-1))
		equal(t, rest.rows, strings.Fields(want)...)
	}
}

func TestFileThatIsGone(t *testing.T) {
	dir := t.TempDir()
	done, half := put(t, dir+"/a", "1\n"), put(t, dir+"/b", text(numbered(0, 8000)))
	first, err := openSource(t, table(dir), nil)
	must(t, err)
	must(t, first.until(2))
	must(t, os.Remove(done))
	rest, err := readAll(t, table(dir), first)
	must(t, err)
	if _, kept := rest.positions["a"]; kept || len(first.rows)+len(rest.rows) != 8001 {
		t.Errorf("got %d more rows and the positions %v", len(rest.rows), rest.positions)
	}
	must(t, os.Remove(half))
	_, err = openSource(t, table(dir), first)
	wantError(t, err, "b is gone")
}

func TestArchiveThatIsCutShortAnywhereIsRefused(t *testing.T) {
	var named bytes.Buffer
	w := gzip.NewWriter(&named)
	w.Name, w.Comment, w.Extra = "in.txt", "comment", []byte("extra")
	_, err := w.Write([]byte("one\ntwo\n"))
	must(t, errors.Join(err, w.Close()))
	encoder, _ := zstd.NewWriter(nil)
	for name, frame := range map[string]string{"in.gz": named.String(), "in.zst": string(encoder.EncodeAll([]byte("one\ntwo\n"), nil))} {
		path := t.TempDir() + "/" + name
		for size := 1; size < 2*len(frame); size++ {
			_, err := readAll(t, table(put(t, path, (frame + frame)[:size])), nil)
			if whole := size == len(frame); whole != (err == nil) || !whole && !strings.Contains(err.Error(), "is cut short") {
				t.Errorf("%s with %d bytes, in frames of %d: got %v", name, size, len(frame), err)
			}
		}
	}
}

func TestPartitionFoldersAndMetadata(t *testing.T) {
	dir := t.TempDir()
	file := put(t, dir+"/day=2024-01-02/city=a%2Fb/f", "x\ny\n")
	put(t, dir+"/day=__DEFAULT_PARTITION__/city=100%/g", "z")
	must(t, os.Chtimes(file, time.Time{}, time.UnixMilli(1500)))
	in := table(dir)
	in.PartitionedBy = []string{"day", "city"}
	in.Columns = []plan.Column{column("city", record.String), column("line", record.String), column("day", record.Date)}
	r, err := readAll(t, in, nil)
	must(t, err)
	equal(t, r.rows, "a/b|x|2024-01-02", "a/b|y|2024-01-02", "100%|z|null")
	put(t, dir+"/stray", "s")
	_, err = readAll(t, in, nil)
	wantError(t, err, "no folder named city=VALUE")

	in = table(file)
	for _, key := range []string{"file.path", "file.name", "file.size", "file.modification-time"} {
		in.Columns = append(in.Columns, plan.Column{Name: key, Type: filesystem.Connector.Metadata[key], Metadata: key})
	}
	r, err = readAll(t, in, nil)
	must(t, err)
	equal(t, r.rows[1:], "y|"+file+"|f|4|1970-01-01T00:00:01.500Z")
}

func TestUnreadableInputIsNamed(t *testing.T) {
	dir := t.TempDir()
	whole := gzipped(text(numbered(0, 100)))
	must(t, os.MkdirAll(dir+"/broken", 0o777))
	must(t, os.Symlink("nowhere", dir+"/broken/link"))
	must(t, os.MkdirAll(dir+"/loop", 0o777))
	must(t, os.Symlink(".", dir+"/loop/self"))
	for path, want := range map[string]string{
		dir + "/missing": "there is no file or folder",
		dir + "/broken":  "broken/link: no such file",
		dir + "/loop":    "a link that leads back",
		put(t, dir+"/short.gz", whole[:len(whole)-20]): "short.gz is cut short",
		put(t, dir+"/plain.gz", "this is plain text"):  "plain.gz: gzip: invalid header",
		put(t, dir+"/a.zip", "PK"):                     "unpack this file first",
	} {
		_, err := readAll(t, table(path), nil)
		wantError(t, err, want)
	}
}

func TestNamedPipe(t *testing.T) {
	pipe := t.TempDir() + "/pipe"
	must(t, syscall.Mkfifo(pipe, 0o600))
	r, err := openSource(t, table(pipe), nil)
	must(t, err)
	must(t, r.chunk())
	done := make(chan error)
	go func() { done <- r.until(-1) }()
	w := mustOpenSink(t, table(pipe), connectors.Env{}, nil).write("a", "b")
	must(t, w.Close())
	must(t, <-done)
	equal(t, r.rows, "a", "b")
	if got := r.Info().Guarantee; got != connectors.NoReplay {
		t.Errorf("a pipe claims %v", got)
	}
}

func TestFormatOf(t *testing.T) {
	dir := t.TempDir()
	put(t, dir+"/_a.jsonl", "")
	put(t, dir+"/day=1/b.csv", "")
	for path, want := range map[string]string{"a.CSV": "csv", "s3://b/a.jsonl.gz": "json", "a.gz": "", "out/": "", dir: "csv"} {
		if got := filesystem.FormatOf(path); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestChunksOfAnArrayOnOneLineDoNotGrow(t *testing.T) {
	element := `{"line":"` + strings.Repeat("x", 100) + `"}`
	path := put(t, t.TempDir()+"/array.json", "["+strings.Repeat(element+",", 30_000)+element+"]")
	r, err := openSource(t, table(path, "format", "json"), nil)
	must(t, err)
	for {
		chunk, err := r.Read(t.Context())
		if errors.Is(err, io.EOF) {
			return
		}
		must(t, err)
		if chunk.Bytes > connectors.ChunkSize {
			t.Fatalf("a chunk has %d bytes", chunk.Bytes)
		}
	}
}
