//! Whether the files still stand on the base, after `HEAD` has left it.
//!
//! The patch is the difference from the base. After `git checkout -b fix origin/main`, that would
//! undo the pull request and bring in main's commits. After a soft reset it would be just the fix,
//! and no ref tells a soft reset from a hard one. So the files are asked which side they are on,
//! unless Git's trace shows that it rewrote none.

use patchgate_core::error::{Result, Warning};
use patchgate_core::git::{Commit, CommitId, Store, TreeId, history};
use patchgate_core::plan::Plan;

use super::activity::Activity;
use super::likeness::{self, Likeness};

/// A reset by more commits than this is no step towards a fix.
const MAX_DROPPED: usize = 1000;

/// `work` is the files' tree. The hint tells a repair how to put it right.
pub fn find(store: &mut Store, plan: &Plan, activity: &Activity, work: TreeId) -> Option<Warning> {
    let unknown = |cause: &str| {
        format!("HEAD cannot be followed ({cause}), so the patch might undo or bring in commits")
    };
    let message = match &activity.lost {
        Some(cause) => unknown(cause),
        None => compare(store, plan, activity, work)
            .unwrap_or_else(|stop| Some(unknown(&stop.into_failure().message)))?,
    };
    let merge = plan
        .merge
        .map(|id| format!(" and `git merge {id}`"))
        .unwrap_or_default();
    let hint = format!(
        "Commit what you have on a branch. Run `git checkout --detach {}`{merge}, then cherry-pick only commits that hold nothing but your own change, or make the change again. Delete that branch. Do not switch branches, rebase or reset.",
        plan.base
    );
    Some(Warning::new(message, hint))
}

fn compare(
    store: &mut Store,
    plan: &Plan,
    activity: &Activity,
    work: TreeId,
) -> Result<Option<String>> {
    if activity.only_reset_head && plan.merge.is_none() {
        return Ok(None);
    }
    let base = store.commit(plan.base)?.tree;
    for id in &activity.foreign {
        let other = store.commit(*id)?.tree;
        let files = likeness::of_change(store, base, other, work)?;
        if plan.merge.is_some() || files.iter().any(|file| *file != Likeness::Base) {
            return Ok(Some(format!(
                "HEAD left the base and now stands on {}, so the patch would bring in other people's commits or undo the branch's own",
                id.short()
            )));
        }
    }
    if activity.dropped.len() > MAX_DROPPED {
        return Ok(Some(
            "HEAD left the base, and went back by more than 1,000 commits".into(),
        ));
    }
    for commit in &activity.dropped {
        let before = tree_before(store, commit)?;
        if likeness::compare(store, [commit.tree, before], [base, before, work])?
            .contains(&Likeness::Other)
        {
            return Ok(Some(format!(
                "HEAD left the base and the files lack {}, so the patch would undo that commit",
                commit.id.short()
            )));
        }
    }
    for id in &activity.passed {
        if has_changes_of(store, plan.merge.unwrap_or(plan.base), *id, work)? {
            return Ok(Some(format!(
                "the files have the changes of {}, so the patch would flatten that merge",
                id.short()
            )));
        }
    }
    Ok(None)
}

/// Whether `work` has any of what `other` changed since it forked from `known`.
fn has_changes_of(
    store: &mut Store,
    known: CommitId,
    other: CommitId,
    work: TreeId,
) -> Result<bool> {
    let fork = history::merge_bases(store, known, other)?.pop();
    let [known, other] = [store.commit(known)?.tree, store.commit(other)?.tree];
    // A shallow clone lacks the fork, and then every difference between the two counts.
    let fork = fork
        .and_then(|id| store.commit(id).ok())
        .map_or(known, |commit| commit.tree);
    Ok(likeness::compare(store, [fork, other], [known, other, work])?.contains(&Likeness::Other))
}

/// The first parent's. In a shallow clone, as for Git, a commit without one adds every file.
fn tree_before(store: &mut Store, commit: &Commit) -> Result<TreeId> {
    match commit.parents.first().map(|parent| store.commit(*parent)) {
        Some(Ok(parent)) => Ok(parent.tree),
        Some(Err(stop)) if !stop.is_not_found() => Err(stop),
        _ => Ok(TreeId(store.hash.empty_tree())),
    }
}
