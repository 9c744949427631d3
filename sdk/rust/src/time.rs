//! Dates and times. Those of the standard library cannot be used in a module, which has no system to ask.

use crate::value::scalar;
use std::ops::{Add, Sub};
use std::time::Duration;

const MICROS_PER_DAY: i64 = 86_400_000_000;

/// A point in time: SQL's TIMESTAMP_LTZ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(i64);

/// A reading of a wall clock, in no time zone: SQL's TIMESTAMP. It converts to and from an [`Instant`] as if it were UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

/// SQL's TIME.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TimeOfDay(i64);

/// SQL's DATE.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(i32);

macro_rules! in_microseconds {
    ($ty:ident, $kind:literal, $origin:literal) => {
        scalar!('a, $ty, $kind, 8, |time, to| time.0.write(to), |from| Self(i64::read(from)));

        impl $ty {
            #[doc = concat!("Takes microseconds since ", $origin, ".")]
            pub const fn from_micros(micros: i64) -> Self {
                Self(micros)
            }

            #[doc = concat!("Takes milliseconds since ", $origin, ".")]
            #[track_caller]
            pub const fn from_millis(millis: i64) -> Self {
                // In WebAssembly a checked product of two i64s is a call.
                assert!(millis.unsigned_abs() <= i64::MAX as u64 / 1000, "the time is out of range");
                Self(millis.wrapping_mul(1000))
            }

            #[doc = concat!("Returns the microseconds since ", $origin, ".")]
            pub const fn micros(self) -> i64 {
                self.0
            }

            #[doc = concat!("Returns the whole milliseconds since ", $origin, ".")]
            pub const fn millis(self) -> i64 {
                self.0.div_euclid(1000)
            }

            /// Returns the time that has passed since `earlier`, or `None` if that is later.
            pub fn since(self, earlier: Self) -> Option<Duration> {
                (self >= earlier).then(|| Duration::from_micros(self.0.abs_diff(earlier.0)))
            }
        }

        impl Add<Duration> for $ty {
            type Output = Self;
            #[track_caller]
            fn add(self, by: Duration) -> Self {
                Self((i128::from(self.0) + by.as_micros() as i128).try_into().expect("the time is out of range"))
            }
        }

        impl Sub<Duration> for $ty {
            type Output = Self;
            #[track_caller]
            fn sub(self, by: Duration) -> Self {
                Self((i128::from(self.0) - by.as_micros() as i128).try_into().expect("the time is out of range"))
            }
        }
    };
}

in_microseconds!(Instant, "instant", "1970 in UTC");
in_microseconds!(Timestamp, "timestamp", "1970");
in_microseconds!(TimeOfDay, "time", "midnight");
scalar!('a, Date, "date", 4, |date, to| date.0.write(to), |from| Self(i32::read(from)));

impl From<Timestamp> for Instant {
    fn from(time: Timestamp) -> Self {
        Self(time.0)
    }
}

impl From<Instant> for Timestamp {
    fn from(time: Instant) -> Self {
        Self(time.0)
    }
}

impl Timestamp {
    /// Returns the day.
    pub const fn date(self) -> Date {
        Date(self.0.div_euclid(MICROS_PER_DAY) as i32)
    }

    /// Returns the time within the day.
    pub const fn time_of_day(self) -> TimeOfDay {
        TimeOfDay(self.0.rem_euclid(MICROS_PER_DAY))
    }
}

impl Date {
    /// Takes days since 1970-01-01.
    pub const fn from_days(days: i32) -> Self {
        Self(days)
    }

    /// Returns the days since 1970-01-01.
    pub const fn days(self) -> i32 {
        self.0
    }

    /// Returns a day of the Gregorian calendar, if there is such a day.
    pub fn from_ymd(year: i32, month: u32, day: u32) -> Option<Self> {
        let (year, month) = (i64::from(year), i64::from(month));
        let days = first_of(year, month) + i64::from(day) - 1;
        let exists = (1..=12).contains(&month) && day > 0 && days < first_of(year, month + 1);
        days.try_into().ok().filter(|_| exists).map(Self)
    }

    /// Returns the year, the month from 1 and the day from 1.
    pub fn ymd(self) -> (i32, u32, u32) {
        const DAYS_IN_400_YEARS: i64 = 146_097;
        let days = i64::from(self.0);
        // The guess, in months since 1970, is right or one too high.
        let mut month = ((days + 4) * 4800).div_euclid(DAYS_IN_400_YEARS);
        while first_of(1970, month + 1) > days {
            month -= 1;
        }
        let day = days - first_of(1970, month + 1) + 1;
        (1970 + month.div_euclid(12) as i32, month.rem_euclid(12) as u32 + 1, day as u32)
    }

    /// Returns a time on this day.
    #[track_caller]
    pub fn at(self, time: TimeOfDay) -> Timestamp {
        let micros = i128::from(self.0) * i128::from(MICROS_PER_DAY) + i128::from(time.0);
        Timestamp(micros.try_into().expect("the time is out of range"))
    }
}

/// Returns the days from 1970 to the first of a month, which may lie outside 1 to 12.
fn first_of(year: i64, month: i64) -> i64 {
    // In a year that starts in March the leap day comes last.
    const STARTS_FROM_MARCH: [i64; 12] = [0, 31, 61, 92, 122, 153, 184, 214, 245, 275, 306, 337];
    const MARCH_OF_YEAR_0: i64 = -719_468;
    let (year, month) = (year + (month - 3).div_euclid(12), (month - 3).rem_euclid(12));
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    MARCH_OF_YEAR_0 + 365 * year + leap_days + STARTS_FROM_MARCH[month as usize]
}
