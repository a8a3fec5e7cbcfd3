//! Making the commit for an approved change, signed as the plan says or not at all.

use std::time::{SystemTime, UNIX_EPOCH};

use patchgate_core::error::{Error, Result, Warning};
use patchgate_core::git::{CommitId, Kind, NewCommit, Object, ObjectSource, Store};
use patchgate_core::judge::Approved;
use patchgate_core::plan::{Plan, Signing};

use super::sign_github::GithubSigner;
use super::sign_ssh::SshKey;
use crate::connection::Connection;
use crate::ref_update::RefWriter;

pub enum Signer {
    Unsigned,
    Ssh(Box<SshKey>),
    Github(GithubSigner),
}

impl Signer {
    /// `ssh_key` is the text of the private key, if one was given.
    pub fn new(plan: &Plan, connection: &Connection, ssh_key: Option<&str>) -> Result<Self, Error> {
        Ok(match plan.delivery.sign {
            None => Self::Unsigned,
            Some(Signing::Ssh) => Self::Ssh(Box::new(SshKey::parse(ssh_key)?)),
            Some(Signing::Github) => Self::Github(GithubSigner::new(connection)?),
        })
    }

    /// The commit, which is then in `store`, and the objects that the server lacks for it.
    pub(super) fn commit(
        &self,
        connection: &Connection,
        writer: &dyn RefWriter,
        store: &mut Store,
        approved: &Approved,
    ) -> Result<(CommitId, Vec<Object>)> {
        let key = match self {
            Self::Unsigned => None,
            Self::Ssh(key) => Some(key),
            Self::Github(signer) => {
                let commit = signer.commit(connection.head(), writer, store, approved)?;
                return Ok((commit, Vec::new()));
            }
        };
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        let new = NewCommit {
            tree: approved.tree(),
            parents: &approved.parents(),
            author: approved.author(),
            seconds: now.as_secs(),
            message: &approved.message(),
        };
        let signature = key.map(|key| key.sign(&new.encode(None))).transpose()?;
        let commit = Object::new(store.hash, Kind::Commit, new.encode(signature.as_deref()))?;
        let id = CommitId(store.add(Kind::Commit, commit.data.clone())?);

        let mut objects = store.made_below(approved.tree())?;
        objects.push(commit);
        objects.extend(missing_in_fork(connection, store, approved)?);
        objects.sort_by_key(|object| object.id);
        objects.dedup_by_key(|object| object.id);
        Ok((id, objects))
    }

    /// Removes what signing left on the server.
    pub(super) fn clean_up(
        &self,
        connection: &Connection,
        writer: &dyn RefWriter,
    ) -> Option<Warning> {
        match self {
            Self::Unsigned | Self::Ssh(_) => None,
            Self::Github(signer) => signer.clean_up(connection.head(), writer),
        }
    }
}

/// A fork that shares no objects with its parent lacks the history that a merge brings in.
fn missing_in_fork(
    connection: &Connection,
    store: &mut Store,
    approved: &Approved,
) -> Result<Vec<Object>> {
    let budget = &mut store.budget;
    if let [head, merge] = approved.parents()[..]
        && let Some(remotes) = &connection.remotes
        && let Some(fork) = &remotes.fork
        && let found = fork.objects(&[(merge.0, Kind::Commit)], budget)?
        && !found.iter().any(|object| object.id == merge.0)
    {
        return remotes.upstream.everything_between(merge, head, budget);
    }
    Ok(Vec::new())
}
