package operators

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"runtime"
	"slices"

	"github.com/weirstream/weir/record"
)

func damaged(how string) error { return fmt.Errorf("the snapshot is damaged: %s", how) }

func eachEntry(entries []uint64, stride int) iter.Seq[[]uint64] { return slices.Chunk(entries, stride) }

func (s *shard) Restore(r io.Reader, stored Description) error {
	defer runtime.KeepAlive(s)
	if err := Compatible(stored, s.Description); err != nil {
		return err
	}
	in := newSnapshotReader(r, stored, s.heap)
	c, err := in.open()
	if err != nil {
		return err
	}
	s.clock = clock{max(s.clock.fired, c.fired), max(s.clock.closed, c.closed), max(s.clock.newest, c.newest)}
	upgrade := newUpgrade(stored, in.layout, s.state)
	return in.read(func(key item) bool { return key.shard(s.shards) == s.index }, func(at section, block *pool) error {
		return s.step.adopt(at, upgrade.apply(block))
	})
}

// snapshotReader trusts nothing: whatever it hands on can be decoded without further checks.
type snapshotReader struct {
	in     *bufio.Reader
	layout *layout
	heap   *heap
	// buffer is words so that entries can be used where they lie.
	buffer []uint64
	// owned is the rest of the block's second part, and bad says that something in the block was malformed.
	owned []byte
	bad   bool
}

func newSnapshotReader(r io.Reader, d Description, h *heap) *snapshotReader {
	return &snapshotReader{in: bufio.NewReader(r), layout: newLayout(d), heap: h}
}

func (r *snapshotReader) fill(b []byte) error {
	_, err := io.ReadFull(r.in, b)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return damaged("it is cut short")
	}
	return err
}

func (r *snapshotReader) frame() ([]byte, error) {
	head := make([]uint64, 2)
	if err := r.fill(wordBytes(head...)); err != nil {
		return nil, err
	}
	// The buffer grows with what has really been read, not with what the frame claims.
	for read := uint64(0); read < head[0]; {
		next := min(head[0], max(2*read, 2*blockBytes))
		if words := int(next/wordSize) + 1; words > len(r.buffer) {
			r.buffer = extended(r.buffer, words-len(r.buffer))
		}
		if err := r.fill(wordBytes(r.buffer...)[read:next]); err != nil {
			return nil, err
		}
		read = next
	}
	payload := wordBytes(r.buffer...)[:head[0]]
	if uint64(^crc32.Checksum(payload, castagnoli)) != head[1] {
		return nil, damaged("a checksum is wrong")
	}
	return payload, nil
}

func (r *snapshotReader) open() (clock, error) {
	payload, err := r.frame()
	switch words := reinterpret[uint64](payload); {
	case err != nil:
		return clock{}, err
	case len(words) < 2 || words[0] != snapshotMagic:
		return clock{}, damaged("it does not start as a snapshot does")
	case words[1] != snapshotVersion:
		return clock{}, fmt.Errorf("the snapshot has format %d, and this weir reads format %d", words[1], snapshotVersion)
	case len(words) != 6 || words[2] != uint64(r.layout.stride) || int64(words[4]) > int64(words[3]) || int64(words[3]) == record.EndOfTime:
		return clock{}, damaged("it does not match its description")
	default:
		return clock{int64(words[3]), int64(words[4]), int64(words[5])}, nil
	}
}

// read hands on the wanted entries, block by block. Take becomes the owner of what they have in the heap.
func (r *snapshotReader) read(wanted func(key item) bool, take func(section, *pool) error) error {
	const headWords = 3
	block := newPool(r.layout.shape, r.heap)
	defer block.discard()
	for {
		payload, err := r.frame()
		if err != nil || len(payload) == 0 {
			return err
		}
		words := reinterpret[uint64](payload)
		if len(words) < headWords || words[2] > uint64((len(words)-headWords)/block.stride) {
			return damaged("a block is shorter than its entries")
		}
		end := headWords + int(words[2])*block.stride
		r.owned = payload[end*wordSize:]
		block.reset()
		block.makeRoom(int(words[2]))
		for e := range eachEntry(words[headWords:end], block.stride) {
			if valueAt(e).tag() != tagVacant && r.entry(e, wanted) {
				copy(block.entry(block.end), e)
				block.end++
				block.live++
			}
		}
		if r.bad || len(r.owned) > 0 {
			return damaged("an entry is malformed")
		}
		if block.live > 0 {
			if err := take(section{words[0], int64(words[1])}, &block); err != nil {
				return err
			}
		}
	}
}

// entry reads what an entry owns, and reports whether it is wanted. If so, it has been made to refer to the heap.
func (r *snapshotReader) entry(e []uint64, wanted func(key item) bool) bool {
	keep := true
	e[header] &^= markBit
	for _, v := range r.layout.values {
		it := item{value: valueAt(e[v.at:])}
		if it.isLong() {
			it = itemOf(r.sized())
		}
		if v.at == 0 {
			keep = wanted(it)
		}
		if keep = keep && r.require(validItem(v.schema, &it)); keep {
			r.heap.keep(it).put(e[v.at:])
		}
	}
	for _, list := range r.layout.lists {
		if e[list.at] != 0 {
			data := r.sized()
			if keep = keep && r.require(validList(list.schema, data)); keep {
				e[list.at] = r.heap.extend(0, data)
			}
		}
	}
	for _, f := range r.layout.bags {
		if e[f.at] == 0 {
			continue
		}
		n := r.number()
		if e[f.at] = 0; keep && r.require(n > 0 && n <= uint64(len(r.owned))/3) {
			// Values come in the order of their slots, and would pile up at the start of a smaller table.
			f.rebuild(r.heap, e, int(n))
		}
		for ; n > 0 && !r.bad; n-- {
			it, count, stamp := itemOf(r.sized()), r.number(), r.number()
			if keep = keep && r.require(count > 0 && count < farthest && validItem(f.schema, &it)); keep {
				r.require(f.add(r.heap, e, it, count, stamp))
			}
		}
	}
	return keep
}

func (r *snapshotReader) require(ok bool) bool {
	r.bad = r.bad || !ok
	return !r.bad
}

func (r *snapshotReader) number() uint64 {
	n, size := binary.Uvarint(r.owned)
	if !r.require(size > 0) {
		return 0
	}
	r.owned = r.owned[size:]
	return n
}

func (r *snapshotReader) sized() (data []byte) {
	if n := r.number(); r.require(n <= uint64(len(r.owned))) {
		data, r.owned = r.owned[:n], r.owned[n:]
	}
	return data
}

// validItem reports whether decodeRow can read an item.
func validItem(s record.Schema, it *item) bool {
	if it.long == "" {
		size := it.tag() - 1
		if it.value == (value{}) {
			return len(s) == 1
		}
		if size > longestInline || it.lo&^inlineMasks[size].lo|it.place()&^inlineMasks[size].hi != 0 {
			return false
		}
	}
	if len(s) == 1 && s[0].Type.Kind.InData() {
		return true
	}
	b := it.bytes()
	rest, ok := skipRow(s, b)
	return ok && len(rest) == 0 && (len(s) != 1 || b[0] != 0)
}

// validList reports whether data is whole rows, or rising words if there is no schema.
func validList(s record.Schema, data []byte) bool {
	if s == nil {
		for at := wordSize; at+wordSize <= len(data); at += wordSize {
			if int64(binary.LittleEndian.Uint64(data[at:])) <= int64(binary.LittleEndian.Uint64(data[at-wordSize:])) {
				return false
			}
		}
		return len(data) > 0 && len(data)%wordSize == 0
	}
	ok := len(data) > 0
	for ok && len(data) > 0 {
		if ok = data[0] == present; ok {
			data, ok = skipRow(s, data)
		}
	}
	return ok
}

// skipRow is readRow that only checks.
func skipRow(s record.Schema, b []byte) (rest []byte, ok bool) {
	for _, f := range s {
		if b, ok = skipValue(f.Type, b); !ok {
			return nil, false
		}
	}
	return b, true
}

func skipValue(t *record.Type, b []byte) (rest []byte, ok bool) {
	size := 1
	switch k := t.Kind; {
	case len(b) == 0:
	case b[0] == 0:
	case k.InInts() || k == record.Decimal:
		digits := max(int(b[0])-positive, negative-int(b[0]))
		if size += digits; digits > 8 && (digits != 16 || k != record.Decimal) {
			return nil, false
		}
	case k.IsFloat():
		size += 8
	case k == record.Row:
		return skipRow(t.Fields, b[1:])
	default:
		n, width := binary.Uvarint(b)
		if width <= 0 || n-1 > uint64(len(b)-width) {
			return nil, false
		}
		if k.InData() {
			return b[width+int(n-1):], true
		}
		for rest, ok = b[width:], true; n > 1 && ok; n-- {
			rest, ok = skipRow(t.Fields, rest)
		}
		return rest, ok
	}
	return b[min(size, len(b)):], size <= len(b)
}
