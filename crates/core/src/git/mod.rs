//! Git's objects and refs, without Git: validated names, batched reads, diff and merge.

mod alignment;
mod commit;
pub mod delta;
mod diff;
mod graph;
pub mod history;
pub mod hunks;
mod ids;
pub mod lines;
pub mod merge;
pub mod merge_commits;
mod names;
pub mod renames;
mod store;
mod text_merge;
pub mod tree;

use std::collections::BTreeMap;

use bytes::Bytes;
pub use gix_hash::{Kind as HashKind, ObjectId};
pub use gix_object::Kind;

pub use self::commit::{Commit, Identity, NewCommit, TRAILER, trailer_key};
pub use self::diff::{Delta, diff, diff_many};
pub use self::ids::{CommitId, TreeId};
pub use self::names::{Branch, RECORDS, RepoPath, check_symlink_name};
pub use self::store::{ObjectSource, Store, not_found};
pub use self::tree::{Entry, FileMode, Tree};
use crate::error::Failure;

#[derive(Clone, Debug)]
pub struct Object {
    pub id: ObjectId,
    pub kind: Kind,
    pub data: Bytes,
}

impl Object {
    /// Names `data` by its hash, so that no server can pass one object off as another.
    pub fn new(hash: HashKind, kind: Kind, data: impl Into<Bytes>) -> Result<Self, Failure> {
        let data = data.into();
        let id = gix_object::compute_hash(hash, kind, &data).map_err(|_| {
            Failure::new(
                "an object is built for a SHA-1 collision",
                "Do not publish this change.",
            )
        })?;
        Ok(Self { id, kind, data })
    }
}

/// The branches that were asked for, and the default one.
#[derive(Clone, Debug, Default)]
pub struct Refs {
    pub default: Option<Branch>,
    pub tips: BTreeMap<Branch, CommitId>,
    /// Branches that must not be moved, each with the reason.
    pub held: BTreeMap<Branch, &'static str>,
    /// The refs below [`RECORDS`], by their full names.
    pub records: BTreeMap<String, CommitId>,
}

impl Refs {
    pub fn tip(&self, branch: &Branch) -> Option<CommitId> {
        self.tips.get(branch).copied()
    }

    pub fn record(&self, branch: &Branch) -> Option<CommitId> {
        self.records.get(&branch.record_name()).copied()
    }

    /// The tip of `branch`, if it is the very commit that we recorded when we pushed it.
    pub fn untouched_tip(&self, branch: &Branch) -> Option<CommitId> {
        self.tip(branch)
            .filter(|tip| Some(*tip) == self.record(branch))
    }

    /// `branch`, or else the default branch, with its tip.
    pub fn named_or_default<'a>(
        &'a self,
        branch: Option<&'a Branch>,
    ) -> Option<(&'a Branch, CommitId)> {
        let branch = branch.or(self.default.as_ref())?;
        Some((branch, self.tip(branch)?))
    }

    pub fn default_tip(&self) -> Option<CommitId> {
        self.tip(self.default.as_ref()?)
    }
}
