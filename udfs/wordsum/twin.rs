//! The word count with the host's sum in place of a reduce function.

use weir::{Job, Row};

#[derive(Row)]
struct Count<'a> {
    word: &'a str,
    count: i64,
}

#[weir::job]
fn wordsum(job: Job) {
    job.input::<&str>()
        .flat_map(|line, out| out.extend(weir::words(line).map(|word| Count { word, count: 1 })))
        .key_by(|c| c.word)
        .sum(|c| c.count)
        .map(|sum| Count { word: sum.key, count: sum.value })
        .output();
}
