package wire

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/heartbeat"
	"github.com/segmentio/kafka-go/protocol/joingroup"
	"github.com/segmentio/kafka-go/protocol/leavegroup"
	"github.com/segmentio/kafka-go/protocol/syncgroup"
)

// Member is a place in a group whose members share out something other than partitions.
// It is not safe for concurrent use.
type Member struct {
	// A join is answered only when all members have joined, but a heartbeat that waits so long has failed.
	joins, beats *Client
	group        coordinator
	protocol     string
	session      time.Duration

	id         string
	generation int32
}

const protocolType = "weir"

// NewMember returns a member that has not joined yet. The broker admits it only if the others name the same protocol,
// and drops it when it has been silent for a session.
func NewMember(config Config, group, protocol string, session time.Duration) *Member {
	joins, beats := config, config
	joins.RequestTimeout, beats.RequestTimeout = config.RequestTimeout+session, session/2
	return &Member{joins: New(joins), beats: New(beats), group: coordinator{key: group}, protocol: protocol, session: session}
}

// Rebalancing reports whether err asks a member to join again.
func Rebalancing(err error) bool { return errors.Is(err, kafka.RebalanceInProgress) }

// Expelled reports whether err says that the group has gone on without the member, which may join again.
func Expelled(err error) bool {
	return errors.Is(err, kafka.UnknownMemberId) || errors.Is(err, kafka.IllegalGeneration)
}

// OtherProtocol reports whether err says that the group's members name another protocol.
func OtherProtocol(err error) bool { return errors.Is(err, kafka.InconsistentGroupProtocol) }

// Generation counts the group's rebalances, up to the member's last.
func (m *Member) Generation() int32 { return m.generation }

// Join takes part in a rebalance, or begins one, and returns the member's share. One of the members has its assign
// called, with the claims of all by their IDs.
func (m *Member) Join(ctx context.Context, claim []byte, assign func(claims map[string][]byte) (map[string][]byte, error)) ([]byte, error) {
	joined, err := m.join(ctx, claim)
	if errors.Is(err, kafka.MemberIDRequired) {
		m.id = joined.MemberID
		joined, err = m.join(ctx, claim)
	}
	if err != nil {
		return nil, m.note(err)
	}
	m.id, m.generation = joined.MemberID, joined.GenerationID
	request := &syncgroup.Request{GroupID: m.group.key, GenerationID: m.generation, MemberID: m.id, ProtocolType: protocolType, ProtocolName: m.protocol}
	if joined.LeaderID == m.id {
		claims := map[string][]byte{}
		for _, member := range joined.Members {
			claims[member.MemberID] = member.Metadata
		}
		shares, err := assign(claims)
		if err != nil {
			return nil, err
		}
		for id, share := range shares {
			request.Assignments = append(request.Assignments, syncgroup.RequestAssignment{MemberID: id, Assignment: share})
		}
	}
	synced, err := callCoordinator(ctx, m.joins, m.group, request, func(r *syncgroup.Response) []int16 { return []int16{r.ErrorCode} })
	if err != nil {
		return nil, m.note(err)
	}
	return synced.Assignments, nil
}

func (m *Member) join(ctx context.Context, claim []byte) (*joingroup.Response, error) {
	timeout := int32(m.session.Milliseconds())
	return callCoordinator(ctx, m.joins, m.group, &joingroup.Request{
		GroupID: m.group.key, SessionTimeoutMS: timeout, RebalanceTimeoutMS: timeout, MemberID: m.id,
		ProtocolType: protocolType, Protocols: []joingroup.RequestProtocol{{Name: m.protocol, Metadata: claim}},
	}, func(r *joingroup.Response) []int16 { return []int16{r.ErrorCode} })
}

// Heartbeat returns nil if the member's share is still its own.
func (m *Member) Heartbeat(ctx context.Context) error {
	request := &heartbeat.Request{GroupID: m.group.key, GenerationID: m.generation, MemberID: m.id}
	_, err := callCoordinator(ctx, m.beats, m.group, request, func(r *heartbeatResponse) []int16 { return []int16{r.ErrorCode} })
	return m.note(err)
}

func (m *Member) note(err error) error {
	if errors.Is(err, kafka.UnknownMemberId) {
		m.id = ""
	} else if errors.Is(err, kafka.GroupAuthorizationFailed) {
		return fmt.Errorf("%w; allow Read on the group", err)
	}
	return err
}

// Leave saves the others the wait for the session's end, if the coordinator can be reached, and closes the member.
func (m *Member) Leave(ctx context.Context) {
	if m.id != "" {
		request := &leavegroup.Request{GroupID: m.group.key, MemberID: m.id, Members: []leavegroup.RequestMember{{MemberID: m.id}}}
		_, _ = callCoordinator(ctx, m.beats, m.group, request, func(*leavegroup.Response) []int16 { return nil })
	}
	m.joins.Close()
	m.beats.Close()
}
