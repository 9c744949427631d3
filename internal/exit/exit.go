// Package exit turns the error of a command into its message and status.
package exit

import (
	"errors"
	"fmt"
	"io"
)

// The statuses, besides 0.
const (
	StatusFailed  = 1
	StatusRefused = 2
)

type failed struct{ error }

type told struct{ error }

func (t told) Unwrap() error { return t.error }

// Failed marks an error that came after the work had begun. Any other is a refusal. It keeps nil.
func Failed(err error) error {
	if err == nil {
		return nil
	}
	return failed{err}
}

// Told marks an error that the user has seen already.
func Told(err error) error { return told{err} }

// Report writes the message, if one is due, and returns the status.
func Report(stderr io.Writer, err error) int {
	if err == nil {
		return 0
	}
	if _, seen := errors.AsType[told](err); !seen {
		fmt.Fprintln(stderr, "weir:", err)
	}
	if _, began := errors.AsType[failed](err); began {
		return StatusFailed
	}
	return StatusRefused
}
