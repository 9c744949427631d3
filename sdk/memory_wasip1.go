package sdk

import (
	"runtime"
	"runtime/debug"
	"strings"
	"unsafe"
)

// A collection that Go starts by itself drags on in a module, which has no thread to finish it, and slows all code
// with write barriers. So the SDK collects between batches, and leaves Go's own pacing as the net for a batch that
// makes much garbage.
const (
	leastGarbage = 8 << 20
	netPercent   = 800
	// Reading the heap's size is not free, so it waits for this much of the host's text and the functions' garbage.
	checkEvery     = 2 << 20
	assumedGarbage = 16
	// Text is cut from blocks, since a call of Go's allocator costs as much as some hundred rows.
	textBlock = 128 << 10
	// An endless recursion must overflow Go's stack, which gives the best message, before it meets any other limit.
	maxStack = 16 << 20
)

var (
	// scratch holds the host's arrays, and is reused. The collector does not look inside, so texts roots the strings.
	scratch    []uint64
	texts      []unsafe.Pointer
	unusedText []byte
	// outgrown roots the earlier scratch of this batch.
	outgrown [][]uint64

	unchecked int
	collectAt uint64 = leastGarbage
	stats     runtime.MemStats
)

func init() {
	debug.SetGCPercent(netPercent)
	debug.SetMemoryLimit(hostMemoryLimit() / 4 * 3)
	debug.SetMaxStack(maxStack)
}

//go:wasmexport weir_alloc
func exportAlloc(size uint32, text bool) unsafe.Pointer {
	if text {
		return allocateText(int(size))
	}
	at, words := len(scratch), int(size)/8+1
	if at+words > cap(scratch) {
		outgrown = append(outgrown, scratch)
		scratch, at = make([]uint64, 0, max(words, 2*cap(scratch))), 0
	}
	scratch = scratch[:at+words]
	return unsafe.Pointer(&scratch[at])
}

// allocateText never gives the same bytes twice, so a string that a function keeps stays as it is.
func allocateText(size int) unsafe.Pointer {
	if size >= len(unusedText) {
		// A Builder does not zero its memory.
		var b strings.Builder
		b.Grow(max(size+1, textBlock))
		unusedText = unsafe.Slice(unsafe.StringData(b.String()), b.Cap())
		unchecked += b.Cap()
	}
	text := unsafe.Pointer(&unusedText[0])
	texts, unusedText = append(texts, text), unusedText[size:]
	return text
}

//go:wasmexport weir_reset
func exportReset() {
	clear(texts)
	texts, scratch, outgrown = texts[:0], scratch[:0], nil
	if unchecked < checkEvery {
		return
	}
	unchecked = 0
	if runtime.ReadMemStats(&stats); stats.HeapAlloc >= collectAt {
		for _, drop := range beforeCollection {
			drop()
		}
		runtime.GC()
		runtime.ReadMemStats(&stats)
		collectAt = stats.HeapAlloc + max(leastGarbage, stats.HeapAlloc/2)
	}
}
