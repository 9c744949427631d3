package kafka

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/connectors/tableformat"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// batches is a chunk: the records of some batches, from one offset until another.
type batches struct {
	*settings
	partition   wire.Partition
	list        []wire.Batch
	buffer      *wire.Buffer
	from, until int64
	// records is set from Decode until Release.
	records *wire.Records
}

var recordsPool = sync.Pool{New: func() any { return new(wire.Records) }}

// decoder is what a worker keeps from chunk to chunk.
type decoder struct {
	keys, values part
	failed       []bool
	// For each row, its row in the keys and in the values, or -1.
	keyRows, valueRows []int32
	own                *record.Batch
	out                record.Batch
	headers            []header
}

// part is the keys or the values of a chunk.
type part struct {
	spans []record.Span
	// records has the number in the chunk of each span's record.
	records []int32
	rows    *record.Batch
}

func (b *batches) Decode(w *plan.Worker, fail plan.Fail) (*record.Batch, int, error) {
	if err := b.parse(); err != nil {
		return nil, 0, err
	}
	d := plan.Local(w, b.settings, func() *decoder {
		return &decoder{own: record.NewBatch((&plan.Table{Columns: b.columns}).Schema())}
	})
	count := len(b.records.List)
	d.failed = append(d.failed[:0], make([]bool, count)...)
	failOnce := func(index int, cause error) error {
		if d.failed[index] {
			return nil
		}
		d.failed[index] = true
		return fail(index, cause)
	}
	d.own.Reset()
	d.out.Columns = append(d.out.Columns[:0], d.own.Columns...)
	if err := b.decodeColumns(w, d, failOnce); err != nil {
		return nil, 0, err
	}
	for i, column := range b.columns {
		if metadataTypes[column.Metadata] != nil {
			if err := b.fillMetadata(d, column, d.out.Columns[i]); err != nil {
				return nil, 0, err
			}
		}
	}
	return &d.out, count, nil
}

func (b *batches) parse() error {
	if b.records == nil {
		b.records = recordsPool.Get().(*wire.Records)
	}
	b.records.Reset()
	b.records.Borrow(b.list)
	for _, batch := range b.list {
		err := batch.Verify()
		if err == nil {
			err = b.records.Add(batch)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", b.place(batch.BaseOffset()), err)
		}
	}
	if b.list[0].BaseOffset() < b.from || b.list[len(b.list)-1].NextOffset() > b.until {
		b.records.List = slices.DeleteFunc(b.records.List, func(r wire.Record) bool { return r.Offset < b.from || r.Offset >= b.until })
	}
	return nil
}

// batchesFrom drops the batches before the one that has an offset.
func batchesFrom(list []wire.Batch, offset int64) []wire.Batch {
	for len(list) > 1 && list[0].NextOffset() <= offset {
		list = list[1:]
	}
	return list
}

// decodeColumns fills d.out, but for its metadata.
func (b *batches) decodeColumns(w *plan.Worker, d *decoder, fail plan.Fail) error {
	list := b.records.List
	spans, records := d.values.spans[:0], d.values.records[:0]
	for i := range list {
		if !list[i].NullValue {
			spans, records = append(spans, list[i].Value), append(records, int32(i))
		}
	}
	d.values.spans, d.values.records = spans, records
	if err := d.values.decode(w, b.value, b.records.Data, fail); err != nil {
		return err
	}
	keyOnly := slices.ContainsFunc(b.keyColumns, func(column int) bool { return !slices.Contains(b.value.Held, column) })
	if values := d.values.rows; !keyOnly && !b.upsert && len(d.values.spans) == len(list) {
		d.out.Len, d.out.Changes, d.out.Origins = values.Len, values.Changes, values.Origins
		for i, column := range b.value.Held {
			d.out.Columns[column] = values.Columns[i]
		}
		return nil
	}
	if err := b.decodeKeys(w, d, keyOnly, fail); err != nil {
		return err
	}
	b.pairRows(d)
	b.gatherColumns(d)
	return nil
}

func (p *part) decode(w *plan.Worker, codec *tableformat.Codec, data []byte, fail plan.Fail) (err error) {
	p.rows, err = codec.Decoder(w).Decode(data, p.spans, func(span int, cause error) error { return fail(int(p.records[span]), cause) })
	return err
}

// recordOf returns the number of the record that gave a row, or -1 past the last row.
func (p *part) recordOf(row int32) int32 {
	if p.rows == nil || int(row) >= p.rows.Len {
		return -1
	}
	return p.records[p.rows.Origins[row]]
}

// decodeKeys decodes the keys that say something which their values do not.
func (b *batches) decodeKeys(w *plan.Worker, d *decoder, keyOnly bool, fail plan.Fail) error {
	d.keys.spans, d.keys.records, d.keys.rows = d.keys.spans[:0], d.keys.records[:0], nil
	if b.key == nil {
		return nil
	}
	required := b.upsert || keyOnly && slices.ContainsFunc(b.keyColumns, func(column int) bool { return !b.columns[column].Type.Nullable && !b.module })
	for i := range b.records.List {
		switch r := &b.records.List[i]; {
		case r.NullValue && !b.upsert && !b.keepsTombstones():
		case r.NullKey && required:
			if err := fail(i, errors.New("the record has no key")); err != nil {
				return err
			}
		case !r.NullKey && (keyOnly || r.NullValue && b.upsert):
			d.keys.spans, d.keys.records = append(d.keys.spans, r.Key), append(d.keys.records, int32(i))
		}
	}
	return d.keys.decode(w, b.key, b.records.Data, func(index int, cause error) error { return fail(index, fmt.Errorf("key: %w", cause)) })
}

// keepsTombstones reports whether a null value is a row of NULL. As in Flink, it is otherwise no row.
func (b *batches) keepsTombstones() bool {
	return carriesNull(b.value) && !slices.ContainsFunc(b.value.Held, func(column int) bool { return !b.columns[column].Type.Nullable })
}

// pairRows lists the rows of the chunk, each with its key's row and its value's.
func (b *batches) pairRows(d *decoder) {
	d.keyRows, d.valueRows = d.keyRows[:0], d.valueRows[:0]
	add := func(index, key, value int32, change record.Change) {
		if d.failed[index] {
			return
		}
		d.keyRows, d.valueRows, d.own.Origins = append(d.keyRows, key), append(d.valueRows, value), append(d.own.Origins, index)
		if b.upsert || b.value.Changelog() {
			d.own.Changes = append(d.own.Changes, change)
		}
	}
	var nextKey, nextValue int32
	for index := range int32(len(b.records.List)) {
		key := int32(-1)
		for ; d.keys.recordOf(nextKey) == index; nextKey++ {
			key = nextKey
		}
		for ; d.values.recordOf(nextValue) == index; nextValue++ {
			if b.upsert {
				add(index, key, nextValue, record.UpdateAfter)
			} else {
				add(index, key, nextValue, d.values.rows.Change(int(nextValue)))
			}
		}
		switch {
		case !b.records.List[index].NullValue:
		case b.upsert && key >= 0:
			add(index, key, -1, record.Delete)
		case !b.upsert && b.keepsTombstones():
			add(index, key, -1, record.Insert)
		}
	}
	d.out.Len, d.out.Changes, d.out.Origins = len(d.own.Origins), d.own.Changes, d.own.Origins
}

// gatherColumns takes each column from the value if it is there, or else from the key.
func (b *batches) gatherColumns(d *decoder) {
	for i, column := range b.columns {
		if metadataTypes[column.Metadata] != nil {
			continue
		}
		into, inValue, inKey := d.out.Columns[i], slices.Index(b.value.Held, i), slices.Index(b.keyColumns, i)
		for row := 0; row < d.out.Len; {
			hasKey, hasValue := d.keyRows[row] >= 0, d.valueRows[row] >= 0
			end := row + 1
			for end < d.out.Len && hasKey == (d.keyRows[end] >= 0) && hasValue == (d.valueRows[end] >= 0) {
				end++
			}
			switch {
			case hasValue && inValue >= 0:
				into.Gather(d.values.rows.Columns[inValue], d.valueRows[row:end])
			case hasKey && inKey >= 0:
				into.Gather(d.keys.rows.Columns[inKey], d.keyRows[row:end])
			default:
				for range end - row {
					appendMissing(into)
				}
			}
			row = end
		}
	}
}

func appendMissing(v *record.Vector) {
	if v.Type.Nullable {
		v.AppendNull()
	} else {
		v.AppendZero()
	}
}

func (b *batches) place(offset int64) string {
	return fmt.Sprintf("topic %s, partition %d, offset %d", b.partition.Topic, b.partition.Index, offset)
}

func (b *batches) Describe(index int) connectors.Original {
	r := b.records.List[index]
	data := b.records.Bytes(r.Value, r.NullValue)
	if r.NullValue {
		data = b.records.Bytes(r.Key, r.NullKey)
	}
	return connectors.Original{Place: b.place(r.Offset), Data: data}
}

func (b *batches) Release() {
	if b.records != nil {
		b.records.Reset()
		recordsPool.Put(b.records)
	}
	if b.buffer != nil {
		b.buffer.Release()
	}
	b.records, b.buffer = nil, nil
}
