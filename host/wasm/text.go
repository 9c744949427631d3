package wasm

import (
	"math"
	"unicode/utf8"

	simd "github.com/segmentio/asm/utf8"

	"github.com/weirstream/weir/record"
)

// extent describes the strings of one column.
type extent struct {
	from, to uint32
	total    int
	// dense says that they lie so close, as the words of some lines do, that one copy of all is quicker than one of each.
	dense bool
}

func measure(spans []record.Span) extent {
	from, to, total := uint32(math.MaxUint32), uint32(0), 0
	for _, s := range spans {
		if s.Len > 0 {
			from, to, total = min(from, s.Start), max(to, s.Start+s.Len), total+int(s.Len)
		}
	}
	const gap = 16
	from = min(from, to)
	return extent{from, to, total, int(to-from) <= total+gap*len(spans)}
}

// size returns the bytes that pack needs.
func (e extent) size() int {
	if e.dense {
		return int(e.to - e.from)
	}
	return e.total
}

// pack copies the strings from src to dst, and points the spans there, as if dst started at base. An empty one points to 0.
func (e extent) pack(dst, src []byte, spans []record.Span, base uint32) {
	if e.dense {
		copy(dst, src[e.from:e.to])
		for i, s := range spans {
			start := s.Start - e.from + base
			if s.Len == 0 {
				start = 0
			}
			spans[i].Start = start
		}
		return
	}
	const short = 16
	at := 0
	for i, s := range spans {
		if s.Len == 0 {
			spans[i].Start = 0
			continue
		}
		if start := int(s.Start); s.Len <= short && start+short <= len(src) && at+short <= len(dst) {
			*(*[short]byte)(dst[at:]) = *(*[short]byte)(src[start:])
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
