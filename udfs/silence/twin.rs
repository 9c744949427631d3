//! Raises an alert when a sensor has sent nothing for a while: in event time with --time, else by the clock.

use std::time::Duration;
use weir::{Context, Instant, Job, Out, Row, Timer};

/// What a sensor sends, of which only its ID counts here.
#[derive(Row)]
struct Reading<'a> {
    id: &'a str,
}

/// Says that a sensor sent nothing for too long after a time.
#[derive(Row)]
struct Alert<'a> {
    id: &'a str,
    since: Instant,
}

/// A run of readings with no silence in it, in epoch milliseconds.
#[derive(Row, Clone, Copy)]
struct Spell {
    first: i64,
    last: i64,
}

impl Spell {
    fn deadline(self, patience: i64) -> Timer {
        Timer::Event(Instant::from_millis(self.last + patience))
    }
}

/// The spells that a reading could still join. The latest time alone would hide a silence that the watermark has yet
/// to pass.
#[derive(Row, Default)]
struct Heard {
    spells: Vec<Spell>,
}

fn hear(sensor: &mut Context<&str, Heard>, patience: i64) {
    let now = sensor.time().millis();
    let mut joined = Spell { first: now, last: now };
    let mut spells = std::mem::take(&mut sensor.update().spells);
    spells.retain(|spell| {
        let is_near = (spell.first - patience..=spell.last + patience).contains(&now);
        if is_near {
            sensor.delete_timer(spell.deadline(patience));
            joined = Spell { first: joined.first.min(spell.first), last: joined.last.max(spell.last) };
        }
        !is_near
    });
    spells.push(joined);
    sensor.set(Heard { spells });
    sensor.set_timer(joined.deadline(patience));
}

fn alert<'a>(sensor: &mut Context<&'a str, Heard>, since: i64, out: &mut Out<Alert<'a>>) {
    out.emit(Alert { id: sensor.key(), since: Instant::from_millis(since) });
    let spells = &mut sensor.update().spells;
    spells.retain(|spell| spell.last > since);
    if spells.is_empty() {
        sensor.clear();
    }
}

#[weir::job]
fn silence(job: Job) {
    let patience = job.param("after", Duration::from_secs(60), "how long a sensor may be silent").as_millis() as i64;
    job.input::<Reading>()
        .key_by(|r| r.id)
        .process_with_timers(
            move |sensor, _, _| hear(sensor, patience),
            move |sensor, timer, out| alert(sensor, timer.at().millis() - patience, out),
        )
        .named("heard")
        .output();
}
