package meter

import (
	"bytes"
	"strconv"
)

// nameSection keeps the names that stack traces show. Damaged names do not make a module invalid.
func (m *rewriter) nameSection() []byte {
	const moduleName, functionNames = 0, 1
	var found [functionNames + 1][]byte
	for r := (reader{data: m.names}); r.more(); {
		if id, content := r.byte(), r.sized(); id <= functionNames {
			found[id] = content
		}
	}
	out := appendSized(nil, "name")
	if r := (reader{data: found[moduleName]}); r.more() {
		out = appendSized(append(out, moduleName), appendName(nil, r.sized()))
	}
	return appendSized(append(out, functionNames), m.functionNames(&reader{data: found[functionNames]}))
}

// functionNames names every function. One without a name is shown by its index in the input.
func (m *rewriter) functionNames(r *reader) []byte {
	names := make([][]byte, len(m.funcTypes))
	for range r.count() {
		if i, name := r.u32(), r.sized(); r.err == nil && i < uint32(len(names)) {
			names[i] = name
		}
	}
	out := appendU32(nil, uint32(len(names)+len(m.helpers())))
	for i, name := range names {
		if len(name) == 0 {
			name = strconv.AppendInt([]byte("$"), int64(i), 10)
		}
		out = appendName(appendU32(out, m.shift(uint32(i))), name)
	}
	for i, h := range m.helpers() {
		out = appendSized(appendU32(out, m.helperIndex(i)), FramePrefix+h.name)
	}
	return out
}

func appendName(out, name []byte) []byte { return appendSized(out, bytes.ToValidUTF8(name, nil)) }
