package rabbitmq

import (
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/connectors/tlsconfig"
)

// refusal is the broker's code and reason.
type refusal struct {
	code   int
	reason string
}

func (r refusal) Error() string { return fmt.Sprintf("%d %s", r.code, r.reason) }

// passing finds the faults that share their codes with lasting ones: a queue whose node is away, and an exclusive
// consumer that the broker has not yet found dead.
var passing = regexp.MustCompile(`is down|is stopped|has crashed|due to timeout|in exclusive use`)

// classify puts an error of the client in the broker's words, and marks it transient unless no retry can mend it.
func classify(err error) error {
	fault, ok := errors.AsType[*amqp.Error](err)
	if !ok {
		return retry.Transient(err)
	}
	if !fault.Server {
		return retry.Transient(fmt.Errorf("the connection was lost (%d %s)", fault.Code, fault.Reason))
	}
	refused := refusal{fault.Code, fault.Reason}
	switch fault.Code {
	case amqp.ConnectionForced, amqp.ResourceLocked, amqp.ResourceError, amqp.InternalError:
		return retry.Transient(refused)
	}
	if passing.MatchString(fault.Reason) {
		return retry.Transient(refused)
	}
	return refused
}

// refusedWith returns the broker's reason if err is a lasting refusal with this code.
func refusedWith(err error, code int) (reason string, ok bool) {
	r, ok := errors.AsType[refusal](err)
	return r.reason, ok && r.code == code && !retry.IsTransient(err)
}

func explainTLS(err error) error {
	err, lasting := tlsconfig.Explain(err)
	switch {
	case errors.As(err, new(x509.HostnameError)):
		return fmt.Errorf("%w; or set ssl.server-name to that name, or ssl.verify-name=false to check only the chain", err)
	case lasting:
		return err
	}
	return retry.Transient(err)
}
