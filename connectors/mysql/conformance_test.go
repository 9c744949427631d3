//go:build e2e

package mysql_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/weirstream/weir/connectors/conformance"
	"github.com/weirstream/weir/connectors/mysql"
)

func TestSourceConformance(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		conformance.Source(t, mysql.Connector, func(t *testing.T) conformance.Origin {
			d := d.in(t)
			d.exec("DROP TABLE IF EXISTS t")
			d.exec("CREATE TABLE t (id BIGINT PRIMARY KEY, text MEDIUMTEXT)")
			way := d.network()
			return conformance.Origin{Options: d.options("t", "url", way.url), Break: way.Cut, Add: func(rows []conformance.Row) {
				var args []any
				for _, row := range rows {
					args = append(args, row.ID, row.Text)
				}
				d.exec("INSERT INTO t VALUES "+strings.Repeat(",(?, ?)", len(rows))[1:], args...)
			}}
		})
	})
}

func TestSinkConformance(t *testing.T) {
	for _, c := range []struct {
		name, server, parallelism, guarantee string
		key                                  []string
	}{
		{"appends", "mysql", "1", "exactly-once", nil},
		{"divided upserts", "mysql", "3", "exactly-once", []string{"id"}},
		{"divided appends", "mariadb", "3", "exactly-once", nil},
		{"at least once", "mariadb", "2", "at-least-once", []string{"id"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			d := newDatabase(t, c.server)
			d.exec("CREATE TABLE t (id BIGINT, text MEDIUMTEXT" + strings.Repeat(", PRIMARY KEY (id)", len(c.key)) + ")")
			conformance.Sink(t, mysql.Connector, func(t *testing.T) conformance.Target {
				d := d.in(t)
				d.exec("DELETE FROM t")
				way := d.network()
				return conformance.Target{
					Options:    d.options("t", "url", way.url, "sink.parallelism", c.parallelism, "sink.delivery-guarantee", c.guarantee),
					PrimaryKey: c.key, Break: way.Cut,
					Rows: func() (rows []conformance.Row) {
						for _, line := range d.rows("SELECT id, text FROM t") {
							id, text, _ := strings.Cut(line, "|")
							number, _ := strconv.ParseInt(id, 10, 64)
							rows = append(rows, conformance.Row{ID: number, Text: text})
						}
						return rows
					},
				}
			})
		})
	}
}

// in returns the same database for a subtest.
func (d *database) in(t *testing.T) *database {
	shared := *d
	shared.t = t
	return &shared
}
