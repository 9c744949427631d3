package main

import (
	"io"
	"os"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/console"
	"github.com/weirstream/weir/connectors/datagen"
	"github.com/weirstream/weir/connectors/filesystem"
	"github.com/weirstream/weir/connectors/kafka"
	"github.com/weirstream/weir/connectors/mysql"
	"github.com/weirstream/weir/connectors/rabbitmq"
)

func builtInConnectors(stdout, stderr io.Writer) []connectors.Connector {
	out := console.NewOutput(stdout)
	return []connectors.Connector{
		filesystem.Connector, datagen.Connector,
		kafka.Connector, kafka.UpsertConnector, mysql.Connector,
		rabbitmq.Connector,
		console.Stdin(os.Stdin), console.Stdout(out), console.Print(out, console.NewOutput(stderr)), console.Blackhole,
	}
}
