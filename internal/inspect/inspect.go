// Package inspect describes a module to a person.
package inspect

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/weirstream/weir/abi"
)

// Write shows a manifest's ABI version, steps, schemas and parameters.
func Write(w io.Writer, m *abi.Manifest) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	line := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = strings.Map(printable, cell)
		}
		fmt.Fprintln(table, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
	}
	line(fmt.Sprintf("ABI version %d", m.ABI))
	line()
	line("#", "STEP", "FROM", "GIVES")
	for i, s := range m.Steps {
		from := fmt.Sprint(s.From)
		if s.Kind == abi.Input {
			from = "-"
		}
		line(fmt.Sprint(i), strings.TrimSpace(string(s.Kind)+" "+s.Name), from, spell(m.RowOf(i)))
		for _, detail := range details(s) {
			line("", "", "", "  "+detail)
		}
	}
	if len(m.Params) > 0 {
		line()
		line("PARAMETER", "DEFAULT", "MEANING")
	}
	for _, p := range m.Params {
		fallback := cmp.Or(p.Default, `""`)
		if p.Required {
			fallback = "(required)"
		}
		line(p.Name, fallback, p.Help)
	}
	return table.Flush()
}

// printable keeps a module's text from steering the terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}

func details(s *abi.Step) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	if s.Table != "" {
		add("table: %s, by %s", s.Table, strings.Join(s.By, ", "))
	}
	if s.Key != nil {
		add("key: %s", spell(s.Key.Type))
	}
	if s.Window != nil {
		add("window: %s", window(s.Window))
	}
	if s.Delay != nil {
		add("max delay: %s", duration(*s.Delay))
	}
	if s.State != nil {
		add("state: %s", spell(s.State))
	}
	if s.Item != nil {
		add("list of: %s", spell(s.Item))
	}
	if s.TTL != 0 {
		add("time to live: %s", duration(s.TTL))
	}
	return lines
}

// window spells a window as --window does.
func window(w *abi.Window) string {
	text := fmt.Sprintf("%s:%s", w.Kind, duration(w.Size))
	switch w.Kind {
	case abi.CountWindow:
		text = fmt.Sprintf("%s:%d", w.Kind, w.Size)
	case abi.Hop:
		text += "/" + duration(w.Slide)
	}
	if w.Offset != 0 {
		text += ", offset " + duration(w.Offset)
	}
	if w.Lateness != 0 {
		text += ", allowed lateness " + duration(w.Lateness)
	}
	return text
}

func duration(milliseconds int64) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace((time.Duration(milliseconds) * time.Millisecond).String())
}

func spell(t *abi.Type) string {
	switch t.Kind {
	case abi.Decimal:
		return fmt.Sprintf("decimal(%d, %d)", t.Precision, t.Scale)
	case abi.Nullable:
		return spell(t.Element) + "?"
	case abi.List:
		return "list<" + spell(t.Element) + ">"
	case abi.MapOf:
		return "map<" + spell(t.Element.Fields[0].Type) + ", " + spell(t.Element.Fields[1].Type) + ">"
	case abi.Row:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			if fields[i] = f.Name + " " + spell(f.Type); f.Metadata != "" {
				fields[i] += " from metadata " + f.Metadata
			}
		}
		return "(" + strings.Join(fields, ", ") + ")"
	}
	return string(t.Kind)
}
