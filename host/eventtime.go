package host

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/operators"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// The years 0000 to 9999, in epoch milliseconds.
const (
	earliestTime = -62167219200000
	latestTime   = 253402300799999
)

// timeStep gives rows their event time, and works out the watermark after each record of the chunk.
type timeStep struct {
	*node
	op      *plan.Time
	source  *plan.Step
	endless bool
	turn    turn
	clock   *clock
}

func (j *Job) newTimeStep(n *node, op *plan.Time, source *input) *timeStep {
	idle := cmp.Or(source.info.IdleTimeout, j.config.IdleTimeout)
	if op.Watermark == plan.BySource {
		idle = math.MaxInt64 // Such a source moves the watermark of an idle partition itself.
	}
	t := &timeStep{node: n, op: op, source: source.step, endless: !source.info.Bounded, clock: newClock(idle.Milliseconds(), source.info)}
	source.clock.CompareAndSwap(nil, t.clock)
	return t
}

// field says where the time comes from. State that was built on another field is refused.
func (t *timeStep) field() string {
	if t.op.Watermark == plan.BySource {
		return ""
	}
	field := t.in[t.op.Column]
	if field.Type.Kind.IsTimestamp() {
		return record.LooseName(field.Name)
	}
	return record.LooseName(field.Name) + " in units of " + cmp.Or(t.op.Unit, time.Millisecond).String()
}

// stamping is what one worker keeps for a timeStep.
type stamping struct {
	times    []int64
	good     []int32
	kept     *record.Batch
	timeline operators.Timeline
	// begun says that the chunk's timeline has been started, and through how much of it is final.
	begun   bool
	through int
}

func (t *timeStep) push(p *pass, f flow) error {
	s := plan.Local(&p.worker, t, func() *stamping { return &stamping{kept: record.NewBatch(t.in)} })
	batch, err := t.stamp(p, s, f.batch)
	if err != nil {
		return err
	}
	if err := p.await(&t.turn, p.number); err != nil {
		return err
	}
	t.advance(p, s, batch, f.last)
	if f.last {
		t.turn.leave(p.number)
	}
	return p.send(t.node, flow{batch, &s.timeline, f.last})
}

// stamp returns the rows that have a usable time, with that time.
func (t *timeStep) stamp(p *pass, s *stamping, in *record.Batch) (*record.Batch, error) {
	if t.op.Watermark == plan.BySource {
		return in, nil
	}
	column := in.Columns[t.op.Column]
	s.times = slices.Grow(s.times[:0], in.Len)[:in.Len]
	t.milliseconds(s.times, column)
	latest := int64(latestTime)
	if t.endless {
		latest = p.now + (24 * time.Hour).Milliseconds()
		if column.Type.Kind == record.Timestamp && t.op.Zone != nil {
			latest = record.WallClock(latest*1000, t.op.Zone) / 1000
		}
	}
	stamped := *in
	stamped.Times = s.times
	if !slices.Contains(column.Nulls, true) && allWithin(s.times, earliestTime, latest) {
		return &stamped, nil
	}
	failures := p.failures(t.node, in)
	s.good = s.good[:0]
	for row := range in.Len {
		if allWithin(s.times[row:][:1], earliestTime, latest) && !column.IsNull(row) {
			s.good = append(s.good, int32(row))
		} else if err := failures.add(row, t.fault(column, row, s.times[row])); err != nil {
			return nil, err
		}
	}
	failures.file()
	s.kept.Reset()
	s.kept.Gather(&stamped, s.good)
	return s.kept, nil
}

func allWithin(times []int64, earliest, latest int64) bool {
	return !slices.ContainsFunc(times, func(at int64) bool { return uint64(at-earliest) > uint64(latest-earliest) })
}

// milliseconds sets times to each value as epoch milliseconds, or to StartOfTime for one that is no time.
func (t *timeStep) milliseconds(times []int64, column *record.Vector) {
	unit := cmp.Or(t.op.Unit, time.Millisecond)
	switch kind := column.Type.Kind; {
	case kind.IsTimestamp():
		for row, micros := range column.Ints[:len(times)] {
			times[row] = floorDiv(micros, 1000)
		}
	case kind.InInts() && unit == time.Millisecond:
		copy(times, column.Ints)
	case kind.InInts():
		for row := range times {
			times[row] = scaleTime(column.Ints[row], unit)
		}
	default:
		for row := range times {
			times[row] = parseTime(column, row, unit)
		}
	}
}

func floorDiv(n, d int64) int64 { return (n - (n>>63)&(d-1)) / d }

func scaleTime(n int64, unit time.Duration) int64 {
	if unit < time.Millisecond {
		return floorDiv(n, int64(time.Millisecond/unit))
	}
	return min(max(n, earliestTime-1), latestTime+1) * min(unit.Milliseconds(), 1000)
}

// parseTime reads a float, or text that is a number of units or a timestamp.
func parseTime(column *record.Vector, row int, unit time.Duration) int64 {
	var number float64
	if column.Type.Kind.IsFloat() {
		number = column.Floats[row]
	} else if !column.Type.Kind.InData() {
		return record.StartOfTime
	} else if text := column.Bytes(row); len(text) >= 10 && text[4] == '-' {
		micros, err := record.ParseTimestamp(text, record.TimestampLTZ, nil)
		if err != nil {
			return record.StartOfTime
		}
		return floorDiv(micros, 1000)
	} else if n, err := record.ParseInt(text, record.Int64); err == nil {
		return scaleTime(n, unit)
	} else if number, err = strconv.ParseFloat(column.Text(row), 64); err != nil {
		return record.StartOfTime
	}
	micros := number * float64(unit) / 1000
	if !(micros > -1e18 && micros < 1e18) {
		return record.StartOfTime
	}
	return floorDiv(int64(math.Round(micros)), 1000)
}

func (t *timeStep) fault(column *record.Vector, row int, ms int64) error {
	value := record.Quote(column.Print(nil, row))
	err := errors.New("has no value")
	switch {
	case column.IsNull(row):
	case ms == record.StartOfTime:
		err = fmt.Errorf("%s is not a time; write an integer since the epoch, or 2020-12-30 12:13:14.123", value)
	case ms < earliestTime || ms > latestTime:
		err = fmt.Errorf("%s is outside the years 0 to 9999; is its unit right (--time FIELD:s, ms, us or ns)?", value)
	default:
		err = fmt.Errorf("%s is more than a day ahead of the clock, and would close every window", value)
	}
	return fmt.Errorf("time field %q: %w", t.in[t.op.Column].Name, err)
}

// advance extends the chunk's timeline over the batch. A record's rows all meet the same watermark.
func (t *timeStep) advance(p *pass, s *stamping, b *record.Batch, last bool) {
	c := t.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.live == nil {
		c.live = p.Live
	}
	if !s.begun {
		s.timeline = operators.Timeline{Start: c.watermark, After: filled(s.timeline.After, p.moments(), c.watermark), Now: p.now, EventTime: true}
		s.begun, s.through = true, 0
	}
	after := s.timeline.After
	if timed, ok := p.Records.(connectors.Timed); ok && t.op.Watermark == plan.BySource {
		c.adopt(after, timed.Watermarks(), c.partition(p.Partition, p.now), p.now)
	} else if b.Len > 0 {
		own := c.partition(p.Partition, p.now)
		own.heard = p.now
		t.measureDisorder(own, b.Times)
		limit, _ := c.limit(own, p.now)
		t.mark(after, b, own)
		c.watermark = hold(after[s.through:], c.watermark, limit)
		s.through = int(b.Origins[b.Len-1])
	}
	if last {
		after[len(after)-1], s.timeline.Idle = c.endChunk(&p.task)
		s.begun = false
	}
}

// mark sets after, for each record that has a row, to the watermark of its own partition.
func (t *timeStep) mark(after []int64, b *record.Batch, own *partition) {
	reached := own.watermark
	switch t.op.Watermark {
	case plan.ByDelay:
		lag, times := t.op.Delay.Milliseconds()+1, b.Times[:len(b.Origins)]
		for row, origin := range b.Origins {
			reached = max(reached, times[row]-lag)
			after[origin] = reached
		}
	case plan.ByColumn:
		column := b.Columns[t.op.WatermarkColumn]
		for row, origin := range b.Origins {
			if !column.IsNull(row) {
				reached = max(reached, floorDiv(column.Ints[row], 1000))
			}
			after[origin] = reached
		}
	}
	own.watermark = reached
}

func (t *timeStep) measureDisorder(own *partition, times []int64) {
	newest, disorder := own.newest, t.clock.disorder
	for _, at := range times {
		newest = max(newest, at)
		disorder = max(disorder, newest-at)
	}
	own.newest, t.clock.newest, t.clock.disorder = newest, max(t.clock.newest, newest), disorder
}
