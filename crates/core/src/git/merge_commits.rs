//! Merging two commits: finding what both start from, as Git does.

use std::collections::BTreeMap;

use super::merge::{self, Merged};
use super::{CommitId, Delta, Identity, Kind, NewCommit, Store, diff_many, history, tree};
use crate::error::{Failure, Result};
use crate::finding::Finding;

/// For one merge, with the merges of merge bases that it needs.
const MAX_MERGES: usize = 64;

/// What a commit with these parents starts from: the first one's tree, or the merge of both.
pub fn of_parents(store: &mut Store, first: CommitId, second: Option<CommitId>) -> Result<Merged> {
    match second {
        Some(second) => merge(store, first, second),
        None => Ok(Merged::clean(store.commit(first)?.tree)),
    }
}

pub fn merge(store: &mut Store, ours: CommitId, theirs: CommitId) -> Result<Merged> {
    store.reading_history(|store| merge_within(store, ours, theirs, &mut 0))
}

fn merge_within(
    store: &mut Store,
    ours: CommitId,
    theirs: CommitId,
    merges: &mut usize,
) -> Result<Merged> {
    *merges += 1;
    if *merges > MAX_MERGES {
        let message = "the two branches have merged each other crosswise too often";
        return Err(Finding::history_limit(message).into());
    }
    let bases = history::merge_bases(store, ours, theirs)?;
    store.load_each_commit(bases.iter().copied().chain([ours, theirs]))?;
    let Some((first, others)) = bases.split_first() else {
        let hint =
            "Merge a commit of the base branch. In a shallow clone, fetch the history first.";
        let message = format!("{ours} and {theirs} have no common ancestor");
        return Err(Failure::not_found(message, hint).into());
    };
    // After a criss-cross merge there are several bases, and their merge stands in for them.
    let mut base = *first;
    let mut disputed = Vec::new();
    for other in others {
        let merged = merge_within(store, base, *other, merges)?;
        let commit = NewCommit {
            tree: merged.tree,
            parents: &[base, *other],
            author: &Identity::actions_bot(),
            seconds: 0,
            message: "",
        };
        base = CommitId(store.add(Kind::Commit, commit.encode(None))?);
        disputed.extend(merged.conflicts);
    }
    let base = store.commit(base)?.tree;
    let sides = [store.commit(ours)?.tree, store.commit(theirs)?.tree];
    let mut merged = merge::trees(store, base, sides)?;
    // Where the bases conflict, there is no telling which side changed what.
    for path in disputed {
        if tree::lookup(store, sides[0], &path)? != tree::lookup(store, sides[1], &path)? {
            merged.conflicts.insert(path);
        }
    }
    Ok(merged)
}

/// Fetches what merging each pair of commits will read, in requests that all of them share.
pub fn prefetch(store: &mut Store, pairs: &[[CommitId; 2]]) -> Result<()> {
    let mut steps = Vec::new();
    for [ours, theirs] in pairs {
        for base in history::merge_bases(store, *ours, *theirs)? {
            steps.extend([(base, *ours), (base, *theirs)]);
        }
    }
    store.load_each_commit(steps.iter().flat_map(|(base, side)| [*base, *side]))?;
    let mut trees = Vec::new();
    for (base, side) in steps {
        trees.push((store.commit(base)?.tree, store.commit(side)?.tree));
    }
    let mut blobs = Vec::new();
    for sides in diff_many(store, &trees)?.chunks_exact(2) {
        blobs.extend(contested(&sides[0], &sides[1]).flat_map(Delta::objects));
        blobs.extend(contested(&sides[1], &sides[0]).flat_map(Delta::objects));
    }
    store.load(blobs)
}

/// The changes of `own` whose content a merge with `other` needs: the files that both changed, and
/// if one of those is gone, every new file that it may have moved to.
fn contested<'a>(own: &'a [Delta], other: &[Delta]) -> impl Iterator<Item = &'a Delta> {
    let other: BTreeMap<_, _> = other.iter().map(|delta| (&delta.path, delta.new)).collect();
    let clashes = move |delta: &Delta| other.get(&delta.path).is_some_and(|new| *new != delta.new);
    let may_have_moved = own
        .iter()
        .any(|delta| delta.new.is_none() && clashes(delta));
    own.iter()
        .filter(move |delta| clashes(delta) || may_have_moved && delta.old.is_none())
}
