//! What the command did with Git. It is read in process, so nothing in a changed `.git` runs.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use bstr::ByteSlice;
use patchgate_core::error::{Failure, Result};
use patchgate_core::git::history::{self, Range};
use patchgate_core::git::{Commit, CommitId, Store};
use patchgate_core::plan::Plan;

use super::checkout;
use super::journal::{self, Journal};
use super::trace::Trace;
use crate::local::Local;

/// The repository before the command.
pub struct Before {
    pub journal: Journal,
    pub seconds: i64,
    /// Empty at that time.
    pub trace: Trace,
}

#[derive(Default)]
pub struct Activity {
    /// The refs, and what the reflogs gained during the run.
    pub journal: Journal,
    pub head: Option<CommitId>,
    /// Why it is not known where `HEAD` is, although that is not at the base.
    pub lost: Option<String>,
    /// The commits that were made during the run, and that `HEAD` reaches.
    pub made: BTreeSet<CommitId>,
    /// Those of them along first parents that have a message of their own, oldest first.
    pub line: Vec<Commit>,
    /// Other people's commits that the work stands on, and that neither the base nor the plan has.
    pub foreign: Vec<CommitId>,
    /// Other people's commits whose files may have stayed behind: a merge or a rebase was run with
    /// them, or `HEAD` was reset away from them.
    pub passed: Vec<CommitId>,
    /// The base and its first parents, as far as `HEAD` does not reach them, or did not before a
    /// reset. One that it has in amended form is not among them: what an amend changes is meant.
    pub dropped: Vec<Commit>,
    /// The messages of the base's commits that `HEAD` no longer has, amended or not.
    pub old_messages: Vec<String>,
    /// Git moved `HEAD` at most by resets that leave the files alone.
    pub only_reset_head: bool,
    /// Somebody else's commit that it merged, or is merging.
    pub merged: Option<CommitId>,
    /// Whether the planned merge is part of the work, and whether that is not committed yet.
    pub did_planned_merge: bool,
    pub is_in_planned_merge: bool,
    /// `git merge` was run with it, whatever came of that.
    pub tried_planned_merge: bool,
}

impl Activity {
    /// A repository that can no longer be opened has no activity; the files still count.
    pub fn read(work_tree: &Path, plan: &Plan, before: &Before) -> Self {
        let Some(repo) = open(work_tree) else {
            return Self::default();
        };
        let mut activity = Self {
            journal: Journal::read(&repo).since(&before.journal),
            head: repo.resolve("HEAD", "HEAD").ok(),
            only_reset_head: before.trace.only_reset_head(),
            ..Self::default()
        };
        if let Err(stop) = activity.follow_head(&repo, plan, before) {
            activity.lost = Some(stop.into_failure().message);
        }
        activity
    }

    fn follow_head(&mut self, repo: &Rc<Local>, plan: &Plan, before: &Before) -> Result<()> {
        let head = self
            .head
            .ok_or_else(|| Failure::new("it names no commit", ""))?;
        let store = &mut repo.store();
        let note = |name| journal::read(&repo.git_dir().join(name));
        let merging: Vec<_> = note("MERGE_HEAD")
            .lines()
            .filter_map(CommitId::from_hex)
            .collect();
        let mut planned = None;
        if let Some(id) = plan.merge
            && store.commit(id).is_ok()
        {
            planned = Some(id);
            self.is_in_planned_merge =
                merging.contains(&id) || note("SQUASH_MSG").contains_str(id.to_string());
            self.did_planned_merge =
                self.is_in_planned_merge || history::is_ancestor(store, id, head)?;
        }

        let remote = self
            .journal
            .refs
            .iter()
            .filter(|(name, _)| name.starts_with("refs/remotes/"));
        let mut outside: BTreeSet<_> = remote
            .chain(&before.journal.refs)
            .map(|(_, id)| *id)
            .collect();
        let fetched = note("FETCH_HEAD");
        outside.extend(
            fetched
                .lines()
                .filter_map(|line| CommitId::from_hex(line.fields().next()?)),
        );
        let origins = Origins {
            journal: &self.journal,
            start: before.seconds,
            outside,
            base: plan.base,
            planned,
        };
        for tip in [head].iter().chain(&merging) {
            let Split {
                range,
                made,
                foreign,
            } = origins.split(store, *tip)?;
            let merges = range
                .oldest_first()
                .filter(|commit| made.contains(&commit.id));
            let mut merged = merges
                .flat_map(|commit| commit.parents.iter().skip(1))
                .chain(&merging);
            self.merged = self
                .merged
                .or(merged.find(|id| foreign.contains(id)).copied());
            if *tip == head {
                let own = range
                    .first_parents()
                    .filter(|commit| made.contains(&commit.id));
                self.line = own
                    .filter(|commit| {
                        commit.parents.len() < 2 || !commit.message.starts_with("Merge ")
                    })
                    .cloned()
                    .collect();
                self.line.reverse();
            }
            self.made.extend(made);
            self.foreign.extend(foreign);
        }
        let merged = before.trace.merged_names();
        for tip in merged.iter().flat_map(|name| repo.resolve(name, "")) {
            self.tried_planned_merge |= Some(tip) == planned;
            self.passed.extend(origins.split(store, tip)?.foreign);
        }
        let mut tips = vec![head];
        if before.trace.may_have_reset_head_alone() {
            tips.extend(self.journal.reset_from.keys());
        }
        for tip in tips {
            let Split { made, foreign, .. } = origins.split(store, tip)?;
            self.passed.extend(foreign);
            let amended: BTreeSet<_> = made
                .iter()
                .flat_map(|id| self.journal.amended_by(*id))
                .collect();
            for commit in Range::load(store, plan.base, tip)?.first_parents() {
                self.old_messages.push(commit.message.trim().to_owned());
                if !amended.contains(&commit.id) {
                    self.dropped.push(commit.clone());
                }
            }
        }
        Ok(())
    }
}

/// Tells the run's own commits from other people's.
struct Origins<'a> {
    journal: &'a Journal,
    /// When the run started, in seconds.
    start: i64,
    /// The tips of what was there before, or was fetched.
    outside: BTreeSet<CommitId>,
    base: CommitId,
    planned: Option<CommitId>,
}

struct Split {
    /// What a tip adds to the base and the planned merge.
    range: Range,
    made: BTreeSet<CommitId>,
    /// The topmost of the rest.
    foreign: Vec<CommitId>,
}

impl Origins<'_> {
    fn split(&self, store: &mut Store, tip: CommitId) -> Result<Split> {
        let mut range = Range::load(store, tip, self.base)?;
        if let Some(planned) = self.planned {
            range = range.without(store, planned)?;
        }
        let mut made = BTreeSet::new();
        let mut foreign = Vec::new();
        let mut next = vec![tip];
        let mut seen = BTreeSet::new();
        while let Some(id) = next.pop() {
            let Some(commit) = range.get(id).filter(|commit| seen.insert(commit.id)) else {
                continue;
            };
            if self.was_made_now(store, commit) {
                made.insert(id);
                next.extend(&commit.parents);
            } else {
                foreign.push(id);
            }
        }
        Ok(Split {
            range,
            made,
            foreign,
        })
    }

    fn was_made_now(&self, store: &mut Store, commit: &Commit) -> bool {
        if self.journal.made.contains_key(&commit.id) {
            return true;
        }
        // Plumbing writes no reflog, and a removed branch takes its own along.
        let has_it = |tip: &CommitId| history::is_ancestor(store, commit.id, *tip).unwrap_or(false);
        commit.seconds >= self.start && !self.outside.iter().any(has_it)
    }
}

pub fn open(work_tree: &Path) -> Option<Rc<Local>> {
    if checkout::has_pipe(work_tree) {
        return None;
    }
    Local::open(work_tree).ok().map(Rc::new)
}
