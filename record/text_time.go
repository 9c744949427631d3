package record

import (
	"bytes"
	"time"
)

const (
	microsPerSecond = 1_000_000
	microsPerMinute = 60 * microsPerSecond
	microsPerHour   = 60 * microsPerMinute
	microsPerDay    = 24 * microsPerHour
)

// ParseTimestamp reads SQL or ISO 8601 text, from 2020-12-30 to 2020-12-30T12:13:14.123456+01:00, as a value of kind
// k: Timestamp or TimestampLTZ. Text with no offset is a wall-clock time in zone, and text with one is an instant,
// which a Timestamp holds as the wall clock of zone shows it. A nil zone is UTC.
func ParseTimestamp(text []byte, k Kind, zone *time.Location) (int64, error) {
	var offset int64
	micros, zoned, usual := usualTimestamp(text)
	if !usual {
		s := timeScanner{text: trim(text)}
		if micros, offset, zoned = s.dateAndTime(); !s.done() {
			return 0, notA("a timestamp such as 2020-12-30 12:13:14.123", text)
		}
	}
	switch {
	case zoned && k == Timestamp:
		return WallClock(micros-offset, zone), nil
	case !zoned && k == TimestampLTZ:
		return Instant(micros, zone), nil
	}
	return micros - offset, nil
}

// usualTimestamp reads 2020-12-30 12:13:14, with up to six digits of a second and a Z or not. It has no branch for
// each digit, and leaves anything else to a timeScanner.
func usualTimestamp(text []byte) (micros int64, zoned, ok bool) {
	const whole, longest = len("2020-12-30 12:13:14"), len("2020-12-30 12:13:14.123456")
	if text, zoned = bytes.CutSuffix(text, []byte("Z")); len(text) < whole || len(text) > longest {
		return 0, false, false
	}
	var beyond uint32 // gets its high bits set by anything but a digit
	digit := func(c byte) int64 {
		beyond |= 9 - uint32(c-'0')
		return int64(c - '0')
	}
	t := (*[whole]byte)(text)
	year, month, day := digit(t[0])*1000+digit(t[1])*100+digit(t[2])*10+digit(t[3]), digit(t[5])*10+digit(t[6]), digit(t[8])*10+digit(t[9])
	hour, minute, second := digit(t[11])*10+digit(t[12]), digit(t[14])*10+digit(t[15]), digit(t[17])*10+digit(t[18])
	if fraction := text[whole:]; len(fraction) > 1 && fraction[0] == '.' {
		for _, c := range fraction[1:] {
			micros = micros*10 + digit(c)
		}
		micros *= int64(powersOfTen[longest-len(text)].Lo)
	} else if len(fraction) > 0 {
		return 0, false, false
	}
	days := daysSinceEpoch(year, month, day)
	ok = beyond>>31 == 0 && t[4] == '-' && t[7] == '-' && (t[10] == ' ' || t[10] == 'T') && t[13] == ':' && t[16] == ':' &&
		isDate(year, month, day, days) && hour < 24 && minute < 60 && second < 60
	return days*microsPerDay + ((hour*60+minute)*60+second)*microsPerSecond + micros, zoned, ok
}

// isDate reports whether the month has such a day. Days is what daysSinceEpoch makes of it.
func isDate(year, month, day, days int64) bool {
	return uint64(month-1) < 12 && day > 0 && (day <= 28 || days < daysSinceEpoch(year, month+1, 1))
}

// parseDate also takes a timestamp at midnight, which is how many programs save a date.
func parseDate(text []byte) (int64, error) {
	s := timeScanner{text: trim(text)}
	micros, _, _ := s.dateAndTime()
	if !s.done() || micros%microsPerDay != 0 {
		return 0, notA("a date such as 2020-12-30", text)
	}
	return micros / microsPerDay, nil
}

func parseTime(text []byte) (int64, error) {
	s := timeScanner{text: trim(text)}
	micros := s.clock()
	if !s.done() {
		return 0, notA("a time such as 12:13:14", text)
	}
	return micros, nil
}

// WallClock returns what the clocks of a zone show at an instant. Both are microseconds; a nil zone is UTC.
func WallClock(instant int64, zone *time.Location) int64 {
	if zone == nil || zone == time.UTC {
		return instant
	}
	_, offset := time.UnixMicro(instant).In(zone).Zone()
	return instant + int64(offset)*microsPerSecond
}

// Instant is the reverse of WallClock. As in Java, a time that the clocks show twice is the earlier instant, and one
// that they skip moves on by the length of the gap.
func Instant(wall int64, zone *time.Location) int64 {
	offsetAt := func(instant int64) int64 { return WallClock(instant, zone) - instant }
	early, late := wall-offsetAt(wall-microsPerDay), wall-offsetAt(wall+microsPerDay)
	if early != late && WallClock(early, zone) != wall && WallClock(late, zone) == wall {
		return late
	}
	return early
}

// TruncateMicros keeps so many digits of a second, rounding toward the past.
func TruncateMicros(micros int64, precision int) int64 {
	switch {
	case precision >= 6:
		return micros
	case precision == 3: // the usual case, spared a division
		return micros - floorMod(micros, 1000)
	}
	return micros - floorMod(micros, int64(powersOfTen[6-precision].Lo))
}

func floorMod(n, by int64) int64 {
	rest := n % by
	return rest + by&(rest>>63)
}

// timeScanner reads the parts of a time. It remembers a fault, so that its callers check once.
type timeScanner struct {
	text []byte
	at   int
	bad  bool
}

func (s *timeScanner) done() bool { return !s.bad && s.at == len(s.text) }

func (s *timeScanner) take(c byte) bool {
	if s.at < len(s.text) && s.text[s.at] == c {
		s.at++
		return true
	}
	return false
}

func (s *timeScanner) expect(c byte) {
	if !s.take(c) {
		s.bad = true
	}
}

// number reads from least to most digits, whose value is at most limit.
func (s *timeScanner) number(least, most int, limit int64) (n int64) {
	text, start := s.text, s.at
	at := start
	for end := min(start+most, len(text)); at < end && text[at]-'0' <= 9; at++ {
		n = n*10 + int64(text[at]-'0')
	}
	if s.at = at; at-start < least || n > limit {
		s.bad = true
	}
	return n
}

func (s *timeScanner) dateAndTime() (micros, offset int64, zoned bool) {
	micros = s.date() * microsPerDay
	if s.take(' ') || s.take('T') || s.take('t') {
		micros += s.clock()
		if zoned = s.at < len(s.text); zoned {
			offset = s.offset()
		}
	}
	return micros, offset, zoned
}

func (s *timeScanner) date() int64 {
	year := s.number(4, 4, 9999)
	s.expect('-')
	month := s.number(1, 2, 12)
	s.expect('-')
	day := s.number(1, 2, 31)
	days := daysSinceEpoch(year, month, day)
	if !isDate(year, month, day, days) {
		s.bad = true
	}
	return days
}

// daysSinceEpoch counts in years that start in March, so that the leap day comes last. Month 13 is the next January.
func daysSinceEpoch(year, month, day int64) int64 {
	const cycle, daysPerCycle, daysTo1970 = 400, 146_097, 719_468
	y, m := uint32(year+cycle), uint32(month-3)
	if month < 3 {
		y, m = y-1, m+12
	}
	return int64(y*365+y/4-y/100+y/400+(153*m+2)/5) + day - 1 - daysPerCycle - daysTo1970
}

func (s *timeScanner) clock() int64 {
	micros := s.number(1, 2, 23) * microsPerHour
	s.expect(':')
	micros += s.number(2, 2, 59) * microsPerMinute
	if !s.take(':') {
		return micros
	}
	micros += s.number(2, 2, 59) * microsPerSecond
	if s.take('.') || s.take(',') {
		start := s.at
		fraction := s.number(1, 6, microsPerSecond)
		micros += fraction * int64(powersOfTen[6-(s.at-start)].Lo)
		s.number(0, 3, 999)
	}
	return micros
}

func (s *timeScanner) offset() int64 {
	s.take(' ')
	if rest := s.text[s.at:]; bytes.EqualFold(rest, []byte("Z")) || string(rest) == "UTC" {
		s.at = len(s.text)
		return 0
	}
	negative := s.take('-')
	if !negative {
		s.expect('+')
	}
	micros := s.number(2, 2, 18) * microsPerHour
	if s.take(':') || s.at < len(s.text) {
		micros += s.number(2, 2, 59) * microsPerMinute
	}
	if negative {
		return -micros
	}
	return micros
}

// AppendDate spells days since the epoch as 2020-12-30.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*(microsPerDay/microsPerSecond), 0).UTC().Date()
	switch {
	case year < 0:
		dst = appendPadded(append(dst, '-'), uint64(-year), 4)
	case year > 9999:
		dst = appendPadded(append(dst, '+'), uint64(year), 4)
	default:
		dst = appendPair(appendPair(dst, uint(year)/100), uint(year)%100)
	}
	return appendPair(append(appendPair(append(dst, '-'), uint(month)), '-'), uint(day))
}

// Digits for AppendTime and AppendTimestamp, besides a fixed number from 0 up.
const (
	// FewestDigits drops the zeros that end a fraction.
	FewestDigits = -1
	// instantDigits is none, three or six, as Java's Instant prints.
	instantDigits = -2
	// localDigits also drops zero seconds, as Java's LocalTime prints.
	localDigits = -3
)

// AppendTime spells microseconds since midnight as 12:13:14.123, with so many digits of a second.
func AppendTime(dst []byte, micros int64, digits int) []byte {
	seconds, fraction := uint(micros/microsPerSecond), uint(micros%microsPerSecond)
	dst = appendPair(append(appendPair(dst, seconds/3600), ':'), seconds/60%60)
	if digits == localDigits && micros%microsPerMinute == 0 {
		return dst
	}
	dst = appendPair(append(dst, ':'), seconds%60)
	if digits == 0 || digits < 0 && fraction == 0 {
		return dst
	}
	dst = appendPair(appendPair(appendPair(append(dst, '.'), fraction/10000), fraction/100%100), fraction%100)
	switch {
	case digits == FewestDigits:
		return bytes.TrimRight(dst, "0")
	case digits < 0 && fraction%1000 == 0:
		return dst[:len(dst)-3]
	case digits < 0:
		return dst
	case digits > 6:
		return append(dst, "000"[:min(digits-6, 3)]...)
	}
	return dst[:len(dst)-6+digits]
}

// AppendTimestamp spells a wall-clock time as a date, a separator and a time.
func AppendTimestamp(dst []byte, micros int64, separator byte, digits int) []byte {
	days, clock := micros/microsPerDay, micros%microsPerDay
	if clock < 0 {
		days, clock = days-1, clock+microsPerDay
	}
	return AppendTime(append(AppendDate(dst, days), separator), clock, digits)
}

func appendPair(dst []byte, n uint) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }
