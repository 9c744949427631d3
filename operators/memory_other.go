//go:build !linux

package operators

import "errors"

func preferHugePages([]byte) {}

func remap([]byte, int) ([]byte, error) { return nil, errors.ErrUnsupported }
