//! Passes on the first reading that a sensor sends for each time, and drops its repeats.

use std::time::Duration;
use weir::{Context, Job, Out, Row};

/// What a sensor sends: its ID, the time in epoch milliseconds, and a value.
#[derive(Row)]
struct Reading<'a> {
    id: &'a str,
    ts: i64,
    vc: i64,
}

/// What a reading shares with its repeats.
#[derive(Row)]
struct Identity<'a> {
    id: &'a str,
    ts: i64,
}

fn first<'a>(seen: &mut Context<Identity, ()>, reading: Reading<'a>, out: &mut Out<Reading<'a>>) {
    if seen.state().is_none() {
        seen.set(());
        out.emit(reading);
    }
}

#[weir::job]
fn dedupe(job: Job) {
    let day = Duration::from_secs(24 * 60 * 60);
    let memory = job.param("remember", day, "how long a reading is remembered; 0s is for ever");
    job.input::<Reading>()
        .key_by(|r| Identity { id: r.id, ts: r.ts })
        .ttl(memory)
        .process(first)
        .named("seen")
        .output();
}
