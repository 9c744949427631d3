//go:build e2e

package filesystem_test

import (
	"crypto/rand"
	"net/url"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/services/servicetest"
)

// newRelay returns a server's URL by a way that can be cut.
func newRelay(t *testing.T, server string) (address string, r *servicetest.Relay) {
	u, err := url.Parse(server)
	weirtest.Must(t, err)
	r = servicetest.NewRelay(t, u.Host, nil)
	return u.Scheme + "://" + r.Address, r
}

// remotes returns, for each server, a maker of empty folders.
func remotes(t *testing.T) map[string]func(*testing.T) place {
	env := func(key string) string { return servicetest.Env(t, "WEIR_"+key) }
	bucket, endpoint, key, secret := env("S3"), env("S3_ENDPOINT"), env("S3_ACCESS_KEY"), env("S3_SECRET_KEY")
	nameNode, user := env("HDFS"), env("HDFS_USER")
	return map[string]func(*testing.T) place{
		"s3": func(t *testing.T) place {
			address, r := newRelay(t, endpoint)
			return place{bucket + "/" + rand.Text(), map[string]string{"s3.endpoint": address, "s3.access-key": key, "s3.secret-key": secret}, r.Cut}
		},
		"hdfs": func(t *testing.T) place {
			address, r := newRelay(t, nameNode)
			return place{address + "/" + rand.Text(), map[string]string{"hdfs.user": user}, r.Cut}
		},
	}
}

func TestRemoteConformance(t *testing.T) {
	for server, newPlace := range remotes(t) {
		for name, test := range map[string]func(*testing.T){
			"watched": func(t *testing.T) { conformSource(t, newPlace, map[string]string{"source.monitor-interval": "50ms"}) },
			"parts": func(t *testing.T) {
				conformSink(t, newPlace, "", map[string]string{"sink.rolling-policy.file-size": "1500"})
			},
			"file": func(t *testing.T) { conformSink(t, newPlace, "out.jsonl", nil) },
		} {
			t.Run(server+"/"+name, func(t *testing.T) {
				t.Parallel()
				test(t)
			})
		}
	}
}
