# shellcheck shell=bash
# HDFS with one name node and one data node. Its superuser is "weir".

install_server() {
	local hadoop=org.apache.hadoop:hadoop-client
	maven_install $hadoop-{api,runtime,minicluster}:3.5.0 org.slf4j:slf4j-{api,simple}:2.0.20
	javac -nowarn -proc:none -cp "$TOOL/libs/*" -d "$TOOL/classes" "$SERVICES/servers/Hdfs.java"
}

configure_server() {
	local names data
	read -r names data <<<"$(free_ports 2)"
	cat >"$DATA/settings" <<-EOF
		fs.defaultFS=hdfs://127.0.0.1:$names
		hadoop.tmp.dir=$DATA/store
		dfs.replication=1
		dfs.blocksize=4m
		dfs.heartbeat.interval=1s
		dfs.namenode.http-address=127.0.0.1:0
		dfs.namenode.safemode.extension=0
		dfs.namenode.datanode.registration.ip-hostname-check=false
		dfs.datanode.hostname=127.0.0.1
		dfs.datanode.address=127.0.0.1:$data
		dfs.datanode.ipc.address=127.0.0.1:0
		dfs.datanode.http.address=127.0.0.1:0
	EOF
	publish WEIR_HDFS "hdfs://127.0.0.1:$names"
	publish WEIR_HDFS_USER weir
}

run_server() {
	local settings=() line
	while read -r line; do settings+=("$line"); done <"$DATA/settings"
	HADOOP_USER_NAME=weir exec java -Xmx384m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true \
		-Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$TOOL/classes:$TOOL/libs/*" Hdfs "${settings[@]}"
}

server_ready() { grep -q 'HDFS is ready' "$DATA/log"; }
