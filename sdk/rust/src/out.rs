//! What a function gives back: rows, a value, or an error.

use crate::host;
use crate::value::{Value, Writer};
use std::fmt::Display;
use std::marker::PhantomData;

/// What a function may return: a [`Value`], or a `Result` of one with any error that displays.
///
/// An error fails the record, as a panic does: the job stops, or the record goes to the dead letters. All that the
/// record did is discarded.
#[diagnostic::on_unimplemented(
    message = "a module's function cannot return `{Self}`",
    note = "return a weir::Value, such as a struct with #[derive(weir::Row)], or a Result of one"
)]
pub trait Outcome<'a> {
    /// The value of a success.
    type Value: Value<'a>;

    /// Returns the value, or calls `fail` with the error.
    #[doc(hidden)]
    fn or_else(self, fail: impl FnOnce(&dyn Display)) -> Option<Self::Value>;
}

impl<'a, T: Value<'a>> Outcome<'a> for T {
    type Value = T;

    #[inline]
    fn or_else(self, _: impl FnOnce(&dyn Display)) -> Option<T> {
        Some(self)
    }
}

impl<'a, T: Value<'a>, E: Display> Outcome<'a> for Result<T, E> {
    type Value = T;

    #[inline]
    fn or_else(self, fail: impl FnOnce(&dyn Display)) -> Option<T> {
        self.map_err(|error| fail(&error)).ok()
    }
}

/// Returns the value, or fails the current record.
#[inline]
pub fn settle<'a, O: Outcome<'a>>(outcome: O) -> Option<O::Value> {
    #[cold]
    fn fail(error: &dyn Display) {
        host::fail(&format!("{error:#}"));
    }
    outcome.or_else(fail)
}

/// Takes the rows that a function emits.
pub struct Out<T> {
    /// The rows, in the host's layout.
    pub(crate) bytes: Vec<u8>,
    pub(crate) count: usize,
    row: PhantomData<fn(T) -> T>,
}

impl<'a, T: Value<'a>> Out<T> {
    pub(crate) fn reusing(mut bytes: Vec<u8>) -> Self {
        bytes.clear();
        Self { bytes, count: 0, row: PhantomData }
    }

    /// Adds a row.
    #[inline]
    pub fn emit(&mut self, row: T) {
        self.bytes.reserve(T::SIZE);
        let end = self.bytes.len();
        // SAFETY: the room is reserved, and `write` fills it.
        unsafe {
            row.write(&mut Writer::new(self.bytes.as_mut_ptr().add(end)));
            self.bytes.set_len(end + T::SIZE);
        }
        self.count = self.count.wrapping_add(1);
    }
}

impl<'a, T: Value<'a>> Extend<T> for Out<T> {
    #[inline]
    fn extend<Rows: IntoIterator<Item = T>>(&mut self, rows: Rows) {
        rows.into_iter().for_each(|row| self.emit(row));
    }
}
