package kafka

import (
	"encoding/binary"
	"errors"

	"github.com/segmentio/kafka-go/compress"

	"github.com/weirstream/weir/connectors/kafka/wire"
)

// A unit is what a worker makes of a batch of rows: record batches, each after
// the length and name of its topic and the index of its partition. Checkpoints store units.

const (
	// defaultBatchBytes fits the default limit of every broker from Kafka 2.2 on.
	defaultBatchBytes = 1_000_000
	// A batch smaller than this is not worth a round trip. It is left
	// uncompressed, for the sender to merge with its neighbours.
	smallBatchBytes = 32 << 10
)

// unitBuilder sorts records into batches by partition.
type unitBuilder struct {
	codec compress.Compression
	limit int
	unit  []byte
	open  map[wire.Partition]*partitionBuilder
	used  []*partitionBuilder
	err   error
}

type partitionBuilder struct {
	wire.Builder
	partition wire.Partition
}

func (u *unitBuilder) builder(partition wire.Partition) *partitionBuilder {
	b := u.open[partition]
	if b == nil {
		if u.open == nil {
			u.open = map[wire.Partition]*partitionBuilder{}
		}
		b = &partitionBuilder{partition: partition}
		u.open[partition] = b
	}
	return b
}

func (u *unitBuilder) add(b *partitionBuilder, time int64, key, value, headers []byte) {
	if b.Size() == 0 {
		u.used = append(u.used, b)
	} else if !b.Fits(len(key)+len(value)+len(headers), u.limit) {
		u.seal(b)
	}
	b.Add(time, key, value, headers)
}

func (u *unitBuilder) seal(b *partitionBuilder) {
	codec := u.codec
	if b.Size() < smallBatchBytes {
		codec = compress.None
	}
	unit := append(append(u.unit, byte(len(b.partition.Topic))), b.partition.Topic...)
	unit, err := b.Finish(binary.BigEndian.AppendUint32(unit, uint32(b.partition.Index)), codec)
	u.unit, u.err = unit, errors.Join(u.err, err)
}

// finish returns the unit, which is valid until the next add.
func (u *unitBuilder) finish() ([]byte, error) {
	for _, b := range u.used {
		u.seal(b)
	}
	unit, err := u.unit, u.err
	u.unit, u.used, u.err = u.unit[:0], u.used[:0], nil
	return unit, err
}

func eachBatch(unit []byte, visit func(wire.Partition, wire.Batch) error) error {
	var partition wire.Partition
	for len(unit) > 0 {
		nameEnd := 1 + int(unit[0])
		batch, rest, _ := wire.CutBatch(unit[min(nameEnd+4, len(unit)):])
		if batch == nil {
			return errors.New("the spooled rows are not Kafka records: the checkpoint is of another kind of sink")
		}
		if partition.Topic != string(unit[1:nameEnd]) {
			partition.Topic = string(unit[1:nameEnd])
		}
		partition.Index = int32(binary.BigEndian.Uint32(unit[nameEnd:]))
		if err := visit(partition, batch); err != nil {
			return err
		}
		unit = rest
	}
	return nil
}
