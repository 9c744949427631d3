# shellcheck shell=bash
# MySQL 9. Its time zone is not UTC, so that a test fails if a value depends on it.

install_server() { conda_install mysql-server=9 mysql-client=9; }

configure_server() {
	certificates
	mysql_basics mysqld weir-mysql-secret WEIR_MYSQL
	cat >>"$DATA/my.cnf" <<-EOF
		mysqlx=OFF
		skip-log-bin
		performance-schema=OFF
		default-time-zone=-07:00
		innodb-buffer-pool-size=512M
		innodb-redo-log-capacity=256M
		ssl-ca=$TLS/ca.pem
		ssl-cert=$TLS/server.pem
		ssl-key=$TLS/server.key
	EOF
	"$TOOL/env/bin/mysqld" --defaults-file="$DATA/my.cnf" --initialize-insecure --init-file="$DATA/seed.sql" >"$DATA/log" 2>&1 ||
		fail "mysql could not make its data folder; see $DATA/log"
}

run_server() { exec "$TOOL/env/bin/mysqld" --defaults-file="$DATA/my.cnf"; }

server_ready() { grep -q 'mysqld: ready for connections' "$DATA/log"; }
