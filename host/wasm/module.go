// Package wasm loads modules and runs their functions as steps of a plan.
package wasm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/host/wasm/meter"
	"github.com/weirstream/weir/plan/options"
)

// Config says how to run a module.
type Config struct {
	Params map[string]string
	Limits Limits
	// CacheDir holds compiled modules. Empty means no cache.
	CacheDir string
	Log      *slog.Logger

	lines *moduleLog
}

// Limits bound what a module may use: the bytes of an instance's memory, and the bytes of results and ticks of work
// for one record. Zero picks the default.
type Limits struct{ Memory, Output, Work int64 }

const (
	defaultMemory = 256 << 20
	defaultOutput = 64 << 20
	defaultWork   = 40e9

	pageSize = 64 << 10
	// The addresses of a module and the spans of a vector have 32 bits.
	mostMemory = 1<<32 - pageSize
	mostOutput = 1 << 30
)

// Module is a compiled module. Any number of workers may run its steps.
type Module struct {
	config    Config
	code      *code
	manifest  *abi.Manifest
	instances instances
}

// Load compiles a module and reads its manifest. The name is for messages.
func Load(ctx context.Context, name string, binary []byte, config Config) (*Module, error) {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler)).With("module", filepath.Base(name))
	config.lines = &moduleLog{log: config.Log, now: time.Now}
	config.Limits = Limits{
		Memory: min(cmp.Or(config.Limits.Memory, defaultMemory), mostMemory),
		Output: min(cmp.Or(config.Limits.Output, defaultOutput), mostOutput),
		Work:   cmp.Or(config.Limits.Work, defaultWork),
	}
	code, err := compile(ctx, binary, config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	m := &Module{config: config, code: code, instances: instances{places: make(chan struct{}, runtime.GOMAXPROCS(0))}}
	if err := m.inspect(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", name, err), m.Close())
	}
	return m, nil
}

// Close releases the module. No worker may be running it.
func (m *Module) Close() error {
	m.config.lines.reportDropped()
	return errors.Join(m.instances.close(), m.code.close())
}

// Manifest returns the module's description of itself.
func (m *Module) Manifest() *abi.Manifest { return m.manifest }

func (m *Module) inspect() error {
	compiled := m.code.compiled
	if compiled.ExportedFunctions()[abi.ExportManifest] == nil {
		return fmt.Errorf("it is WebAssembly, but no weir module: it does not export %s; build it on a weir SDK, with weir build", abi.ExportManifest)
	}
	memory := compiled.ExportedMemories()["memory"]
	if memory == nil {
		return errors.New(`it does not export its memory as "memory"`)
	} else if least := int64(memory.Min()) * pageSize; least > m.config.Limits.Memory {
		return fmt.Errorf("it starts with %s of memory, which is over the limit; raise --max-module-memory", options.FormatSize(least))
	}
	if err := checkExports(compiled, abi.ExportManifest, abi.ExportCursor, abi.ExportReset, abi.ExportAlloc); err != nil {
		return err
	}
	var text []byte
	first, err := m.start(func(in *instance) {
		rest := in.rest(in.call(in.module.ExportedFunction(abi.ExportManifest)))
		text, _, _ = bytes.Cut(rest, []byte{0})
	})
	if err != nil {
		return err
	}
	m.instances.free = append(m.instances.free, first)
	if m.manifest, err = abi.Parse(text); err != nil {
		return fmt.Errorf("its manifest is refused: %w", err)
	}
	return cmp.Or(checkExports(compiled, neededExports(m.manifest)...), m.checkParams())
}

func neededExports(manifest *abi.Manifest) (names []string) {
	for _, s := range manifest.Steps {
		if s.Key != nil || s.Function != 0 {
			names = append(names, abi.ExportMap)
		}
		switch s.Kind {
		case abi.Reduce, abi.Aggregate:
			names = append(names, abi.ExportFold)
		case abi.Process:
			names = append(names, abi.ExportProcess)
		}
	}
	return names
}

// signatures has the number of each export's parameters and results.
var signatures = map[string][2]int{
	abi.ExportManifest: {0, 1}, abi.ExportCursor: {0, 1}, abi.ExportReset: {0, 0}, abi.ExportAlloc: {2, 1},
	abi.ExportMap: {4, 1}, abi.ExportFold: {8, 1}, abi.ExportProcess: {7, 1},
}

func checkExports(compiled wazero.CompiledModule, names ...string) error {
	exports := compiled.ExportedFunctions()
	for _, name := range names {
		f, want := exports[name], signatures[name]
		if f == nil || !slices.Equal(f.ParamTypes(), i32s(want[0])) || !slices.Equal(f.ResultTypes(), i32s(want[1])) {
			return fmt.Errorf("it must export %s with %d parameters and %d results, all i32, as ABI version %d has it", name, want[0], want[1], abi.Version)
		}
	}
	return nil
}

func i32s(n int) []api.ValueType { return slices.Repeat([]api.ValueType{api.ValueTypeI32}, n) }

func (m *Module) checkParams() error {
	var names []string
	for _, p := range m.manifest.Params {
		names = append(names, p.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(m.config.Params)) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("it has no parameter %q%s", name, options.Suggest(name, names, "; did you mean %q?"))
		}
	}
	return nil
}

// checkRequired is apart from Load so that a module can be inspected without its parameters.
func (m *Module) checkRequired() error {
	for _, p := range m.manifest.Params {
		if _, given := m.config.Params[p.Name]; p.Required && !given {
			return fmt.Errorf("the module needs --param %s=VALUE: %s", p.Name, cmp.Or(p.Help, "it has no default"))
		}
	}
	return nil
}

// rewrite validates a module and meters it.
func rewrite(ctx context.Context, binary []byte) ([]byte, error) {
	if !bytes.HasPrefix(binary, []byte("\x00asm")) {
		return nil, errors.New("it is not a WebAssembly file; make one from its source with weir build")
	}
	// wazero validates only when it compiles, and does that quickest for its interpreter.
	validator := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter().WithDebugInfoEnabled(false))
	defer validator.Close(ctx)
	if _, err := validator.CompileModule(ctx, binary); err != nil {
		return nil, fmt.Errorf("it is damaged, or not core WebAssembly 2.0: %w", err)
	}
	return meter.Rewrite(binary)
}
