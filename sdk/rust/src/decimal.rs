//! Exact numbers.

use crate::json::Object;
use crate::layout::Layout;
use crate::value::{Reader, Value, Writer};
use std::fmt::{self, Debug, Display};
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};
use std::str::FromStr;

/// SQL's DECIMAL: an exact number of `PRECISION` digits, up to 38, of which `SCALE` follow the point.
///
/// The result of an operator has the type of its left side, and is rounded half up. One that does not fit panics, and
/// so fails the record; [`cast`](Self::cast) first to make room.
///
/// ```
/// use weir::Decimal;
///
/// let price: Decimal<10, 2> = "19.99".parse()?;
/// let rate: Decimal<4, 3> = "1.075".parse()?;
/// assert_eq!((price * rate).to_string(), "21.49");
/// # Ok::<(), weir::ParseDecimalError>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Decimal<const PRECISION: u32 = 38, const SCALE: u32 = 18>(i128);

impl<const P: u32, const S: u32> Decimal<P, S> {
    const LIMIT: u128 = {
        assert!(P >= 1 && P <= 38 && S <= P, "a decimal has 1 to 38 digits, and its scale is among them");
        10u128.pow(P)
    };
    const ONE: u128 = 10u128.pow(S);

    /// Returns `digits` / 10^`SCALE`.
    #[track_caller]
    pub fn from_digits(digits: i128) -> Self {
        Self::fit(digits < 0, Some(digits.unsigned_abs()))
    }

    /// Returns the number × 10^`SCALE`.
    pub fn digits(self) -> i128 {
        self.0
    }

    /// Converts to another precision and scale, rounding half up.
    #[track_caller]
    pub fn cast<const Q: u32, const T: u32>(self) -> Decimal<Q, T> {
        Decimal::fit(self.0 < 0, scale(self.0.unsigned_abs(), Decimal::<Q, T>::ONE, Self::ONE))
    }

    /// Returns a float that is near the number.
    pub fn to_f64(self) -> f64 {
        self.0 as f64 / Self::ONE as f64
    }

    fn checked(is_negative: bool, magnitude: Option<u128>) -> Option<Self> {
        let digits = magnitude.filter(|&magnitude| magnitude < Self::LIMIT)? as i128;
        Some(Self(if is_negative { -digits } else { digits }))
    }

    #[track_caller]
    fn fit(is_negative: bool, magnitude: Option<u128>) -> Self {
        let Some(number) = Self::checked(is_negative, magnitude) else {
            panic!("the number does not fit in DECIMAL({P}, {S})");
        };
        number
    }
}

/// Returns `n` × `by` / `over`, rounded half up, if that fits. `over` is below 2^127; the product may have 256 bits.
fn scale(n: u128, by: u128, over: u128) -> Option<u128> {
    // These are numbers divided by `over`, as quotient and remainder.
    let add = |a: (u128, u128), b: (u128, u128)| {
        let carries = a.1 + b.1 >= over;
        Some((a.0.checked_add(b.0)?.checked_add(carries.into())?, a.1 + b.1 - if carries { over } else { 0 }))
    };
    let (quotient, rest) = match n.checked_mul(by) {
        Some(product) => (product / over, product % over),
        None => {
            let n = (n / over, n % over);
            (0..=by.ilog2()).rev().try_fold((0, 0), |product, bit| {
                add(add(product, product)?, if by >> bit & 1 == 1 { n } else { (0, 0) })
            })?
        }
    };
    quotient.checked_add((rest >= over - rest).into())
}

impl<const P: u32, const S: u32> From<i64> for Decimal<P, S> {
    #[track_caller]
    fn from(n: i64) -> Self {
        Self::fit(n < 0, Self::ONE.checked_mul(n.unsigned_abs().into()))
    }
}

impl<const P: u32, const S: u32> Neg for Decimal<P, S> {
    type Output = Self;
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl<const P: u32, const S: u32> Add for Decimal<P, S> {
    type Output = Self;
    #[track_caller]
    fn add(self, other: Self) -> Self {
        Self::from_digits(self.0.saturating_add(other.0))
    }
}

impl<const P: u32, const S: u32> Sub for Decimal<P, S> {
    type Output = Self;
    #[track_caller]
    fn sub(self, other: Self) -> Self {
        Self::from_digits(self.0.saturating_sub(other.0))
    }
}

impl<const P: u32, const S: u32> AddAssign for Decimal<P, S> {
    #[track_caller]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<const P: u32, const S: u32> SubAssign for Decimal<P, S> {
    #[track_caller]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl<const P: u32, const S: u32, const Q: u32, const T: u32> Mul<Decimal<Q, T>> for Decimal<P, S> {
    type Output = Self;
    #[track_caller]
    fn mul(self, other: Decimal<Q, T>) -> Self {
        let product = scale(self.0.unsigned_abs(), other.0.unsigned_abs(), Decimal::<Q, T>::ONE);
        Self::fit((self.0 < 0) != (other.0 < 0), product)
    }
}

impl<const P: u32, const S: u32, const Q: u32, const T: u32> Div<Decimal<Q, T>> for Decimal<P, S> {
    type Output = Self;
    #[track_caller]
    fn div(self, other: Decimal<Q, T>) -> Self {
        assert!(other.0 != 0, "a decimal is divided by zero");
        let quotient = scale(self.0.unsigned_abs(), Decimal::<Q, T>::ONE, other.0.unsigned_abs());
        Self::fit((self.0 < 0) != (other.0 < 0), quotient)
    }
}

impl<const P: u32, const S: u32> Display for Decimal<P, S> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (whole, fraction) = (self.0.unsigned_abs() / Self::ONE, self.0.unsigned_abs() % Self::ONE);
        let text = if S == 0 { whole.to_string() } else { format!("{whole}.{fraction:00$}", S as usize) };
        f.pad_integral(self.0 >= 0, "", &text)
    }
}

impl<const P: u32, const S: u32> Debug for Decimal<P, S> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Display::fmt(self, f)
    }
}

/// Says that a text is not a number, or is too large for its type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseDecimalError(String);

impl Display for ParseDecimalError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ParseDecimalError {}

impl<const P: u32, const S: u32> FromStr for Decimal<P, S> {
    type Err = ParseDecimalError;

    /// Reads a number such as `-12.50`, rounding half up.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = || whole.bytes().chain(fraction.bytes());
        let magnitude = || {
            let mut kept = digits().chain(std::iter::repeat(b'0')).take(whole.len() + S as usize);
            let n = kept.try_fold(0u128, |n, digit| n.checked_mul(10)?.checked_add((digit - b'0').into()))?;
            n.checked_add((fraction.as_bytes().get(S as usize) >= Some(&b'5')).into())
        };
        let is_number = digits().next().is_some() && digits().all(|digit| digit.is_ascii_digit());
        Self::checked(text.starts_with('-'), is_number.then(magnitude).flatten())
            .ok_or_else(|| ParseDecimalError(format!("{text:?} is not a DECIMAL({P}, {S})")))
    }
}

unsafe impl<'a, const P: u32, const S: u32> Value<'a> for Decimal<P, S> {
    const SIZE: usize = 24;

    fn layout(_: u32) -> Layout {
        Object::kind("decimal").with("precision", P).with("scale", S).into()
    }

    #[inline]
    fn write(&self, to: &mut Writer) {
        (self.0 as u64, (self.0 >> 64) as i64, i64::from(S)).write(to);
    }

    #[inline]
    fn read(from: &mut Reader<'a>) -> Self {
        // What the host writes, and what `write` does, has the type's own scale.
        let (low, high, _scale) = <(u64, i64, i64)>::read(from);
        Self(i128::from(high) << 64 | i128::from(low))
    }
}
