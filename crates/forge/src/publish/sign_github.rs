//! Having GitHub make and sign the commit.
//!
//! GitHub builds this commit from a list of files, so it could differ from what was judged, as by
//! losing an executable bit. It is therefore made on a scratch branch, and read back through Git.
//! The real branch moves to it only if it has the approved tree, parent and message.

use std::cell::Cell;
use std::rc::Rc;

use bytes::Bytes;
use patchgate_core::error::{Error, Failure, Result, UsageError, Warning};
use patchgate_core::git::{self, CommitId, Store};
use patchgate_core::judge::Approved;
use patchgate_core::target::use_ssh;

use crate::connection::Connection;
use crate::ref_update::{RefUpdate, RefWriter, ScratchBranch, Swapped};
use crate::repository::Repository;
use crate::server::{Server, SignedCommit};

pub struct GithubSigner {
    server: Rc<Server>,
    branch: ScratchBranch,
    branch_may_exist: Cell<bool>,
}

impl GithubSigner {
    pub(super) fn new(connection: &Connection) -> Result<Self, Error> {
        let Some(server) = connection.server.clone() else {
            let message = "--sign github needs a repository on GitHub";
            return Err(UsageError::new(message, "Use `--sign ssh`.").into());
        };
        server.reader().api().addresses.graphql()?;
        Ok(Self {
            server,
            branch: ScratchBranch::new()?,
            branch_may_exist: Cell::new(false),
        })
    }

    /// The scratch branch stays until [`Self::clean_up`], since it keeps the commit reachable.
    pub(super) fn commit(
        &self,
        reader: &dyn Repository,
        writer: &dyn RefWriter,
        store: &mut Store,
        approved: &Approved,
    ) -> Result<CommitId> {
        let parent = approved.head();
        let request = SignedCommit {
            repository: self.server.reader().current_name()?,
            branch: &self.branch,
            parent,
            message: &approved.message(),
            files: &files(store, approved)?,
        };
        self.move_branch(reader, writer, Some(parent))?;
        let tip = || reader.tip(self.branch.name());
        self.server
            .writer()
            .create_signed_commit(&request, &|| Ok(tip()? != Some(parent)))?;
        let commit = store.commit(tip()?.unwrap_or(parent))?;
        if !commit.signed {
            return Err(Failure::new("the server did not sign the commit", use_ssh()).into());
        }
        Ok(commit.id)
    }

    pub(super) fn clean_up(
        &self,
        reader: &dyn Repository,
        writer: &dyn RefWriter,
    ) -> Option<Warning> {
        let failure = self.move_branch(reader, writer, None).err()?.into_failure();
        let message = format!(
            "the temporary branch {} is left: {failure}",
            self.branch.name()
        );
        Some(Warning::new(message, "Delete it."))
    }

    /// `None` removes the scratch branch.
    fn move_branch(
        &self,
        reader: &dyn Repository,
        writer: &dyn RefWriter,
        new: Option<CommitId>,
    ) -> Result<()> {
        let name = self.branch.name();
        let mut old = None;
        if self.branch_may_exist.replace(new.is_some()) {
            old = reader.tip(name)?;
        }
        if old == new {
            return Ok(());
        }
        match RefUpdate::scratch(&self.branch, old, new).swap(writer, reader, |_| Ok(false))? {
            Swapped::Done => Ok(()),
            Swapped::Moved(_) => {
                let message = format!("somebody else changed the temporary branch {name}");
                Err(Failure::new(message, "Run again.").into())
            }
        }
    }
}

/// The change as whole files. The judge has refused what the API cannot express.
fn files(store: &mut Store, approved: &Approved) -> Result<Vec<(String, Option<Bytes>)>> {
    let base = store.commit(approved.head())?.tree;
    let mut files = Vec::new();
    for delta in git::diff(store, base, approved.tree())? {
        let data = delta.new.map(|entry| store.blob(entry.id)).transpose()?;
        files.push((delta.path.to_string(), data));
    }
    Ok(files)
}
