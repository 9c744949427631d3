package tlsconfig

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
)

// Handshake runs the client's side of TLS over conn, to the server at address
// (host:port). It closes conn if it fails, and its error has been through Explain.
//
// Under TLS 1.3 a server refuses the client's certificate only after the
// handshake, so pass the error of the first read through Explain too.
func Handshake(ctx context.Context, conn net.Conn, address string, config *tls.Config) (*tls.Conn, error) {
	if config.ServerName == "" {
		config = config.Clone()
		config.ServerName, _, _ = net.SplitHostPort(address)
	}
	secured := tls.Client(conn, config)
	err := secured.HandshakeContext(ctx)
	if err == nil {
		return secured, nil
	}
	_ = conn.Close()
	for _, silence := range []error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, context.DeadlineExceeded, os.ErrDeadlineExceeded} {
		if errors.Is(err, silence) {
			return nil, fmt.Errorf("the server did not answer the TLS handshake (%w); check that this port speaks TLS", err)
		}
	}
	err, _ = Explain(err)
	return nil, err
}

// Explain adds the cause and the cure to an error from a TLS connection.
// lasting reports a fault of certificates or settings, which no retry mends.
// Any other error comes back unchanged.
func Explain(err error) (explained error, lasting bool) { //nolint:revive // The error is the main result.
	if errors.As(err, new(explainedError)) {
		return err, true
	}
	if advice := advise(err); advice != "" {
		return explainedError{fmt.Errorf("%s (%w)", advice, err)}, true
	}
	return err, false
}

type explainedError struct{ error }

func (e explainedError) Unwrap() error { return e.error }

func advise(err error) string {
	var invalid x509.CertificateInvalidError
	var remote *net.OpError
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return "the server's certificate is signed by an authority that is not trusted; add that authority to the trust store"
	case errors.As(err, new(x509.HostnameError)):
		return "the server's certificate is for another name; connect by a name that it lists"
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired:
		return "the server's certificate has expired or is not valid yet; renew it, or check this machine's clock"
	case errors.As(err, &invalid), errors.As(err, new(*tls.CertificateVerificationError)):
		return "the server's certificate is not valid"
	case errors.As(err, new(tls.RecordHeaderError)):
		return "this port does not speak TLS; use the server's TLS port, or turn TLS off"
	case errors.As(err, &remote) && remote.Op == "remote error":
		return adviseOnAlert(remote.Err.Error())
	}
	return ""
}

// adviseOnAlert goes by an alert's text, since crypto/tls does not export its type.
func adviseOnAlert(alert string) string {
	switch {
	case strings.Contains(alert, "certificate required"):
		return "the server wants a client certificate; set a key store"
	case strings.Contains(alert, "certificate"):
		return "the server refused the client certificate; check that the key store is set, in date, and signed by an authority that the server trusts"
	case strings.Contains(alert, "protocol version"):
		return "the server accepts none of the allowed TLS versions"
	case strings.Contains(alert, "handshake failure"), strings.Contains(alert, "insufficient security"):
		return "the server refused the TLS handshake; it may want a client certificate, or other ciphers"
	}
	return ""
}
