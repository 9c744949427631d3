package shuffle

import (
	"time"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// paneOf returns the length of the stretches of time, counted from the epoch, that no border of a window divides.
func paneOf(w plan.Window) int64 {
	if w.Kind != plan.Tumble && w.Kind != plan.Hop {
		return 1
	}
	pane := gcd(gcd(w.Size, w.Slide), max(w.Offset, -w.Offset))
	if isZoned(w) {
		pane = gcd(pane, time.Minute.Milliseconds())
	}
	return pane
}

func isZoned(w plan.Window) bool { return w.Zone != nil && w.Zone != time.UTC }

// wholeMinutesSince is the start of 1973, since when every time zone has differed from UTC by whole minutes.
const wholeMinutesSince = 94_694_400_000

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// stragglers appends the rows for which a window may have fired already, given the watermark that each meets.
func (r *Route) stragglers(rows []int32, times, marks []int64) []int32 {
	a, ok := r.To.(*plan.Aggregate)
	if !ok || !a.Window.Timed() {
		return rows
	}
	pane, oldest := paneOf(a.Window), record.StartOfTime
	if isZoned(a.Window) && r.partial != nil {
		oldest = wholeMinutesSince
	}
	for row, mark := range marks {
		if t := times[row]; t <= mark && t-(t%pane+pane)%pane+pane-1 <= mark || t < oldest {
			rows = append(rows, int32(row))
		}
	}
	return rows
}
