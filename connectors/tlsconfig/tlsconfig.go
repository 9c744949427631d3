// Package tlsconfig builds a client's TLS settings from PEM, PKCS#12 or JKS
// stores, and explains failed handshakes.
package tlsconfig

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
)

// Settings is a connector's TLS options. The zero value trusts the system's
// authorities, checks the server's name and shows no client certificate.
type Settings struct {
	// Trust holds the authorities that replace the system's.
	Trust Store
	// Identity holds the client's key and certificate chain. With PEM, the two
	// may be in separate stores.
	Identity []Store
	// KeyPassword unlocks the key. It defaults to its store's password.
	KeyPassword string
	// ServerName is the name that the server's certificate must have. It
	// defaults to the host that is dialled.
	ServerName string
	// ChainOnly checks who signed the server's certificate, but not its name.
	ChainOnly bool
	// Versions lists the allowed versions under Java's names: TLSv1.2, TLSv1.3, or TLS for both.
	Versions []string
}

// Config reads the stores. Its errors name the option at fault.
func (s Settings) Config() (*tls.Config, error) {
	config := &tls.Config{ServerName: s.ServerName, MinVersion: tls.VersionTLS12}
	if err := limitVersions(config, s.Versions); err != nil {
		return nil, err
	}
	if s.Trust.given() {
		pool, err := s.Trust.authorities()
		if err != nil {
			return nil, err
		}
		config.RootCAs = pool
	}
	identity, err := loadIdentity(s.Identity, s.KeyPassword)
	if err != nil {
		return nil, err
	}
	if identity != nil {
		// Go would hold back a certificate from an authority that the server
		// does not list, and the fault would read as "no certificate".
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return identity, nil }
	}
	if s.ChainOnly {
		config.InsecureSkipVerify = true //nolint:gosec // VerifyConnection checks the chain.
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, config.RootCAs) }
	}
	return config, nil
}

func limitVersions(config *tls.Config, names []string) error {
	var allow12, allow13 bool
	for _, name := range names {
		switch name {
		case "TLS":
			allow12, allow13 = true, true
		case "TLSv1.2":
			allow12 = true
		case "TLSv1.3":
			allow13 = true
		case "TLSv1", "TLSv1.1": // Old lists have these beside a version that is safe.
		default:
			return fmt.Errorf("%q is not a TLS version; use TLSv1.2 or TLSv1.3", name)
		}
	}
	switch {
	case allow12 && !allow13:
		config.MaxVersion = tls.VersionTLS12
	case allow13 && !allow12:
		config.MinVersion = tls.VersionTLS13
	case !allow12 && len(names) > 0:
		return errors.New("TLS before 1.2 is not supported; use TLSv1.2 or TLSv1.3")
	}
	return nil
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(options)
	return err
}
