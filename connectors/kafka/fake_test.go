//go:build !e2e

package kafka_test

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// newPeer starts three brokers in this process. With the tag e2e, the same tests run against real Kafka.
func newPeer(t *testing.T) *peer {
	cluster := startFake(t, kfake.NumBrokers(3))
	p := peerAt(t, cluster.ListenAddrs()[0])
	p.outage = func() (mend func()) {
		var mended atomic.Bool
		cluster.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
			if mended.Load() {
				cluster.DropControl()
				return nil, nil, false
			}
			cluster.KeepControl()
			return nil, errors.New("hang up"), true
		})
		return func() { mended.Store(true) }
	}
	p.shutdown = p.outage
	return p
}
