//go:build e2e

package project_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
)

// shell runs a script with no network for go and cargo, and returns its standard output.
func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.Command("bash", "-euc", script)
	command.Dir, command.Stderr = dir, &stderr
	command.Env = append(append(command.Environ(), "GOPROXY=off", "CARGO_NET_OFFLINE=true", "ROOT="+weirtest.Root(t)), env...)
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return string(out)
}

func onPath(dir string) string { return "PATH=" + dir + ":" + os.Getenv("PATH") }

// threeCommands runs them in an empty folder, with empty caches of downloads.
func threeCommands(t *testing.T, bin, flags string) {
	t.Helper()
	out := shell(t, t.TempDir(), "weir init myjob "+flags+" && weir test myjob && weir run myjob --from input.txt",
		onPath(bin), "GOMODCACHE="+t.TempDir(), "CARGO_HOME="+t.TempDir())
	contains(t, out, "1 passed", `{"word":"river","count":3}`)
}

func TestAnUnpackedArchive(t *testing.T) {
	dir, name := t.TempDir(), "weir-"+runtime.GOOS+"-"+runtime.GOARCH
	// With -trimpath every library would be compiled anew.
	shell(t, dir, `make -C "$ROOT" dist DIST="$PWD" DIST_FLAGS=-ldflags=-s PLATFORMS=${NAME#weir-}; tar -xzf $NAME.tar.gz`, "NAME="+name)
	sum := sha256.Sum256([]byte(read(t, filepath.Join(dir, name+".tar.gz"))))
	contains(t, read(t, filepath.Join(dir, "SHA256SUMS")), fmt.Sprintf("%x  %s.tar.gz\n", sum, name))
	unpacked := filepath.Join(dir, name)
	contains(t, read(t, filepath.Join(unpacked, "THIRD-PARTY-LICENSES")), "tetratelabs/wazero", "Apache License")
	contains(t, shell(t, unpacked, "go version -m bin/weir; bin/weir --version"), "CGO_ENABLED=0", "weir version v")
	contains(t, shell(t, unpacked, "bin/weir run bin/udfs/wordcount.wasm --from examples/book.txt"), `{"word":"river","count":2}`)
	threeCommands(t, filepath.Join(unpacked, "bin"), "")
	threeCommands(t, filepath.Join(unpacked, "bin"), "--lang rust")
}

func TestGoInstallInAClone(t *testing.T) {
	dir, bin := t.TempDir(), t.TempDir()
	shell(t, dir, `git clone --quiet --depth 1 "file://$ROOT" clone; (cd clone && go install ./cmd/weir); rm -rf clone`, "GOBIN="+bin)
	contains(t, shell(t, dir, "weir --version", onPath(bin)), "module ABI 1")
	threeCommands(t, bin, "")
	threeCommands(t, bin, "--lang rust")
}

func TestAnOutsideProgramEmbedsTheHost(t *testing.T) {
	// weir's own requirements stand in for go mod tidy, which needs the network.
	out := shell(t, t.TempDir(), `
		cp "$ROOT"/examples/embed/*.go "$ROOT"/go.mod "$ROOT"/go.sum .
		go mod edit -module example.com/outside -require github.com/weirstream/weir@v0.0.0 -replace "github.com/weirstream/weir=$ROOT"
		echo to be or not to be | go run . "$MODULE"`, "MODULE="+weirtest.Module(t, "udfs/wordcount"))
	if want := "to           ##\nbe           ##\nor           #\nnot          #\n"; out != want {
		t.Errorf("got\n%swant\n%s", out, want)
	}
}

func TestSavingTheSourceSwapsTheModule(t *testing.T) {
	for _, c := range []struct{ language, source, one, check string }{
		{"go", "main.go", "word, 1", "go vet . && go test ."},
		{"rust", "src/lib.rs", "count: 1", "cargo fmt --check && cargo clippy --all-targets -- -D warnings && cargo test"},
	} {
		t.Run(c.language, func(t *testing.T) {
			dir := t.TempDir()
			weirtest.Run(t, dir, "init", ".", "--lang", c.language)
			shell(t, dir, c.check)
			p := weirtest.Start(t, dir, "run", ".", "--watch", "--to", "print")
			expect := func(text string) {
				fmt.Fprintln(p.Stdin, "a")
				p.AwaitText(text)
			}
			expect("(a,1)")
			edit(t, filepath.Join(dir, c.source), c.one, c.one+"+missing")
			p.AwaitText("the old one runs on")
			expect("(a,2)")
			edit(t, filepath.Join(dir, c.source), "+missing", "00")
			p.AwaitText("swapped in")
			expect("(a,102)")
			p.Stdin.Close()
			p.Succeed()
		})
	}
}
