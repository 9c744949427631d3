// Package weirtest lets tests build the real binary and modules, and run them.
package weirtest

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// patience is how long a test waits for what must happen. It is long, so that only a fault reaches it.
const patience = 2 * time.Minute

// Root returns the top folder of the repository.
func Root(t testing.TB) string {
	t.Helper()
	path, err := goMod()
	if err != nil {
		t.Fatalf("find go.mod: %v", err)
	}
	return filepath.Dir(strings.TrimSpace(string(path)))
}

var goMod = sync.OnceValues(exec.Command("go", "env", "GOMOD").Output)

// Binary returns the path of a weir that is built from this tree.
func Binary(t testing.TB) string {
	t.Helper()
	return build(t, "weir", []string{"CGO_ENABLED=0"}, "./cmd/weir")
}

// Module returns the path of the module that is built from a folder of this tree, such as udfs/sensors.
func Module(t testing.TB, folder string) string {
	t.Helper()
	name := strings.ReplaceAll(folder, "/", "-") + ".wasm"
	return build(t, name, []string{"GOOS=wasip1", "GOARCH=wasm"}, "-buildmode=c-shared", "./"+folder)
}

var built sync.Map

// build keeps its results between packages and runs, so that Go links each only when it has changed.
func build(t testing.TB, name string, env []string, args ...string) string {
	t.Helper()
	path := filepath.Join(Root(t), ".tools", "test", name)
	if _, done := built.Load(path); done {
		return path
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	command := exec.Command("go", append([]string{"build", "-o", path}, args...)...)
	command.Dir, command.Env = Root(t), append(os.Environ(), env...)
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", name, err, out)
	}
	built.Store(path, true)
	return path
}

// Process is a running weir. It is killed when its test ends.
type Process struct {
	// Stdin is the writing end of its standard input.
	Stdin *os.File

	t              testing.TB
	command        *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Start starts weir in a folder.
func Start(t testing.TB, dir string, args ...string) *Process {
	t.Helper()
	p := &Process{t: t, command: exec.Command(Binary(t), args...), exited: make(chan struct{})}
	stdin, feed, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	p.Stdin = feed
	p.command.Dir, p.command.Stdin, p.command.Stdout, p.command.Stderr = dir, stdin, &p.stdout, &p.stderr
	if err := p.command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.command.Wait() // Wait reads the status
		close(p.exited)
	}()
	t.Cleanup(p.Kill)
	return p
}

// Run runs weir to its end with no input, fails the test unless it succeeds, and returns its standard output.
func Run(t testing.TB, dir string, args ...string) string {
	t.Helper()
	p := Start(t, dir, args...)
	p.Stdin.Close()
	p.Succeed()
	return p.Stdout()
}

// Stdout returns the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns the standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Pid returns the ID of the process.
func (p *Process) Pid() int { return p.command.Process.Pid }

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(s syscall.Signal) {
	if err := p.command.Process.Signal(s); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.t.Error(err)
	}
}

// Kill is kill -9, and returns when the process is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
	p.Stdin.Close()
}

// Wait returns the exit status, or -1 if a signal ended the process.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("weir did not end:\n%s", p.Stderr())
	}
	return p.command.ProcessState.ExitCode()
}

// Succeed waits for the process, and fails the test unless its status is 0.
func (p *Process) Succeed() {
	p.t.Helper()
	if status := p.Wait(); status != 0 {
		p.t.Fatalf("weir %s: exit status %d:\n%s", strings.Join(p.command.Args[1:], " "), status, p.Stderr())
	}
}

// Await waits for a condition, and fails the test if the process ends without it.
func (p *Process) Await(what string, holds func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); {
		select {
		case <-p.exited:
			deadline = time.Time{}
		case <-time.After(2 * time.Millisecond):
		}
		if time.Now().After(deadline) && !holds() {
			p.t.Fatalf("waited in vain for %s\nstdout:\n%.2000s\nstderr:\n%s", what, p.Stdout(), p.Stderr())
		}
	}
}

// AwaitText waits until the text is on standard output or standard error.
func (p *Process) AwaitText(text string) {
	p.t.Helper()
	p.Await(text, func() bool { return strings.Contains(p.Stderr(), text) || strings.Contains(p.Stdout(), text) })
}
