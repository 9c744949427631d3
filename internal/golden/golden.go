// Package golden runs the cases under a folder's testdata: flags and input, against expected output.
package golden

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"
	"github.com/rogpeppe/go-internal/diff"
)

// The files of a case. It also has one input.EXT, unless its flags or its script say what to read.
const (
	flagsFile    = "flags"
	scriptFile   = "job.sql"
	expectedFile = "expected"
	lettersFile  = "expected-dead-letters"
	errorFile    = "expected-error"
)

// Suite is the cases of one folder.
type Suite struct {
	Dir string
	// Weir is the path of the binary, which runs each case in the case's folder.
	Weir string
	// Module returns the path of the module under test. It is not called if every case has a script.
	Module func() (string, error)
	// Update rewrites what is expected.
	Update bool
	Out    io.Writer
}

// ErrFailed says that some case failed, and has been shown.
var ErrFailed = errors.New("a golden case failed")

// Run runs every case.
func (s *Suite) Run(ctx context.Context) error {
	if _, err := os.Stat(s.Dir); err != nil {
		return err
	}
	root := filepath.Join(s.Dir, "testdata")
	entries, err := os.ReadDir(root)
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() || strings.HasPrefix(e.Name(), ".") })
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if len(entries) == 0 {
		return fmt.Errorf("%s has no cases; make a folder there with an input.txt, and run weir test --update", root)
	}
	failed := 0
	for _, e := range entries {
		dir := filepath.Join(root, e.Name())
		if !exists(filepath.Join(dir, scriptFile)) {
			// A module that does not build is no fault of the case.
			if _, err := s.Module(); err != nil {
				return err
			}
		}
		report, err := s.runCase(ctx, dir)
		if err != nil {
			return fmt.Errorf("case %s: %w", e.Name(), err)
		}
		if report == "" {
			fmt.Fprintf(s.Out, "ok    %s\n", e.Name())
		} else {
			failed++
			fmt.Fprintf(s.Out, "FAIL  %s\n%s", e.Name(), report)
		}
	}
	if fmt.Fprintf(s.Out, "%d passed, %d failed\n", len(entries)-failed, failed); failed > 0 {
		return ErrFailed
	}
	return nil
}

// runCase returns what is wrong, or nothing.
func (s *Suite) runCase(ctx context.Context, dir string) (string, error) {
	scratch, err := os.MkdirTemp("", "weir-test-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	args, err := s.arguments(dir)
	if err != nil {
		return "", err
	}
	// Letters that a case does not expect are a difference like any other.
	letters := filepath.Join(scratch, "letters.jsonl")
	if !exists(filepath.Join(dir, errorFile)) {
		args = append(args, "--dead-letters", letters, "--max-failed", "100%")
	}
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, s.Weir, append(args, "--quiet")...)
	command.Dir, command.Stdout, command.Stderr = dir, &stdout, &stderr
	err = command.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || ctx.Err() != nil {
		return "", errors.Join(err, ctx.Err())
	}
	if exists(filepath.Join(dir, errorFile)) {
		return expectError(dir, err != nil, stderr.String())
	} else if err != nil {
		return stderr.String(), nil
	}
	written, _ := os.ReadFile(letters)
	report, err := s.compare(filepath.Join(dir, expectedFile), stdout.Bytes(), true)
	if err != nil {
		return "", err
	}
	more, err := s.compare(filepath.Join(dir, lettersFile), withoutStacks(written), false)
	return report + more, err
}

func (s *Suite) arguments(dir string) ([]string, error) {
	text, err := readOptional(filepath.Join(dir, flagsFile))
	if err != nil {
		return nil, err
	}
	var flags []string
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		words, err := shellwords.Parse(line)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flagsFile, err)
		}
		flags = append(flags, words...)
	}
	if exists(filepath.Join(dir, scriptFile)) {
		return append([]string{"sql", scriptFile}, flags...), nil
	}
	module, err := s.Module()
	if err == nil {
		module, err = filepath.Abs(module)
	}
	args := append([]string{"run", module}, flags...)
	inputs, _ := fs.Glob(os.DirFS(dir), "input*")
	switch {
	case err != nil || slices.ContainsFunc(flags, func(f string) bool { return f == "--from" || strings.HasPrefix(f, "--from=") }):
		return args, err
	case len(inputs) != 1:
		return nil, fmt.Errorf("it needs one file named input.EXT, or --from in its %s", flagsFile)
	}
	return append(args, "--from", inputs[0]), nil
}

func expectError(dir string, failed bool, stderr string) (string, error) {
	text, err := readOptional(filepath.Join(dir, errorFile))
	want := strings.TrimSpace(string(text))
	if want == "" && failed {
		return fmt.Sprintf("%s is empty, so any failure would pass; put in it some of what the job said: %s", errorFile, stderr), err
	} else if !failed {
		return fmt.Sprintf("the job succeeded, and should have failed with: %s\n", want), err
	} else if !strings.Contains(stderr, want) {
		return fmt.Sprintf("the job should have failed with: %s\nbut it said: %s", want, stderr), err
	}
	return "", err
}

// compare returns a diff, or under Update stores got. A file that is not required stands for nothing when missing.
func (s *Suite) compare(path string, got []byte, required bool) (string, error) {
	switch {
	case s.Update && len(got) == 0 && !required:
		return "", os.RemoveAll(path)
	case s.Update:
		return "", os.WriteFile(path, got, 0o644)
	case required && !exists(path):
		return fmt.Sprintf("%s is missing; --update writes it\n", path), nil
	}
	want, err := readOptional(path)
	return string(diff.Diff(path, want, "the job's output", plain(got))), err
}

func readOptional(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return plain(data), err
}

// plain undoes what git or an editor may do to a text file.
func plain(text []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

var stackInCause = regexp.MustCompile(`("cause":"(?:[^"\\]|\\[^n])*)\\n(?:[^"\\]|\\.)*"`)

// withoutStacks keeps the first line of each cause: a stack changes with every edit of the module.
func withoutStacks(letters []byte) []byte { return stackInCause.ReplaceAll(letters, []byte(`$1"`)) }
