// Package formats turns bytes into batches and back.
package formats

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// MaxRecordSize is the most bytes that one record may have.
const MaxRecordSize = 64 << 20

// ErrTooLarge is the cause for a record over MaxRecordSize.
var ErrTooLarge = fmt.Errorf("the record is larger than the limit of %d MB; is a line end or a closing quote missing?", MaxRecordSize>>20)

// Spec says what a format reads or writes.
type Spec struct {
	// Columns are the physical columns that the format holds, unused ones included, and any that its own metadata
	// fills. Batches have those that are not unused, in this order.
	Columns []plan.Column
	// Options are the format's own, without the prefix: "field-delimiter", not "value.csv.field-delimiter".
	Options options.Set
	// Module and Zone are those of the [plan.Table].
	Module bool
	Zone   *time.Location
	// Writing says that the format is for a sink, so that what can only be read is refused.
	Writing bool
}

// schema returns the columns of the batches.
func (s Spec) schema() record.Schema { return (&plan.Table{Columns: s.Columns}).Schema() }

// Format is a format that is set up for some columns. It is safe for concurrent use; what it makes is not.
type Format interface {
	// Changelog reports whether records carry changes, not only inserts.
	Changelog() bool
	// ContentType is the MIME type of a record.
	ContentType() string
	// Start reads the beginning of a file, of which head is all if atEOF. It returns the format for this file, which
	// knows the order of its columns, and the number of bytes before the first record: a byte-order mark, a title, a
	// header. It returns a nil Format if it needs a longer head, and asks for no more than it needs.
	Start(head []byte, atEOF bool) (f Format, skip int, err error)
	// Cut returns the length of the longest prefix of data that is whole records, or 0. Data starts at a record.
	Cut(data []byte) int
	// Header returns what goes at the top of a file that is written, if anything.
	Header() []byte
	NewDecoder() Decoder
	NewEncoder() Encoder
}

// Decoder turns records into rows.
type Decoder interface {
	// Split appends the span of each record in a piece of a file, without its line end. It leaves out what the
	// format passes over, such as blank lines. The last record need not have a line end.
	Split(records []record.Span, data []byte) []record.Span
	// Decode reads the given records of data: those from Split, or a broker's messages. A record gives any number of
	// rows, whose origin is its index. The batch may borrow data, and is valid until the next call.
	Decode(data []byte, records []record.Span, fail plan.Fail) (*record.Batch, error)
}

// Spare is how much capacity beyond its data lets DecodeInPlace do without a copy.
const Spare = padding

// DecodeInPlace is Decode for a piece of a file whose memory is the caller's alone. The decoder may write to the
// capacity behind data, and changes data itself for moments.
func DecodeInPlace(d Decoder, data []byte, records []record.Span, fail plan.Fail) (*record.Batch, error) {
	if borrower, ok := d.(interface{ lend() }); ok {
		borrower.lend()
	}
	return d.Decode(data, records, fail)
}

// Encoder turns rows into records.
type Encoder interface {
	// Encode appends a record for each row to data, and its span to records. With lines, it adds a line end after each
	// span. A row that fails gets an empty span and no line end.
	Encode(data []byte, records []record.Span, b *record.Batch, lines bool, fail plan.Fail) ([]byte, []record.Span, error)
}
