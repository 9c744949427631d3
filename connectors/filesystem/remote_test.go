//go:build e2e

package filesystem_test

import (
	"crypto/rand"
	"io"
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/weirstream/weir/services/servicetest"
)

// relay stands before a server, so that one test can cut itself off while others go on.
type relay struct {
	net.Listener
	sync.Mutex
	cut   bool
	conns []net.Conn
}

func newRelay(t *testing.T, server string) (address string, r *relay) {
	u, err := url.Parse(server)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	r = &relay{Listener: listener}
	t.Cleanup(func() {
		r.sever()
		must(t, listener.Close())
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.join(client, u.Host)
		}
	}()
	return u.Scheme + "://" + listener.Addr().String(), r
}

func (r *relay) join(client net.Conn, address string) {
	r.Lock()
	defer r.Unlock()
	if r.cut {
		_ = client.Close()
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		_ = client.Close()
		return
	}
	r.conns = append(r.conns, client, server)
	for _, pair := range [][2]net.Conn{{client, server}, {server, client}} {
		go func() {
			_, _ = io.Copy(pair[0], pair[1])
			_ = pair[0].Close()
		}()
	}
}

func (r *relay) sever() (mend func()) {
	r.Lock()
	defer r.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	r.cut, r.conns = true, nil
	return func() {
		r.Lock()
		defer r.Unlock()
		r.cut = false
	}
}

// remotes returns, for each server, a maker of empty folders.
func remotes(t *testing.T) map[string]func(*testing.T) place {
	env := func(key string) string { return servicetest.Env(t, "WEIR_"+key) }
	bucket, endpoint, key, secret := env("S3"), env("S3_ENDPOINT"), env("S3_ACCESS_KEY"), env("S3_SECRET_KEY")
	nameNode, user := env("HDFS"), env("HDFS_USER")
	return map[string]func(*testing.T) place{
		"s3": func(t *testing.T) place {
			address, r := newRelay(t, endpoint)
			return place{bucket + "/" + rand.Text(), map[string]string{"s3.endpoint": address, "s3.access-key": key, "s3.secret-key": secret}, r.sever}
		},
		"hdfs": func(t *testing.T) place {
			address, r := newRelay(t, nameNode)
			return place{address + "/" + rand.Text(), map[string]string{"hdfs.user": user}, r.sever}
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
