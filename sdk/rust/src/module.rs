//! What a module exports.

use crate::batch::Function;
use crate::job::{Declared, Job};
use crate::{host, json::Object};
use std::cell::RefCell;
use std::panic::{self, PanicHookInfo};

thread_local! {
    static FUNCTIONS: RefCell<Vec<Function>> = const { RefCell::new(Vec::new()) };
    static MANIFEST: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs the function that declares the steps. It must suit any lifetime, so it can keep nothing of a batch.
pub fn start(declare: for<'a> fn(Job<'a>)) {
    panic::set_hook(Box::new(report));
    let declared = RefCell::default();
    declare(Job(&declared));
    let Declared { params, steps, functions } = declared.into_inner();
    let manifest = Object::default().with("abi", 1).with("pointer_size", size_of::<usize>());
    MANIFEST.set(format!("{}\0", manifest.list("params", params).list("steps", steps)));
    FUNCTIONS.set(functions);
}

fn report(panic: &PanicHookInfo) {
    let payload = panic.payload();
    let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
    let place = panic.location().map(|at| format!("\n\tat {at}")).unwrap_or_default();
    host::fail(&format!("panic: {}{place}", text.unwrap_or("no message")));
}

#[cfg(target_family = "wasm")]
mod exports {
    use super::{FUNCTIONS, MANIFEST};
    use crate::batch::{Array, CURSOR, Call};
    use crate::{host, memory};

    const NONE: Array = Array(std::ptr::null_mut());
    const NO_CALL: Call = Call {
        rows: NONE,
        count: 0,
        indexes: NONE,
        keys: NONE,
        states: NONE,
        flags: NONE,
        slot_count: 0,
        trace: false,
    };

    fn run(function: usize, call: Call) -> Array {
        FUNCTIONS.with_borrow_mut(|functions| functions[function - 1](call))
    }

    #[unsafe(no_mangle)]
    extern "C" fn weir_manifest() -> *const u8 {
        MANIFEST.with_borrow(|text| {
            if text.is_empty() {
                host::fail("it declares no steps; put #[weir::job] on the function that does");
            }
            text.as_ptr()
        })
    }

    #[unsafe(no_mangle)]
    extern "C" fn weir_cursor() -> *mut u32 {
        CURSOR.as_ptr()
    }

    #[unsafe(no_mangle)]
    extern "C" fn weir_reset() {
        memory::reset();
    }

    #[unsafe(no_mangle)]
    extern "C" fn weir_alloc(size: usize, _text: u32) -> *mut u8 {
        memory::alloc(size)
    }

    #[unsafe(no_mangle)]
    extern "C" fn weir_map(function: usize, rows: Array, count: usize, ends: Array) -> Array {
        run(function, Call { rows, count, indexes: ends, ..NO_CALL })
    }

    #[unsafe(no_mangle)]
    extern "C" fn weir_fold(
        function: usize,
        rows: Array,
        count: usize,
        slots: Array,
        states: Array,
        flags: Array,
        slot_count: usize,
        trace: u32,
    ) -> Array {
        run(function, Call { rows, count, indexes: slots, states, flags, slot_count, trace: trace != 0, ..NO_CALL })
    }

    #[unsafe(no_mangle)]
    extern "C" fn weir_process(
        function: usize,
        rows: Array,
        count: usize,
        keys: Array,
        states: Array,
        flags: Array,
        slot_count: usize,
    ) -> Array {
        run(function, Call { rows, count, keys, states, flags, slot_count, ..NO_CALL })
    }
}
