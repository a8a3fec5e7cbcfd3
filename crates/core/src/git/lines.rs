//! Counting added and deleted lines, with a cap on the work.
//!
//! The diff crates give no way to stop early, and only the counts are needed.

use bstr::ByteSlice;
use gix_imara_diff::{Interner, Token};

/// Steps that every line brings with it, which keeps the total linear.
const STEPS_PER_LINE: usize = 16;
/// Steps beyond those, shared by all files of one change.
const SHARED_STEPS: usize = 100_000_000;
/// Past this many lines between the first and the last edit, the table of lines is too large.
const MAX_LINES: usize = 12_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub added: usize,
    pub deleted: usize,
    pub added_bytes: usize,
}

impl Counts {
    pub fn rewritten(old: &[u8], new: &[u8]) -> Self {
        Self {
            added: count(new),
            deleted: count(old),
            added_bytes: new.len(),
        }
    }
}

pub struct Differ {
    shared: usize,
}

impl Default for Differ {
    fn default() -> Self {
        Self {
            shared: SHARED_STEPS,
        }
    }
}

impl Differ {
    /// The counts of a shortest edit, or `None` past the cap.
    pub fn counts(&mut self, old: &[u8], new: &[u8]) -> Option<Counts> {
        let (old, new) = trim(old, new);
        let all = Counts::rewritten(old, new);
        if old.is_empty() || new.is_empty() {
            return Some(all);
        }
        if all.added + all.deleted > MAX_LINES {
            return None;
        }
        let (a, b, lengths) = shared_lines(old, new, all.added.max(all.deleted));
        let own = STEPS_PER_LINE * (all.added + all.deleted);
        let mut steps = own + self.shared;
        let found = shortest_edit(&a, &b, &lengths, &mut steps);
        self.shared = self.shared.min(steps);
        let (edits, inserted_bytes) = found?;
        let common = (a.len() + b.len() - edits) / 2;
        let shared_bytes: usize = b.iter().map(|line| lengths[*line as usize] as usize).sum();
        Some(Counts {
            added: all.added - common,
            deleted: all.deleted - common,
            added_bytes: new.len() - shared_bytes + inserted_bytes,
        })
    }
}

fn count(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count() + usize::from(text.last().is_some_and(|b| *b != b'\n'))
}

/// Git's test for a binary file.
pub fn is_binary(data: &[u8]) -> bool {
    memchr::memchr(0, &data[..data.len().min(8000)]).is_some()
}

/// Whether lines mean anything here. One NUL does not turn a script into an image.
pub fn has_lines(data: &[u8]) -> bool {
    let controls = || {
        data.iter()
            .filter(|b| **b < 32 && !b.is_ascii_whitespace())
            .count()
    };
    !is_binary(data) || controls() * 50 < data.len()
}

/// Drops the whole lines that both start and end with.
fn trim<'a>(old: &'a [u8], new: &'a [u8]) -> (&'a [u8], &'a [u8]) {
    if old == new {
        return (b"", b"");
    }
    let same = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let start = old[..same].rfind_byte(b'\n').map_or(0, |at| at + 1);
    let (old, new) = (&old[start..], &new[start..]);
    let same = old
        .iter()
        .rev()
        .zip(new.iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let tail = old[old.len() - same..]
        .find_byte(b'\n')
        .map_or(0, |at| same - at - 1);
    (&old[..old.len() - tail], &new[..new.len() - tail])
}

/// Both sides as numbers, without the lines that only one side has, and each number's length.
fn shared_lines(old: &[u8], new: &[u8], most_lines: usize) -> (Vec<u32>, Vec<u32>, Vec<u32>) {
    // Sized once: growing a table that has outgrown the cache costs more than filling it.
    let mut table = Interner::new(most_lines);
    let mut a: Vec<u32> = old
        .lines_with_terminator()
        .map(|line| table.intern(line).0)
        .collect();
    let distinct = table.num_tokens();
    let mut b = Vec::new();
    let mut next = 0;
    for line in new.lines_with_terminator() {
        // Most lines follow the one that they followed before, which spares a look into the table.
        let number = if next < distinct && table[Token(next)] == line {
            next
        } else {
            table.intern(line).0
        };
        if number < distinct {
            b.push(number);
            next = number + 1;
        }
    }
    let mut in_new = vec![false; distinct as usize];
    b.iter().for_each(|line| in_new[*line as usize] = true);
    a.retain(|line| in_new[*line as usize]);
    (
        a,
        b,
        (0..distinct)
            .map(|number| table[Token(number)].len() as u32)
            .collect(),
    )
}

/// Myers' greedy search. Each diagonal carries its inserted bytes, so there is no backtrace.
fn shortest_edit(
    a: &[u32],
    b: &[u32],
    lengths: &[u32],
    steps: &mut usize,
) -> Option<(usize, usize)> {
    // `row[i]` is the furthest point after `edits` edits of which `i` are insertions.
    let mut row: Vec<Option<(usize, usize)>> = Vec::new();
    for edits in 0..=a.len() + b.len() {
        row.push(None);
        for i in (edits.saturating_sub(a.len())..=edits.min(b.len())).rev() {
            let y_of = |x: usize| x + i - (edits - i);
            let deleting = row[i]
                .filter(|(x, _)| *x < a.len())
                .map(|(x, bytes)| (x + 1, bytes));
            let inserting =
                i.checked_sub(1)
                    .and_then(|before| row[before])
                    .and_then(|(x, bytes)| {
                        b.get(y_of(x) - 1)
                            .map(|line| (x, bytes + lengths[*line as usize] as usize))
                    });
            let start = if edits == 0 {
                Some((0, 0))
            } else {
                deleting.max(inserting)
            };
            let run = start.map_or(0, |(x, _)| {
                a[x..]
                    .iter()
                    .zip(&b[y_of(x)..])
                    .take_while(|(p, q)| p == q)
                    .count()
            });
            row[i] = start.map(|(x, bytes)| (x + run, bytes));
            if let Some((x, bytes)) = row[i]
                && x == a.len()
                && y_of(x) == b.len()
            {
                return Some((edits, bytes));
            }
            *steps = steps.checked_sub(1 + run)?;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_work_is_capped() {
        let old: String = (0..2000).map(|n| format!("{n}\n")).collect();
        let new: String = (0..2000).rev().map(|n| format!("{n}\n")).collect();
        assert_eq!(
            Differ { shared: 0 }.counts(old.as_bytes(), new.as_bytes()),
            None
        );
        assert_eq!(
            Differ::default()
                .counts(old.as_bytes(), new.as_bytes())
                .unwrap()
                .added,
            1999
        );
    }
}
