package wasm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/host/wasm/meter"
	"github.com/weirstream/weir/record"
)

// instance is a running copy of a module. It holds nothing that matters, so it is dropped after any trap.
//
// Its methods report what the module does wrong by a panic with a *fault, which guard turns into an error.
type instance struct {
	memory
	config *Config
	// ctx lets the host's functions find the instance.
	ctx    context.Context
	module api.Module

	reset, alloc, mapAll, fold, process api.Function
	countdown                           api.MutableGlobal
	cursor                              []byte
	stack                               [8]uint64
	request                             [2]uint64
	pointerSize                         uint32

	// work and output are what is left of the limits in this batch.
	work, output int64
	// failure is the first that the module has reported in this batch.
	failure        *fault
	stdout, stderr console
	processor      *processor
	used, broken   bool

	spans []record.Span
}

type instanceKey struct{}

func instanceOf(ctx context.Context) *instance { return ctx.Value(instanceKey{}).(*instance) }

// start makes an instance, and runs first in it unless that is nil.
func (m *Module) start(first func(*instance)) (*instance, error) {
	reserved, err := reserve(int(m.config.Limits.Memory))
	if err != nil {
		return nil, fmt.Errorf("reserve memory for the module: %w", err)
	}
	in := &instance{data: reserved[:0], config: &m.config, work: max(m.config.Limits.Work, defaultWork)}
	in.ctx = context.WithValue(context.Background(), instanceKey{}, in)
	in.stdout.in, in.stderr.in = in, in
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions().WithStdout(&in.stdout).WithStderr(&in.stderr).
		WithSysWalltime().WithSysNanotime().WithRandSource(rand.Reader).WithNanosleep(in.sleep)
	allocator := experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory { return &in.memory })
	if in.module, err = m.code.runtime.InstantiateModule(experimental.WithMemoryAllocator(in.ctx, allocator), m.code.compiled, config); err != nil {
		release(reserved)
		return nil, fmt.Errorf("it cannot start: %w", err)
	}
	export := in.module.ExportedFunction
	in.reset, in.alloc = export(abi.ExportReset), export(abi.ExportAlloc)
	in.mapAll, in.fold, in.process = export(abi.ExportMap), export(abi.ExportFold), export(abi.ExportProcess)
	in.countdown = in.module.ExportedGlobal(meter.Countdown).(api.MutableGlobal)
	if f := in.guard(func() {
		if initialize := export("_initialize"); initialize != nil {
			in.call(initialize)
		}
		if first != nil {
			first(in)
		}
		in.cursor = in.at(uint64(in.call(export(abi.ExportCursor))), 4)
	}); f != nil {
		// Not a *fault: no record is to blame.
		return nil, errors.Join(errors.New("it failed to start: "+f.message), in.close())
	}
	return in, nil
}

func (in *instance) close() error {
	defer release(in.data[:cap(in.data)])
	return in.module.Close(context.Background())
}

func (in *instance) guard(run func()) (f *fault) {
	defer func() {
		in.stdout.flush()
		in.stderr.flush()
		if r := recover(); r != nil {
			var ok bool
			if f, ok = r.(*fault); !ok {
				panic(r)
			}
		}
	}()
	run()
	return nil
}

// call calls an export, and returns its result, if it has one.
func (in *instance) call(f api.Function, args ...uint32) uint32 {
	for i, arg := range args {
		in.stack[i] = uint64(arg)
	}
	return in.finish(f.CallWithStack(in.ctx, in.stack[:]), &in.stack[0])
}

func (in *instance) finish(err error, result *uint64) uint32 {
	if err != nil {
		in.broken = true
		if trap := in.explain(err); in.failure == nil {
			in.failure = trap
		}
	}
	if in.failure != nil {
		panic(in.failure)
	}
	return uint32(*result)
}

// allocate returns room in the module for this batch. The module may call back for more while it runs, so it does not
// share the stack of call.
func (in *instance) allocate(size int, text bool) (address uint32, room []byte) {
	if size == 0 {
		return 0, nil
	} else if int64(size) > in.config.Limits.Memory {
		panic(&fault{message: in.outOfMemory(), unit: unknown})
	}
	in.request = [2]uint64{uint64(size), uint64(bit(text))}
	address = in.finish(in.alloc.CallWithStack(in.ctx, in.request[:]), &in.request[0])
	return address, in.at(uint64(address), uint64(size))
}

// array is allocate for values, zeroed. Even values of no bytes get an address, since languages refuse a slice at 0.
func (in *instance) array(size int) (address uint32, room []byte) {
	address, room = in.allocate(max(size, 1), false)
	clear(room)
	return address, room[:size]
}

func bit(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

// position returns the row that the module is at.
func (in *instance) position() int {
	if in.cursor == nil {
		return unknown
	}
	return int(le.Uint32(in.cursor))
}

// spend charges work to the batch.
func (in *instance) spend(ticks int64) {
	if ticks > in.work {
		abort("the module did more than %d ticks of work on one record; mend its endless loop or wait, or raise --max-module-work", in.config.Limits.Work)
	}
	in.work -= ticks
}

// ticksPerNanosecond prices a wait like a tight loop.
const ticksPerNanosecond = 8

func (in *instance) sleep(ns int64) {
	in.spend(min(ns, math.MaxInt64/ticksPerNanosecond) * ticksPerNanosecond)
	time.Sleep(time.Duration(ns))
}
