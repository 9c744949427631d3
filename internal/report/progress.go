package report

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/plan/options"
)

// Progress is a line at the bottom of a terminal, which gives way to whatever else is written there.
type Progress struct {
	terminal io.Writer
	width    func() int

	mu    sync.Mutex
	shown bool
	// midLine says that other output has not ended its line, which must not be written over.
	midLine bool
}

// NewProgress returns a line for a terminal that has so many columns.
func NewProgress(terminal io.Writer, width func() int) *Progress {
	return &Progress{terminal: terminal, width: width}
}

// Around returns a writer to w, which is on the same terminal, that erases the line first.
func (p *Progress) Around(w io.Writer) io.Writer { return yielding{p, w} }

type yielding struct {
	progress *Progress
	w        io.Writer
}

func (y yielding) Write(data []byte) (int, error) {
	y.progress.mu.Lock()
	defer y.progress.mu.Unlock()
	y.progress.erase()
	if len(data) > 0 {
		y.progress.midLine = data[len(data)-1] != '\n'
	}
	return y.w.Write(data)
}

func (p *Progress) erase() {
	if p.shown {
		fmt.Fprint(p.terminal, "\r\x1b[K")
		p.shown = false
	}
}

// Follow shows a job's progress until the returned function is called.
func (p *Progress) Follow(status func() host.Status) (stop func()) {
	const interval = 500 * time.Millisecond
	done := make(chan struct{})
	var follower sync.WaitGroup
	follower.Go(func() {
		var before Totals
		for {
			select {
			case <-done:
				p.show("")
				return
			case <-time.After(interval):
				s := status()
				p.show(progressLine(s, before))
				before = Total(s)
			}
		}
	})
	return func() { close(done); follower.Wait() }
}

func (p *Progress) show(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.erase(); line != "" && !p.midLine {
		fmt.Fprint(p.terminal, fit(line, p.width()-1))
		p.shown = true
	}
}

// fit leaves out whole figures, since part of one would mislead.
func fit(line string, width int) string {
	for len(line) > max(width, 0) {
		line = line[:max(strings.LastIndex(line, ", "), 0)]
	}
	return line
}

func progressLine(s host.Status, before Totals) string {
	t := Total(s)
	rate := float64(t.RecordsIn-before.RecordsIn) / max(t.Seconds-before.Seconds, 1e-3)
	line := fmt.Sprintf("%s in (%s, %s/s), %s out", Count(t.RecordsIn), options.FormatSize(t.BytesIn), Count(int64(rate)), Count(t.RecordsOut))
	if letters := t.Failed + t.Late; letters > 0 {
		line += ", " + plural(letters, "dead letter")
	}
	if t.StateBytes > 0 {
		line += ", state " + options.FormatSize(t.StateBytes)
	}
	for _, step := range s.Steps {
		if watermark, ok := step.Watermark(); ok {
			return line + ", watermark " + watermark.Format(time.DateTime)
		}
	}
	return line
}
