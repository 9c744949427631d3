package status

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/plan/options"
)

// chart is a line through the last minutes, in a box of 100 by 100 with the newest point at the right.
type chart struct {
	Title, Now, Top, Span string
	Line, Area            string
}

// shortestSpan keeps a young job's few points from being stretched over the whole width.
const shortestSpan = 30

func charts(points []point, tasks []host.Status) []chart {
	lag := size
	if slices.ContainsFunc(tasks, func(s host.Status) bool { return len(s.Sources) > 0 && s.Sources[0].Broker }) {
		lag = func(v float64) string { return rounded(v) + " records" }
	}
	return []chart{
		newChart("Records in", points, perSecond, func(p point) float64 { return p.in }),
		newChart("Rows out", points, perSecond, func(p point) float64 { return p.out }),
		newChart("Lag", points, lag, func(p point) float64 { return p.lag }),
		newChart("Watermark delay", points, span, func(p point) float64 { return p.delay }),
		newChart("State", points, size, func(p point) float64 { return p.state }),
	}
}

func newChart(title string, points []point, format func(float64) string, value func(point) float64) chart {
	var top, now float64
	for _, p := range points {
		now = value(p)
		top = max(top, now)
	}
	width := max(len(points)-1, shortestSpan)
	c := chart{Title: title, Now: format(now), Top: format(top), Span: options.FormatDuration(time.Duration(width) * sampleInterval)}
	x := func(i int) float64 { return 100 - 100*float64(len(points)-1-i)/float64(width) }
	var line strings.Builder
	for i, p := range points {
		fmt.Fprintf(&line, "%.1f,%.1f ", x(i), 98-90*value(p)/max(top, 1e-9))
	}
	if len(points) > 0 {
		c.Line, c.Area = line.String(), fmt.Sprintf("%s100,100 %.1f,100", line.String(), x(0))
	}
	return c
}

// rounded writes a number to three digits.
func rounded(v float64) string {
	for _, unit := range []string{"", "k", "M", "G"} {
		if v < 999.5 {
			return fmt.Sprintf("%.3g%s", math.Round(v*100)/100, unit)
		}
		v /= 1000
	}
	return fmt.Sprintf("%.3gT", v)
}

func perSecond(v float64) string { return rounded(v) + "/s" }
func size(v float64) string      { return options.FormatSize(int64(v)) }

func span(seconds float64) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch {
	case seconds < 1:
		return rounded(seconds*1000) + " ms"
	case seconds < 2*minute:
		return rounded(seconds) + " s"
	case seconds < 2*hour:
		return rounded(seconds/minute) + " min"
	case seconds < 2*day:
		return rounded(seconds/hour) + " h"
	}
	return fmt.Sprintf("%.0f days", seconds/day)
}
