//go:build e2e

package manual_test

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/weirtest"
)

const (
	// endless ends a line whose job runs until it is interrupted.
	endless = "# until Ctrl-C"
	// patience is long, so that only a fault reaches it.
	patience = 5 * time.Minute
)

// TestCommands runs each page's sh blocks in order, in a folder that looks like a clone after make.
// A text block right after one is what it must write to standard output. No other block is run.
func TestCommands(t *testing.T) {
	for _, p := range readPages(t, "README.md", "docs") {
		if !slices.ContainsFunc(p.blocks, func(b block) bool { return b.language == "sh" }) {
			continue
		}
		t.Run(strings.TrimPrefix(p.path, "docs/"), func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			for i, b := range p.blocks {
				if b.language != "sh" {
					continue
				}
				want := p.outputOf(i)
				if got := s.runBlock(b, want); want != "" && got != want {
					t.Errorf("%s:%d: the output is\n%sand the page shows\n%s", p.path, b.start, got, want)
				}
			}
		})
	}
}

// outputOf returns the output that the page shows for a block, if any.
func (p page) outputOf(i int) string {
	b := p.blocks[i]
	afterBlankLine := b.start + len(b.lines) + 3
	if rest := p.blocks[i+1:]; len(rest) > 0 && rest[0].language == "text" && rest[0].start == afterBlankLine {
		return strings.Join(rest[0].lines, "\n") + "\n"
	}
	return ""
}

// shell is where one page's commands run. Its blocks share files and servers, but no variables.
type shell struct {
	t       *testing.T
	dir     string
	servers *servers
}

func newShell(t *testing.T) *shell {
	s := &shell{t: t, dir: t.TempDir(), servers: newServers(t)}
	root := weirtest.Root(t)
	for _, folder := range []string{"examples", "udfs"} {
		weirtest.Must(t, os.CopyFS(filepath.Join(s.dir, folder), os.DirFS(filepath.Join(root, folder))))
	}
	weirtest.Must(t, os.MkdirAll(filepath.Join(s.dir, "bin", "udfs"), 0o755))
	weirtest.Must(t, os.Symlink(weirtest.Binary(t), filepath.Join(s.dir, "bin", "weir")))
	modules, err := fs.Glob(os.DirFS(root), "udfs/*/main.go")
	weirtest.Must(t, err)
	for _, source := range modules {
		folder := filepath.Dir(source)
		weirtest.Must(t, os.Symlink(weirtest.Module(t, folder), filepath.Join(s.dir, "bin", folder+".wasm")))
	}
	return s
}

// runBlock returns a block's standard output. A job that does not end is given time to write as much as is wanted.
func (s *shell) runBlock(b block, want string) (output string) {
	joined := strings.ReplaceAll(strings.Join(b.lines, "\n"), " \\\n", " ")
	for lines := strings.Split(joined, "\n"); len(lines) > 0; {
		i := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, endless) })
		if i < 0 {
			return output + s.run(strings.Join(lines, "\n"), nil)
		}
		output += s.run(strings.Join(lines[:i], "\n"), nil)
		output += s.run("exec "+lines[i], func(stdout, stderr string) bool {
			return strings.Contains(stderr, "weir: job ") && len(output+stdout) >= len(want)
		})
		lines = lines[i+1:]
	}
	return output
}

// run fails the test unless a script succeeds. If there is an isRunning, the script gets SIGINT a moment after that holds.
func (s *shell) run(script string, isRunning func(stdout, stderr string) bool) string {
	t := s.t
	s.pointExamplesAtServers(script)
	stdout, stderr := newCapture(t), newCapture(t)
	fail := func(what any) {
		t.Fatalf("%v:\n%s\n\nstdout:\n%.2000s\nstderr:\n%s", what, script, stdout, stderr)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", s.servers.resolve(script))
	command.Dir, command.Stdout, command.Stderr = s.dir, stdout.File, stderr.File
	command.Env = append(command.Environ(), "PATH="+filepath.Join(s.dir, "bin")+":"+os.Getenv("PATH"))
	command.Env = append(command.Env, s.servers.env...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	weirtest.Must(t, command.Start())
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()

	if isRunning != nil {
		for ready := false; !ready; {
			ready = isRunning(stdout.String(), stderr.String())
			select {
			case err := <-ended:
				t.Log("its result:", err)
				fail("the job ended before it was interrupted")
			case <-time.After(500 * time.Millisecond):
			}
		}
		weirtest.Must(t, command.Process.Signal(os.Interrupt))
	}
	if err := <-ended; ctx.Err() != nil {
		fail("the commands did not end; the line of a job that runs on must end with " + endless)
	} else if err != nil {
		fail(err)
	}
	return stdout.String()
}

// pointExamplesAtServers resolves the addresses in the files under examples/ that a script names.
func (s *shell) pointExamplesAtServers(script string) {
	for word := range strings.FieldsSeq(script) {
		path := filepath.Join(s.dir, word)
		if text, err := os.ReadFile(path); err == nil && strings.HasPrefix(word, "examples/") {
			weirtest.Must(s.t, os.WriteFile(path, []byte(s.servers.resolve(string(text))), 0o644))
		}
	}
}

// capture is a file that can be read while a process writes it.
type capture struct{ *os.File }

func newCapture(t *testing.T) capture {
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	weirtest.Must(t, err)
	t.Cleanup(func() { file.Close() })
	return capture{file}
}

func (c capture) String() string {
	text, _ := os.ReadFile(c.Name())
	return string(text)
}
