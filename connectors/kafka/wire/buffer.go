package wire

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"sync"
	"sync/atomic"
)

// Buffer is the memory that a fetch read one partition's batches into. It is reused once all who hold it have let go,
// which spares the clearing and collecting of every byte that is read.
type Buffer struct {
	data    []byte
	holders atomic.Int32
}

// buffers has a pool for each power of two.
var buffers [32]sync.Pool

func newBuffer(size int) *Buffer {
	class := bits.Len(uint(size - 1))
	b, _ := buffers[class].Get().(*Buffer)
	if b == nil {
		b = &Buffer{data: make([]byte, 1<<class)}
	}
	b.data = b.data[:size]
	b.holders.Store(1)
	return b
}

// Hold adds a holder.
func (b *Buffer) Hold() { b.holders.Add(1) }

// Release ends one holder's use of the batches.
func (b *Buffer) Release() {
	if b.holders.Add(-1) == 0 {
		buffers[bits.Len(uint(cap(b.data)-1))].Put(b)
	}
}

// payload is a field of bytes that kafka-go lets us read ourselves.
type payload struct{ buffer *Buffer }

func (p *payload) bytes() []byte {
	if p.buffer == nil {
		return nil
	}
	return p.buffer.data
}

func (p *payload) ReadFrom(r io.Reader) (int64, error) {
	var size int32
	if err := binary.Read(r, bigEndian, &size); err != nil || size <= 0 {
		return 4, err
	}
	p.buffer = newBuffer(int(size))
	n, err := io.ReadFull(r, p.buffer.data)
	return 4 + int64(n), err
}

// WriteTo is there because kafka-go prepares to encode every type that it decodes.
func (*payload) WriteTo(io.Writer) (int64, error) { return 0, errors.ErrUnsupported }
