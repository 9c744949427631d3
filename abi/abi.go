// Package abi is the contract between weir and a WebAssembly module: the manifest, the layouts of values and the
// names of exports and imports. docs/abi.md describes it for any language.
package abi

// Version is the version of the contract.
const Version = 1

// The functions that a module exports.
const (
	ExportManifest = "weir_manifest"
	ExportCursor   = "weir_cursor"
	ExportReset    = "weir_reset"
	ExportAlloc    = "weir_alloc"
	ExportMap      = "weir_map"
	ExportFold     = "weir_fold"
	ExportProcess  = "weir_process"
)

// The functions that a module may import from ImportModule.
const (
	ImportModule = "weir"

	ImportFail        = "fail"
	ImportLog         = "log"
	ImportParam       = "param"
	ImportMemoryLimit = "memory_limit"
	ImportNext        = "next"
	ImportListAppend  = "list_append"
	ImportListRead    = "list_read"
	ImportListClear   = "list_clear"
)

// Event is one call of a process function. ImportNext writes a wave of them. Times are epoch milliseconds.
type Event struct {
	Slot uint32
	// Row is an index into the rows, or EventTimer or ClockTimer.
	Row                  int32
	Time, Watermark, Now int64
	// The module sets these after the call: the rows that it has emitted in the batch, and its changes to timers in the wave.
	Emitted, Changes uint32
}

// TimerChange sets or deletes a timer of the current key. ImportNext takes those that a wave has made.
type TimerChange struct {
	At int64
	// Clock says that the timer is in processing time.
	Clock, Set bool
	_          [6]byte
}

// The values of Event.Row for a timer, in event time and in processing time.
const (
	EventTimer = -1
	ClockTimer = -2
)

// The bits of a slot's flags in a process call.
const (
	Present = 1 << iota // the key has state
	Written             // the module has set or cleared it in this wave
)
