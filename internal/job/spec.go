// Package job turns what a user asks for on the command line into a plan.
package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/host/wasm"
	"github.com/weirstream/weir/internal/project"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/sql"
)

// Spec is a job as the command line gives it. A target is "-", a path, a URL, a connector's name or a table's.
type Spec struct {
	// Script is the path of a SQL script, or "-". If it is empty the job is Module's, or with none a plain copy.
	Script string
	// Redirects are NAME=TARGET: tables of a script that are to be somewhere else.
	Redirects []string

	Module string
	// Tables is the path of a script whose tables targets may name.
	Tables string
	From   string
	// To has targets, each with NAME= before it for a named output. Lookups are NAME=TARGET.
	To, Lookups       []string
	Format, OutFormat string
	// Time is FIELD[:UNIT].
	Time            string
	Window          *plan.Window
	Delay, Lateness *time.Duration

	// ConfigFile is a properties file of options, for whichever connector knows them.
	ConfigFile  string
	DeadLetters string
	// State is a folder, or a URL with options as its query.
	State string

	Wasm       wasm.Config
	Connectors []connectors.Connector
	// Stdin is where the script "-" comes from.
	Stdin io.Reader
	piped string
}

// Loaded is a plan, with the modules that it calls.
type Loaded struct {
	Plan *plan.Job
	// DeadLetters is nil if the spec names none.
	DeadLetters  *plan.Table
	State        string
	StateOptions map[string]string
	// files are the modules, projects and scripts that it was made from, and marks say how they were before that.
	files   []string
	marks   []fileMark
	modules []*wasm.Module
}

// Close releases the modules, once no job runs the plan.
func (l *Loaded) Close() error {
	var err error
	for _, m := range l.modules {
		err = errors.Join(err, m.Close())
	}
	return err
}

// ReadsStdin reports whether standard input is one of the plan's sources.
func (l *Loaded) ReadsStdin() bool {
	return slices.ContainsFunc(l.Plan.Sources, func(s *plan.Step) bool {
		return s.Op.(*plan.Source).Table.Options["connector"] == "stdin"
	})
}

// loader is the work of one Load.
type loader struct {
	*Spec
	Loaded
	ctx context.Context
	// settings are those of the ConfigFile.
	settings map[string]string
	// script is that of Script or Tables.
	script *sql.Script
}

// Load reads the spec's modules and scripts, and plans the job. It may be called again, for a swap.
func (s *Spec) Load(ctx context.Context) (*Loaded, error) {
	l := &loader{Spec: s, ctx: ctx}
	if err := l.load(); err != nil {
		l.Close()
		return nil, err
	}
	return &l.Loaded, nil
}

func (l *loader) load() (err error) {
	if l.ConfigFile != "" {
		if l.settings, err = readProperties(l.ConfigFile); err != nil {
			return fmt.Errorf("--config: %w", err)
		}
	}
	if l.Script != "" {
		l.Plan, err = l.planScript()
	} else {
		l.Plan, err = l.planModule()
	}
	if err == nil {
		err = cmp.Or(l.applyRedirects(), l.checkStdin())
	}
	if err != nil {
		return err
	}
	if l.Spec.DeadLetters != "" {
		if l.Loaded.DeadLetters, err = l.lettersTable(); err != nil {
			return fmt.Errorf("--dead-letters: %w", err)
		}
	}
	if l.Loaded.State, l.StateOptions, err = SplitLocation(l.Spec.State); err != nil {
		return fmt.Errorf("--state: %w", err)
	}
	l.addStorageSettings(l.Loaded.State, l.StateOptions)
	for table := range l.tables() {
		l.addStorageSettings(table.Options["path"], table.Options)
	}
	return l.applyConfigFile()
}

func (l *loader) loadModule(path string) (*wasm.Module, error) {
	if scheme := urlStart.FindString(path); scheme != "" {
		return nil, fmt.Errorf("a module is a local file or folder, not a %s URL; a source goes after --from, and a target after --to", scheme)
	}
	if strings.EqualFold(filepath.Ext(path), ".sql") {
		return nil, fmt.Errorf("%s is a script, not a module; run it with weir sql %[1]s", path)
	}
	l.use(path)
	binary, file, err := project.ReadModule(l.ctx, path, l.Wasm.Log)
	if err != nil {
		return nil, err
	}
	m, err := wasm.Load(l.ctx, file, binary, l.Wasm)
	if err == nil {
		l.modules = append(l.modules, m)
	}
	return m, err
}
