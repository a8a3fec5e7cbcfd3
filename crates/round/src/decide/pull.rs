//! The plan for a pull request, on the head that whoever asked had seen.

use patchgate_core::error::{Error, Result};
use patchgate_core::finding::{Cause, Finding};
use patchgate_core::git::{CommitId, Store, history};
use patchgate_core::hint::Hint;
use patchgate_core::plan::{
    Destination, IssueNumber, MergeChoice, Offer, OnMoved, Opener, Plan, PlanRequest,
};

use super::{Planner, Request};
use crate::command;
use crate::conversation::Pull;
use crate::report::PULL_MARKER;
use crate::trigger::{EndedRun, Trigger};

impl Planner<'_> {
    pub(super) fn plan_pull(
        &self,
        store: &mut Store,
        pull: &Pull,
        offer: Option<&Offer>,
    ) -> Result<Plan, Error> {
        let request = self.pull_request(store, pull, offer)?;
        let plan = Plan::new(store, request)?;
        self.check_target(store, &plan, Some(pull.state()))?;
        Ok(plan)
    }

    pub(super) fn pull_request(
        &self,
        store: &mut Store,
        pull: &Pull,
        offer: Option<&Offer>,
    ) -> Result<PlanRequest> {
        let destination = Destination::PullRequest {
            pull: self.conversation(pull.number),
            branch: pull.head.branch.clone(),
            base_branch: Some(pull.base.branch.clone()),
            fork: pull.fork().cloned(),
        };
        let head = self.pin_head(store, pull, offer)?;
        Ok(PlanRequest {
            merge: offer.map_or(self.merge(pull), |offer| {
                offer.merge.map(MergeChoice::Commit)
            }),
            opener: self.opener(pull),
            ..self.plan_request(destination, head)
        })
    }

    /// A merge cannot be suggested, so a conflict must not cost a fork its other fixes.
    pub(super) fn merge(&self, pull: &Pull) -> Option<MergeChoice> {
        let can_push =
            self.observed.access.push.is_ok() && pull.state().check_takes_edits().is_ok();
        let merge = self.request.merge;
        merge.filter(|choice| can_push || !matches!(choice, MergeChoice::TipIfConflicts))
    }

    fn pin_head(&self, store: &mut Store, pull: &Pull, offer: Option<&Offer>) -> Result<CommitId> {
        let branch = &pull.head.branch;
        let Some(tip) = self.observed.tip else {
            let message = format!("the branch {branch} was deleted");
            let finding = Finding::target(message, "Restore it, or open a new pull request.");
            return Err(finding.because(Cause::Closed).into());
        };
        if let Some(offer) = offer {
            if offer.base != tip {
                return Err(super::approval::moved_since(branch, offer).into());
            }
            return Ok(tip);
        }
        // With a task, a command counts as the server has it, and only while it is open.
        if self.request.wants_task && self.trigger.fix().is_some() {
            let mut requests = self.situation.open_requests();
            if !requests.any(|request| request.is_trigger) {
                return Ok(tip);
            }
        }
        if let Some(comment) = self.trigger.comment()
            && let Some(fix) = self
                .observed
                .talk
                .fix(comment.body.as_deref().unwrap_or_default())
        {
            fix.check_head(pull, tip, comment.created_at)?;
        }
        let head = named_head(self.request, self.trigger, pull).unwrap_or(tip);
        if head == tip {
            return Ok(head);
        }
        if self.request.delivery.on_moved == OnMoved::Replay {
            match history::is_ancestor(store, head, tip) {
                Ok(true) => return Ok(head),
                Err(stop) if !stop.is_not_found() => return Err(stop),
                Ok(false) | Err(_) => {}
            }
        }
        let hint = match self.trigger {
            Trigger::RunEnded(_) => "The run for the new head will publish instead.".into(),
            Trigger::Label(_) => "Read the new commits, then add the label again.".into(),
            _ => command::advice(tip),
        };
        let message = format!(
            "{branch} moved from {} to {} since the run was asked for",
            head.short(),
            tip.short()
        );
        Err(Finding::lease(message, hint).into())
    }

    /// Anyone can write our marker, so the author must be the token's owner too.
    pub(super) fn opener(&self, pull: &Pull) -> Opener {
        let author = pull.description.author();
        if pull.fork().is_some() || author.is_none() || author != self.observed.pusher.as_deref() {
            return Opener::Other;
        }
        match &pull.description.body {
            Some(body) if body.starts_with(PULL_MARKER) => Opener::Us,
            _ => Opener::TokenOwner,
        }
    }
}

/// The head that the trigger is about, if it names one. Only writers push to our own branches, so
/// there a label or a review means whatever the branch has by now.
pub fn named_head(request: &Request, trigger: &Trigger, pull: &Pull) -> Option<CommitId> {
    if let Trigger::RunEnded(run) = trigger {
        // That run made the patch. With a task, it only woke us.
        return (!request.wants_task).then_some(run.head_sha);
    }
    let seen = trigger.act()?.head.filter(|_| pull.fork().is_some());
    trigger.fix().and_then(|fix| fix.whole_commit()).or(seen)
}

/// `pulls` are the open ones from the run's branch. The event's own list is empty for a fork, and
/// may name others.
pub fn pull_of_run(
    request: &Request,
    run: &EndedRun,
    mut pulls: Vec<Pull>,
) -> Result<IssueNumber, Finding> {
    let event = &run.event;
    let is_on_the_head = event.starts_with("pull_request") && event != "pull_request_target";
    if !is_on_the_head && !request.wants_task {
        let message = format!("the run was started by `{event}`, so its head is no pull request's");
        let hint = Hint::new("Follow a workflow that runs on `pull_request`, or pass ");
        return Err(Finding::target(message, hint.flag("pr", "N").text(".")));
    }
    let (Some(repo), Some(branch)) = (&run.head_repository, &run.head_branch) else {
        let hint = "There is nothing to fix any more.";
        let finding = Finding::target("the run's branch or fork was deleted", hint);
        return Err(finding.because(Cause::Closed));
    };
    pulls.retain(|pull| {
        pull.head
            .repo
            .as_ref()
            .is_some_and(|head| head.id == repo.id)
    });
    if pulls.len() > 1 {
        pulls.retain(|pull| pull.is_at(run.head_sha));
    }
    let message = format!(
        "{} open pull requests come from {}:{branch}, and exactly one must",
        pulls.len(),
        repo.full_name
    );
    let finding = Finding::target(message, "Reopen the pull request, or close the extra ones.");
    match &pulls[..] {
        [pull] => Ok(pull.number),
        [] => Err(finding.because(Cause::Closed)),
        _ => Err(finding),
    }
}
