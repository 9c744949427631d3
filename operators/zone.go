package operators

import (
	"sort"
	"time"

	"github.com/weirstream/weir/record"
)

// zoneClock lets windows follow a zone's wall clock. It restates a batch's times and watermarks in wall-clock time, so
// that the windows know nothing of zones.
type zoneClock struct {
	zone *time.Location
	// From start up to end the wall clock is offset ahead, and at end it shows next.
	start, end, offset, next int64

	input        Input
	batch        record.Batch
	times, after []int64
	// The last answer of lastInstant.
	windowEnd, instant int64
	known              bool
}

func (z *zoneClock) wall(at int64) int64 {
	if at < z.start || at >= z.end {
		offsetAt := func(t time.Time) int64 {
			_, seconds := t.Zone()
			return int64(seconds) * 1000
		}
		t := time.UnixMilli(at).In(z.zone)
		z.start, z.end, z.offset, z.next = record.StartOfTime, record.EndOfTime, offsetAt(t), record.EndOfTime
		start, end := t.ZoneBounds()
		if !start.IsZero() {
			z.start = start.UnixMilli()
		}
		if end.After(t) {
			z.end, z.next = end.UnixMilli(), end.UnixMilli()+offsetAt(end)
		} else if !end.IsZero() {
			z.end = at + 1
		}
	}
	return at + z.offset
}

// watermark returns the wall-clock time that will not be shown again. It stands still while clocks that will be put
// back go through the hour for the first time.
func (z *zoneClock) watermark(w int64) int64 {
	if w <= -farthest || w >= farthest {
		return w
	}
	wall := z.wall(w + 1)
	return min(wall, z.next) - 1
}

// lastInstant returns the watermark at which a window fires.
func (z *zoneClock) lastInstant(end int64) int64 {
	const day = 24 * 60 * 60 * 1000
	if !z.known || end != z.windowEnd {
		found := sort.Search(2*day, func(i int) bool { return z.watermark(end-day+int64(i)) >= end-1 })
		z.windowEnd, z.instant, z.known = end, end-day+int64(found), true
	}
	return z.instant
}

func (z *zoneClock) translate(in *Input) *Input {
	z.input, z.batch = *in, *in.Batch
	z.times, z.after = resized(z.times, in.Batch.Len), resized(z.after, len(in.Timeline.After))
	for _, row := range in.Part.Rows {
		z.times[row] = z.wall(in.Batch.Times[row])
	}
	for i, w := range in.Timeline.After[:in.Timeline.Through] {
		z.after[i] = z.watermark(w)
	}
	z.batch.Times, z.input.Batch = z.times, &z.batch
	z.input.Timeline.Start, z.input.Timeline.After = z.watermark(in.Timeline.Start), z.after
	return &z.input
}
