//go:build !linux

package filesystem

import "os"

func writeBack(*os.File, int64, int64) {}
