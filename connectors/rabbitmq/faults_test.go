//go:build e2e

package rabbitmq_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weirstream/weir/internal/weirtest"
)

// notText fails in the text format.
const notText = "bad \xff"

func numbers(from, to int) (list []string) {
	for n := from; n < to; n++ {
		list = append(list, strconv.Itoa(n))
	}
	return list
}

func lines(list []string) string { return strings.Join(list, "\n") + "\n" }

func TestAPublishThatNoQueueReceives(t *testing.T) {
	p := newPeer(t)
	target := p.at("exchange=%s&exchange.type=direct&routing-key=nobody", p.name())
	expectExit(t, p.feed("lost\n", "run", "--to", target), 1, "312 NO_ROUTE", `routing key "nobody"`)
	expectExit(t, p.feed("lost\n", "run", "--to", target+"&sink.confirm=false"), 1, "312 NO_ROUTE")
	p.feed("dropped\n", "run", "--to", target+"&sink.mandatory=false").Succeed()
}

func TestRefusedMessagesAreFailedRecords(t *testing.T) {
	p := newPeer(t)
	queue := p.queue("classic")
	tooLarge := queue + strings.Repeat(" ", 17<<20)
	p.feed(lines([]string{queue, "unroutable", strings.Repeat("k", 256), queue}),
		"run", "--to", p.at("routing-key.field=line"), "--dead-letters", "dead.jsonl").Succeed()
	p.feed(lines([]string{"before", tooLarge, "after"}), "run", "--to", p.at("queue=%s", queue), "--dead-letters", "dead.jsonl").Succeed()
	if got := slices.Compact(bodies(p.drain(queue))); !slices.Equal(got, []string{queue, "before", "after"}) {
		t.Errorf("got %.40q", got)
	}
	letters, err := os.ReadFile(filepath.Join(p.dir, "dead.jsonl"))
	weirtest.Must(t, err)
	for _, cause := range []string{"NO_ROUTE", "limit of 255 bytes", "larger than configured max size"} {
		if n := strings.Count(string(letters), cause); n != 1 {
			t.Errorf("%d letters say %q", n, cause)
		}
	}
}

func TestAFullQueueHoldsTheSinkBack(t *testing.T) {
	p := newPeer(t)
	queue := p.queueWith(amqp.Table{"x-max-length": 50, "x-overflow": "reject-publish"})
	p.write("in.txt", lines(numbers(0, 300)))
	writer := p.start("run", "--from", "in.txt", "--to", p.at("queue=%s", queue))
	writer.AwaitText("basic.nack")
	reader := p.start("run", "--from", p.at("queue=%s", queue))
	writer.Succeed()
	p.await(queue, 0, 1)
	reader.Await("all messages", func() bool { return len(slices.Compact(slices.Sorted(strings.Lines(reader.Stdout())))) == 300 })
}

func TestAFailedRecordIsRejectedToTheDeadLetterExchange(t *testing.T) {
	for _, kind := range []string{"classic", "quorum"} {
		p := newPeer(t)
		queue, letters := p.name(), p.name()
		job := p.start("run", "--from", p.at("queue=%s&queue.type=%s&source.on-failure=reject&source.unique-id=message-id&queues.%s.durable=true"+
			"&queue.arguments.x-dead-letter-exchange=&queue.arguments.x-dead-letter-routing-key=%[3]s", queue, kind, letters))
		job.AwaitText("state in")
		p.publish(queue, "one", notText, "two")
		p.expect(letters, notText)
		p.publishTo("", queue, amqp.Publishing{Body: []byte("no ID")}) // The last acknowledgement must not end on it.
		p.expect(letters, "no ID")
		job.AwaitText("one\ntwo\n")
		if stop(job); strings.Contains(job.Stderr(), "reconnecting") {
			t.Error(job.Stderr())
		}
		p.expect(queue)
	}
}

func TestRejectingToAnExchangeThatAnotherClientSet(t *testing.T) {
	p := newPeer(t)
	letters := p.queue("classic")
	queue := p.queueWith(amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": letters})
	p.publish(queue, notText)
	job := p.start("run", "--from", p.at("queue=%s&source.on-failure=reject&source.dead-letter-exchange=", queue))
	p.expect(letters, notText)
	stop(job)
}

func TestOneBadMessageDoesNotUseUpTheOthersDeliveryLimit(t *testing.T) {
	const limit = 3
	p := newPeer(t)
	letters := p.queue("classic")
	queue := p.queueWith(amqp.Table{
		"x-queue-type": "quorum", "x-delivery-limit": limit, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": letters,
	})
	good := numbers(0, 150)
	p.publish(queue, slices.Insert(slices.Clone(good), 57, notText)...)
	args := []string{"run", "--from", p.at("queue=%s&prefetch=100&source.unique-id=message-id", queue), "--to", "out/"}
	for range limit + 1 {
		expectExit(t, p.start(args...), 1, "queue "+queue+", delivery ")
	}
	job := p.start(args...)
	job.AwaitText("state in")
	p.publish(queue, "last")
	p.awaitLine(job, "out", "last")
	stop(job)
	p.expect(letters, notText)
	p.expect(queue)
	p.expectParts("out", append(good, "last"))
}

func TestAtAStopTheRestIsRequeued(t *testing.T) {
	p := newPeer(t)
	queue := p.queue("classic")
	all := numbers(0, 3000)
	p.publish(queue, all...)
	job := p.start("run", "--from", p.at("queue=%s&prefetch=4", queue))
	job.AwaitText("\n10\n")
	stop(job)
	done := strings.Fields(job.Stdout())
	p.expect(queue, all[len(done):]...)
}

func TestNothingIsAcknowledgedBeforeACheckpoint(t *testing.T) {
	p := newPeer(t)
	queue := p.queue("classic")
	p.publish(queue, "one", "two")
	job := p.start("run", "--from", p.at("queue=%s", queue), "--checkpoint-interval", "1h")
	job.AwaitText("one\ntwo\n")
	job.Kill()
	p.expect(queue, "one", "two")
}

func TestRedeliveriesThatAreInACheckpointAreAcknowledged(t *testing.T) {
	p := newPeer(t)
	queue := p.queue("classic")
	args := []string{"run", "--from", p.at("queue=%s&prefetch=10&source.unique-id=message-id", queue), "--checkpoint-interval", "1h"}
	p.publish(queue, numbers(0, 50)...)
	job := p.start(args...)
	job.AwaitText("\n49\n")
	stop(job)
	p.publish(queue, append(numbers(0, 50), "new")...)
	job = p.start(args...)
	job.AwaitText("new\n")
	if stop(job); job.Stdout() != "new\n" {
		t.Errorf("got %q", job.Stdout())
	}
	p.expect(queue)
}

func TestConsumerOptions(t *testing.T) {
	p := newPeer(t)
	queue := p.queue("classic")
	low := p.start("run", "--name", "low", "--from", p.at("queue=%s", queue))
	high := p.start("run", "--name", "high", "--from", p.at("queue=%s&consumer.arguments.x-priority=5", queue))
	p.await(queue, 0, 2)
	p.publish(queue, "a", "b", "c", "d")
	high.AwaitText("a\nb\nc\nd\n")
	stop(low)
	stop(high)
	only := p.start("run", "--name", "only", "--from", p.at("queue=%s&consumer.exclusive=true", queue))
	only.AwaitText("state in")
	expectExit(t, p.start("run", "--from", p.at("queue=%s", queue)), 2, "403 ACCESS_REFUSED", "in exclusive use")
}

func TestACancelledConsumerAndADeletedExchangeAreRecoveredFrom(t *testing.T) {
	p := newPeer(t)
	from, exchange, to := p.name(), p.name(), p.name()
	job := p.start("run", "--from", p.at("queue=%s", from), "--to", p.at("exchange=%s&exchange.type=fanout&queue=%s", exchange, to))
	p.await(from, 0, 1)
	p.do(func(c *amqp.Channel) error {
		_, err := c.QueueDelete(from, false, false, false)
		weirtest.Must(t, err)
		return c.ExchangeDelete(exchange, false, false)
	})
	job.AwaitText("the broker cancelled the consumer")
	p.await(from, 0, 1)
	p.publish(from, "again")
	job.AwaitText("404 NOT_FOUND - no exchange")
	p.expect(to, "again")
	stop(job)
}

func TestABlockedBrokerIsReportedAndWaitedFor(t *testing.T) {
	p := newPeer(t)
	queue := p.queue("classic")
	p.write("in.txt", lines(numbers(0, 1000)))
	p.control("eval", "rabbit_alarm:set_alarm({{resource_limit, disk, node()}, []}).")
	unblock := sync.OnceFunc(func() { p.control("eval", "rabbit_alarm:clear_alarm({resource_limit, disk, node()}).") })
	defer unblock()
	job := p.start("run", "--from", "in.txt", "--to", p.at("queue=%s", queue))
	job.AwaitText("low on disk")
	unblock()
	job.Succeed()
	p.expect(queue, numbers(0, 1000)...)
}

func TestWhereAStreamIsReadFrom(t *testing.T) {
	p := newPeer(t)
	queue := p.queue("stream")
	p.publish(queue, "0", "1", "2")
	for query, want := range map[string]string{
		"": "0\n1\n2\n",
		"&scan.startup.mode=specific-offsets&scan.startup.specific-offsets=2": "2\n",
		"&scan.startup.mode=timestamp&scan.startup.timestamp-millis=1000":     "0\n1\n2\n",
	} {
		job := p.start("run", "--fresh", "--from", p.at("queue=%s%s", queue, query))
		job.Await(query, func() bool { return job.Stdout() == want })
		stop(job)
	}
	// Nothing says that it is a stream, and it stays quiet until the job is down.
	args := []string{"run", "--from", p.at("queue=%s&scan.startup.mode=latest-offset", queue), "--to", "out/"}
	job := p.start(args...)
	job.AwaitText("exactly once")
	stop(job)
	p.publish(queue, "while down")
	job = p.start(args...)
	p.awaitLine(job, "out", "while down")
	if stop(job); !slices.Contains(p.parts("out"), "while down") {
		t.Errorf("got %q", p.parts("out"))
	}
	p.do(func(c *amqp.Channel) error {
		_, err := c.QueueDelete(queue, false, false, false)
		return err
	})
	expectExit(t, p.start(args...), 2, "resuming the stream at offset 4", "404")

	p.do(func(c *amqp.Channel) error {
		_, err := c.QueueDeclare(queue, true, false, false, false, amqp.Table{"x-queue-type": "stream"})
		return err
	})
	p.publish(queue, numbers(0, 9)...)
	expectExit(t, p.start(args...), 1, "offset 3 is not the one", "made anew")
}

// The two streams have the same bodies, and differ only in their IDs.
func TestAStreamMadeAnewIsNoticedBesideUniqueIDs(t *testing.T) {
	p := newPeer(t)
	queue := p.queue("stream")
	publish := func(ids ...string) {
		for _, id := range ids {
			p.publishTo("", queue, amqp.Publishing{MessageId: id, Body: []byte(id[:1])})
		}
	}
	args := []string{"run", "--from", p.at("queue=%s&source.unique-id=message-id", queue)}
	for _, run := range [][]string{{"a1", "b1"}, {"a1", "c1"}} {
		publish(run...)
		job := p.start(args...)
		job.AwaitText(run[1][:1] + "\n")
		if stop(job); run[1] == "c1" && job.Stdout() != "c\n" {
			t.Errorf("after a restart, got %q", job.Stdout())
		}
	}
	p.do(func(c *amqp.Channel) error {
		_, err := c.QueueDelete(queue, false, false, false)
		weirtest.Must(t, err)
		_, err = c.QueueDeclare(queue, true, false, false, false, amqp.Table{"x-queue-type": "stream"})
		return err
	})
	publish("a2", "b2")
	job := p.start(args...)
	job.AwaitText("has not delivered the message that the job read last")
	publish("a3", "c2", "d2")
	expectExit(t, job, 1, "offset 3 is not the one", "made anew")
}

func TestAStreamThatLostUnreadMessagesFailsTheJob(t *testing.T) {
	p := newPeer(t)
	queue := p.queueWith(amqp.Table{"x-queue-type": "stream", "x-max-length-bytes": 20_000, "x-stream-max-segment-size-bytes": 5000})
	p.publish(queue, "first")
	job := p.start("run", "--from", p.at("queue=%s", queue))
	job.AwaitText("first\n")
	stop(job)
	for n := range 100 {
		p.publish(queue, fmt.Sprintf("%1000d", n))
	}
	expectExit(t, p.start("run", "--from", p.at("queue=%s", queue)), 1, "offsets 1 to ", "retention")
}
