package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	queueName = "bench"
	prefetch  = 10_000
	// unconfirmed is how many messages the bare loop keeps in flight.
	unconfirmed = 10_000
)

// A queueClient moves the lines of a trial's input into the queue, and back out.
type queueClient struct {
	publish func(h *harness, t trial, url string) error
	// consume returns the time from its start to the last message.
	consume func(h *harness, t trial, url string, got *digest) (time.Duration, error)
}

func rabbitMQCase() benchCase {
	sides := []side{
		throughQueue("weir-rabbitmq", false, queueClient{weirPublish, weirConsume}),
		throughQueue("amqp091-loop", true, queueClient{barePublish, bareConsume}),
	}
	return benchCase{"rabbitmq", "servers", sides, func(m []sample) []figure {
		var figures []figure
		for _, phase := range []string{"Publishing", "Consuming"} {
			figures = append(figures,
				figure{phase + ", weir ÷ a bare loop", 100 * m[0].Extra[phase] / m[1].Extra[phase], "%", atLeast, 90},
				figure{phase + ", weir", m[0].Extra[phase], " messages/s", untargeted, 0})
		}
		return figures
	}}
}

func throughQueue(name string, peer bool, client queueClient) side {
	prepare := func(h *harness, _ trial) error { return h.useServer("rabbitmq") }
	measure := func(h *harness, t trial) (s sample, err error) {
		url, err := h.address("rabbitmq", "WEIR_AMQP")
		if err != nil {
			return s, err
		}
		if err := withChannel(url, emptyQueue); err != nil {
			return s, err
		}
		started := time.Now()
		if err := client.publish(h, t, url); err != nil {
			return s, err
		}
		publishing := time.Since(started)
		consuming, err := client.consume(h, t, url, &s.Output)
		s.Records, s.Seconds = float64(t.records), (publishing + consuming).Seconds()
		s.Extra = map[string]float64{
			"Publishing": s.Records / publishing.Seconds(), "Consuming": s.Records / consuming.Seconds(), notThroughput: 1,
		}
		return s, err
	}
	return side{name: name, peer: peer, input: readingsJSON.sized(200_000), prepare: prepare, measure: measure}
}

func withChannel(url string, use func(*amqp.Channel) error) error {
	connection, err := amqp.Dial(url)
	if err != nil {
		return err
	}
	defer connection.Close()
	channel, err := connection.Channel()
	if err != nil {
		return err
	}
	return use(channel)
}

func emptyQueue(channel *amqp.Channel) error {
	if _, err := channel.QueueDelete(queueName, false, false, false); err != nil {
		return err
	}
	_, err := channel.QueueDeclare(queueName, true, false, false, false, nil)
	return err
}

func weirPublish(h *harness, t trial, url string) error {
	_, err := h.runWeir(t, "run", "--from", t.input, "--format", "text", "--to", url+"?queue="+queueName)
	return err
}

func weirConsume(h *harness, t trial, url string, got *digest) (time.Duration, error) {
	from := fmt.Sprintf("%s?queue=%s&prefetch=%d", url, queueName, prefetch)
	var stdout io.Reader
	p, err := h.startWeir(t, []string{"run", "--from", from, "--state", t.path("state")}, func(p *process) (err error) {
		stdout, err = p.StdoutPipe()
		return err
	})
	if err != nil {
		return 0, err
	}
	stop := func() { _ = p.Process.Signal(syscall.SIGTERM) }
	defer time.AfterFunc(2*time.Minute, stop).Stop() // a lost message then shows in the digest
	for lines := bufio.NewScanner(stdout); got.Rows < t.lines && lines.Scan(); {
		got.add(lines.Bytes())
	}
	elapsed := time.Since(p.started)
	stop()
	_, _ = io.Copy(io.Discard, stdout)
	_, err = p.wait()
	return elapsed, err
}

// barePublish sends persistent, mandatory messages, and waits until all are confirmed.
func barePublish(_ *harness, t trial, url string) error {
	return withChannel(url, func(channel *amqp.Channel) error {
		if err := channel.Confirm(false); err != nil {
			return err
		}
		confirms := channel.NotifyPublish(make(chan amqp.Confirmation, unconfirmed))
		var failure error
		inFlight := 0
		settle := func(limit int) {
			for ; inFlight > limit && failure == nil; inFlight-- {
				if !(<-confirms).Ack {
					failure = errors.New("the broker refused a message")
				}
			}
		}
		err := eachLine(t.input, func(line []byte) {
			if settle(unconfirmed - 1); failure == nil {
				inFlight++
				failure = channel.Publish("", queueName, true, false,
					amqp.Publishing{DeliveryMode: amqp.Persistent, ContentType: "text/plain", Body: line})
			}
		})
		settle(0)
		return errors.Join(err, failure)
	})
}

// bareConsume acknowledges half a prefetch at a time, as a job that checkpoints would.
func bareConsume(_ *harness, t trial, url string, got *digest) (elapsed time.Duration, err error) {
	started := time.Now()
	err = withChannel(url, func(channel *amqp.Channel) error {
		if err := channel.Qos(prefetch, 0, false); err != nil {
			return err
		}
		deliveries, err := channel.Consume(queueName, "", false, false, false, false, nil)
		if err != nil {
			return err
		}
		for delivery := range deliveries {
			got.add(delivery.Body)
			if got.Rows == t.lines {
				elapsed = time.Since(started)
				return delivery.Ack(true)
			}
			if got.Rows%(prefetch/2) == 0 {
				if err := delivery.Ack(true); err != nil {
					return err
				}
			}
		}
		return errors.New("the broker closed the channel")
	})
	return elapsed, err
}
