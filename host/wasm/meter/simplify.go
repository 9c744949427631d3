package meter

import "slices"

// wazero translates instruction by instruction, so what a compiler leaves to the runtime's optimiser is done here.

// Copies and fills of so many bytes become loads and stores. wazero would call Go's memmove, for a fill several times.
const (
	maxInlineCopy = 64
	maxInlineFill = 256
)

// narrowLoads has, for a load that widens to an i64, the load of the same bytes as an i32.
var narrowLoads = [256]byte{0x30: 0x2c, 0x31: 0x2d, 0x32: 0x2e, 0x33: 0x2f, 0x34: opI32Load, 0x35: opI32Load}

// simplify appends a shorter or quicker form of code to out.
func (f *function) simplify(out, code []instruction) []instruction {
	inLoop := false
	for i := 0; i < len(code); i++ {
		in := code[i]
		switch last := lastOp(out, 1); {
		case in.op == opNop:
			continue
		case in.op == opI32WrapI64 && last == opI64ExtendI32U:
			out = out[:len(out)-1]
			continue
		case in.op == opI32WrapI64 && last == opI64Const:
			out, in = out[:len(out)-1], op(opI32Const, out[len(out)-1].arg)
		case in.op == opI32WrapI64 && narrowLoads[last] != 0:
			out[len(out)-1].op = narrowLoads[last]
			continue
		case in.op == opI64Eqz && last == opI64ExtendI32U:
			out, in.op = out[:len(out)-1], opI32Eqz
		case in.op == opI64Extend32S && last == opI64Const:
			out, in = out[:len(out)-1], i64Const(int64(int32(out[len(out)-1].arg)))
		case in.op == opBrIf && f.givesNonzero(out):
			out, in.op = append(out, op(opDrop, 0)), opBr
		case in.op == opLoop:
			inLoop = true
		case in.op == opBrTable && !inLoop && last == opLocalGet && lastOp(out, 2) == opBlock && out[len(out)-2].rest[0] == typeEmpty:
			out, in = appendEntry(out, in)
		case in.op == opMisc && last == opI32Const && len(out) < maxTwinInstructions:
			if moved, ok := f.inlineBulk(out, in.arg); ok {
				out = moved
				continue
			}
		}
		if in.op == opI32Eqz {
			out = appendNot(out)
		} else {
			out = append(out, in)
		}
		if in.leaves() {
			i += unreachable(code[i+1:])
		}
	}
	return out
}

// lastOp returns the operation that is nth from the end.
func lastOp(code []instruction, n int) byte {
	if len(code) < n {
		return opNop
	}
	return code[len(code)-n].op
}

// unreachable returns the length of code up to the end or else that closes it.
func unreachable(code []instruction) (n int) {
	for depth := 0; depth > 0 || code[n].op != opEnd && code[n].op != opElse; n++ {
		depth += code[n].nests()
	}
	return n
}

// appendEntry speeds up the br_table that starts a function of Go's with no loop, and so no twin. It nearly always
// takes label 0, and in a leaf there is only one other. It returns the instruction that is to follow.
func appendEntry(out []instruction, table instruction) ([]instruction, instruction) {
	get, others := out[len(out)-1], slices.IndexFunc(table.labels, func(label uint32) bool { return label != 0 })
	switch {
	case others <= 0:
		return out, table
	case others == len(table.labels)-1:
		return append(out, op(opI32Const, uint32(others-1)), op(opI32GtU, 0), op(opBrIf, table.labels[others])), op(opBr, 0)
	}
	return append(out, op(opI32Eqz, 0), op(opBrIf, 0), get), table
}

// opposites pairs each comparison of integers with its negation, counted from eq.
var opposites = [...]byte{1, 0, 8, 9, 6, 7, 4, 5, 2, 3}

// appendNot negates the top of the stack. wazero joins only the last comparison of a chain to a branch.
func appendNot(out []instruction) []instruction {
	switch last := lastOp(out, 1); {
	case last == opI32Eqz:
		return append(out[:len(out)-1], op(opI32Const, 0), op(opI32Eq+1, 0))
	case last == opI64Eqz:
		return append(out[:len(out)-1], i64Const(0), op(opI64Eq+1, 0))
	case opI32Eq <= last && last < opI64Eqz:
		out[len(out)-1].op = opI32Eq + opposites[last-opI32Eq]
	case opI64Eq <= last && last < opF32Eq:
		out[len(out)-1].op = opI64Eq + opposites[last-opI64Eq]
	default:
		return append(out, op(opI32Eqz, 0))
	}
	return out
}

// appendDrop drops the top of the stack, if it can by taking back the instructions that made it.
func appendDrop(out []instruction) []instruction {
	for n := 1; ; out = out[:len(out)-1] {
		switch last := lastOp(out, 1); {
		case n == 0:
			return out
		case last == opI32Const || last == opI64Const || last == opLocalGet || last == opGlobalGet:
			n--
		case last == opI32Add || last == opI64Add:
			n++
		case last != opI32WrapI64 && last != opI64ExtendI32U:
			return append(out, slices.Repeat([]instruction{op(opDrop, 0)}, n)...)
		}
	}
}

// appendAdd adds a constant to the i32 on top of the stack.
func appendAdd(out []instruction, n int32) []instruction {
	if tail := out[max(len(out)-5, 0):]; len(tail) == 5 && tail[0].op == opLocalGet && tail[1].op == opI64ExtendI32U &&
		tail[2].op == opI64Const && tail[3].op == opI64Add && tail[4].op == opI32WrapI64 {
		out, n = out[:len(out)-4], n+int32(tail[2].arg)
	}
	if n == 0 {
		return out
	}
	return append(out, op(opI32Const, uint32(n)), op(opI32Add, 0))
}

// inlineBulk writes a memory.copy or memory.fill as words, given code that ends with its constant length.
func (f *function) inlineBulk(out []instruction, operation uint32) ([]instruction, bool) {
	size := out[len(out)-1].arg
	target, source := f.scratch, f.scratch+1
	var offsets []uint32
	for at := uint32(0); size >= 8 && size <= maxInlineFill && at < size; at += 8 {
		offsets = append(offsets, min(at, size-8))
	}
	switch {
	case offsets == nil:
		return nil, false
	case operation == miscMemoryCopy && size <= maxInlineCopy:
		// The two may overlap, so all is loaded before anything is stored.
		out = append(out[:len(out)-1], op(opLocalSet, source), op(opLocalSet, target))
		slices.Reverse(offsets)
		for _, at := range offsets {
			out = append(out, op(opLocalGet, target), op(opLocalGet, source), op(opI64Load, at))
		}
		for _, at := range slices.Backward(offsets) {
			out = append(out, op(opI64Store, at))
		}
	case operation == miscMemoryFill && lastOp(out, 2) == opI32Const && out[len(out)-2].arg == 0:
		out = append(out[:len(out)-2], op(opLocalSet, target))
		for _, at := range offsets {
			out = append(out, op(opLocalGet, target), i64Const(0), op(opI64Store, at))
		}
	default:
		return nil, false
	}
	return out, true
}

// givesNonzero reports whether code ends with an i32 on the stack that cannot be zero. Go's functions return 1 to unwind
// the stack, and those that panic or grow it return nothing else. Known not to come back, they cost the code around
// them no register and no check.
func (m *rewriter) givesNonzero(code []instruction) bool {
	if lastOp(code, 1) == opLocalSet && lastOp(code, 2) == opGlobalGet {
		code = code[:len(code)-2]
	}
	switch lastOp(code, 1) {
	case opI32Const:
		return code[len(code)-1].arg != 0
	case opCall:
		return m.neverZero[code[len(code)-1].arg]
	}
	return false
}

// returnsNonzero reports whether a function's last result, if it returns at all, is an i32 other than zero.
func (m *rewriter) returnsNonzero(code []instruction) bool {
	depth := uint32(0)
	for i, in := range code {
		switch {
		case in.op == opReturn || i == len(code)-1:
			if !m.givesNonzero(code[:i]) && lastOp(code[:i], 1) != opUnreachable {
				return false
			}
		case (in.op == opBr || in.op == opBrIf) && in.arg == depth, slices.Contains(in.labels, depth):
			return false
		}
		depth += uint32(in.nests())
	}
	return true
}
