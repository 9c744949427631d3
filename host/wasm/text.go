package wasm

import (
	"math"
	"unicode/utf8"
	"unsafe"

	simd "github.com/segmentio/asm/utf8"

	"github.com/weirstream/weir/record"
)

// extent describes the strings of one column, empty ones aside.
type extent struct{ from, to, total uint64 }

var noExtent = extent{from: math.MaxUint64}

func (e extent) with(start, length uint64) extent {
	if length == 0 {
		return e
	}
	return extent{min(e.from, start), max(e.to, start+length), e.total + length}
}

// dense reports whether n strings lie so close, as the words of some lines do, that one copy of them and their gaps is
// quicker than a copy of each.
func (e extent) dense(n int) bool {
	const gap = 16
	return e.total > 0 && e.to-e.from <= e.total+gap*uint64(n)
}

// size returns the bytes that pack needs for n strings.
func (e extent) size(n int) int {
	if e.dense(n) {
		return int(e.to - e.from)
	}
	return int(e.total)
}

// pack copies the strings from src to dst, and points the spans there, as if dst started at base. An empty one points to 0.
func (e extent) pack(dst, src []byte, spans []record.Span, base uint32) {
	if e.dense(len(spans)) {
		copy(dst, src[e.from:e.to])
		shift := base - uint32(e.from)
		for i, s := range spans {
			start := s.Start + shift
			if s.Len == 0 {
				start = 0
			}
			spans[i].Start = start
		}
		return
	}
	// One fixed move in place of a call to memmove: most strings are short.
	const short = 16
	at, to, from := 0, unsafe.Pointer(unsafe.SliceData(dst)), unsafe.Pointer(unsafe.SliceData(src))
	for i, s := range spans {
		if s.Len == 0 {
			spans[i].Start = 0
			continue
		}
		if start := int(s.Start); s.Len <= short && start+short <= len(src) && at+short <= len(dst) {
			*(*[short]byte)(unsafe.Add(to, at)) = *(*[short]byte)(unsafe.Add(from, start))
		} else {
			copy(dst[at:], src[start:start+int(s.Len)])
		}
		spans[i].Start = base + uint32(at)
		at += int(s.Len)
	}
}

// validStrings reports whether each span of data, which all lie past from, is UTF-8.
func validStrings(data []byte, from int, spans []record.Span) bool {
	whole := simd.Validate(data[from:])
	if whole.IsASCII() {
		return true
	}
	for _, s := range spans {
		end := int(s.Start + s.Len)
		if s.Len == 0 || whole.IsUTF8() && utf8.RuneStart(data[s.Start]) && (end == len(data) || utf8.RuneStart(data[end])) {
			continue
		}
		if !utf8.Valid(data[s.Start:end]) {
			return false
		}
	}
	return true
}
