package plan

import (
	"errors"
	"io"
	"slices"
)

// Worker is one of the host's threads of work. It carries a chunk of input through the whole tree, and keeps what is
// too costly to share or to make anew: decoders, buffers, a module's instance. Only one goroutine uses it at a time.
type Worker struct {
	// Now is the processing time of the current chunk, in epoch milliseconds.
	Now int64

	locals  map[any]any
	closers []io.Closer
}

// Local returns the worker's own value for key, which create makes on first use.
func Local[T any](w *Worker, key any, create func() T) T {
	if v, ok := w.locals[key]; ok {
		return v.(T)
	}
	v := create()
	if w.locals == nil {
		w.locals = map[any]any{}
	}
	w.locals[key] = v
	return v
}

// Own has the worker close c when it is closed itself.
func (w *Worker) Own(c io.Closer) { w.closers = append(w.closers, c) }

// Close releases the worker's values.
func (w *Worker) Close() error {
	var err error
	for _, c := range slices.Backward(w.closers) {
		err = errors.Join(err, c.Close())
	}
	w.locals, w.closers = nil, nil
	return err
}

// Fail reports that one row or record cannot be processed, and why. If it returns nil, the record has gone to the dead
// letters: leave out all that the row would have produced, and go on. Otherwise stop, and return that error.
// The cause need not say where the record came from; the host adds that.
type Fail func(row int, cause error) error

// ErrLate is the cause for a row that came after all of its windows had closed.
var ErrLate = errors.New("late")

// Divert marks a cause as one that goes to the dead letters even if the job names none, as under ignore-parse-errors.
type Divert struct{ Cause error }

func (d Divert) Error() string { return d.Cause.Error() }
func (d Divert) Unwrap() error { return d.Cause }
