package sdk

import (
	"slices"
	"unsafe"

	"github.com/weirstream/weir/abi"
)

// call holds the arguments of weir_map, weir_fold or weir_process, as docs/abi.md names them.
type call struct {
	rows, ends, slots, keys, states, flags unsafe.Pointer
	count, slotCount                       int
	trace                                  bool
}

// functions are numbered from 1. Each runs a whole batch, and returns the address of its results.
var functions = []func(*call) unsafe.Pointer{nil}

// beforeCollection drops the results of earlier batches, which the collector would follow and keep.
var beforeCollection []func()

func register(f func(*call) unsafe.Pointer) uint32 {
	functions = append(functions, f)
	return uint32(len(functions) - 1)
}

// selectorOf registers a function that gives one value for each row.
func selectorOf[T, U any](f func(T) U) *abi.Selector {
	in, out := codecFor[T](), newOut[U]()
	function := register(func(c *call) unsafe.Pointer {
		rows := load[T](in, c.rows, c.count)
		out.reset()
		if out.codec.plain {
			out.rows = slices.Grow(out.rows, len(rows))[:len(rows)]
			loop.rows, loop.results, loop.end = arrayOf(rows), out.address(), len(rows)
			mapRows(f)
			return out.address()
		}
		for i := range rows {
			cursor = i
			out.Emit(f(rows[i]))
		}
		return out.address()
	})
	return &abi.Selector{Function: function, Type: out.codec.layout}
}

// load returns the n values that the host wrote at p. Plain ones are used where they lie.
func load[T any](c *codec, p unsafe.Pointer, n int) []T {
	if c.plain {
		return unsafe.Slice((*T)(p), n)
	}
	values := make([]T, n)
	for i := range values {
		cursor = i
		c.decode(unsafe.Pointer(&values[i]), unsafe.Add(p, i*c.size))
	}
	cursor = 0
	return values
}

// Out takes the rows that a function emits.
type Out[T any] struct {
	rows []T
	// encodeLast is nil for a plain type, which the host reads from rows. Other types it reads from wire.
	encodeLast func()
	codec      *codec
	wire       []byte
	kept       keeper
}

func newOut[T any]() *Out[T] { return newOutOf[T](codecFor[T]()) }

func newOutOf[T any](c *codec) *Out[T] {
	o := &Out[T]{codec: c}
	if inModule {
		beforeCollection = append(beforeCollection, func() {
			o.reset()
			clear(o.rows[:cap(o.rows)])
		})
	}
	if !c.plain {
		o.encodeLast = func() {
			o.wire = slices.Grow(o.wire, c.size+1)
			at := unsafe.Add(o.address(), len(o.wire))
			o.wire = o.wire[:len(o.wire)+c.size]
			c.encode(at, unsafe.Pointer(&o.rows[len(o.rows)-1]), &o.kept)
		}
	}
	return o
}

// Emit adds a row. Slices and maps in it are copied, so the caller may reuse them.
func (o *Out[T]) Emit(row T) {
	// This is all that fits the compiler's budget for inlining, and a call would double the cost of a row.
	o.rows = append(o.rows, row)
	if o.encodeLast != nil {
		o.encodeLast()
	}
}

func (o *Out[T]) reset() {
	o.kept.reset()
	o.rows, o.wire = o.rows[:0], o.wire[:0]
}

// replace makes rows the output, and is the last thing in a batch. An Out that uses it must not Emit.
func (o *Out[T]) replace(rows []T) unsafe.Pointer {
	o.reset()
	if o.rows = rows; o.codec.plain {
		return o.address()
	}
	encode, size := o.codec.encode, o.codec.size
	o.kept.final = true
	o.wire = slices.Grow(o.wire, len(rows)*size+1)[:len(rows)*size]
	from, to := arrayOf(rows), o.address()
	for i := range len(rows) {
		encode(unsafe.Add(to, i*size), unsafe.Pointer(at[T](from, i)), &o.kept)
	}
	return to
}

// own is load for values that will be changed: the collector does not see pointers that are stored in the host's
// arrays. Where a value does not exist it is Go's zero, which for a time.Time is not the host's.
func (o *Out[T]) own(p unsafe.Pointer, exists []bool) []T {
	if o.codec.plain {
		return append(o.rows[:0], load[T](o.codec, p, len(exists))...)
	}
	clear(o.rows)
	o.rows = slices.Grow(o.rows[:0], len(exists))[:len(exists)]
	decode, size, to := o.codec.decode, o.codec.size, arrayOf(o.rows)
	for i := range exists {
		if exists[i] {
			decode(unsafe.Pointer(at[T](to, i)), unsafe.Add(p, i*size))
		}
	}
	return o.rows
}

func (o *Out[T]) address() unsafe.Pointer {
	if o.codec.plain {
		return unsafe.Pointer(unsafe.SliceData(o.rows))
	}
	return unsafe.Pointer(unsafe.SliceData(o.wire))
}
