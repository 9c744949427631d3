//go:build !unix

package wasm

import "io/fs"

func reserve(size int) ([]byte, error) { return make([]byte, size), nil }

func release([]byte) {}

// private relies on the access list of the user's profile, which the cache inherits.
func private(fs.FileInfo) bool { return true }
