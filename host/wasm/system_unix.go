//go:build unix

package wasm

import (
	"io/fs"
	"os"
	"syscall"
)

// reserve keeps a module's memory out of Go's heap, whose collector would pace itself by all that is reserved.
func reserve(size int) ([]byte, error) {
	return syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
}

func release(memory []byte) { _ = syscall.Munmap(memory) }

func private(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid() && info.Mode()&0o022 == 0
}
