//! The pull request for a branch that we made.

use patchgate_core::error::{Failure, Warning};
use patchgate_core::git::CommitId;
use patchgate_core::hint::Hint;
use patchgate_core::plan::{Delivery, IssueNumber};
use patchgate_core::secrets::{Scanner, TextKind};
use patchgate_core::target::PullLink;
use patchgate_round::report::{self, Inputs, PULL_MARKER, inert, markdown};
use patchgate_round::run::Run;

use crate::github::{Api, Ensured, NewPull};

/// GitHub's limit on a title.
const MAX_TITLE_CHARS: usize = 256;

pub struct Opening {
    pull: NewPull,
    /// Set if the commit has only the policy's default message, which says less than the issue's title.
    title_from: Option<IssueNumber>,
    /// It was open before this run, which only refreshes it.
    was_open: Option<IssueNumber>,
    delivery: Delivery,
}

impl Opening {
    pub fn of(run: &Run, inputs: &Inputs) -> Option<Self> {
        let mut opening = Self::new(run.commit()?, run.review()?.subject(), inputs)?;
        if inputs.plan?.destination.issue().is_none() {
            opening.was_open = inputs.conversation.map(|pull| pull.number);
        }
        Some(opening)
    }

    /// `subject` is that of `commit`.
    pub fn new(commit: CommitId, subject: &str, inputs: &Inputs) -> Option<Self> {
        let plan = inputs.plan?;
        let (destination, delivery) = (&plan.destination, plan.delivery.clone());
        if !destination.opens_pull_request() {
            return None;
        }
        let has_title = delivery.title.is_some()
            || plan.message.is_some()
            || plan.policy.commit.default_subject() != subject;
        Some(Self {
            pull: NewPull {
                commit,
                head: destination.branch()?.clone(),
                base: destination.base_branch()?.clone(),
                title: title(delivery.title.as_deref().unwrap_or(subject), inputs.scanner),
                body: report::pull_request_body(destination.issue(), inputs),
                draft: delivery.draft,
            },
            title_from: if has_title { None } else { destination.issue() },
            was_open: None,
            delivery,
        })
    }

    pub fn perform(self, api: &Api, scanner: &Scanner, run: &mut Run) {
        match self.open(api, scanner, &mut run.warnings) {
            Ok(link) => run.told.opened = Some(link),
            Err(failure) => run.told.failure = Some(failure),
        }
    }

    /// Without its pull request nobody would see the fix, so that is a failure. The rest only warns.
    pub fn open(
        mut self,
        api: &Api,
        scanner: &Scanner,
        warnings: &mut Vec<Warning>,
    ) -> Result<PullLink, Failure> {
        if let Some(Ok(issue)) = self.title_from.map(|number| api.issue(number)) {
            // Its author can edit it at any time, and a squash makes a commit's subject of it.
            let text = inert::visible(issue.description.title.trim());
            if !text.is_empty() && !text.split(' ').any(markdown::is_live) {
                self.pull.title = title(&text, scanner);
            }
        }
        let Ensured { pull, is_new } = api.ensure_pull(&self.pull).map_err(|failure| {
            failure.context("the branch is pushed, but its pull request could not be opened")
        })?;
        if !pull.is_open() {
            return Ok(pull.link());
        }
        if is_new && self.pull.draft && pull.draft == Some(false) {
            let message = "drafts are not offered here, so the pull request is an ordinary one";
            warnings.push(Warning::new(
                message,
                Hint::new("Remove ").flag("draft", "").text("."),
            ));
        }
        let Delivery {
            labels, reviewers, ..
        } = &self.delivery;
        let mut results = Vec::new();
        if !labels.is_empty() {
            results.push(api.add_labels(pull.number, labels));
        }
        let body = pull.description.body.as_deref().unwrap_or_default();
        if self.was_open == Some(pull.number) {
            // A body without our marker is somebody's own.
            if body.starts_with(PULL_MARKER) && body != self.pull.body {
                results.push(api.set_pull_body(pull.number, &self.pull.body));
            }
        } else if !reviewers.is_empty() {
            results.push(api.request_reviewers(pull.number, reviewers));
        }
        warnings.extend(
            results
                .into_iter()
                .filter_map(Result::err)
                .map(Warning::from),
        );
        Ok(pull.link())
    }
}

fn title(text: &str, scanner: &Scanner) -> String {
    let text = scanner.redact_text(text, TextKind::Source);
    text.chars().take(MAX_TITLE_CHARS).collect()
}
