//! Merging the lines of one file.
//!
//! A merge that we call clean is pushed without anybody reading it, so it must be the one that Git
//! would make. So each side is aligned with the base as Git aligns it, and edits that touch conflict.

use std::ops::Range;

use bstr::ByteSlice;

use super::alignment;

pub struct MergedText {
    /// A conflict holds the lines of both sides, without markers.
    pub text: Vec<u8>,
    pub is_clean: bool,
}

pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> MergedText {
    combine(base, &edits(base, ours), &edits(base, theirs))
}

/// Lines of the base, and the text that takes their place.
#[derive(PartialEq)]
struct Edit {
    lines: Range<usize>,
    text: Vec<u8>,
}

fn edits(old: &[u8], new: &[u8]) -> Vec<Edit> {
    let lines: Vec<&[u8]> = new.lines_with_terminator().collect();
    let edits = alignment::hunks(old, new).into_iter().map(|hunk| Edit {
        lines: hunk.old,
        text: lines[hunk.new].concat(),
    });
    edits.collect()
}

/// Applies the edits of both sides to `base`. Where they touch, both versions are kept.
fn combine(base: &[u8], mut ours: &[Edit], mut theirs: &[Edit]) -> MergedText {
    let base: Vec<&[u8]> = base.lines_with_terminator().collect();
    let mut text = Vec::new();
    let mut is_clean = true;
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
            _ if ours[..our_count] == theirs[..their_count] => our_version,
            _ => {
                is_clean = false;
                union(&our_version, &their_version)
            }
        });
        (ours, theirs) = (&ours[our_count..], &theirs[their_count..]);
        copied = end;
    }
    text.extend(base[copied..].concat());
    MergedText { text, is_clean }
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
    for edit in edits(ours, theirs) {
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
    fn edits_with_a_line_between_them_merge() {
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

    /// Each letter is a line. The results are those of `git merge-tree`, and `None` is a conflict.
    #[test]
    fn an_edit_among_repeated_lines_is_placed_where_git_places_it() {
        let lines = |letters: &str| String::from_iter(letters.chars().flat_map(|c| [c, '\n']));
        for (base, ours, theirs, by_git) in [
            ("xcccyb", "bccyb", "xccyb", Some("bcyb")),
            ("bba", "bxbaba", "bbaaaa", Some("bxbabaaaa")),
            ("baaxa", "bbaaxa", "ybbaxa", None),
            ("ccbbbx", "ccb", "bbcpqrb", Some("bbcpqrb")),
        ] {
            let (text, is_clean) = merged(&lines(base), &lines(ours), &lines(theirs));
            assert_eq!(is_clean.then_some(text), by_git.map(lines), "{base}");
        }
    }

    #[test]
    fn edits_with_only_repeated_lines_between_them_merge() {
        let both = merged("1\n}\n}\n2\n", "one\n}\n}\n2\n", "1\n}\n}\ntwo\n");
        assert_eq!(both, ("one\n}\n}\ntwo\n".into(), true));
    }
}
