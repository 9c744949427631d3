//go:build e2e

package mysql_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

func zone(t *testing.T, name string) *time.Location {
	location, err := time.LoadLocation(name)
	weirtest.Must(t, err)
	return location
}

// createAsAdvised runs the statement that the message for a missing table has.
func createAsAdvised(d *database, table *plan.Table) {
	d.t.Helper()
	err := newJob(d.t, table).open()
	weirtest.Fails(d.t, err, "has no table")
	_, statement, _ := strings.Cut(err.Error(), "create it:\n")
	d.exec(statement)
}

func TestEveryTypeRoundTrips(t *testing.T) {
	text := record.Of(record.String).WithNullable(true)
	columns := []plan.Column{
		field("id", record.Int32), field("b", record.Bool), field("i8", record.Int8), field("i16", record.Int16), field("i64", record.Int64),
		field("f", record.Float32), field("d", record.Float64), typed("n", &record.Type{Kind: record.Decimal, Precision: 38, Scale: 10}),
		field("s", record.String), field("y", record.Bytes), field("day", record.Date), typed("clock", &record.Type{Kind: record.Time, Precision: 6}),
		field("wall", record.Timestamp), field("instant", record.TimestampLTZ),
		typed("list", record.ListOf(text)), typed("map", record.MapOf(text, record.Of(record.Int64))),
		typed("row", record.RowOf(record.Schema{{Name: "a", Type: text}, {Name: "at", Type: record.Of(record.TimestampLTZ)}})),
	}
	// The wall-clock time of row 3 does not exist in New York, and the instants of rows 3 and 4 look alike there.
	lines := []byte(`{"id":0}
{"id":1,"b":false,"i8":-128,"i16":-32768,"i64":-9223372036854775808,"f":-3.4028235e38,"d":-1.7976931348623157e308,"n":-9999999999999999999999999999.9999999999,"s":"","y":"","day":"0001-01-01","clock":"00:00:00","wall":"1000-01-01 00:00:00","instant":"1970-01-01 00:00:01Z","list":[],"map":{}}
{"id":2,"b":true,"i8":127,"i16":32767,"i64":9223372036854775807,"f":3.4028235e38,"d":5e-324,"n":0.0000000001,"s":"😀 é\u0000\\ ","y":"AP8nXA==","day":"9999-12-31","clock":"23:59:59.999999","wall":"9999-12-31 23:59:59.999999","instant":"2038-01-19 03:14:07.999999Z","list":["a\"'",null],"map":{"k":9223372036854775807},"row":{"a":"x","at":"2020-01-01 00:00:00.5Z"}}
{"id":3,"f":16777215,"d":0.1,"day":"1582-10-10","wall":"2021-03-14 02:30:00","instant":"2021-11-07 05:30:00Z"}
{"id":4,"f":0.12345679,"d":0.30000000000000004,"wall":"1969-12-31 23:59:59.000001","instant":"2021-11-07 06:30:00Z"}
`)
	format, err := formats.New("json", formats.Spec{Columns: columns})
	weirtest.Must(t, err)
	decoder := format.NewDecoder()
	want, err := decoder.Decode(lines, decoder.Split(nil, lines), func(_ int, cause error) error { return cause })
	weirtest.Must(t, err)
	onBoth(t, func(t *testing.T, d *database) {
		table := declare(d.options("t"), 1, columns...)
		table.Zone = zone(t, "America/New_York")
		createAsAdvised(d, table)
		j := start(t, table)
		j.writeBatch(want).commit()
		j.expectFailed()
		d.expect("SELECT wall, UNIX_TIMESTAMP(instant) FROM t WHERE id = 3", "2021-03-14 02:30:00.000000|1636263000.000000")
		table.Zone = zone(t, "Asia/Kathmandu")
		got := read(t, table)
		if weirtest.Same(t, got.failed); got.batch.Len != want.Len {
			t.Fatalf("read %d rows", got.batch.Len)
		}
		for row := range want.Len {
			if !got.batch.SameRow(row, want, row) {
				t.Errorf("got  %s\nwant %s", formats.AppendJSON(nil, table.Schema(), got.batch, row), formats.AppendJSON(nil, table.Schema(), want, row))
			}
		}
	})
}

func TestWallClocksAndInstantsMeetInTheJobsZone(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (wall TIMESTAMP NULL, instant DATETIME)")
		for _, parameter := range [][]string{nil, {"serverTimezone", "GMT+8"}} {
			d.exec("DELETE FROM t")
			table := declare(d.options("t", parameter...), 0, field("wall", record.Timestamp), field("instant", record.TimestampLTZ))
			if parameter == nil {
				table.Zone = zone(t, "Asia/Shanghai")
			}
			start(t, table).write("2020-01-01 12:00:00.9|2020-01-01 12:00:00.9Z").commit()
			d.expect("SELECT * FROM t", "2020-01-01 04:00:00|2020-01-01 20:00:00")
			weirtest.Same(t, read(t, table).rows, "2020-01-01 12:00:00.000000|2020-01-01 12:00:00.000000")
			table.Columns = []plan.Column{field("wall", record.String)}
			weirtest.Same(t, read(t, table).rows, "2020-01-01 12:00:00")
		}
	})
}

func TestDefaultsKeepTheServersZone(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id BIGINT, v TEXT, made DATETIME DEFAULT CURRENT_TIMESTAMP)")
		start(t, pairs(d.options("t"), 0)).write("1|a").commit()
		d.expect("SELECT ABS(TIMESTAMPDIFF(MINUTE, made, CONVERT_TZ(NOW(), '+00:00', @@global.time_zone))) < 30 FROM t", "1")
	})
}

// Each value is written as a key, read, and deleted again.
func TestTheServersOwnTypes(t *testing.T) {
	text, decimal := record.Of(record.String), &record.Type{Kind: record.Decimal, Precision: 20}
	onBoth(t, func(t *testing.T, d *database) {
		for i, c := range []struct {
			column        string
			as            *record.Type
			written, read string
		}{
			{"BIGINT UNSIGNED", decimal, "18446744073709551615", "18446744073709551615"},
			{"INT UNSIGNED", record.Of(record.Int64), "4294967295", "4294967295"},
			{"INT AUTO_INCREMENT", record.Of(record.Int64), "0", "0"},
			{"BIT(1)", record.Of(record.Bool), "true", "TRUE"},
			{"BIT(10)", record.Of(record.Int32), "515", "515"},
			{"YEAR", record.Of(record.Int32), "2024", "2024"},
			{"ENUM('2', '1')", record.Of(record.Int32), "1", "1"},
			{"SET('a', 'b')", text, "a,b", "a,b"},
			{"CHAR(5)", text, "a  ", "a"},
			{"VARCHAR(5) CHARACTER SET latin1", text, "é\\", "é\\"},
			{"BINARY(3)", record.Of(record.Bytes), "a", "a\x00\x00"},
			{"FLOAT", record.Of(record.Float64), "0.1", "0.1"},
			{"DECIMAL(5, 1)", &record.Type{Kind: record.Decimal, Precision: 5, Scale: 2}, "1.25", "1.30"},
			{"DECIMAL(5, 1)", record.Of(record.Float64), "1.25", "1.3"},
			{"DECIMAL(65, 2)", text, strings.Repeat("9", 63) + ".01", strings.Repeat("9", 63) + ".01"},
			{"DATETIME", record.Of(record.Timestamp), "2020-12-31 23:59:59.9", "2020-12-31 23:59:59.000000"},
			{"TIMESTAMP(3)", text, "2020-01-01T12:00:00.5+02:00", "2020-01-01 10:00:00.500"},
		} {
			name := fmt.Sprint("t", i)
			d.exec("CREATE TABLE " + name + " (k " + c.column + " PRIMARY KEY)")
			table := declare(d.options(name), 1, typed("k", c.as))
			j := start(t, table)
			j.write(c.written).commit()
			j.write(c.written).commit()
			weirtest.Same(t, read(t, table).rows, c.read)
			j.write("- " + c.written).commit()
			d.expect("SELECT k FROM " + name)
			j.expectFailed()
		}
	})
}

func TestHostileLookingValuesAndNamesStayData(t *testing.T) {
	const name, key, value = "a`b; DROP TABLE canary; -- ?%s", "k`) VALUES (1); -- '", "v ? \\\" /* é"
	values := []string{
		"'); DROP TABLE canary; -- ", `\'); DROP TABLE canary; -- `, `\`, "'", "''", `"`, "?", "%s%", "a,b)", "x'41'", "null",
		"\x00", "\x1a\r\n", "/*!50000 1 */", "뽜' OR 1=1 -- ", "${env:HOME}",
	}
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE canary (id INT)")
		table := declare(d.options(name, "sink.commit-table", "c`; --"), 2, field("n", record.Int32), field(key, record.String), field(value, record.Bytes))
		createAsAdvised(d, table)
		j := newJob(t, table)
		j.env.Job, j.env.Step = values[0], values[1]
		weirtest.Must(t, j.open())
		var rows []string
		for i, v := range values {
			rows = append(rows, fmt.Sprint(i, "|", v, "|", v))
		}
		j.write(rows...).commit()
		weirtest.Same(t, read(t, table).rows, rows...)
		for len(rows) > 0 {
			j.write("- " + rows[0]).commit()
			rows = rows[1:]
			weirtest.Same(t, read(t, table).rows, rows...)
		}
		j.expectFailed()
		d.expect("SELECT COUNT(*) FROM canary", "0")
	})
}
