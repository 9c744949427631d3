package formats

import (
	"slices"
	"unsafe"

	"github.com/weirstream/weir/record"
)

// jsonWriter spells the rows of a batch a block at a time, column by column, each row in a lane of its own. A loop
// then knows one key and one type, and what is the same in all rows, such as a window's bounds, is spelled once.
type jsonWriter struct {
	style  *jsonStyle
	fields []jsonField
	// lanes has a row at every stride bytes, unless stride is 0. Ends has where each ends so far.
	lanes  []byte
	stride int
	ends   [blockSize]uint32
	// spoiled marks the rows that failed, or outgrew their lanes.
	spoiled [blockSize]bool
	// lead is what goes before the next value in every row.
	lead []byte
}

const (
	// scalarRoom is enough for any scalar that is not a string or bytes.
	scalarRoom = 48
	// overrun is how much a loop may write past the end of a lead or a value.
	overrun    = 32
	widestLane = 16 << 10
)

func newJSONWriter(style *jsonStyle, schema record.Schema) *jsonWriter {
	return &jsonWriter{style: style, fields: newJSONFields(schema)}
}

// appendRow is a rowEncoder.
func (w *jsonWriter) appendRow(data []byte, b *record.Batch, row int) ([]byte, error) {
	k := uint(row) % blockSize
	if k == 0 {
		w.spell(b.Columns, row, min(blockSize, b.Len-row))
	}
	if w.stride == 0 || w.spoiled[k] {
		return w.style.appendObject(data, w.fields, b.Columns, row)
	}
	return append(data, w.lanes[int(k)*w.stride:w.ends[k]]...), nil
}

// roomFor returns the bytes that a lane sets aside for a value of a block.
func roomFor(v *record.Vector, first, count int) int {
	if !v.Type.Kind.InData() {
		return scalarRoom
	}
	var longest uint32
	for _, s := range v.Spans[first:][:count] {
		longest = max(longest, s.Len)
	}
	return int(longest)*3/2 + scalarRoom
}

// spell fills the lanes with a block of rows, or sets stride to 0.
func (w *jsonWriter) spell(columns []*record.Vector, first, count int) {
	w.stride = 0
	stride := overrun + len("}")
	for c, v := range columns {
		if w.style.omitNulls && len(v.Nulls) > first || v.Type.Kind >= record.Row {
			return
		}
		w.fields[c].room = roomFor(v, first, count)
		stride += len(w.fields[c].key) + w.fields[c].room
	}
	if count < fewestSwept || stride > widestLane || len(columns) == 0 {
		return
	}
	const line = 64
	w.stride = (stride/line + 1 | 1) * line // so that the lanes fall into all sets of the cache
	w.lanes = slices.Grow(w.lanes[:0], count*w.stride)[:count*w.stride]
	ends := w.ends[:count]
	for k := range ends {
		ends[k], w.spoiled[k] = uint32(k*w.stride), false
	}
	w.lead = w.lead[:0]
	for c, v := range columns {
		if w.lead = append(w.lead, w.fields[c].key...); c == 0 {
			w.lead[0] = '{'
		}
		w.spellColumn(&w.fields[c], v, first, ends)
	}
	w.lead = append(w.lead, '}')
	w.writeLead(ends)
}

func (w *jsonWriter) spellColumn(f *jsonField, v *record.Vector, first int, ends []uint32) {
	kind, hasNulls := v.Type.Kind, len(v.Nulls) > first && slices.Contains(v.Nulls[first:min(len(v.Nulls), first+len(ends))], true)
	if kind.IsTimestamp() && !hasNulls && w.spellOneDay(v, first, ends) {
		return
	}
	w.writeLead(ends)
	lanes := unsafe.Pointer(&w.lanes[0])
	for k := 0; k < len(ends); k++ {
		switch {
		case hasNulls:
		case kind.IsInteger():
			k += writeInts(lanes, ends[k:], v.Ints[first+k:])
		case kind == record.String:
			k += writeStrings(lanes, ends[k:], v.Spans[first+k:], v.Data)
		}
		if k == len(ends) {
			break
		}
		room := w.lanes[ends[k]:][:1:f.room]
		if value, err := w.style.appendValue(room[:0], f, v, first+k); err == nil && &value[0] == &room[0] {
			ends[k] += uint32(len(value))
		} else {
			w.spoiled[k] = true
		}
	}
}

// spellOneDay spells timestamps if all are of one day, and reports whether they are.
func (w *jsonWriter) spellOneDay(v *record.Vector, first int, ends []uint32) bool {
	const day = 24 * 60 * 60 * 1_000_000
	times := v.Ints[first:][:len(ends)]
	earliest, latest := slices.Min(times), slices.Max(times)
	if earliest == latest {
		w.lead = w.style.appendQuoted(w.lead, v, first)
		return true
	} else if earliest < 0 || earliest/day != latest/day {
		return false
	}
	w.lead = append(record.AppendDate(append(w.lead, '"'), earliest/day), w.style.dateSeparator)
	w.writeLead(ends)
	for k, micros := range times {
		ends[k] = uint32(len(record.AppendTime(w.lanes[:ends[k]], micros-earliest/day*day, record.FewestDigits)))
	}
	if v.Type.Kind == record.TimestampLTZ {
		w.lead = append(w.lead, 'Z')
	}
	w.lead = append(w.lead, '"')
	return true
}

// writeLead moves the lead to the end of each lane.
func (w *jsonWriter) writeLead(ends []uint32) {
	const step = 16
	lanes, lead := unsafe.Pointer(&w.lanes[0]), slices.Grow(w.lead, step)
	for from := 0; from < len(lead); from += step {
		part, size := [step]byte(lead[from:from+step]), uint32(min(step, len(lead)-from))
		for k, end := range ends {
			*(*[step]byte)(unsafe.Add(lanes, end)), ends[k] = part, end+size
		}
	}
	w.lead = lead[:0]
}

// The loops below add a value to each lane, and return how many come before the first that they cannot spell.

func writeInts(lanes unsafe.Pointer, ends []uint32, values []int64) int {
	for k, n := range values[:len(ends)] {
		if uint64(n) >= 1e16 {
			return k
		}
		end, head := ends[k], uint64(n)
		if n >= 1e8 {
			head /= 1e8
		}
		digits, count := record.ShortDigits(uint32(head))
		*(*uint64)(unsafe.Add(lanes, end)) = digits
		if end += uint32(count); n >= 1e8 {
			*(*uint64)(unsafe.Add(lanes, end)) = record.PaddedDigits(uint32(uint64(n) - head*1e8))
			end += 8
		}
		ends[k] = end
	}
	return len(ends)
}

// writeStrings spells ASCII that needs no escape, with no branch on its length within 16 bytes.
func writeStrings(lanes unsafe.Pointer, ends []uint32, spans []record.Span, data []byte) int {
	const step = 16
	text := unsafe.Pointer(unsafe.SliceData(data))
	for k, s := range spans[:len(ends)] {
		if int(s.Start)+int(s.Len)+step > len(data) {
			return k
		}
		from, to, left := int(s.Start), int(ends[k])+1, int(s.Len)
		for ; ; from, to, left = from+step, to+step, left-step {
			first, second := wordAt(text, from), wordAt(text, from+8)
			*(*uint64)(unsafe.Add(lanes, to)), *(*uint64)(unsafe.Add(lanes, to+8)) = first, second
			within := &firstBytes[min(left, step)]
			if markUnplain(first)&within[0]|markUnplain(second)&within[1] != 0 {
				return k
			} else if left <= step {
				break
			}
		}
		*(*byte)(unsafe.Add(lanes, ends[k])), *(*byte)(unsafe.Add(lanes, to+left)) = '"', '"'
		ends[k] = uint32(to + left + 1)
	}
	return len(ends)
}

// markUnplain is markSpecial that also marks what is not ASCII, and leaves other bits than the marks set.
func markUnplain(w uint64) uint64 { return w ^ bytesOf2 + minus0x21 | (w ^ backslashes + minus1) | w }

// firstBytes has, for each count, the marks of so many bytes of two words.
var firstBytes = func() (all [17][2]uint64) {
	for n := range all {
		all[n] = [2]uint64{highBits & (1<<(8*n) - 1), highBits & (1<<(8*max(n-8, 0)) - 1)}
	}
	return all
}()
