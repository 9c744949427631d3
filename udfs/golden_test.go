package udfs

import (
	"path/filepath"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
)

func TestGoldenCases(t *testing.T) {
	sources, err := filepath.Glob("*/main.go")
	if len(sources) == 0 {
		t.Fatalf("no modules found: %v", err)
	}
	for _, source := range sources {
		name := filepath.Dir(source)
		t.Run(name, func(t *testing.T) {
			p := weirtest.Start(t, ".", "test", name, "--module", weirtest.Module(t, "udfs/"+name))
			if p.Wait() != 0 {
				t.Error(p.Stdout(), p.Stderr())
			}
		})
	}
}
