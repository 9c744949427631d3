package rabbitmq

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/connectors/tlsconfig"
	"github.com/weirstream/weir/plan/options"
)

// broker is where to connect, and as whom.
type broker struct {
	address, virtualHost string
	username, password   string
	// mechanisms are the ways to log in, best first.
	mechanisms []string
	// tls is nil for a plain connection.
	tls                *tls.Config
	heartbeat, timeout time.Duration
}

func readBroker(set options.Set) broker {
	uri := options.Parse(set, "uri", nil, parseURI)
	text := func(name, fallback string) string { return set.String(name, cmp.Or(uri[name], fallback)) }
	b := broker{
		virtualHost: cmp.Or(text("virtual-host", ""), "/"), username: text("username", "guest"), password: text("password", "guest"),
		heartbeat: set.Duration("heartbeat", 20*time.Second), timeout: set.Duration("connection.timeout", 10*time.Second),
	}
	if b.heartbeat < time.Second || b.heartbeat > time.Hour {
		set.Failf("heartbeat", "must be from 1s to 1h")
	}
	if b.timeout == 0 {
		set.Failf("connection.timeout", "must be above zero")
	}
	checkShort(set, "virtual-host", b.virtualHost)
	host := text("host", "")
	if host == "" {
		set.Failf("host", "is required; give it in an amqp:// URL, in the table, or as flink.rabbitmq.host in a --config file")
	}
	port := int64(5672)
	if b.tls = readTLS(set, uri["ssl"] != ""); b.tls != nil {
		port = 5671
	}
	if set.Has("port") || uri["port"] == "" {
		b.address = net.JoinHostPort(host, strconv.FormatInt(set.Int("port", port, 1, 65535), 10))
	} else {
		b.address = net.JoinHostPort(host, uri["port"])
	}
	b.mechanisms = []string{set.OneOf("auth-mechanism", "PLAIN", "EXTERNAL")}
	switch certified := b.tls != nil && b.tls.GetClientCertificate != nil; {
	case b.mechanisms[0] == "EXTERNAL" && !certified:
		set.Failf("auth-mechanism", "EXTERNAL logs in by the client's certificate; set ssl.key")
	case certified && !set.Has("auth-mechanism") && text("username", "") == "":
		b.mechanisms = []string{"EXTERNAL", "PLAIN"}
	}
	return b
}

func parseURI(text string) (map[string]string, error) {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "amqp" && address.Scheme != "amqps" || address.RawQuery != "" || address.Fragment != "" {
		// The parser's error would repeat the password.
		return nil, errors.New("is not an amqp:// or amqps:// URL without a query; percent-encode any of / ? # @ % in its user or password")
	}
	return fromURL(address)
}

// readTLS returns nil for a plain connection. Whoever names a store does not mean to send in the clear.
func readTLS(set options.Set, wanted bool) *tls.Config {
	set.Accept("ssl.algorithm") // Java's name for its key manager
	password := set.String("ssl.password", "")
	store := func(name, password string) tlsconfig.Store {
		return tlsconfig.Store{Option: name, Path: set.String(name, ""), Password: password}
	}
	settings := tlsconfig.Settings{
		Trust:       store("ssl.store", set.String("ssl.store-password", password)),
		Identity:    []tlsconfig.Store{store("ssl.key", password), store("ssl.certificate", password)},
		KeyPassword: set.String("ssl.key-password", ""),
		ServerName:  set.String("ssl.server-name", ""),
		ChainOnly:   !set.Bool("ssl.verify-name", true),
		Versions:    []string{set.OneOf("ssl.version", "TLS", "TLSv1.2", "TLSv1.3")},
	}
	if !set.Bool("ssl", wanted || hasAny(set, "ssl.")) || set.Err() != nil {
		return nil
	}
	config, err := settings.Config()
	if err != nil {
		set.Failf("ssl", "cannot set up TLS: %v", err)
	}
	return config
}

func hasAny(set options.Set, prefix string) bool {
	return slices.ContainsFunc(set.Names(), func(name string) bool { return strings.HasPrefix(name, prefix) })
}

// String has no secret in it.
func (b broker) String() string {
	return "amqp://" + b.address + "/" + url.PathEscape(b.virtualHost)
}
