package formats

import (
	"bytes"
	"time"
	"unsafe"

	"github.com/weirstream/weir/record"
)

// appendTimestamps parses the first of each run of timestamps in one minute, and of the others only the seconds.
func (r *jsonReader) appendTimestamps(v *record.Vector, tokens []token, at, width int) int {
	text := unsafe.Pointer(&r.text[0])
	for at < len(tokens) && tokens[at].kind == plainString {
		s := tokens[at].inside()
		micros, err := record.ParseTimestamp(bytesOf(r.text, s), v.Type.Kind, r.zone)
		if err != nil {
			break
		}
		micros = record.TruncateMicros(micros, v.Type.Precision)
		v.Ints, at = append(v.Ints, micros), at+width
		// The second word has the day, the hour and the minute.
		if at >= len(tokens) || wordAt(text, int(s.Start)+8) != wordAt(text, int(tokens[at].start)+9) {
			continue
		}
		var m minute
		for ok := m.learn(r.text, s, micros, v.Type, r.zone); ok && at < len(tokens) && tokens[at].kind == plainString; at += width {
			if micros, ok = m.read(text, tokens[at].inside()); !ok {
				break
			}
			v.Ints = append(v.Ints, m.start+micros)
		}
	}
	return at
}

// minute is the form of a timestamp such as 2020-12-30 12:13:14.123, with or without its fraction and a Z.
type minute struct {
	length uint32
	// words are its text. Of the last, digits masks the seconds and their fraction, and others the rest.
	words          [3]uint64
	digits, others uint64
	start          int64
}

// learn takes the form of a timestamp that has been parsed, and reports whether its seconds add to it as they stand.
func (m *minute) learn(text []byte, s record.Span, micros int64, t *record.Type, zone *time.Location) bool {
	const seconds, fraction = 0xffff << 8, 0xffffff << 32
	value := bytesOf(text, s)
	plain, zoned := bytes.CutSuffix(value, []byte("Z"))
	*m = minute{digits: seconds, others: 0xff | 0xff<<24}
	switch converted := zoned == (t.Kind == record.Timestamp) && zone != nil && zone != time.UTC; {
	case converted || len(plain) < len("2020-12-30 12:13:14") || value[13] != ':' || value[16] != ':':
		return false
	case len(plain) == len("2020-12-30 12:13:14.123") && value[19] == '.' && t.Precision >= 3:
		m.digits, m.others = seconds|fraction, ^uint64(seconds|fraction)
	case len(plain) > len("2020-12-30 12:13:14"):
		return false
	}
	at := unsafe.Pointer(&text[0])
	m.length, m.words = s.Len, *(*[3]uint64)(unsafe.Add(at, s.Start))
	own, ok := m.read(at, s)
	m.start = micros - own
	return ok
}

// read returns the microseconds of a timestamp since the start of the minute, if it is of this form.
func (m *minute) read(text unsafe.Pointer, s record.Span) (int64, bool) {
	w := (*[3]uint64)(unsafe.Add(text, s.Start))
	digits := (w[2] ^ lowBits*'0') & m.digits
	faults := (w[0] ^ m.words[0]) | (w[1] ^ m.words[1]) | (w[2]^m.words[2])&m.others | record.NonDigits(digits^lowBits*'0')
	micros := record.EightDigits(digits>>8&0xffff | digits>>32<<16)
	return micros, faults == 0 && s.Len == m.length && micros < 60_000_000
}
