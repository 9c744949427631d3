//go:build e2e

package rabbitmq_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weirstream/weir/internal/weirtest"
)

func (p *peer) expect(queue string, want ...string) {
	p.t.Helper()
	p.await(queue, len(want), 0)
	if got := bodies(p.drain(queue)); !slices.Equal(got, want) {
		p.t.Errorf("%s has %q, want %q", queue, got, want)
	}
}

func (p *peer) write(name, text string) {
	p.t.Helper()
	weirtest.Must(p.t, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
}

func TestTopologyFromAFile(t *testing.T) {
	p := newPeer(t)
	var names []string
	for _, label := range []string{"FAN", "TOPIC", "DIRECT", "HEADERS", "EUROPE", "EXACT", "MATCH"} {
		names = append(names, label, p.name())
	}
	named := strings.NewReplacer(names...).Replace
	p.write("job.properties", named(`uri=`+p.url+`
exchange=FAN
exchange.type=fanout
exchanges.TOPIC.type=topic
exchanges.TOPIC.internal=true
exchanges.DIRECT.type=direct
exchanges.DIRECT.auto-delete=true
exchanges.DIRECT.durable=false
exchanges.HEADERS.type=headers
exchanges.HEADERS.arguments.note=hello
queues.EUROPE.type=quorum
queues.EXACT.arguments.x-max-length=10
queues.MATCH.durable=true
bindings.a.source=FAN
bindings.a.exchange=TOPIC
bindings.b.source=FAN
bindings.b.exchange=DIRECT
bindings.c.source=FAN
bindings.c.exchange=HEADERS
bindings.d.source=TOPIC
bindings.d.queue=EUROPE
bindings.d.routing-key=eu.*;uk.*
bindings.e.source=DIRECT
bindings.e.queue=EXACT
bindings.e.routing-key=us.ny
bindings.f.source=HEADERS
bindings.f.queue=MATCH
bindings.f.arguments.x-match=all
bindings.f.arguments.version=2
bindings.f.arguments.level=3::int
`))
	p.feed("", "run", "--config", "job.properties", "--to", "rabbitmq", "--check").Succeed()
	if _, err := p.inspect(named("EUROPE")); err == nil {
		t.Fatal("a check declared a queue")
	}
	p.feed("eu.de\nus.ny\nuk.ln\n", "run", "--config", "job.properties", "--to", "rabbitmq?routing-key.field=line").Succeed()
	p.feed("tagged\n", "run", "--config", "job.properties", "--to", "rabbitmq?sink.headers.version=2&sink.headers.level=3::int").Succeed()
	p.expect(named("EUROPE"), "eu.de", "uk.ln")
	p.expect(named("EXACT"), "us.ny")
	p.expect(named("MATCH"), "tagged")
	// The broker refuses a declaration that differs from what it has.
	p.do(func(c *amqp.Channel) error {
		weirtest.Must(t, c.ExchangeDeclare(named("TOPIC"), "topic", true, false, true, false, nil))
		weirtest.Must(t, c.ExchangeDeclare(named("DIRECT"), "direct", false, true, false, false, nil))
		_, err := c.QueueDeclare(named("EXACT"), true, false, false, false, amqp.Table{"x-max-length": 10})
		weirtest.Must(t, err)
		_, err = c.QueueDeclare(named("EUROPE"), true, false, false, false, amqp.Table{"x-queue-type": "quorum"})
		return err
	})
}

func TestAMissingQueueIsDeclaredDurableAtEitherEnd(t *testing.T) {
	p := newPeer(t)
	from, to := p.name(), p.name()
	job := p.start("run", "--from", p.at("queue=%s", from), "--to", p.at("queue=%s", to))
	job.AwaitText("at least once; state")
	p.publish(from, "one")
	p.expect(to, "one")
	stop(job)
	for _, queue := range []string{from, to} {
		p.do(func(c *amqp.Channel) error {
			_, err := c.QueueDeclare(queue, true, false, false, false, nil)
			return err
		})
	}
}

func TestWhatTheBrokerRefusesAtTheStart(t *testing.T) {
	p := newPeer(t)
	missing, classic, stream := p.name(), p.queue("classic"), p.queue("stream")
	for query, want := range map[string]string{
		"queue.passive=true&queue=" + missing:                                                 "404 NOT_FOUND - no queue",
		"exchange=" + missing:                                                                 "give its type",
		"queue.type=quorum&queue=" + classic:                                                  "406 PRECONDITION_FAILED - inequivalent arg 'x-queue-type'",
		"scan.startup.mode=latest-offset&queue=" + classic:                                    "only a stream",
		"source.on-failure=reject&queue=" + stream:                                            "a stream has no dead-letter exchange",
		"source.on-failure=reject&queue=" + classic:                                           "not known to have a dead-letter exchange",
		"source.on-failure=reject&source.dead-letter-exchange=7&queue=" + classic:             "404 NOT_FOUND - no exchange",
		"consumer.exclusive=true&queue=" + stream:                                             "only a classic queue",
		"source.on-failure=reject&queue.arguments.x-dead-letter-exchange=7&queue=" + p.name(): "rejected messages would be lost",
	} {
		expectExit(t, p.start("run", "--from", p.at("%s", query)), 2, want)
	}
}

func TestQueuesThatGoWithTheirConsumer(t *testing.T) {
	p := newPeer(t)
	exchange, exclusive, autoDelete := p.name(), p.name(), p.name()
	var jobs []*weirtest.Process
	for _, queue := range []string{"", "&queue.exclusive=true&queue=" + exclusive, "&queue.auto-delete=true&queue=" + autoDelete} {
		job := p.start("run", "--from", p.at("exchange=%s&exchange.type=topic%s", exchange, queue))
		job.AwaitText("cannot be read again")
		jobs = append(jobs, job)
	}
	jobs = append(jobs, p.start("run", "--name", "untyped", "--from", p.at("exchange=%s", exchange)))
	jobs[len(jobs)-1].AwaitText("cannot be read again")
	p.publishTo(exchange, "any.key", amqp.Publishing{Body: []byte("to all")})
	for _, job := range jobs {
		job.AwaitText("to all")
		stop(job)
	}
	for _, queue := range []string{exclusive, autoDelete} {
		if _, err := p.inspect(queue); err == nil {
			t.Errorf("%s is still there", queue)
		}
	}
}

func TestCommand(t *testing.T) {
	p := newPeer(t)
	queue, front, back := p.name(), p.name(), p.name()
	run := func(want string, args ...string) {
		t.Helper()
		if got := weirtest.Run(t, p.dir, append([]string{"rabbitmq"}, args...)...); !strings.Contains(got, want) {
			t.Errorf("%v printed %q, want %q", args[0], got, want)
		}
	}
	refused := func(status int, want string, args ...string) {
		t.Helper()
		expectExit(t, p.start(append([]string{"rabbitmq"}, args...)...), status, want)
	}
	send := func(body string) { p.publishTo(front, "k", amqp.Publishing{Body: []byte(body), AppId: "shop"}) }

	run("with 0 messages", "declare", p.url, "--queue", queue)
	run("is there", "declare", p.at("exchange=%s&exchange.type=fanout&exchanges.%s.type=direct", front, back))
	run("is there", "bind", p.at("binding.exchange=%s", back), "--exchange", front)
	run("is there", "bind", p.url, "--queue", queue, "--exchange", back, "--routing-key", "k")
	for _, body := range []string{"one", "two", "three"} {
		send(body)
	}
	refused(0, `"app-id":"shop"`, "get", p.url, "--queue", queue)
	run("one\n", "get", p.url, "--queue", queue)
	run("one\n", "get", p.url, "--queue", queue, "--take")
	run("two\n", "get", p.url, "--queue", queue)
	refused(1, "406 PRECONDITION_FAILED", "delete", p.url, "--queue", queue, "--if-empty")
	refused(1, "in use", "delete", p.url, "--exchange", back, "--if-unused")
	refused(2, "either --queue or --exchange", "delete", p.at("queue=%s&exchange=%s", queue, back))
	run("purged 2 messages", "purge", p.url, "--queue", queue)

	run("is gone", "unbind", p.at("binding.exchange=%s", back), "--exchange", front)
	send("unbound")
	refused(1, "is empty", "get", p.url, "--queue", queue)
	run("is gone", "unbind", p.url, "--queue", queue, "--exchange", back, "--routing-key", "k")
	run("deleted exchange", "delete", p.at("queue=%s", queue), "--exchange", back, "--if-unused")

	job := p.start("run", "--from", p.at("queue=%s", queue))
	p.await(queue, 0, 1)
	refused(1, "in use", "delete", p.url, "--queue", queue, "--if-unused")
	stop(job)
	run("deleted queue", "delete", p.url, "--queue", queue, "--if-unused", "--if-empty")
	refused(1, "404 NOT_FOUND", "delete", p.url, "--queue", queue)
}
