//nolint:revive,staticcheck // ApiKey is kafka-go's name.
package wire

import (
	"bytes"
	"io"

	"github.com/segmentio/kafka-go/protocol"
)

// These messages' keys are past the end of kafka-go's table. They borrow the places of two that no client sends.
func init() {
	protocol.Register(&describeProducersRequest{}, &describeProducersResponse{})
	protocol.Register(&describeTransactionsRequest{}, &describeTransactionsResponse{})
}

// keyOf returns the key by which a broker knows a request.
func keyOf(request protocol.Message) protocol.ApiKey {
	switch request.(type) {
	case *describeProducersRequest:
		return 61
	case *describeTransactionsRequest:
		return 65
	}
	return request.ApiKey()
}

func writeRequest(w io.Writer, version int16, correlation int32, clientID string, request protocol.Message) error {
	if keyOf(request) == request.ApiKey() {
		return protocol.WriteRequest(w, version, correlation, clientID, request)
	}
	var frame bytes.Buffer
	if err := protocol.WriteRequest(&frame, version, correlation, clientID, request); err != nil {
		return err
	}
	const atKey = 4
	bigEndian.PutUint16(frame.Bytes()[atKey:], uint16(keyOf(request)))
	_, err := frame.WriteTo(w)
	return err
}

type describeProducersRequest struct {
	_      struct{}         `kafka:"min=v0,max=v0,tag"`
	Topics []ofTopic[int32] `kafka:"min=v0,max=v0"`
}

type describeProducersResponse struct {
	_              struct{} `kafka:"min=v0,max=v0,tag"`
	ThrottleTimeMs int32    `kafka:"min=v0,max=v0"`
	Topics         []ofTopic[struct {
		Index        int32  `kafka:"min=v0,max=v0"`
		ErrorCode    int16  `kafka:"min=v0,max=v0"`
		ErrorMessage string `kafka:"min=v0,max=v0,nullable"`
		Producers    []struct {
			ID               int64 `kafka:"min=v0,max=v0"`
			Epoch            int32 `kafka:"min=v0,max=v0"`
			LastSequence     int32 `kafka:"min=v0,max=v0"`
			LastTimestamp    int64 `kafka:"min=v0,max=v0"`
			CoordinatorEpoch int32 `kafka:"min=v0,max=v0"`
			// OpenSince is the first offset of the open transaction, or -1.
			OpenSince int64 `kafka:"min=v0,max=v0"`
		} `kafka:"min=v0,max=v0"`
	}] `kafka:"min=v0,max=v0"`
}

func (*describeProducersRequest) ApiKey() protocol.ApiKey  { return protocol.LeaderAndIsr }
func (*describeProducersResponse) ApiKey() protocol.ApiKey { return protocol.LeaderAndIsr }

type describeTransactionsRequest struct {
	_   struct{} `kafka:"min=v0,max=v0,tag"`
	IDs []string `kafka:"min=v0,max=v0"`
}

type describeTransactionsResponse struct {
	_              struct{} `kafka:"min=v0,max=v0,tag"`
	ThrottleTimeMs int32    `kafka:"min=v0,max=v0"`
	Transactions   []struct {
		ErrorCode     int16            `kafka:"min=v0,max=v0"`
		ID            string           `kafka:"min=v0,max=v0"`
		State         string           `kafka:"min=v0,max=v0"`
		TimeoutMs     int32            `kafka:"min=v0,max=v0"`
		StartTimeMs   int64            `kafka:"min=v0,max=v0"`
		ProducerID    int64            `kafka:"min=v0,max=v0"`
		ProducerEpoch int16            `kafka:"min=v0,max=v0"`
		Topics        []ofTopic[int32] `kafka:"min=v0,max=v0"`
	} `kafka:"min=v0,max=v0"`
}

func (*describeTransactionsRequest) ApiKey() protocol.ApiKey  { return protocol.StopReplica }
func (*describeTransactionsResponse) ApiKey() protocol.ApiKey { return protocol.StopReplica }
