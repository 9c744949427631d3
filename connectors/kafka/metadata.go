package kafka

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

const microsPerMilli = 1000

// fillMetadata adds a value to v for each row of d.out.
func (b *batches) fillMetadata(d *decoder, column plan.Column, v *record.Vector) error {
	list, origins := b.records.List, d.out.Origins
	switch column.Metadata {
	case "topic":
		v.Data = append(v.Data, b.partition.Topic...)
		for range origins {
			v.Spans = append(v.Spans, record.Span{Len: uint32(len(v.Data))})
		}
	case "partition":
		for range origins {
			v.Ints = append(v.Ints, int64(b.partition.Index))
		}
	case "offset":
		for _, origin := range origins {
			v.Ints = append(v.Ints, list[origin].Offset)
		}
	case "timestamp":
		for _, origin := range origins {
			v.Ints = append(v.Ints, b.timeValue(list[origin].Time, column.Type))
		}
	case "headers":
		for _, origin := range origins {
			if err := d.appendHeaders(v, b.records.Bytes(list[origin].Headers, false)); err != nil {
				return fmt.Errorf("%s: %w", b.place(list[origin].Offset), err)
			}
		}
	default:
		b.fillFromBatches(column.Metadata, v, origins)
	}
	return nil
}

func (b *batches) fillFromBatches(key string, v *record.Vector, origins []int32) {
	rest := b.list
	for _, origin := range origins {
		rest = batchesFrom(rest, b.records.List[origin].Offset)
		switch batch := rest[0]; {
		case key == "leader-epoch" && batch.LeaderEpoch() < 0:
			appendMissing(v)
		case key == "leader-epoch":
			v.Ints = append(v.Ints, int64(batch.LeaderEpoch()))
		case batch.LogAppendTime():
			v.AppendText("LogAppendTime")
		default:
			v.AppendText("CreateTime")
		}
	}
}

// timeValue turns epoch milliseconds into a column's value. A BIGINT keeps them.
func (l *layout) timeValue(millis int64, t *record.Type) int64 {
	switch t.Kind {
	case record.Int64:
		return millis
	case record.Timestamp:
		return record.TruncateMicros(record.WallClock(millis*microsPerMilli, l.zone), t.Precision)
	}
	return record.TruncateMicros(millis*microsPerMilli, t.Precision)
}

// timeMillis is the reverse of timeValue.
func (l *layout) timeMillis(value int64, t *record.Type) int64 {
	switch t.Kind {
	case record.Int64:
		return value
	case record.Timestamp:
		value = record.Instant(value, l.zone)
	}
	return record.TruncateMicros(value, 3) / microsPerMilli
}

type header struct{ key, value []byte }

// appendHeaders adds a map, in which the last of several headers with one key wins.
func (d *decoder) appendHeaders(v *record.Vector, encoded []byte) error {
	d.headers = d.headers[:0]
	if err := wire.EachHeader(encoded, func(key, value []byte) { d.headers = append(d.headers, header{key, value}) }); err != nil {
		return err
	}
	slices.SortStableFunc(d.headers, func(a, b header) int { return bytes.Compare(a.key, b.key) })
	keys, values := v.Children[0], v.Children[1]
	start := keys.Len()
	for i, h := range d.headers {
		if i+1 == len(d.headers) || !bytes.Equal(h.key, d.headers[i+1].key) {
			appendHeaderPart(keys, h.key)
			appendHeaderPart(values, h.value)
		}
	}
	v.Spans = append(v.Spans, record.Span{Start: uint32(start), Len: uint32(keys.Len() - start)})
	return nil
}

func appendHeaderPart(v *record.Vector, data []byte) {
	switch {
	case data == nil:
		appendMissing(v)
	case v.Type.Kind == record.String && !utf8.Valid(data):
		v.AppendBytes(bytes.ToValidUTF8(data, []byte(string(utf8.RuneError))))
	default:
		v.AppendBytes(data)
	}
}

// encodeHeaders appends a row's map as a record's headers.
func encodeHeaders(dst []byte, v *record.Vector, row int) []byte {
	span, keys, values := v.Spans[row], v.Children[0], v.Children[1]
	dst = wire.AppendHeaderCount(dst, int(span.Len))
	for i := int(span.Start); i < int(span.Start+span.Len); i++ {
		dst = wire.AppendField(dst, notNull(keys.Bytes(i)))
		if values.IsNull(i) {
			dst = wire.AppendField(dst, nil)
		} else {
			dst = wire.AppendField(dst, notNull(values.Bytes(i)))
		}
	}
	return dst
}

// notNull keeps an empty field from being written as null.
func notNull(field []byte) []byte {
	if field == nil {
		return []byte{}
	}
	return field
}
