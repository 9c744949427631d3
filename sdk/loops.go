package sdk

import (
	"unsafe"

	"github.com/weirstream/weir/abi"
)

// These are the loops that call a function for each row. In WebAssembly Go keeps nothing in registers across a call:
// each local is stored and loaded again for every row, and each slice has its length checked. So the loops have no
// locals, and find all that they need in globals, whose addresses take no check.
var (
	// cursor is the row in progress. The host reads its low half to learn which record failed.
	cursor int
	loop   struct {
		end                                     int
		rows, results, ends, slots, keys, flags unsafe.Pointer
	}
	// wave has the calls of a process function that the host has given last.
	wave [128]abi.Event
)

func arrayOf[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

func at[T any](array unsafe.Pointer, i int) *T {
	var value *T
	return (*T)(unsafe.Add(array, uintptr(i)*unsafe.Sizeof(*value)))
}

// checkOnce spares a loop the test of its function for nil.
func checkOnce(isNil bool) {
	if isNil {
		panic("a step has nil for its function")
	}
}

//go:noinline
func mapRows[T, U any](f func(T) U) {
	checkOnce(f == nil)
	for cursor = 0; cursor < loop.end; cursor++ {
		result := f(*at[T](loop.rows, cursor))
		*at[U](loop.results, cursor) = result
	}
}

//go:noinline
func flatMapRows[T, U any](f func(T, *Out[U]), out *Out[U]) {
	for cursor = 0; cursor < loop.end; cursor++ {
		f(*at[T](loop.rows, cursor), out)
		*at[uint32](loop.ends, cursor) = uint32(len(out.rows))
	}
}

// foldRows starts at the cursor. A slot that has not started takes the row itself: A is then T.
//
//go:noinline
func foldRows[A, T any](add func(A, T) A) {
	checkOnce(add == nil)
	for ; cursor < loop.end; cursor++ {
		slot := int(*at[uint32](loop.slots, cursor))
		if *at[bool](loop.flags, slot) {
			sum := add(*at[A](loop.results, slot), *at[T](loop.rows, cursor))
			*at[A](loop.results, slot) = sum
		} else {
			*at[A](loop.results, slot), *at[bool](loop.flags, slot) = *at[A](loop.rows, cursor), true
		}
	}
}

//go:noinline
func processWave[K comparable, T, S, U any](c *Context[K, S], onRow func(*Context[K, S], T, *Out[U]), onTimer func(*Context[K, S], Timer, *Out[U]), out *Out[U]) {
	for cursor = 0; cursor < loop.end; cursor++ {
		e := at[abi.Event](unsafe.Pointer(&wave), cursor)
		slot := int(e.Slot)
		c.event, c.Key, c.state, c.flags = e, *at[K](loop.keys, slot), at[S](loop.results, slot), at[uint8](loop.flags, slot)
		if *c.flags&abi.Present == 0 {
			*c.state = *new(S) // it may just have expired
		}
		if e.Row >= 0 {
			onRow(c, *at[T](loop.rows, int(e.Row)), out)
		} else if onTimer != nil {
			onTimer(c, Timer{c.Time(), e.Row == abi.ClockTimer}, out)
		}
		e = c.event
		e.Emitted, e.Changes = uint32(len(out.rows)), uint32(len(c.changes))
	}
}
