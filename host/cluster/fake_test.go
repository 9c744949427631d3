//go:build !e2e

package cluster_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
)

// brokerAddress starts brokers in this process. With the tag e2e, the same tests run against real Kafka.
func brokerAddress(t *testing.T) string {
	brokers, err := kfake.NewCluster(kfake.NumBrokers(2))
	check(t, err)
	t.Cleanup(brokers.Close)
	return brokers.ListenAddrs()[0]
}
