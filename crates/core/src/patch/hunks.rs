//! Text hunks. They are read by their counts, and apply exactly where they say.

use bstr::ByteSlice;
use bytes::Bytes;

use super::Result;
use super::reader::{Reader, number};

const OLD: usize = 0;
const NEW: usize = 1;

pub struct Hunk {
    /// Lines before the hunk, on the old and the new side.
    before: [usize; 2],
    counts: [usize; 2],
    body: Bytes,
    /// It holds a no-newline mark.
    pub ends_file: bool,
}

/// The sides that a line of a hunk belongs to. A bare LF is context.
fn sides(line: &[u8]) -> Option<[bool; 2]> {
    match line.first() {
        None | Some(b' ') => Some([true, true]),
        Some(b'-') => Some([true, false]),
        Some(b'+') => Some([false, true]),
        _ => None,
    }
}

/// `START[,COUNT]` as the lines before, and the count.
fn range(text: &[u8]) -> Option<(usize, usize)> {
    let (start, count) = text.split_once_str(",").unwrap_or((text, b"1"));
    let start = number(start)?;
    let count = number(count)?;
    Some((start.checked_sub(usize::from(count > 0))?, count))
}

fn ranges(line: &[u8]) -> Option<[(usize, usize); 2]> {
    let (old, rest) = line.strip_prefix(b"@@ -")?.split_once_str(" +")?;
    let (new, title) = rest.split_once_str(" @@")?;
    matches!(title, [] | [b' ', ..]).then_some([range(old)?, range(new)?])
}

impl Hunk {
    pub fn read(reader: &mut Reader, previous: Option<&Self>) -> Result<Self> {
        let [old, new] = reader
            .peek()
            .and_then(ranges)
            .ok_or_else(|| reader.error("a broken hunk header"))?;
        let before = [old.0, new.0];
        let counts = [old.1, new.1];
        let ends = previous.map_or([0, 0], |hunk| {
            [OLD, NEW].map(|side| hunk.before[side] + hunk.counts[side])
        });
        if before[OLD] < ends[OLD] || previous.is_some_and(|hunk| hunk.ends_file) {
            return Err(reader.error("hunks overlap, or are out of order"));
        }
        if before[NEW] != ends[NEW] + before[OLD] - ends[OLD] {
            return Err(reader.error("the hunk's two line numbers do not fit the hunks before it"));
        }
        let empty = reader.error("a hunk that changes nothing");
        reader.advance();
        let start = reader.rest();
        let mut left = counts;
        let mut changes = false;
        let mut ends_file = false;
        while left != [0, 0] {
            let on = reader
                .peek()
                .and_then(sides)
                .filter(|on| (left[OLD] > 0 || !on[OLD]) && (left[NEW] > 0 || !on[NEW]));
            let on = on.ok_or_else(|| {
                reader.incomplete(
                    "the hunk's lines do not match its counts; the patch is cut short, edited or a word diff",
                )
            })?;
            left = [OLD, NEW].map(|side| left[side] - usize::from(on[side]));
            changes |= on[OLD] != on[NEW];
            reader.advance();
            if reader.peek().is_some_and(|line| line.starts_with(b"\\ ")) {
                // In the middle, the mark would join two lines into one that nobody read.
                if [OLD, NEW]
                    .into_iter()
                    .any(|side| on[side] && left[side] > 0)
                {
                    return Err(reader.error("a no-newline mark before the last line"));
                }
                ends_file = true;
                reader.advance();
            }
        }
        if !changes {
            return Err(empty);
        }
        Ok(Self {
            before,
            counts,
            body: reader.keep(reader.since(start)),
            ends_file,
        })
    }
}

/// Applies hunks whose lines end in `newline`. The error is the old line that does not match.
pub fn apply(hunks: &[Hunk], old: &[u8], newline: &[u8]) -> Result<Vec<u8>, usize> {
    let mut out =
        Vec::with_capacity(old.len() + hunks.iter().map(|hunk| hunk.body.len()).sum::<usize>());
    let mut rest = old;
    let mut passed = 0;
    let whole_lines = |text: &[u8]| text.last().is_none_or(|last| *last == b'\n');
    for hunk in hunks {
        if let Some(skip) = (hunk.before[OLD] - passed).checked_sub(1) {
            let end = memchr::memchr_iter(b'\n', rest)
                .nth(skip)
                .ok_or(hunk.before[OLD])?;
            out.extend_from_slice(&rest[..=end]);
            rest = &rest[end + 1..];
            passed = hunk.before[OLD];
        }
        let mut lines = hunk.body[..hunk.body.len() - 1].split_str("\n").peekable();
        while let Some(line) = lines.next() {
            let on = sides(line).unwrap_or_default();
            let text = line.get(1..).unwrap_or_default();
            let last = lines.next_if(|next| next.starts_with(b"\\")).is_some();
            let end = if last { &[] } else { newline };
            if on[OLD] {
                passed += 1;
                let after = rest
                    .strip_prefix(text)
                    .and_then(|after| after.strip_prefix(end));
                rest = after
                    .filter(|after| !last || after.is_empty() && !rest.is_empty())
                    .ok_or(passed)?;
            }
            if on[NEW] {
                out.extend_from_slice(text);
                out.extend_from_slice(end);
            }
        }
        if !rest.is_empty() && (hunk.ends_file || !whole_lines(&out)) {
            return Err(passed + 1);
        }
    }
    out.extend_from_slice(rest);
    Ok(out)
}
