//go:build e2e

package kafka_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/record"
	"github.com/weirstream/weir/services/servicetest"
)

func newPeer(t *testing.T) *peer {
	p := peerAt(t, servicetest.Env(t, "WEIR_KAFKA"))
	p.outage = func() (mend func()) {
		servicetest.Stop(t, "kafka")
		return func() { servicetest.Start(t, "kafka") }
	}
	return p
}

func TestLogAppendTime(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	topic := p.topic(1, "message.timestamp.type", "LogAppendTime")
	p.produce(&kgo.Record{Topic: topic, Value: []byte("a"), Timestamp: time.UnixMilli(1000)}, &kgo.Record{Topic: topic, Value: []byte("b"), Timestamp: time.UnixMilli(5000)})
	millis := metadata("timestamp")
	millis.Type = record.Of(record.Int64)
	var want []string
	for _, r := range p.consume(topic) {
		want = append(want, fmt.Sprintf("%s, %d, LogAppendTime", r.Value, r.Timestamp.UnixMilli()))
	}
	same(t, read(t, withColumns(p.table(topic), column("line", record.String), millis, metadata("timestamp-type"))).all(), want...)
}

func TestCompactedTopic(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	topic := p.topic(1, "cleanup.policy", "compact", "segment.ms", "50", "min.cleanable.dirty.ratio", "0.001")
	keyed := func(values ...string) []*kgo.Record {
		list := records(topic, 0, values...)
		for _, r := range list {
			r.Key = r.Value[:1]
		}
		return list
	}
	p.produce(keyed("a1", "b1", "c1", "d1")...) // Loses its first and last records.
	p.produce(keyed("a2", "d2")...)             // Loses all.
	p.produce(keyed("a3", "d3")...)
	eventually(t, "the log is compacted", func() bool {
		time.Sleep(100 * time.Millisecond)
		p.produce(keyed("z")...)
		return p.values(topic)[2] == "a3"
	})
	until := func(offset string) []string {
		return []string{"scan.bounded.mode", "specific-offsets", "scan.bounded.specific-offsets", "partition:0,offset:" + offset}
	}
	same(t, read(t, p.table(topic, until("8")...)).all(), "b1", "c1", "a3", "d3")
	same(t, read(t, p.table(topic, until("5")...)).all(), "b1", "c1")
	same(t, read(t, p.table(topic), connectors.Position{Partition: topic + "-0", Offset: 3}).take(2)[:2], "a3", "d3")

	env, causes := environment(t), ""
	env.Reject = func(row []byte, cause error) error { causes += fmt.Sprintf("%s: %v", row, cause); return nil }
	write(t, p.table(topic), env).rows("no key").commit(1)
	if !strings.HasPrefix(causes, "no key: Kafka refused") || !strings.Contains(causes, "without key") {
		t.Errorf("got the dead letters %q", causes)
	}
}

func TestSecurity(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	value := func(key string) string { return servicetest.Env(t, key) }
	folder, storePassword, password := value("WEIR_TLS"), value("WEIR_TLS_PASSWORD"), value("WEIR_KAFKA_PASSWORD")
	set := func(pairs ...string) []string {
		for i := 0; i < len(pairs); i += 2 {
			pairs[i] = "properties." + pairs[i]
		}
		return pairs
	}
	port := func(listener, protocol string) []string {
		return set("bootstrap.servers", value(strings.TrimSuffix("WEIR_KAFKA_"+listener, "_")), "security.protocol", protocol)
	}
	store := func(kind, name string) []string {
		return set("ssl."+kind+".location", filepath.Join(folder, name), "ssl."+kind+".password", storePassword)
	}
	inline := func(option, name string) []string {
		text, err := os.ReadFile(filepath.Join(folder, name))
		check(t, err)
		return set(option, strings.ReplaceAll(string(text), "\n", " "))
	}
	login := func(mechanism, password string) []string {
		return set("sasl.mechanism", mechanism, "sasl.jaas.config", fmt.Sprintf(`some.LoginModule required username="weir" password=%q;`, password))
	}
	tls, sasl, trust := port("SSL", "SSL"), port("SASL_PLAINTEXT", "SASL_PLAINTEXT"), store("truststore", "ca.pem")
	for name, test := range map[string]struct {
		settings [][]string
		fault    string
	}{
		"PEM":           {settings: [][]string{tls, inline("ssl.truststore.certificates", "ca.pem"), inline("ssl.keystore.key", "client.key"), inline("ssl.keystore.certificate.chain", "client.pem")}},
		"PKCS12":        {settings: [][]string{tls, trust, store("keystore", "client.p12"), set("ssl.protocol", "TLSv1.2")}},
		"JKS":           {settings: [][]string{tls, store("truststore", "trust.jks"), store("keystore", "client.jks")}},
		"PLAIN":         {settings: [][]string{sasl, set("sasl.mechanism", "PLAIN", "sasl.username", "weir", "sasl.password", password)}},
		"SCRAM-SHA-256": {settings: [][]string{sasl, login("SCRAM-SHA-256", password)}},
		"SCRAM-SHA-512": {settings: [][]string{port("SASL_SSL", "SASL_SSL"), trust, login("SCRAM-SHA-512", password)}},

		"wrong PLAIN password":  {[][]string{sasl, login("PLAIN", password+"x")}, "check the user name and password"},
		"wrong SCRAM password":  {[][]string{sasl, login("SCRAM-SHA-512", password+"x")}, "check the user name and password"},
		"unknown authority":     {[][]string{tls, store("keystore", "client.p12")}, "not trusted"},
		"no client certificate": {[][]string{tls, trust}, "client certificate"},
		"plain to a TLS port":   {[][]string{port("SSL", "PLAINTEXT")}, "this port speaks TLS"},
		"TLS to a plain port":   {[][]string{port("", "SSL"), trust}, "speaks TLS"},
		"no login":              {[][]string{port("SASL_PLAINTEXT", "PLAINTEXT")}, "check security.protocol"},
		"login to an open port": {[][]string{port("", "SASL_PLAINTEXT"), login("PLAIN", password)}, "takes no SASL login"},
	} {
		topic := p.topic(1)
		table := p.table(topic, slices.Concat(test.settings...)...)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, err := tryReading(t, table, environment(t), nil)
			if test.fault != "" {
				if wantError(t, err, test.fault); strings.Contains(fmt.Sprint(err), password) {
					t.Errorf("the password is in %q", err)
				}
				return
			}
			check(t, err)
			w := write(t, table, environment(t))
			if name == "SCRAM-SHA-512" {
				time.Sleep(3 * time.Second) // This listener's logins last no longer.
			}
			w.rows("secret").commit(1)
			same(t, r.take(1), "secret")
		})
	}
}
