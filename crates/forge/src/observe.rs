//! Reading all that a plan is decided on. It is given no role that can write.

use std::collections::BTreeSet;

use jiff::Timestamp;
use patchgate_core::error::{Error, Failure, Result};
use patchgate_core::finding::{Cause, Finding};
use patchgate_core::git::{Branch, CommitId, Store};
use patchgate_core::hint::Hint;
use patchgate_core::plan::{self, IssueNumber};
use patchgate_round::command::{Fix, Verb};
use patchgate_round::conversation::{Check, Evidence, Post, Pull};
use patchgate_round::decide::{self, Request};
use patchgate_round::ledger::{Ledger, Stage};
use patchgate_round::observed::{Attempts, Found, Observed, Place, Talk};
use patchgate_round::trigger::{EndedRun, Topic, Trigger};
use patchgate_round::variables::TOKEN_VARIABLE;

use crate::connection::Remotes;
use crate::repository::Repository;
use crate::server::{PullFilter, Readers};

/// Each costs a request.
const MAX_ATTEMPTS: usize = 20;

#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    Topic(Topic),
    PullOf(&'a EndedRun),
    Standing,
}

pub struct Observer<'a> {
    pub readers: Readers<'a>,
    pub request: &'a Request,
}

impl Observer<'_> {
    pub fn find(&self, trigger: &Trigger, wanted: Wanted) -> Result<Found, Error> {
        let reader = self.readers.push;
        // First of all, so that an outsider cannot even cause a comment.
        let actor = BTreeSet::from_iter(self.request.actor.clone());
        let is_by_a_stranger = reader.writers_among(&actor)? != actor;
        // An outsider's comment can displace a writer's in the queue, and must then serve that.
        let serves_others = self.request.wants_task
            && self.request.approve.is_none()
            && matches!(trigger, Trigger::Comment(..));
        if let Some(login) = actor.first().filter(|_| is_by_a_stranger && !serves_others) {
            let message = format!("{login} has no write access to {}", reader.name());
            let hint = "Somebody with write access must start the run.";
            return Err(Finding::target(message, hint).into());
        }
        let place = match wanted {
            Wanted::Topic(Topic::Issue(number)) => Place::Issue(number, reader.issue(number)?),
            Wanted::Topic(Topic::Pull(number)) => Place::Pull(Box::new(reader.pull(number)?)),
            Wanted::PullOf(run) => {
                let pulls = match (&run.head_repository, &run.head_branch) {
                    (Some(repo), Some(branch)) => {
                        reader.pulls_from(&repo.full_name, branch, PullFilter::Open)?
                    }
                    _ => Vec::new(),
                };
                Place::Pull(Box::new(reader.pull(decide::pull_of_run(run, pulls)?)?))
            }
            Wanted::Standing => {
                let branch = decide::branch_named(&self.request.branch)?;
                Place::Standing(reader.pulls_from(reader.name(), &branch, PullFilter::All)?)
            }
        };
        Ok(Found {
            push_access: self.push_access(&place),
            has_comment_token: self.readers.has_comment_token,
            is_by_a_stranger,
            place,
        })
    }

    fn remotes(&self, place: &Place) -> Remotes {
        let fork = match place {
            Place::Pull(pull) => pull.fork(),
            Place::Issue(..) | Place::Standing(_) => None,
        };
        Remotes::new(self.readers.push, fork, None)
    }

    fn push_access(&self, place: &Place) -> Result<()> {
        if !self.readers.has_push_token {
            let message = format!("{TOKEN_VARIABLE} is not set");
            let failure = Failure::new(message, "Set it to a token with `contents: write`.");
            return Err(failure.because(Cause::Denied).into());
        }
        self.readers.push.check_writable()?;
        Ok(self.remotes(place).check_push_access()?)
    }

    /// Also gives the store from which Git's objects are read.
    pub fn observe(&self, trigger: &Trigger, found: Found) -> Result<(Observed, Store), Error> {
        let place = found.place;
        let reader = self.readers.push;
        let remotes = self.remotes(&place);
        let (branch, attempts) = match &place {
            Place::Pull(pull) => (pull.head.branch.clone(), Attempts::default()),
            Place::Issue(number, _) => self.attempts(*number)?,
            Place::Standing(_) => (
                decide::branch_named(&self.request.branch)?,
                Attempts::default(),
            ),
        };
        let pull = match &place {
            Place::Pull(pull) => Some(pull.as_ref()),
            Place::Issue(..) | Place::Standing(_) => None,
        };
        let base_branch = pull.map_or(self.request.base_branch.as_ref(), |pull| {
            Some(&pull.base.branch)
        });
        let mut branches = Vec::from_iter(base_branch.into_iter().chain([&branch]).cloned());
        if pull.is_none() {
            branches.extend(branch.folders());
        }
        let refs = remotes.upstream.refs(&branches)?;
        let (_, base_tip) = refs
            .named_or_default(base_branch)
            .ok_or_else(plan::no_base_branch)?;

        let mut observed = Observed {
            tip: refs.tip(&branch),
            requires_review: false,
            pusher: None,
            talk: Talk::default(),
            writers: BTreeSet::new(),
            now: Timestamp::now(),
            attempts,
            branch,
            refs,
            place: Place::Standing(Vec::new()),
        };
        if let Some(pull) = pull {
            if pull.fork().is_some() {
                observed.tip = remotes.tip_in_fork(&observed.branch, pull.head_commit())?;
            } else {
                observed.requires_review = reader.requires_review(&observed.branch)?;
                observed.pusher = Some(reader.viewer()?.login.clone());
            }
        }
        let approves = trigger
            .fix()
            .is_some_and(|fix| matches!(fix.verb, Verb::Approve(_)));
        if let Some(number) = place.number()
            && (self.request.wants_task || approves || self.request.approve.is_some())
        {
            self.read_conversation(number, &mut observed.talk)?;
        }
        if let Some(pull) = pull.filter(|_| self.request.wants_task) {
            let head = decide::named_head(trigger, pull).or(observed.tip);
            self.read_feedback(pull, head, &mut observed.talk)?;
        }
        observed.place = place;
        observed.writers = self.writers(trigger, &observed)?;
        if !found.is_by_a_stranger {
            observed.writers.extend(self.request.actor.clone());
        }
        observed.talk.commits = self.known_commits(trigger, &observed)?;
        Ok((observed, remotes.store(base_tip.hash_kind())))
    }

    /// The first branch of `NAME`, `NAME-2` and so on that has no pull request, or an open one.
    fn attempts(&self, issue: IssueNumber) -> Result<(Branch, Attempts), Error> {
        let reader = self.readers.push;
        let name = self.request.branch.replace("{number}", &issue.to_string());
        let mut closed = Vec::new();
        for count in 1..=MAX_ATTEMPTS {
            let branch = match count {
                1 => decide::branch_named(&name)?,
                _ => decide::branch_named(&format!("{name}-{count}"))?,
            };
            let pulls = reader.pulls_from(reader.name(), &branch, PullFilter::All)?;
            match pulls
                .into_iter()
                .max_by_key(|pull| (pull.is_open(), pull.number.0))
            {
                Some(pull) if !pull.is_open() => {
                    let posts = self.said_on(&pull)?;
                    closed.push((pull, posts));
                }
                open => return Ok((branch, Attempts { open, closed })),
            }
        }
        let message = format!("{MAX_ATTEMPTS} pull requests for issue #{issue} were closed");
        let hint = Hint::new("Fix it by hand, or choose another name with ").flag("branch", "");
        Err(Finding::target(message, hint.text(".")).into())
    }

    /// Only a task needs it.
    fn said_on(&self, pull: &Pull) -> Result<Vec<Post>, Failure> {
        let reader = self.readers.push;
        let mut posts = Vec::new();
        if self.request.wants_task {
            posts.extend(reader.comments(pull.number)?);
            posts.extend(reader.reviews(pull.number)?);
            let threads = reader.threads(pull.number)?.into_iter();
            posts.extend(threads.flat_map(|thread| thread.comments));
            posts.sort_by_key(|post| post.written);
        }
        Ok(posts)
    }

    fn read_conversation(&self, number: IssueNumber, talk: &mut Talk) -> Result<(), Failure> {
        talk.us = self.readers.job.viewer()?.login.clone();
        talk.comments = self.readers.push.comments(number)?;
        talk.ledger = Ledger::read(&talk.comments, &talk.us);
        let last = talk.ledger.last_round().map(|entry| &entry.record);
        let working = last.filter(|record| record.stage == Stage::Working);
        if let Some(run) = working.and_then(|record| record.run)
            && Some(run) != self.request.home.run
        {
            talk.is_busy = self.readers.job.is_running(run)?;
        }
        Ok(())
    }

    fn read_feedback(
        &self,
        pull: &Pull,
        head: Option<CommitId>,
        talk: &mut Talk,
    ) -> Result<(), Failure> {
        talk.reviews = self.readers.push.reviews(pull.number)?;
        talk.threads = self.readers.push.threads(pull.number)?;
        match self.readers.push.links(pull) {
            Ok(links) => talk.links = links,
            Err(failure) => talk
                .warnings
                .push(failure.context("cannot read its issues").into()),
        }
        let Some(head) = head else {
            return Ok(());
        };
        // Many tokens cannot read checks, which is no reason to leave a review unanswered.
        let job = self.readers.job;
        for read in [job.check_runs(head), job.statuses(head)] {
            match read {
                Ok(checks) => talk.checks.extend(checks),
                Err(failure) => talk
                    .warnings
                    .push(failure.context("cannot read the checks").into()),
            }
        }
        Ok(())
    }

    pub fn evidence(&self, checks: &[&Check]) -> Vec<Evidence> {
        let job = self.readers.job;
        checks.iter().map(|check| job.evidence(check)).collect()
    }

    /// A stranger's words are not looked up.
    fn known_commits(
        &self,
        trigger: &Trigger,
        observed: &Observed,
    ) -> Result<BTreeSet<String>, Failure> {
        let counts = |login: &String| observed.is_writer(login) || login.ends_with("[bot]");
        let posts = observed.talk.posts().map(|(_, post)| post);
        let posts = posts.filter(|post| post.author.as_ref().is_some_and(counts));
        let fixes = posts
            .filter_map(|post| Fix::parse(&post.body))
            .chain(trigger.fix());
        let words =
            BTreeSet::from_iter(fixes.filter_map(|fix| fix.short_commit().map(str::to_owned)));
        let head = observed.tip.map(|tip| tip.to_string()).unwrap_or_default();
        let mut known = BTreeSet::new();
        for word in words {
            let start = word.to_lowercase();
            if head.starts_with(&start) || self.readers.push.has_commit(&start)? {
                known.insert(word);
            }
        }
        Ok(known)
    }

    /// Those of all who matter, but for the actor.
    fn writers(&self, trigger: &Trigger, observed: &Observed) -> Result<BTreeSet<String>, Failure> {
        let mut logins = BTreeSet::new();
        if let Place::Issue(_, issue) = &observed.place {
            logins.extend(issue.description.author().map(str::to_owned));
        }
        if self.request.wants_task {
            logins.extend(observed.authors().into_iter().map(str::to_owned));
            logins.extend(trigger.sender().map(str::to_owned));
        } else if !observed.talk.comments.is_empty() {
            let author = trigger.comment().and_then(|comment| comment.user.as_ref());
            logins.extend(author.map(|user| user.login.clone()));
        }
        let actor = self.request.actor.as_ref();
        logins.retain(|login| Some(login) != actor);
        self.readers.push.writers_among(&logins)
    }
}
