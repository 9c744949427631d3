//go:build e2e

package mysql_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	driver "github.com/go-sql-driver/mysql"

	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/services/servicetest"
)

// database is one test's own, on a real server. The test's sessions are in UTC.
type database struct {
	t                          *testing.T
	db                         *sql.DB
	server, host, name, secret string
}

func onBoth(t *testing.T, test func(*testing.T, *database)) {
	for _, server := range []string{"mysql", "mariadb"} {
		t.Run(server, func(t *testing.T) { test(t, newDatabase(t, server)) })
	}
}

func newDatabase(t *testing.T, server string) *database {
	address, err := url.Parse(servicetest.Env(t, "WEIR_"+strings.ToUpper(server)))
	weirtest.Must(t, err)
	d := &database{t: t, server: server, host: address.Host, name: "t_" + strings.ToLower(rand.Text()[:10])}
	d.secret, _ = address.User.Password()
	open := func(name string) *sql.DB {
		config := driver.NewConfig()
		config.Addr, config.User, config.Passwd, config.DBName = d.host, "weir", d.secret, name
		config.Logger, config.InterpolateParams, config.Params = &driver.NopLogger{}, true, map[string]string{"time_zone": "'+00:00'"}
		connector, err := driver.NewConnector(config)
		weirtest.Must(t, err)
		db := sql.OpenDB(connector)
		t.Cleanup(func() { db.Close() })
		return db
	}
	d.db = open("")
	d.exec("CREATE DATABASE " + d.name)
	d.db = open(d.name)
	t.Cleanup(func() { d.exec("DROP DATABASE " + d.name) })
	return d
}

func (d *database) exec(statement string, args ...any) {
	d.t.Helper()
	if _, err := d.db.ExecContext(context.Background(), statement, args...); err != nil {
		d.t.Fatalf("%.200s: %v", statement, err)
	}
}

// rows returns each row with | between its values.
func (d *database) rows(query string, args ...any) (lines []string) {
	d.t.Helper()
	rows, err := d.db.QueryContext(context.Background(), query, args...)
	weirtest.Must(d.t, err)
	defer rows.Close()
	names, _ := rows.Columns()
	for rows.Next() {
		values, targets := make([]sql.NullString, len(names)), make([]any, len(names))
		for i := range values {
			targets[i] = &values[i]
		}
		weirtest.Must(d.t, rows.Scan(targets...))
		var parts []string
		for _, v := range values {
			if !v.Valid {
				v.String = null
			}
			parts = append(parts, v.String)
		}
		lines = append(lines, strings.Join(parts, "|"))
	}
	weirtest.Must(d.t, rows.Err())
	return lines
}

func (d *database) expect(query string, want ...string) {
	d.t.Helper()
	weirtest.Same(d.t, d.rows(query), want...)
}

// options are those of a table in DDL. More are pairs of name and value.
func (d *database) options(table string, more ...string) map[string]string {
	values := map[string]string{"url": "jdbc:mysql://" + d.host + "/" + d.name, "table-name": table, "username": "weir", "password": d.secret}
	for pair := range slices.Chunk(more, 2) {
		values[pair[0]] = pair[1]
	}
	return values
}

func (d *database) url(table string) string {
	return fmt.Sprintf("mysql://weir:%s@%s/%s/%s", d.secret, d.host, d.name, url.PathEscape(table))
}

// user makes an account with the password of all others, and returns its name.
func (d *database) user(requirements string, grants ...string) string {
	name := "u_" + rand.Text()[:10]
	d.exec("CREATE USER " + name + " IDENTIFIED BY '" + d.secret + "' " + requirements)
	d.t.Cleanup(func() { d.exec("DROP USER " + name) })
	for _, grant := range grants {
		d.exec("GRANT " + grant + " TO " + name)
	}
	return name
}

// network stands between weir and a server, and fails on request.
type network struct {
	*servicetest.Relay
	// url is the database's JDBC URL by this way.
	url string

	mu    sync.Mutex
	traps []*trap
}

// trap springs on the first statement that has its text, once skip such have passed.
type trap struct {
	text string
	skip int
	// spring returns whether the statement still reaches the server. The client loses its connection either way.
	spring func() (deliver bool)
}

func (d *database) network() *network {
	n := &network{}
	n.Relay = servicetest.NewRelay(d.t, d.host, func(sent []byte) (cut, deliver bool) {
		sprung := n.trapFor(sent)
		return sprung != nil, sprung != nil && sprung.spring()
	})
	n.url = "jdbc:mysql://" + n.Address + "/" + d.name + "?sslMode=DISABLED"
	return n
}

func (n *network) trapFor(sent []byte) *trap {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.traps) == 0 || !bytes.Contains(sent, []byte(n.traps[0].text)) {
		return nil
	}
	first := n.traps[0]
	if first.skip--; first.skip >= 0 {
		return nil
	}
	n.traps = n.traps[1:]
	return first
}

// set lays a trap, and returns a channel that is closed when it springs.
func (n *network) set(text string, skip int, spring func() (deliver bool)) <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	sprung := make(chan struct{})
	n.traps = append(n.traps, &trap{text, skip, func() bool { close(sprung); return spring() }})
	return sprung
}
