//! The steps that keep no state.

use crate::json::{Object, Text};
use crate::layout::describe;
use crate::out::settle;
use crate::window::millis;
use crate::{Instant, Job, Keyed, Out, Outcome, Value, batch};
use std::marker::PhantomData;
use std::mem;
use std::time::Duration;

/// The rows that a step gives. It is `Copy`: any number of later steps may take them.
///
/// Every function may return a `Result` in place of its value; see [`Outcome`].
#[must_use = "the rows of every step must reach an output"]
pub struct Stream<'a, T> {
    job: Job<'a>,
    step: usize,
    row: PhantomData<fn(T) -> T>,
}

impl<T> Copy for Stream<'_, T> {}

impl<T> Clone for Stream<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, T: Value<'a>> Stream<'a, T> {
    pub(crate) fn new(job: Job<'a>, step: Object) -> Self {
        let steps = &mut job.0.borrow_mut().steps;
        steps.push(step);
        Self { job, step: steps.len() - 1, row: PhantomData }
    }

    fn then<U: Value<'a>>(self, step: Object) -> Stream<'a, U> {
        Stream::new(self.job, step.with("from", self.step))
    }

    fn calling<U: Value<'a>>(self, kind: &str, function: batch::Function) -> Stream<'a, U> {
        self.then(Object::kind(kind).with("function", self.job.register(function)).with("row", describe::<U>()))
    }

    /// Turns each row into one row.
    pub fn map<O: Outcome<'a>>(self, mut f: impl FnMut(T) -> O + 'static) -> Stream<'a, O::Value> {
        self.calling("map", batch::map(move |row| settle(f(row))))
    }

    /// Turns each row into any number of rows.
    pub fn flat_map<U: Value<'a>, O: Outcome<'a, Value = ()>>(
        self,
        mut f: impl FnMut(T, &mut Out<U>) -> O + 'static,
    ) -> Stream<'a, U> {
        self.calling("flat_map", batch::flat_map(move |row, out| _ = settle(f(row, out))))
    }

    /// Keeps the rows for which `keep` is true.
    pub fn filter<O: Outcome<'a, Value = bool>>(self, mut keep: impl FnMut(&T) -> O + 'static) -> Self {
        self.flat_map(move |row, out| {
            if settle(keep(&row)) == Some(true) {
                out.emit(row);
            }
        })
    }

    /// Turns each row into one row or none.
    pub fn filter_map<U: Value<'a>, O: Outcome<'a, Value = Option<U>>>(
        self,
        mut f: impl FnMut(T) -> O + 'static,
    ) -> Stream<'a, U> {
        self.flat_map(move |row, out| out.extend(settle(f(row)).flatten()))
    }

    /// Gives each row its time. A row may be up to `max_delay` behind the latest one without being late.
    ///
    /// The flags `--time` and `--max-delay` replace the one and the other. With no delay here or there, windows fire
    /// when the input ends.
    pub fn event_time<O: Outcome<'a, Value: Into<Instant>>>(
        self,
        mut time_of: impl FnMut(&T) -> O + 'static,
        max_delay: impl Into<Option<Duration>>,
    ) -> Self {
        let function = batch::map(move |row| settle(time_of(&row)).map(Into::<Instant>::into));
        let step = Object::kind("time").with("function", self.job.register(function));
        self.then(match max_delay.into() {
            Some(delay) => step.with("delay", millis(delay)),
            None => step,
        })
    }

    /// Pairs each row with the rows of a reference table that have its key, or with `None`.
    ///
    /// `--lookup TABLE=SOURCE` fills the table, whose rows are the struct `R`. `by` names the fields of `R` that the
    /// key must equal; a key of several fields is a tuple.
    pub fn lookup<R: Value<'a>, O: Outcome<'a>>(
        self,
        table: &str,
        by: &[&str],
        key: impl FnMut(&T) -> O + 'static,
    ) -> Stream<'a, (T, Option<R>)> {
        let step = Object::kind("lookup").text("table", table).list("by", by.iter().map(|name| Text(name)));
        self.then(step.with("key", self.job.selector(key)).with("row", describe::<(T, Option<R>)>()))
    }

    /// Groups rows by a string, a number, or a tuple or struct of them. The key `()` puts all rows in one group.
    pub fn key_by<O: Outcome<'a>>(self, key: impl FnMut(&T) -> O + 'static) -> Keyed<'a, O::Value, T> {
        Keyed::new(self.job, Object::default().with("from", self.step).with("key", self.job.selector(key)))
    }

    /// Names the step that gives these rows. State is stored under that name, so it survives any reordering of steps.
    pub fn named(self, name: &str) -> Self {
        let step = &mut self.job.0.borrow_mut().steps[self.step];
        *step = mem::take(step).text("name", name);
        self
    }

    /// Makes these rows the main output, which `--to TARGET` receives.
    pub fn output(self) {
        self.named_output("");
    }

    /// Makes these rows an output that `--to NAME=TARGET` receives.
    pub fn named_output(self, name: &str) {
        _ = self.then::<T>(Object::kind("output").text("name", name));
    }
}
