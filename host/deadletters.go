package host

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/filesystem"
	"github.com/weirstream/weir/host/checkpoint"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// deadLetters writes the records that could not be processed, in input order, to a sink that commits with the others.
type deadLetters struct {
	job *Job
	out *output
	// named says that the user chose the sink, and so wants failed records there too, not only late ones.
	named bool
	turn  turn
	// pending says that the current epoch has letters.
	pending bool

	failed, late atomic.Int64
	share        *failedShare

	mu     sync.Mutex
	parked []checkpoint.Parked
	// inherited counts the parked letters of an earlier process. If its commit did not get through, the sink refuses
	// their rows again.
	inherited map[string]int
}

const lettersStep = "dead letters"

func (j *Job) newDeadLetters() (*deadLetters, error) {
	d := &deadLetters{job: j, named: j.config.DeadLetters != nil, share: newFailedShare(j.config.MaxFailedShare)}
	var err error
	if d.named {
		d.out, err = lettersOutput(j.config.Connectors, j.config.DeadLetters.Options)
	} else {
		d.out, err = j.defaultLetters()
	}
	if err != nil {
		return nil, fmt.Errorf("dead letters: %w", err)
	}
	return d, nil
}

func (j *Job) defaultLetters() (*output, error) {
	if late := j.config.LateLetters; late != nil {
		return lettersOutput(j.config.Connectors, late.Options)
	}
	return lettersOutput([]connectors.Connector{filesystem.Connector}, map[string]string{
		"connector": filesystem.Connector.Name, "path": "dead-letters-" + j.config.Name + ".jsonl", "sink.mode": "append", "format": "text",
	})
}

func lettersOutput(all []connectors.Connector, settings map[string]string) (*output, error) {
	table := &plan.Table{
		Options: maps.Clone(settings), Module: true,
		Columns: []plan.Column{{Name: "letter", Type: record.Of(record.String)}},
	}
	return newOutput(all, &plan.Step{Name: lettersStep, Op: &plan.Sink{Table: table}, Schema: table.Schema()})
}

// write takes the letters of a chunk, in its turn.
func (d *deadLetters) write(p *pass) error {
	var lines [][]byte
	counted := -1
	for i := range p.letters {
		l := &p.letters[i]
		if l.Late && d.late.Add(1) == 1 {
			d.job.config.Log.Warn("a record came late; late records go to the dead letters", "place", l.Place, "to", d.out.info.Identity)
		} else if !l.Late && l.origin != counted {
			counted = l.origin
			d.count(l.Place, l.Cause)
			if err := d.share.fail(p.root.step.Name, min(l.origin+1, p.records), l.Place, l.Cause); err != nil {
				return err
			}
		}
		if l.withBroker {
			continue
		}
		line, err := l.encode()
		if err != nil {
			return err
		}
		lines = append(lines, line)
	}
	if lines == nil {
		return nil
	}
	return d.writeLines(d.job.ctx, &p.worker, lines)
}

func (d *deadLetters) writeLines(ctx context.Context, w *plan.Worker, lines [][]byte) error {
	batch := record.NewBatch(d.out.step.Schema)
	batch.Len, batch.Origins = len(lines), make([]int32, len(lines))
	for _, line := range lines {
		batch.Columns[0].AppendBytes(line)
	}
	payload, err := d.out.sink.Encode(w, batch, func(_ int, cause error) error { return cause })
	if err == nil {
		err = d.out.write(ctx, payload)
	}
	if err != nil {
		return fmt.Errorf("write the dead letters: %w", err)
	}
	d.pending = true
	d.out.rows.Add(int64(len(lines)))
	d.job.stats.changed.Store(true)
	if d.job.config.Sample {
		d.out.mu.Lock()
		defer d.out.mu.Unlock()
		for _, line := range lines[max(0, len(lines)-sampleRows):] {
			d.out.remember(line)
		}
	}
	return nil
}

func (d *deadLetters) count(place, cause string) {
	if d.failed.Add(1) == 1 {
		d.job.config.Log.Warn("a record failed; failed records go to the dead letters", "place", place, "cause", firstLine(cause))
	}
}

// reject takes a row that a sink's server refused. Its epoch may already be stored, so the letter is parked until the
// next barrier.
func (d *deadLetters) reject(step string, row []byte, cause error) error {
	if !d.named {
		return fmt.Errorf("step %s: %w; set --dead-letters to go on without the row %s", step, cause, record.Quote(row))
	}
	l := Letter{Step: step, Cause: cause.Error()}
	l.setOriginal(connectors.Original{Data: row})
	line, err := l.encode()
	if err == nil {
		err = d.park(line)
	}
	if err != nil {
		return err
	}
	d.job.stats.changed.Store(true)
	d.count("step "+step, cause.Error())
	return d.share.refuse("step "+step, cause.Error())
}

func (d *deadLetters) park(line []byte) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.inherited[string(line)] > 0 {
		d.inherited[string(line)]--
		return nil
	}
	parked := checkpoint.Parked{Letter: line}
	if d.job.store != nil {
		if parked, err = d.job.store.Park(d.job.ctx, line); err != nil {
			return err
		}
	}
	d.parked = append(d.parked, parked)
	return nil
}

func (d *deadLetters) inherit(parked []checkpoint.Parked) {
	d.parked, d.inherited = parked, map[string]int{}
	for _, p := range parked {
		d.inherited[string(p.Letter)]++
	}
}

// writeParked moves the parked letters into the current epoch, at a barrier, and returns their names.
func (d *deadLetters) writeParked(ctx context.Context) (names []string, err error) {
	d.share.barrier()
	d.mu.Lock()
	parked := d.parked
	d.parked, d.inherited = nil, nil
	d.mu.Unlock()
	if len(parked) == 0 {
		return nil, nil
	}
	var lines [][]byte
	for _, p := range parked {
		lines, names = append(lines, p.Letter), append(names, p.Name)
	}
	var w plan.Worker
	defer w.Close()
	return names, d.writeLines(ctx, &w, lines)
}
