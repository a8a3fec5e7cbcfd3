//! What a pull request allows, from Git objects between its merge base and its pinned head.

use std::collections::{BTreeMap, BTreeSet};

use bstr::BString;

use super::{Opener, PathSet, Plan, Unlocks};
use crate::error::{Result, Warning};
use crate::git::history::Range;
use crate::git::{self, Commit, CommitId, Store};
use crate::hint::Hint;
use crate::policy::PullRequestPaths;

/// Sets the footprint and the unlocks.
pub fn widen(store: &mut Store, plan: &mut Plan, range: &Range, opener: Opener) -> Result<()> {
    let bases = range.merge_bases(store)?;
    let is_related = !bases.is_empty();
    let paths = changed_by_people(store, plan, range, bases)?;
    plan.unlocks = Unlocks::of(store, plan, &paths)?;

    // Our own pull request has no author's changes to go by, so the policy's allowlist stands alone.
    // Its body can be edited, but its first commit still tells.
    let starts_with_a_round = range
        .first_parents()
        .last()
        .is_some_and(|first| plan.is_round(first));
    let is_ours = opener == Opener::Us || opener == Opener::TokenOwner && starts_with_a_round;
    if !is_ours {
        confine(plan, &paths, is_related);
    }
    Ok(())
}

impl Plan {
    /// The same as `move_to` with `fork` as the base branch's tip, where `base` descends from
    /// `fork` by none of our commits. It reads nothing between the two.
    pub fn move_past(&mut self, store: &mut Store, base: CommitId, fork: CommitId) -> Result<()> {
        self.move_to(store, base, None)?;
        store.reading_history(|store| {
            let (old, new) = (store.commit(fork)?.tree, store.commit(base)?.tree);
            let deltas = git::diff(store, old, new)?.into_iter();
            let paths = deltas.map(|delta| delta.path).collect();
            self.unlocks = Unlocks::of(store, self, &paths)?;
            confine(self, &paths, true);
            Ok(())
        })
    }
}

/// `is_related` says that the pull request has a merge base, without which `paths` means nothing.
fn confine(plan: &mut Plan, paths: &BTreeSet<BString>, is_related: bool) {
    let names_dependencies = |path: &BString| {
        let classes = plan.classes_of(path, None);
        classes.contains("manifests") || classes.contains("lockfiles")
    };
    match plan.policy.footprint.pull_request {
        PullRequestPaths::Off => return,
        // A new version can break any file, so such a pull request says nothing of where to fix it.
        PullRequestPaths::SourceAreas if is_related && paths.iter().all(names_dependencies) => {
            return;
        }
        PullRequestPaths::SourceAreas | PullRequestPaths::Areas | PullRequestPaths::Files => {}
    }
    if paths.is_empty() {
        let why = if is_related {
            "no person's commit in the pull request changes a file"
        } else {
            "the pull request has no commit in common with its base branch"
        };
        let message = format!("{why}, so it adds nothing to the footprint");
        let hint = Hint::new("A fix may touch only tests and the policy's `allow`. Pass ")
            .flag("allow", "")
            .text(" for more.");
        plan.warnings.push(Warning::new(message, hint));
    }
    let areas = paths
        .iter()
        .map(|path| plan.matchers.area_of(path).to_vec());
    plan.pull_request_paths = Some(PathSet::new(&areas.collect()));
}

/// Leaves out what only our commits changed, or one round would widen the next one's policy.
fn changed_by_people(
    store: &mut Store,
    plan: &Plan,
    range: &Range,
    bases: Vec<CommitId>,
) -> Result<BTreeSet<BString>> {
    let mut commits = vec![Commit {
        parents: bases,
        ..store.commit(plan.base)?
    }];
    let any_ours = range.oldest_first().any(|commit| plan.is_round(commit));
    if any_ours {
        commits.extend(squashed_work_of_people(plan, range));
    }

    let mut changes = own_changes(store, &commits)?.into_iter();
    let mut paths = changes.next().unwrap_or_default();
    if any_ours {
        let by_people: BTreeSet<_> = changes.flatten().collect();
        paths.retain(|path| by_people.contains(path));
    }
    Ok(paths)
}

/// The commits that are not ours, with each straight run of them as one. Reading every commit of a
/// long pull request would fetch a large folder's tree once for each.
fn squashed_work_of_people(plan: &Plan, range: &Range) -> Vec<Commit> {
    let is_plain = |commit: &Commit| commit.parents.len() == 1 && !plan.is_round(commit);
    let mut children: BTreeMap<CommitId, Vec<&Commit>> = BTreeMap::new();
    for commit in range.oldest_first() {
        for parent in &commit.parents {
            children.entry(*parent).or_default().push(commit);
        }
    }
    let is_continued = |commit: &Commit| {
        let children = children.get(&commit.id).map_or(&[][..], Vec::as_slice);
        is_plain(commit) && matches!(children, [child] if is_plain(child))
    };
    let mut squashed = Vec::new();
    for last in range.oldest_first() {
        if plan.is_round(last) || is_continued(last) {
            continue;
        }
        let mut first = last;
        while let Some(parent) = first.parents.first().and_then(|id| range.get(*id))
            && is_continued(parent)
        {
            first = parent;
        }
        squashed.push(Commit {
            parents: first.parents.clone(),
            ..last.clone()
        });
    }
    squashed
}

/// For each commit, the paths at which it differs from all of its parents.
fn own_changes(store: &mut Store, commits: &[Commit]) -> Result<Vec<BTreeSet<BString>>> {
    store.load_each_commit(commits.iter().flat_map(|commit| commit.parents.clone()))?;
    let mut pairs = Vec::new();
    for commit in commits {
        for parent in &commit.parents {
            pairs.push((store.commit(*parent)?.tree, commit.tree));
        }
    }
    let diffs = git::diff_many(store, &pairs)?.into_iter();
    let mut sets = diffs.map(|deltas| {
        deltas
            .into_iter()
            .map(|delta| delta.path)
            .collect::<BTreeSet<_>>()
    });
    Ok(commits
        .iter()
        .map(|commit| {
            sets.by_ref()
                .take(commit.parents.len())
                .reduce(|a, b| &a & &b)
                .unwrap_or_default()
        })
        .collect())
}
