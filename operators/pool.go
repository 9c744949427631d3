package operators

import "iter"

// pool is an array of entries of one shape, named by their position in it. Entry 0 is never used, so 0 means none.
// Adding an entry may move the others.
type pool struct {
	*shape
	heap   *heap
	words  []uint64
	stride int
	// Entries below end have been in use. Those that are vacant now form a list from vacant.
	end, vacant uint32
	live        int
}

func newPool(s *shape, h *heap) pool { return pool{shape: s, heap: h, stride: s.stride, end: 1} }

func (p *pool) entry(id uint32) []uint64 {
	at := int(id) * p.stride
	return p.words[at : at+p.stride : at+p.stride]
}

func (p *pool) key(id uint32) item   { return p.heap.item(valueAt(p.entry(id))) }
func (p *pool) inUse(id uint32) bool { return valueAt(p.entry(id)).tag() != tagVacant }

// add returns a new entry that is zero but for its key, which it owns.
func (p *pool) add(key value) (uint32, []uint64) {
	id := p.vacant
	if id != 0 {
		p.vacant = uint32(p.entry(id)[0])
	} else {
		id = p.end
		p.makeRoom(1)
		p.end++
	}
	p.live++
	e := p.entry(id)
	clear(e[2:])
	key.put(e)
	return id, e
}

// makeRoom makes sure that n more entries fit after the last.
func (p *pool) makeRoom(n int) {
	if need := (int(p.end) + n) * p.stride; need > len(p.words) {
		p.grow(need)
	}
}

func (p *pool) grow(words int) {
	p.words = p.heap.grow(p.words, words)
	p.words[1] = tagVacant << tagShift
}

// remove frees an entry and what it owns.
func (p *pool) remove(id uint32) {
	p.release(p.heap, p.entry(id), 0)
	p.forget(id)
}

// forget frees an entry whose contents have another owner.
func (p *pool) forget(id uint32) {
	value{uint64(p.vacant), tagVacant << tagShift}.put(p.entry(id))
	p.vacant = id
	p.live--
}

// all yields the entries in use, which may be removed meanwhile.
func (p *pool) all() iter.Seq2[uint32, []uint64] {
	return func(yield func(uint32, []uint64) bool) {
		for id := uint32(1); id < p.end; id++ {
			if e := p.entry(id); valueAt(e).tag() != tagVacant && !yield(id, e) {
				return
			}
		}
	}
}

// releaseAll frees what the entries own. The pool must be reset next.
func (p *pool) releaseAll() {
	if p.heap.blocks == 0 {
		return
	}
	for _, e := range p.all() {
		p.release(p.heap, e, 0)
	}
}

// reset forgets all entries, and keeps the memory.
func (p *pool) reset() { p.end, p.vacant, p.live = 1, 0, 0 }

// discard is reset that gives the memory back.
func (p *pool) discard() {
	p.heap.free(p.words)
	p.words = nil
	p.reset()
}

// sparse reports whether compact is worth its cost.
func (p *pool) sparse() bool { return p.end > 4096 && p.live < int(p.end/8) }

// compact moves the entries to a block of their size, and so renumbers them.
func (p *pool) compact() {
	packed := newPool(p.shape, p.heap)
	packed.makeRoom(p.live)
	for _, e := range p.all() {
		_, to := packed.add(value{})
		copy(to, e)
	}
	p.discard()
	*p = packed
}
