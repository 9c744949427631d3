package sdk

import (
	"fmt"
	"path"
	"runtime"
	"strings"
	"unsafe"
)

var (
	manifestText []byte
	current      call
)

//go:wasmexport weir_manifest
func exportManifest() unsafe.Pointer {
	if len(manifest.Steps) == 0 {
		hostFail("it declares no steps; call sdk.Input and sdk.Output from an init function, since main never runs")
	}
	manifestText = append(manifest.JSON(), 0)
	return unsafe.Pointer(&manifestText[0])
}

//go:wasmexport weir_cursor
func exportCursor() unsafe.Pointer {
	running = true
	return unsafe.Pointer(&cursor)
}

//go:wasmexport weir_map
func exportMap(function uint32, rows unsafe.Pointer, count uint32, ends unsafe.Pointer) unsafe.Pointer {
	current = call{rows: rows, count: int(count), ends: ends}
	return run(function)
}

//go:wasmexport weir_fold
func exportFold(function uint32, rows unsafe.Pointer, count uint32, slots, accumulators, started unsafe.Pointer, slotCount uint32, trace bool) unsafe.Pointer {
	current = call{rows: rows, count: int(count), slots: slots, states: accumulators, flags: started, slotCount: int(slotCount), trace: trace}
	return run(function)
}

//go:wasmexport weir_process
func exportProcess(function uint32, rows unsafe.Pointer, count uint32, keys, states, flags unsafe.Pointer, slotCount uint32) unsafe.Pointer {
	current = call{rows: rows, count: int(count), keys: keys, states: states, flags: flags, slotCount: int(slotCount)}
	return run(function)
}

// run turns a panic into a failed record. That spares the host a new instance, and only Go knows the stack's lines.
func run(function uint32) unsafe.Pointer {
	defer func() {
		if cause := recover(); cause != nil {
			hostFail(fmt.Sprint("panic: ", cause) + stack())
		}
	}()
	unchecked += current.count * assumedGarbage
	return functions[function](&current)
}

func stack() string {
	const shown = 8
	var text strings.Builder
	callers := make([]uintptr, 4*shown)
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
	own, _ := frames.Next()
	sdk := strings.TrimSuffix(own.Function, "stack")
	for n, more := 0, true; more && n < shown; {
		var f runtime.Frame
		f, more = frames.Next()
		if !strings.HasPrefix(f.Function, sdk) && !strings.HasPrefix(f.Function, "runtime.") && strings.Contains(f.Function, ".") {
			fmt.Fprintf(&text, "\n\tat %s (%s:%d)", f.Function, path.Base(f.File), f.Line)
			n++
		}
	}
	return text.String()
}
