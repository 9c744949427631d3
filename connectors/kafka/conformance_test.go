package kafka_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/connectors/conformance"
	"github.com/weirstream/weir/connectors/kafka"
)

func TestSourceConformance(t *testing.T) {
	conformance.Source(t, kafka.Connector, func(t *testing.T) conformance.Origin {
		p := newPeer(t)
		topic := p.topic(3)
		return conformance.Origin{
			Options: p.table(topic, "format", "json", "properties.group.id", topic, "properties.auto.offset.reset", "earliest").Options,
			Break:   p.outage,
			Add: func(rows []conformance.Row) {
				list := make([]*kgo.Record, len(rows))
				for i, row := range rows {
					list[i] = &kgo.Record{Topic: topic, Partition: int32(row.ID % 3), Key: fmt.Appendf(nil, `{"id":%d}`, row.ID), Value: row.JSON()}
				}
				p.produceWith(p.client(kgo.ProducerBatchCompression(kgo.NoCompression())), list...)
			},
		}
	})
}

func TestSinkConformance(t *testing.T) {
	target := func(p *peer, topic string, settings ...string) conformance.Target {
		return conformance.Target{Options: p.table(topic, append(settings, "format", "json")...).Options, Break: p.outage, Rows: func() (rows []conformance.Row) {
			for _, value := range p.values(topic) {
				rows = append(rows, conformance.ParseJSON(p.t, []byte(value))...)
			}
			return rows
		}}
	}
	t.Run("exactly once", func(t *testing.T) {
		conformance.Sink(t, kafka.Connector, func(t *testing.T) conformance.Target {
			p := newPeer(t)
			return target(p, p.topic(3))
		})
	})
	t.Run("buffered upserts at least once", func(t *testing.T) {
		conformance.Sink(t, kafka.UpsertConnector, func(t *testing.T) conformance.Target {
			p := newPeer(t)
			upserts := target(p, p.topic(3), "key.format", "json", "sink.delivery-guarantee", "at-least-once", "sink.buffer-flush.max-rows", "10", "sink.buffer-flush.interval", "5ms")
			upserts.PrimaryKey = []string{"id"}
			// The test of kills restarts the broker under the source and the other sink. This one gets a restart here.
			next := p.shutdown
			upserts.Break = func() (mend func()) {
				mend, next = next(), p.outage
				return mend
			}
			return upserts
		})
	})
}
