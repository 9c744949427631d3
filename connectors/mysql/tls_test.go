//go:build e2e

package mysql_test

import (
	"path/filepath"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/services/servicetest"
)

func TestTLS(t *testing.T) {
	d := newDatabase(t, "mysql")
	d.exec("CREATE TABLE t (id BIGINT, v TEXT)")
	file := func(name string) string { return filepath.Join(servicetest.Env(t, "WEIR_TLS"), name) }
	password := servicetest.Env(t, "WEIR_TLS_PASSWORD")
	encrypted, certified := d.user("REQUIRE SSL", "ALL ON "+d.name+".*"), d.user("REQUIRE X509", "ALL ON "+d.name+".*")
	for _, c := range []struct{ user, query, fault string }{
		{encrypted, "", ""},
		{encrypted, "useSSL=false", "needs TLS"},
		{encrypted, "sslMode=REQUIRED&tlsVersions=TLSv1.2", ""},
		{encrypted, "sslMode=VERIFY_IDENTITY", "authority that is not trusted"},
		{encrypted, "useSSL=true&verifyServerCertificate=true", "authority that is not trusted"},
		{encrypted, "sslMode=REQUIRED&trustCertificateKeyStoreUrl=" + file("client.pem"), "authority that is not trusted"},
		{encrypted, "sslMode=VERIFY_IDENTITY&trustCertificateKeyStoreUrl=file:" + file("trust.jks") + "&trustCertificateKeyStorePassword=" + password, ""},
		{encrypted, "sslMode=VERIFY_CA&trustCertificateKeyStoreUrl=" + file("ca.pem"), ""},
		{certified, "", "client certificate"},
		{certified, "clientCertificateKeyStoreUrl=file://" + file("client.p12") + "&clientCertificateKeyStorePassword=" + password, ""},
		{certified, "clientCertificateKeyStoreUrl=" + file("client.pem") + "&clientKeyFile=" + file("client.key") + "&useCompression=true", ""},
	} {
		values := d.options("t", "username", c.user)
		values["url"] += "?" + c.query
		j := newJob(t, pairs(values, 0))
		if err := j.open(); c.fault != "" {
			weirtest.Fails(t, err, c.fault)
		} else if err != nil {
			t.Errorf("%s: %v", c.query, err)
		} else {
			j.write("1").commit()
		}
	}
	d.expect(tally, "6|1")
	weirtest.Fails(t, newJob(t, pairs(newDatabase(t, "mariadb").options("t", "sslMode", "REQUIRED"), 0)).open(), "does not offer TLS")
}
