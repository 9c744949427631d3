//go:build e2e

package kafka_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/services/servicetest"
)

// TestSecurity gives the command a Java client's properties file.
func TestSecurity(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	value := func(key string) string { return servicetest.Env(t, key) }
	folder, storePassword, password := value("WEIR_TLS"), value("WEIR_TLS_PASSWORD"), value("WEIR_KAFKA_PASSWORD")
	set := func(pairs ...string) (text string) {
		for pair := range slices.Chunk(pairs, 2) {
			text += pair[0] + "=" + pair[1] + "\n"
		}
		return text
	}
	port := func(listener, protocol string) string {
		return set("bootstrap.servers", value(strings.TrimSuffix("WEIR_KAFKA_"+listener, "_")), "security.protocol", protocol)
	}
	store := func(kind, name string) string {
		return set("ssl."+kind+".location", filepath.Join(folder, name), "ssl."+kind+".password", storePassword)
	}
	inline := func(option, name string) string {
		text, err := os.ReadFile(filepath.Join(folder, name))
		weirtest.Must(t, err)
		return set(option, strings.ReplaceAll(string(text), "\n", " "))
	}
	login := func(mechanism, password string) string {
		return set("sasl.mechanism", mechanism, "sasl.jaas.config", fmt.Sprintf(`some.LoginModule required username="weir" password=%q;`, password))
	}
	tls, sasl, trust := port("SSL", "SSL"), port("SASL_PLAINTEXT", "SASL_PLAINTEXT"), store("truststore", "ca.pem")
	for name, test := range map[string]struct {
		settings []string
		fault    string
	}{
		"PEM":           {settings: []string{tls, inline("ssl.truststore.certificates", "ca.pem"), inline("ssl.keystore.key", "client.key"), inline("ssl.keystore.certificate.chain", "client.pem")}},
		"PKCS12":        {settings: []string{tls, trust, store("keystore", "client.p12"), set("ssl.protocol", "TLSv1.2")}},
		"JKS":           {settings: []string{tls, store("truststore", "trust.jks"), store("keystore", "client.jks")}},
		"PLAIN":         {settings: []string{sasl, set("sasl.mechanism", "PLAIN", "sasl.username", "weir", "sasl.password", password)}},
		"SCRAM-SHA-256": {settings: []string{sasl, login("SCRAM-SHA-256", password)}},
		"SCRAM-SHA-512": {settings: []string{port("SASL_SSL", "SASL_SSL"), trust, login("SCRAM-SHA-512", password)}},

		"wrong PLAIN password":  {[]string{sasl, login("PLAIN", password+"x")}, "check the user name and password"},
		"wrong SCRAM password":  {[]string{sasl, login("SCRAM-SHA-512", password+"x")}, "check the user name and password"},
		"unknown authority":     {[]string{tls, store("keystore", "client.p12")}, "not trusted"},
		"no client certificate": {[]string{tls, trust}, "client certificate"},
		"plain to a TLS port":   {[]string{port("SSL", "PLAINTEXT")}, "this port speaks TLS"},
		"TLS to a plain port":   {[]string{port("", "SSL"), trust}, "speaks TLS"},
		"no login":              {[]string{port("SASL_PLAINTEXT", "PLAINTEXT")}, "check security.protocol"},
		"login to an open port": {[]string{port("", "SASL_PLAINTEXT"), login("PLAIN", password)}, "takes no SASL login"},
	} {
		url := "kafka:///" + p.topic(1)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			weirtest.Must(t, os.WriteFile(filepath.Join(dir, "client.properties"), []byte(strings.Join(test.settings, "")), 0o600))
			writer := weirtest.Start(t, dir, "run", "--to", url, "--config", "client.properties", "--state", "state")
			if test.fault != "" {
				if status := writer.Wait(); status != 2 || !strings.Contains(writer.Stderr(), test.fault) || strings.Contains(writer.Stderr(), password) {
					t.Errorf("got the status %d and %q, want 2 and %q, with no password", status, writer.Stderr(), test.fault)
				}
				return
			}
			if writer.AwaitText(started); name == "SCRAM-SHA-512" {
				time.Sleep(3 * time.Second) // This listener's logins last no longer.
			}
			_, err := writer.Stdin.WriteString("guarded\n")
			weirtest.Must(t, errors.Join(err, writer.Stdin.Close()))
			writer.Succeed()
			weirtest.Same(t, lines(weirtest.Run(t, dir, "run", "--from", url+"?scan.bounded.mode=latest-offset", "--config", "client.properties")), "guarded")
		})
	}
}
