//! An approved fix as suggested changes, and what they leave to do.
//!
//! The suggestions are cut from the judged trees. The tree that they make is computed too, so the
//! rest is just the difference from that: together they give the judged tree, by construction.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use bstr::{BString, ByteSlice};

use crate::error::Result;
use crate::git::hunks::{self, Hunk};
use crate::git::tree::{self, Edits};
use crate::git::{self, Entry, Kind, Store, TreeId};
use crate::judge::Approved;

/// More would bury the pull request.
const MAX_SUGGESTIONS: usize = 30;
const MAX_SUGGESTION_BYTES: usize = 8_000;

/// For each file, the lines of each hunk of the pull request's own diff, from 1.
pub type Commentable = BTreeMap<BString, Vec<RangeInclusive<usize>>>;

pub struct Suggestion {
    pub path: String,
    /// From 1.
    pub lines: RangeInclusive<usize>,
    /// Whole lines. Empty to delete.
    pub text: String,
}

pub struct Split {
    pub suggestions: Vec<Suggestion>,
    /// The head with every suggestion applied.
    pub tree: TreeId,
}

/// `can_show` says whether a text comes through a comment unchanged.
pub fn split(
    store: &mut Store,
    approved: &Approved,
    commentable: &Commentable,
    can_show: impl Fn(&str) -> bool,
) -> Result<Split> {
    let head = store.commit(approved.head())?.tree;
    let mut suggestions = Vec::new();
    let mut edits = Edits::new();
    for delta in git::diff(store, head, approved.tree())? {
        let Some(ranges) = commentable.get(&delta.path) else {
            continue;
        };
        let (Some(old), Some(new)) = (delta.old, delta.new) else {
            continue;
        };
        if !old.mode.is_regular() || !new.mode.is_regular() || suggestions.len() == MAX_SUGGESTIONS
        {
            continue;
        }
        let (before, after) = (store.blob(old.id)?, store.blob(new.id)?);
        let Ok(path) = delta.path.to_str() else {
            continue;
        };
        let (Some(before), Some(after)) = (as_lines(&before), as_lines(&after)) else {
            continue;
        };
        let (old_lines, new_lines) = (hunks::lines(before), hunks::lines(after));
        let mut result = String::new();
        let mut at = 0;
        for hunk in hunks::between(before, after) {
            let fits = |hunk: &Hunk| {
                let (Some(replaced), Some(lines)) = (
                    old_lines.get(hunk.old.clone()),
                    new_lines.get(hunk.new.clone()),
                ) else {
                    return false;
                };
                let text = lines.concat();
                let is_in_diff = |range: &RangeInclusive<usize>| {
                    range.contains(&(hunk.old.start + 1)) && range.contains(&hunk.old.end)
                };
                hunk.old.start >= at
                    && is_unambiguous(replaced, lines, old_lines.len())
                    && ranges.iter().any(is_in_diff)
                    && text.len() <= MAX_SUGGESTION_BYTES
                    && can_show(&text)
            };
            if let Some(hunk) = forms_of(hunk).find(fits)
                && suggestions.len() < MAX_SUGGESTIONS
            {
                let text = new_lines[hunk.new].concat();
                result += &(old_lines[at..hunk.old.start].concat() + &text);
                at = hunk.old.end;
                let path = path.into();
                let lines = hunk.old.start + 1..=hunk.old.end;
                suggestions.push(Suggestion { path, lines, text });
            }
        }
        let id = store.add(Kind::Blob, result + &old_lines[at..].concat())?;
        edits.insert(delta.path.clone(), Some(Entry { id, ..old }));
    }
    let tree = tree::edit(store, head, &edits)?.tree;
    Ok(Split { suggestions, tree })
}

/// A forge may change the line ends of a suggestion, so a file with CR gets none.
fn as_lines(data: &[u8]) -> Option<&str> {
    if data.len() > hunks::MAX_BYTES || data.find_byteset(b"\r\0").is_some() {
        return None;
    }
    data.to_str().ok()
}

/// A suggestion replaces at least one line. So the hunk may have to take in the line above, or below.
fn forms_of(hunk: Hunk) -> impl Iterator<Item = Hunk> {
    let Hunk { old, new } = hunk.clone();
    let above = old.start.checked_sub(1).zip(new.start.checked_sub(1));
    let with_above = above.map(|(from, to)| Hunk {
        old: from..old.end,
        new: to..new.end,
    });
    let with_below = Hunk {
        old: old.start..old.end + 1,
        new: new.start..new.end + 1,
    };
    [Some(hunk), with_above, Some(with_below)]
        .into_iter()
        .flatten()
}

/// A block cannot say that a last line lacks its end, or tell one blank line from none.
fn is_unambiguous(replaced: &[&str], lines: &[&str], lines_in_file: usize) -> bool {
    let empties_file = lines.is_empty() && replaced.len() == lines_in_file;
    !replaced.is_empty()
        && !empties_file
        && lines != ["\n"]
        && replaced
            .iter()
            .chain(lines)
            .all(|line| line.ends_with('\n'))
}
