package job

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
	"github.com/weirstream/weir/sql"
	"github.com/weirstream/weir/sql/syntax"
)

// planScript plans `weir sql`.
func (l *loader) planScript() (*plan.Job, error) {
	var err error
	if l.script, err = l.loadScript(l.Script); err != nil {
		return nil, err
	}
	return l.script.Plan()
}

// loadTables reads the script of --tables, if there is one.
func (l *loader) loadTables() (err error) {
	if l.Tables != "" {
		l.script, err = l.loadScript(l.Tables)
	}
	return err
}

func (l *loader) isTable(name string) bool {
	return l.script != nil && slices.Contains(l.script.Tables(), name)
}

// refuseNearTable keeps a slip in a table's name from being taken for a new file.
func (l *loader) refuseNearTable(place string) error {
	if _, err := os.Lstat(place); err == nil || l.Tables == "" || strings.ContainsAny(place, "./") {
		return nil
	}
	hint := options.Suggest(place, l.script.Tables(), "; did you mean %q?")
	return fmt.Errorf("%s has no table %q%s (for a file of that name, write ./%[2]s)", l.Tables, place, hint)
}

func (l *loader) loadScript(path string) (*sql.Script, error) {
	if path != "-" {
		l.use(path)
	}
	text, err := l.readScript(path)
	if err != nil {
		return nil, fmt.Errorf("read the script: %w", err)
	}
	name := path
	if path == "-" {
		name = "stdin"
	}
	return sql.Load(name, text, l.loadFunction)
}

// readScript keeps a script from standard input, which cannot be read again for a swap.
func (s *Spec) readScript(path string) (string, error) {
	if path == "-" && s.piped != "" {
		return s.piped, nil
	}
	r := s.Stdin
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer f.Close()
		r = f
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), syntax.MaxScriptBytes+1))
	if path == "-" {
		s.piped = string(text)
	}
	return string(text), err
}

// loadFunction loads the module of a CREATE FUNCTION.
func (l *loader) loadFunction(path string) (record.Schema, *plan.Map, error) {
	if filepath.Ext(path) != ".wasm" {
		return nil, nil, errors.New("a function is a WebAssembly module, and its path ends in .wasm; weir init starts one")
	}
	module, err := l.loadModule(path)
	if err != nil {
		return nil, nil, err
	}
	return module.Function()
}

// checkStdin refuses a second reader of standard input, which would get only a part of it, or nothing.
func (l *loader) checkStdin() error {
	var readers []string
	if l.Script == "-" || l.Tables == "-" {
		readers = append(readers, "the script")
	}
	for table := range l.tables() {
		if table.Options["connector"] == "stdin" {
			readers = append(readers, cmp.Or(table.Name, "the job"))
		}
	}
	if slices.Sort(readers); len(readers) > 1 {
		return fmt.Errorf("standard input can be read once, and both %s and %s come from it; put one in a file", readers[0], readers[1])
	}
	return nil
}
