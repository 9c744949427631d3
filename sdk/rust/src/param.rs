//! The types of parameters.

use std::time::Duration;

/// A type that `--param NAME=VALUE` can give: a `String`, `bool`, number or `Duration`, or one of your own.
pub trait Param: Sized {
    /// Ends the sentence "the value must be".
    const EXPECTED: &'static str;
    /// Reads the value.
    fn parse(text: &str) -> Option<Self>;
    /// Spells a default, for `weir inspect`.
    fn spell(&self) -> String;
}

macro_rules! parsed {
    ($expected:literal: $($ty:ty),*) => {$(
        impl Param for $ty {
            const EXPECTED: &'static str = $expected;
            fn parse(text: &str) -> Option<Self> {
                text.parse().ok()
            }
            fn spell(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

parsed!("text": String);
parsed!("true or false": bool);
parsed!("an integer": i32, i64);
parsed!("an integer that is not negative": u32, u64, usize);
parsed!("a number": f32, f64);

const SECOND: u128 = 1_000_000_000;
const UNITS: [(&str, u128); 6] =
    [("h", 3600 * SECOND), ("m", 60 * SECOND), ("s", SECOND), ("ms", 1_000_000), ("us", 1000), ("ns", 1)];

impl Param for Duration {
    const EXPECTED: &'static str = "a duration such as 500ms, 30s or 1h30m";

    fn parse(text: &str) -> Option<Self> {
        if text == "0" {
            return Some(Self::ZERO);
        }
        let in_number = |c: char| c.is_ascii_digit() || c == '.';
        let (mut rest, mut nanos) = (text, 0u128);
        loop {
            let (number, after) = rest.split_at(rest.find(|c| !in_number(c))?);
            let (unit, after) = after.split_at(after.find(in_number).unwrap_or(after.len()));
            let unit = UNITS.iter().find(|known| known.0 == unit)?.1;
            let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
            let digits: u64 = [whole, fraction].concat().parse().ok()?;
            nanos = nanos.checked_add(u128::from(digits) * unit / 10u128.checked_pow(fraction.len() as u32)?)?;
            if after.is_empty() {
                return nanos.try_into().ok().map(Self::from_nanos);
            }
            rest = after;
        }
    }

    fn spell(&self) -> String {
        let nanos = self.as_nanos();
        let (name, unit) =
            UNITS.into_iter().find(|unit| nanos > 0 && nanos.is_multiple_of(unit.1)).unwrap_or(("s", SECOND));
        format!("{}{name}", nanos / unit)
    }
}
