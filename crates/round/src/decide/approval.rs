//! `/fix approve DIGEST` and `plan --approve`: who approves which patch, on which base.
//!
//! The authority is the approver's write access, and nothing else. The ledger only says where the
//! digest was shown. So an approval that is read on one head never holds on another, even for a
//! patch that names no base.

use std::collections::BTreeSet;

use patchgate_core::error::{Error, UsageError};
use patchgate_core::finding::{Finding, RuleId};
use patchgate_core::git::Branch;
use patchgate_core::patch::PatchDigest;
use patchgate_core::plan::{Approval, Offer, RunId, Start, Task};

use super::Planner;
use crate::command::Verb;
use crate::ledger::{Command, Entry, Record};

pub struct Approving {
    pub approval: Approval,
    /// The record that offers the patch. If the flag names one that no comment shows, this is
    /// empty, and the approval is for the present head.
    record: Record,
    command: Option<String>,
}

impl Approving {
    /// The caller has checked that the actor may write.
    pub(super) fn of(planner: &Planner) -> Result<Option<Self>, Error> {
        let Some(digest) = planner.request.approve else {
            return match planner.situation.approval() {
                Some((command, entry)) => Ok(Self::commented(command, entry)),
                None => Ok(planner.check_no_approval_was_meant().map(|()| None)?),
            };
        };
        let Some(by) = planner.request.actor.clone() else {
            let hint = "Pass the approver's login as `--actor`.";
            return Err(UsageError::new("an approval needs somebody who gives it", hint).into());
        };
        let entry = planner.situation.ledger.offer_of(digest);
        Ok(Some(Self {
            approval: Approval { digest, by },
            record: entry.map(|entry| entry.record.clone()).unwrap_or_default(),
            command: None,
        }))
    }

    fn commented(command: &Command, entry: &Entry) -> Option<Self> {
        Some(Self {
            approval: Approval {
                digest: entry.record.offer.as_ref()?.digest,
                by: command.by.clone(),
            },
            record: entry.record.clone(),
            command: Some(command.id.clone()),
        })
    }

    pub fn offer(&self) -> Option<&Offer> {
        self.record.offer.as_ref()
    }

    /// The earlier round's task, so that its replies are posted and its feedback is dealt with.
    pub fn task(&self, run: Option<RunId>) -> Task {
        let threads = self.offer().map(|offer| offer.threads.clone());
        Task {
            has_work: false,
            run,
            threads: threads.unwrap_or_default(),
            start: Start {
                served: self.command.iter().cloned().collect(),
                resolved: BTreeSet::new(),
                unattended: 0,
                ..self.record.start.clone()
            },
        }
    }
}

impl Planner<'_> {
    /// Says why the approval that started the run does not hold, unless the run has other work.
    fn check_no_approval_was_meant(&self) -> Result<(), Finding> {
        let Some(Verb::Approve(digest)) = self.trigger.fix().map(|fix| fix.verb) else {
            return Ok(());
        };
        let situation = &self.situation;
        let command = situation.commands.iter().find(|one| one.is_trigger);
        let is_awaited = command.is_some_and(|command| !situation.is_served(command));
        if self.request.wants_task && (!is_awaited || situation.open_requests().next().is_some()) {
            return Ok(());
        }
        let Some(command) = command else {
            return Err(refusal("nobody with write access wrote this approval"));
        };
        let Ok(digest) = PatchDigest::try_from(digest) else {
            return Err(refusal("`/fix approve` needs the patch's whole digest"));
        };
        if command.is_edited {
            return Err(refusal("the comment that approves was edited"));
        }
        let entry = situation.ledger.offer_of(digest);
        match entry.and_then(|entry| entry.record.offer.as_ref()) {
            Some(offer) if situation.head.is_some_and(|head| head != offer.base) => {
                Err(moved_since(&self.observed.branch, offer))
            }
            _ => Err(refusal(
                "no held or refused patch with this digest is waiting",
            )),
        }
    }
}

pub(super) fn moved_since(branch: &Branch, offer: &Offer) -> Finding {
    let base = offer.base.short();
    let message = format!("{branch} moved since the patch was made on {base}");
    let hint = "An approval holds for that commit alone. Ask for another fix.";
    Finding::lease(message, hint)
}

fn refusal(message: &str) -> Finding {
    let hint = "Copy the whole line from the report into a new comment, unless that patch is pushed already.";
    Finding::new(RuleId::APPROVAL, message, hint)
}
