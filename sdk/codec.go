package sdk

import (
	"cmp"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/weirstream/weir/abi"
)

// keeper holds on to what encoded values point at, since the collector does not look inside them.
type keeper struct {
	pointers []unsafe.Pointer
	// arrays holds the elements of lists and maps, and is reused.
	arrays []uint64
	// final says that the values will not change before the host has read them, so that their slices need no copy.
	final bool
}

func (k *keeper) reset() {
	clear(k.pointers)
	k.pointers, k.arrays = k.pointers[:0], k.arrays[:0]
}

// span is a string, bytes, list or map as the host sees it.
type span struct {
	address uintptr
	length  int
}

const spanSize = int(unsafe.Sizeof(span{}))

func (k *keeper) point(wire, at unsafe.Pointer, length int) {
	k.pointers = append(k.pointers, at)
	*(*span)(wire) = span{uintptr(at), length}
}

// array points the span at wire to room for n values, and returns that room.
func (k *keeper) array(wire unsafe.Pointer, n, size int) unsafe.Pointer {
	used, words := len(k.arrays), n*size/8+1
	if used+words > cap(k.arrays) {
		k.pointers = append(k.pointers, arrayOf(k.arrays))
		k.arrays, used = make([]uint64, 0, max(words, 2*cap(k.arrays))), 0
	}
	k.arrays = k.arrays[:used+words]
	at := unsafe.Pointer(&k.arrays[used])
	*(*span)(wire) = span{uintptr(at), n}
	return at
}

func follow(wire unsafe.Pointer) (unsafe.Pointer, int) {
	return *(*unsafe.Pointer)(wire), (*span)(wire).length
}

func bytesAt(p unsafe.Pointer, n int) []byte { return unsafe.Slice((*byte)(p), n) }

// move copies bytes that hold no pointers. A few words are moved in place, since a call of memmove is slow in a module.
func move(to, from unsafe.Pointer, size int) {
	switch size {
	case 8:
		*(*uint64)(to) = *(*uint64)(from)
	case 16:
		*(*[2]uint64)(to) = *(*[2]uint64)(from)
	default:
		copy(bytesAt(to, size), bytesAt(from, size))
	}
}

func plainCodec(layout *abi.Type, t reflect.Type) *codec {
	size := int(t.Size())
	c := &codec{layout: layout, size: size, plain: true}
	if layout.Kind == abi.String {
		c.encode = func(wire, value unsafe.Pointer, kept *keeper) {
			at, n := follow(value)
			kept.point(wire, at, n)
		}
		c.decode = func(value, wire unsafe.Pointer) { *(*string)(value) = *(*string)(wire) }
		return c
	}
	c.flat = true
	c.encode = func(wire, value unsafe.Pointer, _ *keeper) { move(wire, value, size) }
	c.decode = func(value, wire unsafe.Pointer) { move(value, wire, size) }
	return c
}

func instantCodec() *codec {
	return &codec{
		layout: &abi.Type{Kind: abi.Instant}, size: 8,
		encode: func(wire, value unsafe.Pointer, _ *keeper) { *(*int64)(wire) = (*time.Time)(value).UnixMicro() },
		decode: func(value, wire unsafe.Pointer) { *(*time.Time)(value) = time.UnixMicro(*(*int64)(wire)).UTC() },
	}
}

func bytesCodec() *codec {
	return &codec{
		layout: &abi.Type{Kind: abi.Bytes}, size: spanSize,
		encode: func(wire, value unsafe.Pointer, kept *keeper) {
			b := *(*[]byte)(value)
			copy(bytesAt(kept.array(wire, len(b), 1), len(b)), b)
		},
		decode: func(value, wire unsafe.Pointer) { *(*[]byte)(value) = append([]byte(nil), bytesAt(follow(wire))...) },
	}
}

func rowCodec(members []member, layout *abi.Type) *codec {
	if len(members) == 1 && members[0].offset == 0 {
		return &codec{layout: layout, size: int(layout.Size), encode: members[0].codec.encode, decode: members[0].codec.decode}
	}
	return &codec{
		layout: layout, size: int(layout.Size),
		encode: func(wire, value unsafe.Pointer, kept *keeper) {
			for i := range members {
				members[i].codec.encode(unsafe.Add(wire, layout.Fields[i].Offset), unsafe.Add(value, members[i].offset), kept)
			}
		},
		decode: func(value, wire unsafe.Pointer) {
			for i := range members {
				members[i].codec.decode(unsafe.Add(value, members[i].offset), unsafe.Add(wire, layout.Fields[i].Offset))
			}
		},
	}
}

// nullableCodec returns a codec for which get finds the value, or nil, and set makes room for one.
func nullableCodec(element *codec, size int, get, set func(unsafe.Pointer) unsafe.Pointer) *codec {
	return &codec{
		layout: &abi.Type{Kind: abi.Nullable, Size: uint32(size), Element: element.layout}, size: size,
		encode: func(wire, value unsafe.Pointer, kept *keeper) {
			clear(bytesAt(wire, size))
			if value = get(value); value != nil {
				element.encode(wire, value, kept)
				*(*bool)(unsafe.Add(wire, element.size)) = true
			}
		},
		decode: func(value, wire unsafe.Pointer) {
			if *(*bool)(unsafe.Add(wire, element.size)) {
				element.decode(set(value), wire)
			}
		},
	}
}

func pointerCodec(t reflect.Type, element *codec) *codec {
	get := func(p unsafe.Pointer) unsafe.Pointer { return *(*unsafe.Pointer)(p) }
	return nullableCodec(element, aligned(element.size+1), get, func(p unsafe.Pointer) unsafe.Pointer {
		*(*unsafe.Pointer)(p) = reflect.New(t.Elem()).UnsafePointer()
		return get(p)
	})
}

func nullCodec(t reflect.Type, element *codec) *codec {
	size, valid := aligned(element.size+1), t.Field(1).Offset
	if element.plain {
		size = int(t.Size())
	}
	c := nullableCodec(element, size, func(p unsafe.Pointer) unsafe.Pointer {
		if *(*bool)(unsafe.Add(p, valid)) {
			return p
		}
		return nil
	}, func(p unsafe.Pointer) unsafe.Pointer {
		*(*bool)(unsafe.Add(p, valid)) = true
		return p
	})
	c.plain = element.plain
	return c
}

// block is what slices of flat elements are cut from, each with no capacity to spare, up to used bytes.
var block struct {
	start      unsafe.Pointer
	used, size int
}

//go:noinline
func newBlock(least int) {
	block.used, block.size = 0, max(least, 16<<10)
	block.start = arrayOf(make([]uint64, block.size/8+1))
}

// flatSliceCodec is sliceCodec with no call for each element, and none of the allocator for each slice. Were it inlined,
// Go would inline nothing in its closures.
//
//go:noinline
func flatSliceCodec(element *codec) *codec {
	type sliceHeader struct {
		elements         unsafe.Pointer
		length, capacity int
	}
	size := element.size
	return &codec{
		layout: &abi.Type{Kind: abi.List, Element: element.layout}, size: spanSize,
		encode: func(wire, value unsafe.Pointer, kept *keeper) {
			from, n := follow(value)
			if kept.final {
				*(*span)(wire) = span{uintptr(from), n}
			} else {
				move(kept.array(wire, n, size), from, n*size)
			}
		},
		decode: func(value, wire unsafe.Pointer) {
			from, n := follow(wire)
			if n == 0 {
				return
			}
			room := (n*size + 7) &^ 7
			if block.used+room >= block.size {
				newBlock(room)
			}
			to := unsafe.Add(block.start, block.used)
			block.used += room
			move(to, from, n*size)
			*(*sliceHeader)(value) = sliceHeader{to, n, n}
		},
	}
}

func sliceCodec(t reflect.Type, element *codec) *codec {
	if element.flat {
		return flatSliceCodec(element)
	}
	stride := int(t.Elem().Size())
	return &codec{
		layout: &abi.Type{Kind: abi.List, Element: element.layout}, size: spanSize,
		encode: func(wire, value unsafe.Pointer, kept *keeper) {
			from, n := follow(value)
			to := kept.array(wire, n, element.size)
			for i := range n {
				element.encode(unsafe.Add(to, i*element.size), unsafe.Add(from, i*stride), kept)
			}
		},
		decode: func(value, wire unsafe.Pointer) {
			from, n := follow(wire)
			if n == 0 {
				return
			}
			slice := reflect.NewAt(t, value).Elem()
			slice.Grow(n)
			slice.SetLen(n)
			for i, to := 0, slice.UnsafePointer(); i < n; i++ {
				element.decode(unsafe.Add(to, i*stride), unsafe.Add(from, i*element.size))
			}
		},
	}
}

func mapCodec(t reflect.Type, key, element *codec) *codec {
	entry := packed([]member{
		{Name: "key", Type: key.layout, codec: key},
		{Name: "value", Type: element.layout, codec: element},
	})
	size, second := int(entry.Size), int(entry.Fields[1].Offset)
	k, v := reflect.New(t.Key()), reflect.New(t.Elem())
	return &codec{
		layout: &abi.Type{Kind: abi.MapOf, Element: entry}, size: spanSize,
		encode: func(wire, value unsafe.Pointer, kept *keeper) {
			m := reflect.NewAt(t, value).Elem()
			keys, to := m.MapKeys(), kept.array(wire, m.Len(), size)
			// Go's order is random, and the same input must give the same output.
			slices.SortFunc(keys, compareKeys)
			for i, next := range keys {
				k.Elem().Set(next)
				v.Elem().Set(m.MapIndex(next))
				key.encode(unsafe.Add(to, i*size), k.UnsafePointer(), kept)
				element.encode(unsafe.Add(to, i*size+second), v.UnsafePointer(), kept)
			}
		},
		decode: func(value, wire unsafe.Pointer) {
			from, n := follow(wire)
			m := reflect.MakeMapWithSize(t, n)
			for i := range n {
				v.Elem().SetZero()
				key.decode(k.UnsafePointer(), unsafe.Add(from, i*size))
				element.decode(v.UnsafePointer(), unsafe.Add(from, i*size+second))
				m.SetMapIndex(k.Elem(), v.Elem())
			}
			reflect.NewAt(t, value).Elem().Set(m)
		},
	}
}

func compareKeys(a, b reflect.Value) int {
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.CanFloat():
		return cmp.Compare(a.Float(), b.Float())
	case a.Kind() == reflect.String:
		return cmp.Compare(a.String(), b.String())
	case a.Bool():
		return 1
	}
	return -1
}
