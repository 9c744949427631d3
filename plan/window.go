package plan

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// WindowKind is a way to cut a key's rows into windows.
type WindowKind uint8

// The kinds. The numbers are stored in checkpoints.
const (
	NoWindow WindowKind = iota
	Tumble
	Hop
	Session
	Count
)

// Window says which rows of a key are aggregated together. Times are in milliseconds.
type Window struct {
	Kind WindowKind `json:"kind"`
	// Size is the length of a window, the gap of a session, or the number of rows.
	Size   int64 `json:"size,omitempty"`
	Slide  int64 `json:"slide,omitempty"`
	Offset int64 `json:"offset,omitempty"`
	// Lateness is how long a window that has fired still takes rows.
	Lateness int64 `json:"-"`
	// Zone, if set, is the zone whose wall clock the windows follow, as SQL's do over TIMESTAMP_LTZ and processing
	// time. The bounds are then wall-clock times too.
	Zone *time.Location `json:"-"`
}

// maxOverlap is above a day that slides by the second.
const maxOverlap = 100_000

// Timed reports whether the window has a start and an end.
func (w Window) Timed() bool { return w.Kind == Tumble || w.Kind == Hop || w.Kind == Session }

// Bounds are the columns that a timed window adds to its results.
func Bounds() record.Schema {
	t := &record.Type{Kind: record.Timestamp, Precision: 3}
	return record.Schema{{Name: "window_start", Type: t}, {Name: "window_end", Type: t}}
}

// ParseWindow reads tumble:SIZE, hop:SIZE/SLIDE, session:GAP, count:N or none.
func ParseWindow(s string) (Window, error) {
	var w Window
	var err error
	switch kind, rest, _ := strings.Cut(s, ":"); {
	case s == "none":
	case kind == "tumble":
		w.Kind = Tumble
		w.Size, err = milliseconds(rest)
	case kind == "session":
		w.Kind = Session
		w.Size, err = milliseconds(rest)
	case kind == "hop" && strings.Contains(rest, "/"):
		size, slide, _ := strings.Cut(rest, "/")
		w.Kind = Hop
		if w.Size, err = milliseconds(size); err == nil {
			w.Slide, err = milliseconds(slide)
		}
	case kind == "count":
		w.Kind = Count
		if w.Size, err = strconv.ParseInt(rest, 10, 64); err != nil {
			err = fmt.Errorf("%q is not a number of rows", rest)
		}
	default:
		return w, fmt.Errorf("%q is not a window; write tumble:5s, hop:1m/10s, session:30s, count:100 or none", s)
	}
	if err == nil {
		err = w.Check()
	}
	if err != nil {
		return w, fmt.Errorf("%s: %w", s, err)
	}
	return w, nil
}

func milliseconds(s string) (int64, error) {
	d, err := options.ParseExactDuration(s)
	if err == nil && d%time.Millisecond != 0 {
		err = fmt.Errorf("%s is not a whole number of milliseconds", s)
	}
	return d.Milliseconds(), err
}

// Check refuses a window that cannot work.
func (w Window) Check() error {
	const longest = math.MaxInt64 / int64(time.Millisecond)
	switch {
	case w.Kind > Count:
		return fmt.Errorf("unknown kind of window %d", w.Kind)
	case w.Kind != NoWindow && w.Size <= 0, w.Kind == Hop && w.Slide <= 0:
		return fmt.Errorf("a window's size and slide must be above zero")
	case w.Timed() && max(w.Size, w.Slide, w.Offset, -w.Offset, w.Lateness) > longest:
		return fmt.Errorf("a window cannot be longer than 290 years")
	case w.Kind == Hop && w.Slide > w.Size:
		return fmt.Errorf("the slide is longer than the size, so records between windows would be lost; the size comes first, as in hop:1m/10s")
	case w.Kind == Hop && w.Size/w.Slide > maxOverlap:
		return fmt.Errorf("each record would be in %d windows, and the limit is %d; use a longer slide", w.Size/w.Slide, maxOverlap)
	}
	return nil
}

// String is the reverse of ParseWindow.
func (w Window) String() string {
	ms := func(n int64) string { return options.FormatDuration(time.Duration(n) * time.Millisecond) }
	s := "none"
	switch w.Kind {
	case Tumble:
		s = "tumble:" + ms(w.Size)
	case Hop:
		s = "hop:" + ms(w.Size) + "/" + ms(w.Slide)
	case Session:
		s = "session:" + ms(w.Size)
	case Count:
		s = "count:" + strconv.FormatInt(w.Size, 10)
	}
	if w.Offset != 0 {
		s += " offset by " + ms(w.Offset)
	}
	if w.Zone != nil && w.Zone != time.UTC {
		s += " in " + w.Zone.String()
	}
	return s
}
