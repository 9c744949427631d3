package project

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	rustTarget = "wasm32-unknown-unknown"
	// cargoOutput is always the project's own: in a shared one, cargo mistakes crates of the same name for each other.
	cargoOutput = "target"

	getGo     = "install Go 1.27 or later from https://go.dev/dl"
	getRust   = "install Rust from https://rustup.rs, and then run: rustup target add " + rustTarget
	getTarget = "run: rustup target add " + rustTarget + " (with conda, install rust-std-" + rustTarget + ")"
)

func compiler(ctx context.Context, dir string, log io.Writer, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Stderr = dir, log
	// A compiler's children may outlive it when it is killed.
	command.WaitDelay = time.Second
	return command
}

// explain turns the failure of a compiler into a message. Its own words are in the log.
func explain(err error, program, howToGet string) error {
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("there is no %s on the PATH; %s", program, howToGet)
	} else if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return fmt.Errorf("%s failed", program)
	}
	return err
}

func buildGo(ctx context.Context, dir, module string, log io.Writer) error {
	// A stamp from version control would make each commit a change.
	command := compiler(ctx, dir, log, "go", "build", "-buildmode=c-shared", "-buildvcs=false", "-o", module, ".")
	command.Env = append(command.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	return explain(command.Run(), "go", getGo)
}

func buildRust(ctx context.Context, dir, module string, log io.Writer) error {
	if libraries, err := compiler(ctx, dir, nil, "rustc", "--print", "target-libdir", "--target", rustTarget).Output(); err == nil {
		if _, err := os.Stat(strings.TrimSpace(string(libraries))); err != nil {
			return errors.New("Rust lacks the target " + rustTarget + "; " + getTarget)
		}
	}
	messages, err := compiler(ctx, dir, log, "cargo", "build", "--lib", "--release", "--quiet", "--target", rustTarget,
		"--target-dir", cargoOutput, "--message-format", "json-render-diagnostics").Output()
	if err != nil {
		return explain(err, "cargo", getRust)
	}
	var built string
	for line := range bytes.Lines(messages) {
		var message struct{ Filenames []string }
		_ = json.Unmarshal(line, &message) // a macro may print anything
		for _, name := range message.Filenames {
			if filepath.Ext(name) == ".wasm" {
				built = name // the project's own comes last
			}
		}
	}
	if built == "" {
		return errors.New(`cargo made no module; Cargo.toml needs crate-type = ["cdylib"] under [lib]`)
	}
	return copyIfChanged(built, module)
}

// copyIfChanged replaces a file in one step, since a job may be watching it.
func copyIfChanged(from, to string) error {
	data, err := os.ReadFile(from)
	if old, _ := os.ReadFile(to); err != nil || bytes.Equal(old, data) {
		return err
	}
	draft := fmt.Sprintf("%s.%d", to, os.Getpid())
	defer os.Remove(draft)
	if err := os.WriteFile(draft, data, 0o644); err != nil {
		return err
	}
	return os.Rename(draft, to)
}
