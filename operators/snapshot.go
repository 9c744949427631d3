package operators

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"io"
	"runtime"
)

// The format is in docs/state-format.md. Entries are written as they lie in memory, so that a snapshot of short keys and
// numbers is a copy and a checksum. Words are little-endian, as on every machine that weir builds for.
const (
	snapshotMagic   = 0x736B_7269_6577 // "weirks"
	snapshotVersion = 1

	// A block is cut at so many bytes of entries, or of what they own.
	blockBytes = 256 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// section says which of a step's tables a block of entries is from.
type section struct {
	kind uint64
	at   int64
}

// The sections of fixed windows. Other steps have one section, the zero.
const (
	sectionOpen    = iota // a window by its end, or a pane by its start
	sectionKept           // a window that has fired, by its end
	sectionTaken          // a pane that is in the sliding window, by its start
	sectionSliding        // the sliding window
)

func (s *shard) Snapshot(w io.Writer) error {
	defer runtime.KeepAlive(s)
	out := snapshotWriter{Writer: bufio.NewWriter(w)}
	c := s.clock
	out.frame(wordBytes(snapshotMagic, snapshotVersion, uint64(s.layout.stride), uint64(c.fired), uint64(c.closed), uint64(c.newest)))
	for section, p := range s.step.pools() {
		out.pool(section, p)
	}
	out.frame()
	return out.Flush()
}

func wordBytes(words ...uint64) []byte { return reinterpret[byte](words) }

// snapshotWriter leaves errors to Flush, which reports the first.
type snapshotWriter struct {
	*bufio.Writer
	owned []byte
}

func (w *snapshotWriter) frame(parts ...[]byte) {
	var size, sum = 0, uint32(0)
	for _, part := range parts {
		size, sum = size+len(part), crc32.Update(sum, castagnoli, part)
	}
	_, _ = w.Write(wordBytes(uint64(size), uint64(^sum)))
	for _, part := range parts {
		_, _ = w.Write(part)
	}
}

func (w *snapshotWriter) pool(s section, p *pool) {
	for from := uint32(1); from < p.end; {
		to := min(p.end, from+uint32(blockBytes/wordSize/p.stride+1))
		w.owned = w.owned[:0]
		for id := from; id < to && p.heap.blocks > 0; id++ {
			if p.inUse(id) {
				if w.owned = appendOwned(w.owned, p, p.entry(id)); len(w.owned) >= blockBytes {
					to = id + 1
				}
			}
		}
		w.frame(wordBytes(s.kind, uint64(s.at), uint64(to-from)), wordBytes(p.words[int(from)*p.stride:int(to)*p.stride]...), w.owned)
		from = to
	}
}

// appendOwned appends what an entry has in the heap.
func appendOwned(b []byte, p *pool, e []uint64) []byte {
	sized := func(b, data []byte) []byte { return append(binary.AppendUvarint(b, uint64(len(data))), data...) }
	for _, v := range p.values {
		if val := valueAt(e[v.at:]); val.isLong() {
			b = sized(b, p.heap.bytes(val.place()))
		}
	}
	for _, list := range p.lists {
		if e[list.at] != 0 {
			b = sized(b, p.heap.bytes(e[list.at]))
		}
	}
	for _, f := range p.bags {
		if e[f.at] == 0 {
			continue
		}
		b = binary.AppendUvarint(b, uint64(f.len(p.heap, e)))
		for slot := range f.all(p.heap, e) {
			it := p.heap.item(slot.value)
			b = binary.AppendUvarint(binary.AppendUvarint(sized(b, it.bytes()), slot.count), slot.stamp)
		}
	}
	return b
}
