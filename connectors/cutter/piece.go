package cutter

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// buffer is the memory of one chunk.
type buffer struct {
	data    []byte
	records []record.Span
}

var buffers = sync.Pool{New: func() any { return &buffer{data: make([]byte, 0, connectors.ChunkSize+formats.Spare)} }}

func newBuffer() *buffer { return buffers.Get().(*buffer) }

func (b *buffer) release() {
	b.data = b.data[:0]
	buffers.Put(b)
}

// piece is the records of a chunk.
type piece struct {
	*buffer
	stream *Stream
	format formats.Format
	header []byte
	// lines counts the line ends before data[counted]. Describe moves both, so many failures cost one pass.
	lines   int64
	counted uint32
}

func (p *piece) Decode(w *plan.Worker, fail plan.Fail) (*record.Batch, int, error) {
	decoder := p.stream.Codec.FileDecoder(w, p.format)
	p.records = decoder.Split(p.records[:0], p.data)
	rows, err := formats.DecodeInPlace(decoder, p.data, p.records, fail)
	if err != nil {
		return nil, 0, err
	}
	return p.stream.Codec.Join(w, rows, p.stream.Fill), len(p.records), nil
}

func (p *piece) Describe(index int) connectors.Original {
	span := p.records[index]
	if span.Start >= p.counted {
		p.lines += int64(bytes.Count(p.data[p.counted:span.Start], []byte{'\n'}))
	} else {
		p.lines -= int64(bytes.Count(p.data[span.Start:p.counted], []byte{'\n'}))
	}
	p.counted = span.Start
	return connectors.Original{
		Place:  fmt.Sprintf("%s:%d", p.stream.Name, p.lines+1),
		Data:   p.data[span.Start:][:span.Len:span.Len],
		Header: bytes.TrimPrefix(p.header, []byte("\uFEFF")),
	}
}

func (p *piece) Release() {
	p.release()
	p.buffer = nil
}
