package kafka

import (
	"context"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/kafka/wire"
)

// Brokers is the Kafka that a source reads, for a job that several processes share: it lists the source's partitions,
// and lends its address and credentials for a group and for topics of the job's own. It is safe for concurrent use.
type Brokers struct {
	*wire.Client
	table *settings
}

// BrokersOf returns nil if the source is not Kafka's. It does no I/O.
func BrokersOf(s connectors.Source) *Brokers {
	if s, ok := s.(*source); ok {
		return &Brokers{wire.New(s.client), s.settings}
	}
	return nil
}

// Partitions returns the names of those that the source reads now, as its positions have them.
func (b *Brokers) Partitions(ctx context.Context) ([]string, error) {
	topics, err := b.table.matchingTopics(ctx, b.Client, false)
	var names []string
	for _, id := range (&source{settings: b.table}).partitionsOf(topics) {
		names = append(names, id.String())
	}
	return names, err
}

// Discovery is how often the source looks for new partitions, or zero if it never does.
func (b *Brokers) Discovery() time.Duration {
	if b.table.scan.end.mode != unbounded {
		return 0
	}
	return b.table.scan.discovery
}

// Source returns a source that reads one of the partitions.
func (b *Brokers) Source(partition string) connectors.Quiet {
	return &source{settings: b.table, only: partition}
}

// SessionTimeout is how long a member may be silent before its group goes on without it.
func (b *Brokers) SessionTimeout() time.Duration { return b.table.sessionTimeout }

// NewMember is wire.NewMember with the source's settings.
func (b *Brokers) NewMember(group, protocol string) *wire.Member {
	return wire.NewMember(b.table.client, group, protocol, b.table.sessionTimeout)
}
