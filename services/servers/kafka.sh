# shellcheck shell=bash
# One Kafka broker in KRaft mode, with a listener for each security protocol.

KAFKA_PASSWORD=weir-sasl-secret

kafka_java() {
	exec java "-Xms${WEIR_KAFKA_HEAP:-128m}" "-Xmx${WEIR_KAFKA_HEAP:-512m}" -XX:+UseSerialGC -Djava.net.preferIPv4Stack=true \
		-Dorg.slf4j.simpleLogger.showDateTime=true -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
		-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info -cp "$TOOL/libs/*" "$@"
}

install_server() {
	maven_install org.apache.kafka:kafka_2.13:4.4.0 org.slf4j:slf4j-{api,simple}:2.0.20
}

configure_server() {
	certificates
	local plain tls sasl sasl_tls controller listener
	read -r plain tls sasl sasl_tls controller <<<"$(free_ports 5)"
	cat >"$DATA/server.properties" <<-EOF
		process.roles=broker,controller
		node.id=1
		controller.quorum.voters=1@127.0.0.1:$controller
		controller.listener.names=CONTROLLER
		listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
		listeners=PLAINTEXT://127.0.0.1:$plain,SSL://127.0.0.1:$tls,SASL_PLAINTEXT://127.0.0.1:$sasl,SASL_SSL://127.0.0.1:$sasl_tls,CONTROLLER://127.0.0.1:$controller
		log.dirs=$DATA/logs
		auto.create.topics.enable=false
		num.network.threads=2
		num.io.threads=4
		offsets.topic.replication.factor=1
		offsets.topic.num.partitions=2
		transaction.state.log.replication.factor=1
		transaction.state.log.min.isr=1
		transaction.state.log.num.partitions=2
		transaction.abort.timed.out.transaction.cleanup.interval.ms=1000
		group.initial.rebalance.delay.ms=0
		broker.heartbeat.interval.ms=500
		broker.session.timeout.ms=6000
		log.cleaner.backoff.ms=500
		log.cleaner.dedupe.buffer.size=8388608
		ssl.keystore.type=PKCS12
		ssl.keystore.location=$TLS/server.p12
		ssl.keystore.password=$TLS_PASSWORD
		ssl.truststore.location=$TLS/trust.jks
		ssl.truststore.password=$TLS_PASSWORD
		ssl.client.auth=required
		sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
		listener.name.sasl_ssl.connections.max.reauth.ms=3000
	EOF
	for listener in sasl_plaintext sasl_ssl; do
		cat >>"$DATA/server.properties" <<-EOF
			listener.name.$listener.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_weir="$KAFKA_PASSWORD";
			listener.name.$listener.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
			listener.name.$listener.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
		EOF
	done
	(kafka_java kafka.tools.StorageTool format --config "$DATA/server.properties" --cluster-id d2Vpci10ZXN0LWthZmthMQ \
		--add-scram "SCRAM-SHA-256=[name=weir,password=$KAFKA_PASSWORD]" \
		--add-scram "SCRAM-SHA-512=[name=weir,password=$KAFKA_PASSWORD]" >/dev/null)
	publish WEIR_KAFKA "127.0.0.1:$plain"
	publish WEIR_KAFKA_SSL "127.0.0.1:$tls"
	publish WEIR_KAFKA_SASL_PLAINTEXT "127.0.0.1:$sasl"
	publish WEIR_KAFKA_SASL_SSL "127.0.0.1:$sasl_tls"
	publish WEIR_KAFKA_LOGS "$DATA/logs"
	publish WEIR_KAFKA_USER weir
	publish WEIR_KAFKA_PASSWORD $KAFKA_PASSWORD
}

run_server() { kafka_java kafka.Kafka "$DATA/server.properties"; }

server_ready() { grep -q 'Kafka Server started' "$DATA/log"; }
