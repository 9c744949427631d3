//! Write [weir](https://github.com/weirstream/weir) modules in Rust.
//!
//! A module is a `cdylib` for `wasm32-unknown-unknown` with one function that declares its steps:
//!
//! ```
//! use weir::{Job, Out, Row};
//!
//! #[derive(Row)]
//! struct Count<'a> {
//!     word: &'a str,
//!     count: i64,
//! }
//!
//! #[weir::job]
//! fn count_words(job: Job) {
//!     job.input::<&str>()
//!         .flat_map(|line, out| out.extend(line.split_whitespace().map(|word| Count { word, count: 1 })))
//!         .key_by(|c| c.word)
//!         .reduce(|a, b| Count { count: a.count + b.count, ..a })
//!         .output();
//! }
//! ```
//!
//! Rows may borrow their text from the batch, so nothing is copied. Functions are `'static`, which lets the compiler
//! prove that no borrow outlives its batch:
//!
//! ```compile_fail,E0521
//! fn remember(job: weir::Job) {
//!     let mut previous = "";
//!     job.input::<&str>().map(move |line| std::mem::replace(&mut previous, line)).output();
//! }
//! ```
//!
//! A module runs as several instances, any of which may be replaced at any moment, and a function may be given a
//! record again when another record of its batch fails. So what must last belongs in an accumulator or in the state of
//! [`Keyed::process`], never in a static or in what a closure captures.

#![warn(missing_docs)]

// The derive macro says ::weir, in this crate too.
extern crate self as weir;

mod batch;
mod collections;
mod decimal;
#[allow(missing_docs, reason = "public only for the macros")]
mod host;
mod job;
mod json;
mod keyed;
#[allow(missing_docs, reason = "public only for the macros")]
mod layout;
mod memory;
mod module;
mod out;
mod param;
mod process;
mod stream;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
mod time;
mod value;
mod window;
mod words;

pub use decimal::{Decimal, ParseDecimalError};
pub use job::Job;
pub use keyed::{Aggregated, Keyed, Number};
pub use out::{Out, Outcome};
pub use param::Param;
pub use process::{Context, Timer};
pub use stream::Stream;
pub use time::{Date, Instant, TimeOfDay, Timestamp};
pub use value::{Change, Value};
pub use window::Windows;
pub use words::words;

/// Marks the function that declares a module's steps. It takes a [`Job`], and runs once in each instance.
pub use weir_derive::job;

/// Makes a struct a [`Value`]: a row whose columns are its fields. A tuple struct of one field is that field.
///
/// | On a field | Effect |
/// |---|---|
/// | `#[weir(rename = "name")]` | Gives the column another name |
/// | `#[weir(metadata)]`, `#[weir(metadata = "key")]` | In the input's row, fills it from the source's metadata |
/// | `#[weir(flatten)]` | Puts the columns of an inner struct in its place |
/// | `#[weir(skip)]` | Leaves it out. Each step finds its `Default` there |
pub use weir_derive::Row;

/// What a function that uses `?` can return. An error fails the record.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Writes a line to the job's log. It takes what [`format!`] takes. `println!` prints nothing in a module.
#[macro_export]
macro_rules! log {
    ($($argument:tt)*) => { $crate::internal::log(&::std::format!($($argument)*)) };
}

/// What the macros' code calls.
#[doc(hidden)]
pub mod internal {
    pub use crate::host::log;
    pub use crate::layout::{Fields, Layout};
    pub use crate::module::start;
    pub use crate::value::{Reader, Writer};
}
