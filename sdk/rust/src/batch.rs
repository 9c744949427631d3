//! The loops that run a user's function over a batch. docs/abi.md in weir's manual says what the host passes.

use crate::memory;
use crate::out::Out;
use crate::value::{Reader, Value, Writer};
use std::mem;
use std::sync::atomic::AtomicU32;

/// The row in progress. The host reads it to learn which record failed.
pub static CURSOR: AtomicU32 = AtomicU32::new(0);

#[inline]
pub fn set_cursor(index: usize) {
    // SAFETY: the cursor is only ever written here. Volatile keeps the store before any trap of this row.
    unsafe { CURSOR.as_ptr().write_volatile(index as u32) };
}

/// The arguments of `weir_map`, `weir_fold` or `weir_process`. Only the host makes one, and it passes the arrays that
/// the function's entry in the manifest calls for.
#[derive(Clone, Copy)]
pub struct Call {
    pub rows: Array,
    pub count: usize,
    /// The ends of a flat map, or the slots of a fold.
    pub indexes: Array,
    pub keys: Array,
    pub states: Array,
    pub flags: Array,
    pub slot_count: usize,
    pub trace: bool,
}

/// Runs a whole batch, and returns its results.
pub type Function = Box<dyn FnMut(Call) -> Array>;

/// The address of values in the host's layout.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Array(pub *mut u8);

impl Array {
    pub fn of<'a, T: Value<'a>>(count: usize) -> Self {
        Self(memory::array(count, T::SIZE))
    }

    /// # Safety
    ///
    /// The array must hold a `T` at `index`.
    #[inline]
    pub unsafe fn get<'a, T: Value<'a>>(self, index: usize) -> T {
        T::read(&mut unsafe { Reader::new(self.0.add(index.wrapping_mul(T::SIZE))) })
    }

    /// Writes the value, or zeros for none.
    ///
    /// # Safety
    ///
    /// The array must have room for a `T` at `index`.
    #[inline]
    pub unsafe fn set<'a, T: Value<'a>>(self, index: usize, value: Option<&T>) {
        let mut to = unsafe { Writer::new(self.0.add(index.wrapping_mul(T::SIZE))) };
        match value {
            Some(value) => value.write(&mut to),
            None => to.zero(T::SIZE),
        }
    }
}

impl Call {
    #[inline]
    fn each_row<'a, T: Value<'a>>(self, mut f: impl FnMut(usize, T)) {
        for i in 0..self.count {
            set_cursor(i);
            // SAFETY: the host passes `count` rows.
            f(i, unsafe { self.rows.get(i) });
        }
    }
}

/// `f` gives none for a row that it has failed.
pub fn map<'a, T: Value<'a>, U: Value<'a>>(mut f: impl FnMut(T) -> Option<U> + 'static) -> Function {
    Box::new(move |call| {
        let results = Array::of::<U>(call.count);
        // SAFETY: there is room for a result of each row.
        call.each_row(|i, row| unsafe { results.set(i, f(row).as_ref()) });
        results
    })
}

pub fn flat_map<'a, T: Value<'a>, U: Value<'a>>(mut f: impl FnMut(T, &mut Out<U>) + 'static) -> Function {
    let mut results = Vec::new();
    Box::new(move |call| {
        let mut out = Out::reusing(mem::take(&mut results));
        call.each_row(|i, row| {
            f(row, &mut out);
            // SAFETY: the host passes room for the end of each row.
            unsafe { call.indexes.set(i, Some(&(out.count as u32))) };
        });
        results = out.bytes;
        Array(results.as_mut_ptr())
    })
}

/// `add` takes none for an accumulator that has not started, and gives none for a row that it has failed.
pub fn fold<'a, A: Value<'a>, T: Value<'a>>(mut add: impl FnMut(Option<A>, T) -> Option<A> + 'static) -> Function {
    // SAFETY: the host passes a slot for each row, and an accumulator and a flag for each slot.
    Box::new(move |call| unsafe {
        let trace = call.trace.then(|| Array::of::<A>(call.count));
        // An accumulator that owns memory is converted once for the batch. Any other is changed where it lies.
        let mut owned: Vec<Option<A>> = Vec::new();
        owned.resize_with(if mem::needs_drop::<A>() { call.slot_count } else { 0 }, || None);
        call.each_row(|i, row| {
            let slot = call.indexes.get::<u32>(i) as usize;
            let stored = || call.flags.get::<bool>(slot).then(|| call.states.get(slot));
            let before = if mem::needs_drop::<A>() { owned[slot].take().or_else(stored) } else { stored() };
            let after = add(before, row);
            if let Some(trace) = trace {
                trace.set(i, after.as_ref());
            }
            if mem::needs_drop::<A>() {
                owned[slot] = after;
            } else if after.is_some() {
                call.states.set(slot, after.as_ref());
                call.flags.set(slot, Some(&true));
            }
        });
        trace.unwrap_or_else(|| {
            owned.iter().enumerate().for_each(|(slot, after)| call.states.set(slot, after.as_ref()));
            call.states
        })
    })
}
