package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/segmentio/kafka-go/compress"

	"github.com/weirstream/weir/record"
)

// Batch is a record batch in Kafka's format 2, as it is on the wire.
type Batch []byte

// Where the fields of a batch's header are.
const (
	atLength        = 8
	atLeaderEpoch   = 12
	atMagic         = 16
	atChecksum      = 17
	atAttributes    = 21
	atLastDelta     = 23
	atFirstTime     = 27
	atMaxTime       = 35
	atProducerID    = 43
	atProducerEpoch = 51
	atSequence      = 53
	atCount         = 57
	headerSize      = 61
)

// The bits of a batch's attributes.
const (
	codecBits        = 7
	logAppendTimeBit = 1 << 3
	transactionalBit = 1 << 4
	controlBit       = 1 << 5
)

// maxExpandedSize is the most that a compressed batch may expand to.
const maxExpandedSize = 256 << 20

var (
	bigEndian    = binary.BigEndian
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	errMalformed = errors.New("the record batch is malformed")
)

// CutBatch returns the first batch of data and what follows it. The batch is
// nil if data ends inside it, as the answer to a fetch may.
func CutBatch(data []byte) (batch Batch, rest []byte, err error) {
	if len(data) <= atMagic {
		return nil, nil, nil
	}
	size := atLeaderEpoch + int(bigEndian.Uint32(data[atLength:]))
	switch {
	case data[atMagic] < 2:
		return nil, nil, errors.New("the records are in the format of Kafka 0.10 or earlier, which weir does not read; start at a later offset")
	case data[atMagic] > 2 || size < headerSize:
		return nil, nil, errMalformed
	case size > len(data):
		return nil, nil, nil
	}
	return Batch(data[:size]), data[size:], nil
}

func (b Batch) int64At(at int) int64 { return int64(bigEndian.Uint64(b[at:])) }
func (b Batch) int32At(at int) int32 { return int32(bigEndian.Uint32(b[at:])) }
func (b Batch) has(bit byte) bool    { return b[atAttributes+1]&bit != 0 }

// BaseOffset is the offset at which the batch starts.
func (b Batch) BaseOffset() int64 { return b.int64At(0) }

// NextOffset is the offset after the batch, even if compaction has removed its last records.
func (b Batch) NextOffset() int64 { return b.BaseOffset() + int64(b.int32At(atLastDelta)) + 1 }

// Count is the number of records.
func (b Batch) Count() int { return int(b.int32At(atCount)) }

// LeaderEpoch is that of the leader that stored the batch.
func (b Batch) LeaderEpoch() int32 { return b.int32At(atLeaderEpoch) }

// LogAppendTime reports whether the broker, not the producer, gave the records their time.
func (b Batch) LogAppendTime() bool { return b.has(logAppendTimeBit) }

// Codec is how the records are compressed.
func (b Batch) Codec() compress.Compression {
	return compress.Compression(b[atAttributes+1] & codecBits)
}

// Verify checks the batch against its checksum.
func (b Batch) Verify() error {
	if crc32.Checksum(b[atAttributes:], castagnoli) != bigEndian.Uint32(b[atChecksum:]) {
		return errors.New("the record batch does not match its checksum")
	}
	return nil
}

// Record is one record of a batch. Its spans are of the Data of its Records.
type Record struct {
	Offset, Time int64
	// Headers is still encoded; see EachHeader.
	Key, Value, Headers record.Span
	NullKey, NullValue  bool
}

// Records holds the records of any number of batches.
type Records struct {
	Data []byte
	List []Record
	// spare is r's own memory while Data is borrowed.
	spare    []byte
	borrowed bool
}

// Reset empties r and keeps its memory.
func (r *Records) Reset() {
	if r.borrowed {
		r.Data, r.borrowed = r.spare, false
	}
	r.Data, r.List = r.Data[:0], r.List[:0]
}

// Borrow makes an empty r ready for batches that are in order in one Buffer. If none is compressed, Add then leaves
// their records where they are.
func (r *Records) Borrow(batches []Batch) {
	if !slices.ContainsFunc(batches, func(b Batch) bool { return b.Codec() != compress.None }) {
		r.spare, r.Data, r.borrowed = r.Data, batches[0][:0], true
	}
}

// Bytes returns a span of Data, or nil if null is set.
func (r *Records) Bytes(s record.Span, null bool) []byte {
	if null {
		return nil
	}
	return r.Data[s.Start : s.Start+s.Len]
}

// Add copies or decompresses the records of b to the end of r.
func (r *Records) Add(b Batch) error {
	start := len(r.Data)
	if r.borrowed {
		// Slices of one array end together, so their capacities say how far apart they start.
		at := cap(r.Data) - cap(b)
		start, r.Data = at+headerSize, r.Data[:at+len(b)]
	} else if b.Codec() == compress.None {
		r.Data = append(r.Data, b[headerSize:]...)
	} else if err := r.expand(b); err != nil {
		return err
	}
	if len(r.Data) > math.MaxInt32 {
		return errors.New("the record batches expand to over 2 GB")
	}
	return r.parse(b, start)
}

func (r *Records) expand(b Batch) error {
	codec := b.Codec().Codec()
	if codec == nil {
		return fmt.Errorf("compression type %d is unknown", int(b.Codec()))
	}
	reader := codec.NewReader(bytes.NewReader(b[headerSize:]))
	defer reader.Close()
	buffer := bytes.NewBuffer(r.Data)
	size, err := buffer.ReadFrom(io.LimitReader(reader, maxExpandedSize+1))
	r.Data = buffer.Bytes()
	switch {
	case err != nil:
		return fmt.Errorf("decompressing %s: %w", codec.Name(), err)
	case size > maxExpandedSize:
		return fmt.Errorf("the record batch expands to over %d MB", maxExpandedSize>>20)
	}
	return nil
}

// parse lists the records of b, which are all of Data from at on.
func (r *Records) parse(b Batch, at int) error {
	data, base, firstTime, timeScale := r.Data, b.BaseOffset(), b.int64At(atFirstTime), int64(1)
	if b.LogAppendTime() {
		firstTime, timeScale = b.int64At(atMaxTime), 0
	}
	const smallestRecord = 7
	count := b.Count()
	if count < 0 || count > (len(data)-at)/smallestRecord {
		return errMalformed
	}
	r.List = slices.Grow(r.List, count)
	list := r.List[len(r.List):][:count]
	for i := range list {
		var length, timeDelta, offsetDelta, keyLength, valueLength int64
		var short bool
		if length, at, short = shortVarint(data, at); !short {
			length, at = varint(data, at)
		}
		if length < 0 || length > int64(len(data)-at) {
			return errMalformed
		}
		end := at + int(length)
		if timeDelta, at, short = shortVarint(data, at+1); !short {
			timeDelta, at = varint(data, at)
		}
		if offsetDelta, at, short = shortVarint(data, at); !short {
			offsetDelta, at = varint(data, at)
		}
		if keyLength, at, short = shortVarint(data, at); !short {
			keyLength, at = varint(data, at)
		}
		if keyLength > length {
			return errMalformed
		}
		out := &list[i]
		out.Offset, out.Time = base+offsetDelta, firstTime+timeDelta*timeScale
		out.Key, out.NullKey = record.Span{Start: uint32(at), Len: uint32(max(keyLength, 0))}, keyLength < 0
		if valueLength, at, short = shortVarint(data, at+int(max(keyLength, 0))); !short {
			valueLength, at = varint(data, at)
		}
		out.Value, out.NullValue = record.Span{Start: uint32(at), Len: uint32(max(valueLength, 0))}, valueLength < 0
		if at += int(max(valueLength, 0)); valueLength > length || at >= end {
			return errMalformed
		}
		out.Headers, at = record.Span{Start: uint32(at), Len: uint32(end - at)}, end
	}
	r.List = r.List[:len(r.List)+count]
	return nil
}

// shortVarint is varint for the usual number, of one or two bytes, and is small enough to be inlined.
func shortVarint(data []byte, at int) (value int64, next int, ok bool) {
	if uint(at+1) >= uint(len(data)) {
		return 0, at, false
	}
	if value = int64(data[at]); value >= 0x80 {
		if data[at+1] >= 0x80 {
			return 0, at, false
		}
		at++
		value += int64(data[at])<<7 - 0x80
	}
	return value>>1 ^ -(value & 1), at + 1, true
}

// varint reads a zigzag number. If there is none, the position returned is past the end of data.
func varint(data []byte, at int) (value int64, next int) {
	var bits uint64
	for shift := uint(0); uint(at) < uint(len(data)) && shift < 64; shift += 7 {
		c := data[at]
		bits |= uint64(c&0x7f) << shift
		if at++; c < 0x80 {
			return int64(bits>>1) ^ -int64(bits&1), at
		}
	}
	return 0, len(data) + 1
}

// EachHeader calls visit with each header of a record. A null value is nil.
func EachHeader(encoded []byte, visit func(key, value []byte)) error {
	count, at := varint(encoded, 0)
	for range count {
		var parts [2][]byte
		for i := range parts {
			var length int64
			if length, at = varint(encoded, at); max(length, 0) > int64(len(encoded)-at) {
				return errors.New("the record's headers are malformed")
			}
			if length >= 0 {
				parts[i], at = encoded[at:at+int(length)], at+int(length)
			}
		}
		visit(parts[0], parts[1])
	}
	return nil
}
