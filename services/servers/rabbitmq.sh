# shellcheck shell=bash
# RabbitMQ 4, with a plain port and one for mutual TLS. The user weir has the
# virtual hosts weir and /, and may also log in by the test client certificate.
# As on a new broker, guest has /.

RABBITMQ_PASSWORD=weir-amqp-secret

install_server() { conda_install rabbitmq-server=4; }

configure_server() {
	certificates
	local plain tls distribution mapper
	read -r plain tls distribution mapper <<<"$(free_ports 4)"
	cat >"$DATA/rabbitmq.conf" <<-EOF
		listeners.tcp.1 = 127.0.0.1:$plain
		listeners.ssl.1 = 127.0.0.1:$tls
		ssl_options.cacertfile = $TLS/ca.pem
		ssl_options.certfile = $TLS/server.pem
		ssl_options.keyfile = $TLS/server.key
		ssl_options.verify = verify_peer
		ssl_options.fail_if_no_peer_cert = true
		auth_mechanisms.1 = PLAIN
		auth_mechanisms.2 = EXTERNAL
		ssl_cert_login_from = common_name
		distribution.listener.interface = 127.0.0.1
		definitions.import_backend = local_filesystem
		definitions.local.path = $DATA/definitions.json
		log.console = true
		log.console.use_colors = off
		log.file = false
	EOF
	cat >"$DATA/definitions.json" <<-EOF
		{"vhosts": [{"name": "/"}, {"name": "weir"}],
		 "users": [{"name": "weir", "password": "$RABBITMQ_PASSWORD", "tags": []},
		           {"name": "guest", "password": "guest", "tags": []}],
		 "permissions": [{"user": "guest", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"},
		                 {"user": "weir", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"},
		                 {"user": "weir", "vhost": "weir", "configure": ".*", "write": ".*", "read": ".*"}]}
	EOF
	echo '[rabbitmq_auth_mechanism_ssl].' >"$DATA/plugins"
	# Sourcing this file lets rabbitmqctl reach the node.
	cat >"$DATA/node.sh" <<-EOF
		export PATH="$TOOL/env/bin:$TOOL/env/lib/rabbitmq/sbin:\$PATH" HOME="$DATA" LANG=C.UTF-8
		export ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT=$mapper
		export RABBITMQ_NODENAME=weir@localhost RABBITMQ_DIST_PORT=$distribution
		export RABBITMQ_CONFIG_FILE="$DATA/rabbitmq.conf" RABBITMQ_ENABLED_PLUGINS_FILE="$DATA/plugins"
		export RABBITMQ_MNESIA_BASE="$DATA/data" RABBITMQ_LOG_BASE="$DATA/logs"
		export RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="+sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false"
		export RABBITMQ_CTL_ERL_ARGS="-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"
	EOF
	publish WEIR_AMQP "amqp://weir:$RABBITMQ_PASSWORD@127.0.0.1:$plain/weir"
	publish WEIR_AMQPS "amqps://weir:$RABBITMQ_PASSWORD@127.0.0.1:$tls/weir"
	publish WEIR_RABBITMQ_NODE "$DATA/node.sh"
}

run_server() {
	# shellcheck source=/dev/null
	source "$DATA/node.sh"
	# Left to Erlang, the port mapper would be a daemon that outlives the server.
	epmd &
	until epmd -names >/dev/null 2>&1; do sleep 0.05; done
	RABBITMQ_ALLOW_INPUT=1 exec rabbitmq-server -noinput
}

server_ready() { grep -q 'Server startup complete' "$DATA/log"; }
