package meter

import (
	"slices"
)

// A dispatcher can enter a function anywhere, which Go needs to resume a goroutine. That hides
// the function's loops from wazero, which then keeps little in registers. But nearly all calls
// start at the top. So the dispatcher gets a twin made of plain blocks and loops,
//
//	if $pc == 0  twin  else  dispatcher  end
//
// built from the dominator tree as in Ramsey's "Beyond Relooper" (ICFP 2022). It takes an eighth
// off a Go guest's run time, and adds half to its compilation.

// These limits keep the quadratic parts quick, and giant initialisers from being compiled twice.
const (
	maxSegments         = 600
	maxTwinInstructions = 50_000
)

// segment is the code between the ends of two of a dispatcher's blocks.
type segment struct {
	code      []instruction
	next      []int // the segments that it jumps or falls to
	falls     bool
	previous  []int
	order     int // in postorder, from 1; 0 if the top does not reach it
	dominator int
	children  []int // in the dominator tree, in postorder
	isLoop    bool
	label     int // the depth of the block or loop that now leads to it
}

// twin builds the structured form of a dispatcher. Its last segment is empty: it is the way out.
type twin struct {
	dispatcher
	segments  []segment
	postorder []int
	out       []instruction
	nesting   int
}

// addTwin returns code with a twin for its first loop, or unchanged if that cannot have one.
func addTwin(code []instruction) []instruction {
	start := slices.IndexFunc(code, func(in instruction) bool { return in.op == opLoop })
	if start < 0 || len(code) > maxTwinInstructions {
		return code
	}
	t := twin{dispatcher: matchDispatcher(code[start:], 0)}
	body := start + 1 + t.blocks + 2
	if t.blocks == 0 || t.blocks > maxSegments || t.readsPC(code[body:]) {
		return code
	}
	length, ok := t.split(code[body:])
	top, found := t.segmentAt(0)
	if !ok || !found || !t.findDominators(top) {
		return code
	}
	t.out = append(make([]instruction, 0, 3*len(code)), code[:start]...)
	t.out = append(t.out, instruction{op: opLocalGet, arg: t.local}, instruction{op: opI32Eqz})
	t.begin(opIf)
	t.tree(top)
	t.out = append(t.out, instruction{op: opElse})
	t.relabel(code[start:body+length], 0)
	t.end()
	return append(t.out, code[body+length:]...)
}

// readsPC reports whether code may read what a jump has left in $pc. Go only parks a callee's index there.
func (t *twin) readsPC(code []instruction) bool {
	for i, in := range code {
		if in.op == opLocalGet && in.arg == t.local && (i < 2 || code[i-1].op != opI32Const || code[i-2].op != opLocalSet || code[i-2].arg != t.local) {
			return true
		}
	}
	return false
}

// split cuts the code after the br_table into segments, and returns its length up to the loop's end.
func (t *twin) split(code []instruction) (length int, ok bool) {
	if code[0].op != opEnd {
		return 0, false
	}
	t.segments = make([]segment, t.blocks+1)
	length = 1
	for n := range t.blocks {
		if !t.scan(n, code[length:]) {
			return 0, false
		}
		length += len(t.segments[n].code) + 1
	}
	return length, true
}

// scan finds the end and the successors of the segment with which code starts.
// It fails if anything but a constant jump branches to the dispatcher's loop or blocks.
func (t *twin) scan(n int, code []instruction) bool {
	s := &t.segments[n]
	s.falls = true
	i, depth, enclosing := 0, 0, t.blocks-n
	inside := func(label uint32) bool { return depth <= int(label) && int(label) < depth+enclosing }
	for ; depth > 0 || code[i].op != opEnd; i++ {
		in := &code[i]
		depth += in.nests()
		if in.op == opBrIf && inside(in.arg) || slices.ContainsFunc(in.labels, inside) {
			return false
		}
		if in.op == opBr && inside(in.arg) {
			target, ok := t.jump(code[:i])
			if !ok || int(in.arg) != depth+enclosing-1 {
				return false
			}
			s.next = append(s.next, target)
		}
		if depth == 0 && in.leaves() {
			s.falls = false
		}
	}
	if s.code = code[:i]; s.falls {
		s.next = append(s.next, n+1)
	}
	return true
}

func (t *twin) visit(n int) {
	s := &t.segments[n]
	s.order = -1
	for _, next := range slices.Backward(s.next) {
		t.segments[next].previous = append(t.segments[next].previous, n)
		if t.segments[next].order == 0 {
			t.visit(next)
		}
	}
	t.postorder = append(t.postorder, n)
	s.order = len(t.postorder)
}

// findDominators reports whether each loop has a single entry. If so, back edges do not
// affect dominance, and one pass is enough.
func (t *twin) findDominators(top int) bool {
	t.visit(top)
	for _, n := range slices.Backward(t.postorder[:len(t.postorder)-1]) {
		s := &t.segments[n]
		s.dominator = s.previous[0] // It was first reached from there.
		for _, p := range s.previous {
			if t.segments[p].order > s.order {
				s.dominator = t.commonDominator(s.dominator, p)
			}
		}
	}
	for _, n := range t.postorder {
		s := &t.segments[n]
		if n != top {
			t.segments[s.dominator].children = append(t.segments[s.dominator].children, n)
		}
		for _, p := range s.previous {
			if t.segments[p].order <= s.order {
				if s.isLoop = true; t.commonDominator(n, p) != n {
					return false
				}
			}
		}
	}
	return true
}

func (t *twin) commonDominator(a, b int) int {
	for a != b {
		if t.segments[a].order < t.segments[b].order {
			a = t.segments[a].dominator
		} else {
			b = t.segments[b].dominator
		}
	}
	return a
}

// tree writes a segment and all that it dominates. Control never falls off its end.
//
// wazero lays code out in the order in which it comes, so the ways out that panic or grow the stack go last.
func (t *twin) tree(n int) {
	s, enclosing := &t.segments[n], t.blocks-n
	if s.isLoop {
		s.label = t.begin(opLoop)
	}
	exits := findExits(s.code, enclosing)
	for i := range exits {
		exits[i].label = t.begin(opBlock)
	}
	for _, child := range s.children {
		t.segments[child].label = t.begin(opBlock)
	}
	from := 0
	for _, e := range exits {
		t.relabel(s.code[from:e.from], enclosing)
		t.out, from = append(t.out, op(opBrIf, uint32(t.nesting-e.label))), e.to
	}
	t.relabel(s.code[from:], enclosing)
	if s.falls {
		t.out = append(t.out, op(opBr, uint32(t.nesting-t.segments[n+1].label)))
	} else if n == t.blocks {
		t.out = append(t.out, op(opBr, uint32(t.nesting-1)))
	}
	for _, child := range slices.Backward(s.children) {
		t.end()
		t.tree(child)
	}
	for _, e := range slices.Backward(exits) {
		t.end()
		t.relabel(s.code[e.from+1:e.to-1], enclosing+1)
	}
	if s.isLoop {
		t.end()
	}
}

// exit is an if of a segment, code[from:to], whose body goes straight out of the dispatcher.
type exit struct{ from, to, label int }

func findExits(code []instruction, enclosing int) (exits []exit) {
	depth, from := 0, -1
	for i, in := range code {
		switch depth += in.nests(); {
		case in.op == opIf && depth == 1 && in.rest[0] == typeEmpty:
			from = i
		case from >= 0 && in.op == opBr && int(in.arg) > enclosing && code[i+1].op == opEnd:
			exits, from = append(exits, exit{from: from, to: i + 2}), -1
		case in.op <= opReturn: // any other control
			from = -1
		}
	}
	return exits
}

// relabel writes code that lay inside so many of the dispatcher's labels.
func (t *twin) relabel(code []instruction, enclosing int) {
	depth := 0
	moved := func(label uint32) uint32 {
		if int(label) < depth {
			return label
		}
		return uint32(int(label) - enclosing + t.nesting)
	}
	for i := 0; i < len(code); i++ {
		in := code[i]
		depth += in.nests()
		switch {
		case in.op == opBr && depth <= int(in.arg) && int(in.arg) < depth+enclosing:
			target, _ := t.jump(code[:i])
			t.out, in.arg = t.out[:len(t.out)-2], uint32(depth+t.nesting-t.segments[target].label)
			// wazero does not join a comparison to a br_if whose target can be reached in other ways too.
			if depth > 0 && len(t.segments[target].previous) == 1 && code[i-3].op == opIf && code[i-3].rest[0] == typeEmpty && code[i+1].op == opEnd {
				t.out, in, depth, i = t.out[:len(t.out)-1], op(opBrIf, in.arg-1), depth-1, i+1
			}
		case in.op == opBr || in.op == opBrIf:
			in.arg = moved(in.arg)
		case in.op == opBrTable:
			in.labels = slices.Clone(in.labels)
			for j, label := range in.labels {
				in.labels[j] = moved(label)
			}
		}
		t.out = append(t.out, in)
	}
}

var emptyBlockType = []byte{typeEmpty}

func (t *twin) begin(op byte) (label int) {
	t.out = append(t.out, instruction{op: op, rest: emptyBlockType})
	t.nesting++
	return t.nesting
}

func (t *twin) end() {
	t.out = append(t.out, instruction{op: opEnd})
	t.nesting--
}
