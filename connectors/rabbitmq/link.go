package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/connectors/tlsconfig"
)

// partingTime is how long the broker gets to answer a close, or to say why it closed.
const partingTime = 3 * time.Second

// firstContact is the patience of a job that starts: enough for a broker to notice that the job's last process is gone.
var firstContact = retry.Policy{Timeout: 2 * time.Second}

// link is one connection, with the channel that carries its messages. It is never reopened, so a delivery tag or a
// confirm can only ever be matched to the channel that it came from.
type link struct {
	transport  *transport
	connection *amqp.Connection
	channel    *amqp.Channel
	// whyClosed waits for the channel to close, and returns the reason.
	whyClosed func() *amqp.Error
}

func (b broker) dial(ctx context.Context, name string, log *slog.Logger, awaitRoom func()) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", b.address)
	if err != nil {
		return nil, retry.Transient(err)
	}
	conn := socket
	if b.tls != nil {
		if conn, err = tlsconfig.Handshake(ctx, socket, b.address, b.tls); err != nil {
			return nil, explainTLS(err)
		}
	}
	l := &link{transport: newTransport(conn, socket, max(2*b.heartbeat, b.timeout), awaitRoom)}
	defer l.abortOn(ctx)()
	if l.connection, err = amqp.Open(l.transport, b.config(name)); err != nil {
		defer l.transport.Close()
		return nil, b.explainLogin(ctx, l, err)
	}
	go reportBlocking(l.connection.NotifyBlocked(make(chan amqp.Blocking, 1)), log.With("broker", b.String()))
	if l.channel, err = l.connection.Channel(); err != nil {
		defer l.transport.Close()
		return nil, classify(err)
	}
	closes := l.channel.NotifyClose(make(chan *amqp.Error, 1))
	l.whyClosed = sync.OnceValue(func() *amqp.Error {
		select {
		case reason := <-closes:
			return reason
		case <-time.After(partingTime):
			return nil
		}
	})
	return l, nil
}

func (b broker) config(name string) amqp.Config {
	config := amqp.Config{Vhost: b.virtualHost, Heartbeat: b.heartbeat, Locale: "en_US", Properties: amqp.NewConnectionProperties()}
	config.Properties.SetClientConnectionName(name)
	for _, mechanism := range b.mechanisms {
		if mechanism == "EXTERNAL" {
			config.SASL = append(config.SASL, &amqp.ExternalAuth{})
		} else {
			config.SASL = append(config.SASL, &amqp.PlainAuth{Username: b.username, Password: b.password})
		}
	}
	return config
}

func reportBlocking(changes <-chan amqp.Blocking, log *slog.Logger) {
	for change := range changes {
		if change.Active {
			log.Warn("the broker has blocked publishing; waiting", "reason", change.Reason)
		} else {
			log.Info("the broker takes messages again")
		}
	}
}

// explainLogin names the cause of a failed login. A broker that is shutting down hangs up just as one does that
// refuses a password, so only what is certain counts as lasting.
func (b broker) explainLogin(ctx context.Context, l *link, err error) error {
	const tlsAlert, frameMethod = 0x15, 1
	greeting, readErr := l.transport.heard()
	if explained, lasting := tlsconfig.Explain(readErr); lasting {
		return explained
	}
	switch {
	case len(greeting) > 0 && greeting[0] == tlsAlert:
		return errors.New("this port speaks TLS; use amqps://, or set ssl.store")
	case len(greeting) > 0 && greeting[0] != frameMethod:
		return fmt.Errorf("this port does not speak AMQP 0-9-1: it answered %q", greeting)
	case len(greeting) == 0 && b.tls != nil && ctx.Err() == nil:
		return retry.Transient(fmt.Errorf("the server hung up after the TLS handshake (%w); check that it accepts the client certificate in ssl.key", classify(err)))
	case len(greeting) == 0 || ctx.Err() != nil:
		return retry.Transient(errors.New("the server did not answer as an AMQP broker; check the port, and whether it needs amqps://"))
	case errors.Is(err, amqp.ErrSASL):
		return fmt.Errorf("the broker does not offer the login mechanism %s", b.mechanisms[0])
	case errors.Is(err, amqp.ErrCredentials) && slices.ContainsFunc(l.connection.Config.SASL, isExternal):
		return retry.Transient(errors.New("403 ACCESS_REFUSED: the broker refused the EXTERNAL login; it needs a user with the name in the client certificate"))
	case errors.Is(err, amqp.ErrCredentials):
		return retry.Transient(fmt.Errorf("403 ACCESS_REFUSED: the broker refused the login of %q; check the username and password", b.username))
	}
	return classify(err)
}

func isExternal(login amqp.Authentication) bool { return login.Mechanism() == "EXTERNAL" }

// abortOn cuts the connection if ctx ends before stop is called. The client heeds no context once it writes or waits.
func (l *link) abortOn(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = l.transport.Close() })
}

// aside runs work on a channel of its own, since the broker closes a channel on which it refuses anything.
func (l *link) aside(work func(*amqp.Channel) error) error {
	channel, err := l.connection.Channel()
	if err != nil {
		return classify(err)
	}
	defer channel.Close()
	return classify(work(channel))
}

// roundTrip returns once the broker has handled all that was sent on the channel.
func (l *link) roundTrip() error { return l.channel.Qos(1, 0, false) }

// failure returns the broker's reason for an error on the channel, which the client reports only as "not open".
func (l *link) failure(err error) error {
	if reason := l.whyClosed(); reason != nil {
		return classify(reason)
	}
	return classify(err)
}

// close requeues what was not acknowledged. Nothing depends on the broker's answer.
func (l *link) close() {
	ctx, cancel := context.WithTimeout(context.Background(), partingTime)
	defer cancel()
	l.abortOn(ctx)
	_ = l.channel.Close()
	_ = l.connection.Close()
}
