package operators

import "golang.org/x/sys/unix"

func preferHugePages(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) } // only a hint

func remap(b []byte, size int) ([]byte, error) { return unix.Mremap(b, size, unix.MREMAP_MAYMOVE) }
