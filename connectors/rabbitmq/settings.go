package rabbitmq

import (
	"maps"
	"math"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weirstream/weir/plan/options"
)

// settings are a table's options, but for its format's.
type settings struct {
	broker broker
	topology
	consuming  consuming
	publishing publishing
}

type consuming struct {
	prefetch  int
	tag       string
	exclusive bool
	arguments amqp.Table
	// reject hands failed records to the broker's dead-letter exchange.
	reject bool
	// letters, if not nil, is a dead-letter exchange that the queue has from elsewhere. AMQP cannot ask for it.
	letters *string
	// uniqueID is nil unless messages are told apart by an ID, of which the latest remembered are kept.
	uniqueID   *identifier
	remembered int
	// start is where a new job starts in a stream, as x-stream-offset spells it. It is nil if no option says.
	start any
}

type publishing struct {
	mandatory, confirmed bool
	// fixed has what is the same in all messages, and fields the column that gives each of the other properties.
	fixed  message
	fields map[string]string
}

func readSettings(set options.Set, isSource bool) *settings {
	s := &settings{broker: readBroker(set), topology: readTopology(set, isSource), consuming: readConsuming(set), publishing: readPublishing(set)}
	if s.publishing.fixed.key = s.routingKey; s.exchange == nil && s.queue != nil && !set.Has("routing-key") {
		s.publishing.fixed.key = s.queue.name
	}
	return s
}

func readConsuming(set options.Set) consuming {
	c := consuming{
		prefetch: int(set.Int("prefetch", 10_000, 1, math.MaxUint16)),
		tag:      readShort(set, "consumer.tag"), exclusive: set.Bool("consumer.exclusive", false),
		arguments: readTable(set.Under("consumer.arguments.")),
		reject:    set.OneOf("source.on-failure", "fail", "reject") == "reject",
		uniqueID:  options.Parse(set, "source.unique-id", nil, parseIdentifier),
	}
	if set.Has(lettersOption) {
		c.letters = new(set.String(lettersOption, ""))
	}
	// All that the broker may deliver again must be remembered: one window, and the next while the first's acknowledgement is under way.
	least := 2 * int64(c.prefetch)
	c.remembered = int(set.Int("source.unique-id.remembered", max(2*replayLimit, least), least, 10_000_000))
	if c.arguments[offsetArgument] != nil {
		set.Failf("consumer.arguments."+offsetArgument, "would override the checkpoint; set scan.startup.mode")
	}
	set.Accept("scan.startup.timestamp-millis", "scan.startup.specific-offsets")
	switch set.OneOf("scan.startup.mode", "earliest-offset", "latest-offset", "timestamp", "specific-offsets") {
	case "latest-offset":
		c.start = "next"
	case "timestamp":
		set.Required("scan.startup.timestamp-millis")
		c.start = time.UnixMilli(set.Int("scan.startup.timestamp-millis", 0, 0, math.MaxInt64))
	case "specific-offsets":
		set.Required("scan.startup.specific-offsets")
		c.start = set.Int("scan.startup.specific-offsets", 0, 0, math.MaxInt64)
	}
	return c
}

func (c *consuming) argumentsWith(name string, value any) amqp.Table {
	arguments := amqp.Table{name: value}
	maps.Copy(arguments, c.arguments)
	return arguments
}

func readPublishing(set options.Set) publishing {
	p := publishing{mandatory: set.Bool("sink.mandatory", true), confirmed: set.Bool("sink.confirm", true), fields: map[string]string{}}
	if p.fixed.DeliveryMode = amqp.Transient; set.Bool("sink.persistent", true) {
		p.fixed.DeliveryMode = amqp.Persistent
	}
	p.fixed.Headers = readTable(set.Under("sink.headers."))
	for _, property := range properties {
		option := property.option()
		if property.setText != nil && strings.HasPrefix(option, "sink.") {
			if text, ok := set.Lookup(option); ok {
				if err := property.setText(&p.fixed, text); err != nil {
					set.Failf(option, "%v", err)
				}
			}
		}
		if property.setText != nil {
			if field, ok := set.Lookup(option + ".field"); ok {
				p.fields[property.key] = field
			}
		}
	}
	return p
}
