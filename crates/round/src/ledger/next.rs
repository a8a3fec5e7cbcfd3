//! What is owed, and what a run should do about it.
//!
//! An event only wakes us. All that counts is read from the conversation, so a run that was
//! dropped, doubled or delayed costs nothing: the next one finds the same work, or none.

use jiff::Timestamp;
use patchgate_core::git::CommitId;
use patchgate_core::patch::PatchDigest;
use patchgate_core::plan::{RunId, Start};
use patchgate_core::policy::Feedback;

use super::{Entry, Ledger, Record, Stage};
use crate::command::{Fix, Verb};
use crate::outcome::Outcome;

/// One piece of trusted feedback.
#[derive(Clone, Debug)]
pub struct Item {
    /// The server's id, after a letter for its series.
    pub id: String,
    pub digest: String,
    /// When it was last changed, in seconds since 1970.
    pub time: i64,
    pub is_edited: bool,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Person,
    /// The words beside an approving review. They go along with other work, and start none.
    Approval,
    /// A bot, a check or a conflict.
    Machine,
}

/// What a person with write access has asked for.
#[derive(Clone, Debug)]
pub struct Command {
    /// As for the [`Item`] that has its words.
    pub id: String,
    pub by: String,
    pub written: Timestamp,
    pub is_edited: bool,
    pub fix: Fix,
    /// The head that it was written on, if the server says.
    pub seen: Option<CommitId>,
    /// It started this run.
    pub is_trigger: bool,
}

pub struct Situation<'a> {
    /// Oldest first.
    pub commands: &'a [Command],
    pub ledger: &'a Ledger,
    pub run: Option<RunId>,
    /// `None` for an issue.
    pub head: Option<CommitId>,
    /// The last round's run is still going.
    pub is_busy: bool,
}

pub enum Next<'a> {
    /// Start an agent on all that is owed. The [`Start`] has yet to be told what fitted in the task.
    Round(Start),
    Approve(&'a Command, &'a Entry),
    Wait(Reason),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Stopped,
    Busy,
    Unasked,
    NothingNew,
    Offer,
    Question,
    Cancelled,
    /// This many rounds in a row failed.
    Failing(u32),
    /// There were this many rounds since a person last did anything.
    Unattended(u32),
}

impl<'a> Situation<'a> {
    /// `pushed` is a person's last commit. Unless `is_mandated`, only a command starts a round.
    pub fn next(
        &self,
        items: &[Item],
        pushed: Option<CommitId>,
        is_mandated: bool,
        policy: &Feedback,
    ) -> Next<'a> {
        if let Some((command, offer)) = self.approval() {
            return Next::Approve(command, offer);
        }
        if self.is_stopped() {
            return Next::Wait(Reason::Stopped);
        }
        let is_asked = self.open_requests().next().is_some();
        if !is_asked && !is_mandated {
            return Next::Wait(Reason::Unasked);
        }
        if self.is_busy {
            return Next::Wait(Reason::Busy);
        }
        let owed = Vec::from_iter(items.iter().filter(|item| self.is_owed(item)));
        let starts_work = |item: &&Item| is_asked || item.source != Source::Approval;
        if !owed.iter().any(starts_work) {
            return Next::Wait(Reason::NothingNew);
        }

        let first = Record::default();
        let last = self
            .ledger
            .last_round()
            .map_or(&first, |entry| &entry.record);
        let words = owed.iter().filter(|item| item.source == Source::Person);
        let heard = words.map(|item| item.time).fold(last.start.heard, i64::max);
        let has_spoken = is_asked || heard > last.start.heard;
        let unattended = if has_spoken || pushed != last.start.pushed {
            0
        } else {
            last.start.unattended
        };
        let failures = last.failures();

        if !has_spoken && let Some(reason) = self.awaited_by(last) {
            return Next::Wait(reason);
        }
        if !is_asked && failures >= policy.max_failures.get() {
            return Next::Wait(Reason::Failing(failures));
        }
        if unattended >= policy.max_unattended.get() {
            return Next::Wait(Reason::Unattended(unattended));
        }
        Next::Round(Start {
            round: last.start.round.saturating_add(1),
            served: self.open_commands().map(|open| open.id.clone()).collect(),
            heard,
            pushed,
            unattended: unattended + 1,
            failures,
            spent: self.ledger.usage(),
            ..Start::default()
        })
    }

    /// Whether it is in no finished round with this digest, and was not withdrawn.
    pub fn is_owed(&self, item: &Item) -> bool {
        !self.ledger.is_done(item) && !self.is_withdrawn(item)
    }

    /// Whether it is a request from before `/fix stop`.
    pub fn is_withdrawn(&self, item: &Item) -> bool {
        let (withdrawn, _) = self.split_at_stop();
        withdrawn.iter().any(|command| command.id == item.id)
    }

    /// The commands before the last `/fix stop`, and those from it on.
    fn split_at_stop(&self) -> (&'a [Command], &'a [Command]) {
        let is_stop = |command: &Command| command.fix.verb == Verb::Stop;
        let stop = self.commands.iter().rposition(is_stop);
        self.commands.split_at(stop.unwrap_or(0))
    }

    fn is_stopped(&self) -> bool {
        let (_, standing) = self.split_at_stop();
        let mut verbs = standing.iter().map(|command| &command.fix.verb);
        verbs.next() == Some(&Verb::Stop) && !verbs.any(Verb::is_request)
    }

    /// Whether a round may start without a request. `by_default` holds until the first `/fix stop`.
    pub fn is_tended(&self, by_default: bool) -> bool {
        let (_, standing) = self.split_at_stop();
        let has = |verb| standing.iter().any(|command| command.fix.verb == verb);
        has(Verb::Auto) || by_default && !has(Verb::Stop)
    }

    /// Those that are neither withdrawn nor served.
    pub fn open_commands(&self) -> impl Iterator<Item = &'a Command> {
        let (_, standing) = self.split_at_stop();
        standing.iter().filter(|command| !self.is_served(command))
    }

    pub fn open_requests(&self) -> impl Iterator<Item = &'a Command> {
        self.open_commands()
            .filter(|command| command.fix.verb.is_request())
    }

    /// Only a person can run a workflow again, and so asks again for what started it.
    pub fn is_served(&self, command: &Command) -> bool {
        self.ledger.records().any(|record| {
            let is_run_again = command.is_trigger && record.run == self.run;
            let cursor = record.start.cursor.as_ref();
            !is_run_again && record.start.served.contains(&command.id)
                || cursor.is_some_and(|cursor| command.written.as_second() < cursor.time)
                    && !command.is_trigger
        })
    }

    /// The last open approval that holds, with the offer that it names. Anyone with write access
    /// can edit a comment, so an edited one does not show who approved what.
    pub fn approval(&self) -> Option<(&'a Command, &'a Entry)> {
        let holds = |command: &'a Command| {
            let Verb::Approve(digest) = &command.fix.verb else {
                return None;
            };
            let digest = PatchDigest::try_from(digest.clone()).ok()?;
            let entry = self.ledger.offer_of(digest)?;
            let was_shown = entry.time <= command.written.as_second();
            (!command.is_edited && was_shown && self.is_on_offer(&entry.record))
                .then_some((command, entry))
        };
        self.open_commands().filter_map(holds).last()
    }

    fn is_on_offer(&self, record: &Record) -> bool {
        let offer = record.offer.as_ref();
        offer.is_some_and(|offer| self.head.is_none_or(|head| head == offer.base))
    }

    /// What the round of `last` waits for a person to answer.
    fn awaited_by(&self, last: &Record) -> Option<Reason> {
        match last.stage {
            _ if self.is_on_offer(last) => Some(Reason::Offer),
            Stage::Ended(Outcome::NeedsHuman) => Some(Reason::Question),
            Stage::Cancelled | Stage::DryRun => Some(Reason::Cancelled),
            Stage::Idle | Stage::Working | Stage::Ended(_) => None,
        }
    }
}
