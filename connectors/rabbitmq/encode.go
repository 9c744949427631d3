package rabbitmq

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weirstream/weir/connectors/tableformat"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// maxHeaders keeps a message's properties within the one frame that they must fit.
const maxHeaders = 100 << 10

// encoder turns rows into messages.
type encoder struct {
	codec   *tableformat.Codec
	zone    *time.Location
	fixed   message
	columns []propertyColumn
}

// propertyColumn is a column that gives each message a property.
type propertyColumn struct {
	*property
	name  string
	index int
}

func newEncoder(table *plan.Table, set options.Set, p publishing) (e *encoder, err error) {
	e = &encoder{zone: table.Zone, fixed: p.fixed}
	if e.codec, err = tableformat.ForWriting(table, set, "", inBody); err != nil {
		return nil, err
	}
	if e.fixed.ContentType == "" {
		e.fixed.ContentType = e.codec.ContentType()
	}
	for i, column := range table.Columns {
		property := propertyNamed(column.Metadata)
		if property == nil {
			continue
		} else if property.setText == nil && property.key != "headers" {
			return nil, fmt.Errorf("column %q: the metadata %q cannot be written; declare the column VIRTUAL", column.Name, column.Metadata)
		} else if err := property.check(column); err != nil {
			return nil, err
		}
		e.columns = append(e.columns, propertyColumn{property, column.Name, i})
	}
	schema := table.Schema()
	for _, key := range slices.Sorted(maps.Keys(p.fields)) {
		property, i := propertyNamed(key), schema.LooseIndex(p.fields[key])
		if i < 0 {
			set.Failf(property.option()+".field", "%q is not a column; there are %s", p.fields[key], strings.Join(schema.Names(), ", "))
		} else if kind := schema[i].Type.Kind; kind != record.String && !kind.IsInteger() && (!kind.IsTimestamp() || key != "timestamp") {
			set.Failf(property.option()+".field", "%q is a %s, not a string or an integer", p.fields[key], kind)
		} else {
			e.columns = append(e.columns, propertyColumn{property, schema[i].Name, i})
		}
	}
	return e, set.Err()
}

// sets reports whether a column gives a property.
func (e *encoder) sets(key string) bool {
	return slices.ContainsFunc(e.columns, func(c propertyColumn) bool { return c.key == key })
}

// scratch is what a worker keeps from batch to batch.
type scratch struct {
	data   []byte
	spans  []record.Span
	failed []bool
}

// Encode returns a []outgoing that borrows nothing, since a message is kept until it is confirmed.
func (e *encoder) Encode(w *plan.Worker, rows *record.Batch, fail plan.Fail) (payload any, err error) {
	s := plan.Local(w, e, func() *scratch { return &scratch{} })
	s.failed = append(s.failed[:0], make([]bool, rows.Len)...)
	s.data, s.spans, err = e.codec.Encode(w, s.data[:0], s.spans[:0], rows, false, func(row int, cause error) error {
		s.failed[row] = true
		return fail(row, cause)
	})
	if err != nil {
		return nil, err
	}
	data, encoded := bytes.Clone(s.data), make([]outgoing, 0, rows.Len)
	for row, span := range s.spans {
		if s.failed[row] {
			continue
		}
		encoded = append(encoded, outgoing{message: e.fixed})
		m := &encoded[len(encoded)-1].message
		m.Body = data[span.Start:][:span.Len]
		if cause := e.setProperties(m, rows, row); cause != nil {
			if encoded, err = encoded[:len(encoded)-1], fail(row, cause); err != nil {
				return nil, err
			}
		}
	}
	return encoded, nil
}

// setProperties leaves the fixed value where a column is NULL.
func (e *encoder) setProperties(m *message, rows *record.Batch, row int) error {
	for _, column := range e.columns {
		var err error
		switch v := rows.Columns[column.index]; {
		case v.IsNull(row):
		case v.Type.Kind == record.Map:
			err = addHeaders(m, v, row)
		default:
			err = column.setText(m, e.text(v, row))
		}
		if err != nil {
			return fmt.Errorf("column %q, the %s: %w", column.name, column.key, err)
		}
	}
	return nil
}

// text spells a value as a fixed property would be spelled: a time as epoch milliseconds.
func (e *encoder) text(v *record.Vector, row int) string {
	switch v.Type.Kind {
	case record.String:
		return string(v.Bytes(row))
	case record.Timestamp:
		return strconv.FormatInt(record.Instant(v.Ints[row], e.zone)/1000, 10)
	case record.TimestampLTZ:
		return strconv.FormatInt(v.Ints[row]/1000, 10)
	}
	return strconv.FormatInt(v.Ints[row], 10)
}

func addHeaders(m *message, v *record.Vector, row int) error {
	const overhead = 6
	span, names, values := v.Spans[row], v.Children[0], v.Children[1]
	headers, size := make(amqp.Table, len(m.Headers)+int(span.Len)), 0
	maps.Copy(headers, m.Headers)
	for i := int(span.Start); i < int(span.Start+span.Len); i++ {
		name, value := string(names.Bytes(i)), values.Bytes(i)
		switch size += len(name) + len(value) + overhead; {
		case len(name) > maxShort:
			return fmt.Errorf("a name %w", errTooLong)
		case size > maxHeaders:
			return fmt.Errorf("they are larger than the limit of %d KB", maxHeaders>>10)
		case name == "CC" || name == "BCC":
			return fmt.Errorf("the broker keeps the name %s for a list of routing keys", name)
		case values.IsNull(i):
			headers[name] = nil
		case values.Type.Kind == record.Bytes:
			headers[name] = append([]byte{}, value...)
		default:
			headers[name] = string(value)
		}
	}
	m.Headers = headers
	return nil
}
