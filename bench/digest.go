package main

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"
)

// A digest stands for a set of rows, byte for byte, in any order.
type digest struct {
	Rows    int
	Sum     uint64
	Example string // the row with the lowest hash, to show how two outputs differ
	lowest  uint64
}

func (d *digest) add(row []byte) {
	hash := xxh3.Hash(row)
	if d.Rows == 0 || hash < d.lowest {
		d.Example, d.lowest = string(row), hash
	}
	d.Rows++
	d.Sum += hash
}

func (d digest) String() string {
	return fmt.Sprintf("%d rows with digest %016x, such as %s", d.Rows, d.Sum, d.Example)
}

var errNoResults = errors.New("the job gave no results")

// digestFiles digests the lines of a file, or of all files in a folder.
func digestFiles(root string) (d digest, err error) {
	if err = eachLine(root, d.add); err == nil && d.Rows == 0 {
		err = errNoResults
	}
	return d, err
}

func eachLine(root string, visit func(line []byte)) error {
	buffer := make([]byte, 4<<20)
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return scanLines(path, buffer, visit)
	})
}

func scanLines(path string, buffer []byte, visit func(line []byte)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(buffer, len(buffer))
	for lines.Scan() {
		visit(lines.Bytes())
	}
	return lines.Err()
}
