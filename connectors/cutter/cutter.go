// Package cutter cuts a file or a pipe into chunks of whole records. It only cuts and counts: the workers decode.
package cutter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/tableformat"
	"github.com/weirstream/weir/formats"
)

// Mark is a place in a stream, with a checksum of all that is before it.
type Mark struct {
	Offset, Lines int64
	Sum           uint32
	// Open says that the last line before it had no line end.
	Open bool
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// pass moves the mark past data.
func (c *Cutter) pass(data []byte) {
	if len(data) == 0 {
		return
	}
	m, lines := &c.mark, bytes.Count(data, []byte{'\n'})
	m.Offset, m.Lines, m.Open = m.Offset+int64(len(data)), m.Lines+int64(lines), data[len(data)-1] != '\n'
	if c.lineSize = 0; lines > 0 {
		c.lineSize = len(data) / lines
	}
	if c.stream.Summed {
		m.Sum = crc32.Update(m.Sum, castagnoli, data)
	}
}

// ErrChanged says that a stream is not what it was when a mark was made.
var ErrChanged = errors.New("has changed since it was read")

// Stream says what to cut.
type Stream struct {
	// Name is the stream's name in places such as book.txt:12.
	Name  string
	Codec *tableformat.Codec
	// Fill makes the columns that the format does not hold.
	Fill tableformat.Fill
	// Open starts reading at an offset, which is 0 or that of Trusted.
	Open func(offset int64) (Input, error)
	// Resume is where to go on from. What lies between Trusted and Resume is read again and checked.
	Trusted, Resume Mark
	// Growing says that a last record with no line end may be incomplete, and is to be left unread.
	Growing bool
	// Summed says that marks need their checksum, since the stream may have changed by the time it is resumed.
	Summed bool
}

// Cutter reads one stream.
type Cutter struct {
	stream Stream
	input  Input
	// ended is the error that ended the input, as a rule io.EOF.
	ended  error
	format formats.Format
	header []byte
	// pending holds what was read and is not yet cut. It starts at mark.
	pending *buffer
	mark    Mark
	resumed bool
	// lineSize is the mean in the last chunk, or 0 if that had no line end, as in a JSON array on one line.
	lineSize int
}

// New returns a cutter. It does no I/O.
func New(s Stream) *Cutter { return &Cutter{stream: s, pending: newBuffer()} }

// Mark returns the place after the last chunk.
func (c *Cutter) Mark() Mark {
	if !c.resumed {
		return c.stream.Resume
	}
	return c.mark
}

// Seek goes to the first record that is to be read. It returns ErrChanged if the stream does not fit its marks.
func (c *Cutter) Seek(ctx context.Context) error {
	if c.resumed {
		return nil
	}
	if err := c.start(ctx); err != nil {
		return err
	}
	return c.resume(ctx)
}

// Next returns the next records and their size in bytes, or io.EOF. It may be called again after its context has ended.
func (c *Cutter) Next(ctx context.Context) (connectors.Records, int64, error) {
	if err := c.Seek(ctx); err != nil {
		return nil, 0, err
	}
	for {
		data := c.pending.data
		whole := len(data)
		if !c.complete() {
			whole = c.format.Cut(data)
		}
		if whole > 0 {
			return c.cut(whole), int64(whole), nil
		}
		if err := c.more(ctx); err != nil {
			return nil, 0, err
		}
	}
}

// complete reports whether the stream's last byte is in hand.
func (c *Cutter) complete() bool { return errors.Is(c.ended, io.EOF) && !c.stream.Growing }

// start reads up to the first record.
func (c *Cutter) start(ctx context.Context) (err error) {
	if c.input == nil {
		if c.input, err = c.stream.Open(0); err != nil {
			return err
		}
	}
	for c.format == nil {
		if err := c.more(ctx); errors.Is(err, io.EOF) && c.stream.Resume.Offset > int64(len(c.pending.data)) {
			return ErrChanged
		} else if err != nil {
			return err
		}
		format, skip, err := c.stream.Codec.Start(c.pending.data, c.complete())
		if err != nil {
			return fmt.Errorf("%s: %w", c.stream.Name, err)
		}
		if format != nil {
			c.format, c.header = format, bytes.Clone(c.pending.data[:skip])
			c.discard(skip)
		}
	}
	return nil
}

func (c *Cutter) resume(ctx context.Context) error {
	trusted, want := c.stream.Trusted, c.stream.Resume
	if trusted.Offset > c.mark.Offset+int64(len(c.pending.data)) {
		input, err := c.stream.Open(trusted.Offset)
		if err != nil {
			return err
		}
		_ = c.input.Close()
		c.input, c.ended, c.mark, c.pending.data = input, nil, trusted, c.pending.data[:0]
	}
	for {
		c.discard(int(max(0, min(want.Offset-c.mark.Offset, int64(len(c.pending.data))))))
		if c.mark.Offset >= want.Offset && (len(c.pending.data) > 0 || c.ended != nil || !want.Open) {
			break
		}
		if err := c.more(ctx); errors.Is(err, io.EOF) {
			return ErrChanged
		} else if err != nil {
			return err
		}
	}
	// A line that was taken as whole must not turn out to have more.
	continued := want.Open && want.Offset > int64(len(c.header)) &&
		len(c.pending.data) > 0 && c.pending.data[0] != '\n' && c.pending.data[0] != '\r'
	if want.Offset > 0 && (c.mark != want || continued) {
		return ErrChanged
	}
	if want.Open && want.Offset > int64(len(c.header)) {
		c.discard(lineEnd(c.pending.data))
	}
	c.resumed = true
	return nil
}

func lineEnd(data []byte) int {
	return len(data) - len(bytes.TrimPrefix(bytes.TrimPrefix(data, []byte{'\r'}), []byte{'\n'}))
}

func (c *Cutter) discard(n int) {
	data := c.pending.data
	c.pass(data[:n])
	if n > 0 {
		c.pending.data = data[:copy(data, data[n:])]
	}
}

// more adds to what is pending. The end of the input is an error only from the call after the one that met it.
func (c *Cutter) more(ctx context.Context) error {
	if c.ended != nil {
		return c.ended
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	data := c.pending.data
	if len(data) > formats.MaxRecordSize {
		return fmt.Errorf("%s:%d: %w", c.stream.Name, c.mark.Lines+1, formats.ErrTooLarge)
	}
	// A long record is likely to be followed by another, which is then found in one go.
	size := min(max(connectors.ChunkSize, c.lineSize+c.lineSize/16), formats.MaxRecordSize)
	for size <= len(data) {
		size = min(2*size, formats.MaxRecordSize+len("\r\n"))
	}
	data = slices.Grow(data, size-len(data))
	n, err := c.input.Fill(ctx, data[len(data):size], len(data) >= connectors.ChunkSize)
	c.pending.data = data[:len(data)+n]
	switch {
	case err == nil || errors.Is(err, ctx.Err()):
		return err
	case errors.Is(err, io.EOF):
		c.ended = io.EOF
	default:
		c.ended = fmt.Errorf("reading %s: %w", c.stream.Name, err)
	}
	return nil
}

func (c *Cutter) cut(n int) *piece {
	p := &piece{stream: &c.stream, format: c.format, header: c.header, buffer: c.pending, lines: c.mark.Lines}
	rest := p.data[n:]
	c.pending = newBuffer()
	c.pending.data = append(c.pending.data, rest...)
	p.data = p.data[:n]
	c.pass(p.data)
	return p
}

// Close releases the input. Chunks stay valid.
func (c *Cutter) Close() error {
	c.pending.release()
	if c.input == nil {
		return nil
	}
	return c.input.Close()
}
