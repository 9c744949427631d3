//go:build e2e

package mysql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/record"
)

// Each row is large enough to end its chunk, and each is read by a new process.
func TestResumingByEachKindOfKey(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		for i, c := range [][]string{
			{"BIGINT", "-9007199254740993", "-9007199254740992", "9007199254740992", "9007199254740993"},
			{"BIGINT UNSIGNED", "1", "18446744073709551614", "18446744073709551615"},
			{"DECIMAL(30, 20)", "1.00000000000000000001", "1.00000000000000000002"},
			{"FLOAT", "0.1", "0.7", "0.8"},
			{"DOUBLE", "0.3", "0.30000000000000004"},
			{"VARCHAR(9) COLLATE utf8mb4_general_ci", "''", "'a'", "'B'", "'c''?'", "'é'"},
			{"VARCHAR(9) CHARACTER SET latin1", "'a'", "'é'", "'z'"},
			{"VARBINARY(9)", "x''", "x'00'", "x'c3'", "x'ff'"},
			{"ENUM('z', 'm', 'a')", "'z'", "'m'", "'a'"},
			{"BIT(9)", "0", "49", "256"},
			{"YEAR", "1999", "2000"},
			{"TIME(1)", "'-10:00:00'", "'09:00:00.1'", "'100:00:00'"},
			{"TIMESTAMP(6)", "'2020-01-01 00:00:00.000001'", "'2020-01-01 00:00:00.000002'", "'2020-01-01 03:00:00'"},
		} {
			name := fmt.Sprint("t", i)
			d.exec("CREATE TABLE " + name + " (k " + c[0] + ", second INT, id INT, v MEDIUMTEXT, PRIMARY KEY (k, second))")
			var want, got []string
			for _, key := range c[1:] {
				for second := range 2 {
					want = append(want, fmt.Sprint(len(want)))
					d.exec("INSERT INTO " + name + fmt.Sprintf(" VALUES (%s, %d, %d, REPEAT('v', %d))", key, second, len(want)-1, connectors.ChunkSize))
				}
			}
			var positions []connectors.Position
			for range len(want) + 1 {
				r, err := openSource(t, pairs(d.options(name, "sslMode", "DISABLED"), 0), positions)
				weirtest.Must(t, err)
				weirtest.Must(t, r.next())
				weirtest.Must(t, r.source.Close())
				for _, row := range r.rows {
					id, _, _ := strings.Cut(row, "|")
					got = append(got, id)
				}
				positions = r.positions
			}
			weirtest.Same(t, append(got, c[0]), append(want, c[0])...)
		}
	})
}

func TestReadThatIsCutOff(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE keyed (id BIGINT PRIMARY KEY, v TEXT)")
		start(t, pairs(d.options("keyed"), 1)).writeLarge().commit()
		// The view has no key, and is too large for the buffers on the way.
		d.exec("CREATE VIEW keyless AS SELECT id, REPEAT(v, 100) AS v FROM keyed")
		way := d.network()
		table := pairs(d.options("keyless", "url", way.url), 0)
		r, err := openSource(t, table, nil)
		weirtest.Must(t, err)
		weirtest.Must(t, r.next())
		early, want := r.positions, d.rows("SELECT * FROM keyless")
		rest := want[len(r.rows):]
		way.Cut()()
		weirtest.Must(t, r.drain())
		weirtest.Same(t, r.rows, want...)

		r, err = openSource(t, table, early)
		weirtest.Must(t, err)
		weirtest.Must(t, r.drain())
		weirtest.Same(t, r.rows, rest...)

		d.exec("UPDATE keyed SET id = -1 ORDER BY id LIMIT 1")
		changed, err := openSource(t, table, early)
		weirtest.Must(t, err)
		weirtest.Fails(t, changed.drain(), "have changed since", "no primary key", "--fresh")
		weirtest.Same(t, changed.rows)

		r, err = openSource(t, table, r.positions)
		weirtest.Must(t, err)
		weirtest.Must(t, r.drain())
		weirtest.Same(t, r.rows)

		d.exec("UPDATE keyed SET v = REPEAT(v, 100)")
		r, err = openSource(t, pairs(d.options("keyed", "url", way.url), 0), nil)
		weirtest.Must(t, err)
		weirtest.Must(t, r.next())
		way.Cut()()
		weirtest.Must(t, r.drain())
		weirtest.Same(t, r.rows, d.rows("SELECT * FROM keyed ORDER BY id")...)
	})
}

func TestValuesThatDoNotFitTheJob(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, n BIGINT, day DATE, data BLOB)")
		d.exec("INSERT IGNORE INTO t VALUES (1, 1, '0000-00-00', 'a'), (2, 300, NULL, 'b'), (3, NULL, NULL, 'c'), (4, 4, '2020-01-02', x'ff'), (5, 5, NULL, 'e')")
		table := declare(d.options("t"), 0, field("day", record.Date), field("n", record.Int8), field("data", record.String))
		table.Columns[1].Type.Nullable = false
		r := read(t, table)
		weirtest.Same(t, r.rows, "NULL|1|a", "NULL|5|e")
		place := "mysql://" + d.host + "/" + d.name + "/t, row "
		weirtest.Same(t, r.failed,
			place+`2 (id = "2") {"day":null,"n":300,"data":"Yg=="} column `+"`n`"+`: "300" does not fit TINYINT`,
			place+`3 (id = "3") {"day":null,"n":null,"data":"Yw=="} column `+"`n`: it is NULL, which the job's type does not allow",
			place+`4 (id = "4") {"day":"2020-01-02","n":4,"data":"/w=="} column `+"`data`: the text is not UTF-8")

		_, err := openSource(t, declare(d.options("t"), 0, field("day", record.Float64)), nil)
		weirtest.Fails(t, err, "is date, which does not match")

		bounded := d.options("t", "scan.partition.column", "id", "scan.partition.num", "2", "scan.partition.lower-bound", "2", "scan.partition.upper-bound", "3")
		weirtest.Same(t, read(t, declare(bounded, 0, field("ID", record.Int32))).rows, "2", "3")
		weirtest.Same(t, read(t, declare(bounded, 0)).rows, "", "")
	})
}
