//nolint:revive,staticcheck // ApiKey is kafka-go's name.
package wire

import (
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
	"github.com/segmentio/kafka-go/protocol/heartbeat"
)

// This file has the layouts of the messages that kafka-go lacks, or has in a form that will not do.
func init() {
	protocol.Register(&fetch.Request{}, &fetchResponse{})
	protocol.Register(&metadataRequest{}, &metadataResponse{})
	protocol.Register(&offsetFetchRequest{}, &offsetFetchResponse{})
	protocol.Register(&heartbeat.Request{}, &heartbeatResponse{})
	protocol.Register(&deleteRecordsRequest{}, &deleteRecordsResponse{})
	protocol.Register(&epochEndRequest{}, &epochEndResponse{})
}

// ofTopic is what a message says of one topic's partitions, in any version.
type ofTopic[P any] struct {
	Name       string `kafka:"min=v0,max=v99"`
	Partitions []P    `kafka:"min=v0,max=v99"`
}

// only returns the topics of a request that is about one partition.
func only[P any](topic string, partition P) []ofTopic[P] {
	return []ofTopic[P]{{topic, []P{partition}}}
}

// kafka-go's own response type parses the records, and drops the batch headers that are needed here.
type fetchResponse struct {
	ThrottleTimeMs int32                       `kafka:"min=v1,max=v11"`
	ErrorCode      int16                       `kafka:"min=v7,max=v11"`
	SessionID      int32                       `kafka:"min=v7,max=v11"`
	Topics         []ofTopic[fetchedPartition] `kafka:"min=v0,max=v11"`
}

func (*fetchResponse) ApiKey() protocol.ApiKey { return protocol.Fetch }

type fetchedPartition struct {
	Partition            int32                       `kafka:"min=v0,max=v11"`
	ErrorCode            int16                       `kafka:"min=v0,max=v11"`
	HighWatermark        int64                       `kafka:"min=v0,max=v11"`
	LastStableOffset     int64                       `kafka:"min=v4,max=v11"`
	LogStartOffset       int64                       `kafka:"min=v5,max=v11"`
	Aborted              []fetch.ResponseTransaction `kafka:"min=v4,max=v11"`
	PreferredReadReplica int32                       `kafka:"min=v11,max=v11"`
	Records              payload                     `kafka:"min=v0,max=v11,nullable"`
}

// kafka-go stops at version 8, and topic IDs came with 10.
type metadataRequest struct {
	_                 struct{}        `kafka:"min=v9,max=v10,tag"`
	Topics            []metadataTopic `kafka:"min=v4,max=v10,nullable"`
	Create            bool            `kafka:"min=v4,max=v10"`
	ClusterOperations bool            `kafka:"min=v8,max=v10"`
	TopicOperations   bool            `kafka:"min=v8,max=v10"`
}

type metadataTopic struct {
	IDHigh int64  `kafka:"min=v10,max=v10"`
	IDLow  int64  `kafka:"min=v10,max=v10"`
	Name   string `kafka:"min=v4,max=v10"`
}

type metadataResponse struct {
	_              struct{} `kafka:"min=v9,max=v10,tag"`
	ThrottleTimeMs int32    `kafka:"min=v4,max=v10"`
	Brokers        []struct {
		NodeID int32  `kafka:"min=v4,max=v10"`
		Host   string `kafka:"min=v4,max=v10"`
		Port   int32  `kafka:"min=v4,max=v10"`
		Rack   string `kafka:"min=v4,max=v10,nullable"`
	} `kafka:"min=v4,max=v10"`
	ClusterID    string `kafka:"min=v4,max=v10,nullable"`
	ControllerID int32  `kafka:"min=v4,max=v10"`
	Topics       []struct {
		ErrorCode  int16  `kafka:"min=v4,max=v10"`
		Name       string `kafka:"min=v4,max=v10"`
		IDHigh     int64  `kafka:"min=v10,max=v10"`
		IDLow      int64  `kafka:"min=v10,max=v10"`
		IsInternal bool   `kafka:"min=v4,max=v10"`
		Partitions []struct {
			ErrorCode   int16   `kafka:"min=v4,max=v10"`
			Index       int32   `kafka:"min=v4,max=v10"`
			LeaderID    int32   `kafka:"min=v4,max=v10"`
			LeaderEpoch int32   `kafka:"min=v7,max=v10"`
			Replicas    []int32 `kafka:"min=v4,max=v10"`
			InSync      []int32 `kafka:"min=v4,max=v10"`
			Offline     []int32 `kafka:"min=v5,max=v10"`
		} `kafka:"min=v4,max=v10"`
		Operations int32 `kafka:"min=v8,max=v10"`
	} `kafka:"min=v4,max=v10"`
	Operations int32 `kafka:"min=v8,max=v10"`
}

func (*metadataRequest) ApiKey() protocol.ApiKey  { return protocol.Metadata }
func (*metadataResponse) ApiKey() protocol.ApiKey { return protocol.Metadata }

// kafka-go stops at version 5, and RequireStable came with 7.
type offsetFetchRequest struct {
	_             struct{}         `kafka:"min=v6,max=v7,tag"`
	GroupID       string           `kafka:"min=v5,max=v7"`
	Topics        []ofTopic[int32] `kafka:"min=v5,max=v7"`
	RequireStable bool             `kafka:"min=v7,max=v7"`
}

type offsetFetchResponse struct {
	_              struct{} `kafka:"min=v6,max=v7,tag"`
	ThrottleTimeMs int32    `kafka:"min=v5,max=v7"`
	Topics         []ofTopic[struct {
		Index       int32  `kafka:"min=v5,max=v7"`
		Offset      int64  `kafka:"min=v5,max=v7"`
		LeaderEpoch int32  `kafka:"min=v5,max=v7"`
		Metadata    string `kafka:"min=v5,max=v7,nullable"`
		ErrorCode   int16  `kafka:"min=v5,max=v7"`
	}] `kafka:"min=v5,max=v7"`
	ErrorCode int16 `kafka:"min=v5,max=v7"`
}

func (*offsetFetchRequest) ApiKey() protocol.ApiKey  { return protocol.OffsetFetch }
func (*offsetFetchResponse) ApiKey() protocol.ApiKey { return protocol.OffsetFetch }

// kafka-go's own response has its two fields the wrong way round, and so never shows an error.
type heartbeatResponse struct {
	_              struct{} `kafka:"min=v4,max=v4,tag"`
	ThrottleTimeMs int32    `kafka:"min=v1,max=v4"`
	ErrorCode      int16    `kafka:"min=v0,max=v4"`
}

func (*heartbeatResponse) ApiKey() protocol.ApiKey { return protocol.Heartbeat }

// kafka-go has no such request.
type deleteRecordsRequest struct {
	Topics    []ofTopic[deleteRecordsPartition] `kafka:"min=v0,max=v1"`
	TimeoutMs int32                             `kafka:"min=v0,max=v1"`
}

type deleteRecordsPartition struct {
	Index  int32 `kafka:"min=v0,max=v1"`
	Offset int64 `kafka:"min=v0,max=v1"`
}

type deleteRecordsResponse struct {
	ThrottleTimeMs int32 `kafka:"min=v0,max=v1"`
	Topics         []ofTopic[struct {
		Index        int32 `kafka:"min=v0,max=v1"`
		LowWatermark int64 `kafka:"min=v0,max=v1"`
		ErrorCode    int16 `kafka:"min=v0,max=v1"`
	}] `kafka:"min=v0,max=v1"`
}

func (*deleteRecordsRequest) ApiKey() protocol.ApiKey  { return protocol.DeleteRecords }
func (*deleteRecordsResponse) ApiKey() protocol.ApiKey { return protocol.DeleteRecords }

// kafka-go has no such request.
type epochEndRequest struct {
	ReplicaID int32                        `kafka:"min=v3,max=v3"`
	Topics    []ofTopic[epochEndPartition] `kafka:"min=v2,max=v3"`
}

type epochEndPartition struct {
	Index        int32 `kafka:"min=v2,max=v3"`
	CurrentEpoch int32 `kafka:"min=v2,max=v3"`
	Epoch        int32 `kafka:"min=v2,max=v3"`
}

type epochEndResponse struct {
	ThrottleTimeMs int32 `kafka:"min=v2,max=v3"`
	Topics         []ofTopic[struct {
		ErrorCode int16 `kafka:"min=v2,max=v3"`
		Index     int32 `kafka:"min=v2,max=v3"`
		Epoch     int32 `kafka:"min=v2,max=v3"`
		EndOffset int64 `kafka:"min=v2,max=v3"`
	}] `kafka:"min=v2,max=v3"`
}

func (*epochEndRequest) ApiKey() protocol.ApiKey  { return protocol.OffsetForLeaderEpoch }
func (*epochEndResponse) ApiKey() protocol.ApiKey { return protocol.OffsetForLeaderEpoch }
