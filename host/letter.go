package host

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/weirstream/weir/connectors"
)

// Letter is a dead letter, as it is written: one line of JSON.
type Letter struct {
	// Place is where the record came from, if the row still stands for one.
	Place string `json:"place,omitempty"`
	Step  string `json:"step"`
	Cause string `json:"cause"`
	Late  bool   `json:"late,omitempty"`
	// Replay says that nothing of the record is in any result, so it can be fed back in.
	Replay bool `json:"replay"`
	// Record has the original bytes, or Base64 if they are not UTF-8. Header is what stood at the top of its file.
	Record *string `json:"record,omitempty"`
	Base64 []byte  `json:"record_base64,omitempty"`
	Header string  `json:"header,omitempty"`
	// Row is the step's input, where the record cannot be fed back in.
	Row json.RawMessage `json:"row,omitempty"`
}

// Original returns the bytes of the record.
func (l *Letter) Original() []byte {
	if l.Record != nil {
		return []byte(*l.Record)
	}
	return l.Base64
}

func (l *Letter) setOriginal(o connectors.Original) {
	l.Place, l.Header = o.Place, string(o.Header)
	if o.Derived && o.Data == nil {
		return
	}
	if text := string(o.Data); utf8.ValidString(text) {
		l.Record = &text
	} else {
		l.Base64 = []byte(text)
	}
}

func (l *Letter) encode() ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(l)
	return bytes.TrimSuffix(line.Bytes(), []byte("\n")), err
}

// letter is a Letter with its place in the order of its chunk.
type letter struct {
	Letter
	origin, node int
	fromRecord   bool
	// withBroker says that the source's broker keeps the record, so the letter is only counted.
	withBroker bool
}

// repeatedBytes is the size up to which a record stands in each of its letters. Repeating any would take memory and
// disk by the square of its size, when many of its rows fail.
const repeatedBytes = 1 << 10

// completeLetters puts a chunk's letters in order, and gives them their records.
func completeLetters(letters []letter, records connectors.Records) {
	slices.SortStableFunc(letters, func(a, b letter) int { return cmp.Or(a.origin-b.origin, a.node-b.node) })
	var original connectors.Original
	described, replayed := -1, -1
	for i := range letters {
		l := &letters[i]
		// A record's rows can fail in several batches or steps. It is fed back in once.
		if l.Replay = l.Replay && l.origin != replayed; l.Replay {
			replayed = l.origin
		}
		switch {
		case !l.fromRecord:
		case l.origin != described:
			original, described = records.Describe(l.origin), l.origin
			l.setOriginal(original)
		case l.Replay || len(original.Data) <= repeatedBytes:
			l.setOriginal(original)
		default:
			l.Place = original.Place
		}
	}
}
