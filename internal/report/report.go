// Package report tells a person what a job is doing: at its start, while it runs, and when it has ended.
package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/plan/options"
)

// Start says in one line which guarantee a job has and where it resumes.
func Start(s host.Status) string {
	switch {
	case s.Finished:
		return fmt.Sprintf("job %s had finished, by its state in %s, so nothing is written again; --fresh starts over", s.Name, s.State)
	case s.State == "":
		return fmt.Sprintf("job %s keeps no checkpoints, so it starts from the beginning and cannot be resumed; --state DIR adds them", s.Name)
	}
	guarantee := s.Guarantee.String()
	if s.Tasks != nil {
		return fmt.Sprintf("job %s: %s; state in %s; %s", s.Name, guarantee, s.State, ownTasks(s.Tasks))
	}
	if s.Guarantee == connectors.NoReplay {
		guarantee = "state is kept, but a kill loses what was read since the last checkpoint, as the input cannot be read again"
	}
	verb := "starts"
	if s.Resumed {
		verb = "resumes"
	}
	return fmt.Sprintf("job %s: %s; state in %s; %s at %s", s.Name, guarantee, s.State, verb, startingPoint(s.Sources))
}

func ownTasks(tasks []host.Status) string {
	var names []string
	resumed := 0
	for _, task := range tasks {
		if names = append(names, task.Task); task.Resumed {
			resumed++
		}
	}
	if len(tasks) == 0 {
		return "this process has no task yet"
	}
	return fmt.Sprintf("this process has the tasks %s, of which %d resume from checkpoints", strings.Join(names, " "), resumed)
}

func startingPoint(sources []host.SourceStatus) string {
	const most = 4
	var places []string
	for _, source := range sources {
		for _, p := range source.Start {
			places = append(places, fmt.Sprintf("%s offset %d", p.Partition, p.Offset))
		}
	}
	if len(places) == 0 {
		return "the beginning"
	} else if len(places) > most {
		places = append(places[:most:most], fmt.Sprintf("and %d more", len(places)-most))
	}
	return strings.Join(places, ", ")
}

// Totals are the closing figures, as --summary writes them.
type Totals struct {
	RecordsIn              int64   `json:"records_in"`
	BytesIn                int64   `json:"bytes_in"`
	RecordsOut             int64   `json:"records_out"`
	Failed                 int64   `json:"failed"`
	Late                   int64   `json:"late"`
	Seconds                float64 `json:"seconds"`
	Checkpoints            int64   `json:"checkpoints"`
	CheckpointPauseSeconds float64 `json:"checkpoint_pause_seconds"`
	RestoreSeconds         float64 `json:"restore_seconds"`
	SwapPauseSeconds       float64 `json:"swap_pause_seconds"`
	StateBytes             int64   `json:"state_bytes"`
	ShuffledBytes          int64   `json:"shuffled_bytes,omitempty"`
}

// Total sums a job up.
func Total(s host.Status) Totals {
	t := Totals{
		RecordsIn: s.RecordsIn(), RecordsOut: s.RowsOut(),
		Failed: s.Failed, Late: s.Late, Seconds: s.Elapsed.Seconds(), StateBytes: s.StateBytes, ShuffledBytes: s.Shuffled,
		Checkpoints: s.Checkpoints, CheckpointPauseSeconds: s.CheckpointPause.Seconds(),
		RestoreSeconds: s.Restore.Seconds(), SwapPauseSeconds: s.SwapPause.Seconds(),
	}
	for _, source := range s.Sources {
		t.BytesIn += source.Bytes
	}
	return t
}

// Summary writes what a job did, and where its time went.
func Summary(w io.Writer, s host.Status) {
	t := Total(s)
	read := fmt.Sprintf("read %s (%s)", plural(t.RecordsIn, "record"), options.FormatSize(t.BytesIn))
	cutShort := slices.ContainsFunc(s.Sinks, func(sink host.SinkStatus) bool { return sink.ReaderGone })
	if cutShort {
		fmt.Fprintf(w, "weir: %s in %s, and then the reader closed the pipe\n", read, duration(s.Elapsed))
	} else {
		fmt.Fprintf(w, "weir: %s and wrote %s in %s, %s records/s\n", read,
			plural(t.RecordsOut, "row"), duration(s.Elapsed), Count(int64(float64(t.RecordsIn)/max(t.Seconds, 1e-6))))
	}
	if s.Failed+s.Late > 0 {
		fmt.Fprintf(w, "weir: %s failed and %s came late; see %s\n", plural(s.Failed, "record"), Count(s.Late), s.DeadLetters.Identity)
	}
	if cutShort {
		return // How many rows the reader took is not known.
	}
	for _, step := range s.Steps {
		if step.Time != nil && step.Time.Disorder > 0 {
			fmt.Fprintf(w, "weir: records were out of order by up to %s, so no shorter --max-delay takes them all\n", step.Time.Disorder)
		}
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "  rows in\trows out\ttime\t  step")
	for _, step := range s.Steps {
		fmt.Fprintf(table, "  %s\t%s\t%s\t  %s\n", Count(step.RowsIn), Count(step.RowsOut), duration(step.Busy), step.Name)
	}
	table.Flush()
}

// Plan writes a job's steps as a tree.
func Plan(w io.Writer, s host.Status) {
	depth := map[string]int{}
	for _, step := range s.Steps {
		indent := strings.Repeat("  ", depth[step.Name])
		fmt.Fprintf(w, "%s%s: %s\n%s    (%s)\n", indent, step.Name, step.Does, indent, step.Schema)
		for _, next := range step.Next {
			depth[next] = depth[step.Name] + 1
		}
	}
}

// Count writes a number with commas between its thousands.
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

func duration(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	} else if d < time.Minute {
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return d.Round(time.Second).String()
}
