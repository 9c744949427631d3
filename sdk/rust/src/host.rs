//! The functions that a module imports, and what stands in for them in `cargo test`.

/// One call of a process function, as the host writes it. Times are epoch milliseconds.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Event {
    pub slot: u32,
    /// An index into the rows, or one of the two constants.
    pub row: i32,
    pub time: i64,
    pub watermark: i64,
    pub now: i64,
    /// These two are set after the call: the rows emitted in the batch, and the changes to timers in the wave.
    pub emitted: u32,
    pub changes: u32,
}

impl Event {
    pub const EVENT_TIMER: i32 = -1;
    pub const CLOCK_TIMER: i32 = -2;
}

#[cfg(not(target_family = "wasm"))]
pub use native::*;
#[cfg(target_family = "wasm")]
pub use wasm::*;

#[cfg(target_family = "wasm")]
mod wasm {
    use super::Event;
    use crate::Timer;
    use std::cell::RefCell;

    #[repr(C)]
    pub struct TimerChange {
        at: i64,
        clock: bool,
        set: bool,
    }

    thread_local! {
        /// What the current wave has done to timers. The host takes it with `next`, which spares a crossing for each.
        static CHANGES: RefCell<Vec<TimerChange>> = const { RefCell::new(Vec::new()) };
    }

    mod import {
        #[link(wasm_import_module = "weir")]
        unsafe extern "C" {
            pub fn log(text: *const u8, length: usize);
            pub fn fail(text: *const u8, length: usize);
            pub fn param(name: *const u8, length: usize, buffer: *mut u8, size: usize) -> isize;
            pub fn next(wave: *mut super::Event, room: usize, changes: *const super::TimerChange, n: usize) -> usize;
            pub fn list_append(item: *const u8);
            pub safe fn list_read(count: &mut usize) -> *const u8;
            pub safe fn list_clear();
        }
    }

    pub fn fail(message: &str) {
        // SAFETY: the host only reads the text.
        unsafe { import::fail(message.as_ptr(), message.len()) }
    }

    pub fn log(message: &str) {
        // SAFETY: the host only reads the text.
        unsafe { import::log(message.as_ptr(), message.len()) }
    }

    pub fn param(name: &str) -> Option<String> {
        // SAFETY: the host writes at most the size that it is given.
        let read = |to: &mut [u8]| unsafe { import::param(name.as_ptr(), name.len(), to.as_mut_ptr(), to.len()) };
        let mut value = vec![0; usize::try_from(read(&mut [])).ok()?];
        read(&mut value);
        Some(String::from_utf8_lossy(&value).into_owned())
    }

    /// Ends a wave of calls, and returns the next.
    pub fn next(wave: &mut [Event]) -> &mut [Event] {
        CHANGES.with_borrow_mut(|changes| {
            // SAFETY: the host writes within the room, and only reads the changes.
            let count = unsafe { import::next(wave.as_mut_ptr(), wave.len(), changes.as_ptr(), changes.len()) };
            changes.clear();
            &mut wave[..count]
        })
    }

    #[inline]
    pub fn timer_changes() -> usize {
        CHANGES.with_borrow(Vec::len)
    }

    /// The timers and the list of the current key, which stay with the host.
    #[derive(Default)]
    pub struct Held(());

    impl Held {
        #[inline]
        pub fn timer(&mut self, timer: Timer, set: bool) {
            let change = TimerChange { at: timer.at().millis(), clock: matches!(timer, Timer::Clock(_)), set };
            CHANGES.with_borrow_mut(|changes| changes.push(change));
        }

        #[inline]
        pub fn append(&mut self, item: &[u8]) {
            // SAFETY: the host only reads the item.
            unsafe { import::list_append(item.as_ptr()) }
        }

        pub fn items(&self) -> (*const u8, usize) {
            let mut count = 0;
            (import::list_read(&mut count), count)
        }

        pub fn clear_items(&mut self) {
            import::list_clear();
        }
    }
}

#[cfg(not(target_family = "wasm"))]
mod native {
    use super::Event;
    use crate::{Instant, Timer};

    pub fn fail(message: &str) {
        panic!("{message}");
    }

    pub fn log(message: &str) {
        eprintln!("{message}");
    }

    pub fn param(_: &str) -> Option<String> {
        None
    }

    pub fn next(_: &mut [Event]) -> &mut [Event] {
        &mut []
    }

    pub fn timer_changes() -> usize {
        0
    }

    #[derive(Default)]
    pub struct Held {
        pub timers: Vec<Timer>,
        items: Vec<u8>,
        count: usize,
    }

    impl Held {
        pub fn timer(&mut self, timer: Timer, set: bool) {
            let at = Instant::from_millis(timer.at().millis());
            let timer = if matches!(timer, Timer::Clock(_)) { Timer::Clock(at) } else { Timer::Event(at) };
            self.timers.retain(|&t| t != timer);
            self.timers.extend(set.then_some(timer));
        }

        pub fn append(&mut self, item: &[u8]) {
            self.items.extend(item);
            self.count += 1;
        }

        pub fn items(&self) -> (*const u8, usize) {
            (self.items.as_ptr(), self.count)
        }

        pub fn clear_items(&mut self) {
            self.items.clear();
            self.count = 0;
        }
    }
}
