//! The kinds of window.

use crate::json::Object;
use std::time::Duration;

/// Says how each key's rows are cut into windows.
#[derive(Clone)]
#[must_use]
pub struct Windows(pub(crate) Object);

impl Windows {
    /// Windows of one size that follow each other.
    pub fn tumble(size: Duration) -> Self {
        Self(Object::kind("tumble").with("size", millis(size)))
    }

    /// Windows of one size, of which one starts at each multiple of `slide`.
    pub fn hop(size: Duration, slide: Duration) -> Self {
        Self(Object::kind("hop").with("size", millis(size)).with("slide", millis(slide)))
    }

    /// Windows that end when a key has had no row for the length of `gap`.
    pub fn session(gap: Duration) -> Self {
        Self(Object::kind("session").with("size", millis(gap)))
    }

    /// Windows of so many rows.
    pub fn count(rows: u32) -> Self {
        Self(Object::kind("count").with("size", rows))
    }

    /// Shifts the starts of tumbling or hopping windows to later. Days that start at midnight in UTC+8 are 16 hours on.
    pub fn offset(self, by: Duration) -> Self {
        Self(self.0.with("offset", millis(by)))
    }

    /// Keeps a window open for so long after it has fired. Each row that comes then fires it again.
    pub fn allowed_lateness(self, lateness: Duration) -> Self {
        Self(self.0.with("lateness", millis(lateness)))
    }
}

pub fn millis(duration: Duration) -> i64 {
    let millis = i64::try_from(duration.as_millis()).unwrap_or(i64::MAX);
    assert!(duration.subsec_nanos() % 1_000_000 == 0, "{duration:?} is not a whole number of milliseconds");
    millis
}
