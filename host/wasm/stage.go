package wasm

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// stage is the stateless functions that run on one batch in the module's memory, with no copying between them: a chain
// of maps and flat maps, and then selectors of its rows.
//
// It emits the parts of the chain's rows, if it reads them back; then the carried columns of its input; then the parts
// of each selector.
type stage struct {
	in        *abi.Type
	view      view
	chain     []*abi.Step
	readBack  bool
	carried   []int
	selectors []abi.Selector
	changes   plan.MapChanges
}

const (
	// callBytes of input, and what comes of them, stay in the processor's cache from one function to the next.
	callBytes = 32 << 10
	leastRows = 256
	// enoughOutput is handed on before more is made.
	enoughOutput = 8 << 20
)

func (s *stage) out() *abi.Type {
	if len(s.chain) == 0 {
		return s.in
	}
	return s.chain[len(s.chain)-1].Row
}

func (s *stage) oneToOne() bool {
	return !slices.ContainsFunc(s.chain, func(step *abi.Step) bool { return step.Kind == abi.FlatMap })
}

// op returns the stage as a step that takes rows of the given schema. selected names the selectors' columns.
func (s stage) op(m *Module, in, selected record.Schema) *plan.Map {
	var parts []abi.Field
	if s.readBack {
		parts = partsOf(s.out())
	}
	own, change := schemaOf(parts), -1
	if s.changes == plan.SetChanges {
		change = slices.IndexFunc(parts, isChange)
		own = slices.Delete(own, change, change+1)
	}
	op := &plan.Map{Output: slices.Concat(own, in.Pick(s.carried), selected), OneToOne: s.oneToOne(), Changes: s.changes}
	if op.OneToOne {
		op.Copies = slices.Concat(slices.Repeat([]int{-1}, len(own)), s.carried, slices.Repeat([]int{-1}, len(selected)))
	}
	op.New = func(w *plan.Worker) plan.Function {
		return &mapper{
			stage: s, guest: m.guestOf(w), change: change, parts: len(parts),
			read: record.NewBatch(slices.Concat(schemaOf(parts), selected)), copies: record.NewBatch(in.Pick(s.carried)),
		}
	}
	return op
}

// mapper runs a stage for one worker.
type mapper struct {
	stage
	splitter
	// The first parts columns of read are the chain's rows. The one at change, if any, spells their changes.
	parts, change int

	input *record.Batch
	fail  plan.Fail
	// read has what came from the module, and sources the row of input that each came of.
	read     *record.Batch
	sources  []int32
	set      []record.Change
	produced int64
	// ends has, for each row of the call, how many rows have come of it and of those before it.
	ends   []uint32
	rows   []int32
	copies *record.Batch
	result record.Batch
}

// Apply implements plan.Function.
func (m *mapper) Apply(in *record.Batch, from int, fail plan.Fail) (out *record.Batch, next int, err error) {
	m.input, m.fail, m.sources, m.set, m.produced = in, fail, m.sources[:0], m.set[:0], 0
	m.read.Reset()
	most := max(leastRows, callBytes/max(int(m.in.Stride(m.module.manifest.PointerSize)), 1))
	for next = from; next < in.Len && m.produced < enoughOutput; {
		if next, err = m.advance(m, next, in.Len, most); err != nil {
			return nil, 0, err
		}
	}
	carried := in.Pick(m.carried)
	if len(m.sources) != in.Len || !m.oneToOne() {
		m.copies.Reset()
		m.copies.Gather(carried, m.sources)
		carried = m.copies
	}
	columns := append(m.result.Columns[:0], m.read.Columns[:m.parts]...)
	m.result = *carried
	switch m.changes {
	case plan.ReadChanges:
		m.result.Changes = nil
	case plan.SetChanges:
		m.result.Changes, columns = m.set, slices.Delete(columns, m.change, m.change+1)
	}
	m.result.Columns = append(append(columns, carried.Columns...), m.read.Columns[m.parts:]...)
	return &m.result, next, nil
}

func (m *mapper) failed(row int, cause *fault) error { return m.fail(row, cause) }

func (m *mapper) try(from, to int) error {
	m.rows, m.ends = record.Sequence(m.rows, from, to), m.ends[:0]
	err := m.batch(m.run)
	if f, ok := errors.AsType[*fault](err); ok {
		m.read.Truncate(m.read.Len)
		m.set = m.set[:min(len(m.set), m.read.Len)]
		if f.unit >= 0 && len(m.ends) > 0 {
			f.unit, _ = slices.BinarySearch(m.ends, uint32(f.unit)+1)
		}
	}
	return err
}

func (m *mapper) run(in *instance) {
	address, _ := in.put(m.in, m.view, m.input, m.rows)
	n := len(m.rows)
	for _, step := range m.chain {
		if step.Kind == abi.FlatMap {
			address, n = m.flatMap(in, step, address, n)
		} else {
			address = in.call(in.mapAll, step.Function, address, uint32(n), 0)
		}
		if n == 0 {
			return
		}
		in.at(uint64(address), uint64(n*in.sizeOf(step.Row)))
	}
	vectors := m.read.Columns
	if m.readBack {
		in.take(m.out(), in.results(m.out(), address, n), n, vectors)
		m.readChanges(n)
	}
	vectors = vectors[m.parts:]
	for _, s := range m.selectors {
		values := in.call(in.mapAll, s.Function, address, uint32(n), 0)
		in.take(s.Type, in.results(s.Type, values, n), n, vectors)
		vectors = vectors[len(partsOf(s.Type)):]
	}
	m.read.Len += n
	m.produced += in.config.Limits.Output - in.output
	m.addSources(n)
}

func (m *mapper) flatMap(in *instance, step *abi.Step, rows uint32, n int) (results uint32, emitted int) {
	address, ends := in.array(4 * n)
	results = in.call(in.mapAll, step.Function, rows, uint32(n), address)
	var last uint32
	for i := range n {
		end := le.Uint32(ends[4*i:])
		if end < last {
			abort("the module's count of emitted rows fell from %d to %d", last, end)
		}
		last = end
	}
	if len(m.ends) == 0 {
		for i := range n {
			m.ends = append(m.ends, le.Uint32(ends[4*i:]))
		}
	} else {
		for i, end := range m.ends {
			if end > 0 {
				m.ends[i] = le.Uint32(ends[4*(end-1):])
			}
		}
	}
	return results, int(last)
}

func (m *mapper) addSources(n int) {
	if len(m.ends) == 0 {
		m.sources = append(m.sources, m.rows...)
		return
	}
	// A running sum of marks has no loop of unpredictable length.
	sources, row := extend(&m.sources, n), m.rows[0]
	clear(sources)
	for _, end := range m.ends {
		if int(end) < n {
			sources[end]++
		}
	}
	for i, step := range sources {
		row += step
		sources[i] = row
	}
}

var changesByName = map[string]record.Change{
	"": record.Insert, "+I": record.Insert, "-U": record.UpdateBefore, "+U": record.UpdateAfter, "-D": record.Delete,
}

func (m *mapper) readChanges(n int) {
	if m.change < 0 {
		return
	}
	for i := range n {
		name := m.read.Columns[m.change].Bytes(m.read.Len + i)
		change, ok := changesByName[string(name)]
		if !ok {
			abort("the module gave the change %s, which is not +I, -U, +U or -D", record.Quote(name))
		}
		m.set = append(m.set, change)
	}
}
