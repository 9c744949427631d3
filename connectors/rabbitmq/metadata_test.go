//go:build e2e

package rabbitmq_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weirstream/weir/internal/weirtest"
)

func TestMetadataIsReadAndWrittenFromSQL(t *testing.T) {
	p := newPeer(t)
	from, to := p.queue("classic"), p.queue("classic")
	const writable = "id BIGINT, headers MAP<STRING, STRING> METADATA, `timestamp` TIMESTAMP_LTZ(3) METADATA, priority INT METADATA, " +
		"expiration BIGINT METADATA, `type` STRING METADATA, `correlation-id` STRING METADATA, `reply-to` STRING METADATA, " +
		"`message-id` STRING METADATA, `content-encoding` STRING METADATA, `user-id` STRING METADATA"
	p.write("job.sql", strings.NewReplacer("WRITABLE", writable, "URI", p.url, "SOURCE", from, "TARGET", to).Replace(`
CREATE TABLE incoming (WRITABLE, route STRING METADATA FROM 'routing-key', tag STRING METADATA FROM 'consumer-tag', redelivered BOOLEAN METADATA)
WITH ('connector' = 'rabbitmq', 'uri' = 'URI', 'queue' = 'SOURCE', 'consumer.tag' = 'mine', 'format' = 'json');
CREATE TABLE outgoing (WRITABLE, route STRING, tag STRING, redelivered BOOLEAN)
WITH ('connector' = 'rabbitmq', 'uri' = 'URI', 'queue' = 'TARGET', 'format' = 'json',
      'sink.properties.app-id' = 'shop', 'sink.properties.type' = 'unknown', 'sink.headers.fixed' = 'yes');
INSERT INTO outgoing SELECT * FROM incoming;`))
	sent := amqp.Publishing{
		Body: []byte(`{"id":1}`), Timestamp: time.Unix(1_700_000_000, 0), Priority: 3, Expiration: "600000", Type: "order", CorrelationId: "c",
		ReplyTo: "r", MessageId: "m", ContentEncoding: "identity", UserId: "weir",
		Headers: amqp.Table{"text": "é", "number": int32(7), "null": nil, "list": []any{true, "a"}, "price": amqp.Decimal{Scale: 2, Value: -150}},
	}
	p.publishTo("", from, sent, amqp.Publishing{Body: []byte(`{"id":2}`)})
	job := p.start("sql", "job.sql")
	job.AwaitText("state in")
	p.await(to, 2, 0)
	stop(job)

	got := p.drain(to)
	want := amqp.Delivery{
		Acknowledger: got[0].Acknowledger, ConsumerTag: got[0].ConsumerTag, DeliveryTag: 1, RoutingKey: to,
		Body:      []byte(`{"id":1,"route":"` + from + `","tag":"mine","redelivered":false}`),
		Timestamp: sent.Timestamp, Priority: 3, Expiration: "600000", Type: "order", CorrelationId: "c", ReplyTo: "r", MessageId: "m",
		ContentEncoding: "identity", UserId: "weir", AppId: "shop", ContentType: "application/json", DeliveryMode: amqp.Persistent,
		Headers: amqp.Table{"text": "é", "number": "7", "null": nil, "list": `[true,"a"]`, "price": "-1.50", "fixed": "yes"},
	}
	if !reflect.DeepEqual(got[0], want) {
		t.Errorf("got  %+v\nwant %+v", got[0], want)
	}
	if bare := got[1]; bare.Type != "unknown" || bare.MessageId == "" || !bare.Timestamp.IsZero() || bare.Expiration != "" {
		t.Errorf("a message without properties became %+v", bare)
	}
}

func TestAWindowedModuleReadsAStreamByMessageTime(t *testing.T) {
	p := newPeer(t)
	from, to := p.queue("stream"), p.queue("classic")
	at := func(second int64, line string) amqp.Publishing {
		return amqp.Publishing{Timestamp: time.Unix(second, 0), Body: []byte(line)}
	}
	p.publishTo("", from, at(60, "to be"), at(61, "be"), at(200, "later"))
	job := p.start("run", weirtest.Module(t, "udfs/wordcount"), "--from", p.at("queue=%s", from), "--time", "timestamp", "--max-delay", "1s",
		"--window", "tumble:1m", "--to", p.at("queue=%s&sink.properties.correlation-id.field=word", to))
	job.AwaitText("state in")
	p.await(to, 2, 0)
	stop(job)
	if be := p.drain(to)[1]; be.CorrelationId != "be" || !strings.Contains(string(be.Body), `"count":2`) {
		t.Errorf("got %s with the correlation ID %q", be.Body, be.CorrelationId)
	}
}
