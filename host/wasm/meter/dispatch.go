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
		case in.opens():
			if depth++; in.op == opLoop && d.open == 0 {
				d = matchDispatcher(code[i:], depth)
			}
		case in.op == opEnd:
			depth--
			d.open = max(0, min(d.open, depth-d.depth))
		case in.op == opBr && d.open > 0 && depth-int(in.arg) == d.depth:
			if block, ok := d.target(code[i-2], code[i-1]); ok {
				in.arg -= uint32(block)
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

// target returns how far inside the loop the open block lies to which a jump leads.
func (d *dispatcher) target(value, set instruction) (int, bool) {
	if value.op != opI32Const || set.op != opLocalSet || set.arg != d.local {
		return 0, false
	}
	block := d.blocks - int(d.labels[min(value.arg, uint32(len(d.labels)-1))])
	return block, 0 < block && block <= d.open
}
