//! Splits lines at white space and counts each word.

use weir::{Job, Out, Row};

#[derive(Row)]
struct Count<'a> {
    word: &'a str,
    count: i64,
}

fn split<'a>(line: &'a str, out: &mut Out<Count<'a>>) {
    for word in weir::words(line) {
        out.emit(Count { word, count: 1 });
    }
}

#[weir::job]
fn wordcount(job: Job) {
    job.input().flat_map(split).key_by(|c| c.word).reduce(|a, b| Count { count: a.count + b.count, ..a }).output();
}
