# shellcheck shell=bash
# MySQL 9. Its time zone is not UTC, so that a test fails if a value depends on it.

MYSQL_PASSWORD=weir-mysql-secret

install_server() { conda_install mysql-server=9 mysql-client=9; }

configure_server() {
	certificates
	local port
	port=$(free_ports 1)
	cat >"$DATA/my.cnf" <<-EOF
		[mysqld]
		user=$(id -un)
		datadir=$DATA/data
		socket=socket
		pid-file=$DATA/mysqld.pid
		bind-address=127.0.0.1
		port=$port
		mysqlx=OFF
		skip-name-resolve
		skip-log-bin
		performance-schema=OFF
		default-time-zone=-07:00
		innodb-buffer-pool-size=512M
		innodb-redo-log-capacity=256M
		ssl-ca=$TLS/ca.pem
		ssl-cert=$TLS/server.pem
		ssl-key=$TLS/server.key
	EOF
	cat >"$DATA/seed.sql" <<-EOF
		CREATE DATABASE weir;
		CREATE USER weir@'%' IDENTIFIED BY '$MYSQL_PASSWORD';
		GRANT ALL ON *.* TO weir@'%' WITH GRANT OPTION;
	EOF
	"$TOOL/env/bin/mysqld" --defaults-file="$DATA/my.cnf" --initialize-insecure --init-file="$DATA/seed.sql" >"$DATA/log" 2>&1 ||
		fail "mysql could not make its data folder; see $DATA/log"
	publish WEIR_MYSQL "mysql://weir:$MYSQL_PASSWORD@127.0.0.1:$port/weir"
}

run_server() { exec "$TOOL/env/bin/mysqld" --defaults-file="$DATA/my.cnf"; }

server_ready() { grep -q 'mysqld: ready for connections' "$DATA/log"; }
