//go:build !amd64 && !arm64

package operators

func prefetchToRead([]uintptr)  {}
func prefetchToWrite([]uintptr) {}
