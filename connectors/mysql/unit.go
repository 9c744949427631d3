package mysql

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// A unit is a batch of rows as it is stored in checkpoints: a series of pieces, each after its length in four bytes.
// The first piece is the layout, as JSON. Then each row has its key as an SQL tuple, if the layout has a key, and its
// values as another, which is empty for a delete.

const lengthSize = 4

// layout says what the tuples hold. It is in each unit, since the job that replays a unit may have other columns.
type layout struct {
	Columns []layoutColumn `json:"columns"`
	Key     []int          `json:"key,omitempty"`
}

type layoutColumn struct {
	Name string `json:"name"`
	// Instant says that values are times in UTC, and Collated that values which differ may compare equal.
	Instant  bool `json:"instant,omitempty"`
	Collated bool `json:"collated,omitempty"`
}

func (l layout) keyColumns() []layoutColumn {
	columns := make([]layoutColumn, len(l.Key))
	for i, k := range l.Key {
		columns[i] = l.Columns[k]
	}
	return columns
}

func beginPiece(unit []byte) (_ []byte, start int) {
	return append(unit, 0, 0, 0, 0), len(unit) + lengthSize
}

func endPiece(unit []byte, start int) {
	binary.BigEndian.PutUint32(unit[start-lengthSize:], uint32(len(unit)-start))
}

func cutPiece(unit []byte) (piece, rest []byte) {
	end := lengthSize + binary.BigEndian.Uint32(unit)
	return unit[lengthSize:end], unit[end:]
}

// encoder is one worker's.
type encoder struct {
	*writer
	spellers []speller
	unit     []byte
}

func (w *writer) newEncoder() (*encoder, error) {
	e := &encoder{writer: w}
	for i, c := range w.columns {
		spell, err := newSpeller(w.schema[i].Type, c, w.zone)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", c.name, err)
		}
		e.spellers = append(e.spellers, spell)
	}
	return e, nil
}

// encode returns a unit that is valid until the next, and the number of its rows.
func (e *encoder) encode(b *record.Batch, fail plan.Fail) (unit []byte, rows int, err error) {
	unit, start := beginPiece(e.unit[:0])
	unit = append(unit, e.layoutJSON...)
	endPiece(unit, start)
	for row := range b.Len {
		before := len(unit)
		if unit, err = e.appendRow(unit, b, row); err == nil {
			rows++
		} else if unit, err = unit[:before], fail(row, err); err != nil {
			return nil, 0, err
		}
	}
	if e.unit = unit; rows == 0 {
		return nil, 0, nil
	}
	return unit, rows, nil
}

var (
	errNullKey = errors.New("a key cannot be NULL")
	errNull    = errors.New("the column does not allow NULL")
)

func (e *encoder) appendRow(unit []byte, b *record.Batch, row int) (_ []byte, err error) {
	if len(e.key) > 0 {
		for _, k := range e.key {
			if b.Columns[k].IsNull(row) {
				return unit, e.inColumn(k, errNullKey)
			}
		}
		if unit, err = e.appendTuple(unit, b, row, e.key); err != nil {
			return unit, err
		}
		if b.Change(row).Retracts() {
			unit, _ = beginPiece(unit)
			return unit, nil
		}
	}
	return e.appendTuple(unit, b, row, e.all)
}

func (e *encoder) appendTuple(unit []byte, b *record.Batch, row int, columns []int) (_ []byte, err error) {
	unit, start := beginPiece(unit)
	for _, c := range columns {
		unit = append(unit, ',')
		switch v := b.Columns[c]; {
		case !v.IsNull(row):
			unit, err = e.spellers[c](unit, v, row)
		case e.columns[c].nullable || e.columns[c].autoIncrement:
			unit = append(unit, "null"...)
		default:
			err = errNull // MariaDB would put the present time in a TIMESTAMP.
		}
		if err != nil {
			return unit, e.inColumn(c, err)
		}
	}
	unit = append(unit, ')')
	unit[start] = '(' // in place of the first comma
	endPiece(unit, start)
	if size := len(unit) - start; size > e.largestRow {
		return unit, e.tooLarge(size)
	}
	return unit, nil
}

func (e *encoder) inColumn(c int, cause error) error {
	return fmt.Errorf("column %s of %s: %w", quoteName(e.columns[c].name), quoteName(e.tableName), cause)
}

// bareJSON is a value that needs no quotes.
type bareJSON = json.RawMessage

// appendMember adds a member to a JSON object that lacks only its closing brace.
func appendMember(object []byte, name string, value any) []byte {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(map[string]any{name: value}) != nil { // such as a number with leading zeros
		return appendMember(object, name, fmt.Sprintf("%s", value))
	}
	if len(object) > 1 {
		object = append(object, ',')
	}
	return append(object, strings.TrimSuffix(text.String()[1:], "}\n")...)
}

// tupleJSON spells a row for the dead letters.
func tupleJSON(columns []layoutColumn, tuple []byte) []byte {
	object, rest := []byte{'{'}, tuple[1:]
	for _, c := range columns {
		var value any
		value, rest = cutLiteral(rest)
		if text, ok := value.(string); ok && c.Instant {
			value = text + "Z"
		}
		object = appendMember(object, c.Name, value)
	}
	return append(object, '}')
}
