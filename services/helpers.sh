# shellcheck shell=bash
# What the files under servers/ can call.

fail() {
	echo "services: $*" >&2
	exit 1
}

# need PROGRAM HINT
need() { command -v "$1" >/dev/null || fail "$NAME needs $1: $2"; }

# free_ports N prints N different free loopback ports on one line.
free_ports() { (cd "$ROOT" && go run ./services/freeport "$1"); }

# publish KEY VALUE adds a line to .services/env.
publish() { echo "$1=$2" >>"$DATA/env"; }

# published KEY prints what this server published.
published() { sed -n "s/^$1=//p" "$DATA/env"; }

# conda_install PACKAGE... installs from conda-forge; programs land in $TOOL/env/bin.
conda_install() {
	need micromamba "see https://mamba.readthedocs.io"
	micromamba create --quiet --yes --prefix "$TOOL/env" --override-channels --channel conda-forge "$@" >&2
}

# maven_install GROUP:ARTIFACT:VERSION... puts jars and their dependencies in $TOOL/libs.
maven_install() {
	need mvn "install Maven 3.10 and Java 25 or later"
	local coordinate group artifact version
	{
		echo '<project><modelVersion>4.0.0</modelVersion>'
		echo "<groupId>weir</groupId><artifactId>$NAME</artifactId><version>1</version><dependencies>"
		for coordinate in "$@"; do
			IFS=: read -r group artifact version <<<"$coordinate"
			echo "<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId><version>$version</version></dependency>"
		done
		echo '</dependencies></project>'
	} >"$TOOL/pom.xml"
	mvn --quiet --batch-mode --file "$TOOL/pom.xml" org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies \
		-DoutputDirectory="$TOOL/libs" -DincludeScope=runtime >&2
}

# certificates makes a throwaway authority in $TLS, once for all servers:
#   ca.pem                                 the authority
#   server.pem, server.key, server.p12     valid for localhost and 127.0.0.1
#   client.pem, client.key, client.p12     CN=weir
#   client.jks, trust.jks                  the client's key; the authority
TLS=$STATE/tls
TLS_PASSWORD=weir-store-secret
certificates() {
	[[ -f $TLS/env ]] && return
	need openssl "install OpenSSL"
	need keytool "install Java 25 or later"
	rm -rf "$TLS"
	mkdir -p "$TLS"
	(
		cd "$TLS" || exit
		openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj /CN=weir-test-ca -keyout ca.key -out ca.pem
		issue_certificate server localhost
		issue_certificate client weir
		keytool -importcert -noprompt -alias ca -file ca.pem -keystore trust.jks -storetype JKS -storepass $TLS_PASSWORD
		keytool -importkeystore -srckeystore client.p12 -srcstorepass $TLS_PASSWORD \
			-destkeystore client.jks -deststoretype JKS -deststorepass $TLS_PASSWORD
	) >"$TLS/log" 2>&1
	printf 'WEIR_TLS=%s\nWEIR_TLS_PASSWORD=%s\n' "$TLS" $TLS_PASSWORD >"$TLS/env"
}

issue_certificate() {
	openssl req -newkey rsa:2048 -nodes -subj "/CN=$2" -keyout "$1.key" -out "$1.csr"
	openssl x509 -req -in "$1.csr" -CA ca.pem -CAkey ca.key -CAcreateserial -days 365 -out "$1.pem" \
		-extfile <(echo 'subjectAltName=DNS:localhost,IP:127.0.0.1')
	openssl pkcs12 -export -in "$1.pem" -inkey "$1.key" -certfile ca.pem -out "$1.p12" -passout pass:$TLS_PASSWORD
}

# mysql_basics PROGRAM PASSWORD KEY starts $DATA/my.cnf and $DATA/seed.sql with what MySQL and MariaDB share, and
# publishes the URL of the database weir.
mysql_basics() {
	local port
	port=$(free_ports 1)
	cat >"$DATA/my.cnf" <<-EOF
		[$1]
		user=$(id -un)
		datadir=$DATA/data
		socket=socket
		pid-file=$DATA/$1.pid
		bind-address=127.0.0.1
		port=$port
		skip-name-resolve
	EOF
	cat >"$DATA/seed.sql" <<-EOF
		CREATE DATABASE weir;
		CREATE USER weir@'%' IDENTIFIED BY '$2';
		GRANT ALL ON *.* TO weir@'%' WITH GRANT OPTION;
	EOF
	publish "$3" "mysql://weir:$2@127.0.0.1:$port/weir"
}
