//! The conversation, the checks, and who of those who speak may write.

use std::collections::BTreeSet;
use std::thread;

use patchgate_core::error::{Failure, Warning};
use patchgate_core::git::CommitId;
use patchgate_round::command::{Fix, Verb};
use patchgate_round::conversation::{Check, Evidence, Pull};
use patchgate_round::ledger::{Ledger, Stage};
use patchgate_round::observed::{Observed, Place, Talk};
use patchgate_round::trigger::Trigger;

use super::Observer;
use crate::together::{self, result};

impl Observer<'_> {
    /// Only a task or an approval needs any of it.
    pub(super) fn talk(&self, trigger: &Trigger, place: &Place) -> Result<Talk, Failure> {
        let is_approval = |fix: Fix| matches!(fix.verb, Verb::Approve(_));
        let approves = self.request.approve.is_some() || trigger.fix().is_some_and(is_approval);
        let Some(number) = place
            .number()
            .filter(|_| self.request.wants_task || approves)
        else {
            return Ok(Talk::default());
        };
        let (mut talk, us, comments) = thread::scope(|scope| {
            let us = scope.spawn(|| self.readers.job.viewer());
            let comments = scope.spawn(|| self.readers.push.comments(number));
            let talk = match place {
                Place::Pull(pull) if self.request.wants_task => self.feedback(pull)?,
                _ => Talk::default(),
            };
            Ok::<_, Failure>((talk, result(us)?, result(comments)?))
        })?;
        talk.us = us.login.clone();
        talk.ledger = Ledger::read(&comments, &talk.us);
        talk.comments = comments;

        let last = talk.ledger.last_round().map(|entry| &entry.record);
        let working = last.filter(|record| record.stage == Stage::Working);
        if let Some(run) = working.and_then(|record| record.run)
            && Some(run) != self.request.home.run
        {
            talk.is_busy = self.readers.job.is_running(run)?;
        }
        Ok(talk)
    }

    fn feedback(&self, pull: &Pull) -> Result<Talk, Failure> {
        let reader = self.readers.push;
        thread::scope(|scope| {
            let reviews = scope.spawn(|| reader.reviews(pull.number));
            let threads = scope.spawn(|| reader.threads(pull.number));
            let links = scope.spawn(|| reader.links(pull));
            let mut talk = Talk::default();
            if let Some(head) = pull.head_commit() {
                talk.checks = self.checks(head, &mut talk.warnings);
            }
            talk.reviews = result(reviews)?;
            talk.threads = result(threads)?;
            match result(links) {
                Ok(links) => talk.links = links,
                Err(failure) => talk
                    .warnings
                    .push(failure.context("cannot read its issues").into()),
            }
            Ok(talk)
        })
    }

    /// Many tokens cannot read checks, which is no reason to leave a review unanswered.
    pub(super) fn checks(&self, commit: CommitId, warnings: &mut Vec<Warning>) -> Vec<Check> {
        let job = self.readers.job;
        let (runs, statuses) = together::both(|| job.check_runs(commit), || job.statuses(commit));
        let mut checks = Vec::new();
        for read in [runs, statuses] {
            match read {
                Ok(read) => checks.extend(read),
                Err(failure) => warnings.push(failure.context("cannot read the checks").into()),
            }
        }
        checks
    }

    pub fn evidence(&self, checks: &[&Check]) -> Vec<Evidence> {
        together::each(checks, |check| self.readers.job.evidence(check))
    }

    /// A stranger's words are not looked up.
    pub(super) fn known_commits(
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
    pub(super) fn writers(
        &self,
        trigger: &Trigger,
        observed: &Observed,
    ) -> Result<BTreeSet<String>, Failure> {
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
