// Package retry is the one backoff loop of all connectors.
package retry

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"
)

const (
	firstPause   = 4 * time.Millisecond
	longestPause = time.Second
	// A hiccup shorter than this is routine, and is not logged.
	quietPeriod = 500 * time.Millisecond
	logInterval = 30 * time.Second
)

type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

// Transient marks an error as worth another attempt. It returns nil for nil.
func Transient(err error) error {
	if err == nil {
		return nil
	}
	return transientError{err}
}

// IsTransient reports whether err wraps an error marked by Transient.
func IsTransient(err error) bool {
	return errors.As(err, new(transientError))
}

// Policy says how long to go on trying. The zero value tries until its context
// ends, and logs nothing.
type Policy struct {
	// Log gets a line when an outage begins, every half minute of it, and when it ends.
	Log *slog.Logger
	// Attempts, if not zero, is the most calls made.
	Attempts int
	// Timeout, if not zero, is the time after which no further call is begun.
	Timeout time.Duration
}

// Do calls attempt until it returns anything but a transient error, pausing
// longer each time. When the policy gives up, Do returns the last error; when
// ctx ends, the context's. what names the work in log lines: "reading topic x".
func (p Policy) Do(ctx context.Context, what string, attempt func() error) error {
	began := time.Now()
	var failingSince, loggedAt time.Time
	for made, pause := 1, firstPause; ; made, pause = made+1, min(2*pause, longestPause) {
		err := attempt()
		if err == nil && !loggedAt.IsZero() {
			p.Log.Info(what+": working again", "after", time.Since(failingSince).Round(100*time.Millisecond))
		}
		switch {
		case !IsTransient(err):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case made == p.Attempts, p.Timeout > 0 && time.Since(began) >= p.Timeout:
			return err
		case made == 1:
			failingSince = time.Now()
		}
		if p.Log != nil && time.Since(failingSince) >= quietPeriod && time.Since(loggedAt) >= logInterval {
			p.Log.Warn(what+": retrying", "cause", err)
			loggedAt = time.Now()
		}
		// Jitter keeps the clients of a restarted server from arriving together.
		if err := Sleep(ctx, pause/2+rand.N(pause/2)); err != nil {
			return err
		}
	}
}

// Sleep pauses, and returns the context's error if that ends first.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
