// Package replay takes the original records out of dead letters.
package replay

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/weirstream/weir/host"
)

// Run writes the records that can be fed back in, one to a line, under their header if they had one.
// It notes how many cannot.
func Run(letters io.Reader, out, notes io.Writer) error {
	written, left, err := write(letters, out)
	if err == nil && left > 0 {
		fmt.Fprintf(notes, "weir: wrote %d records, and left out %d letters whose records are partly in the results\n", written, left)
	}
	return err
}

func write(letters io.Reader, out io.Writer) (written, left int, err error) {
	w := bufio.NewWriter(out)
	// A fault must not leave the reader with half a record.
	defer func() { err = errors.Join(err, w.Flush()) }()
	decoder := json.NewDecoder(letters)
	var header string
	for {
		var l host.Letter
		if err := decoder.Decode(&l); errors.Is(err, io.EOF) {
			return written, left, nil
		} else if err != nil || l.Step == "" {
			return written, left, errors.Join(fmt.Errorf("letter %d is not one of weir's dead letters", written+left+1), err)
		}
		if !l.Replay {
			left++
			continue
		}
		if written == 0 && l.Header != "" {
			header = l.Header
			fmt.Fprintln(w, strings.TrimRight(header, "\r\n"))
		} else if l.Header != header {
			return written, left, fmt.Errorf("%s had another header than the letters before it; replay the two kinds apart", l.Place)
		}
		record := l.Original()
		// A broker's message of JSON may span lines, and here a line is a record.
		if compact := new(bytes.Buffer); bytes.ContainsRune(record, '\n') && json.Compact(compact, record) == nil {
			record = compact.Bytes()
		}
		fmt.Fprintf(w, "%s\n", record)
		written++
	}
}
