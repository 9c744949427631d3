package main

import (
	"bytes"
	"fmt"
	"math"
	"slices"
)

// routes are the ways to reach the engine, with the target for the geometric mean of each.
var routes = []struct {
	name, colour string
	target       float64
}{{viaSQL, "#0b6bcb", 10}, {viaGo, "#0e8a6a", 7}, {viaRust, "#c2571a", 10}}

// A bar is how many times faster than Flink one case ran.
type bar struct {
	name  string
	times float64
}

func speedups(results []result, via string) (bars []bar) {
	for _, r := range results {
		for _, f := range r.figures(r.medians) {
			if f.label == speedupLabel(via) {
				bars = append(bars, bar{r.name, f.value})
			}
		}
	}
	return bars
}

func geometricMean(bars []bar) float64 {
	var sum float64
	for _, b := range bars {
		sum += math.Log(b.times)
	}
	return math.Exp(sum / float64(len(bars)))
}

// chart draws every speed-up as SVG, on a scale that doubles at each line. A loss points left of 1×.
func chart(results []result) []byte {
	const width, row, top = 760, 17, 52
	x := func(times float64) float64 { return 230 + 76*math.Log2(min(max(times, 0.5), 96)) }
	var marks bytes.Buffer
	y := top
	for _, via := range routes {
		bars := speedups(results, via.name)
		slices.SortFunc(bars, func(a, b bar) int { return int(1000 * (b.times - a.times)) })
		y += row
		fmt.Fprintf(&marks, `<text x="12" y="%d" font-weight="bold" fill="%s">%s</text>`+"\n", y, via.colour, via.name)
		for _, b := range bars {
			y += row
			left, right := min(x(1), x(b.times)), max(x(1), x(b.times))
			fmt.Fprintf(&marks, `<text x="24" y="%d">%s</text><rect x="%.0f" y="%d" width="%.0f" height="12" fill="%s"/><text x="%.0f" y="%[1]d">%[8]s×</text>`+"\n",
				y, b.name, left, y-10, right-left, via.colour, right+5, number(b.times))
		}
		y += row / 2
	}
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`+"\n", width, y+row)
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/><text x="12" y="22" font-size="14" font-weight="bold">Records per second, as a multiple of Flink's on the same cores</text>` + "\n")
	for times := 1.0; times <= 64; times *= 2 {
		fmt.Fprintf(&svg, `<path d="M%.0f %dV%d" stroke="#ddd"/><text x="%.0f" y="%d" text-anchor="middle" fill="#666">%.0f×</text>`+"\n", x(times), top, y, x(times), top-6, times)
	}
	return fmt.Append(svg.Bytes(), marks.String(), "</svg>\n")
}
