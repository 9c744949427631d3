package operators

import (
	"slices"

	"github.com/weirstream/weir/record"
)

// fields keeps a module's row in entries: a number that cannot be NULL in one word, and all else as a value.
type fields struct {
	schema  record.Schema
	at      []int
	encoder encoder
}

func newFields(schema record.Schema, s *shape) *fields {
	f := &fields{schema: schema}
	for i, field := range schema {
		if inOneWord(field.Type) {
			f.at = append(f.at, s.addWords(1))
		} else {
			f.at = append(f.at, s.addValue(schema[i:i+1]))
		}
	}
	return f
}

func inOneWord(t *record.Type) bool { return !t.Nullable && (t.Kind.InInts() || t.Kind.IsFloat()) }

// wordsOf returns the memory of a vector of numbers.
func wordsOf(v *record.Vector) []uint64 {
	if v.Type.Kind.IsFloat() {
		return reinterpret[uint64](v.Floats)
	}
	return reinterpret[uint64](v.Ints)
}

func extended[T any](s []T, n int) []T { return slices.Grow(s, n)[:len(s)+n] }

// load appends the rows of the given entries to columns.
func (f *fields) load(columns []*record.Vector, p *pool, ids []uint32) {
	for c, v := range columns {
		if !inOneWord(f.schema[c].Type) {
			decodeValues(v, p, ids, f.at[c])
			continue
		}
		if v.Type.Kind.IsFloat() {
			v.Floats = extended(v.Floats, len(ids))
		} else {
			v.Ints = extended(v.Ints, len(ids))
		}
		to, words, stride, at := wordsOf(v)[v.Len()-len(ids):], p.words, p.stride, f.at[c]
		for i, id := range ids {
			to[i] = words[int(id)*stride+at]
		}
	}
}

// store sets entry ids[i] to row from+i of columns.
func (f *fields) store(p *pool, ids []uint32, columns []*record.Vector, from int) {
	words, stride := p.words, p.stride
	for c, v := range columns {
		at := f.at[c]
		if inOneWord(f.schema[c].Type) {
			for i, word := range wordsOf(v)[from:][:len(ids)] {
				words[int(ids[i])*stride+at] = word
			}
			continue
		}
		text := v.Type.Kind.InData() && len(v.Nulls) <= from
		for i, id := range ids {
			to := words[int(id)*stride+at:][:2]
			if text && (p.heap.blocks == 0 || !valueAt(to).isLong()) {
				if s := v.Spans[from+i]; s.Len <= longestInline && int(s.Start)+16 <= len(v.Data) {
					inline((*[16]byte)(v.Data[s.Start:]), int(s.Len)).put(to)
					continue
				}
			}
			if !text || !p.heap.stores(valueAt(to), v.Text(from+i)) {
				p.heap.replace(to, f.encoder.one(v, from+i))
			}
		}
	}
}
