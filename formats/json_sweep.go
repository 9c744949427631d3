package formats

import (
	"slices"
	"unsafe"

	"github.com/weirstream/weir/record"
)

// A sweep scans many objects side by side: the first member of each, then the second of each, and so on. One object
// after the other, each step waits for the position that the last one found, and asks anew what kind of value comes.
// Side by side, a loop knows one key and one kind, and its rounds do not depend on each other.
//
// An object may lack some members of the usual order. One that strays from it is scanned again, on its own.

// cursor is the progress of a sweep in one object.
type cursor struct {
	at uint32
	// tokens is where the object's tokens start, in bytes.
	tokens uint32
}

const tokenSize = uint32(unsafe.Sizeof(token{}))

// sweeping is what an object keeps for its sweeps.
type sweeping struct {
	// order is the usual order of the members. Failures counts the sweeps in a row in which most objects strayed from
	// it, and resting the blocks that are to pass before the next.
	order             []*member
	failures, resting int
	// Each object of a sweep has a start, a cursor and, if it is nested, the index of the object around it.
	starts  [blockSize]uint32
	cursors [blockSize]cursor
	outer   [blockSize]uint8
}

const (
	// fewestSwept is how many objects are worth a sweep.
	fewestSwept = 4
	// restingBlocks is how long an object goes without sweeps after one in which most strayed.
	restingBlocks = 16
	// maxUnwanted bounds the objects that a decoder makes for values that it only passes over.
	maxUnwanted = 32
)

// sweepRecords scans a block's records, each into a row of tokens. It reports whether each is an object and no more.
func (s *jsonScanner) sweepRecords(o *object, tokens []token, records []record.Span) bool {
	clear(tokens[:len(records)*o.width])
	text, cursors, row, width := s.text, o.cursors[:len(records)], uint32(0), uint32(o.width)*tokenSize
	for k, r := range records {
		if cursors[k], o.starts[k], row = (cursor{r.Start, row}), r.Start, row+width; text[r.Start] != '{' {
			return false
		}
	}
	if !s.sweep(o, tokens, cursors, 0) {
		return false
	}
	var wrong uint32
	for k, r := range records {
		wrong |= cursors[k].at ^ (r.Start + r.Len - 1)
	}
	return wrong == 0
}

// sweep does what object does for each cursor, which is at an opening brace, and leaves it at the closing brace.
// It reports whether all are JSON.
func (s *jsonScanner) sweep(o *object, tokens []token, cursors []cursor, depth int) bool {
	swept := len(cursors) >= fewestSwept && o.resting == 0
	if swept {
		for i, m := range o.order {
			if i > 0 && m.opens() && !s.unopened(o, cursors) || !s.sweepMember(m, tokens, cursors, depth) {
				return false
			}
		}
	}
	text, strays := s.text, 0
	for k := skipClosed(text, cursors, 0); k < len(cursors); k = skipClosed(text, cursors, k+1) {
		c, start := &cursors[k], int(o.starts[k])
		if c.at = uint32(skipSpace(text, int(c.at))); text[c.at] == '}' {
			continue
		}
		var end int
		if own := tokens[c.tokens/tokenSize:][:o.width]; len(own) > 0 {
			clear(own)
			end = s.object(o, own, start, depth)
		} else {
			end = s.container(start, depth, '}')
		}
		if end == failed {
			return false
		}
		if c.at, strays = uint32(end-1), strays+1; swept && strays == 1 {
			s.learnOrder(o, start)
		}
	}
	if o.resting = max(o.resting-1, 0); swept && 2*strays > len(cursors) {
		if o.failures++; o.failures > 2 {
			o.resting = restingBlocks
		}
	} else if swept {
		o.failures = 0
	}
	return true
}

// unopened reports whether the only cursors at an opening brace are those that have not moved.
func (s *jsonScanner) unopened(o *object, cursors []cursor) bool {
	for k, c := range cursors {
		if s.text[c.at] == '{' && c.at != o.starts[k] {
			return false
		}
	}
	return true
}

// skipClosed returns the first cursor from k on that is not at a closing brace.
func skipClosed(text []byte, cursors []cursor, k int) int {
	for uint(k) < uint(len(cursors)) && text[cursors[k].at] == '}' {
		k++
	}
	return k
}

// sweepMember moves the cursors that are at a member past it. A value of any kind is scanned here, and then those of
// the same kind that follow it are left to a loop.
func (s *jsonScanner) sweepMember(m *member, tokens []token, cursors []cursor, depth int) bool {
	text, padded, opened := s.text, unsafe.Pointer(&s.text[0]), 0
	var into unsafe.Pointer
	if m.slot >= 0 {
		into = unsafe.Pointer(&tokens[m.slot])
	}
	for k := 0; k < len(cursors); k++ {
		if m.nested != nil && len(m.leadIn) <= 8*len(m.words) {
			if k, opened = sweepOpeners(padded, m, into, cursors, k, opened); k == len(cursors) {
				break
			}
		}
		c := &cursors[k]
		if !m.isAt(text, int(c.at)) {
			continue
		}
		start := skipSpace(text, int(c.at)+len(m.leadIn))
		if text[start] == '{' && (m.nested != nil && !m.nested.inArray || s.addUnwanted(m)) {
			m.open(opened, k, *c, start)
			opened++
			continue
		}
		end, kind := s.value(start, depth+1)
		if end == failed {
			return false
		}
		c.pass(into, start, end, kind)
		switch rest := cursors[k+1:]; {
		case kind == objectToken || kind == arrayToken:
			k += sweepRepeats(text, m, into, rest, text[start:end], kind)
		case len(m.leadIn) > 8*len(m.words) || end-start > longString:
		case kind == plainString && s.plain:
			k += sweepStrings[plainText](padded, m, into, rest)
		case kind == plainString || kind == escapedString:
			k += sweepStrings[anyBytes](padded, m, into, rest)
		case kind == digitsToken || kind == numberToken:
			k += sweepNumbers(padded, m, into, rest)
		case kind == boolToken || kind == nullToken:
			k += sweepLiterals(padded, m, into, rest)
		}
	}
	return opened == 0 || s.sweepNested(m.nested, into, tokens, cursors, opened, depth+1)
}

// sweepNested sweeps the objects that have been opened, and moves the cursors of those around them past them.
func (s *jsonScanner) sweepNested(o *object, into unsafe.Pointer, tokens []token, cursors []cursor, opened, depth int) bool {
	text, inner := s.text, depth
	if o.inArray {
		inner++
	}
	if !s.sweep(o, tokens, o.cursors[:opened], inner) {
		return false
	}
	for i, k := range o.outer[:opened] {
		start, end, kind := int(o.starts[i]), int(o.cursors[i].at)+1, objectToken
		if o.inArray {
			if start--; text[end] == ']' {
				end, kind = end+1, soleRowToken
			} else if end, kind = s.value(start, depth); end == failed {
				return false
			}
		}
		cursors[k].pass(into, start, end, kind)
	}
	return true
}

// open makes a member's value in outer object k, whose cursor is c, object i of a sweep of its own.
func (m *member) open(i, k int, c cursor, start int) {
	o := m.nested
	o.starts[i], o.outer[i], o.cursors[i] = uint32(start), uint8(k), cursor{uint32(start), c.tokens + uint32(m.slot+1)*tokenSize}
}

// pass moves past a member's value, and notes it if into, the member's token in the first object, is set.
func (c *cursor) pass(into unsafe.Pointer, start, end int, kind tokenKind) {
	if c.at = uint32(end); into != nil {
		t := (*token)(unsafe.Add(into, c.tokens))
		t.start, t.end, t.kind = uint32(start), uint32(end), kind
	}
}

// addUnwanted gives a member an object with no fields, so that its keys too are predicted, and reports whether it did.
func (s *jsonScanner) addUnwanted(m *member) bool {
	if m.slot >= 0 || s.unwanted == maxUnwanted {
		return false
	}
	m.nested, s.unwanted = newObject(nil, false), s.unwanted+1
	return true
}

// learnOrder changes the usual order so that it fits the object at i, which is valid. It keeps the members that this
// object lacks, unless they are many.
func (s *jsonScanner) learnOrder(o *object, i int) {
	var seen []*member
	for m := &o.start; ; {
		if m, i = s.nextMember(o, m, i); m == nil {
			break
		} else if m == &o.stranger {
			return
		}
		seen = append(seen, m)
		i, _ = s.value(i, 0)
	}
	if len(o.order) > 3*len(seen)+8 && len(seen) > 0 {
		o.order = nil
	}
	at := 0
	for _, m := range seen {
		if ahead := slices.Index(o.order[at:], m); ahead >= 0 {
			at += ahead + 1
		} else {
			// A sweep does not look for a field's second value, so that must be one that just replaces the first.
			rival := func(r *member) bool {
				return r == m || r.slot == m.slot && m.slot >= 0 && (r.loose || m.loose || m.nested != nil)
			}
			before, after := slices.DeleteFunc(o.order[:at], rival), slices.DeleteFunc(o.order[at:], rival)
			o.order, at = slices.Concat(before, []*member{m}, after), len(before)+1
		}
		for at < len(o.order) && o.order[at].opens() {
			at++
		}
	}
}
