package sdk

import "time"

// Null is a value that may be NULL, as a pointer is, but costs no allocation.
type Null[T any] struct {
	Value T
	Valid bool
}

// Some returns a value that is not NULL.
func Some[T any](value T) Null[T] { return Null[T]{value, true} }

func (Null[T]) isNull() {}

type nullable interface{ isNull() }

var _ nullable = Null[bool]{}

// Timestamp is SQL's TIMESTAMP: a wall-clock time, in microseconds since 1970 as if it were UTC.
// A time.Time field is an instant, TIMESTAMP_LTZ.
type Timestamp int64

// TimestampOf returns the wall-clock time of t in UTC.
func TimestampOf(t time.Time) Timestamp { return Timestamp(t.UnixMicro()) }

// Time returns the timestamp as a time in UTC.
func (t Timestamp) Time() time.Time { return time.UnixMicro(int64(t)).UTC() }

// Date is SQL's DATE, in days since 1970-01-01.
type Date int32

const secondsPerDay = 24 * 60 * 60

// DateOf returns the date of t in its own zone.
func DateOf(t time.Time) Date {
	year, month, day := t.Date()
	return Date(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
}

// Time returns the start of the day in UTC.
func (d Date) Time() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

// TimeOfDay is SQL's TIME, in microseconds since midnight.
type TimeOfDay int64

// Change says what a row of a changelog does. If the input's struct has a field of this type, the module takes each
// change as data and emits inserts. If an output's struct has one, that field sets the row's change.
type Change string

// The changes. The zero of Change is an insert too.
const (
	Insert       Change = "+I"
	UpdateBefore Change = "-U"
	UpdateAfter  Change = "+U"
	Delete       Change = "-D"
)

// Retracts reports whether the row takes back an earlier one.
func (c Change) Retracts() bool { return c == UpdateBefore || c == Delete }
