// Package rabbitmq reads RabbitMQ's queues and streams, and publishes to its exchanges, over AMQP 0-9-1.
package rabbitmq

import (
	"errors"
	"net/url"
	"strings"

	"github.com/weirstream/weir/connectors"
)

// Connector is the connector rabbitmq.
var Connector = connectors.Connector{
	Name: "rabbitmq", Schemes: []string{"amqp", "amqps"}, FromURL: fromURL, FromConfig: fromConfig,
	Metadata: metadataTypes(), Formatted: true, NewSource: newSource, NewSink: newSink,
}

func fromURL(address *url.URL) (map[string]string, error) {
	if strings.Contains(address.Host, ",") {
		return nil, errors.New("an AMQP URL takes one host; for a cluster, give its load balancer or a name with several addresses")
	}
	values := map[string]string{}
	password, _ := address.User.Password()
	for name, value := range map[string]string{
		"host": address.Hostname(), "port": address.Port(), "username": address.User.Username(), "password": password,
		"virtual-host": strings.TrimPrefix(address.Path, "/"),
	} {
		if value != "" {
			values[name] = value
		}
	}
	if strings.EqualFold(address.Scheme, "amqps") {
		values["ssl"] = "true"
	}
	return values, nil
}

// fromConfig takes the properties file of a hand-written Flink job. An option under its own name goes first.
func fromConfig(config map[string]string) map[string]string {
	renamed := make(map[string]string, len(config))
	for key, value := range config {
		name := strings.TrimPrefix(key, "flink.rabbitmq.")
		if name == "virtualHost" {
			name = "virtual-host"
		}
		if _, both := config[name]; both && name != key {
			continue
		}
		if name != key && !strings.HasSuffix(name, "password") {
			value = strings.TrimSpace(value) // A properties file keeps the spaces at a line's end.
		}
		renamed[name] = value
	}
	return renamed
}
