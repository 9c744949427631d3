package job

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

// Replay writes the original records of the dead letters that can be fed back in, one to a line, under their header if
// they had one. It returns how many it wrote, and how many are not to be fed back.
func Replay(letters io.Reader, out io.Writer) (written, left int, err error) {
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
