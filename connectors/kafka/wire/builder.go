package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/segmentio/kafka-go/compress"
)

// NoHeaders is the encoded headers of a record that has none.
var NoHeaders = []byte{0}

// AppendHeaderCount begins a record's encoded headers.
func AppendHeaderCount(dst []byte, count int) []byte { return binary.AppendVarint(dst, int64(count)) }

// AppendField appends the key or the value of a header or a record. nil is null.
func AppendField(dst, field []byte) []byte {
	return append(binary.AppendVarint(dst, fieldLength(field)), field...)
}

func fieldLength(field []byte) int64 {
	if field == nil {
		return -1
	}
	return int64(len(field))
}

func varintSize(n int64) int { return (bits.Len64(uint64(n<<1^n>>63)|1) + 6) / 7 }

// Builder builds one batch after another. The zero value is ready.
type Builder struct {
	records            []byte
	count              int64
	firstTime, maxTime int64
}

// recordOverhead is the most that a record takes beside its key, value and headers.
const recordOverhead = 32

// Size is that of the batch so far, uncompressed, or 0 if it has no record.
func (b *Builder) Size() int {
	if b.count == 0 {
		return 0
	}
	return headerSize + len(b.records)
}

// Fits reports whether a record with so many bytes keeps the batch within limit. The first always fits.
func (b *Builder) Fits(size, limit int) bool {
	return b.count == 0 || headerSize+len(b.records)+recordOverhead+size <= limit
}

// Add adds a record. A nil key or value is null, and headers are already encoded.
func (b *Builder) Add(time int64, key, value, headers []byte) {
	if b.count == 0 {
		b.firstTime, b.maxTime = time, time
	}
	b.maxTime = max(b.maxTime, time)
	timeDelta := time - b.firstTime
	length := 1 + varintSize(timeDelta) + varintSize(b.count) +
		varintSize(fieldLength(key)) + len(key) + varintSize(fieldLength(value)) + len(value) + len(headers)
	out := append(binary.AppendVarint(b.records, int64(length)), 0)
	out = binary.AppendVarint(binary.AppendVarint(out, timeDelta), b.count)
	b.records = append(AppendField(AppendField(out, key), value), headers...)
	b.count++
}

// AddRecord adds a record of from.
func (b *Builder) AddRecord(from *Records, r *Record) {
	b.Add(r.Time, from.Bytes(r.Key, r.NullKey), from.Bytes(r.Value, r.NullValue), from.Bytes(r.Headers, false))
}

// Finish appends the batch to dst and starts the next. The producer's fields
// and the checksum are left for Producer.Send.
func (b *Builder) Finish(dst []byte, codec compress.Compression) ([]byte, error) {
	start := len(dst)
	dst = append(dst, make([]byte, headerSize)...)
	if codec == compress.None {
		dst = append(dst, b.records...)
	} else {
		buffer := bytes.NewBuffer(dst)
		writer := codec.Codec().NewWriter(buffer)
		_, err := writer.Write(b.records)
		if err := errors.Join(err, writer.Close()); err != nil {
			return nil, err
		}
		dst = buffer.Bytes()
	}
	batch := dst[start:]
	bigEndian.PutUint32(batch[atLength:], uint32(len(batch)-atLeaderEpoch))
	bigEndian.PutUint32(batch[atLeaderEpoch:], ^uint32(0))
	batch[atMagic], batch[atAttributes+1] = 2, byte(codec)
	bigEndian.PutUint32(batch[atLastDelta:], uint32(b.count-1))
	bigEndian.PutUint64(batch[atFirstTime:], uint64(b.firstTime))
	bigEndian.PutUint64(batch[atMaxTime:], uint64(b.maxTime))
	bigEndian.PutUint32(batch[atCount:], uint32(b.count))
	b.Reset()
	return dst, nil
}

// Reset drops the records that were added.
func (b *Builder) Reset() { b.records, b.count = b.records[:0], 0 }
