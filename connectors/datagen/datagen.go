// Package datagen is Flink's datagen connector: a source of random or numbered rows.
package datagen

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// Connector is the datagen connector.
var Connector = connectors.Connector{Name: "datagen", NewSource: newSource}

const (
	partition = "datagen"
	endless   = math.MaxInt64
	// tick is the shortest pause, so that a high rate comes in batches.
	tick = 10 * time.Millisecond
	// burst is how much of the time lost to a slow sink is made up for.
	burst = time.Second
)

type source struct {
	table  *plan.Table
	fields []field // of the columns that are used
	rate   float64
	// rows is the number of all rows, and perChunk the most in a chunk.
	rows, perChunk int64

	// A row's values derive from the seed and its number, so a resumed job makes the same rows again.
	seed uint64
	next int64
	// due is when the next row is.
	due       time.Time
	announced bool
}

func newSource(t *plan.Table, opts options.Set) (connectors.Source, error) {
	opts.Accept("scan.parallelism")
	s := &source{
		table: t,
		rate:  options.Parse(opts, "rows-per-second", 10_000, parseRate),
		rows:  opts.Int("number-of-rows", endless, 0, endless),
	}
	size := 8.0
	for _, column := range t.Columns {
		if column.Metadata != "" {
			return nil, fmt.Errorf("column %q: datagen has no metadata", column.Name)
		}
		f := newField(column.Type, opts.Under("fields."+column.Name+"."), t.Zone)
		s.rows = min(s.rows, f.rows)
		if !column.Unused {
			f.salt = xxh3.HashString(column.Name)
			s.fields, size = append(s.fields, f), size+f.size
		}
	}
	if size > formats.MaxRecordSize {
		return nil, fmt.Errorf("with these lengths a row would be over the limit of %s", options.FormatSize(formats.MaxRecordSize))
	}
	s.perChunk = max(1, int64(connectors.ChunkSize/size))
	return s, opts.Err()
}

func parseRate(text string) (float64, error) {
	rate, err := strconv.ParseFloat(text, 64)
	if err != nil || !(rate >= 1e-6) {
		return 0, errors.New("must be a number above zero, such as 1000, or 0.2 for a row every five seconds")
	}
	return rate, nil
}

func (s *source) Info() connectors.SourceInfo {
	return connectors.SourceInfo{Identity: "datagen", Guarantee: connectors.ExactlyOnce, Bounded: s.rows != endless}
}

func (s *source) Open(_ context.Context, env connectors.Env, resume []connectors.Position) ([]connectors.Position, error) {
	s.seed, s.due = xxh3.HashString(env.Run+"/"+env.Step), time.Now()
	if len(resume) > 0 {
		s.next = resume[0].Offset
	}
	return s.position(), nil
}

func (s *source) position() []connectors.Position {
	return []connectors.Position{{Partition: partition, Offset: s.next}}
}

func (s *source) Read(ctx context.Context) (connectors.Chunk, error) {
	if !s.announced {
		s.announced = true
		return connectors.Chunk{Partition: partition, Live: []connectors.Partition{{Name: partition}}}, nil
	}
	if s.next >= s.rows {
		return connectors.Chunk{}, io.EOF
	}
	if ready := time.Since(s.due).Seconds() * s.rate; ready < float64(min(s.perChunk, s.rows-s.next)) {
		if err := retry.Sleep(ctx, max(time.Until(s.due), min(tick, s.timeFor(s.perChunk)))); err != nil {
			return connectors.Chunk{}, err
		}
	}
	now := time.Now()
	if oldest := now.Add(-burst); s.due.Before(oldest) {
		s.due = oldest
	}
	count := min(1+int64(min(now.Sub(s.due).Seconds()*s.rate, float64(s.perChunk-1))), s.rows-s.next)
	chunk := &rows{source: s, first: s.next, count: int(count), now: now.UnixMicro()}
	s.next, s.due = s.next+count, s.due.Add(s.timeFor(count))
	return connectors.Chunk{
		Partition: partition, Records: chunk, Progress: s.position(), Bytes: count * connectors.ChunkSize / s.perChunk,
	}, nil
}

func (s *source) timeFor(rows int64) time.Duration {
	return time.Duration(min(float64(rows)/s.rate, 1e9) * float64(time.Second))
}

func (*source) Commit(context.Context, []connectors.Position) error { return nil }

func (*source) Close() error { return nil }

// rows is a chunk. The worker that decodes it makes the values.
type rows struct {
	*source
	first, now int64
	count      int
}

func (r *rows) Decode(w *plan.Worker, _ plan.Fail) (*record.Batch, int, error) {
	b := plan.Local(w, r.source, func() *record.Batch { return record.NewBatch(r.table.Schema()) })
	r.generate(b, r.first, r.count)
	return b, r.count, nil
}

func (r *rows) generate(b *record.Batch, first int64, count int) {
	b.Reset()
	b.Len, b.Origins = count, record.Sequence(b.Origins, 0, count)
	var state rand.PCG
	d := draw{Rand: rand.New(&state), now: r.now}
	for i, f := range r.fields {
		for d.row = first; d.row < first+int64(count); d.row++ {
			const golden = 0x9e3779b97f4a7c15 // spreads neighbouring numbers
			state.Seed(r.seed^f.salt, uint64(d.row)*golden)
			f.append(b.Columns[i], &d)
		}
	}
}

func (r *rows) Describe(index int) connectors.Original {
	row, schema := r.first+int64(index), r.table.Schema()
	b := record.NewBatch(schema)
	r.generate(b, row, 1)
	return connectors.Original{Place: fmt.Sprintf("datagen row %d", row+1), Data: formats.AppendJSON(nil, schema, b, 0)}
}

func (*rows) Release() {}
