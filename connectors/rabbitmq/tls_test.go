//go:build e2e

package rabbitmq_test

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/services/servicetest"
)

// secure links the test certificates into the peer's folder, and returns the broker's TLS address.
func (p *peer) secure() *url.URL {
	for _, name := range []string{"ca.pem", "client.pem", "client.key", "client.p12", "client.jks", "server.p12", "trust.jks"} {
		weirtest.Must(p.t, os.Symlink(filepath.Join(servicetest.Env(p.t, "WEIR_TLS"), name), filepath.Join(p.dir, name)))
	}
	address, err := url.Parse(servicetest.Env(p.t, "WEIR_AMQPS"))
	weirtest.Must(p.t, err)
	return address
}

func TestTLSExample(t *testing.T) {
	p := newPeer(t)
	address, example := p.secure(), filepath.Join(weirtest.Root(t), "examples", "rabbitmq-tls")
	config, err := os.ReadFile(filepath.Join(example, "prop.properties"))
	weirtest.Must(t, err)
	weirtest.Must(t, os.WriteFile(filepath.Join(p.dir, "prop.properties"), []byte(strings.Replace(string(config), "5671", address.Port(), 1)), 0o600))
	password, _ := address.User.Password()
	t.Setenv("RABBITMQ_PASSWORD", password)
	t.Setenv("STORE_PASSWORD", servicetest.Env(t, "WEIR_TLS_PASSWORD"))
	greetings, err := os.ReadFile(filepath.Join(example, "greetings.txt"))
	weirtest.Must(t, err)

	weirtest.Run(t, p.dir, "run", "--config", "prop.properties", "--from", filepath.Join(example, "greetings.txt"), "--to", "rabbitmq")
	job := p.start("run", "--config", "prop.properties", "--from", "rabbitmq")
	job.AwaitText(string(greetings))
	stop(job)
	if got := weirtest.Run(t, p.dir, "rabbitmq", "delete", "--config", "prop.properties"); got != "deleted queue greetings, with 0 messages\n" {
		t.Errorf("got %q", got)
	}
}

func TestConnecting(t *testing.T) {
	const pem, java = "ssl.store=ca.pem&ssl.key=client.key&ssl.certificate=client.pem", "ssl.store=trust.jks&ssl.key=client.p12&ssl.password=STORE"
	for name, c := range map[string]struct{ url, fault string }{
		"PEM, TLS 1.3":         {"amqps://USER@SECURE/weir?ssl.version=TLSv1.3&" + pem, ""},
		"PKCS#12, TLS 1.2":     {"amqps://USER@SECURE/weir?ssl.version=TLSv1.2&" + java, ""},
		"JKS key":              {"amqps://USER@SECURE/weir?ssl.store=trust.jks&ssl.key=client.jks&ssl.password=STORE", ""},
		"EXTERNAL":             {"amqps://SECURE/weir?auth-mechanism=EXTERNAL&" + pem, ""},
		"EXTERNAL by default":  {"amqps://SECURE/weir?" + java, ""},
		"a store turns TLS on": {"amqp://USER@SECURE/weir?" + pem, ""},
		"a server name":        {"amqps://USER@SECURE/weir?ssl.server-name=localhost&" + pem, ""},
		"the chain alone":      {"amqps://USER@SECURE/weir?ssl.server-name=other&ssl.verify-name=false&" + pem, ""},

		"another name":            {"amqps://USER@SECURE/weir?ssl.server-name=other&" + pem, "ssl.verify-name=false"},
		"an unknown authority":    {"amqps://USER@SECURE/weir?ssl.verify-name=false&ssl.key=client.p12&ssl.password=STORE", "authority that is not trusted"},
		"no certificate, TLS 1.3": {"amqps://USER@SECURE/weir?ssl.store=ca.pem", "client certificate"},
		"no certificate, TLS 1.2": {"amqps://USER@SECURE/weir?ssl.store=ca.pem&ssl.version=TLSv1.2", "client certificate"},
		"a certificate of nobody": {"amqps://SECURE/weir?ssl.store=ca.pem&ssl.key=server.p12&ssl.password=STORE", "refused the EXTERNAL login"},
		"a wrong store password":  {"amqps://USER@SECURE/weir?ssl.key=client.p12&ssl.password=x", "client.p12: the password is wrong"},
		"TLS to a plain port":     {"amqps://USER@PLAIN/weir?" + pem, "does not speak TLS"},
		"plain to a TLS port":     {"amqp://USER@SECURE/weir?", "this port speaks TLS"},
		"a wrong password":        {"amqp://weir:not-the-secret@PLAIN/weir?", `refused the login of "weir"`},
		"a wrong virtual host":    {"amqp://USER@PLAIN/nowhere?", "530 NOT_ALLOWED - vhost nowhere not found"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPeer(t)
			secure, queue := p.secure(), p.name()
			plain, err := url.Parse(p.url)
			weirtest.Must(t, err)
			target := strings.NewReplacer("USER", plain.User.String(), "SECURE", secure.Host, "PLAIN", plain.Host,
				"STORE", servicetest.Env(t, "WEIR_TLS_PASSWORD")).Replace(c.url)
			job := p.feed("hello\n", "run", "--to", target+"&queue="+queue)
			if strings.Contains(job.Stderr(), "secret") {
				t.Errorf("a password is shown:\n%s", job.Stderr())
			}
			if c.fault != "" {
				expectExit(t, job, 2, c.fault)
			} else if job.Succeed(); !slices.Equal(bodies(p.drain(queue)), []string{"hello"}) {
				t.Error("the message did not arrive")
			}
		})
	}
}
