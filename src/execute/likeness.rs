//! Whether the work has one version of a file or another, although it may have been edited since.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use patchgate_core::error::Result;
use patchgate_core::git::{self, Entry, Store, TreeId, lines, tree};

/// What became of a file that differs between two trees, called the base and the other.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    /// It has all that only the base has, and nothing that only the other has.
    Base,
    /// It lacks some of the base's, as after an edit.
    Edited,
    /// It has some of the other's. Or the other has nothing of its own, and it lacks all of the base's.
    Other,
}

/// For each path of the change from `old` to `new`. `Other` means that `work` has that change.
pub fn of_change(
    store: &mut Store,
    old: TreeId,
    new: TreeId,
    work: TreeId,
) -> Result<Vec<Likeness>> {
    compare(store, [old, new], [old, new, work])
}

/// For each path that differs `between` two trees. `trees` are the base's, the other and the work's.
pub fn compare(
    store: &mut Store,
    between: [TreeId; 2],
    trees: [TreeId; 3],
) -> Result<Vec<Likeness>> {
    let mut found = Vec::new();
    for delta in git::diff(store, between[0], between[1])? {
        let [base, other, work] = trees.map(|root| tree::lookup(store, root, &delta.path));
        let [base, other, work] =
            [base?, other?, work?].map(|entry| entry.filter(|entry| !entry.is_folder()));
        if base != other {
            found.push(of_file(store, base, other, work)?);
        }
    }
    Ok(found)
}

pub fn of_file(
    store: &mut Store,
    base: Option<Entry>,
    other: Option<Entry>,
    work: Option<Entry>,
) -> Result<Likeness> {
    if work == base {
        return Ok(Likeness::Base);
    }
    if work == other {
        return Ok(Likeness::Other);
    }
    let (Some(base), Some(other), Some(work)) = (base, other, work) else {
        return Ok(Likeness::Edited);
    };
    if base.mode != other.mode && work.mode == other.mode {
        return Ok(Likeness::Other);
    }
    if ![base, other, work]
        .iter()
        .all(|entry| entry.mode.is_regular())
    {
        return Ok(Likeness::Edited);
    }
    let texts = [
        store.blob(base.id)?,
        store.blob(other.id)?,
        store.blob(work.id)?,
    ];
    // How often each version has each line. Braces and blank lines are anybody's.
    let mut counts: BTreeMap<&[u8], [usize; 3]> = BTreeMap::new();
    for (version, text) in texts
        .iter()
        .enumerate()
        .filter(|(_, text)| !lines::is_binary(text))
    {
        for line in text
            .lines()
            .filter(|line| line.chars().any(char::is_alphanumeric))
        {
            counts.entry(line).or_default()[version] += 1;
        }
    }
    let mut kept = 0;
    let mut lost = 0;
    let mut absent = 0;
    for [in_base, in_other, in_work] in counts.into_values() {
        if in_other > in_base && in_work > in_base {
            return Ok(Likeness::Other);
        } else if in_other > in_base {
            absent += 1;
        } else if in_base > in_other && in_work > in_other {
            kept += 1;
        } else if in_base > in_other {
            lost += 1;
        }
    }
    Ok(match (kept, lost, absent) {
        (0, 1.., 0) => Likeness::Other,
        (0, 0, 0) | (_, 1.., _) => Likeness::Edited,
        _ => Likeness::Base,
    })
}
