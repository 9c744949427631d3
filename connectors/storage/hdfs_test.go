package storage

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"syscall"
	"testing"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/weirstream/weir/connectors/retry"
)

func TestNameNodes(t *testing.T) {
	conf := hadoopconf.HadoopConf{
		"fs.defaultFS": "hdfs://prod/", "dfs.ha.namenodes.prod": "a, b",
		"dfs.namenode.rpc-address.prod.a": "one:1", "dfs.namenode.rpc-address.prod.b": "two:2",
	}
	for authority, want := range map[string]string{"": "one:1 two:2", "prod": "one:1 two:2", "x": "x:8020", "x:9,y": "x:9 y:8020"} {
		if got := strings.Join(nameNodes(conf, authority), " "); got != want {
			t.Errorf("%q: got %s, want %s", authority, got, want)
		}
	}
}

func TestOnlyFaultsOfTheNetworkAreRetried(t *testing.T) {
	for fault, want := range map[error]bool{
		io.ErrUnexpectedEOF: true, syscall.ECONNRESET: true,
		fs.ErrPermission: false, syscall.ENOTDIR: false, hdfs.ErrErasureCoded: false,
	} {
		if err := classifyHDFS(fault, "weir"); retry.IsTransient(err) != want || !errors.Is(err, fault) {
			t.Errorf("%v: got %v, retried: %t", fault, err, !want)
		}
	}
}
