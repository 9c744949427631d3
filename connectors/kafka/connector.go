// Package kafka reads and writes Kafka topics, as the connectors kafka and upsert-kafka.
package kafka

import (
	"errors"
	"net/url"
	"strings"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// Connector reads and writes a topic as a log of records.
var Connector = connector("kafka", false)

// UpsertConnector reads and writes a topic as a table: a record replaces the
// one before it with the same key, and a null value deletes it.
var UpsertConnector = connector("upsert-kafka", true)

var metadataTypes = map[string]*record.Type{
	"topic":          record.Of(record.String),
	"partition":      record.Of(record.Int32),
	"offset":         record.Of(record.Int64),
	"leader-epoch":   record.Of(record.Int32).WithNullable(true),
	"timestamp":      {Kind: record.TimestampLTZ, Precision: 3},
	"timestamp-type": record.Of(record.String),
	"headers":        record.MapOf(record.Of(record.String), record.Of(record.Bytes).WithNullable(true)),
}

func connector(name string, upsert bool) connectors.Connector {
	return connectors.Connector{
		Name: name, Schemes: []string{name}, FromURL: fromURL, FromConfig: fromConfig, Metadata: metadataTypes, Formatted: true,
		NewSource: func(table *plan.Table, set options.Set) (connectors.Source, error) {
			settings, err := readSettings(table, set, upsert, false)
			if err != nil {
				return nil, err
			}
			return &source{settings: settings}, nil
		},
		NewSink: func(table *plan.Table, set options.Set) (connectors.Sink, error) {
			settings, err := readSettings(table, set, upsert, true)
			if err != nil {
				return nil, err
			}
			return newSink(settings), nil
		},
	}
}

func fromURL(address *url.URL) (map[string]string, error) {
	if address.User != nil {
		return nil, errors.New("a Kafka URL takes no user; set properties.security.protocol, properties.sasl.mechanism, properties.sasl.username and properties.sasl.password")
	}
	values := map[string]string{}
	if address.Host != "" {
		values[propertyPrefix+"bootstrap.servers"] = address.Host
	}
	if topic := strings.Trim(address.Path, "/"); topic != "" {
		values["topic"] = topic
	}
	return values, nil
}

// fromConfig takes the properties file of a Flink job, whose client settings have no prefix.
func fromConfig(config map[string]string) map[string]string {
	renamed := make(map[string]string, len(config))
	for name, value := range config {
		if _, both := config[propertyPrefix+name]; isProperty(name) && both {
			continue
		} else if isProperty(name) {
			name = propertyPrefix + name
		}
		renamed[name] = value
	}
	return renamed
}
