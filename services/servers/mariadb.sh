# shellcheck shell=bash
# MariaDB, without TLS. conda-forge has no build, so it is unpacked from the
# system's packages, unless it is installed already.

install_server() {
	if command -v mariadbd >/dev/null; then return; fi
	need apt-get "install MariaDB, so that mariadbd is on the PATH"
	local packages package
	packages=$(apt-get install --simulate --no-install-recommends mariadb-server-core | awk '$1 == "Inst" { print $2 }') ||
		fail "apt does not know mariadb-server-core; run apt-get update"
	# shellcheck disable=SC2086 # One word for each package.
	(cd "$TOOL" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" mariadb-server-core $packages)
	for package in "$TOOL"/*.deb; do dpkg --extract "$package" "$TOOL"; done
	rm "$TOOL"/*.deb
}

mariadb_server() {
	local program base libraries
	program=$(PATH=$TOOL/usr/sbin:$PATH command -v mariadbd)
	base=$(dirname "$(dirname "$program")")
	libraries=$(printf '%s:' "$TOOL"/usr/lib/*-linux-gnu "$TOOL"/lib/*-linux-gnu)
	LD_LIBRARY_PATH=${libraries%:} exec "$program" --defaults-file="$DATA/my.cnf" --basedir="$base" "$@"
}

configure_server() {
	local share
	mkdir "$DATA/data"
	mysql_basics mariadbd weir-mariadb-secret WEIR_MARIADB
	cat >>"$DATA/my.cnf" <<-EOF
		character-set-server=utf8mb4
		default-time-zone=+05:30
		innodb-log-file-size=32M
	EOF
	share=$(dirname "$(PATH=$TOOL/usr/sbin:$PATH command -v mariadbd)")/../share
	{
		printf '%s\n' 'CREATE DATABASE mysql;' 'USE mysql;' 'SET @auth_root_socket = NULL;'
		find -L "$share/mysql" "$share/mariadb" -name '*_system_tables.sql' -exec cat {} + 2>/dev/null || true
		echo "FLUSH PRIVILEGES;"
		cat "$DATA/seed.sql"
	} >"$DATA/bootstrap.sql"
	(mariadb_server --bootstrap) <"$DATA/bootstrap.sql" >"$DATA/log" 2>&1 || fail "mariadb could not make its data folder; see $DATA/log"
}

run_server() { mariadb_server; }

server_ready() { grep -q 'mariadbd: ready for connections' "$DATA/log"; }
