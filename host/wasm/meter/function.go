package meter

import (
	"math"
	"slices"
)

// A function pays for the instructions that it has run, counted along the longest path, at
//
//   - the head of each loop;
//   - its first call, if it has not paid yet, which catches recursion;
//   - any point where it owes maxOwed.
//
// What it owes on return is covered by the caller's callTicks, so short leaves run untouched.
const (
	maxOwed   = 512
	callTicks = 32
	loopTicks = 8
)

// maxFunctionBytes is the limit that browsers set, so compilers stay below it.
const maxFunctionBytes = 7_654_321

// debt is what holds on all paths to a point. The zero value stands for no path at all.
type debt struct {
	ticks     uint32
	neverPaid bool
}

func (d *debt) merge(other debt) {
	d.ticks = max(d.ticks, other.ticks)
	d.neverPaid = d.neverPaid || other.neverPaid
}

// frame is an open block, loop or if.
type frame struct {
	op      byte
	label   debt // on the branches to it
	skipped debt // of an if: on the path that does not take it
	// guarded marks a loop whose body is put inside an if, and guards counts such loops, as far in as this frame.
	guarded bool
	guards  uint32
	hasElse bool
	priceAt int // of a loop: where in the output its price goes, once all its branches are known
}

// function rewrites one body after another, reusing its buffers.
type function struct {
	*rewriter
	code, spare []instruction
	windows     windows
	out         []byte
	frames      []frame
	owed        debt
	// The added locals, all i32, are those from scratch up to locals. The first two are for passing use.
	scratch, locals uint32
}

// rewrite returns the metered body, which is valid until the next call.
func (f *function) rewrite(r *reader, signature uint32) []byte {
	groups, declared := f.read(r, signature)
	if r.err != nil {
		return nil
	}
	f.spare = addTwin(f.simplify(f.spare[:0], f.code))
	threadJumps(f.spare)
	f.code = f.windows.shareChecks(f.code[:0], f.spare, f.newLocal)
	f.out = append(appendU32(f.out[:0], groups+1), declared...)
	f.out = append(appendU32(f.out, f.locals-f.scratch), typeI32)
	f.frames = append(f.frames[:0], frame{op: opBlock})
	f.owed = debt{neverPaid: true}
	for i := range f.code {
		f.charge(i)
		f.write(f.code[i])
		f.follow(&f.code[i])
	}
	return f.out
}

// read decodes a body, and returns the declarations of its locals.
func (f *function) read(r *reader, signature uint32) (groups uint32, declared []byte) {
	if len(r.data) > maxFunctionBytes {
		r.failf("its code takes %d bytes; the limit is %d", len(r.data), maxFunctionBytes)
	}
	groups = r.count()
	mark, locals := r.data, uint64(f.params[signature])
	for range groups {
		locals += uint64(r.u32())
		r.valueType()
	}
	if locals >= math.MaxInt32 {
		r.failf("too many locals")
	}
	f.scratch, f.locals, declared = uint32(locals), uint32(locals)+2, r.since(mark)
	f.decodeBody(r)
	return groups, declared
}

func (f *function) newLocal() uint32 {
	f.locals++
	return f.locals - 1
}

func (f *function) decodeBody(r *reader) {
	f.code = f.code[:0]
	for depth := 1; depth > 0 && r.err == nil; {
		in := f.decode(r, uint32(depth))
		depth += in.nests()
		f.code = append(f.code, in)
	}
	r.finish()
}

// charge adds the instruction at i to the debt, and writes any payment that must precede it.
func (f *function) charge(i int) {
	in := &f.code[i]
	switch in.op {
	case opBlock, opLoop, opElse, opEnd, opNop:
		return
	case opCall, opCallIndirect, opMemoryGrow, opRefFunc: // wazero makes calls of the last two.
		f.owed.ticks += callTicks
		if f.owed.neverPaid {
			f.pay()
		}
	case opMisc:
		f.chargeBulk(i)
	}
	if f.owed.ticks++; f.owed.ticks >= maxOwed {
		f.pay()
	}
}

// chargeBulk charges by the length operand, which is on top of the stack.
func (f *function) chargeBulk(i int) {
	var limit int64
	switch op := f.code[i].arg; op {
	case miscMemoryCopy, miscMemoryFill:
		if i > 0 && f.code[i-1].op == opI32Const && f.code[i-1].arg <= chunkBytes {
			f.owed.ticks += f.code[i-1].arg
			return
		}
		f.out, limit = f.appendChunking(f.out, op, f.scratch), chunkBytes
	case miscMemoryInit:
		limit = int64(len(f.sections[sectionData]))
	case miscTableCopy, miscTableFill, miscTableInit, miscTableGrow:
		limit = maxTableEntries
	default:
		return
	}
	f.out = f.appendCheck(f.appendPayLength(f.out, f.scratch, limit))
	f.owed.ticks += callTicks
}

func (f *function) pay() {
	f.out, _ = f.appendPay(f.appendCheck(f.out), f.owed.ticks)
	f.owed = debt{}
}

// write writes an instruction of the input, with its labels moved past the guards.
func (f *function) write(in instruction) {
	moved := func(label uint32) uint32 {
		target := f.frame(label)
		if label += f.frame(0).guards - target.guards; target.guarded {
			label++
		}
		return label
	}
	switch top := f.frame(0); {
	case in.op == opBr || in.op == opBrIf:
		in.arg = moved(in.arg)
	case in.op == opBrTable:
		in.labels = slices.Clone(in.labels)
		for i, label := range in.labels {
			in.labels[i] = moved(label)
		}
	case in.op == opEnd && top.guarded:
		f.out = f.appendGuardEnd(f.out)
	case in.op == opEnd && top.op == opIf && !top.hasElse:
		// Past an if with no else, wazero forgets which addresses it has checked.
		f.out = append(f.out, opElse)
	}
	f.out = in.appendTo(f.out)
}

func (f *function) open(opened frame) {
	if opened.guards = f.frame(0).guards; opened.guarded {
		opened.guards++
	}
	f.frames = append(f.frames, opened)
}

func (f *function) openLoop(in *instruction) {
	loop := frame{op: opLoop, label: f.owed, guarded: in.rest[0] == typeEmpty}
	if loop.guarded {
		f.out = f.appendGuard(f.out)
	} else {
		f.out = f.appendCheck(f.out)
	}
	f.out, loop.priceAt = f.appendPay(f.out, 0)
	f.open(loop)
	f.owed = debt{}
}

// follow carries the debt along the control flow of an instruction that has just been written.
func (f *function) follow(in *instruction) {
	switch in.op {
	case opBlock:
		f.open(frame{op: opBlock})
	case opIf:
		f.open(frame{op: opIf, skipped: f.owed})
	case opLoop:
		f.openLoop(in)
	case opElse:
		top := f.frame(0)
		top.label.merge(f.owed)
		f.owed, top.skipped, top.hasElse = top.skipped, debt{}, true
	case opEnd:
		f.closeFrame()
	case opBrIf:
		f.frame(in.arg).label.merge(f.owed)
	case opBr:
		f.frame(in.arg).label.merge(f.owed)
		f.owed = debt{}
	case opBrTable:
		for _, label := range in.labels {
			f.frame(label).label.merge(f.owed)
		}
		f.owed = debt{}
	case opReturn, opUnreachable:
		f.owed = debt{}
	}
}

func (f *function) frame(label uint32) *frame { return &f.frames[len(f.frames)-1-int(label)] }

func (f *function) closeFrame() {
	top := f.frame(0)
	if top.op == opLoop {
		setPrice(f.out[top.priceAt:], top.label.ticks+loopTicks)
	} else {
		f.owed.merge(top.label)
		f.owed.merge(top.skipped)
	}
	f.frames = f.frames[:len(f.frames)-1]
}
