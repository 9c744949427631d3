package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/kafka"
	"github.com/weirstream/weir/record"
)

// A piece is the value of one Kafka record: a header, then any rows. One with no rows is a report of how far its
// sender has come. Pieces outlive the process that wrote them, so a change to their layout needs a new version.
const version = 1

type flags uint8

const (
	// These describe a piece's rows.
	hasTimes flags = 1 << iota
	hasChanges
	// These describe the sender of a report.
	idle
	caughtUp
	ended
)

func (f flags) has(flag flags) bool { return f&flag != 0 }

func flagIf(set bool, flag flags) flags {
	if set {
		return flag
	}
	return 0
}

const (
	// A piece is split until it is within pieceRows and pieceBytes, or has one row.
	pieceRows  = 8192
	pieceBytes = 512 << 10
	maxSenders = 1 << 16
)

type header struct {
	flags flags
	// senders is how many the sender knows of, which is how a new one is announced.
	sender, senders int
	// watermark is the sender's: before the first row, or in a report its latest.
	watermark int64
	rows      int
}

func (h header) appendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(append(dst, version, byte(h.flags)), uint64(h.sender))
	dst = binary.AppendVarint(binary.AppendUvarint(dst, uint64(h.senders)), h.watermark)
	return binary.AppendUvarint(dst, uint64(h.rows))
}

// piece is a piece as it was read.
type piece struct {
	header
	offset int64
	// after is the topic's position once the piece has been read.
	after connectors.Position
	body  []byte
}

var errDamaged = errors.New("the record is not one that weir wrote for this job; nothing else may write to a shuffle topic")

func parsePiece(value kafka.Value) (piece, error) {
	data := value.Data
	if len(data) < 2 {
		return piece{}, errDamaged
	}
	if data[0] != version {
		return piece{}, fmt.Errorf("the record has format version %d, and this weir reads version %d; run the same weir in every process", data[0], version)
	}
	r := reader{data: data[2:]}
	h := header{flags(data[1]), r.count(maxSenders), r.count(maxSenders), r.signed(), r.count(pieceRows)}
	if r.damaged || h.sender >= h.senders {
		return piece{}, errDamaged
	}
	return piece{h, value.Offset, value.After, r.data}, nil
}

// cargo is a batch, with what travels beside its rows.
type cargo struct {
	*record.Batch
	// marks has the watermark that each row meets. It is empty in processing time.
	marks []int64
	// originals has, by row, the records of those that may turn out to be late.
	originals map[int32]connectors.Original
}

// appendPiece appends a piece with some of the cargo's rows. The header has the sender.
func (c *cargo) appendPiece(dst []byte, h header, rows []int32) []byte {
	h.flags = flagIf(len(c.marks) > 0, hasTimes) | flagIf(len(c.Changes) > 0, hasChanges)
	if h.rows, h.watermark = len(rows), record.StartOfTime; h.flags.has(hasTimes) {
		h.watermark = c.marks[rows[0]]
	}
	if dst = h.appendTo(dst); h.flags.has(hasTimes) {
		dst = appendInts(appendMarks(dst, c.marks, rows), c.Times, rows)
	}
	if h.flags.has(hasChanges) {
		for i, row := range rows {
			if dst = append(dst, byte(c.Changes[row])); c.paired(rows, i) {
				dst[len(dst)-1] |= pairedBit
			}
		}
	}
	dst = c.appendOriginals(dst, rows)
	for _, column := range c.Columns {
		dst = appendColumn(dst, column, rows)
	}
	return dst
}

// pairedBit, in a row's change, says that the row replaces the one before it, so the two must stay one record.
const pairedBit = 4

func (c *cargo) paired(rows []int32, i int) bool {
	return i > 0 && c.Change(int(rows[i-1])).Retracts() && !c.Change(int(rows[i])).Retracts() && c.Origins[rows[i-1]] == c.Origins[rows[i]]
}

// appendMarks writes each run of rows that meet one watermark as its length and the rise before it.
func appendMarks(dst []byte, marks []int64, rows []int32) []byte {
	previous := marks[rows[0]]
	for len(rows) > 0 {
		mark, run := marks[rows[0]], 1
		for run < len(rows) && marks[rows[run]] == mark {
			run++
		}
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(run)), uint64(mark-previous))
		rows, previous = rows[run:], mark
	}
	return dst
}

// The kinds of original.
const (
	wholeRecord = iota
	partOfRecord
)

func (c *cargo) appendOriginals(dst []byte, rows []int32) []byte {
	for i := 0; i < len(rows) && len(c.originals) > 0; i++ {
		if original, ok := c.originals[rows[i]]; ok {
			kind := byte(wholeRecord)
			if original.Derived {
				kind = partOfRecord
			}
			dst = append(binary.AppendUvarint(dst, uint64(i+1)), kind)
			dst = append(binary.AppendUvarint(dst, uint64(len(original.Place))), original.Place...)
			dst = append(binary.AppendUvarint(dst, uint64(len(original.Data))), original.Data...)
		}
	}
	return append(dst, 0)
}

// add appends a piece's rows.
func (c *cargo) add(p piece) error {
	r, base := reader{data: p.body}, c.Len
	if p.flags.has(hasTimes) {
		for mark, left := p.watermark, p.rows; left > 0 && !r.damaged; {
			run := r.count(left)
			mark, left = mark+int64(r.unsigned()), left-run
			for range run {
				c.marks = append(c.marks, mark)
			}
		}
		c.Times = r.ints(c.Times, p.rows)
	}
	for row := range p.rows {
		c.Origins = append(c.Origins, int32(base+row))
	}
	if p.flags.has(hasChanges) {
		c.Changes = append(c.Changes, make([]record.Change, base-len(c.Changes))...)
		for i, change := range r.bytes(p.rows) {
			if c.Changes = append(c.Changes, record.Change(change&3)); change&pairedBit != 0 && i > 0 {
				c.Origins[base+i] = c.Origins[base+i-1]
			}
		}
	} else if len(c.Changes) > 0 {
		c.Changes = append(c.Changes, make([]record.Change, p.rows)...)
	}
	for row := r.count(p.rows); row > 0; row = r.count(p.rows) {
		derived := r.count(partOfRecord) == partOfRecord
		c.originals[int32(base+row-1)] = connectors.Original{Derived: derived, Place: string(r.sized()), Data: r.sized()}
	}
	for _, column := range c.Columns {
		r.column(column, p.rows)
	}
	if c.Len += p.rows; r.damaged || len(r.data) > 0 {
		return errDamaged
	}
	return nil
}

func (c *cargo) reset() {
	c.Reset()
	c.marks = c.marks[:0]
	clear(c.originals)
}

func newCargo(s record.Schema) *cargo {
	return &cargo{Batch: record.NewBatch(s), originals: map[int32]connectors.Original{}}
}
