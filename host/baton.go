package host

import "context"

// baton is a lock or a signal whose wait can be given up. It has room for one value.
type baton chan struct{}

func (b baton) put() { b <- struct{}{} }

// take reports whether it got the baton before ctx ended.
func (b baton) take(ctx context.Context) bool {
	select {
	case <-b:
		return true
	case <-ctx.Done():
		return false
	}
}
