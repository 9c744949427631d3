package sdk

import (
	"slices"
	"time"

	"github.com/weirstream/weir/abi"
)

// failure is what Fail panics with outside a module.
type failure struct{ error }

// Collect is for tests: it returns the rows that f emits, as the host would see them, or the error that f fails with.
func Collect[T any](f func(*Out[T])) (rows []T, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	out := newOut[T]()
	f(out)
	return load[T](out.codec, out.address(), len(out.rows)), nil
}

// NewContext is for tests: it returns the context of a key that has no state.
func NewContext[S any, K comparable](key K) *Context[K, S] {
	return &Context[K, S]{Key: key, state: new(S), flags: new(uint8), event: new(abi.Event)}
}

// At is for tests: it sets the time of the row, the watermark and the clock.
func (c *Context[K, S]) At(t time.Time) *Context[K, S] {
	c.event = &abi.Event{Time: t.UnixMilli(), Watermark: t.UnixMilli(), Now: t.UnixMilli()}
	return c
}

// Timers is for tests: it returns the timers that have been set and not deleted.
func (c *Context[K, S]) Timers() (timers []Timer) {
	for _, change := range c.changes {
		t := Timer{time.UnixMilli(change.At).UTC(), change.Clock}
		if timers = slices.DeleteFunc(timers, func(u Timer) bool { return u == t }); change.Set {
			timers = append(timers, t)
		}
	}
	return timers
}
