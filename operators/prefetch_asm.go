//go:build amd64 || arm64

package operators

//go:noescape
func prefetchToRead(addresses []uintptr)

//go:noescape
func prefetchToWrite(addresses []uintptr)
