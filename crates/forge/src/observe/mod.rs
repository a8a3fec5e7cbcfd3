//! Reading all that a plan is decided on. It is given no role that can write.

mod attempts;
mod talk;

use std::collections::BTreeSet;
use std::thread;

use jiff::Timestamp;
use patchgate_core::error::{Error, Failure, Result};
use patchgate_core::finding::{Cause, Finding};
use patchgate_core::git::{Branch, CommitId, Refs, Store, tree};
use patchgate_core::plan::{self, RepoName};
use patchgate_core::policy::{LoadedPolicy, PolicySource};
use patchgate_core::text;
use patchgate_round::conversation::{CheckState, Pull};
use patchgate_round::decide::{self, Request};
use patchgate_round::observed::{Access, Attempts, Found, Observed, Place};
use patchgate_round::trigger::{EndedRun, Topic, Trigger};
use patchgate_round::variables::TOKEN_VARIABLE;

use crate::connection::Remotes;
use crate::repository::Repository;
use crate::server::{PullFilter, Readers};
use crate::together::{self, result};

#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    Topic(Topic),
    PullOf(&'a EndedRun),
    Standing,
}

#[derive(Clone, Copy)]
pub struct Observer<'a> {
    pub readers: Readers<'a>,
    pub request: &'a Request,
    /// The path of the workflow that this run is of.
    pub workflow: Option<&'a str>,
    /// Gives the names under `workflow_run.workflows` in a workflow's text.
    pub wakers_in: fn(&str) -> Vec<String>,
}

impl Observer<'_> {
    pub fn find(&self, trigger: &Trigger, wanted: Wanted) -> Result<Found, Error> {
        let reader = self.readers.push;
        let actor = BTreeSet::from_iter(self.request.actor.clone());
        thread::scope(|scope| {
            let writers = scope.spawn(|| reader.writers_among(&actor));
            let writable = scope.spawn(|| self.check_writable());
            let own_access = scope.spawn(|| self.check_push_access(None));
            let place = self.place(wanted);

            // First of all, so that an outsider cannot even cause a comment.
            let is_by_a_stranger = result(writers)? != actor;
            // An outsider's comment can displace a writer's in the queue, and must then serve that.
            let serves_others = self.request.wants_task
                && self.request.approve.is_none()
                && matches!(trigger, Trigger::Comment(..) | Trigger::RunEnded(_));
            if let Some(login) = actor.first().filter(|_| is_by_a_stranger && !serves_others) {
                let message = format!("{login} has no write access to {}", reader.name());
                let hint = "Somebody with write access must start the run.";
                return Err(Finding::target(message, hint).into());
            }
            let place = place?;
            let push = result(writable).and_then(|()| match place.fork() {
                Some(fork) => self.check_push_access(Some(fork)),
                None => result(own_access),
            });
            Ok(Found {
                place,
                access: Access {
                    push,
                    has_comment_token: self.readers.has_comment_token,
                },
                is_by_a_stranger,
            })
        })
    }

    fn place(&self, wanted: Wanted) -> Result<Place, Error> {
        let reader = self.readers.push;
        let number = match wanted {
            Wanted::Topic(Topic::Issue(number)) => {
                return Ok(Place::Issue(number, reader.issue(number)?));
            }
            Wanted::Standing => {
                let branch = decide::branch_named(&self.request.branch)?;
                let pulls = reader.pulls_from(reader.name(), &branch, PullFilter::All)?;
                return Ok(Place::Standing(pulls));
            }
            Wanted::Topic(Topic::Pull(number)) => number,
            Wanted::PullOf(run) => {
                let pulls = match (&run.head_repository, &run.head_branch) {
                    (Some(repo), Some(branch)) => {
                        reader.pulls_from(&repo.full_name, branch, PullFilter::Open)?
                    }
                    _ => Vec::new(),
                };
                decide::pull_of_run(self.request, run, pulls)?
            }
        };
        Ok(Place::Pull(Box::new(reader.pull(number)?)))
    }

    fn check_writable(&self) -> Result<()> {
        if !self.readers.has_push_token {
            let message = format!("{TOKEN_VARIABLE} is not set");
            let failure = Failure::new(message, "Set it to a token with `contents: write`.");
            return Err(failure.because(Cause::Denied).into());
        }
        self.readers.push.check_writable()
    }

    fn check_push_access(&self, fork: Option<&RepoName>) -> Result<()> {
        if self.readers.has_push_token {
            Remotes::new(self.readers.push, fork, None).check_push_access()?;
        }
        Ok(())
    }

    /// Also gives the store from which Git's objects are read.
    pub fn observe(&self, trigger: &Trigger, found: Found) -> Result<(Observed, Store), Error> {
        let reader = self.readers.push;
        let place = found.place;
        let (branch, attempts) = match &place {
            Place::Pull(pull) => (pull.head.branch.clone(), Attempts::default()),
            Place::Issue(number, _) => self.attempts(*number)?,
            Place::Standing(_) => (
                decide::branch_named(&self.request.branch)?,
                Attempts::default(),
            ),
        };
        // A fork's rules are its owner's to enforce.
        let is_own_pull = place.pull().is_some() && place.fork().is_none();
        let (git, talk, requires_review, pusher) = thread::scope(|scope| {
            let talk = scope.spawn(|| self.talk(trigger, &place));
            let rules = scope.spawn(|| is_own_pull.then(|| reader.requires_review(&branch)));
            let pusher = scope.spawn(|| is_own_pull.then(|| reader.viewer()));
            let git = self.read_git(&place, &branch);
            (git, result(talk), result(rules), result(pusher))
        });
        let (refs, tip, mut store) = git?;
        let mut observed = Observed {
            requires_review: requires_review.transpose()?.unwrap_or(false),
            pusher: pusher.transpose()?.map(|viewer| viewer.login.clone()),
            talk: talk?,
            writers: BTreeSet::new(),
            now: Timestamp::now(),
            access: found.access,
            place,
            attempts,
            branch,
            refs,
            tip,
        };
        if self.request.wants_task {
            self.complete_checks(trigger, &mut observed, &mut store);
        }
        observed.writers = self.writers(trigger, &observed)?;
        if !found.is_by_a_stranger {
            observed.writers.extend(self.request.actor.clone());
        }
        observed.talk.commits = self.known_commits(trigger, &observed)?;
        Ok((observed, store))
    }

    /// The trusted refs, the tip of `branch`, and a store that has the policy already.
    fn read_git(&self, place: &Place, branch: &Branch) -> Result<(Refs, Option<CommitId>, Store)> {
        let pull = place.pull();
        let head = pull.and_then(Pull::head_commit);
        let remotes = Remotes::new(self.readers.push, place.fork(), head);
        let base_branch = pull.map_or(self.request.base_branch.as_ref(), |pull| {
            Some(&pull.base.branch)
        });
        let mut branches = Vec::from_iter(base_branch.into_iter().chain([branch]).cloned());
        if pull.is_none() {
            branches.extend(branch.folders());
        }
        let in_fork = || {
            let remotes = Remotes::new(self.readers.push, Some(place.fork()?), head);
            Some(remotes.tip_in_fork(branch, head))
        };
        let (in_fork, refs) = together::both(in_fork, || remotes.upstream.refs(&branches));
        let refs = refs?;
        let (_, base_tip) = refs
            .named_or_default(base_branch)
            .ok_or_else(plan::no_base_branch)?;
        let tip = in_fork.unwrap_or(Ok(refs.tip(branch)))?;

        let mut store = remotes.store(base_tip.hash_kind());
        if self.request.overrides.policy.is_none() {
            let sources = Vec::from_iter(PolicySource::default_branch(&refs));
            // What is wrong with the policy itself is the decision's to say.
            if let Err(Error::Stop(stop)) = LoadedPolicy::find(&mut store, &sources) {
                return Err(stop);
            }
        }
        Ok((refs, tip, store))
    }

    /// The checks were asked for on the head that the API names, which lags a push by seconds.
    fn complete_checks(&self, trigger: &Trigger, observed: &mut Observed, store: &mut Store) {
        let Some(pull) = observed.place.pull() else {
            return;
        };
        let talk = &mut observed.talk;
        let head = decide::named_head(self.request, trigger, pull).or(observed.tip);
        if let Some(head) = head.filter(|head| !pull.is_at(*head)) {
            talk.checks = self.checks(head, &mut talk.warnings);
        }
        if let Trigger::RunEnded(run) = trigger
            && head != Some(run.head_sha)
            && talk
                .ledger
                .records()
                .any(|one| one.commit == Some(run.head_sha))
        {
            let checks = self.checks(run.head_sha, &mut talk.warnings);
            talk.earlier_checks = Some((run.head_sha, checks));
        }
        let earlier = talk.earlier_checks.iter().flat_map(|(_, checks)| checks);
        if talk
            .checks
            .iter()
            .chain(earlier)
            .any(|check| check.state == CheckState::Running)
        {
            talk.wakers = self.wakers(store, &observed.refs);
        }
    }

    /// `None` if our own workflow cannot be read.
    fn wakers(&self, store: &mut Store, refs: &Refs) -> Option<Vec<String>> {
        let path = self.workflow?;
        let root = store.commit(refs.default_tip()?).ok()?.tree;
        let entry = tree::lookup(store, root, path.as_bytes()).ok()??;
        let data = store.blob(entry.id).ok()?;
        Some((self.wakers_in)(&text::decode(&data).0))
    }
}
