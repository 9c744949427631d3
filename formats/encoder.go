package formats

import (
	"encoding/base64"
	"strconv"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// rowEncoder is the Encoder of a function that appends one row's record. It gets a batch's rows in order.
type rowEncoder func(data []byte, b *record.Batch, row int) ([]byte, error)

func (appendRow rowEncoder) Encode(data []byte, records []record.Span, b *record.Batch, lines bool, fail plan.Fail) ([]byte, []record.Span, error) {
	for row := range b.Len {
		start := len(data)
		longer, err := appendRow(data, b, row)
		if err == nil && len(longer)-start > MaxRecordSize {
			err = ErrTooLarge
		}
		if err != nil {
			if err = fail(row, err); err != nil {
				return data, records, err
			}
			records = append(records, span(start, start))
			continue
		}
		data, records = longer, append(records, span(start, len(longer)))
		if lines {
			data = append(data, '\n')
		}
	}
	return data, records, nil
}

// appendBare spells a scalar that is not a string as JSON and CSV both do, without any quotes.
// The separator goes between a timestamp's date and time.
func appendBare(dst []byte, v *record.Vector, i int, separator byte) []byte {
	switch v.Type.Kind {
	case record.Bool:
		return strconv.AppendBool(dst, v.Ints[i] != 0)
	case record.Time:
		return record.AppendTime(dst, v.Ints[i], record.FewestDigits)
	case record.Timestamp:
		return record.AppendTimestamp(dst, v.Ints[i], separator, record.FewestDigits)
	case record.TimestampLTZ:
		return append(record.AppendTimestamp(dst, v.Ints[i], separator, record.FewestDigits), 'Z')
	case record.Bytes:
		return base64.StdEncoding.AppendEncode(dst, v.Bytes(i))
	}
	return v.Spell(dst, i, nil)
}

// NewPrinter returns the encoder of the print connector, which starts each record with prefix. It writes a module's
// rows as (This,1), or as the bare value if they have one column, and other rows as +I[a, 1].
func NewPrinter(module bool, prefix string) Encoder {
	return rowEncoder(func(data []byte, b *record.Batch, row int) ([]byte, error) {
		data = append(data, prefix...)
		switch change := b.Change(row); {
		case !module:
			return append(printColumns(append(append(data, change.String()...), '['), b, row, ", "), ']'), nil
		case change.Retracts(): // must not look like one more result
			data = append(data, change.String()...)
		case len(b.Columns) == 1:
			return b.Columns[0].Print(data, row), nil
		}
		return append(printColumns(append(data, '('), b, row, ","), ')'), nil
	})
}

func printColumns(data []byte, b *record.Batch, row int, separator string) []byte {
	for c, v := range b.Columns {
		if c > 0 {
			data = append(data, separator...)
		}
		data = v.Print(data, row)
	}
	return data
}
