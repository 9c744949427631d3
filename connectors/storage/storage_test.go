package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weirstream/weir/connectors/storage"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/plan/options"
)

func open(t *testing.T, location string, values map[string]string) storage.Store {
	t.Helper()
	store, err := storage.New(location, options.New(values))
	weirtest.Must(t, err)
	t.Cleanup(func() { weirtest.Must(t, store.Close()) })
	return store
}

func read(t *testing.T, store storage.Store, name string, offset int64) ([]byte, error) {
	file, err := store.Open(t.Context(), name, offset)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func listing(t *testing.T, store storage.Store, folder string) string {
	t.Helper()
	entries, err := store.List(t.Context(), folder)
	weirtest.Must(t, err)
	var names []string
	for _, e := range entries {
		names = append(names, e.Name+map[bool]string{true: "/", false: fmt.Sprint(":", e.Size)}[e.Folder])
	}
	return strings.Join(names, " ")
}

// testFiles is what every store must do. Large is a size that takes several blocks or parts.
func testFiles(t *testing.T, store storage.Store, large int) {
	ctx := t.Context()
	_, statErr := store.Stat(ctx, "")
	_, readErr := read(t, store, "a", 0)
	if !errors.Is(statErr, fs.ErrNotExist) || !errors.Is(readErr, fs.ErrNotExist) || listing(t, store, "") != "" {
		t.Fatalf("in a missing folder: %v; %v", statErr, readErr)
	}
	weirtest.Must(t, store.Remove(ctx, "a"))

	big := bytes.Repeat([]byte("0123456789abc"), large/13)
	const odd = "é +%2F#?&=x"
	for name, data := range map[string][]byte{"a": []byte("old"), "a-empty": nil, "b/" + odd: []byte("odd"), "b/c/big": big} {
		weirtest.Must(t, store.Write(ctx, name, storage.Bytes(data)))
	}
	weirtest.Must(t, store.Write(ctx, "a", storage.Bytes([]byte("newer"))))
	failure := errors.New("fill failed")
	if err := store.Write(ctx, "a", func(w io.Writer) error { _, _ = w.Write(big); return failure }); !errors.Is(err, failure) {
		t.Errorf("a failed write gave %v", err)
	}
	if got := listing(t, store, "") + ", " + listing(t, store, "b"); got != "a:5 a-empty:0 b/, b/c/ b/"+odd+":3" {
		t.Errorf("listed %s", got)
	}
	for name, folder := range map[string]bool{"": true, "b": true, "a": false, "a-empty": false} {
		if entry, err := store.Stat(ctx, name); err != nil || entry.Folder != folder {
			t.Errorf("%q is %+v, %v", name, entry, err)
		}
	}
	for name, data := range map[string][]byte{"a": []byte("newer"), "a-empty": nil, "b/" + odd: []byte("odd"), "b/c/big": big} {
		for _, offset := range []int{0, len(data) * 2 / 3, len(data)} {
			if got, err := read(t, store, name, int64(offset)); err != nil || !bytes.Equal(got, data[offset:]) {
				t.Errorf("%s from %d: got %d bytes, %v", name, offset, len(got), err)
			}
		}
	}
	weirtest.Must(t, store.Remove(ctx, "a"))
	if _, err := store.Stat(ctx, "a"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after Remove: %v", err)
	}
}

// testSwap has rivals count together. No step may be won twice.
func testSwap(t *testing.T, store storage.Store) {
	ctx := t.Context()
	if _, err := store.Swap(ctx, "owner", "0123", nil); !errors.Is(err, storage.ErrChanged) {
		t.Errorf("replacing a missing file gave %v", err)
	}
	const rivals, steps = 3, 8
	won := make([][]int, rivals)
	var all sync.WaitGroup
	for rival := range rivals {
		all.Go(func() {
			for len(won[rival]) < steps {
				data, version, err := store.Load(ctx, "owner")
				count, _ := strconv.Atoi(strings.Split(string(data), " ")[0])
				if err == nil || errors.Is(err, fs.ErrNotExist) {
					_, err = store.Swap(ctx, "owner", version, fmt.Appendf(nil, "%d %d", count+1, rival))
				}
				if err == nil {
					won[rival] = append(won[rival], count)
				} else if !errors.Is(err, storage.ErrChanged) {
					t.Error(err)
					return
				}
			}
		})
	}
	all.Wait()
	if got := slices.Compact(slices.Sorted(slices.Values(slices.Concat(won...)))); len(got) != rivals*steps {
		t.Errorf("the steps that each won: %v", won)
	}
	if got := listing(t, store, ""); got != "owner:4" {
		t.Errorf("listed %s", got)
	}
}

func TestLocal(t *testing.T) {
	testFiles(t, open(t, t.TempDir()+"/new", nil), 200_000)
	testSwap(t, open(t, "file://"+t.TempDir()+"/new", nil))
}

func TestLocations(t *testing.T) {
	for location, want := range map[string]string{
		"a:b.txt": "a:b.txt/x", "out/": "out/x", "file:/tmp/50%": "/tmp/50%/x", "file:///tmp/a#b": "/tmp/a#b/x", "./s3://a": "./s3://a/x",
		"s3a://b/p/": "s3://b/p/x", "s3://b": "s3://b/x", "hdfs://h:1/p/": "hdfs://h:1/p/x",
		"file://tmp/a": "three slashes", "": "empty", "gs://b/a": `no file system called "gs"`, "s3:///a": "starts with a bucket",
		"s3://key:hush@b/a": "as options", "s3://key:hush/hush@b/a": "as options",
	} {
		store, err := storage.New(location, options.New(nil))
		if err == nil && store.Path("x") != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush")) {
			t.Errorf("%s: got %v, %v", location, store, err)
		}
	}
}

func mockS3(t *testing.T, handler http.HandlerFunc) storage.Store {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return open(t, "s3://bucket", map[string]string{"s3.endpoint": server.URL, "s3.region": "here"})
}

// isolate hides the machine's own credentials, and gives the metadata service the address of a trap.
func isolate(t *testing.T) {
	trap := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a metadata service was asked") }))
	t.Cleanup(trap.Close)
	for _, name := range []string{"ACCESS_KEY_ID", "ACCESS_KEY", "SECRET_ACCESS_KEY", "SECRET_KEY", "SESSION_TOKEN", "PROFILE"} {
		t.Setenv("AWS_"+name, "")
	}
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", trap.URL)
	t.Setenv("AWS_CONFIG_FILE", t.TempDir()+"/config")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", t.TempDir()+"/credentials")
}

func TestS3Credentials(t *testing.T) {
	isolate(t)
	expect := func(want string) {
		t.Helper()
		var signed atomic.Value
		_, err := read(t, mockS3(t, func(w http.ResponseWriter, r *http.Request) {
			_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
			signed.Store(strings.Split(credential, "/")[0])
			w.WriteHeader(http.StatusForbidden)
		}), "a", 0)
		if signed.Load() != want || err == nil || !strings.Contains(err.Error(), "refuses access") || strings.Contains(err.Error(), "hush") {
			t.Errorf("signed by %q, want %q: %v", signed.Load(), want, err)
		}
	}
	expect("")
	home := storage.Local(t.TempDir())
	weirtest.Must(t, home.Write(t.Context(), "credentials", storage.Bytes([]byte("[default]\naws_access_key_id=file\naws_secret_access_key=hush\n"))))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", home.Path("credentials"))
	expect("file")
	t.Setenv("AWS_ACCESS_KEY_ID", "environment")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hush")
	expect("environment")
}

func describe(w http.ResponseWriter, tag string, size int) {
	w.Header().Set("ETag", strconv.Quote(tag))
	w.Header().Set("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT")
	w.Header().Set("Content-Length", strconv.Itoa(size))
}

func TestBrokenDownloadGoesOnUnlessTheFileWasReplaced(t *testing.T) {
	isolate(t)
	const content = "0123456789"
	for _, replaced := range []bool{false, true} {
		var requests atomic.Int64
		got, err := read(t, storage.Patient(mockS3(t, func(w http.ResponseWriter, r *http.Request) {
			var offset int
			_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &offset)
			if requests.Add(1) == 2 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			describe(w, fmt.Sprint(replaced && offset > 0), len(content)-offset)
			_, _ = io.WriteString(w, content[offset:min(offset+3, len(content))])
		}), nil), "a", 0)
		if replaced && (err == nil || !strings.Contains(err.Error(), "was replaced")) || !replaced && (err != nil || string(got) != content) {
			t.Errorf("replaced=%v: got %q, %v", replaced, got, err)
		}
	}
}

func TestSwapWhoseAnswerIsLostHasStillWon(t *testing.T) {
	isolate(t)
	var puts atomic.Int64
	store := storage.Patient(mockS3(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet:
			describe(w, "v1", 4)
			_, _ = io.WriteString(w, "mine")
		case puts.Add(1)%2 == 1:
			w.WriteHeader(http.StatusGatewayTimeout)
		default:
			w.WriteHeader(http.StatusPreconditionFailed)
		}
	}), nil)
	if version, err := store.Swap(t.Context(), "owner", "", []byte("mine")); err != nil || version != "v1" {
		t.Errorf("got %q, %v", version, err)
	}
	if _, err := store.Swap(t.Context(), "owner", "", []byte("else")); !errors.Is(err, storage.ErrChanged) {
		t.Errorf("got %v", err)
	}
}
