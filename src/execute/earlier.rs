//! What steps before the command left in the work tree, such as a login's credentials file.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use patchgate_core::error::{Result, Warning};
use patchgate_core::git::tree::{self, Edits};
use patchgate_core::git::{
    self, CommitId, Delta, Entry, FileMode, Kind, Store, TreeId, lines, merge, renames,
};

use super::account::{Account, Concern, names};
use super::capture::Capture;
use super::git::PrivateGit;
use super::likeness::{self, Likeness};

/// A file that has this much in common with one that vanished, in percent, may be that file.
const PERHAPS_MOVED: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum EarlierEdits {
    /// Take them into the patch, with a warning
    Include,
    /// Take only what the command changed; the default when there is a command
    LeaveOut,
}

/// The work tree before the command.
pub struct Earlier(pub TreeId);

impl Earlier {
    pub fn warning(
        &self,
        capture: &Capture,
        base: CommitId,
        work: TreeId,
    ) -> Result<Option<Warning>> {
        let git = &capture.git;
        let mut paths = BTreeSet::from_iter(git.undoing(base.0, self.0)?.into_keys());
        paths.extend(self.uncovered(capture, work).unwrap_or_default());
        if !paths.is_empty() {
            let changed = git.undoing(base.0, work)?;
            paths.retain(|path| changed.contains_key(path));
        }
        Ok(names(paths.iter()).map(|names| {
            Warning::new(
                format!("the patch includes what was changed before the command started: {names}"),
                "Without `--earlier-edits include`, only what the command changed is taken.",
            )
        }))
    }

    /// Files that were there before, but were ignored until the command staged them or changed
    /// the ignore rules. A file in a folder that was moved is as old, and is known by its blob.
    fn uncovered(&self, capture: &Capture, work: TreeId) -> Result<Vec<BString>> {
        let deltas = git::diff(&mut capture.git.store()?, self.0, work)?;
        let known: BTreeSet<_> = deltas
            .iter()
            .filter_map(|delta| Some(delta.old?.id))
            .collect();
        let is_uncovered = |delta: &Delta| match (delta.old, delta.new) {
            (None, Some(new)) if new.mode != FileMode::Submodule && !known.contains(&new.id) => {
                !capture
                    .strays
                    .start
                    .precedes_change_in(&capture.git.on_disk(&delta.path))
            }
            _ => false,
        };
        Ok(deltas
            .into_iter()
            .filter(is_uncovered)
            .map(|delta| delta.path)
            .collect())
    }

    /// Replays the step from before the command to `work` on the base.
    pub fn leave_out(
        &self,
        capture: &Capture,
        base: CommitId,
        work: TreeId,
        account: &mut Account,
    ) -> Result<TreeId> {
        let git = &capture.git;
        let store = &mut git.store()?;
        let base = store.commit(base)?.tree;
        let mut kept_out = self.uncovered(capture, work)?;
        let mut edits = Edits::new();
        let mut tangled = Vec::new();
        if self.0 != base {
            let merged = merge::trees(store, self.0, [base, work])?;
            for delta in git::diff(store, work, merged.tree)? {
                edits.insert(delta.path, delta.new);
            }
            for object in store.made_below(merged.tree)? {
                if object.kind == Kind::Blob {
                    git.write_blob(&object.data)?;
                }
            }
            let moved = self.moved_to(store, &merged.conflicts, work)?;
            for path in merged.conflicts {
                edits.remove(&path);
                let [in_base, before, now] =
                    [base, self.0, work].map(|root| tree::lookup(store, root, &path));
                let [in_base, before, now] =
                    [in_base?, before?, now?].map(|entry| entry.filter(|entry| !entry.is_folder()));
                if in_base.is_none() {
                    // A file that is new in every way is the command's, whoever made its folder.
                    if before.is_some() || moved.contains(&path) {
                        kept_out.push(path);
                    }
                } else if has_earlier_edit(store, in_base, before, now)? {
                    let own = without_its_lines(git, store, [in_base, before, now])?;
                    edits.insert(path.clone(), own);
                    tangled.push(path);
                }
            }
        }
        kept_out.extend(self.copies(store, base, work)?);
        kept_out.sort();
        kept_out.dedup();
        edits.extend(kept_out.iter().map(|path| (path.clone(), None)));

        if let Some(names) = names(&tangled) {
            let note = Warning::new(
                format!("the command's change cannot be told from an earlier step's in {names}"),
                "Take the earlier step's edit out of the file, or pass `--earlier-edits include`.",
            );
            account.add(Concern::Misstated, note);
        }
        if let Some(names) = names(&kept_out) {
            let note = Warning::new(
                format!(
                    "the patch leaves out what an earlier step made, although the command changed or added it: {names}"
                ),
                "If that belongs to the fix, make it in the command, or pass `--earlier-edits include`.",
            );
            account.add(Concern::NotCarried, note);
        }
        Ok(git.edit(work, &edits)?)
    }

    /// The command's new files that have the bytes of one that an earlier step made.
    fn copies(&self, store: &mut Store, base: TreeId, work: TreeId) -> Result<Vec<BString>> {
        let new_blob = |delta: &Delta| delta.new.filter(|_| delta.old.is_none()).map(|new| new.id);
        let mut made =
            BTreeSet::from_iter(git::diff(store, base, self.0)?.iter().filter_map(new_blob));
        made.remove(&store.hash.empty_blob());
        let mut deltas = git::diff(store, self.0, work)?;
        deltas.retain(|delta| new_blob(delta).is_some_and(|id| made.contains(&id)));
        Ok(deltas.into_iter().map(|delta| delta.path).collect())
    }

    /// Where the command moved the files at `paths`.
    fn moved_to(
        &self,
        store: &mut Store,
        paths: &BTreeSet<BString>,
        work: TreeId,
    ) -> Result<BTreeSet<BString>> {
        let deltas = git::diff(store, self.0, work)?;
        let is_wanted = |delta: &Delta| paths.contains(&delta.path);
        let pairs = renames::find(store, &deltas, PERHAPS_MOVED, is_wanted)?.pairs;
        let pairs = pairs.iter().filter(|pair| is_wanted(&deltas[pair.from]));
        Ok(pairs.map(|pair| deltas[pair.to].path.clone()).collect())
    }
}

/// The file `now`, less the lines that an earlier step added. It is fit only for work that is
/// withheld, and keeps what that step wrote out of the artifact.
pub fn without_its_lines(
    git: &PrivateGit,
    store: &mut Store,
    [base, before, now]: [Option<Entry>; 3],
) -> Result<Option<Entry>> {
    let (Some(base), Some(before), Some(now)) = (base, before, now) else {
        return Ok(now);
    };
    if base.id == before.id
        || ![base, before, now]
            .iter()
            .all(|entry| entry.mode.is_regular())
    {
        return Ok(Some(now));
    }
    let [old, earlier, new] = [
        store.blob(base.id)?,
        store.blob(before.id)?,
        store.blob(now.id)?,
    ];
    let added = &BTreeSet::from_iter(earlier.lines()) - &BTreeSet::from_iter(old.lines());
    let is_own = |line: &&[u8]| !line.lines().any(|line| added.contains(line));
    let own = bstr::concat(new.lines_with_terminator().filter(is_own));
    git.write_blob(&own)?;
    let id = store.add(Kind::Blob, own)?;
    Ok(Some(Entry { id, ..now }))
}

/// In a binary file there are no lines to tell by.
fn has_earlier_edit(
    store: &mut Store,
    base: Option<Entry>,
    before: Option<Entry>,
    now: Option<Entry>,
) -> Result<bool> {
    if let Some((id, Kind::Blob)) = now.and_then(Entry::object)
        && lines::is_binary(&store.blob(id)?)
    {
        return Ok(true);
    }
    Ok(likeness::of_file(store, base, before, now)? == Likeness::Other)
}
