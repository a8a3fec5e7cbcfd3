//! Merging the lines of one file.
//!
//! A merge that we call clean is pushed without anybody reading it, so it must be the one that Git
//! would make. Among repeated lines an edit can be aligned in several ways, and Git may choose
//! another than we do. So two edits merge only if a line that is unique in the file stands between
//! them.

use std::ops::Range;

use bstr::ByteSlice;
use gix_imara_diff::{Algorithm, Diff, InternedInput, Token};

pub struct MergedText {
    /// A conflict holds the lines of both sides, without markers.
    pub text: Vec<u8>,
    pub is_clean: bool,
}

pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> MergedText {
    let (ours, theirs) = (LineDiff::new(base, ours), LineDiff::new(base, theirs));
    let (our_edits, their_edits) = (ours.anchored_edits(), theirs.anchored_edits());
    let is_clean = are_apart(&our_edits, &their_edits);
    let text = if is_clean {
        combine(base, &our_edits, &their_edits)
    } else {
        // Smaller edits keep each conflict to the lines that are really in dispute.
        combine(base, &ours.edits(), &theirs.edits())
    };
    MergedText { text, is_clean }
}

/// Lines of the base, and the text that takes their place.
#[derive(PartialEq)]
struct Edit {
    lines: Range<usize>,
    text: Vec<u8>,
}

struct LineDiff<'a> {
    input: InternedInput<&'a [u8]>,
    diff: Diff,
}

impl<'a> LineDiff<'a> {
    fn new(old: &'a [u8], new: &'a [u8]) -> Self {
        let input = InternedInput::new(old, new);
        let diff = Diff::compute(Algorithm::Histogram, &input);
        Self { input, diff }
    }

    fn edit(&self, old: Range<usize>, new: Range<usize>) -> Edit {
        let mut text = Vec::new();
        for token in &self.input.after[new] {
            text.extend_from_slice(self.input.interner[*token]);
        }
        Edit { lines: old, text }
    }

    /// One edit for each hunk.
    fn edits(&self) -> Vec<Edit> {
        let widen = |range: Range<u32>| range.start as usize..range.end as usize;
        self.diff
            .hunks()
            .map(|hunk| self.edit(widen(hunk.before), widen(hunk.after)))
            .collect()
    }

    /// One edit for each changed stretch between two anchors.
    fn anchored_edits(&self) -> Vec<Edit> {
        let (before, after) = (&self.input.before, &self.input.after);
        let mut edits = Vec::new();
        let (mut old_start, mut new_start) = (0, 0);
        for (old, new) in self.anchors().chain([(before.len(), after.len())]) {
            if before[old_start..old] != after[new_start..new] {
                edits.push(self.edit(old_start..old, new_start..new));
            }
            (old_start, new_start) = (old + 1, new + 1);
        }
        edits
    }

    /// The old and new position of each unchanged line that occurs once on both sides.
    fn anchors(&self) -> impl Iterator<Item = (usize, usize)> {
        let (before, after) = (&self.input.before, &self.input.after);
        let (in_before, in_after) = (self.occurrences(before), self.occurrences(after));
        let kept_before = (0..before.len()).filter(|line| !self.diff.is_removed(*line as u32));
        let kept_after = (0..after.len()).filter(|line| !self.diff.is_added(*line as u32));
        kept_before.zip(kept_after).filter(move |(line, _)| {
            let token = before[*line].0 as usize;
            in_before[token] == 1 && in_after[token] == 1
        })
    }

    fn occurrences(&self, tokens: &[Token]) -> Vec<u8> {
        let mut counts = vec![0u8; self.input.interner.num_tokens() as usize];
        for Token(token) in tokens {
            counts[*token as usize] = counts[*token as usize].saturating_add(1);
        }
        counts
    }
}

/// Whether no edit touches one of the other side, unless it is the very same.
fn are_apart(ours: &[Edit], theirs: &[Edit]) -> bool {
    ours.iter().all(|edit| {
        let first = theirs.partition_point(|other| other.lines.end < edit.lines.start);
        theirs[first..]
            .iter()
            .take_while(|other| other.lines.start <= edit.lines.end)
            .all(|other| other == edit)
    })
}

/// Applies the edits of both sides to `base`. Where they touch, both versions are kept.
fn combine(base: &[u8], mut ours: &[Edit], mut theirs: &[Edit]) -> Vec<u8> {
    let base: Vec<&[u8]> = base.lines_with_terminator().collect();
    let mut text = Vec::new();
    let mut copied = 0;
    loop {
        let next_edits = ours.first().into_iter().chain(theirs.first());
        let Some(start) = next_edits.map(|edit| edit.lines.start).min() else {
            break;
        };
        // The region grows until no further edit touches it.
        let mut end = start;
        let (mut our_count, mut their_count) = (0, 0);
        loop {
            if let Some(edit) = ours.get(our_count)
                && edit.lines.start <= end
            {
                end = end.max(edit.lines.end);
                our_count += 1;
            } else if let Some(edit) = theirs.get(their_count)
                && edit.lines.start <= end
            {
                end = end.max(edit.lines.end);
                their_count += 1;
            } else {
                break;
            }
        }
        let our_version = apply(&base, start..end, &ours[..our_count]);
        let their_version = apply(&base, start..end, &theirs[..their_count]);
        text.extend(base[copied..start].concat());
        text.extend(match (our_count, their_count) {
            (_, 0) => our_version,
            (0, _) => their_version,
            _ => union(&our_version, &their_version),
        });
        (ours, theirs) = (&ours[our_count..], &theirs[their_count..]);
        copied = end;
    }
    text.extend(base[copied..].concat());
    text
}

/// The lines `region` of `base`, with `edits` made.
fn apply(base: &[&[u8]], region: Range<usize>, edits: &[Edit]) -> Vec<u8> {
    let mut text = Vec::new();
    let mut copied = region.start;
    for edit in edits {
        text.extend(base[copied..edit.lines.start].concat());
        text.extend_from_slice(&edit.text);
        copied = edit.lines.end;
    }
    text.extend(base[copied..region.end].concat());
    text
}

/// The lines that both versions have, once, and where they differ first ours and then theirs.
fn union(ours: &[u8], theirs: &[u8]) -> Vec<u8> {
    let lines: Vec<&[u8]> = ours.lines_with_terminator().collect();
    let mut text = Vec::new();
    let mut copied = 0;
    for edit in LineDiff::new(ours, theirs).edits() {
        text.extend(lines[copied..edit.lines.end].concat());
        if !edit.text.is_empty() && !text.is_empty() && !text.ends_with(b"\n") {
            text.push(b'\n');
        }
        text.extend(edit.text);
        copied = edit.lines.end;
    }
    text.extend(lines[copied..].concat());
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(base: &str, ours: &str, theirs: &str) -> (String, bool) {
        let merged = merge(base.as_bytes(), ours.as_bytes(), theirs.as_bytes());
        (String::from_utf8(merged.text).unwrap(), merged.is_clean)
    }

    #[test]
    fn edits_with_a_unique_line_between_them_merge() {
        let both = merged("1\n2\n3\n", "one\n2\n3\n", "1\n2\nthree");
        assert_eq!(both, ("one\n2\nthree".into(), true));
    }

    #[test]
    fn the_same_edit_on_both_sides_is_made_once() {
        let both = merged("1\n2\n3\n", "1\nx\n2\n3\n", "1\nx\n2\n");
        assert_eq!(both, ("1\nx\n2\n".into(), true));
    }

    #[test]
    fn a_conflict_holds_both_sides_and_their_common_lines_once() {
        let both = merged("1\n2\n", "1\nsame\nours", "1\nsame\ntheirs\n");
        assert_eq!(both, ("1\nsame\nours\ntheirs\n".into(), false));
    }

    #[test]
    fn edits_with_only_repeated_lines_between_them_conflict() {
        let both = merged("1\n}\n}\n2\n", "one\n}\n}\n2\n", "1\n}\n}\ntwo\n");
        assert_eq!(both, ("one\n}\n}\ntwo\n".into(), false));
    }
}
