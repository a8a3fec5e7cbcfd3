//! The pull request for a branch that we made.

use patchgate_core::git::{Branch, CommitId};
use patchgate_core::plan::{Delivery, IssueNumber};
use patchgate_core::secrets::{Scanner, TextKind};

use crate::report::{self, Inputs, inert, markdown};
use crate::run::Run;

/// GitHub's limit on a title.
const MAX_TITLE_CHARS: usize = 256;

pub struct NewPull {
    pub head: Branch,
    pub base: Branch,
    /// The commit at `head`.
    pub commit: CommitId,
    pub title: String,
    pub body: String,
    pub draft: bool,
    /// The branch is one attempt at an issue, so any closed pull request from it is this one.
    pub is_attempt: bool,
}

pub struct Opening {
    pub pull: NewPull,
    /// It was open before this run, which only refreshes it.
    pub was_open: Option<IssueNumber>,
    pub delivery: Delivery,
}

impl Opening {
    pub fn of(run: &Run, inputs: &Inputs) -> Option<Self> {
        let issue_title = run.target.issue_title.as_deref();
        let mut opening = Self::new(run.commit()?, run.review()?.subject(), issue_title, inputs)?;
        if inputs.plan?.destination.issue().is_none() {
            opening.was_open = inputs.conversation.map(|pull| pull.number);
        }
        Some(opening)
    }

    /// `subject` is that of `commit`.
    pub fn new(
        commit: CommitId,
        subject: &str,
        issue_title: Option<&str>,
        inputs: &Inputs,
    ) -> Option<Self> {
        let plan = inputs.plan?;
        let destination = &plan.destination;
        let delivery = plan.delivery.clone();
        if !destination.opens_pull_request() {
            return None;
        }
        // The policy's default message says less than the issue's title. But the issue's author can
        // edit that at any time, and a squash makes a commit's subject of it.
        let is_default = plan.message.is_none() && plan.policy.commit.default_subject() == subject;
        let issue_title = issue_title
            .map(|text| inert::visible(text.trim()))
            .filter(|text| {
                is_default && !text.is_empty() && !text.split(' ').any(markdown::is_live)
            });
        let text = delivery.title.as_deref().or(issue_title.as_deref());
        Some(Self {
            pull: NewPull {
                commit,
                head: destination.branch()?.clone(),
                base: destination.base_branch()?.clone(),
                title: title(text.unwrap_or(subject), inputs.scanner),
                body: report::pull_request_body(destination.issue(), inputs),
                draft: delivery.draft,
                is_attempt: destination.issue().is_some(),
            },
            was_open: None,
            delivery,
        })
    }
}

fn title(text: &str, scanner: &Scanner) -> String {
    let text = scanner.redact_text(text, TextKind::Source);
    text.chars().take(MAX_TITLE_CHARS).collect()
}
