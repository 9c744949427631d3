// Package meter rewrites a WebAssembly module so that all its work spends a countdown.
//
// wazero's native code cannot be preempted: a guest that loops forever freezes the whole
// process at the next garbage collection. A metered guest calls the host whenever its
// countdown falls below zero. That call lets the Go runtime in, and either grants more
// ticks or panics to end the guest's call.
//
// A tick is roughly one instruction, or one byte of a bulk memory operation, rounded up:
// code pays for the longest path that it may have taken. The count depends on the module and
// its input alone. The work of a call is the countdown before it, plus the ticks granted, minus
// the countdown after it, which may be negative. Time spent inside other imported functions is
// not counted: the host must bound it.
//
// The same pass puts the code in the form that wazero compiles best: see simplify.go, twin.go and window.go.
package meter

import (
	"bytes"
	"errors"
	"fmt"
)

const (
	// Version changes whenever Rewrite's output does. It is part of the compilation cache key.
	Version = "3"

	// ImportModule is the module of the host function. A guest may not import from it.
	ImportModule = "weir.meter"

	// ImportName names the host function, () -> i32, that returns the ticks granted.
	// It is called again until the countdown is no longer negative.
	ImportName = "refill"

	// Countdown names the exported mutable i64 global that holds the ticks left. It starts at zero.
	Countdown = "weir.meter.countdown"

	// FramePrefix starts the names of the functions that Rewrite adds, as stack traces show them.
	FramePrefix = "weir.meter."

	// Grant is a number of ticks that lasts 25 µs in typical code and milliseconds in the worst.
	Grant = 1 << 20
)

const header = "\x00asm\x01\x00\x00\x00"

// Rewrite returns a metered copy of a WebAssembly 2.0 module, which the caller has validated.
// While its memory is below 4 GiB, the copy computes the same results and traps on the same inputs,
// though an access out of bounds may trap a few instructions early. Its tables cannot grow past a
// million entries in all.
// Of the custom sections only function and module names remain, as DWARF offsets would be wrong.
func Rewrite(module []byte) ([]byte, error) {
	code, ok := bytes.CutPrefix(module, []byte(header))
	if !ok {
		return nil, errors.New("not a core WebAssembly module of version 1")
	}
	var m rewriter
	if err := m.split(code); err != nil {
		return nil, err
	}
	out := append(make([]byte, 0, len(module)+len(module)/4), header...)
	for _, s := range sections {
		in := m.sections[s.id]
		if in == nil && !s.extended {
			continue
		}
		if in == nil {
			in = []byte{0}
		}
		r := &reader{data: in}
		content := s.rewrite(&m, r)
		if r.finish(); r.err != nil {
			return nil, fmt.Errorf("%s section: %w", s.name, r.err)
		}
		out = appendSized(append(out, s.id), content)
	}
	return appendSized(append(out, sectionCustom), m.nameSection()), nil
}

// rewriter holds what earlier sections tell about later ones. All counts are of the input.
// Everything added goes at the end of its index space, so only function indices move:
// the new import comes before the module's own functions.
type rewriter struct {
	sections [sectionDataCount + 1][]byte
	names    []byte

	params    []uint32 // by type: its number of parameters
	givesI32  []bool   // by type: whether its one result is an i32
	funcTypes []uint32 // by function, imports first
	imported  uint32   // functions; also the index of the refill import
	globals   uint32   // also the index of the countdown
	hasMemory bool
	// staticBytes is the size with which the memory starts.
	staticBytes int64
	// neverZero marks, by new index, the functions whose one result is an i32 other than zero.
	neverZero map[uint32]bool
}

func (m *rewriter) split(data []byte) error {
	r := &reader{data: data}
	for r.more() {
		id, content := r.byte(), r.sized()
		switch {
		case id == sectionCustom:
			if custom := (reader{data: content}); string(custom.sized()) == "name" {
				m.names = custom.data
			}
		case int(id) >= len(m.sections):
			r.failf("section %d is not part of WebAssembly 2.0", id)
		case m.sections[id] != nil:
			r.failf("section %d appears twice", id)
		default:
			m.sections[id] = content
		}
	}
	return r.err
}

// funcIndex reads a function index and returns the new one. An index past the module's own
// would name an added function, so it is refused even though validation has seen it.
func (m *rewriter) funcIndex(r *reader) uint32 {
	return m.shift(r.index("function", uint32(len(m.funcTypes))))
}

func (m *rewriter) shift(function uint32) uint32 {
	if function < m.imported {
		return function
	}
	return function + 1
}
