//! The kinds of window.

use crate::json::Object;
use std::time::Duration;

/// Says how each key's rows are cut into windows.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Windows {
    kind: &'static str,
    size: i64,
    slide: i64,
    offset: i64,
    lateness: i64,
}

impl Windows {
    fn new(kind: &'static str, size: i64) -> Self {
        Self { kind, size, slide: 0, offset: 0, lateness: 0 }
    }

    /// Windows of one size that follow each other.
    pub fn tumble(size: Duration) -> Self {
        Self::new("tumble", millis(size))
    }

    /// Windows of one size, of which one starts at each multiple of `slide`.
    pub fn hop(size: Duration, slide: Duration) -> Self {
        Self { slide: millis(slide), ..Self::new("hop", millis(size)) }
    }

    /// Windows that end when a key has had no row for the length of `gap`.
    pub fn session(gap: Duration) -> Self {
        Self::new("session", millis(gap))
    }

    /// Windows of so many rows.
    pub fn count(rows: u32) -> Self {
        Self::new("count", rows.into())
    }

    /// Shifts the starts of tumbling or hopping windows to later. Days that start at midnight in UTC+8 are 16 hours on.
    pub fn offset(self, by: Duration) -> Self {
        Self { offset: millis(by), ..self }
    }

    /// Keeps a window open for so long after it has fired. Each row that comes then fires it again.
    pub fn allowed_lateness(self, lateness: Duration) -> Self {
        Self { lateness: millis(lateness), ..self }
    }

    pub(crate) fn describe(self) -> Object {
        let Self { kind, size, slide, offset, lateness } = self;
        Object::kind(kind).with("size", size).with("slide", slide).with("offset", offset).with("lateness", lateness)
    }
}

pub fn millis(duration: Duration) -> i64 {
    assert!(duration.subsec_nanos().is_multiple_of(1_000_000), "{duration:?} is not a whole number of milliseconds");
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}
