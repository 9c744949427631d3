package meter

// chunkBytes is the most that a memory.fill or memory.copy moves between two payments.
const chunkBytes = 1 << 16

const pageBits = 16

const (
	refillType = iota
	settleType
	chunkType
)

var addedTypes = [...][]byte{
	refillType: {typeFunc, 0, 1, typeI32},
	settleType: {typeFunc, 0, 0},
	chunkType:  {typeFunc, 3, typeI32, typeI32, typeI32, 3, typeI32, typeI32, typeI32},
}

func (m *rewriter) addedType(t uint32) uint32 { return uint32(len(m.params)) + t }

// helper is a function added to the module.
type helper struct {
	name      string
	signature uint32
	body      func(*rewriter) []byte
}

const (
	settleHelper = iota
	fillHelper
	copyHelper
)

func (m *rewriter) helpers() []helper {
	all := []helper{
		settleHelper: {"settle", settleType, (*rewriter).settleBody},
		fillHelper:   {"fill", chunkType, (*rewriter).fillBody},
		copyHelper:   {"copy", chunkType, (*rewriter).copyBody},
	}
	if !m.hasMemory {
		return all[:fillHelper]
	}
	return all
}

func (m *rewriter) helperIndex(h int) uint32 { return uint32(len(m.funcTypes) + 1 + h) }

func appendOp(out []byte, op byte, index uint32) []byte { return appendU32(append(out, op), index) }

func appendI32(out []byte, v int64) []byte { return appendSigned(append(out, opI32Const), v) }

// appendCheck settles with the host if the countdown is overdrawn.
func (m *rewriter) appendCheck(out []byte) []byte {
	out = append(m.appendOverdrawn(out), opIf, typeEmpty)
	return append(appendOp(out, opCall, m.helperIndex(settleHelper)), opElse, opEnd)
}

// appendGuard is appendCheck for the head of a plain loop. It opens an if around the body, which appendGuardEnd
// closes. So the call lies off the hot path, and starts the loop again rather than rejoin that path, where wazero
// would reload what the call spilled. That halves the cost of metering a tight loop.
func (m *rewriter) appendGuard(out []byte) []byte {
	return append(appendOp(out, opGlobalGet, m.globals), opI64Const, 0, opI64GeS, opIf, typeEmpty)
}

func (m *rewriter) appendGuardEnd(out []byte) []byte {
	return append(appendOp(append(out, opElse), opCall, m.helperIndex(settleHelper)), opBr, 1, opEnd)
}

// appendPay writes a payment of a fixed price, and returns the price's position for setPrice.
func (m *rewriter) appendPay(out []byte, ticks uint32) (_ []byte, priceAt int) {
	out = append(appendOp(out, opGlobalGet, m.globals), opI64Const)
	priceAt = len(out)
	out = append(out, 0, 0, 0)
	setPrice(out[priceAt:], ticks)
	return appendOp(append(out, opI64Sub), opGlobalSet, m.globals), priceAt
}

// setPrice writes a price below 1<<20 as a signed integer of three bytes.
func setPrice(at []byte, ticks uint32) {
	at[0], at[1], at[2] = byte(ticks)|0x80, byte(ticks>>7)|0x80, byte(ticks>>14)
}

// appendPayLength writes a payment of the length on top of the stack, which stays there.
// A length above the limit pays the limit: such an operation fails without doing the work.
func (m *rewriter) appendPayLength(out []byte, scratch uint32, limit int64) []byte {
	out = appendOp(appendOp(out, opLocalTee, scratch), opGlobalGet, m.globals)
	out = appendOp(appendI32(out, limit), opLocalGet, scratch)
	out = append(appendI32(appendOp(out, opLocalGet, scratch), limit), opI32GtU, opSelect)
	return appendOp(append(out, opI64ExtendI32U, opI64Sub), opGlobalSet, m.globals)
}

func (m *rewriter) appendOverdrawn(out []byte) []byte {
	return append(appendOp(out, opGlobalGet, m.globals), opI64Const, 0, opI64LtS)
}

// settleBody asks the host for ticks until the countdown is no longer negative.
func (m *rewriter) settleBody() []byte {
	out := appendOp([]byte{0, opLoop, typeEmpty}, opCall, m.imported)
	out = appendOp(append(out, opI64ExtendI32U), opGlobalGet, m.globals)
	out = appendOp(append(out, opI64Add), opGlobalSet, m.globals)
	return append(m.appendOverdrawn(out), opBrIf, 0, opEnd, opEnd)
}

// appendChunking precedes a memory.fill or memory.copy. If that is long, a helper does all
// but one chunk of it, and leaves the operands for the rest. The helper leaves operands that
// are out of bounds as they are, so that the guest's own instruction traps, with nothing written.
func (m *rewriter) appendChunking(out []byte, op, scratch uint32) []byte {
	h := fillHelper
	if op == miscMemoryCopy {
		h = copyHelper
	}
	out = appendOp(appendOp(out, opLocalTee, scratch), opLocalGet, scratch)
	out = append(appendI32(out, chunkBytes), opI32GtU, opIf)
	out = appendSigned(out, int64(m.addedType(chunkType)))
	return append(appendOp(out, opCall, m.helperIndex(h)), opElse, opEnd)
}

// The parameters of the fill and copy helpers. For a fill, the source is the value.
const (
	localTarget = iota
	localSource
	localLength
)

func (m *rewriter) fillBody() []byte {
	step := appendI32([]byte{opLocalGet, localTarget, opLocalGet, localSource}, chunkBytes)
	step = appendStep(append(step, opMisc, miscMemoryFill, 0), localTarget, opI32Add)
	return m.chunkedBody(step, localTarget)
}

// copyBody starts at the far end if the target lies above the source, as the two may overlap.
func (m *rewriter) copyBody() []byte {
	step := []byte{opLocalGet, localTarget, opLocalGet, localSource, opI32GtU, opIf, typeEmpty}
	for _, address := range []byte{localTarget, localSource} {
		step = append(step, opLocalGet, address, opLocalGet, localLength, opI32Add)
		step = append(appendI32(step, chunkBytes), opI32Sub)
	}
	step = append(appendI32(step, chunkBytes), opMisc, miscMemoryCopy, 0, 0, opElse)
	step = append(step, opLocalGet, localTarget, opLocalGet, localSource)
	step = append(appendI32(step, chunkBytes), opMisc, miscMemoryCopy, 0, 0)
	step = appendStep(appendStep(step, localTarget, opI32Add), localSource, opI32Add)
	return m.chunkedBody(append(step, opEnd), localTarget, localSource)
}

// chunkedBody repeats step while more than a chunk is left, if the addresses are in bounds.
func (m *rewriter) chunkedBody(step []byte, addresses ...byte) []byte {
	out := []byte{0, opBlock, typeEmpty}
	for _, address := range addresses {
		out = append(out, opLocalGet, address, opI64ExtendI32U, opLocalGet, localLength, opI64ExtendI32U, opI64Add)
		out = append(out, opMemorySize, 0, opI64ExtendI32U, opI64Const, pageBits, opI64Shl, opI64GtU, opBrIf, 0)
	}
	out, _ = m.appendPay(m.appendCheck(append(out, opLoop, typeEmpty)), chunkBytes)
	out = appendStep(append(out, step...), localLength, opI32Sub)
	out = append(appendI32(append(out, opLocalGet, localLength), chunkBytes), opI32GtU, opBrIf, 0, opEnd, opEnd)
	return append(out, opLocalGet, localTarget, opLocalGet, localSource, opLocalGet, localLength, opEnd)
}

// appendStep moves a local by one chunk.
func appendStep(out []byte, local, op byte) []byte {
	return append(appendI32(append(out, opLocalGet, local), chunkBytes), op, opLocalSet, local)
}
