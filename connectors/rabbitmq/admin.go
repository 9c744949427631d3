package rabbitmq

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"

	"github.com/weirstream/weir/plan/options"
)

// Request is one act on a broker's topology or messages, outside any job.
type Request struct {
	// Queue, Exchange and RoutingKey, if set, replace the options of those names.
	Queue, Exchange, RoutingKey string
	// IfUnused and IfEmpty are conditions of delete. Take has get remove the message.
	IfUnused, IfEmpty, Take bool
	// Out gets results, and Notes all else.
	Out, Notes io.Writer
}

// admin is a request that is under way.
type admin struct {
	Request
	*settings
	link *link
}

// Prepare checks a request against a table's options, and returns the function that carries it out.
// The verb is declare, delete, bind, unbind, purge or get.
func (r Request) Prepare(verb string, values map[string]string) (func(context.Context) error, error) {
	values = maps.Clone(values)
	for name, value := range map[string]string{"queue": r.Queue, "exchange": r.Exchange, "routing-key": r.RoutingKey} {
		if value != "" {
			values[name] = value
		}
	}
	set := options.New(values)
	a := &admin{Request: r, settings: readSettings(set, false)}
	// A job's own file will do here, though its format means nothing.
	format := set.Under(set.String("format", "") + ".")
	format.Accept(format.Names()...)
	set.Accept("connector")
	if err := set.Done(); err != nil {
		return nil, err
	}
	act, err := a.choose(verb)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (err error) {
		if a.link, err = a.broker.dial(ctx, "weir rabbitmq "+verb, slog.New(slog.NewTextHandler(r.Notes, nil)), nil); err == nil {
			defer a.link.close()
			err = act()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", a.broker, err)
		}
		return nil
	}, nil
}

func (a *admin) choose(verb string) (act func() error, err error) {
	need := func(has bool, what string) {
		if !has && err == nil {
			err = fmt.Errorf("%s needs %s", verb, what)
		}
	}
	switch verb {
	case "declare":
		act = a.declareAll
		need(len(a.queues)+len(a.exchanges)+len(a.bindings) > 0, "a queue, an exchange or a binding")
	case "delete":
		// What a flag names goes before what a file does.
		if act = a.deleteQueue; a.queue == nil || a.Exchange != "" {
			act = a.deleteExchange
			need(!a.IfEmpty, "a queue for --if-empty")
		}
		need((a.queue == nil) != (a.exchange == nil) || (a.Queue == "") != (a.Exchange == ""), "either --queue or --exchange")
	case "bind", "unbind":
		act = func() error { return a.changeBindings(verb == "bind") }
		need(len(a.bindings) > 0, "an exchange, and a queue or a binding.exchange")
	case "purge":
		act = a.purge
		need(a.queue != nil, "a queue")
	case "get":
		act = a.get
		need(a.queue != nil, "a queue")
	default:
		need(false, "to be one of declare, delete, bind, unbind, purge and get")
	}
	return act, err
}

func (a *admin) declareAll() error {
	if _, err := a.declare(a.link, false); err != nil {
		return err
	}
	for _, e := range a.exchanges {
		fmt.Fprintf(a.Out, "%s is there\n", e)
	}
	for _, q := range a.queues {
		waiting, err := a.link.backlog(q.name)
		if err != nil {
			return err
		}
		fmt.Fprintf(a.Out, "%s is there, with %s\n", q, countOf(waiting))
	}
	for _, b := range a.bindings {
		fmt.Fprintf(a.Out, "%s by %q is there\n", b, b.key)
	}
	return nil
}

// deleteQueue looks first, since the broker deletes a misspelled name without complaint.
func (a *admin) deleteQueue() error {
	if _, err := a.link.backlog(a.queue.name); err != nil {
		return err
	}
	held, err := a.link.channel.QueueDelete(a.queue.name, a.IfUnused, a.IfEmpty, false)
	return a.report(err, "deleted %s, with %s", a.queue, countOf(held))
}

func (a *admin) deleteExchange() error {
	if err := a.link.aside(a.exchange.find); err != nil {
		return err
	}
	return a.report(a.link.channel.ExchangeDelete(a.exchange.name, a.IfUnused, false), "deleted %s", a.exchange)
}

func (a *admin) changeBindings(add bool) (err error) {
	for _, b := range a.bindings {
		if add {
			err = a.report(b.bind(a.link.channel), "%s by %q is there", b, b.key)
		} else {
			err = a.report(b.unbind(a.link.channel), "%s by %q is gone", b, b.key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *admin) purge() error {
	purged, err := a.link.channel.QueuePurge(a.queue.name, false)
	return a.report(err, "purged %s from %s", countOf(purged), a.queue)
}

// get settles the message only after it is written out. Closing the link requeues one that is not taken.
func (a *admin) get() error {
	d, found, err := a.link.channel.Get(a.queue.name, false)
	if err != nil {
		return classify(err)
	} else if !found {
		return errors.New(a.queue.String() + " is empty")
	}
	details := map[string]any{}
	for _, p := range properties {
		if value := p.get(&d); value != nil {
			details[p.key] = value
		}
	}
	headers := map[string]any{}
	for name, value := range d.Headers {
		headers[name] = headerText(value)
	}
	details["headers"] = headers
	if err := json.NewEncoder(a.Notes).Encode(details); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(a.Out, "%s\n", d.Body); err != nil || !a.Take {
		return err
	}
	return classify(cmp.Or(d.Ack(false), a.link.roundTrip()))
}

func (a *admin) report(err error, format string, args ...any) error {
	if err != nil {
		return classify(err)
	}
	_, err = fmt.Fprintf(a.Out, format+"\n", args...)
	return err
}

func countOf(messages int) string {
	if messages == 1 {
		return "1 message"
	}
	return fmt.Sprintf("%d messages", messages)
}
