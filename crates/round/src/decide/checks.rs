//! The checks that are worth waiting for, and their verdict on a commit of ours. That verdict is the
//! one result of a test that nobody in the untrusted job wrote.

use patchgate_core::git::CommitId;
use patchgate_core::policy::Feedback;
use patchgate_core::secrets::Scanner;

use super::Planner;
use crate::conversation::{Check, CheckState};
use crate::effects::Effect;
use crate::ledger::{CommentMode, Entry, Ledger};
use crate::report::notes;

impl Planner<'_> {
    /// Whether a check is running whose end starts another run of ours. For any other, we would
    /// wait for ever.
    pub(super) fn awaits_a_check(&self, checks: &[Check], policy: &Feedback) -> bool {
        let wakes_us = |check: &Check| match (&self.observed.talk.wakers, &check.workflow) {
            _ if !check.has_log => false,
            (Some(wakers), Some(workflow)) => wakers.contains(workflow),
            (Some(wakers), None) => !wakers.is_empty(),
            (None, _) => true,
        };
        checks.iter().any(|check| {
            check.state == CheckState::Running && !policy.ignores(&check.name) && wakes_us(check)
        })
    }

    /// The first round of an issue's pull request has its comment on the issue.
    pub(super) fn verdicts(&self, policy: &Feedback, scanner: &Scanner) -> Vec<Effect> {
        let talk = &self.observed.talk;
        if self.request.comment == CommentMode::Off {
            return Vec::new();
        }
        let issues = talk.links.issues.iter();
        let on_issues = Vec::from_iter(issues.map(|one| Ledger::read(&one.comments, &talk.us)));
        let entry_of = |commit: CommitId| {
            let mut entries = on_issues
                .iter()
                .chain([&talk.ledger])
                .flat_map(|one| &one.0);
            entries.rfind(|entry| entry.record.commit == Some(commit))
        };
        let on_the_head = self.situation.head.map(|head| (head, &talk.checks));
        let earlier = talk.earlier_checks.iter().map(|(id, checks)| (*id, checks));
        let mut effects = Vec::new();
        for (commit, checks) in earlier.chain(on_the_head) {
            if let Some(entry) = entry_of(commit)
                && !self.awaits_a_check(checks, policy)
            {
                let counted = checks.iter().filter(|check| !policy.ignores(&check.name));
                effects.extend(verdict(entry, &Vec::from_iter(counted), scanner));
            }
        }
        effects
    }
}

fn verdict(entry: &Entry, checks: &[&Check], scanner: &Scanner) -> Option<Effect> {
    let names = |state| {
        let checks = checks.iter().filter(|check| check.state == state);
        Vec::from_iter(checks.map(|check| scanner.mask(&check.name)))
    };
    let failed = names(CheckState::Failed);
    let open = names(CheckState::Running).len() + names(CheckState::Cancelled).len();
    let line = match (failed.is_empty(), names(CheckState::Passed).len()) {
        (false, _) => notes::checks_failed(&failed),
        (true, 0) => return None,
        (true, passed) => notes::checks_passed(passed, open),
    };
    let text = notes::with_checks(&entry.text, &line);
    (text != entry.text).then(|| Effect::Edit(entry.comment, text + &entry.record.line()))
}
