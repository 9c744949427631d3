package rabbitmq

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// build makes a source or sink of one text column from options that are spelled as a query.
func build[T any](query string, create func(*plan.Table, options.Set) (T, error)) (T, error) {
	values := map[string]string{"format": "text"}
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	set := options.New(values)
	made, err := create(&plan.Table{Columns: []plan.Column{{Name: "line", Type: record.Of(record.String)}}}, set)
	return made, cmp.Or(err, set.Done())
}

func TestFromURL(t *testing.T) {
	for text, want := range map[string]map[string]string{
		"amqp://h":                     {"host": "h"},
		"amqp://h/":                    {"host": "h"},
		"amqp://h/%2F":                 {"host": "h", "virtual-host": "/"},
		"amqps://u:p%40@[::1]:1/a%2Fb": {"host": "::1", "port": "1", "username": "u", "password": "p@", "virtual-host": "a/b", "ssl": "true"},
	} {
		address, _ := url.Parse(text)
		if got, err := fromURL(address); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestFromConfig(t *testing.T) {
	got := fromConfig(map[string]string{
		"flink.rabbitmq.host": "h ", "flink.rabbitmq.virtualHost": "v", "flink.rabbitmq.ssl.password": "p ", "flink.rabbitmq.queue": "old", "queue": "new",
	})
	if want := (map[string]string{"host": "h", "virtual-host": "v", "ssl.password": "p ", "queue": "new"}); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestSourceInfo(t *testing.T) {
	for query, want := range map[string]connectors.SourceInfo{
		"host=h&queue=q":                               {Identity: "amqp://h:5672/%2F?queue=q", Guarantee: connectors.AtLeastOnce},
		"uri=amqps://u:secret@h/v&queue=q":             {Identity: "amqp://h:5671/v?queue=q", Guarantee: connectors.AtLeastOnce},
		"uri=amqp://h:1&queue=q&queue.type=stream":     {Identity: "amqp://h:1/%2F?queue=q", Guarantee: connectors.ExactlyOnce},
		"host=h&queue=q&source.unique-id=header:id":    {Identity: "amqp://h:5672/%2F?queue=q", Guarantee: connectors.ExactlyOnce},
		"host=h&exchange=e&source.unique-id=header:id": {Identity: "amqp://h:5672/%2F?exchange=e", Guarantee: connectors.NoReplay},
	} {
		want.Broker = true
		if source, err := build(query, newSource); err != nil {
			t.Errorf("%s: %v", query, err)
		} else if got := source.Info(); got != want {
			t.Errorf("%s: got %+v", query, got)
		}
	}
}

func TestBadOptions(t *testing.T) {
	for query, want := range map[string]string{
		"queue=q":                                            `"host": is required`,
		"host=h":                                             `"queue": is required`,
		"uri=amqp://u:secret@h?x=1":                          "without a query",
		"host=h&queue=q&prefetch=0":                          "from 1 to 65535",
		"host=h&queue=q&queue.durabel=true":                  `did you mean "queue.durable"`,
		"host=h&queue=q&queues.a.b.typ=quorum":               `did you mean "queues.a.b.type"`,
		"host=h&queue=" + strings.Repeat("q", 256):           "limit of 255 bytes",
		"host=h&exchange=e&exchange.durable=false":           `"exchange.type": is required`,
		"host=h&queue=q&bindings.a.source=e":                 "either a queue or an exchange",
		"host=h&queue=q&auth-mechanism=EXTERNAL":             "set ssl.key",
		"host=h&queue=q&ssl.store=missing.jks":               "missing.jks",
		"host=h&queue=q&source.unique-id=id":                 "header:NAME",
		"host=h&queue=q&sink.properties.priority=256":        "from 0 to 255",
		"host=h&queue=q&queue.arguments.a=b::int":            "not of that type",
		"host=h&queue=q&consumer.arguments.x-stream-offset=": "scan.startup.mode",
	} {
		_, sourceErr := build(query, newSource)
		_, sinkErr := build(query, newSink)
		for _, err := range []error{sourceErr, sinkErr} {
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%.60s: got %v, want %q", query, err, want)
			}
		}
	}
}

func TestArgumentTypes(t *testing.T) {
	got := readTable(options.New(map[string]string{
		"x-max-length": "10", "x-single-active-consumer": "true", "x-match": "all", "x-dead-letter-exchange": "7", "x-tag": "7::string",
		"version": "2", "level": "3::int", "urgent": "false::boolean",
	}))
	want := amqp.Table{
		"x-max-length": int64(10), "x-single-active-consumer": true, "x-match": "all", "x-dead-letter-exchange": "7", "x-tag": "7",
		"version": "2", "level": int64(3), "urgent": false,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestWhichFaultsPass(t *testing.T) {
	for fault, want := range map[error]bool{
		errors.New("broken pipe"): true,
		amqp.ErrClosed:            true,
		&amqp.Error{Server: true, Code: 320, Reason: "CONNECTION_FORCED - broker forced connection closure"}:   true,
		&amqp.Error{Server: true, Code: 404, Reason: "NOT_FOUND - home node 'a' of durable queue 'q' is down"}: true,
		&amqp.Error{Server: true, Code: 404, Reason: "NOT_FOUND - no queue 'q'"}:                               false,
		&amqp.Error{Server: true, Code: 403, Reason: "ACCESS_REFUSED - read access to queue 'q' refused"}:      false,
	} {
		if got := retry.IsTransient(classify(fault)); got != want {
			t.Errorf("%v: transient is %v", fault, got)
		}
	}
}

func TestMemoryKeepsTheLatestIDs(t *testing.T) {
	const limit = 10
	m := newMemory(limit, "")
	var notes []string
	for n := range 5 * limit {
		if id := strconv.Itoa(n); !m.isNew(id) || m.isNew(id) {
			t.Fatalf("%d is not new exactly once", n)
		}
		notes = append(notes, m.note())
	}
	// A note is unchanged by the IDs that came after it.
	for last, note := range notes {
		for n := range len(notes) {
			if want := n > last || n <= last-limit; newMemory(limit, note).isNew(strconv.Itoa(n)) != want {
				t.Fatalf("after %d, %d being new should be %v", last, n, want)
			}
		}
	}
}

func TestMessageIDsRepeatOnlyForTheSameMessageInTheSamePlace(t *testing.T) {
	ids := func(step string, bodies ...string) (list []string) {
		s := &sink{encoder: &encoder{}, env: connectors.Env{Run: "run", Step: step}}
		for _, body := range bodies {
			batch := make([]outgoing, 1)
			batch[0].Body = []byte(body)
			s.identify(batch)
			list = append(list, batch[0].MessageId)
		}
		return list
	}
	first := ids("out", "a", "a", "b")
	if again := ids("out", "a", "a", "b"); !slices.Equal(first, again) {
		t.Errorf("a replay has %v, not %v", again, first)
	}
	all := slices.Concat(first, ids("out", "b", "c", "a"), ids("other", "a"))
	if slices.Sort(all); len(slices.Compact(slices.Clone(all))) != len(all) {
		t.Errorf("different messages share an ID: %v", all)
	}
}
