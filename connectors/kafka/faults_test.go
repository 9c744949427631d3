package kafka_test

import (
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weirstream/weir/connectors/kafka"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

func TestLeadersAndCoordinatorsMove(t *testing.T) {
	t.Parallel()
	for _, guarantee := range guarantees {
		cluster := startFake(t, kfake.NumBrokers(3))
		p := peerAt(t, cluster.ListenAddrs()[0])
		topic, want := p.topic(6), numbered("row", 240)
		table := p.table(topic, "sink.delivery-guarantee", guarantee, "sink.partitioner", "round-robin")
		r, w := read(t, table), write(t, table, environment(t))
		for epoch := range 8 {
			cluster.ShufflePartitionLeaders()
			cluster.RehashCoordinators()
			if epoch%2 == 1 {
				for _, key := range []kmsg.Key{kmsg.Produce, kmsg.Fetch, kmsg.EndTxn} {
					cluster.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, errors.New("hang up"), true })
				}
			}
			w.rows(want[30*epoch:][:30]...).commit(uint64(epoch + 1))
			r.take(30 * (epoch + 1))
		}
		weirtest.Same(t, sorted(r.rows), want...)
		weirtest.Same(t, sorted(p.values(topic)), want...)
	}
}

// The log has offset 0 in leader epoch 0, and 1 and 2 in epoch 1.
func TestAPositionMustBeInTheLogsOwnLeaderEpoch(t *testing.T) {
	t.Parallel()
	cluster := startFake(t, kfake.NumBrokers(2))
	p := peerAt(t, cluster.ListenAddrs()[0])
	topic := p.topic(1)
	p.put(topic, 0, "a")
	r := read(t, p.table(topic))
	r.take(1)
	position := r.checkpoint()[0]
	weirtest.Must(t, cluster.MoveTopicPartition(topic, 0, 1-cluster.LeaderFor(topic, 0)))
	p.put(topic, 0, "b", "c")
	weirtest.Same(t, r.take(3), "a", "b", "c")
	weirtest.Same(t, read(t, p.table(topic), position).take(2), "b", "c")

	for offset, epoch := range map[string]string{"1": "epoch=0", "3": "epoch=1"} {
		start := read(t, p.table(topic, "scan.startup.mode", "specific-offsets", "scan.startup.specific-offsets", "partition:0,offset:"+offset)).checkpoint()[0]
		if !strings.Contains(start.Note, epoch) {
			t.Errorf("a start at offset %s has the note %q, want %s", offset, start.Note, epoch)
		}
	}

	position.Offset = 2
	weirtest.Fails(t, read(t, p.table(topic), position).failure(), "was cut back to before offset 2")
	later := position
	later.Note = strings.Replace(later.Note, "epoch=0", "epoch=2", 1)
	weirtest.Fails(t, read(t, p.table(topic), later).failure(), "was cut back to before offset 2")
	position.Note = strings.Replace(position.Note, "topic-id=", "topic-id=original", 1)
	weirtest.Same(t, read(t, p.table(topic, "scan.topic-id-check", "false"), position).take(1), "c")
}

func TestAPartitionWhoseLeaderIsSilentIsNotCaughtUp(t *testing.T) {
	t.Parallel()
	cluster := startFake(t, kfake.NumBrokers(2))
	p := peerAt(t, cluster.ListenAddrs()[0])
	topic := p.topic(2)
	for partition := range int32(2) {
		weirtest.Must(t, cluster.MoveTopicPartition(topic, partition, partition))
	}
	r := read(t, p.table(topic))
	r.all()
	cluster.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if cluster.CurrentNode() == 1 {
			cluster.SleepControl(func() { <-t.Context().Done() })
		}
		return nil, nil, false
	})
	began := time.Now()
	r.until(func() bool { return !r.live[1].CaughtUp })
	if waited := time.Since(began); waited > 20*time.Second {
		t.Errorf("it counted as caught up for %v, until the request timed out", waited)
	}
}

func TestRequestVersionsOfOldBrokers(t *testing.T) {
	t.Parallel()
	cluster := startFake(t, kfake.NumBrokers(1), kfake.MaxVersions(kversion.V2_2_0()), kfake.SeedTopics(1, "old"))
	p := &peer{t: t, address: cluster.ListenAddrs()[0]}
	table := p.table("old", "properties.group.id", "group", "properties.auto.offset.reset", "earliest")
	write(t, table, environment(t)).rows("a", "b").commit(1)
	weirtest.Same(t, read(t, table).take(2), "a", "b")

	p.address = startFake(t, kfake.NumBrokers(1), kfake.MaxVersions(kversion.V1_1_0())).ListenAddrs()[0]
	_, err := tryReading(t, p.table("old"), environment(t), nil)
	weirtest.Fails(t, err, "weir needs Kafka 2.2 or later")
}

func TestWrongAddressOrTopicFailsAtStart(t *testing.T) {
	t.Parallel()
	p := newPeer(t)
	topic := p.topic(1)
	rude := hangingUp(t)
	for message, table := range map[string]*plan.Table{
		"does not exist on " + p.address + "; create it, or check its name (did you mean": p.table(topic + "x"),
		"cannot connect to Kafka: broker " + rude.String():                                p.table(topic, "properties.bootstrap.servers", rude.String()),
	} {
		for _, writes := range []bool{false, true} {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				var err error
				if writes {
					_, err = tryWriting(t, table, environment(t), nil)
				} else {
					_, err = tryReading(t, table, environment(t), nil)
				}
				weirtest.Fails(t, err, message)
			})
		}
	}
	weirtest.Same(t, read(t, p.table(topic, "properties.bootstrap.servers", rude.String()+", "+p.address)).all())
}

func TestOptionFaults(t *testing.T) {
	p := &peer{t: t, address: "broker:9092"}
	sasl := []string{"properties.security.protocol", "SASL_PLAINTEXT", "properties.sasl.mechanism", "SCRAM-SHA-256"}
	for message, settings := range map[string][]string{
		`did you mean "properties.group.id"`:           {"properties.groupid", "g"},
		"is not HOST:PORT":                             {"properties.bootstrap.servers", "broker:port"},
		"separate several with ';'":                    {"topic", "a,b"},
		"cannot be set together with topic":            {"topic-pattern", "a.*"},
		`"properties.group.id": is required`:           {"scan.startup.mode", "group-offsets"},
		`"scan.startup.timestamp-millis": is required`: {"scan.startup.mode", "timestamp"},
		"has no effect unless scan.startup.mode":       {"scan.startup.timestamp-millis", "5"},
		"is not like partition:0,offset:42":            {"scan.startup.mode", "specific-offsets", "scan.startup.specific-offsets", "0:42"},
		"cannot run the Java class":                    {"properties.value.deserializer", "io.confluent.KafkaAvroDeserializer"},
		"is required with key.format":                  {"key.format", "raw"},
		`"id" is not a physical column`:                {"key.format", "raw", "key.fields", "id"},
		"is required with sasl.password":               {"properties.sasl.password", "hunter2"},
		"must be a PLAIN or SCRAM login":               append([]string{"properties.sasl.jaas.config", `Module required password="hunter2";`}, sasl...),
		"a character that SCRAM does not allow":        append([]string{"properties.sasl.username", "u", "properties.sasl.password", "hunter2\a"}, sasl...),
	} {
		_, err := tryReading(t, p.table("topic", settings...), environment(t), nil)
		if weirtest.Fails(t, err, message); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the password is in %q", err)
		}
	}
	_, err := tryWriting(t, withColumns(p.table("topic"), column("line", record.String), metadata("offset")), environment(t), nil)
	weirtest.Fails(t, err, "declare the column VIRTUAL")
	narrow := metadata("offset")
	narrow.Type = record.Of(record.Int32)
	_, err = tryReading(t, withColumns(p.table("topic"), column("line", record.String), narrow), environment(t), nil)
	weirtest.Fails(t, err, "is BIGINT, and does not fit INT")
}

func TestPropertiesFileOfAFlinkJob(t *testing.T) {
	const text = "org.apache.kafka.common.serialization.StringDeserializer"
	set := options.New(kafka.Connector.FromConfig(map[string]string{
		"bootstrap.servers": "broker:9092", "group.id": "g", "auto.offset.reset": "latest", "enable.auto.commit": "true",
		"auto.commit.interval.ms": "5000", "key.deserializer": text, "value.deserializer": text, "security.protocol": "SASL_SSL",
		"sasl.mechanism": "PLAIN", "sasl.jaas.config": `PlainLoginModule required username='u' password="p;\"";`,
		"flink.partition-discovery.interval-millis": "5000", "topic": "t", "format": "raw",
	}))
	_, err := kafka.Connector.NewSource(&plan.Table{Columns: []plan.Column{column("line", record.String)}}, set)
	weirtest.Must(t, err)
	weirtest.Must(t, set.Done())
}

func TestWrongAdvertisedAddressFailsAtStart(t *testing.T) {
	t.Parallel()
	cluster := startFake(t, kfake.NumBrokers(1))
	rude := hangingUp(t)
	cluster.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.Brokers = []kmsg.MetadataResponseBroker{{Host: rude.IP.String(), Port: int32(rude.Port)}}
		return response, nil, true
	})
	p := &peer{t: t, address: cluster.ListenAddrs()[0]}
	_, err := tryWriting(t, p.table("topic"), environment(t), nil)
	weirtest.Fails(t, err, "check the broker's advertised.listeners")
}

func TestATopicThatMayNotBeWrittenFailsAtStart(t *testing.T) {
	t.Parallel()
	cluster := startFake(t, kfake.NumBrokers(1))
	p := peerAt(t, cluster.ListenAddrs()[0])
	topic := p.topic(1)
	cluster.ControlKey(kmsg.AddPartitionsToTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.AddPartitionsToTxnResponse)
		refused := []kmsg.AddPartitionsToTxnResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		response.Topics = []kmsg.AddPartitionsToTxnResponseTopic{{Topic: topic, Partitions: refused}}
		return response, nil, true
	})
	_, err := tryWriting(t, p.table(topic), environment(t), nil)
	weirtest.Fails(t, err, "allow Read and Write on the topic")
}

// hangingUp returns the address of a server that closes each connection.
func hangingUp(t *testing.T) *net.TCPAddr {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	weirtest.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return listener.Addr().(*net.TCPAddr)
}
