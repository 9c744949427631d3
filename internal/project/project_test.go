package project_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/project"
	"github.com/weirstream/weir/internal/weirtest"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func edit(t *testing.T, path, from, to string) {
	t.Helper()
	write(t, path, strings.Replace(read(t, path), from, to, 1))
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}

// fails returns the standard error of a weir that must end with the status.
func fails(t *testing.T, status int, dir string, args ...string) string {
	t.Helper()
	p := weirtest.Start(t, dir, args...)
	p.Stdin.Close()
	if got := p.Wait(); got != status {
		t.Errorf("weir %v: exit status %d, want %d:\n%s", args, got, status, p.Stderr())
	}
	return p.Stderr()
}

func TestInitReplacesNothing(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"input.txt", "kept/input.txt", "kept/.gitignore", "taken/go.mod"} {
		write(t, filepath.Join(dir, name), "mine")
	}
	weirtest.Run(t, dir, "init", "kept")
	contains(t, fails(t, 2, dir, "init", "kept", "--lang", "rust"), "kept has a project already")
	contains(t, fails(t, 2, dir, "init", "taken"), "go.mod is in the way")
	contains(t, fails(t, 2, dir, "init", "new", "--lang", "c"), `"c" is not go or rust`)
	for _, name := range []string{"input.txt", "kept/input.txt", "kept/.gitignore", "taken/go.mod"} {
		if got := read(t, filepath.Join(dir, name)); got != "mine" {
			t.Errorf("%s became %q", name, got)
		}
	}
}

func TestAMissingCompilerIsNamed(t *testing.T) {
	dir := t.TempDir()
	weirtest.Run(t, dir, "init", "g")
	weirtest.Run(t, dir, "init", "r", "--lang", "rust")
	t.Setenv("PATH", t.TempDir())
	contains(t, fails(t, 1, dir, "build", "g"), "no go on the PATH", "https://go.dev/dl")
	contains(t, fails(t, 2, dir, "run", "r"), "no cargo on the PATH", "https://rustup.rs")
	contains(t, fails(t, 2, dir, "run", "."), "neither Go files nor a Cargo.toml")
}

func TestAMissingTargetIsNamed(t *testing.T) {
	dir := t.TempDir()
	weirtest.Run(t, dir, "init", "r", "--lang", "rust")
	// As a rustc without the target does, this one names a folder that is not there.
	if err := os.WriteFile(filepath.Join(dir, "rustc"), []byte("#!/bin/sh\necho absent/lib\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	contains(t, fails(t, 2, dir, "test", "r"), "rustup target add wasm32-unknown-unknown")
}

func TestUpdateSDK(t *testing.T) {
	for language, file := range map[string]string{"go": "sdk/sdk.go", "rust": "src/lib.rs"} {
		dir := t.TempDir()
		if err := project.Create(dir, language); err != nil {
			t.Fatal(err)
		}
		p, err := project.Open(dir)
		if err != nil || p.HasOtherSDK() {
			t.Fatalf("%s: a new project has another SDK, or the error %v", language, err)
		}
		write(t, filepath.Join(dir, "weir-sdk", file), "older")
		write(t, filepath.Join(dir, "weir-sdk", "gone"), "older")
		if !p.HasOtherSDK() {
			t.Errorf("%s: the older SDK is not noticed", language)
		}
		err = p.UpdateSDK()
		if _, gone := os.Stat(filepath.Join(dir, "weir-sdk", "gone")); err != nil || gone == nil || p.HasOtherSDK() {
			t.Errorf("%s: the older SDK is not replaced: %v", language, err)
		}
	}
}

func TestSourcesLeaveOutWhatBuildsAndEditorsWrite(t *testing.T) {
	dir := t.TempDir()
	want := []string{"Cargo.toml", "main.go", "src/target/a.rs"}
	for _, name := range append([]string{"Cargo.lock", "job.wasm", ".#main.go", ".git/a.go", "target/a.rs", "testdata/a.go"}, want...) {
		write(t, filepath.Join(dir, name), "")
	}
	t.Chdir(dir)
	if got := project.Sources("."); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAGoProjectFromInitToRun(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	dir := t.TempDir()
	weirtest.Run(t, dir, "init", "my job")
	contains(t, weirtest.Run(t, dir, "test", "my job"), "1 passed")
	contains(t, weirtest.Run(t, dir, "run", "my job", "--from", "input.txt"), `{"word":"river","count":3}`)
	contains(t, weirtest.Run(t, dir, "inspect", "my job/my job.wasm"), "ABI version 1", "(word string, count int64)")
	edit(t, filepath.Join(dir, "my job", "main.go"), "a.Count + b.Count", "missing")
	contains(t, fails(t, 2, dir, "run", "my job"), "main.go:", "undefined: missing")
}
