//! Finds each minute's most visited section of a site. It looks each click's page up in the table "pages", and sets
//! the clicks of robots aside in the output "bots".

use std::time::Duration;
use weir::{Instant, Job, Row, Windows};

#[derive(Row)]
struct Click<'a> {
    at: Instant,
    page_id: i64,
    agent: &'a str,
}

/// A row of the lookup table.
#[derive(Row)]
struct Page<'a> {
    id: i64,
    section: &'a str,
}

#[derive(Row)]
struct Visits<'a> {
    section: &'a str,
    visits: i64,
}

fn is_bot(click: &Click) -> bool {
    click.agent.as_bytes().windows(3).any(|letters| letters.eq_ignore_ascii_case(b"bot"))
}

fn busier<'a>(a: Visits<'a>, b: Visits<'a>) -> Visits<'a> {
    if b.visits > a.visits || b.visits == a.visits && b.section < a.section { b } else { a }
}

#[weir::job]
fn clicks(job: Job) {
    let clicks = job.input::<Click>().event_time(|c| c.at, Duration::from_secs(10));
    clicks.filter(is_bot).named_output("bots");

    let minute = Windows::tumble(Duration::from_secs(60));
    clicks
        .filter(|c| !is_bot(c))
        .lookup::<Page, _>("pages", &["id"], |c| c.page_id)
        .key_by(|(_, page)| page.as_ref().map_or("unknown", |page| page.section))
        .window(minute)
        .count()
        .named("visits")
        .map(|count| Visits { section: count.key, visits: count.value })
        // A window's results have its last moment as their time, so they meet again in the same window.
        .key_by(|_| ())
        .window(minute)
        .reduce(busier)
        .named("busiest")
        .output();
}
