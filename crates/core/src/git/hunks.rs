//! The changed stretches of a text, for showing them. The diff crate has no cap on its work, so
//! callers give it only texts up to [`MAX_BYTES`].

use std::ops::Range;

use gix_imara_diff::{Algorithm, Diff, InternedInput};

pub const MAX_BYTES: usize = 2 << 20;
const CONTEXT: usize = 3;

/// Lines from 0, and the lines that take their place.
#[derive(Clone)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// With their line ends.
pub fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

pub fn between(old: &str, new: &str) -> Vec<Hunk> {
    let diff = Diff::compute(Algorithm::Histogram, &InternedInput::new(old, new));
    let widen = |range: Range<u32>| range.start as usize..range.end as usize;
    let hunks = diff.hunks().map(|hunk| Hunk {
        old: widen(hunk.before),
        new: widen(hunk.after),
    });
    hunks.collect()
}

/// In the unified format, without the names of the files.
pub fn unified(old: &str, new: &str) -> String {
    let hunks = between(old, new);
    let (old, new) = (lines(old), lines(new));
    let mut text = String::new();
    for group in hunks.chunk_by(|a, b| b.old.start - a.old.end <= 2 * CONTEXT) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let (above, below) = (
            first.old.start.min(CONTEXT),
            (old.len() - last.old.end).min(CONTEXT),
        );
        let place = |start: usize, end: usize| match end + below - (start - above) {
            0 => format!("{start},0"),
            count => format!("{},{count}", start - above + 1),
        };
        text += &format!(
            "@@ -{} +{} @@\n",
            place(first.old.start, last.old.end),
            place(first.new.start, last.new.end)
        );
        let mut at = first.old.start - above;
        for hunk in group {
            add(&mut text, ' ', &old[at..hunk.old.start]);
            add(&mut text, '-', &old[hunk.old.clone()]);
            add(&mut text, '+', &new[hunk.new.clone()]);
            at = hunk.old.end;
        }
        add(&mut text, ' ', &old[at..at + below]);
    }
    text
}

fn add(text: &mut String, mark: char, lines: &[&str]) {
    for line in lines {
        text.push(mark);
        text.push_str(line);
        if !line.ends_with('\n') {
            text.push_str("\n\\ No newline at end of file\n");
        }
    }
}
