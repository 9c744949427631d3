package wasm

import (
	"fmt"
	"log/slog"
	"math"
	"strings"
	"testing"
	"time"
)

func testLog(now *time.Time) (*moduleLog, *strings.Builder) {
	text := new(strings.Builder)
	return &moduleLog{log: slog.New(slog.NewTextHandler(text, nil)), now: func() time.Time { return *now }}, text
}

func TestAModuleCannotFloodTheLog(t *testing.T) {
	const size, fit = 1024 - lineCost, logBurst/1024 + 1
	now, line := time.Now(), strings.Repeat("x", size)
	l, text := testLog(&now)
	for range fit + 500 {
		l.write(line)
	}
	if lines, warnings := strings.Count(text.String(), line), strings.Count(text.String(), "WARN"); lines != fit || warnings != 1 {
		t.Errorf("%d lines and %d warnings, want %d and 1", lines, warnings, fit)
	}
	text.Reset()
	now = now.Add(61 * time.Second)
	if l.write("again"); !strings.Contains(text.String(), "lines=500") || !strings.Contains(text.String(), "again") {
		t.Errorf("a minute later the log has %s", text)
	}
}

func TestALongLineIsCutWithANoteAndLosesNoOther(t *testing.T) {
	l, text := testLog(new(time.Time))
	c := console{in: &instance{config: &Config{lines: l}, work: math.MaxInt64}}
	fmt.Fprint(&c, strings.Repeat("a", 100_000))
	fmt.Fprint(&c, "aaa\n"+strings.Repeat("short line\n", 20_000)+"last")
	c.flush()
	got := text.String()
	if !strings.Contains(got, cutNote(100_003-longestLine)) || strings.Count(got, `"short line"`) != 20_000 || !strings.HasSuffix(got, "msg=last\n") {
		t.Errorf("the log has %d lines, and ends with %s", strings.Count(got, "\n"), got[len(got)-200:])
	}
}
