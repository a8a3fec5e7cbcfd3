//! `/fix approve DIGEST` and `plan --approve`: who approves which patch, on which base.
//!
//! The authority is the actor's write access, and nothing else. The status comment only says where
//! the digest was shown. So an approval that is read on one head never holds on another, even for a
//! patch that names no base.

use patchgate_core::error::{Error, UsageError};
use patchgate_core::finding::{Finding, RuleId};
use patchgate_core::patch::PatchDigest;
use patchgate_core::plan::{Approval, Offer, Progress, RunId, Task};

use super::Planner;

pub struct Approving {
    pub approval: Approval,
    /// `None` if the flag names a patch that no comment shows. It is then for the present head.
    pub offer: Option<Offer>,
    progress: Progress,
}

impl Approving {
    /// The caller has checked that the actor may write.
    pub(super) fn of(planner: &Planner) -> Result<Option<Self>, Error> {
        let Planner {
            request,
            trigger,
            observed,
        } = planner;
        let commented = trigger.fix().and_then(|fix| fix.approves);
        let digest = match (request.approve, commented) {
            (Some(digest), _) => digest,
            (None, Some(text)) => PatchDigest::try_from(text.to_owned())
                .map_err(|_| refusal("`/fix approve` needs the patch's whole digest"))?,
            (None, None) => return Ok(None),
        };
        let Some(actor) = &request.actor else {
            let hint = "Pass the approver's login as `--actor`.";
            return Err(UsageError::new("an approval needs somebody who gives it", hint).into());
        };
        let author = trigger.comment().and_then(|comment| comment.user.as_ref());
        if commented.is_some() && !author.is_some_and(|user| user.login.eq_ignore_ascii_case(actor))
        {
            return Err(
                refusal(&format!("{actor} did not write the comment that approves")).into(),
            );
        }

        let status = observed.status();
        let offer = status
            .offer()
            .filter(|offer| offer.digest == digest)
            .cloned();
        if offer.is_none() && request.approve.is_none() {
            return Err(refusal("the last held or refused patch does not have this digest").into());
        }
        Ok(Some(Self {
            approval: Approval {
                digest,
                by: actor.clone(),
            },
            offer,
            progress: status.progress(),
        }))
    }

    /// The earlier round's task, so that its replies are posted and its feedback is dealt with.
    pub fn task(&self, run: Option<RunId>) -> Option<Task> {
        let offer = self.offer.as_ref()?;
        Some(Task {
            has_work: false,
            run,
            threads: offer.threads.clone(),
            before: self.progress.clone(),
            cursor: offer.cursor.clone()?,
        })
    }
}

fn refusal(message: &str) -> Finding {
    let hint = "Copy the whole line from the last report. If it has none, the patch is pushed already or was replaced.";
    Finding::new(RuleId::APPROVAL, message, hint)
}
