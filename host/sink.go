package host

import (
	"slices"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/operators"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// sinkStep encodes rows in parallel, and writes them in chunk order.
type sinkStep struct {
	*node
	out  *output
	turn turn
}

func (s *sinkStep) push(p *pass, f flow) error {
	if batch := s.fit(p, f.batch); batch.Len > 0 {
		failures := p.failures(s.node, batch)
		payload, err := s.encode(failures, f.timeline)
		if err != nil {
			return failures.explain(err)
		}
		written := int64(batch.Len - len(failures.list))
		failures.file()
		if err := p.await(&s.turn, p.number); err != nil {
			return err
		}
		if err := s.out.write(p.job.ctx, payload); err != nil {
			return err
		}
		s.rowsOut.Add(written)
		s.out.rows.Add(written)
		if p.job.config.Sample {
			s.out.sample(batch, p.now)
		}
	}
	if !f.last {
		return nil
	}
	if relay, ok := s.out.sink.(connectors.Relay); ok {
		if err := p.await(&s.turn, p.number); err != nil {
			return err
		}
		if relay.Reach(p.progress(f.timeline)) {
			p.job.stats.changed.Store(true)
		}
	}
	s.turn.leave(p.number)
	return nil
}

func (s *sinkStep) encode(f *failures, timeline *operators.Timeline) (payload any, err error) {
	if relay, ok := s.out.sink.(connectors.Relay); ok {
		return relay.Relay(&f.pass.worker, f.batch, provenance{f, timeline}, f.add)
	}
	return s.out.sink.Encode(&f.pass.worker, f.batch, f.add)
}

type fitting struct {
	rows  []int32
	batch *record.Batch
}

// fit takes the -U out of a changelog for a sink that has no use for it. To a keyed sink a retraction is a delete,
// unless the next row replaces the same key.
func (s *sinkStep) fit(p *pass, b *record.Batch) *record.Batch {
	mode := accepts(s.out)
	if mode != connectors.Upserts && mode != connectors.Updates || !slices.ContainsFunc(b.Changes, record.Change.Retracts) {
		return b
	}
	f := plan.Local(&p.worker, s, func() *fitting { return &fitting{batch: record.NewBatch(s.in)} })
	key := b.Pick(s.out.info.Key)
	f.rows = f.rows[:0]
	for row, change := range b.Changes {
		replaced := change == record.UpdateBefore
		if mode == connectors.Upserts {
			replaced = change.Retracts() && row+1 < b.Len && !b.Changes[row+1].Retracts() && key.SameRow(row, key, row+1)
		}
		if !replaced {
			f.rows = append(f.rows, int32(row))
		}
	}
	f.batch.Reset()
	f.batch.Gather(b, f.rows)
	for row, change := range f.batch.Changes {
		if change == record.UpdateBefore {
			f.batch.Changes[row] = record.Delete
		}
	}
	return f.batch
}

// Samples are few and short, so that watching a job costs it nothing.
const (
	sampleRows     = 20
	sampleBytes    = 1000
	sampleInterval = 200 // milliseconds
)

func (out *output) sample(b *record.Batch, now int64) {
	out.mu.Lock()
	defer out.mu.Unlock()
	if b.Len > sampleRows && now-out.sampledAt < sampleInterval || now == out.sampledAt && len(out.recent) == sampleRows {
		return
	}
	out.sampledAt = now
	for row := max(0, b.Len-sampleRows); row < b.Len; row++ {
		var text []byte
		if len(b.Changes) > 0 {
			text = append([]byte(b.Changes[row].String()), ' ')
		}
		out.remember(formats.AppendJSON(text, out.step.Schema, b, row))
	}
}

// remember adds to the samples. The caller holds the lock.
func (out *output) remember(text []byte) {
	if len(out.recent) == sampleRows {
		out.recent = slices.Delete(out.recent, 0, 1)
	}
	if len(text) > sampleBytes {
		text = append(text[:sampleBytes:sampleBytes], "…"...)
	}
	out.recent = append(out.recent, string(text))
}

func (out *output) samples() []string {
	out.mu.Lock()
	defer out.mu.Unlock()
	return slices.Clone(out.recent)
}
