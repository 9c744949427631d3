package formats

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
	"unsafe"

	vector "github.com/segmentio/asm/utf8"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// reading is what the formats that parse their records have in common.
type reading struct {
	zone          *time.Location
	divert        bool // ignore-parse-errors
	charsetOption string
}

func newReading(spec Spec) reading {
	return reading{zone: spec.Zone, divert: spec.Options.Bool("ignore-parse-errors", false)}
}

// padding is how far past the end of a record a scanner may load words.
const padding = 32

// reader is the frame of a decoder: it goes through the records, and takes back the rows of one that fails.
//
// It works on a copy of the chunk, unless it may write behind the chunk itself. Zero bytes follow the text, so a scanner
// needs no test for the end; and a string that had escapes is added behind those, so that every string column is spans
// of the one buffer.
type reader struct {
	reading
	text    []byte
	batch   *record.Batch
	strings []*record.Vector
	// plain says that the text is known to be ASCII with no backslash.
	plain bool
	// own is the memory for copies. Lent says that the next chunk's capacity may be used, and added how many bytes went
	// behind the last.
	own   []byte
	lent  bool
	added int
	// packed has the spans in text of records that were copied one by one.
	packed []record.Span
}

func newReader(r reading, schema record.Schema) reader {
	b := record.NewBatch(schema)
	return reader{reading: r, batch: b, strings: stringVectors(nil, b.Columns)}
}

func stringVectors(found, vectors []*record.Vector) []*record.Vector {
	for _, v := range vectors {
		if v.Type.Kind.InData() {
			found = append(found, v)
		}
		found = stringVectors(found, v.Children)
	}
	return found
}

// fatal is a fault of the input as a whole, which no dead letter can get past.
type fatal struct{ error }

// parser is the part of a decoder that knows the syntax.
type parser interface {
	// read adds the rows of one record to the columns, and counts them in the batch's Len. A zero byte is at end.
	read(start, end int) error
	// readBlock adds the records' rows, a column at a time, and their origins, which count from first. Or it gives up
	// and leaves the records to read, which knows what to say about them.
	readBlock(records []record.Span, first int) bool
}

// blockSize is how many records readBlock gets: few enough for their text and tokens to stay in the fastest cache,
// and for a byte to number them.
const blockSize = 128

func (r *reader) decode(p parser, data []byte, records []record.Span, fail plan.Fail) (*record.Batch, error) {
	records = r.copyIn(data, records)
	encoding := vector.Validate(r.text)
	sound := len(r.text) <= MaxRecordSize && encoding.IsUTF8()
	r.plain = len(records) >= fewestSwept && encoding.IsASCII() && bytes.IndexByte(r.text, '\\') < 0
	r.text = append(r.text, make([]byte, padding)...)
	b, size := r.batch, len(r.text)
	b.Reset()
	for first := 0; first < len(records); first += blockSize {
		block := records[first:min(first+blockSize, len(records))]
		if sound && p.readBlock(block, first) {
			b.Len = len(b.Origins)
			continue
		}
		b.Truncate(b.Len)
		for i, s := range block {
			if err := r.readOne(p, int(s.Start), int(s.Start+s.Len), sound); err != nil {
				if err = r.reject(first+i, err, fail); err != nil {
					return nil, err
				}
			}
			for len(b.Origins) < b.Len {
				b.Origins = append(b.Origins, int32(first+i))
			}
		}
	}
	for _, v := range r.strings {
		v.Data = r.text
	}
	if r.added = len(r.text) - size; unsafe.SliceData(r.text) != unsafe.SliceData(data) {
		r.own = r.text
	}
	return b, nil
}

// addOrigins adds those of records that have one row each.
func (r *reader) addOrigins(first, count int) {
	b := r.batch
	b.Origins = slices.Grow(b.Origins, count)[:b.Len+count]
	record.Sequence(b.Origins[b.Len:], first, first+count)
}

func (r *reader) lend() { r.lent = true }

// copyIn fills text, and returns the records' spans in it. A broker's messages are made into lines: the binary framing
// between them is not UTF-8, and would keep every block from readBlock.
func (r *reader) copyIn(data []byte, records []record.Span) []record.Span {
	lent := r.lent
	if r.lent = false; lent && cap(data)-len(data) >= padding+2*r.added {
		r.text = data
		return records
	}
	if len(records) > 1 && records[0].Start == 0 && records[1].Start-records[0].Len <= uint32(len("\r\n")) {
		r.text = append(r.own[:0], data...)
		return records
	}
	text, packed := r.own[:0], slices.Grow(r.packed[:0], len(records))[:len(records)]
	for i, s := range records {
		packed[i] = record.Span{Start: uint32(len(text)), Len: s.Len}
		text = append(append(text, bytesOf(data, s)...), '\n')
	}
	r.text, r.packed = text, packed
	return packed
}

func (r *reader) readOne(p parser, start, end int, sound bool) error {
	if !sound || cutsCharacter(r.text, start, end) {
		if err := checkText(r.text[start:end], r.charsetOption); err != nil {
			return err
		}
	}
	text, behind := r.text, r.text[end]
	text[end] = 0
	err := p.read(start, end)
	text[end], r.text[end] = behind, behind // the text may have moved, and have been the caller's
	return err
}

func (r *reader) reject(index int, cause error, fail plan.Fail) error {
	r.batch.Truncate(len(r.batch.Origins))
	if f, ok := errors.AsType[fatal](cause); ok {
		return f.error
	}
	if r.divert {
		cause = plan.Divert{Cause: cause}
	}
	return fail(index, cause)
}

// appendScalar adds the value that a stretch of the text spells.
func (r *reader) appendScalar(v *record.Vector, s record.Span) error {
	switch v.Type.Kind {
	case record.String:
	case record.Bytes:
		start := len(r.text)
		text, err := base64.StdEncoding.AppendDecode(r.text, bytesOf(r.text, s))
		if err != nil {
			return fmt.Errorf("%s is not base64", record.Quote(bytesOf(r.text, s)))
		}
		r.text, s = text, span(start, len(text))
	default:
		return v.AppendParsed(bytesOf(r.text, s), r.zone)
	}
	v.Spans = append(v.Spans, s)
	return nil
}

// appendNull adds a NULL where the type allows one. Was says what the input had instead of a value.
func appendNull(v *record.Vector, was string) error {
	if !v.Type.Nullable {
		return fmt.Errorf("the value is %s, and this field must have one", was)
	}
	v.AppendNull()
	return nil
}

// largestOf returns the largest value of an integer kind, and -1 for any other kind.
func largestOf(k record.Kind) int64 {
	if !k.IsInteger() {
		return -1
	}
	return math.MaxInt64 >> (64 - 8<<(k-record.Int8))
}

// fieldError is a fault in a value, with the way to it from the top of the record.
type fieldError struct {
	path  string
	cause error
}

func (e *fieldError) Error() string { return fmt.Sprintf("field %q: %v", e.path, e.cause) }
func (e *fieldError) Unwrap() error { return e.cause }

// inField puts a field's name, or an element's position in brackets, at the start of an error's path.
func inField(step string, err error) error {
	inner, ok := errors.AsType[*fieldError](err)
	switch {
	case !ok:
		return &fieldError{step, err}
	case inner.path != "" && inner.path[0] == '[':
		return &fieldError{step + inner.path, inner.cause}
	}
	return &fieldError{step + "." + inner.path, inner.cause}
}

func inElement(index int, err error) error { return inField(fmt.Sprintf("[%d]", index), err) }
