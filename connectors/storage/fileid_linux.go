package storage

import (
	"fmt"
	"io/fs"

	"golang.org/x/sys/unix"
)

// fileID needs the time of birth, since a new file often gets the inode of one that was just removed.
func fileID(path string, _ fs.FileInfo) string {
	const wanted = unix.STATX_INO | unix.STATX_BTIME
	var stat unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, 0, wanted, &stat); err != nil || stat.Mask&wanted != wanted {
		return ""
	}
	return fmt.Sprintf("%x.%x.%x", stat.Ino, stat.Btime.Sec, stat.Btime.Nsec)
}
