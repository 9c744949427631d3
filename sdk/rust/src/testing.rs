//! Lets `cargo test` call a module's functions, with no host.

use crate::batch::Array;
use crate::{Context, Instant, Out, Outcome, Timer, Value};

/// Returns the rows that `f` emits, as the next step would get them, or the text of the error that it fails with.
///
/// ```
/// fn split<'a>(line: &'a str, out: &mut weir::Out<&'a str>) {
///     out.extend(line.split(' '));
/// }
///
/// assert_eq!(weir::testing::collect(|out| split("to be", out)), Ok(vec!["to", "be"]));
/// ```
pub fn collect<'a, T: Value<'a>, O: Outcome<'a, Value = ()>>(
    f: impl FnOnce(&mut Out<T>) -> O,
) -> Result<Vec<T>, String> {
    let (mut out, mut failure) = (Out::reusing(Vec::new()), String::new());
    f(&mut out).or_else(|error| failure = format!("{error:#}")).ok_or(failure)?;
    let rows = Array(out.bytes.as_mut_ptr());
    // SAFETY: that many rows were emitted, and outside a module what they point to is never freed.
    Ok((0..out.count).map(|i| unsafe { rows.get(i) }).collect())
}

impl<'a, K, S, I: Value<'a>> Context<K, S, I> {
    /// For tests: returns the context of a key that has no state.
    pub fn new(key: K) -> Self {
        Self::of(key, None)
    }

    /// For tests: sets the time of the row, the watermark and the clock.
    pub fn at(&mut self, time: Instant) -> &mut Self {
        let event = &mut self.event;
        [event.time, event.watermark, event.now] = [time.millis(); 3];
        self
    }

    /// For tests: returns the timers that have been set and not deleted.
    pub fn timers(&self) -> &[Timer] {
        &self.held.timers
    }
}
