package formats

import (
	"errors"
	"time"

	"github.com/weirstream/weir/record"
)

var debezium = &dialect{
	envelope: func(row *record.Type) record.Schema {
		change := append(members("schema", "op", "ts_ms"),
			record.Field{Name: "source", Type: record.RowOf(members("ts_ms", "db", "schema", "table"))},
			record.Field{Name: "before", Type: row}, record.Field{Name: "after", Type: row})
		// Kafka Connect may wrap the change, beside its schema. The payload's slots mirror those at the top.
		return append(change, record.Field{Name: "payload", Type: record.RowOf(change)})
	},
	metadata: map[string]metadatum{
		"schema":              {typ: anyText, path: []string{"schema"}},
		"ingestion-timestamp": {typ: instant, path: []string{"ts_ms"}, unit: time.Millisecond},
		"source.timestamp":    {typ: instant, path: []string{"source", "ts_ms"}, unit: time.Millisecond},
		"source.database":     {typ: anyText, path: []string{"source", "db"}},
		"source.schema":       {typ: anyText, path: []string{"source", "schema"}},
		"source.table":        {typ: anyText, path: []string{"source", "table"}},
		"source.properties":   {typ: record.MapOf(anyText, anyText).WithNullable(true), path: []string{"source"}},
	},
	configure: configureDebezium,
	insert:    [2]string{`{"before":null,"after":`, `,"op":"c"}`},
	remove:    [2]string{`{"before":`, `,"after":null,"op":"d"}`},
}

var errNoBefore = errors.New(`the change has no row under "before"; for PostgreSQL, set the table's REPLICA IDENTITY to FULL`)

func configureDebezium(name string, spec Spec) func(*changeDecoder) func() error {
	if spec.Options.Bool("schema-include", false) && spec.Writing {
		spec.Options.Failf("schema-include", "works for reading only")
	}
	return func(d *changeDecoder) func() error {
		opSlot, payloadSlot := d.envelope.slotOf("op"), d.envelope.slotOf("payload")
		beforeSlot, afterSlot := d.envelope.slotOf("before"), d.envelope.slotOf("after")
		return func() error {
			before, after := d.members[beforeSlot:], d.members[afterSlot:]
			if payload := d.members[payloadSlot:]; d.members[opSlot].kind == absent {
				if payload[0].kind == nullToken {
					return nil
				}
				copy(d.members[opSlot:payloadSlot], payload[1+opSlot:]) // all but the schema
			}
			switch op := d.textAt(opSlot); {
			case string(op) == "c" || string(op) == "r":
				return d.emit(record.Insert, "after", after)
			case string(op) != "u" && string(op) != "d":
				return unknownChange(name, "op", op, "c, r, u or d")
			case before[0].isNull():
				return errNoBefore
			case string(op) == "d":
				return d.emit(record.Delete, "before", before)
			}
			if err := d.emit(record.UpdateBefore, "before", before); err != nil {
				return err
			}
			return d.emit(record.UpdateAfter, "after", after)
		}
	}
}
