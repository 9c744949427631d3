//! Adds up the readings of each sensor.

use weir::{Job, Row};

/// What a sensor sends: its ID, the time in epoch milliseconds, and a value.
#[derive(Row)]
struct Reading<'a> {
    id: &'a str,
    ts: i64,
    vc: i64,
}

#[derive(Row)]
struct Total<'a> {
    id: &'a str,
    vc: i64,
}

#[weir::job]
fn sensors(job: Job) {
    job.input::<Reading>()
        .key_by(|r| r.id)
        .reduce(|a, b| Reading { vc: a.vc + b.vc, ..b })
        .map(|r| Total { id: r.id, vc: r.vc })
        .output();
}
