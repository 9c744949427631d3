package wire

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/segmentio/kafka-go/protocol/saslauthenticate"
	"github.com/segmentio/kafka-go/protocol/saslhandshake"
	"github.com/segmentio/kafka-go/sasl"

	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/connectors/tlsconfig"
)

const (
	connectTimeout = 5 * time.Second
	// Brokers drop a connection after ten idle minutes, and load balancers sooner.
	maxIdle = 2 * time.Minute
	// oldestFetch came with Kafka 2.1, and is the first to carry zstd.
	oldestFetch  = 10
	tlsAlertByte = 0x15
)

// conn is a logged-in connection that carries one request at a time.
type conn struct {
	socket      net.Conn
	reader      *bufio.Reader
	clientID    string
	correlation int32
	versions    map[protocol.ApiKey]int16
	lastUsed    time.Time
	// expires is when the broker wants a new SASL login; zero if never.
	expires time.Time
}

func dial(ctx context.Context, address string, config *Config) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, retry.Transient(err)
	}
	if config.TLS != nil {
		if socket, err = tlsconfig.Handshake(ctx, socket, address, config.TLS); err != nil {
			return nil, socketError(err)
		}
	}
	c := &conn{socket: socket, reader: bufio.NewReader(socket), clientID: config.ClientID}
	if err = c.agreeOnVersions(ctx); err == nil && config.SASL != nil {
		err = c.logIn(ctx, config.SASL)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *conn) close() { _ = c.socket.Close() }

func (c *conn) stale() bool {
	return time.Since(c.lastUsed) > maxIdle || !c.expires.IsZero() && time.Now().After(c.expires)
}

func (c *conn) agreeOnVersions(ctx context.Context) error {
	response, err := exchange[*apiversions.Response](ctx, c, &apiversions.Request{}, connectTimeout)
	if err != nil {
		return err
	}
	c.versions = map[protocol.ApiKey]int16{}
	for _, api := range response.ApiKeys {
		key := protocol.ApiKey(api.ApiKey)
		c.versions[key] = key.SelectVersion(api.MinVersion, api.MaxVersion)
		if key == protocol.Fetch && api.MaxVersion < oldestFetch {
			return errors.New("the broker is too old; weir needs Kafka 2.2 or later")
		}
	}
	return check(response.ErrorCode)
}

func (c *conn) logIn(ctx context.Context, mechanism sasl.Mechanism) error {
	offer, err := exchange[*saslhandshake.Response](ctx, c, &saslhandshake.Request{Mechanism: mechanism.Name()}, connectTimeout)
	switch {
	case err != nil:
		return err
	case offer.ErrorCode != 0 && len(offer.Mechanisms) == 0:
		return errors.New("this port takes no SASL login; check security.protocol")
	case offer.ErrorCode != 0:
		return fmt.Errorf("the broker does not take SASL %s; set sasl.mechanism to one of %s", mechanism.Name(), strings.Join(offer.Mechanisms, ", "))
	}
	session, message, err := mechanism.Start(ctx)
	for done := false; err == nil && !done; {
		var reply *saslauthenticate.Response
		if reply, err = exchange[*saslauthenticate.Response](ctx, c, &saslauthenticate.Request{AuthBytes: message}, connectTimeout); err != nil {
			return err
		}
		if reply.ErrorCode != 0 {
			return fmt.Errorf("the broker refused the login (%s); check the user name and password", reply.ErrorMessage)
		}
		if reply.SessionLifetimeMs > 0 {
			c.expires = time.Now().Add(time.Duration(reply.SessionLifetimeMs) * time.Millisecond * 3 / 4)
		}
		done, message, err = session.Next(ctx, reply.AuthBytes)
	}
	return err
}

// exchange sends a request and reads its response. After an error the connection is useless.
func exchange[Response protocol.Message](ctx context.Context, c *conn, request protocol.Message, timeout time.Duration) (response Response, err error) {
	c.lastUsed = time.Now()
	_ = c.socket.SetDeadline(c.lastUsed.Add(timeout))
	defer context.AfterFunc(ctx, c.close)()
	c.correlation++
	version, known := c.versions[keyOf(request)]
	if !known && c.versions != nil {
		return response, fmt.Errorf("%w: it takes no %v request", errors.ErrUnsupported, keyOf(request))
	}
	if err := writeRequest(c.socket, version, c.correlation, c.clientID, request); err != nil {
		return response, c.writeError(ctx, err)
	}
	// Checked first, since the decoder would allocate whatever a stranger's bytes ask for.
	head, err := c.reader.Peek(8)
	switch {
	case len(head) > 0 && head[0] == tlsAlertByte && c.versions == nil:
		return response, errors.New("this port speaks TLS; set security.protocol to SSL or SASL_SSL")
	case err != nil:
		return response, c.readError(ctx, request, err)
	case int32(binary.BigEndian.Uint32(head[4:])) != c.correlation:
		return response, errors.New("the answer is not in Kafka's protocol; check the address")
	}
	_, message, err := protocol.ReadResponse(c.reader, request.ApiKey(), version)
	if err != nil {
		return response, c.readError(ctx, request, err)
	}
	return message.(Response), nil //nolint:forcetypeassert // The request's key fixes the type.
}

// writeError looks for the TLS alert that a broker sends before it hangs up.
func (c *conn) writeError(ctx context.Context, err error) error {
	if c.versions == nil && ctx.Err() == nil {
		if _, alert := c.reader.Peek(1); alert != nil {
			if explained, lasting := tlsconfig.Explain(alert); lasting {
				return explained
			}
		}
	}
	return socketError(err)
}

func (c *conn) readError(ctx context.Context, request protocol.Message, err error) error {
	switch {
	case ctx.Err() != nil:
		return retry.Transient(fmt.Errorf("no answer to %v: %w", keyOf(request), ctx.Err()))
	case errors.Is(err, io.EOF) && c.correlation <= 2:
		// This is how a SASL port treats a client that did not log in.
		return retry.Transient(errors.New("the broker hung up on a new connection; if it is running, check security.protocol"))
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return retry.Transient(errors.New("the broker closed the connection"))
	}
	return socketError(err)
}

func socketError(err error) error {
	if explained, lasting := tlsconfig.Explain(err); lasting {
		return explained
	}
	return retry.Transient(err)
}
