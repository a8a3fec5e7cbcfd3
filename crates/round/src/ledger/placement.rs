//! Where a comment of ours goes. The server notifies people of a new comment, and not of an edit.

use super::{Entry, Kind, Ledger, Record, Stage};
use crate::outcome::Outcome;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommentMode {
    Update,
    /// Never edits the comment of a run without a task.
    New,
    /// Like `Update`, but starts that comment only when a person has something to do.
    Problems,
    Off,
}

/// A comment that is yet to be written.
pub struct Draft {
    pub text: String,
    pub record: Record,
    pub mode: CommentMode,
    pub asks_for_action: bool,
    /// This run has posted a reply, or resolved a thread.
    pub has_changed_threads: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Put {
    New,
    /// Over the comment with this id.
    Over(u64),
    Nowhere,
}

impl Draft {
    pub fn new(text: String, record: Record, mode: CommentMode) -> Self {
        Self {
            text,
            record,
            mode,
            asks_for_action: true,
            has_changed_threads: false,
        }
    }

    pub fn body(&self) -> String {
        self.text.clone() + &self.record.line()
    }

    /// The comments to remove once this one stands. They held its place, and report nothing.
    pub fn replaces(&self, ledger: &Ledger) -> Vec<u64> {
        let holds_the_place = |entry: &&Entry| match (entry.record.stage, self.record.stage) {
            _ if entry.is_migrated => false,
            (Stage::Working | Stage::DryRun, Stage::Ended(_)) => true,
            (earlier, now) => earlier == Stage::Working && now == Stage::Cancelled,
        };
        let earlier = self.earlier(ledger).filter(holds_the_place);
        earlier.map(|entry| entry.comment).collect()
    }

    pub fn put(&self, ledger: &Ledger) -> Put {
        match (self.record.kind, self.record.stage) {
            // "Working" is ended in any mode.
            _ if self.mode == CommentMode::Off && self.replaces(ledger).is_empty() => Put::Nowhere,
            (Kind::Run, _) => self.put_for_profile(ledger),
            (Kind::Note, _) if self.is_said_already(ledger) => Put::Nowhere,
            (Kind::Note, _) | (_, Stage::Working | Stage::Idle) => Put::New,
            (_, Stage::Cancelled) => self.working(ledger).map_or(Put::Nowhere, |_| Put::New),
            (_, Stage::DryRun) => match self.working(ledger) {
                Some(working) if !working.is_migrated => Put::Over(working.comment),
                _ => Put::Nowhere,
            },
            (_, Stage::Ended(_)) => self.put_result(ledger),
        }
    }

    /// What this round has written so far.
    fn earlier<'a>(&self, ledger: &'a Ledger) -> impl Iterator<Item = &'a Entry> {
        let entries = ledger.0.iter();
        entries.filter(|entry| entry.record.is_same_round(&self.record))
    }

    fn working<'a>(&self, ledger: &'a Ledger) -> Option<&'a Entry> {
        let last = self.earlier(ledger).last();
        last.filter(|entry| entry.record.stage == Stage::Working)
    }

    /// A job that runs again posts only what is news.
    fn put_result(&self, ledger: &Ledger) -> Put {
        let record = &self.record;
        for entry in self.earlier(ledger) {
            let is_same_commit = record.commit.is_some() && entry.record.commit == record.commit;
            let was_failure = entry.record.stage == Stage::Ended(Outcome::Failed);
            if is_same_commit && (self.has_changed_threads || was_failure) {
                return Put::Over(entry.comment);
            }
            if entry.record.commit.is_some() || entry.text == self.text {
                return Put::Nowhere;
            }
        }
        let was_approved = ledger.records().any(|other| {
            other.kind == Kind::Approval
                && other.commit.is_some()
                && (other.start.round, other.head) == (record.start.round, record.head)
        });
        if was_approved && record.kind == Kind::Round {
            return Put::Nowhere;
        }
        Put::New
    }

    fn put_for_profile(&self, ledger: &Ledger) -> Put {
        let own = ledger.0.iter().rfind(|entry| {
            entry.record.kind == Kind::Run
                && (entry.is_migrated || entry.record.profile == self.record.profile)
        });
        // A plan that stopped has nothing to put in an offer's place.
        let own = own.filter(|entry| entry.record.offer.is_none() || self.record.head.is_some());
        match (self.mode, own) {
            (CommentMode::Update | CommentMode::Problems, Some(own)) => Put::Over(own.comment),
            (CommentMode::Problems, None) if !self.asks_for_action => Put::Nowhere,
            _ => Put::New,
        }
    }

    /// A scan meets the same reason every hour, and tells it once after each round.
    fn is_said_already(&self, ledger: &Ledger) -> bool {
        let entries = ledger.0.iter().rev();
        let mut since_the_last_round = entries.take_while(|entry| entry.record.kind != Kind::Round);
        since_the_last_round.any(|entry| {
            entry.text == self.text
                && self
                    .record
                    .start
                    .served
                    .is_subset(&entry.record.start.served)
        })
    }
}
