package meter

// Go has no structured control flow to offer, so it compiles a function to
//
//	loop  block … block  local.get $pc  br_table …  end  code  end  code …  end
//
// and every jump to "i32.const N, local.set $pc, br loop". All of them would pay at the loop's head.

// dispatcher is a loop of that shape.
type dispatcher struct {
	local  uint32
	labels []uint32 // of the br_table
	blocks int      // how many lie between the loop and the br_table
	open   int      // how many of those have not ended yet
	depth  int      // of the loop
}

// threadJumps makes each forward jump through a dispatcher branch straight to its target.
func threadJumps(code []instruction) {
	var d dispatcher
	depth := 0
	for i := range code {
		switch in := &code[i]; {
		case in.nests() > 0:
			if depth++; in.op == opLoop && d.open == 0 {
				d = matchDispatcher(code[i:], depth)
			}
		case in.op == opEnd:
			depth--
			d.open = max(0, min(d.open, depth-d.depth))
		case in.op == opBr && d.open > 0 && depth-int(in.arg) == d.depth:
			if target, ok := d.jump(code[:i]); ok && d.blocks-target <= d.open {
				in.arg -= uint32(d.blocks - target)
			}
		}
	}
}

func matchDispatcher(code []instruction, depth int) dispatcher {
	n := 1
	for code[n].op == opBlock && code[n].rest[0] == typeEmpty {
		n++
	}
	if code[0].rest[0] != typeEmpty || code[n].op != opLocalGet || code[n+1].op != opBrTable {
		return dispatcher{}
	}
	return dispatcher{local: code[n].arg, labels: code[n+1].labels, blocks: n - 1, open: n - 1, depth: depth}
}

// segmentAt returns the segment to which a value of $pc leads. Segment n follows the nth end, from 0.
func (d *dispatcher) segmentAt(pc uint32) (int, bool) {
	label := int(d.labels[min(pc, uint32(len(d.labels)-1))])
	return label, label < d.blocks
}

// jump returns the segment that a branch to the loop reaches, given the code before the branch.
func (d *dispatcher) jump(before []instruction) (int, bool) {
	n := len(before)
	if n < 2 || before[n-2].op != opI32Const || before[n-1].op != opLocalSet || before[n-1].arg != d.local {
		return 0, false
	}
	return d.segmentAt(before[n-2].arg)
}
