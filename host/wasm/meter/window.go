package meter

import "slices"

// wazero checks the bounds of every access, at the price of five instructions and a taken branch, unless the very same
// address value has passed a check with a greater offset. Go works each address out anew, and all compilers tend to
// go through a struct or a frame upwards. So accesses that lie at constant distances from each other get one base,
// and the farthest is checked first.
//
// The accesses of a stretch, which is code with no branch or call, all happen unless one traps. So the lowest is in
// bounds, the others cannot wrap around, and the early check fails only if the stretch would have trapped anyway.

const (
	// reach is how far a window extends from its base. Memory ends at least so far below 4 GiB.
	reach = 1 << 16
	// maxFacts keeps the work on each instruction constant.
	maxFacts = 24
)

// sum is what is known of the low 32 bits of a value: they are some unknown, the root, plus a constant.
type sum struct {
	root int32 // 0 stands for zero
	plus int32
}

type operand struct {
	sum
	producer int // the instruction that pushed it, or -1
}

// window is the memory from a base on. Its base is kept in a local of its own.
type window struct {
	base   sum
	local  uint32
	checks int
	// first is the check in the stretch that opens the window, and last the latest.
	first, last *check
}

// check covers a window's accesses in one stretch.
type check struct {
	*window
	stretch  int
	accesses int
	end      int64 // of the farthest access, counted like plus
	written  bool
}

// access is a load or store that goes through a window.
type access struct {
	*check
	plus int32
}

type factKind byte

const (
	ofLocal factKind = iota
	ofGlobal
	ofRoot
)

// fact gives the value of a local or global, or the window on a root.
type fact struct {
	kind   factKind
	index  uint32
	value  sum
	window *window
}

// facts hold on all paths to a point.
type facts struct {
	reached bool
	all     []fact
}

func (f *facts) merge(other facts) {
	if !f.reached {
		*f = facts{other.reached, slices.Clone(other.all)}
	} else if other.reached {
		f.all = slices.DeleteFunc(f.all, func(one fact) bool { return !slices.Contains(other.all, one) })
	}
}

func (f *facts) find(kind factKind, index uint32) int {
	return slices.IndexFunc(f.all, func(one fact) bool { return one.kind == kind && one.index == index })
}

func (f *facts) set(news fact) {
	if i := f.find(news.kind, news.index); i >= 0 || len(f.all) == maxFacts {
		i = max(i, 0)
		f.all = slices.Delete(f.all, i, i+1)
	}
	f.all = append(f.all, news)
}

// label is an open block, loop or if.
type label struct {
	isLoop         bool
	after, skipped facts
}

// windows finds the accesses of one function that can share a check.
type windows struct {
	// staticBytes of memory are there from the start.
	staticBytes int64
	known       facts
	labels      []label
	// stack is the top of the operand stack. Nothing is known of what lies below.
	stack   []operand
	roots   int32
	stretch int
	// accesses has an entry for each access, and for the producer of its address.
	accesses, addresses []access
}

// shareChecks appends the rewritten code to out. It takes new i32 locals from newLocal.
func (w *windows) shareChecks(out, code []instruction, newLocal func() uint32) []instruction {
	w.known, w.labels, w.roots = facts{true, w.known.all[:0]}, append(w.labels[:0], label{}), 0
	w.accesses, w.addresses = append(w.accesses[:0], make([]access, len(code))...), append(w.addresses[:0], make([]access, len(code))...)
	w.endStretch()
	for i := range code {
		w.step(i, &code[i])
	}
	for i, in := range code {
		if a := w.accesses[i]; a.shared() {
			in.arg += uint32(a.plus - a.base.plus)
		}
		if out = append(out, in); w.addresses[i].shared() {
			out = w.addresses[i].appendBase(out, newLocal)
		}
	}
	return out
}

func (a access) shared() bool { return a.check != nil && (a.checks > 1 || a.accesses > 1) }

// appendBase replaces the address on top of the stack by the base of its window.
func (a access) appendBase(out []instruction, newLocal func() uint32) []instruction {
	switch {
	case a.written:
		return append(appendDrop(out), op(opLocalGet, a.local))
	case a.check != a.first:
		// After a join, wazero knows a local's value for the same only the first time that it looks.
		out = append(appendDrop(out), op(opLocalGet, a.local))
	case a.base.root == 0:
		out, a.local = append(appendDrop(out), op(opI32Const, 0)), newLocal()
	default:
		out, a.local = appendAdd(out, a.base.plus-a.plus), newLocal()
	}
	out, a.written = append(out, op(opLocalTee, a.local)), true
	if a.accesses > 1 || a.base.root == 0 {
		// wazero drops the load and keeps its check.
		out = append(out, op(opI32Load8U, uint32(a.end-int64(a.base.plus)-1)), op(opDrop, 0), op(opLocalGet, a.local))
	}
	return out
}

func (w *windows) unknown() sum {
	w.roots++
	return sum{root: w.roots}
}

func (w *windows) pop() operand {
	if len(w.stack) == 0 {
		return operand{w.unknown(), -1}
	}
	top := w.stack[len(w.stack)-1]
	w.stack = w.stack[:len(w.stack)-1]
	return top
}

func (w *windows) endStretch() { w.stack, w.stretch = w.stack[:0], w.stretch+1 }

// step follows one instruction.
func (w *windows) step(i int, in *instruction) {
	push := func(value sum) { w.stack = append(w.stack, operand{value, i}) }
	kind := ofLocal
	if in.op == opGlobalGet || in.op == opGlobalSet {
		kind = ofGlobal
	}
	switch in.op {
	case opI32Const, opI64Const:
		push(sum{plus: int32(in.arg)})
	case opLocalGet, opGlobalGet:
		at := w.known.find(kind, in.arg)
		if at < 0 {
			w.known.set(fact{kind: kind, index: in.arg, value: w.unknown()})
		} else {
			w.known.set(w.known.all[at]) // The oldest fact is the first to go.
		}
		push(w.known.all[len(w.known.all)-1].value)
	case opLocalSet, opLocalTee, opGlobalSet:
		value := w.pop().sum
		if w.known.set(fact{kind: kind, index: in.arg, value: value}); in.op == opLocalTee {
			push(value)
		}
	case opI32WrapI64, opI64ExtendI32S, opI64ExtendI32U:
		push(w.pop().sum)
	case opI32Add, opI64Add, opI32Sub, opI64Sub:
		switch b, a, adds := w.pop(), w.pop(), in.op == opI32Add || in.op == opI64Add; {
		case adds && (a.root == 0 || b.root == 0):
			push(sum{a.root + b.root, a.plus + b.plus})
		case b.root == 0:
			push(sum{a.root, a.plus - b.plus})
		default:
			push(w.unknown())
		}
	case opDrop:
		w.pop()
	default:
		if size := accessSize(in.op); size > 0 {
			if in.op >= opI32Store {
				w.pop()
			}
			if w.access(i, w.pop(), int64(in.arg)+size); in.op < opI32Store {
				push(w.unknown())
			}
		} else if n, ok := operands(in.op); ok {
			w.stack = w.stack[:max(len(w.stack)-n, 0)]
			push(w.unknown())
		} else {
			w.endStretch()
			w.follow(in)
		}
	}
}

// access puts the access at i, which ends so many bytes past its address, in a window.
func (w *windows) access(i int, address operand, extent int64) {
	plus := int64(address.plus)
	if address.producer < 0 || address.root != 0 && extent > reach || address.root == 0 && (plus < 0 || plus+extent > w.staticBytes) {
		return
	}
	var found *window
	if at := w.known.find(ofRoot, uint32(address.root)); at >= 0 {
		found = w.known.all[at].window
	}
	if address.root != 0 {
		found = found.holding(address.sum, w.stretch)
	} else if found == nil {
		found = &window{}
	}
	w.known.set(fact{kind: ofRoot, index: uint32(address.root), window: found})
	if found.last == nil || found.last.stretch != w.stretch {
		found.last = &check{window: found, stretch: w.stretch, end: plus + extent}
		found.checks++
	}
	if found.first == nil {
		found.first = found.last
	}
	c := found.last
	if c.accesses, c.end = c.accesses+1, max(c.end, plus+extent); address.root == 0 {
		c.end = w.staticBytes
	}
	w.accesses[i] = access{c, address.plus}
	w.addresses[address.producer] = w.accesses[i]
}

// holding returns a window that holds the address: w if it can, or else one that takes over this stretch's accesses.
func (w *window) holding(address sum, stretch int) *window {
	switch {
	case w == nil || int64(address.plus)-int64(w.base.plus) >= reach:
	case address.plus >= w.base.plus:
		return w
	case w.last.stretch == stretch && w.last.end-int64(address.plus) <= reach:
		lower := &window{base: address, checks: 1, first: w.last, last: w.last}
		w.last.window, w.checks = lower, w.checks-1
		return lower
	}
	return &window{base: address}
}

// follow carries the facts along the control flow.
func (w *windows) follow(in *instruction) {
	branch := func(depth uint32) {
		if l := &w.labels[len(w.labels)-1-int(depth)]; !l.isLoop {
			l.after.merge(w.known)
		}
	}
	switch in.op {
	case opCall, opCallIndirect:
		w.known.all = slices.DeleteFunc(w.known.all, func(one fact) bool { return one.kind == ofGlobal })
	case opBlock:
		w.labels = append(w.labels, label{})
	case opLoop:
		// wazero forgets its checks here too.
		w.labels, w.known.all = append(w.labels, label{isLoop: true}), w.known.all[:0]
	case opIf:
		w.labels = append(w.labels, label{})
		w.labels[len(w.labels)-1].skipped.merge(w.known)
	case opElse:
		branch(0)
		top := &w.labels[len(w.labels)-1]
		w.known, top.skipped = top.skipped, facts{}
	case opEnd:
		top := w.labels[len(w.labels)-1]
		w.labels = w.labels[:len(w.labels)-1]
		w.known.merge(top.after)
		w.known.merge(top.skipped)
	case opBr, opBrIf:
		branch(in.arg)
	case opBrTable:
		for _, depth := range in.labels {
			branch(depth)
		}
	}
	if in.leaves() {
		w.known = facts{all: w.known.all[:0]}
	}
}
