//go:build e2e

package rabbitmq_test

import (
	"maps"
	"testing"

	"github.com/weirstream/weir/connectors/conformance"
	"github.com/weirstream/weir/connectors/rabbitmq"
)

func TestSourceConformance(t *testing.T) {
	for name, settings := range map[string]map[string]string{
		"classic":          {"queue.type": "classic"},
		"quorum, by an ID": {"queue.type": "quorum", "source.unique-id": "message-id"},
		"stream":           {"queue.type": "stream"},
	} {
		t.Run(name, func(t *testing.T) {
			conformance.Source(t, rabbitmq.Connector, func(t *testing.T) conformance.Origin {
				p := newPeer(t)
				r, relayed := p.relay()
				queue := p.queue(settings["queue.type"])
				options := map[string]string{"uri": relayed, "queue": queue, "format": "json"}
				maps.Copy(options, settings)
				return conformance.Origin{Options: options, Break: r.Cut, Add: func(rows []conformance.Row) {
					var list []string
					for _, row := range rows {
						list = append(list, string(row.JSON()))
					}
					p.publish(queue, list...)
				}}
			})
		})
	}
}

func TestSinkConformance(t *testing.T) {
	conformance.Sink(t, rabbitmq.Connector, func(t *testing.T) conformance.Target {
		p := newPeer(t)
		r, relayed := p.relay()
		queue := p.name()
		var rows []conformance.Row
		return conformance.Target{
			Options: map[string]string{"uri": relayed, "queue": queue, "format": "json"}, Break: r.Cut,
			Rows: func() []conformance.Row {
				for _, d := range p.drain(queue) {
					rows = append(rows, conformance.ParseJSON(t, d.Body)...)
				}
				return rows
			},
		}
	})
}
