//! A module's declarations.

use crate::batch::{self, Function};
use crate::json::Object;
use crate::layout::describe;
use crate::out::settle;
use crate::{Outcome, Param, Stream, Value, host};
use std::cell::RefCell;

#[derive(Default)]
pub struct Declared {
    pub params: Vec<Object>,
    pub steps: Vec<Object>,
    pub functions: Vec<Function>,
}

/// Where a module declares its input and its parameters. Rows may borrow from their batch for `'a`.
#[derive(Clone, Copy)]
pub struct Job<'a>(pub(crate) &'a RefCell<Declared>);

impl<'a> Job<'a> {
    /// Returns the job's input: lines if `T` is a string, and otherwise records decoded into the struct `T`.
    pub fn input<T: Value<'a>>(self) -> Stream<'a, T> {
        Stream::new(self, Object::kind("input").with("row", describe::<T>()))
    }

    /// Declares a parameter, and returns what `--param NAME=VALUE` says, or else `default`.
    pub fn param<T: Param>(self, name: &str, default: T, help: &str) -> T {
        self.declare(Object::default().text("default", &default.spell()), name, help).unwrap_or(default)
    }

    /// Declares a parameter without which the job is refused.
    pub fn required_param<T: Param + Default>(self, name: &str, help: &str) -> T {
        self.declare(Object::default().with("required", true), name, help).unwrap_or_default()
    }

    fn declare<T: Param>(self, param: Object, name: &str, help: &str) -> Option<T> {
        self.0.borrow_mut().params.push(param.text("name", name).text("help", help));
        let value = T::parse(&host::param(name)?);
        if value.is_none() {
            host::fail(&format!("--param {name}: the value must be {}", T::EXPECTED));
        }
        value
    }

    /// Returns the number by which the host calls the function.
    pub(crate) fn register(self, function: Function) -> usize {
        let functions = &mut self.0.borrow_mut().functions;
        functions.push(function);
        functions.len()
    }

    /// Registers a function that gives a key or a value for each row.
    pub(crate) fn selector<T: Value<'a>, O: Outcome<'a>>(self, mut f: impl FnMut(&T) -> O + 'static) -> Object {
        let function = self.register(batch::map(move |row| settle(f(&row))));
        Object::default().with("function", function).with("type", describe::<O::Value>())
    }
}
