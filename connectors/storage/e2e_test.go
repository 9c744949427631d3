//go:build e2e

package storage_test

import (
	"crypto/rand"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/connectors/storage"
	"github.com/weirstream/weir/services/servicetest"
)

func refused(t *testing.T, store storage.Store, want string) {
	t.Helper()
	err := store.Write(t.Context(), "a", storage.Bytes([]byte("a")))
	if err == nil || retry.IsTransient(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a lasting error with %q", err, want)
	}
}

func TestS3(t *testing.T) {
	values := map[string]string{
		"s3.endpoint":   servicetest.Env(t, "WEIR_S3_ENDPOINT"),
		"s3.access-key": servicetest.Env(t, "WEIR_S3_ACCESS_KEY"),
		"s3.secret-key": servicetest.Env(t, "WEIR_S3_SECRET_KEY"),
	}
	folder := servicetest.Env(t, "WEIR_S3") + "/" + rand.Text()
	testFiles(t, open(t, folder+"/files", values), 17<<20)
	testSwap(t, open(t, folder+"/swap", values))

	with := func(name, value string) map[string]string {
		changed := maps.Clone(values)
		changed[name] = value
		return changed
	}
	refused(t, open(t, folder, with("s3.secret-key", "wrong")), "refuses access (SignatureDoesNotMatch)")
	refused(t, open(t, folder, with("s3.endpoint", strings.TrimPrefix(values["s3.endpoint"], "http://"))), "does not speak TLS")
	if _, err := open(t, "s3://absent/a", values).Stat(t.Context(), ""); err == nil || !strings.Contains(err.Error(), `no bucket "absent"`) {
		t.Errorf("got %v", err)
	}
}

func TestHDFS(t *testing.T) {
	folder := servicetest.Env(t, "WEIR_HDFS") + "/" + rand.Text()
	values := map[string]string{"hdfs.user": servicetest.Env(t, "WEIR_HDFS_USER")}
	store := open(t, folder, values)
	testFiles(t, store, 9<<20)
	if _, err := store.Swap(t.Context(), "owner", "", nil); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
	refused(t, open(t, folder, map[string]string{"hdfs.user": "guest"}), `permission denied for the user "guest"`)
	refused(t, open(t, folder+"/a-empty/below", values), "not a directory")
}
