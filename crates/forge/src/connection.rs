//! The repositories and the API that `publish` talks to.

use std::cell::OnceCell;
use std::rc::Rc;
use std::thread;

use patchgate_core::error::Failure;
use patchgate_core::finding::Cause;
use patchgate_core::git::{Branch, CommitId, HashKind, ObjectSource, Refs, Store};
use patchgate_core::hint::Hint;
use patchgate_core::plan::{Destination, RepoName};
use patchgate_core::target::{ConversationState, LiveState, or_suggest};
use patchgate_round::conversation;

use crate::ref_update::RefWriter;
use crate::remote::{Remote, RemoteWriter};
use crate::repository::Repository;
use crate::server::{ForgeReader, PullFilter, Server};
use crate::together::result;

/// The repositories of a pull request or an issue on its forge.
pub(crate) struct Remotes {
    pub upstream: Rc<Remote>,
    pub fork: Option<Rc<Remote>>,
}

impl Remotes {
    /// `expected` is a commit that will be read, which saves a round trip.
    pub fn new(
        reader: &dyn ForgeReader,
        fork: Option<&RepoName>,
        expected: Option<CommitId>,
    ) -> Self {
        let api = reader.api();
        Self {
            upstream: Rc::new(api.remote(reader.name(), expected)),
            fork: fork.map(|fork| Rc::new(api.remote(fork, expected))),
        }
    }

    /// The one that holds the branch.
    fn head(&self) -> &Rc<Remote> {
        self.fork.as_ref().unwrap_or(&self.upstream)
    }

    pub fn store(&self, hash: HashKind) -> Store {
        let source = |remote: &Rc<Remote>| -> Rc<dyn ObjectSource> { remote.clone() };
        let remotes = [&self.upstream].into_iter().chain(&self.fork);
        Store::new(hash, remotes.map(source).collect())
    }

    /// Fails unless the forge lets this token start a push. Nothing is written.
    pub fn check_push_access(&self) -> Result<(), Failure> {
        match &self.fork {
            Some(fork) => fork.check_push_access().map_err(in_fork),
            None => self.upstream.check_push_access(),
        }
    }

    /// No token of ours can read a private fork. Its head is then where the API says, and our own
    /// repository has that commit.
    pub fn tip_in_fork(
        &self,
        branch: &Branch,
        by_api: Option<CommitId>,
    ) -> Result<Option<CommitId>, Failure> {
        match self.head().tip(branch).map_err(in_fork) {
            Err(failure) if failure.is(Cause::Denied) => Ok(by_api),
            other => other,
        }
    }
}

/// No permission that our repository can give reaches a fork, so the usual remedy cannot work.
pub(crate) fn in_fork(failure: Failure) -> Failure {
    if !matches!(failure.cause, Some(Cause::Denied | Cause::Hidden)) {
        return failure;
    }
    let hint = "The fork takes no push from this token: it may be private, or an organisation's.";
    Failure::new(failure.message, Hint::new(hint).then(or_suggest())).because(Cause::Denied)
}

pub struct Connection {
    /// The trusted repository, which has the policy and the base branch.
    upstream: Rc<dyn Repository>,
    /// Set for a pull request or an issue.
    pub(crate) remotes: Option<Remotes>,
    pub(crate) server: Option<Rc<Server>>,
    /// Without one, the run is a dry run and writes nothing at all.
    pub(crate) writer: Option<Box<dyn RefWriter>>,
    first_refs: OnceCell<Refs>,
}

impl Connection {
    /// To a branch of one repository. `server` is only for `--sign github`.
    pub fn new(
        repository: Rc<dyn Repository>,
        writer: Box<dyn RefWriter>,
        server: Option<Server>,
    ) -> Self {
        Self {
            upstream: repository,
            remotes: None,
            server: server.map(Rc::new),
            writer: Some(writer),
            first_refs: OnceCell::new(),
        }
    }

    /// To a pull request or an issue. `base` is a commit that will be read.
    pub fn to_forge(server: Server, fork: Option<&RepoName>, base: CommitId) -> Self {
        let remotes = Remotes::new(server.reader(), fork, Some(base));
        Self {
            upstream: remotes.upstream.clone(),
            writer: Some(Box::new(RemoteWriter::new(remotes.head().clone()))),
            remotes: Some(remotes),
            server: Some(Rc::new(server)),
            first_refs: OnceCell::new(),
        }
    }

    pub fn read_only(self) -> Self {
        Self {
            writer: None,
            ..self
        }
    }

    /// The repository that holds the branch.
    pub(crate) fn head(&self) -> &dyn Repository {
        match &self.remotes {
            Some(remotes) => remotes.head().as_ref(),
            None => self.upstream.as_ref(),
        }
    }

    pub fn store(&self, hash: HashKind) -> Store {
        match &self.remotes {
            Some(remotes) => remotes.store(hash),
            None => Store::new(hash, vec![self.upstream.clone()]),
        }
    }

    /// The trusted repository's refs. They are read once, so the plan and the target check agree.
    pub fn refs(&self, destination: &Destination) -> Result<&Refs, Failure> {
        if let Some(refs) = self.first_refs.get() {
            return Ok(refs);
        }
        let refs = self.upstream.refs(&destination.branches())?;
        Ok(self.first_refs.get_or_init(|| refs))
    }

    /// Where `branch` is, from `live` unless it is in a fork.
    pub(crate) fn tip(
        &self,
        live: &LiveState,
        branch: &Branch,
    ) -> Result<Option<CommitId>, Failure> {
        match (&self.remotes, &live.conversation) {
            (Some(remotes), Some(ConversationState::Pull(pull))) if remotes.fork.is_some() => {
                remotes.tip_in_fork(branch, pull.commit)
            }
            _ => Ok(live.refs.tip(branch)),
        }
    }

    pub(crate) fn live_state(&self, destination: &Destination) -> Result<LiveState<'_>, Failure> {
        let (Some(server), Some(branch)) = (self.server.as_deref(), destination.branch()) else {
            return Ok(LiveState {
                refs: self.refs(destination)?,
                conversation: None,
                closed: Vec::new(),
                requires_review: false,
            });
        };
        let reader = server.reader();
        // A fork's rules are its owner's to enforce.
        let is_own_pull = matches!(destination, Destination::PullRequest { fork: None, .. });
        let pulls = || reader.pulls_from(reader.current_name()?, branch, PullFilter::All);
        thread::scope(|scope| {
            let conversation = scope.spawn(|| conversation_of(server, destination));
            let rules = scope.spawn(|| is_own_pull.then(|| reader.requires_review(branch)));
            let pulls = scope.spawn(|| destination.opens_pull_request().then(pulls));
            // The comment will need this. If it fails now, it is asked again then.
            scope.spawn(|| {
                destination
                    .conversation()
                    .map(|_| server.commenter().viewer())
            });
            Ok(LiveState {
                refs: self.refs(destination)?,
                conversation: result(conversation)?,
                requires_review: result(rules).transpose()?.unwrap_or(false),
                closed: conversation::closed(&result(pulls).transpose()?.unwrap_or_default()),
            })
        })
    }

    /// The pull request or the issue as it is now.
    pub(crate) fn conversation(
        &self,
        destination: &Destination,
    ) -> Result<Option<ConversationState>, Failure> {
        match &self.server {
            Some(server) => conversation_of(server, destination),
            None => Ok(None),
        }
    }
}

fn conversation_of(
    server: &Server,
    destination: &Destination,
) -> Result<Option<ConversationState>, Failure> {
    let Some(on) = destination.conversation() else {
        return Ok(None);
    };
    Ok(Some(match destination.issue() {
        Some(number) => server.reader().issue(number)?.state(number),
        None => server.reader().pull(on.number)?.state(),
    }))
}
