package record

import (
	"bytes"
	"encoding/binary"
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

// usualTimestamp reads 2020-12-30 12:13:14, with up to six digits of a second and a Z or not. It takes eight bytes
// at a time, and leaves anything else to a timeScanner.
func usualTimestamp(text []byte) (micros int64, zoned, ok bool) {
	const whole, longest = len("2020-12-30 12:13:14"), len("2020-12-30 12:13:14.123456")
	if zoned = len(text) > whole && text[len(text)-1] == 'Z'; zoned {
		text = text[:len(text)-1]
	}
	if len(text) < whole || len(text) > longest {
		return 0, false, false
	}
	// Each word loses the separators that it should have, and then is all digits.
	const dashes, colons = ('-'^'0')<<32 | ('-'^'0')<<56, (':'^'0')<<16 | (':'^'0')<<40
	const dashPlaces, colonPlaces = 0xff<<32 | 0xff<<56, 0xff<<16 | 0xff<<40
	date, clock := binary.LittleEndian.Uint64(text)^dashes, binary.LittleEndian.Uint64(text[11:])^colons
	day := uint64(binary.LittleEndian.Uint16(text[8:])) | zeros<<16&(1<<64-1)
	faults := NonDigits(date) | NonDigits(day) | NonDigits(clock) | (date^zeros)&dashPlaces | (clock^zeros)&colonPlaces
	if places := len(text) - whole - 1; places > 0 && text[whole] == '.' {
		fraction := (binary.LittleEndian.Uint64(text[len(text)-8:])^zeros)>>((64-8*places)&63)<<16 ^ zeros
		micros, faults = EightDigits(fraction), faults|NonDigits(fraction)
	} else if places >= 0 {
		return 0, false, false
	}
	date, clock = digitPairs(date), digitPairs(clock)
	year, month, dayOfMonth := int64(date&0xff*100+date>>16&0xff), int64(date>>40&0xff), int64(digitPairs(day)&0xff)
	hour, minute, second := int64(clock&0xff), int64(clock>>24&0xff), int64(clock>>48&0xff)
	days := daysSinceEpoch(year, month, dayOfMonth)
	ok = faults == 0 && (text[10] == ' ' || text[10] == 'T') && isDate(year, month, dayOfMonth, days) && hour < 24 && minute < 60 && second < 60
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
	digits := PaddedDigits(uint32(max(year, -year)%10000*10000 + int(month)*100 + day))
	switch {
	case year < 0:
		dst = appendPadded(append(dst, '-'), uint64(-year), 4)
	case year > 9999:
		dst = appendPadded(append(dst, '+'), uint64(year), 4)
	default:
		dst = binary.LittleEndian.AppendUint32(dst, uint32(digits))
	}
	return appendWord(dst, '-'|digits>>32&0xffff<<8|'-'<<24|digits>>48<<32, len("-12-30"))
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
	seconds, fraction := uint32(uint64(micros)/microsPerSecond), uint32(uint64(micros)%microsPerSecond)
	// The three numbers lie where they will stand, and are split into tens and ones at once.
	parts := uint64(seconds/3600) | uint64(seconds/60%60)<<24 | uint64(seconds%60)<<48
	tens := parts * 103 >> 10 & (0xf | 0xf<<24 | 0xf<<48)
	dst = appendWord(dst, tens|(parts-10*tens)<<8|zeros|':'<<16|':'<<40, len("12:13:14"))
	switch {
	case digits == localDigits && micros%microsPerMinute == 0:
		return dst[:len(dst)-len(":14")]
	case digits == 0 || digits < 0 && fraction == 0:
		return dst
	}
	spread := spreadDigits(fraction) >> 16
	switch {
	case digits == FewestDigits:
		digits = significant(spread)
	case digits < 0:
		digits = (significant(spread) + 2) / 3 * 3
	}
	if dst = appendWord(dst, '.'|(spread|zeros)<<8, 1+min(digits, 6)); digits > 6 {
		dst = append(dst, "000"[:min(digits-6, 3)]...)
	}
	return dst
}

// AppendTimestamp spells a wall-clock time as a date, a separator and a time.
func AppendTimestamp(dst []byte, micros int64, separator byte, digits int) []byte {
	days, clock := micros/microsPerDay, micros%microsPerDay
	if clock < 0 {
		days, clock = days-1, clock+microsPerDay
	}
	return AppendTime(append(AppendDate(dst, days), separator), clock, digits)
}
