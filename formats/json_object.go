package formats

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/weirstream/weir/record"
)

// object finds the fields of a row in JSON objects, and notes each value as a token.
//
// Records from one producer have their keys in one order, with the same spacing. So an object remembers which lead-in,
// such as `,"ts":`, followed which, and as a rule checks a key with two comparisons of words and never looks it up.
//
// A row's tokens are one flat slice: each field has a slot, and a nested row's own slots follow its field's.
type object struct {
	schema record.Schema
	slots  []int
	width  int
	nested []*object
	// exact and loose give a field's position by its name. Loose is nil unless the names are a module's.
	exact, loose map[string]int

	start   member // stands before the first member
	members map[string]*member
	// recent is a cache before members, for keys whose order changes.
	recent [1 << recentBits]*member
	// stranger stands in for a member that is not worth remembering.
	stranger member
	// inArray says that the value of the object's field is an array of such objects, which as a rule has one.
	inArray bool
	sweeping
}

// Limits on what an object remembers.
const (
	maxMembers = 4096
	maxLeadIn  = 256
	recentBits = 10
)

// member is a key as the input spells it.
type member struct {
	// leadIn runs from the brace or comma before the key up to the value. Words has its first bytes, under masks.
	leadIn       string
	words, masks [4]uint64
	next         *member
	// slot is negative if the value is not wanted.
	slot   int
	field  int
	loose  bool
	nested *object
}

// nobody is a member that matches no input.
var nobody = &member{words: [4]uint64{1}}

func newObject(schema record.Schema, loose bool) *object {
	o := &object{
		schema: schema, nested: make([]*object, len(schema)), exact: map[string]int{},
		start: member{next: nobody}, members: map[string]*member{},
	}
	if loose {
		o.loose = map[string]int{}
	}
	for i, f := range schema {
		o.exact[f.Name], o.slots, o.width = i, append(o.slots, o.width), o.width+1
		if loose {
			o.loose[record.LooseName(f.Name)] = i
		}
		if f.Type.Kind == record.Row {
			o.nested[i] = newObject(f.Type.Fields, loose)
			o.width += o.nested[i].width
		}
	}
	return o
}

// slotOf returns the slot of the field at the end of a path through nested rows.
func (o *object) slotOf(path ...string) int {
	field := o.exact[path[0]]
	if len(path) == 1 {
		return o.slots[field]
	}
	return o.slots[field] + 1 + o.nested[field].slotOf(path[1:]...)
}

// isAt reports whether the member's lead-in is at i, which is not past the first byte of the padding.
func (m *member) isAt(text []byte, i int) bool {
	return !m.differs(unsafe.Pointer(&text[i]), 0) && (len(m.leadIn) <= 16 || strings.HasPrefix(unsafe.String(&text[i], len(text)-i), m.leadIn))
}

// opens reports whether the member is the first of its object.
func (m *member) opens() bool { return m.leadIn[0] == '{' }

// differs compares the first two words of the lead-in with the text at i, and differsLater the other two.
func (m *member) differs(text unsafe.Pointer, i int) bool {
	words := (*[4]uint64)(unsafe.Add(text, i))
	return words[0]&m.masks[0] != m.words[0] || words[1]&m.masks[1] != m.words[1]
}

func (m *member) differsLater(text unsafe.Pointer, i int) bool {
	words := (*[4]uint64)(unsafe.Add(text, i))
	return words[2]&m.masks[2] != m.words[2] || words[3]&m.masks[3] != m.words[3]
}

// object scans the object at i into tokens, which are all absent.
func (s *jsonScanner) object(o *object, tokens []token, i, depth int) int {
	for text, m := s.text, &o.start; ; {
		if next := m.next; next.isAt(text, i) {
			m, i = next, i+len(next.leadIn)
		} else if m, i = s.nextMember(o, m, i); m == nil {
			return i
		}
		if i = s.memberValue(o, tokens, m, skipSpace(text, i), depth); i == failed {
			return failed
		} else if text[i] == '}' {
			return i + 1
		}
	}
}

func (s *jsonScanner) memberValue(o *object, tokens []token, m *member, start, depth int) int {
	slot := m.slot
	if slot >= 0 && tokens[slot].kind != absent {
		if slot = s.repeatedSlot(o, m, tokens); s.cause != nil {
			return failed
		}
	}
	var end int
	kind := objectToken
	if m.nested != nil && !m.nested.inArray && slot >= 0 && s.text[start] == '{' {
		end = s.object(m.nested, tokens[slot+1:], start, depth+1)
	} else {
		end, kind = s.value(start, depth+1)
	}
	if slot >= 0 {
		tokens[slot] = token{uint32(start), uint32(end), kind, m.loose}
	}
	return end
}

// nextMember scans the lead-in that follows a member, when it is not the one that followed last time.
// At the end of the object, or on failure, it returns no member.
func (s *jsonScanner) nextMember(o *object, previous *member, start int) (*member, int) {
	text := s.text
	i := skipSpace(text, start)
	switch {
	case previous == &o.start:
		if i = skipSpace(text, i+1); text[i] == '}' {
			return nil, i + 1
		}
	case text[i] == ',':
		i = skipSpace(text, i+1)
	case text[i] == '}':
		return nil, i + 1
	default:
		return nil, s.fail(i, "a comma or }")
	}
	key, end := s.key(i)
	if end == failed {
		return nil, failed
	}
	cached := &o.recent[hashLeadIn(text, start, end)]
	m := *cached
	if m == nil || len(m.leadIn) != end-start || !m.isAt(text, start) {
		if m = o.members[string(text[start:end])]; m == nil {
			m = s.newMember(o, key, text[start:end])
		}
		if m == &o.stranger {
			return m, end
		}
		*cached = m
	}
	previous.next = m
	return m, end
}

func hashLeadIn(text []byte, start, end int) uint64 {
	const golden = 0x9e3779b97f4a7c15
	h := word(text, start)
	if end-start < 8 {
		h <<= (64 - 8*(end-start)) & 63
	} else {
		h = h*golden ^ word(text, end-8)
	}
	return (h ^ h>>32) * golden >> (64 - recentBits)
}

func (s *jsonScanner) newMember(o *object, key token, leadIn []byte) *member {
	m := &o.stranger
	*m = member{next: nobody, slot: -1}
	if len(o.members) < maxMembers && len(leadIn) <= maxLeadIn {
		m = &member{next: nobody, slot: -1, leadIn: string(leadIn)}
		o.members[m.leadIn] = m
		for i, c := range leadIn[:min(len(leadIn), 8*len(m.words))] {
			m.words[i/8] |= uint64(c) << (i % 8 * 8)
			m.masks[i/8] |= 0xff << (i % 8 * 8)
		}
	}
	at, err := s.textOf(key)
	if err != nil { // no field has such a name
		return m
	}
	name := bytesOf(s.text, at)
	field, wanted := o.exact[string(name)]
	if !wanted && o.loose != nil {
		field, wanted = o.loose[record.LooseName(string(name))]
		m.loose = true
	}
	if wanted {
		m.field, m.slot, m.nested = field, o.slots[field], o.nested[field]
	}
	return m
}

// repeatedSlot settles a second value for one field. An exact name beats a loose one, as "id" does "_id"; of two exact
// names the last counts, as in Flink.
func (s *jsonScanner) repeatedSlot(o *object, m *member, tokens []token) int {
	s.cause = nil
	switch {
	case m.loose && tokens[m.slot].loose:
		return s.refuse(fmt.Errorf("two keys could be the field %q, and neither has exactly that name", o.schema[m.field].Name))
	case m.loose:
		return -1
	case m.nested != nil:
		clear(tokens[m.slot+1:][:m.nested.width])
	}
	return m.slot
}
