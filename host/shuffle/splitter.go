package shuffle

import (
	"fmt"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/kafka"
	"github.com/weirstream/weir/operators"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// splitter turns batches into pieces. Each worker has one.
type splitter struct {
	cargo
	sink       *sink
	router     *operators.Router
	packer     *kafka.Packer
	combiner   *combiner
	stragglers []int32
	piece      []byte
}

func (s *sink) newSplitter() *splitter {
	r := s.route
	return &splitter{
		cargo: *newCargo(r.Schema), sink: s,
		router: operators.NewRouter(r.To, r.Schema, r.Partitions), packer: r.Brokers.NewPacker(r.Topic),
	}
}

func (sp *splitter) keepOriginal(row int32, original connectors.Original) {
	if original.Data != nil && len(original.Data) < largestRecord/4 {
		sp.originals[row] = original
	}
}

func (sp *splitter) split(b *record.Batch, fail plan.Fail) ([]byte, error) {
	sp.Batch = b
	h := sp.sink.header()
	for partition, part := range sp.router.Spread(b) {
		if err := sp.pack(h, partition, part.Rows, fail); err != nil {
			return nil, err
		}
	}
	return sp.packer.Finish()
}

func (sp *splitter) pack(h header, partition int, rows []int32, fail plan.Fail) error {
	const largestRow = largestRecord - 1<<10
	if len(rows) == 0 {
		return nil
	}
	if len(rows) <= pieceRows {
		sp.piece = sp.appendPiece(sp.piece[:0], h, rows)
		switch size := len(sp.piece); {
		case len(rows) == 1 && size > largestRow:
			return fail(int(rows[0]), fmt.Errorf("the row takes %s, and a cluster can pass at most %s to a keyed step",
				options.FormatSize(int64(size)), options.FormatSize(largestRecord)))
		case len(rows) == 1 || size <= pieceBytes:
			sp.packer.Add(partition, sp.piece)
			return nil
		}
	}
	half := len(rows) / 2
	if half > 1 && sp.paired(rows, half) {
		half--
	}
	if err := sp.pack(h, partition, rows[:half], fail); err != nil {
		return err
	}
	return sp.pack(h, partition, rows[half:], fail)
}
