package wasm

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"
)

// A module may log logBurst bytes at once, and logRate a second from then on. A line counts lineCost more than its text.
const (
	logBurst = 16 << 20
	logRate  = 16 << 10
	lineCost = 64

	longestLine = 4 << 10
)

// moduleLog takes the lines of all of a module's instances, and keeps them from filling the disk.
type moduleLog struct {
	log *slog.Logger
	now func() time.Time

	mu sync.Mutex
	// spent is the bytes that time has not yet made up for, as of at.
	spent   float64
	at      time.Time
	dropped int
}

func (l *moduleLog) write(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	l.spent, l.at = max(l.spent-now.Sub(l.at).Seconds()*logRate, 0), now
	// Once it is full, it waits for room for many lines, so that the warnings are few.
	if l.spent > logBurst || l.dropped > 0 && l.spent > logBurst-60*logRate {
		if l.dropped++; l.dropped == 1 {
			l.log.Warn("the module logs too much, so its lines are left out for a minute; make it say less")
		}
		return
	}
	l.reportDropped()
	l.spent += float64(len(line) + lineCost)
	l.log.Info(line)
}

// reportDropped needs the lock, or that no instance is running.
func (l *moduleLog) reportDropped() {
	if l.dropped > 0 {
		l.log.Warn("lines of the module were left out of the log", "lines", l.dropped)
		l.dropped = 0
	}
}

func cutNote(bytes int) string { return fmt.Sprintf("… (%d more bytes)", bytes) }

// console takes what a module prints. It is logged when the batch ends, unless it turns out to explain a trap.
type console struct {
	in   *instance
	text []byte
	// open is the length of the last line so far, of which text has at most longestLine bytes.
	open int
}

func (c *console) Write(p []byte) (int, error) {
	const held = 64 << 10
	c.in.spend(int64(len(p))*byteTicks + int64(bytes.Count(p, []byte{'\n'}))*lineTicks)
	for line := range bytes.Lines(p) {
		if c.open == 0 && len(c.text) >= held {
			c.flush()
		}
		line, ends := bytes.CutSuffix(line, []byte{'\n'})
		c.text = append(c.text, line[:min(len(line), max(longestLine-c.open, 0))]...)
		if c.open += len(line); ends {
			c.endLine()
		}
	}
	return len(p), nil
}

func (c *console) endLine() {
	if c.open > longestLine {
		c.text = append(c.text, cutNote(c.open-longestLine)...)
	}
	c.text, c.open = append(c.text, '\n'), 0
}

func (c *console) take() string {
	if c.open > 0 {
		c.endLine()
	}
	text := string(c.text)
	c.text = c.text[:0]
	return text
}

func (c *console) flush() {
	for line := range strings.Lines(c.take()) {
		c.in.config.lines.write(printable(strings.TrimRight(line, "\r\n")))
	}
}
