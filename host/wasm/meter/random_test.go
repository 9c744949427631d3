package meter

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/tetratelabs/wazero"
)

// Locals of a random function. It ends because each jump or turn of a loop burns fuel.
const (
	localPC = iota
	localHash
	localFuel
	localBase
)

// generator writes random functions that hash the path they take.
type generator struct {
	*rand.Rand
	// readsPC makes the hash depend on what jumps leave in $pc, and wild lets addresses go out of bounds.
	readsPC, wild bool
}

func randomSample(seed uint64) sample {
	g := generator{rand.New(rand.NewPCG(seed, 0)), seed%5 == 4, seed%4 == 3}
	s := running(g.function(2), g.function(0), g.leaf())
	s.sections = map[byte][]byte{sectionElement: vector(cat(ops(0), i32(0), ops(opEnd, 3, 0, 1, 2)))}
	return s
}

func (g generator) function(callee byte) []byte {
	segments := 1 + g.IntN(8)
	code := cat(ops(opBlock, typeEmpty, opLoop, typeEmpty), bytes.Repeat(ops(opBlock, typeEmpty), segments))
	code = append(code, opLocalGet, localPC, opBrTable, byte(segments))
	for n := range segments {
		code = append(code, byte(n))
	}
	code = append(code, byte(g.IntN(segments)), opEnd)
	for n := range segments {
		code = cat(code, burn(), g.statements(callee, 2), g.exit(segments-n), g.statements(callee, 1))
		for range g.IntN(3) {
			code = cat(code, g.condition(), ops(opIf, typeEmpty), g.jump(segments, n, 1), ops(opEnd))
		}
		if g.IntN(4) == 0 {
			code = cat(code, g.jump(segments, n, 0))
		}
		code = append(code, opEnd)
	}
	return cat(code, g.mix(), ops(opEnd, opLocalGet, localHash))
}

func burn() []byte {
	return ops(opLocalGet, localFuel, opI32Const, 1, opI32Add, opLocalTee, localFuel, opI32Const, 40, opI32GtU,
		opIf, typeEmpty, opLocalGet, localHash, opReturn, opEnd)
}

// jump leaves segment n from inside depth labels, mostly as Go does.
func (g generator) jump(segments, n, depth int) []byte {
	loop := byte(depth + segments - n - 1)
	switch g.IntN(40) {
	case 0:
		return cat(g.condition(), ops(opLocalSet, localPC, opBr, loop))
	case 1:
		return cat(g.condition(), ops(opBrIf, byte(g.IntN(int(loop)+1))))
	case 2:
		return cat(i32(0), ops(opLocalSet, localPC, opBr, byte(g.IntN(int(loop)+1))))
	case 3:
		return cat(i32(1), ops(opLocalSet, localHash, opBr, loop))
	case 4, 5:
		return cat(g.condition(), ops(opBrTable, 1, loop+1, byte(g.IntN(int(loop)+2))))
	case 6, 7, 8:
		return cat(g.condition(), ops(opBrIf, loop+1))
	}
	return cat(i32(g.Int64N(int64(segments)+2)), ops(opLocalSet, localPC, opBr, loop))
}

// exit may leave for a label if function 3 returns other than zero, as Go's code does to unwind the stack.
func (g generator) exit(label int) []byte {
	if g.IntN(3) > 0 {
		return nil
	}
	return cat(g.condition(), ops(opIf, typeEmpty), g.memory(), g.masked(3), ops(opCall, leafIndex, opGlobalGet, 0, opLocalSet, localBase),
		ops(opBrIf, byte(label+1), opEnd))
}

const leafIndex = 3

// leaf is a function with a br_table and no loop, which may or may not be able to return zero.
func (g generator) leaf() []byte {
	result := func() []byte { return i32(int64(min(g.IntN(6), 1))) }
	labels := make([]byte, 1+g.IntN(3))
	labels[len(labels)-1], labels[g.IntN(len(labels))] = 1, byte(g.IntN(2))
	early := [][]byte{nil, cat(result(), ops(opLocalGet, localPC, opBrIf, 1, opDrop))}[g.IntN(4)/3]
	return cat(ops(opBlock, typeEmpty, opBlock, typeEmpty, opLocalGet, localPC, opBrTable, byte(len(labels)-1)), labels, ops(opEnd),
		ops(opGlobalGet, 0, opI32Const, 8, opI32Add, opGlobalSet, 0), early, result(), ops(opReturn, opEnd), result())
}

func (g generator) masked(mask int64) []byte {
	return cat(ops(opLocalGet, localHash), i32(mask), ops(opI32And))
}

// condition is a comparison of either width, under a chain of negations and conversions.
func (g generator) condition() []byte {
	code := cat(g.masked(3<<g.IntN(12)), ops(opI32Eqz))
	switch a, b := cat(g.masked(3), i32(-1), ops(opI32Add)), g.Int64N(3)-1; g.IntN(4) {
	case 0:
		code = cat(a, i32(b), ops(opI32Eq+byte(g.IntN(10))))
	case 1:
		code = cat(a, ops(opI64ExtendI32S), i64(b+1<<32), ops(opI64Extend32S, opI64Eq+byte(g.IntN(10))))
	case 2:
		code = cat(a, ops(opI64ExtendI32S, opI64Eqz))
	}
	for range g.IntN(4) {
		code = cat(code, [][]byte{{opI32Eqz}, {opI64ExtendI32U, opI64Eqz}, {opI64ExtendI32U, opI32WrapI64}}[g.IntN(3)])
	}
	return code
}

func (g generator) mix() []byte {
	other := byte(localFuel)
	if g.readsPC {
		other = localPC
	}
	return cat(ops(opLocalGet, localHash, opLocalGet, other, opI32Add), i32(int64(g.Int32()|1)), ops(opI32Mul),
		i32(-int64(g.Int32())), ops(opI32Xor, opLocalSet, localHash))
}

func (g generator) statements(callee byte, depth int) []byte {
	code := cat(g.mix(), g.memory())
	masked := g.masked
	add := ops(opLocalGet, localHash, opI32Add, opLocalSet, localHash)
	switch kind := g.IntN(10); {
	case kind == 0:
		return cat(code, masked(3), ops(opCall, callee), add)
	case kind == 1:
		return cat(code, masked(3), i32(int64(callee)), ops(opCallIndirect, unaryType, 0), add)
	case kind == 2:
		return cat(code, masked(0xff), ops(opLocalGet, localHash), masked(0x3f), ops(opMisc, miscMemoryFill, 0))
	case kind == 3:
		return cat(code, masked(0xff), ops(opI32Load, 0, 0, opGlobalGet, 0, opI32Add), i32(0xff), ops(opI32And, opGlobalSet, 0, opGlobalGet, 0), add)
	case depth == 0:
	case kind == 4:
		return cat(code, g.condition(), ops(opIf, typeEmpty), g.statements(callee, depth-1),
			ops(opElse), g.statements(callee, depth-1), ops(opEnd))
	case kind == 5:
		return cat(code, ops(opLoop, typeEmpty), burn(), g.statements(callee, depth-1), g.condition(), ops(opBrIf, 0, opEnd))
	case kind == 6:
		return cat(code, masked(7), ops(opLoop, unaryType), burn(), g.statements(callee, depth-1), g.condition(), ops(opBrIf, 0, opEnd), add)
	}
	return code
}

var noise = sync.OnceValue(func() []byte {
	bytes := make([]byte, testBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(bytes)
	return bytes
})

// compare runs a random program as it is and rewritten, and reports whether both trapped.
func (h *host) compare(seed uint64) (trapped bool) {
	module := randomSample(seed).bytes()
	plain, metered := h.plain(module), h.metered(module)
	defer func() { h.check(errors.Join(plain.Close(h.Context()), metered.Close(h.Context()))) }()
	copy(memoryOf(plain), noise())
	copy(memoryOf(metered), noise())
	for _, pc := range []uint64{0, 1, 0, 3, 99} {
		want, wantErr := h.call(plain, "run", pc)
		if got, err := h.call(metered, "run", pc); uint32(got) != uint32(want) || (err == nil) != (wantErr == nil) {
			h.Fatalf("seed %d: run(%d) = %d, %v; want %d, %v", seed, pc, got, err, want, wantErr)
		} else if err != nil {
			return true
		} else if !bytes.Equal(memoryOf(plain), memoryOf(metered)) {
			h.Fatalf("seed %d: the memories differ", seed)
		}
	}
	return false
}

func TestRandomProgramsKeepTheirResults(t *testing.T) {
	h := newHost(t)
	h.grant = 50
	seeds, trapped := uint64(400), uint64(0)
	if testing.Short() {
		seeds = 30
	}
	for seed := range seeds {
		if h.compare(seed) {
			trapped++
		}
	}
	if trapped == 0 || trapped > seeds/4 {
		t.Errorf("%d of %d programs trapped", trapped, seeds)
	}
}

func FuzzRandomPrograms(f *testing.F) {
	f.Add(uint64(1 << 32))
	f.Fuzz(func(t *testing.T, seed uint64) { newHost(t).compare(seed) })
}

func TestRandomProgramsComeWithAndWithoutTwins(t *testing.T) {
	twins := 0
	for seed := range uint64(100) {
		f := function{rewriter: &rewriter{funcTypes: make([]uint32, 4), globals: 1}}
		f.decodeBody(&reader{data: append(randomSample(seed).bodies[0], opEnd)})
		if len(addTwin(f.code)) > len(f.code) {
			twins++
		}
	}
	if twins < 20 || twins > 85 {
		t.Errorf("%d of 100 programs have a twin", twins)
	}
}

// FuzzRewrite checks that no input panics, and that a valid function body stays valid.
// Only bodies reach wazero, which allocates whatever the counts in a damaged section ask for.
func FuzzRewrite(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(randomSample(seed).bytes(), randomSample(seed).bodies[1])
	}
	f.Add(references().bytes(), vectorCode())
	f.Fuzz(func(t *testing.T, module, body []byte) {
		_, _ = Rewrite(module)
		module = running(body).bytes()
		out, err := Rewrite(module)
		if err != nil {
			return // wazero accepts a few encodings that the specification does not.
		}
		r := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
		defer func() { _ = r.Close(t.Context()) }()
		if _, err := r.CompileModule(t.Context(), module); err != nil {
			return
		}
		if _, err := r.CompileModule(t.Context(), out); err != nil {
			t.Fatal(err)
		}
	})
}

func TestTruncatedModulesDoNotPanic(t *testing.T) {
	module := references().bytes()
	refused := 0
	for n := range module {
		if _, err := Rewrite(slices.Clone(module[:n])); err != nil {
			refused++
		}
	}
	if refused < len(module)-len(sections) {
		t.Errorf("only %d of %d prefixes were refused", refused, len(module))
	}
}
