//go:build e2e

package rabbitmq_test

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/services/servicetest"
)

// peer is another client of the real broker, with a folder to run weir in.
type peer struct {
	t          *testing.T
	url, dir   string
	connection *amqp.Connection
}

func newPeer(t *testing.T) *peer {
	p := &peer{t: t, url: servicetest.Env(t, "WEIR_AMQP"), dir: t.TempDir()}
	t.Cleanup(func() {
		if p.connection != nil {
			_ = p.connection.Close()
		}
	})
	return p
}

// try runs work on a new channel.
func (p *peer) try(work func(*amqp.Channel) error) (err error) {
	if p.connection == nil || p.connection.IsClosed() {
		if p.connection, err = amqp.Dial(p.url); err != nil {
			p.connection = nil
			return err
		}
	}
	channel, err := p.connection.Channel()
	if err != nil {
		return err
	}
	defer channel.Close()
	return work(channel)
}

func (p *peer) do(work func(*amqp.Channel) error) {
	p.t.Helper()
	weirtest.Must(p.t, p.try(work))
}

// name returns a new name. A queue or exchange of that name is deleted when the test ends.
func (p *peer) name() string {
	name := "test." + rand.Text()[:10]
	p.t.Cleanup(func() {
		_ = p.try(func(c *amqp.Channel) error {
			_, _ = c.QueueDelete(name, false, false, false)
			return c.ExchangeDelete(name, false, false)
		})
	})
	return name
}

func (p *peer) queue(kind string) string {
	p.t.Helper()
	return p.queueWith(amqp.Table{"x-queue-type": kind})
}

func (p *peer) queueWith(arguments amqp.Table) string {
	p.t.Helper()
	name := p.name()
	p.do(func(c *amqp.Channel) error {
		_, err := c.QueueDeclare(name, true, false, false, false, arguments)
		return err
	})
	return name
}

func (p *peer) publishTo(exchange, key string, messages ...amqp.Publishing) {
	p.t.Helper()
	p.do(func(c *amqp.Channel) (err error) {
		weirtest.Must(p.t, c.Confirm(false))
		confirms := make([]*amqp.DeferredConfirmation, len(messages))
		for i, m := range messages {
			m.DeliveryMode = amqp.Persistent
			if confirms[i], err = c.PublishWithDeferredConfirm(exchange, key, false, false, m); err != nil {
				return err
			}
		}
		for i, confirm := range confirms {
			if !confirm.Wait() {
				return fmt.Errorf("message %d was refused", i)
			}
		}
		return nil
	})
}

// publish gives each message its body as its ID.
func (p *peer) publish(queue string, bodies ...string) {
	p.t.Helper()
	messages := make([]amqp.Publishing, len(bodies))
	for i, body := range bodies {
		messages[i] = amqp.Publishing{Body: []byte(body), MessageId: body[:min(len(body), 40)]}
	}
	p.publishTo("", queue, messages...)
}

func (p *peer) inspect(queue string) (state amqp.Queue, err error) {
	err = p.try(func(c *amqp.Channel) (err error) {
		state, err = c.QueueDeclarePassive(queue, false, false, false, false, nil)
		return err
	})
	return state, err
}

// await waits for a queue to have so many waiting messages and consumers.
func (p *peer) await(queue string, messages, consumers int) {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		state, err := p.inspect(queue)
		if err == nil && state.Messages == messages && state.Consumers == consumers {
			return
		} else if time.Now().After(deadline) {
			p.t.Fatalf("want %d messages and %d consumers; got %+v, %v", messages, consumers, state, err)
		}
	}
}

// drain takes all that waits in a queue.
func (p *peer) drain(queue string) (taken []amqp.Delivery) {
	p.t.Helper()
	state, err := p.inspect(queue)
	weirtest.Must(p.t, err)
	p.do(func(c *amqp.Channel) error {
		deliveries, err := c.Consume(queue, "", true, false, false, false, nil)
		for err == nil && len(taken) < state.Messages {
			taken = append(taken, <-deliveries)
		}
		return err
	})
	return taken
}

func bodies(deliveries []amqp.Delivery) (list []string) {
	for _, d := range deliveries {
		list = append(list, string(d.Body))
	}
	return list
}

// control runs rabbitmqctl.
func (p *peer) control(args ...string) {
	p.t.Helper()
	script := []string{"-c", `source "$0" && rabbitmqctl "$@"`, servicetest.Env(p.t, "WEIR_RABBITMQ_NODE")}
	if out, err := exec.Command("bash", append(script, args...)...).CombinedOutput(); err != nil {
		p.t.Fatalf("rabbitmqctl %v: %v\n%s", args, err, out)
	}
}

func (p *peer) at(query string, args ...any) string { return p.url + "?" + fmt.Sprintf(query, args...) }

func (p *peer) start(args ...string) *weirtest.Process { return weirtest.Start(p.t, p.dir, args...) }

// feed runs weir to its end on some input.
func (p *peer) feed(input string, args ...string) *weirtest.Process {
	p.t.Helper()
	job := p.start(args...)
	_, _ = job.Stdin.WriteString(input) // A job that is refused reads nothing.
	job.Stdin.Close()
	job.Wait()
	return job
}

func stop(job *weirtest.Process) {
	job.Signal(syscall.SIGTERM)
	job.Succeed()
}

func expectExit(t *testing.T, job *weirtest.Process, status int, texts ...string) {
	t.Helper()
	if got := job.Wait(); got != status {
		t.Errorf("exit status %d, want %d:\n%s", got, status, job.Stderr())
	}
	for _, text := range texts {
		if !strings.Contains(job.Stderr(), text) {
			t.Errorf("want %q in:\n%s", text, job.Stderr())
		}
	}
}

// relay returns a way to the broker that can be cut, and the URL by that way.
func (p *peer) relay() (*servicetest.Relay, string) {
	address, err := url.Parse(p.url)
	weirtest.Must(p.t, err)
	r := servicetest.NewRelay(p.t, address.Host, nil)
	address.Host = r.Address
	return r, address.String()
}
