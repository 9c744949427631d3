package retry_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir/connectors/retry"
)

var errDown = errors.New("server is down")

func failing(calls *int) func() error {
	return func() error {
		*calls++
		return fmt.Errorf("wrapped: %w", retry.Transient(errDown))
	}
}

func TestOnlyTransientErrorsAreRetried(t *testing.T) {
	calls := 0
	err := retry.Policy{}.Do(t.Context(), "work", func() error { calls++; return errDown })
	if !errors.Is(err, errDown) || calls != 1 {
		t.Fatalf("got %v after %d calls", err, calls)
	}
}

func TestLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		if err := (retry.Policy{Attempts: 4}).Do(t.Context(), "work", failing(&calls)); !errors.Is(err, errDown) || calls != 4 {
			t.Errorf("attempts: got %v after %d calls", err, calls)
		}
		began := time.Now()
		err := retry.Policy{Timeout: time.Minute}.Do(t.Context(), "work", failing(&calls))
		if took := time.Since(began); !errors.Is(err, errDown) || took < time.Minute || took > time.Minute+time.Second {
			t.Errorf("timeout: got %v after %v", err, took)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if err := (retry.Policy{}).Do(ctx, "work", failing(&calls)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("context: got %v", err)
		}
	})
}

func TestOutagesAreLoggedSparingly(t *testing.T) {
	for outage, want := range map[time.Duration][2]int{100 * time.Millisecond: {0, 0}, 10 * time.Second: {1, 1}, 70 * time.Second: {3, 1}} {
		synctest.Test(t, func(t *testing.T) {
			var log strings.Builder
			end := time.Now().Add(outage)
			err := retry.Policy{Log: slog.New(slog.NewTextHandler(&log, nil))}.Do(t.Context(), "work", func() error {
				if time.Now().Before(end) {
					return retry.Transient(errDown)
				}
				return nil
			})
			got := [2]int{strings.Count(log.String(), errDown.Error()), strings.Count(log.String(), "working again")}
			if err != nil || got != want {
				t.Errorf("outage of %v: got %v and this log:\n%s", outage, err, &log)
			}
		})
	}
}
