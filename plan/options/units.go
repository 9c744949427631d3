package options

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var durationUnits = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond,
	"ms": time.Millisecond, "milli": time.Millisecond, "millis": time.Millisecond,
	"millisecond": time.Millisecond, "milliseconds": time.Millisecond,
	"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": day, "day": day, "days": day,
}

// ParseDuration reads a duration in Flink's spelling ("5 s", "30min", "1 d") or Go's ("1h30m").
// As in Flink, a bare number is milliseconds.
func ParseDuration(s string) (time.Duration, error) {
	if _, unit := splitUnit(s); unit == "" && s != "" {
		s += "ms"
	}
	return ParseExactDuration(s)
}

// ParseExactDuration is ParseDuration for the command line, where any number but zero needs its unit.
func ParseExactDuration(s string) (time.Duration, error) {
	number, unit := splitUnit(s)
	if n, ok := scale(number, int64(durationUnits[unit])); ok {
		return time.Duration(n), nil
	}
	if d, err := time.ParseDuration(s); err == nil && d >= 0 {
		return d, nil
	}
	return 0, fmt.Errorf("%q is not a duration such as 500ms, 5s, 10m, 2h or 1d", s)
}

// FormatDuration spells d in the largest unit that divides it.
func FormatDuration(d time.Duration) string {
	for _, unit := range []string{"d", "h", "m", "s", "ms"} {
		if size := durationUnits[unit]; d != 0 && d%size == 0 {
			return strconv.FormatInt(int64(d/size), 10) + unit
		}
	}
	return d.String()
}

var sizeUnits = map[string]int64{
	"": 1, "b": 1, "bytes": 1, "k": 1 << 10, "kb": 1 << 10, "kib": 1 << 10, "m": 1 << 20, "mb": 1 << 20, "mib": 1 << 20,
	"g": 1 << 30, "gb": 1 << 30, "gib": 1 << 30, "t": 1 << 40, "tb": 1 << 40, "tib": 1 << 40,
}

// ParseSize reads a number of bytes such as "128MB". As in Flink, the units are powers of 1024.
func ParseSize(s string) (int64, error) {
	number, unit := splitUnit(s)
	if n, ok := scale(number, sizeUnits[unit]); ok {
		return n, nil
	}
	return 0, fmt.Errorf("%q is not a size such as 64KB, 128MB or 2GB", s)
}

// FormatSize spells a number of bytes for people.
func FormatSize(bytes int64) string {
	size, units := float64(bytes), []string{"B", "KB", "MB", "GB", "TB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + " " + units[0]
}

func splitUnit(s string) (number, unit string) {
	unit = strings.TrimLeft(s, "0123456789.")
	return s[:len(s)-len(unit)], strings.ToLower(strings.TrimSpace(unit))
}

func scale(number string, unit int64) (int64, bool) {
	if whole, err := strconv.ParseInt(number, 10, 64); err == nil && unit > 0 {
		return whole * unit, whole <= math.MaxInt64/unit
	}
	f, err := strconv.ParseFloat(number, 64)
	f = math.Round(f * float64(unit))
	return int64(f), err == nil && unit > 0 && f < math.MaxInt64
}
