package sdk

import (
	"math"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/weirstream/weir/abi"
)

// Process calls onRow for each row, and onTimer, which may be nil, for each timer that comes due. Both get the key's
// state, which is any type that a row can be. The host keeps it.
func Process[K comparable, T, S, U any](k Keyed[K, T], onRow func(*Context[K, S], T, *Out[U]), onTimer func(*Context[K, S], Timer, *Out[U])) Stream[U] {
	in, key, out := codecFor[T](), codecFor[K](), newOut[U]()
	state, item := stateCodec(reflect.TypeFor[S]())
	stateOut := newOutOf[S](state)
	ctx, results := new(Context[K, S]), new([2]uint32)
	k.step.Function = register(func(c *call) unsafe.Pointer {
		rows, keys := load[T](in, c.rows, c.count), load[K](key, c.keys, c.slotCount)
		states := stateOut.own(c.states, unsafe.Slice((*bool)(c.flags), c.slotCount))
		out.reset()
		loop.rows, loop.keys, loop.results, loop.flags = arrayOf(rows), arrayOf(keys), arrayOf(states), c.flags
		ctx.changes = ctx.changes[:0]
		for {
			if loop.end = int(hostNext(unsafe.Pointer(&wave), uint32(len(wave)), arrayOf(ctx.changes), uint32(len(ctx.changes)))); loop.end == 0 {
				break
			}
			ctx.changes = ctx.changes[:0]
			processWave(ctx, onRow, onTimer, out)
		}
		*results = [2]uint32{uint32(uintptr(out.address())), uint32(uintptr(stateOut.replace(states)))}
		return unsafe.Pointer(results)
	})
	k.step.Kind, k.step.Row, k.step.State = abi.Process, out.codec.layout, state.layout
	if item != nil {
		k.step.Item, ctx.hasList = item.layout, true
	}
	return addStep[U](&k.step)
}

// Timer is a time at which a key wants to be called. Times count in whole milliseconds.
type Timer struct {
	At time.Time
	// Clock makes it wait for the wall clock, not for the watermark.
	Clock bool
}

// Context is one key's state and timers. It is valid during one call.
type Context[K comparable, S any] struct {
	Key K

	state   *S
	flags   *uint8
	event   *abi.Event
	hasList bool
	// changes is what this wave of calls has done to timers. The host takes them when it ends, which spares a crossing for each.
	changes []abi.TimerChange
}

// State returns the key's state, or the zero of S and false if it has none. Use Update to change it.
func (c *Context[K, S]) State() (S, bool) { return *c.state, *c.flags&abi.Present != 0 }

// Update returns the key's state to be changed in place, and restarts its time to live.
func (c *Context[K, S]) Update() *S {
	*c.flags = abi.Present | abi.Written
	return c.state
}

// Clear removes the key's state, its list included. Timers stay.
func (c *Context[K, S]) Clear() {
	*c.state, *c.flags = *new(S), abi.Written
	if c.hasList {
		hostListClear()
	}
}

// Time returns the time of the row, or of the timer.
func (c *Context[K, S]) Time() time.Time { return time.UnixMilli(c.event.Time).UTC() }

// Watermark returns the time up to which the input is held to be complete, or the zero time before there is one.
func (c *Context[K, S]) Watermark() time.Time {
	const endOf9999 = 253402300799999
	return time.UnixMilli(min(max(c.event.Watermark, time.Time{}.UnixMilli()), endOf9999)).UTC()
}

// Now returns the processing time.
func (c *Context[K, S]) Now() time.Time { return time.UnixMilli(c.event.Now).UTC() }

// Ended reports whether the input has ended. Every timer is then due, so one that sets the next must stop.
func (c *Context[K, S]) Ended() bool { return c.event.Watermark == math.MaxInt64 }

// SetTimer asks for a call of onTimer. A key has at most one timer for each time and clock.
func (c *Context[K, S]) SetTimer(t Timer) {
	c.changes = append(c.changes, abi.TimerChange{At: t.At.UnixMilli(), Clock: t.Clock, Set: true})
}

// DeleteTimer takes back a timer, if the key has it.
func (c *Context[K, S]) DeleteTimer(t Timer) {
	c.changes = append(c.changes, abi.TimerChange{At: t.At.UnixMilli(), Clock: t.Clock})
}

// List is a field of the state of [Process] that may grow long: unlike a slice it stays with the host, and
// crosses into the module only when it is read. A state has at most one.
type List[T any] struct{ native []T }

// items has, for each type of item, the Out that carries one to the host.
var items = map[reflect.Type]any{}

func itemOut[T any]() *Out[T] {
	t := reflect.TypeFor[T]()
	if items[t] == nil {
		items[t] = newOut[T]()
	}
	return items[t].(*Out[T])
}

// Append adds an item to the end.
func (l *List[T]) Append(item T) {
	if !inModule {
		l.native = append(l.native, item)
		return
	}
	out := itemOut[T]()
	out.reset()
	out.Emit(item)
	hostListAppend(out.address())
}

// Items returns a copy of the list.
func (l *List[T]) Items() []T {
	if !inModule {
		return slices.Clone(l.native)
	}
	n := new(uint32)
	p := hostListRead(unsafe.Pointer(n))
	return slices.Clone(load[T](itemOut[T]().codec, p, int(*n)))
}

// Clear empties the list.
func (l *List[T]) Clear() {
	l.native = nil
	hostListClear()
}

func (List[T]) isList() {}

type stateList interface{ isList() }

var _ stateList = List[bool]{}
