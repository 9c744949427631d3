package tlsconfig_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/weirstream/weir/connectors/tlsconfig"
)

const secret = "open-sesame"

type party struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// issue makes a certificate, or with no signer an authority.
func issue(name string, signer *party, lifetime time.Duration) *party {
	p := &party{key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, IsCA: signer == nil, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(lifetime),
	}}
	if signer == nil {
		signer = p
	}
	p.certificate = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, p.certificate, signer.certificate, p.key.Public(), signer.key))))
	return p
}

func toPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func (p *party) certificatePEM() string { return toPEM("CERTIFICATE", p.certificate.Raw) }
func (p *party) keyPEM() string {
	return toPEM("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(p.key)))
}

func (p *party) jks(withKey bool) []byte {
	store, certificate := keystore.New(), keystore.Certificate{Type: "X509", Content: p.certificate.Raw}
	if withKey {
		must(0, store.SetPrivateKeyEntry("key", keystore.PrivateKeyEntry{
			PrivateKey: must(x509.MarshalPKCS8PrivateKey(p.key)), CertificateChain: []keystore.Certificate{certificate},
		}, []byte(secret)))
	} else {
		must(0, store.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: certificate}))
	}
	var data bytes.Buffer
	must(0, store.Store(&data, []byte(secret)))
	return data.Bytes()
}

// connect reads a byte from a server that wants a client certificate from authority. With no server, it speaks no TLS.
func connect(t *testing.T, settings tlsconfig.Settings, server, authority *party) error {
	config, err := settings.Config()
	if err != nil {
		return err
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	go func() {
		conn := must(listener.Accept())
		defer conn.Close()
		var out io.Writer = conn
		if server != nil {
			pool := x509.NewCertPool()
			pool.AddCert(authority.certificate)
			out = tls.Server(conn, &tls.Config{
				MinVersion: tls.VersionTLS13, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: pool,
				Certificates: []tls.Certificate{{Certificate: [][]byte{server.certificate.Raw}, PrivateKey: server.key}},
			})
		}
		_, _ = io.WriteString(out, "welcome")
		_, _ = io.Copy(io.Discard, conn)
	}()
	conn, err := tlsconfig.Handshake(t.Context(), must(net.Dial("tcp", listener.Addr().String())), "server:1", config)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1))
	err, _ = tlsconfig.Explain(err)
	return err
}

func TestStoresAndFaults(t *testing.T) {
	authority, stranger := issue("authority", nil, time.Hour), issue("stranger", nil, time.Hour)
	server, client := issue("server", authority, time.Hour), issue("client", authority, time.Hour)
	file := func(data []byte, password string) tlsconfig.Store {
		path := filepath.Join(t.TempDir(), "store.jks")
		must(0, os.WriteFile(path, data, 0o600))
		return tlsconfig.Store{Option: "store", Path: path, Password: password}
	}
	text := func(pem string) tlsconfig.Store { return tlsconfig.Store{Option: "store", PEM: pem} }
	with := func(trust tlsconfig.Store, identity ...tlsconfig.Store) tlsconfig.Settings {
		return tlsconfig.Settings{Trust: trust, Identity: identity}
	}
	trust, identity := text(authority.certificatePEM()), text(client.certificatePEM()+client.keyPEM())
	good := []tlsconfig.Store{identity}
	p12 := must(pkcs12.Modern2023.Encode(client.key, client.certificate, nil, secret))
	locked := []tlsconfig.Store{text(client.certificatePEM() + toPEM("ENCRYPTED PRIVATE KEY", must(pkcs8.MarshalPrivateKey(client.key, []byte(secret), nil))))}
	misnamed := issue("other", authority, time.Hour)

	for name, test := range map[string]struct {
		settings tlsconfig.Settings
		server   *party
		want     string
	}{
		"PEM":                  {with(trust, identity), server, ""},
		"PEM apart":            {with(trust, text(client.keyPEM()), text(authority.certificatePEM()+client.certificatePEM())), server, ""},
		"PEM on one line":      {with(text(strings.ReplaceAll(trust.PEM, "\n", " ")), identity), server, ""},
		"PEM from Windows":     {with(file([]byte("\ufeff"+strings.ReplaceAll(trust.PEM, "\n", "\r\n")), ""), identity), server, ""},
		"DER":                  {with(file(authority.certificate.Raw, ""), identity), server, ""},
		"encrypted PEM":        {tlsconfig.Settings{Trust: trust, Identity: locked, KeyPassword: secret}, server, ""},
		"PKCS#12":              {with(file(must(pkcs12.Modern2023.EncodeTrustStore([]*x509.Certificate{authority.certificate}, secret)), secret), file(p12, secret)), server, ""},
		"JKS":                  {with(file(authority.jks(false), secret), file(client.jks(true), secret)), server, ""},
		"JKS without password": {with(file(authority.jks(false), ""), identity), server, ""},
		"chain only":           {tlsconfig.Settings{Trust: trust, Identity: good, ChainOnly: true}, misnamed, ""},
		"server name":          {tlsconfig.Settings{Trust: trust, Identity: good, ServerName: "other"}, misnamed, ""},

		"chain only, stranger": {tlsconfig.Settings{Trust: trust, Identity: good, ChainOnly: true}, issue("server", stranger, time.Hour), "not trusted"},
		"stranger":             {with(text(stranger.certificatePEM()), identity), server, "not trusted"},
		"wrong name":           {with(trust, identity), misnamed, "for another name"},
		"expired":              {with(trust, identity), issue("server", authority, -time.Hour), "has expired"},
		"no identity":          {with(trust), server, "wants a client certificate"},
		"stranger's identity":  {with(trust, text(stranger.certificatePEM()+stranger.keyPEM())), server, "refused the client certificate"},
		"plain port":           {with(trust), nil, "does not speak TLS"},
		"version":              {tlsconfig.Settings{Trust: trust, Versions: []string{"TLSv1.2"}}, server, "none of the allowed TLS versions"},
		"PKCS#12 password":     {with(trust, file(p12, "not-"+secret)), server, "password is wrong"},
		"JKS password":         {with(file(authority.jks(false), "not-"+secret)), server, "password is wrong"},
		"JKS cut short":        {with(file(authority.jks(false)[:200], "")), server, "damaged"},
		"PEM password":         {with(trust, locked...), server, "password is wrong or missing"},
		"no key":               {with(trust, text(client.certificatePEM())), server, "no private key"},
		"another's key":        {with(trust, text(client.certificatePEM()+server.keyPEM())), server, "no certificate matches"},
		"PEM for a path":       {with(trust, tlsconfig.Store{Path: client.keyPEM() + secret}), server, "give the path"},
		"empty file":           {with(file(nil, "")), server, "no certificate"},
		"not a store":          {with(file([]byte("hello"), "")), server, "PEM, JKS or PKCS#12"},
	} {
		err := connect(t, test.settings, test.server, authority)
		if got := fmt.Sprint(err); (err == nil) != (test.want == "") || !strings.Contains(got, test.want) || strings.Contains(got, secret) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}
