package tlsconfig

import (
	"bytes"
	"crypto"
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

// Store is a file of keys and certificates, or PEM text. Its format is read
// from its content, since a file called .jks is often PKCS#12.
type Store struct {
	// Option is the name by which the user gave the store, for messages.
	Option   string
	Path     string
	PEM      string
	Password string
}

// contents is what a store holds.
type contents struct {
	key crypto.PrivateKey
	// certificates are in no particular order.
	certificates []*x509.Certificate
}

var (
	jksMagic = []byte{0xFE, 0xED, 0xFE, 0xED}
	// A properties file joins the lines of inline PEM, which pem.Decode refuses.
	pemBoundary = regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*`)

	errPassword = errors.New("the password is wrong or missing")
)

func (s Store) given() bool { return s.Path != "" || s.PEM != "" }

func (s Store) fault(err error) error {
	if s.Path == "" {
		return fmt.Errorf("%s: %w", s.Option, err)
	}
	return fmt.Errorf("%s: %s: %w", s.Option, s.Path, err)
}

func (s Store) authorities() (*x509.CertPool, error) {
	held, err := s.read(false, "")
	if err != nil {
		return nil, err
	}
	if len(held.certificates) == 0 {
		return nil, s.fault(errors.New("it holds no certificate"))
	}
	pool := x509.NewCertPool()
	for _, certificate := range held.certificates {
		pool.AddCert(certificate)
	}
	return pool, nil
}

func loadIdentity(stores []Store, keyPassword string) (*tls.Certificate, error) {
	stores = slices.DeleteFunc(slices.Clone(stores), func(s Store) bool { return !s.given() })
	if len(stores) == 0 {
		return nil, nil //nolint:nilnil // A client need not have an identity.
	}
	var all contents
	for _, store := range stores {
		held, err := store.read(true, keyPassword)
		if err != nil {
			return nil, err
		}
		if held.key != nil {
			all.key = held.key
		}
		all.certificates = append(all.certificates, held.certificates...)
	}
	identity, err := all.identity()
	if err != nil {
		return nil, stores[0].fault(err)
	}
	return identity, nil
}

func (c contents) identity() (*tls.Certificate, error) {
	signer, ok := c.key.(crypto.Signer)
	if !ok {
		return nil, errors.New("it holds no private key; a client certificate needs its key")
	}
	leaf := slices.IndexFunc(c.certificates, func(certificate *x509.Certificate) bool {
		public, ok := certificate.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && public.Equal(signer.Public())
	})
	if leaf < 0 {
		return nil, errors.New("no certificate matches the private key")
	}
	identity := &tls.Certificate{PrivateKey: c.key, Leaf: c.certificates[leaf], Certificate: [][]byte{c.certificates[leaf].Raw}}
	for i, certificate := range c.certificates {
		if i != leaf {
			identity.Certificate = append(identity.Certificate, certificate.Raw)
		}
	}
	return identity, nil
}

func (s Store) read(wantKey bool, keyPassword string) (held contents, err error) {
	data := []byte(s.PEM)
	if pemBoundary.MatchString(s.Path) { // Any other error would quote it, key and all.
		return held, fmt.Errorf("%s: this is PEM text; give the path of the file", s.Option)
	}
	if s.Path != "" {
		if data, err = os.ReadFile(s.Path); err != nil {
			return held, fmt.Errorf("%s: %w", s.Option, err)
		}
	}
	if keyPassword == "" {
		keyPassword = s.Password
	}
	if certificates, err := x509.ParseCertificates(data); err == nil {
		return contents{certificates: certificates}, nil // Bare DER, as Windows exports it.
	}
	switch {
	case bytes.HasPrefix(data, jksMagic):
		held, err = readJKS(data, s.Password, wantKey, keyPassword)
	case pemBoundary.Match(data):
		held, err = readPEM(data, wantKey, keyPassword)
	default:
		held, err = readPKCS12(data, s.Password)
	}
	if err != nil {
		return held, s.fault(err)
	}
	return held, nil
}

func (c *contents) addCertificate(der []byte) error {
	certificate, err := x509.ParseCertificate(der)
	if err == nil {
		c.certificates = append(c.certificates, certificate)
	}
	return err
}

func readPEM(data []byte, wantKey bool, keyPassword string) (held contents, err error) {
	rest := pemBoundary.ReplaceAll(data, []byte("\n$1\n"))
	for err == nil {
		var block *pem.Block
		switch block, rest = pem.Decode(rest); {
		case block == nil:
			return held, nil
		case block.Type == "CERTIFICATE":
			err = held.addCertificate(block.Bytes)
		case wantKey && strings.HasSuffix(block.Type, "PRIVATE KEY"):
			held.key, err = parsePEMKey(block, keyPassword)
		}
	}
	return held, err
}

func parsePEMKey(block *pem.Block, password string) (crypto.PrivateKey, error) {
	switch {
	case block.Headers["DEK-Info"] != "":
		return nil, errors.New("the key has OpenSSL's legacy encryption; convert it with openssl pkcs8 -topk8")
	case block.Type == "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(block.Bytes)
	case block.Type == "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(block.Bytes)
	case block.Type != "ENCRYPTED PRIVATE KEY":
		return x509.ParsePKCS8PrivateKey(block.Bytes)
	case password == "":
		return nil, fmt.Errorf("the key is encrypted, and %w", errPassword)
	}
	key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, []byte(password))
	if err != nil {
		return nil, fmt.Errorf("cannot decrypt the key: %w", err)
	}
	return key, nil
}

func readPKCS12(data []byte, password string) (contents, error) {
	key, leaf, chain, err := pkcs12.DecodeChain(data, password)
	if err == nil {
		return contents{key, append([]*x509.Certificate{leaf}, chain...)}, nil
	}
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return contents{}, errPassword
	}
	certificates, trustErr := pkcs12.DecodeTrustStore(data, password)
	if trustErr != nil {
		return contents{}, fmt.Errorf("it cannot be read as PEM, JKS or PKCS#12 (%w)", trustErr)
	}
	return contents{certificates: certificates}, nil
}

// withoutPassword gives a JKS file the digest for an empty password. Java reads a trust store that has no password set
// by skipping the digest that ends the file, and the library cannot skip it.
func withoutPassword(data []byte) []byte {
	const salt = "Mighty Aphrodite" // fixed by the format
	body := data[:max(len(data)-sha1.Size, 0)]
	digest := sha1.Sum(slices.Concat([]byte(salt), body))
	return slices.Concat(body, digest[:])
}

func readJKS(data []byte, password string, wantKey bool, keyPassword string) (held contents, err error) {
	if password == "" && !wantKey {
		data = withoutPassword(data)
	}
	store := keystore.New(keystore.WithOrderedAliases())
	if err := store.Load(bytes.NewReader(data), []byte(password)); err != nil {
		return held, fmt.Errorf("%w, or the file is damaged", errPassword)
	}
	for _, alias := range store.Aliases() {
		var chain []keystore.Certificate
		switch {
		case store.IsTrustedCertificateEntry(alias) && !wantKey:
			entry, _ := store.GetTrustedCertificateEntry(alias)
			chain = append(chain, entry.Certificate)
		case store.IsPrivateKeyEntry(alias) && !wantKey:
			chain, _ = store.GetPrivateKeyEntryCertificateChain(alias)
		case store.IsPrivateKeyEntry(alias) && held.key == nil:
			entry, err := store.GetPrivateKeyEntry(alias, []byte(keyPassword))
			if err != nil {
				return held, fmt.Errorf("key %q: %w", alias, errPassword)
			}
			if held.key, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey); err != nil {
				return held, fmt.Errorf("key %q: %w", alias, err)
			}
			chain = entry.CertificateChain
		}
		for _, certificate := range chain {
			if err := held.addCertificate(certificate.Content); err != nil {
				return held, fmt.Errorf("entry %q: %w", alias, err)
			}
		}
	}
	return held, nil
}
