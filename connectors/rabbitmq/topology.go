package rabbitmq

import (
	"cmp"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weirstream/weir/plan/options"
)

// The types of queue.
const (
	classic = "classic"
	quorum  = "quorum"
	stream  = "stream"
)

// topology is the exchanges, queues and bindings that a table names.
type topology struct {
	// queue and exchange are the table's own; each may be nil.
	queue      *queue
	exchange   *exchange
	routingKey string

	queues    []*queue
	exchanges []*exchange
	bindings  []binding
}

// entity is what queues and exchanges share.
type entity struct {
	name                string
	durable, autoDelete bool
	// passive says that it must exist. Described says that options beyond its name were given, which it must match.
	passive, described bool
	arguments          amqp.Table
}

// queue has no name if the broker is to choose one.
type queue struct {
	entity
	exclusive bool
}

type exchange struct {
	entity
	kind     string
	internal bool
}

// binding leads from the exchange source to another exchange, or else to a queue.
type binding struct {
	source, exchange, queue string
	key                     string
	arguments               amqp.Table
}

// readTopology gives a source that names only an exchange a queue of its own, which the broker names.
func readTopology(set options.Set, consuming bool) topology {
	t := topology{routingKey: readShort(set, "routing-key")}
	own := binding{source: readShort(set, "exchange"), queue: readShort(set, "queue"), key: t.routingKey}
	ownQueue, ownExchange := readQueue(set.Under("queue."), own.queue), readExchange(set.Under("exchange."), own.source)
	if own.source != "" {
		t.exchange, t.exchanges = ownExchange, []*exchange{ownExchange}
	} else if hasAny(set, "exchange.") {
		set.Required("exchange")
	}
	if own.queue != "" || consuming && (set.Has("queue") || t.exchange != nil) {
		t.queue, t.queues = ownQueue, []*queue{ownQueue}
	}
	for _, name := range namesUnder(set.Under("exchanges.")) {
		t.exchanges = append(t.exchanges, readExchange(set.Under("exchanges."+name+"."), name))
	}
	for _, name := range namesUnder(set.Under("queues.")) {
		t.queues = append(t.queues, readQueue(set.Under("queues."+name+"."), name))
	}
	if t.exchange != nil && (t.queue != nil || set.Has("binding.exchange")) {
		keyless := !set.Has("routing-key") && !set.Has("binding.routing-key")
		if keyless && (t.exchange.kind == amqp.ExchangeTopic || own.source == "amq.topic") {
			own.key = "#"
		}
		t.bindings = readBindings(set.Under("binding."), own)
		if keyless && own.key == "" && t.queue != nil && own.queue == "" && !set.Has("exchange.type") {
			// The exchange may be a topic exchange, and the binding goes with the job.
			own.key = "#"
			t.bindings = append(t.bindings, readBindings(set.Under("binding."), own)...)
		}
	} else if t.exchange != nil {
		readBindings(set.Under("binding."), own) // They are for the table as a source.
	}
	for _, label := range namesUnder(set.Under("bindings.")) {
		one := set.Under("bindings." + label + ".")
		if one.Required("source"); (one.String("queue", "") == "") == (one.String("exchange", "") == "") {
			one.Failf("queue", "a binding leads to either a queue or an exchange; set one of the two")
		}
		t.bindings = append(t.bindings, readBindings(one, binding{source: readShort(one, "source"), queue: readShort(one, "queue")})...)
	}
	return t
}

// namesUnder lists each NAME of the options NAME.ATTRIBUTE and NAME.arguments.ARGUMENT. A name may have dots.
func namesUnder(set options.Set) []string {
	var names []string
	for _, option := range set.Names() {
		name, _, found := strings.Cut(option, ".arguments.")
		if !found {
			name = option[:max(strings.LastIndex(option, "."), 0)]
		}
		if checkShort(set, option, name); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func readEntity(set options.Set, name string, lasting bool) entity {
	return entity{
		name: name, durable: set.Bool("durable", lasting), autoDelete: set.Bool("auto-delete", false), passive: set.Bool("passive", false),
		described: slices.ContainsFunc(set.Names(), func(option string) bool { return option != "passive" }),
		arguments: readTable(set.Under("arguments.")),
	}
}

func readQueue(set options.Set, name string) *queue {
	q := &queue{exclusive: set.Bool("exclusive", name == "")}
	q.entity = readEntity(set, name, !q.exclusive)
	if kind := set.OneOf("type", classic, quorum, stream); set.Has("type") {
		if q.arguments == nil {
			q.arguments = amqp.Table{}
		}
		q.arguments[amqp.QueueTypeArg] = kind
	}
	if name == "" && q.passive {
		set.Failf("passive", "needs the queue's name")
	}
	return q
}

// kind is the queue's type, or "" if only the broker knows it.
func (q *queue) kind() string {
	kind, _ := q.arguments[amqp.QueueTypeArg].(string)
	if q.passive {
		return ""
	} else if q.fleeting() {
		return classic
	}
	return kind
}

// fleeting reports whether the queue goes when its consumer does.
func (q *queue) fleeting() bool { return q.name == "" || q.exclusive || q.autoDelete }

func readExchange(set options.Set, name string) *exchange {
	e := &exchange{entity: readEntity(set, name, true), internal: set.Bool("internal", false)}
	switch e.kind = set.OneOf("type", amqp.ExchangeDirect, amqp.ExchangeFanout, amqp.ExchangeTopic, amqp.ExchangeHeaders); {
	case !e.described || strings.HasPrefix(name, "amq."):
		e.passive = true // A type is never guessed, and the broker's own exchanges cannot be declared.
	case !e.passive:
		set.Required("type")
	}
	return e
}

// readBindings returns b once for each of its routing keys.
func readBindings(set options.Set, b binding) []binding {
	b.exchange, b.arguments = readShort(set, "exchange"), readTable(set.Under("arguments."))
	keys := set.List("routing-key")
	if len(keys) == 0 {
		keys = []string{b.key}
	}
	bindings := make([]binding, len(keys))
	for i, key := range keys {
		checkShort(set, "routing-key", key)
		bindings[i], bindings[i].key = b, key
	}
	return bindings
}

func (q *queue) String() string { return "queue " + cmp.Or(q.name, "(server-named)") }

func (e *exchange) String() string { return "exchange " + e.name }

func (b binding) String() string {
	if b.exchange != "" {
		return "the binding of exchange " + b.exchange + " to exchange " + b.source
	}
	return "the binding of queue " + cmp.Or(b.queue, "(server-named)") + " to exchange " + b.source
}
