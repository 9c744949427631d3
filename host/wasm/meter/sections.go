package meter

import (
	"bytes"
	"math"
)

const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
)

// Kinds of import and export.
const (
	kindFunc = iota
	kindTable
	kindMemory
	kindGlobal
)

// maxTableEntries bounds all tables together. They live on the host's heap, outside the memory limit.
const maxTableEntries = 1 << 20

// sections lists the sections in the order of the format. An extended one is written even if the input has none.
var sections = []struct {
	id       byte
	name     string
	extended bool
	rewrite  func(*rewriter, *reader) []byte
}{
	{sectionType, "type", true, (*rewriter).typeSection},
	{sectionImport, "import", true, (*rewriter).importSection},
	{sectionFunction, "function", true, (*rewriter).functionSection},
	{sectionTable, "table", false, (*rewriter).tableSection},
	{sectionMemory, "memory", false, (*rewriter).verbatim},
	{sectionGlobal, "global", true, (*rewriter).globalSection},
	{sectionExport, "export", true, (*rewriter).exportSection},
	{sectionStart, "start", false, (*rewriter).startSection},
	{sectionElement, "element", false, (*rewriter).elementSection},
	{sectionDataCount, "data count", false, (*rewriter).verbatim},
	{sectionCode, "code", true, (*rewriter).codeSection},
	{sectionData, "data", false, (*rewriter).verbatim},
}

func (*rewriter) verbatim(r *reader) []byte { return r.take(uint32(len(r.data))) }

func (m *rewriter) typeSection(r *reader) []byte {
	n := r.count()
	out := append(appendU32(nil, n+uint32(len(addedTypes))), r.data...)
	for range n {
		if form := r.byte(); form != typeFunc {
			r.failf("type form %#x is not part of WebAssembly 2.0", form)
		}
		m.params = append(m.params, r.valueTypes())
		m.givesI32 = append(m.givesI32, bytes.HasPrefix(r.data, []byte{1, typeI32}))
		r.valueTypes()
	}
	for _, t := range addedTypes {
		out = append(out, t...)
	}
	return out
}

func (m *rewriter) importSection(r *reader) []byte {
	n := r.count()
	out := append(appendU32(nil, n+1), r.data...)
	for range n {
		if module, name := r.sized(), r.sized(); string(module) == ImportModule {
			r.failf("%q is imported from %q, which is reserved for the host", name, module)
		}
		m.importedItem(r)
	}
	m.imported = uint32(len(m.funcTypes))
	out = appendSized(appendSized(out, ImportModule), ImportName)
	return appendU32(append(out, kindFunc), m.addedType(refillType))
}

func (m *rewriter) importedItem(r *reader) {
	switch kind := r.byte(); kind {
	case kindFunc:
		m.declareFunction(r)
	case kindTable:
		r.valueType()
		r.limits()
	case kindMemory:
		r.limits()
		m.hasMemory = true
	case kindGlobal:
		r.valueType()
		r.byte()
		m.globals++
	default:
		r.failf("import kind %d is not part of WebAssembly 2.0", kind)
	}
}

func (m *rewriter) declareFunction(r *reader) {
	m.funcTypes = append(m.funcTypes, r.index("type", uint32(len(m.params))))
}

func (m *rewriter) functionSection(r *reader) []byte {
	if memories := (reader{data: m.sections[sectionMemory]}); memories.u32() > 0 {
		pages, _ := memories.limits()
		m.hasMemory, m.staticBytes = true, min(int64(pages)<<pageBits, math.MaxInt32)
	}

	n := r.count()
	out := append(appendU32(nil, n+uint32(len(m.helpers()))), r.data...)
	for range n {
		m.declareFunction(r)
	}
	for _, h := range m.helpers() {
		out = appendU32(out, m.addedType(h.signature))
	}
	return out
}

func (*rewriter) tableSection(r *reader) []byte {
	n := r.count()
	out := appendU32(nil, n)
	for range n {
		out = append(out, r.valueType(), 1)
		least, most := r.limits()
		limit := maxTableEntries / n
		if least > limit {
			r.failf("a table has %d entries; the limit is %d", least, limit)
		}
		out = appendU32(appendU32(out, least), min(most, limit))
	}
	return out
}

func (m *rewriter) globalSection(r *reader) []byte {
	n := r.count()
	out := appendU32(nil, n+1)
	for range n {
		out = m.appendConstant(append(out, r.valueType(), r.byte()), r)
		m.globals++
	}
	const mutable = 1
	return append(out, typeI64, mutable, opI64Const, 0, opEnd)
}

func (m *rewriter) exportSection(r *reader) []byte {
	n := r.count()
	out := appendU32(nil, n+1)
	for range n {
		name, kind := r.sized(), r.byte()
		if string(name) == Countdown {
			r.failf("the name %q is reserved for the host", name)
		}
		out = append(appendSized(out, name), kind)
		switch kind {
		case kindFunc:
			out = appendU32(out, m.funcIndex(r))
		case kindGlobal:
			out = appendU32(out, r.index("global", m.globals))
		default:
			out = appendU32(out, r.u32())
		}
	}
	return appendU32(append(appendSized(out, Countdown), kindGlobal), m.globals)
}

func (m *rewriter) startSection(r *reader) []byte { return appendU32(nil, m.funcIndex(r)) }

func (m *rewriter) elementSection(r *reader) []byte {
	n := r.count()
	out := appendU32(nil, n)
	for range n {
		out = m.appendSegment(out, r)
	}
	return out
}

func (m *rewriter) appendSegment(out []byte, r *reader) []byte {
	const inactive, namesTable, holdsExpressions = 1, 2, 4
	flags := r.index("segment kind", 8)
	out = appendU32(out, flags)
	if flags&inactive == 0 {
		if flags&namesTable != 0 {
			out = appendU32(out, r.u32())
		}
		out = m.appendConstant(out, r)
	}
	switch {
	case flags&(inactive|namesTable) == 0:
	case flags&holdsExpressions != 0:
		out = append(out, r.valueType())
	default:
		out = append(out, r.byte())
	}
	n := r.count()
	out = appendU32(out, n)
	for range n {
		if flags&holdsExpressions != 0 {
			out = m.appendConstant(out, r)
		} else {
			out = appendU32(out, m.funcIndex(r))
		}
	}
	return out
}

// appendConstant copies a constant expression.
func (m *rewriter) appendConstant(out []byte, r *reader) []byte {
	for r.err == nil {
		in := m.decode(r, 0)
		if out = in.appendTo(out); in.op == opEnd {
			break
		}
	}
	return out
}

func (m *rewriter) codeSection(r *reader) []byte {
	n := r.count()
	if declared := uint32(len(m.funcTypes)) - m.imported; n != declared {
		r.failf("%d bodies for %d functions", n, declared)
		return nil
	}
	out := appendU32(make([]byte, 0, len(r.data)+len(r.data)/4), n+uint32(len(m.helpers())))
	f := function{rewriter: m, windows: windows{staticBytes: m.staticBytes}}
	m.neverZero = map[uint32]bool{}
	for i, ahead := m.imported, *r; i < m.imported+n; i++ {
		body := &reader{data: ahead.sized()}
		f.read(body, m.funcTypes[i])
		m.neverZero[m.shift(i)] = body.err == nil && m.givesI32[m.funcTypes[i]] && m.returnsNonzero(f.code)
	}
	for i := m.imported; i < m.imported+n && r.err == nil; i++ {
		body := &reader{data: r.sized()}
		out = appendSized(out, f.rewrite(body, m.funcTypes[i]))
		if body.err != nil {
			r.failf("function %d: %w", i, body.err)
		}
	}
	for _, h := range m.helpers() {
		out = appendSized(out, h.body(m))
	}
	return out
}
