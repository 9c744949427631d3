// Package servicetest lets tests find and disturb the servers that
// services/up started.
package servicetest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
)

// Env returns a value from .services/env, such as WEIR_KAFKA. The test fails
// if the server that publishes it is not up.
func Env(t testing.TB, key string) string {
	t.Helper()
	state := os.Getenv("WEIR_SERVICES")
	if state == "" {
		state = filepath.Join(weirtest.Root(t), ".services")
	}
	text, err := os.ReadFile(filepath.Join(state, "env"))
	if err != nil {
		t.Fatalf("%v; run make services-up", err)
	}
	for line := range strings.Lines(string(text)) {
		if value, ok := strings.CutPrefix(line, key+"="); ok {
			return strings.TrimSpace(value)
		}
	}
	t.Fatalf("%s is not in %s/env; run make services-up", key, state)
	return ""
}

// Stop shuts a server down cleanly. It runs again after Start, or when the
// test ends, with the same data and ports.
func Stop(t testing.TB, name string) {
	t.Helper()
	t.Cleanup(func() { Start(t, name) })
	control(t, "stop", name)
}

// Crash is Stop by SIGKILL.
func Crash(t testing.TB, name string) {
	t.Helper()
	t.Cleanup(func() { Start(t, name) })
	control(t, "crash", name)
}

// Freeze has a server answer nothing until thaw is called, which takes no time, as a restart does.
func Freeze(t testing.TB, name string) (thaw func()) {
	t.Helper()
	thaw = func() { control(t, "thaw", name) }
	t.Cleanup(thaw)
	control(t, "freeze", name)
	return thaw
}

// Start starts a stopped server and waits until it is ready.
func Start(t testing.TB, name string) {
	t.Helper()
	control(t, "start", name)
}

// Restart is Stop and then Start.
func Restart(t testing.TB, name string) {
	t.Helper()
	control(t, "restart", name)
}

func control(t testing.TB, verb, name string) {
	t.Helper()
	// The test's own context has ended by the time that cleanups run.
	command := exec.CommandContext(context.Background(), filepath.Join(weirtest.Root(t), "services", verb), name)
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("services/%s %s: %v\n%s", verb, name, err, out)
	}
}

// S3 returns the URL of a folder in the test bucket, with the endpoint and the keys in its query.
func S3(t testing.TB, folder string) string {
	t.Helper()
	return Env(t, "WEIR_S3") + "/" + folder + "?s3.endpoint=" + Env(t, "WEIR_S3_ENDPOINT") +
		"&s3.access-key=" + Env(t, "WEIR_S3_ACCESS_KEY") + "&s3.secret-key=" + Env(t, "WEIR_S3_SECRET_KEY")
}
