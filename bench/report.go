package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"
)

// A figure is a measured value, and the target that it is held to, if any.
type figure struct {
	label  string
	value  float64
	unit   string
	bound  bound
	target float64
}

type bound string

const (
	untargeted bound = ""
	atLeast    bound = "≥"
	atMost     bound = "≤"
)

func (f figure) cells() []string {
	value := number(f.value) + f.unit
	if f.bound == untargeted {
		return []string{f.label, value, "", ""}
	}
	verdict := "missed"
	if f.bound == atLeast && f.value >= f.target || f.bound == atMost && f.value <= f.target {
		verdict = "met"
	}
	return []string{f.label, value, fmt.Sprint(f.bound, " ", f.target, f.unit), verdict}
}

// number gives three digits, or all that stand before the point.
func number(v float64) string {
	decimals := 0
	if v != 0 {
		decimals = min(max(2-int(math.Floor(math.Log10(math.Abs(v)))), 0), 3)
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

// A table's first row is its header.
type table [][]string

func figureTable(results []result) table {
	t := table{{"Case", "Figure", "Measured", "Target", ""}}
	for _, r := range results {
		name := r.name
		for _, f := range r.figures(r.medians) {
			t = append(t, append([]string{name}, f.cells()...))
			name = ""
		}
	}
	for _, via := range routes {
		if bars := speedups(results, via.name); len(bars) > 1 {
			mean := figure{speedupLabel(via.name), geometricMean(bars), "×", atLeast, via.target}
			t = append(t, append([]string{fmt.Sprintf("geometric mean of %d", len(bars))}, mean.cells()...))
		}
	}
	return t
}

func sideTable(results []result) table {
	t := table{{"Side", "Runs", "Seconds", "Thousand records/s", "CPU ns/record", "Busy cores", "Peak MB"}}
	seen := map[string]bool{}
	for _, r := range results {
		for i, m := range r.medians {
			name := r.sides[i].name
			if seen[name] || m.Extra[notThroughput] != 0 {
				continue
			}
			seen[name] = true
			peak := ""
			if m.PeakBytes > 0 {
				peak = number(m.PeakBytes / 1e6)
			}
			t = append(t, []string{
				name, strconv.Itoa(r.runs[i]), number(m.Seconds), number(m.rate() / 1e3),
				number(m.cpuPerRecord() * 1e9), number(m.CPUSeconds / m.Seconds), peak,
			})
		}
	}
	return t
}

// notThroughput marks, in a sample's extras, a run whose rate means nothing.
const notThroughput = "not_throughput"

func (t table) writeText(out io.Writer) {
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns)
	for _, row := range t {
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	columns.Flush()
}

func (t table) markdown() string {
	var out strings.Builder
	for i, row := range t {
		fmt.Fprintf(&out, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(&out, "|%s\n", strings.Repeat("---|", len(row)))
		}
	}
	return out.String()
}

// publish prints the tables, and writes them as Markdown to results.md and to the page, if any, with a chart beside it.
func publish(results []result, dir, page string) error {
	if len(results) == 0 {
		return nil
	}
	figures, sides := figureTable(results), sideTable(results)
	sides.writeText(os.Stdout)
	figures.writeText(os.Stdout)
	markdown := figures.markdown() + "\n" + sides.markdown()
	if err := writeFile(filepath.Join(dir, "results.md"), []byte(markdown)); err != nil || page == "" {
		return err
	}
	return errors.Join(updatePage(page, markdown), writeFile(strings.TrimSuffix(page, ".md")+".svg", chart(results)))
}

func updatePage(path, tables string) error {
	const begin, end = "<!-- begin results -->\n", "<!-- end results -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, _ := bytes.Cut(page, []byte(begin))
	_, after, found := bytes.Cut(rest, []byte(end))
	if !found {
		return fmt.Errorf("%s has no place for the tables; mark it with the lines %q and %q", path, begin, end)
	}
	return os.WriteFile(path, fmt.Append(before, begin, tables, end, string(after)), 0o644)
}
