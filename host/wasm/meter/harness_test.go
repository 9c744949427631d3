package meter

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

const (
	opI32Mul = 0x6c
	opI32And = 0x71
	opI32Xor = 0x73

	testPages = 32
)

// sample is a module whose functions are all (i32) -> i32, with three more i32 locals.
// Function 0 is the imported env.twice, and function 1 is exported as run.
// It has a memory, a table of four entries and one mutable i32 global.
type sample struct {
	bodies   [][]byte
	sections map[byte][]byte // replace the usual ones
}

// Types of a sample.
const (
	unaryType = iota
	nullaryType
)

func running(bodies ...[]byte) sample { return sample{bodies: bodies} }

func vector(items ...[]byte) []byte {
	return append(appendU32(nil, uint32(len(items))), slices.Concat(items...)...)
}

func i32(v int64) []byte { return appendI32(nil, v) }

func i64(v int64) []byte { return appendSigned(ops(opI64Const), v) }

func ops(code ...byte) []byte { return code }

func cat(parts ...[]byte) []byte { return slices.Concat(parts...) }

func named(name string, rest ...byte) []byte { return append(appendSized(nil, name), rest...) }

func (s sample) bytes() []byte {
	var types, bodies [][]byte
	for _, body := range s.bodies {
		types = append(types, ops(unaryType))
		bodies = append(bodies, appendSized(nil, cat(ops(1, 3, typeI32), body, ops(opEnd))))
	}
	usual := map[byte][]byte{
		sectionType:     vector(ops(typeFunc, 1, typeI32, 1, typeI32), ops(typeFunc, 0, 0)),
		sectionImport:   vector(cat(named("env"), named("twice", kindFunc, unaryType))),
		sectionFunction: vector(types...),
		sectionTable:    vector(ops(typeFuncref, 0, 4)),
		sectionMemory:   vector(ops(0, testPages)),
		sectionGlobal:   vector(ops(typeI32, 1, opI32Const, 0, opEnd)),
		sectionExport:   vector(named("run", kindFunc, 1)),
		sectionCode:     vector(bodies...),
	}
	out := []byte(header)
	for _, section := range sections {
		content, ok := s.sections[section.id]
		if !ok {
			content = usual[section.id]
		}
		if content != nil {
			out = appendSized(append(out, section.id), content)
		}
	}
	if custom, ok := s.sections[sectionCustom]; ok {
		out = appendSized(append(out, sectionCustom), custom)
	}
	return out
}

var errSpent = errors.New("out of ticks")

// host runs modules, granting ticks up to a budget.
type host struct {
	testing.TB
	runtime                wazero.Runtime
	grant, granted, budget int64
	onRefill               func(api.Module)
}

func newHost(tb testing.TB) *host {
	h := &host{TB: tb, runtime: wazero.NewRuntime(tb.Context()), grant: 1000, budget: 1 << 40}
	tb.Cleanup(func() { _ = h.runtime.Close(context.Background()) })
	wasi_snapshot_preview1.MustInstantiate(tb.Context(), h.runtime)
	_, err := h.runtime.NewHostModuleBuilder("env").NewFunctionBuilder().
		WithFunc(func(x uint32) uint32 { return 2 * x }).Export("twice").Instantiate(tb.Context())
	h.check(err)
	_, err = h.runtime.NewHostModuleBuilder(ImportModule).NewFunctionBuilder().
		WithGoModuleFunction(api.GoModuleFunc(h.refill), nil, []api.ValueType{api.ValueTypeI32}).
		Export(ImportName).Instantiate(tb.Context())
	h.check(err)
	return h
}

func (h *host) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *host) refill(_ context.Context, m api.Module, stack []uint64) {
	if h.granted >= h.budget {
		panic(errSpent)
	}
	if h.onRefill != nil {
		h.onRefill(m)
	}
	h.granted += h.grant
	stack[0] = uint64(h.grant)
}

func (h *host) plain(module []byte) api.Module {
	h.Helper()
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize")
	m, err := h.runtime.InstantiateWithConfig(h.Context(), module, config)
	h.check(err)
	return m
}

func (h *host) metered(module []byte) api.Module {
	h.Helper()
	out, err := Rewrite(module)
	h.check(err)
	return h.plain(out)
}

func (h *host) call(m api.Module, name string, args ...uint64) (uint64, error) {
	h.granted = 0
	results, err := m.ExportedFunction(name).Call(h.Context(), args...)
	if len(results) == 0 {
		return 0, err
	}
	return results[0], err
}

// run calls a sample's export.
func (h *host) run(m api.Module, arg uint32) uint32 {
	h.Helper()
	result, err := h.call(m, "run", uint64(arg))
	h.check(err)
	return uint32(result)
}

func memoryOf(m api.Module) []byte {
	data, _ := m.Memory().Read(0, m.Memory().Size())
	return data
}
