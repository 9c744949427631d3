package kafka

import (
	"errors"
	"regexp"
	"strings"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/connectors/tlsconfig"
	"github.com/weirstream/weir/plan/options"
)

func readSecurity(set options.Set, client *wire.Config) {
	protocol := set.OneOf("security.protocol", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	if !set.Has("security.protocol") {
		// Whoever set a key store or a password does not mean to send in the clear.
		for _, name := range set.Names() {
			if strings.HasPrefix(name, "ssl.") || strings.HasPrefix(name, "sasl.") {
				set.Failf("security.protocol", "is required with %s; set it to SSL, SASL_SSL or SASL_PLAINTEXT", name)
			}
		}
	}
	settings := readTLS(set)
	if strings.HasSuffix(protocol, "SSL") && set.Err() == nil {
		var err error
		if client.TLS, err = settings.Config(); err != nil {
			set.Failf("security.protocol", "cannot set up TLS: %v", err)
		}
	}
	set.Accept("sasl.mechanism", "sasl.jaas.config", "sasl.username", "sasl.password")
	if strings.HasPrefix(protocol, "SASL") {
		client.SASL = readSASL(set)
	}
}

func readTLS(set options.Set) tlsconfig.Settings {
	// A store's type is read from its content, and Java's providers mean nothing here.
	set.Accept("ssl.keystore.type", "ssl.truststore.type", "ssl.keymanager.algorithm", "ssl.trustmanager.algorithm", "ssl.provider")
	store := func(kind, inline string) tlsconfig.Store {
		found := tlsconfig.Store{Option: kind + ".location", Path: set.String(kind+".location", ""), PEM: set.String(inline, ""), Password: set.String(kind+".password", "")}
		if found.Path == "" {
			found.Option = inline
		} else if found.PEM != "" {
			set.Failf(inline, "cannot be set together with %s", found.Option)
		}
		return found
	}
	settings := tlsconfig.Settings{
		Trust:       store("ssl.truststore", "ssl.truststore.certificates"),
		Identity:    []tlsconfig.Store{store("ssl.keystore", "ssl.keystore.key"), {Option: "ssl.keystore.certificate.chain", PEM: set.String("ssl.keystore.certificate.chain", "")}},
		KeyPassword: set.String("ssl.key.password", ""),
		ChainOnly:   strings.TrimSpace(set.String("ssl.endpoint.identification.algorithm", "https")) == "",
		Versions:    strings.FieldsFunc(set.String("ssl.enabled.protocols", ""), func(r rune) bool { return r == ',' || r == ' ' }),
	}
	// In Java this is the highest version to offer.
	if set.OneOf("ssl.protocol", "TLSv1.3", "TLSv1.2", "TLS") == "TLSv1.2" {
		settings.Versions = []string{"TLSv1.2"}
	}
	return settings
}

func readSASL(set options.Set) sasl.Mechanism {
	set.Required("sasl.mechanism")
	name := set.OneOf("sasl.mechanism", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
	user := options.Parse(set, "sasl.jaas.config", login{set.String("sasl.username", ""), set.String("sasl.password", "")}, parseJAAS)
	if user.name == "" || user.password == "" {
		set.Failf("sasl.jaas.config", "is required for SASL, unless sasl.username and sasl.password are set")
	}
	if name == "PLAIN" {
		return plain.Mechanism{Username: user.name, Password: user.password}
	}
	mechanism, err := scram.Mechanism(map[string]scram.Algorithm{"SCRAM-SHA-256": scram.SHA256, "SCRAM-SHA-512": scram.SHA512}[name], user.name, user.password)
	if err != nil { // Its text has the password.
		set.Failf("sasl.mechanism", "the user name or password has a character that SCRAM does not allow")
	}
	return mechanism
}

type login struct{ name, password string }

var (
	jaasOption = regexp.MustCompile(`([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))`)
	jaasEscape = regexp.MustCompile(`\\(.)`)
)

// parseJAAS reads `some.PlainLoginModule required username="u" password="p";`. Its errors never quote the text.
func parseJAAS(text string) (login, error) {
	values := map[string]string{}
	for _, option := range jaasOption.FindAllStringSubmatch(text, -1) {
		values[option[1]] = jaasEscape.ReplaceAllString(option[2]+option[3]+option[4], "$1")
	}
	if values["username"] == "" || values["password"] == "" {
		return login{}, errors.New(`must be a PLAIN or SCRAM login, such as: org.apache.kafka.common.security.plain.PlainLoginModule required username="NAME" password="SECRET";`)
	}
	return login{values["username"], values["password"]}, nil
}
