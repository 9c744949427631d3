package operators

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// calls is the layout of the host's aggregates in an entry, and what can be done with that alone.
type calls struct {
	all []*call
	// from is the first of their words, which go on to the end of the layout's common part.
	from int
	// rows counts the entry's rows, if they can be taken out again.
	rows int
	// seen has a digest of each row, if retractions are verified.
	seen bagField
}

func newCalls(d Description, s *shape) *calls {
	c, reversible := &calls{from: s.stride}, d.Retractions || d.paned()
	if reversible {
		c.rows = s.addWords(1)
	}
	if d.Verified {
		c.seen = s.addBag(unordered, record.Schema{{Type: record.Of(record.Bytes)}})
	}
	for i, call := range d.Calls {
		c.all = append(c.all, newCall(call, d.State[i], s, d.Retractions, reversible))
	}
	return c
}

// addRows changes the number of an entry's rows.
func (c *calls) addRows(e []uint64, n uint64) {
	if e[header] |= startedBit; c.rows != 0 {
		if e[c.rows] += n; e[c.rows] == 0 {
			e[header] &^= startedBit
		}
	}
}

// merge adds the rows of one entry to another, or takes them out if sign is -1.
func (c *calls) merge(h *heap, into, from []uint64, sign int64) {
	c.addRows(into, from[c.rows]*uint64(sign))
	if c.seen.at != 0 {
		c.seen.merge(h, into, from, sign, func(item) {})
	}
	for _, call := range c.all {
		call.merge(h, into, from, sign)
	}
}

// results returns an error if one does not fit its type. It appends a value for each all the same.
func (c *calls) results(columns []*record.Vector, p *pool, ids []uint32) (err error) {
	for i, call := range c.all {
		for _, id := range ids {
			if !call.appendResult(columns[i], p.heap, p.entry(id)) && err == nil {
				err = call.overflow()
			}
		}
	}
	return err
}

// hostCalls is the accumulator of the host's aggregates.
type hostCalls struct {
	*state
	*calls
	// inputs has each call's column of the current batch, or nil; distinct has each of them once.
	inputs, distinct []*record.Vector
	encoder          encoder
	traced           *record.Batch
	notNull          group
	// These are of a pass of rows: the digests, their hashes, and what admit returns.
	digests [passSize]value
	hashes  [passSize]uint32
	signs   [passSize]int64
}

func newHostCalls(s *state) *hostCalls {
	return &hostCalls{state: s, calls: s.layout.calls, traced: record.NewBatch(s.State)}
}

func (c *hostCalls) bind(t *turn) {
	c.inputs, c.distinct = c.inputs[:0], c.distinct[:0]
	calls := c.op.(*plan.Aggregate).Calls
	for i, call := range calls {
		var v *record.Vector
		if call.Func != plan.CountRows {
			v = t.Batch.Columns[call.Column]
			same := func(o plan.Call) bool { return o.Func != plan.CountRows && o.Column == call.Column }
			if !slices.ContainsFunc(calls[:i], same) {
				c.distinct = append(c.distinct, v)
			}
		}
		if c.inputs = append(c.inputs, v); call.OfSums {
			c.all[i].terms = t.Batch.Columns[call.Column+1]
		}
	}
}

func (c *hostCalls) add(t *turn, groups []group, _ bool) (bool, error) {
	c.bind(t)
	failures := len(t.failed)
	for _, g := range groups {
		if !c.Retractions {
			c.addInserts(g)
			continue
		}
		for from := 0; from < len(g.ids); from += passSize {
			if err := c.addChanges(t, c.prepare(t, g, from)); err != nil {
				return false, err
			}
		}
	}
	return len(t.failed) == failures, nil
}

// addChanges is admit and apply for a pass of rows, with the calls left to loops of their own.
func (c *hostCalls) addChanges(t *turn, g group) error {
	signs, changes := c.signs[:len(g.ids)], t.Batch.Changes
	for i, row := range g.rows {
		if signs[i] = 1; len(changes) > 0 {
			signs[i] = signOf[changes[row]&3]
		}
	}
	for i, id := range g.ids {
		e, sign := g.pool.entry(id), signs[i]
		// As a rule the entry has rows both before and after.
		if e[c.rows]+uint64(sign>>63) > 0 && started(e) && (!c.Verified || c.seen.shift(c.heap, e, c.digests[i], c.hashes[i], sign)) {
			e[c.rows] += uint64(sign)
			continue
		}
		var err error
		if signs[i], err = c.admit(t, e, g.rows[i], c.digests[i]); err != nil {
			return err
		} else if signs[i] != 0 {
			c.countRow(t, e, g.rows[i], sign, c.digests[i])
		}
	}
	for i, call := range c.all {
		call.changeAll(g.pool, g.ids, c.inputs[i], g.rows, signs)
	}
	return nil
}

var signOf = [4]int64{record.Insert: 1, record.UpdateBefore: -1, record.UpdateAfter: 1, record.Delete: -1}

func (c *hostCalls) addInserts(g group) {
	words, stride := g.pool.words, g.pool.stride
	for _, id := range g.ids {
		words[int(id)*stride+header] |= startedBit
	}
	if c.rows != 0 {
		for _, id := range g.ids {
			words[int(id)*stride+c.rows]++
		}
	}
	for i, call := range c.all {
		v, some := c.inputs[i], g
		if v != nil && len(v.Nulls) > 0 {
			some.ids, some.rows = c.notNull.ids[:0], c.notNull.rows[:0]
			for j, row := range g.rows {
				if !v.IsNull(int(row)) {
					some.ids, some.rows = append(some.ids, g.ids[j]), append(some.rows, row)
				}
			}
			c.notNull = some
		}
		if len(some.ids) > 0 {
			call.addAll(g.pool, some.ids, v, some.rows)
		}
	}
}

var errUnmatched = errors.New("it retracts a row that this step has not seen; read the changelog from its start, " +
	"or declare the table's PRIMARY KEY")

// digest stands for all that the calls take from a row.
func (c *hostCalls) digest(t *turn, row int32) value {
	if !c.Verified {
		return value{}
	}
	b := appendRow(slices.Grow(c.encoder.buffer[:0], 32), c.distinct, int(row))
	if c.Window.Kind == plan.Hop {
		// So that a retraction matches in all of its windows, or in none.
		b = appendInt(b, t.Batch.Times[row])
	}
	c.encoder.buffer = b
	return itemOf(b).digest().value
}

// prepare returns a pass of rows. It makes their digests, and warms the slots of the bags that they will reach.
func (c *hostCalls) prepare(t *turn, g group, from int) group {
	to := min(from+passSize, len(g.ids))
	g.ids, g.rows = g.ids[from:to], g.rows[from:to]
	if c.Verified {
		c.digestAll(t, g.rows)
		c.seen.warm(g.pool, g.ids, c.hashes[:])
	}
	for i, call := range c.all {
		call.warm(g.pool, g.ids, c.inputs[i], g.rows)
	}
	return g
}

func (c *hostCalls) digestAll(t *turn, rows []int32) {
	digests := c.digests[:len(rows)]
	if v := c.distinct; len(v) == 1 && c.Window.Kind != plan.Hop && v[0].Type.Kind.InInts() && len(v[0].Nulls) == 0 {
		for i, row := range rows {
			digests[i] = intValue(v[0].Ints[row]) // what digest gives, sooner
		}
	} else {
		for i, row := range rows {
			digests[i] = c.digest(t, row)
		}
	}
	for i, d := range digests {
		c.hashes[i] = d.hash()
	}
}

// admit returns 1 for a row to add, -1 for one to take out, and 0 for a retraction that matches no row.
func (c *hostCalls) admit(t *turn, e []uint64, row int32, digest value) (sign int64, err error) {
	switch {
	case !c.Retractions || !t.Batch.Change(int(row)).Retracts():
		return 1, nil
	case started(e) && (!c.Verified || c.seen.count(c.heap, e, item{value: digest}) > 0):
		return -1, nil
	case c.TTL > 0: // the row has been forgotten, as was asked
		return 0, nil
	}
	return 0, t.fail(int(row), errUnmatched)
}

// countRow is apply without the calls.
func (c *hostCalls) countRow(t *turn, e []uint64, row int32, sign int64, digest value) {
	if !started(e) {
		e[header] = headerAt(t.Position + int64(row))
	}
	if c.addRows(e, uint64(sign)); c.Verified {
		c.seen.change(c.heap, e, item{value: digest}, sign)
	}
}

func (c *hostCalls) apply(t *turn, e []uint64, row int32, sign int64, digest value) {
	c.countRow(t, e, row, sign, digest)
	for i, call := range c.all {
		if v := c.inputs[i]; v == nil || !v.IsNull(int(row)) {
			call.change(c.heap, e, v, int(row), sign)
		}
	}
}

// addToBoth applies a row to a pane, and to a window that the pane has been merged into.
func (c *hostCalls) addToBoth(t *turn, pane, window []uint64, row int32) error {
	c.bind(t)
	digest := c.digest(t, row)
	sign, err := c.admit(t, pane, row, digest)
	if sign == 0 {
		return err
	}
	// The window has only each pane's best value.
	mergeBest := func(sign int64) {
		for _, call := range c.all {
			if call.best != 0 {
				call.merge(c.heap, window, pane, sign)
			}
		}
	}
	mergeBest(-1)
	c.apply(t, pane, row, sign, digest)
	mergeBest(1)
	position := window[header] &^ startedBit
	c.apply(t, window, row, sign, digest)
	window[header] = position | window[header]&startedBit
	for _, call := range c.all {
		if call.best != 0 {
			c.heap.replace(window[call.best:], item{})
		}
	}
	return nil
}

func (c *hostCalls) trace(t *turn, groups []group, steps []transition) (*record.Batch, error) {
	c.bind(t)
	c.traced.Reset()
	steps = steps[:0]
	for _, g := range groups {
		for i, id := range g.ids {
			if i%passSize == 0 {
				c.prepare(t, g, i)
			}
			e, row, digest, step := g.pool.entry(id), g.rows[i], c.digests[i%passSize], transition{none, none}
			sign, err := c.admit(t, e, row, digest)
			if sign != 0 {
				if unfit := c.unfit(e, row, sign); unfit != nil {
					err = t.fail(int(row), unfit.overflow())
				} else {
					step.before = c.note(e)
					c.apply(t, e, row, sign, digest)
					step.after = c.note(e)
				}
			}
			if steps = append(steps, step); err != nil {
				return nil, err
			}
		}
	}
	return c.traced, nil
}

// unfit returns a call whose result a row would make too large.
func (c *hostCalls) unfit(e []uint64, row int32, sign int64) *call {
	for i, call := range c.all {
		if v := c.inputs[i]; (v == nil || !v.IsNull(int(row))) && !call.wouldFit(c.heap, e, v, int(row), sign) {
			return call
		}
	}
	return nil
}

// note appends an entry's result to the trace, if it has one, and returns its row there.
func (c *hostCalls) note(e []uint64) int32 {
	if !started(e) {
		return none
	}
	row := int32(c.traced.Len)
	for i, call := range c.all {
		if !call.appendResult(c.traced.Columns[i], c.heap, e) {
			row = none
		}
	}
	c.traced.Len++
	return row
}

func (c *hostCalls) join(t *turn, p *pool, earlier, later uint32, row int32) (bool, error) {
	into, from := p.entry(earlier), p.entry(later)
	// Moving the fewer values keeps a chain of merges from taking quadratic time.
	if c.weight(from) > c.weight(into) {
		for i := c.from; i < c.layout.common; i++ {
			into[i], from[i] = from[i], into[i]
		}
	}
	c.merge(c.heap, into, from, 1)
	return c.add(t, []group{{pool: p, ids: []uint32{earlier}, rows: []int32{row}}}, true)
}

func (c *hostCalls) weight(e []uint64) (values int) {
	for _, f := range c.layout.bags {
		values += f.len(c.heap, e)
	}
	return values
}

// explain names the key of an entry in an error.
func explain(err error, key record.Schema, p *pool, id uint32) error {
	if len(key) == 0 {
		return err
	}
	b := record.NewBatch(key)
	decodeRow(b.Columns, p.key(id))
	var text []byte
	for _, v := range b.Columns {
		text = append(v.Print(text, 0), ", "...)
	}
	return fmt.Errorf("key %s: %w", record.Quote(text[:len(text)-2]), err)
}
