package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/weirstream/weir/connectors/rabbitmq"
	"github.com/weirstream/weir/internal/exit"
	"github.com/weirstream/weir/internal/job"
)

func rabbitMQCommand() *cli.Command {
	request := rabbitmq.Request{Out: os.Stdout, Notes: os.Stderr}
	var configFile string
	queue := text("queue", "", "the queue's `NAME`", &request.Queue)
	exchange := text("exchange", "", "the exchange's `NAME`", &request.Exchange)
	key := text("routing-key", "", "the binding's `KEY`", &request.RoutingKey)
	verb := func(name, usage string, flags ...cli.Flag) *cli.Command {
		return &cli.Command{
			Name: name, Usage: usage, ArgsUsage: "[URL]",
			Flags: append(flags, text("config", "", "a properties `FILE` of connector options", &configFile)),
			Action: func(c *cli.Context) error {
				target, err := argument(c, &rabbitmq.Connector.Name)
				if err != nil {
					return err
				}
				values, err := job.Options(rabbitmq.Connector, target, configFile)
				if err != nil {
					return err
				}
				act, err := request.Prepare(name, values)
				if err != nil {
					return err
				}
				return exit.Failed(act(c.Context))
			},
		}
	}
	return &cli.Command{
		Name: "rabbitmq", Usage: "manage RabbitMQ's exchanges, queues and bindings",
		Description: `The URL and --config take the options of a job's source or sink.

weir rabbitmq declare 'amqp://localhost?queue=orders&queue.type=quorum'
weir rabbitmq bind amqp://localhost --queue orders --exchange amq.topic --routing-key 'eu.*'
weir rabbitmq get --config prop.properties`,
		Subcommands: []*cli.Command{
			verb("declare", "declare the exchanges, queues and bindings that the options name", queue, exchange, key),
			verb("delete", "delete a queue or an exchange", queue, exchange,
				toggle("if-unused", "", "only if it has no consumers, or no bindings", &request.IfUnused),
				toggle("if-empty", "", "only if the queue has no messages", &request.IfEmpty)),
			verb("bind", "bind a queue or an exchange to an exchange", queue, exchange, key),
			verb("unbind", "remove a binding", queue, exchange, key),
			verb("purge", "remove all messages that wait in a queue", queue),
			verb("get", "show a queue's first message, and requeue it", queue,
				toggle("take", "", "remove the message", &request.Take)),
		},
	}
}
