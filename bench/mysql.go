package main

import (
	"database/sql"
	"fmt"
	"net/url"
	"runtime"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

const mysqlTable = "bench_readings"

func mysqlCase() benchCase {
	weir := intoMySQL("weir-mysql", false, func(h *harness, t trial, db database) (sample, error) {
		// Both sides write on a connection for each core, without TLS.
		sink := db.options("?sslMode=DISABLED") + fmt.Sprintf(", 'sink.parallelism' = '%d'", min(runtime.NumCPU(), 32))
		script, err := writeScript(t, "copy.sql", tables{fileTables(t, t.input).Source, sink})
		if err != nil {
			return sample{}, err
		}
		return h.runWeir(t, "sql", script, "--state", t.path("state"))
	})
	flink := intoMySQL("flink-mysql", true, func(h *harness, t trial, db database) (sample, error) {
		settings := h.peerSettingsFor("api=sql", "batch=5000")
		sink := db.options("?rewriteBatchedStatements=true&sslMode=DISABLED&allowPublicKeyRetrieval=true") +
			", 'sink.buffer-flush.max-rows' = '" + setting(settings, "batch") + "'"
		script, err := writeScript(t, "copy.sql", tables{fileTables(t, stripes(t, settings)).Source, sink})
		if err != nil {
			return sample{}, err
		}
		return h.runPeer(t, append(settings, "script="+script))
	})
	return benchCase{"mysql", "servers", []side{weir, flink, intoMySQL("load-data", true, loadData)}, func(m []sample) []figure {
		return append(ratios(m, "Flink", 2),
			figure{"Or else: records/s, weir ÷ LOAD DATA", 100 * m[0].rate() / m[2].rate(), "%", atLeast, 80})
	}}
}

type database struct {
	*sql.DB
	url *url.URL
}

func (h *harness) connectMySQL() (db database, err error) {
	address, err := h.address("mysql", "WEIR_MYSQL")
	if err != nil {
		return db, err
	}
	if db.url, err = url.Parse(address); err != nil {
		return db, err
	}
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", db.url.Host, strings.TrimPrefix(db.url.Path, "/")
	config.User = db.url.User.Username()
	config.Passwd, _ = db.url.User.Password()
	db.DB, err = sql.Open("mysql", config.FormatDSN())
	return db, err
}

func (db database) options(query string) string {
	password, _ := db.url.User.Password()
	return fmt.Sprintf("'connector' = 'jdbc', 'url' = 'jdbc:mysql://%s%s%s', 'table-name' = '%s', 'username' = '%s', 'password' = '%s'",
		db.url.Host, db.url.Path, query, mysqlTable, db.url.User.Username(), password)
}

// intoMySQL is a side that appends a CSV file to an empty table.
func intoMySQL(name string, peer bool, run func(*harness, trial, database) (sample, error)) side {
	prepare := func(h *harness, _ trial) error { return h.useServer("mysql") }
	measure := func(h *harness, t trial) (sample, error) {
		db, err := h.connectMySQL()
		if err != nil {
			return sample{}, err
		}
		defer db.Close()
		for _, statement := range []string{
			"DROP TABLE IF EXISTS " + mysqlTable,
			"CREATE TABLE " + mysqlTable + " (id VARCHAR(32), ts BIGINT, vc BIGINT, site VARCHAR(32))",
		} {
			if _, err := db.ExecContext(h.ctx, statement); err != nil {
				return sample{}, err
			}
		}
		s, err := run(h, t, db)
		if err != nil {
			return s, err
		}
		const query = "SELECT COUNT(*), SUM(CRC32(CONCAT_WS(',', id, ts, vc, site))) FROM " + mysqlTable
		return s, db.QueryRowContext(h.ctx, query).Scan(&s.Output.Rows, &s.Output.Sum)
	}
	return side{name: name, peer: peer, input: readingsCSV.sized(6_000_000), prepare: prepare, measure: measure}
}

func loadData(h *harness, t trial, db database) (sample, error) {
	if _, err := db.ExecContext(h.ctx, "SET GLOBAL local_infile = ON"); err != nil {
		return sample{}, err
	}
	mysql.RegisterLocalFile(t.input)
	started := time.Now()
	_, err := db.ExecContext(h.ctx, "LOAD DATA LOCAL INFILE '"+t.input+"' INTO TABLE "+mysqlTable+
		" FIELDS TERMINATED BY ',' (id, ts, vc, site, @ok)")
	return sample{Records: float64(t.records), Seconds: time.Since(started).Seconds()}, err
}
