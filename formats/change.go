package formats

import (
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// dialect is a change format: a JSON envelope around the row before and after a change.
type dialect struct {
	// envelope lists the members that are read, given the type of the row.
	envelope func(row *record.Type) record.Schema
	metadata map[string]metadatum
	// configure reads the dialect's own options, and returns what makes a decoder's function for one envelope.
	configure func(name string, spec Spec) func(*changeDecoder) (read func() error)
	// insert and remove are what is written before and after a row.
	insert, remove [2]string
}

// metadatum is a member of the envelope that a column can read.
type metadatum struct {
	typ  *record.Type
	path []string
	// unit is that of a time.
	unit time.Duration
}

var (
	anyText = record.Of(record.String).WithNullable(true)
	instant = &record.Type{Kind: record.TimestampLTZ, Precision: 3, Nullable: true}
)

// members names parts of an envelope that are only noted as tokens.
func members(names ...string) record.Schema {
	schema := make(record.Schema, len(names))
	for i, name := range names {
		schema[i] = record.Field{Name: name, Type: anyText}
	}
	return schema
}

func (d *dialect) newFormat(name string, spec Spec) (Format, error) {
	var physical record.Schema
	for _, c := range spec.Columns {
		if c.Metadata == "" && !c.Unused {
			physical = append(physical, c.Field)
		} else if m := d.metadata[metadataKey(c.Metadata)]; m.unit != 0 && !c.Type.Kind.IsTimestamp() {
			return nil, fmt.Errorf("column %q: the metadata %q is a timestamp, not %s", c.Name, c.Metadata, c.Type.Kind)
		}
	}
	how, style, newRead := newReading(spec), newJSONStyle(spec.Options), d.configure(name, spec)
	newDecoder := func() jsonRecords {
		decoder := d.newDecoder(spec, how, physical)
		decoder.readEnvelope = newRead(decoder)
		return decoder
	}
	newEncoder := func() rowEncoder { return d.newEncoder(newJSONWriter(style, physical)) }
	return newJSONFormat(true, newDecoder, newEncoder), checkMapKeys(record.RowOf(physical))
}

func (d *dialect) newEncoder(w *jsonWriter) rowEncoder {
	return func(data []byte, b *record.Batch, row int) ([]byte, error) {
		around := &d.insert
		if b.Change(row).Retracts() {
			around = &d.remove
		}
		data, err := w.appendRow(append(data, around[0]...), b, row)
		return append(data, around[1]...), err
	}
}

// changeDecoder reads envelopes.
type changeDecoder struct {
	jsonReader
	envelope, row *object
	// scanned has the envelope's own token, then its members'. Members are those of the envelope that is being read.
	scanned, members  []token
	columns, metadata []jsonColumn
	readEnvelope      func() error
	// block has the fields of the rows that were emitted, and that are not in the columns yet.
	block []token
	// envelopes has the members of a block's records that are filled, whose origins are beside them.
	envelopes []token
	filled    []record.Span
	origins   []int32
}

func (d *dialect) newDecoder(spec Spec, how reading, physical record.Schema) *changeDecoder {
	c := &changeDecoder{envelope: newObject(d.envelope(record.RowOf(physical)), spec.Module), row: newObject(physical, spec.Module)}
	c.reader, c.loose, c.zeroDates = newReader(how, spec.schema()), spec.Module, true
	c.scanned, c.envelopes = make([]token, 1+c.envelope.width), make([]token, blockSize*c.envelope.width)
	var vectors []*record.Vector
	for i, column := range slices.DeleteFunc(slices.Clone(spec.Columns), func(c plan.Column) bool { return c.Unused }) {
		if m, ok := d.metadata[metadataKey(column.Metadata)]; ok {
			filled := c.newColumn(column.Name, c.batch.Columns[i], c.envelope.slotOf(m.path...))
			filled.unit = m.unit
			c.metadata = append(c.metadata, filled)
		} else {
			vectors = append(vectors, c.batch.Columns[i])
		}
	}
	c.columns = c.newColumns(c.row, vectors)
	return c
}

func (d *changeDecoder) Decode(data []byte, records []record.Span, fail plan.Fail) (*record.Batch, error) {
	b, err := d.decode(d, data, records, fail)
	if err == nil && !slices.ContainsFunc(b.Changes, func(c record.Change) bool { return c != record.Insert }) {
		b.Changes = b.Changes[:0]
	}
	return b, err
}

func (d *changeDecoder) readBlock(records []record.Span, first int) bool {
	b, width := d.batch, d.envelope.width
	// Tombstones are empty, and follow each delete.
	d.filled, d.origins, d.block = d.filled[:0], d.origins[:0], d.block[:0]
	for i, s := range records {
		if s.Len > 0 {
			d.filled, d.origins = append(d.filled, s), append(d.origins, int32(first+i))
		}
	}
	if !d.sweepRecords(d.envelope, d.envelopes, d.filled) {
		return false
	}
	for i, origin := range d.origins {
		if d.members = d.envelopes[i*width:][:width]; d.readEnvelope() != nil {
			return false
		}
		for len(b.Origins) < len(b.Changes) {
			b.Origins = append(b.Origins, origin)
		}
	}
	return d.appendBlock(d.columns, d.block, d.row.width)
}

func (d *changeDecoder) read(start, end int) error {
	switch err := d.scanRecord(d.envelope, d.scanned, start, end); {
	case err != nil || d.scanned[0].isNull(): // a tombstone follows a delete, and adds nothing to it
		return err
	case d.scanned[0].kind != objectToken:
		return d.mismatch(d.scanned[0], "a JSON object")
	}
	d.members, d.block = d.scanned[1:], d.block[:0]
	if err := d.readEnvelope(); err != nil {
		return err
	}
	for rows := d.block; d.batch.Len < len(d.batch.Changes); rows = rows[d.row.width:] {
		if err := d.appendFields(d.columns, rows[:d.row.width]); err != nil {
			return err
		}
		d.batch.Len++
	}
	return nil
}

// textAt returns the text of a member that is a name or a keyword.
func (d *changeDecoder) textAt(slot int) []byte {
	if t := &d.members[slot]; t.kind == plainString {
		return d.text[t.start+1 : t.end-1]
	}
	return d.otherTextAt(slot)
}

func (d *changeDecoder) otherTextAt(slot int) []byte {
	if d.members[slot].isNull() {
		return nil
	}
	s, _ := d.textOf(d.members[slot])
	return bytesOf(d.text, s)
}

// emit adds a row to the block. Its tokens are those of the named member: the object's own, then its fields'.
func (d *changeDecoder) emit(change record.Change, name string, row []token) error {
	if row[0].kind != objectToken {
		return d.needObject(name, row[0])
	}
	d.batch.Changes, d.block = append(d.batch.Changes, change), append(d.block, row[1:][:d.row.width]...)
	if len(d.metadata) == 0 {
		return nil
	}
	return d.appendFields(d.metadata, d.members)
}

func (d *changeDecoder) needObject(name string, t token) error {
	switch {
	case t.kind == objectToken:
		return nil
	case t.isNull():
		return fmt.Errorf("the change has no row under %q", name)
	}
	return inField(name, d.mismatch(t, "an object"))
}

// emitUpdate adds both rows of an update for which old has only the values that changed.
func (d *changeDecoder) emitUpdate(data, old []token) error {
	if old[0].isNull() {
		old = data
	} else if err := d.needObject("old", old[0]); err != nil {
		return err
	} else if err := d.needObject("data", data[0]); err != nil {
		return err
	}
	for field, slot := range d.row.slots {
		if old[1+slot].kind != absent {
			continue
		}
		old[1+slot] = data[1+slot]
		if nested := d.row.nested[field]; nested != nil {
			copy(old[2+slot:][:nested.width], data[2+slot:])
		}
	}
	if err := d.emit(record.UpdateBefore, "data", old); err != nil {
		return err
	}
	return d.emit(record.UpdateAfter, "data", data)
}

// unknownChange is the error for a member that should say what kind of change a record is.
func unknownChange(format, member string, value []byte, known string) error {
	if len(value) == 0 {
		return fmt.Errorf("the record has no %q, so it is not %s", member, format)
	}
	return inField(member, fmt.Errorf("%s is not %s", record.Quote(value), known))
}
