package shuffle

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/connectors/retry"
)

const (
	bellInterval = 200 * time.Millisecond
	bellPatience = 2 * time.Second
)

// bell is how the senders of a route tell the idle among them that time has moved, so that those need not report, and
// checkpoint, while nothing happens. It is a group's offset, which a ring sets to a random number. A ring that is lost
// only delays windows until the idle senders' next checkpoints.
type bell struct {
	route *Route
	// due asks for a ring. While listening is set, heard is set by anyone's ring.
	due, listening, heard atomic.Bool
	last                  int64
}

func (b *bell) run(ctx context.Context) {
	at := wire.Partition{Topic: b.route.Topic}
	for retry.Sleep(ctx, bellInterval) == nil {
		if b.due.Swap(false) && b.route.ring(ctx) != nil {
			b.due.Store(true)
		}
		if b.listening.Load() {
			limited, cancel := context.WithTimeout(ctx, bellPatience)
			// A bell that cannot be heard may be ringing.
			found, err := b.route.Brokers.Committed(limited, b.route.BellGroup, []wire.Partition{at})
			if err != nil || found[at].Offset != b.last {
				b.heard.Store(true)
			}
			b.last = found[at].Offset
			cancel()
		}
	}
}

func (r *Route) ring(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, bellPatience)
	defer cancel()
	return r.Brokers.Commit(ctx, r.BellGroup, []wire.Cursor{{Partition: wire.Partition{Topic: r.Topic}, Offset: rand.Int64()}}, "")
}
