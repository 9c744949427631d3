package wire

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
)

// From Kafka 4.3 on, a coordinator takes a partition without a leader for a deleted one, and completes a transaction
// without telling it. There the transaction stays open, and would share the fate of the producer's next: aborted
// records would show, and committed ones vanish. So no transaction may begin until the one before has ended everywhere.
//
// What is open is ended by an empty transaction. If that is to commit, a process that finds it half done must not abort
// it by fencing. So its producer is marked, by the one thing of the client's choosing that a coordinator keeps and
// tells: its timeout is an odd number of milliseconds, and that of a producer of records is even.

const ongoing, completeCommit, completeAbort = "Ongoing", "CompleteCommit", "CompleteAbort"

// longestTimeout is the most that a broker allows by default.
const longestTimeout = 15 * time.Minute

// Footprint is where a transactional ID may have written.
type Footprint struct {
	Partitions []Partition
	// Group has committed offsets of the partitions in Offsets.
	Group   string
	Offsets []Partition
}

// Unfinished is a transaction that its coordinator has completed, but that is still open in a part of its footprint.
type Unfinished struct {
	// producer stands in for the one that wrote it.
	producer *Producer
	last     transaction
	open     Footprint
}

func (u *Unfinished) String() string {
	var places []string
	for _, partition := range u.open.Partitions {
		places = append(places, "partition "+partition.String())
	}
	if u.open.Group != "" {
		places = append(places, fmt.Sprintf("the offsets of group %q", u.open.Group))
	}
	if len(places) == 0 {
		places = []string{"some partitions"}
	}
	return "Kafka left a transaction open in " + strings.Join(places, ", ")
}

// Finish tells the places where the transaction is open how it ended. Whether it fails or not, FindUnfinished comes
// next. Once that finds nothing, the ID needs a new producer, which fences any request that is still under way.
func (u *Unfinished) Finish(ctx context.Context) error {
	commit := u.last.state == completeCommit || u.last.onlyCommits()
	switch {
	case u.last.onlyCommits() && u.last.state == completeAbort:
		if err := u.markProducer(ctx); err != nil { // So that this is said once.
			return err
		}
		return u.producer.coordinator.wrap(errors.New("Kafka left a committed transaction open in some partitions, and aborted it there before weir could finish it; " +
			"records of the last checkpoint may be missing from the topic: check them, and start the job again to go on"))
	case !commit && u.last.state != completeAbort:
		return u.producer.coordinator.wrap(fmt.Errorf("%v, and no longer knows whether it was committed; "+
			"end it with kafka-transactions.sh abort (the producer ID is %d), and check the topic's last records", u, u.producer.id))
	case commit && !u.last.onlyCommits() && u.last.epoch < math.MaxInt16-1: // Past the last epoch comes another producer ID.
		if err := u.markProducer(ctx); err != nil {
			return err
		}
	}
	if u.open.Group != "" {
		if err := u.producer.enlistGroup(ctx, u.open.Group); err != nil {
			return err
		}
	}
	if err := u.producer.enlist(ctx, u.open.Partitions); err != nil {
		return err
	}
	return u.producer.End(ctx, commit)
}

// markProducer replaces the producer with one that only commits, unless another process has replaced it first.
func (u *Unfinished) markProducer(ctx context.Context) error {
	marked, err := u.producer.successor(ctx, int32(longestTimeout.Milliseconds())-1)
	if errors.Is(err, kafka.InvalidTransactionTimeout) {
		marked, err = u.producer.successor(ctx, (u.last.timeoutMs-1)|1)
	}
	if err == nil {
		u.producer = marked
	}
	return err
}

// FindUnfinished returns nil unless an ID's last transaction is unfinished. While that is being completed, the error is transient.
func (c *Client) FindUnfinished(ctx context.Context, transactionalID string, within Footprint) (*Unfinished, error) {
	of := coordinator{key: transactionalID, transactional: true}
	last, err := c.lastTransaction(ctx, of)
	switch {
	case errors.Is(err, errors.ErrUnsupported), errors.Is(err, kafka.TransactionalIDNotFound):
		return nil, nil // Brokers that are too old to say do not have the fault.
	case err != nil || last.state == "Dead" || last.state == ongoing && !last.onlyCommits():
		return nil, err
	case strings.HasPrefix(last.state, "Prepare"):
		return nil, of.wrap(check(int16(kafka.ConcurrentTransactions)))
	}
	found := &Unfinished{producer: c.producerOf(of, last.producerID, last.epoch), last: last}
	if last.onlyCommits() && (last.state == ongoing || last.state == completeAbort) {
		return found, nil // An earlier Finish was cut short.
	}
	if found.open, err = c.stillOpen(ctx, last.producerID, within); err != nil || len(found.open.Partitions) == 0 && found.open.Group == "" {
		return nil, err
	}
	if now, err := c.lastTransaction(ctx, of); err != nil {
		return nil, err
	} else if now != last { // What is open may be another process's new transaction.
		return nil, of.wrap(check(int16(kafka.ConcurrentTransactions)))
	}
	return found, nil
}

type transaction struct {
	state      string
	producerID int64
	epoch      int16
	timeoutMs  int32
	began      int64
}

func (t transaction) onlyCommits() bool { return t.timeoutMs%2 == 1 }

func (c *Client) lastTransaction(ctx context.Context, of coordinator) (last transaction, err error) {
	request := &describeTransactionsRequest{IDs: []string{of.key}}
	_, err = callCoordinator(ctx, c, of, request, func(response *describeTransactionsResponse) (codes []int16) {
		for _, described := range response.Transactions {
			last = transaction{described.State, described.ProducerID, described.ProducerEpoch, described.TimeoutMs, described.StartTimeMs}
			codes = append(codes, described.ErrorCode)
		}
		return codes
	})
	return last, err
}

// stillOpen returns the part of a footprint in which a producer has an open transaction.
func (c *Client) stillOpen(ctx context.Context, producerID int64, within Footprint) (open Footprint, err error) {
	if _, err := c.Committed(ctx, within.Group, within.Offsets); errors.Is(err, kafka.UnstableOffsetCommit) {
		open.Group = within.Group
	} else if err != nil {
		return open, err
	}
	byLeader, err := c.byLeader(ctx, within.Partitions)
	if err != nil {
		return open, err
	}
	for leader, led := range byLeader {
		request := &describeProducersRequest{}
		for name, indexes := range byTopic(led) {
			request.Topics = append(request.Topics, ofTopic[int32]{Name: name, Partitions: indexes})
		}
		response, err := call[*describeProducersResponse](ctx, c, leader, request)
		if errors.Is(err, errors.ErrUnsupported) {
			continue
		} else if err != nil {
			return open, err
		}
		for _, topic := range response.Topics {
			for _, answer := range topic.Partitions {
				partition := Partition{topic.Name, answer.Index}
				if err := c.checkLeader(partition, answer.ErrorCode); err != nil {
					return open, err
				}
				for _, active := range answer.Producers {
					if active.ID == producerID && active.OpenSince >= 0 {
						open.Partitions = append(open.Partitions, partition)
					}
				}
			}
		}
	}
	return open, nil
}
