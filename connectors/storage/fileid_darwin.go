package storage

import (
	"fmt"
	"io/fs"
	"syscall"
)

func fileID(_ string, info fs.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%x.%x.%x", stat.Ino, stat.Birthtimespec.Sec, stat.Birthtimespec.Nsec)
}
