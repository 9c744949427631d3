//! This module counts words. Change it into your own job.

use weir::{Job, Out, Row};

/// A row. Its fields are the columns, and its text is borrowed from the input.
#[derive(Row, Debug, PartialEq)]
struct Count<'a> {
    word: &'a str,
    count: i64,
}

fn split<'a>(line: &'a str, out: &mut Out<Count<'a>>) {
    for word in weir::words(line) {
        out.emit(Count { word, count: 1 });
    }
}

/// Declares the steps. To read JSON or CSV, give `input` a struct in place of `&str`.
#[weir::job]
fn steps(job: Job) {
    job.input::<&str>()
        .flat_map(split)
        .key_by(|c| c.word)
        .reduce(|a, b| Count {
            word: a.word,
            count: a.count + b.count,
        })
        .output();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_at_white_space() {
        let rows = weir::testing::collect(|out| split(" to  be ", out));
        let want = ["to", "be"].map(|word| Count { word, count: 1 });
        assert_eq!(rows.unwrap(), want);
    }
}
