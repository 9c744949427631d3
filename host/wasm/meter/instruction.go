package meter

import "encoding/binary"

const (
	opUnreachable   = 0x00
	opNop           = 0x01
	opBlock         = 0x02
	opLoop          = 0x03
	opIf            = 0x04
	opElse          = 0x05
	opEnd           = 0x0b
	opBr            = 0x0c
	opBrIf          = 0x0d
	opBrTable       = 0x0e
	opReturn        = 0x0f
	opCall          = 0x10
	opCallIndirect  = 0x11
	opDrop          = 0x1a
	opSelect        = 0x1b
	opSelectTyped   = 0x1c
	opLocalGet      = 0x20
	opLocalSet      = 0x21
	opLocalTee      = 0x22
	opGlobalGet     = 0x23
	opGlobalSet     = 0x24
	opTableGet      = 0x25
	opTableSet      = 0x26
	opI32Load       = 0x28
	opI64Load       = 0x29
	opI32Load8U     = 0x2d
	opI32Store      = 0x36
	opI64Store      = 0x37
	opI64Store32    = 0x3e
	opMemorySize    = 0x3f
	opMemoryGrow    = 0x40
	opI32Const      = 0x41
	opI64Const      = 0x42
	opF32Const      = 0x43
	opF64Const      = 0x44
	opI32Eqz        = 0x45
	opI32Eq         = 0x46
	opI32GtU        = 0x4b
	opI64Eqz        = 0x50
	opI64Eq         = 0x51
	opI64LtS        = 0x53
	opI64GtU        = 0x56
	opI64GeS        = 0x59
	opF32Eq         = 0x5b
	opI32Add        = 0x6a
	opI32Sub        = 0x6b
	opI64Add        = 0x7c
	opI64Sub        = 0x7d
	opI64Shl        = 0x86
	opI32WrapI64    = 0xa7
	opI64ExtendI32S = 0xac
	opI64ExtendI32U = 0xad
	opI64Extend32S  = 0xc4
	opRefNull       = 0xd0
	opRefIsNull     = 0xd1
	opRefFunc       = 0xd2
	opMisc          = 0xfc
	opVector        = 0xfd
)

// Operations that follow opMisc. Those before miscMemoryInit are conversions.
const (
	miscMemoryInit = iota + 8
	miscDataDrop
	miscMemoryCopy
	miscMemoryFill
	miscTableInit
	miscElemDrop
	miscTableCopy
	miscTableGrow
	miscTableSize
	miscTableFill
)

type instruction struct {
	op     byte
	arg    uint32   // the index, label or offset, the low 32 bits of an integer, or the operation after a prefix
	rest   []byte   // immediates that are copied as they are
	labels []uint32 // of a br_table, the default last
}

func op(code byte, arg uint32) instruction { return instruction{op: code, arg: arg} }

func i64Const(v int64) instruction {
	return instruction{op: opI64Const, arg: uint32(v), rest: appendSigned(nil, v)}
}

var accessSizes = [...]int64{4, 8, 4, 8, 1, 1, 2, 2, 1, 1, 2, 2, 4, 4, 4, 8, 4, 8, 1, 2, 1, 2, 4}

// accessSize returns the bytes that a load or store of a number moves, and 0 for any other operation.
func accessSize(op byte) int64 {
	if op < opI32Load || op > opI64Store32 {
		return 0
	}
	return accessSizes[op-opI32Load]
}

// operands returns how many values an operation takes, if all that it does is to give one.
func operands(op byte) (n int, ok bool) {
	switch {
	case op == opF32Const || op == opF64Const:
		return 0, true
	case op == opSelect:
		return 3, true
	case op < opI32Eqz || op > opI64Extend32S:
		return 0, false
	case op == opI32Eqz, op == opI64Eqz, op >= opI32WrapI64,
		0x67 <= op && op <= 0x69, 0x79 <= op && op <= 0x7b, // clz to popcnt
		0x8b <= op && op <= 0x91, 0x99 <= op && op <= 0x9f: // abs to sqrt
		return 1, true
	}
	return 2, true
}

// hasIndex reports whether arg is written as an unsigned integer after the opcode.
func hasIndex(op byte) bool {
	return op == opBr || op == opBrIf || op == opCall || opLocalGet <= op && op <= opTableSet ||
		op == opRefFunc || op == opMisc || op == opVector
}

func (in *instruction) appendTo(out []byte) []byte {
	out = append(out, in.op)
	switch {
	case hasIndex(in.op):
		out = appendU32(out, in.arg)
	case accessSize(in.op) > 0:
		out = appendU32(append(out, 0), in.arg) // The alignment is only a hint.
	case in.op == opI32Const:
		out = appendSigned(out, int64(int32(in.arg)))
	case in.op == opBrTable:
		out = appendU32(out, uint32(len(in.labels)-1))
		for _, label := range in.labels {
			out = appendU32(out, label)
		}
	}
	return append(out, in.rest...)
}

// decode reads one instruction that lies inside depth labels, and renumbers the function it names.
// It refuses all that it does not know: an instruction misread here could hide another from the meter.
func (m *rewriter) decode(r *reader, depth uint32) instruction {
	in := instruction{op: r.byte()}
	switch in.op {
	case opBr, opBrIf:
		in.arg = r.index("label", depth)
	case opBrTable:
		in.labels = make([]uint32, r.count()+1)
		for i := range in.labels {
			in.labels[i] = r.index("label", depth)
		}
	case opCall, opRefFunc:
		in.arg = m.funcIndex(r)
	case opGlobalGet, opGlobalSet:
		in.arg = r.index("global", m.globals)
	case opLocalGet, opLocalSet, opLocalTee, opTableGet, opTableSet, opMisc, opVector:
		in.arg = r.u32()
	case opI32Const:
		in.arg = uint32(r.signed(binary.MaxVarintLen32))
	case opI64Const:
		in.arg = uint32((&reader{data: r.data}).signed(binary.MaxVarintLen64))
	default:
		if accessSize(in.op) > 0 {
			in.arg = offset(r)
		}
	}
	mark := r.data
	skipImmediates(r, in.op, in.arg)
	in.rest = r.since(mark)
	return in
}

func skipImmediates(r *reader, op byte, arg uint32) {
	switch op {
	case opBlock, opLoop, opIf:
		skipBlockType(r)
	case opCallIndirect:
		r.u32()
		r.u32()
	case opSelectTyped:
		expect(r, 1)
		r.valueType()
	case opMemorySize, opMemoryGrow:
		expect(r, 0)
	case opI64Const:
		r.signed(binary.MaxVarintLen64)
	case opF32Const:
		r.take(4)
	case opF64Const:
		r.take(8)
	case opRefNull:
		r.valueType()
	case opMisc:
		skipMisc(r, arg)
	case opVector:
		skipVector(r, arg)
	case opUnreachable, opNop, opElse, opEnd, opReturn, opDrop, opSelect, opRefIsNull, opBrTable, opI32Const:
	default:
		if accessSize(op) == 0 && !hasIndex(op) && (op < opI32Eqz || op > opI64Extend32S) {
			r.failf("instruction %#x is not part of WebAssembly 2.0", op)
		}
	}
}

func skipBlockType(r *reader) {
	if r.more() && (r.data[0] == typeEmpty || isValueType(r.data[0])) {
		r.byte()
	} else if r.signed(binary.MaxVarintLen32) < 0 {
		r.failf("a block's type is not part of WebAssembly 2.0")
	}
}

// offset reads the immediates of a load or store.
func offset(r *reader) uint32 {
	r.index("alignment", 64) // The next bit would announce a second memory.
	return r.u32()
}

func expect(r *reader, want byte) {
	if got := r.byte(); got != want {
		r.failf("byte %#x where WebAssembly 2.0 has %#x", got, want)
	}
}

func skipMisc(r *reader, op uint32) {
	switch op {
	case miscMemoryInit:
		r.u32()
		expect(r, 0)
	case miscMemoryCopy:
		expect(r, 0)
		expect(r, 0)
	case miscMemoryFill:
		expect(r, 0)
	case miscTableInit, miscTableCopy:
		r.u32()
		r.u32()
	case miscDataDrop, miscElemDrop, miscTableGrow, miscTableSize, miscTableFill:
		r.u32()
	default:
		if op > miscTableFill {
			r.failf("instruction 0xfc %d is not part of WebAssembly 2.0", op)
		}
	}
}

func skipVector(r *reader, op uint32) {
	switch {
	case op <= 11, op == 92, op == 93: // loads and stores
		offset(r)
	case op <= 13: // v128.const and i8x16.shuffle
		r.take(16)
	case 21 <= op && op <= 34: // a lane extracted or replaced
		r.byte()
	case 84 <= op && op <= 91: // a lane loaded or stored
		offset(r)
		r.byte()
	case op > 255:
		r.failf("instruction 0xfd %d is not part of WebAssembly 2.0", op)
	}
}

// nests returns by how much the instruction changes the depth of labels.
func (in *instruction) nests() int {
	switch in.op {
	case opBlock, opLoop, opIf:
		return 1
	case opEnd:
		return -1
	}
	return 0
}

// leaves reports whether control never goes on to the next instruction.
func (in *instruction) leaves() bool {
	return in.op == opBr || in.op == opBrTable || in.op == opReturn || in.op == opUnreachable
}
