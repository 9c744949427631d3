package cluster_test

import (
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/weirtest"
)

// idleJob returns a job whose partition 1 is idle, and has let a window close.
func (w *world) idleJob() (p *weirtest.Process, in string, sums *follower) {
	in, out := w.topic("in", 2), w.topic("out", 1)
	sums = w.follow(out)
	p = w.join("sql", w.sumsScript(in, "", out), "--idle-timeout", "300ms")
	w.send(in, 0, reading("a", 0, 1), reading("a", 2500, 2))
	sums.await(p, sum("a", 0, 1))
	return p, in, sums
}

func TestAnIdleClusterRestsUntilTimeMoves(t *testing.T) {
	w := newWorld(t)
	p, in, sums := w.idleJob()
	manifests := func() []string { return w.lines("state/*/*/checkpoint") }
	weirtest.Eventually(w, "ten intervals pass with no checkpoint", func() bool {
		before := manifests()
		time.Sleep(time.Second)
		return len(before) > 0 && slices.Equal(manifests(), before)
	})
	began := time.Now()
	w.send(in, 0, reading("a", 5500, 4))
	if sums.await(p, sum("a", 2, 2)); time.Since(began) > 30*time.Second {
		t.Error("the window had to wait for the idle task's routine checkpoint")
	}
	stop(p)
}
