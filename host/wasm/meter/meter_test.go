package meter

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero/api"
)

// references names function 2, which adds one, in every way there is. The start function sets the global to 40.
func references() sample {
	ref := ops(opRefFunc, 2, opEnd)
	at := func(i int64) []byte { return append(i32(i), opEnd) }
	indirect := func(i int64) []byte { return append(i32(i), opCallIndirect, unaryType, 0) }
	run := cat(ops(opGlobalGet, 0, opCall, 0, opCall, 2), indirect(0), indirect(1), indirect(2), indirect(3))
	for _, segment := range []byte{4, 5} {
		run = cat(run, i32(0), i32(0), i32(1), ops(opMisc, miscTableInit, segment, 0), indirect(0))
	}
	run = cat(run, i32(0), ops(opGlobalGet, 1, opTableSet, 0), indirect(0))
	run = cat(run, i32(0), ops(opRefFunc, 2), i32(1), ops(opMisc, miscTableFill, 0), indirect(0))
	s := running(run, ops(opLocalGet, 0, opI32Const, 1, opI32Add), ops(opI32Const, 40, opGlobalSet, 0))
	s.sections = map[byte][]byte{
		sectionFunction: ops(3, unaryType, unaryType, nullaryType),
		sectionGlobal:   vector(cat(ops(typeI32, 1), at(0)), cat(ops(typeFuncref, 0), ref)),
		sectionStart:    ops(3),
		sectionElement: vector(
			cat(ops(0), at(0), ops(1, 2)), cat(ops(2, 0), at(1), ops(0, 1, 2)),
			cat(ops(4), at(2), ops(1), ref), cat(ops(6, 0), at(3), ops(typeFuncref, 1), ref),
			ops(1, 0, 1, 2), cat(ops(5, typeFuncref, 1), ref),
			ops(3, 0, 1, 2), cat(ops(7, typeFuncref, 1), ref)),
	}
	return s
}

func TestFunctionReferencesFollowTheirFunctions(t *testing.T) {
	h := newHost(t)
	if got := h.run(h.metered(references().bytes()), 0); got != 2*40+9 {
		t.Errorf("got %d, want 89", got)
	}
}

// vectorCode has each kind of SIMD immediate, filled with bytes that would read as calls and loops.
func vectorCode() []byte {
	const load, constant, shuffle, extractLane, load8Lane, load32Zero, xor = 0, 12, 13, 27, 84, 92, 81
	decoys := bytes.Repeat(ops(opCall, 1, opLoop, opEnd), 4)
	return cat(i32(0), i32(0), ops(opVector, load, 0, opCall, opVector, constant), decoys, ops(opVector, shuffle), decoys,
		ops(opVector, load8Lane, 0, opCall, opLoop), i32(0), ops(opVector, load32Zero, 0, opCall, opVector, xor),
		ops(opVector, 0xa1, 0x01, opVector, extractLane, opLoop))
}

func TestVectorImmediatesAreNotReadAsCode(t *testing.T) {
	h := newHost(t)
	module := running(vectorCode()).bytes()
	if want, got := h.run(h.plain(module), 0), h.run(h.metered(module), 0); got != want || want == 0 {
		t.Errorf("got %#x, want %#x", got, want)
	}
}

func forever(body ...[]byte) []byte {
	return cat(ops(opLoop, typeEmpty), cat(body...), ops(opBr, 0, opEnd, opUnreachable))
}

func TestEndlessWorkIsStopped(t *testing.T) {
	var tree [][]byte // 2^60 calls, with neither a loop nor recursion
	for f := range byte(60) {
		tree = append(tree, ops(opLocalGet, 0, opCall, f+2, opCall, f+2))
	}
	indirect := running(ops(opLocalGet, 0, opI32Const, 0, opCallIndirect, unaryType, 0))
	indirect.sections = map[byte][]byte{sectionElement: vector(ops(0, opI32Const, 0, opEnd, 1, 1))}
	less := ops(opLocalGet, 0, opI32Const, 1, opI32Sub, opCall, 1)
	for name, s := range map[string]sample{
		"loop":                  running(forever()),
		"loop with a parameter": running(ops(opLocalGet, 0, opLoop, unaryType, opBr, 0, opEnd)),
		"br_table":              running(ops(opLoop, typeEmpty, opLocalGet, 0, opBrTable, 0, 0, opEnd, opUnreachable)),
		"recursion":             running(ops(opLocalGet, 0, opCall, 1)),
		"indirect recursion":    indirect,
		"exponential recursion": running(cat(ops(opLocalGet, 0, opIf, typeI32), less, less, ops(opI32Add, opElse, opI32Const, 1, opEnd))),
		"recursion past a skipped call": running(
			ops(opI32Const, 0, opIf, typeEmpty, opI32Const, 0, opCall, 0, opDrop, opEnd, opLocalGet, 0, opCall, 1)),
		"tree of calls": running(append(tree, i32(0))...),
		"memory.fill":   running(cat(i32(0), i32(1), i32(testPages<<16), ops(opMisc, miscMemoryFill, 0), i32(0))),
		"memory.copy":   running(cat(i32(0), i32(1), i32(testPages<<15), ops(opMisc, miscMemoryCopy, 0, 0), i32(0))),
		"table.grow":    running(cat(ops(opRefNull, typeFuncref), i32(500_000), ops(opMisc, miscTableGrow, 0))),
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.budget = 100_000
			if _, err := h.call(h.metered(s.bytes()), "run", 60); !errors.Is(err, errSpent) {
				t.Errorf("got %v, want %v", err, errSpent)
			}
		})
	}
}

func TestHostIsReachedWithinLongCode(t *testing.T) {
	const step = 6 // instructions that add one to the word at address 0
	increment := ops(opI32Const, 0, opI32Const, 0, opI32Load, 0, 0, opI32Const, 1, opI32Add, opI32Store, 0, 0)
	skip := cat(i32(0), ops(opIf, typeEmpty), bytes.Repeat(increment, 100), ops(opEnd))
	h := newHost(t)
	var last, longest uint32
	h.onRefill = func(m api.Module) {
		now, _ := m.Memory().ReadUint32Le(0)
		last, longest = now, max(longest, now-last)
	}
	m := h.metered(running(cat(bytes.Repeat(cat(skip, bytes.Repeat(increment, 50)), 20), i32(0))).bytes())
	h.run(m, 0)
	if h.onRefill(m); last != 1000 || int64(longest)*step > h.grant+2*maxOwed {
		t.Errorf("%d of %d steps ran on one grant of %d", longest, last, h.grant)
	}
}

func TestHostIsReachedWithinOneFill(t *testing.T) {
	h := newHost(t)
	h.budget = 4 * chunkBytes
	m := h.metered(running(cat(i32(0), i32(1), i32(testPages<<16), ops(opMisc, miscMemoryFill, 0), i32(0))).bytes())
	_, err := h.call(m, "run", 0)
	if filled := bytes.Count(memoryOf(m), []byte{1}); !errors.Is(err, errSpent) || filled == 0 || filled > 6*chunkBytes {
		t.Errorf("filled %d bytes, then: %v", filled, err)
	}
}

func TestChunkedOperationsEqualWholeOnes(t *testing.T) {
	const size = testBytes
	h := newHost(t)
	for _, operands := range [][3]int64{
		{0, 7, chunkBytes}, {0, 7, chunkBytes + 1}, {7, 0, 3 * chunkBytes}, {1, 2, 5*chunkBytes - 1}, {2, 1, 5*chunkBytes + 9},
		{0, 0, size}, {1, 0, size - 1}, {0, 1, size}, {1, 0, size}, {0, 0, -1}, {-chunkBytes, 0, 3 * chunkBytes}, {size, size, 0},
	} {
		for _, op := range [][]byte{{opMisc, miscMemoryFill, 0}, {opMisc, miscMemoryCopy, 0, 0}} {
			module := running(cat(i32(operands[0]), i32(operands[1]), i32(operands[2]), op, i32(0))).bytes()
			plain, metered := h.plain(module), h.metered(module)
			copy(memoryOf(plain), noise())
			copy(memoryOf(metered), noise())
			_, want := h.call(plain, "run", 0)
			_, got := h.call(metered, "run", 0)
			if (want == nil) != (got == nil) || want != nil && want.Error() != got.Error() {
				t.Errorf("%x %v: got %v, want %v", op, operands, got, want)
			}
			if !bytes.Equal(memoryOf(plain), memoryOf(metered)) {
				t.Errorf("%x %v: the memories differ", op, operands)
			}
		}
	}
}

func TestWorkDoesNotDependOnTheGrant(t *testing.T) {
	h := newHost(t)
	work := func(grant, start int64) int64 {
		h.grant = grant
		m := h.metered(randomSample(1).bytes())
		countdown, _ := m.ExportedGlobal(Countdown).(api.MutableGlobal)
		countdown.Set(uint64(start))
		h.run(m, 0)
		return start + h.granted - int64(countdown.Get())
	}
	if a, b, c := work(1, 0), work(777, 5), work(Grant, Grant); a <= 0 || a != b || a != c {
		t.Errorf("counted %d, %d and %d ticks", a, b, c)
	}
}

func TestStacksNameTheRightFunctions(t *testing.T) {
	s := running(ops(opLocalGet, 0, opCall, 2), ops(opLocalGet, 0, opCall, 3), ops(opUnreachable))
	names := vector(cat(ops(0), named("twice")), cat(ops(1), named("outer")), cat(ops(3), named("inner")))
	s.sections = map[byte][]byte{sectionCustom: appendSized(named("name", 1), names)}
	h := newHost(t)
	_, want := h.call(h.plain(s.bytes()), "run", 0)
	_, got := h.call(h.metered(s.bytes()), "run", 0)
	if got == nil || got.Error() != want.Error() || !strings.Contains(got.Error(), ".inner(i32) i32\n\t.$2(i32) i32\n\t.outer(") {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestTablesCannotExhaustTheHost(t *testing.T) {
	h := newHost(t)
	m := h.metered(running(ops(opRefNull, typeFuncref, opLocalGet, 0, opMisc, miscTableGrow, 0)).bytes())
	if small, huge := h.run(m, 10), h.run(m, maxTableEntries); small != 4 || int32(huge) != -1 {
		t.Errorf("table.grow gave %d and %d, want 4 and -1", small, int32(huge))
	}
}

func TestRefusals(t *testing.T) {
	with := func(id byte, content []byte) sample {
		return sample{bodies: [][]byte{i32(0)}, sections: map[byte][]byte{id: content}}
	}
	for want, s := range map[string]sample{
		"function 1: global 1 does not exist":     running(ops(opI64Const, 9, opGlobalSet, 1, opI32Const, 0)),
		"function 1: function 2 does not exist":   running(ops(opCall, 2, opI32Const, 0)),
		"function 1: label 1 does not exist":      running(ops(opBr, 1)),
		"instruction 0x12 is not part of":         running(ops(opLocalGet, 0, 0x12, 1)), // return_call
		"its code takes 7654325 bytes":            running(make([]byte, maxFunctionBytes)),
		"export section: global 1 does not exist": with(sectionExport, vector(named("g", kindGlobal, 1))),
		"element section: function 2 does not":    with(sectionElement, vector(ops(1, 0, 1, 2))),
		`"weir.meter.countdown" is reserved`:      with(sectionExport, vector(named(Countdown, kindGlobal, 0))),
		`"refill" is imported from "weir.meter"`:  with(sectionImport, vector(cat(named(ImportModule), named(ImportName, kindFunc, 0)))),
		"a table has 1048577 entries":             with(sectionTable, vector(appendU32(ops(typeFuncref, 0), maxTableEntries+1))),
	} {
		if _, err := Rewrite(s.bytes()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEmptyModule(t *testing.T) {
	if newHost(t).metered([]byte(header)).ExportedGlobal(Countdown) == nil {
		t.Error("the countdown is not exported")
	}
}

func goGuest(tb testing.TB) []byte {
	path := filepath.Join(tb.TempDir(), "guest.wasm")
	build := exec.CommandContext(tb.Context(), "go", "build", "-buildmode=c-shared", "-o", path, "./testdata/guest")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if out, err := build.CombinedOutput(); err != nil {
		tb.Fatalf("%v: %s", err, out)
	}
	module, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return module
}

func TestGoGuest(t *testing.T) {
	if testing.Short() {
		t.Skip("compiling a Go guest is slow under the race detector")
	}
	h := newHost(t)
	h.grant = Grant
	module := goGuest(t)
	plain, metered := h.plain(module), h.metered(module)
	for _, name := range []string{"words", "churn"} {
		want, err := h.call(plain, name)
		h.check(err)
		if got, err := h.call(metered, name); err != nil || got != want {
			t.Errorf("%s gave %d, %v; want %d", name, got, err, want)
		}
	}
	h.budget = 10 * Grant
	if _, err := h.call(metered, "spin"); !errors.Is(err, errSpent) || !strings.Contains(err.Error(), "main.spin") {
		t.Errorf("spin ended with %v", err)
	}
}

func BenchmarkGoGuest(b *testing.B) {
	h := newHost(b)
	h.grant, h.budget = Grant, 1<<62
	module := goGuest(b)
	for name, m := range map[string]api.Module{"plain": h.plain(module), "metered": h.metered(module)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := h.call(m, "words")
				h.check(err)
			}
		})
	}
}
