package operators

import (
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Every entry is its key, in two words, a header, and then what its kind of step adds from word own on.
const (
	header = 2
	own    = 3
)

// The header is the position of the entry's first row, and below it a bit that says that the entry holds something.
// Its top bit is free for a pass to mark entries with, and is clear between passes.
const (
	startedBit = 1
	markBit    = 1 << 63
)

func started(e []uint64) bool        { return e[header]&startedBit != 0 }
func firstPosition(e []uint64) int64 { return int64(e[header] >> 1) }
func headerAt(position int64) uint64 { return uint64(position) << 1 }

// layout says where things are in the entries of a step. It follows from the description, and is part of the stored
// format.
type layout struct {
	*shape
	calls *calls
	// rows has a Settle's live rows.
	rows bagField
	// The words before common are the same in all compatible layouts. Then come a module's fields, and from expiry on,
	// unless that is 0, the words for a time to live.
	common int
	fields *fields
	expiry int
}

func newLayout(d Description) *layout {
	l := &layout{shape: &shape{}}
	l.addValue(d.Key)
	l.addWords(1)
	switch d.Kind {
	case kindAggregate, kindFold:
		l.addWords(map[plan.WindowKind]int{plan.Session: sessionWords, plan.Count: countWords}[d.Window.Kind])
	case kindProcess:
		l.addList(nil)
		l.addList(nil)
		l.addWords(2)
		l.addList(wholeRow(d.Item))
	case kindNormalize:
		l.addValue(wholeRow(d.State))
	case kindSettle:
		l.rows = l.addBag(newestFirst, wholeRow(d.State))
	case kindFinal:
		l.addWords(1)
	}
	if d.Kind == kindAggregate {
		l.calls = newCalls(d, l.shape)
	}
	if l.common = l.stride; d.Kind == kindFold || d.Kind == kindProcess {
		l.fields = newFields(d.State, l.shape)
	}
	if d.TTL > 0 {
		l.expiry = l.addWords(expiryWords)
	}
	return l
}

// wholeRow is the schema of what encoder.whole makes of rows.
func wholeRow(s record.Schema) record.Schema { return record.Schema{{Type: record.RowOf(s)}} }

// shape says where in an entry the words are that own a block of the heap, and what they hold.
type shape struct {
	stride int
	// A list with no schema holds plain words.
	values, lists []encoded
	bags          []encodedBag
}

type encoded struct {
	at     int
	schema record.Schema
}

type encodedBag struct {
	bagField
	schema record.Schema
}

// addWords adds plain words to the entry, and returns the offset of the first.
func (s *shape) addWords(n int) int {
	s.stride += n
	return s.stride - n
}

func (s *shape) addValue(of record.Schema) int {
	s.values = append(s.values, encoded{s.stride, of})
	return s.addWords(2)
}

func (s *shape) addList(of record.Schema) {
	s.lists = append(s.lists, encoded{s.addWords(1), of})
}

func (s *shape) addBag(order bagOrder, of record.Schema) bagField {
	f := bagField{s.addWords(1), order}
	s.bags = append(s.bags, encodedBag{f, of})
	return f
}

// release frees what an entry owns from a word on.
func (s *shape) release(h *heap, e []uint64, from int) {
	for _, v := range s.values {
		if v.at >= from {
			h.drop(valueAt(e[v.at:]))
		}
	}
	for _, list := range s.lists {
		if list.at >= from {
			h.release(e[list.at])
		}
	}
	for _, f := range s.bags {
		if f.at >= from {
			f.clear(h, e)
		}
	}
}
