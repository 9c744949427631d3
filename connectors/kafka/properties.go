package kafka

import (
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go/compress"

	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/plan/options"
)

const propertyPrefix = "properties."

// properties are the settings of Kafka's Java client that weir follows.
type properties struct {
	client      wire.Config
	group       string
	offsetReset string
	isolation   wire.Isolation
	// fetchBytes is 0 if it is weir's to choose.
	fetchBytes         int32
	codec              compress.Compression
	batchBytes         int
	idempotent         bool
	createTopics       bool
	transactionTimeout time.Duration
	metadataMaxAge     time.Duration
	sessionTimeout     time.Duration
}

// idleProperties tune parts of the Java client that weir does not have, or ask
// for less safety than it always gives.
var idleProperties = []string{
	"enable.auto.commit", "auto.commit.interval.ms", "heartbeat.interval.ms", "max.poll.records",
	"max.poll.interval.ms", "partition.assignment.strategy", "group.instance.id", "group.protocol", "check.crcs", "client.rack",
	"client.id.prefix", "client.dns.lookup", "fetch.min.bytes", "fetch.max.bytes", "fetch.max.wait.ms", "default.api.timeout.ms",
	"acks", "retries", "linger.ms", "batch.size", "buffer.memory", "max.block.ms", "delivery.timeout.ms",
	"max.in.flight.requests.per.connection", "retry.backoff.ms", "retry.backoff.max.ms", "reconnect.backoff.ms",
	"reconnect.backoff.max.ms", "connections.max.idle.ms", "send.buffer.bytes", "receive.buffer.bytes",
	"register.consumer.metrics", "register.producer.metrics", "flink.disable-metrics", "flink.poll-timeout",
}

// isProperty reports whether a name without the prefix is one of the Java client's.
func isProperty(name string) bool {
	return strings.HasPrefix(name, "ssl.") || strings.HasPrefix(name, "sasl.") || slices.Contains(idleProperties, name) || slices.Contains([]string{
		"bootstrap.servers", "client.id", "request.timeout.ms", "group.id", "auto.offset.reset", "max.partition.fetch.bytes",
		"max.request.size", "enable.idempotence", "allow.auto.create.topics", "transaction.timeout.ms", "metadata.max.age.ms",
		"isolation.level", "compression.type", "security.protocol", "key.deserializer", "value.deserializer", "key.serializer",
		"value.serializer", "partition.discovery.interval.ms", "session.timeout.ms",
	}, name)
}

func readProperties(set options.Set) properties {
	set.Accept(idleProperties...)
	for _, name := range []string{"key.deserializer", "value.deserializer", "key.serializer", "value.serializer"} {
		options.Parse(set, name, "", checkSerializer)
	}
	p := properties{
		client: wire.Config{
			Brokers:        options.Parse(set, "bootstrap.servers", nil, parseBrokers),
			ClientID:       set.String("client.id", "weir"),
			RequestTimeout: milliseconds(set, "request.timeout.ms", 30*time.Second),
		},
		group:              strings.TrimSpace(set.String("group.id", "")),
		offsetReset:        set.OneOf("auto.offset.reset", "none", "earliest", "latest"),
		fetchBytes:         int32(set.Int("max.partition.fetch.bytes", 0, 1, math.MaxInt32)),
		batchBytes:         int(min(set.Int("max.request.size", defaultBatchBytes, 1024, math.MaxInt32), defaultBatchBytes)),
		idempotent:         set.Bool("enable.idempotence", true),
		createTopics:       set.Bool("allow.auto.create.topics", true),
		transactionTimeout: milliseconds(set, "transaction.timeout.ms", 5*time.Minute),
		sessionTimeout:     milliseconds(set, "session.timeout.ms", 8*time.Second),
		metadataMaxAge:     milliseconds(set, "metadata.max.age.ms", 5*time.Minute),
	}
	if set.OneOf("isolation.level", "read_committed", "read_uncommitted") == "read_committed" {
		p.isolation = wire.ReadCommitted
	}
	codecs := []string{compress.None: "none", compress.Gzip: "gzip", compress.Snappy: "snappy", compress.Lz4: "lz4", compress.Zstd: "zstd"}
	p.codec = compress.Compression(slices.Index(codecs, set.OneOf("compression.type", codecs...)))
	readSecurity(set, &p.client)
	set.Required("bootstrap.servers")
	return p
}

func milliseconds(set options.Set, name string, fallback time.Duration) time.Duration {
	return time.Duration(set.Int(name, fallback.Milliseconds(), 500, math.MaxInt32)) * time.Millisecond
}

func checkSerializer(class string) (string, error) {
	name := strings.TrimPrefix(class, "org.apache.kafka.common.serialization.")
	if strings.HasPrefix(name, "String") || strings.HasPrefix(name, "Byte") {
		return class, nil
	}
	return "", fmt.Errorf("weir cannot run the Java class %s; remove the option, and choose a format", class)
}

func parseBrokers(list string) ([]string, error) {
	var brokers []string
	for _, address := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' || r == ' ' }) {
		if _, rest, found := strings.Cut(address, "://"); found { // Java passes over a listener's name.
			address = rest
		}
		if !strings.Contains(address, ":") || strings.HasSuffix(address, "]") {
			address += ":9092"
		}
		_, port, err := net.SplitHostPort(address)
		if number, _ := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || strconv.FormatUint(number, 10) != port {
			return nil, fmt.Errorf("%q is not HOST:PORT", address)
		}
		brokers = append(brokers, address)
	}
	if len(brokers) == 0 {
		return nil, errors.New("names no broker; write HOST:PORT")
	}
	return brokers, nil
}
