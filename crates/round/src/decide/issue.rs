//! The plan for an issue. Each attempt at it has its own branch, and its own pull request.

use patchgate_core::error::{Error, Result, UsageError};
use patchgate_core::finding::Finding;
use patchgate_core::git::{Commit, CommitId, Store, history};
use patchgate_core::hint::Hint;
use patchgate_core::judge::Judge;
use patchgate_core::plan::{self, Destination, IssueNumber, Offer, Plan};
use patchgate_core::policy::Hold;
use patchgate_core::rules::{self, Message};
use patchgate_core::secrets::Scanner;

use super::{Planner, Request};
use crate::conversation::Issue;
use crate::effects::{Effect, Opening};
use crate::report::Inputs;

pub(super) fn check_is_one(
    request: &Request,
    number: IssueNumber,
    issue: &Issue,
) -> Result<(), UsageError> {
    if request.merge.is_some() {
        let hint = "Use --merge with a pull request.";
        return Err(UsageError::new("an issue has nothing to merge", hint));
    }
    if issue.pull_request.is_some() {
        let message = format!("#{number} is a pull request, not an issue");
        return Err(UsageError::new(message, format!("Use `--pr {number}`.")));
    }
    Ok(())
}

impl Planner<'_> {
    pub(super) fn plan_issue(
        &self,
        store: &mut Store,
        number: IssueNumber,
        issue: &Issue,
        offer: Option<&Offer>,
    ) -> Result<Plan, Error> {
        let observed = self.observed;
        let (start, base_tip) = observed
            .refs
            .named_or_default(self.request.base_branch.as_ref())
            .ok_or_else(plan::no_base_branch)?;
        let destination = Destination::NewPullRequest {
            issue: self.conversation(number),
            branch: observed.branch.clone(),
            base_branch: Some(start.clone()),
        };
        let base = match offer {
            Some(offer) => offer.base,
            None => self
                .start_of_lone_commit(store, base_tip)?
                .unwrap_or(base_tip),
        };
        let mut plan = Plan::new(store, self.plan_request(destination, base))?;
        plan.is_outside_issue = plan.policy.commit.hold == Hold::OutsideIssue
            && !observed.trusts(issue.description.author(), &plan.policy.feedback);
        self.check_target(store, &plan, Some(issue.state(number)))?;

        // Only our commit right on the base can turn out to be this very fix, from an earlier run.
        if let Some(tip) = observed.tip
            && !(self.request.wants_task && observed.attempts.open.is_some())
        {
            let commit = store.commit(tip)?;
            if commit.parents != [base] || !plan.is_round(&commit) {
                return Err(self.name_taken("other content").into());
            }
        }
        Ok(plan)
    }

    /// Where the branch starts, if it is one commit off the base branch and has no pull request.
    fn start_of_lone_commit(
        &self,
        store: &mut Store,
        base_tip: CommitId,
    ) -> Result<Option<CommitId>> {
        let (Some(tip), None) = (self.observed.tip, &self.observed.attempts.open) else {
            return Ok(None);
        };
        let [parent] = store.commit(tip)?.parents[..] else {
            return Ok(None);
        };
        let is_off_the_base = history::is_ancestor(store, parent, base_tip)?
            && !history::is_ancestor(store, tip, base_tip)?;
        Ok(is_off_the_base.then_some(parent))
    }

    /// Opens the pull request of a run that died after its push. Anyone who may push can write our
    /// trailer, and that pull request says that we checked the commit. So we check it.
    pub(super) fn adopt_orphan(
        &self,
        store: &mut Store,
        plan: &Plan,
        scanner: &Scanner,
    ) -> Result<Option<Effect>> {
        let observed = self.observed;
        let (Some(_), Some(tip), None) = (
            plan.destination.issue(),
            observed.tip,
            &observed.attempts.open,
        ) else {
            return Ok(None);
        };
        let commit = store.commit(tip)?;
        if let Some(rule) = broken_rule(store, &Judge { plan, scanner }, &commit)? {
            return Err(self
                .name_taken(&format!("a commit that `{rule}` refuses"))
                .into());
        }
        let subject = commit.message.lines().next().unwrap_or_default();
        let title = observed.description().map(|text| text.title.as_str());
        let opening = Opening::new(tip, subject, title, &Inputs::of_plan(plan, scanner, None));
        Ok(opening.map(Box::new).map(Effect::OpenPull))
    }

    fn name_taken(&self, content: &str) -> Finding {
        let message = format!("{} exists already with {content}", self.observed.branch);
        let hint = Hint::new(
            "It is never overwritten. Go on in its pull request, delete it, or choose another name with ",
        );
        Finding::name_taken(message, hint.flag("branch", "").text("."))
    }
}

fn broken_rule(store: &mut Store, judge: &Judge, commit: &Commit) -> Result<Option<&'static str>> {
    let review = judge.review_commit(store, commit)?;
    // That review mends the message first, as `execute` would. This commit's is what it is.
    let mut in_message = Vec::new();
    if !commit.message.starts_with(judge.plan.trusted_message()) {
        let message = Message {
            text: commit.message.clone(),
            from_patch: true,
        };
        in_message = rules::review_message(judge.plan, &message);
    }
    let mut findings = review.findings().chain(&in_message);
    Ok(findings
        .find(|finding| finding.is_error())
        .map(|finding| finding.rule.0))
}
