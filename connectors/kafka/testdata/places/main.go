// Places says where in Kafka each record was.
package main

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/sdk"
)

type message struct {
	ID        string
	Topic     string            `weir:",metadata"`
	Partition int32             `weir:",metadata"`
	Offset    int64             `weir:",metadata"`
	Sent      time.Time         `weir:",metadata=timestamp"`
	Headers   map[string]string `weir:",metadata"`
}

type placed struct{ ID, Place string }

func init() {
	sdk.Output(sdk.Map(sdk.Input[message](), func(m message) placed {
		return placed{m.ID, fmt.Sprintf("%s/%d/%d at %d, %s", m.Topic, m.Partition, m.Offset, m.Sent.UnixMilli(), m.Headers["trace"])}
	}))
}

func main() {}
