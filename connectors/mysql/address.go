package mysql

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/weirstream/weir/connectors/tlsconfig"
	"github.com/weirstream/weir/plan/options"
)

// address says how to reach a database.
type address struct {
	driver  *mysql.Config
	sslMode string
	tls     tlsconfig.Settings
	// zone is the one in which a wall-clock time and an instant are taken for each other.
	zone *time.Location
}

// ignoredParameters tune Java's driver, or ask for what weir always does.
var ignoredParameters = []string{
	"allowMultiQueries", "allowPublicKeyRetrieval", "autoReconnect", "autoReconnectForPools", "cachePrepStmts",
	"cacheResultSetMetadata", "cacheServerConfiguration", "characterEncoding", "characterSetResults",
	"clientCertificateKeyStoreType", "connectionCollation", "defaultFetchSize", "elideSetAutoCommits", "failOverReadOnly",
	"forceConnectionTimeZoneToSession", "maintainTimeStats", "maxReconnects", "nullCatalogMeansCurrent", "prepStmtCacheSize",
	"prepStmtCacheSqlLimit", "preserveInstants", "rewriteBatchedStatements", "tcpKeepAlive", "tinyInt1isBit",
	"transformedBitIsBoolean", "trustCertificateKeyStoreType", "useAffectedRows", "useCursorFetch",
	"useJDBCCompliantTimezoneShift", "useLegacyDatetimeCode", "useLocalSessionState", "useServerPrepStmts", "useTimezone",
	"useUnicode", "yearIsDateType", "zeroDateTimeBehavior",
}

// parameters are those of a JDBC URL. Each may also be given as an option, which is where a mysql:// URL has them.
type parameters struct{ query, options options.Set }

// holder returns the set to read a parameter from.
func (p parameters) holder(name string) options.Set {
	if inQuery := p.query.Has(name); p.options.Has(name) || !inQuery {
		return p.options
	}
	return p.query
}

func (p parameters) text(name string) string { return p.holder(name).String(name, "") }

func (p parameters) flag(name string, fallback bool) bool { return p.holder(name).Bool(name, fallback) }

func (p parameters) millis(name string) time.Duration {
	return time.Duration(p.holder(name).Int(name, 0, 0, math.MaxInt32)) * time.Millisecond
}

func (p parameters) store(prefix string) tlsconfig.Store {
	path := p.text(prefix + "Url")
	if u, err := url.Parse(path); err == nil && u.Scheme == "file" {
		path = cmp.Or(u.Opaque, u.Path)
	}
	return tlsconfig.Store{Option: prefix + "Url", Path: path, Password: p.text(prefix + "Password")}
}

func readAddress(set options.Set) address {
	a := address{driver: mysql.NewConfig()}
	u, query, err := parseJDBC(set.Required("url"))
	if err != nil {
		set.Failf("url", "%v", err)
		return a
	}
	p := parameters{options.New(query), set}
	password, _ := u.User.Password()
	c := a.driver
	c.Addr, c.DBName = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")), strings.TrimPrefix(u.Path, "/")
	c.User = set.String("username", cmp.Or(p.text("user"), u.User.Username()))
	c.Passwd = cmp.Or(p.text("password"), password)
	c.Timeout = cmp.Or(p.millis("connectTimeout"), 10*time.Second)
	c.ReadTimeout, c.WriteTimeout = p.millis("socketTimeout"), p.millis("socketTimeout")
	_ = c.Apply(mysql.EnableCompression(p.flag("useCompression", false))) // It only sets a field.
	for _, name := range []string{"serverTimezone", "connectionTimeZone"} {
		a.zone = options.Parse(p.holder(name), name, a.zone, parseZone)
	}
	a.readTLS(p)
	set.Accept(ignoredParameters...)
	p.query.Accept(ignoredParameters...)
	if err := p.query.Done(); err != nil {
		set.Failf("url", "%v", err)
	}
	return a
}

// parseJDBC does not quote the URL in its errors, since that may hold a password.
func parseJDBC(text string) (*url.URL, map[string]string, error) {
	rest, isJDBC := strings.CutPrefix(strings.TrimSpace(text), "jdbc:")
	u, err := url.Parse(rest)
	switch {
	case !isJDBC || !strings.HasPrefix(rest, "mysql://") && !strings.HasPrefix(rest, "mariadb://"):
		return nil, nil, errors.New("must start with jdbc:mysql:// or jdbc:mariadb://; weir has no other database")
	case err != nil || u.Hostname() == "" || strings.Contains(u.Host, ",") || strings.Contains(rest, "#"):
		return nil, nil, errors.New("must be jdbc:mysql://HOST:PORT/DATABASE, with one host; percent-encode any of / ? # @ % in its parts")
	case len(u.Path) < 2:
		return nil, nil, errors.New("names no database; write jdbc:mysql://HOST:PORT/DATABASE")
	}
	query := map[string]string{}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if name, value, isPair := strings.Cut(pair, "="); pair != "" && !isPair {
			return nil, nil, errors.New("has a parameter with no value; an & within a value must be written %26")
		} else if isPair {
			if query[name], err = url.PathUnescape(value); err != nil {
				return nil, nil, fmt.Errorf("a %% in the value of %s must be written %%25", name)
			}
		}
	}
	return u, query, nil
}

// parseZone returns nil for the names that leave the choice to the driver.
func parseZone(name string) (zone *time.Location, err error) {
	if name == "LOCAL" || name == "SERVER" {
		return zone, nil
	}
	return options.ParseZone(name)
}

func (a *address) readTLS(p parameters) {
	a.tls = tlsconfig.Settings{
		Trust: p.store("trustCertificateKeyStore"),
		Identity: []tlsconfig.Store{
			p.store("clientCertificateKeyStore"),
			{Option: "clientKeyFile", Path: p.text("clientKeyFile")},
		},
		Versions: strings.FieldsFunc(cmp.Or(p.text("tlsVersions"), p.text("enabledTLSProtocols")), func(r rune) bool { return r == ',' }),
	}
	trusts := a.tls.Trust.Path != ""
	useSSL, refuseSSL, requireSSL := p.flag("useSSL", false), !p.flag("useSSL", true), p.flag("requireSSL", false)
	verify := p.flag("verifyServerCertificate", false)
	switch {
	case p.text("sslMode") != "":
		modes := []string{"PREFERRED", "DISABLED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"}
		a.sslMode = p.holder("sslMode").OneOf("sslMode", modes...)
	case refuseSSL:
		a.sslMode = "DISABLED"
	case verify:
		a.sslMode = "VERIFY_CA"
	case trusts:
		a.sslMode = "VERIFY_IDENTITY"
	case useSSL || requireSSL:
		a.sslMode = "REQUIRED"
	default:
		a.sslMode = "PREFERRED"
	}
	// Whoever names an authority expects it to be checked.
	if trusts && slices.Contains([]string{"PREFERRED", "REQUIRED"}, a.sslMode) {
		a.sslMode = "VERIFY_CA"
	}
	a.tls.ChainOnly = a.sslMode == "VERIFY_CA"
}

// secured returns the driver's settings with TLS, for which it reads the stores.
func (a address) secured() (config *mysql.Config, err error) {
	if config = a.driver.Clone(); a.sslMode == "DISABLED" {
		return config, nil
	}
	if config.TLS, err = a.tls.Config(); err != nil {
		return nil, err
	}
	if !strings.HasPrefix(a.sslMode, "VERIFY_") {
		config.TLS.InsecureSkipVerify = true // A server signs its own certificate, unless it is given one.
	}
	config.AllowFallbackToPlaintext = a.sslMode == "PREFERRED"
	return config, nil
}
