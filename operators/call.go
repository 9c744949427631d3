package operators

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// call is one of the host's aggregates. Its offsets into an entry are 0 for the words that it does not need.
type call struct {
	CallDescription
	result record.Field
	input  record.Kind
	// count is of the values that are not NULL, or of the distinct ones.
	count, sum int
	// best is a MIN or MAX, unless rows can be retracted.
	best int
	// values has the values of a DISTINCT, or those that a MIN or MAX may fall back to.
	values  bagField
	encoder encoder
	scratch *record.Vector
	// terms, if set, says how many values each row of the current batch stands for.
	terms *record.Vector
}

func (c *call) weight(row int) int64 {
	if c.terms == nil {
		return 1
	}
	return c.terms.Ints[row]
}

// newCall adds a call's words to s. One that is reversible can have values taken out of it.
func newCall(d CallDescription, result record.Field, s *shape, retractions, reversible bool) *call {
	c := &call{CallDescription: d, result: result}
	input := record.Schema{d.Input}
	if d.Func != plan.CountRows {
		c.input, c.scratch = d.Input.Type.Kind, record.NewVector(d.Input.Type)
	}
	if d.Func == plan.Min || d.Func == plan.Max {
		if !retractions {
			c.best = s.addValue(input)
		}
		if reversible {
			c.values = s.addBag(map[plan.Func]bagOrder{plan.Min: leastFirst, plan.Max: greatestFirst}[d.Func], input)
		}
		return c
	}
	if d.Func != plan.Sum || reversible {
		c.count = s.addWords(1)
	}
	if d.sums() {
		c.sum = s.addWords(sumWords(c.input))
	}
	if d.Distinct {
		c.values = s.addBag(unordered, input)
	}
	return c
}

// addAll adds value rows[i] of v, which is not NULL, to entry ids[i].
func (c *call) addAll(p *pool, ids []uint32, v *record.Vector, rows []int32) {
	if c.best != 0 && c.input.InInts() {
		c.offerInts(p, ids, v.Ints, rows)
		return
	}
	if c.Distinct || c.Func == plan.Min || c.Func == plan.Max || c.terms != nil {
		for i, id := range ids {
			if i%passSize == 0 {
				c.warm(p, ids[i:min(i+passSize, len(ids))], v, rows[i:])
			}
			c.change(p.heap, p.entry(id), v, int(rows[i]), 1)
		}
		return
	}
	if words, stride := p.words[c.count:], p.stride; c.count != 0 {
		for _, id := range ids {
			words[int(id)*stride]++
		}
	}
	switch {
	case c.sum == 0:
	case c.input.IsInteger():
		addInts(p.words[c.sum:], p.stride, ids, v.Ints, rows)
	case c.input.IsFloat():
		for i, id := range ids {
			c.addFloat(p.entry(id), v.Floats[rows[i]])
		}
	default:
		for i, id := range ids {
			e := p.entry(id)
			c.setExactSum(e, c.exactSum(e).plus(wideOf(v.Decimals[rows[i]]), 1))
		}
	}
}

// warm prepares for a pass of changes.
func (c *call) warm(p *pool, ids []uint32, v *record.Vector, rows []int32) {
	if c.values.at == 0 || c.best != 0 {
		return
	}
	var hashes [passSize]uint32
	for i := range ids {
		hashes[i] = c.encoder.one(v, int(rows[i])).hash()
	}
	c.values.warm(p, ids, hashes[:])
}

// changeAll is change for each row whose sign is not 0 and whose value is not NULL.
func (c *call) changeAll(p *pool, ids []uint32, v *record.Vector, rows []int32, signs []int64) {
	if c.values.at != 0 || c.terms != nil || v != nil && len(v.Nulls) > 0 || c.sum != 0 && !c.input.IsInteger() {
		for i, id := range ids {
			if signs[i] != 0 && (v == nil || !v.IsNull(int(rows[i]))) {
				c.change(p.heap, p.entry(id), v, int(rows[i]), signs[i])
			}
		}
		return
	}
	words, stride := p.words, p.stride
	for i, id := range ids {
		words[int(id)*stride+c.count] += uint64(signs[i])
	}
	if c.sum != 0 {
		changeInts(words[c.sum:], stride, ids, v.Ints, rows, signs)
	}
}

// changeInts is addInts for values that are multiplied by their signs.
func changeInts(words []uint64, stride int, ids []uint32, values []int64, rows []int32, signs []int64) {
	for i, id := range ids {
		at, sign := int(id)*stride, signs[i]
		s, flip := words[at:at+2:at+2], uint64(sign>>63)
		n := uint64(values[rows[i]]&-(sign&1)) ^ flip
		lo, carry := bits.Add64(s[0], n, flip&1)
		s[0], s[1] = lo, (s[1]+(carry+uint64(int64(n)>>63))<<1)|uint64(sign&1)
	}
}

// change adds a value that is not NULL to an entry, or takes it out if sign is -1.
func (c *call) change(h *heap, e []uint64, v *record.Vector, row int, sign int64) {
	switch {
	case c.best != 0:
		c.offer(h, e, c.encoder.one(v, row))
	case c.values.at == 0 || c.values.change(h, e, c.encoder.one(v, row), sign):
		c.tally(e, v, row, sign)
	}
}

func (c *call) better(it, than item) bool {
	return !it.isNull() && (than.isNull() || it.compare(than) == [2]int{-1, 1}[(c.Func-plan.Min)&1])
}

func (c *call) offer(h *heap, e []uint64, it item) {
	if c.better(it, h.item(valueAt(e[c.best:]))) {
		h.replace(e[c.best:], it)
	}
}

// offerInts is offer for numbers, which are always inline.
func (c *call) offerInts(p *pool, ids []uint32, values []int64, rows []int32) {
	words, stride, flip := p.words[c.best:], p.stride, -uint64(plan.Max-c.Func)
	for i, id := range ids {
		to := words[int(id)*stride:][:2]
		v, best := intValue(values[rows[i]]), valueAt(to)
		_, less := bits.Sub64(bits.ReverseBytes64(best.hi)^flip, bits.ReverseBytes64(v.hi)^flip, 0)
		_, less = bits.Sub64(bits.ReverseBytes64(best.lo)^flip, bits.ReverseBytes64(v.lo)^flip, less)
		take := -(less | (best.tag()-1)>>63)
		value{best.lo ^ (best.lo^v.lo)&take, best.hi ^ (best.hi^v.hi)&take}.put(to)
	}
}

// tally changes the count and the sum.
func (c *call) tally(e []uint64, v *record.Vector, row int, sign int64) {
	if c.count != 0 {
		e[c.count] += uint64(sign * c.weight(row))
	}
	switch {
	case c.sum == 0:
	case !c.input.IsFloat():
		c.setExactSum(e, c.exactSum(e).plus(c.term(v, row), sign))
	case sign < 0 && e[c.count] == 0:
		e[c.sum] = 0 // whatever rounding has left
	default:
		c.addFloat(e, float64(sign)*v.Floats[row])
	}
}

// merge adds the values of one entry to another, or takes them out if sign is -1.
func (c *call) merge(h *heap, into, from []uint64, sign int64) {
	switch {
	case c.best != 0 && c.values.at == 0:
		c.offer(h, into, h.item(valueAt(from[c.best:])))
	case c.best != 0:
		if best := c.extreme(h, from); !best.isNull() {
			c.values.change(h, into, best, sign)
		}
	case c.values.at != 0:
		c.mergeValues(h, into, from, sign)
	default:
		if c.count != 0 {
			into[c.count] += from[c.count] * uint64(sign)
		}
		switch {
		case c.sum == 0 || !c.hasValue(from):
		case c.input.IsFloat():
			c.addFloat(into, math.Float64frombits(from[c.sum]))
		default:
			c.setExactSum(into, c.exactSum(into).plus(c.exactSum(from), sign))
		}
	}
}

func (c *call) mergeValues(h *heap, into, from []uint64, sign int64) {
	changed := func(it item) {
		if c.sum != 0 {
			c.scratch.Reset()
			decodeOne(c.scratch, it)
		}
		c.tally(into, c.scratch, 0, sign)
	}
	if c.sum == 0 || !c.input.IsFloat() {
		c.values.merge(h, into, from, sign, changed)
		return
	}
	// A bag's order differs from run to run, and a float sum would differ with it.
	var all []item
	c.values.merge(h, into, from, sign, func(it item) { all = append(all, it) })
	slices.SortFunc(all, item.compare)
	for _, it := range all {
		changed(it)
	}
}

func (c *call) extreme(h *heap, e []uint64) (best item) {
	if c.best != 0 {
		best = h.item(valueAt(e[c.best:]))
	}
	if c.values.at != 0 {
		if first := c.values.first(h, e); c.better(first, best) {
			return first
		}
	}
	return best
}

// hasValue reports whether a sum or an average has had a value that is not NULL.
func (c *call) hasValue(e []uint64) bool {
	if c.count != 0 {
		return e[c.count] != 0
	}
	return e[c.sum+sumWords(c.input)-1]&1 != 0
}

func (c *call) overflow() error {
	return fmt.Errorf("column %q: the %s does not fit %s; give it a wider type", c.result.Name, c.Func, c.result.Type.WithNullable(true))
}

// wouldFit reports whether the result still fits its type after a change.
func (c *call) wouldFit(h *heap, e []uint64, v *record.Vector, row int, sign int64) bool {
	kind, count := c.result.Type.Kind, int64(e[c.count])+sign*c.weight(row)
	switch {
	case kind.IsFloat() || c.count == 0 && c.sum == 0 || c.count != 0 && count == 0:
		return true
	case c.sum == 0 && kind.Holds(count):
		return true
	case c.sum != 0:
		if _, fits := c.exactResult(c.exactSum(e).plus(c.term(v, row), sign), count); fits {
			return true
		}
	}
	// Only the first copy of a value that comes, and the last that goes, changes a DISTINCT.
	return c.Distinct && int64(c.values.count(h, e, c.encoder.one(v, row))) != max(-sign, 0)
}

// appendResult reports whether the result fits its type.
func (c *call) appendResult(to *record.Vector, h *heap, e []uint64) bool {
	kind, count := to.Type.Kind, int64(e[c.count])
	switch {
	case c.count == 0 && c.sum == 0:
		decodeOne(to, c.extreme(h, e))
	case c.sum == 0:
		to.Ints = append(to.Ints, count)
		return kind.Holds(count)
	case !c.hasValue(e):
		decodeOne(to, item{})
	case kind.IsFloat():
		to.Floats = append(to.Floats, c.floatResult(e, count))
	case c.Func == plan.Sum && kind.IsInteger() && c.input.IsInteger():
		sum := int64(e[c.sum])
		to.Ints = append(to.Ints, sum)
		return int64(e[c.sum+1])>>1 == sum>>63 && kind.Holds(sum)
	default:
		d, fits := c.exactResult(c.exactSum(e), count)
		if kind == record.Decimal {
			to.Decimals = append(to.Decimals, d)
		} else {
			to.Ints = append(to.Ints, int64(d.Lo))
		}
		return fits
	}
	return true
}
