//! The steps that sum up the rows of a key.

use crate::json::Object;
use crate::layout::describe;
use crate::out::settle;
use crate::window::millis;
use crate::{Decimal, Job, Outcome, Stream, Timestamp, Value, Windows, batch};
use std::marker::PhantomData;
use std::time::Duration;

/// A stream whose rows are grouped by a key.
#[must_use = "the rows of every step must reach an output"]
pub struct Keyed<'a, K, T> {
    pub(crate) job: Job<'a>,
    pub(crate) step: Object,
    types: PhantomData<*mut (K, T)>,
}

impl<K, T> Clone for Keyed<'_, K, T> {
    fn clone(&self) -> Self {
        Self { step: self.step.clone(), ..*self }
    }
}

impl<'a, K: Value<'a>, T: Value<'a>> Keyed<'a, K, T> {
    pub(crate) fn new(job: Job<'a>, step: Object) -> Self {
        Self { job, step, types: PhantomData }
    }

    fn with(self, member: &'static str, value: impl std::fmt::Display) -> Self {
        Self::new(self.job, self.step.with(member, value))
    }

    /// Sets the windows of the aggregation that follows. Without any, a key has one result, which each row updates.
    pub fn window(self, windows: Windows) -> Self {
        self.with("window", windows.describe())
    }

    /// Forgets a key's state when it has not been written for so long. It is for [`process`](Self::process), and for
    /// aggregations with no window in time.
    pub fn ttl(self, ttl: Duration) -> Self {
        self.with("ttl", millis(ttl))
    }

    /// Combines the rows of each key and window, in input order: `f(f(first, second), third)` and so on.
    pub fn reduce<O: Outcome<'a, Value = T>>(self, mut f: impl FnMut(T, T) -> O + 'static) -> Stream<'a, T> {
        let function = self.job.register(batch::fold(move |before, row| match before {
            Some(before) => settle(f(before, row)),
            None => Some(row),
        }));
        Stream::new(self.job, self.step.text("kind", "reduce").with("function", function))
    }

    /// Adds the rows of each key and window, in input order, to an accumulator that starts as its default.
    pub fn aggregate<A: Value<'a> + Default, O: Outcome<'a, Value = ()>>(
        self,
        mut add: impl FnMut(&mut A, T) -> O + 'static,
    ) -> Stream<'a, Aggregated<K, A>> {
        let function = self.job.register(batch::fold(move |before: Option<A>, row| {
            let mut accumulator = before.unwrap_or_default();
            settle(add(&mut accumulator, row)).map(|()| accumulator)
        }));
        self.with("function", function).results("aggregate")
    }

    /// Is [`aggregate`](Self::aggregate) for windows that may be sessions: `merge` adds a later one to an earlier one.
    pub fn aggregate_merging<A: Value<'a> + Default, O: Outcome<'a, Value = ()>, M: Outcome<'a, Value = ()>>(
        self,
        add: impl FnMut(&mut A, T) -> O + 'static,
        mut merge: impl FnMut(&mut A, A) -> M + 'static,
    ) -> Stream<'a, Aggregated<K, A>> {
        let function = self.job.register(batch::fold(move |earlier, later| match earlier {
            Some(mut earlier) => settle(merge(&mut earlier, later)).map(|()| earlier),
            None => Some(later),
        }));
        self.with("merge", function).aggregate(add)
    }

    /// Has the host count the rows of each key and window. Like `sum`, `min`, `max` and `avg`, it is faster than a
    /// function of the module, and can take back the rows that a changelog retracts.
    pub fn count(self) -> Stream<'a, Aggregated<K, i64>> {
        self.results("count")
    }

    /// Has the host add up a value of each row. A sum that overflows is an error.
    pub fn sum<V: Number<'a>, O: Outcome<'a, Value = V>>(
        self,
        mut value: impl FnMut(&T) -> O + 'static,
    ) -> Stream<'a, Aggregated<K, V::Sum>> {
        let function = self.job.register(batch::map(move |row| settle(value(&row)).map(V::widen)));
        self.with("value", Object::default().with("function", function).with("type", describe::<V::Sum>()))
            .results("sum")
    }

    /// Has the host work out the mean of a value.
    pub fn avg<V: Number<'a>, O: Outcome<'a, Value = V>>(
        self,
        value: impl FnMut(&T) -> O + 'static,
    ) -> Stream<'a, Aggregated<K, V::Mean>> {
        self.of_value("avg", value)
    }

    /// Has the host keep the least value: a number, a string or a time.
    pub fn min<O: Outcome<'a>>(self, value: impl FnMut(&T) -> O + 'static) -> Stream<'a, Aggregated<K, O::Value>> {
        self.of_value("min", value)
    }

    /// Has the host keep the greatest value.
    pub fn max<O: Outcome<'a>>(self, value: impl FnMut(&T) -> O + 'static) -> Stream<'a, Aggregated<K, O::Value>> {
        self.of_value("max", value)
    }

    fn of_value<O: Outcome<'a>, V: Value<'a>>(
        self,
        kind: &str,
        value: impl FnMut(&T) -> O + 'static,
    ) -> Stream<'a, Aggregated<K, V>> {
        let selector = self.job.selector(value);
        self.with("value", selector).results(kind)
    }

    fn results<V: Value<'a>>(self, kind: &str) -> Stream<'a, Aggregated<K, V>> {
        Stream::new(self.job, self.step.text("kind", kind).with("row", describe::<Aggregated<K, V>>()))
    }
}

/// The result for one key and window. Map it to a row of your own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, crate::Row)]
pub struct Aggregated<K, V> {
    /// What `key_by` gave.
    pub key: K,
    /// The accumulator, or what the host has worked out.
    pub value: V,
    /// Zero unless the windows are in time.
    pub window_start: Timestamp,
    /// Exclusive. Zero unless the windows are in time.
    pub window_end: Timestamp,
}

/// A type that the host can add up: `i64`, `f64` or [`Decimal`].
#[diagnostic::on_unimplemented(message = "weir adds up i64, f64 and Decimal, not `{Self}`")]
pub trait Number<'a>: Value<'a> {
    /// The type of a sum. That of decimals has all 38 digits.
    type Sum: Value<'a>;
    /// The type of a mean.
    type Mean: Value<'a>;
    #[doc(hidden)]
    fn widen(self) -> Self::Sum;
}

impl Number<'_> for i64 {
    type Sum = i64;
    type Mean = f64;
    fn widen(self) -> i64 {
        self
    }
}

impl Number<'_> for f64 {
    type Sum = f64;
    type Mean = f64;
    fn widen(self) -> f64 {
        self
    }
}

impl<const PRECISION: u32, const SCALE: u32> Number<'_> for Decimal<PRECISION, SCALE> {
    type Sum = Decimal<38, SCALE>;
    type Mean = Self;
    fn widen(self) -> Self::Sum {
        Decimal::from_digits(self.digits())
    }
}
