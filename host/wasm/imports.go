package wasm

import (
	"context"
	"errors"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	wasi "github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/host/wasm/meter"
)

// What the host's functions cost, in ticks, so that a loop around one ends as soon as any other.
const (
	callTicks = 400
	byteTicks = 16
	lineTicks = 100_000
)

type hostFunction struct {
	name            string
	params, results []api.ValueType
	run             func(in *instance, stack []uint64)
}

var i64 = []api.ValueType{api.ValueTypeI64}

var hostFunctions = []hostFunction{
	{abi.ImportFail, i32s(2), nil, func(in *instance, s []uint64) {
		if in.failure == nil {
			in.failure = &fault{message: printable(in.text(s)), unit: in.position()}
		}
	}},
	{abi.ImportLog, i32s(2), nil, func(in *instance, s []uint64) {
		in.spend(lineTicks)
		in.config.lines.write(printable(in.text(s)))
	}},
	{abi.ImportParam, i32s(4), i32s(1), func(in *instance, s []uint64) {
		value, given := in.config.Params[in.text(s)]
		in.spend(int64(len(value)))
		copy(in.at(u32(s[2]), u32(s[3])), value)
		if s[0] = uint64(len(value)); !given {
			s[0] = api.EncodeI32(-1)
		}
	}},
	{abi.ImportMemoryLimit, nil, i64, func(in *instance, s []uint64) { s[0] = uint64(in.config.Limits.Memory) }},
	{abi.ImportNext, i32s(4), i32s(1), func(in *instance, s []uint64) {
		s[0] = uint64(in.processing().next(in.at(u32(s[0]), u32(s[1])*eventSize), in.at(u32(s[2]), u32(s[3])*timerChangeSize)))
	}},
	{abi.ImportListAppend, i32s(1), nil, func(in *instance, s []uint64) { in.processing().appendItem(uint32(s[0])) }},
	{abi.ImportListRead, i32s(1), i32s(1), func(in *instance, s []uint64) {
		address, count := in.processing().readList()
		le.PutUint32(in.at(u32(s[0]), 4), uint32(count))
		s[0] = uint64(address)
	}},
	{abi.ImportListClear, nil, nil, func(in *instance, _ []uint64) { in.processing().clearList() }},
}

// u32 drops what wazero leaves in the upper half of an i32.
func u32(v uint64) uint64 { return uint64(uint32(v)) }

// text returns the string whose address and length are on the stack.
func (in *instance) text(stack []uint64) string {
	in.spend(int64(u32(stack[1])))
	return string(in.at(u32(stack[0]), u32(stack[1])))
}

func (in *instance) processing() *processor {
	if in.processor == nil {
		abort("the module used timers or lists outside a process function")
	}
	return in.processor
}

func addImports(ctx context.Context, r wazero.Runtime) error {
	weir := r.NewHostModuleBuilder(abi.ImportModule)
	for _, f := range hostFunctions {
		weir.NewFunctionBuilder().WithGoFunction(api.GoFunc(func(ctx context.Context, stack []uint64) {
			in := instanceOf(ctx)
			in.spend(callTicks)
			f.run(in, stack)
		}), f.params, f.results).Export(f.name)
	}
	_, weirErr := weir.Instantiate(ctx)
	_, meterErr := r.NewHostModuleBuilder(meter.ImportModule).NewFunctionBuilder().
		WithGoFunction(api.GoFunc(refill), nil, i32s(1)).Export(meter.ImportName).Instantiate(ctx)
	_, wasiErr := wasi.Instantiate(experimental.WithFunctionListenerFactory(ctx, experimental.FunctionListenerFactoryFunc(chargeWASI)), r)
	return errors.Join(weirErr, meterErr, wasiErr)
}

func refill(ctx context.Context, stack []uint64) {
	in := instanceOf(ctx)
	grant := max(min(in.work, meter.Grant), 1)
	in.spend(grant)
	stack[0] = uint64(grant)
}

// wasiSizes has, for each WASI function whose time grows with an argument, that argument's position.
var wasiSizes = map[string]int{"random_get": 1, "poll_oneoff": 2, "fd_write": 2, "fd_pwrite": 2, "fd_read": 2, "fd_pread": 2}

func chargeWASI(f api.FunctionDefinition) experimental.FunctionListener {
	size, grows := wasiSizes[f.Name()]
	return experimental.FunctionListenerFunc(func(ctx context.Context, _ api.Module, _ api.FunctionDefinition, args []uint64, _ experimental.StackIterator) {
		in := instanceOf(ctx)
		if in.spend(4 * callTicks); grows {
			in.spend(int64(u32(args[size])) * 4 * byteTicks)
		}
	})
}
