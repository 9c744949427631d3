package weirtest

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Fails expects an error whose text has each of the parts.
func Fails(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v; want one with %q", err, part)
		}
	}
}

// Same expects two lists to be equal, and shows them from where they differ.
func Same(t testing.TB, got []string, want ...string) {
	t.Helper()
	if slices.Equal(got, want) {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	t.Errorf("from index %d on:\ngot  %d: %.200q\nwant %d: %.200q", at, len(got), got[at:min(len(got), at+20)], len(want), want[at:min(len(want), at+20)])
}

// Eventually waits for something that must happen, however loaded the machine.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > 90*time.Second {
			t.Fatal("gave up waiting until " + what)
		}
	}
}
