package meter

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"
)

// Locals of a random function. It ends because each jump or turn of a loop burns fuel.
const (
	localPC = iota
	localHash
	localFuel
)

// generator writes random functions that hash the path they take.
type generator struct{ *rand.Rand }

func randomSample(seed uint64) sample {
	g := generator{rand.New(rand.NewPCG(seed, 0))}
	s := running(g.function(2), g.function(0))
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
		code = cat(code, burn(), g.statements(callee, 2))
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

func (g generator) condition() []byte {
	return cat(ops(opLocalGet, localHash), i32(1<<g.IntN(12)), ops(opI32And, opI32Eqz))
}

func (g generator) mix() []byte {
	return cat(ops(opLocalGet, localHash, opLocalGet, localPC, opI32Add), i32(int64(g.Int32()|1)), ops(opI32Mul),
		i32(-int64(g.Int32())), ops(opI32Xor, opLocalSet, localHash))
}

func (g generator) statements(callee byte, depth int) []byte {
	code := g.mix()
	masked := func(mask int64) []byte { return cat(ops(opLocalGet, localHash), i32(mask), ops(opI32And)) }
	add := ops(opLocalGet, localHash, opI32Add, opLocalSet, localHash)
	switch kind := g.IntN(10); {
	case kind == 0:
		return cat(code, masked(3), ops(opCall, callee), add)
	case kind == 1:
		return cat(code, masked(3), i32(int64(callee)), ops(opCallIndirect, unaryType, 0), add)
	case kind == 2:
		return cat(code, masked(0xff), ops(opLocalGet, localHash), masked(0x3f), ops(opMisc, miscMemoryFill, 0))
	case kind == 3:
		return cat(code, masked(0xff), ops(opI32Load, 0, 0, opGlobalGet, 0, opI32Add, opGlobalSet, 0, opGlobalGet, 0), add)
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

func TestRandomProgramsKeepTheirResults(t *testing.T) {
	h := newHost(t)
	h.grant = 50
	seeds := uint64(400)
	if testing.Short() {
		seeds = 30
	}
	for seed := range seeds {
		module := randomSample(seed).bytes()
		plain, metered := h.plain(module), h.metered(module)
		for _, pc := range []uint32{0, 1, 0, 3, 99} {
			if want, got := h.run(plain, pc), h.run(metered, pc); got != want {
				t.Fatalf("seed %d: run(%d) = %d, want %d", seed, pc, got, want)
			}
		}
		if !bytes.Equal(memoryOf(plain)[:512], memoryOf(metered)[:512]) {
			t.Fatalf("seed %d: the memories differ", seed)
		}
		h.check(plain.Close(t.Context()))
		h.check(metered.Close(t.Context()))
	}
}

func TestRandomProgramsComeWithAndWithoutTwins(t *testing.T) {
	twins := 0
	for seed := range uint64(100) {
		f := function{rewriter: &rewriter{funcTypes: make([]uint32, 3), globals: 1}}
		f.decodeBody(&reader{data: append(randomSample(seed).bodies[0], opEnd)})
		if len(addTwin(f.code)) > len(f.code) {
			twins++
		}
	}
	if twins < 25 || twins > 85 {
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
