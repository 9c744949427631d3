package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weirstream/weir/internal/weirtest"
)

// TestScripts runs testdata/scripts against the real binary. There, "weir STATUS ARGS..." expects an exit status.
func TestScripts(t *testing.T) {
	binary := weirtest.Binary(t)
	modules := map[string]string{}
	for _, name := range []string{"wordcount", "wordsum", "sensors", "clicks"} {
		modules[name] = weirtest.Module(t, "udfs/"+name)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts",
		Setup: func(env *testscript.Env) error {
			for _, name := range []string{"HOME", "XDG_CACHE_HOME"} {
				env.Setenv(name, os.Getenv(name))
			}
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+os.Getenv("PATH"))
			for name, path := range modules {
				env.Setenv(name, path)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"weir": func(ts *testscript.TestScript, _ bool, args []string) {
			got := "exit status 0"
			if err := ts.Exec(binary, args[1:]...); err != nil {
				got = err.Error()
			}
			if want := fmt.Sprint("exit status ", args[0]); got != want {
				ts.Fatalf("%s, want %s", got, want)
			}
		}},
	})
}
