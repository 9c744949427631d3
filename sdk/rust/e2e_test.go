//go:build e2e

package rust_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
)

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	command := exec.Command(program, args...)
	command.Dir = weirtest.Root(t)
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
}

func TestNatively(t *testing.T) { run(t, "cargo", "test", "--offline", "--package", "weir") }

func TestEveryTypeAndStep(t *testing.T) { run(t, weirtest.Binary(t), "test", "sdk/rust/fixture") }

// The cases are those that the Go modules pass.
func TestTwinsPassTheSameGoldenCases(t *testing.T) {
	run(t, "make", "rust", "c")
	modules, _ := filepath.Glob(filepath.Join(weirtest.Root(t), "udfs", "*", "twin.rs"))
	if len(modules) == 0 {
		t.Fatal("there are no modules")
	}
	for _, source := range modules {
		name := filepath.Base(filepath.Dir(source))
		t.Run(name, func(t *testing.T) {
			run(t, weirtest.Binary(t), "test", "udfs/"+name, "--module", "bin/udfs/"+name+"-rust.wasm")
		})
	}
	t.Run("wordcount in C", func(t *testing.T) {
		run(t, weirtest.Binary(t), "test", "udfs/wordcount", "--module", "bin/udfs/wordcount-c.wasm")
	})
}
