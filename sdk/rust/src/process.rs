//! The step that gives each key its own state and timers.

use crate::batch::{self, Array, Call};
use crate::host::{self, Event, Held};
use crate::layout::describe;
use crate::out::settle;
use crate::{Instant, Keyed, Out, Outcome, Stream, Value};
use std::marker::PhantomData;
use std::{iter, mem};

/// The bits of a slot's flags.
const PRESENT: u8 = 1;
const WRITTEN: u8 = 2;

impl<'a, K: Value<'a>, T: Value<'a>> Keyed<'a, K, T> {
    /// Calls `on_row` for each row, with the state of its key, which the host keeps.
    pub fn process<S: Value<'a>, I: Value<'a>, U: Value<'a>, O: Outcome<'a, Value = ()>>(
        self,
        on_row: impl FnMut(&mut Context<K, S, I>, T, &mut Out<U>) -> O + 'static,
    ) -> Stream<'a, U> {
        self.process_with_timers(on_row, |_, _, _| Err::<(), _>("a timer is due; use process_with_timers to take it"))
    }

    /// Is [`process`](Self::process), and calls `on_timer` for each timer that comes due.
    pub fn process_with_timers<S: Value<'a>, I: Value<'a>, U: Value<'a>, O, P>(
        self,
        mut on_row: impl FnMut(&mut Context<K, S, I>, T, &mut Out<U>) -> O + 'static,
        mut on_timer: impl FnMut(&mut Context<K, S, I>, Timer, &mut Out<U>) -> P + 'static,
    ) -> Stream<'a, U>
    where
        O: Outcome<'a, Value = ()>,
        P: Outcome<'a, Value = ()>,
    {
        let mut emitted = Vec::new();
        let function = self.job.register(Box::new(move |call| {
            let mut out = Out::reusing(mem::take(&mut emitted));
            let states = each_event(call, &mut out, |context, out| {
                _ = match context.event.row {
                    Event::EVENT_TIMER => settle(on_timer(context, Timer::Event(context.time()), out)),
                    Event::CLOCK_TIMER => settle(on_timer(context, Timer::Clock(context.time()), out)),
                    // SAFETY: any other event has the index of a row.
                    row => settle(on_row(context, unsafe { call.rows.get(row as usize) }, out)),
                };
            });
            emitted = out.bytes;
            let results = Array::of::<(u32, u32)>(1);
            // SAFETY: the room was just made.
            unsafe { results.set(0, Some(&(emitted.as_ptr() as u32, states.0 as u32))) };
            results
        }));
        let step = self.step.text("kind", "process").with("function", function);
        let step = step.with("row", describe::<U>()).with("state", describe::<S>());
        Stream::new(self.job, if I::SIZE > 0 { step.with("item", describe::<I>()) } else { step })
    }
}

/// Handles the host's events, and returns the states after them.
fn each_event<'a, K: Value<'a>, S: Value<'a>, I: Value<'a>, U>(
    call: Call,
    out: &mut Out<U>,
    mut handle: impl FnMut(&mut Context<K, S, I>, &mut Out<U>),
) -> Array {
    let mut contexts: Vec<Option<Context<K, S, I>>> = iter::repeat_with(|| None).take(call.slot_count).collect();
    let states = Array::of::<S>(call.slot_count);
    let mut room = [Event::default(); 128];
    // SAFETY: the host passes a key, a state and flags for each slot, and `states` has room for as many.
    unsafe {
        while let wave @ [_, ..] = host::next(&mut room) {
            for (i, event) in wave.iter_mut().enumerate() {
                batch::set_cursor(i);
                let slot = event.slot as usize;
                let is_present = call.flags.get::<u8>(slot) & PRESENT != 0;
                let context = contexts[slot]
                    .get_or_insert_with(|| Context::of(call.keys.get(slot), is_present.then(|| call.states.get(slot))));
                if !is_present {
                    context.state = None; // It may just have expired.
                }
                context.event = *event;
                let was_written = mem::take(&mut context.is_written);
                handle(context, out);
                if context.is_written {
                    call.flags.set(slot, Some(&if context.state.is_some() { WRITTEN | PRESENT } else { WRITTEN }));
                }
                context.is_written |= was_written;
                (event.emitted, event.changes) = (out.count as u32, host::timer_changes() as u32);
            }
        }
        for (slot, context) in contexts.iter().enumerate() {
            states.set(slot, context.as_ref().filter(|c| c.is_written).and_then(Context::state));
        }
    }
    states
}

/// A time at which a key wants to be called. Timers count in whole milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timer {
    /// Waits for the watermark.
    Event(Instant),
    /// Waits for the wall clock.
    Clock(Instant),
}

impl Timer {
    /// Returns when the timer is due.
    pub fn at(self) -> Instant {
        let (Self::Event(at) | Self::Clock(at)) = self;
        at
    }
}

/// One key's state `S`, its timers, and its list of `I`s, if it has one.
///
/// The list may grow long: unlike a `Vec` in the state it stays with the host, and crosses only when it is read.
pub struct Context<K, S, I = ()> {
    key: K,
    state: Option<S>,
    is_written: bool,
    pub(crate) event: Event,
    pub(crate) held: Held,
    item: PhantomData<fn(I) -> I>,
}

impl<'a, K, S, I: Value<'a>> Context<K, S, I> {
    pub(crate) fn of(key: K, state: Option<S>) -> Self {
        let event = Event { watermark: i64::MIN, ..Event::default() };
        Self { key, state, is_written: false, event, held: Held::default(), item: PhantomData }
    }

    /// Returns the key.
    pub fn key(&self) -> &K {
        &self.key
    }

    /// Returns the key's state, if it has any.
    pub fn state(&self) -> Option<&S> {
        self.state.as_ref()
    }

    /// Replaces the state, restarts its time to live, and returns the one before.
    pub fn set(&mut self, state: S) -> Option<S> {
        self.is_written = true;
        self.state.replace(state)
    }

    /// Returns the state, or its default, to be changed in place, and restarts its time to live.
    pub fn update(&mut self) -> &mut S
    where
        S: Default,
    {
        self.is_written = true;
        self.state.get_or_insert_default()
    }

    /// Removes the state and the list, and returns the state. Timers stay.
    pub fn clear(&mut self) -> Option<S> {
        self.is_written = true;
        self.clear_items();
        self.state.take()
    }

    /// Adds an item to the end of the list. The list is part of the state, so this counts as an update.
    pub fn append(&mut self, item: I)
    where
        S: Default,
    {
        const { assert!(I::SIZE > 0, "give the type of the list's items, as in Context<K, S, Item>") };
        self.update();
        let array = Array::of::<I>(1);
        // SAFETY: the room was just made, and `set` fills it.
        self.held.append(unsafe {
            array.set(0, Some(&item));
            std::slice::from_raw_parts(array.0, I::SIZE)
        });
    }

    /// Returns a copy of the list.
    pub fn items(&self) -> Vec<I> {
        const { assert!(I::SIZE > 0, "give the type of the list's items, as in Context<K, S, Item>") };
        let (at, count) = self.held.items();
        // SAFETY: the list has that many items.
        (0..count).map(|i| unsafe { Array(at.cast_mut()).get(i) }).collect()
    }

    /// Empties the list.
    pub fn clear_items(&mut self) {
        if I::SIZE > 0 {
            self.held.clear_items();
        }
    }

    /// Returns the time of the row, or of the timer.
    pub fn time(&self) -> Instant {
        Instant::from_millis(self.event.time)
    }

    /// Returns the time up to which the input is held to be complete, once there is one.
    pub fn watermark(&self) -> Option<Instant> {
        const END_OF_9999: i64 = 253_402_300_799_999;
        let watermark = self.event.watermark;
        (watermark != i64::MIN).then(|| Instant::from_millis(watermark.clamp(-END_OF_9999, END_OF_9999)))
    }

    /// Returns the processing time.
    pub fn now(&self) -> Instant {
        Instant::from_millis(self.event.now)
    }

    /// Reports whether the input has ended. Every timer is then due, so one that sets the next must stop.
    pub fn ended(&self) -> bool {
        self.event.watermark == i64::MAX
    }

    /// Asks for a call of `on_timer`. A key has at most one timer for each time and clock.
    pub fn set_timer(&mut self, timer: Timer) {
        self.held.timer(timer, true);
    }

    /// Takes back a timer, if the key has it.
    pub fn delete_timer(&mut self, timer: Timer) {
        self.held.timer(timer, false);
    }
}
