//go:build e2e

package main

import (
	"crypto/rand"
	"strings"
	"syscall"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/services/servicetest"
)

func TestOnS3OnlyAJobThatCanRunTakesOver(t *testing.T) {
	state := servicetest.S3(t, rand.Text())
	j := newWatchedJob(t, append([]string{"--state", state}, everySecond...)...)
	j.add(reading("a", 100, 1), reading("a", 1100, 2))
	first := j.start()
	first.AwaitText("(a,1)")
	expectRefusal(t, j.start("--window", "tumble:2s"), "its window is tumble:1s, not tumble:2s")
	expectRefusal(t, j.start("--dead-letters", "job.wasm/letters/"), "not a directory")

	j.add(reading("a", 2100, 4))
	first.Await("a later checkpoint", func() bool {
		shown := weirtest.Start(t, j.dir, "state", state, "--key", "a")
		return shown.Wait() == 0 && strings.Contains(shown.Stdout(), `"vc":4`)
	})
	second := j.start()
	second.AwaitText("resumes")
	j.add(reading("a", 3100, 8))
	second.AwaitText("(a,4)")
	if status := first.Wait(); status != 1 || !strings.Contains(first.Stderr(), "has taken over") {
		t.Errorf("the first process ended with status %d:\n%s", status, first.Stderr())
	}
	stop(second, syscall.SIGTERM)
}
