package filesystem

import (
	"os"

	"golang.org/x/sys/unix"
)

// writeBack starts writing each block of a file to disk as it fills, so that the sync at a checkpoint has little left.
func writeBack(file *os.File, from, to int64) {
	const block = 4 << 20
	if from, to = from/block*block, to/block*block; to > from {
		_ = unix.SyncFileRange(int(file.Fd()), from, to-from, unix.SYNC_FILE_RANGE_WRITE) // only a hint
	}
}
