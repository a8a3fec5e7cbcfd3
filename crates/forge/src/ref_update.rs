//! The only way to move a branch.
//!
//! Code that holds the token could push anything anywhere. So a [`RefWriter`] takes nothing but a
//! [`RefUpdate`], whose fields are private. For a real branch, making one takes an [`OpenTarget`],
//! an [`Approved`] and a commit that matches it. Every update is a compare-and-swap: if somebody
//! pushes a moment before we do, the server says no and their commit stays.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use patchgate_core::error::{Failure, Result};
use patchgate_core::git::{Branch, CommitId, Object, Store};
use patchgate_core::judge::Approved;
use patchgate_core::target::{OpenTarget, Record, use_ssh};

use crate::net::{Backoff, Fault};
use crate::repository::Repository;

/// Only `publish` has one, and not in a dry run.
pub trait RefWriter {
    fn update(&self, update: &RefUpdate) -> Result<Updated>;
    /// How long an update may wait for a rate limit or a busy server.
    fn max_wait(&self) -> Duration;
}

pub enum Updated {
    Done,
    /// Not done: the lease was lost, or the server refuses.
    Rejected(Fault),
    /// No clear answer. Only reading the ref again tells.
    Unknown(Fault),
}

/// For `old` and `new`, `None` is a branch that does not exist.
pub struct RefUpdate<'a> {
    branch: &'a Branch,
    old: Option<CommitId>,
    new: Option<CommitId>,
    objects: Vec<Object>,
    record: Option<&'a Record>,
}

/// A branch of our own for GitHub to sign a commit on. Its name is random, never an input.
pub struct ScratchBranch(Branch);

impl ScratchBranch {
    pub(crate) fn new() -> Result<Self, Failure> {
        let name = format!("patchgate/signing-{:016x}", RandomState::new().hash_one(()));
        Branch::new(&name)
            .map(Self)
            .map_err(|cause| Failure::new(cause, use_ssh()))
    }

    pub fn name(&self) -> &Branch {
        &self.0
    }
}

pub(crate) enum Swapped {
    Done,
    /// The lease was lost; this is where the branch is now.
    Moved(Option<CommitId>),
}

impl<'a> RefUpdate<'a> {
    /// Moves the target to `commit`, sending `objects` along.
    pub(crate) fn publish(
        store: &mut Store,
        target: &'a OpenTarget,
        approved: &Approved,
        commit: CommitId,
        objects: Vec<Object>,
    ) -> Result<Self> {
        // The store names objects by their hash, so this also checks a commit that GitHub made.
        // GitHub may wrap the message differently.
        let made = store.commit(commit)?;
        if made.tree != approved.tree()
            || made.parents != approved.parents()
            || made
                .message
                .split_whitespace()
                .ne(approved.message().split_whitespace())
        {
            let message = "the commit that was made is not the one that was judged";
            return Err(Failure::new(message, use_ssh()).into());
        }
        Ok(Self {
            branch: target.branch(),
            old: target.lease(approved.head()),
            new: Some(commit),
            objects,
            record: target.record(approved.head()),
        })
    }

    pub(crate) fn scratch(
        branch: &'a ScratchBranch,
        old: Option<CommitId>,
        new: Option<CommitId>,
    ) -> Self {
        Self {
            branch: branch.name(),
            old,
            new,
            objects: Vec::new(),
            record: None,
        }
    }

    pub fn branch(&self) -> &Branch {
        self.branch
    }

    pub fn old_tip(&self) -> Option<CommitId> {
        self.old
    }

    pub fn new_tip(&self) -> Option<CommitId> {
        self.new
    }

    pub fn record(&self) -> Option<&Record> {
        self.record
    }

    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    /// Does the compare-and-swap.
    ///
    /// After anything but a clear yes the ref is read again, since a server also says no to a push
    /// that it has already taken. `contains_ours` says whether a tip descends from our commit.
    pub(crate) fn swap(
        &self,
        writer: &dyn RefWriter,
        reader: &dyn Repository,
        mut contains_ours: impl FnMut(CommitId) -> Result<bool>,
    ) -> Result<Swapped> {
        let mut backoff = Backoff::new(writer.max_wait());
        let mut in_doubt = false;
        loop {
            let fault = match writer.update(self)? {
                Updated::Done => return Ok(Swapped::Done),
                Updated::Rejected(fault) => fault,
                Updated::Unknown(fault) => {
                    in_doubt = true;
                    fault
                }
            };
            let tip = match reader.tip(self.branch) {
                Ok(tip) => tip,
                Err(failure) if in_doubt => {
                    let message = format!(
                        "the push to {} may or may not have happened: {failure}",
                        self.branch
                    );
                    let hint =
                        "Run again. A re-run recognises its own commit, and adds no second one.";
                    return Err(Failure::new(message, hint).into());
                }
                Err(_) => return Err(fault.into_failure().into()),
            };
            if tip == self.old {
                backoff.pause(fault)?;
                continue;
            }
            return match tip {
                _ if in_doubt && tip == self.new => Ok(Swapped::Done),
                Some(tip) if in_doubt && contains_ours(tip)? => Ok(Swapped::Done),
                _ => Ok(Swapped::Moved(tip)),
            };
        }
    }
}
