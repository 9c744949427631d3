# shellcheck shell=bash
# S3, as SeaweedFS serves it, with one bucket.

S3_SECRET=weir-s3-secret

install_server() { conda_install seaweedfs=4.18; }

configure_server() {
	free_ports 8 >"$DATA/ports"
	mkdir "$DATA/store"
	cat >"$DATA/s3.json" <<-EOF
		{"identities": [{"name": "weir", "credentials": [{"accessKey": "weir", "secretKey": "$S3_SECRET"}],
		"actions": ["Admin", "Read", "Write", "List"]}]}
	EOF
	publish WEIR_S3 s3://weir
	publish WEIR_S3_ENDPOINT "http://127.0.0.1:$(cut -d' ' -f1 "$DATA/ports")"
	publish WEIR_S3_ACCESS_KEY weir
	publish WEIR_S3_SECRET_KEY $S3_SECRET
}

run_server() {
	local p
	read -ra p <"$DATA/ports"
	exec "$TOOL/env/bin/weed" -logtostderr server -ip=127.0.0.1 -ip.bind=127.0.0.1 -dir="$DATA/store" \
		-s3 -s3.config="$DATA/s3.json" -s3.port="${p[0]}" -s3.port.grpc="${p[1]}" -s3.port.iceberg=0 \
		-master.port="${p[2]}" -master.port.grpc="${p[3]}" -master.telemetry=false -master.peers=none \
		-master.electionTimeout=1s -master.volumeSizeLimitMB=256 \
		-volume.port="${p[4]}" -volume.port.grpc="${p[5]}" -volume.max=64 -volume.preStopSeconds=0 \
		-filer.port="${p[6]}" -filer.port.grpc="${p[7]}"
}

s3_request() {
	curl --silent --fail --max-time 5 --noproxy '*' --aws-sigv4 aws:amz:us-east-1:s3 --user "weir:$S3_SECRET" \
		--header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' --request "$1" "$(published WEIR_S3_ENDPOINT)/$2" "${@:3}"
}

# The port opens before the volumes take writes.
server_ready() {
	s3_request PUT weir || true
	s3_request PUT weir/ready --data ready
}
