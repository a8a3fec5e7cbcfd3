//! Where a patch may not be all of the command's work, or may be more than that.

use std::collections::BTreeSet;

use bstr::BString;
use patchgate_core::error::{Result, Warning};
use patchgate_core::git::{self, CommitId, Store};
use patchgate_core::text;
use patchgate_round::artifact::LEFT_OUT;

use super::account::{self, Account, Concern, Saved};
use super::activity::{self, Activity};
use super::capture::{Obstacle, Snapshot};
use super::earlier::EarlierEdits;
use super::{Session, drift, ignored};

impl Session<'_> {
    /// Our index must be that of the latest snapshot.
    pub(super) fn account_for_ignored(&self, account: &mut Account) -> Result<()> {
        let git = &self.capture.git;
        let strays = &self.capture.strays;
        let mut paths = ignored::sources(git)?;
        paths.retain(|path| !self.ignored_before.contains(path) && strays.is_new_work(git, path));
        if let Some(names) = account::names(&paths) {
            let note = Warning::new(
                format!(
                    "Git ignores new source files, so they are in {LEFT_OUT} and not in the patch: {names}"
                ),
                "If one belongs to the fix, add it with `git add --force`, or change `.gitignore`.",
            );
            account.add_saved(
                Concern::Ignored,
                note,
                Saved::OnTop(git.entries_of(&paths)?),
            );
        }
        Ok(())
    }

    /// `changed` are the paths of the patch.
    pub(super) fn account_for_doubts(
        &self,
        store: &mut Store,
        activity: &Activity,
        snapshot: &Snapshot,
        changed: &BTreeSet<BString>,
        account: &mut Account,
    ) {
        let plan = self.judge.plan;
        let astray = merge_problem(activity, plan.merge)
            .or_else(|| drift::find(store, plan, activity, snapshot.tree));
        if let Some(note) = astray {
            account.add(Concern::Misstated, note);
        }
        // In a merge round the files may be resolved without `git add`, and a rule finds markers.
        if let Some(path) = &snapshot.unmerged
            && !activity.is_in_planned_merge
        {
            account.add(Concern::Misstated, Warning::new(
                format!("`{path}` is still in conflict in the index"),
                "Resolve each conflict that `git status` lists and `git add` the file, or abort what caused it.",
            ));
        }

        let git = &self.capture.git;
        // A nested repository may be a mere tool, unless files vanished or it was meant as a submodule.
        let may_hold_work = || {
            changed
                .iter()
                .any(|path| path == ".gitmodules" || !git.has_file(path))
        };
        for (path, obstacle) in &snapshot.left_out {
            if self.is_untouched(path, *obstacle) {
                continue;
            }
            let message = format!(
                "`{path}` {}, so its changes are not in the patch",
                obstacle.words()
            );
            let (hint, withholds) = match obstacle {
                Obstacle::Filtered => ("Commit those by hand.", true),
                Obstacle::Unreadable => ("Make it readable again.", true),
                Obstacle::UnreadableNewFolder => {
                    ("Make it readable, or ignore it.", may_hold_work())
                }
                Obstacle::NestedRepository | Obstacle::EditedSubmodule if may_hold_work() => (
                    "The patch removes files or changes .gitmodules, so work may have moved in there. Move that back out, and remove the nested repository or undo its edits.",
                    true,
                ),
                Obstacle::NestedRepository | Obstacle::EditedSubmodule => {
                    ("Commit those by hand.", false)
                }
            };
            let concern = if withholds {
                Concern::Misstated
            } else {
                Concern::NotCarried
            };
            account.add(concern, Warning::new(message, hint));
        }

        if let Some(path) = snapshot.by_gates.first() {
            let files = text::count(snapshot.by_gates.len(), "file");
            account.add(Concern::NotCarried, Warning::new(
                format!("the patch leaves out {files} that a gate wrote and Git no longer ignores, such as `{path}`"),
                "To include one, have the repair write or commit it.",
            ));
        }
        if !account.has(Concern::Misstated)
            && let Ok(Some(path)) = self.only_committed(store, activity, snapshot)
        {
            account.add(Concern::NotCarried, Warning::new(
                format!("the command's commits change `{path}`, but on disk it is as in the base, so the patch leaves it"),
                "Change the file itself, not only the index.",
            ));
        }
    }

    /// Whether something that no patch can carry is none of the command's doing, like a second checkout.
    fn is_untouched(&self, path: &[u8], obstacle: Obstacle) -> bool {
        let place = self.capture.git.on_disk(path);
        // Another work tree's commits are in this repository, where leftover work is looked for.
        let is_linked =
            || activity::open(&place).is_some_and(|repo| repo.git_dir() != repo.common_dir());
        if obstacle == Obstacle::NestedRepository && is_linked() && !self.capture.has_edits(&place)
        {
            return true;
        }
        let is_no_work_of_earlier_steps = match obstacle {
            Obstacle::Unreadable => false,
            Obstacle::NestedRepository if self.job.command.is_empty() => {
                !self.capture.has_edits(&place)
            }
            Obstacle::NestedRepository | Obstacle::UnreadableNewFolder => true,
            Obstacle::Filtered | Obstacle::EditedSubmodule => {
                self.job.earlier_edits == EarlierEdits::LeaveOut
            }
        };
        is_no_work_of_earlier_steps && !self.capture.strays.start.precedes_change_in(&place)
    }

    /// A path that the command's commits change, while the file is as in the base.
    fn only_committed(
        &self,
        store: &mut Store,
        activity: &Activity,
        snapshot: &Snapshot,
    ) -> Result<Option<BString>> {
        let Some(last) = self.own_commits(activity).pop() else {
            return Ok(None);
        };
        if !self.gate_commits.is_empty() || !activity.foreign.is_empty() {
            return Ok(None);
        }
        let base = store.commit(self.judge.plan.base)?.tree;
        let on_disk = git::diff(store, base, snapshot.tree)?;
        let on_disk: BTreeSet<_> = on_disk.into_iter().map(|delta| delta.path).collect();
        let mut committed = git::diff(store, base, last.tree)?
            .into_iter()
            .map(|delta| delta.path);
        Ok(committed.find(|path| {
            let is_ours = self.capture.strays.is_own(&self.capture.git, path);
            !on_disk.contains(path) && !snapshot.left_out.contains_key(path) && !is_ours
        }))
    }
}

fn merge_problem(activity: &Activity, planned: Option<CommitId>) -> Option<Warning> {
    match (planned, activity.merged) {
        (Some(planned), Some(merged)) => Some(Warning::new(
            format!(
                "the command merged {}, but this round plans {}",
                merged.short(),
                planned.short()
            ),
            "Run `git reset --hard \"$PATCHGATE_BASE\"` and `git merge \"$PATCHGATE_MERGE\"`, and make the change again. The branch may have moved since the plan.",
        )),
        // Published with two parents, such a tree would undo everything that the other side did.
        (Some(planned), None) if !activity.did_planned_merge => Some(Warning::new(
            format!(
                "the command did not merge {}, as this round plans",
                planned.short()
            ),
            "Have it run `git merge \"$PATCHGATE_MERGE\"`, in a checkout with `fetch-depth: 0`.",
        )),
        (None, Some(merged)) => Some(Warning::new(
            format!(
                "the command merged {merged}, and a patch with one parent would flatten that merge"
            ),
            format!(
                "Run `git reset --hard \"$PATCHGATE_BASE\"` and make the change without merging, or plan a merge round with `--merge {merged}`."
            ),
        )),
        _ => None,
    }
}
