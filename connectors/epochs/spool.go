package epochs

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
)

const (
	spoolMemory = 8 << 20
	lengthSize  = 4
)

// spool holds an epoch's units, each after its length. The latest are in
// memory, and any before them in a scratch file.
type spool struct {
	folder  string
	file    *os.File
	spilled int64
	memory  []byte
}

func (s *spool) size() int64 { return s.spilled + int64(len(s.memory)) }

func (s *spool) add(unit []byte) error {
	if len(s.memory) > 0 && len(s.memory)+lengthSize+len(unit) > spoolMemory {
		if err := s.spill(); err != nil {
			return fmt.Errorf("spooling rows: %w", err)
		}
	}
	if len(s.memory) > spoolMemory/32 { // In one step, since append's many would leave five times as much garbage.
		s.memory = slices.Grow(s.memory, max(spoolMemory-len(s.memory), 0))
	}
	s.memory = append(binary.BigEndian.AppendUint32(s.memory, uint32(len(unit))), unit...)
	return nil
}

func (s *spool) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.folder, "spool-"); err != nil {
			return err
		}
		// With no name, it goes with the process however that ends.
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	if _, err := s.file.WriteAt(s.memory, s.spilled); err != nil {
		return err
	}
	s.spilled, s.memory = s.size(), s.memory[:0]
	return nil
}

// reset keeps the file's pages, which are cheaper to overwrite than to allocate.
func (s *spool) reset() { s.spilled, s.memory = 0, s.memory[:0] }

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

func (s *spool) writeTo(w io.Writer) error {
	if s.spilled > 0 {
		if _, err := io.CopyBuffer(struct{ io.Writer }{w}, io.NewSectionReader(s.file, 0, s.spilled), make([]byte, 256<<10)); err != nil {
			return err
		}
	}
	_, err := w.Write(s.memory)
	return err
}

func (s *spool) readFrom(r io.Reader, size int64) error {
	for unit, err := range readUnits(r, size) {
		if err != nil {
			return err
		}
		if err := s.add(unit); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) units() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for unit, err := range readUnits(io.NewSectionReader(s.file, 0, s.spilled), s.spilled) {
			if !yield(unit, err) || err != nil {
				return
			}
		}
		for rest := s.memory; len(rest) > 0; {
			end := lengthSize + binary.BigEndian.Uint32(rest)
			if !yield(rest[lengthSize:end:end], nil) {
				return
			}
			rest = rest[end:]
		}
	}
}

func readUnits(r io.Reader, size int64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		buffered := bufio.NewReader(io.LimitReader(r, size))
		var unit []byte
		for size > 0 {
			var length uint32
			err := binary.Read(buffered, binary.BigEndian, &length)
			if size -= lengthSize + int64(length); size < 0 && err == nil {
				err = errors.New("a length is out of range")
			}
			if err == nil {
				unit = slices.Grow(unit[:0], int(length))[:length]
				_, err = io.ReadFull(buffered, unit)
			}
			if err != nil {
				yield(nil, fmt.Errorf("reading spooled rows: %w", err))
				return
			}
			if !yield(unit, nil) {
				return
			}
		}
	}
}
