//! Work that the command left outside the work tree, where no patch has it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use patchgate_core::error::{Result, Warning};
use patchgate_core::git::tree::{self, Edits};
use patchgate_core::git::{self, Commit, CommitId, Entry, Store, TreeId};
use patchgate_round::artifact::ELSEWHERE;

use super::Session;
use super::account::{Account, Concern, Saved};
use super::activity::{self, Activity};
use super::earlier;
use super::likeness::{self, Likeness};

/// Edits, and the tree that they were made on.
struct Work {
    from: TreeId,
    edits: Edits,
}

impl Session<'_> {
    /// `files` is the work tree.
    pub(super) fn account_for_leftovers(
        &self,
        activity: &Activity,
        files: TreeId,
        account: &mut Account,
    ) -> Result<()> {
        let git = &self.capture.git;
        let journal = &activity.journal;
        let mut store = git.store()?;
        let mut places: Vec<(String, &str, Result<Work>)> = Vec::new();
        for stash in journal.stashes.keys() {
            let remedy = "run `git stash pop`. If not, run `git stash drop`";
            let work = self.stashed(&mut store, *stash);
            if let Ok(work) = &work
                && self.before.trace.applied_a_stash()
                && has_each_file_changed(&mut store, work, files)?
            {
                continue;
            }
            places.push((format!("the stash, as {}", stash.short()), remedy, work));
        }

        let mut seen = BTreeSet::new();
        for folder in self.other_work_trees() {
            let Some(head) = head_of(&folder) else {
                continue;
            };
            seen.insert(head);
            let place = format!("the work tree `{}`", folder.display());
            let remedy =
                "make the change in the checkout that it started in. Then remove that work tree";
            places.push((place, remedy, self.in_work_tree(activity, &folder, head)));
        }
        for (name, tip) in &journal.refs {
            if let Some(branch) = name.strip_prefix("refs/heads/")
                && seen.insert(*tip)
            {
                let remedy = "merge that branch. If not, delete the branch";
                let work = self.committed(&mut store, activity, *tip);
                places.push((format!("the branch `{branch}`"), remedy, work));
            }
        }
        for id in journal.left_detached.keys() {
            if seen.insert(*id) {
                let remedy = "cherry-pick it. If not, cherry-pick it and revert that";
                let work = self.committed(&mut store, activity, *id);
                places.push((
                    format!("the commit {id}, which no branch has"),
                    remedy,
                    work,
                ));
            }
        }

        // Reading the other work trees has added objects.
        let mut store = git.store()?;
        for (place, remedy, work) in places {
            let message =
                format!("the command left work in {place}, and the patch does not have it");
            let hint = format!("If it belongs to the fix, have the command {remedy}.");
            match work.and_then(|work| self.missing_from(&mut store, files, work)) {
                Ok(None) => {}
                Ok(Some(Work { from, edits })) => account.add_saved(
                    Concern::Elsewhere,
                    Warning::new(format!("{message}; it is kept in {ELSEWHERE}"), hint),
                    Saved::Apart { place, from, edits },
                ),
                // Work that cannot be read is missing all the same.
                Err(_) => account.add(Concern::Elsewhere, Warning::new(message, hint)),
            }
        }
        Ok(())
    }

    fn other_work_trees(&self) -> Vec<PathBuf> {
        let own = &self.capture.git.work_tree;
        let mut folders = activity::open(own)
            .map(|repo| repo.work_trees())
            .unwrap_or_default();
        folders.retain(|folder| folder.canonicalize().is_ok_and(|folder| folder != *own));
        folders
    }

    /// A stash's first parent is what it was made on, and its third holds the untracked files.
    fn stashed(&self, store: &mut Store, stash: CommitId) -> Result<Work> {
        let stash = store.commit(stash)?;
        let empty = TreeId(store.hash.empty_tree());
        let from = match stash.parents.first() {
            Some(parent) => store.commit(*parent)?.tree,
            None => empty,
        };
        let mut edits = edits_between(store, from, stash.tree)?;
        if let Some(untracked) = stash.parents.get(2) {
            let untracked = store.commit(*untracked)?.tree;
            let mut new = edits_between(store, empty, untracked)?;
            // `git stash --all` takes ignored files too, and they may be anybody's.
            let ignored = self.capture.git.ignored(&Vec::from_iter(new.keys()));
            new.retain(|path, _| !ignored.contains(path));
            edits.extend(new);
        }
        Ok(Work { from, edits })
    }

    /// What the run's commits up to `tip` change, unless `HEAD` has them or copies of them.
    fn committed(&self, store: &mut Store, activity: &Activity, tip: CommitId) -> Result<Work> {
        let is_left = |id: &CommitId| {
            activity.journal.made.contains_key(id)
                && !activity.made.contains(id)
                && !self.gate_commits.contains(id)
        };
        let empty = TreeId(store.hash.empty_tree());
        let mut commits: Vec<Commit> = Vec::new();
        let mut next = Some(tip);
        while let Some(id) = next.filter(is_left) {
            let commit = store.commit(id)?;
            next = commit.parents.first().copied();
            commits.push(commit);
        }
        let was_picked = |commit: &Commit| {
            let mut own = activity.line.iter();
            own.any(|own| own.message == commit.message)
        };
        if commits.iter().all(was_picked) {
            // Most branches are older than the run, and may be beyond a shallow clone.
            let from = store.commit(tip).map_or(empty, |commit| commit.tree);
            let edits = Edits::new();
            return Ok(Work { from, edits });
        }
        let from = match next {
            Some(parent) => store.commit(parent)?.tree,
            None => empty,
        };
        let edits = edits_between(store, from, commits[0].tree)?;
        Ok(Work { from, edits })
    }

    /// Its commits, and the files that changed during the run.
    fn in_work_tree(&self, activity: &Activity, folder: &Path, head: CommitId) -> Result<Work> {
        let start = self.capture.strays.start;
        let mut work = self.committed(&mut self.capture.git.store()?, activity, head)?;
        if start.precedes_change_in(folder) {
            let mut edits = self.capture.edits_in(folder)?;
            edits.retain(|path, _| start.precedes_change_in(&folder.join(OsStr::from_bytes(path))));
            work.edits.extend(edits);
        }
        Ok(work)
    }

    /// `None` if `files` have all of `work`. What an earlier step did is no work: a stash sweeps
    /// up a login's credentials file like any other.
    fn missing_from(&self, store: &mut Store, files: TreeId, work: Work) -> Result<Option<Work>> {
        let Work { from, edits } = work;
        let file = |store: &mut Store, root, path: &[u8]| -> Result<Option<Entry>> {
            Ok(tree::lookup(store, root, path)?.filter(|entry| !entry.is_folder()))
        };
        let base = store.commit(self.judge.plan.base)?.tree;
        let earlier = self.earlier.as_ref().map_or(base, |earlier| earlier.0);
        let mut own = Edits::new();
        let mut is_missing = false;
        for (path, new) in edits {
            let in_base = file(store, base, &path)?;
            let before = file(store, earlier, &path)?;
            if before != in_base && (in_base.is_none() || before == new) {
                continue;
            }
            let old = file(store, from, &path)?;
            let now = file(store, files, &path)?;
            is_missing |= likeness::of_file(store, old, new, now)? != Likeness::Other;
            let new = earlier::without_its_lines(&self.capture.git, store, [in_base, before, new])?;
            own.insert(path, new);
        }
        Ok(is_missing.then_some(Work { from, edits: own }))
    }
}

/// Work that was applied may have been edited beyond recognition since.
fn has_each_file_changed(store: &mut Store, work: &Work, files: TreeId) -> Result<bool> {
    for path in work.edits.keys() {
        if tree::lookup(store, work.from, path)? == tree::lookup(store, files, path)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn head_of(work_tree: &Path) -> Option<CommitId> {
    activity::open(work_tree)?.resolve("HEAD", "HEAD").ok()
}

fn edits_between(store: &mut Store, from: TreeId, to: TreeId) -> Result<Edits> {
    let deltas = git::diff(store, from, to)?.into_iter();
    Ok(deltas.map(|delta| (delta.path, delta.new)).collect())
}
