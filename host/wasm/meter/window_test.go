package meter

import (
	"bytes"
	"testing"
)

const testBytes = testPages << pageBits

// memory writes a few loads, stores, copies and fills, and moves the bases that they share.
func (g generator) memory() (code []byte) {
	for range g.IntN(5) {
		offset := appendU32(ops(0), []uint32{0, 0, 8, 40, reach}[g.IntN(5)])
		switch g.IntN(12) {
		case 0:
			code = cat(code, g.masked(0xf8), ops(opLocalSet, localBase))
		case 1:
			code = cat(code, ops(opLocalGet, localBase, opI32Const, 8, opI32Add, opLocalTee, localBase, opGlobalSet, 0))
		case 2:
			code = cat(code, g.address(), g.address(), i32(g.Int64N(80)), ops(opMisc, miscMemoryCopy, 0, 0))
		case 3:
			code = cat(code, g.address(), i32(g.Int64N(2)), i32(g.Int64N(300)), ops(opMisc, miscMemoryFill, 0))
		case 4:
			code = cat(code, g.address(), g.address(), ops(opI64Load, 0, 0, opI64Store), offset)
		case 5, 6:
			code = cat(code, g.address(), ops(opLocalGet, localHash, opI64ExtendI32S, []byte{opI64Store, 0x3c, 0x3d, opI64Store32}[g.IntN(4)]), offset)
		case 7, 8:
			code = cat(code, g.address(), ops(0x30+byte(g.IntN(6))), offset, ops(opI32WrapI64, opLocalGet, localHash, opI32Xor, opLocalSet, localHash))
		default:
			code = cat(code, ops(opLocalGet, localHash), g.address(), ops(opI32Load), offset, ops(opI32Xor, opLocalSet, localHash))
		}
	}
	return code
}

// address is a base, which may be just below zero, plus a constant, in one of the ways that compilers add.
func (g generator) address() []byte {
	base := [][]byte{{opLocalGet, localBase}, {opGlobalGet, 0}, {opI32Const, 0}}[g.IntN(3)]
	plus := 64 + g.Int64N(64) + reach*(g.Int64N(6)/5)
	if g.wild && g.IntN(12) == 0 {
		plus = []int64{-g.Int64N(64), testBytes - g.Int64N(300), 1<<31 - g.Int64N(9)}[g.IntN(3)]
	}
	switch g.IntN(5) {
	case 0:
		return cat(base, ops(opI64ExtendI32U), i64(plus+1<<32), ops(opI64Add, opI32WrapI64))
	case 1:
		return cat(base, i32(int64(int32(-plus))), ops(opI32Sub))
	case 2:
		return cat(i32(int64(int32(plus+512))), base, i32(512), ops(opI32Sub, opI32Add))
	case 3:
		return cat(i32(int64(int32(plus+4096))), base, ops(opI32Sub))
	}
	return cat(base, i32(int64(int32(plus))), ops(opI32Add))
}

func TestSharedChecksTrapOnlyWhereTheOriginalDoes(t *testing.T) {
	load := func(plus int64) []byte {
		return cat(ops(opLocalGet, 0), i32(plus), ops(opI32Add, opI32Load, 0, 0, opDrop))
	}
	never := func(code []byte) []byte { return cat(ops(opLocalGet, 1, opIf, typeEmpty), code, ops(opEnd)) }
	h := newHost(t)
	for name, code := range map[string][]byte{
		"upwards":              cat(load(8), load(16)),
		"downwards":            cat(load(16), load(8)),
		"far apart":            cat(load(8), load(reach+8)),
		"higher in a branch":   cat(load(8), never(cat(load(16), load(32))), load(12)),
		"lower in a branch":    cat(load(16), never(cat(load(24), load(0))), load(20)),
		"lower after a branch": cat(load(16), never(nil), load(20), load(8)),
		"after memory.grow":    cat(load(8), i32(1), ops(opMemoryGrow, 0, opDrop), load(32), load(64)),
	} {
		module := running(cat(code, i32(0))).bytes()
		for _, base := range []int32{-17, -16, -9, -8, 0, testBytes - 20, testBytes - 19, testBytes - 16, testBytes - 12} {
			_, want := h.call(h.plain(module), "run", uint64(uint32(base)))
			if _, got := h.call(h.metered(module), "run", uint64(uint32(base))); (got == nil) != (want == nil) {
				t.Errorf("%s from %d: got %v, want %v", name, base, got, want)
			}
		}
	}
}

func TestNeighboursShareOneBase(t *testing.T) {
	field := func(plus int64) []byte {
		return cat(ops(opLocalGet, 0, opI64ExtendI32U), i64(plus), ops(opI64Add, opI32WrapI64, opI32Load, 0, 0))
	}
	out, err := Rewrite(running(cat(field(16), field(8), field(24), ops(opI32Add, opI32Add))).bytes())
	const base = 6
	want := ops(opLocalTee, base, opI32Load8U, 0, 19, opDrop, opLocalGet, base, opI32Load, 0, 8,
		opLocalGet, base, opI32Load, 0, 0, opLocalGet, base, opI32Load, 0, 16)
	if err != nil || !bytes.Contains(out, want) {
		t.Errorf("got %x, %v; want it to hold %x", out, err, want)
	}
}
