package formats

import (
	"errors"
	"time"

	"github.com/weirstream/weir/record"
)

var canal = &dialect{
	envelope: func(row *record.Type) record.Schema {
		return append(members("database", "table", "type", "isDdl", "ts", "es", "sqlType", "pkNames"),
			record.Field{Name: "data", Type: row}, record.Field{Name: "old", Type: row})
	},
	metadata: map[string]metadatum{
		"database":            {typ: anyText, path: []string{"database"}},
		"table":               {typ: anyText, path: []string{"table"}},
		"sql-type":            {typ: record.MapOf(anyText, record.Of(record.Int32).WithNullable(true)).WithNullable(true), path: []string{"sqlType"}},
		"pk-names":            {typ: record.ListOf(anyText).WithNullable(true), path: []string{"pkNames"}},
		"ingestion-timestamp": {typ: instant, path: []string{"ts"}, unit: time.Millisecond},
		"event-timestamp":     {typ: instant, path: []string{"es"}, unit: time.Millisecond},
	},
	configure: func(name string, spec Spec) func(*changeDecoder) func() error {
		filter := newTableFilter(name, spec.Options)
		return func(d *changeDecoder) func() error {
			slotOf := d.envelope.slotOf
			for _, name := range []string{"data", "old"} {
				d.envelope.nested[d.envelope.exact[name]].inArray = true
			}
			return (&canalReader{
				changeDecoder: d, format: name, isWanted: filter.forDecoder(d), oldRow: newObject(d.row.schema, d.loose),
				typeSlot: slotOf("type"), ddlSlot: slotOf("isDdl"), dataSlot: slotOf("data"), oldSlot: slotOf("old"),
				data: make([]token, 1+d.row.width), old: make([]token, 1+d.row.width),
			}).readChange
		}
	},
	insert: [2]string{`{"data":[`, `],"type":"INSERT"}`},
	remove: [2]string{`{"data":[`, `],"type":"DELETE"}`},
}

// canalReader reads envelopes whose "data" and "old" are parallel arrays of rows.
type canalReader struct {
	*changeDecoder
	format                               string
	isWanted                             func() (bool, error)
	typeSlot, ddlSlot, dataSlot, oldSlot int
	oldRow                               *object
	data, old                            []token
}

func (r *canalReader) readChange() error {
	if wanted, err := r.isWanted(); !wanted && len(r.textAt(r.typeSlot)) > 0 {
		return err
	}
	switch kind := r.textAt(r.typeSlot); {
	case string(kind) == "INSERT":
		return r.readRows(record.Insert)
	case string(kind) == "UPDATE":
		return r.readRows(record.UpdateAfter)
	case string(kind) == "DELETE":
		return r.readRows(record.Delete)
	case string(kind) == "TRUNCATE":
		return errors.New("the table was truncated, and the change does not say which rows it had")
	case string(kind) == "CREATE" || string(kind) == "QUERY" || string(r.textAt(r.ddlSlot)) == "true":
		return nil
	default:
		return unknownChange(r.format, "type", kind, "INSERT, UPDATE or DELETE")
	}
}

func (r *canalReader) readRows(change record.Change) error {
	rows, olds := r.members[r.dataSlot], r.members[r.oldSlot]
	if rows.kind == soleRowToken && (change != record.UpdateAfter || olds.kind == soleRowToken) {
		data, old := r.members[r.dataSlot:], r.members[r.oldSlot:]
		if data[0].kind, old[0].kind = objectToken, objectToken; change == record.UpdateAfter {
			return r.emitUpdate(data, old)
		}
		return r.emit(change, "data", data)
	}
	if rows.kind < arrayToken {
		return errors.New(`the change has no array of rows under "data"`)
	}
	oldAt, moreOld := 0, false
	if olds.kind >= arrayToken {
		oldAt, moreOld = r.firstPart(olds)
	}
	for at, more := r.firstPart(rows); more; at, more = r.nextPart(at) {
		if at = r.scanInto(r.row, r.data, at); at == failed {
			return r.cause
		}
		if change != record.UpdateAfter {
			if err := r.emit(change, "data", r.data); err != nil {
				return err
			}
			continue
		}
		if !moreOld {
			return errors.New(`the update has fewer rows under "old" than under "data"`)
		}
		if oldAt = r.scanInto(r.oldRow, r.old, oldAt); oldAt == failed {
			return r.cause
		}
		if err := r.emitUpdate(r.data, r.old); err != nil {
			return err
		}
		oldAt, moreOld = r.nextPart(oldAt)
	}
	return nil
}
