//! What a repository's refs and reflogs say at one time. Two of these tell what a command did.

use std::collections::BTreeMap;
use std::path::Path;

use gix::refs::file::log;
use patchgate_core::git::CommitId;
use patchgate_core::limits;
use patchgate_round::artifact::read_regular;

use crate::files::entries_in;
use crate::local::Local;

/// How the reflog's word for a step that makes a commit starts, or for a rebase, ends.
const MAKING: [&str; 4] = ["commit", "cherry-pick", "revert", "am"];
const REBASING: [&str; 7] = [
    "(pick)",
    "(reword)",
    "(edit)",
    "(squash)",
    "(fixup)",
    "(continue)",
    "(merge)",
];

/// How often the reflogs name each commit. The same one can be made twice within a second.
pub type Mentions = BTreeMap<CommitId, usize>;

#[derive(Default)]
pub struct Journal {
    /// By full name.
    pub refs: BTreeMap<String, CommitId>,
    /// Commits that were made here, and did not come from elsewhere.
    pub made: Mentions,
    /// For each commit that `git commit --amend` made, the one that it replaced.
    amends: BTreeMap<CommitId, CommitId>,
    pub stashes: Mentions,
    /// Commits that a reset moved away from.
    pub reset_from: Mentions,
    /// Commits that a checkout moved away from while no branch was checked out.
    pub left_detached: Mentions,
}

impl Journal {
    pub fn read(repo: &Local) -> Self {
        let mut journal = Self {
            refs: repo.all_refs(),
            ..Self::default()
        };

        let common = repo.common_dir();
        let linked =
            entries_in(common.join("worktrees")).map(|entry| entry.path().join("logs/HEAD"));
        let mut next: Vec<_> = linked.collect();
        next.extend(["logs/HEAD", "logs/refs/heads"].map(|log| common.join(log)));
        while let Some(path) = next.pop() {
            if !path.is_symlink() {
                next.extend(entries_in(&path).map(|entry| entry.path()));
            }
            for (old, new, message) in entries(&read(&path)) {
                if makes_a_commit(&message) {
                    *journal.made.entry(new).or_default() += 1;
                }
                if old != new && message.starts_with("reset:") {
                    *journal.reset_from.entry(old).or_default() += 1;
                }
                if old != new && message.starts_with(&format!("checkout: moving from {old}")) {
                    *journal.left_detached.entry(old).or_default() += 1;
                }
                if message.starts_with("commit (amend)") {
                    journal.amends.insert(new, old);
                }
            }
        }
        let stashes = read(&common.join("logs/refs/stash"));
        for (_, new, _) in entries(&stashes) {
            *journal.stashes.entry(new).or_default() += 1;
        }
        journal
    }

    /// Without the reflog entries that `before` had already.
    pub fn since(mut self, before: &Self) -> Self {
        for (now, before) in [
            (&mut self.made, &before.made),
            (&mut self.stashes, &before.stashes),
            (&mut self.reset_from, &before.reset_from),
            (&mut self.left_detached, &before.left_detached),
        ] {
            now.retain(|id, count| before.get(id).is_none_or(|old| *count > *old));
        }
        self
    }

    /// The commits that `id` replaced, through one amend or several.
    pub fn amended_by(&self, id: CommitId) -> impl Iterator<Item = CommitId> {
        let earlier = std::iter::successors(self.amends.get(&id), |id| self.amends.get(id));
        // An amend that changes nothing can give the same id again.
        earlier.take(self.amends.len()).copied()
    }
}

/// A file of the Git folder. Anything but a regular file is empty.
pub fn read(path: &Path) -> Vec<u8> {
    read_regular(path, limits::FILE_BYTES)
        .ok()
        .flatten()
        .unwrap_or_default()
}

/// The old id, the new id and the message of each entry that can be read.
fn entries(reflog: &[u8]) -> impl Iterator<Item = (CommitId, CommitId, String)> {
    log::iter::forward(reflog).flatten().filter_map(|line| {
        let old = CommitId::from_hex(line.previous_oid)?;
        let new = CommitId::from_hex(line.new_oid)?;
        Some((old, new, line.message.to_string()))
    })
}

fn makes_a_commit(message: &str) -> bool {
    let (action, detail) = message.split_once(": ").unwrap_or((message, ""));
    let is_making = MAKING.iter().any(|word| action.starts_with(word))
        || REBASING.iter().any(|word| action.ends_with(word))
        || detail.starts_with("Merge made by");
    is_making && detail != "fast-forward"
}
