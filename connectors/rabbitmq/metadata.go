package rabbitmq

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// message is what is published.
type message struct {
	key string
	amqp.Publishing
}

// property is a key of metadata.
type property struct {
	key string
	typ *record.Type
	// get returns a string, int64, bool, time.Time or amqp.Table; or nil if the message has none.
	get func(*amqp.Delivery) any
	// setText is nil for what cannot be written, and for the headers.
	setText func(*message, string) error
}

var (
	textType    = record.Of(record.String).WithNullable(true)
	integerType = record.Of(record.Int32)
	longType    = record.Of(record.Int64).WithNullable(true)
)

var properties = []property{
	{"exchange", record.Of(record.String), func(d *amqp.Delivery) any { return d.Exchange }, nil},
	{"routing-key", record.Of(record.String), func(d *amqp.Delivery) any { return d.RoutingKey }, setShort(func(m *message) *string { return &m.key })},
	{"headers", record.MapOf(record.Of(record.String), textType), func(d *amqp.Delivery) any { return d.Headers }, nil},
	short("content-type", func(d *amqp.Delivery) string { return d.ContentType }, func(m *message) *string { return &m.ContentType }),
	short("content-encoding", func(d *amqp.Delivery) string { return d.ContentEncoding }, func(m *message) *string { return &m.ContentEncoding }),
	short("correlation-id", func(d *amqp.Delivery) string { return d.CorrelationId }, func(m *message) *string { return &m.CorrelationId }),
	short("message-id", func(d *amqp.Delivery) string { return d.MessageId }, func(m *message) *string { return &m.MessageId }),
	short("reply-to", func(d *amqp.Delivery) string { return d.ReplyTo }, func(m *message) *string { return &m.ReplyTo }),
	short("type", func(d *amqp.Delivery) string { return d.Type }, func(m *message) *string { return &m.Type }),
	short("user-id", func(d *amqp.Delivery) string { return d.UserId }, func(m *message) *string { return &m.UserId }),
	short("app-id", func(d *amqp.Delivery) string { return d.AppId }, func(m *message) *string { return &m.AppId }),
	{"delivery-mode", integerType, func(d *amqp.Delivery) any { return int64(max(d.DeliveryMode, amqp.Transient)) },
		setNumber(1, 2, func(m *message, n int64) { m.DeliveryMode = uint8(n) })},
	{"priority", integerType, func(d *amqp.Delivery) any { return int64(d.Priority) },
		setNumber(0, math.MaxUint8, func(m *message, n int64) { m.Priority = uint8(n) })},
	{"expiration", longType, getExpiration,
		setNumber(0, longestExpiration, func(m *message, n int64) { m.Expiration = strconv.FormatInt(n, 10) })},
	{"timestamp", &record.Type{Kind: record.TimestampLTZ, Precision: 3, Nullable: true}, getTimestamp,
		setNumber(0, lastSecond*1000, func(m *message, millis int64) { m.Timestamp = time.UnixMilli(millis) })},
	{"redelivered", record.Of(record.Bool), func(d *amqp.Delivery) any { return d.Redelivered }, nil},
	{"consumer-tag", textType, func(d *amqp.Delivery) any { return unlessEmpty(d.ConsumerTag) }, nil},
	{"offset", longType, func(d *amqp.Delivery) any {
		if offset, ok := d.Headers[offsetArgument].(int64); ok {
			return offset
		}
		return nil
	}, nil},
}

const (
	// longestExpiration is the broker's limit: ten years, in milliseconds.
	longestExpiration = 315_360_000_000
	// lastSecond is the end of the year 9999.
	lastSecond = 253_402_300_799
)

func short(key string, get func(*amqp.Delivery) string, field func(*message) *string) property {
	return property{key, textType, func(d *amqp.Delivery) any { return unlessEmpty(get(d)) }, setShort(field)}
}

func unlessEmpty(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func setShort(field func(*message) *string) func(*message, string) error {
	return func(m *message, text string) error {
		if len(text) > maxShort {
			return errTooLong
		}
		*field(m) = text
		return nil
	}
}

func setNumber(least, most int64, set func(*message, int64)) func(*message, string) error {
	return func(m *message, text string) error {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < least || n > most {
			return fmt.Errorf("%s is not a whole number from %d to %d", record.Quote([]byte(text)), least, most)
		}
		set(m, n)
		return nil
	}
}

func getExpiration(d *amqp.Delivery) any {
	if millis, err := strconv.ParseInt(d.Expiration, 10, 64); err == nil {
		return millis
	}
	return nil
}

// getTimestamp also takes the milliseconds that some publishers put where AMQP wants seconds.
func getTimestamp(d *amqp.Delivery) any {
	switch seconds := d.Timestamp.Unix(); {
	case seconds < 0 || seconds > lastSecond*1000:
		return nil
	case seconds > lastSecond:
		return time.UnixMilli(seconds).UTC()
	}
	return d.Timestamp.UTC()
}

// option is the name under which a sink's property is fixed.
func (p *property) option() string {
	if p.key == "routing-key" {
		return p.key
	}
	return "sink.properties." + p.key
}

func propertyNamed(key string) *property {
	if i := slices.IndexFunc(properties, func(p property) bool { return p.key == key }); i >= 0 {
		return &properties[i]
	}
	return nil
}

func metadataTypes() map[string]*record.Type {
	types := map[string]*record.Type{}
	for _, p := range properties {
		types[p.key] = p.typ
	}
	return types
}

func inBody(column plan.Column) bool { return propertyNamed(column.Metadata) == nil }

// check refuses a column that cannot hold the property.
func (p *property) check(column plan.Column) error {
	want, kind := p.typ.Kind, column.Type.Kind
	switch {
	case want == record.Map && kind == record.Map && column.Type.Fields[0].Type.Kind == record.String && column.Type.Fields[1].Type.Kind.InData():
	case want == kind && kind != record.Map:
	case (want.IsInteger() || want.IsTimestamp()) && kind == record.Int64:
	case want.IsTimestamp() && kind.IsTimestamp():
	default:
		return fmt.Errorf("column %q: the metadata %q is %s, and does not fit %s", column.Name, p.key, p.typ.WithNullable(true), column.Type.WithNullable(true))
	}
	return nil
}

// appendValue adds what a property's get returned.
func appendValue(v *record.Vector, value any, zone *time.Location) {
	switch value := value.(type) {
	case string:
		if v.Type.Kind == record.String {
			value = strings.ToValidUTF8(value, "\uFFFD")
		}
		v.AppendText(value)
	case int64:
		v.Ints = append(v.Ints, value)
	case bool:
		if v.AppendZero(); value {
			v.Ints[len(v.Ints)-1] = 1
		}
	case time.Time:
		v.Ints = append(v.Ints, timeValue(value, v.Type, zone))
	case amqp.Table:
		v.Spans = append(v.Spans, record.Span{Start: uint32(v.Children[0].Len()), Len: uint32(len(value))})
		for _, name := range slices.Sorted(maps.Keys(value)) {
			appendValue(v.Children[0], name, zone)
			appendValue(v.Children[1], headerText(value[name]), zone)
		}
	default:
		v.AppendZero()
		v.SetNull(v.Len()-1, v.Type.Nullable)
	}
}

// timeValue is a time as a column holds it. A BIGINT has epoch milliseconds.
func timeValue(t time.Time, column *record.Type, zone *time.Location) int64 {
	switch column.Kind {
	case record.Int64:
		return t.UnixMilli()
	case record.Timestamp:
		return record.TruncateMicros(record.WallClock(t.UnixMicro(), zone), column.Precision)
	}
	return record.TruncateMicros(t.UnixMicro(), column.Precision)
}

// headerText returns a header as a string, or nil for a null. Tables and arrays, such as x-death, become JSON.
func headerText(value any) any {
	switch value := value.(type) {
	case nil, string:
		return value
	case []byte:
		return string(value)
	case time.Time:
		return value.UTC().Format(time.RFC3339)
	case amqp.Decimal:
		return string(record.AppendDecimal(nil, record.Int128{Lo: uint64(value.Value), Hi: int64(value.Value) >> 63}, int(value.Scale)))
	}
	if text, err := json.Marshal(value); err == nil {
		return string(text)
	}
	return fmt.Sprint(value) // JSON has no NaN.
}
