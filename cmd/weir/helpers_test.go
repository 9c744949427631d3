package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/exit"
	"github.com/weirstream/weir/internal/weirtest"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	weirtest.Must(t, err)
	return string(data)
}

// place makes a file appear whole.
func place(t *testing.T, path, text string) {
	t.Helper()
	hidden := filepath.Join(filepath.Dir(path), ".new")
	weirtest.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	weirtest.Must(t, os.WriteFile(hidden, []byte(text), 0o644))
	weirtest.Must(t, os.Rename(hidden, path))
}

// visible returns what a reader finds at a path: a file, or a folder's committed parts in order.
func visible(t *testing.T, path string) string {
	t.Helper()
	if data, err := os.ReadFile(path); err == nil {
		return string(data)
	}
	var text strings.Builder
	entries, _ := os.ReadDir(path)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), "part-") {
			text.WriteString(readFile(t, filepath.Join(path, e.Name())))
		}
	}
	return text.String()
}

func reading(id string, ts, vc int) string {
	return fmt.Sprintf(`{"id":%q,"ts":%d,"vc":%d}`+"\n", id, ts, vc)
}

func expectEqual(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n%.2000s\nwant:\n%.2000s", what, got, want)
	}
}

// expectRefusal waits for a process to end with status 2 and a message.
func expectRefusal(t *testing.T, p *weirtest.Process, text string) {
	t.Helper()
	if got := p.Wait(); got != exit.StatusRefused || !strings.Contains(p.Stderr(), text) {
		t.Fatalf("exit status %d, want %d with %q:\n%s", got, exit.StatusRefused, text, p.Stderr())
	}
}
